import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gumbelscan.core.points import Points
from gumbelscan.io.run_folder.write import points_csv

HUNDREDTHS, SHARES = st.integers(-200, 2_000_000).map(lambda n: n / 100), st.integers(0, 10_000).map(lambda n: n / 1e4)
POINT = st.tuples(*[HUNDREDTHS] * 3, SHARES, SHARES, st.integers(-1, 5000), st.sampled_from(["echo", "step"]))


@given(st.lists(POINT, max_size=5))
def test_points_are_spelled_as_python_would(rows):
    points = Points(*(np.array([row[column] for row in rows], kind) for column, kind in enumerate("dddddqU")))
    lines = [",".join(map(format, row, [".2f"] * 3 + [".4f"] * 2 + ["d", "s"])) + "\n" for row in rows]
    assert points_csv(points).decode() == "".join(["x,y,spread,weight,strength,curve,kind\n", *lines])
