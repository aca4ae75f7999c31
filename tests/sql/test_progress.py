"""The option progress, on a terminal and on a pipe."""

import os
import pty
import re
import select
import signal
import time

import pytest

from processes import ENDLESS, PATIENCE, running_shell
from support import create, insert, series

STATUS = r"[\d,]+ rows?, [\d,]+ files?, \d+\.\d MB in \d+\.\d s \([\d,]+ rows/s\)"
WIPE = "\r\x1b[K"
TABLE = ("CREATE VIRTUAL TABLE temp.t USING fanout(x, dir = 'out', path = length(x) % 2, "
         "sync = off, progress = on{});")


@pytest.fixture
def terminal():
    """A descriptor to write to, and a function that reads on until a pattern has appeared."""
    ours, theirs = pty.openpty()
    seen = bytearray()

    def read_until(pattern):
        while not re.search(pattern, seen.decode()):
            assert select.select([ours], [], [], PATIENCE)[0], seen
            seen.extend(os.read(ours, 4096))
        return seen.decode()

    yield theirs, read_until
    os.close(ours)
    os.close(theirs)


def test_nothing_is_shown_by_default(shell):
    result = shell("CREATE VIRTUAL TABLE temp.t USING fanout(x, dir = 'out');"
                   "INSERT INTO t VALUES (1);")
    assert (result.stdout, result.stderr) == ("", "")


def test_summary_counts_what_was_committed(shell):
    result = shell(TABLE.format("") + f"""
        BEGIN; INSERT INTO t SELECT hex(zeroblob(500)) || substr('x', 1, i % 2) FROM {series(1200)};
        SAVEPOINT s; INSERT INTO t VALUES ('undone'); ROLLBACK TO s; COMMIT;
        BEGIN; INSERT INTO t VALUES ('undone'); ROLLBACK;
        INSERT INTO t VALUES (1);
        INSERT INTO t SELECT 1 WHERE 0;""")
    lines = [line for line in result.stderr.splitlines() if "wrote" in line]
    assert result.stdout == ""
    assert [line.split(" in ")[0] for line in lines] == [
        "fanout: wrote 1,200 rows, 2 files, 1.2 MB", "fanout: wrote 1 row, 1 file, 0.0 MB",
        "fanout: wrote 0 rows, 0 files, 0.0 MB"]
    for line in lines:
        assert re.fullmatch(f"fanout: wrote {STATUS} to {re.escape(os.getcwd())}/out", line)


def test_task_says_that_it_only_staged(shell):
    result = shell(TABLE.format(", job = j, task = 1") + "INSERT INTO t VALUES (1);")
    assert result.stderr.startswith("fanout: staged 1 row, 1 file")


def test_pipe_gets_plain_lines(db, capfd):
    create(db, "x, dir = 'out', progress = on, sync = off")
    db.execute("BEGIN")
    shown = ""
    for _ in range(PATIENCE * 10):
        insert(db, [(1,)] * 256)
        if shown := capfd.readouterr().err:
            break
        time.sleep(0.1)
    assert re.fullmatch(f"fanout: {STATUS}\n", shown)


@pytest.mark.parametrize("ending, after", [("COMMIT", f"fanout: wrote {STATUS} to .*\r\n"),
                                           ("ROLLBACK", "")])
def test_terminal_gets_one_line_that_is_rewritten_and_then_wiped(terminal, ending, after):
    descriptor, read_until = terminal
    line = re.escape(WIPE) + f"fanout: {STATUS}"
    with running_shell(TABLE.format("") + "BEGIN;", stderr=descriptor) as process:
        for lines in range(4):
            process.stdin.write(f"INSERT INTO t SELECT i FROM {series(256)};\nSELECT 'done';\n")
            process.stdin.flush()
            assert process.stdout.readline() == "done\n"
            read_until(f"({line}){{{lines}}}")
            time.sleep(0.25)
        process.communicate(f"{ending};", timeout=PATIENCE)
    os.write(descriptor, b"$")
    assert re.fullmatch(f"({line})+{re.escape(WIPE)}{after}[$]", read_until("[$]"))


def test_interrupt_wipes_the_line_before_the_error_is_shown(terminal):
    descriptor, read_until = terminal
    script = TABLE.format("") + f"INSERT INTO t SELECT i FROM {ENDLESS};"
    with running_shell(script, stderr=descriptor) as process:
        read_until(STATUS)
        process.send_signal(signal.SIGINT)
        last = read_until("interrupted").rpartition(WIPE)[2]
    assert "interrupted" in last and "rows/s" not in last
