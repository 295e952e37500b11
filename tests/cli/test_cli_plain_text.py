"""Text whose quotes enclose nothing, lists of sentences, formula guards, and text that is larger than memory."""

import bz2
import gzip
import lzma
import random

import pytest
from cli_helpers import as_csv, blobs, column, label, parse, refusal, save, with_column

from graphssl.estimators import memory
from graphssl.io.tables import delimited
from graphssl.io.tables.reading import read_by_any_name, read_table
from graphssl.io.tables.table import ReadOptions, TableError

TEXTS = [f"note {at} on the {thing}" for at, thing in enumerate(["pump", "rake", "oven"] * 4)]
LABELS = ["a", "b", *[""] * 10]


@pytest.fixture(params=["small", "large"])
def path(request, tmp_path, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(delimited, "LARGE_FILE_BYTES", 0)
    return tmp_path / "table.tsv"


def rows_of(table):
    columns = (table.column(at).fill_null("").to_pylist() for at in range(len(table.names)))
    return [table.names, *map(list, zip(*columns, strict=True))]


def tickets(changed):
    return [["text", "class"], *([changed.get(at, text), LABELS[at]] for at, text in enumerate(TEXTS))]


def joined(rows, separator="\t"):
    return "".join(separator.join(row) + "\n" for row in rows)


def read(path):
    return rows_of(read_table(path, "class", ReadOptions()))


@pytest.mark.parametrize("separator", "\t|")
@pytest.mark.parametrize(
    "changed",
    [
        {3: '"it opens', 8: 'it closes"'},
        {3: '"Urgent" and more'},
        {0: '"never closed'},
        {3: '"it opens', 4: 'it closes"', 9: 'a 5" disk'},
        {3: '"a whole saying"', 9: 'he said "no"'},
    ],
)
def test_quotes_that_enclose_no_cell_are_text(path, changed, separator):
    assert read(save(path, joined(tickets(changed), separator))) == tickets(changed)


def test_quotes_are_text_also_where_blank_labels_are_left_off(path):
    rows = tickets({2: '"Urgent" and more'})
    assert read(save(path, joined(rows).replace("\t\n", "\n"))) == rows


@pytest.mark.parametrize(("separator", "last"), [("\t", 4), (",", 8), (";", 8)])
def test_a_quote_that_may_or_may_not_take_in_rows_is_named(path, separator, last):
    save(path, joined(tickets({3: '"it opens', last: 'it closes"'}), separator))
    with pytest.raises(TableError, match=f"Row 5 .* quote that closes {last - 3} line"):
        read(path)


def test_an_open_quote_is_named_in_a_file_of_one_column(path):
    with pytest.raises(TableError, match=r"Row 3 .* quote"):
        read_table(save(path, 'text\none\n"two\nthree"\n'), "text", ReadOptions())


def test_the_fence_of_a_pasted_table_is_no_text(path):
    with pytest.raises(TableError, match=r"Row 15 .* Markdown"):
        read(save(path, f"```\n{joined(tickets({}))}```\n"))


def test_a_misplaced_quote_joins_no_rows_of_a_csv_file(path):
    save(path, joined(tickets({1: '"a, b"', 3: '"it opens', 8: 'a 5" disk'}), ","))
    with pytest.raises(TableError, match=r"Row 5 .* misplaced"):
        read(path)


@pytest.mark.parametrize("separator", "\t,")
def test_what_the_csv_module_writes_is_read_back(path, separator):
    rng = random.Random(0)
    for _ in range(30):
        changed = {at: "x".join(rng.choices(['"', "\n", "\t", ",", "y"], k=4)) for at in rng.sample(range(12), 4)}
        assert read(save(path, as_csv(tickets(changed), separator))) == tickets(changed)


def test_an_unquoted_file_written_over_itself_stays_unquoted(path):
    rows = with_column(blobs(), "note", ['"Urgent" now', '"open', "x", 'shut"'] * 6)
    save(path, joined(rows))
    for _ in range(2):
        label(path, "--out", path)
        assert [line.split("\t")[:-3] for line in path.read_text().splitlines()] == rows


LISTS = {
    "plain": [f"{text}." for text in TEXTS],
    "no full stops": TEXTS,
    "one comma each": [f"Hello, {text}" for text in TEXTS],
    "marks here and there": ["One, two, three; go!", '"Urgent" he said', '"open', "a b | c", 'shut"', *TEXTS],
    "the target as a word": [f"Please label this {text}." for text in TEXTS],
    "the column as a word": ["send me a text", "no", *(text + " too" * at for at, text in enumerate(TEXTS))],
    "single words": ["pump", "rake", "oven"],
}


@pytest.mark.parametrize("form", LISTS)
@pytest.mark.parametrize("header", ["", "text\n"])
def test_each_line_of_a_list_is_one_text(tmp_path, form, header):
    path = save(tmp_path / "a.txt", "\ufeff" + header + "\r\n".join(LISTS[form]) + "\r\n\r\n")
    table = read_by_any_name(path, ["label", "text"], ReadOptions())
    assert rows_of(table) == [["text"], *([line] for line in LISTS[form])]
    assert table.row_numbers[0] == 1 + bool(header)


def test_a_list_learns_from_a_table_and_can_be_written_over(tmp_path):
    path = save(tmp_path / "a.txt", "\n".join(LISTS["one comma each"]))
    known = save(tmp_path / "b.csv", tickets({}))
    for _ in range(2):
        label(path, "--learn-from", known, "--text", "text", "--out", path)
        assert column(parse(path.read_text()), "text") == LISTS["one comma each"]


@pytest.mark.parametrize("separator", ["\t", ",", ", ", ";", " | "])
def test_a_txt_file_with_columns_is_still_a_table(tmp_path, separator):
    rows = [["id", "message"], *([f"t{at}", f"{text}."] for at, text in enumerate(TEXTS))]
    table = read_by_any_name(save(tmp_path / "a.txt", joined(rows, separator)), ["label"], ReadOptions())
    assert [[cell.strip() for cell in row] for row in rows_of(table)] == rows


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
@pytest.mark.parametrize("form", ["plain", "no full stops"])
def test_a_tables_first_sentence_is_not_taken_for_its_header(tmp_path, name, form):
    path = save(tmp_path / name, [[text] for text in LISTS[form]])
    with pytest.raises(TableError, match=r"Row 1 .* header_row=0"):
        read_by_any_name(path, ["label"], ReadOptions())
    assert len(read_by_any_name(path, ["label"], ReadOptions(header_row=0))) == 12
    assert len(read_by_any_name(path, ["label"], ReadOptions(header_row=1))) == 11


@pytest.mark.parametrize("separator", "\t,")
def test_a_list_that_a_program_quoted_is_unquoted(tmp_path, separator):
    rows = [["text"], ['say "a, b"'], ["two\nlines"], *([text] for text in TEXTS)]
    assert rows_of(read_by_any_name(save(tmp_path / "a.txt", as_csv(rows, separator)), [], ReadOptions())) == rows


def test_the_lines_of_quoted_cells_do_not_choose_the_separator(path):
    rows = [["id", "body"], *([str(at), "Dear Sam,\nhello,\nthanks,\nbye"] for at in range(9))]
    assert rows_of(read_by_any_name(save(path, as_csv(rows, "\t")), [], ReadOptions())) == rows


def test_commas_do_not_split_a_tsv_file_of_one_column(path):
    texts = [f"{text}." for text in LISTS["one comma each"]]
    table = read_by_any_name(save(path, "\n".join(["message", *texts])), ["label"], ReadOptions())
    assert rows_of(table) == [["message"], *([text] for text in texts)]


@pytest.mark.parametrize("out", ["a.csv", "b.csv", "b.tsv", "b.xlsx", "b.parquet"])
@pytest.mark.parametrize("classes", [("'=a", "=a"), ("two\nlines", "two lines"), ("cr\r\nlf", "'-5")])
def test_classes_come_back_as_they_were_typed(tmp_path, out, classes):
    source = save(tmp_path / "a.csv", rows := blobs(*classes))
    for _ in range(2):
        label(source, "--out", source := tmp_path / out)
        table = read_table(source, "class", ReadOptions())
        assert table.column(3).fill_null("").to_pylist() == column(rows, "class")
        assert table.column(4).to_pylist() == [classes[0]] * 12 + [classes[1]] * 12


def test_a_class_typed_without_its_guard_joins_the_guarded_one(tmp_path):
    rows = parse(label(save(tmp_path / "a.csv", blobs("+ve", "-ve"))).stdout)
    rows[5][3] = "+ve"
    path = save(tmp_path / "b.csv", with_column(rows, "remark", ["- unsure", *[""] * 23]))
    back = read(path)
    assert set(column(back, "class")) == {"+ve", "-ve", ""}
    assert column(back, "remark")[0] == "- unsure"


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_text_that_unpacks_to_more_than_the_memory_is_refused_unread(tmp_path, monkeypatch, suffix, library):
    monkeypatch.setattr(memory, "_allowances", lambda: [60_000_000])
    monkeypatch.setattr(delimited, "find_layout", None)
    packed = library.compress(b"x,class\n") + library.compress(b"1,a\n" * 100_000) * 400
    assert "Convert it to Parquet" in refusal(save(tmp_path / f"a.csv.{suffix}", packed))
