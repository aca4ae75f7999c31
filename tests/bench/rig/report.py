"""Results as Markdown tables, printed as they come, and as records for JSON."""

import math
from dataclasses import asdict
from typing import Sequence

from rig.cases import Entry, Verdict, ratio

# A heading and a format specification for each column.
Columns = Sequence[tuple[str, str]]


class Table:
    def __init__(self, columns: Columns) -> None:
        self.formats = [spec for _, spec in columns]
        print()
        self.row([heading for heading, _ in columns])
        self.row([(":" if spec[0] == ">" else "").rjust(int(spec[1:]), "-")
                  for spec in self.formats])

    def row(self, cells: Sequence[str]) -> None:
        padded = (format(cell.replace("|", "\\|"), spec) for cell, spec in zip(cells, self.formats))
        print(f"| {' | '.join(padded)} |", flush=True)


def number(value: float, spec: str, unit: str = "") -> str:
    return "" if math.isnan(value) else format(value, spec) + unit


def three_digits(value: float, unit: str) -> str:
    return number(value, ".0f" if value >= 100 else ".1f" if value >= 10 else ".2f", f" {unit}")


def duration(seconds: float) -> str:
    return three_digits(seconds, "s") if seconds >= 0.1 else three_digits(seconds * 1e3, "ms")


def size(count: float) -> str:
    scale, unit = (1e9, "GB") if count >= 1e9 else (1e6, "MB") if count >= 1e6 else (1e3, "kB")
    return three_digits(count / scale, unit) if count else ""


def entries_table(titles: Sequence[str]) -> Table:
    return Table([("case", f"<{max(map(len, ['case', *titles]))}"), ("entry", "<28"),
                  ("time", ">8"), ("spread", ">6"), ("runs", ">4"), ("memory", ">7"),
                  ("output", ">7"), ("files", ">9"), ("MB/s", ">5"), ("note", "<26")])


def entry_row(title: str, entry: Entry) -> list[str]:
    if entry.failure:
        return [title, entry.label, *[""] * 7, f"FAILED: {entry.failure}"]
    times = [sample.seconds for sample in entry.samples]
    spread = ratio(max(times) - min(times), entry.seconds) if len(times) > 1 else math.nan
    rate = ratio(entry.size / 1e6, entry.seconds) if entry.size and entry.per == 1 else math.nan
    notes = [entry.setup, "checked" if entry.check else ""]
    if entry.base:
        notes.insert(0, number(ratio(entry.seconds, entry.base.seconds), ".2f",
                               f"x {entry.base.name}"))
    return [title, entry.label, duration(entry.seconds), number(spread, ".0%"), str(len(times)),
            size(entry.memory), size(entry.size), f"{entry.files:,.0f}" if entry.files else "",
            number(rate, ".0f"), "; ".join(filter(None, notes))]


def bound_cell(verdict: Verdict, bound: float | None) -> str:
    if bound is None or math.isnan(verdict.value):
        return ""
    sign = ">=" if verdict.at_least else "<="
    return f"{sign} {bound:.4g}{verdict.unit}: {'met' if verdict.meets(bound) else 'MISSED'}"


def print_verdicts(verdicts: Sequence[tuple[str, Verdict]]) -> None:
    if not verdicts:
        return
    headings = ["case", "entry", "figure", "measured", "must reach", "goal"]
    rows = [[title, verdict.entry.label, verdict.what, number(verdict.value, ".2f", verdict.unit),
             bound_cell(verdict, verdict.must), bound_cell(verdict, verdict.goal)]
            for title, verdict in verdicts]
    table = Table([(column[0], f"{side}{max(map(len, column))}")
                   for side, column in zip("<<<><<", zip(headings, *rows))])
    for row in rows:
        table.row(row)
    met = sum(verdict.meets(verdict.must) for _, verdict in verdicts)
    print(f"\n{met} of {len(verdicts)} targets met.", flush=True)


def finite(value: float) -> float | None:
    return None if math.isnan(value) else value


def record(title: str, entries: Sequence[Entry], verdicts: Sequence[Verdict]) -> dict[str, object]:
    return {
        "case": title,
        "entries": [{"name": entry.name, "sqlite": entry.sqlite, "setup": entry.setup,
                     "failure": entry.failure, "seconds": finite(entry.seconds),
                     "samples": [asdict(sample) for sample in entry.samples]}
                    for entry in entries],
        "targets": [{"entry": verdict.entry.label, "figure": verdict.what,
                     "value": finite(verdict.value), "must": finite(verdict.must),
                     "goal": verdict.goal, "met": verdict.meets(verdict.must)}
                    for verdict in verdicts],
    }
