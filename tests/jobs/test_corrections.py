"""Edited ROIs and decisions, and how every command follows them. Scan `b` is upside down, and so to be checked."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from roifile import roiread, roiwrite

from gumbelscan.io.models.file import model_bytes, read_model
from gumbelscan.learning.train.fit import learn_model
from gumbelscan.report.drawing.overlay import read_overlay
from tests.cli import gumbelscan, rows
from tests.hazards import contents

ROOT = Path(__file__).parents[2]
SAMPLES, MODEL = ROOT / "sample_data", ROOT / "tests/io/models/version-1.model"
PRESET = ["--config", ROOT / "configs/pig-loin.yaml"]
IMAGES = sorted((SAMPLES / "images").iterdir())


def run(study, *more, spacing=0.3, model=MODEL, status=0):
    words = ["run", study / "scans", "-o", study / "out", "--model", model, "--spacing", spacing, "--jobs", 1]
    return gumbelscan(*words, *PRESET, *more, status=status)


def measure(study, contours, status=0):
    words = ["measure", study / "scans", "--contours", contours, "-o", study / "measured", "--spacing", 0.3]
    gumbelscan(*words, *PRESET, "--jobs", 1, status=status)
    return table(study, "measured")


def table(study, folder="out"):
    return {row["name"]: row for row in rows(study / folder / "measurements.csv")}


def state(row):
    return row["grade"], row["source"]


def backfat(row):
    return float(row["backfat_mm"])


def raise_skin(study, name, pixels=10):
    """As ImageJ does it: the ROI moves and keeps its properties, and the whole set is saved again."""
    rois = roiread(path := study / f"out/rois/{name}.zip")
    (skin,) = (roi for roi in rois if roi.name == "skin")
    skin.subpixel_coordinates = skin.subpixel_coordinates - np.float32([0, pixels])
    skin.top, skin.bottom = skin.top - pixels, skin.bottom - pixels
    roiwrite(path, rois, mode="w")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = tmp_path_factory.mktemp("study")
    for folder in ("scans", "tracings"):
        (study / folder).mkdir()
    for name, path in zip("abc", IMAGES, strict=False):
        pixels = np.asarray(Image.open(path))
        Image.fromarray(pixels[::-1] if name == "b" else pixels).save(study / f"scans/{name}.png")
        if name != "b":
            shutil.copy(next((SAMPLES / "contours").glob(f"{path.stem}.*")), study / f"tracings/{name}.csv")
    run(study)
    kept = shutil.copytree(study, tmp_path_factory.mktemp("kept"), dirs_exist_ok=True)
    return study, kept


@pytest.fixture
def study(finished):
    """A finished run, afresh for each test and at the path that it recorded."""
    study, kept = finished
    shutil.rmtree(study)
    shutil.copytree(kept, study)
    assert [state(row) for row in table(study).values()] == [("ok", "model"), ("check", "model"), ("ok", "model")]
    return study


def test_the_same_run_measures_an_edit_and_everything_follows(study):
    out, before = study / "out", table(study)
    gumbelscan("evaluate", out, "--contours", study / "tracings", "--jobs", 1)
    gumbelscan("report", out, "--jobs", 1)
    overlay, marks = read_overlay(out / "overlays/a.png"), (out / "report/marks/0.js").read_text()
    raise_skin(study, "a")
    edit = (out / "rois/a.zip").read_bytes()
    assert "1 corrected" in run(study)

    after = table(study)
    assert state(after["a"]) == ("ok", "corrected")
    assert backfat(after["a"]) == pytest.approx(backfat(before["a"]) + 3, abs=0.01)
    assert (after["b"], after["c"], (out / "rois/a.zip").read_bytes()) == (before["b"], before["c"], edit)
    skin = [
        [float(row["y"]) for row in rows(path / "a.csv") if row["contour"] == "skin"]
        for path in (out / "contours", out / "uncorrected/contours")
    ]
    assert np.subtract(*skin) == pytest.approx(-10, abs=0.02)
    assert (read_overlay(out / "overlays/a.png") != overlay).any()
    assert (out / "report/marks/0.js").read_text() != marks
    assert '"source":"corrected"' in (out / "report/index.html").read_text()

    agreement = json.loads((out / "evaluation/summary.json").read_text())["agreement"]
    bias = {each["images"]: each["bias"] for each in agreement if each["measurement"] == "backfat_mm"}
    assert bias["all"] == pytest.approx(bias["model"] + 1.5, abs=0.01)
    assert bias["corrected"] > 2


@pytest.mark.parametrize("command", [["report"], ["evaluate", "--contours", "tracings"]])
def test_later_commands_take_up_an_edit_too(study, command, monkeypatch):
    monkeypatch.chdir(study)
    before = table(study)
    raise_skin(study, "a")
    gumbelscan(command[0], "out", *command[1:], "--jobs", 1)
    assert backfat(table(study)["a"]) == pytest.approx(backfat(before["a"]) + 3, abs=0.01)


def test_a_set_that_was_only_saved_again_keeps_its_grade(study):
    before = table(study)
    raise_skin(study, "b", pixels=0)
    run(study)
    assert table(study) == before


def test_deleting_an_edit_brings_the_models_result_back(study):
    before = contents(study / "out")
    raise_skin(study, "a")
    run(study)
    (study / "out/rois/a.zip").unlink()
    run(study)
    visible = [{k: v for k, v in each.items() if not k.startswith(".")} for each in (before, contents(study / "out"))]
    assert visible[0] == visible[1]


def test_a_correction_survives_a_new_spacing_model_and_measurement(study):
    raise_skin(study, "a")
    run(study)
    corrected = backfat(table(study)["a"])
    run(study, spacing=0.6)
    assert backfat(table(study)["a"]) == pytest.approx(2 * corrected, abs=0.01)

    (study / "new.model").write_bytes(model_bytes(read_model(MODEL)))
    (study / "more.yaml").write_text("measurements: {fat: {kind: thickness, between: [skin, loin], at: 0.5}}")
    assert "replaced" in run(study, "--config", study / "more.yaml", model=study / "new.model")
    assert (state(row := table(study)["a"]), float(row["fat_mm"])) == (("ok", "corrected"), corrected)


@pytest.mark.parametrize("seen", [True, False])
def test_a_correction_belongs_to_the_scan_that_it_was_made_on(study, seen):
    raise_skin(study, "a")
    if seen:
        run(study)
    shutil.copy(study / "scans/c.png", study / "scans/a.png")
    run(study)
    assert table(study)["a"]["grade"] == "check"
    assert "another picture" in table(study)["a"]["reason"]
    assert measure(study, study / "out/rois")["a"]["grade"] == "check"


def test_a_damaged_roi_set_gives_no_number_and_is_kept(study):
    (study / "out/rois/a.zip").write_bytes(b"half saved")
    assert "rois/a.zip" in run(study, status=1)
    assert (table(study)["a"]["grade"], table(study)["a"]["backfat_mm"]) == ("check", "")
    assert (study / "out/rois/a.zip").read_bytes() == b"half saved"


def test_accepting_and_excluding_last_and_can_be_undone(study):
    before = table(study)
    gumbelscan("accept", study / "out", "b.png")
    gumbelscan("exclude", study / "out", "c", "--reason", "moved")
    run(study, spacing=0.6)
    after = table(study)
    assert (state(after["b"]), backfat(after["b"])) == (
        ("ok", "accepted"),
        pytest.approx(2 * backfat(before["b"]), abs=0.01),
    )
    assert (after["c"]["grade"], after["c"]["reason"], after["c"]["backfat_mm"]) == ("excluded", "moved", "")
    assert [row["grade"] for row in measure(study, study / "out/rois").values()] == ["ok", "ok", "excluded"]

    gumbelscan("accept", study / "out", "b", "--undo")
    gumbelscan("exclude", study / "out", "c", "--undo")
    run(study)
    assert table(study) == before
    assert "`d` is not the name" in gumbelscan("accept", study / "out", "d", status=2)


def test_decisions_lapse_when_their_scans_are_replaced(study):
    gumbelscan("accept", study / "out", "b")
    gumbelscan("exclude", study / "out", "c")
    for name in "bc":
        shutil.copy(study / "scans/a.png", study / f"scans/{name}.png")
    run(study)
    assert [row["grade"] for row in table(study).values()] == ["ok", "check", "check"]


@pytest.mark.parametrize("folder", ["rois", "contours"])
def test_untouched_contours_keep_their_grade_wherever_they_go(study, folder):
    raise_skin(study, "a")
    run(study)
    measured, ran = measure(study, shutil.copytree(study / "out" / folder, study / "elsewhere")), table(study)
    assert [state(row) for row in measured.values()] == [("ok", "corrected"), ("check", "model"), ("ok", "model")]
    assert list(map(backfat, measured.values())) == pytest.approx(list(map(backfat, ran.values())), abs=0.01)


def test_measure_keeps_failed_rows_and_feeds_report_and_evaluate(study):
    (study / "scans/b.png").write_bytes(b"\x89PNG\r\n\x1a\n cut")
    measured = measure(study, study / "tracings", status=1)
    assert [state(row) for row in measured.values()] == [("ok", "traced"), ("check", ""), ("ok", "traced")]
    (study / "carcass.csv").write_text(f"image,backfat (cm)\na,{backfat(measured['a']) / 10 - 0.2}")
    gumbelscan("evaluate", study / "measured", "--reference", study / "carcass.csv")
    assert float(rows(study / "measured/evaluation/agreement.csv")[0]["bias"]) == pytest.approx(2)
    gumbelscan("report", study / "measured", "--jobs", 1)
    assert len(list((study / "measured/report/scans").iterdir())) == 2


def test_learn_takes_only_what_someone_vouched_for(study, monkeypatch):
    taught = []

    def learn(examples, *arguments, start):
        taught.extend(each.name for each in examples)
        return partial(learn_model, effort=0.01)(examples, *arguments)

    monkeypatch.setattr("gumbelscan.jobs.learn.learn_model", learn)
    shutil.copy(IMAGES[3], study / "scans/d.png")
    run(study)
    words = ["learn", study / "scans", "--contours", study / "out/rois", "-o", study / "new.model", "--jobs", 1]
    assert "Left out 4 of 4" in gumbelscan(*words, status=2)
    raise_skin(study, "a", pixels=1)
    gumbelscan("accept", study / "out", "c", "d")
    assert "Left out 1 of 4" in gumbelscan(*words)
    assert taught == ["a", "c", "d"]


def test_a_rerun_without_the_model_is_refused_before_anything_goes(study):
    before = contents(study / "out")
    assert "Give --model again" in gumbelscan("run", study / "scans", "-o", study / "out", status=2)
    assert contents(study / "out") == before


def test_repeating_a_run_says_which_files_have_changed(study):
    model, spacing = Path(shutil.copy(MODEL, study)), study / "spacing.csv"
    spacing.write_text("image,mm_per_pixel\na,0.3")
    run(study, model=model, spacing=spacing)
    words = ["run", "--config", study / "out/run.yaml", "-o", study / "again", "--jobs", 1]
    assert "has changed" not in gumbelscan(*words)
    spacing.write_text("image,mm_per_pixel\na,0.4")
    model.write_bytes(model_bytes(read_model(MODEL)))
    printed = gumbelscan(*words)
    assert "The model file has changed" in printed
    assert "The spacing file has changed" in printed


def test_copied_overlays_and_other_files_are_listed_and_not_measured(study):
    shutil.copy(study / "out/overlays/a.png", study / "scans/look at this.png")
    (study / "scans/volume.nrrd").write_bytes(b"NRRD0004\n")
    assert "volume.nrrd" in run(study)
    assert list(table(study)) == ["a", "b", "c"]
    assert [row["file"] for row in rows(study / "out/left-out.csv")] == ["look at this.png", "volume.nrrd"]


@pytest.fixture
def released(tmp_path):
    """An output folder of format 1, from scans `a` and `b` as above."""
    shutil.unpack_archive(Path(__file__).with_name("output-version-1.zip"), tmp_path)
    return tmp_path


def test_a_folder_of_format_1_opens_whole(released):
    before = (released / "out/measurements.csv").read_bytes()
    gumbelscan("report", released / "out", "--images", released / "scans", "--jobs", 1)
    assert len(list((released / "out/report/scans").iterdir())) == 2
    gumbelscan("evaluate", released / "out", "--contours", released / "out/rois", "--no-overlays", "--jobs", 1)
    assert max(float(row["distance_px"]) for row in rows(released / "out/evaluation/contours.csv")) < 0.1
    assert (released / "out/measurements.csv").read_bytes() == before
    measured = measure(released, released / "out/rois")
    assert [(*state(row), round(backfat(row), 1)) for row in measured.values()] == [
        ("ok", "model", 21.6),
        ("check", "model", 11.2),
    ]


def test_a_roi_that_was_edited_in_a_folder_of_format_1_is_a_correction(released):
    raise_skin(released, "a")
    run(released)
    assert [state(row) for row in table(released).values()] == [("ok", "corrected"), ("check", "model")]
    assert backfat(table(released)["a"]) == pytest.approx(21.575 + 3, abs=0.01)
