"""From a row to a file's name: `path`, partitions, numbers, and the names that are refused."""

import itertools
import os
import random
from pathlib import Path

import pytest

from support import create, decoded, export, fails, files, insert, series, tree


def test_each_name_gives_one_file_in_insert_order(db):
    generator = random.Random(1)
    rows = [(f"{generator.randrange(4)}/{generator.randrange(9)}/f", i) for i in range(5000)]
    assert export(db, "path = key, exclude = key", rows) == {
        name: b"".join(b"%d\n" % i for key, i in rows if key == name) for name in dict(rows)}


@pytest.mark.parametrize("path, name", [
    ("k", "a"), ("K", "a"), ('"the id"', "7"), ("[the id] + 1", "8"), ("`q\"``` || k", "za"),
    ('"q""`"', "z"), ("'k'", "k"), ("'it''s \"k\" ?'", "it's \"k\" ?"), ("42", "42"),
    ("printf('%s/%03d', k, \"the id\")", "a/007"), ("k -- \"nope\" ?\n || /* :x */ 'b'", "ab"),
    ("CASE WHEN k IN ('a', 'b') THEN 'in' ELSE 'out' END", "in"), ("upper(k) || upper", "Au"),
    ("k = 'a'", "1"), ("x'6869'", "hi"), ("json_extract('{\"f\": 5}', '$.f')", "5"),
    ("(SELECT name FROM names WHERE id = \"the id\")", "seven"),
    ("(SELECT max(name) FROM names) || k", "sevena"),
    ("(SELECT k FROM names WHERE id = 7)", "inner"),
    ("(WITH w(v) AS (SELECT k) SELECT v || v FROM w)", "aa"),
])
def test_path_is_any_expression_over_the_row(db, path, name):
    db.execute("CREATE TABLE names AS SELECT 7 AS id, 'seven' AS name, 'inner' AS k")
    arguments = f'k, "the id", [q"`], upper, path = {path}'
    assert list(export(db, arguments, [("a", 7, "z", "u")])) == [name]


LOOK_ALIKE = [1, 1.0, "1", b"1", "1.0", None, "", b"", 0, 0.0, 4607182418800017408]


@pytest.mark.parametrize("path", ["typeof(key) || '-' || hex(key)", "quote(key) || (key = 1 IS 1)"])
def test_values_that_look_alike_keep_their_own_routes(db, path):
    expected = {}
    rows = [(key, i) for i, key in enumerate(LOOK_ALIKE * 3)]
    for key, i in rows:
        name, = db.execute(f"SELECT {path} FROM (SELECT ? AS key)", [key]).fetchone()
        expected[name] = expected.get(name, b"") + b"%d\n" % i
    assert export(db, f"path = {path}, exclude = key", rows) == expected


def test_values_with_the_same_text_share_a_file(db):
    rows = [(1, "a"), ("1", "b"), (1.0, "c"), (b"1", "d"), (0.1 + 0.2, "e"), (1, "f")]
    assert export(db, "path = key, exclude = key", rows) == {
        "1": b"a\nb\nd\nf\n", "1.0": b"c\n", "0.30000000000000004": b"e\n"}


def test_routes_depend_on_every_byte_of_every_input(db):
    long = "x" * 2000
    rows = [("ab", "c"), ("a", "bc"), (long + "1", "d"), (long + "2", "d"), ("ab", "c")]
    written = export(db, "path = substr(key, -2) || '-' || value, exclude = key", rows)
    assert written == {"ab-c": b"c\nc\n", "a-bc": b"bc\n", "x1-d": b"d\n", "x2-d": b"d\n"}


def test_routes_stay_right_when_there_are_too_many_to_remember(db):
    create(db, "dir = 'out', path = key % 3, exclude = key, sync = off")
    db.execute(f"INSERT INTO t SELECT i, i FROM {series(200_000)}")
    assert files() == {str(first % 3): b"".join(b"%d\n" % i for i in range(first, 200_001, 3))
                       for first in (1, 2, 3)}


def test_a_function_that_is_not_deterministic_runs_for_each_row(db):
    counter = itertools.count()
    db.create_function("turn", 1, lambda key: f"{key}{next(counter) % 2}")
    assert export(db, "path = turn(key), exclude = key", [("a", i) for i in range(4)]) == {
        "a0": b"0\n2\n", "a1": b"1\n3\n"}


def test_random_is_not_remembered(db):
    assert len(export(db, "path = hex(randomblob(16))", [("a", 1)] * 5)) == 5


def test_a_deterministic_function_runs_once_for_each_key(db):
    calls = []
    db.create_function("shard", 1, lambda key: calls.append(key) or key, deterministic=True)
    assert list(export(db, "path = shard(key)", [("ab"[i % 2], i) for i in range(99)])) == calls


def test_a_subquery_sees_changes_within_a_transaction(db):
    db.executescript("CREATE TABLE setting(name); INSERT INTO setting VALUES ('old')")
    create(db, "dir = 'out', path = (SELECT name FROM setting)")
    db.executescript("""BEGIN; INSERT INTO t VALUES ('a', 1); UPDATE setting SET name = 'new';
                        INSERT INTO t VALUES ('a', 1); COMMIT""")
    assert files() == {"old": b"a,1\n", "new": b"a,1\n"}


def test_a_path_that_fails_gives_its_reason_and_spares_other_rows(db):
    create(db, "dir = 'out', path = abs(key)")
    db.execute("BEGIN")
    insert(db, [(1, "kept")])
    with fails("path", "integer overflow"):
        db.execute("INSERT INTO t VALUES (2, 'lost'), (-9223372036854775808, 'bad')")
    db.execute("COMMIT")
    assert files() == {"1": b"1,kept\n"}


UNSAFE = [
    (None, "NULL"), ("", "empty"), ("{root}/x", "absolute"), ("a//b", "empty component"),
    ("a/", "empty component"), (".", "'.'"), ("..", "'..'"), ("../x", "'..'"), ("./x", "'.'"),
    ("a/../../x", "'..'"), ("a/./b", "'.'"), ("a/..", "'..'"), (b"../x", "'..'"),
    ("a\nb", r"a\x0Ab"), ("a\0b", r"a\x00b"), ("a\1", r"a\x01"), ("\x7f", r"\x7F"),
    ("\x1b[2J", r"\x1B[2J"), ("x" * 256, "too long"), ("é" * 128, "éé"),
    ("x" * 256 + "/y", "too long"), ("d/" * 2100 + "x", "too long"), ("_SUCCESS", "marker"),
    ("_temporary", "_temporary"), ("_temporary/x", "_temporary"), ("a/_TEMPORARY/x", "_temporary"),
]


@pytest.mark.parametrize("name, phrase", UNSAFE, ids=[repr(name)[:20] for name, _ in UNSAFE])
@pytest.mark.parametrize("path", ["key", "coalesce(key, NULL)"])
def test_an_unsafe_name_fails_its_statement_alone(db, tmp_path, path, name, phrase):
    shown = ""
    if isinstance(name, str):
        name = name.format(root=tmp_path)
        shown = f"'{name[:40]}" if name.isprintable() else ""
    create(db, f"dir = 'out', path = {path}, sync = off")
    db.execute("BEGIN")
    insert(db, [("kept", 1)])
    for _ in range(2):
        with fails(shown, phrase):
            db.execute("INSERT INTO t VALUES ('lost', 2), (?, 3)", [name])
    db.execute("COMMIT")
    assert tree(".") == {"out/_SUCCESS": b"", "out/kept": b"kept,1\n"}


@pytest.mark.parametrize("name", [b"/\xff", b"\xff.parquet", "€" * 80 + "/" + "€" * 80 + "/.",
                                  *["x" * shift + ("/" + "€" * 80) * 4 + ".xlsx"
                                    for shift in (1, 2, 3)]], ids=range(6))
def test_a_message_is_utf8_whatever_the_name(db, name):
    with fails("fanout: "):
        export(db, "path = key", [(name, 1)])


def test_odd_but_safe_names_are_kept_as_they_are(db):
    names = ["...", "..a", "a..", ".hidden", " ", "a\\b", "-rf", "~", "*", "%s%n", "C:", "é/日本",
             "x" * 255, "_temporary2", "sub/_SUCCESS", "/".join("d" * 100)]
    assert export(db, "path = key, exclude = key", [(name, 1) for name in names]) == {
        name: b"1\n" for name in names}


@pytest.mark.parametrize("options, room", [("compression = gzip", 252), ("max_rows = 1", 249)])
def test_the_extension_and_number_count_towards_the_length(db, options, room):
    with fails("too long"):
        export(db, f"path = key, {options}", [("x" * (room + 1), 1)])
    assert [len(name) for name in export(db, f"path = key, {options}", [("x" * room, 1)])] == [255]


@pytest.mark.parametrize("mode", ["error", "append", "replace"])
@pytest.mark.parametrize("name", ["folder/x", "real/folder/x", "folder/new/x", "file", "dangling",
                                  "dangling/x", "inside/x"])
def test_no_name_passes_through_a_symbolic_link(db, name, mode):
    os.makedirs("out/real")
    os.mkdir("outside")
    Path("outside/x").write_bytes(b"precious\n")
    for link, target in [("folder", "../outside"), ("real/folder", "../../outside"),
                         ("file", "../outside/x"), ("dangling", "../outside/new"),
                         ("inside", "real")]:
        os.symlink(target, f"out/{link}")
    before = tree(".")
    with fails(name, "symbolic link"):
        export(db, f"path = key, if_exists = {mode}", [(name, 1)])
    assert tree(".") == before


@pytest.mark.parametrize("options", ["path = 'sub/x'", "always = 'sub/x'", "success = 'sub/x'",
                                     "path = 'sub/x', max_rows = 1"])
def test_a_link_that_appears_before_commit_is_not_followed(db, options):
    os.mkdir("outside")
    create(db, f"dir = 'out', {options}")
    db.executescript("BEGIN; INSERT INTO t VALUES (1, 2)")
    os.makedirs("out", exist_ok=True)
    os.symlink("../outside", "out/sub")
    with fails("symbolic link"):
        db.execute("COMMIT")
    db.rollback()
    assert tree(".") == {"out/sub": "../outside", "outside/": None}


def test_dir_itself_may_be_a_link(db):
    os.mkdir("real")
    os.symlink("real", "out")
    export(db, "path = key", [("a/b", 1)])
    assert files("real") == {"a/b": b"a/b,1\n"}


@pytest.mark.parametrize("options, names", [
    ("", ["a", "a/b"]), ("", ["a/b", "a"]), ("", ["a/b/c/d", "a-", "a/b"]), ("", ["_SUCCESS/x"]),
    (", success = 'a/done'", ["a"]), (", always = 'a/b'", ["a"]),
    (", max_rows = 1", ["a", "a-00000/b"]), (", compression = gzip", ["a", "a.gz/b"]),
])
def test_a_name_cannot_be_both_a_file_and_a_directory(db, options, names):
    with fails("directory"):
        export(db, f"path = key{options}", [(name, 1) for name in names])
    assert tree(".") == {}


@pytest.mark.parametrize("first, second", [("a", "a/b"), ("a/b", "a")])
def test_replace_does_not_swap_a_file_and_a_directory(db, first, second):
    before = export(db, "path = key", [(first, 1)])
    with fails("out/a"):
        export(db, "path = key, if_exists = replace", [(second, 2)])
    assert files() == before


@pytest.mark.parametrize("options, name", [
    ("", "part-00000"), ("format = text", "part-00000"), ("format = raw", "part-00000"),
    ("format = csv", "part-00000.csv"), ("format = tsv", "part-00000.tsv"),
    ("format = excel", "part-00000.csv"), ("format = jsonl", "part-00000.jsonl"),
    ("a, b", "part-00000.csv"), ("a, b, compression = gzip", "part-00000.csv.gz"),
])
def test_the_default_name_follows_the_format(db, options, name):
    assert list(export(db, options, [(1, 2)])) == [name]


@pytest.mark.parametrize("name, numbered", [
    ("example.com.csv.gz", "example.com-{}.csv.gz"), ("example.com", "example.com-{}"),
    ("a.CSV.GZ", "a-{}.CSV.GZ"), ("a.gz", "a-{}.gz"), ("a.log", "a-{}.log"),
    ("d.csv/a", "d.csv/a-{}"), ("a.csv.ndjson", "a.csv-{}.ndjson"), ("a-00000", "a-00000-{}"),
])
def test_the_number_goes_before_the_extensions(db, name, numbered):
    assert list(export(db, "path = key, max_rows = 2", [(name, 1)] * 3)) == [
        numbered.format("00000"), numbered.format("00001")]


def test_always_files_are_empty_or_a_header_alone(db):
    create(db, "k, x, dir = 'out', path = k, always = ('a.csv', 'b.tsv.gz', 'c.jsonl', 'd/e.txt')")
    insert(db, [("a.csv", 1)])
    assert decoded(files()) == {"a.csv": b"k,x\na.csv,1\n", "b.tsv.gz": b"k\tx\n", "c.jsonl": b"",
                                "d/e.txt": b""}


def test_partition_values_are_escaped_as_hive_does(db):
    escaped = set(range(32)) | {0x7f} | set(b"\"#%'*/:=?\\{[]^")
    expected = {f"a{chr(byte)}": f"a%{byte:02X}" if byte in escaped else f"a{chr(byte)}"
                for byte in range(128)}
    expected.update({"é 日本": "é 日本", "..": "..", -7: "-7", 2.5: "2.5", b"\0\xff": "00FF"})
    assert export(db, "partition_by = key, path = 'f'", [(key, 1) for key in expected]) == {
        f"key={name}/f": b"1\n" for name in expected.values()}


def test_a_partition_column_name_is_escaped_too(db):
    assert list(export(db, '"a/b=c", x, partition_by = "a/b=c"', [(1, 2)])) == [
        "a%2Fb%3Dc=1/part-00000.csv"]


@pytest.mark.parametrize("key, path, phrase", [
    ("__HIVE_DEFAULT_PARTITION__", "'f'", "NULL"), ("/" * 90, "'f'", "too long"),
    ("a", "'../f'", "'..'"), ("a", "'/f'", "empty component"), ("a", "''", "empty component"),
    ("a", "NULL", "NULL"),
])
def test_a_partitioned_name_is_checked_like_any_other(db, key, path, phrase):
    with fails(phrase):
        export(db, f"partition_by = key, path = {path}", [(key, 1)])
    assert tree(".") == {}
