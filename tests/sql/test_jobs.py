"""Many workers, one output: what a job publishes."""

import os
import random

import pytest

from disk import plant, unchanged
from processes import run_together, staged
from support import (CODEC_NAMED, MARKER, create, decoded, fails, files, insert, read_csv, scalar,
                     series, tree)
from tasks import commit_job, run_task, task_options


def test_task_publishes_nothing_and_the_job_everything(db):
    create(db, f"x, path = x || '.csv', {task_options(0)}")
    insert(db, [("a",), ("b",)])
    run_task(1, ["b", "sub/c"], "x, path = x || '.csv'")
    assert os.listdir("out") == ["_temporary"]
    assert not any("." in path for path in tree())
    assert db.execute("SELECT path, state FROM fanout_files").fetchall() == [
        ("a.csv", "staged"), ("b.csv", "staged")]
    assert commit_job(db, 2) == 3
    assert files() == {"a.csv": b"x\na\n", "b.csv": b"x\nb\nb\n", "sub/c.csv": b"x\nsub/c\n"}


def test_files_are_joined_in_task_order_numbers_first(db):
    order = [0, 2, 9, 10, 100, "10a", "B", "a"]
    for task in random.Random(0).sample(order, len(order)):
        run_task(task, [task])
    commit_job(db, len(order))
    assert files()["a"].decode().split() == list(map(str, order))


def test_joined_file_has_one_header_and_is_valid_and_can_be_appended_to(db, codec):
    chance = random.Random(2)
    lines = []
    for _ in range(2):
        for task, count in enumerate([300, 0, 1, 300]):
            rows = [chance.randbytes(150).hex() for _ in range(count)]
            run_task(task, rows, f"x, path = 'a.csv', compression = {codec}, memory = '64KiB', "
                                 "if_exists = append")
            lines += rows
        assert commit_job(db, 4) == 1
        expected = "\n".join(["x", *lines, ""]).encode()
        assert decoded(files()) == {"a.csv" + codec.extension: expected}


def test_joined_excel_file_has_one_byte_order_mark(db):
    for task in range(2):
        run_task(task, [task], "x, path = 'a.csv', format = excel")
    commit_job(db, 2)
    assert files() == {"a.csv": b"\xef\xbb\xbfx\r\n0\r\n1\r\n"}


def test_tasks_may_write_several_formats_and_codecs(db):
    names = ["a.csv", "a.csv.gz", "a.jsonl.deflate", "a.txt"]
    run_task(0, names, "x, path = x")
    run_task(1, names[::-1], "x, path = x")
    commit_job(db, 2)
    assert decoded(files()) == {
        "a.csv": b"x\na.csv\na.csv\n", "a.csv.gz": b"x\na.csv.gz\na.csv.gz\n",
        "a.jsonl.deflate": b'{"x":"a.jsonl.deflate"}\n' * 2, "a.txt": b"a.txt\n" * 2}


def test_file_of_one_task_is_renamed_and_not_copied(db):
    run_task(0, [1])
    with open(staged()[0]) as before:
        commit_job(db, 1)
        assert os.path.samestat(os.fstat(before.fileno()), os.stat("out/a"))


def test_numbered_files_are_renumbered(db):
    arguments = "k, x, partition_by = k, max_rows = 2"
    run_task(10, [("a", 4), ("b", 5)], arguments)
    run_task(9, [("a", 1), ("a", 2), ("a", 3)], arguments)
    assert commit_job(db, 2) == 4
    assert files() == {"k=a/part-00000.csv": b"x\n1\n2\n", "k=a/part-00001.csv": b"x\n3\n",
                       "k=a/part-00002.csv": b"x\n4\n", "k=b/part-00000.csv": b"x\n5\n"}


@pytest.mark.parametrize("options, expected", [
    ("path = 'part-00000', if_exists = append", {0: b"old\n0\n1\n", 5: b"old\n"}),
    ("path = 'part-00000', if_exists = replace", {0: b"0\n1\n", 5: b"old\n"}),
    ("path = 'part-00000', if_exists = replace, prune = 'part*'", {0: b"0\n1\n"}),
    ("if_exists = append", {0: b"old\n", 5: b"old\n", 6: b"0\n", 7: b"1\n"}),
    ("if_exists = replace", {0: b"0\n", 1: b"1\n"}),
    ("if_exists = replace, prune = '*'", {0: b"0\n", 1: b"1\n"}),
])
def test_job_follows_if_exists_and_prune(db, options, expected):
    old = {"part-00000": b"old\n", "part-00005": b"old\n"}
    plant({**old, MARKER: b""})
    for task in range(2):
        run_task(task, [task], f"x, {options}")
    assert old.items() <= files().items()
    commit_job(db, 2)
    assert files() == {f"part-{number:05}": data for number, data in expected.items()}


def test_job_that_meets_an_existing_file_can_be_committed_once_it_is_gone(db):
    for task in range(2):
        run_task(task, [task])
    plant({"a": b"old"})
    with unchanged(), fails("nightly", "out/a", "already exists"):
        commit_job(db, 2)
    os.remove("out/a")
    commit_job(db, 2)
    assert files() == {"a": b"0\n1\n"}


def test_names_of_different_tasks_that_cannot_both_exist_fail_the_job(db):
    run_task(0, ["a"], "x, path = x")
    run_task(1, ["a/b"], "x, path = x")
    with unchanged(), fails("out/a", "a directory"):
        commit_job(db, 2)


@pytest.mark.parametrize("rolling, number", [("", ""), (", max_rows = 9", "-00000")])
def test_always_files_are_made_once_and_give_way_to_rows(db, rolling, number):
    for task, rows in enumerate([[], ["b.csv"], []]):
        run_task(task, rows, f"x, path = x, always = ('a.csv', 'b.csv'), success = 'ok'{rolling}")
    assert commit_job(db, 3) == 2
    assert tree() == {f"a{number}.csv": b"x\n", f"b{number}.csv": b"x\nb.csv\n", "ok": b""}


def test_job_of_empty_tasks_makes_the_marker(db):
    run_task(0, [])
    assert commit_job(db, 1) == 0
    assert files() == {}


def two_tables(db, task):
    create(db, f"x, path = 'good.csv', {task_options(task)}", "good")
    create(db, f"x, why, path = 'bad.csv', {task_options(task)}", "bad")


def test_task_may_have_several_tables_and_need_not_write_them_all(connect):
    good, bad = "INSERT INTO good VALUES ({0});", "INSERT INTO bad VALUES ({0}, 'odd');"
    for task, script in enumerate([good + bad, bad, good, bad + good]):
        db = connect()
        two_tables(db, task)
        db.executescript(f"BEGIN; {script.format(task)} COMMIT")
    assert commit_job(db, 4) == 2
    assert files() == {"good.csv": b"x\n0\n2\n3\n", "bad.csv": b"x,why\n0,odd\n1,odd\n3,odd\n"}


@pytest.mark.parametrize("second", ["good VALUES (2)", "bad VALUES (2, 'odd')"])
def test_task_is_one_transaction(db, second):
    two_tables(db, 0)
    db.execute("INSERT INTO good VALUES (1)")
    with fails("a task is one transaction"):
        db.execute(f"INSERT INTO {second}")
    commit_job(db, 1)
    assert files() == {"good.csv": b"x\n1\n"}


def test_one_connection_can_run_the_tasks_in_turn(db):
    for task in range(3):
        create(db, f"x, path = 'a', {task_options(task)}")
        insert(db, [(task,)])
        db.execute("DROP TABLE t")
    commit_job(db, 3)
    assert files() == {"a": b"0\n1\n2\n"}


def test_one_transaction_cannot_be_two_tasks_of_a_directory(db):
    for task in range(2):
        create(db, f"x, {task_options(task)}", f"t{task}")
    with fails("same job and task"):
        db.executescript("BEGIN; INSERT INTO t0 VALUES (0); INSERT INTO t1 VALUES (1); COMMIT")
    assert os.listdir() == []


def test_job_of_many_files(db):
    for task in range(3):
        run_task(task, range(task * 100, task * 100 + 300), "x, path = (x % 7) || '/' || x")
    assert commit_job(db, 3) == 500
    assert files() == {f"{x % 7}/{x}": b"%d\n" % x * min(x // 100 + 1, 5 - x // 100)
                       for x in range(500)}


def twelve_tasks(arguments, select):
    run_together((f"CREATE VIRTUAL TABLE temp.t USING fanout({arguments}, dir = 'out', "
                  f"job = 'nightly', task = {task}); INSERT INTO t {select.format(task=task)};"
                  for task in range(12)), "source.db")


@pytest.mark.parametrize("form", ["none", "gzip", "lzop", "csv"])
def test_twelve_tasks_give_every_video_view_once(connect, form):
    chance = random.Random(3)
    videos = {str(video): str(video) for video in range(-1, 20)}
    videos.update(dict.fromkeys(["", "x7", "9" * 20], "000000000000"))
    views = [(f"{i},{video},user{chance.randrange(999)}", videos[video])
             for i, video in enumerate(chance.choices(list(videos), k=12000))]
    db = connect("source.db")
    db.execute("CREATE TABLE views(line)")
    insert(db, [(line,) for line, _ in views], "views")
    options = "format = csv" if form == "csv" else f"compression = {form}"
    arguments = (f"line, {options}, path = iif(fanout_is_long(fanout_field(line, ',', 2)), "
                 "fanout_field(line, ',', 2), '000000000000')")
    if form == "lzop" and not CODEC_NAMED[form].built_in:
        with fails(CODEC_NAMED[form].package):
            create(db, f"{arguments}, {task_options(0)}")
        return

    twelve_tasks(arguments, "SELECT line FROM views WHERE (rowid - 1) / 1000 = {task}")
    assert commit_job(db, 12) == 22
    expected = {}
    for line, name in views:
        expected.setdefault(name, [["line"]] if form == "csv" else []).append([line])
    read = read_csv if form == "csv" else lambda data: read_csv(data, "\t")
    assert {os.path.splitext(path)[0]: read(data)
            for path, data in decoded(files()).items()} == expected


def test_twelve_tasks_that_write_the_same_names_keep_all_400_rows(db):
    twelve_tasks("k, x, path = k || '.txt', exclude = k",
                 f"SELECT i % 5, i FROM {series(400)} WHERE i % 12 = {{task}}")
    assert scalar(db, "SELECT fanout_commit_job('out', 'nightly', 12)") == 5
    assert sorted(map(int, b"".join(files().values()).split())) == list(range(1, 401))
