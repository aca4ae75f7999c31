/*
 * What version 1 stored must stay readable: journals, tasks and the ledger, in tests/fixtures/v1.
 *
 * A .hex file lists a directory. An unindented line is a path, and the indented lines after it are
 * that file's bytes, in hex or as "text".
 */
#define _XOPEN_SOURCE 700
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "support/harness.h"
#include "support/tree.h"

#define CHECK_SIZE 4
#define LEDGER_LENGTH_SIZE 4
#define NEWER "has version 2, which needs a newer sqlite-fanout"
#define RECOVER "SELECT fanout_recover('out')"
#define COMMIT_JOB "SELECT fanout_commit_job('out', 'nightly', 2)"
#define JOB_OUTPUT "_SUCCESS= both.csv.gz=x\n1\n3\n one.csv=x\n2\n"
#define WRITE                                                                                      \
    "CREATE VIRTUAL TABLE IF NOT EXISTS temp.t USING fanout(x, dir = %Q, path = 'b.csv');"         \
    "BEGIN; INSERT INTO queue VALUES (2); INSERT INTO t VALUES (2); COMMIT"

static tree fixtures;

static const char *fixture(const char *name)
{
    const tree_entry *found = tree_find(&fixtures, name);
    if (!found)
        fail_test("there is no fixture %s; run this from the top of the project", name);
    return found->data;
}

static void put_check(char *check, const char *record, size_t size)
{
    unsigned long crc = crc32_z(0, (const Bytef *)record, size);
    for (int i = 0; i < CHECK_SIZE; i++)
        check[i] = (char)(crc >> (8 * i));
}

static void add_database(tree *files, const char *path)
{
    char database[PATH_MAX];
    assert_non_null(realpath("main.db", database));
    size_t size = strlen(database);
    const unsigned char length[] = {size % 128 + 128, (unsigned char)(size / 128)};
    tree_append(files, path, length, sizeof length);
    tree_append(files, path, database, size + 1);
}

/* Returns the length of the token. */
static size_t add_token(tree *files, const char *path, const char *token)
{
    char bytes[CHECK_SIZE];
    size_t length = *token == '"' ? strcspn(token + 1, "\"") + 2 : strcspn(token, " \n");
    if (*token == '"') {
        tree_append(files, path, token + 1, length - 2);
    } else if (strncmp(token, "$database", length) == 0) {
        add_database(files, path);
    } else if (strncmp(token, "$check", length) == 0) {
        put_check(bytes, tree_find(files, path)->data, tree_find(files, path)->size);
        tree_append(files, path, bytes, CHECK_SIZE);
    } else {
        *bytes = (char)strtol(token, NULL, 16);
        tree_append(files, path, bytes, 1);
    }
    return length;
}

static void unpack_fixture(const char *name)
{
    tree files = {0};
    char path[PATH_MAX] = "";
    for (const char *at = fixture(name); *at; at += strcspn(at, "\n") + 1) {
        if (*at != ' ' && *at != '#') {
            snprintf(path, sizeof path, "out/%.*s", (int)strcspn(at, "\n"), at);
            tree_append(&files, path, "", 0);
        }
        while (*at == ' ') {
            at += strspn(at, " ");
            at += add_token(&files, path, at);
        }
    }
    for (const tree_entry *each = files.entries; each < files.entries + files.count; each++) {
        if (each->path[strlen(each->path) - 1] == '/')
            assert_int_equal(mkdir(each->path, 0777), 0);
        else
            file_write(each->path, each->data, each->size);
    }
    tree_free(&files);
}

/* The version follows the record's kind, which ends in its first NUL. */
static void raise_version(char *record, size_t size)
{
    record[strlen(record) + 1]++;
    put_check(record + size - CHECK_SIZE, record, size - CHECK_SIZE);
}

static void raise_version_of_file(const char *path)
{
    tree files = tree_read(".");
    const tree_entry *file = tree_find(&files, path);
    assert_non_null(file);
    raise_version(file->data, file->size);
    file_write(path, file->data, file->size);
    tree_free(&files);
}

static void expect_refusal(sqlite3 *db, const char *sql)
{
    tree before = tree_read("out");
    expect_error(db, NEWER, sql, "out");
    try_sql(db, "ROLLBACK");
    tree after = tree_read("out");
    /* Only the dead writer's lock file may have gone. */
    if (tree_find(&before, "_temporary/lock"))
        tree_append(&after, "_temporary/lock", "", 0);
    expect_same_tree(&after, &before);
    tree_free(&after);
    tree_free(&before);
}

static sqlite3 *open_with_ledger(void)
{
    sqlite3 *db = db_open("main.db");
    run(db, "%s", fixture("ledger.sql"));
    return db;
}

static void a_decided_journal_is_finished(void **state)
{
    (void)state;
    unpack_fixture("decided.hex");
    sqlite3 *db = db_open(":memory:");
    expect_query(db, "committed", RECOVER);
    db_close(db);
    expect_tree("out", "_SUCCESS= log.csv.gz=x\n1\n2\n new/ new/new.csv=x\n3\n swap.csv=x\n4\n");
}

static void committed_tasks_are_published_by_their_job(void **state)
{
    (void)state;
    static const char *const names[] = {"tasks.hex", "job_commit.hex"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        unpack_fixture(names[i]);
        sqlite3 *db = db_open(":memory:");
        expect_query(db, "2", COMMIT_JOB);
        db_close(db);
        expect_tree("out", JOB_OUTPUT);
        tree_remove("out");
    }
}

static void a_ledger_takes_new_commits_and_still_decides_an_old_one(void **state)
{
    (void)state;
    sqlite3 *db = open_with_ledger();
    unpack_fixture("prepared.hex");
    run(db, WRITE, "elsewhere");
    expect_query(db, "committed", RECOVER);
    expect_query(db, "1|32768", "SELECT version, length(commits) FROM fanout_ledger");
    db_close(db);
    expect_tree("out", "_SUCCESS= a.csv=x\n1\n");
}

static void a_newer_journal_is_refused_and_left_alone(void **state)
{
    (void)state;
    unpack_fixture("decided.hex");
    raise_version_of_file("out/_temporary/decided");
    sqlite3 *db = open_with_ledger();
    expect_refusal(db, RECOVER);
    expect_refusal(db, "SELECT fanout_recover('out', 'rollback')");
    expect_refusal(db, WRITE);
    db_close(db);
}

static void a_newer_task_is_refused_and_left_alone(void **state)
{
    (void)state;
    unpack_fixture("tasks.hex");
    raise_version_of_file("out/_temporary/job-nightly/task-2/manifest");
    sqlite3 *db = db_open(":memory:");
    expect_refusal(db, COMMIT_JOB);
    db_close(db);
}

static void a_newer_ledger_is_neither_trusted_nor_written(void **state)
{
    (void)state;
    sqlite3 *db = open_with_ledger();
    char bytes[256];
    sqlite3_blob *blob;
    assert_int_equal(sqlite3_blob_open(db, "main", "fanout_ledger", "commits", 1, 1, &blob), 0);
    assert_int_equal(sqlite3_blob_read(blob, bytes, sizeof bytes, 0), SQLITE_OK);
    raise_version(bytes + LEDGER_LENGTH_SIZE, (unsigned char)*bytes);
    assert_int_equal(sqlite3_blob_write(blob, bytes, sizeof bytes, 0), SQLITE_OK);
    assert_int_equal(sqlite3_blob_close(blob), SQLITE_OK);
    expect_refusal(db, WRITE);
    expect_query(db, "", "SELECT * FROM queue");
    unpack_fixture("prepared.hex");
    expect_refusal(db, RECOVER);
    db_close(db);
}

int main(void)
{
    fixtures = tree_read("tests/fixtures/v1");
    const struct CMUnitTest tests[] = {
        scratch_test(a_decided_journal_is_finished),
        scratch_test(committed_tasks_are_published_by_their_job),
        scratch_test(a_ledger_takes_new_commits_and_still_decides_an_old_one),
        scratch_test(a_newer_journal_is_refused_and_left_alone),
        scratch_test(a_newer_task_is_refused_and_left_alone),
        scratch_test(a_newer_ledger_is_neither_trusted_nor_written),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tree_free(&fixtures);
    return failures;
}
