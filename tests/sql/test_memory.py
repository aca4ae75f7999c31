"""Memory stays within the option `memory`, however many rows and files there are."""

import re

import pytest

from support import CODECS, decompress, files, run_shell, series

MIB = 1 << 20
PER_FILE = 300
# SQLite itself, and the buffers of each thread and of the commit.
OVERHEAD = 4 * MIB
# One codec's state and the chunks in its hands, which `memory` is not charged for.
CODEC_STATE = 18 * MIB


def peak_memory(options, query):
    """The most that SQLite's allocator, which the extension uses for everything, held at once."""
    result = run_shell(
        f"CREATE VIRTUAL TABLE temp.t USING fanout(dir = 'out', sync = off, {options});\n"
        f"INSERT INTO t {query};\n.stats\n")
    return int(re.search(r"Memory Used: +\d+ \(max (\d+)\)", result.stdout)[1])


@pytest.mark.parametrize("keys", [1, 30, 3000])
@pytest.mark.parametrize("threads", [0, 4])
def test_plain_rows_stay_within_the_budget(keys, threads):
    peak = peak_memory(f"path = key, exclude = key, memory = '2MiB', threads = {threads}",
                       f"SELECT i % {keys}, printf('%0199d', i) FROM {series(120_000)}")
    assert sum(map(len, files().values())) == 120_000 * 200
    assert 0 < peak < 2 * MIB + OVERHEAD + keys * PER_FILE


def test_compressed_rows_stay_within_the_budget(codec):
    peak = peak_memory(f"path = key, exclude = key, memory = '2MiB', threads = 8, level = 1, "
                       f"compression = {codec}",
                       f"SELECT i % 8, hex(zeroblob(1000)) FROM {series(12_000)}")
    assert len(decompress(codec, files()["0" + codec.extension])) == 1500 * 2001
    assert 0 < peak < 2 * MIB + OVERHEAD + CODEC_STATE


@pytest.mark.parametrize("codec", [codec for codec in CODECS if codec.name in ("gzip", "zstd")],
                         ids=str)
def test_thousands_of_compressed_files_share_one_compressor(codec):
    peak = peak_memory(f"partition_by = key, compression = {codec}, memory = '1MiB'",
                       f"SELECT i % 5000, i FROM {series(10_000)}")
    found = files()
    assert len(found) == 5000
    assert decompress(codec, found["key=7/part-00000" + codec.extension]) == b"7\n5007\n"
    assert 0 < peak < 10 * MIB + 5000 * PER_FILE
