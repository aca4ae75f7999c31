"""The examples in sql/, through the real shell. tests/interop runs the one that needs Spark."""

import json
import os
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

import support
from support import decoded, files, read_csv

EXAMPLES = support.ROOT / "sql"
DATABASE = "example.db"


def run(name, **options):
    return support.run_shell((EXAMPLES / name).read_text(), DATABASE, **options)


@pytest.fixture
def source(connect):
    """The database that the examples run on."""
    return connect(DATABASE)


def grouped(db, query):
    """The rows of a query as CSV fields, by its first column."""
    groups = defaultdict(list)
    for key, *row in db.execute(query):
        groups[key].append(["" if value is None else str(value) for value in row])
    return groups


def csv_files(root, header):
    tables = {path: read_csv(data) for path, data in decoded(files(root)).items()}
    assert all(table[0] == header.split(",") for table in tables.values())
    return {path: table[1:] for path, table in tables.items()}


def json_lines(data):
    return [json.loads(line) for line in data.splitlines()]


def test_every_example_has_a_test():
    tests = Path(__file__).read_text() + (support.ROOT / "tests/interop/test_spark.py").read_text()
    assert [path.name for path in EXAMPLES.glob("*.*") if f'"{path.name}"' not in tests] == []


def test_demo_writes_and_lists_one_gzip_file_a_day(source):
    listing = [line.split() for line in run("demo.sql").stdout.splitlines()[2:]]
    days = grouped(source, "SELECT substr(ts, 1, 10) || '.csv.gz', * FROM logs ORDER BY id")
    assert len(days) == 7
    assert csv_files("out/logs", "id,ts,url,status,latency") == days
    assert listing == [[path, str(len(days[path])), str(len(data)), "published"]
                       for path, data in files("out/logs").items()]


def test_video_views_go_to_their_video_or_to_the_default(source):
    lzop = support.CODEC_NAMED["lzop"]
    result = run("video_views.sql", check=lzop.built_in)
    if not lzop.built_in:
        assert lzop.package in result.stderr and not os.path.exists("out")
        return
    lines = [f"{line}\n".encode() for line, in source.execute("SELECT line FROM views")]
    assert decoded(files("out/views")) == {"1001.lzo": lines[0] + lines[2], "1002.lzo": lines[1],
                                           "000000000000.lzo": b"".join(lines[3:])}


def test_log_enrichment_parts_known_urls_from_those_to_crawl():
    run("log_enrichment.sql")
    assert support.tree("out/enriched") == {
        "en/log.dat": b"2026-01-01 10:00\thttps://example.com/news\tnews\n"
                      b"2026-01-01 10:02\thttps://example.com/shop\tshopping\n",
        "crw/url.dat": b"https://example.org/new\ttocrawl\n",
        "output/_SUCCESS": b""}


def test_log_enrichment_of_no_visits_leaves_both_files_empty(shell):
    script = (EXAMPLES / "log_enrichment.sql").read_text()
    shell(script.replace("INSERT INTO enriched", "DELETE FROM visits; INSERT INTO enriched"))
    assert support.tree("out/enriched") == {"en/log.dat": b"", "crw/url.dat": b"",
                                            "output/_SUCCESS": b""}


def test_blobs_get_a_safely_named_file_each():
    run("blobs.sql")
    assert files("out/attachments") == {"ana/logo.png": b"\x89PNG\r\n\x1a\n", "ana/empty.txt": b"",
                                        "bo/%2E.%2Fnotes 1%2F2.txt": b"not outside the folder"}


def test_lake_has_each_partition_in_parts_of_a_thousand(source):
    run("lake.sql")
    partitions = grouped(source, """
        SELECT 'month=' || substr(placed, 1, 7) || '/country=' ||
               coalesce(country, '__HIVE_DEFAULT_PARTITION__'), id, placed, total
        FROM orders ORDER BY id""")
    assert len(partitions) == 6
    assert csv_files("out/lake", "id,placed,total") == {
        f"{partition}/part-{start // 1000:05}.csv.gz": rows[start:start + 1000]
        for partition, rows in partitions.items() for start in range(0, len(rows), 1000)}


def test_incremental_runs_export_each_event_once(source):
    for runs in (1, 2, 3):
        run("incremental.sql")
        assert support.scalar(source, "SELECT count(*) FROM events") == 3 * runs
        assert csv_files("out/events", "id,day,kind") == grouped(
            source, "SELECT day || '.csv.gz', * FROM events ORDER BY id")


def test_nightly_refresh_replaces_and_prunes_only_its_own_files(source):
    run("nightly.sql")
    assert files("out/prices") == {"acme.csv": b"item,price\nanvil,120.0\nrope,4.5\n",
                                   "globex.csv": b"item,price\nlamp,18.25\n"}
    Path("out/prices/notes.txt").write_text("mine")
    source.execute("DELETE FROM prices WHERE item <> 'rope'")
    run("nightly.sql")
    assert files("out/prices") == {"acme.csv": b"item,price\nrope,4.5\n", "notes.txt": b"mine"}


def test_archive_moves_old_rows_and_adds_to_its_files(source):
    run("archive.sql")
    source.execute("INSERT INTO messages VALUES (5, '2025-11-01', 'late')")
    run("archive.sql")
    archived = {path: json_lines(data) for path, data in decoded(files("out/archive")).items()}
    assert {path: [row["id"] for row in rows] for path, rows in archived.items()} == {
        "2025-11.jsonl.gz": [1, 5], "2025-12.jsonl.gz": [2, 3]}
    assert archived["2025-11.jsonl.gz"][0] == {"id": 1, "sent": "2025-11-30", "body": "first"}
    assert source.execute("SELECT id FROM messages").fetchall() == [(4,)]


def test_audit_log_has_the_committed_changes_alone():
    run("audit_log.sql")
    entries = [(path, entry) for path, data in files("out/audit").items()
               for entry in json_lines(data)]
    assert [(entry["account"], entry["change"]) for _, entry in entries] == [
        (1, {"from": 100, "to": 70}), (2, {"from": 50, "to": 80})]
    assert all(path == entry["at"][:10] + ".jsonl" for path, entry in entries)


def export_in_parallel(*arguments):
    environment = dict(os.environ, FANOUT_EXTENSION=support.EXTENSION, SQLITE3=support.SQLITE3)
    return subprocess.run([EXAMPLES / "parallel_export.sh", DATABASE, *arguments], env=environment,
                          capture_output=True, text=True, timeout=120)


def fill_logs(db, ids):
    db.execute("CREATE TABLE logs(id INTEGER PRIMARY KEY, day)")
    db.execute("BEGIN")
    db.executemany("INSERT INTO logs VALUES (?, ?)", [(i, f"day{i % 5}") for i in ids])
    db.execute("COMMIT")


@pytest.mark.parametrize("ids", [range(1, 5001), [7], [], [-2**63, -1, 0, 2**62, 2**63 - 1]],
                         ids=["dense", "one", "none", "extreme"])
def test_parallel_export_has_every_row_once_in_order(source, ids):
    fill_logs(source, ids)
    result = export_in_parallel("logs", "day", "12")
    days = grouped(source, "SELECT day || '.csv.gz', * FROM logs ORDER BY id")
    assert (result.stdout, result.stderr) == (f"{len(days)} files in out/logs\n", "")
    assert csv_files("out/logs", "id,day") == days


def test_parallel_export_with_a_failing_task_leaves_the_last_output(source):
    fill_logs(source, range(100))
    assert export_in_parallel("logs", "day", "4").returncode == 0
    before = support.tree()
    source.execute("UPDATE logs SET day = ? WHERE id = 60", ["x" * 300])
    result = export_in_parallel("logs", "day", "4")
    assert result.returncode == 1 and "too long" in result.stderr
    assert support.tree() == before


def test_parallel_export_explains_bad_arguments():
    result = export_in_parallel("two words", "day", "4")
    assert result.returncode == 2 and "usage" in result.stderr
