"""The option prune: removing what an export has not written."""

import os

import pytest

from disk import plant, unchanged
from support import MARKER, create, export, fails, files, insert, series, tree

REPLACE = "x, path = x, if_exists = replace"


@pytest.mark.parametrize("pattern, removed", [
    ("*.csv", {"a.csv", ".b.csv", "d1/a.csv", "d2/deep/a.csv"}),
    ("d1/*", {"d1/a.csv", "d1/b.txt"}),
    ("d[12]/*.csv", {"d1/a.csv", "d2/deep/a.csv"}),
    ("d2/de*", {"d2/deep/a.csv"}),
    ("?.CSV", {"C.CSV"}),
    ("d1/a.csv", {"d1/a.csv"}),
    ("d1", set()),
])
def test_pattern_is_a_glob_over_whole_paths(db, pattern, removed):
    old = {"a.csv", ".b.csv", "C.CSV", "d1/a.csv", "d1/b.txt", "d2/deep/a.csv", "notes"}
    plant(dict.fromkeys(old, b"old"))
    found = export(db, f"{REPLACE}, prune = '{pattern}'", [("new.csv",)])
    assert set(found) == old - removed | {"new.csv"}


def test_nightly_refresh_drops_partitions_that_have_gone(db):
    arguments = "k, x, partition_by = k, max_rows = 1, if_exists = replace, prune = 'k=*'"
    export(db, arguments, [("a", 1), ("b", 2), ("b", 3)])
    assert export(db, arguments, [("b", 4), ("c", 5)]) == {
        "k=b/part-00000.csv": b"x\n4\n", "k=c/part-00000.csv": b"x\n5\n"}


def test_only_directories_that_it_emptied_are_removed(db):
    plant({"a/b/c/old": b"", "refilled/old": b"", "d/old": b""})
    os.makedirs("out/d/was-empty")
    assert export(db, f"{REPLACE}, prune = '*'", [("refilled/new",)]) == {
        "d/was-empty/": None, "refilled/new": b"refilled/new\n"}


def test_insert_of_no_rows_prunes_all_but_dir_itself(db):
    plant({"sub/old": b""})
    create(db, f"{REPLACE}, dir = 'out', prune = '*', success = off")
    db.execute("INSERT INTO t SELECT 1 WHERE 0")
    assert os.listdir("out") == []


def test_links_are_neither_followed_nor_removed(db):
    plant({"a.csv": b"precious"}, "elsewhere")
    os.mkdir("out")
    links = {"folder": "../elsewhere", "link.csv": "../elsewhere/a.csv", "loop": "."}
    for name, target in links.items():
        os.symlink(target, f"out/{name}")
    with unchanged("elsewhere"):
        assert export(db, f"{REPLACE}, prune = '*'", [("a",)]) == {**links, "a": b"a\n"}


@pytest.mark.parametrize("pattern", ["../*", "/tmp/*", "a/../../*", "_temporary/*", ""])
def test_pattern_that_points_elsewhere_is_refused(db, pattern):
    with fails("prune"):
        create(db, f"{REPLACE}, dir = 'out', prune = '{pattern}'")


@pytest.mark.parametrize("mode", ["error", "append"])
def test_prune_needs_replace(db, mode):
    with fails("prune", "replace"):
        create(db, f"x, dir = 'out', if_exists = {mode}, prune = '*'")


@pytest.mark.parametrize("directory", ["out", "out/inner"])
def test_another_writers_staging_is_left_alone(connect, directory):
    other = connect()
    create(other, f"x, dir = '{directory}', memory = '64KiB', sync = off")
    other.executescript(f"BEGIN; INSERT INTO t SELECT i FROM {series(50000)}")
    plant({"0/attempt/part-0": b"hadoop"}, f"{directory}/_temporary")
    export(connect(), f"{REPLACE}, prune = '*'", [("a",)])
    other.execute("COMMIT")
    found = files(directory)
    assert found["part-00000"].split() == [b"%d" % i for i in range(1, 50001)]
    assert found["_temporary/0/attempt/part-0"] == b"hadoop"


def test_marker_survives_in_a_directory_that_is_otherwise_emptied(db):
    plant({"meta/done/_SUCCESS": b"", "meta/done/old": b""})
    create(db, f"{REPLACE}, dir = 'out', prune = '*', success = 'meta/done/_SUCCESS'")
    insert(db, [("a",)])
    assert tree() == {"a": b"a\n", "meta/done/_SUCCESS": b""}


def test_what_the_table_wrote_earlier_stays(db):
    create(db, f"{REPLACE}, dir = 'out', prune = '*', max_rows = 1, always = 'empty', sync = off")
    for name in "aba":
        plant({"stray": b""})
        insert(db, [(name,)])
    assert list(files()) == ["a-00000", "a-00001", "b-00000", "empty-00000"]


def test_name_that_was_rolled_back_counts_as_not_written(db):
    plant({"b": b"old"})
    create(db, f"{REPLACE}, dir = 'out', prune = '*'")
    db.executescript("""
        BEGIN; INSERT INTO t VALUES ('a');
        SAVEPOINT s; INSERT INTO t VALUES ('b'); ROLLBACK TO s; COMMIT""")
    assert files() == {"a": b"a\n"}


def test_what_another_table_writes_in_the_same_commit_stays(db):
    plant({"log": b"old\n", "stray": b""})
    create(db, f"{REPLACE}, dir = 'out', prune = '*'")
    create(db, "x, dir = 'out', path = x, if_exists = append, success = 'done'", "other")
    db.executescript("""
        BEGIN; INSERT INTO t VALUES ('a'); INSERT INTO other VALUES ('log'), ('b'); COMMIT""")
    assert tree() == {MARKER: b"", "done": b"", "a": b"a\n", "b": b"b\n", "log": b"old\nlog\n"}


def test_nothing_is_pruned_without_an_insert(db):
    plant({"old": b""})
    with unchanged():
        create(db, f"{REPLACE}, dir = 'out', prune = '*'")
        db.executescript("BEGIN; CREATE TABLE other(x); INSERT INTO other VALUES (1), (2); COMMIT")
        db.execute("DROP TABLE t")
