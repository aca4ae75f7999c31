"""The place the benchmark runs in: its folders, compiled programs, SQLite builds and data."""

import os
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Callable, Sequence

SOURCES = Path(__file__).resolve().parent.parent
DRIVERS = SOURCES / "drivers"
FULL_ROWS = 3_000_000

Command = Sequence[str | Path]


class Failure(Exception):
    """Something could not be set up or run; the message is for the user."""


def output_of(command: Command, cwd: Path | None = None) -> str:
    try:
        done = subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, errors="replace")
    except OSError as error:
        raise Failure(str(error)) from error
    if done.returncode != 0:
        raise Failure(done.stderr.strip() or f"{command[0]} exited with {done.returncode}")
    return done.stdout.strip()


def path_from(variable: str, what: str, inside: str = "") -> Path:
    value = os.environ.get(variable)
    if not value or not Path(value, inside).exists():
        raise Failure(f"{variable} must name {what}" + (f", not '{value}'" if value else ""))
    return Path(value).resolve()


@dataclass(frozen=True)
class Sqlite:
    """A build of SQLite: its shell, and the words that make another program use its library."""

    shell: str | Path
    launcher: Command = ()

    @cached_property
    def version(self) -> str:
        # Asked of a program that was linked to the system's library, to prove the launcher works.
        ask = "import sqlite3; print(sqlite3.sqlite_version)"
        return output_of([*self.launcher, sys.executable, "-c", ask])


class Site:
    def __init__(self, rows: int, which_sqlite: str) -> None:
        self.rows = rows
        self.extension = path_from("FANOUT_EXTENSION", "the built fanout.so")
        self.root = Path(os.environ.get("BUILD", "build")).resolve() / "bench"
        self.data = self.root / "data"
        self.data.mkdir(parents=True, exist_ok=True)
        self.floor = self.compile(SOURCES / "floor.c", "floor.so", "-shared", "-fPIC")
        self.c_driver = self.compile(DRIVERS / "run_sql.c", "run_sql", "-lsqlite3")
        self.watch = self.compile(DRIVERS / "watch.c", "watch")

        self.sqlites = [] if which_sqlite == "new" else [Sqlite("sqlite3")]
        if which_sqlite != "system":
            library = "lib/libsqlite3.so.0"
            prefix = path_from("NEW_SQLITE_PREFIX", "the newest SQLite's environment", library)
            self.sqlites.append(Sqlite(prefix / "bin/sqlite3",
                                       ("env", f"LD_PRELOAD={prefix / library}")))

    def compile(self, source: Path, name: str, *flags: str) -> Path:
        program = self.root / name
        output_of(["cc", "-std=c11", "-D_XOPEN_SOURCE=700", "-O2", "-Wall", "-Wextra", "-o",
                   program, source, *flags])
        return program

    def scaled(self, count: int) -> int:
        """A count that is meant for the full log, in proportion to the rows asked for."""
        return max(1, count * self.rows // FULL_ROWS)

    def cached(self, name: str, make: Callable[[Path], object]) -> Path:
        """A file or folder of data, made on first use. An interrupted one is never kept."""
        path = self.data / name
        if not path.exists():
            scratch = self.data / "incomplete"
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            make(scratch / name)
            (scratch / name).rename(path)
            scratch.rmdir()
        return path

    def logs(self, rows: int | None = None) -> Path:
        """A database with the web log as its table `logs`."""
        rows = rows or self.rows
        return self.cached(f"logs-{rows}.db", lambda path: output_of(
            ["sqlite3", path, f".parameter set :rows {rows}", ".read logs.sql"], cwd=SOURCES))

    @cached_property
    def peer_python(self) -> Path:
        prefix = path_from("PEERS_PREFIX", "the environment of DuckDB and Polars", "bin/python")
        return prefix / "bin/python"

    @cached_property
    def peer_versions(self) -> str:
        return output_of([self.peer_python, "-c", "import duckdb, polars; print("
                          "f'DuckDB {duckdb.__version__}, Polars {polars.__version__}')"])

    @cached_property
    def peer_store(self) -> Path:
        """The web log in the peers' own storage."""
        source = self.logs()
        versions = self.peer_versions.replace(",", "").replace(" ", "-")
        return self.cached(f"logs-{self.rows}-{versions}", lambda path: output_of(
            [self.peer_python, DRIVERS / "run_peer.py", "load", source, path]))

    def describe(self) -> dict[str, str]:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        models = [line.split(": ")[1] for line in lines if line.startswith("model name")]
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
        file_system = output_of(["findmnt", "-n", "-o", "FSTYPE", "-T", self.root]).split()[-1]
        build = output_of(["sqlite3", ":memory:", f".load '{self.extension}'",
                           "SELECT fanout_debug()"])
        return {
            "Machine": f"{models[0] if models else platform.machine()}, "
                       f"{len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB",
            "System": f"{platform.freedesktop_os_release()['PRETTY_NAME']}, "
                      f"Linux {platform.release()}, {file_system}",
            "fanout": "; ".join(line for line in build.splitlines() if "sqlite" not in line),
            "SQLite": ", ".join(sqlite.version for sqlite in self.sqlites),
            "Rows": f"{self.rows:,}",
        }
