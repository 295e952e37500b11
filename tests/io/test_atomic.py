import errno
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from graphssl._utils.atomic import check_writable, replacing


def test_a_crash_keeps_the_old_file_and_leaves_nothing_behind(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")

    def crash():
        with replacing(path) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        crash()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("exists", "state"), [(True, "The old file is intact"), (False, "No file was made")])
def test_a_failed_write_names_its_file_and_its_state(tmp_path, exists, state):
    if exists:
        (tmp_path / "a.csv").write_text("old")
    message = rf"^Cannot write .*a\.csv: No space left on device\. {state}"
    with pytest.raises(OSError, match=message) as caught, replacing(tmp_path / "a.csv"):
        raise OSError(errno.ENOSPC, "Error writing bytes to file")
    assert caught.value.errno == errno.ENOSPC
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"] * exists


def test_a_replaced_file_keeps_its_permissions_and_links(tmp_path):
    path, link = tmp_path / "a.csv", tmp_path / "link.csv"
    path.write_text("old")
    path.chmod(0o600)
    link.symlink_to(path)
    with replacing(link) as temporary:
        temporary.write_text("new")
    assert link.is_symlink()
    assert path.read_text() == "new"
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("name", "cause"), [("no/a.csv", "does not exist"), (".", "is a folder")])
def test_a_path_that_cannot_be_written_is_named(tmp_path, name, cause):
    with pytest.raises(OSError, match=cause):
        check_writable(tmp_path / name)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal.")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_to_stop_leaves_nothing_behind(tmp_path, name, request):
    number = getattr(signal, name)
    before = signal.signal(number, signal.SIG_DFL)
    request.addfinalizer(lambda: signal.signal(number, before))

    def write():
        with replacing(tmp_path / "a.csv"):
            assert callable(signal.getsignal(number))  # Otherwise the signal would end pytest.
            signal.raise_signal(number)

    with pytest.raises(SystemExit) as stopped:
        write()
    assert stopped.value.code == 128 + number
    assert not list(tmp_path.iterdir())
    assert signal.getsignal(number) == signal.SIG_DFL

    signal.signal(number, lambda *_: None)
    write()  # A program's own handler stays in charge.
    assert (tmp_path / "a.csv").exists()


def test_another_thread_can_write(tmp_path):
    def write():
        with replacing(tmp_path / "a.csv") as temporary:
            temporary.write_text("new")

    with ThreadPoolExecutor() as threads:
        threads.submit(write).result()
    assert (tmp_path / "a.csv").read_text() == "new"
