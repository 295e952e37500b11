"""Files as people save them give the clean file's features and labels, or a message that names the cause."""

import datetime
import gzip
import re

import numpy as np
import openpyxl
import pytest
from cli_helpers import as_csv, blobs, loaded, refusal, save, with_column

from graphssl.io.tables import delimited

ROWS = blobs()
CLEAN = as_csv(ROWS)
SEMICOLONS = as_csv(ROWS, ";")
COMMAS = SEMICOLONS.replace(".", ",")
X = np.array([row[1:3] for row in ROWS[1:]], dtype=float)
Y = [row[3] or None for row in ROWS[1:]]

SAME = {
    "semicolons": SEMICOLONS,
    "tabs": as_csv(ROWS, "\t"),
    "bars": as_csv(ROWS, "|"),
    "spaces": as_csv(ROWS, " "),
    "aligned with spaces": "".join(f"{a:>5} {b:>8} {c:>9}  {d}\n" for a, b, c, d in ROWS),
    "R's row names": as_csv([ROWS[0][1:], *ROWS[1:]], "\t"),
    "R's row names between spaces": '"x" "y" "class"\n' + "".join(f'"{a}" {b} {c} "{d}"\n' for a, b, c, d in ROWS[1:]),
    "separators after rows only": CLEAN.replace("\n", ",\n").replace("class,", "class"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n005", "\n\n,,,\n005") + "\n,,,\n",
    "a row of spaces": CLEAN.replace("\n005", "\n  \n005"),
    "header case and spaces": CLEAN.replace("id,x,y,class", "ID ,X ,Y , Class "),
    "title": "Survey, by class\nclass,all\n\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "quotes after spaces": "\n".join(", ".join(f'"{cell}"' for cell in row) for row in ROWS),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "blank labels left off": CLEAN.replace(",\n", "\n"),
    "decimal commas": COMMAS,
    "quoted decimal commas": as_csv([[cell.replace(".", ",") for cell in row] for row in ROWS]),
    "thousands points": re.sub(r";1(\d{3}),", r";1.\1,", COMMAS),
    "thousands spaces": re.sub(r";1(\d{3}),", ";1\u202f\\1,", COMMAS),
    "thousands commas": re.sub(r";1(\d{3})\.", r";1,\1.", SEMICOLONS),
    "minus signs": CLEAN.replace("-", "−"),
    "accountants' negatives": re.sub(r"-([\d.]+)", r"(\1)", CLEAN),
    "currency and units": re.sub(r";(-?)([\d.]+);([\d.]+)", r";\1$\2;\3 kg", SEMICOLONS),
    "spaces around labels": CLEAN.replace(",a\n", ", a\u00a0\n", 1),
}


def assert_clean(data):
    np.testing.assert_array_equal(data.X, X)
    assert data.y.tolist() == Y
    assert data.names == [row[0] for row in ROWS[1:]]


@pytest.fixture(params=["small", "large"])
def path(request, tmp_path, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(delimited, "LARGE_FILE_BYTES", 0)
    return tmp_path / "table.CSV"


@pytest.mark.parametrize("form", SAME)
def test_the_same_table_saved_another_way(path, form):
    assert_clean(loaded(save(path, SAME[form])))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_names_the_flag_that_settles_it(path, encoding):
    save(path, CLEAN.replace("x", "x" if "16" in encoding else "größe").encode(encoding))
    assert "--encoding" in refusal(path)
    assert_clean(loaded(path, "--encoding", encoding))


def test_row_numbers_are_those_of_a_spreadsheet(path):
    text = "Title\n\n" + CLEAN.replace("\n001", "\n\n001").replace("002", '"0\n02"')
    assert loaded(save(path, text)).table.row_numbers[:4].tolist() == [4, 6, 7, 8]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("x y z class\n1  2 3 a\n4 5\n", "Row 3 .* between spaces"),
        ("x,class\n1,5,a\n2,5,b\n1,7,\n", "Row 2 .* 3 cells"),
        ("x,class\n0.5,a,sure\n2.5,b,\n1.7,,\n", "Row 2 .* 3 cells"),
        ("id,x,y,class\n", "no rows"),
        (CLEAN.replace("class", "clas"), "Did you mean 'clas'"),
        (CLEAN.replace("class", "kind").replace(",b\n", ",class\n"), "no column 'class'"),
        (CLEAN.replace("x,", "class,"), "2 columns named"),
        (CLEAN.replace("\n003,", "\n003,1,").replace(",\n004", ",b\n004"), "Row 5 .* 5 cells"),
        (CLEAN.replace(",b\n", ',"b\n', 1), "Row 14 .* quote"),
        (CLEAN + "Source: a survey\n", "Row 26 .* one cell"),
        (CLEAN + f"Total,{X[:, 0].sum():.2f},{X[:, 1].sum():.2f},\n", "Row 26 .* totals"),
        (CLEAN.replace("class\n", "class\n,cm,kg,\n"), "row 2 has 'cm'"),
        (CLEAN.replace(ROWS[3][1], "about 9"), "row 4 has 'about 9'.*--categorical"),
        (CLEAN.replace(ROWS[3][1], "inf"), "Row 4 of column 'x' is infinite"),
        (CLEAN.replace(ROWS[3][1], "1e300"), "Row 4 of column 'x' is too large"),
        (SEMICOLONS.replace(ROWS[3][1], "9,5"), "row 4 has '9,5'.*--decimal"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_a_broken_file_names_the_cause(path, text, cause):
    assert re.search(cause, refusal(save(path, text)))


@pytest.mark.parametrize("mark", ",.")
def test_a_mark_that_may_be_decimal_or_thousands_is_not_guessed(path, mark):
    save(path, f"x;class\n1{mark}250;a\n900;b\n2{mark}500;\n")
    assert "--decimal" in refusal(path)
    assert loaded(path, "--decimal", mark).X.ravel().tolist() == [1.25, 900, 2.5]
    assert loaded(path, "--decimal", ",.".replace(mark, "")).X.ravel().tolist() == [1250, 900, 2500]


def test_a_true_number_among_text_with_decimal_commas_is_not_thousands(tmp_path):
    rows = [["x", "class"], ["2,5", "a"], ["3,5", "b"], [1.234, None]]
    assert "one decimal mark" in refusal(save(tmp_path / "a.xlsx", rows))


def test_a_header_below_a_full_row_needs_its_number(path):
    save(path, "key,size,size,answer\n" + CLEAN)
    assert "--header-row" in refusal(path)
    assert_clean(loaded(path, "--header-row", "2"))


def test_a_workbook_as_people_lay_it_out(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the survey"])
    sheet = book.create_sheet("data")
    dated = with_column(ROWS, "day", [datetime.datetime(2024, 1, 1 + i) for i in range(24)])
    for row in [["Title"], [], [None, *dated[0]]]:
        sheet.append(row)
    for number, x, y, *rest in dated[1:]:
        sheet.append([None, int(number), float(x), y if number == "004" else float(y), *rest])
        sheet.cell(sheet.max_row, 2).number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert loaded(tmp_path / "a.xlsx").X[:, 2].tolist() == [i - 11.5 for i in range(24)]
    data = loaded(tmp_path / "a.xlsx", "--ignore", "day")
    assert_clean(data)
    assert data.table.row_numbers[0] == 4
    assert "Its sheets are Sheet, data" in refusal(tmp_path / "a.xlsx", "--sheet", "nope")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.xlsx", "not an xlsx"),
        ("a.parquet", "not a Parquet"),
        ("a.xls", "Save the table as"),
        ("a.arff", "the ARFF format"),
        ("a.feather", "the FEATHER format"),
        ("a.dta", "the DTA format"),
        ("a.arff.gz", "the ARFF format"),
        ("a.csv.zip", "Unpack it"),
        ("a.parquet.gz", "Unpack it"),
        ("a.csv.gz", "not a .gz file"),
        ("a.csv.bz2", "not a .bz2 file"),
        ("a.csv.xz", "not a .xz file"),
    ],
)
def test_a_file_of_another_format_than_its_name(tmp_path, name, cause):
    assert cause in refusal(save(tmp_path / name, CLEAN))


@pytest.mark.parametrize("end", ["\n", ",\n"])
def test_a_stray_separator_in_an_unlabelled_row_makes_no_label(path, end):
    header, *lines = CLEAN.splitlines()
    lines[5] = lines[5].replace(".", ",", 1)
    assert "Row 7 of" in refusal(save(path, f"{header}\n{end.join(lines)}{end}"))


def test_a_compressed_file(path):
    path, packed = path.with_name("table.csv.GZ"), gzip.compress(("\ufeff" + COMMAS).encode())
    assert_clean(loaded(save(path, packed)))
    assert "is damaged" in refusal(save(path, packed[:-20]))
    assert "is empty" in refusal(save(path, gzip.compress(b"")))


@pytest.mark.parametrize("form", ["decimal commas", "tabs", "spaces", "blank labels left off", "quotes after spaces"])
def test_a_file_without_a_header(path, form):
    save(path, SAME[form].split("\n", 1)[1])
    for target in ("class", "4", "a"):
        assert "--no-header" in refusal(path, "--target", target)
    assert "a column's number" in refusal(path, "--no-header")
    assert "not both" in refusal(path, "--header-row", "1", "--no-header")
    data = loaded(path, "--no-header", "--target", "4", "--id", "1")
    assert_clean(data)
    assert data.table.row_numbers[0] == 1


def test_a_workbook_without_a_header(tmp_path):
    path, options = save(tmp_path / "a.xlsx", ROWS[1:]), ("--no-header", "--target", "4", "--id", "1")
    assert_clean(loaded(path, *options))
    assert "no header for the new columns" in refusal(path, *options, "--out", path)


def test_columns_that_pandas_numbered_have_a_header(path):
    rows = [["0", "1", "2", "3"], *blobs("3", "4")[1:]]
    assert loaded(save(path, rows), "--target", "3").y[0] == 3


def test_a_merged_cell_counts_for_all_that_it_covers(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Title"], ["x", "y", "class"], [1, 2, "a"], [3, None], [], [4, 5], [6, None, "b"], [7, 8], [9, 3]]:
        book.active.append(row)
    for cells in ("A1:C1", "C3:D6", "B3:B4", "A7:B7", "B8:C8"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    data = loaded(tmp_path / "a.xlsx", "--features", "x,y")
    assert data.y.tolist() == ["a", "a", "a", "b", None, None]
    assert data.X.tolist() == [[1, 2], [3, 2], [4, 5], [6, 6], [7, 8], [9, 3]]
    assert data.table.names == ["x", "y", "class"]
