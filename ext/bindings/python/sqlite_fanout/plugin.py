"""The sqlite-utils plugin. Only sqlite-utils imports this module."""

import sqlite3

from sqlite_utils import hookimpl

from . import load


@hookimpl  # type: ignore[misc]
def prepare_connection(conn: sqlite3.Connection) -> None:
    load(conn)
