"""Routes shared between timestamps of one day or hour give the names that SQLite would."""
import random

import pytest

PATHS = [
    "date(ts)",
    "DATE ( \"ts\" ) || '-' || k",
    "strftime('%Y/%m/%d/%H', ts)",
    "strftime('%Y-%W', ts) || date(ts)",
    "strftime('%d-%H', ts) || date(ts)",
    "strftime('%d-%M', ts)",
    "date(ts, 'unixepoch')",
    "strftime('%j-%H', ts, 'unixepoch')",
    "date(ts, '+5 hours')",
    "date(ts, 'unixepoch', '+5 hours')",
    "date(ts) || substr(ts, 12, 1)",
    "coalesce(date(ts), '') || coalesce(date(ts, 'unixepoch'), '')",
]
ENDINGS = ["", "", "", "Z", ".5", ".999", ".9999999", ".25Z", "+05:00", "-11:30", " ", "x", "."]


def timestamps():
    rng = random.Random(7)
    for _ in range(4000):
        hour = rng.choice([0, 1, 12, 23, 23, 24, 25])
        minute, second = (rng.choice([0, 30, 59, 59, 60]) for _ in range(2))
        day = rng.choice(["2026-02-27", "2026-02-28", "2026-02-30", "2026-13-01"])
        epoch = rng.choice([-2, 0, 20454, 2932896]) * 86400 + rng.choice([-1, 0, 3599, 3600, 86399])
        yield rng.choice([
            f"{day}{rng.choice(' T_')}{hour:02}:{minute:02}:{second:02}{rng.choice(ENDINGS)}",
            f"{day} {hour:02}:{minute:02}:{second:02}",
            f"{day} {hour:02}", day, epoch, epoch + 0.5, epoch // 86400, None,
        ])


def check(db, path):
    name = f"'f' || coalesce({path}, '') || '.txt'"
    db.execute("CREATE TABLE source(n, k, ts)")
    db.executemany("INSERT INTO source VALUES (?, ?, ?)",
                   ((n, n % 2, ts) for n, ts in enumerate(timestamps())))
    db.execute(f"CREATE VIRTUAL TABLE temp.t USING fanout(like = source, dir = 'out', "
               f"path = {name}, exclude = (k, ts), sync = off)")
    db.execute("INSERT INTO t SELECT * FROM source")
    expected = db.execute(f"SELECT {name}, group_concat(n, char(10)) || char(10) "
                          f"FROM source GROUP BY 1").fetchall()
    assert len(expected) == db.execute("SELECT count(*) FROM fanout_files").fetchone()[0]
    for file, lines in expected:
        with open(f"out/{file}") as written:
            assert sorted(written) == sorted(lines.splitlines(keepends=True)), file


@pytest.mark.parametrize("path", PATHS)
def test_each_row_goes_where_the_expression_says(db, path):
    check(db, path)


def test_an_application_may_replace_date(db):
    db.create_function("date", 1, lambda ts: str(ts)[-2:].replace(".", ""), deterministic=True)
    check(db, "date(ts)")
