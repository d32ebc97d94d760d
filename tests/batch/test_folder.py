import os
from contextlib import nullcontext

import pytest

from gumbelscan.batch.folder import OutputFolder
from gumbelscan.batch.store import Store
from gumbelscan.core.errors import StoppedError, UsageError


def test_own_files_are_replaced_and_removed_in_a_later_command(tmp_path):
    with OutputFolder(tmp_path) as folder:
        folder.write("a/b/one.csv", b"1")
        folder.write("two.csv", b"2")
    with OutputFolder(tmp_path) as folder:
        folder.write("two.csv", b"22")
        folder.remove("a/")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".gumbelscan", "two.csv"]
    assert (tmp_path / "two.csv").read_bytes() == b"22"


@pytest.mark.parametrize(("name", "why"), [("theirs.csv", "is not gumbelscan's"), ("edited.csv", "has been edited")])
def test_a_users_file_is_neither_replaced_nor_removed(tmp_path, name, why):
    with OutputFolder(tmp_path) as folder:
        folder.write("edited.csv", b"ours")
        (tmp_path / name).write_bytes(b"mine")
        with pytest.raises(UsageError, match=why):
            folder.write(name, b"new")
        folder.remove("")
    assert (tmp_path / name).read_bytes() == b"mine"


def test_a_folder_in_use_is_refused_until_it_is_free(tmp_path):
    with OutputFolder(tmp_path, "run"), pytest.raises(UsageError, match="in use"), OutputFolder(tmp_path):
        pass
    with OutputFolder(tmp_path, "table") as folder:
        assert folder.kind == "run"


def test_a_log_cut_at_any_byte_keeps_its_whole_lines_and_takes_more(tmp_path):
    path, scratch = tmp_path / "log", tmp_path / "scratch"
    log = Store(path)
    log.set("a", [1])
    first = path.stat().st_size
    log.set("b", {"é": 2})
    whole = path.read_bytes()
    log.close(scratch)
    for cut in range(first, len(whole) - 1):
        path.write_bytes(whole[:cut])
        killed = Store(path)
        killed.set("c", 3)
        resumed = Store(path)
        assert [resumed.get(key) for key in "abc"] == [[1], None, 3]
        killed.close(scratch)
        resumed.close(scratch)


@pytest.mark.parametrize("blocks", [3, 99])
def test_a_rename_that_is_blocked_for_a_moment_is_tried_again(tmp_path, monkeypatch, blocks):
    tries, rename = iter(range(999)), os.replace

    def blocked(source, target):
        if str(target).endswith("a.csv") and next(tries) < blocks:
            raise PermissionError(13, "Access is denied")
        rename(source, target)

    monkeypatch.setattr(os, "replace", blocked)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with OutputFolder(tmp_path) as folder, pytest.raises(StoppedError, match="denied") if blocks > 9 else nullcontext():
        folder.write("a.csv", b"1")
    assert (tmp_path / "a.csv").exists() == (blocks < 9)
