"""The option partition_by: Hive directories, and the escaping that readers expect."""

import random
from urllib.parse import unquote_to_bytes

import pytest

from support import create, decoded, export, fails, files, insert, read_csv, series, tree

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def test_columns_become_directories_in_the_order_given(db):
    rows = [(2026, "eu", 1), (2026, "us", 2), (2025, "eu", 3), (2026, "eu", 4)]
    assert export(db, "year, region, x, partition_by = (region, year)", rows) == {
        "region=eu/year=2025/part-00000.csv": b"x\n3\n",
        "region=eu/year=2026/part-00000.csv": b"x\n1\n4\n",
        "region=us/year=2026/part-00000.csv": b"x\n2\n",
    }


def test_directories_go_in_front_of_the_path(db):
    found = export(db, "k, x, partition_by = k, path = 'of/' || k || x || '.csv.gz'", [("a", 1)])
    assert decoded(found) == {"k=a/of/a1.csv.gz": b"x\n1\n"}


@pytest.mark.parametrize("exclude, expected", [
    ("()", b"k,x,y\na,1,2\n"), ("y", b"k,x\na,1\n"), ("(k, x)", b"y\n2\n")])
def test_exclude_takes_the_place_of_the_default(db, exclude, expected):
    found = export(db, f"k, x, y, partition_by = k, exclude = {exclude}", [("a", 1, 2)])
    assert found == {"k=a/part-00000.csv": expected}


@pytest.mark.parametrize("value, spelling", [
    ("N/A", "N%2FA"), ("N%2FA", "N%252FA"),
    (None, HIVE_NULL), ("NULL", "%4EULL"), ("null", "%6Eull"), ("nullable", "nullable"), ("", ""),
    ("\"#%'*/:=?\\{[]^", "%22%23%25%27%2A%2F%3A%3D%3F%5C%7B%5B%5D%5E"),
    ("a\0b\t\n\x1f\x7f", "a%00b%09%0A%1F%7F"),
    ("café 東京 +}|~", "café 東京 +}|~"),
    ("..", ".."), ("../../x", "..%2F..%2Fx"), ("_temporary", "_temporary"),
    (-7, "-7"), (3.0, "3.0"), (0.1 + 0.2, "0.30000000000000004"), (b"\0/\xff", "002FFF"),
])
def test_value_is_escaped_as_hive_does(db, value, spelling):
    assert export(db, "k, x, partition_by = k", [(value, 1)]) == {
        f"k={spelling}/part-00000.csv": b"x\n1\n"}


def test_column_name_is_escaped_too(db):
    assert list(export(db, '"a/b=c", x, partition_by = "A/B=C"', [(1, 2)])) == [
        "a%2Fb%3Dc=1/part-00000.csv"]


def test_every_text_can_be_read_back_from_its_directory(db):
    chance = random.Random(1)
    alphabet = [chr(code) for code in range(128)] + ["é", "東", "😀", "%2F", "NULL"]
    keys = sorted({"".join(chance.choices(alphabet, k=chance.randrange(5))) for _ in range(400)})
    found = export(db, "k, x, partition_by = k", [(key, i) for i, key in enumerate(keys)])
    read = {unquote_to_bytes(path.split("/")[0][2:]).decode(): read_csv(data)
            for path, data in found.items()}
    assert read == {key: [["x"], [str(i)]] for i, key in enumerate(keys)}


def test_values_with_one_spelling_share_a_file(db):
    assert export(db, "k, x, partition_by = k", [(1, "a"), ("1", "b"), (1.0, "c"), (1, "d")]) == {
        "k=1/part-00000.csv": b"x\na\nb\nd\n", "k=1.0/part-00000.csv": b"x\nc\n"}


def test_keys_are_not_confused_across_columns(db):
    rows = [("ab", "c", 1), ("a", "bc", 2), (None, "", 3), ("", None, 4)]
    assert len(export(db, "a, b, x, partition_by = (a, b)", rows)) == 4


@pytest.mark.parametrize("value, phrase", [(HIVE_NULL, "take for NULL"), ("/" * 90, "too long")])
def test_value_with_no_spelling_fails_its_statement_alone(db, value, phrase):
    create(db, "k, x, dir = 'out', partition_by = k")
    db.execute("BEGIN")
    insert(db, [("a", 1)])
    with fails(phrase):
        db.execute("INSERT INTO t VALUES ('b', 2), (?, 3)", (value,))
    db.execute("COMMIT")
    assert files() == {"k=a/part-00000.csv": b"x\n1\n"}


@pytest.mark.parametrize("option, phrase", [
    ("partition_by = dya", "dya"), ("partition_by = (day, day)", "day"),
    ("partition_by = (day, x)", "exclude = ()")])
def test_unusable_list_fails_the_create(db, option, phrase):
    with fails("partition_by", phrase):
        create(db, f"day, x, dir = 'out', {option}")


def test_partition_that_was_rolled_back_leaves_no_directory(db):
    create(db, "k, x, dir = 'out', partition_by = k, memory = '64KiB', sync = off")
    db.executescript(f"""
        BEGIN; INSERT INTO t VALUES ('kept', 1);
        SAVEPOINT s; INSERT INTO t SELECT i % 50, hex(zeroblob(100)) FROM {series(5000)};
        ROLLBACK TO s; COMMIT""")
    assert tree() == {"_SUCCESS": b"", "k=kept/part-00000.csv": b"x\n1\n"}


def test_interleaved_keys_give_one_file_each_in_little_memory(db):
    create(db, "k, x, dir = 'out', partition_by = k, memory = '64KiB', sync = off")
    db.execute(f"INSERT INTO t SELECT i % 200, i FROM {series(60000)}")
    assert {path: read_csv(data) for path, data in files().items()} == {
        f"k={k % 200}/part-00000.csv": [["x"]] + [[str(i)] for i in range(k, 60001, 200)]
        for k in range(1, 201)}
