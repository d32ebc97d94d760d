"""Pairing images with tracings."""

import pickle

import pytest

from gumbelscan.core.errors import InputError
from gumbelscan.io.inputs import find_inputs
from gumbelscan.io.tracings.pairing import pair_tracings
from tests.io.samples import SIZE, SQUARE, coco, contours_of, png, roi, scan, square_mask, zipped

CONTENT = {"png": png(square_mask()), "csv": b"x,y\n10,10\n30,10\n30,30\n", "roi": roi(SQUARE)}
CLIP = [("c.avi", f"c/frame-0000{frame}") for frame in (1, 2, 3)]


def write(folder, files):
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(files[file] if isinstance(files, dict) else CONTENT[file[-3:].lower()])


def stills(*images):
    return [(image, image.rpartition(".")[0]) for image in images]


def structures(pairing):
    return {
        name: [each.name for each in contours_of(tracing, SIZE, "region")] for name, tracing in pairing.matched.items()
    }


@pytest.mark.parametrize(
    ("image", "file", "name"),
    [
        ("a.png", "A.PNG", "region"),
        ("a.png", "a.png.csv", "region"),
        ("case003.png", "case003_tumor.png", "tumor"),
        ("002_HC.png", "002_HC_Annotation.png", "region"),
        ("a.png", "a-Skin_mask.png", "Skin"),
        ("a.png", "a/skin.roi", "skin"),
        ("a.png", "mask_a.png", "region"),
        ("007_image.png", "007_mask.png", "region"),
        ("pig/image.png", "pig/mask.png", "region"),
        ("pig/images/a.png", "pig/masks/a.png", "region"),
        ("pig/a.png", "a.csv", "region"),
        ("a.png", "spring/a.csv", "region"),
        ("\u00e9.png", "e\u0301.csv", "region"),
        ("1.2.840.5.dcm", "1.2.840.5.roi", "region"),
    ],
)
def test_ways_to_name_a_tracing(tmp_path, image, file, name):
    write(tmp_path, [file])
    images = stills(image, "other.png")
    pairing = pair_tracings(tmp_path, images)
    assert structures(pairing) == {images[0][1]: [name]}
    assert (pairing.untraced, pairing.orphans, pairing.ambiguous) == (("other",), (), ())


def test_never_by_order_prefix_or_another_folder(tmp_path):
    write(tmp_path, ["a10_mask.png", "a1_2.png", "a1b.png", "._a1.png", "pig2/b.csv"])
    pairing = pair_tracings(tmp_path, stills("a1.png", "pig1/b.png"))
    assert (pairing.matched, pairing.untraced) == ({}, ("a1", "pig1/b"))
    assert pairing.orphans == ("a10_mask.png", "a1_2.png", "a1b.png", "pig2/b.csv")


def test_the_longest_and_most_exact_name_wins(tmp_path):
    write(tmp_path, ["a_left_mask.png", "a1_mask.png", "b.csv", "old/b.csv"])
    images = [*stills("a.png", "a_left.png", "b.png", "sub/b.png"), ("A1.PNG", "A1.PNG"), ("a1.png", "a1.png~2")]
    pairing = pair_tracings(tmp_path, images)
    assert (list(pairing.matched), pairing.orphans) == (["a_left", "b", "a1.png~2"], ("old/b.csv",))


def test_several_files_are_structures_or_rivals(tmp_path):
    write(tmp_path, ["a_skin.csv", "a_loin.roi", "b.roi", "b_mask.png", "c_mask.png", "c_mask_1.png", "d.csv"])
    write(tmp_path, ["e_mask.png", "e_mask copy.png"])
    pairing = pair_tracings(tmp_path, stills("a.png", "b.png", "c.png", "x/d.png", "y/d.png", "e.png"))
    assert {name: sorted(found) for name, found in structures(pairing).items()} == {
        "a": ["loin", "skin"],
        "c": ["region1", "region2"],
    }
    assert pairing.ambiguous == (
        "b is traced more than once: b.roi, b_mask.png",
        "d.csv fits x/d.png, y/d.png",
        "e is traced more than once: e_mask copy.png, e_mask.png",
    )


def test_tracings_beside_the_images(tmp_path):
    write(tmp_path, dict.fromkeys(["a.png", "a_left.png", "b.png"], png(scan())))
    write(tmp_path, {"spacing.csv": b"image,mm_per_pixel\na,1", "a.json": b'{"gain": 3}', "broken.json": b"{"})
    write(tmp_path, ["a_mask.png"])
    pairing = pair_tracings(tmp_path, [(each.image, each.name) for each in find_inputs(tmp_path)], tmp_path)
    assert (structures(pairing), pairing.untraced) == ({"a": ["region"]}, ("a_left", "b"))
    assert [line.partition(" (")[0] for line in pairing.orphans] == ["broken.json: is not valid JSON, or is cut short"]
    assert structures(pair_tracings(tmp_path, stills("a.png"), tmp_path / "a.png")) == {"a": ["region"]}


BOX = {"bbox": [10, 10, 20, 20]}
COLLECTIONS = {
    "all.json": coco(
        *({"image_id": at} | BOX for at in range(3)), files=["C:\\scans\\b.png", "a.png", "z.png", "c.png"]
    ),
    "all.csv": b"image,contour,x,y\n"
    + b"".join(b"%b,loin,1,1\n,,9,1\n,,9,9\n" % name for name in (b"b", b"a.png", b"z")),
    "RoiSet.zip": zipped({f"{name}_loin.roi": roi(SQUARE) for name in "baz"}),
}


@pytest.mark.parametrize("inside_a_folder", [False, True])
@pytest.mark.parametrize("file", COLLECTIONS)
def test_one_file_for_many_images(tmp_path, file, inside_a_folder):
    write(tmp_path, {file: COLLECTIONS[file]})
    path = tmp_path if inside_a_folder else tmp_path / file
    pairing = pickle.loads(pickle.dumps(pair_tracings(path, stills("a.png", "b.png", "c.png"))))
    assert structures(pairing) == {"a": ["loin"], "b": ["loin"]}
    assert (pairing.untraced, len(pairing.orphans)) == (("c",), 1)
    assert structures(pair_tracings(path, stills("a.png"))) == {"a": ["loin"]}


TRACK = (
    b'<annotations><meta><task><source>c.avi</source></task></meta><track label="loin">'
    b'<polygon frame="1" outside="0" points="1,1;9,1;9,9"/><polygon frame="2" outside="1" points="1,1;9,1;9,9"/>'
    b"</track></annotations>"
)


@pytest.mark.parametrize(
    "files",
    [
        ["c/frame-00002_loin.csv"],
        ["c_frame-00002_loin.png"],
        {"c.zip": zipped({"loin.roi": roi(SQUARE, position=2)})},
        {"RoiSet.zip": zipped({"loin.roi": roi(SQUARE, t_position=2, z_position=1)})},
        {"c_loin.zip": zipped({"0002-0020-0020.roi": roi(SQUARE)})},
        {"c.csv": b"frame,name,x,y\n2,loin,1,1\n2,loin,9,1\n2,loin,9,9"},
        {"annotations.xml": TRACK},
        {
            "annotations.xml": b'<annotations><image name="frame_000001">'
            b'<polygon label="loin" points="1,1;9,1;9,9"/></image></annotations>'
        },
    ],
)
def test_frames_of_a_clip(tmp_path, files):
    write(tmp_path, files)
    assert structures(pair_tracings(tmp_path, CLIP)) == {"c/frame-00002": ["loin"]}


@pytest.mark.parametrize(
    "element",
    [
        '<track task_id="{0}" label="loin"><box frame="{1}" {2}/><box frame="{3}" outside="1" {2}/></track>',
        '<image task_id="{0}" name="frame_{1:06d}"><box label="loin" {2}/></image>',
    ],
    ids=["for video", "for images"],
)
def test_a_cvat_project_numbers_its_frames_on_from_video_to_video(tmp_path, element):
    tasks = "".join(f"<task><id>{name}</id><size>4</size><source>{name}.avi</source></task>" for name in "ab")
    corners = 'xtl="1" ytl="1" xbr="9" ybr="9"'
    shapes = element.format("a", 1, corners, 2) + element.format("b", 6, corners, 7)
    project = f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{shapes}</annotations>"
    (tmp_path / "annotations.xml").write_text(project)
    frames = [(f"{name}.avi", f"{name}/frame-0000{frame}") for name in "ab" for frame in range(1, 5)]
    assert list(pair_tracings(tmp_path, frames).matched) == ["a/frame-00002", "b/frame-00003"]


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("frame_000001.PNG", "a/frame-00002"),
        ("images/1/0b3f9c2e-a.png", "a"),
        ("a_png.rf.0123456789abcdef0123456789abcdef.jpg", "a"),
    ],
    ids=["CVAT", "Label Studio", "Roboflow"],
)
def test_coco_with_the_names_that_its_tools_give(tmp_path, file, name):
    (tmp_path / "result.json").write_bytes(coco({"bbox": [1, 1, 9, 9]}, files=[file]))
    images = [("a.png", "a"), ("b.png", "b")] if name == "a" else [("a.avi", f"a/frame-0000{n}") for n in (1, 2)]
    assert list(pair_tracings(tmp_path, images).matched) == [name]


def test_a_frame_is_never_guessed(tmp_path):
    write(tmp_path, ["c.roi", "c/frame-00009.csv"])
    write(tmp_path, {"RoiSet.zip": zipped({"0001-0020-0020.roi": roi(SQUARE)})})
    pairing = pair_tracings(tmp_path, [*CLIP, *stills("a.png")])
    assert (pairing.matched, pairing.orphans) == ({}, ("RoiSet.zip, frame 1", "c/frame-00009.csv"))
    assert pairing.ambiguous == ("c.roi does not say which frame of c.avi it traces",)


def test_a_path_that_holds_no_tracings_says_so(tmp_path):
    with pytest.raises(InputError, match="absent: cannot be opened"):
        pair_tracings(tmp_path / "absent", CLIP)
    write(tmp_path, {".gumbelscan/kind": b"run"})
    with pytest.raises(InputError, match="contours or rois subfolder"):
        pair_tracings(tmp_path, CLIP)
