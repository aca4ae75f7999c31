"""fanout_ledger, which records a commit in the database that the same transaction changed."""

import os
import shutil
import zlib
from pathlib import Path

import pytest

from disk import unchanged
from support import create, fails, files, insert, scalar

TABLE = "x, dir = 'out', path = 'archive', if_exists = append, sync = off"


@pytest.fixture(params=["delete", "wal", "attached"])
def queue(request, connect):
    """A connection that has the table `queue` in the file queue.db, and the fanout table t."""
    attached = request.param == "attached"
    db = connect("main.db" if attached else "queue.db")
    schema = "side" if attached else "main"
    if attached:
        db.executescript("CREATE TABLE untouched(x); ATTACH 'queue.db' AS side")
    else:
        db.execute(f"PRAGMA journal_mode = {request.param}")
    db.executescript(f"PRAGMA {schema}.synchronous = off; CREATE TABLE {schema}.queue(x)")
    create(db, TABLE)
    return db


def archive(db, rows, table="t"):
    insert(db, [(row,) for row in rows], "queue")
    db.execute("BEGIN")
    db.execute(f"INSERT INTO {table} SELECT x FROM queue")
    db.execute("DELETE FROM queue WHERE x NOT NULL")
    db.execute("COMMIT")


def ledgers(db):
    """The files that have a ledger."""
    return [os.path.basename(path) for _, schema, path in db.execute("PRAGMA database_list")
            if scalar(db, f"SELECT count(*) FROM {schema}.sqlite_master "
                          "WHERE name = 'fanout_ledger'")]


def test_ledger_is_in_the_database_that_changed(queue):
    archive(queue, [1, 2])
    assert files() == {"archive": b"1\n2\n"}
    assert scalar(queue, "SELECT count(*) FROM queue") == 0
    assert ledgers(queue) == ["queue.db"]
    assert scalar(queue, "PRAGMA integrity_check") == "ok"


def test_ledger_leaves_the_applications_counters_alone(queue):
    for first in [40, 50]:  # the first commit creates the ledger
        total = queue.total_changes
        queue.execute("BEGIN")
        queue.execute("INSERT INTO t VALUES (1)")
        queue.execute("INSERT INTO queue(rowid) VALUES (?), (?), (?)", range(first, first + 3))
        queue.execute("COMMIT")
        assert queue.execute("SELECT changes(), last_insert_rowid()").fetchone() == (3, first + 2)
        assert queue.total_changes == total + 4


def test_trigger_in_autocommit_is_recorded_and_leaves_the_counters_alone(queue):
    queue.execute("CREATE TEMP TRIGGER audit AFTER INSERT ON queue "
                  "BEGIN INSERT INTO t VALUES (new.x); END")
    for first in [40, 50]:
        cursor = queue.execute("INSERT INTO queue(rowid, x) VALUES (?1, 'a'), (?1 + 1, 'b')",
                               (first,))
        assert (cursor.rowcount, cursor.lastrowid) == (2, first + 1)
    assert files() == {"archive": b"a\nb\na\nb\n"}
    assert ledgers(queue) == ["queue.db"]


def test_ledger_can_be_created_while_a_query_is_open(queue):
    queue.execute("INSERT INTO queue VALUES (1), (2), (3)")
    for rowid, x in queue.execute("SELECT rowid, x FROM queue"):
        queue.execute("BEGIN")
        queue.execute("INSERT INTO t VALUES (?)", (x,))
        queue.execute("DELETE FROM queue WHERE rowid = ?", (rowid,))
        queue.execute("COMMIT")
    assert files() == {"archive": b"1\n2\n3\n"}


def record_size(db):
    return int.from_bytes(scalar(db, "SELECT commits FROM fanout_ledger")[:4], "little")


@pytest.mark.parametrize("directories", ["one", "many", "many, then removed"])
def test_ledger_does_not_grow(queue, directories):
    sizes = []
    for number in range(120):
        directory = "out" if directories == "one" else f"out/{number:03}"
        create(queue, f"x, dir = '{directory}', path = 'a', if_exists = append, sync = off", "u")
        archive(queue, [number], "u")
        queue.execute("DROP TABLE u")
        if directories.endswith("removed"):
            shutil.rmtree(directory)
        sizes.append(record_size(queue))
    assert max(sizes[60:]) < 1.1 * max(sizes[:30])
    assert scalar(queue, "SELECT count(*) FROM fanout_ledger") == 1


def test_one_transaction_may_write_many_directories(queue):
    for number in range(40):
        create(queue, f"x, dir = 'out/{number}', sync = off", f"t{number}")
    queue.executescript("BEGIN; INSERT INTO queue VALUES (1);"
                        + "".join(f"INSERT INTO t{n} VALUES ({n});" for n in range(40)) + "COMMIT")
    for number in range(40):
        assert files(f"out/{number}") == {"part-00000": b"%d\n" % number}


@pytest.mark.parametrize("script", [
    "INSERT INTO t SELECT x FROM queue",
    "BEGIN; INSERT INTO t SELECT x FROM queue; COMMIT",
    "BEGIN; CREATE TEMP TABLE work AS SELECT x FROM queue; INSERT INTO t SELECT * FROM work; END"])
def test_transaction_that_only_reads_never_writes(queue, script):
    def databases():
        return {path.name: path.read_bytes() for path in Path().glob("*.db*")
                if not path.name.endswith("-shm")}

    queue.execute("INSERT INTO queue VALUES (1)")
    before = databases()
    queue.executescript(script)
    assert databases() == before
    assert files() == {"archive": b"1\n"}


def test_export_works_from_a_read_only_database_beside_a_writer(queue, connect):
    archive(queue, [1])
    queue.executescript("INSERT INTO queue VALUES (2); BEGIN; INSERT INTO queue VALUES (3)")
    reader = connect("file:queue.db?mode=ro", uri=True)
    create(reader, TABLE)
    reader.execute("INSERT INTO t SELECT x FROM queue")
    assert files() == {"archive": b"1\n2\n"}


def test_no_ledger_is_made_when_it_is_off(queue):
    create(queue, f"{TABLE}, ledger = off", "u")
    archive(queue, [1], "u")
    assert (ledgers(queue), files()) == ([], {"archive": b"1\n"})


def test_no_ledger_is_made_in_memory(db):
    db.execute("CREATE TABLE queue(x)")
    create(db, TABLE)
    archive(db, [1])
    assert (ledgers(db), files()) == ([], {"archive": b"1\n"})


def test_no_ledger_is_made_when_no_file_is_committed(queue):
    queue.executescript("""
        BEGIN; INSERT INTO queue VALUES (1), (2);
        SAVEPOINT s; INSERT INTO t VALUES (1); ROLLBACK TO s; COMMIT""")
    assert ledgers(queue) == []


def test_refused_commit_keeps_the_rows_in_the_database(queue):
    create(queue, "x, dir = 'out', path = x", "u")
    with fails("a directory"):
        archive(queue, ["a", "a/b"], "u")
    assert scalar(queue, "SELECT count(*) FROM queue") == 2
    assert ledgers(queue) == [] and not os.path.exists("out")


@pytest.mark.parametrize("change", ["DROP TABLE fanout_ledger", "DELETE FROM fanout_ledger",
                                    "VACUUM"])
def test_ledger_survives_maintenance(queue, change):
    archive(queue, [1])
    queue.execute(change)
    archive(queue, [2])
    archive(queue, [3])
    assert files() == {"archive": b"1\n2\n3\n"}
    assert scalar(queue, "SELECT count(*) FROM fanout_ledger") == 1


def test_making_the_row_again_leaves_the_last_rowid_alone(queue):
    archive(queue, [1])
    queue.executescript("DELETE FROM fanout_ledger; BEGIN; INSERT INTO t VALUES (1);"
                        "INSERT INTO queue(rowid) VALUES (8), (9); COMMIT")
    assert scalar(queue, "SELECT last_insert_rowid()") == 9


def flip_a_bit(blob):
    return blob[:30] + bytes([blob[30] ^ 1]) + blob[31:]


def from_the_future(blob):
    record = b"\x0dfanout_ledger\0\x02"
    record += zlib.crc32(record).to_bytes(4, "little")
    return (len(record).to_bytes(4, "little") + record).ljust(len(blob), b"\0")


@pytest.mark.parametrize("damage, phrase", [
    (flip_a_bit, "damaged"), (lambda blob: blob[:20], "damaged"), (lambda blob: None, "damaged"),
    (lambda blob: "some text", "damaged"), (from_the_future, "needs a newer")])
def test_unreadable_ledger_fails_the_commit_until_it_is_dropped(queue, damage, phrase):
    archive(queue, [1])
    blob = damage(scalar(queue, "SELECT commits FROM fanout_ledger"))
    queue.execute("UPDATE fanout_ledger SET commits = ?", (blob,))
    with unchanged(), fails("fanout_ledger", phrase):
        archive(queue, [2])
    assert scalar(queue, "SELECT commits FROM fanout_ledger") == blob
    queue.execute("DROP TABLE fanout_ledger")
    archive(queue, [3])
    assert files() == {"archive": b"1\n2\n3\n"}


def test_applications_own_table_of_that_name_is_not_touched(connect):
    db = connect("queue.db")
    db.executescript("CREATE TABLE queue(x); CREATE TABLE fanout_ledger AS SELECT 'mine' AS note")
    create(db, TABLE)
    with fails("fanout_ledger"):
        archive(db, [1])
    assert db.execute("SELECT * FROM fanout_ledger, queue").fetchall() == [("mine", 1)]
