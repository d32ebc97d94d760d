"""What `trace` saves, opens and learns."""

import json
import shlex
import time
from functools import partial
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi, roiread, roiwrite

from gumbelscan.core.geometry import fill
from gumbelscan.io.tracings.pairing import pair_tracings
from gumbelscan.learning.train.fit import learn_model
from gumbelscan.metrics.pixels import nearest
from tests.cli import gumbelscan, launch, rows
from tests.layered_scans import X, cyst, fascia, layered_scan
from tests.tabs import Tab

STRUCTURES = [["fascia", False], ["cyst", True]]


def slots(number):
    return [
        {"name": name, "closed": closed, "xy": (cyst if closed else fascia)(number).tolist()}
        for name, closed in STRUCTURES
    ]


def named(desk):
    (tab := Tab(desk)).ask("/structures", STRUCTURES)
    return tab


def trace(tab, name, own=None):
    tab.open(name)
    return tab.save(name, "confirm", slots=own or slots(int(name[1])))


def read_back(folder, name):
    return pair_tracings(folder, [(f"{name}.png", name)]).matched[name].read("region").on(X.shape)


def test_the_structures_that_a_config_measures_are_suggested(tracing):
    with tracing(config="pig-loin") as desk:
        assert desk.page()[1]["gallery"]["kinds"] == [("skin", False), ("loin", True)]


def test_a_tracing_is_an_ordinary_roi_set_and_a_draft_is_none(tracing):
    with tracing() as desk:
        tab, folder = named(desk), desk.folder.path
        tab.open("s1")
        tab.save("s1", "edit", slots=slots(1)[:1])
        assert "Draw cyst" in tab.save("s1", "confirm", 400, slots=slots(1)[:1])["error"]
        assert not list(folder.rglob("*.zip"))
        assert trace(tab, "s1")["card"]["state"] == "traced"
    assert [(each.name, each.roitype) for each in roiread(folder / "s1.zip")] == [
        ("fascia", ROI_TYPE.POLYLINE),
        ("cyst", ROI_TYPE.POLYGON),
    ]
    assert read_back(folder, "s1")[1].xy == pytest.approx(cyst(1), abs=0.01)


def test_what_is_absent_is_left_out_and_nothing_at_all_is_a_tracing_too(tracing):
    with tracing() as desk:
        tab = named(desk)
        trace(tab, "s0", [slots(0)[0], slots(0)[1] | {"absent": True}])
        trace(tab, "s1", [each | {"absent": True} for each in slots(1)])
    assert [each.name for each in read_back(desk.folder.path, "s0")] == ["fascia"]
    assert read_back(desk.folder.path, "s1") == ()
    with tracing() as desk:
        opened = Tab(desk).open("s1")
        assert (opened["card"]["state"], [each["absent"] for each in opened["slots"]]) == ("traced", [True, True])


@pytest.mark.parametrize(
    ("names", "cause"),
    [([], "from 1 to 12"), (["Skin", "skin "], "of its own"), (["0001-0002"], "letter"), (["a" * 61], "60")],
)
def test_names_that_would_not_read_back_are_refused(tracing, names, cause):
    with tracing() as desk:
        assert cause in Tab(desk).ask("/structures", [[name, False] for name in names], 400)["error"]


def test_a_second_tab_overwrites_nothing_and_a_second_command_is_refused(tracing, scans):
    with tracing() as desk:
        one, other = named(desk), Tab(desk)
        one.open("s0"), other.open("s0")
        one.save("s0", "edit", slots=slots(0))
        for action in ("edit", "confirm", "restore"):
            other.save("s0", action, 409, slots=slots(3))
        assert other.open("s0")["slots"] == slots(0)
        assert "in use" in gumbelscan("trace", scans, "-o", desk.folder.path, "--no-browser", status=2)


def test_a_killed_server_loses_no_edit_and_the_draft_comes_first(tracing, scans):
    with launch("trace", scans, "-o", scans.parent / "tracings", "--no-browser", "--jobs", 1) as process:
        try:
            address = process.stdout.readline().split()[1]

            def ask(path, content=None):
                with urlopen(address + path, content and json.dumps(content).encode()) as answer:
                    return json.load(answer)

            ask("structures", STRUCTURES)
            opened = ask("scans/3")
            ask("scans/3/save", {"action": "edit", "version": opened["version"], "slots": slots(2)[:1]})
        finally:
            process.kill()
    with tracing() as desk:
        tab, name = Tab(desk), opened["card"]["name"]
        assert tab.data["next"] == tab.cards[name]["id"]
        assert tab.open(name)["slots"] == slots(2)[:1]


def test_tracings_from_elsewhere_open_and_outlast_an_edit(tracing, scans):
    (folder := scans.parent / "tracings").mkdir()
    Image.fromarray(fill(cyst(0), X.shape)).save(folder / "s0_cyst.png")
    rois = [ImagejRoi.frompoints(cyst(1), name="cyst"), ImagejRoi.frompoints([[30.0, 40.0]], name="rib")]
    rois[1].roitype = ROI_TYPE.POINT
    roiwrite(folder / "s1.zip", rois)
    (folder / "s2.zip").write_bytes(b"PK damaged")
    mask, roi_set = (folder / "s0_cyst.png").read_bytes(), (folder / "s1.zip").read_bytes()
    with tracing() as desk:
        tab = Tab(desk)
        assert tab.data["structures"] == ["cyst"]
        assert "s2.zip" in tab.cards["s2"]["reason"]
        assert "fixed once" in tab.ask("/structures", STRUCTURES, 400)["error"]
        trace(tab, "s1", tab.open("s1")["slots"])
        assert (folder / "s1.zip").read_bytes() == roi_set, "it was only looked at"
        assert nearest(np.array(tab.open("s0")["slots"][0]["xy"]), cyst(0))[0].mean() < 2
        trace(tab, "s0", slots(4)[1:]), trace(tab, "s1", slots(4)[1:])
    assert read_back(folder, "s0")[0].xy == pytest.approx(cyst(4), abs=0.01)
    assert (folder / "s0_cyst.png").read_bytes() == mask
    assert [each.name for each in roiread(folder / "s1.zip")] == ["cyst", "rib"]
    assert [each.read_bytes() for each in (folder / ".gumbelscan/replaced").iterdir()] == [roi_set]


def test_frames_of_clips_are_offered_and_a_damaged_scan_is_passed_over(tracing, scans):
    layered_scan(0).save(scans / "clip.tif", save_all=True, append_images=[layered_scan(9), layered_scan(1)])
    with tracing() as desk:
        (scans / "s4.png").write_bytes((scans / "s4.png").read_bytes()[:2000])
        tab = named(desk)
        assert "clip/frame-00002" in list(tab.cards)[:3]
        assert "s4.png" in tab.open("s4")["problem"]
        trace(tab, "clip/frame-00002", slots(9))
        offered = []
        while (number := tab.data["next"]) is not None:
            offered.append(name := tab.data["cards"][number]["name"])
            tab.open(name), tab.save(name, "skip")
    assert sorted(offered) == ["clip/frame-00001", "clip/frame-00003", "s0", "s1", "s2", "s3"]
    assert (desk.folder.path / "clip/frame-00002.zip").exists()


def test_skipping_keeps_a_draft_and_no_longer_offers_it(tracing):
    with tracing() as desk:
        tab = named(desk)
        tab.open("s3"), tab.save("s3", "edit", slots=slots(3))
        assert tab.data["next"] == tab.cards["s3"]["id"] != tab.save("s3", "skip")["next"]
        assert tab.open("s3")["slots"] == slots(3)


def test_a_slip_is_saved_and_pointed_out(tracing):
    bow_tie = {"xy": [[50, 100], [150, 160], [150, 100], [50, 160]]}
    with tracing() as desk:
        assert (
            trace(named(desk), "s0", [slots(0)[0], slots(0)[1] | bow_tie])["card"]["reason"] == "cyst: crosses itself"
        )


def test_from_three_tracings_it_proposes_and_at_the_end_its_command_measures(tracing, scans, monkeypatch):
    monkeypatch.setattr("gumbelscan.jobs.learn.learn_model", partial(learn_model, effort=0.02))
    monkeypatch.chdir(scans.parent)
    with tracing(learning=True, jobs=1) as desk:
        tab = named(desk)
        for name in ("s0", "s2", "s4"):
            assert not any("xy" in each for each in tab.open(name)["slots"])
            trace(tab, name)
        while (progress := tab.ask("/progress"))["learning"]:
            time.sleep(0.1)
        assert (progress["problem"], [count for count, _ in progress["errors"]]) == ("", [3])
        proposal = tab.open("s1")["slots"]
        for slot, truth in zip(proposal, (fascia(1), cyst(1)), strict=True):
            assert nearest(truth, np.array(slot["xy"]))[0].mean() < 3
        trace(tab, "s1", proposal)
        command = tab.ask("/finish", {})["command"]
    assert {each.source for each in read_back(desk.folder.path, "s1")} == {"accepted"}
    learned = gumbelscan("learn", scans, "--contours", "tracings", "-o", "again.model", "--jobs", 1)
    assert "Learned from 4 traced images" in learned
    gumbelscan(*shlex.split(command)[1:], "--jobs", 1)
    assert len(rows(scans.parent / "results/measurements.csv")) == 5


def test_once_there_are_some_tracings_the_scan_of_most_doubt_is_next(tracing, monkeypatch):
    monkeypatch.setattr("gumbelscan.app.trace.desk._VARIED_FIRST", 2)
    with tracing() as desk:
        tab = named(desk)
        first, second, _, doubted, _ = tab.cards
        desk.learner.doubts = {place: (9.0 if place.name == doubted else 1.0, 0) for place in desk._places}
        assert [trace(tab, name)["next"] for name in (first, second)] == [1, 3]


def test_a_given_model_names_the_structures_and_proposes_from_the_start(tracing, request):
    with tracing(model=request.config.rootpath / "tests/io/models/version-1.model") as desk:
        tab = Tab(desk)
        tab.ask("/structures", [*tab.data["kinds"], ["rib", True]])
        proposed = {each["name"]: bool(each.get("xy")) for each in tab.open("s0")["slots"]}
        assert proposed == {"skin": True, "loin": True, "rib": False}


def test_a_folder_of_results_is_left_to_review(out, scans):
    assert "`gumbelscan review` mends" in gumbelscan("trace", scans, "-o", out / "rois", "--no-browser", status=2)
