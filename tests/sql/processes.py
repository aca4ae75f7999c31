"""Shells that keep running while a test watches, interrupts or kills them."""

import contextlib
import os
import subprocess
import tempfile
import time

from support import shell_command

PATIENCE = 100  # seconds; only a test that is about to fail waits so long
ENDLESS = "(WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s) SELECT i FROM s)"


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


@contextlib.contextmanager
def running_shell(script, database=":memory:", stderr=subprocess.PIPE):
    """A shell that has been sent the script, and that waits for more until its input is closed."""
    with subprocess.Popen(shell_command(database), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=stderr, encoding="utf-8") as process:
        try:
            process.stdin.write(script + "\n")
            process.stdin.flush()
            yield process
        finally:
            process.kill()


def run_together(scripts, database=":memory:"):
    """Runs each script in a shell of its own, all at once. All must succeed."""
    with contextlib.ExitStack() as stack:
        processes = []
        for script in scripts:
            file = stack.enter_context(tempfile.TemporaryFile(buffering=0))
            file.write(script.encode())
            file.seek(0)
            processes.append(stack.enter_context(subprocess.Popen(
                shell_command(database), stdin=file, stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE, encoding="utf-8")))
            stack.callback(processes[-1].kill)
        for process in processes:
            assert (process.communicate(timeout=PATIENCE)[1], process.returncode) == ("", 0)


def staged(root="out"):
    """The paths of the files that hold staged rows."""
    return [os.path.join(folder, name) for folder, _, names in os.walk(f"{root}/_temporary")
            for name in names if name.isdigit()]
