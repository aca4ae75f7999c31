"""Times sqlite-fanout against its peers, its floor and its targets.

Prints Markdown, and leaves results/SUITE.json and chart.svg in $BUILD/bench. Data is generated once
and kept in $BUILD/bench/data, as is the choice of each peer's fastest setup. A missed target is
reported; only a failed export or wrong output makes the exit status 1.

environment:
  FANOUT_EXTENSION    the built fanout.so
  BUILD               where data and results go (default: build)
  PEERS_PREFIX        an environment with DuckDB, Polars and PyArrow, for the peers suite
  NEW_SQLITE_PREFIX   an environment with the newest SQLite, unless --sqlite system
  NODE_PATH           where better-sqlite3 is, for the interfaces suite
"""

import argparse
import json
import resource
import sys

from rig import chart, report
from rig.cases import Case, Entry, Verdict
from rig.runner import Runner
from rig.site import FULL_ROWS, Failure, Site
from suites import SUITES

DEFAULT_SUITES = ["peers", "targets"]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    suites = "".join(f"\n  {name:20}{suite.__doc__}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(description=f"{__doc__}\nsuites:{suites}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="suite", default=DEFAULT_SUITES,
                        help=f"or 'all' (default: {' '.join(DEFAULT_SUITES)})")
    parser.add_argument("--only", default="", metavar="SUBSTRING",
                        help="run only the cases whose title holds this")
    parser.add_argument("--rows", type=positive, default=FULL_ROWS, metavar="N",
                        help="rows in the log; other counts follow it (default: %(default)s)")
    parser.add_argument("--runs", type=positive, default=5, metavar="N",
                        help="runs of each entry: fewer if slow, more if very brief (default: 5)")
    parser.add_argument("--sqlite", choices=["system", "new", "both"], default="both")
    arguments = parser.parse_args()
    for name in arguments.suites:
        if name not in [*SUITES, "all"]:
            parser.error(f"no suite '{name}'; there are {', '.join(SUITES)} and all")
    if "all" in arguments.suites:
        arguments.suites = list(SUITES)
    return arguments


def run_suite(runner: Runner, name: str, cases: list[Case],
              facts: dict[str, str]) -> list[tuple[str, list[Entry]]]:
    results = runner.site.root / "results" / f"{name}.json"
    results.parent.mkdir(exist_ok=True)
    print(f"\n## {name}")
    table = report.entries_table([case.title for case in cases])
    measured, records = [], []
    verdicts: list[tuple[str, Verdict]] = []
    for case in cases:
        lineup = case.lineup()
        runner.measure(lineup.entries)
        for index, entry in enumerate(lineup.entries):
            table.row(report.entry_row("" if index else case.title, entry))
        judged = [target() for target in lineup.targets]
        verdicts += [(case.title, verdict) for verdict in judged]
        measured.append((case.title, lineup.entries))
        records.append(report.record(case.title, lineup.entries, judged))
        results.write_text(json.dumps({"facts": facts, "cases": records}, indent=1) + "\n")
    report.print_verdicts(verdicts)
    return measured


def run(arguments: argparse.Namespace) -> bool:
    """Returns whether every export of ours worked."""
    site = Site(arguments.rows, arguments.sqlite)
    chosen = {name: cases for name in arguments.suites
              if (cases := [case for case in SUITES[name].cases(site)
                            if arguments.only.lower() in case.title.lower()])}
    if not chosen:
        raise Failure(f"no title in {', '.join(arguments.suites)} holds '{arguments.only}'")
    facts = site.describe()
    if "peers" in chosen:
        facts["Peers"] = site.peer_versions
    print("# sqlite-fanout benchmark\n")
    print("\n".join(f"- {name}: {value}" for name, value in facts.items()), flush=True)

    worked = True
    runner = Runner(site, arguments.runs)
    try:
        for name, cases in chosen.items():
            measured = run_suite(runner, name, cases, facts)
            worked &= not any(entry.failure and not entry.rival
                              for _, entries in measured for entry in entries)
            if name == "peers" and not arguments.only:
                (site.root / "chart.svg").write_text(chart.draw(measured, facts))
    finally:
        runner.remove_output()
    return worked


def main() -> None:
    arguments = parse_arguments()
    # The peers and mawk keep a descriptor for each file.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    try:
        sys.exit(0 if run(arguments) else 1)
    except Failure as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
