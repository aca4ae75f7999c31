"""Ways in which exporters are known to hurt their users. Rows are (k, x), routed by k."""

import resource
from pathlib import Path

import pytest

from support import (CODEC_NAMED, create, decoded, export, fails, files, insert, read_csv, series,
                     tree)

BY_KEY = "k, x, path = k || '.csv', exclude = k"


def insert_until_overflow(db, row):
    with fails("integer overflow"):
        db.execute(f"INSERT INTO t SELECT i % 3, abs(-9223372036854775807 - (i = {row})) "
                   f"FROM {series(row + 1)}")


@pytest.mark.parametrize("options, extension", [
    ("sync = on", ""), ("memory = '64KiB', threads = 8, sync = off", ""),
    ("compression = gzip, sync = off", ".gz"),
])
def test_files_may_outnumber_descriptors(shell, options, extension):
    rows = f"INSERT INTO t SELECT 'd' || (i % 300) || '/f', i FROM {series(600)};"
    shell(f"CREATE VIRTUAL TABLE temp.t USING fanout(dir = 'out', {BY_KEY}, {options}); {rows * 2}",
          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    found = files()
    assert len(found) == 300
    for i in range(1, 301, 1 if not extension else 37):
        name = f"d{i % 300}/f.csv{extension}"
        assert decoded({name: found[name]})[name] == b"x\n" + b"%d\n%d\n" % (i, i + 300) * 2


@pytest.mark.parametrize("routing, name", [("path = k || '.csv', exclude = k", "{}.csv"),
                                           ("partition_by = k", "k={}/part-00000.csv")])
def test_the_least_memory_does_not_split_a_key(db, routing, name):
    rows = [("abc"[i % 3], i) for i in range(60_000)]
    assert export(db, f"k, x, {routing}, memory = '64KiB'", rows) == {
        name.format(key): b"x\n" + b"".join(b"%d\n" % x for k, x in rows if k == key)
        for key in "abc"}


@pytest.mark.parametrize("directories", [
    {"N/A": "k=N%2FA", "N%2FA": "k=N%252FA", "N\\A": "k=N%5CA", "../up": "k=..%2Fup"},
    {None: "k=__HIVE_DEFAULT_PARTITION__", "NULL": "k=%4EULL", "null": "k=%6Eull", "": "k=",
     "%4EULL": "k=%254EULL"},
])
def test_keys_that_look_alike_get_their_own_partitions(db, directories):
    found = export(db, "k, x, partition_by = k", [(key, i) for i, key in enumerate(directories)])
    assert found == {f"{name}/part-00000.csv": b"x\n%d\n" % i
                     for i, name in enumerate(directories.values())}


@pytest.mark.parametrize("row", [3, 100_000])
@pytest.mark.parametrize("options", ["always = 'e'", "compression = gzip", "max_rows = 1000"])
def test_a_failed_query_leaves_nothing(db, row, options):
    create(db, f"dir = 'new/out', {BY_KEY}, memory = '64KiB', {options}")
    insert_until_overflow(db, row)
    assert tree(".") == {}


@pytest.mark.parametrize("row", [3, 100_000])
@pytest.mark.parametrize("mode", ["replace", "replace, prune = '*'", "append"])
def test_a_failed_rewrite_keeps_the_good_files(db, row, mode):
    before = export(db, BY_KEY, [(key, "good") for key in range(5)])
    create(db, f"dir = 'out', {BY_KEY}, memory = '64KiB', if_exists = {mode}")
    insert_until_overflow(db, row)
    assert files() == before


def test_replace_keeps_what_it_did_not_write(db):
    export(db, "k, x, partition_by = k", [("a", 1), ("b", 2)])
    notes = ["notes.txt", "k=b/notes.txt", "k=b/part-00000.csv.bak", "k=b/part-x.csv"]
    for name in notes:
        Path("out", name).write_bytes(b"mine")
    assert export(db, "k, x, partition_by = k, if_exists = replace", [("b", 3)]) == {
        "k=a/part-00000.csv": b"x\n1\n", "k=b/part-00000.csv": b"x\n3\n",
        **dict.fromkeys(notes, b"mine")}


@pytest.mark.parametrize("limit", ["max_rows = 2", "max_bytes = 6"])
@pytest.mark.parametrize("extension", ["", ".gz"])
def test_replace_leaves_no_stale_parts(db, limit, extension):
    options = f"k, x, path = k || '.csv{extension}', exclude = k, {limit}, if_exists = replace"
    assert len(export(db, options, [("a", i) for i in range(5)])) == 3
    assert decoded(export(db, options, [("a", 9)])) == {f"a-00000.csv{extension}": b"x\n9\n"}


@pytest.mark.parametrize("other_ends", ["COMMIT", "ROLLBACK"])
def test_one_writer_leaves_anothers_staging_alone(connect, other_ends):
    first, other = connect(), connect()
    for db, key in [(first, "a"), (other, "b")]:
        create(db, f"dir = 'out', {BY_KEY}, memory = '64KiB'")
        db.executescript(f"BEGIN; INSERT INTO t SELECT '{key}', i FROM {series(50_000)}")
    assert Path("out/_temporary").is_dir()
    other.execute(other_ends)
    first.execute("COMMIT")
    whole = b"x\n" + b"".join(b"%d\n" % i for i in range(1, 50_001))
    assert files() == {"a.csv": whole, **({"b.csv": whole} if other_ends == "COMMIT" else {})}


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz"])
def test_append_does_not_repeat_the_header(db, name):
    for x in (1, 2):
        found = export(db, "k, x, path = k, exclude = k, if_exists = append", [(name, x)])
    assert decoded(found) == {name: b"x\n1\n2\n"}


@pytest.mark.parametrize("options, line", [
    ("format = csv", b',"",NA'), ("null = 'NA'", b'NA,"","NA"'), ("format = tsv", b'\t""\tNA'),
    ("quote = all", b',"","NA"'), ("format = excel", b',"",NA'),
    ("format = jsonl", b'{"a":null,"b":"","c":"NA"}'),
])
def test_null_empty_and_the_null_token_differ(db, options, line):
    data, = export(db, f"a, b, c, {options}", [(None, "", "NA")]).values()
    assert data.splitlines()[-1] == line


@pytest.mark.parametrize("format", ["csv", "tsv", "excel"])
def test_no_row_of_one_column_is_a_blank_line(db, format):
    data, = export(db, f"x, format = {format}", [("p",), ("",), (None,), (b"",)]).values()
    assert read_csv(data)[1:] == [["p"], [""], [""], [""]]


@pytest.mark.parametrize("value", ["", None])
def test_quote_none_refuses_a_blank_line(db, value):
    with fails("blank line"):
        export(db, "x, format = csv, quote = none", [(value,)])


def test_numbers_keep_their_digits_and_their_type(db):
    db.execute("CREATE TABLE s(r REAL, whole REAL, i)")
    db.execute("INSERT INTO s VALUES (0.1 + 0.2, 3, 3)")
    create(db, "like = s, dir = 'out', header = off")
    db.execute("INSERT INTO t SELECT * FROM s")
    assert files() == {"part-00000.csv": b"0.30000000000000004,3.0,3\n"}


@pytest.mark.parametrize("blob, text", [("hex", b"000AFF"), ("base64", b"AAr/")])
def test_a_blob_does_not_break_its_row(db, blob, text):
    assert export(db, f"{BY_KEY}, blob = {blob}", [("a", b"\0\n\xff")]) == {
        "a.csv": b"x\n" + text + b"\n"}


@pytest.mark.parametrize("codec", [CODEC_NAMED["gzip"], CODEC_NAMED["deflate"]], ids=str)
def test_a_one_member_decoder_gets_every_row(db, codec):
    options = f"{BY_KEY}, compression = {codec}, memory = '64KiB', if_exists = append"
    export(db, options, [("a", i) for i in range(200_000)])
    assert decoded(export(db, options, [("a", 200_000)])) == {
        "a.csv" + codec.extension: b"x\n" + b"".join(b"%d\n" % i for i in range(200_001))}


def test_a_compressed_file_has_its_suffix_once(db, codec):
    suffix = codec.extension
    names = ["a.csv", "b.csv" + suffix, "a.csv" + suffix, "c.csv" + suffix.upper()]
    found = export(db, f"k, x, path = k, exclude = k, compression = {codec}",
                   [(name, i) for i, name in enumerate(names)])
    assert decoded(found) == {names[2]: b"x\n0\n2\n", names[1]: b"x\n1\n", names[3]: b"x\n3\n"}


@pytest.mark.parametrize("options, sizes", [
    ("max_bytes = 30", [30, 30, 30, 10]), ("max_bytes = 39", [30, 30, 30, 10]),
    ("max_bytes = 30, compression = gzip", [30, 30, 30, 10]), ("max_bytes = 9", [10] * 10),
    ("max_bytes = 50, max_rows = 4", [40, 40, 20]),
    ("max_bytes = 41, format = csv", [32] * 3 + [12]),
])
def test_the_size_limit_holds(db, options, sizes):
    create(db, f"x, dir = 'out', {options}, sync = off")
    insert(db, [("123456789",)] * 10)
    assert [len(data) for data in decoded(files()).values()] == sizes
