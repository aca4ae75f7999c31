"""Runs entries so that none pays for what another left behind."""

import hashlib
import math
import os
import re
import shutil
import tempfile
import time
from pathlib import Path
from stat import S_ISREG

from rig.cases import Entry, Sample
from rig.site import Command, Failure, Site, output_of

# A slow entry stops repeating once it has used this long for each run that was asked for.
SECONDS_A_RUN = 1.5
# A case whose entries are all this brief is mostly noise, so it gets several times the runs.
BRIEF_SECONDS = 0.015
BRIEF_FACTOR = 5
# A peer's setup is given up when it takes this long, or three times as long as the best so far.
TRYOUT_SECONDS = 60
START_UP_SECONDS = 2
# Without a journal, ext4 steps over each inode that was just freed, so creating files is slow for a
# while after many were deleted.
MANY_FILES = 5000
INODE_REST_SECONDS = 10


class Runner:
    """Output is emptied after each run, which frees its blocks and drops its dirty pages, but it
    is deleted only at the end, which spares later runs the freed inodes."""

    def __init__(self, site: Site, runs: int) -> None:
        self.site = site
        self.runs = runs
        self.scratch = site.root / "runs"
        self.last_deletion = site.root / "last-deletion"
        self.remove_output()
        if self.last_deletion.exists():
            rested = time.time() - self.last_deletion.stat().st_mtime
            time.sleep(max(0, INODE_REST_SECONDS - rested))

    def remove_output(self) -> None:
        count = sum(len(files) for _, _, files in os.walk(self.scratch))
        shutil.rmtree(self.scratch, ignore_errors=True)
        if count > MANY_FILES:
            self.last_deletion.touch()

    def run_once(self, entry: Entry, command: Command, check: bool) -> Sample:
        self.scratch.mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            for step in entry.prepare:
                output_of(step, folder)
            os.sync()
            report = output_of([self.site.watch, *command], folder)
            found = [path.stat() for path in folder.glob(entry.output) if path.name != "_SUCCESS"]
            sizes = [status.st_size for status in found if S_ISREG(status.st_mode)]
            if check and entry.check:
                output_of(entry.check, folder)
        finally:
            for parent, _, names in os.walk(folder):
                for name in names:
                    os.truncate(os.path.join(parent, name), 0)

        # A program with no clock of its own is timed from outside.
        times = re.findall(r"Run Time: real (\S+)", report) or re.findall(r"Wall: (\S+)", report)
        peak = int(re.findall(r"Peak: (\d+) KiB", report)[-1]) * 1024
        return Sample(sum(map(float, times)) / entry.per, peak, sum(sizes), len(sizes))

    def try_out(self, entry: Entry) -> str:
        """The name of the setup that is fastest, by the better of two runs."""
        best, winner, reason = math.inf, "", ""
        for name, command in entry.commands.items():
            for attempt in range(2):
                limit = min(max(TRYOUT_SECONDS, self.site.scaled(TRYOUT_SECONDS)),
                            3 * best + START_UP_SECONDS)
                try:
                    limited = ["timeout", "--verbose", "--foreground", f"{limit:.1f}", *command]
                    seconds = self.run_once(entry, limited, check=False).seconds
                except Failure as failure:
                    timed_out = str(failure).startswith("timeout:")
                    reason = f"over {limit:.0f} s" if timed_out else str(failure)
                    break
                if seconds < best:
                    best, winner = seconds, name
                if seconds > 1.3 * best:
                    break
        if not winner:
            raise Failure(reason)
        return winner

    def choose_setup(self, entry: Entry) -> str:
        if len(entry.commands) == 1:
            return next(iter(entry.commands))
        key = hashlib.sha256(repr(entry.commands).encode()).hexdigest()[:16]
        choice = self.site.cached(f"setup-{key}", lambda path: path.write_text(self.try_out(entry)))
        return choice.read_text()

    def needs_run(self, entry: Entry, turn: int, entries: list[Entry]) -> bool:
        spent = sum(sample.seconds for sample in entry.samples) * entry.per
        if entry.failure or (entry.slow and spent > SECONDS_A_RUN * self.runs):
            return False
        brief = self.runs > 1 and all(each.seconds * each.per < BRIEF_SECONDS for each in entries)
        return turn < self.runs * (BRIEF_FACTOR if brief else 1)

    def measure(self, entries: list[Entry]) -> None:
        """Fills in each entry's samples, or its failure."""
        turn = 0
        while waiting := [entry for entry in entries if self.needs_run(entry, turn, entries)]:
            for entry in waiting:
                try:
                    if turn == 0:
                        entry.setup = self.choose_setup(entry)
                    command = entry.commands[entry.setup]
                    entry.samples.append(self.run_once(entry, command, check=turn == 0))
                except Failure as failure:
                    entry.failure = str(failure).splitlines()[-1]
                    entry.samples.clear()
            turn += 1
