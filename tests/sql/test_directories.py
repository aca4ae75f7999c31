"""Several tables of one connection on one directory, and on directories inside each other."""

import os

import pytest

from disk import plant, unchanged
from support import MARKER, create, fails, files, insert, series, tree


def both(db, first, second):
    db.execute("BEGIN")
    insert(db, [(name,) for name in first], "a")
    insert(db, [(name,) for name in second], "b")
    db.execute("COMMIT")


def test_tables_commit_together_however_dir_is_spelt(db):
    os.mkdir("out")
    os.symlink("out", "alias")
    create(db, "x, dir = 'out', path = x", "a")
    create(db, "x, dir = './alias/../alias/', path = x, success = 'done'", "b")
    both(db, ["sub/a"], ["sub/b"])
    assert tree() == {MARKER: b"", "done": b"", "sub/a": b"sub/a\n", "sub/b": b"sub/b\n"}


@pytest.mark.parametrize("directory", ["out", "out/inner", "second"])
def test_one_tables_refusal_publishes_nothing_of_the_other(db, directory):
    plant({"b.csv": b"other\n"}, directory)
    create(db, "x, dir = 'out', path = x", "a")
    create(db, f"x, dir = '{directory}', path = x, if_exists = append", "b")
    with unchanged("."), fails("header differs"):
        both(db, ["a.csv"], ["b.csv"])


@pytest.mark.parametrize("options", ["path = 'same'", "max_rows = 1"])
def test_second_table_on_a_path_fails_its_statement(db, options):
    for name in "ab":
        create(db, f"x, dir = 'out', {options}, if_exists = append", name)
    with fails("two tables"):
        both(db, [1], [2])
    db.execute("COMMIT")
    insert(db, [(3,)], "b")
    assert b"".join(files().values()) == b"1\n3\n"


@pytest.mark.parametrize("name", ["part-00000", "part-00000/below", "done"])
def test_names_that_cannot_both_exist_fail_the_commit(db, name):
    create(db, "x, dir = 'out', success = 'done', if_exists = replace", "a")
    create(db, "x, dir = 'out', path = x, if_exists = replace", "b")
    with fails(name.split("/")[0]):
        both(db, [1], [name])
    assert os.listdir() == []


def test_always_gives_way_to_another_tables_rows(db):
    for name in "ab":
        create(db, "x, dir = 'out', path = x, always = ('one', 'two', 'none')", name)
    both(db, ["one"], ["two"])
    assert files() == {"one": b"one\n", "two": b"two\n", "none": b""}


def test_table_that_was_not_written_takes_no_part(db):
    create(db, "x, dir = 'out', path = x", "a")
    create(db, "x, dir = 'out', always = 'b', success = 'done'", "b")
    insert(db, [("a",)], "a")
    assert files() == {"a": b"a\n"}


def test_nested_directories_each_get_their_files_and_marker(db):
    create(db, "x, dir = 'out', path = x", "a")
    create(db, "x, dir = 'out/inner', path = x", "b")
    both(db, ["a", "inner/new/a"], ["new/b"])
    assert list(tree()) == [MARKER, "a", f"inner/{MARKER}", "inner/new/a", "inner/new/b"]


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_rollback_removes_nested_directories(db, order):
    create(db, "x, dir = 'new/out', memory = '64KiB'", "a")
    create(db, "x, dir = 'new/out/deep/inner', memory = '64KiB'", "b")
    db.execute("BEGIN")
    for name in order:
        db.execute(f"INSERT INTO {name} SELECT i FROM {series(50000)}")
    assert os.path.isdir("new/out/deep/inner/_temporary")
    db.execute("ROLLBACK")
    assert os.listdir() == []


@pytest.mark.parametrize("options, outer, inner", [
    ("append", "inner/old", "old"), ("replace", "inner/old", "old"), ("error", "inner/new", "new"),
    ("error", "inner/new", "new/below"), ("error", "inner/new/below", "new"),
    ("replace, prune = '*'", "a", "old"), ("error", "inner", "b")])
def test_nested_tables_cannot_change_the_same_file(db, options, outer, inner):
    plant({"inner/old": b"old\n"})
    create(db, f"x, dir = 'out', path = x, if_exists = {options}", "a")
    create(db, "x, dir = 'out/inner', path = x, if_exists = append", "b")
    with unchanged(), fails("out/inner"):
        both(db, [outer], [inner])
