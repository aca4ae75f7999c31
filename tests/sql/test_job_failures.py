"""Tasks that die, repeat, disagree, come late or are damaged, and jobs that are aborted."""

import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from disk import plant, unchanged
from processes import run_together, running_shell, staged
from support import MARKER, create, decoded, export, fails, files, insert, scalar, series, tree
from tasks import JOB, abort_job, commit_job, run_task, task_options


def declaration(task):
    return ("CREATE VIRTUAL TABLE temp.t USING "
            f"fanout(x, path = 'a', memory = '64KiB', {task_options(task)});")


def kill_task(task):
    script = f"{declaration(task)} BEGIN; INSERT INTO t SELECT i FROM {series(50000)}; SELECT 'ok';"
    with running_shell(script) as process:
        assert process.stdout.readline() == "ok\n"
    assert staged()


def test_killed_task_does_not_count_and_its_retry_does(db):
    run_task(0, [0])
    kill_task(1)
    with fails("missing: 1"):
        commit_job(db, 2)
    run_task(1, [1])
    commit_job(db, 2)
    assert files() == {"a": b"0\n1\n"}


def test_killed_retry_leaves_the_attempt_that_committed(db):
    run_task(0, [0])
    kill_task(0)
    commit_job(db, 1)
    assert files() == {"a": b"0\n"}


def test_task_that_rolls_back_leaves_nothing_and_can_try_again(db):
    db.executescript(f"{declaration(0)} BEGIN; INSERT INTO t VALUES (1); ROLLBACK")
    assert os.listdir() == []
    insert(db, [(2,)])
    commit_job(db, 1)
    assert files() == {"a": b"2\n"}


def test_later_attempt_takes_the_place_of_the_earlier(db):
    run_task(0, ["a", "b"], "x, path = x")
    run_task(0, ["b", "c"], "x, path = x")
    commit_job(db, 1)
    assert files() == {"b": b"b\n", "c": b"c\n"}


def test_of_attempts_that_run_at_once_one_counts(db):
    run_together(f"{declaration(attempt % 2)} INSERT INTO t SELECT {attempt} FROM {series(40000)};"
                 for attempt in range(8))
    commit_job(db, 2)
    assert files()["a"] in [b"%d\n" % even * 40000 + b"%d\n" % odd * 40000
                            for even in range(0, 8, 2) for odd in range(1, 8, 2)]


@pytest.mark.parametrize("tasks, count, phrase", [
    ([0, 2], 4, "2 tasks have committed, not 4; missing: 1, 3; committed: 0, 2"),
    ([1, 3], 3, "missing: 2;"),
    ([1, 2], 3, "missing: 3 (or 0 in place of 3)"),
    (["eu"], 2, "1 task has committed, not 2; committed: eu"),
    ([0, 1, 2], 2, "3 tasks have committed, not 2; committed: 0, 1, 2"),
    ([0], 2 ** 63 - 1, "19, 20, ...; committed: 0"),
])
def test_wrong_number_of_tasks_fails_the_job_by_name(db, tasks, count, phrase):
    for task in tasks:
        run_task(task, [1])
    with unchanged(), fails("nightly", phrase):
        commit_job(db, count)
    assert commit_job(db, len(tasks)) == 1


@pytest.mark.parametrize("count", [0, -1, 1.5, None, "one"])
def test_number_of_tasks_must_be_positive(db, count):
    with fails("tasks"):
        commit_job(db, count)


@pytest.mark.parametrize("arguments, what", [
    ("y, path = 'a.csv'", "columns"), ("x JSON, path = 'a.csv'", "columns"),
    ("x, path = 'b.csv'", "path"),
    *[(f"x, path = 'a.csv', {option}", option.split()[0]) for option in [
        "format = tsv", "header = off", "separator = ';'", "line_end = '\\r\\n'", "quote = all",
        "null = 'NA'", "blob = base64", "compression = gzip", "if_exists = append", "max_rows = 1",
        "max_bytes = 99", "always = 'b'", "success = off"]]])
def test_task_that_differs_fails_the_job_until_it_is_run_again(db, arguments, what):
    run_task("eu", [1], "x, path = 'a.csv'")
    run_task("us", [2], arguments)
    with unchanged(), fails("task 'us'", f"task 'eu' in {what}:"):
        commit_job(db, 2)
    run_task("us", [2], "x, path = 'a.csv'")
    commit_job(db, 2)
    assert files() == {"a.csv": b"x\n1\n2\n"}


def test_task_with_more_tables_fails_the_job(db):
    run_task(0, [0])
    create(db, f"x, path = 'b', {task_options(1)}", "u")
    db.executescript(f"{declaration(1)} BEGIN; INSERT INTO t VALUES (1); INSERT INTO u VALUES (1);"
                     "COMMIT")
    with unchanged(), fails("task '1'", "number of tables: 2, not 1"):
        commit_job(db, 2)


def test_tasks_may_differ_in_spelling_and_resources(db):
    run_task(0, [0], "x, path = 'a'||'.csv', max_bytes = '1KiB'")
    run_task(1, [1], "x, MAX_BYTES = 1024, path = 'a' || '.csv', header = yes, if_exists = ERROR, "
                     "threads = 0, memory = '1MB', max_files = 5")
    assert commit_job(db, 2) == 2


@pytest.mark.parametrize("end, output", [
    (lambda db: commit_job(db, 1), {MARKER: b"", "a": b"0\n"}), (abort_job, {})])
def test_task_that_outlives_its_job_publishes_nothing(db, connect, end, output):
    run_task(0, [0])
    late = connect()
    late.executescript(f"{declaration(0)} BEGIN; INSERT INTO t VALUES ('late')")
    end(db)
    with fails("committed or aborted"):
        late.execute("COMMIT")
    assert tree() == output


def test_straggler_cannot_join_the_next_run_of_its_job(db, connect):
    late = connect()
    late.executescript(f"{declaration(0)} BEGIN; INSERT INTO t VALUES ('late')")
    abort_job(db)
    run_task(0, ["new"])
    with fails("committed or aborted"):
        late.execute("COMMIT")
    commit_job(db, 1)
    assert files() == {"a": b"new\n"}


def test_task_that_starts_after_its_job_publishes_nothing(db):
    run_task(0, [0], "x, path = 'a', if_exists = append")
    commit_job(db, 1)
    run_task(0, [0], "x, path = 'a', if_exists = append")
    assert Path("out/a").read_bytes() == b"0\n"
    assert abort_job(db) == 1
    assert files() == {"a": b"0\n"}


def test_abort_discards_the_job_and_nothing_else(db):
    plant({"a": b"old\n", MARKER: b""})
    with unchanged():
        for task in range(2):
            run_task(task, [task], "x, path = 'a', if_exists = replace")
        assert abort_job(db) == 2
        assert abort_job(db) == 0


def test_unknown_job_makes_no_directory(db):
    assert abort_job(db) == 0
    with fails("nightly", "no such job"):
        commit_job(db, 1)
    assert os.listdir() == []


def test_job_that_is_committed_from_several_places_at_once_is_published_once(connect):
    for task in range(2):
        run_task(task, [task], "x, path = 'a', if_exists = append")

    def attempt(db):
        try:
            return commit_job(db, 2)
        except sqlite3.Error as error:
            assert "no such job" in str(error)
            return 0

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(attempt, [connect(check_same_thread=False) for _ in range(4)])) == 1
    assert files() == {"a": b"0\n1\n"}


def test_writers_recovery_and_other_jobs_leave_an_unfinished_job_alone(db):
    run_task(0, [0])
    with unchanged(JOB):
        export(db, "x, path = 'b', if_exists = replace, prune = '*'", [(1,)])
        assert scalar(db, "SELECT fanout_recover('out', 'rollback')") == "clean"
        run_task(0, [2], "x, path = 'c'", "night")
        run_task(0, [3], "x, path = 'd'", "nightly2")
        assert (commit_job(db, 1, "night"), abort_job(db, "nightly2")) == (1, 1)
    commit_job(db, 1)
    assert files() == {"a": b"0\n", "b": b"1\n", "c": b"2\n"}


def test_job_moves_with_its_directory(db):
    run_task(0, [0])
    shutil.copytree("out", "copy")
    assert scalar(db, "SELECT fanout_commit_job('copy', 'nightly', 1)") == 1
    assert files("copy") == {"a": b"0\n"}


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "../a", "/a", "a\nb", "_temporary",
                                  "x" * 201], ids=lambda name: repr(name[:10]))
def test_unsafe_job_and_task_names_are_refused(db, name):
    with fails("option job"):
        run_task(0, [1], job=name)
    with fails("option task"):
        run_task(name, [1])
    with fails("job:"):
        commit_job(db, 1, name)
    with fails("job:"):
        abort_job(db, name)
    assert os.listdir() == []


def test_longest_names_work(db):
    run_task("é" * 100, [1], job="j" * 200)
    assert commit_job(db, 1, "j" * 200) == 1


@pytest.mark.parametrize("option", ["job = nightly", "task = 1"])
def test_job_and_task_go_together(db, option):
    with fails("job and task"):
        create(db, f"x, dir = 'out', {option}")


def archive_shard(connect, task):
    db = connect(f"shard{task}.db")
    db.executescript(f"""{declaration(task)}
        BEGIN; INSERT INTO t SELECT x FROM queue; DELETE FROM queue; COMMIT""")


def test_task_that_archived_from_its_database_is_never_replaced(db, connect):
    for task in range(2):
        connect(f"shard{task}.db").execute(f"CREATE TABLE queue AS SELECT {task} AS x")
        archive_shard(connect, task)
    archive_shard(connect, 0)  # a retry, which finds the queue empty
    run_task(0, [])
    shard = connect("shard1.db")
    shard.execute("INSERT INTO queue VALUES ('newer')")
    with fails("task '1'", "would lose its rows"):
        archive_shard(connect, 1)
    commit_job(db, 2)
    assert files() == {"a": b"0\n1\n"}
    assert shard.execute("SELECT x FROM queue").fetchall() == [("newer",)]


def test_task_that_outlives_its_job_keeps_its_rows_in_the_database(db, connect):
    shard = connect("shard.db")
    shard.executescript(f"""CREATE TABLE queue AS SELECT 1 AS x; {declaration(0)}
        BEGIN; INSERT INTO t SELECT x FROM queue; DELETE FROM queue""")
    abort_job(db)
    with fails("committed or aborted"):
        shard.execute("COMMIT")
    assert scalar(shard, "SELECT count(*) FROM queue") == 1


def cut(count):
    return lambda path: os.truncate(path, os.path.getsize(path) - count)


def link_elsewhere(path):
    os.rename(path, "elsewhere")
    os.symlink(os.path.abspath("elsewhere"), path)


@pytest.mark.parametrize("other", ["a.gz", "b.gz"], ids=["joined", "alone"])
@pytest.mark.parametrize("damage", [os.remove, cut(15), link_elsewhere])
def test_damaged_file_fails_the_job_until_its_task_is_run_again(db, other, damage):
    run_task(1, ["a.gz"], "x, path = x")
    path, = staged()
    run_task(0, [other], "x, path = x")
    damage(path)
    with unchanged(), fails("task '1'", "a.gz"):
        commit_job(db, 2)
    run_task(1, ["a.gz"], "x, path = x")
    commit_job(db, 2)
    assert b"".join(decoded(files()).values()).count(b"\n") == 2


def test_file_that_lost_part_of_its_trailer_is_not_published(db):
    run_task(0, [1], "x, path = 'a.gz'")
    cut(1)(staged()[0])
    with unchanged(), fails("task '0'", "a.gz"):
        commit_job(db, 1)


def test_any_damage_to_a_manifest_fails_the_job(db):
    run_task(0, [1])
    manifest = Path(JOB, "task-0/manifest")
    good = manifest.read_bytes()
    for at in range(0, len(good), 7):
        for damaged in [good[:at], good[:at] + bytes([good[at] ^ 4]) + good[at + 1:]]:
            manifest.write_bytes(damaged)
            with fails("task '0'", "damaged"):
                commit_job(db, 1)
    manifest.unlink()
    with fails("task '0'", "manifest"):
        commit_job(db, 1)
    assert os.listdir("out") == ["_temporary"]
    assert abort_job(db) == 1
    assert tree() == {}


def test_retry_of_a_task_with_a_damaged_manifest_says_what_to_remove(db):
    run_task(0, ["first"])
    cut(1)(f"{JOB}/task-0/manifest")
    with unchanged(), fails("damaged", f"{JOB}/task-0"):
        run_task(0, ["second"])
    shutil.rmtree(f"{JOB}/task-0")
    run_task(0, ["third"])
    commit_job(db, 1)
    assert files() == {"a": b"third\n"}
