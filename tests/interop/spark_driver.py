"""Runs sql/spark_export.py with two attempts that fail, and then reads with Spark.

Usage: spark-submit spark_driver.py ARGUMENT...    (those of spark_export.py)

Each attempt leaves a file in attempts/. requests.json is answered in results.json.
"""

import os
from pathlib import Path

from pyspark import TaskContext
from pyspark.sql import SparkSession

import readers
import spark_export

DIES_WHILE_WRITING = 1
FAILS_AFTER_COMMIT = 2
HERE = Path.cwd()


def doomed(db):
    """Hides the table behind a view that ends the process once some of its rows are staged."""
    def survives():
        staged = db.execute("SELECT sum(rows) FROM fanout_files").fetchone()[0]
        if staged == 30:
            (HERE / "died").write_text(str(staged))
            os._exit(1)
        return True

    db.create_function("survives", 0, survives)
    db.execute("CREATE TEMP VIEW source AS SELECT * FROM main.source WHERE survives()")
    return db


def unreliable_task(job, task):
    import spark_export as example  # the executor's own copy, which is not patched

    number, attempt = task[0], TaskContext.get().attemptNumber()
    executor = Path(f"/proc/{os.getppid()}/stat").read_text().rsplit(")", 1)[1].split()[1]
    (HERE / "attempts" / f"{number}.{attempt}").write_text(executor)
    if (number, attempt) == (DIES_WHILE_WRITING, 0):
        plain = example.connect
        example.connect = lambda *arguments: doomed(plain(*arguments))
    example.run_task(job, task)
    assert os.listdir(job.directory) == ["_temporary"], "a task published something"
    if (number, attempt) == (FAILS_AFTER_COMMIT, 0):
        raise RuntimeError("this attempt fails on purpose")


if __name__ == "__main__":
    (HERE / "attempts").mkdir()
    spark_export.run_task = unreliable_task
    spark_export.main()
    with SparkSession.builder.master("local[1]").getOrCreate() as spark:
        readers.answer(HERE / "requests.json", HERE / "results.json", spark=spark)
