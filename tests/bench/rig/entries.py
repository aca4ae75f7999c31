"""Entries that run SQL: through which interface, on which SQLite, into which table."""

import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Callable

from rig.cases import Case, Entry, Lineup
from rig.site import DRIVERS, FULL_ROWS, Command, Site, Sqlite

ALL_ROWS = "SELECT * FROM logs"
# Reads the log ten times, and writes exactly ten times its bytes.
TENFOLD = f"SELECT logs.* FROM (VALUES {', '.join(['(0)'] * 10)}) CROSS JOIN logs"
BY_DAY = "path = day || '.csv'"
BY_DAY_GZIP = "path = day || '.csv.gz'"
BY_TENANT = "path = tenant || '.csv'"
BY_USER = "path = user_id || '.csv'"
# What still counts as no growth, or as growth in proportion, given the noise.
FLAT = 1.25


@dataclass(frozen=True)
class Script:
    """SQL in the order it runs. The clock covers `timed`, `each` and `finish`."""

    setup: str
    timed: str = ""
    each: str = ""  # prepared once and run `count` times, with ?1 counting from 0
    count: int = 0
    finish: str = ""
    after: str = ""


def create(options: str, columns: str = "like = logs", directory: str = "out") -> str:
    arguments = filter(None, [columns, f"dir = '{directory}'", options])
    return f"CREATE VIRTUAL TABLE temp.t USING fanout({', '.join(arguments)});"


def export(options: str, select: str = ALL_ROWS, directory: str = "out") -> Script:
    return Script(create(options, directory=directory), f"INSERT INTO t {select};")


def log_for_tenfold(site: Site) -> Path:
    """At most the full log, since ten times a larger one would fill the disk."""
    return site.logs(min(site.rows, FULL_ROWS))


@dataclass(frozen=True)
class Maker:
    """Makes entries for one build of SQLite."""

    site: Site
    sqlite: Sqlite

    def command(self, script: Script, database: str | Path | None = None, interface: str = "C",
                extension: Path | None = None) -> Command:
        database = database or self.site.logs()
        extension = extension or self.site.extension
        if interface == "shell":
            # The shell times only what it reads as input, not its arguments.
            lines = [f".load '{extension}'", script.setup, ".timer on", script.timed]
            feed = 'printf "%s\\n" "$2" | "$0" -bail "$1"'
            return ["sh", "-c", feed, self.sqlite.shell, database, "\n".join(lines)]
        drivers: dict[str, Command] = {
            "C": [*self.sqlite.launcher, self.site.c_driver],
            "Python": [*self.sqlite.launcher, sys.executable, DRIVERS / "run_sql.py"],
            "Node": ["node", DRIVERS / "run_sql.js"],
        }
        return [*drivers[interface], database, extension, script.setup, script.timed, script.each,
                str(script.count), script.finish, script.after]

    def entry(self, name: str, command: Command, **details: Any) -> Entry:
        return Entry(name, {"": command}, self.sqlite.version, **details)

    def run(self, name: str, script: Script, database: str | Path | None = None,
            interface: str = "C", **details: Any) -> Entry:
        return self.entry(name, self.command(script, database, interface), **details)

    def floor(self, select: str = ALL_ROWS, database: Path | None = None) -> Entry:
        database = database or self.site.logs()
        with closing(sqlite3.connect(database)) as db:
            columns = len(db.execute(f"{select} LIMIT 0").description)
        script = Script(f"CREATE VIRTUAL TABLE temp.t USING floor({columns});",
                        f"INSERT INTO t {select};")
        return self.entry("floor", self.command(script, database, extension=self.site.floor))


def on_each_sqlite(site: Site, lineup: Callable[[Maker], Lineup]) -> Lineup:
    return sum((lineup(Maker(site, sqlite)) for sqlite in site.sqlites), Lineup([]))


def case(site: Site, title: str, lineup: Callable[..., Lineup], *arguments: object) -> Case:
    """A case that holds lineup(maker, *arguments) for each build of SQLite."""
    return Case(title, partial(on_each_sqlite, site, lambda maker: lineup(maker, *arguments)))


def small_and_large(site: Site) -> list[tuple[str, int]]:
    return [(f"{rows:,} rows", rows) for rows in sorted({100, site.rows})]
