"""DuckDB and Polars, run by the Python of the peers' environment.

    run_peer.py load DATABASE STORE    copies the log from SQLite into each peer's own storage
    run_peer.py duckdb STORE REQUEST   exports it to ./out and prints the time, as run_sql.c does
    run_peer.py polars STORE REQUEST
    run_peer.py check STORE REQUEST    fails unless each row is in ./out once, in its key's file

REQUEST is JSON: the work (`key`, `format`, `codec`, `level`, `suffix`) and the peer's `setup`.
"""

import json
import os
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Callable

Request = dict[str, Any]
Export = Callable[[], object]


def load(database: str, store: Path) -> None:
    import duckdb  # type: ignore
    import polars  # type: ignore
    import pyarrow  # type: ignore

    source = sqlite3.connect(database)
    types = {"INTEGER": pyarrow.int64(), "REAL": pyarrow.float64(), "TEXT": pyarrow.string()}
    columns = source.execute("SELECT name, type FROM pragma_table_info('logs')")
    schema = pyarrow.schema([(name, types[kind]) for name, kind in columns])
    rows = source.execute("SELECT * FROM logs")
    store.mkdir()
    target = duckdb.connect(store / "logs.duckdb")
    target.from_arrow(schema.empty_table()).create("logs")
    while batch := rows.fetchmany(122_880):
        target.from_arrow(pyarrow.table(list(zip(*batch)), schema=schema)).insert_into("logs")
    frame = target.table("logs").pl()
    target.close()
    # Scans of one file run in parallel only across its batches.
    polars.concat(frame.iter_slices(100_000), rechunk=False).write_ipc(store / "logs.arrow")
    frame.write_parquet(store / "logs.parquet", compression="uncompressed")


def open_duckdb(store: Path) -> Any:
    import duckdb

    db = duckdb.connect(store / "logs.duckdb", read_only=True)
    db.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
    return db


def duckdb_export(store: Path, request: Request) -> Export:
    key, setup = request["key"], request["setup"]
    db = open_duckdb(store)
    db.execute("SET partitioned_write_max_open_files = ?", [os.sysconf("SC_OPEN_MAX") - 100])
    if "flush" in setup:
        db.execute("SET partitioned_write_flush_threshold = ?", [setup["flush"]])

    options = ["FORMAT json" if request["format"] == "jsonl" else "FORMAT csv, HEADER"]
    if request["codec"]:
        options.append(f"COMPRESSION {request['codec']}")
    if key:
        options.append(f"PARTITION_BY {key}, WRITE_PARTITION_COLUMNS")
    if setup.get("flat"):
        options.append("HIVE_FILE_PATTERN false")
    order = f"ORDER BY {key}" if setup.get("sort") else ""
    target = "out" if key else f"out/all{request['suffix']}"
    sql = f"COPY (FROM logs {order}) TO '{target}' ({', '.join(options)})"
    return lambda: db.execute(sql)


def polars_export(store: Path, request: Request) -> Export:
    key, setup = request["key"], request["setup"]
    os.environ["POLARS_MAX_OPEN_SINKS"] = str(setup.get("sinks", os.sysconf("SC_OPEN_MAX") - 100))
    import polars

    options = {}
    if request["codec"]:
        options = {"compression": request["codec"], "compression_level": request["level"]}
    kind = "ndjson" if request["format"] == "jsonl" else "csv"

    def scan() -> Any:
        if setup["storage"] == "arrow":
            return polars.scan_ipc(store / "logs.arrow")
        return polars.scan_parquet(store / "logs.parquet")

    def name(value: object) -> str:
        return f"{value}{request['suffix']}"

    def stream() -> None:
        target: Any = f"out/{name('all')}"
        if key:
            provider = (lambda file: name(file.partition_keys.item())) if "flat" in setup else None
            target = polars.PartitionBy("out", key=key, include_key=True,
                                        file_path_provider=provider,
                                        approximate_bytes_per_file=None)
        frame = scan().sort(key) if setup.get("sort") else scan()
        getattr(frame, f"sink_{kind}")(target, mkdir=True, maintain_order=False, **options)

    def write_part(part: tuple[tuple[object], Any]) -> None:
        (value,), frame = part
        getattr(frame, f"write_{kind}")(f"out/{name(value)}", **options)

    def split_in_memory() -> None:
        parts = scan().collect().partition_by(key, as_dict=True, maintain_order=False)
        with ThreadPoolExecutor(2 * polars.thread_pool_size()) as pool:
            list(pool.map(write_part, parts.items()))

    # The first query starts the thread pools, which is no part of the export.
    scan().head(1).collect().write_csv()
    return split_in_memory if setup.get("in_memory") else stream


def check(store: Path, request: Request) -> None:
    """Compares the count and the summed hashes of the rows, each with its file's name."""
    db = open_duckdb(store)
    columns = {name: kind for name, kind, *_ in db.execute("DESCRIBE logs").fetchall()}
    files = [str(path) for path in Path("out").rglob("[!_]*") if path.is_file()]
    if not files:
        sys.exit("no files were written")
    codec = request["codec"] or "uncompressed"
    common = f"$files, columns = {columns}, compression = {codec}, hive_partitioning = false"
    reader = f"read_csv({common}, filename = true, header = true, auto_detect = false)"
    if request["format"] == "jsonl":
        reader = f"read_ndjson({common}, filename = true)"

    key = request["key"] or "'all'"
    name = f"'out/' || {key} || '{request['suffix']}'"
    digest = f"SELECT count(*), sum(hash({', '.join(columns)}, filename)) FROM "
    expected = db.execute(f"{digest} (SELECT *, {name} AS filename FROM logs)").fetchone()
    found = db.execute(digest + reader, {"files": files}).fetchone()
    if found != expected:
        sys.exit(f"wrong rows or file names: {found[0]} rows written of {expected[0]}")


def main() -> None:
    action, first, second = sys.argv[1:]
    if action == "load":
        load(first, Path(second))
    elif action == "check":
        check(Path(first), json.loads(second))
    else:
        prepare = {"duckdb": duckdb_export, "polars": polars_export}[action]
        export = prepare(Path(first), json.loads(second))
        os.mkdir("out")
        start = time.perf_counter()
        export()
        print(f"Run Time: real {time.perf_counter() - start:.6f}")


if __name__ == "__main__":
    main()
