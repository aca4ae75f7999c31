"""The umask, permission bits, and directories and files that may not be written."""

import contextlib
import os
import stat
import tempfile
from pathlib import Path

import pytest

from disk import plant, umask, unchanged
from support import create, export, fails, files, insert, series, tree

NOBODY = 65534


def bits(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@contextlib.contextmanager
def plain_user():
    """Root may write anything, so it takes another's part for a while."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.fixture
def unprivileged(db):
    """Runs the test as a plain user, in a directory that such a user can reach."""
    with plain_user(), tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chdir(folder)
        yield


@pytest.mark.parametrize("mask", [0o022, 0o077, 0o002])
def test_new_files_and_directories_follow_the_umask(db, mask):
    with umask(mask):
        export(db, "x, path = 'sub/a'", [(1,)], "new/out")
    assert {bits(path) for path in ["new", "new/out", "new/out/sub"]} == {0o777 & ~mask}
    assert {bits("new/out/sub/a"), bits("new/out/_SUCCESS")} == {0o666 & ~mask}


@pytest.mark.parametrize("old", [0o600, 0o664, 0o755])
@pytest.mark.parametrize("name, options", [
    ("a", "path = 'a', if_exists = replace"), ("a", "path = 'a', if_exists = append"),
    ("part-00000", "if_exists = replace")])
def test_existing_file_keeps_its_bits(db, name, options, old):
    plant({name: b""})
    os.chmod(f"out/{name}", old)
    with umask(0o022):
        assert export(db, f"x, {options}", [(1,)]) == {name: b"1\n"}
    assert bits(f"out/{name}") == old


def test_staged_rows_are_closed_to_other_users(db):
    create(db, "x, dir = 'out', memory = '64KiB'")
    with umask(0):
        db.executescript(f"BEGIN; INSERT INTO t SELECT i FROM {series(50000)}")
    assert [bits(entry) for entry in Path("out/_temporary").iterdir()] == [0o700]


@pytest.mark.parametrize("directory, path, closed", [
    ("out", "a", "out"), ("out/new/deeper", "a", "out"),
    ("out", "sub/a", "out/sub"), ("out", "sub/new/a", "out/sub")])
def test_closed_directory_fails_the_statement(db, unprivileged, directory, path, closed):
    os.makedirs("out/sub")
    os.chmod(closed, 0o555)
    create(db, f"x, dir = '{directory}', path = '{path}'")
    db.execute("BEGIN")
    with fails(directory, "Permission denied"):
        insert(db, [(1,)])
    db.execute("ROLLBACK")
    assert tree() == {"sub/": None}


def test_other_rows_survive_a_closed_directory(db, unprivileged):
    os.makedirs("out/closed")
    os.chmod("out/closed", 0o555)
    create(db, "x, dir = 'out', path = x")
    db.executescript("BEGIN; INSERT INTO t VALUES ('a')")
    with fails("closed/b", "Permission denied"):
        insert(db, [("closed/b",)])
    db.execute("COMMIT")
    assert files() == {"a": b"a\n", "closed/": None}


def test_directory_closed_after_the_insert_fails_the_commit(db, unprivileged):
    os.makedirs("out/sub")
    create(db, "x, dir = 'out', path = x")
    db.executescript("BEGIN; INSERT INTO t VALUES ('a'), ('sub/b')")
    os.chmod("out/sub", 0o555)
    with unchanged(), fails("sub/b", "Permission denied"):
        db.execute("COMMIT")


def test_read_only_file_takes_no_append_but_can_be_replaced(db, unprivileged):
    plant({"a": b"old\n"})
    os.chmod("out/a", 0o444)
    with unchanged(), fails("out/a", "Permission denied"):
        export(db, "x, path = 'a', if_exists = append", [(1,)])
    assert export(db, "x, path = 'a', if_exists = replace", [(1,)]) == {"a": b"1\n"}
    assert bits("out/a") == 0o444


def test_file_that_cannot_be_pruned_fails_the_commit(db, unprivileged):
    plant({"closed/old.csv": b"old", "_SUCCESS": b""})
    os.chmod("out/closed", 0o555)
    with unchanged(), fails("closed/old.csv", "Permission denied"):
        export(db, "x, if_exists = replace, prune = '*.csv'", [(1,)])


def test_prune_does_not_enter_a_directory_that_cannot_match(db, unprivileged):
    plant({"day=1/old": b"old"})
    os.mkdir("out/private", 0)
    create(db, "x, dir = 'out', if_exists = replace, prune = 'day=*'")
    insert(db, [(1,)])
    assert sorted(os.listdir("out")) == ["_SUCCESS", "part-00000", "private"]
