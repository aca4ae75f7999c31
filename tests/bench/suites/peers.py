"""Against DuckDB, Polars and the sqlite3 shell with mawk."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Iterator

from rig.cases import Case, Entry, Lineup, faster_than, size_within
from rig.entries import ALL_ROWS, Maker, case, export, on_each_sqlite
from rig.site import DRIVERS, Command, Site

Setups = dict[str, dict[str, object]]


@dataclass(frozen=True)
class Work:
    title: str
    must: float
    goal: float
    key: str = "day"
    format: str = "csv"
    codec: str = ""
    our_level: int | None = None
    polars_level: int | None = None
    duckdb: bool = True
    equal_size: bool = False

    @property
    def suffix(self) -> str:
        return f".{self.format}" + {"": "", "gzip": ".gz", "zstd": ".zst"}[self.codec]


# DuckDB cannot partition JSON, and has no level for compressed CSV.
WORKS = [
    Work("csv, 1 file", 1.2, 1.5, key=""),
    Work("csv, 30 files", 1.5, 2),
    Work("jsonl, 30 files", 2, 2.5, format="jsonl", duckdb=False),
    Work("gzip, 30 files, default levels", 4, 6, codec="gzip"),
    Work("gzip, 30 files, equal size", 2, 3, codec="gzip", polars_level=2, duckdb=False,
         equal_size=True),
    Work("zstd level 1, 30 files", 1.6, 2, codec="zstd", our_level=1, polars_level=1),
    Work("csv, 1,000 files", 2, 3, key="tenant"),
    Work("csv, 20,000 files", 3, 5, key="user_id"),
]
FROM_SQLITE = Work("csv, 30 files, from SQLite", 4, 5)

# The likeliest winner comes first, so that the others can be cut short.
DUCKDB_SETUPS: Setups = {
    "sorted, flat": {"sort": True, "flat": True},
    "flat": {"flat": True},
    "flat, late flush": {"flat": True, "flush": 2**24},
    "flat, early flush": {"flat": True, "flush": 2**17},
    "hive": {},
}
POLARS_SCANS: Setups = {"Arrow": {"storage": "arrow"}, "Parquet": {"storage": "parquet"}}
POLARS_SETUPS: Setups = {
    "Arrow, split in memory": {"storage": "arrow", "in_memory": True},
    "Arrow, sorted": {"storage": "arrow", "sort": True, "sinks": 128},
    **POLARS_SCANS,
    "Arrow, flat": {"storage": "arrow", "flat": True},
}
SPLIT_BY_DAY = """
    NR == 1 { header = $0; next }
    !($3 in name) { name[$3] = "out/" $3 ".csv"; print header > name[$3] }
    { print > name[$3] }
"""


def peer_command(site: Site, action: str, work: Work, setup: object = None) -> Command:
    request = {"key": work.key, "format": work.format, "codec": work.codec, "suffix": work.suffix,
               "level": work.polars_level, "setup": setup}
    return [site.peer_python, DRIVERS / "run_peer.py", action, site.peer_store, json.dumps(request)]


def peer(site: Site, name: str, work: Work, setups: Setups) -> Entry:
    commands = {label: peer_command(site, name.lower(), work, setup)
                for label, setup in setups.items()}
    return Entry(name, commands, slow=True, rival=True)


def ours_against(maker: Maker, work: Work, rivals: list[Entry]) -> Lineup:
    name = work.key or "'all'"
    options = f"path = {name} || '{work.suffix}'"
    if work.our_level:
        options += f", level = {work.our_level}"
    floor = maker.floor()
    ours = maker.run("fanout", export(options), base=floor)
    if maker.sqlite == maker.site.sqlites[0]:
        ours.check = peer_command(maker.site, "check", work)
    targets = [faster_than(ours, rivals, work.must, work.goal)]
    if work.equal_size:
        targets.append(size_within(ours, rivals[0], 1.05))
    return Lineup([floor, ours], targets)


def against_columnar(site: Site, work: Work) -> Lineup:
    rivals = [peer(site, "Polars", work, POLARS_SETUPS if work.key else POLARS_SCANS)]
    if work.duckdb:
        rivals.append(peer(site, "DuckDB", work, DUCKDB_SETUPS if work.key else {"": {}}))
    return on_each_sqlite(site, lambda maker: ours_against(maker, work, rivals)) + Lineup(rivals)


def against_mawk(maker: Maker) -> Lineup:
    pipeline = ["sh", "-c", '"$0" -csv -header "$1" "$2" | mawk -F, "$3"',
                str(maker.sqlite.shell), str(maker.site.logs()), ALL_ROWS, SPLIT_BY_DAY]
    mawk = maker.entry("shell+mawk", pipeline, prepare=[["mkdir", "out"]], slow=True, rival=True)
    return ours_against(maker, FROM_SQLITE, [mawk]) + Lineup([mawk])


def cases(site: Site) -> Iterator[Case]:
    for work in WORKS:
        yield Case(work.title, partial(against_columnar, site, work))
    yield case(site, FROM_SQLITE.title, against_mawk)
