"""The commit of a job of twelve tasks, against one process exporting the same rows."""

from typing import Iterator

from rig.cases import Case, Lineup, memory_as_promised, time_within
from rig.entries import ALL_ROWS, BY_DAY, BY_DAY_GZIP, BY_TENANT, Maker, Script, case, export
from rig.site import Site

TASKS = 12


def job_commit(maker: Maker, options: str, must: float | None) -> Lineup:
    edges = [maker.site.rows * task // TASKS for task in range(TASKS + 1)]
    tasks = [maker.command(export(f"{options}, job = 'bench', task = {task}",
                                  f"{ALL_ROWS} WHERE id > {low} AND id <= {high}"))
             for task, (low, high) in enumerate(zip(edges, edges[1:]))]
    single = maker.run("one process", export(options))
    script = Script("", f"SELECT fanout_commit_job('out', 'bench', {TASKS})")
    commit = maker.run("job commit", script, base=single, prepare=tasks)
    speed = [time_within(commit, single, must)] if must else []
    return Lineup([single, commit], [*speed, memory_as_promised(commit)])


def cases(site: Site) -> Iterator[Case]:
    yield case(site, "csv, 30 joined files", job_commit, BY_DAY, 0.5)
    yield case(site, "gzip, 30 joined files", job_commit, BY_DAY_GZIP, 0.5)
    yield case(site, "csv, 1,000 joined files", job_commit, BY_TENANT, None)
    yield case(site, "csv, numbered files", job_commit, "partition_by = day, format = csv", 0.5)
