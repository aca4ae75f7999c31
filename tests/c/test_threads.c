/* The extension's own threads, and an application's. These matter most under ThreadSanitizer. */
#include <pthread.h>

#include "support/harness.h"
#include "support/tree.h"
#include "support/unpack.h"

#define NUMBERS "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d) "

/* Several chunks for each of three files. */
#define LONG_ROWS "INSERT INTO t SELECT i %% 3, printf('%%.*c', 4000 + i, 'x') FROM n"
#define LONG_ROW_COUNT 1200

#define CREATE                                                                                     \
    "CREATE VIRTUAL TABLE temp.t USING fanout(dir = 'out', path = key || '.txt%s', sync = off, "   \
    "if_exists = append, threads = %d, memory = '%s');"

enum { WRITERS = 4, COMMITS = 15 };

static tree export_with(const char *extension, int threads, const char *memory)
{
    sqlite3 *db = db_open(":memory:");
    run(db, CREATE NUMBERS LONG_ROWS, extension, threads, memory, LONG_ROW_COUNT);
    db_close(db);
    tree files = tree_read("out");
    tree_remove("out");
    return files;
}

static void bytes_do_not_depend_on_threads_or_memory(void **state)
{
    (void)state;
    for (size_t codec = 0; unpack_extension(codec); codec++) {
        tree alone = export_with(unpack_extension(codec), 0, "64MiB");
        tree helped = export_with(unpack_extension(codec), 3, codec % 2 ? "64KiB" : "64MiB");
        assert_int_equal(alone.count, 4);
        expect_same_tree(&helped, &alone);
        tree_free(&helped);
        tree_free(&alone);
    }
}

static void threads_stay_within_the_option_and_end_with_the_transaction(void **state)
{
    (void)state;
    static const char *const endings[] = {"COMMIT", "ROLLBACK"};
    for (int threads = 0; threads <= 3; threads++) {
        sqlite3 *db = db_open(":memory:");
        run(db, "PRAGMA temp_store = memory;" CREATE, ".gz", threads, "64MiB");
        resources before = resources_in_use();
        run(db, "BEGIN; INSERT INTO t VALUES (1, 2)");
        assert_in_range(resources_in_use().threads, 1, before.threads);
        run(db, NUMBERS LONG_ROWS, LONG_ROW_COUNT);
        assert_in_range(resources_in_use().threads, 1 + (threads > 0), before.threads + threads);
        run(db, "%s", endings[threads % 2]);
        before.memory = sqlite3_memory_used();
        assert_false(resources_leaked(before));
        db_close(db);
    }
}

/* cmocka's assertions belong to the main thread, so a writer only keeps its first failure. */
typedef struct writer {
    pthread_t thread;
    sqlite3 *db;
    int code;
} writer;

static void *append_lines(void *context)
{
    writer *self = context;
    for (int i = 0; i < COMMITS && self->code == SQLITE_OK; i++)
        self->code = try_sql(self->db, NUMBERS "INSERT INTO t SELECT i %% 2, 'line' FROM n", 100);
    return NULL;
}

static void expect_every_line(bool share_connection)
{
    writer writers[WRITERS] = {0};
    for (int i = 0; i < WRITERS; i++) {
        writers[i].db = share_connection && i > 0 ? writers[0].db : db_open(":memory:");
        if (!share_connection || i == 0)
            run(writers[i].db, "PRAGMA busy_timeout = 600000;" CREATE, ".gz", 2, "64KiB");
    }
    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&writers[i].thread, NULL, append_lines, &writers[i]), 0);
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i].thread, NULL);
    for (int i = 0; i < WRITERS; i++) {
        assert_int_equal(writers[i].code, SQLITE_OK);
        if (!share_connection || i == 0)
            db_close(writers[i].db);
    }

    tree expected = {0}, actual = tree_read_plain("out");
    tree_append(&expected, "_SUCCESS", "", 0);
    for (int i = 0; i < WRITERS * COMMITS * 50; i++) {
        tree_append(&expected, "0.txt.gz", "0,line\n", 7);
        tree_append(&expected, "1.txt.gz", "1,line\n", 7);
    }
    expect_same_tree(&actual, &expected);
    tree_free(&actual);
    tree_free(&expected);
}

static void connections_in_several_threads_append_to_the_same_files(void **state)
{
    (void)state;
    expect_every_line(false);
}

static void one_connection_serves_several_threads(void **state)
{
    (void)state;
    expect_every_line(true);
}

static void *commit(void *context)
{
    writer *self = context;
    self->code = try_sql(self->db, "COMMIT");
    return NULL;
}

static void transaction_may_end_in_another_thread(void **state)
{
    (void)state;
    tree expected = export_with(".gz", 0, "64MiB");
    writer other = {.db = db_open(":memory:")};
    run(other.db, CREATE "BEGIN;" NUMBERS LONG_ROWS, ".gz", 3, "64MiB", LONG_ROW_COUNT);
    assert_int_equal(pthread_create(&other.thread, NULL, commit, &other), 0);
    pthread_join(other.thread, NULL);
    assert_int_equal(other.code, SQLITE_OK);
    db_close(other.db);
    tree actual = tree_read("out");
    expect_same_tree(&actual, &expected);
    tree_free(&actual);
    tree_free(&expected);
}

static void *interrupt_once_staged(void *db)
{
    while (!file_exists("out/_temporary"))
        sqlite3_sleep(1);
    sqlite3_interrupt(db);
    return NULL;
}

static void interrupt_from_another_thread_stops_an_endless_export(void **state)
{
    (void)state;
    pthread_t thread;
    sqlite3 *db = db_open(":memory:");
    run(db, CREATE, ".gz", 3, "1MiB");
    assert_int_equal(pthread_create(&thread, NULL, interrupt_once_staged, db), 0);
    int code = try_sql(db, NUMBERS "INSERT INTO t SELECT i %% 3, i FROM n", -1);
    assert_int_equal(code, SQLITE_INTERRUPT);
    pthread_join(thread, NULL);
    assert_false(file_exists("out"));
    db_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(bytes_do_not_depend_on_threads_or_memory),
        scratch_test(threads_stay_within_the_option_and_end_with_the_transaction),
        scratch_test(connections_in_several_threads_append_to_the_same_files),
        scratch_test(one_connection_serves_several_threads),
        scratch_test(transaction_may_end_in_another_thread),
        scratch_test(interrupt_from_another_thread_stops_an_endless_export),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
