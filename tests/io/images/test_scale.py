"""What a scan file says of the size and the shape of its pixels."""

from fractions import Fraction

import numpy as np
import pytest
import tifffile
from PIL import Image

from gumbelscan.io.images.frames import read_frames
from tests.io.samples import dicom, region, save, save_dicom, save_video, scan, tagged


def first_frame(path):
    return next(read_frames(path, 0, 1))


@pytest.mark.parametrize(
    ("resolution", "units", "spacing_mm"),
    [
        ((10, 5), {"unit": "Millimeters"}, (0.1, 0.2)),
        ((100, 50), {"unit": "cm."}, (0.1, 0.2)),
        ((0.01, 0.005), {"unit": "\\u00B5m"}, (0.1, 0.2)),
        ((10, 50), {"unit": "mm", "yunit": "cm"}, (0.1, 0.2)),
        ((10, 5), {"unit": "sec", "yunit": "mm"}, None),
        ((10, 5), {"unit": "marks"}, None),
        ((72, 72), {"unit": "inch"}, None),
        ((1, 1), {"unit": "cm"}, None),
    ],
)
def test_imagej_has_free_text_and_a_unit_for_each_axis(tmp_path, resolution, units, spacing_mm):
    tifffile.imwrite(tmp_path / "a.tif", scan(), imagej=True, resolution=resolution, metadata=units)
    spacing = first_frame(tmp_path / "a.tif").spacing
    assert (spacing and spacing[:2]) == pytest.approx(spacing_mm)


@pytest.mark.parametrize(("orientation", "spacing_mm"), [(3, (0.1, 0.2)), (5, (0.2, 0.1)), (8, (0.2, 0.1))])
def test_a_scale_turns_with_its_picture(tmp_path, orientation, spacing_mm):
    options = {"resolution": (10, 5), "metadata": {"unit": "mm"}, "extratags": [(274, "H", 1, orientation)]}
    tifffile.imwrite(tmp_path / "a.tif", scan(), imagej=True, **options)
    assert first_frame(tmp_path / "a.tif").spacing[:2] == spacing_mm


@pytest.mark.parametrize(("orientation", "aspect"), [(1, 2), (6, 0.5)])
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_a_resolution_gives_the_shape_of_a_pixel_and_no_size(tmp_path, suffix, orientation, aspect):
    (exif := Image.Exif())[274] = orientation
    frame = first_frame(save(tmp_path / f"a.{suffix}", scan(), dpi=(254, 127), exif=exif))
    assert (frame.spacing, frame.aspect) == (None, pytest.approx(aspect))


def test_dicom_and_video_state_the_shape_of_a_pixel_each_in_its_own_order(tmp_path):
    assert first_frame(save_dicom(tmp_path / "a.dcm", dicom(scan(), PixelAspectRatio=[4, 3]))).aspect == 4 / 3
    clip = save_video(tmp_path / "a.mp4", "libx264", "yuv420p", count=2, pixel_width=Fraction(4, 3))
    assert first_frame(clip).aspect == 3 / 4


@pytest.mark.parametrize(
    ("other", "boxes"),
    [
        (region(0, 30, 79, 59, spatial=2), [(0, 0, 80, 30)]),
        (region(0, 40, 79, 59, spatial=3, kind=3), [(0, 0, 80, 40)]),
        (region(0, 50, 79, 59, spatial=4, kind=10), [(0, 0, 80, 60)]),
        (region(20, 20, 49, 39, cm=(1, 1), kind=2), [(0, 0, 80, 60)]),
        (region(60, 0, 79, 19, cm=(1, 1)), [(0, 0, 80, 60), (60, 0, 20, 20)]),
    ],
    ids=["M-mode", "spectrum", "ECG", "colour flow", "inset"],
)
def test_what_is_drawn_over_a_tissue_region(tmp_path, other, boxes):
    dataset = dicom(scan(), SequenceOfUltrasoundRegions=[other, region(0, 0, 79, 59)])
    frame = first_frame(save_dicom(tmp_path / "a.dcm", dataset))
    assert ([pane.box for pane in frame.panes] or [frame.region]) == boxes
    assert frame.spacing[:2] == (0.1, 0.2)


def test_each_frame_of_an_enhanced_file_has_its_own_scale(tmp_path):
    groups = [tagged(PixelMeasuresSequence=[tagged(PixelSpacing=[down, 0.1])]) for down in (0.2, 0.3)]
    path = save_dicom(tmp_path / "a.dcm", dicom(np.stack([scan()] * 2), PerFrameFunctionalGroupsSequence=groups))
    assert [frame.spacing[:2] for frame in read_frames(path)] == [(0.1, 0.2), (0.1, 0.3)]
