"""`graphssl predict`."""

import sys
from pathlib import Path
from typing import Any

import click

from graphssl.cli.messages import list_in_full, say
from graphssl.cli.options import EXISTING_FILE, FILE_OR_FOLDER, cluster_options, out_option, reading_options


@click.command()
@click.argument("saved", metavar="MODEL", type=EXISTING_FILE)
@click.argument("file", type=FILE_OR_FOLDER)
@out_option
@click.option("--probabilities", is_flag=True, help="Add a column for each class or tag, with its probability.")
@click.option("--text-model", metavar="NAME", help="The model's pretrained model for text, if that is not a default.")
@click.option("--image-model", metavar="NAME", help="The same for pictures.")
@click.option("--vectors", type=EXISTING_FILE, help="The features as a .npy file, if the model was fitted to such.")
@reading_options
@cluster_options
@click.option("--verbose", is_flag=True, help="Print long lists in full.")
def predict(
    saved: Path,
    file: Path,
    out: Path | None,
    text_model: str | None,
    image_model: str | None,
    verbose: bool,
    workers: int | None,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Label new rows with a model from `label --save-model`.

    Writes the rows and columns of FILE, and adds `predicted` and `confidence`, or for numbers a 90% interval. The
    column `unfamiliar` marks the rows that are unlike those of the fit. Columns are matched by name. Parquet, CSV, TSV
    and JSON Lines files may be of any size. The summary goes to standard error, and names any drifted columns.
    """
    import graphssl
    from graphssl._utils.atomic import check_outputs
    from graphssl.io.tables.parquet_folder import is_parquet_folder

    out = None if out == Path("-") else out
    in_parts = workers or scheduler or is_parquet_folder(file)
    check_outputs([] if in_parts else [out], [saved])
    if verbose:
        list_in_full()
    model = graphssl.load_model(saved, text_model=text_model, image_model=image_model)
    if in_parts:
        found = graphssl.predict_folder(model, file, out, workers=workers, scheduler=scheduler, **options)
    else:
        found = graphssl.predict_file(model, file, out or sys.stdout.buffer, **options)
    sys.stdout.flush()
    say(model.summary(), *found.notes, *([f"Wrote {out}."] if out else []))
