"""The option if_exists, for plain and numbered names."""

import gzip
import os
import sqlite3

import pytest

from disk import plant, unchanged
from support import (MARKER, compress, create, decoded, export, fails, files, insert, scalar,
                     series, tree)

MODES = ["error", "append", "replace"]


def write(db, mode, path, options=""):
    return export(db, f"x, path = '{path}', if_exists = {mode}{options}", [("new",)])


@pytest.mark.parametrize("old", [b"x\nold\n", b""])
def test_error_refuses_an_existing_file_and_publishes_nothing(db, old):
    plant({"b.csv": old, MARKER: b""})
    create(db, "x, dir = 'out', path = x || '.csv'")
    with unchanged(), fails("out/b.csv", "already exists", "if_exists"):
        db.execute("INSERT INTO t VALUES ('a'), ('b')")


def test_error_refuses_a_file_that_appears_before_the_commit(db):
    create(db, "x, dir = 'out', path = x")
    db.executescript("BEGIN; INSERT INTO t VALUES ('a'), ('b')")
    plant({"b": b"theirs"})
    with unchanged(), fails("out/b", "already exists"):
        db.execute("COMMIT")


@pytest.mark.parametrize("part", ["part-00000", "part-00041"])
def test_error_refuses_any_part_of_a_numbered_name(db, part):
    plant({part: b"old\n"})
    with unchanged(), fails(part, "already exists"):
        export(db, "x", [(1,)])


def test_table_created_again_has_forgotten_its_files(db):
    write(db, "error", "a")
    with unchanged(), fails("already exists"):
        write(db, "error", "a")


@pytest.mark.parametrize("mode", MODES)
def test_lookalikes_are_not_parts(db, mode):
    others = {name: b"other" for name in [
        "a.csv", "a-0001.csv", "a-20260103.csv", "a-100000.csv", "a-00001.tsv", "a-00001.csv.gz",
        "aa-00001.csv", "a-00001-00001.csv", "a-0000x.csv", "sub/a-00001.csv"]}
    plant(others)
    assert write(db, mode, "a.csv", ", max_rows = 1") == {**others, "a-00000.csv": b"x\nnew\n"}


@pytest.mark.parametrize("mode", MODES)
def test_table_accumulates_over_transactions(db, mode, codec):
    create(db, f"k, x, dir = 'out', path = k || '.csv', exclude = k, if_exists = {mode}, "
               f"compression = {codec}, sync = off")
    for row in zip("abaab", range(5)):
        db.execute("INSERT INTO t VALUES (?, ?)", row)
    a, b = "a.csv" + codec.extension, "b.csv" + codec.extension
    assert decoded(files()) == {a: b"x\n0\n2\n3\n", b: b"x\n1\n4\n"}
    assert db.execute("SELECT path, rows, bytes FROM fanout_files ORDER BY 1").fetchall() == [
        (a, 3, len(files()[a])), (b, 2, len(files()[b]))]


@pytest.mark.parametrize("mode", MODES)
def test_numbered_table_accumulates_over_transactions(db, mode):
    create(db, f"x, dir = 'out', if_exists = {mode}, sync = off")
    for x in range(3):
        insert(db, [(x,)])
    assert files() == {"part-00000": b"0\n", "part-00001": b"1\n", "part-00002": b"2\n"}


@pytest.mark.parametrize("mode", MODES)
def test_table_starts_again_a_file_that_was_taken_away(db, mode):
    create(db, f"x, dir = 'out', path = 'sub/a.csv', if_exists = {mode}, sync = off")
    insert(db, [(1,)])
    os.rename("out", "collected")
    insert(db, [(2,)])
    assert files() == {"sub/a.csv": b"x\n2\n"}


@pytest.mark.parametrize("mode", MODES)
def test_table_steps_over_parts_that_others_added(db, mode):
    create(db, f"x, dir = 'out', if_exists = {mode}, sync = off")
    insert(db, [(1,)])
    plant({"part-00001": b"theirs\n"})
    insert(db, [(2,)])
    assert list(files().values()) == [b"1\n", b"theirs\n", b"2\n"]


@pytest.mark.parametrize("path, options, old, expected", [
    ("a.csv", "", b"x\nold\n", b"x\nold\nnew\n"),
    ("a.csv", "", b"x\nold", b"x\nold\nnew\n"),
    ("a.csv", "", b"x\n", b"x\nnew\n"),
    ("a.csv", "", b"x", b"x\nnew\n"),
    ("a.csv", "", b"", b"x\nnew\n"),
    ("a.csv", ", header = off", b"anything", b"anything\nnew\n"),
    ("a.csv", ", format = excel", b"\xef\xbb\xbfx\r\nold", b"\xef\xbb\xbfx\r\nold\r\nnew\r\n"),
    ("a.csv", ", format = excel", b"", b"\xef\xbb\xbfx\r\nnew\r\n"),
    ("a.jsonl", "", b'{"x":1}', b'{"x":1}\n{"x":"new"}\n'),
    ("a.txt", ", line_end = '||'", b"old||", b"old||new||"),
    ("a.txt", ", line_end = '<>'", b"old>", b"old><>new<>"),
    ("a.bin", ", format = raw", b"old", b"oldnew"),
])
def test_append_supplies_just_what_is_missing(db, path, options, old, expected):
    plant({path: old})
    assert write(db, "append", path, options) == {path: expected}


@pytest.mark.parametrize("old", [b"y\n1\n", b"x,y\n1,2\n", b"xx\n", b"y", b"\n", b"x\r\n1\r\n"])
def test_append_refuses_another_header(db, old):
    plant({"a.csv": old, MARKER: b""})
    with unchanged(), fails("out/a.csv", "header differs"):
        write(db, "append", "a.csv")


def test_append_compares_all_of_a_long_header(db):
    names = [f"column_with_a_long_name_{i}" for i in range(300)]
    plant({"a.csv": (",".join(names) + "x\n").encode()})
    with unchanged(), fails("header differs"):
        export(db, ", ".join(names) + ", path = 'a.csv', if_exists = append", [range(300)])


@pytest.mark.parametrize("old, expected", [(b"x\nold\n", b"x\nold\nnew\n"), (b"", b"x\nnew\n")])
def test_append_continues_another_programs_compressed_file(db, codec, old, expected):
    path = "a.csv" + codec.extension
    plant({path: compress(codec, old)})
    assert decoded(write(db, "append", path)) == {path: expected}


def test_append_to_a_file_of_no_bytes_makes_a_valid_one(db, codec):
    path = "a.csv" + codec.extension
    plant({path: b""})
    assert decoded(write(db, "append", path)) == {path: b"x\nnew\n"}


def test_append_supplies_a_line_end_inside_a_gzip_file(db):
    plant({"a.gz": gzip.compress(b"old")})
    assert decoded(write(db, "append", "a.gz")) == {"a.gz": b"old\nnew\n"}


@pytest.mark.parametrize("damage", ["plain", "cut short"])
def test_append_refuses_a_file_that_is_not_in_the_codec(db, codec, damage):
    path = "a.csv" + codec.extension
    plain = b"x\n" + b"old\n" * 20
    plant({path: plain if damage == "plain" else compress(codec, plain)[:5]})
    with unchanged(), fails("cannot append", path):
        write(db, "append", path)


def test_append_refuses_plain_rows_for_a_compressed_file(db):
    plant({"a.gz": gzip.compress(b"old\n")})
    with unchanged(), fails("gzip", "compression is none"):
        write(db, "append", "a.gz", ", compression = none")


def test_append_extends_a_huge_file_in_place(db):
    plant({"a.csv": b"x\n"})
    size = 5 << 30
    os.truncate("out/a.csv", size)
    create(db, "x, dir = 'out', path = 'a.csv', if_exists = append, sync = off")
    with open("out/a.csv", "rb") as file:
        insert(db, [("new",)])
        os.remove("out/a.csv")
        file.seek(size)
        assert file.read() == b"\nnew\n"
        assert os.fstat(file.fileno()).st_blocks < 10000
    assert scalar(db, "SELECT bytes FROM fanout_files") == size + 5


def test_append_numbers_on_from_the_highest_part(db):
    old = {"part-00000": b"a\n", "part-00007": b"b\n"}
    plant(old)
    assert export(db, "x, if_exists = append, max_rows = 1", [(1,), (2,)]) == {
        **old, "part-00008": b"1\n", "part-00009": b"2\n"}


def test_numbers_go_on_past_five_digits(db):
    plant({"part-99998": b"old\n", "part-20260103": b"other\n"})
    for _ in range(2):
        found = export(db, "x, if_exists = append, max_rows = 1", [(1,), (2,)])
    assert set(found) == {f"part-{n}" for n in [*range(99998, 100003), 20260103]}
    assert export(db, "x, if_exists = replace", [(3,)]) == {
        "part-00000": b"3\n", "part-20260103": b"other\n"}


def test_replace_leaves_a_reader_the_whole_old_file(db):
    plant({"a.csv": b"other\nold\n"})
    with open("out/a.csv", "rb") as reader:
        assert write(db, "replace", "a.csv") == {"a.csv": b"x\nnew\n"}
        assert reader.read() == b"other\nold\n"


def test_replace_removes_stale_parts_and_nothing_else(db):
    arguments = "k, x, partition_by = k, max_rows = 2, if_exists = replace"
    plant({"notes.txt": b"keep", "k=b/notes.txt": b"keep", "k=b/part-00041.csv": b"stale"})
    export(db, arguments, [(k, x) for k in "ab" for x in range(5)])
    with unchanged("out/k=a"):
        found = export(db, arguments, [("b", "new")])
    assert {path: data for path, data in found.items() if not path.startswith("k=a/")} == {
        "notes.txt": b"keep", "k=b/notes.txt": b"keep", "k=b/part-00000.csv": b"x\nnew\n"}


def test_replace_applies_to_each_name_once(db):
    plant({"a": b"old\n", "b": b"old\n"})
    create(db, "x, dir = 'out', path = x, if_exists = replace, sync = off")
    db.executescript("BEGIN; INSERT INTO t VALUES ('a'), ('b'); ROLLBACK")
    for x in "aba":
        insert(db, [(x,)])
    assert files() == {"a": b"a\na\n", "b": b"b\n"}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("path, phrase", [
    ("link", "symbolic link"), ("dangling", "symbolic link"), ("through/a", "symbolic link"),
    ("folder", "directory"), ("folder/a/b", "directory"), ("pipe", "not a regular file")])
def test_only_regular_files_are_written(db, mode, path, phrase):
    plant({"out/folder/a": b"old", "elsewhere/a": b"old"}, ".")
    os.symlink("../elsewhere/a", "out/link")
    os.symlink("../elsewhere/b", "out/dangling")
    os.symlink("../elsewhere", "out/through")
    os.mkfifo("out/pipe")
    with unchanged("elsewhere"), fails(path, phrase):
        write(db, mode, path)
    assert len(os.listdir("out")) == 5


def fail_statement(db):
    with fails("overflow"):
        db.execute("INSERT INTO t SELECT i % 3, iif(i < 9000, hex(randomblob(20)), "
                   f"abs(-9223372036854775807 - i / 9000)) FROM {series(9000)}")


def stage(db):
    db.execute("BEGIN")
    db.execute(f"INSERT INTO t SELECT i % 3, hex(randomblob(20)) FROM {series(9000)}")
    assert os.listdir("out/_temporary")


def roll_back(db):
    stage(db)
    db.execute("ROLLBACK")


def close(db):
    stage(db)
    db.close()


def fail_plan(db):
    stage(db)
    db.execute("INSERT INTO t VALUES ('clash', 1), ('clash/rows.csv.gz', 1), "
               "('clash/rows-00000.csv.gz', 1)")
    with fails("clash"):
        db.execute("COMMIT")


def give_up_when_busy(db):
    reader = sqlite3.connect("data.db", isolation_level=None)
    reader.executescript("BEGIN; SELECT * FROM log")
    stage(db)
    db.execute("INSERT INTO log VALUES (1)")
    with fails("locked"):
        db.execute("COMMIT")
    db.execute("ROLLBACK")
    reader.close()


@pytest.mark.parametrize("ending", [fail_statement, roll_back, close, fail_plan, give_up_when_busy])
@pytest.mark.parametrize("rolling", ["", ", max_rows = 2000"])
@pytest.mark.parametrize("mode", ["append", "replace", "replace, prune = '*'"])
def test_export_that_does_not_commit_leaves_the_old_output_as_it_was(
        connect, mode, rolling, ending):
    db = connect("data.db", timeout=0)
    db.executescript("PRAGMA synchronous = off; CREATE TABLE log(x)")
    arguments = f"k, x, path = k || '/rows.csv.gz'{rolling}"
    assert export(db, arguments, [(0, "old"), (1, "old"), (7, "old")])
    create(db, f"{arguments}, dir = 'out', if_exists = {mode}, memory = '64KiB', sync = off")
    with unchanged():
        ending(db)


def test_drop_removes_no_published_file(db):
    create(db, "x, dir = 'out', if_exists = replace, prune = '*'")
    insert(db, [(1,)])
    db.execute("DROP TABLE t")
    assert tree() == {MARKER: b"", "part-00000": b"1\n"}
