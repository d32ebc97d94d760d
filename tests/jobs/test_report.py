"""The review page: its files, and its behaviour in a browser."""

import json
import re
import shutil
from dataclasses import replace
from io import BytesIO

import msgspec
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from gumbelscan.core.palette import COLOURS
from gumbelscan.io.run_folder.read import read_run
from gumbelscan.report.page.index import Pictures, Scores, page_files
from tests.cli import gumbelscan
from tests.finished_runs import Result, layer, read_files, write_files, write_run, write_tracings

MARKUP = "a&amp;'{{1}}' #1 豚"
CAUSE = "<b>bold</b></script><!--"


def fat(px, **more):
    return Result([(90, 1)], (layer("skin", 30), layer("muscle", 30 + px)), **more)


def cards(out):
    html = (out / "report/index.html").read_text("utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', html)[1])["cards"]


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    """The report alone, copied away from its run."""
    folder = tmp_path_factory.mktemp("private place")
    results = {
        MARKUP: fat(10),
        "clip": [fat(20), fat(22), fat(24)],
        "failed": Result(failure=f"{folder}/out/points/failed.csv and /mnt/clinic/key.txt: {CAUSE}"),
        "pig10": fat(40),
        "pig2": fat(50, doubts=("faint",)),
    }
    out = write_run(folder, results, model=folder / "loin.model", spacing=folder / "scale.csv")
    tracings = write_tracings(folder, {name: [layer("skin", 20), layer("muscle", 60)] for name in ("pig10", "pig2")})
    gumbelscan("evaluate", out, "--contours", tracings)
    assert str(out / "report/index.html") in gumbelscan("report", out, "--jobs", 1)
    return out, shutil.copytree(out / "report", tmp_path_factory.mktemp("sent") / "report")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser, reviewed):
    """Any script error, and any request that fails or leaves a report's folder, fails the test."""
    page, faults = browser.new_page(offline=True, viewport={"width": 900, "height": 500}), []
    page.on("pageerror", faults.append)
    page.on("requestfailed", lambda request: request.failure == "net::ERR_ABORTED" or faults.append(request.url))
    page.on("request", lambda request: re.match("file:.*/report/", request.url) or faults.append(request.url))
    page.goto((reviewed[1] / "index.html").as_uri())
    yield page
    page.close()
    assert not faults


def test_no_file_names_a_place_on_the_disk(reviewed):
    for name, data in read_files(reviewed[1]).items():
        assert b"private place" not in data, name
        assert b"clinic" not in data, name


def test_jobs_change_no_byte(reviewed):
    gumbelscan("report", reviewed[0], "--jobs", 3)
    assert read_files(reviewed[0] / "report") == read_files(reviewed[1])


def test_the_page_shows_counts_failures_settings_scores_and_charts(page):
    expect(page.locator("#counts b")).to_have_text(["7", "5", "1", "1", "0.000"])
    expect(page.locator("#failures")).to_contain_text(f"points/failed.csv and key.txt: {CAUSE}")
    expect(page.locator("#settings")).to_contain_text("loin.model")
    expect(page.locator("#scores")).to_contain_text("ICC(A,1)")
    for section, count in (("spread", 2), ("clips", 2), ("scores", 5)):
        expect(page.locator(f"#{section} img")).to_have_count(count)
    page.evaluate("for (const image of document.images) image.loading = 'eager'")
    page.wait_for_function("[...document.images].every((image) => image.naturalWidth)", timeout=10_000)


def test_the_gallery_puts_doubt_first_and_sorts_and_filters(page):
    names, clip = page.locator(".card b"), [f"clip/frame-0000{i}" for i in (1, 2, 3)]
    expect(names).to_have_text(["pig2", "failed", "pig10", MARKUP, *clip])
    page.select_option("#sort", "name")
    expect(names).to_have_text([MARKUP, *clip, "failed", "pig2", "pig10"])
    page.select_option("#sort", label="By skin_to_muscle_mean_mm")
    page.click("#reverse")
    expect(names).to_have_text(["pig2", "pig10", *clip[::-1], MARKUP, "failed"])
    page.fill("#search", "PIG")
    page.select_option("#show", "ok")
    expect(names).to_have_text(["pig10"])
    page.fill("#search", "faint")
    expect(page.locator("#range")).to_have_text("No image matches")


def test_the_viewer_switches_layers_and_steps_with_the_arrow_keys(page):
    def wait_until_drawn(layer, drawn):
        for _ in range(20):
            shot = np.asarray(Image.open(BytesIO(page.locator("canvas").screenshot())).convert("RGB"), int)
            if (np.abs(shot - COLOURS[layer]) < 50).all(axis=2).any() == drawn:
                return
        pytest.fail(f"{layer} {'never appeared' if drawn else 'stayed'}")

    page.click(".card")
    expect(page.locator("#verdict")).to_have_text("check faint")
    for name in ("tracing", "calipers", "contours", "points"):
        wait_until_drawn(name, True)
        page.uncheck(f"input[name={name}]")
        wait_until_drawn(name, False)
    page.keyboard.press("1")
    wait_until_drawn("points", True)

    for key, name in (
        ("ArrowLeft", "pig2"),
        ("ArrowRight", "failed"),
        ("ArrowRight", "pig10"),
        ("ArrowLeft", "failed"),
    ):
        page.keyboard.press(key)
        expect(page.locator("#name")).to_have_text(name)
    wait_until_drawn("points", False)
    page.keyboard.press("Escape")
    expect(page.locator("#viewer")).to_be_hidden()


def test_ten_thousand_images_put_one_page_of_cards_in_the_document(page, reviewed, tmp_path):
    run = read_run(reviewed[0])
    frames = [msgspec.structs.replace(run.frames[0], image=f"{i}.png", name=f"pig{i}") for i in range(10_000)]
    write_files(tmp_path / "report", dict(page_files(replace(run, frames=frames), Scores(), Pictures())))
    page.goto((tmp_path / "report/index.html").as_uri())
    assert page.locator("*").count() < 500
    page.click("#later")
    expect(page.locator("#range")).to_have_text("31–60 of 10,000")
    page.fill("#page", "999")
    page.keyboard.press("Enter")
    expect(page.locator("#range")).to_have_text("9,991–10,000 of 10,000")
    page.click(".card")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Escape")
    expect(page.locator("#range")).to_have_text("9,961–9,990 of 10,000")


@pytest.fixture
def screens(tmp_path):
    """Two scans of speckle no brighter than 120, each with white lettering around it."""
    (tmp_path / "scans").mkdir()
    for seed, name in enumerate("ab"):
        screen = np.zeros((300, 400), np.uint8)
        screen[60:280, 80:320] = np.random.default_rng(seed).integers(40, 120, (220, 240))
        screen[12:24, 90:250] = screen[100:112, 10:50] = 255
        screen[:24, 94:250:8] = screen[100:112, 14:50:8] = 0
        Image.fromarray(screen).save(tmp_path / f"scans/{name}.png")
    return tmp_path / "scans"


def white_pixels(out):
    pictures = [np.asarray(Image.open(path).convert("RGB")) for path in (out / "report").rglob("*.jpg")]
    assert pictures
    return sum(int((picture.min(axis=2) > 200).sum()) for picture in pictures)


def test_text_around_the_scan_stays_out_even_where_the_run_took_it_in(screens, tmp_path):
    out = tmp_path / "out"
    gumbelscan("run", screens, "-o", out, "--window", "full", "--method", "intensity", "--top-percent", 1, "--jobs", 1)
    gumbelscan("report", out)
    assert white_pixels(out) == 0
    # The run's points all lie on the lettering, and would spell it out.
    assert all(card["values"] == [1200] for card in cards(out))
    assert '"points":[]' in (out / "report/marks/0.js").read_text()

    shutil.rmtree(screens)
    gumbelscan("report", out, status=1)
    assert not list((out / "report").rglob("*.jpg"))


def test_moved_and_changed_scans_are_named_and_can_be_found_again(screens, tmp_path):
    out = tmp_path / "out"
    gumbelscan("run", screens, "-o", out, "--jobs", 1)
    moved = screens.rename(tmp_path / "moved")
    assert "give --images" in gumbelscan("report", out, status=1)
    assert "Scans that had moved or changed" in (out / "report/index.html").read_text("utf-8")
    assert white_pixels(out) == 0

    Image.new("L", (400, 300), 255).save(moved / "b.png")
    assert "1 failed:\n  b: its scan has changed" in gumbelscan("report", out, "--images", moved, status=1)
    assert white_pixels(out) == 0


def test_without_a_model_images_with_few_points_come_first(tmp_path):
    plenty = Result([(y, 1) for y in range(10, 70, 10)])
    out = write_run(tmp_path, {"a": plenty, "b": Result([(5, 1)]), "c": plenty, "d": Result()})
    gumbelscan("report", out)
    assert [(card["name"], card["state"]) for card in cards(out)] == [
        *zip("dbac", ["check"] * 2 + ["ok"] * 2, strict=True)
    ]
