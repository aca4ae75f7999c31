"""A case is a few entries that are timed in turns, and the targets that their figures must meet."""

import math
import statistics
from dataclasses import dataclass, field
from typing import Callable, Sequence

from rig.site import Command


@dataclass(frozen=True)
class Sample:
    seconds: float
    memory: int
    size: int
    files: int


@dataclass(eq=False)
class Entry:
    """One contestant. Each run starts in an empty folder, and writes to ./out."""

    name: str
    # Several, by name, are ways to set up a peer: the fastest is found once and remembered.
    commands: dict[str, Command]
    sqlite: str = ""
    base: "Entry | None" = None  # what the report gives its time as a multiple of
    prepare: Sequence[Command] = ()  # run first, untimed
    check: Command = ()  # run once, untimed; fails if the output is wrong
    output: str = "out/**/*"  # the files that count as output
    per: int = 1  # its time is divided by this
    slow: bool = False  # may be run fewer times than was asked
    rival: bool = False  # not ours, so its failure is a result and not an error

    setup: str = ""
    samples: list[Sample] = field(default_factory=list)
    failure: str = ""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.sqlite})" if self.sqlite else self.name

    # Without samples each figure is NaN, and so is whatever is computed from it.
    def median(self, figure: Callable[[Sample], float]) -> float:
        return statistics.median(map(figure, self.samples)) if self.samples else math.nan

    @property
    def seconds(self) -> float:
        return self.median(lambda sample: sample.seconds)

    @property
    def size(self) -> float:
        return self.median(lambda sample: sample.size)

    @property
    def files(self) -> float:
        return self.median(lambda sample: sample.files)

    @property
    def memory(self) -> float:
        return max((sample.memory for sample in self.samples), default=math.nan)


def ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom else math.nan


@dataclass(frozen=True)
class Verdict:
    """A measured figure and its bounds, which are ceilings unless `at_least`."""

    entry: Entry
    what: str
    value: float
    must: float
    goal: float | None = None
    at_least: bool = False
    unit: str = "x"

    def meets(self, bound: float) -> bool:
        return self.value >= bound if self.at_least else self.value <= bound


Target = Callable[[], Verdict]


@dataclass
class Lineup:
    entries: list[Entry]
    targets: list[Target] = field(default_factory=list)

    def __add__(self, other: "Lineup") -> "Lineup":
        return Lineup(self.entries + other.entries, self.targets + other.targets)


@dataclass(frozen=True)
class Case:
    title: str
    # Called only if the case is chosen, since it may have to generate data.
    lineup: Callable[[], Lineup]


def time_within(entry: Entry, other: Entry, must: float) -> Target:
    return lambda: Verdict(entry, f"time / {other.name}", ratio(entry.seconds, other.seconds), must)


def size_within(entry: Entry, other: Entry, must: float) -> Target:
    return lambda: Verdict(entry, f"size / {other.name}", ratio(entry.size, other.size), must)


def memory_within(entry: Entry, other: Entry, must: float) -> Target:
    return lambda: Verdict(entry, f"memory / {other.name}", ratio(entry.memory, other.memory), must)


def memory_under(entry: Entry, limit: int, per_file: int = 0) -> Target:
    return lambda: Verdict(entry, "peak memory", entry.memory / 1e6,
                           (limit + per_file * entry.files) / 1e6, unit=" MB")


def memory_as_promised(entry: Entry, budget_mib: int = 64) -> Target:
    """The table's `memory`, 32 MiB more, and 300 bytes a file."""
    return memory_under(entry, (budget_mib + 32) * 2**20, per_file=300)


def faster_than(entry: Entry, rivals: Sequence[Entry], must: float, goal: float) -> Target:
    def judge() -> Verdict:
        best = min(rivals, key=lambda rival: rival.seconds if rival.samples else math.inf)
        return Verdict(entry, f"speed / {best.name}", ratio(best.seconds, entry.seconds), must,
                       goal, at_least=True)
    return judge
