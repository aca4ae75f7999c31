"""fanout_files, and the functions that touch no file."""

import itertools
import os
import random
import re
from urllib.parse import unquote_to_bytes

import pytest

from support import ALL_CODECS, ROOT, create, export, fails, files, insert, scalar


def listing(db, columns="path, rows, bytes, state"):
    return sorted(db.execute(f"SELECT {columns} FROM fanout_files"))


def test_fanout_files_follows_the_transaction(db):
    create(db, "dir = 'out', path = key, exclude = key")
    assert listing(db) == []
    db.execute("BEGIN")
    insert(db, [("a", 1), ("a", 2)])
    db.execute("SAVEPOINT s")
    insert(db, [("a", 3), ("d/b", 4)])
    assert listing(db) == [("a", 3, None, "staged"), ("d/b", 1, None, "staged")]
    db.execute("ROLLBACK TO s")
    assert listing(db) == [("a", 2, None, "staged")]
    db.execute("COMMIT")
    db.executescript("BEGIN; INSERT INTO t VALUES ('a', 5), ('c', 6)")
    assert listing(db) == [("a", 3, None, "staged"), ("c", 1, None, "staged")]
    db.execute("ROLLBACK")
    assert listing(db) == [("a", 2, 4, "published")]
    insert(db, [("a", 7)])
    assert listing(db) == [("a", 3, 6, "published")]


def test_fanout_files_has_the_sizes_on_disk(db, codec):
    create(db, f"k, x, dir = 'out', path = k, compression = {codec}, always = 'empty', sync = off")
    for _ in range(2):
        insert(db, [("ab"[i % 2], i) for i in range(1000)])
        assert listing(db, "path, bytes") == [(path, len(data)) for path, data in files().items()]
    assert [rows for _, rows in listing(db, "path, rows")] == [1000, 1000, 0]


def test_fanout_files_lists_each_part(db):
    export(db, "", [(0, 0)])
    create(db, "dir = 'out', max_rows = 2, if_exists = append")
    insert(db, [(1, 2)] * 3)
    db.executescript("BEGIN; INSERT INTO t VALUES (1, 2)")
    assert listing(db) == [("part-00001", 2, 8, "published"), ("part-00002", 1, 4, "published"),
                           ("part-00003", 1, None, "staged")]


def test_fanout_files_has_this_connections_live_tables(connect):
    db = connect()
    for name in ["one", "two", "three"]:
        create(db, f"dir = '{name}', sync = off", name)
        insert(db, [(1, 2)], name)
    db.executescript("DROP TABLE two; ALTER TABLE one RENAME TO first")
    live = [("first", os.path.realpath("one")), ("three", os.path.realpath("three"))]
    assert listing(db, "name, dir") == live
    db.executescript("BEGIN; DROP TABLE first; ROLLBACK")
    assert listing(db, "name, dir") == live
    assert listing(connect()) == []
    assert files("two") == {"part-00000": b"1,2\n"}


def test_fanout_files_can_be_joined_and_exported(db):
    create(db, "dir = 'out', path = key")
    insert(db, [("a", 1), ("b", 2), ("b", 3)])
    assert scalar(db, "SELECT count(*) FROM fanout_files a, fanout_files b") == 4
    db.execute("INSERT INTO t SELECT 'index', path || ':' || rows FROM fanout_files ORDER BY path")
    assert files()["index"] == b"index,a:1\nindex,b:2\n"
    with fails("fanout_files"):
        db.execute("DELETE FROM fanout_files")


@pytest.mark.parametrize("value, name", [
    ("plain-1.csv", "plain-1.csv"), ("N/A", "N%2FA"), ("N%2FA", "N%252FA"), ("é 日", "é 日"),
    (".", "%2E"), ("..", "%2E."), ("_temporary", "%5Ftemporary"), ("_SUCCESS", "%5FSUCCESS"),
    ("a\0\n", "a%00%0A"), ("", "%"), (None, "%NULL"), ("%NULL", "%25NULL"), (-3, "-3"),
    (0.1 + 0.2, "0.30000000000000004"), (b"a\xff", "a%FF"),
])
def test_fanout_escape(db, value, name):
    assert scalar(db, "SELECT fanout_escape(?)", value) == name


def test_fanout_escape_gives_each_text_a_file_of_its_own(db):
    pieces = ["/", ".", "%", "2F", "_", "\0", "\n", "é", "temporary", "SUCCESS"]
    texts = ["".join(chosen) for count in (1, 2, 3)
             for chosen in itertools.product(pieces, repeat=count)]
    found = export(db, "format = raw, path = fanout_escape(key), exclude = key",
                   [(text, text) for text in texts])
    assert len(found) == len(texts)
    assert all(unquote_to_bytes(name) == data and name[0] not in "._" and "/" not in name
               for name, data in found.items())


def test_fanout_field_agrees_with_split(db):
    generator = random.Random(7)
    for _ in range(1000):
        text = "".join(generator.choices("aab,,é\0", k=generator.randrange(12)))
        separator = generator.choice([",", ",,", "aab", "é", "\0"])
        expected = [None, None, *text.split(separator), None]
        assert [scalar(db, "SELECT fanout_field(?, ?, ?)", text, separator, n)
                for n in range(-1, len(expected) - 1)] == expected


@pytest.mark.parametrize("arguments, expected", [
    ("NULL, ',', 1", None), ("'a', NULL, 1", None), ("'a', ',', NULL", None), ("1.5, '.', 2", "5"),
    ("'a,b', ',', '2'", "b"), ("'a,b', ',', 4294967297", None), ("x'612c62', ',', 2", "b"),
])
def test_fanout_field_takes_any_type(db, arguments, expected):
    assert scalar(db, f"SELECT fanout_field({arguments})") == expected


def test_fanout_field_needs_a_separator(db):
    with fails("fanout_field", "separator is empty"):
        scalar(db, "SELECT fanout_field('a', '', 1)")


@pytest.mark.parametrize("expected, values", [
    (1, ["0", "-0", "+7", "007", "0" * 50 + "1", str(2**63 - 1), str(-2**63), f"+0{2**63 - 1}",
         "١٢٣", "-１2३", 5, -2**63]),
    (0, ["", "-", "+", "--1", "+-1", "1-", " 1", "1 ", "1\n", "1\0", "1.0", "1e3", "0x1", "1L",
         "1_000", str(2**63), str(-2**63 - 1), str(2**64), str(2**64 + 5), "9" * 30, "−1", "＋1",
         "²", "𝟏", 1.0, None, b"1\xff"]),
])
def test_fanout_is_long(db, expected, values):
    assert [value for value in values
            if scalar(db, "SELECT fanout_is_long(?)", value) != expected] == []


def test_fanout_is_long_knows_each_decimal_digit_of_sixteen_bits(db):
    digits = [chr(code) for code in range(0x10000) if chr(code).isdecimal()]
    accepted = db.execute("""WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s
                                                     WHERE i < 0x1ffff)
                             SELECT char(i) FROM s WHERE fanout_is_long(char(i))""")
    assert [row[0] for row in accepted] == digits
    for zero in digits[::10]:
        spelt = {ord("0") + digit: ord(zero) + digit for digit in range(10)}
        assert [scalar(db, "SELECT fanout_is_long(?)", str(number).translate(spelt))
                for number in (2**63 - 1, 2**63)] == [1, 0]


def test_the_version_is_the_headers(db):
    declared = re.search(r'FANOUT_VERSION "(.*)"', (ROOT / "ext/fanout.h").read_text())[1]
    assert scalar(db, "SELECT fanout_version()") == declared


def test_fanout_debug_says_which_codecs_were_left_out(db):
    report = dict(line.split(": ") for line in scalar(db, "SELECT fanout_debug()").splitlines())
    assert report["version"] == scalar(db, "SELECT fanout_version()")
    for codec in ALL_CODECS:
        assert (report[codec.name] == f"left out (needs {codec.package})") != codec.built_in


def test_pure_functions_work_in_an_untrusted_schema(db):
    db.executescript("""
        PRAGMA trusted_schema = OFF;
        CREATE TABLE lines(line, name AS (fanout_escape(fanout_field(line, ',', 2))));
        CREATE INDEX numeric ON lines(fanout_is_long(name));
        INSERT INTO lines VALUES ('a,b/c');
    """)
    assert scalar(db, "SELECT name FROM lines") == "b%2Fc"


@pytest.mark.parametrize("call", [
    "fanout_recover('out')", "fanout_recover('out', 'commit')", "fanout_commit_job('out', 'j', 1)",
    "fanout_abort_job('out', 'j')",
])
def test_functions_that_touch_files_cannot_be_called_from_a_schema(db, call):
    db.execute(f"CREATE VIEW stored AS SELECT {call}")
    with fails("unsafe use"):
        db.execute("SELECT * FROM stored")


@pytest.mark.parametrize("call, phrase", [
    ("fanout_recover(NULL)", "dir is NULL"), ("fanout_recover('')", "empty"),
    ("fanout_recover('~/out')", "full path"), ("fanout_recover('a' || char(0))", "NUL"),
    ("fanout_recover('out', 'abort')", "'commit' or 'rollback'"),
    ("fanout_commit_job('out', '../j', 1)", "'../j'"), ("fanout_abort_job('out', NULL)", "NULL"),
    ("fanout_commit_job('out', 'j', 0)", "tasks"), ("fanout_commit_job('out', 'j', 'x')", "tasks"),
])
def test_a_bad_argument_names_its_function(db, call, phrase):
    with fails(call.split("(")[0], phrase):
        scalar(db, f"SELECT {call}")
    assert os.listdir() == []
