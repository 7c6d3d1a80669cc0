import errno

import pytest

from musiclayout.errors import MusicLayoutError
from musiclayout.files import atomic_write, read_text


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
