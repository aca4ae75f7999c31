"""Loads sqlite-fanout, the SQLite extension that routes INSERTed rows into files."""

import sqlite3
import sys
from pathlib import Path

__all__ = ["load", "loadable_path"]


def loadable_path() -> str:
    """Returns the absolute path of the extension, for any SQLite binding or the shell."""
    return str(Path(__file__).resolve().with_name("fanout.so"))


def load(conn: sqlite3.Connection) -> None:
    """Loads the extension into a connection, and leaves extension loading switched off.

    Raises sqlite3.NotSupportedError if this Python cannot load extensions.
    """
    if not hasattr(conn, "enable_load_extension"):
        raise sqlite3.NotSupportedError(
            f"cannot load sqlite-fanout: this Python ({sys.executable}) was built without SQLite "
            "extension loading. Use one that has it, such as Debian's or conda-forge's, or build "
            "Python with --enable-loadable-sqlite-extensions."
        )
    conn.enable_load_extension(True)
    try:
        conn.load_extension(loadable_path())
    finally:
        # While it is on, any SQL on this connection can call load_extension().
        conn.enable_load_extension(False)
