"""The completion marker, the option always, and commits that have no rows."""

import os

import pytest

from disk import plant, unchanged
from support import MARKER, create, decoded, export, fails, files, insert, tree

CREATE = "CREATE VIRTUAL TABLE temp.t USING fanout(x, dir = 'out', path = x, always = 'a.csv')"
NO_ROWS = "INSERT INTO t SELECT 1 WHERE 0"
FAILING = "INSERT INTO t VALUES ('b'), (NULL)"


@pytest.mark.parametrize("success, markers", [
    ("on", [MARKER]), ("off", []), ("'DONE'", ["DONE"]), ("'meta/deep/ok'", ["meta/deep/ok"])])
def test_success_names_the_marker(db, success, markers):
    create(db, f"x, dir = 'out', path = 'a', success = {success}")
    insert(db, [(1,)])
    insert(db, [(2,)])
    assert tree() == {"a": b"1\n2\n", **dict.fromkeys(markers, b"")}


def test_old_marker_stays_until_the_commit_and_is_then_made_anew(db):
    plant({MARKER: b""})
    create(db, "x, dir = 'out'")
    with open(f"out/{MARKER}") as old:
        db.executescript("BEGIN; INSERT INTO t VALUES (1)")
        assert os.path.samestat(os.fstat(old.fileno()), os.stat(f"out/{MARKER}"))
        db.execute("COMMIT")
        assert not os.path.samestat(os.fstat(old.fileno()), os.stat(f"out/{MARKER}"))


def test_only_replace_puts_the_marker_over_a_file_with_contents(db):
    plant({MARKER: b"notes"})
    for mode in ["error", "append"]:
        with unchanged(), fails(MARKER, "not empty"):
            export(db, f"x, if_exists = {mode}", [(1,)])
    assert export(db, "x, if_exists = replace", [(1,)]) == {"part-00000": b"1\n"}


def test_marker_is_not_written_through_a_link(db):
    os.mkdir("out")
    os.symlink("../elsewhere", f"out/{MARKER}")
    with unchanged("."), fails(MARKER, "symbolic link"):
        export(db, "x, if_exists = replace", [(1,)])


@pytest.mark.parametrize("options, name", [
    ("success = 'done'", "done"), ("success = 'done'", "done/a"), ("success = 'meta/ok'", "meta"),
    ("success = 'a-00000', max_rows = 1", "a")])
def test_no_row_takes_the_markers_place(db, options, name):
    with fails(name.split("/")[0]):
        export(db, f"x, path = x, {options}", [(name,)])
    assert not os.path.exists("out")


@pytest.mark.parametrize("script", [
    f"{CREATE}; {NO_ROWS}",
    f"{CREATE}; BEGIN; {NO_ROWS}; COMMIT",
    f"BEGIN; {CREATE}; {NO_ROWS}; COMMIT",
    f"{CREATE}; SAVEPOINT s; {NO_ROWS}; RELEASE s",
    f"{CREATE}; BEGIN; SAVEPOINT s; {NO_ROWS}; RELEASE s; SAVEPOINT s; ROLLBACK TO s; COMMIT",
    f"{CREATE}; BEGIN; {NO_ROWS}; SAVEPOINT s; INSERT INTO t VALUES ('b'); ROLLBACK TO s; COMMIT",
    f"{CREATE}; CREATE TABLE source(x); BEGIN; INSERT INTO t SELECT x FROM source; COMMIT",
])
def test_committed_insert_of_no_rows_makes_an_empty_dataset(db, script):
    db.executescript(script)
    assert files() == {"a.csv": b"x\n"}


@pytest.mark.parametrize("script", [
    CREATE,
    f"{CREATE}; DROP TABLE t",
    f"BEGIN; {CREATE}; COMMIT",
    f"BEGIN; {CREATE}; CREATE TABLE u(x UNIQUE); INSERT INTO u VALUES (1), (2); COMMIT",
    f"{CREATE}; BEGIN; {NO_ROWS}; ROLLBACK",
    f"BEGIN; {CREATE}; {NO_ROWS}; ROLLBACK",
    f"{CREATE}; BEGIN; SAVEPOINT s; {NO_ROWS}; ROLLBACK TO s; COMMIT",
    f"BEGIN; {CREATE}; SAVEPOINT s; {NO_ROWS}; ROLLBACK TO s; COMMIT",
    f"{CREATE}; SAVEPOINT s; {NO_ROWS}; ROLLBACK TO s; RELEASE s",
    f"{CREATE}; BEGIN; SAVEPOINT s; INSERT INTO t VALUES ('b'); ROLLBACK TO s; COMMIT",
])
def test_without_a_committed_insert_nothing_is_touched(db, script):
    db.executescript(script)
    assert os.listdir() == []


def test_failed_insert_is_not_an_insert_of_no_rows(db):
    db.executescript(f"{CREATE}; BEGIN")
    with fails("NULL"):
        db.execute(FAILING)
    db.execute("COMMIT")
    assert os.listdir() == []


def test_always_files_are_empty_or_a_header_and_valid_for_their_codec(db, codec):
    found = export(db, f"x, path = x, compression = {codec}, "
                       "always = ('a.csv', 'sub/b.jsonl', 'c.txt')", [("c.txt",)])
    assert decoded(found) == {"a.csv" + codec.extension: b"x\n",
                              "sub/b.jsonl" + codec.extension: b"",
                              "c.txt" + codec.extension: b"c.txt\n"}


@pytest.mark.parametrize("mode", ["error", "append", "replace"])
def test_always_file_takes_rows_later_and_keeps_them(db, mode):
    create(db, f"x, dir = 'out', path = x, always = 'a.csv.gz', if_exists = {mode}, sync = off")
    for name in ["b", "b", "a.csv.gz", "b"]:
        insert(db, [(name,)])
    assert decoded(files()) == {"a.csv.gz": b"x\na.csv.gz\n", "b": b"b\nb\nb\n"}


def test_always_follows_if_exists(db):
    plant({"a.csv": b"x\nold"})
    arguments = "x, path = x, always = 'a.csv', if_exists = "
    with unchanged(), fails("a.csv", "already exists"):
        export(db, arguments + "error", [("b",)])
    assert export(db, arguments + "append", [("b",)])["a.csv"] == b"x\nold"
    assert export(db, arguments + "replace", [("b",)])["a.csv"] == b"x\n"


def test_numbered_always_name_gets_one_empty_part_at_most(db):
    arguments = "x, path = x, always = 'a.csv', max_rows = 1, if_exists = "
    for _ in range(2):
        found = export(db, arguments + "append", [("b",)])
    assert found == {"a-00000.csv": b"x\n", "b-00000": b"b\n", "b-00001": b"b\n"}
    plant({"a-00000.csv": b"x\nold\n", "a-00001.csv": b"x\nold\n"})
    assert export(db, arguments + "replace", [("b",)]) == {"a-00000.csv": b"x\n", "b-00000": b"b\n"}


def test_always_gives_way_to_the_default_name(db):
    assert export(db, "x, always = 'part-00000'", [(1,)]) == {"part-00000": b"1\n"}


@pytest.mark.parametrize("mode", ["error", "append"])
def test_empty_first_part_is_the_tables_own(db, mode):
    create(db, f"x, dir = 'out', always = 'part-00000', if_exists = {mode}")
    db.execute(NO_ROWS)
    insert(db, [(1,)])
    assert files() == {"part-00000": b"", "part-00001": b"1\n"}


@pytest.mark.parametrize("name", ["../a", "/a", "_temporary/a", MARKER, "a.parquet"])
def test_unusable_always_name_fails_the_create(db, name):
    with fails("always", name):
        create(db, f"x, dir = 'out', path = x, always = '{name}'")
