"""A workbook's escapes, far cells, widths, views and parts, checked in its XML."""

import datetime
import posixpath
import re
import tracemalloc
import zipfile
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest
from cli_helpers import TRUTH, blobs, column, label, loaded, parse, refusal, save, with_column

from graphssl.io.tables.reading import read_table
from graphssl.io.tables.table import ReadOptions

ROWS = blobs()
SHEET, MAIN = "xl/worksheets/sheet1.xml", "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
# Texts, and how a workbook stores them.
ESCAPES = {
    "a\r\nb": "a_x000D_\nb",
    "tab\x0bbed": "tab_x000B_bed",
    "_x000D_": "_x005F_x000D_",
    "_x005F_": "_x005F_x005F_",
    "_x0041\x01": "_x005F_x0041_x0001_",
    "ax005F_b": "ax005F_b",
}


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def edited(path, added=(), **replaced):
    """Add parts to a workbook, and replace text in the part whose name ends in each keyword."""
    content = parts(path) | dict(added)
    ends = {"sheet": SHEET, "types": "[Content_Types].xml", "links": "xl/_rels/workbook.xml.rels"}
    for key, (old, new) in replaced.items():
        content[ends[key]], count = re.subn(old, new, content[ends[key]])
        assert count
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in content.items():
            archive.writestr(name, text)
    return path


def notes(path):
    return [element.text for element in ElementTree.fromstring(parts(path)[SHEET]).iterfind(".//{*}t")]


def test_text_is_stored_with_escapes_and_comes_back(tmp_path):
    texts, out = list(ESCAPES) * 4, tmp_path / "b.xlsx"
    for source in (save(tmp_path / "a.csv", with_column(ROWS, "note", texts)), out):
        label(source, "--out", out)
        assert set(ESCAPES.values()) <= set(notes(out))
        assert read_table(out, "class", ReadOptions()).column(4).to_pylist() == texts


def test_escapes_in_shared_text_are_read_and_kept(tmp_path):
    stored = [*ESCAPES.values(), "_xD83D__xDE00_", "c&#13;d"]
    shared = "".join(f"<si><t>{text}</t></si>" for text in stored)
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    path = edited(
        save(tmp_path / "a.xlsx", with_column(ROWS, "note", [*range(8)] * 3)),
        {"xl/sharedStrings.xml": f'<sst xmlns="{MAIN}">{shared}</sst>'},
        sheet=('t="n"', 't="s"'),
        types=("<Default", f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/><Default'),
    )
    for _ in range(2):
        assert read_table(path, "class", ReadOptions()).column(4).to_pylist() == [*ESCAPES, "😀", "c\rd"] * 3
        label(path, "--out", path)


def test_dates_that_no_cell_can_hold_become_text(tmp_path):
    days = [
        datetime.datetime(9999, 12, 31, 23, 59, 59, 999999),
        datetime.datetime(1, 1, 1),
        datetime.datetime(2024, 5, 1),
    ]
    frame = pd.read_csv(save(tmp_path / "a.csv", ROWS)).assign(day=pd.Series(days * 8, dtype="datetime64[us]"))
    frame.to_parquet(tmp_path / "a.parquet")
    label(tmp_path / "a.parquet", "--ignore", "day", "--out", tmp_path / "b.xlsx")
    cells = [cell.value for cell in openpyxl.load_workbook(tmp_path / "b.xlsx").active["E"][1:4]]
    assert cells == ["9999-12-31 23:59:59.999999", "0001-01-01 00:00:00.000000", days[2]]


def with_cell(path, place, value):
    book = openpyxl.load_workbook(save(path, ROWS))
    book.active[place] = value
    book.save(path)
    return path


@pytest.mark.parametrize("place", ["XFD1048576", "B1048576", "XFD1", "XFD7"])
def test_a_stray_value_is_named(tmp_path, place):
    assert f"Cell {place} of" in refusal(with_cell(tmp_path / "a.xlsx", place, "x"))


def test_a_far_space_takes_no_room(tmp_path):
    path = with_cell(tmp_path / "a.xlsx", "XFD1048576", " ")
    tracemalloc.start()
    table = read_table(path, "class", ReadOptions())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(table), table.names) == (24, ROWS[0])
    assert peak < 10_000_000
    label(path, "--out", path)
    assert column(parse(label(path).stdout), "predicted") == TRUTH


def test_whole_rows_after_a_long_gap_are_read(tmp_path):
    assert len(loaded(save(tmp_path / "a.xlsx", [*ROWS[:9], *[[]] * 2000, *ROWS[9:]])).y) == 24


def test_a_range_of_widths_is_split_around_the_new_columns(tmp_path):
    shared = '<cols><col min="1" max="4" width="30"/><col min="5" max="9" width="7" hidden="1"/></cols><sheetData>'
    path = edited(save(tmp_path / "a.xlsx", ROWS), sheet=("<sheetData>", shared))
    for _ in range(2):
        label(path, "--out", path)
        ranges = ElementTree.fromstring(parts(path)[SHEET]).findall(".//{*}col")
        assert [tuple(map(each.get, ("min", "max", "width", "hidden"))) for each in ranges] == [
            ("1", "4", "30", None), ("5", "5", "14", None), ("6", "6", "15", None), ("7", "7", "71", None),
            ("8", "9", "7", "1"),
        ]  # fmt: skip


def test_the_header_is_frozen_in_a_sheet_that_was_scrolled(tmp_path):
    path = edited(save(tmp_path / "a.xlsx", ROWS), sheet=("<sheetView ", '<sheetView topLeftCell="B17" '))
    label(path, "--out", path)
    view = ElementTree.fromstring(parts(path)[SHEET]).find(".//{*}sheetView")
    assert (view.get("topLeftCell", "A1"), view.find("{*}pane").get("ySplit")) == ("A1", "1")


@pytest.mark.parametrize(
    ("name", "content", "lost"),
    [
        ("xl/featurePropertyBag/featurePropertyBag.xml", "<a/>", "checkboxes"),
        ("xl/invented/next.xml", "<a/>", "other parts (xl/invented/next.xml)"),
        ("xl/drawings/vmlDrawing1.vml", '<ClientData ObjectType="Checkbox"/>', "macros or controls"),
    ],
)
def test_a_part_that_would_be_lost_stops_overwriting(tmp_path, name, content, lost):
    path = edited(save(tmp_path / "a.xlsx", ROWS), {name: content})
    assert f"would lose its {lost}." in refusal(path, "--out", path)


def test_custom_xml_and_printer_settings_are_kept_with_their_links(tmp_path):
    def link(kind, target):
        return f'<Relationship Id="rId9" Type="{LINKS}/{kind}" Target="../{target}"/></Relationships>'

    added = {"customXml/item1.xml": "<own/>", "xl/printerSettings/printerSettings1.bin": "duplex"}
    start = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    sheet_links = "xl/worksheets/_rels/sheet1.xml.rels"
    path = edited(
        save(tmp_path / "a.xlsx", ROWS),
        added | {sheet_links: start + link("printerSettings", "printerSettings/printerSettings1.bin")},
        sheet=("</worksheet>", f'<pageSetup orientation="landscape" xmlns:r="{LINKS}" r:id="rId9"/></worksheet>'),
        links=("</Relationships>", link("customXml", "customXml/item1.xml")),
        types=("</Types>", '<Default Extension="bin" ContentType="application/printer"/></Types>'),
    )
    for _ in range(2):
        assert "Warning" not in label(path, "--out", path).stderr
        saved = parts(path)
        assert added.items() <= saved.items()
        assert "customXml/item1.xml" in saved["xl/_rels/workbook.xml.rels"]
        assert "application/printer" in saved["[Content_Types].xml"]
        targets = {each.get("Id"): each.get("Target") for each in ElementTree.fromstring(saved[sheet_links])}
        used = ElementTree.fromstring(saved[SHEET]).find("{*}pageSetup").get(f"{{{LINKS}}}id")
        assert posixpath.normpath(posixpath.join("/xl/worksheets", targets[used]))[1:] in added
