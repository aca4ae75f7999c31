"""In a long run a background thread encodes the rows. Nothing that a user can see may change."""

import contextlib
import os
import resource
import sqlite3

import pytest

from support import create, fails, files, scalar, series

ROWS = 60000
VALUES = ("i % 7, iif(i % 11, i / 8.0, NULL), iif(i % 5, 'a \"é\", ' || i, zeroblob(i % 40)), "
          "iif(i % 9973, '', hex(zeroblob(100000)))")


def lines(numbers):
    return "".join(f"{number}\n" for number in numbers).encode()


@contextlib.contextmanager
def file_size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("options", [
    "path = k || '.csv'",
    "path = k || '.jsonl'",
    "path = k || '.csv.gz', max_rows = 3000",
    "partition_by = k, format = excel, max_bytes = '100KB'",
])
def test_threads_do_not_change_the_bytes(db, options):
    for threads in range(3):
        create(db, f"k, x, y, z, dir = 'out{threads}', threads = {threads}, {options}",
               f"t{threads}")
        db.execute(f"INSERT INTO t{threads} SELECT {VALUES} FROM {series(ROWS)}")
    assert len(files("out0")) >= 7
    assert files("out0") == files("out1") == files("out2")


@pytest.mark.parametrize("options, bad, message", [
    ("path = 'a.jsonl'", "CAST(x'ff' AS TEXT)", "UTF-8"),
    ("path = 'a.csv', quote = none", "'a,b'", "quote = none"),
    ("path = iif(x = 'bad', '../a', 'a')", "'bad'", "'..'"),
    ("path = iif(x = 'bad', 'b', 'a'), max_files = 1", "'bad'", "max_files"),
])
def test_a_bad_last_row_fails_its_own_statement(db, options, bad, message):
    create(db, f"x, dir = 'out', threads = 1, {options}")
    db.execute("BEGIN")
    db.execute(f"INSERT INTO t SELECT i FROM {series(ROWS)}")
    with fails(message):
        db.execute(f"INSERT INTO t SELECT iif(i < {ROWS}, i, {bad}) FROM {series(ROWS)}")
    assert scalar(db, "SELECT sum(rows) FROM fanout_files") == ROWS
    db.execute("COMMIT")
    (written,) = files().values()
    assert written.count(b"\n") == ROWS + written.startswith(b"x\n")


def test_fanout_files_counts_rows_that_are_on_their_way(db):
    create(db, "x, dir = 'out', path = 'a', threads = 1")
    db.execute("BEGIN")
    db.executemany("INSERT INTO t VALUES (?)", ((i,) for i in range(ROWS)))
    assert scalar(db, "SELECT rows FROM fanout_files") == ROWS


@pytest.mark.parametrize("roll_back", [False, True])
def test_rows_that_were_accepted_outlast_a_failing_disk(db, roll_back):
    create(db, "x, dir = 'out', path = 'a', threads = 1, memory = '1MiB'")
    db.execute("BEGIN")
    accepted = 0
    with file_size_limit(1000):
        with pytest.raises(sqlite3.Error, match="too large"):
            for accepted in range(2000000):
                db.execute("INSERT INTO t VALUES (?)", (accepted,))
        db.execute("SAVEPOINT s")
    db.execute("INSERT INTO t VALUES (?)", (accepted,))
    if roll_back:
        db.execute("ROLLBACK TO s")
    db.execute("COMMIT")
    assert files() == {"a": lines(range(accepted + (not roll_back)))}


def test_a_small_append_makes_its_file_again_if_that_has_gone(db):
    create(db, "x, dir = 'out', path = 'a.csv'")
    db.execute("INSERT INTO t VALUES (1)")
    db.execute("BEGIN")
    db.execute("INSERT INTO t VALUES (2)")
    os.remove("out/a.csv")
    db.execute("COMMIT")
    assert files() == {"a.csv": b"x\n2\n"}
