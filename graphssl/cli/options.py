"""The options that commands share. Each group reaches its command as one object."""

import ast
import csv
import dataclasses
import functools
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from graphssl.cli.messages import list_in_full
from graphssl.workbench.options import CHOICES, ModelOptions, ReviewOptions, TableOptions, as_arguments

if TYPE_CHECKING:
    from graphssl.workbench.bench import Workbench

Command = Callable[..., Any]
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
# A class's name runs up to the first `=SHARE` that ends the text or stands before a comma.
_CLASS_SHARE = re.compile(r"(.+?)=\s*((?:\d+\.?\d*|\.\d+)(?:[eE]-?\d+)?)\s*(%?)\s*(?:,|\Z)", re.DOTALL)
# A comma and a space continue a description, unless another NAME= follows.
_NAMED_CLASS = re.compile(r"([^,=]*)(?:=((?:[^,]|,(?=\s)(?![^,=]*=))*))?(?:,|\Z)")


def open_workbench(source: TableOptions, model: ModelOptions, read_only: bool = True, **settings: Any) -> "Workbench":
    """The workbench of a command. Only `serve` writes to the table's log."""
    import graphssl

    if model.verbose:
        list_in_full()
    # The summary names such rows.
    warnings.simplefilter("ignore", graphssl.UnreachedWarning)
    return graphssl.Workbench(**as_arguments(source, model), read_only=read_only, **settings)


def _together(*options: Command) -> Command:
    return lambda command: functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def _option_group(keyword: str, kind: type, *options: Command) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def grouped(**values: Any) -> Any:
            own = {field.name: values.pop(field.name) for field in dataclasses.fields(kind) if field.name in values}
            return command(**{keyword: kind(**own)}, **values)

        return _together(*options)(grouped)

    return decorate


def _check_encoding(_context: click.Context, _option: click.Parameter, name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not an encoding. Try cp1252 or utf-16.") from None
    return name


def parse_parameters(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    """NAME=VALUE pairs as keyword arguments. A value is a Python literal if it reads as one, else text."""
    parameters = {}
    for pair in pairs:
        name, equals, text = map(str.strip, pair.partition("="))
        if not (name and equals):
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE, such as n_neighbors=15.")
        try:
            value = ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
        except (ValueError, SyntaxError, TypeError):
            value = text
        parameters[name] = value
    return parameters


def _parse_class_shares(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, float]:
    shares = {}
    for value in values:
        if not value or _CLASS_SHARE.sub("", value):
            raise click.BadParameter(f"{value!r} is not CLASS=SHARE, such as yes=0.1 or yes=10%.")
        for typed, number, percent in _CLASS_SHARE.findall(value):
            name, share = typed.strip(), float(number) / (100 if percent else 1)
            if name in shares:
                raise click.BadParameter(f"{name!r} is given twice.")
            if not 0 < share < 1:
                raise click.BadParameter(
                    f"The share of {name!r} is {number}{percent}, but must lie between 0 and 1, such as 0.1 or 10%."
                )
            shares[name] = share
    return shares


def _parse_share(_context: click.Context, option: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    try:
        share = float(value.strip().removesuffix("%")) / (100 if "%" in value else 1)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        noun = str(option.metavar).lower()
        raise click.BadParameter(f"{value!r} is not a {noun} above 0 and below 1, such as 0.95 or 95%.")
    return share


def _parse_classes(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    classes: dict[str, str] = {}
    for value in values:
        found = [(name.strip(), words.strip()) for name, words in _NAMED_CLASS.findall(value) if name.strip() or words]
        if not found or not all(name for name, _ in found):
            raise click.BadParameter(f"{value!r} is not a list such as 'billing,delivery=late or lost parcels'.")
        for name, words in found:
            if name in classes:
                raise click.BadParameter(f"{name!r} is given twice.")
            classes[name] = words
    return classes


def _parse_edge_columns(_context: click.Context, _option: click.Parameter, value: str | None) -> tuple[str, ...]:
    names = () if value is None else tuple(map(str.strip, next(csv.reader([value]), [])))
    if value is not None and not (len(names) == 2 and all(names)):
        raise click.BadParameter(f"{value!r} is not two columns with a comma between them, such as citing,cited.")
    return names


def _note_no_header(context: click.Context, _option: click.Parameter, given: bool) -> None:
    context.meta["no_header"] = given


def _header_row(context: click.Context, _option: click.Parameter, number: int | None) -> int | None:
    if number and context.meta["no_header"]:
        raise click.UsageError("Give --header-row or --no-header, not both.")
    return 0 if context.meta["no_header"] else number


def _check_store_is_usable(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path is not None:
        from graphssl.io.store.ladybug_loader import load_ladybug

        load_ladybug()
    return path


def store_option(description: str) -> Command:
    """The --store option. Where LadybugDB is unusable, it stops the command before any work starts."""
    return click.option("--store", type=NEW_FILE, metavar="DB", callback=_check_store_is_usable, help=description)


def _columns(flag: str, description: str) -> Command:
    return click.option(flag, multiple=True, metavar="COLUMNS", help=description)


def _parameters(kind: str) -> Command:
    return click.option(
        f"--{kind}-param",
        multiple=True,
        metavar="NAME=VALUE",
        callback=parse_parameters,
        help=f"A parameter of the {kind}. May be repeated.",
    )


reading_options = _together(
    click.option(
        "--encoding",
        default="utf-8",
        metavar="NAME",
        callback=_check_encoding,
        help="The encoding of a CSV or TSV file, if not UTF-8.",
    ),
    click.option(
        "--decimal",
        type=click.Choice(CHOICES["decimal"]),
        help="The decimal mark. Needed only if it cannot be detected.",
    ),
    click.option(
        "--dates",
        type=click.Choice(CHOICES["dates"]),
        help="How to read dates such as 01/02/2024. Needed only if the order cannot be detected.",
    ),
    click.option(
        "--sheet",
        metavar="NAME",
        help="The workbook's sheet or the database's table to read. By default, the first that has the target column.",
    ),
    click.option(
        "--header-row",
        type=click.IntRange(1),
        metavar="N",
        callback=_header_row,
        help="The number of the row that holds the column names. By default it is detected.",
    ),
    click.option(
        "--no-header",
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=_note_no_header,
        help="The file has no column names. Refer to its columns by number, starting from 1.",
    ),
)
out_option = click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="The .csv, .tsv, .parquet, .xlsx or .jsonl file to write, or a .json file for Label Studio to import. By "
    "default, CSV is printed. For a folder of Parquet files, the folder to write.",
)
cluster_options = _together(
    click.option(
        "--workers",
        type=click.IntRange(1),
        metavar="N",
        help="Share a folder of Parquet files among N processes on this machine. Needs the extra `dask`.",
    ),
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Share it among the workers of this Dask scheduler, which must see the same files.",
    ),
)

table_options = _option_group(
    "source",
    TableOptions,
    click.argument("file", type=FILE_OR_FOLDER),
    click.option(
        "--target",
        "targets",
        multiple=True,
        metavar="COLUMN",
        help="The column of labels. A blank cell marks an unlabelled row. Required, unless FILE is a folder of "
        "pictures or --classes or --weak is given: it is then `label`. Repeat it for tags that are a column of "
        "0 and 1 each.",
    ),
    click.option(
        "--task",
        type=click.Choice(CHOICES["task"]),
        help="What the labels are: one class a row, numbers such as prices, or tags such as a;b. Needed only if the "
        "labels leave it in doubt.",
    ),
    click.option("--id", metavar="COLUMN", help="A column that identifies the rows. It is not used as a feature."),
    click.option(
        "--edges",
        type=EXISTING_FILE,
        help="The rows are the nodes of a network, and this file has a row for each edge, with the ids of its ends.",
    ),
    click.option(
        "--edge-columns",
        metavar="SOURCE,TARGET",
        callback=_parse_edge_columns,
        help="The two columns of --edges that hold the ends, by name or number. Needed only if they are not detected.",
    ),
    click.option(
        "--edge-weight",
        metavar="COLUMN",
        help="The edges' column or attribute that says how strong each tie is, or `none`. By default it is detected.",
    ),
    click.option(
        "--unlabeled",
        multiple=True,
        metavar="VALUE",
        help="A value that means no label, such as -1, ? or NA. May be repeated. Pass '' if only blank cells do.",
    ),
    click.option(
        "--case",
        type=click.Choice(CHOICES["case"]),
        help="Merge labels that differ only in letter case into one class or tag, or keep them apart.",
    ),
    _columns("--features", "Use only these columns as features. Give names or patterns, such as 'age,pixel*'."),
    _columns("--ignore", "Do not use these columns as features."),
    _columns("--categorical", "Take these columns as categories, even if they hold numbers."),
    _columns("--text", "Take these columns as free text. Columns of sentences are recognised without this."),
    click.option(
        "--text-model",
        metavar="NAME",
        help="The pretrained model for text: a name on the Hugging Face hub, a folder, or `none` for the words alone. "
        "By default, one that suits the texts' language is used if the extra `models` is installed.",
    ),
    _columns("--images", "These columns hold pictures: their bytes, or their paths from the folder of FILE."),
    click.option(
        "--image-model",
        metavar="NAME",
        help="The pretrained model for pictures: a name on the Hugging Face hub, or a folder. The default is "
        "facebook/dinov2-small. Pictures need the extra `models`.",
    ),
    click.option(
        "--vectors",
        type=EXISTING_FILE,
        help="Take the features from this .npy file, which has one row for each row of FILE.",
    ),
    click.option(
        "--scale",
        type=click.Choice(CHOICES["scale"]),
        default="auto",
        help="How to scale number columns. By default they are standardised unless they share a unit.",
    ),
    reading_options,
)

seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**31 - 1),
    default=0,
    metavar="N",
    help="The seed of all random choices. The same seed gives the same result. The default is 0.",
)

model_options = _option_group(
    "model",
    ModelOptions,
    click.option(
        "--learn-from",
        multiple=True,
        type=FILE_OR_FOLDER,
        metavar="FILE",
        help="Also learn from the rows and labels of this file or folder. FILE then needs no labels, and the output "
        "holds only its rows. May be repeated.",
    ),
    click.option(
        "--classes",
        multiple=True,
        metavar="NAMES",
        callback=_parse_classes,
        help="For text, classes that need no label, such as 'billing,refund,delivery=late or lost parcels'. "
        "With --task tags, it names or describes tags. May be repeated.",
    ),
    _columns(
        "--weak",
        "Learn from the votes in these columns, such as a rule's, a crowd's or another model's. Give names or "
        "patterns, such as 'rule_*'. A blank cell abstains. The columns are not used as features.",
    ),
    click.option(
        "--builder",
        metavar="NAME",
        help="How to join the rows into a graph, such as knn or 'knn(n_neighbors=5)'. `graphssl plugins` lists "
        "the builders. Without --builder and --solver, many methods are tried and blended.",
    ),
    click.option(
        "--solver",
        metavar="NAME",
        help="How to spread the labels over the graph, such as matern or 'spreading(alpha=0.9)'.",
    ),
    _parameters("builder"),
    _parameters("solver"),
    click.option(
        "--class-shares",
        multiple=True,
        metavar="CLASS=SHARE",
        callback=_parse_class_shares,
        help="A class's share of all rows, if you know it, such as yes=0.1 or yes=10%. May be repeated.",
    ),
    seed_option,
    click.option(
        "--verbose",
        is_flag=True,
        help="Print long lists in full, give each class's precision and recall, and say which methods were blended.",
    ),
)

find_option = click.option(
    "--find",
    metavar="CLASS",
    help="Search for this class or tag: suggest the rows most likely to have it. It starts from one labelled row, or "
    "for text from the class's name or its description in --classes.",
)
recall_option = click.option(
    "--recall",
    metavar="RECALL",
    callback=_parse_share,
    help="Say whether the search has found this share of the class, such as 0.95, with 90% confidence, or else how "
    "many more rows to check.",
)

review_options = _option_group(
    "review",
    ReviewOptions,
    click.option(
        "--suggest",
        type=click.IntRange(1),
        metavar="N",
        help="Add a column that marks the N rows most worth labelling next. This needs no labels.",
    ),
    find_option,
    recall_option,
    click.option("--suspects", is_flag=True, help="Add columns that mark the given labels that look wrong."),
    click.option(
        "--audit",
        type=click.IntRange(1),
        metavar="N",
        help="Mark N more random rows in the column `audit`. Once you have labelled them, later runs measure the "
        "error on them, and never learn from them.",
    ),
    click.option(
        "--accept",
        metavar="PRECISION",
        callback=_parse_share,
        help="Add the column `accepted`. It is true for the most rows of which the audit shows, with 90% confidence, "
        "that at least this share is right, such as 0.95 or 95%.",
    ),
    click.option(
        "--tolerance",
        type=click.FloatRange(0),
        metavar="AMOUNT",
        help="For numbers, --accept counts a prediction as right if it is off by at most this amount.",
    ),
    click.option("--probabilities", is_flag=True, help="Add a column for each class or tag, with its probability."),
)
