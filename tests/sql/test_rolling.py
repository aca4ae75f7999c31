"""Numbered files: the default name, max_rows and max_bytes."""

import random

import pytest

from support import create, decoded, export, fails, files, insert, series


@pytest.mark.parametrize("arguments, name", [
    ("key, value", "part-00000"), ("a, b", "part-00000.csv"),
    ("a, b, format = text", "part-00000"), ("a, b, format = raw", "part-00000"),
    ("a, b, format = tsv", "part-00000.tsv"), ("a, b, format = excel", "part-00000.csv"),
    ("a, b, format = jsonl", "part-00000.jsonl"),
    ("a, b, compression = gzip", "part-00000.csv.gz"),
    ("key, value, compression = deflate", "part-00000.deflate"),
])
def test_default_name_follows_the_format(db, arguments, name):
    assert list(export(db, arguments, [(1, 2)])) == [name]


@pytest.mark.parametrize("path, name", [
    ("example.com.csv.gz", "example.com-00000.csv.gz"), ("example.com", "example.com-00000"),
    ("a.gz", "a-00000.gz"), ("A.CSV.GZ", "A-00000.CSV.GZ"), ("v1.csv/log", "v1.csv/log-00000"),
    ("a-00007.txt", "a-00007-00000.txt"),
])
def test_number_goes_before_the_extensions(db, path, name):
    assert list(export(db, f"x, path = '{path}', max_rows = 5", [(1,)])) == [name]


def test_each_part_has_max_rows_and_a_header(db):
    assert export(db, "x, format = csv, max_rows = 2", [(i,) for i in range(5)]) == {
        "part-00000.csv": b"x\n0\n1\n", "part-00001.csv": b"x\n2\n3\n", "part-00002.csv": b"x\n4\n"}


def test_full_last_part_is_not_followed_by_an_empty_one(db):
    assert export(db, "x, max_rows = 2", [(1,), (2,)]) == {"part-00000": b"1\n2\n"}


def test_each_name_counts_for_itself(db):
    rows = zip("ababa", range(5))
    assert export(db, "key, value, path = key, exclude = key, max_rows = 2", rows) == {
        "a-00000": b"0\n2\n", "a-00001": b"4\n", "b-00000": b"1\n3\n"}


def test_max_bytes_counts_uncompressed_bytes(db, codec):
    found = export(db, f"x, max_bytes = 30, compression = {codec}", [("123456789",)] * 10)
    assert [len(data) for data in decoded(found).values()] == [30, 30, 30, 10]


def test_max_bytes_counts_the_header(db):
    found = export(db, "name, format = csv, max_bytes = 10", [("a",), ("b",), ("c",)])
    assert list(found.values()) == [b"name\na\nb\n", b"name\nc\n"]


def test_row_larger_than_max_bytes_gets_a_part_of_its_own(db):
    found = export(db, "x, max_bytes = 4", [("too long",), ("a",), ("too long",), ("b",)])
    assert list(found.values()) == [b"too long\n", b"a\n", b"too long\n", b"b\n"]


def test_each_commit_starts_a_new_part(db):
    create(db, "x, dir = 'out', max_rows = 2, sync = off")
    insert(db, [(1,), (2,), (3,)])
    insert(db, [(4,)])
    assert files() == {"part-00000": b"1\n2\n", "part-00001": b"3\n", "part-00002": b"4\n"}
    assert db.execute("SELECT path, rows, bytes FROM fanout_files ORDER BY 1").fetchall() == [
        ("part-00000", 2, 4), ("part-00001", 1, 2), ("part-00002", 1, 2)]


def test_rollback_uses_up_no_number(db):
    create(db, "x, dir = 'out', max_rows = 1, sync = off")
    db.executescript("""
        INSERT INTO t VALUES (1);
        BEGIN; INSERT INTO t VALUES (2), (3); ROLLBACK;
        INSERT INTO t VALUES (4)""")
    assert files() == {"part-00000": b"1\n", "part-00001": b"4\n"}


def test_failed_statement_reopens_the_part_that_it_filled(db):
    create(db, "x, dir = 'out', max_rows = 2, sync = off")
    db.executescript("BEGIN; INSERT INTO t VALUES (1)")
    with fails("overflow"):
        db.execute(f"INSERT INTO t SELECT abs(-9223372036854775802 - i) FROM {series(9)}")
    insert(db, [(2,), (3,)])
    db.execute("COMMIT")
    assert files() == {"part-00000": b"1\n2\n", "part-00001": b"3\n"}


def roll(rows, max_rows, max_bytes):
    parts = {}
    for key, line in rows:
        own = parts.setdefault(key, [[]])
        size = sum(len(each) + 1 for each in own[-1] + [line])
        if own[-1] and (len(own[-1]) == max_rows or size > max_bytes):
            own.append([])
        own[-1].append(line)
    return {f"{key}-{number:05}.gz": "".join(line + "\n" for line in part).encode()
            for key, own in parts.items() for number, part in enumerate(own)}


@pytest.mark.parametrize("seed", range(6))
def test_rolling_follows_savepoints(db, seed):
    chance = random.Random(seed)
    create(db, "k, x, dir = 'out', path = k || '.gz', exclude = k, max_rows = 40, "
               "max_bytes = 90000, format = text, memory = '64KiB', sync = off")
    rows, marks = [], []
    db.execute("BEGIN")
    for _ in range(80):
        action = chance.choice(["insert", "insert", "save", "undo", "release"])
        if action == "save":
            db.execute("SAVEPOINT s")
            marks.append(len(rows))
        elif action == "undo" and marks:
            db.execute("ROLLBACK TO s")
            del rows[marks[-1]:]
        elif action == "release" and marks:
            db.execute("RELEASE s")
            marks.pop()
        else:
            new = [(chance.choice("abc"), chance.randbytes(chance.randrange(2200)).hex())
                   for _ in range(chance.randrange(1, 50))]
            insert(db, new)
            rows += new
    db.execute("COMMIT")
    assert decoded(files()) == roll(rows, 40, 90000)


def test_parts_count_towards_max_files(db):
    with fails("max_files"):
        export(db, "x, max_rows = 1, max_files = 3", [(i,) for i in range(4)])


@pytest.mark.parametrize("option", ["max_rows", "max_bytes"])
def test_limit_of_zero_is_refused(db, option):
    with fails(option):
        create(db, f"x, dir = 'out', {option} = 0")
