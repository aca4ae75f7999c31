"""Compressed files, read by each codec's own program and by decoders that stop after one stream."""

import random
from pathlib import Path

import pytest

from support import (ALL_CODECS, CODECS, compress, create, decoded, decompress, export, fails,
                     files, insert, tree)

LEVELS = {"gzip": (0, 9), "deflate": (0, 9), "zstd": (1, 22), "lz4": (1, 12), "bzip2": (1, 9),
          "xz": (0, 9), "lzop": (1, 9)}


def lines(size, seed=0):
    """About `size` bytes of rows that compress, but not to nothing."""
    generator = random.Random(seed)
    return [(f"{i},{generator.getrandbits(24):x},".encode() + b"GET /index.html " * 15 + b"\n",)
            for i in range(size // 250)]


def joined(rows):
    return b"".join(row[-1] for row in rows)


def quick(codec):
    """The options of a table that writes its rows as they are to f, at a fast level."""
    return f"x, format = raw, path = 'f', compression = {codec}, level = 1"


def content(codec):
    (name, data), = files().items()
    assert name == "f" + codec.extension
    return decompress(codec, data)


@pytest.mark.parametrize("codec", ALL_CODECS, ids=str)
@pytest.mark.parametrize("by_name", [True, False])
def test_a_codec_works_or_names_the_package_that_it_needs(db, codec, by_name):
    name = "f.csv" + codec.extension
    options = f"path = '{name}'" if by_name else f"path = 'f.csv', compression = {codec}"
    if codec.built_in:
        assert decoded(export(db, f"k, x, {options}", [(1, 2)])) == {name: b"k,x\n1,2\n"}
    else:
        with fails(codec.name, codec.package):
            export(db, f"k, x, {options}", [(1, 2)])
        assert tree(".") == {}


def test_one_table_can_write_every_codec(db):
    names = ["f", *("f" + codec.extension.upper() for codec in CODECS)]
    rows = [(name, line) for line, in lines(300_000) for name in names]
    assert decoded(export(db, "path = key, exclude = key, line_end = ''", rows)) == dict.fromkeys(
        names, joined(lines(300_000)))


@pytest.mark.parametrize("options", ["format = raw", "compression = none, line_end = ''"])
def test_a_codecs_extension_can_be_just_a_name(db, options):
    assert export(db, f"x, path = 'f.gz', {options}", [(b"as it is",)]) == {"f.gz": b"as it is"}


def test_empty_files_are_valid(db, codec):
    create(db, f"k, x, dir = 'out', path = k, compression = {codec}, always = ('a.txt', 'b.csv')")
    db.execute("INSERT INTO t SELECT 1, 2 WHERE 0")
    assert decoded(files()) == {"a.txt" + codec.extension: b"", "b.csv" + codec.extension: b"k,x\n"}


def test_many_chunks_of_any_kind_of_data(db, codec):
    noise = random.Random(1).randbytes(600_000)
    rows = [*lines(2_000_000), (noise,), (b"",), (bytes(5_000_000),), (b"x",), *lines(100_000)]
    export(db, quick(codec), rows)
    assert content(codec) == joined(rows)


@pytest.mark.parametrize("memory", ["64KiB", "64MiB"])
def test_rows_that_were_rolled_back_leave_no_trace(db, codec, memory):
    create(db, f"{quick(codec)}, dir = 'out', memory = '{memory}', sync = off")
    kept = []
    db.execute("BEGIN")
    for seed, (keep, lose) in enumerate([(0, 1000), (1000, 2_500_000), (700_000, 500), (500, 0)]):
        if keep:
            kept += lines(keep, seed)
            insert(db, lines(keep, seed))
        db.execute("SAVEPOINT s")
        if lose:
            insert(db, lines(lose, -1))
        db.execute("ROLLBACK TO s")
    db.execute("COMMIT")
    assert content(codec) == joined(kept)


def test_appends_continue_the_stream(db, codec):
    batches = [[(b"",)], lines(500), lines(600_000), [(b"",)], lines(250)]
    for count, batch in enumerate(batches, 1):
        export(db, f"{quick(codec)}, if_exists = append", batch)
        assert content(codec) == b"".join(map(joined, batches[:count]))


def test_a_table_accumulates_under_one_header(db, codec):
    create(db, f"x, dir = 'out', path = 'f', format = csv, compression = {codec}, sync = off")
    for value in range(3):
        insert(db, [(value,)])
    assert content(codec) == b"x\n0\n1\n2\n"


def plant(codec, data):
    Path("out").mkdir(exist_ok=True)
    Path("out/f" + codec.extension).write_bytes(data)


@pytest.mark.parametrize("size", [0, 250, 700_000])
def test_another_programs_file_can_be_continued(db, codec, size):
    old = joined(lines(size))
    plant(codec, compress(codec, old))
    for _ in range(2):
        export(db, f"{quick(codec)}, if_exists = append", lines(1000, 1))
    assert content(codec) == old + joined(lines(1000, 1)) * 2


def test_a_file_of_no_bytes_can_be_continued(db, codec):
    plant(codec, b"")
    export(db, f"x, path = 'f', format = csv, compression = {codec}, if_exists = append", [(1,)])
    assert content(codec) == b"x\n1\n"


def test_a_file_in_another_codec_is_not_continued(db, codec):
    for data in [b"plain text\n" * 9, *(compress(other, b"a\n") for other in ALL_CODECS
                                        if other != codec)]:
        plant(codec, data)
        with fails("f" + codec.extension, f"not in {codec}"):
            export(db, f"{quick(codec)}, if_exists = append", lines(250))
        assert tree() == {"f" + codec.extension: data}


def test_every_level_is_valid_and_the_highest_is_smaller(db, codec):
    least, most = LEVELS[codec.name]
    generator = random.Random(5)
    words = [generator.randbytes(4).hex() for _ in range(300)]
    rows = [(" ".join(generator.choices(words, k=25)).encode(),) for _ in range(700)]
    sizes = []
    for level in range(least, most + 1):
        export(db, f"x, format = raw, path = 'f', compression = {codec}, level = {level}, "
               "if_exists = replace", rows)
        assert content(codec) == joined(rows)
        sizes.append(Path("out/f" + codec.extension).stat().st_size)
    assert sizes[-1] < sizes[0]
    with fails("level", f"{least} to {most}", codec.name):
        create(db, f"dir = 'out', compression = {codec}, level = {most + 1}")


def test_level_applies_to_a_codec_that_the_name_chose(db):
    rows = [(name, "a" * 1000) for name in ["f.gz", "f"]]
    found = export(db, "path = key, exclude = key, level = 0", rows)
    assert len(found["f.gz"]) > len(found["f"]) == len(decoded(found)["f.gz"])
    with fails("g.gz", "0 to 9"):
        export(db, "path = key, level = 19", [("g.gz", 1)])


def test_the_bytes_do_not_depend_on_threads_or_memory(db, codec):
    generator = random.Random(6)
    rows = [(generator.choice("aaaaaabbc"), line) for line, in lines(3_500_000)]
    options = f"path = key, exclude = key, format = raw, compression = {codec}, level = 1"
    results = [export(db, f"{options}, threads = {threads}, memory = '{memory}'", rows, memory)
               for threads, memory in [(0, "64MiB"), (1, "64KiB"), (3, "1MiB"), (4, "256MiB")]]
    assert all(result == results[0] for result in results)
    assert decoded(results[0]) == {
        key + codec.extension: joined(row for row in rows if row[0] == key) for key in "abc"}


def test_gzip_holds_no_time_or_name(db):
    assert export(db, "compression = gzip", [(1, 2)])["part-00000.gz"][3:8] == bytes(5)
