"""Running the tasks of a job named `nightly`, in the directory `out`."""

import contextlib

from support import connect, create, insert, scalar

JOB = "out/_temporary/job-nightly"


def task_options(task, job="nightly"):
    return f"dir = 'out', sync = off, job = '{job}', task = '{task}'"


def run_task(task, rows, arguments="x, path = 'a'", job="nightly"):
    """Commits the rows on a connection of their own. A row of one value needs no tuple."""
    with contextlib.closing(connect()) as db:
        create(db, f"{arguments}, {task_options(task, job)}")
        if rows:
            insert(db, [row if isinstance(row, tuple) else (row,) for row in rows])
        else:
            db.execute("INSERT INTO t(x) SELECT 1 WHERE 0")


def commit_job(db, tasks, job="nightly"):
    return scalar(db, "SELECT fanout_commit_job('out', ?, ?)", job, tasks)


def abort_job(db, job="nightly"):
    return scalar(db, "SELECT fanout_abort_job('out', ?)", job)
