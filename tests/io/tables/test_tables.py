import math

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gumbelscan.core.errors import InputError
from gumbelscan.io.tables import cells as delimited
from gumbelscan.io.tables.own import csv_bytes, read_own_csv
from gumbelscan.io.tables.per_image import read_references, read_spacings
from tests.io.samples import zipped

IMAGES = [("a.png", "a"), ("pen/é 2.png", "pen/é 2")]


def table(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return tmp_path / "t.csv"


def test_text_stays_text_and_numbers_stay_numbers():
    rows = [["=SUM(A1)", "-a.png", " @x", "a,b"], [-1.5, np.float32(0.1), "-2.50", True], [None, math.nan, 3, ""]]
    assert csv_bytes(["image", "+x", "c", "d"], rows) == (
        b"image,'+x,c,d\n'=SUM(A1),'-a.png,' @x,\"a,b\"\n-1.5,0.1,-2.50,1\n,,3,\n"
    )


def test_only_a_file_that_needs_it_gets_a_byte_order_mark():
    assert csv_bytes(["image"], [["a"]]) == b"image\na\n"
    assert csv_bytes(["image"], [["a"], ["豚"]]) == "\ufeffimage\na\n豚\n".encode()


@given(st.lists(st.text("'=+-@\t\r\n\", ;aé1\udce9"), min_size=2, max_size=2))
def test_own_files_are_read_back_as_written(tmp_path_factory, cells):
    path = table(tmp_path_factory.getbasetemp(), csv_bytes(["=a", "b"], [cells]))
    assert list(read_own_csv(path)) == [{"=a": cells[0], "b": cells[1]}]


@pytest.mark.parametrize(
    "text",
    [
        "image,mm_per_pixel\na.png,0.125\npen/é 2.png,1.5",
        "\ufeffimage;mm_per_pixel\r\na.png;0,125\r\npen\\é 2.png;1,5\r\n;\r\n",
        "sep=;\nimage;mm_per_pixel\nA.PNG;0,125\ne\u0301 2;1,500\n",
        'Scales, spring 2026\n\n"Image","mm/pixel","Note"\n"a","0,125","a, b"\n# second pen\n"é 2.png","1,5"\n',
        "\tSpacing (mm)\tFile name\t\r1\t1.25E-01\t a.png \t\r2\t1.5 mm\tC:\\scans\\pen\\é 2.png\t\r",
        "image,mm_per_pixel\na,0.125\nimage,mm_per_pixel\na.png,0.125\né 2,1.5\nother.png,9\nblank.png,\n",
    ],
)
def test_a_spacing_table_as_people_save_it(tmp_path, text):
    spacings = read_spacings(table(tmp_path, text)).lookup(IMAGES)
    assert spacings == {"a": (None, 0.125, "table"), "pen/é 2": (None, 1.5, "table")}


@pytest.mark.parametrize("header", ["mm_per_pixel_y,mm_per_pixel_x", "spacing_y_mm,spacing_x_mm", "y_mm,x_mm"])
def test_a_spacing_for_each_axis(tmp_path, header):
    assert read_spacings(table(tmp_path, f"image,{header}\na,0.2,0.1")).lookup(IMAGES) == {"a": (0.1, 0.2, "table")}


@pytest.mark.parametrize(
    "text",
    [
        "image,cm_per_pixel\na,0.03",
        "image,spacing (µm)\na,300",
        "image,spacing,unit\na,300,microns",
        "image,pixel size,units\na,0.03,cm",
        "image,weight,weight_unit,spacing,spacing_unit\na,90,kg,0.03,cm",
        "image,weight,unit,spacing,unit\na,90,kg,0.03,cm",
        "image,spacing_x,spacing_y,unit_x,unit_y\na,1,0.03,mm,cm",
        "image,unit,mm_per_pixel\na,finishing,0.3",
        "image,width_px,height_px,mm_per_pixel\na,64,48,0.3",
        "image,Scale (pixels/cm)\na,33.3333333",
    ],
)
def test_a_spacing_is_read_in_the_unit_that_its_table_states(tmp_path, text):
    assert read_spacings(table(tmp_path, text)).lookup(IMAGES)["a"].y_mm == pytest.approx(0.3)


def test_a_row_for_a_scan_of_another_folder_is_not_used(tmp_path):
    spacings = read_spacings(table(tmp_path, "image,mm_per_pixel\nfarmB/a.png,0.5"))
    for farm in ("farmA", "farmB"):
        (tmp_path / farm).mkdir()
    assert not spacings.lookup(IMAGES, tmp_path / "farmA")
    assert list(spacings.lookup(IMAGES, tmp_path / "farmB")) == ["a"]


def test_a_workbook_gives_what_its_csv_would(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    sheet = book.create_sheet("scales")
    for row in (["Spring"], [], ["Image", "mm per pixel", "Area (cm^2)"], ["a.png", 0.125, 45], [7, "1,5", 1.125]):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    images = [("a.png", "a"), ("007.png", "007")]
    assert read_spacings(tmp_path / "t.xlsx").lookup(images) == {
        "a": (None, 0.125, "table"),
        "007": (None, 1.5, "table"),
    }
    assert [row["area_cm2"] for row in read_references(tmp_path / "t.xlsx").lookup(images).values()] == [45, 1.125]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,depth\na,1", "needs a header row with the columns image and mm_per_pixel"),
        ("image,mm_per_pixel\na,0,125", "line 2 has 3 cells for 2 columns; with decimal commas"),
        ('image,mm_per_pixel\na,"1,125"', "line 2: 1,125 may have a decimal mark or a thousands separator"),
        ("image,mm_per_pixel\n\na,0.1O", "line 3: '0.1O' is not a number"),
        ("image,mm_per_pixel\na,0", "line 2: the spacing must be from 1e-05 to 100 mm"),
        ("image,mm_per_pixel\na,300", "name any other unit"),
        ("image,mm_per_pixel\na,1e999", "line 2: '1e999' is not a number"),
        ("image,mm_per_pixel_x\na,1", "one axis only"),
        ("image,mm_per_pixel,mm_per_pixel\na,1,2", "another column"),
        ("image,mm_per_pixel\na,1\na.png,2", "lines 2 and 3 disagree about a.png"),
        ('image,mm_per_pixel,note\na,1,"open\nb,2,x\n', "quotation mark"),
        ("image,mm_per_pixel\n", "no row"),
        ("image,mm_per_pixel\né,1".encode("cp1252"), "CSV UTF-8"),
        (b"PK\x03\x04rest", "is damaged or cut short"),
        (zipped({"content.xml": ""}), "is no Excel workbook"),
        ("image,spacing,unit\na,0.03,cm\nb,0.03,", "line 3: spacing needs a unit of length"),
        ("image,spacing,unit\na,5,pixels", "line 2: spacing needs a unit of length"),
        ("image,spacing,unit\na,5,furlongs", "unit of spacing is unclear"),
        ("image,mm_per_pixel,unit\na,5,cm", "unit of mm_per_pixel is unclear"),
        ("image,width_px,height_px\na,64,48", "needs a header row"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"t\.csv: .*{cause}"):
        read_spacings(table(tmp_path, text)).lookup(IMAGES)


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_TABLE_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read_spacings(table(tmp_path, "image,mm_per_pixel\na,1"))


def test_a_row_serves_one_image_only(tmp_path):
    spacings = read_spacings(table(tmp_path, "image,mm_per_pixel\na.png,1\npig1/b,2\n7,3"))
    images = ["a.png", "sub/a.png", "pig2/b.png", "007.png", "a1.png"]
    assert list(spacings.lookup((image, image[:-4]) for image in images)) == ["a", "007"]
    with pytest.raises(InputError, match=r"line 2: a\.png may mean x/a\.png or y/a\.png"):
        spacings.lookup([("x/a.png", "x/a"), ("y/a.png", "y/a")])


def test_reference_values_by_heading(tmp_path):
    text = "Image;Breed;Backfat (mm);Loin area (mm²)\na;Duroc;12,5 mm;4.512,5\né\u00a02;Duroc;n/a;3.900\n"
    references = read_references(table(tmp_path, text))
    assert references.columns == ("backfat_mm", "loin_area_mm2")
    assert references.lookup(IMAGES) == {
        "a": {"backfat_mm": 12.5, "loin_area_mm2": 4512.5},
        "pen/é 2": {"loin_area_mm2": 3900},
    }


@pytest.mark.parametrize("header", ["backfat,unit,area,unit", "Backfat,Backfat unit,Area,Area units"])
def test_each_reference_takes_the_unit_of_its_own_column(tmp_path, header):
    references = read_references(table(tmp_path, f"image,{header}\na,2,cm,5,sq in"))
    assert references.lookup(IMAGES) == {"a": {"backfat_cm": 2, "area_in2": 5}}


def test_a_row_for_a_frame_outranks_the_row_for_its_clip(tmp_path):
    references = read_references(table(tmp_path, "image,frame,depth\nc.avi,2,20\nc,,10\nc/frame-00003,,30"))
    values = references.lookup(("c.avi", f"c/frame-0000{frame}") for frame in (1, 2, 3))
    assert [values[f"c/frame-0000{frame}"]["depth"] for frame in (1, 2, 3)] == [10, 20, 30]
