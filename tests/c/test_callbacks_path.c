/* SQL that runs in the middle of an INSERT: the path expression, and functions that call back. */
#include "support/lines.h"
#include "support/tree.h"

#define CREATE_WITH_PATH "CREATE VIRTUAL TABLE temp.t USING fanout(" LINES_OPTIONS ", path = %s)"

static void path_refuses_what_a_select_would_let_through(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    expect_error(db, "aggregate", CREATE_WITH_PATH, "max(name)");
    expect_error(db, "window", CREATE_WITH_PATH, "row_number() OVER ()");
    expect_error(db, "parameters", CREATE_WITH_PATH, "name || ?1");
    expect_error(db, "parameters", CREATE_WITH_PATH, ":name");
    expect_error(db, "no such column: nmae", CREATE_WITH_PATH, "\"nmae\" || '.txt'");
    expect_query(db, "0", "SELECT count(*) FROM sqlite_temp_master");
    db_close(db);
}

static void path_keeps_its_commas_quotes_and_comments(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, CREATE_WITH_PATH, "substr(\"name\", 1, 1) /* ?, \"x\" */ || -- it's\n ',\"?)'");
    run(db, "INSERT INTO t VALUES ('ab', 1)");
    db_close(db);
    expect_tree("out", "_SUCCESS= a,\"?)=1\n");
}

static void path_with_a_subquery_sees_each_change(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, CREATE_WITH_PATH, "name || (SELECT count(*) FROM plain WHERE x = line)");
    run(db, "BEGIN; INSERT INTO t VALUES ('a', 1); INSERT INTO plain VALUES (1);"
            "INSERT INTO t VALUES ('a', 1), ('a', 2); COMMIT");
    db_close(db);
    expect_tree("out", "_SUCCESS= a0=1\n2\n a1=1\n");
}

static void give_number(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc, (void)argv;
    sqlite3_result_int(context, *(int *)sqlite3_user_data(context));
}

/* It claims to be deterministic, as date('now') does. */
static void routes_are_remembered_no_longer_than_a_transaction(void **state)
{
    (void)state;
    int day = 1;
    sqlite3 *db = lines_open();
    sqlite3_create_function(db, "today", 0, SQLITE_UTF8 | SQLITE_DETERMINISTIC, &day, give_number,
                            NULL, NULL);
    run(db, CREATE_WITH_PATH, "name || today()");
    for (; day <= 2; day++)
        run(db, "INSERT INTO t VALUES ('a', %d)", day);
    db_close(db);
    expect_tree("out", "_SUCCESS= a1=1\n a2=2\n");
}

static void function_that_is_not_deterministic_runs_for_each_row(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, CREATE_LINES_VIA "INSERT INTO t SELECT '!INSERT INTO plain VALUES (NULL)', column1 "
                             "FROM (VALUES (1), (2), (3))");
    expect_query(db, "3", "SELECT count(*) FROM plain");
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n2\n3\n");
}

/* The function's statement fails, or at least does the INSERT around it no harm. */
static void expect_harmless(const char *sql, const char *result)
{
    sqlite3 *db = lines_open();
    run(db, CREATE_LINES_VIA "BEGIN; INSERT INTO t VALUES ('!%q', 1);", sql);
    run(db, "INSERT INTO t VALUES ('a', 2), ('!%q', 3), ('a', 4)", sql);
    expect_query(db, result, "SELECT via_result()");
    run(db, "COMMIT");
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n2\n3\n4\n");
    tree_remove("out");
}

static void path_cannot_write_its_own_table(void **state)
{
    (void)state;
    static const char refusal[] = "fanout: table 't' cannot be written from its own path";
    expect_harmless("INSERT INTO t VALUES ('b', 0)", refusal);
    expect_harmless("INSERT INTO t VALUES ('b', 0), ('c', 0)", refusal);
}

static void path_cannot_drop_the_table_or_commit(void **state)
{
    (void)state;
    expect_harmless("DROP TABLE t", "database table is locked");
    expect_harmless("COMMIT", "cannot commit transaction - SQL statements in progress");
}

static void path_may_run_other_statements_that_fail_or_succeed(void **state)
{
    (void)state;
    expect_harmless("INSERT INTO plain VALUES (1), (1)", "UNIQUE constraint failed: plain.x");
    expect_harmless("SELECT * FROM fanout_files", "not an error");
    expect_harmless("ALTER TABLE plain RENAME TO p; ALTER TABLE p RENAME TO plain", "not an error");
}

static void path_may_write_another_fanout_table(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, CREATE_LINES_VIA "CREATE VIRTUAL TABLE temp.u USING fanout(" LINES_OPTIONS
                             ", path = name)");
    expect_error(db, "NULL", "INSERT INTO t VALUES ('!%q', 1), (NULL, 2)",
                 "INSERT INTO u VALUES ('b', 3)");
    assert_false(file_exists("out"));
    run(db, "INSERT INTO t VALUES ('!%q', 4)", "INSERT INTO u VALUES ('b', 5)");
    db_close(db);
    expect_tree("out", "_SUCCESS= a=4\n b=5\n");
}

static void expect_all_rolled_back(const char *insert)
{
    static const char *const beginnings[] = {CREATE_LINES_VIA "BEGIN", "BEGIN;" CREATE_LINES_VIA};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++) {
        sqlite3 *db = lines_open();
        run(db, "%s; INSERT INTO t VALUES ('a', zeroblob(999999))", beginnings[i]);
        assert_int_equal(try_sql(db, "%s", insert), SQLITE_ABORT);
        assert_true(sqlite3_get_autocommit(db));
        assert_false(file_exists("out"));
        run(db, "%s INSERT INTO t VALUES ('b', 9)", i == 0 ? "" : CREATE_LINES_VIA);
        db_close(db);
        expect_tree("out", "_SUCCESS= b=9\n");
        tree_remove("out");
    }
}

static void rollback_from_path_aborts_the_insert(void **state)
{
    (void)state;
    expect_all_rolled_back("INSERT INTO t VALUES ('!ROLLBACK', 1)");
    expect_all_rolled_back("INSERT INTO t VALUES ('a', 1), ('!ROLLBACK', 2), ('a', 3)");
    expect_all_rolled_back("INSERT INTO t VALUES ('!ROLLBACK; INSERT INTO t VALUES (1, 2)', 1)");
}

static void rollback_from_the_source_of_rows_aborts_the_insert(void **state)
{
    (void)state;
    expect_all_rolled_back("INSERT INTO t VALUES (via('!ROLLBACK'), 1)");
    expect_all_rolled_back("INSERT INTO t VALUES ('a', 1), (via('!ROLLBACK'), 2), ('a', 3)");
}

static void rollback_to_from_path_aborts_the_insert(void **state)
{
    (void)state;
    static const char *const rows[] = {"('!ROLLBACK TO x', 3)",
                                       "('a', 3), ('!ROLLBACK TO x', 4), ('a', 5)"};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        sqlite3 *db = lines_open();
        run(db, "BEGIN; SAVEPOINT x;" CREATE_LINES_VIA);
        assert_int_equal(try_sql(db, "INSERT INTO t VALUES %s", rows[i]), SQLITE_ABORT);
        run(db, "COMMIT");
        assert_false(file_exists("out"));

        run(db, CREATE_LINES_VIA "BEGIN; INSERT INTO t VALUES ('a', 1); SAVEPOINT x;"
                                 "INSERT INTO t VALUES ('a', 2)");
        assert_int_equal(try_sql(db, "INSERT INTO t VALUES %s", rows[i]), SQLITE_ABORT);
        run(db, "INSERT INTO t VALUES ('a', 6); COMMIT");
        db_close(db);
        expect_tree("out", "_SUCCESS= a=1\n6\n");
        tree_remove("out");
    }
}

static void fail_with_code(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    sqlite3_result_error_code(context, sqlite3_value_int(argv[0]));
}

static void path_never_makes_the_database_look_corrupt(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    sqlite3_create_function(db, "fail", 1, SQLITE_UTF8, NULL, fail_with_code, NULL, NULL);
    run(db, CREATE_WITH_PATH, "fail(line)");
    assert_int_equal(expect_error(db, "malformed", "INSERT INTO t VALUES (0, %d)", SQLITE_CORRUPT),
                     SQLITE_ERROR);
    db_close(db);
    assert_false(file_exists("out"));
}

static void interrupt(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    if (sqlite3_value_int(argv[0]) == 5)
        sqlite3_interrupt(sqlite3_context_db_handle(context));
    sqlite3_result_value(context, argv[0]);
}

static void interrupt_rolls_the_transaction_back(void **state)
{
    (void)state;
    static const char *const places[][2] = {{"interrupt(line)", "i"}, {"line", "interrupt(i)"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        sqlite3 *db = lines_open();
        sqlite3_create_function(db, "interrupt", 1, SQLITE_UTF8, NULL, interrupt, NULL, NULL);
        run(db, CREATE_WITH_PATH "; BEGIN; INSERT INTO t VALUES (0, 0)", places[i][0]);
        assert_int_equal(try_sql(db,
                                 "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 99) "
                                 "INSERT INTO t SELECT 0, %s FROM n",
                                 places[i][1]),
                         SQLITE_INTERRUPT);
        assert_true(sqlite3_get_autocommit(db));
        run(db, "INSERT INTO t VALUES (0, 7)");
        db_close(db);
        expect_tree("out", "7=7\n _SUCCESS=");
        tree_remove("out");
    }
}

static int count_down(void *context)
{
    return --*(int *)context == 0;
}

/* A progress handler also interrupts the statements that the extension runs for itself. */
static void interrupt_at_any_instruction_is_all_or_nothing(void **state)
{
    (void)state;
    for (int point = 1, left = 0; left <= 0; point++) {
        sqlite3 *db = lines_open();
        left = point;
        sqlite3_progress_handler(db, 1, count_down, &left);
        try_sql(db, "BEGIN;" CREATE_LINES_VIA "DROP TABLE t;" CREATE_LINES_VIA
                    "INSERT INTO t SELECT 1, 2 WHERE 0; ALTER TABLE t RENAME TO u;"
                    "INSERT INTO u VALUES ('a', 1); INSERT INTO plain VALUES (1); COMMIT");
        sqlite3_progress_handler(db, 0, NULL, NULL);
        try_sql(db, "ROLLBACK");
        bool committed = query_integer(db, "SELECT count(*) FROM plain");
        assert_true(committed || left <= 0);
        expect_tree("out", committed ? "_SUCCESS= a=1\n" : "");
        db_close(db);
        tree_remove("out");
        tree_remove("main.db");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(path_refuses_what_a_select_would_let_through),
        scratch_test(path_keeps_its_commas_quotes_and_comments),
        scratch_test(path_with_a_subquery_sees_each_change),
        scratch_test(routes_are_remembered_no_longer_than_a_transaction),
        scratch_test(function_that_is_not_deterministic_runs_for_each_row),
        scratch_test(path_cannot_write_its_own_table),
        scratch_test(path_cannot_drop_the_table_or_commit),
        scratch_test(path_may_run_other_statements_that_fail_or_succeed),
        scratch_test(path_may_write_another_fanout_table),
        scratch_test(rollback_from_path_aborts_the_insert),
        scratch_test(rollback_from_the_source_of_rows_aborts_the_insert),
        scratch_test(rollback_to_from_path_aborts_the_insert),
        scratch_test(path_never_makes_the_database_look_corrupt),
        scratch_test(interrupt_rolls_the_transaction_back),
        scratch_test(interrupt_at_any_instruction_is_all_or_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
