import imageio.v3 as iio
import numpy as np
import pytest
from click.testing import CliRunner

from gumbelscan.batch.folder import OutputFolder
from gumbelscan.cli import main
from gumbelscan.io.tables.own import read_own_csv
from gumbelscan.simulate.loin import simulate_loin


def simulate(*arguments):
    return CliRunner().invoke(main, ["simulate", *map(str, arguments)])


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_files_hold_the_phantoms(tmp_path):
    result = simulate(tmp_path, "--count", 2, "--size", "309x213")
    assert result.exit_code == 0
    assert "2 simulated scans" in result.output
    phantom = simulate_loin(1, (213, 309))
    assert np.array_equal(iio.imread(tmp_path / "images/simulated-0-001.png", plugin="pillow"), phantom.image)
    spacings = {row["image"]: float(row["mm_per_pixel"]) for row in read_own_csv(tmp_path / "spacing.csv")}
    assert spacings == dict.fromkeys(names(tmp_path / "images"), phantom.spacing_mm)
    _, animal = read_own_csv(tmp_path / "animals.csv")
    assert (animal["image"], float(animal["difficulty"])) == ("simulated-0-001.png", phantom.difficulty)
    assert float(animal["marbling_percent"]) == pytest.approx(phantom.marbling_percent, abs=0.005)
    rows = read_own_csv(tmp_path / "contours/simulated-0-001.csv")
    loin = [(float(row["x"]), float(row["y"])) for row in rows if (row["contour"], row["closed"]) == ("loin", "1")]
    assert np.allclose(loin, phantom.contours[-1].xy, atol=0.006)


def test_difficulty_and_marbling_can_be_chosen(tmp_path):
    assert simulate(tmp_path, "--count", 1, "--difficulty", 0.5, "--marbling", 0).exit_code == 0
    image = iio.imread(tmp_path / "images/simulated-0-000.png", plugin="pillow")
    assert np.array_equal(image, simulate_loin(0, difficulty=0.5, marbling_percent=0).image)


def test_another_seed_replaces_the_scans_with_other_animals(tmp_path):
    simulate(tmp_path, "--count", 3)
    before = {path.read_bytes() for path in (tmp_path / "contours").iterdir()}
    (tmp_path / "images/simulated-mine.png").write_text("mine")
    assert simulate(tmp_path, "--count", 1, "--seed", 1).exit_code == 0
    assert names(tmp_path / "images") == ["simulated-1-000.png", "simulated-mine.png"]
    assert names(tmp_path / "contours") == ["simulated-1-000.csv"]
    assert (tmp_path / "contours/simulated-1-000.csv").read_bytes() not in before


def test_a_file_of_the_user_stops_it_before_any_scan_is_written(tmp_path):
    (tmp_path / "spacing.csv").write_text("mine")
    result = simulate(tmp_path, "--count", 1)
    assert result.exit_code == 2
    assert "spacing.csv" in result.output
    assert (tmp_path / "spacing.csv").read_text() == "mine"
    assert not (tmp_path / "images").exists()


def test_the_results_of_a_run_are_left_alone(tmp_path):
    with OutputFolder(tmp_path, "run") as folder:
        folder.write("contours/simulated-0-000.csv", b"found")
    assert simulate(tmp_path, "--count", 1).exit_code == 2
    assert (tmp_path / "contours/simulated-0-000.csv").read_bytes() == b"found"


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--size", "640"),
        ("--size", "9000x9000"),
        ("--count", "0"),
        ("--seed", "-1"),
        ("--difficulty", "1.5"),
        ("--difficulty", "nan"),
        ("--marbling", "31"),
    ],
)
def test_bad_options_are_named_and_nothing_is_written(tmp_path, option, value):
    result = simulate(tmp_path / "out", option, value)
    assert result.exit_code == 2
    assert value in result.output
    assert not (tmp_path / "out").exists()
