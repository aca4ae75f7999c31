"""The same export from the shell, C, Python and Node, on 100 rows and on all."""

from functools import partial
from typing import Iterator

from rig.cases import Case, Lineup
from rig.entries import BY_DAY, Maker, case, export, small_and_large
from rig.site import Site, output_of

NODE_SQLITE = ("new (require('better-sqlite3'))(':memory:')"
               ".prepare('SELECT sqlite_version()').pluck().get()")


def beside_c(maker: Maker, rows: int, interface: str) -> Lineup:
    database = maker.site.logs(rows)
    c = maker.run("C", export(BY_DAY), database)
    return Lineup([c, maker.run(interface, export(BY_DAY), database, interface, base=c)])


def node(site: Site, rows: int) -> Lineup:
    """better-sqlite3 brings a SQLite of its own."""
    lineup = beside_c(Maker(site, site.sqlites[-1]), rows, "Node")
    lineup.entries[-1].sqlite = output_of(["node", "--print", NODE_SQLITE])
    return lineup


def cases(site: Site) -> Iterator[Case]:
    for size, rows in small_and_large(site):
        for interface in ["shell", "Python"]:
            yield case(site, f"{interface}, {size}", beside_c, rows, interface)
        yield Case(f"Node, {size}", partial(node, site, rows))
