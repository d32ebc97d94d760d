"""Tracings as vertices: CSV, ImageJ, LabelMe, COCO and CVAT."""

import io
import json
import zipfile

import numpy as np
import pytest
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from gumbelscan.core.errors import InputError
from gumbelscan.core.geometry import Contour, fill, resample, signed_area
from gumbelscan.io.run_folder.write import contours_csv
from gumbelscan.io.tracings import imagej as rois
from gumbelscan.io.tracings.imagej import roi_zip_bytes
from gumbelscan.io.tracings.load import read_sheets
from gumbelscan.io.tracings.pairing import pair_tracings
from tests.io.samples import (
    SIZE,
    SQUARE,
    coco,
    contours_of,
    cvat,
    labelme,
    load,
    roi,
    square_mask,
    square_tracings,
    zipped,
)

LINE = np.array([[5.25, 20.0], [40, 22.5], [70, 21]])
OWN = (
    Contour("=fat/é", LINE, False),
    Contour("layer2", LINE + np.array([0, 9]), False),
    Contour("loin", SQUARE + 0.37, True),
)


def loaded(tmp_path, name, content, *args):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load(tmp_path / name, *args)


@pytest.mark.parametrize("name", square_tracings())
def test_the_same_square_in_every_format(tmp_path, name):
    (contour,) = loaded(tmp_path, name, square_tracings()[name])
    assert (contour.name, contour.closed) == ("loin", True)
    np.testing.assert_allclose(abs(resample(contour, 0.1) - 19.5).max(axis=1), 10, atol=1e-6)
    np.testing.assert_array_equal(fill(contour.xy, SIZE), square_mask() > 0)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.roi", roi(LINE, ROI_TYPE.POLYLINE)),
        ("a.json", labelme({"points": (LINE + 0.5).tolist(), "shape_type": "linestrip"})),
        ("a.xml", cvat('<polyline points="5.75,20.5;40.5,23;70.5,21.5"/>')),
        ("a.csv", "x,y,closed\n5.25,20,0\n40,22.5,0\n70,21,0"),
    ],
)
def test_the_same_line_stays_open_whatever_the_shape(tmp_path, name, content):
    (contour,) = loaded(tmp_path, name, content, "region")
    assert (contour.name, contour.closed) == ("layer1", False)
    np.testing.assert_allclose(contour.xy, LINE)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.roi", ImagejRoi(roitype=ROI_TYPE.OVAL, left=20, top=10, right=60, bottom=50).tobytes()),
        (
            "a.roi",
            ImagejRoi(roitype=ROI_TYPE.RECT, left=20, top=10, right=60, bottom=50, rounded_rect_arc_size=40).tobytes(),
        ),
        (
            "a.roi",
            roi(
                [[40 + 20 * np.cos(a), 30 + 20 * np.sin(a)] for a in np.arange(8) * np.pi / 4], options=ROI_OPTIONS(129)
            ),
        ),
        ("a.json", labelme({"points": [[40, 30], [52, 46]], "shape_type": "circle"})),
        ("a.xml", cvat('<ellipse cx="40" cy="30" rx="20" ry="20" rotation="30"/>')),
    ],
    ids=["oval", "rounded", "spline", "labelme", "cvat"],
)
def test_the_same_circle_stays_closed_whatever_the_shape(tmp_path, name, content):
    (contour,) = loaded(tmp_path, name, content, "layers")
    assert (contour.name, contour.closed) == ("region", True)
    np.testing.assert_allclose(np.hypot(*(resample(contour) - [39.5, 29.5]).T), 20, atol=0.1)


@pytest.mark.parametrize(
    "text",
    [
        "X,Y\n5.250,20.000\n40,22.5\n70,21\n",
        " ,Area,X,Y\n1,0,5.25,20\n2,0,40,22.5\n3,0,70,21\n",
        " ,Label,X,Y\n1,a.png,5.25,20\n2,a.png,40,22.5\n3,a.png,70,21\n",
        "5.25\t20\r\n40\t22.5\r\n70\t21\r\n",
        "  5.25   20\n 40   22.5\n 70   21\n",
        "5.25,20\n40,22.5\n70,21",
        "5,25;20\n40;22,5\n70;21",
        "# x,y\n5.25,20\n40,22.5\n70,21",
        "\ufeffPig 7;\n\nY (px);X (px)\n20;5,25\n22,5;40\n22,5;40\n;\n21;70\n",
    ],
)
def test_vertex_tables_as_imagej_and_excel_save_them(tmp_path, text):
    for shape, name in (("layers", "layer1"), ("region", "region")):
        (contour,) = loaded(tmp_path, "a.csv", text, shape)
        assert (contour.name, contour.closed) == (name, shape == "region")
        np.testing.assert_allclose(contour.xy, LINE)


def test_a_slip_in_a_name_does_not_split_a_structure(tmp_path):
    (contour,) = loaded(tmp_path, "a.csv", "contour,x,y\nLoin.,1,1\nloin,9,1\nloin ,9,9\n,1,9")
    assert (contour.name, len(contour.xy)) == ("loin", 4)


def test_a_set_for_a_stack_does_not_fit_a_still(tmp_path):
    with pytest.raises(InputError, match="several frames"):
        loaded(tmp_path, "a.zip", zipped({f"{at}.roi": roi(SQUARE, position=at) for at in (1, 2)}))


def test_unnamed_and_repeated_structures_are_numbered_from_the_top(tmp_path):
    members = {
        "0050-0040.roi": roi(LINE + np.array([0, 30]), ROI_TYPE.FREELINE, "0050-0040"),
        "0001-0020-0040.roi": roi(LINE, ROI_TYPE.FREELINE),
        "b.roi": roi(SQUARE + 9, name="rib"),
        "c.roi": roi(SQUARE, name="rib"),
        "d.roi": roi([[3.0, 4.0]], ROI_TYPE.POINT, "landmark"),
    }
    contours = loaded(tmp_path, "a.zip", zipped(members))
    assert [(each.name, each.xy[0, 1]) for each in contours] == [
        ("layer1", 20),
        ("layer2", 50),
        ("rib1", 9.5),
        ("rib2", 18.5),
    ]


@pytest.mark.parametrize(("name", "write"), [("a.zip", roi_zip_bytes), ("a.csv", contours_csv)])
def test_own_exports_load_as_they_were(tmp_path, name, write):
    for before, after in zip(OWN, loaded(tmp_path, name, write(OWN)), strict=True):
        assert (after.name, after.closed) == (before.name, before.closed)
        np.testing.assert_allclose(after.xy, before.xy, atol=1e-4)


def test_an_exported_set_is_plain_imagej_without_a_date():
    with zipfile.ZipFile(io.BytesIO(roi_zip_bytes(OWN))) as archive:
        assert archive.namelist() == ["=fat_é.roi", "layer2.roi", "loin.roi"]
        assert {member.date_time for member in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
        line, area = (ImagejRoi.frombytes(archive.read(name)) for name in ("=fat_é.roi", "loin.roi"))
    assert (line.roitype, area.roitype) == (ROI_TYPE.POLYLINE, ROI_TYPE.POLYGON)
    np.testing.assert_allclose(area.coordinates(), SQUARE + 0.87, atol=1e-4)


def test_run_lengths_go_down_columns_in_coco_and_along_rows_in_cvat(tmp_path):
    wide = np.zeros(SIZE, bool)
    wide[10:20, 5:35] = True
    by_columns = coco({"segmentation": {"size": SIZE, "counts": [310, *[10, 50] * 29, 10, 2740]}})
    by_rows = cvat(f'<mask rle="{"0,30,2," + "30,2," * 8}30,2" left="5" top="10" width="32" height="10"/>')
    for name, content in (("a.json", by_columns), ("a.xml", by_rows)):
        np.testing.assert_array_equal(fill(loaded(tmp_path, name, content)[0].xy, SIZE), wide)


@pytest.mark.parametrize("name", square_tracings())
def test_a_tracing_for_a_larger_image_is_an_error(tmp_path, name):
    with pytest.raises(InputError, match=r"made for .*image of"):
        loaded(tmp_path, name, square_tracings()[name], "region", (20, 20))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "x,y\n1,2\n3,\n", "line 3: x or y is missing"),
        ("a.csv", "x_mm,y_mm\n1,2\n", "x and y, in pixels"),
        ("a.csv", "x,y,x,y\n1,2,3,4\n", "two x columns"),
        ("a.csv", "x,y,spread,weight,strength\n1,2,3,4,5\n", "detected points"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", "[]", "neither LabelMe"),
        ("a.json", labelme({"label": "x"}), "missing required field `points`"),
        ("a.json", coco({"segmentation": {"size": SIZE, "counts": [10**9]}}), "do not add up"),
        ("a.json", coco({"segmentation": [[1, 2, 3, 4, float("nan"), 6]]}), "coordinate"),
        ("a.xml", "<annotations>" + "<a>" * 99, "nested deeper"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotations/>', "entities"),
        ("a.roi", "something else", "not an ImageJ ROI"),
        ("a.docx", "PK", "is not a mask"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_tracing_is_refused_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        loaded(tmp_path, name, content)


def test_a_roi_set_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(rois, "MAX_TRACING_BYTES", 5000)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        loaded(tmp_path, "a.zip", zipped({"a.roi": bytes(6000)}))


def test_real_imagej_files_agree_with_their_published_values(shared):
    compared = 0
    for path in sorted((shared / "tracing-files" / "imagej").glob("*.roi")):
        ((line, *_),) = (sheet.marks for sheet in read_sheets(path))
        if not path.with_suffix(".json").exists():
            assert line.closed is False
            continue
        (expected,) = json.loads(path.with_suffix(".json").read_text()).values()
        xy = line.xy + (0.5 if line.closed else 0)
        if "x" in expected:
            np.testing.assert_allclose(xy, np.column_stack([expected["x"], expected["y"]]), atol=1e-3)
        elif expected["type"] in ("oval", "rectangle"):
            np.testing.assert_allclose(np.ptp(xy, axis=0), [expected["width"], expected["height"]])
            np.testing.assert_allclose(xy.min(axis=0), [expected["left"], expected["top"]], atol=1e-9)
        compared += 1
    assert compared > 15


@pytest.mark.parametrize(("name", "parts"), [("brush-donut", 1), ("rect-in-rect", 1), ("two-ovals", 2)])
def test_real_composites_keep_their_parts_and_drop_their_holes(shared, name, parts):
    (sheet,) = read_sheets(shared / "tracing-files" / "imagej" / f"composite-{name}.roi")
    assert len(sheet.marks) == parts


def test_real_annotation_files(shared):
    files = shared / "tracing-files"
    document = json.loads((files / "coco" / "instances_default.json").read_text())
    pairing = pair_tracings(files / "coco", [(image["file_name"], str(image["id"])) for image in document["images"]])
    assert pairing.untraced == ("2",)
    for image in (image for image in document["images"] if image["id"] != 2):
        contours = contours_of(pairing.matched[str(image["id"])], (image["height"], image["width"]), "region")
        areas = [each["area"] for each in document["annotations"] if each["image_id"] == image["id"]]
        assert sum(abs(signed_area(each.xy)) for each in contours) == pytest.approx(sum(areas), rel=0.03)

    document = json.loads((files / "labelme" / "shapes.json").read_text())
    size = document["imageHeight"], document["imageWidth"]
    names = {each.name for each in load(files / "labelme" / "shapes.json", "region", size, "shapes.jpg")}
    assert {"rectangle", "triangle", "circle", "line"} <= names

    contours = load(files / "cvat" / "train.xml", "region", (8, 8), "img0.jpg")
    assert [(each.name, each.closed) for each in contours] == [("layer1", False), ("label1", True)]
