"""What a workbook holds that openpyxl does not show, or would drop in saving it."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse

from openpyxl.reader.excel import ExcelReader
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.datavalidation import DataValidation

from graphssl._utils.wording import listed
from graphssl.io.tables.xlsx_carried import CARRIED

# The parts that openpyxl writes again, and those that a spreadsheet rebuilds. Any other that is not carried is lost.
_SAVED = re.compile(
    r"\[Content_Types]\.xml|.*\.rels|.*/|\[trash]/.*|docProps/(app|core|custom)\.xml"
    r"|xl/(workbook|styles|sharedStrings|calcChain|theme/theme1|(worksheets|tables|externalLinks)/[^/]+)\.xml"
    r"|xl/(comments/)?comments?\d*\.xml|xl/drawings/[^/]+\.vml",
    re.IGNORECASE,
)
_DRAWING = "xl/drawings/drawing"
# The boxes of notes are drawn again, but no other shape in their part is.
_OTHER_SHAPE = re.compile(rb"""ObjectType=["'](?!Note)""")
_PARTS_NOT_SAVED = {
    "charts or pictures": r"xl/(chart|media|drawings/drawing)",
    "pivot tables": r"xl/(pivot|slicer)",
    "macros or controls": r"xl/(vbaProject|activeX|ctrlProps|embeddings)",
    "data connections": r"xl/(connections|queryTables|model)",
    "threaded comments": r"xl/threadedComments",
    "checkboxes": r"xl/featurePropertyBag",
}
# Excel 2010 added a list of extensions to the end of a sheet. They have formulas of their own, also tagged f.
_EXTENSION = "{http://schemas.microsoft.com/office/spreadsheetml/2009/9/main}"
_ELEMENTS_NOT_SAVED = {"ranges that may be edited": b"protectedRange", "custom views": b"customSheetView"}
_EXTENSIONS_NOT_SAVED = {"sparklines": "sparkline", "conditional formats": "cfRule"}


def has_formulas(path: Path) -> bool:
    """Whether any cell has a formula. Searching the XML is far quicker than parsing it."""
    # LibreOffice saves the values true and false as formulas.
    formula = re.compile(rb"<(\w+:)?f( [^>]*)?>(?!(TRUE|FALSE)\(\)</)")
    cells = (xml[xml.find(b"sheetData>") : xml.rfind(b"sheetData>")] for _, xml in _sheets(path))
    return any((b"<f" in xml or b":f" in xml) and formula.search(xml) for xml in cells)


def merged_ranges(path: Path, sheet: str) -> list[CellRange]:
    """A sheet's merged cells, which openpyxl gives only by loading every cell of the workbook."""
    xml = next(xml.rpartition(b"sheetData")[2] for title, xml in _sheets(path) if title == sheet)
    return [CellRange(ref.decode()) for ref in re.findall(rb"""<(?:\w+:)?mergeCell\s+ref=["']([^"']+)""", xml)]


def extended_validations(path: Path) -> Iterator[tuple[str, DataValidation]]:
    """Dropdowns and other validations that refer to another sheet, each with its own sheet's title."""
    for title, xml in _sheets(path):
        for rule in _extensions(xml, "dataValidation"):
            settings = {name: value for name, value in rule.items() if name in DataValidation.__attrs__}
            formulas = {name: rule.findtext(f"{{*}}{name}/{{*}}f") for name in ("formula1", "formula2")}
            yield title, DataValidation(sqref=rule.findtext("{*}sqref"), **settings, **formulas)


def lost_in_saving(path: Path) -> list[str]:
    """What a workbook holds that `update_workbook` would not keep."""
    with zipfile.ZipFile(path) as archive:
        # LibreOffice saves an empty drawing for a sheet that has a filter.
        names = [
            name for name in archive.namelist() if not name.startswith(_DRAWING) or b"Anchor" in archive.read(name)
        ]
        has_shapes = any(_OTHER_SHAPE.search(archive.read(name)) for name in names if name.endswith(".vml"))
    lost = ["formulas"] if has_formulas(path) else []
    others = [name for name in names if not (_SAVED.fullmatch(name) or CARRIED.match(name))]
    for kind, pattern in _PARTS_NOT_SAVED.items():
        if any(re.match(pattern, name) for name in others):
            lost.append(kind)
            others = [name for name in others if not re.match(pattern, name)]
    if has_shapes and "macros or controls" not in lost:
        lost.append("macros or controls")
    for kind, element in _ELEMENTS_NOT_SAVED.items():
        if any(re.search(rb"<(\w+:)?%b " % element, xml[xml.rfind(b"sheetData>") :]) for _, xml in _sheets(path)):
            lost.append(kind)
    for kind, tag in _EXTENSIONS_NOT_SAVED.items():
        # An extension without a formula only restyles a rule that is kept.
        if any(found.find(".//{*}f") is not None for _, xml in _sheets(path) for found in _extensions(xml, tag)):
            lost.append(kind)
    if others:
        lost.append(f"other parts ({listed(others)})")
    return lost


def _sheets(path: Path) -> Iterator[tuple[str, bytes]]:
    """Each sheet's title and XML."""
    reader = ExcelReader(path, read_only=True, keep_links=False)
    with closing(reader.archive):
        reader.read_manifest()
        reader.read_workbook()
        for sheet, part in reader.parser.find_sheets():
            if part.target in reader.valid_files:
                yield sheet.name, reader.archive.read(part.target)


def _extensions(xml: bytes, tag: str) -> Iterator[Element]:
    if f":{tag}".encode() not in xml:
        return
    for _, element in iterparse(io.BytesIO(xml)):
        if element.tag == _EXTENSION + tag:
            yield element
        elif element.tag.endswith("}row"):
            element.clear()
