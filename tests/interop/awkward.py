"""A table of values that trip readers, its exports, and the comparison with what was read back."""

import contextlib

import support
from readers import DATASETS

COLUMNS = ["id", "k", "words", "whole", "fraction"]
KEYS = ["plain", "N/A", "N%2FA", "a b", "a=b", "a+b", "x:y", "q?*[x]", "two\nlines", "é東😀", "_u",
        ".d", "NULL", "null", None, ""]
WORDS = ["plain", "a,b", "tab\there", 'say "hi"', '"', "it's", "two\nlines", "cr\rlf\r\nend",
         " padded ", "Zoë 東京 😀", "\ufeffmark", "back\\slash\\", '\\"', "#comment", "007", "NULL",
         "null", "NA", "\\N", "", None, "long " * 8000, "last"]
WHOLES = [0, -1, 2**53 + 1, 2**63 - 1, -2**63, None, 42]
FRACTIONS = [0.1 + 0.2, 3.0, 1e16, 1e-7, 123456.789, 5e-324, -2.2250738585072014e-308,
             1.7976931348623157e308, None]


def rows(keys=KEYS, count=400):
    return [(i, *(values[i % len(values)] for values in (keys, WORDS, WHOLES, FRACTIONS)))
            for i in range(count)]


def store(db, source):
    db.execute(f"CREATE TABLE source({', '.join(COLUMNS)})")
    support.insert(db, source, "source")


def export(root, source, compression):
    """Writes the datasets of docs/readers.md under root/out. The second half is appended."""
    with contextlib.closing(support.connect()) as db:
        store(db, source)
        for name, options in DATASETS.items():
            path = "" if "partition_by" in options else f"path = (id % 2) || '.{name}',"
            support.create(db, f"""like = source, dir = '{root}/out/{name}', {path} {options},
                                   compression = {compression}, sync = off""")
            for half in ("<", ">="):
                db.execute(f"INSERT INTO t SELECT * FROM source WHERE id {half} {len(source) // 2}")
            db.execute("DROP TABLE t")


def assert_same(records, source):
    """`records` are a reader's rows, as dictionaries, or its error message."""
    assert isinstance(records, list), records
    assert len(records) == len(source)
    for record, row in zip(sorted(records, key=lambda record: record["id"]), source):
        assert sorted(record) == sorted(COLUMNS)
        assert [repr(record[column]) for column in COLUMNS] == [repr(value) for value in row]
