"""Ten times the rows, and up to a million files: time linear, memory flat."""

from typing import Iterator

from rig.cases import Case, Entry, Lineup, memory_as_promised, memory_within, time_within
from rig.entries import (BY_DAY, BY_DAY_GZIP, BY_USER, FLAT, TENFOLD, Maker, case, export,
                         log_for_tenfold)
from rig.site import FULL_ROWS, Site

ROWS_A_FILE = 3


def more_rows(maker: Maker, options: str) -> Lineup:
    database = log_for_tenfold(maker.site)
    once = maker.run("the log", export(options), database)
    tenfold = maker.run("ten times", export(options, TENFOLD), database, base=once, slow=True)
    return Lineup([once, tenfold],
                  [time_within(tenfold, once, 10 * FLAT), memory_within(tenfold, once, FLAT),
                   memory_as_promised(tenfold)])


def more_files(maker: Maker) -> Lineup:
    lineup = Lineup([])
    fewer: Entry | None = None
    for share in [100, 10, 1]:
        files = max(1, min(maker.site.rows, FULL_ROWS) // ROWS_A_FILE // share)
        script = export(f"path = (id % {files}) || '.csv'",
                        f"SELECT * FROM logs WHERE id <= {files * ROWS_A_FILE}")
        entry = maker.run(f"{files:,} files", script, base=fewer, slow=True)
        lineup += Lineup([entry], [memory_as_promised(entry)])
        if fewer:
            lineup.targets.append(time_within(entry, fewer, 10 * FLAT))
        fewer = entry
    return lineup


def cases(site: Site) -> Iterator[Case]:
    yield case(site, "more rows: csv, 30 files", more_rows, BY_DAY)
    yield case(site, "more rows: gzip, 30 files", more_rows, BY_DAY_GZIP)
    yield case(site, "more rows: csv, 20,000 files", more_rows, BY_USER)
    yield case(site, "more files", more_files)
