"""The promises on routing, memory, gzip size, single rows, savepoints and small commits."""

from dataclasses import replace
from functools import partial
from typing import Iterator

from rig.cases import Case, Lineup, memory_as_promised, memory_under, size_within, time_within
from rig.entries import (BY_DAY, BY_DAY_GZIP, BY_TENANT, BY_USER, FLAT, TENFOLD, Maker, Script,
                         case, create, export, log_for_tenfold)
from rig.site import Command, Site
from suites import shapes

COLUMNS = "id, k, url, latency"
ORDINARY_TABLE = f"CREATE TABLE t({COLUMNS});"
ONE_ROW = "INSERT INTO t VALUES (?1, ?1 % 30, '/shop/item/' || ?1, ?1 / 1000.0)"
ROWS_A_STATEMENT = 10
COMMITS = 100


def numbers(count: int) -> str:
    """A subquery whose column i counts from 0."""
    return (f"(WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {count})"
            " SELECT i FROM n)")


def near_floor(maker: Maker, options: str, must: float) -> Lineup:
    floor = maker.floor()
    ours = maker.run("fanout", export(options), base=floor)
    return Lineup([floor, ours], [time_within(ours, floor, must), memory_under(ours, 100 * 10**6)])


def computed_path(maker: Maker, day: str) -> Lineup:
    floor = maker.floor(f"SELECT *, {day} FROM logs")
    ours = maker.run("fanout", export(f"path = {day} || '.csv'"), base=floor)
    return Lineup([floor, ours], [time_within(ours, floor, 1.4)])


def memory(maker: Maker, options: str, budget_mib: int) -> Lineup:
    options += f", memory = '{budget_mib}MiB'"
    database = log_for_tenfold(maker.site)
    once = maker.run("the log", export(options), database, slow=True)
    tenfold = maker.run("ten times", export(options, TENFOLD), database, base=once, slow=True)
    return Lineup([once, tenfold], [memory_as_promised(once, budget_mib),
                                    memory_as_promised(tenfold, budget_mib)])


def gzip_size(maker: Maker, key: str) -> Lineup:
    gzip = maker.entry("gzip -6", ["gzip", "-6", "--no-name", "--keep", "--recursive", "out"],
                       prepare=[maker.command(export(f"path = {key} || '.csv', success = off"))],
                       output="out/*.gz", slow=True)
    ours = maker.run("fanout", export(f"path = {key} || '.csv.gz'"), slow=True)
    return Lineup([gzip, ours], [size_within(ours, gzip, 1.15)])


def single_rows(maker: Maker, interface: str) -> Lineup:
    script = Script(ORDINARY_TABLE, "BEGIN", ONE_ROW, maker.site.scaled(1_000_000), "COMMIT")
    table = maker.run("ordinary table", script, "main.db", interface, output="main.db")
    ours = maker.run("fanout", replace(script, setup=create("path = k || '.csv'", COLUMNS)),
                     "main.db", interface, base=table)
    return Lineup([table, ours], [time_within(ours, table, 1)])


def savepoints(maker: Maker) -> Lineup:
    """Only the statements are timed: opening and committing a file costs the same without them."""
    def script(statements: int, files: int) -> Script:
        rows = f"SELECT i, i % {files}, '/shop/item/' || i, i / 1000.0 FROM"
        setup = f"""{create("path = k || '.csv'", COLUMNS)}
                    CREATE TEMP TABLE batch AS SELECT i AS j FROM {numbers(ROWS_A_STATEMENT)};
                    BEGIN; INSERT INTO t {rows} {numbers(files)};"""
        each = f"""SAVEPOINT s;
                   INSERT INTO t {rows} (SELECT ?1 * {ROWS_A_STATEMENT} + j AS i FROM batch);
                   RELEASE s"""
        return Script(setup, each=each, count=statements, after="COMMIT")

    count = max(100, maker.site.scaled(10_000))
    few = maker.run("1% of the files", script(count, count // 100), "main.db")
    many = maker.run(f"{count:,} files", script(count, count), "main.db", base=few)
    longer = maker.run("10x the statements", script(10 * count, count), "main.db", base=many)
    # Work for each open file at each statement would make the first ratio 100.
    return Lineup([few, many, longer],
                  [time_within(many, few, 3), time_within(longer, many, 10 * FLAT)])


def one_row_commits(maker: Maker, suffix: str) -> Lineup:
    """The first commit, which makes or first reads the file, is left out of the time."""
    insert = "INSERT INTO t VALUES ({0}, 0, '/shop/item/' || {0}, 0.5);"
    table = create(f"path = k || '{suffix}', if_exists = append", COLUMNS)

    def commits(setup: str, each: str = insert) -> Script:
        return Script(setup + each.format(0), each=each.format("?1"), count=COMMITS)

    def fill(key: str, rows: int) -> list[Command]:
        select = f"SELECT i, {key}, '/shop/item/' || i, 0.5 FROM {numbers(rows)}"
        return [maker.command(Script(table, f"INSERT INTO t {select}"), "main.db")]

    run = partial(maker.run, database="main.db", per=COMMITS)
    ordinary = run("ordinary table", commits(ORDINARY_TABLE), output="main.db")
    ours = run("fanout", commits(table), base=ordinary)
    large = run("large file", commits(table), base=ours, prepare=fill("0", maker.site.rows))
    crowded = run("large directory", commits(table), base=ours,
                  prepare=fill("i", maker.site.scaled(20_000)))
    both = f"BEGIN; {insert} INSERT INTO kept VALUES ({{0}}); COMMIT;"
    ledger = run("with the database", commits(f"{table} CREATE TABLE kept(id);", both),
                 base=ordinary)
    return Lineup([ordinary, ours, large, crowded, ledger],
                  [time_within(ours, ordinary, 3), time_within(large, ours, FLAT),
                   time_within(crowded, ours, FLAT)])


def cases(site: Site) -> Iterator[Case]:
    yield case(site, "floor: csv, 30 files", near_floor, BY_DAY, 1.8)
    yield case(site, "floor: gzip, 30 files", near_floor, BY_DAY_GZIP, 2.2)
    yield case(site, "floor: path = date(ts)", computed_path, "date(ts)")
    # With a modifier, timestamps share no route, and path runs for every row.
    yield case(site, "floor: path on every row", computed_path, "date(ts, '+0 days')")
    yield case(site, "memory: gzip, 30 files", memory, BY_DAY_GZIP, 64)
    yield case(site, "memory: 8 MiB, 1,000 files", memory, BY_TENANT, 8)
    yield case(site, "memory: csv, 20,000 files", memory, BY_USER, 64)
    # The size does not depend on SQLite's version, and gzip is slow.
    first = Maker(site, site.sqlites[0])
    yield Case("gzip size: 30 files", partial(gzip_size, first, "day"))
    yield Case("gzip size: 20,000 files", partial(gzip_size, first, "user_id"))
    yield case(site, "single-row INSERTs: C", single_rows, "C")
    yield case(site, "single-row INSERTs: Python", single_rows, "Python")
    yield case(site, "statements with savepoints", savepoints)
    yield case(site, "one-row commit: csv", one_row_commits, ".csv")
    yield case(site, "one-row commit: gzip", one_row_commits, ".csv.gz")
    for shape in shapes.CLIFFS:
        yield case(site, f"cliff: {shape.title}", shapes.beside_floor, shape)
