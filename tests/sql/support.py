"""What the SQL tests share: connections, the shell, directory trees and independent decoders.

FANOUT_EXTENSION is the extension under test, SQLITE3 the shell, and FANOUT_WITHOUT the optional
libraries that the build left out. `make test` sets all three.
"""

import contextlib
import csv
import io
import os
import sqlite3
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXTENSION = os.path.abspath(os.environ.get("FANOUT_EXTENSION", ROOT / "build" / "fanout.so"))
SQLITE3 = os.environ.get("SQLITE3", "sqlite3")
WITHOUT = os.environ.get("FANOUT_WITHOUT", "").replace(",", " ").split()
MARKER = "_SUCCESS"


@dataclass(frozen=True)
class Codec:
    name: str  # as the option `compression` has it
    extension: str
    program: str  # empty if there is none
    library: str  # as WITHOUT has it
    package: str

    @property
    def built_in(self):
        return self.library not in WITHOUT

    def __str__(self):
        return self.name


ALL_CODECS = [
    Codec("gzip", ".gz", "gzip", "zlib", "zlib1g-dev"),
    Codec("deflate", ".deflate", "", "zlib", "zlib1g-dev"),
    Codec("zstd", ".zst", "zstd", "zstd", "libzstd-dev"),
    Codec("lz4", ".lz4", "lz4", "lz4", "liblz4-dev"),
    Codec("bzip2", ".bz2", "bzip2", "bzip2", "libbz2-dev"),
    Codec("xz", ".xz", "xz", "lzma", "liblzma-dev"),
    Codec("lzop", ".lzo", "lzop", "lzo", "liblzo2-dev"),
]
CODECS = [codec for codec in ALL_CODECS if codec.built_in]
LEFT_OUT = [codec for codec in ALL_CODECS if not codec.built_in]
CODEC_NAMED = {codec.name: codec for codec in ALL_CODECS}


def connect(database=":memory:", **options):
    """A connection in autocommit mode, with the extension loaded."""
    db = sqlite3.connect(database, isolation_level=None, **options)
    db.enable_load_extension(True)
    db.load_extension(EXTENSION)
    return db


def create(db, arguments, name="t"):
    db.execute(f"CREATE VIRTUAL TABLE temp.{name} USING fanout({arguments})")


def insert(db, rows, name="t"):
    """Inserts the rows in the open transaction, or else in one of their own."""
    rows = list(rows)
    statement = f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})"
    if db.in_transaction:
        db.executemany(statement, rows)
        return
    db.execute("BEGIN")
    with db:
        db.executemany(statement, rows)


def export(db, arguments, rows, out="out"):
    """Writes the rows to `out` through a table of their own, and returns files(out)."""
    create(db, f"{arguments}{', ' if arguments else ''}dir = '{out}', sync = off", "exported")
    try:
        insert(db, rows, "exported")
    finally:
        db.execute("DROP TABLE exported")
    return files(out)


def scalar(db, query, *parameters):
    return db.execute(query, parameters).fetchall()[0][0]


def series(count):
    """A table expression of one column, i, that runs from 1 to `count`."""
    return (f"(WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {count}) "
            "SELECT i FROM s)")


@contextlib.contextmanager
def fails(*phrases):
    """Expects an error from SQLite whose message holds each of the phrases."""
    with pytest.raises(sqlite3.Error) as caught:
        yield caught
    for phrase in phrases:
        assert phrase in str(caught.value)


def shell_command(database=":memory:"):
    """The command that starts the shell with the extension loaded, to stop at the first error."""
    return [SQLITE3, "-batch", "-bail", "-init", os.devnull, "-cmd", f'.load "{EXTENSION}"',
            str(database)]


def run_shell(script, database=":memory:", check=True, **options):
    """Runs a script in the shell. The result has returncode, and stdout and stderr as text."""
    result = subprocess.run(shell_command(database), input=script, capture_output=True,
                            encoding="utf-8", errors="replace", timeout=120, **options)
    assert not check or result.returncode == 0, result.stderr
    return result


def tree(root="out"):
    """Everything under `root`, by relative path, or {} if it is not there.

    A file gives its bytes and a symbolic link its target, as text. An empty directory has a slash
    after its path, and gives None.
    """
    found = {}
    for folder, folders, names in os.walk(root):
        for name in folders + names:
            path = Path(folder, name)
            relative = path.relative_to(root).as_posix()
            if path.is_symlink():
                found[relative] = os.readlink(path)
            elif not path.is_dir():
                found[relative] = path.read_bytes()
            elif not any(path.iterdir()):
                found[relative + "/"] = None
    return dict(sorted(found.items()))


def files(root="out"):
    """The tree of a complete output without its marker, which must be there, and empty."""
    found = tree(root)
    assert found.pop(MARKER, None) == b"", f"no empty marker among {list(found)[:20]}"
    return found


def inflate_one_stream(data, window_bits):
    decoder = zlib.decompressobj(window_bits)
    plain = decoder.decompress(data)
    assert decoder.eof, "the stream does not end"
    assert not decoder.unused_data, "there is more than one stream"
    return plain


def run_codec(codec, arguments, data):
    result = subprocess.run([codec.program, *arguments], input=data, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def compress(codec, plain):
    """A file as another program would write it."""
    return run_codec(codec, ["-c"], plain) if codec.program else zlib.compress(plain)


def decompress(codec, data):
    """Decodes with the codec's own program. gzip, deflate and lzop must be a single stream."""
    assert data, "an empty file is not valid in any codec"
    if codec.name == "deflate":
        return inflate_one_stream(data, zlib.MAX_WBITS)
    plain = run_codec(codec, ["-dc"], data)
    if codec.name == "gzip":
        assert inflate_one_stream(data, 16 + zlib.MAX_WBITS) == plain
    if codec.name == "lzop":
        assert data.count(b"\x89LZO\0\r\n\x1a\n") == 1, "there is more than one stream"
    return plain


def decoded(found):
    """A tree with each file decompressed as its extension says."""
    by_extension = {codec.extension: codec for codec in ALL_CODECS}
    codecs = {path: by_extension.get(os.path.splitext(path)[1].lower()) for path in found}
    return {path: decompress(codecs[path], data) if codecs[path] else data
            for path, data in found.items()}


def read_csv(data, delimiter=","):
    text = io.StringIO(data.decode(), newline="")
    return list(csv.reader(text, delimiter=delimiter, strict=True))
