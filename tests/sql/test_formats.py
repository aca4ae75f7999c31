"""Rows as bytes, read back by Python's csv, json and base64."""

import base64
import csv
import io
import json
import random

import pytest

from support import create, decoded, export, fails, files, insert, read_csv, tree

BOM = b"\xef\xbb\xbf"
AWKWARD = [",", "\t", '"', "\r", "\n", "\r\n", "\\", "'", " ", ";", "|", "\x01", "\x1f", "\x7f",
           "é", "日", "😀", "\u2028", "\\N", "NA"]


def awkward_text(generator):
    length = generator.choice([0, 1, 2, 7, 15, 16, 17, 31, 32, 33, 64, 200])
    density = generator.choice([0, 0.05, 0.5])
    return "".join(generator.choice(AWKWARD) if generator.random() < density else "a"
                   for _ in range(length))


def awkward_rows(count=1500):
    generator = random.Random(2)
    makers = [
        *[lambda: awkward_text(generator)] * 4, lambda: None,
        lambda: generator.randrange(-2**63, 2**63) >> generator.randrange(64),
        lambda: generator.uniform(-1, 1) * 10.0 ** generator.randrange(-30, 30),
        lambda: generator.randbytes(generator.randrange(40)),
    ]
    rows = [tuple(generator.choice(makers)() for _ in range(3)) for _ in range(count)]
    return rows + [(-2**63, 2**63 - 1, 0), (None, None, None), ("", b"", "")]


def boundary_rows():
    """One special character at each place in texts around the sizes that are scanned at once."""
    texts = ["a" * at + special + "b" * (length - at)
             for special in [",", "\t", '"', "\r", "\n", "\\", "\x1f", "é", "😀"]
             for length in [*range(35), 47, 48, 63, 64, 65] for at in range(length + 1)]
    texts += ["a" * (size + shift) + special + "b" * 20 for special in ['"', "\n", "😀"]
              for size in [2048, 4096, 16384, 65536] for shift in range(-4, 2)]
    texts += ['"' * 70_000, "\x01" * 70_000]
    return [(text, "plain", text) for text in texts]


@pytest.fixture(scope="module", params=[awkward_rows, boundary_rows])
def rows(request):
    return request.param()


def as_text(value):
    return "" if value is None else value.hex().upper() if isinstance(value, bytes) else str(value)


def written(db, arguments, rows):
    data, = export(db, arguments, rows).values()
    return data


@pytest.mark.parametrize("options, delimiter", [
    ("format = csv", ","), ("format = tsv", "\t"), ("quote = all", ","), ("separator = 1", "1"),
    (r"separator = ';', line_end = '\r\n'", ";"), ("separator = '日'", "日"),
    ("separator = 'a'", "a"),
])
def test_delimited_files_read_back(db, rows, options, delimiter):
    assert read_csv(written(db, f"a, b, c, {options}", rows), delimiter) == [
        ["a", "b", "c"], *([as_text(value) for value in row] for row in rows)]


def test_csv_quotes_no_more_than_pythons_writer_does(db, rows):
    rows = [row for row in rows if "" not in row and b"" not in row]
    expected = io.StringIO(newline="")
    csv.writer(expected).writerows([as_text(value) for value in row] for row in rows)
    assert written(db, r"a, b, c, header = off, line_end = '\r\n'", rows) == (
        expected.getvalue().encode())


def test_jsonl_is_what_pythons_encoder_writes(db, rows):
    names = ["a", 'b"\\', "é\t"]
    data = written(db, 'a, "b""\\", "é\t", format = jsonl', rows)
    assert data.decode().split("\n") == [
        *(json.dumps({name: as_text(value) if isinstance(value, bytes) else value
                      for name, value in zip(names, row)},
                     ensure_ascii=False, separators=(",", ":")) for row in rows), ""]


def as_bytes(value):
    return value if isinstance(value, bytes) else as_text(value).encode()


def test_raw_is_the_values_and_nothing_else(db, rows):
    assert written(db, "a, b, c, format = raw", rows) == b"".join(
        as_bytes(value) for row in rows for value in row)


def test_text_is_key_separator_value(db, rows):
    present = [[as_bytes(value) for value in row[:2] if value is not None] for row in rows]
    assert written(db, r"separator = '\t'", [row[:2] for row in rows]) == b"".join(
        b"\t".join(values) + b"\n" for values in present if values)


def test_text_of_nulls_alone_is_an_empty_file(db):
    assert export(db, "", [(None, None)]) == {"part-00000": b""}


@pytest.mark.parametrize("name, expected", [
    ("a.csv", b"k,x\n1,2\n"), ("a.CSV", b"k,x\n1,2\n"), ("a.tsv", b"k\tx\n1\t2\n"),
    ("a.jsonl", b'{"k":1,"x":2}\n'), ("a.ndjson", b'{"k":1,"x":2}\n'),
    ("a.Json.GZ", b'{"k":1,"x":2}\n'), ("a.txt", b"1,2\n"), ("a.log.deflate", b"1,2\n"),
    ("a.dat", b"k,x\n1,2\n"), ("a.txt/b", b"k,x\n1,2\n"), ("txt", b"k,x\n1,2\n"),
])
def test_the_extension_decides_the_format(db, name, expected):
    assert decoded(export(db, f"k, x, path = '{name}'", [(1, 2)])) == {name: expected}


def test_one_table_can_write_several_formats(db):
    rows = [(name, "a b") for name in ["x.csv", "x.tsv", "x.jsonl", "x"] * 2]
    assert export(db, "path = key, exclude = key, header = off", rows) == {
        "x.csv": b"a b\n" * 2, "x.tsv": b"a b\n" * 2, "x.jsonl": b'{"value":"a b"}\n' * 2,
        "x": b"a b\n" * 2}


@pytest.mark.parametrize("columns, row, expected", [
    ("line", ["a,b"], b"a,b\n"), ("KEY, Value", ["a,b", 1], b"a,b,1\n"),
    ("value, key", [1, 2], b"value,key\n1,2\n"), ("k, x, exclude = k", [1, 2], b"x\n2\n"),
])
def test_with_no_telling_extension_the_columns_decide(db, columns, row, expected):
    assert written(db, f"{columns}, path = 'f'", [row]) == expected


@pytest.mark.parametrize("name", ["a.parquet", "a.XLSX", "a.parquet.gz", "a.csv.zip"])
def test_a_name_that_promises_another_format_needs_the_option(db, name):
    with fails(name, "does not write", "format"):
        export(db, "path = key", [(name, 1)])
    assert tree(".") == {}
    assert export(db, "path = key, exclude = key, format = raw", [(name, 1)]) == {name: b"1"}


def test_a_text_name_cannot_take_three_columns(db):
    with fails("a.txt", "one or two columns"):
        export(db, "a, b, c, path = 'a.txt'", [(1, 2, 3)])


@pytest.mark.parametrize("options, row, expected", [
    ("quote = all", ("a", 1, None), b'"a","1",\n'),
    ("quote = all, null = NA", (2.5, b"\1", None), b'"2.5","01",NA\n'),
    ("quote = none", ('say "hi"', "", None), b'say "hi",,\n'),
    ("null = 0", (0, "0", None), b'"0","0",0\n'),
    ("null = 'AB'", (b"\xab", "ABC", None), b'"AB",ABC,AB\n'),
    ("separator = '.'", (1.5, 1, "a"), b'"1.5".1.a\n'),
    ("separator = '||'", ("a|", "b|c", "d||e"), b'"a|"||b|c||"d||e"\n'),
    ("line_end = ';'", ("a;b", "c\n", 1), b'"a;b","c\n",1;'),
    ("separator = '=', blob = base64", (b"a", b"abc", 1), b'"YQ=="=YWJj=1\n'),
    ("format = csv", (" a ", "=1", "'"), b" a ,=1,'\n"),
])
def test_whatever_could_be_misread_is_quoted(db, options, row, expected):
    assert written(db, f"a, b, c, header = off, {options}", [row]) == expected


@pytest.mark.parametrize("value, why", [
    ("a,b", "separator"), ("a\nb", "line end"), ("a\r", "line end"), ("NA", "null token"),
    ("x" * 100 + ",", "separator"),
])
def test_quote_none_refuses_a_value_that_would_break_its_row(db, value, why):
    create(db, "k, note, dir = 'out', quote = none, null = NA")
    db.execute("BEGIN")
    with fails('"note"', why, "quote = minimal"):
        insert(db, [(1, "kept"), (2, value)])
    db.execute("COMMIT")
    assert files() == {"part-00000.csv": b"k,note\n1,kept\n"}


@pytest.mark.parametrize("format, expected", [
    ("text", b"a\0b\n"), ("raw", b"a\0b"), ("csv", b"x\na\0b\n"), ("tsv", b"x\na\0b\n"),
    ("excel", BOM + b"x\r\na\0b\r\n"), ("jsonl", b'{"x":"a\\u0000b"}\n'),
])
def test_text_is_not_cut_at_a_nul(db, format, expected):
    assert written(db, f"x, format = {format}", [("a\0b",)]) == expected


@pytest.mark.parametrize("blob, encode", [("hex", base64.b16encode), ("base64", base64.b64encode)])
def test_blobs_of_every_length_are_encoded(db, blob, encode):
    blobs = [random.Random(size).randbytes(size) for size in [*range(70), 40_000]]
    options = f"x, blob = {blob}, path = 'f.' || kind, kind, exclude = kind"
    found = export(db, options, [(data, kind) for data in blobs for kind in ["csv", "jsonl"]])
    expected = [encode(data).decode() for data in blobs]
    assert read_csv(found["f.csv"])[1:] == [[text] for text in expected]
    assert [json.loads(line)["x"] for line in found["f.jsonl"].splitlines()] == expected


def test_a_zeroblob_is_written_in_full(db):
    create(db, "x, dir = 'out', format = raw")
    db.execute("INSERT INTO t VALUES (zeroblob(100000))")
    assert files() == {"part-00000": bytes(100_000)}


def test_excel_keeps_formulas_as_text_and_numbers_as_numbers(db):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", '=A("x","y")',
                "=" + "1" * 100]
    harmless = ["a=1", "1-1", "'quoted", "é"]
    data = written(db, '"=head", n, format = excel',
                   [(text, -1) for text in formulas] + [(text, -2.5) for text in harmless])
    assert data.startswith(BOM + b"'=head,n\r\n") and data.endswith(b"-2.5\r\n")
    assert read_csv(data)[1:] == [["'" + text, "-1"] for text in formulas] + [
        [text, "-2.5"] for text in harmless]


@pytest.mark.parametrize("header, start", [("on", BOM + b"x\r\n"), ("off", BOM)])
def test_excel_has_one_byte_order_mark_however_often_it_grows(db, header, start):
    for value in (1, 2):
        data = written(db, f"x, path = 'f.csv', format = excel, header = {header}, "
                       "if_exists = append", [(value,)])
    assert data == start + b"1\r\n2\r\n"


def test_a_json_column_is_embedded_and_minified(db):
    documents = ['{ "a" : [1,\n 2.50, null], "é": "x\\ny" }', '"text"', " true ", "[]", 5,
                 0.1 + 0.2, None]
    data = written(db, "doc JSON, copy TEXT, again json, format = jsonl",
                   [(document,) * 3 for document in documents])
    lines = data.decode().splitlines()
    assert lines[0].startswith('{"doc":{"a":[1,2.50,null],"é":"x\\ny"},"copy":"{ ')
    parsed = [json.loads(text) if isinstance(text, str) else text for text in documents]
    assert [json.loads(line) for line in lines] == [
        {"doc": value, "copy": text, "again": value} for text, value in zip(documents, parsed)]


def test_a_json_column_is_plain_text_in_other_formats(db):
    assert written(db, "doc JSON, format = csv", [("{ not json",)]) == b"doc\n{ not json\n"


@pytest.mark.parametrize("document", ["{", "", "text", "[1] 2", '{"a":1}\0x'])
def test_malformed_json_names_its_column(db, document):
    with fails("payload", "malformed JSON"):
        export(db, "id, payload JSON, format = jsonl", [(1, "{}"), (2, document)])
    assert tree(".") == {}


@pytest.mark.parametrize("invalid", [b"\xff", b"\x80", b"\xc0\xaf", b"\xe2\x82", b"\xed\xa0\x80",
                                     b"\xf4\x90\x80\x80"])
@pytest.mark.parametrize("declared", ["TEXT", "JSON"])
def test_invalid_utf8_fails_jsonl_and_passes_through_text(db, invalid, declared):
    create(db, f"name, note {declared}, dir = 'out', path = name, exclude = name, sync = off")
    statement = "INSERT INTO t VALUES (?, CAST(? AS TEXT))"
    for before in [0, 13, 14, 15, 30, 31, 100]:
        text = b'"' + b"a" * before + invalid + b'"'
        with fails('"note"', "UTF-8"):
            db.execute(statement, ["f.jsonl", text])
    db.execute(statement, ["f.txt", text])
    assert files() == {"f.txt": text + b"\n"}
