import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilterd.errors import ModelError, NewerFormatError
from spamfilterd.model import arrayfile
from spamfilterd.model.arrayfile import read_arrays, write_arrays

ARRAYS = {"odd": np.arange(5, dtype=np.uint8), "table": np.arange(1, 3001, dtype=np.float32).reshape(-1, 3)}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path = tmp_path_factory.mktemp("arrays") / "sound"
    write_arrays(path, {"name": "x"}, ARRAYS)
    return path


def assert_refused(path, content):
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    with pytest.raises(ModelError, match="damaged"):
        read_arrays(path)


def test_round_trip_in_a_private_file(sound):
    header, arrays = read_arrays(sound)
    assert header == {"name": "x"}
    assert {name: array.tolist() for name, array in arrays.items()} == {n: a.tolist() for n, a in ARRAYS.items()}
    assert sound.stat().st_mode & 0o777 == 0o600


@given(data=st.data())
def test_any_flipped_bit_or_cut_is_noticed(sound, data):
    content = bytearray(sound.read_bytes())
    at = data.draw(st.integers(0, 30) | st.integers(0, len(content) - 1))
    assert_refused(sound.with_name("cut"), content[:at])
    content[at] ^= 1 << data.draw(st.integers(0, 7))
    assert_refused(sound.with_name("flipped"), content)


def test_a_lost_or_zeroed_block_is_noticed(sound):
    content = sound.read_bytes()
    assert_refused(sound.with_name("zeroed"), content[:4096] + bytes(4096) + content[8192:])
    assert_refused(sound.with_name("short"), content[:4096])


def test_a_newer_format_is_not_called_damage(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(arrayfile, "FORMAT_VERSION", arrayfile.FORMAT_VERSION + 1)
        write_arrays(tmp_path / "newer", {}, ARRAYS)
    with pytest.raises(NewerFormatError):
        read_arrays(tmp_path / "newer")


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(IsADirectoryError):
        write_arrays(tmp_path / "taken", {}, ARRAYS)
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
