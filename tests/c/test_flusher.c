/* The syncs that a large export makes ahead of its COMMIT. */
#include <errno.h>
#include <sys/stat.h>

#include "support/harness.h"
#include "support/seam.h"
#include "support/tree.h"

enum { ROWS = 400, ROW_BYTES = 100000 };

typedef struct disk {
    int answer; /* to the first flush */
    int flushes;
} disk;

/* With no marker, the lock file is the only empty file that is ever synced. */
static int watch(void *context, seam_call *call)
{
    disk *self = context;
    struct stat file;
    if (call->kind != SEAM_SYNC || fstat(call->fd, &file) != 0 || !S_ISREG(file.st_mode) ||
        file.st_size > 0)
        return 0;
    return self->flushes++ == 0 ? self->answer : 0;
}

static sqlite3 *stage_rows(disk *watched, const char *options)
{
    seam_attach((seam_hooks){.before = watch, .context = watched});
    sqlite3 *db = db_open(":memory:");
    run(db,
        "CREATE VIRTUAL TABLE temp.t USING fanout(x, dir = 'out', path = 'a', format = raw,"
        "                                         success = off%s);"
        "BEGIN; WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d)"
        "       INSERT INTO t SELECT zeroblob(%d) FROM n",
        options, ROWS, ROW_BYTES);
    return db;
}

static void finish(sqlite3 *db)
{
    db_close(db);
    seam_detach();
}

static int flushes_with(const char *options)
{
    disk watched = {0};
    sqlite3 *db = stage_rows(&watched, options);
    run(db, "COMMIT");
    finish(db);
    struct stat file;
    assert_int_equal(stat("out/a", &file), 0);
    assert_int_equal(file.st_size, ROWS * ROW_BYTES);
    tree_remove("out");
    return watched.flushes;
}

static void flushes_are_few_and_only_by_default(void **state)
{
    (void)state;
    assert_in_range(flushes_with(""), 1, 2);
    assert_int_equal(flushes_with(", sync = off"), 0);
    assert_int_equal(flushes_with(", threads = 1"), 0);
}

static void one_failed_flush_fails_the_commit(void **state)
{
    (void)state;
    disk watched = {.answer = -EIO};
    sqlite3 *db = stage_rows(&watched, "");
    expect_error(db, "Input/output error", "COMMIT");
    finish(db);
    assert_false(file_exists("out"));
}

static void rollback_ends_the_thread(void **state)
{
    (void)state;
    int threads = resources_in_use().threads;
    disk watched = {0};
    sqlite3 *db = stage_rows(&watched, "");
    assert_true(resources_in_use().threads > threads);
    run(db, "ROLLBACK");
    resources before = resources_in_use();
    before.threads = threads;
    assert_false(resources_leaked(before));
    finish(db);
    assert_false(file_exists("out"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(flushes_are_few_and_only_by_default),
        scratch_test(one_failed_flush_fails_the_commit),
        scratch_test(rollback_ends_the_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
