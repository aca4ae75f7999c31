"""A table's options: the ways to spell them, and what is said about a wrong one."""

import os
from pathlib import Path

import pytest

from support import MARKER, create, export, fails, files, insert, scalar, series, tree

ROW = [("a", 1)]


@pytest.mark.parametrize("arguments", [
    "k, x, dir = 'out', format = tsv",
    "k,x,dir='out',format='tsv'",
    "K, X, DIR = out, Format = TSV",
    '"k", [x], "dir" = "out", `format` = "tsv"',
    "'k', 'x', 'dir' = 'out', [format] = [tsv]",
    "dir = 'out', k, format = tsv, x",
    "\n\tk TEXT,\r\n\tx INTEGER,\r\n\tdir\t=\t'out',\r\n\tformat\n=\ntsv\r\n",
    "k, -- the key, that is\n x /* a, b */, dir /* = 'no' */ = -- it's here\n 'out', format = tsv",
    "k, x, dir = 'o' /* ) */ || -- (\n 'ut', format = lower('TSV') -- last\n",
    "k, x, dir = ('out'), format = (SELECT 'tsv'),",
    "k, x, dir = './out/', format = tsv",
    "k, x, dir = 'new/../out//.', format = tsv",
])
def test_spellings_of_one_table_give_the_same_file(db, arguments):
    create(db, arguments)
    insert(db, ROW)
    assert {path: data.lower() for path, data in tree(".").items()} == {
        "out/_SUCCESS": b"", "out/part-00000.tsv": b"k\tx\na\t1\n"}


@pytest.mark.parametrize("on, off", [
    ("on", "off"), ("TRUE", "FALSE"), ("Yes", "No"), ("1", "0"), ("'on'", "'off'"),
    ('"true"', '"false"'), ("2 > 1", "2 < 1"),
])
def test_a_switch_takes_each_pair_of_words(db, on, off):
    assert export(db, f"k, x, header = {on}", ROW, "on") == {"part-00000.csv": b"k,x\na,1\n"}
    assert export(db, f"k, x, header = {off}", ROW, "off") == {"part-00000.csv": b"a,1\n"}


@pytest.mark.parametrize("spelling, size", [
    ("2000", 2000), ("'2000'", 2000), ("2 * 1000", 2000), ("2e3", 2000), ("2000.0", 2000),
    ("'2_000'", 2000), ("'2000 B'", 2000), ("'2000 bytes'", 2000), ("'2KB'", 2000),
    ("' 2 kb '", 2000), ('"2 kB"', 2000), ("'2KiB'", 2048), ("'2k'", 2048), ("1 << 11", 2048),
    ("'1.5 KiB'", 1536), ("'2.01KB'", 2010), ("'0.0023MB'", 2300), ("'0.000002 GB'", 2000),
    ("'0.001953125 MiB'", 2048),
])
def test_a_size_is_exact(db, spelling, size):
    written = export(db, f"x, format = raw, max_bytes = {spelling}", [("x",)] * (size + 1))
    assert [len(data) for data in written.values()] == [size, 1]


@pytest.mark.parametrize("limit", ["max_bytes = '1 TiB'", "max_rows = 9223372036854775807",
                                   "max_rows = 1e30", "memory = '1000TB'"])
def test_a_huge_limit_is_no_limit(db, limit):
    assert export(db, limit, ROW * 2) == {"part-00000": b"a,1\na,1\n"}


@pytest.mark.parametrize("spelling, separator", [
    ("';'", b";"), ('";"', b";"), (r"'\t'", b"\t"), (r'"\t"', b"\t"), ("char(9)", b"\t"),
    ("'\t'", b"\t"), (r"'\x01'", b"\1"), (r"'\x1f\x1F'", b"\x1f\x1f"), (r"'\x00'", b"\0"),
    (r"'\\'", b"\\"), ("'\\'", b"\\"), (r"'\\t'", b"\\t"), ("', '", b", "), ("''''", b"'"),
    ("'→'", "→".encode()), ("x'7c'", b"|"), ("'='", b"="), ("''", b""), ("'--'", b"--"),
])
def test_a_separator_is_any_string(db, spelling, separator):
    assert export(db, rf"separator = {spelling}, line_end = '\r\n'", ROW) == {
        "part-00000": b"a" + separator + b"1\r\n"}


@pytest.mark.parametrize("spelling, token", [
    (r"'\N'", rb"\N"), (r"'\t'", rb"\t"), ("NULL", b"NULL"), ("NA", b"NA"), ("''", b""),
    ("-1", b"-1"),
])
def test_the_null_token_is_taken_literally(db, spelling, token):
    assert export(db, f"k, x, header = off, null = {spelling}", [("a", None)]) == {
        "part-00000.csv": b"a," + token + b"\n"}


@pytest.mark.parametrize("spelling, names", [
    ("a", ["a"]), ("'a.txt'", ["a.txt"]), ("('a')", ["a"]), ("(a, \"b c\")", ["a", "b c"]),
    ("()", []), ("('a' || 1, substr('xb/c', 2))", ["a1", "b/c"]), ("('a') || 'b'", ["ab"]),
    ("(SELECT 'q')", ["q"]), ("('a,b', ')')", [")", "a,b"]), ("(a, a)", ["a"]),
    ("'none'", ["none"]),
])
def test_a_list_is_in_parentheses_or_one_item(db, spelling, names):
    assert export(db, f"path = 'z', always = {spelling}", ROW) == {
        **dict.fromkeys(names, b""), "z": b"a,1\n"}


@pytest.mark.parametrize("options, expected", [
    ("partition_by = k", {"k=a/part-00000.csv": b"x,y\n1,2\n"}),
    ("partition_by = (Y, \"k\")", {"y=2/k=a/part-00000.csv": b"x\n1\n"}),
    ("partition_by = 'k', exclude = ()", {"k=a/part-00000.csv": b"k,x,y\na,1,2\n"}),
    ("partition_by = k, exclude = y", {"k=a/part-00000.csv": b"k,x\na,1\n"}),
    ("partition_by = ()", {"part-00000.csv": b"k,x,y\na,1,2\n"}),
    ("partition_by = k, path = x || '.tsv'", {"k=a/1.tsv": b"x\ty\n1\t2\n"}),
    ("path = k, exclude = (k, y)", {"a": b"x\n1\n"}),
])
def test_columns_can_route_without_being_written(db, options, expected):
    assert export(db, f"k, x, y, {options}", [("a", 1, 2)]) == expected


@pytest.mark.parametrize("spelling, marker", [
    ("off", None), ("false", None), ("0", None), ("on", MARKER), ("'DONE'", "DONE"),
    ("'output/_SUCCESS'", "output/_SUCCESS"), ("'done.gz'", "done.gz"),
])
def test_the_marker_can_be_moved_or_left_out(db, spelling, marker):
    create(db, f"dir = 'out', success = {spelling}")
    insert(db, ROW)
    assert tree() == {"part-00000": b"a,1\n", **({marker: b""} if marker else {})}


def test_an_expression_is_evaluated_once(db):
    calls = []
    db.create_function("next_name", 0, lambda: calls.append(1) or f"run{len(calls)}")
    create(db, "dir = 'out/' || next_name(), path = key")
    insert(db, ROW)
    db.executescript("CREATE TEMP TABLE other(a); ALTER TABLE other RENAME TO reconnects")
    insert(db, ROW)
    assert tree() == {"run1/_SUCCESS": b"", "run1/a": b"a,1\na,1\n"}


def test_dir_is_resolved_at_create(db, tmp_path):
    create(db, "dir = 'deep/er/out'")
    assert tree(".") == {}
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    insert(db, ROW)
    assert tree(".") == {}
    assert files(tmp_path / "deep/er/out") == {"part-00000": b"a,1\n"}


@pytest.mark.parametrize("name", ["with space", "it's", "naïve/日本", "a:b", "100%s", "x~", "."])
def test_dir_may_be_any_local_name(db, name):
    create(db, "dir = '{}'".format(name.replace("'", "''")))
    insert(db, ROW)
    assert files(name) == {"part-00000": b"a,1\n"}


def test_a_file_in_place_of_dir_is_left_alone(db):
    Path("out").write_bytes(b"mine")
    create(db, "dir = 'out'")
    with fails("out", "Not a directory"):
        insert(db, ROW)
    assert tree(".") == {"out": b"mine"}


def test_max_files_stops_a_runaway_path(db):
    create(db, "dir = 'out', path = key, max_files = 3, sync = off")
    with fails("max_files = 3", "raise"):
        db.execute(f"INSERT INTO t SELECT i, i FROM {series(4)}")
    assert tree(".") == {}
    db.execute(f"INSERT INTO t SELECT i, i FROM {series(3)}")
    db.execute(f"INSERT INTO t SELECT i + 3, i FROM {series(3)}")
    assert list(files()) == list("123456")


def test_progress_goes_to_standard_error_only_if_asked_for(shell):
    script = ("CREATE VIRTUAL TABLE temp.t USING fanout(dir = '{0}', progress = {0});"
              f"INSERT INTO t SELECT i, i FROM {series(7)};")
    assert shell(script.format("off")).stderr == ""
    result = shell(script.format("on"))
    assert (result.stdout, "7 rows" in result.stderr) == ("", True)


def refused(db, arguments, *phrases):
    with fails(*phrases) as caught:
        create(db, arguments)
    assert scalar(db, "SELECT count(*) FROM sqlite_temp_master") == 0
    assert tree(".") == {}
    return str(caught.value)


@pytest.mark.parametrize("arguments, phrases", [
    ("", ["dir is required"]),
    ("a, b", ["dir is required"]),
    ("dir =", ["option dir", "no value"]),
    ("dir = ''", ["option dir", "empty"]),
    ("dir = NULL", ["option dir", "NULL"]),
    ("dir = 'a' || NULL", ["option dir", "NULL"]),
    ("dir = 'a' || char(0) || 'b'", ["option dir", "NUL"]),
    ("dir = out/logs", ["option dir", "single quotes"]),
    ("dir = /data/out", ["option dir", "single quotes"]),
    ("dir = 'out' format = csv", ["option dir", "comma"]),
    ("dir = nope()", ["option dir", "no such function: nope"]),
    ("dir = abs(-9223372036854775808)", ["option dir", "overflow"]),
    ("dir = 's3://bucket/x'", ["s3://bucket/x", "URL"]),
    ("dir = 'file:///data'", ["URL"]),
    ("dir = '~/out'", ["~/out", "full path"]),
    (f"dir = '{'d' * 256}'", ["option dir", "too long"]),
    ("dir 'out'", ["dir 'out'", "equals sign"]),
    ("dir('out')", ["dir('out')", "name = value"]),
    ("'out'", ["dir is required"]),
])
def test_a_bad_dir_is_explained(db, arguments, phrases):
    refused(db, arguments, *phrases)


BAD_OPTIONS = [
    ("DIR = 'again'", ["option dir", "twice"]),
    ("format csv", ["format csv", "equals sign"]),
    ("max_rows 10", ["max_rows 10", "equals sign"]),
    ("max-rows = 10", ["max-rows", "name = value"]),
    ("format = parquet", ["option format", "'parquet'", "text, raw, csv, tsv, excel, jsonl"]),
    ("if_exists = overwrite", ["option if_exists", "error, append, replace"]),
    ("header = maybe", ["option header", "'maybe'", "off, on"]),
    ("sync = 2", ["option sync", "'2'"]),
    ("quote = '\"'", ["option quote", "minimal, all, none"]),
    ("blob = raw", ["option blob", "hex, base64"]),
    ("max_rows = 0", ["option max_rows", "less than 1"]),
    ("max_rows = -1", ["option max_rows", "whole number"]),
    ("max_rows = 1.5", ["option max_rows", "whole number"]),
    ("max_rows = '1MB'", ["option max_rows", "whole number"]),
    ("max_rows = '1,000'", ["option max_rows", "whole number"]),
    ("max_bytes = 64 MB", ["option max_bytes", "single quotes"]),
    ("max_bytes = '1,5MB'", ["option max_bytes", "'64MB'"]),
    ("max_bytes = '1EB'", ["option max_bytes", "not a size"]),
    ("max_bytes = 'MB'", ["option max_bytes", "not a size"]),
    ("max_bytes = ''", ["option max_bytes", "not a size"]),
    ("memory = 64", ["option memory", "65536 bytes"]),
    ("threads = 100000", ["option threads", "more than"]),
    ("threads = auto", ["option threads", "'auto'"]),
    ("max_files = 0", ["option max_files", "less than 1"]),
    ("separator = tab", ["option separator", r"'\t'"]),
    ("line_end = CRLF", ["option line_end", r"'\r\n'"]),
    (r"separator = '\q'", ["option separator", r"\q", r"\xHH"]),
    (r"separator = '\x1'", ["option separator", r"\xHH"]),
    ("a, b, separator = ''", ["separator", "empty"]),
    ("a, b, separator = '\"'", ["separator", "double quote"]),
    (r"a, b, separator = '\n'", ["separator and line_end"]),
    ("a, b, line_end = ''", ["line_end", "empty"]),
    ("a, b, null = 'x,y'", ["null", "separator"]),
    ("format = jsonl, line_end = ';'", ["line_end", "jsonl"]),
    ("header = on", ["option header does not apply to format text", "set format"]),
    ("format = jsonl, separator = ';'", ["option separator does not apply to format jsonl"]),
    ("format = jsonl, null = 'NA'", ["option null does not apply"]),
    ("format = text, quote = all", ["option quote does not apply"]),
    ("format = text, blob = hex", ["option blob does not apply"]),
    (r"format = raw, line_end = '\n'", ["option line_end does not apply"]),
    ("a, b, c, format = text", ["one or two columns", "exclude"]),
    ("level = 3", ["level", "compression"]),
    ("compression = none, level = 3", ["level", "compression"]),
    ("compression = gzip, level = 10", ["option level", "0 to 9", "gzip"]),
    ("prune = '*'", ["prune", "if_exists = replace"]),
    ("prune = '../*', if_exists = replace", ["option prune", "'..'"]),
    ("job = 'j'", ["job and task"]),
    ("task = 1", ["job and task"]),
    ("job = 'a/b', task = 1", ["option job", "slash"]),
    ("job = j, task = '..'", ["option task", "'..'"]),
    ("always = '../x'", ["option always", "'../x'"]),
    ("always = '_SUCCESS'", ["option always", "marker"]),
    ("always = 'x.parquet'", ["option always", ".parquet"]),
    ("always = (a, )", ["option always", "no value"]),
    ("always = 'a.csv', 'b.csv'", ["option always", "(a, b)"]),
    ("always = none", ["option always", "none"]),
    ("success = none", ["option success", "success = off"]),
    ("success = ''", ["option success", "success = off"]),
    ("success = '../done'", ["option success", "'../done'"]),
    ("a, b, c, partition_by = a, b", ["'b'", "parentheses"]),
    ("a, b, c, partition_by = 'a, b'", ["option partition_by", "(a, b)"]),
    ("a, b, partition_by = (a, A)", ["option partition_by", "twice"]),
    ("a, b, partition_by = date(a)", ["date(a)", "not a column's name"]),
    ("a, b, partition_by = (a, b)", ["no column to write", "exclude = ()"]),
    ("a, b, exclude = (a, b)", ["option exclude", "no column to write"]),
    ("a, b, exclude = c", ["option exclude", "no such column: c"]),
    ("path =", ["option path", "no value"]),
    ("path = key ||", ["path", "syntax error"]),
    ("path = data.csv", ["path", "no such column: data.csv", "single quotes"]),
    ('path = "data.csv"', ["path", "no such column: data.csv", "single quotes"]),
    ("path = nope(key)", ["path", "no such function: nope"]),
    ("path = (SELECT x FROM nope)", ["path", "no such table: nope"]),
    ("path = max(key)", ["path", "aggregate"]),
    ("path = count(*)", ["path", "aggregate"]),
    ("path = row_number() OVER ()", ["path", "window"]),
    ("path = key || ?", ["path", "parameters"]),
    ("path = :name", ["path", "parameters"]),
    ("path = $name", ["path", "parameters"]),
    ("path = (SELECT @name)", ["path", "parameters"]),
]


@pytest.mark.parametrize("options, phrases", BAD_OPTIONS, ids=[row[0] for row in BAD_OPTIONS])
def test_a_bad_option_is_explained(db, options, phrases):
    refused(db, f"dir = 'out', {options}", *phrases)


@pytest.mark.parametrize("options, meant", [
    ("seperator = ';'", "separator"), ("sep = ';'", "separator"), ("HEADERS = on", "header"),
    ("fromat = csv", "format"), ("directory = 'x'", "dir"), ("partition = key", "partition_by"),
    ("partitionBy = key", "partition_by"), ("maxrows = 1", "max_rows"), ("pth = key", "path"),
    ("compress = gzip", "compression"), ("nullvalue = ''", "null"), ("thread = 1", "threads"),
    ("format = json", "jsonl"), ("format = txt", "text"), ("format = cvs", "csv"),
    ("compression = gz", "gzip"), ("compression = bz2", "bzip2"), ("compression = lzo", "lzop"),
    ("compression = zst", "zstd"), ("if_exists = apend", "append"), ("exclude = valeu", "value"),
    ("partition_by = kye", "key"), ("path = vaule", "value"),
    ("path = \"kye\" || '.csv'", "key"),
])
def test_a_misspelling_gets_the_nearest_name(db, options, meant):
    refused(db, f"dir = 'out', {options}", f"did you mean {meant}?")


@pytest.mark.parametrize("options, listed", [
    ("delimiter = ';'", "separator"), ("filename = 'x'", "path"), ("table = logs", "like"),
    ("overwrite = on", "if_exists"), ("header = maybe", "on"), ("compression = off", "none"),
])
def test_a_word_that_is_near_none_gets_the_choices_and_no_guess(db, options, listed):
    assert "did you mean" not in refused(db, f"dir = 'out', {options}", listed)
