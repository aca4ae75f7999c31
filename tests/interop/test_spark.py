"""sql/spark_export.py on real Spark, with separate executor processes; and Spark as a reader."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

import awkward
import readers
import support

EXAMPLE = support.ROOT / "sql" / "spark_export.py"
SOURCE = awkward.rows([key for key in awkward.KEYS if key != ""])  # as the manual warns
SHARDS = 6
CASES = readers.cases("Spark")
SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.executor.memory": "512m",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
    "spark.sql.catalogImplementation": "in-memory",
}


def spark_environment(root):
    """Workers write under SPARK_HOME, so it is a scratch directory of links to the real one."""
    prefix = Path(os.environ["SPARK_PREFIX"])
    installed = next(prefix.glob("lib/python3*/site-packages/pyspark"))
    home = root / "spark"
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(installed / name)
    return {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(root), "LANG": "C.UTF-8",
            "JAVA_HOME": str(prefix / "lib" / "jvm"), "PYSPARK_PYTHON": str(prefix / "bin/python"),
            "SPARK_HOME": str(home), "SPARK_LOCAL_DIRS": str(root), "SPARK_SCALA_VERSION": "2.13",
            "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
            "PYTHONDONTWRITEBYTECODE": "1"}


def submit(root, *program):
    """Exports shards of SOURCE to root/job/out/lake on two executors, and returns the output."""
    (root / "shards").mkdir()
    for number in range(SHARDS):
        with contextlib.closing(support.connect(root / "shards" / f"shard #{number}.db")) as db:
            awkward.store(db, SOURCE[number * len(SOURCE) // SHARDS:
                                     (number + 1) * len(SOURCE) // SHARDS])
    command = [root / "spark/bin/spark-submit", "--master", "local-cluster[2,1,512]",
               *(f"--conf={name}={value}" for name, value in SETTINGS.items()),
               *program, support.EXTENSION, "shards", "source", "k", "job/out/lake"]
    log = root / "log"
    with log.open("w") as file:
        driver = subprocess.Popen(command, cwd=root, env=spark_environment(root), stdout=file,
                                  stderr=file, start_new_session=True)
    try:
        assert driver.wait(timeout=400) == 0, log.read_text()[-8000:]
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(driver.pid, signal.SIGKILL)
    return log.read_text()


@pytest.fixture(scope="module")
def unreliable_run(tmp_path_factory):
    """One run does all the reading too, because Spark is slow to start."""
    root = tmp_path_factory.mktemp("spark")
    for compression in {case[2] for case in CASES}:
        awkward.export(root / compression, SOURCE, compression)
    cases = [*CASES, ("Spark", "lake", "job")]
    (root / "requests.json").write_text(json.dumps([(*case[:2], str(root / case[2]))
                                                    for case in cases]))
    submit(root, "--py-files", EXAMPLE, Path(__file__).with_name("spark_driver.py"))
    return root, dict(zip(cases, json.loads((root / "results.json").read_text())))


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_spark_gets_the_source_values(unreliable_run, case):
    awkward.assert_same(unreliable_run[1][case], SOURCE)


def test_failed_attempts_are_retried_on_separate_executors(unreliable_run):
    root, _ = unreliable_run
    executors = support.tree(root / "attempts")
    assert set(executors) == {f"{number}.0" for number in range(SHARDS)} | {"1.1", "2.1"}
    assert len(set(executors.values())) == 2
    assert 0 < int((root / "died").read_text()) < len(SOURCE) // SHARDS


def test_each_row_counts_once_despite_failed_attempts(unreliable_run):
    awkward.assert_same(unreliable_run[1]["Spark", "lake", "job"], SOURCE)


def test_example_as_it_stands_writes_what_the_unreliable_run_did(unreliable_run, tmp_path):
    output = submit(tmp_path, EXAMPLE)
    written = support.files(tmp_path / "job/out/lake")
    assert f"{len(written)} files in job/out/lake" in output
    assert written == support.files(unreliable_run[0] / "job/out/lake")
