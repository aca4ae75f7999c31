"""Connections, threads and processes that write to one directory at the same time."""

import contextlib
import fcntl
import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import support
from disk import plant
from processes import PATIENCE, run_together, staged, wait_until
from support import create, decoded, fails, files, insert, read_csv, scalar, series, tree

WRITERS = 8
ROUNDS = 25
NAMES = ["a.csv", "a.csv.gz", "sub/b.csv", "sub/b.csv.gz"]
SHARED = "name, writer, round, exclude = name, path = name, if_exists = append, sync = off"
APPEND = "x, dir = 'out', path = 'log', if_exists = append, sync = off"


def table(directory="out", name="t"):
    return f"CREATE VIRTUAL TABLE temp.{name} USING fanout({SHARED}, dir = '{directory}');\n"


def rows(writer, number, name="t"):
    values = ", ".join(f"('{path}', {writer}, {number})" for path in NAMES)
    return f"INSERT INTO {name} VALUES {values};\n"


def check_every_row_once(directory="out"):
    """Returns the rows, which all files must have in the same order, as commits take turns."""
    found = decoded(files(directory))
    assert list(found) == NAMES
    assert len(set(found.values())) == 1
    header, *lines = read_csv(found["a.csv"])
    assert header == ["writer", "round"]
    written = [(int(writer), int(number)) for writer, number in lines]
    assert sorted(written, key=lambda row: row[0]) == [
        (writer, number) for writer in range(WRITERS) for number in range(ROUNDS)]
    return written


def test_processes_append_to_the_same_files():
    run_together(table() + "".join(rows(writer, number) for number in range(ROUNDS))
                 for writer in range(WRITERS))
    check_every_row_once()


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_processes_append_while_they_read_and_change_one_database(connect, journal):
    db = connect("shared.db")
    db.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE done(writer, round)")

    def transaction(writer, number):
        if writer % 2:
            return f"BEGIN; SELECT count(*) FROM done; {rows(writer, number)} COMMIT;\n"
        return (f"BEGIN IMMEDIATE; {rows(writer, number)}"
                f"INSERT INTO done VALUES ({writer}, {number}); COMMIT;\n")

    run_together((f".timeout 60000\nPRAGMA synchronous = off; {table()}"
                  + "".join(transaction(writer, number) for number in range(ROUNDS))
                  for writer in range(WRITERS)), "shared.db")
    changers = [row for row in check_every_row_once() if row[0] % 2 == 0]
    assert db.execute("SELECT * FROM done ORDER BY rowid").fetchall() == changers


def test_processes_that_write_two_directories_in_opposite_orders_do_not_deadlock():
    def script(writer):
        order = ["one", "two"] if writer % 2 else ["two", "one"]
        return "".join(table(name, name) for name in order) + "".join(
            f"BEGIN; {''.join(rows(writer, number, name) for name in order)} COMMIT;\n"
            for number in range(ROUNDS))

    run_together(map(script, range(WRITERS)))
    assert check_every_row_once("one") == check_every_row_once("two")


def test_threads_with_a_connection_each_append_while_others_roll_back():
    def work(writer):
        with contextlib.closing(support.connect()) as db:
            create(db, f"{SHARED}, dir = 'new/out', memory = '64KiB'")
            for number in range(ROUNDS):
                db.executescript("BEGIN; INSERT INTO t VALUES ('a.csv', zeroblob(50000), 0);"
                                 f"ROLLBACK; {rows(writer, number)}")

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(work, range(WRITERS)))
    check_every_row_once("new/out")


def test_processes_get_different_part_numbers():
    run_together("CREATE VIRTUAL TABLE temp.t USING fanout(x, dir = 'out', if_exists = append, "
                 "sync = off);" + "".join(f"INSERT INTO t VALUES ({x});"
                                          for x in range(writer, 80, WRITERS))
                 for writer in range(WRITERS))
    found = files()
    assert list(found) == [f"part-{number:05}" for number in range(80)]
    assert sorted(map(int, found.values())) == list(range(80))


def test_of_writers_that_race_for_a_new_file_one_wins():
    ready = threading.Barrier(WRITERS, timeout=PATIENCE)

    def work(writer):
        with contextlib.closing(support.connect()) as db:
            create(db, "x, dir = 'out', path = 'prize', sync = off")
            db.executescript(f"BEGIN; INSERT INTO t VALUES ({writer})")
            ready.wait()
            try:
                db.execute("COMMIT")
            except sqlite3.Error as error:
                assert "already exists" in str(error)
                return b""
            return b"%d\n" % writer

    with ThreadPoolExecutor(WRITERS) as pool:
        winners = b"".join(pool.map(work, range(WRITERS)))
    assert files() == {"prize": winners}


def test_living_writers_staging_survives_other_commits_and_recovery(connect):
    slow, quick = connect(), connect()
    create(slow, f"{APPEND}, memory = '64KiB'")
    create(quick, APPEND)
    slow.executescript(f"BEGIN; INSERT INTO t SELECT i FROM {series(50000)}")
    assert staged()
    insert(quick, [(0,)])
    assert scalar(quick, "SELECT fanout_recover('out', 'rollback')") == "clean"
    slow.execute("COMMIT")
    assert files()["log"].split() == [b"%d" % i for i in range(50001)]


@contextlib.contextmanager
def another_commit_under_way():
    plant({"_temporary/lock": b""})
    with open("out/_temporary/lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@pytest.mark.parametrize("change", ["", "INSERT INTO done VALUES (1)"])
def test_wait_ends_in_busy_and_the_commit_can_be_retried(connect, change):
    db = connect("data.db", timeout=0.05)
    db.execute("CREATE TABLE done(x)")
    create(db, APPEND)
    with another_commit_under_way():
        db.executescript(f"BEGIN; INSERT INTO t VALUES (1); {change}")
        for x in [2, 3]:
            with fails("locked by another commit", "50 ms") as caught:
                db.execute("COMMIT")
            assert caught.value.sqlite_errorcode == sqlite3.SQLITE_BUSY
            assert db.in_transaction and not os.path.exists("out/log")
            insert(db, [(x,)])
    db.execute("COMMIT")
    assert files() == {"log": b"1\n2\n3\n"}
    assert scalar(db, "SELECT count(*) FROM done") == bool(change)


def test_busy_insert_in_autocommit_is_undone(connect):
    db = connect(timeout=0.02)
    create(db, APPEND)
    with another_commit_under_way(), fails("locked by another commit"):
        db.execute("INSERT INTO t VALUES (1)")
    db.execute("INSERT INTO t VALUES (2)")
    assert files() == {"log": b"2\n"}


def test_commit_waits_for_its_turn(connect):
    db = connect(timeout=PATIENCE, check_same_thread=False)
    create(db, APPEND)
    with ThreadPoolExecutor() as pool:
        with another_commit_under_way():
            commit = pool.submit(db.execute, "INSERT INTO t VALUES (2)")
            wait_until(staged)
            plant({"log": b"1\n"})
        commit.result()
    assert files() == {"log": b"1\n2\n"}


def test_wait_can_be_interrupted(connect):
    db = connect(timeout=10 * PATIENCE, check_same_thread=False)
    create(db, APPEND)
    with ThreadPoolExecutor() as pool, another_commit_under_way():
        commit = pool.submit(db.execute, "INSERT INTO t VALUES (1)")
        wait_until(staged)
        db.interrupt()
        with fails("interrupted"):
            commit.result(PATIENCE)
    assert list(tree()) == ["_temporary/lock"]


def test_writer_that_waits_for_a_reader_does_not_keep_it_from_the_directory(connect):
    writer = connect("data.db", timeout=PATIENCE, check_same_thread=False)
    writer.executescript("CREATE TABLE queue(x); INSERT INTO queue VALUES ('read')")
    reader = connect("data.db", timeout=PATIENCE / 2)
    create(writer, APPEND)
    create(reader, APPEND)
    reader.executescript("BEGIN; INSERT INTO t SELECT x FROM queue")
    writer.executescript("BEGIN; INSERT INTO t VALUES ('written'); DELETE FROM queue")
    with ThreadPoolExecutor() as pool:
        commit = pool.submit(writer.execute, "COMMIT")
        wait_until(staged)
        reader.execute("COMMIT")
        commit.result()
    assert files() == {"log": b"read\nwritten\n"}


def test_commit_that_found_the_database_busy_does_not_hold_the_directory(connect):
    writer, reader = connect("data.db", timeout=0.02), connect("data.db", timeout=0.02)
    writer.execute("CREATE TABLE queue(x)")
    create(writer, APPEND)
    create(reader, APPEND)
    reader.executescript("BEGIN; SELECT * FROM queue; INSERT INTO t VALUES (1)")
    writer.executescript("BEGIN; INSERT INTO t VALUES (2); INSERT INTO queue VALUES (2)")
    with fails("locked"):
        writer.execute("COMMIT")
    reader.execute("COMMIT")
    writer.execute("COMMIT")
    assert files() == {"log": b"1\n2\n"}
