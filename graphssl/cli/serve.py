"""`graphssl serve`."""

import gc
import getpass
import hashlib
import os
import sys
import threading
import time
import warnings
import webbrowser
from contextlib import suppress
from typing import Any

import click

from graphssl.cli.messages import say
from graphssl.cli.options import model_options, open_workbench, table_options
from graphssl.workbench.options import ModelOptions, TableOptions

# A mistake in the options shows by then, and opens no browser. A larger table shows its progress in the page.
_SECONDS_BEFORE_OPENING = 3.0


@click.command()
@table_options
@model_options
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port on 127.0.0.1, or 0 for any. By default, the first free one from 8750 on.",
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option("--by", metavar="NAME", help="Your name in the log of labels. By default, your login name.")
def serve(source: TableOptions, model: ModelOptions, port: int | None, no_browser: bool, by: str | None) -> None:
    """Label a table in a page in your browser.

    FILE needs no labels, and no target column yet. It is never changed: each label goes to a log beside it, which the
    other commands read too. Only this machine can open the page, with the address that is printed. Ctrl+C stops it.
    """
    from graphssl.web.live import Live, describe_failure
    from graphssl.web.server import Server

    path = source.file.resolve()
    live = Live(hashlib.sha256(repr((path, source.targets, source.sheet)).encode()).hexdigest()[:16], path.name)
    _also_in_page(live.notify)
    with suppress(KeyboardInterrupt), Server(live, port) as server:
        is_open = threading.Event()
        threading.Thread(target=_invite, args=[server, is_open, no_browser], daemon=True).start()
        try:
            with live.reporting():
                from graphssl._utils.atomic import check_writable
                from graphssl.web.desk import Desk
                from graphssl.workbench.log_file import log_path

                work = open_workbench(source, model, read_only=False)
                check_writable(log_path(source.file))
                _favour_short_work()
                live.desk = Desk(live, work, by or _login_name())
        except Exception as error:
            live.failure = describe_failure(error)
            raise
        live.announce()
        is_open.set()
        while True:
            time.sleep(1)
    say("Stopped.")
    # Every label is on disk, and a fit that is still running would keep the process for minutes.
    sys.stderr.flush()
    os._exit(0)


def _invite(server: Any, is_open: threading.Event, no_browser: bool) -> None:
    is_open.wait(_SECONDS_BEFORE_OPENING)
    say("The page is at this address. Keep it to yourself, and press Ctrl+C here to stop.")
    click.echo(server.address)
    if not no_browser:
        webbrowser.open(server.launch_address)


def _favour_short_work() -> None:
    """A request gives up the interpreter's lock dozens of times, and must not wait long for a fit to give it back."""
    sys.setswitchinterval(0.0005)
    # Later collections then skip the libraries' objects.
    gc.freeze()


def _also_in_page(notify: Any) -> None:
    in_terminal = warnings.showwarning

    def show(message: Warning | str, *details: Any) -> None:
        in_terminal(message, *details)
        notify(str(message))

    warnings.showwarning = show  # type: ignore[assignment]


def _login_name() -> str | None:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return None
