import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from musiclayout.errors import MusicLayoutError
from musiclayout.files import atomic_write, check_writable, make_folder, read_text, write_bytes


@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), MusicLayoutError)]
)
def test_a_failed_write_leaves_the_old_file_alone(tmp_path, fault, raised):
    target = tmp_path / "song.wav"
    target.write_text("old")
    with pytest.raises(raised), atomic_write(target) as temporary:
        assert (temporary.parent, temporary.suffix) == (tmp_path, ".wav")
        temporary.write_text("half")
        raise fault
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_two_processes_that_save_to_one_path_each_put_their_own_data_there(tmp_path):
    target = tmp_path / "song.json"
    other = "import sys; from musiclayout.files import write_bytes; write_bytes(sys.argv[1], b'second')"
    with atomic_write(target) as temporary:
        temporary.write_text("first")
        subprocess.run([sys.executable, "-c", other, target], check=True)
        assert target.read_text() == "second"
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


@pytest.mark.skipif(os.name == "nt", reason="Windows replaces no file that is being read")
def test_writers_that_race_all_succeed_and_never_mix(tmp_path):
    def save(number):
        write_bytes(tmp_path / "song.wav", bytes([number % 256]) * 10_000)
        data = (tmp_path / "song.wav").read_bytes()
        return data == data[:1] * 10_000

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(save, range(800)))
    assert [path.name for path in tmp_path.iterdir()] == ["song.wav"]


def test_killed_saves_do_not_pile_up(tmp_path):
    killed = "with atomic_write('song.json') as temporary: temporary.write_text('{'); os._exit(9)"
    left = []
    for _ in range(3):
        script = f"import os; from musiclayout.files import atomic_write\n{killed}"
        assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
        left.append(sorted(tmp_path.iterdir()))
    assert left[0] and left[0] == left[1] == left[2]


def test_a_file_system_without_locks_still_keeps_writers_apart(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with atomic_write(tmp_path / "a.txt") as temporary:
        temporary.write_text("first")
        write_bytes(tmp_path / "a.txt", b"second")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


@contextmanager
def as_an_ordinary_user():
    """Root may write anywhere, so it takes the id of `nobody` for a moment."""
    own = os.geteuid()
    os.seteuid(own or 65534)
    try:
        yield
    finally:
        os.seteuid(own)


@pytest.mark.skipif(os.name == "nt", reason="a folder's mode means nothing on Windows")
def test_a_folder_that_cannot_be_written_is_found_before_any_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.chmod(0o555)
    with pytest.raises(MusicLayoutError, match=r"write song\.wav: Permission denied"), as_an_ordinary_user():
        check_writable("song.wav")
    with pytest.raises(MusicLayoutError, match=r"folder \.: Permission denied"), as_an_ordinary_user():
        make_folder(Path())
    tmp_path.chmod(0o777)
    with as_an_ordinary_user():
        check_writable("song.wav")
    assert not list(tmp_path.iterdir())


def test_a_name_is_refused_only_when_the_system_would_refuse_it(tmp_path):
    write_bytes(tmp_path / f"{'a' * 251}.wav", b"the longest name")
    with pytest.raises(MusicLayoutError, match=r"Cannot write .*too long"):
        check_writable(tmp_path / f"{'a' * 252}.wav")


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(MusicLayoutError, match="nowhere does not exist"), atomic_write(tmp_path / "nowhere" / "a.txt"):
        pass


@pytest.mark.parametrize(
    ("data", "message"), [(b"a\ncaf\xe9!", "line 2 is not UTF-8"), (b"a" * 1_000_001, "1 MB")], ids=["latin", "big"]
)
def test_unreadable_text_is_refused(tmp_path, data, message):
    (tmp_path / "a.txt").write_bytes(data)
    with pytest.raises(MusicLayoutError, match=message):
        read_text(tmp_path / "a.txt")
