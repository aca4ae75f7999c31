/* What an application does to its connection: loading, closing, and settings that restrict it. */
#include "fanout.h"
#include "support/lines.h"
#include "support/tree.h"

/* Enough to be staged on disk, by a thread, before the COMMIT. */
#define BIG_INSERT "INSERT INTO t VALUES ('big', zeroblob(3000000));"

static int permit_all_but(void *context, int action, const char *first, const char *second,
                          const char *schema, const char *trigger)
{
    (void)first, (void)second, (void)schema, (void)trigger;
    return action == *(int *)context ? SQLITE_DENY : SQLITE_OK;
}

static void loading_again_keeps_tables_and_their_rows(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, CREATE_LINES "BEGIN; INSERT INTO t VALUES ('a', 1)");
    assert_int_equal(sqlite3_fanout_init(db, NULL, NULL), SQLITE_OK);
    run(db, "ALTER TABLE plain ADD COLUMN y; INSERT INTO t VALUES ('a', 2); COMMIT");
    expect_query(db, "a|2", "SELECT path, rows FROM fanout_files");
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n2\n");
}

static void automatic_loading_leaves_no_error_and_reads_no_database(void **state)
{
    (void)state;
    sqlite3 *writer = lines_open(), *db;
    run(writer, "BEGIN EXCLUSIVE");
    sqlite3_auto_extension((void (*)(void))sqlite3_fanout_init);
    int code = sqlite3_open("main.db", &db);
    sqlite3_reset_auto_extension();
    assert_int_equal(code, SQLITE_OK);
    assert_int_equal(sqlite3_errcode(db), SQLITE_OK);
    db_close(writer);
    expect_query(db, FANOUT_VERSION, "SELECT fanout_version()");
    db_close(db);
}

static void close_rolls_back(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, CREATE_LINES_VIA "BEGIN;" BIG_INSERT);
    assert_true(file_exists("out/_temporary"));
    db_close(db);
    assert_false(file_exists("out"));
}

/* SQLite rolls virtual tables back before it finds that it cannot close. */
static void failed_close_rolls_all_back_and_leaves_the_table_usable(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, CREATE_LINES_VIA "INSERT INTO t VALUES ('a', 1); BEGIN;" BIG_INSERT);
    run(db, "INSERT INTO plain VALUES (1); CREATE TEMP TABLE scratch(x)");
    sqlite3_stmt *insert = prepared(db, "INSERT INTO t VALUES ('a', 2)");
    assert_int_equal(sqlite3_close(db), SQLITE_BUSY);
    expect_tree("out", "_SUCCESS= a=1\n");
    expect_error(db, "no transaction is active", "COMMIT");
    expect_query(db, "0", "SELECT count(*) FROM plain");
    assert_int_equal(sqlite3_step(insert), SQLITE_DONE);
    run(db, "INSERT INTO t VALUES ('a', 3)");
    sqlite3_finalize(insert);
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n2\n3\n");
}

static void deferred_close_ends_with_the_last_statement(void **state)
{
    (void)state;
    static const char *const statements[] = {"SELECT 1", "INSERT INTO t VALUES ('a', 2)",
                                             "SELECT * FROM fanout_files"};
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        resources before = resources_in_use();
        sqlite3 *db = lines_open();
        run(db, CREATE_LINES_VIA "BEGIN;" BIG_INSERT);
        sqlite3_stmt *last = prepared(db, statements[i]);
        sqlite3_step(last);
        assert_int_equal(sqlite3_close_v2(db), SQLITE_OK);
        assert_false(file_exists("out"));
        sqlite3_finalize(last);
        assert_false(resources_leaked(before));
    }
}

static void close_is_not_held_up_by_a_path_that_reads_fanout_files(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, "CREATE VIRTUAL TABLE temp.t USING fanout(" LINES_OPTIONS
            ", path = name || (SELECT count(*) FROM fanout_files));"
            "INSERT INTO t VALUES ('a', 1), ('a', 2)");
    db_close(db);
    expect_tree("out", "_SUCCESS= a0=1\n a1=2\n");
}

static void authorizer_stays_and_governs_path(void **state)
{
    (void)state;
    int denied = SQLITE_DELETE;
    sqlite3 *db = lines_open();
    sqlite3_set_authorizer(db, permit_all_but, &denied);
    run(db, CREATE_LINES_VIA "INSERT INTO t VALUES ('a', 1)");
    expect_error(db, "not authorized", "DELETE FROM plain");
    denied = SQLITE_FUNCTION;
    sqlite3_set_authorizer(db, permit_all_but, &denied);
    expect_error(db, "not authorized", "INSERT INTO t VALUES ('a', 2)");
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n");
}

static void whatever_an_authorizer_denies_a_commit_is_all_or_nothing(void **state)
{
    (void)state;
    int commits = 0;
    for (int denied = SQLITE_CREATE_INDEX; denied <= SQLITE_RECURSIVE; denied++) {
        sqlite3 *db = lines_open();
        sqlite3_set_authorizer(db, permit_all_but, &denied);
        int code = try_sql(db, "BEGIN;" CREATE_LINES_VIA "DROP TABLE t;" CREATE_LINES_VIA
                               "INSERT INTO t VALUES ('a', 1); ALTER TABLE t RENAME TO u;"
                               "INSERT INTO plain VALUES (1); COMMIT");
        sqlite3_set_authorizer(db, NULL, NULL);
        try_sql(db, "ROLLBACK");
        commits += code == SQLITE_OK;
        assert_int_equal(query_integer(db, "SELECT count(*) FROM plain"), code == SQLITE_OK);
        expect_tree("out", code == SQLITE_OK ? "_SUCCESS= a=1\n" : "");
        db_close(db);
        tree_remove("out");
        tree_remove("main.db");
    }
    assert_in_range(commits, 1, SQLITE_RECURSIVE - 1);
}

static void hardened_connection_can_export(void **state)
{
    (void)state;
    static const int settings[][2] = {
        {SQLITE_DBCONFIG_DEFENSIVE, 1},   {SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0},
        {SQLITE_DBCONFIG_DQS_DML, 0},     {SQLITE_DBCONFIG_DQS_DDL, 0},
        {SQLITE_DBCONFIG_ENABLE_VIEW, 0}, {SQLITE_DBCONFIG_ENABLE_TRIGGER, 0}};
    sqlite3 *db = lines_open();
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        assert_int_equal(sqlite3_db_config(db, settings[i][0], settings[i][1], NULL), SQLITE_OK);
    run(db, "BEGIN;" CREATE_LINES_VIA "INSERT INTO t VALUES ('a', 1); ALTER TABLE t RENAME TO u;"
            "INSERT INTO u VALUES ('a', 2); INSERT INTO plain VALUES (1); COMMIT; DROP TABLE u");
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n2\n");
}

static void temporary_trigger_writes_where_the_schema_is_not_trusted(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db,
        "PRAGMA trusted_schema = off;" CREATE_LINES "CREATE TEMP TRIGGER log AFTER INSERT ON plain "
        "BEGIN INSERT INTO t VALUES ('a', new.x); END; INSERT INTO plain VALUES (1);"
        "CREATE TRIGGER stored AFTER DELETE ON plain BEGIN INSERT INTO t VALUES ('a', 2); END");
    expect_error(db, "no such table: main.t", "DELETE FROM plain");
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n");
}

static void pragmas_that_change_what_statements_return_do_no_harm(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, "PRAGMA count_changes = on; PRAGMA case_sensitive_like = on;"
            "PRAGMA legacy_alter_table = on; PRAGMA reverse_unordered_selects = on;"
            "BEGIN; SAVEPOINT x;" CREATE_LINES
            "INSERT INTO t VALUES ('a', 0); ROLLBACK TO x;" CREATE_LINES
            "INSERT INTO t VALUES ('a', 1); ALTER TABLE t RENAME TO u;"
            "INSERT INTO U VALUES ('a', 2); INSERT INTO plain VALUES (1); COMMIT");
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n2\n");
}

static void query_only_refuses_to_write_files(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, "PRAGMA query_only = on");
    assert_int_equal(try_sql(db, CREATE_LINES), SQLITE_READONLY);
    run(db, "PRAGMA query_only = off;" CREATE_LINES "PRAGMA query_only = on");
    assert_int_equal(try_sql(db, "INSERT INTO t VALUES ('a', 1)"), SQLITE_READONLY);
    db_close(db);
    assert_false(file_exists("out"));
}

static void table_outlives_vacuum_and_detach_but_not_its_schema(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, CREATE_LINES "INSERT INTO t VALUES ('a', 1); VACUUM; ATTACH ':memory:' AS more;"
                         "DETACH more; INSERT INTO t VALUES ('a', 2); PRAGMA temp_store = memory");
    expect_error(db, "no such table", "INSERT INTO t VALUES ('a', 3)");
    expect_query(db, "", "SELECT * FROM fanout_files");
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n2\n");
}

static void connections_that_share_a_cache_keep_their_own_tables(void **state)
{
    (void)state;
    sqlite3 *one = db_open("file:main.db?cache=shared");
    sqlite3 *two = db_open("file:main.db?cache=shared");
    run(one, "PRAGMA synchronous = off; CREATE TABLE plain(x);" CREATE_LINES);
    run(two, CREATE_LINES "BEGIN; INSERT INTO t VALUES ('b', 2)");
    run(one, "BEGIN; INSERT INTO plain VALUES (1); INSERT INTO t VALUES ('a', 1); COMMIT");
    run(one, "ALTER TABLE plain ADD COLUMN y");
    expect_query(two, "b|staged", "SELECT path, state FROM fanout_files");
    db_close(one);
    run(two, "INSERT INTO t SELECT 'b', x FROM plain; DELETE FROM plain; COMMIT");
    db_close(two);
    expect_tree("out", "_SUCCESS= a=1\n b=2\n1\n");
}

static void utf16_database_gives_utf8_text_and_untouched_blobs(void **state)
{
    (void)state;
    sqlite3 *db = db_open(":memory:");
    run(db, "PRAGMA encoding = 'UTF-16be'; CREATE TABLE plain(x);"
            "INSERT INTO plain VALUES ('é'), (x'41ff42');"
            "CREATE VIRTUAL TABLE temp.t USING fanout(" LINES_OPTIONS ", path = name || 'ß');"
            "BEGIN; INSERT INTO t SELECT 'ü', x FROM plain; ALTER TABLE t RENAME TO ñ;"
            "INSERT INTO ñ VALUES ('ü', 1); COMMIT");
    db_close(db);
    expect_tree("out", "_SUCCESS= üß=é\nA\377B\n1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(loading_again_keeps_tables_and_their_rows),
        scratch_test(automatic_loading_leaves_no_error_and_reads_no_database),
        scratch_test(close_rolls_back),
        scratch_test(failed_close_rolls_all_back_and_leaves_the_table_usable),
        scratch_test(deferred_close_ends_with_the_last_statement),
        scratch_test(close_is_not_held_up_by_a_path_that_reads_fanout_files),
        scratch_test(authorizer_stays_and_governs_path),
        scratch_test(whatever_an_authorizer_denies_a_commit_is_all_or_nothing),
        scratch_test(hardened_connection_can_export),
        scratch_test(temporary_trigger_writes_where_the_schema_is_not_trusted),
        scratch_test(pragmas_that_change_what_statements_return_do_no_harm),
        scratch_test(query_only_refuses_to_write_files),
        scratch_test(table_outlives_vacuum_and_detach_but_not_its_schema),
        scratch_test(connections_that_share_a_cache_keep_their_own_tables),
        scratch_test(utf16_database_gives_utf8_text_and_untouched_blobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
