"""The real shell: Ctrl-C, and exits that give a table no chance to clean up."""

import os
import signal

import pytest

from disk import plant, unchanged
from processes import ENDLESS, PATIENCE, running_shell, staged, wait_until
from support import CODECS, MARKER, export, scalar, series, tree

TABLE = "CREATE VIRTUAL TABLE temp.t USING fanout(k, x, dir = 'out', path = k || '.csv', {});\n"
STAGE = (TABLE.format("memory = '64KiB'")
         + f"BEGIN; INSERT INTO t SELECT i % 3, i FROM {series(50000)};\n")


def press_ctrl_c(process):
    wait_until(staged)
    process.send_signal(signal.SIGINT)
    assert "interrupted" in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode > 0


@pytest.mark.parametrize("begin", ["", "BEGIN;"])
@pytest.mark.parametrize("options", ["threads = 0", "threads = 2, compression = gzip"])
def test_ctrl_c_stops_an_endless_export_and_leaves_nothing(begin, options):
    script = TABLE.format(options) + f"{begin} INSERT INTO t SELECT i % 3, i FROM {ENDLESS};"
    with running_shell(script) as process:
        press_ctrl_c(process)
    assert os.listdir() == []


def test_ctrl_c_leaves_the_old_output():
    plant({"0.csv": b"old\n", "stale.csv": b"old\n", MARKER: b""})
    script = TABLE.format("if_exists = replace, prune = '*'")
    with unchanged(), running_shell(f"{script}INSERT INTO t SELECT 0, i FROM {ENDLESS};") as shell:
        press_ctrl_c(shell)


@pytest.mark.parametrize("begin, commit", [("", ""), ("BEGIN;", "COMMIT;")])
def test_ctrl_c_stops_a_slow_commit(begin, commit):
    # The rows fit in memory and fill no chunk, so staging starts only with the commit.
    slowest = "xz" if any(codec.name == "xz" for codec in CODECS) else "gzip"
    script = TABLE.format(f"compression = {slowest}, level = 6, memory = '256MiB', threads = 1")
    script += (f"{begin} INSERT INTO t SELECT i % 1500, hex(randomblob(10000)) "
               f"FROM {series(3000)}; {commit}")
    with running_shell(script) as process:
        press_ctrl_c(process)
    assert os.listdir() == []


def test_end_of_input_in_a_transaction_rolls_it_back(shell):
    shell(STAGE)
    assert os.listdir() == []


def die_with_staged_rows():
    with running_shell(STAGE + "SELECT 'staged';") as process:
        assert process.stdout.readline() == "staged\n"
    assert staged()


def test_exit_with_staged_rows_publishes_nothing_and_the_next_writer_cleans_up(db, shell):
    assert shell(STAGE + ".exit 1", check=False).returncode == 1
    assert all(path.startswith("_temporary/") and "." not in path for path in tree())
    assert export(db, "x", [(1,)]) == {"part-00000": b"1\n"}


def test_next_writer_cleans_up_after_a_kill(db):
    die_with_staged_rows()
    assert export(db, "x", [(1,)]) == {"part-00000": b"1\n"}


def test_recover_cleans_up_after_a_kill(db):
    die_with_staged_rows()
    assert scalar(db, "SELECT fanout_recover('out')") == "clean"
    assert tree() == {}
