"""Data that is unlike the web log, each kind beside its own floor."""

import hashlib
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from rig.cases import Case, Lineup, Verdict, ratio, time_within
from rig.entries import BY_DAY, BY_TENANT, BY_USER, Maker, case, export
from rig.site import FULL_ROWS, Site

# A shape falls off a cliff if it takes this many times its floor and its bytes at the log's rate.
CLIFF = 2


@dataclass(frozen=True)
class Shape:
    title: str
    columns: str = "*"  # selected from the log, and stored before the clock starts
    rows: int = FULL_ROWS
    order: str = "id"
    options: str = BY_DAY
    descriptors: int | None = None
    bound_by_files: bool = False  # its bytes say nothing of the time it should take

    def database(self, site: Site) -> Path:
        source = site.logs()
        if (self.columns, self.rows, self.order) == ("*", FULL_ROWS, "id"):
            return source
        sql = (f"CREATE TABLE logs AS SELECT {self.columns} FROM source.logs"
               f" WHERE id <= {site.scaled(self.rows)} ORDER BY {self.order}")
        name = f"shape-{hashlib.sha256(sql.encode()).hexdigest()[:16]}.db"

        def make(path: Path) -> None:
            with closing(sqlite3.connect(path)) as db:
                db.execute("ATTACH ? AS source", [str(source)])
                db.execute(sql)
        return site.cached(name, make)


def numbered(template: str, count: int) -> str:
    return ", ".join(f"{template.format(n=n)} AS c{n}" for n in range(1, count + 1))


def repeated(text: str, times: int) -> str:
    return f"replace(hex(zeroblob({times})), '00', {text})"


QUOTES = repeated("""'say "' || tenant || '", then '""", 100)
HUGE = repeated("substr(url, 1, 10)", 5_000_000)
UNICODE = "'Grüße, ' || tenant || ' Привет мир 你好世界 مرحبا 🙂 ' || url"
MIXED = "CASE {n} % 4 WHEN 0 THEN url WHEN 1 THEN latency ELSE (id + {n}) % 1000 END"
JSONL = "path = day || '.jsonl'"

CLIFFS = [
    Shape("full-precision REALs", "day, " + numbered("(latency + id) / (6.0 + {n} * 1.1)", 8),
          1_000_000),
    Shape("long text full of quotes", f"id, day, {QUOTES} AS body", 100_000),
    Shape("200 columns", "day, " + numbered(MIXED, 199), 100_000),
    Shape("1 MB BLOBs, one to a file", "id, randomblob(1000000) AS body", 300,
          options="path = id || '.bin', format = raw, exclude = id"),
]
OTHERS = [
    Shape("sorted by key", order="day"),
    Shape("sorted by key, 20,000 files", order="user_id", options=BY_USER, bound_by_files=True),
    # Half of the rows have key 1, a sixth key 2, and so on down to many keys with few rows.
    Shape("skewed keys", "*, 20000 / (user_id + 1) AS k", options="path = k || '.csv'"),
    Shape("one file per row", rows=50_000, options="path = id || '.csv'", bound_by_files=True),
    Shape("very wide, 1,900 columns", "day, " + numbered(MIXED, 1899), 10_000),
    Shape("mostly NULL", "day, " + numbered("iif((id + {n}) % 20 = 0, tenant, NULL)", 40),
          1_000_000),
    Shape("non-ASCII text", f"id, day, {UNICODE} AS body"),
    Shape("non-ASCII text, jsonl", f"id, day, {UNICODE} AS body", options=JSONL),
    Shape("long text full of quotes, jsonl", f"id, day, {QUOTES} AS body", 100_000, options=JSONL),
    Shape("huge text, 50 MB a value", f"id, day, {HUGE} AS body", 6),
    Shape("huge BLOBs, 25 MB a value", "id, day, randomblob(25000000) AS body", 6),
    Shape("ulimit -n 64, 30 files", descriptors=64),
    Shape("ulimit -n 64, 1,000 files", options=BY_TENANT, descriptors=64),
    Shape("ulimit -n 64, 20,000 files", options=BY_USER, descriptors=64),
]


def beside_floor(maker: Maker, shape: Shape) -> Lineup:
    database = shape.database(maker.site)
    floor = maker.floor(database=database)
    limit = ["prlimit", f"--nofile={shape.descriptors}"] if shape.descriptors else []
    ours = maker.entry("fanout", [*limit, *maker.command(export(shape.options), database)],
                       base=floor)
    if shape.descriptors:
        unlimited = maker.run("no limit", export(shape.options), database, base=floor)
        return Lineup([floor, ours, unlimited], [time_within(ours, unlimited, CLIFF)])
    if shape.bound_by_files:
        return Lineup([floor, ours])
    log = maker.run("the log, 30 files", export(BY_DAY))

    def no_cliff() -> Verdict:
        expected = floor.seconds + log.seconds * ratio(ours.size, log.size)
        return Verdict(ours, "time / (floor + bytes at the log's rate)",
                       ratio(ours.seconds, expected), CLIFF)
    return Lineup([floor, ours, log], [no_cliff])


def cases(site: Site) -> Iterator[Case]:
    for shape in CLIFFS + OTHERS:
        yield case(site, shape.title, beside_floor, shape)
