"""Thicknesses as protocols define them, axes, sites and counts, on shapes that are worked by hand."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from tests.measurements.scenes import BLANK, line, rectangle, region, taken, turned

TOP, DEEP = line("top", (50, 100), (350, 100)), line("deep", (50, 180), (350, 180))
BETWEEN = {"kind": "thickness", "between": ["top", "deep"]}
TURN = np.linspace(0, 2 * np.pi, 720, endpoint=False)
ELLIPSE = region("lump", *np.column_stack([200 + 100 * np.cos(TURN), 150 + 40 * np.sin(TURN)]))


@pytest.mark.parametrize("degrees", [0, 20, -35])
@pytest.mark.parametrize("site", [{}, {"at": 0.5}, {"at": 0}])
def test_the_perpendicular_distance_ignores_the_tilt(degrees, site):
    layers = [turned(each, degrees) for each in (TOP, DEEP)]
    found = taken(layers, down=BETWEEN | site, across=BETWEEN | site | {"direction": "perpendicular"})
    assert found.measurements == pytest.approx({"down_px": 80 / np.cos(np.radians(degrees)), "across_px": 80}, abs=0.01)


def test_right_angles_are_true_on_pixels_that_are_not_square():
    stretched = [replace(each, xy=turned(each, 30).xy * [1, 0.5]) for each in (TOP, DEEP, ELLIPSE)]
    kinds = {kind: {"kind": kind, "of": "lump"} for kind in ("long_axis", "short_axis", "thickness")}
    found = taken(stretched, settings={"spacing": [0.1, 0.2]}, gap=BETWEEN | {"direction": "perpendicular"}, **kinds)
    assert list(found.measurements.values()) == pytest.approx([8, 20, 8, 8], rel=0.002)


def test_walls_are_measured_across_the_image():
    walls = [line("far", (140, 20), (140, 220)), line("near", (100, 0), (100, 200))]
    found = taken(walls, settings={"spacing": [0.5, 0.1]})
    assert found.measurements == pytest.approx({"near_to_far_mean_mm": 20, "near_to_far_middle_mm": 20})
    assert found.calipers[0].xy.tolist() == [[100, 110], [140, 110]]


def test_layers_that_cross_are_in_doubt():
    assert "top and deep cross" in taken([TOP, line("deep", (50, 80), (350, 180))], m=BETWEEN).doubts[0]


def test_traced_bands_have_their_own_faces():
    bands = [replace(TOP, band_px=np.array([10.0, 10])), replace(DEEP, band_px=np.array([4.0, 12]))]
    found = taken(bands, mean=BETWEEN | {"faces": "inner"}, left=BETWEEN | {"faces": "inner", "at": 0})
    assert found.measurements == pytest.approx({"mean_px": 80 - 5 - 4, "left_px": 80 - 5 - 2})


@pytest.mark.parametrize("walls", [False, True])
def test_the_faces_of_lines_are_found_in_the_picture(walls):
    picture = BLANK.astype(float)
    picture[96:105], picture[173:188] = 220, 150
    picture = ndimage.gaussian_filter(picture + np.random.default_rng(0).normal(0, 20, picture.shape), 1)
    layers = [replace(each, xy=each.xy[:, ::-1]) if walls else each for each in (TOP, DEEP)]
    found = taken(layers, (picture.T if walls else picture).astype(np.uint8), m=BETWEEN | {"faces": "inner"})
    assert found.measurements["m_px"] == pytest.approx(172.5 - 104.5, abs=0.6)
    assert "shows no bright band" in taken([TOP, DEEP], m=BETWEEN | {"faces": "inner"}).doubts[0]


@pytest.mark.parametrize("degrees", [0, 25, 100])
def test_a_regions_thickness_and_axes_ignore_the_tilt(degrees):
    kinds = {kind: {"kind": kind, "of": "lump"} for kind in ("long_axis", "short_axis", "thickness")}
    found = taken([turned(ELLIPSE, degrees)], **kinds, site=kinds["thickness"] | {"at": 0.2})
    assert list(found.measurements.values()) == pytest.approx([200, 80, 80, 64], rel=0.005)
    assert [np.hypot(*np.ptp(each.xy, axis=0)) for each in found.calipers] == pytest.approx(
        [200, 80, 80, 64], rel=0.005
    )


def test_a_bent_region_is_as_thick_as_its_band():
    arc = np.column_stack([np.cos(TURN[60:300]), np.sin(TURN[60:300])])
    bent = region("lump", *np.vstack([140 * arc, 120 * arc[::-1]]) + np.array([200, 50]))
    assert taken([bent], m={"kind": "thickness", "of": "lump"}).measurements["m_px"] == pytest.approx(20, rel=0.005)


@pytest.mark.parametrize(
    ("site", "x"),
    [
        ({"at": 0, "offset_mm": 20}, 90),
        ({"at": 1, "offset_mm": -20}, 310),
        ({"landmark": "spine", "offset_mm": 65}, 150),
        ({"landmark": "spine", "at": 1, "offset_mm": 65}, 160),
        ({"landmark": "scan", "at": 0, "offset_mm": 65}, 129.5),
    ],
)
def test_a_site_in_millimetres_from_a_landmark(site, x):
    contours = [TOP, line("deep", (50, 150), (350, 180)), rectangle("spine", 10, 200, 30, 220)]
    found = taken(contours, settings={"spacing": [0.5, 1]}, m=BETWEEN | site)
    assert found.calipers[0].xy[:, 0] == pytest.approx(x)
    assert found.measurements == pytest.approx({"m_mm": 50 + (x - 50) / 10})


@pytest.mark.parametrize(("settings", "reason"), [({}, "has no scale"), ({"spacing": 0.1}, "beyond the end of top")])
def test_a_site_that_cannot_be_placed_gives_no_number(settings, reason):
    found = taken([TOP, DEEP], settings=settings, m=BETWEEN | {"at": 0, "offset_mm": 65})
    assert not found.measurements
    assert reason in found.doubts[0]


def test_the_parts_of_a_region_are_one_structure():
    parts = [rectangle("loin", 10, 10, 60, 60), rectangle("loin", 100, 30, 150, 80)]
    found = taken(parts)
    assert list(found.measurements.values()) == pytest.approx([5000, 400, 70, 140])
    assert not found.doubts
    assert "no part at its site" in taken(parts, m={"kind": "depth", "of": "loin", "at": 0.5}).doubts[0]
    assert "counted twice" in taken([parts[0], rectangle("loin", 20, 20, 40, 40)]).doubts[0]


def test_a_class_has_a_count_and_a_total_area():
    objects = [rectangle(name, 50 * i, 0, 50 * i + 10, 20) for i, name in enumerate(["rib1", "rib2", "rib2", "ribeye"])]
    totals = {"ribs": {"kind": "count", "of": "rib"}, "bone": {"kind": "total_area", "of": "rib"}}
    assert taken(objects, **totals).measurements == {"ribs_count": 2, "bone_px2": 600}
    assert taken(objects[3:], **totals).measurements == {"ribs_count": 0, "bone_px2": 0}
    assert "cannot count" in taken([replace(objects[0], source="model")], **totals).doubts[0]


@pytest.mark.parametrize(("units", "suffix", "size_mm"), [("cm", "cm", 10), ("Inches", "in", 25.4)])
def test_units(units, suffix, size_mm):
    found = taken([rectangle("a", 0, 0, 100, 50)], settings={"spacing": 0.5, "units": units}).measurements
    assert found[f"a_area_{suffix}2"] == pytest.approx(1250 / size_mm**2)
    assert found[f"a_depth_{suffix}"] == pytest.approx(25 / size_mm)
    assert "a_depth_px" in taken([rectangle("a", 0, 0, 100, 50)], settings={"units": units}).measurements
