"""Errors, warnings and summaries, as plain lines on standard error."""

import io
import os
import re
import shlex
import sys
import warnings
from typing import Any

import click
from tqdm import tqdm

from graphssl import progress
from graphssl._utils.notes import Option, OptionError, spelling
from graphssl._utils.wording import whole_lists

# Without quotes, their values would be lost among the words and marks of a sentence.
_QUOTED = ("target", "ignore", "categorical", "decimal")
NOTHING_LEFT = "Nothing is left to label. If a value such as NA means no label, give it as --unlabeled."


class PlainGroup(click.Group):
    """Runs each command with progress bars, one line for each warning, and no traceback for bad input."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        # On Windows a pipe has a code page that lacks most characters.
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        # There, click would also replace a pattern of columns such as 'pixel*' by the names of files.
        options["windows_expand_args"] = False
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        said = set()

        def show(message: Warning | str, *_: Any) -> None:
            if str(message) not in said:
                said.add(str(message))
                say(f"Warning: {' '.join(str(message).split())}")

        with warnings.catch_warnings(), progress.shown(sys.stderr.isatty()), spelling(as_flag):
            warnings.showwarning = show  # type: ignore[assignment]
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise  # click ends quietly, as `| head` expects.
            except OptionError as error:
                raise click.UsageError(printable(str(error))) from error
            except (ValueError, OSError, MemoryError) as error:
                if os.environ.get("GRAPHSSL_TRACEBACK"):
                    raise
                raise click.ClickException(printable(str(error) or "Out of memory.")) from error


def as_flag(option: Option) -> str:
    """An option as it is typed in a shell."""
    flag, value = "--" + option.name.replace("_", "-"), option.value
    if option == Option("header_row", 0):
        return "--no-header"
    if option == Option("parameters"):
        return "--param"
    if value is ... or value is True:
        return flag
    if value is None:
        value = "" if option.name == "unlabeled" else "none"
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    # After a space, a value such as -1 would be taken for a flag.
    joint = "=" if option.name == "unlabeled" or text.startswith("-") else " "
    quoted = shlex.quote(text)
    if quoted == text and option.name in _QUOTED and not isinstance(value, int):
        quoted = f"'{text}'"
    return flag + joint + quoted


def say(*lines: str) -> None:
    """Print to standard error, above any progress bar."""
    for line in lines:
        tqdm.write(printable(line), file=sys.stderr)


def list_in_full() -> None:
    """Cut no list short in the messages of the running command."""
    click.get_current_context().with_resource(whole_lists())


def printable(text: str) -> str:
    """Escape control characters, so that text from a user's file cannot control the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)
