"""A workbook's cells as its XML holds them, and the escapes in their text.

In a workbook, `_x000D_` stands for the character U+000D, and `_x005F_x000D_` for that text itself. openpyxl neither
writes nor reads these escapes, but it drops each `x005F_`, after which the two cannot be told apart.
"""

import gc
import re
import warnings
import zipfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS

# XML forbids these characters, but for the carriage return, which its parsers turn into a line feed.
_UNFIT = r"\x00-\x08\x0b-\x1f\ufffe\uffff"
_TO_ESCAPE = re.compile(rf"[{_UNFIT}]|_(?=x[0-9A-Fa-f]{{4}}[_{_UNFIT}])")
_CHANGED_BY_SAVING = re.compile(rb"x005F_"), re.compile(rb"&#(13|x0*[dD]);")


@contextmanager
def without_collection() -> Iterator[None]:
    """Pause the garbage collector, which would go through a large sheet's cells again and again as they are made."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def escaped(text: str) -> str:
    return _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    # A character beyond U+FFFF is escaped as its two halves in UTF-16.
    return str(unescape(text)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class _Reader(ExcelReader):
    """Leaves the escapes in shared text as they are."""

    def read_strings(self) -> None:
        if part := self.package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as file:
                for _, element in iterparse(file):
                    if element.tag.endswith("}si"):
                        self.shared_strings.append(Text.from_tree(element).content)
                        element.clear()


def open_workbook(path: Path) -> openpyxl.Workbook:
    """A workbook whose sheets stay on disk, for `stored_cells`. It must be closed."""
    reader = _Reader(path, read_only=True)
    reader.read()
    return reader.wb


def stored_cells(sheet: Any, *, formulas: bool = False) -> Generator[ReadOnlyCell]:
    """The cells that a sheet's XML lists, with their escapes. openpyxl's own rows make up every cell between them."""
    book = sheet.parent
    with sheet._get_source() as xml:
        formats = book._date_formats, book._timedelta_formats
        for _, cells in WorkSheetParser(xml, sheet._shared_strings, not formulas, book.epoch, *formats).parse():
            for cell in cells:
                yield ReadOnlyCell(sheet, **cell)


def load_for_saving(path: Path) -> openpyxl.Workbook:
    """A whole workbook with the values of its formulas, in which each text is escaped as it must be saved."""
    with zipfile.ZipFile(path) as archive:
        parts = map(archive.read, archive.namelist())
        needs_repair = any(pattern.search(part) for part in parts for pattern in _CHANGED_BY_SAVING)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        book = openpyxl.load_workbook(path, data_only=True, rich_text=True)
        if needs_repair:
            with closing(open_workbook(path)) as stored:
                for sheet in stored.worksheets:
                    _restore_escapes(sheet, book[sheet.title])
    return book


def _restore_escapes(stored: Any, loaded: Any) -> None:
    for cell in stored_cells(stored):
        if isinstance(cell.value, str) and ("x005F_" in cell.value or "\r" in cell.value):
            own = loaded.cell(cell.row, cell.column)
            # A cell under a merged one has no value, and takes none.
            if own.value is not None:
                own.value, own.data_type = escaped(unescaped(cell.value)), "s"
