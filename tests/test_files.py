import errno
import os
import stat
import subprocess
import sys

import pytest

from rosenblatt.files import atomic_write


def write(path, text="new"):
    with atomic_write(path) as temporary:
        temporary.write_text(text)


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    return path


def test_the_earlier_file_stands_until_the_end(earlier):
    with atomic_write(str(earlier)) as temporary:
        temporary.write_text("new")
        assert temporary.parent == earlier.parent
        assert earlier.read_text() == "old"
    assert earlier.read_text() == "new"
    assert list(earlier.parent.iterdir()) == [earlier]


@pytest.mark.parametrize("name", ["a", "a.png", "a.csv.gz", "n" * 251 + ".png"])
def test_the_suffix_is_kept(tmp_path, name):
    with atomic_write(tmp_path / name) as temporary:
        assert temporary.suffixes == (tmp_path / name).suffixes
    assert list(tmp_path.iterdir()) == [tmp_path / name]


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt, SystemExit])
def test_a_failure_leaves_only_the_earlier_file(earlier, failure):
    with pytest.raises(failure), atomic_write(earlier) as temporary:
        temporary.write_text("half")
        raise failure
    assert earlier.read_text() == "old"
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_new_file_has_ordinary_permissions(earlier):
    write(earlier.with_name("new"))
    assert earlier.with_name("new").stat().st_mode == earlier.stat().st_mode


def test_permissions_are_kept_and_never_wider_meanwhile(earlier):
    earlier.chmod(0o640)
    with atomic_write(earlier) as temporary:
        assert not temporary.stat().st_mode & 0o077
    assert stat.S_IMODE(earlier.stat().st_mode) == 0o640


def test_a_protected_file_is_refused(earlier, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # Root may write anything.
    with pytest.raises(PermissionError, match=r"out\.csv"):
        write(earlier)
    assert earlier.read_text() == "old"


@pytest.mark.parametrize("name", ["out.csv", "absent.csv"])
def test_a_link_is_followed(earlier, name):
    link = earlier.with_name("link")
    link.symlink_to(name)
    write(link)
    assert link.is_symlink()
    assert earlier.with_name(name).read_text() == "new"


def test_a_named_pipe_is_fed_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe)
        assert reader.read() == "new"
    assert pipe.is_fifo()


def test_a_device_is_fed_and_not_replaced():
    keyboard, screen = os.openpty()
    with os.fdopen(keyboard, "rb", 0) as reader, os.fdopen(screen, "wb"):
        write(os.ttyname(screen))
        assert reader.read(3) == b"new"


@pytest.mark.parametrize(("mode", "kept"), [("w", ""), ("a", "old")])
def test_redirected_standard_output_keeps_its_order(earlier, mode, kept):
    link = earlier.with_name("stdout")
    link.symlink_to("/dev/fd/1")
    program = f"""
from rosenblatt.files import atomic_write
print("before")
with atomic_write({str(link)!r}) as temporary:
    temporary.write_text("file ")
print("after")
"""
    with earlier.open(mode) as output:
        subprocess.run([sys.executable, "-c", program], stdout=output, check=True)
    assert earlier.read_text() == kept + "before\nfile after\n"


@pytest.mark.parametrize(
    ("name", "error"),
    [("no/a", FileNotFoundError), ("out.csv/a", NotADirectoryError), (".", IsADirectoryError)],
)
def test_an_impossible_path_is_named(earlier, name, error):
    path = earlier.parent / name
    with pytest.raises(error) as caught:
        write(path)
    assert str(caught.value).endswith(f": '{path}'")


def test_a_full_disk_names_the_path(earlier):
    with pytest.raises(OSError, match=r"No space: '.*/out\.csv'$"), atomic_write(earlier):
        raise OSError(errno.ENOSPC, "No space")


def test_a_writers_own_message_names_the_path(earlier):
    with pytest.raises(RuntimeError) as caught, atomic_write(earlier) as temporary:
        raise RuntimeError(f"Cannot write {temporary}")
    assert str(caught.value) == f"Cannot write {earlier}"


def test_an_error_about_another_file_is_left_alone(earlier):
    with pytest.raises(FileNotFoundError, match="input"), atomic_write(earlier):
        earlier.with_name("input").read_text()
