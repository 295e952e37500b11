"""Replacing a file atomically."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from graphssl._utils.termination import exit_on_termination


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise the `OSError` that writing to `path` would raise, so that it comes before any long work."""
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is not an ordinary file.")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"Cannot write {path}: the file is read-only.")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: the folder {target.parent} is read-only.")


def describe_failure(path: str | os.PathLike[str], cause: str) -> str:
    """The message for a write that failed before its file was renamed into place."""
    state = "The old file is intact." if os.path.exists(path) else "No file was made."
    return f"Cannot write {path}: {cause.rstrip('.')}. {state}"


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Refuse paths that cannot be written, or that would overwrite an input or each other."""
    taken = [path for path in inputs if path]
    for path in filter(None, outputs):
        check_writable(path)
        for other in taken:
            if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
                raise ValueError(f"Writing {path} would overwrite another file of this command. Rename it.")
        taken.append(path)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds.

    The temporary file exists, is empty, and has the suffix of `path`. A file that is replaced keeps its
    permissions, and a symbolic link keeps pointing at it. An error or a signal to stop leaves nothing behind, and an
    `OSError` says so and names the file.
    """
    check_writable(path)
    target = Path(path).resolve()
    temporary = target.with_name(f".graphssl-{secrets.token_hex(6)}{Path(path).suffix}")
    with exit_on_termination():
        try:
            temporary.touch(exist_ok=False)
            if target.exists():
                # Set the permissions before writing, so that a private file is never readable by others.
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            temporary.replace(target)
        except OSError as error:
            # Arrow wraps the system's reason in words of its own. An error about another file must keep its name.
            is_ours = error.errno and error.filename in (None, str(temporary))
            named = type(error)(describe_failure(path, os.strerror(error.errno or 0) if is_ours else str(error)))
            named.errno = error.errno
            raise named from error
        finally:
            temporary.unlink(missing_ok=True)
