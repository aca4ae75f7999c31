"""Exports one table from a folder of SQLite shards (*.db) as one partitioned CSV dataset.

Each shard is a Spark task, and the driver commits the job. The shards, the extension and the
output directory must have the same paths on every machine.

    spark-submit sql/spark_export.py build/fanout.so shards orders country out/orders
"""

import argparse
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pyspark import SparkContext


@dataclass(frozen=True)
class Job:
    name: str
    extension: Path
    table: str
    partition_by: str
    directory: Path


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def connect(job: Job, uri: str) -> sqlite3.Connection:
    db = sqlite3.connect(uri, uri=True, isolation_level=None, timeout=600)
    db.enable_load_extension(True)
    db.load_extension(str(job.extension))
    return db


def run_task(job: Job, task: tuple[int, Path]) -> None:
    """Runs on an executor, perhaps more than once: only one attempt of a task counts."""
    number, shard = task
    with closing(connect(job, f"{shard.as_uri()}?mode=ro")) as db:
        db.execute(f"""CREATE VIRTUAL TABLE temp.task_output USING fanout(
                         like = {identifier(job.table)}, dir = {literal(job.directory)},
                         partition_by = {identifier(job.partition_by)},
                         format = csv, compression = gzip, threads = 0,
                         job = {literal(job.name)}, task = {number})""")
        db.execute(f"INSERT INTO task_output SELECT * FROM {identifier(job.table)}")


def export(spark: SparkContext, job: Job, shards: list[Path]) -> int:
    """Returns the number of files published."""
    where = (str(job.directory), job.name)
    with closing(connect(job, ":memory:")) as db:
        try:
            spark.parallelize(list(enumerate(shards)), len(shards)).foreach(partial(run_task, job))
            commit = db.execute("SELECT fanout_commit_job(?, ?, ?)", (*where, len(shards)))
            return int(commit.fetchone()[0])
        except Exception:
            db.execute("SELECT fanout_abort_job(?, ?)", where)
            raise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("extension", type=Path, help="the path of fanout.so")
    parser.add_argument("shards", type=Path, help="a folder of *.db files")
    parser.add_argument("table")
    parser.add_argument("partition_by", help="a column of the table")
    parser.add_argument("directory", type=Path, help="where the dataset goes")
    given = parser.parse_args()
    shards = sorted(given.shards.resolve().glob("*.db"))
    if not shards:
        parser.error(f"there is no *.db file in {given.shards}")
    with SparkContext(appName="sqlite-fanout export") as spark:
        job = Job(spark.applicationId, given.extension.resolve(), given.table, given.partition_by,
                  given.directory.resolve())
        print(f"{export(spark, job, shards)} files in {given.directory}")


if __name__ == "__main__":
    main()
