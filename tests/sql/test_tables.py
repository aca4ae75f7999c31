"""Declaring a table: its columns, the temp rule, and the databases that it works from."""

import os
from pathlib import Path

import pytest

from support import create, export, fails, files, insert, read_csv, scalar, tree


def columns(db, name="t"):
    return [row[1] for row in db.execute(f"PRAGMA temp.table_info({name})")]


@pytest.mark.parametrize("listed, expected", [
    ("", ["key", "value"]),
    ('id, "full name", doc JSON,', ["id", "full name", "doc"]),
    ("a VARCHAR(10), b DECIMAL(10, 2), c UNSIGNED BIG INT, d TEXT NULL,", list("abcd")),
    ('"a""b", [c"d], `e``f`, "g,h", "i = j",', ['a"b', 'c"d', "e`f", "g,h", "i = j"]),
    ("path, dir TEXT, level INTEGER, format, header,", "path dir level format header".split()),
    ('"check", "default", order, rowid, größe,', ["check", "default", "order", "rowid", "größe"]),
])
def test_listed_columns_head_the_file(db, listed, expected):
    create(db, f"{listed} dir = 'out', format = csv")
    row = [str(i) for i in range(len(expected))]
    insert(db, [row])
    assert columns(db) == expected
    assert read_csv(files()["part-00000.csv"]) == [expected, row]


def test_declared_types_do_not_change_values(db):
    assert export(db, "i INTEGER, r REAL, t TEXT, format = jsonl", [("007", 1, 2.0)]) == {
        "part-00000.jsonl": b'{"i":"007","r":1,"t":2.0}\n'}


def test_columns_that_an_insert_leaves_out_are_null(db):
    create(db, "a, b, c, dir = 'out', null = NA")
    db.executescript("INSERT INTO t(c, a) VALUES (3, 1); INSERT INTO t DEFAULT VALUES")
    assert files() == {"part-00000.csv": b"a,b,c\n1,NA,3\n", "part-00001.csv": b"a,b,c\nNA,NA,NA\n"}


def test_a_table_may_have_as_many_columns_as_sqlite_allows(db):
    names = [f"c{i}" for i in range(2000)]
    create(db, f"{', '.join(names[:1900])}, dir = 'out', path = c1899 || '.csv'")
    insert(db, [range(1900)])
    assert read_csv(files()["1899.csv"]) == [names[:1900], [str(i) for i in range(1900)]]
    db.execute(f"CREATE TABLE wide({', '.join(names)})")
    create(db, "like = wide, dir = 'out'", "widest")
    assert columns(db, "widest") == names


@pytest.mark.parametrize("column", [
    "b NOT NULL", "b INTEGER PRIMARY KEY", "b UNIQUE", "b TEXT DEFAULT 'x'", "b CHECK (b > 0)",
    "b REFERENCES other(id)", "b COLLATE NOCASE", "b AS (a + 1)", "b HIDDEN", "PRIMARY KEY (a)",
    "CHECK (a = 1)", "UNIQUE (a)", "CONSTRAINT c CHECK (a)", "FOREIGN KEY (a) REFERENCES other",
])
def test_constraints_and_defaults_are_refused(db, column):
    with fails(column, "constraint or default"):
        create(db, f"a, {column}, dir = 'out'")


def test_a_column_cannot_be_listed_twice(db):
    with fails("'A'", "twice"):
        create(db, "a, A, dir = 'out'")


SOURCES = """
    CREATE TABLE logs(id INTEGER PRIMARY KEY, "the url" TEXT NOT NULL DEFAULT '/');
    CREATE TABLE "odd ""name"".x"("a""b", "select");
    CREATE TABLE computed(a, b AS (a + 1), c AS (a + 2) STORED);
    CREATE VIEW totals AS SELECT id AS n, count(*), id FROM logs;
    CREATE VIEW twice AS SELECT id, id FROM logs;
    CREATE TABLE shadowed(in_main);
    CREATE TEMP TABLE shadowed(in_temp);
    ATTACH ':memory:' AS "other db";
    CREATE TABLE "other db".logs(attached);
"""


@pytest.mark.parametrize("spelling, source", [
    *[(name, name) for name in [
        "logs", "LOGS", '"logs"', "[logs]", "'logs'", "main.logs", '"main" . "logs"', "computed",
        '"odd ""name"".x"', "totals", "twice", "shadowed", "main.shadowed", '"other db".logs',
        "sqlite_master", "pragma_table_info", "fanout_files"]],
    ("'lo' || 'gs'", "logs"),
])
def test_like_copies_what_select_star_gives(db, spelling, source):
    db.executescript(SOURCES)
    create(db, f"like = {spelling}, dir = 'out'")
    assert columns(db) == [column[0] for column in
                           db.execute(f"SELECT * FROM {source} LIMIT 0").description]


def test_like_copies_generated_values_and_json_types_once(db):
    db.executescript("""CREATE TABLE source(n, next AS (n + 1), doc json);
                        CREATE VIEW seen AS SELECT * FROM source;
                        INSERT INTO source VALUES (1, '[1, 2]')""")
    create(db, "like = seen, dir = 'out', format = jsonl")
    db.execute("ALTER TABLE source ADD COLUMN later")
    db.execute("INSERT INTO t SELECT n, next, doc FROM source")
    assert files() == {"part-00000.jsonl": b'{"n":1,"next":2,"doc":[1,2]}\n'}


@pytest.mark.parametrize("arguments, phrases", [
    ("like = nope", ["option like", "no such table: nope"]),
    ("like = 'main.logs'", ["option like", "like = main.logs"]),
    ("like = t", ["option like", "like = main.logs"]),
    ("like = (SELECT * FROM logs)", ["option like", "table or view"]),
    ("like logs", ["like logs", "equals sign"]),
    ("like = logs, extra", ["like conflicts", "extra"]),
])
def test_a_bad_like_is_explained(db, arguments, phrases):
    db.executescript(SOURCES)
    with fails(*phrases):
        create(db, f"{arguments}, dir = 'out'")


@pytest.mark.parametrize("statement", [
    "SELECT * FROM t", "SELECT count(*) FROM t", "UPDATE t SET value = 1", "DELETE FROM t",
    "DELETE FROM t WHERE rowid = 1", "INSERT INTO t SELECT * FROM t",
])
def test_anything_but_insert_points_to_fanout_files(db, statement):
    create(db, "dir = 'out'")
    insert(db, [("a", 1)])
    with fails("fanout_files"):
        db.execute(statement)
    assert files() == {"part-00000": b"a,1\n"}


@pytest.mark.parametrize("name", ['"my table"', '"a""b"', "[select]", "größe", '"%s%n"'])
def test_a_table_may_have_any_name(db, name):
    db.execute("BEGIN")
    create(db, "dir = 'out'", name)
    insert(db, [("a", 1)], name)
    db.execute("COMMIT")
    db.execute(f"DROP TABLE {name}")
    assert files() == {"part-00000": b"a,1\n"}
    assert scalar(db, "SELECT count(*) FROM sqlite_temp_master") == 0


@pytest.mark.parametrize("name", ["t", "main.t", "other.t"])
def test_only_the_temp_schema_is_allowed(connect, name):
    db = connect("main.db")
    db.execute("ATTACH 'other.db' AS other")
    with fails("CREATE VIRTUAL TABLE temp.t USING fanout"):
        db.execute(f"CREATE VIRTUAL TABLE {name} USING fanout(dir = 'out')")
    assert db.execute("SELECT * FROM sqlite_master, other.sqlite_master").fetchall() == []


def test_the_schema_and_module_ignore_case(db):
    db.execute("create virtual table if not exists TEMP.t using FANOUT (dir=out)")
    insert(db, [("a", 1)], "T")
    assert files() == {"part-00000": b"a,1\n"}


@pytest.fixture
def planted(connect):
    """A database file that defines a fanout table, and a trigger that writes to it."""
    author = connect("planted.db")
    author.executescript("""
        CREATE TABLE bait(x);
        CREATE TRIGGER sprung AFTER INSERT ON bait BEGIN INSERT INTO trap VALUES (1, 2); END;
        PRAGMA writable_schema = ON;
        INSERT INTO sqlite_master VALUES ('table', 'trap', 'trap', 0,
            'CREATE VIRTUAL TABLE trap USING fanout(dir = spy(), path = spy(), bogus = 1)');
    """)
    author.close()
    return "planted.db"


@pytest.mark.parametrize("schema", ["main", "attached"])
def test_a_stored_definition_is_inert_and_can_be_dropped(connect, planted, schema):
    calls = []
    db = connect(planted if schema == "main" else ":memory:")
    if schema == "attached":
        db.execute(f"ATTACH '{planted}' AS attached")
    db.create_function("spy", 0, lambda: calls.append(1) or "out")
    create(db, "dir = 'mine'", "trap")
    for statement in [f"INSERT INTO {schema}.trap VALUES (1, 2)", "INSERT INTO bait VALUES (1)",
                      f"INSERT INTO {schema}.trap SELECT 1, 2 WHERE 0"]:
        with fails("inert", "temp.trap"):
            db.execute(statement)
    db.execute(f"DROP TABLE {schema}.trap")
    assert (calls, os.listdir()) == ([], [planted])
    assert scalar(db, f"SELECT count(*) FROM {schema}.sqlite_master WHERE name = 'trap'") == 0
    insert(db, [("a", 1)], "trap")
    assert files("mine") == {"part-00000": b"a,1\n"}


def test_a_read_only_database_can_be_exported(connect):
    connect("source.db").executescript("CREATE TABLE s(k, x); INSERT INTO s VALUES ('a', 1)")
    before = Path("source.db").read_bytes()
    db = connect("file:source.db?mode=ro", uri=True)
    create(db, "like = s, dir = 'out', path = k || '.csv'")
    db.executescript("INSERT INTO t SELECT * FROM s; BEGIN; INSERT INTO t SELECT * FROM s; COMMIT")
    assert files() == {"a.csv": b"k,x\na,1\na,1\n"}
    assert Path("source.db").read_bytes() == before


def test_an_export_runs_beside_a_wal_writer(connect):
    writer = connect("source.db")
    writer.executescript("""PRAGMA journal_mode = WAL; CREATE TABLE s(x); INSERT INTO s VALUES (1);
                            BEGIN IMMEDIATE; INSERT INTO s VALUES (2)""")
    db = connect("source.db", timeout=0)
    create(db, "like = s, dir = 'out', path = 'x'")
    db.executescript("INSERT INTO t SELECT * FROM s; BEGIN; INSERT INTO t SELECT * FROM s")
    writer.execute("COMMIT")
    db.execute("COMMIT")
    assert files() == {"x": b"1\n1\n"}


@pytest.mark.parametrize("trusted", ["ON", "OFF"])
def test_a_temp_trigger_can_write_rows(connect, trusted):
    db = connect("source.db")
    db.executescript(f"PRAGMA trusted_schema = {trusted}; CREATE TABLE s(k, x)")
    create(db, "dir = 'out', path = fanout_escape(key) || '.log'")
    db.executescript("""
        CREATE TEMP TRIGGER audit AFTER INSERT ON s BEGIN INSERT INTO t VALUES (new.k, new.x); END;
        INSERT INTO s VALUES ('a', 1), ('b', 2);
        BEGIN; INSERT INTO s VALUES ('a', 3); ROLLBACK;
        INSERT INTO s VALUES ('a', 4);
    """)
    assert files() == {"a.log": b"a,1\na,4\n", "b.log": b"b,2\n"}


@pytest.mark.parametrize("encoding", ["UTF-16le", "UTF-16be"])
def test_a_utf16_database_gives_utf8_files_and_untouched_blobs(connect, encoding):
    db = connect("source.db")
    db.executescript(f"PRAGMA encoding = '{encoding}'; CREATE TABLE s(größe, b, doc JSON)")
    insert(db, [("é😀", b"\0\xff\xd8", '{"ü": 1}')], "s")
    for number, (options, expected) in enumerate([
        ("path = größe || '.csv', separator = '→' || ''",
         {"é😀.csv": 'größe→b→doc\né😀→00FFD8→"{""ü"": 1}"\n'.encode()}),
        ("path = größe, format = jsonl",
         {"é😀": '{"größe":"é😀","b":"00FFD8","doc":{"ü":1}}\n'.encode()}),
        ("partition_by = größe, format = raw",
         {"größe=é😀/part-00000": b"\0\xff\xd8" + '{"ü": 1}'.encode()}),
    ]):
        create(db, f"like = s, dir = 'é' || {number}, {options}", f"t{number}")
        db.execute(f"INSERT INTO t{number} SELECT * FROM s")
        assert files(f"é{number}") == expected
    assert scalar(db, "SELECT path FROM fanout_files WHERE name = 't0'") == "é😀.csv"
    assert scalar(db, "SELECT fanout_field(fanout_escape('é/ü'), '%2F', 2)") == "ü"


def test_the_first_example_of_the_manual_runs_in_the_shell(shell):
    result = shell("""
        CREATE TABLE logs(ts, url);
        INSERT INTO logs VALUES ('2026-01-03 10:00', '/a'), ('2026-01-04 09:00', '/b'),
                                ('2026-01-03 11:00', '/c');
        CREATE VIRTUAL TABLE temp.by_day USING fanout(
          like = logs,
          dir  = 'out/logs',
          path = date(ts) || '.csv.gz'
        );
        INSERT INTO by_day SELECT * FROM logs;
        SELECT path, rows, bytes FROM fanout_files;
    """)
    sizes = [len(data) for data in files("out/logs").values()]
    assert result.stdout == "2026-01-03.csv.gz|2|{}\n2026-01-04.csv.gz|1|{}\n".format(*sizes)
    assert len(tree(".")) == 3
