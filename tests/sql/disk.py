"""Setting up output directories, and noticing any change in them."""

import contextlib
import os
from pathlib import Path

from support import tree


def plant(found, root="out"):
    """Makes the files of a tree."""
    for name, data in found.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def fingerprint(root="out"):
    """A tree that also tells a file from another with the same bytes."""
    def identity(name):
        status = os.lstat(Path(root, name))
        return status.st_ino, status.st_mode

    return {name: (data, identity(name)) for name, data in tree(root).items()}


@contextlib.contextmanager
def unchanged(root="out"):
    before = fingerprint(root)
    yield
    assert fingerprint(root) == before


@contextlib.contextmanager
def umask(mask):
    old = os.umask(mask)
    try:
        yield
    finally:
        os.umask(old)
