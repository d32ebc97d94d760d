import psutil
import pytest

from gumbelscan.batch.local import LocalPool
from gumbelscan.batch.tasks import Failure
from tests.hazards import obey


@pytest.mark.parametrize("jobs", [1, 2])
def test_only_the_guilty_tasks_fail(jobs, tmp_path):
    innocent = [*range(30), "print", tmp_path / "killed by something else"]
    tasks = [*innocent[:10], "die", *innocent[10:20], "hang", "raise", "die while answering", *innocent[20:]]
    with LocalPool(jobs, timeout_s=2) as pool:
        outcomes = list(pool.map(obey, tasks))
    assert len(outcomes) == len(tasks)
    outcomes = dict(outcomes)
    assert "a fault of gumbelscan, not of the file; please report it: KeyError('oops')" in outcomes.pop("raise").message
    assert outcomes == {
        **{task: f"did {task}" for task in innocent},
        "die": Failure.of_death(),
        "die while answering": Failure.of_death(),
        "hang": Failure.of_timeout(2),
    }


def test_more_cores_than_windows_pools_allow_and_only_the_workers_needed():
    def workers():
        return [each for each in psutil.Process().children() if "gumbelscan.batch.worker" in " ".join(each.cmdline())]

    before = len(workers())
    with LocalPool(128) as pool:
        assert dict(pool.map(obey, [1, 2])) == {1: "did 1", 2: "did 2"}
        assert len(workers()) == before + 2
    assert len(workers()) == before


def test_tasks_are_taken_a_few_at_a_time():
    tasks = iter(range(1000))
    with LocalPool(1) as pool:
        next(pool.map(obey, tasks))
    assert next(tasks) < 20
