"""Files that hold sales are for their owner alone."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from streammine.errors import SettingsError
from streammine.model import Rejected
from streammine.output.rejects import RejectLog
from streammine.transport.files.state_file import StateFile


@pytest.fixture(autouse=True)
def generous_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def modes(pattern):
    return {path.name: path.stat().st_mode & 0o777 for path in Path().glob(pattern)}


def test_a_new_state_file_and_its_log():
    Path("link").symlink_to("s.db")
    with closing(StateFile(Path("link"))) as state:
        state.commit({"key": b"value"}, {}, [], 0)
        assert modes("s.db*") == {"s.db": 0o600, "s.db-wal": 0o600}


def test_a_state_file_that_others_could_read_is_tightened_with_the_log_of_a_crash():
    with closing(StateFile(Path("s.db"))) as state:
        state.commit({"key": b"value"}, {}, [], 0)
        for suffix in ("", "-wal"):
            shutil.copyfile(f"s.db{suffix}", f"old.db{suffix}")
    assert set(modes("old.db*").values()) == {0o666}
    with closing(StateFile(Path("old.db"))) as state:
        assert state.entries() == {"key": b"value"}
        assert modes("old.db*") == {"old.db": 0o600, "old.db-wal": 0o600}


def test_another_kind_of_file_keeps_its_mode():
    Path("notes.txt").write_text("Order more tea.\n" * 20)
    with pytest.raises(SettingsError, match="not a state file"):
        StateFile(Path("notes.txt"))
    assert modes("*") == {"notes.txt": 0o666}


def test_a_rejects_file_and_the_one_after_a_rotation():
    rejects = RejectLog(Path("rejects"))
    Path("rejects").rename("rejects.1")
    rejects.add([Rejected(reason="bad_json", detail="", source="in", number=1, raw=b"{")])
    assert modes("*") == {"rejects": 0o600, "rejects.1": 0o600}
