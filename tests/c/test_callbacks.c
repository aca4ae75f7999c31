/* The orders in which SQLite calls a table, and the calls that it leaves out. */
#include "support/gate.h"
#include "support/lines.h"
#include "support/tree.h"

#define ROW(line) "INSERT INTO t VALUES ('a', " #line ");"
#define NO_ROWS "INSERT INTO t SELECT 'a', 0 WHERE 0;"

static void expect_files(const char *script, const char *files)
{
    sqlite3 *db = lines_open();
    run(db, "%s", script);
    db_close(db);
    expect_tree("out", files);
    tree_remove("out");
    tree_remove("main.db");
}

static void create_alone_touches_nothing(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, CREATE_LINES "BEGIN; INSERT INTO plain VALUES (1), (2); COMMIT");
    db_close(db);
    assert_false(file_exists("out"));
}

static void failed_statement_takes_back_only_its_own_rows(void **state)
{
    (void)state;
    static const char *const clauses[] = {"",          "OR ABORT",   "OR FAIL",
                                          "OR IGNORE", "OR REPLACE", "OR ROLLBACK"};
    sqlite3 *db = lines_open();
    run(db, CREATE_LINES "BEGIN;" ROW(1));
    for (size_t i = 0; i < COUNT_OF(clauses); i++) {
        expect_error(db, "NULL", "INSERT %s INTO t VALUES ('a', 2), ('b', 3), (NULL, 4)",
                     clauses[i]);
        expect_error(db, "NULL", "INSERT %s INTO t VALUES (NULL, 5)", clauses[i]);
    }
    run(db, ROW(6) "COMMIT");
    expect_error(db, "NULL", "INSERT OR FAIL INTO t VALUES ('a', 7), (NULL, 8)");
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n6\n");
}

static void rows_from_a_trigger_follow_the_statement_that_fired_it(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, "BEGIN;" CREATE_LINES "CREATE TEMP TRIGGER log BEFORE INSERT ON plain BEGIN "
            "INSERT INTO t VALUES ('a', new.x); END; INSERT INTO plain VALUES (1)");
    expect_error(db, "UNIQUE", "INSERT INTO plain VALUES (1)");
    expect_error(db, "UNIQUE", "INSERT INTO plain VALUES (2), (1)");
    run(db, "INSERT INTO plain VALUES (3); COMMIT");
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n3\n");
}

static void first_write_under_several_savepoints_returns_to_any(void **state)
{
    (void)state;
#define NESTED CREATE_LINES "BEGIN; SAVEPOINT x; SAVEPOINT y; SAVEPOINT z;" ROW(1)
    expect_files(NESTED "ROLLBACK TO x;" ROW(2) "COMMIT", "_SUCCESS= a=2\n");
    expect_files(NESTED "ROLLBACK TO y;" ROW(2) "ROLLBACK TO y; COMMIT", "");
    expect_files(NESTED "RELEASE y; SAVEPOINT y;" ROW(2) "ROLLBACK TO y; COMMIT",
                 "_SUCCESS= a=1\n");
}

static void savepoint_outside_begin_is_the_transaction(void **state)
{
    (void)state;
    expect_files(CREATE_LINES "SAVEPOINT x;" ROW(1) "ROLLBACK TO x;" ROW(2) "RELEASE x",
                 "_SUCCESS= a=2\n");
    expect_files("SAVEPOINT x;" CREATE_LINES ROW(1) "ROLLBACK TO x; RELEASE x", "");
}

static void rolled_back_create_takes_its_rows_along(void **state)
{
    (void)state;
    expect_files("BEGIN; SAVEPOINT x;" CREATE_LINES ROW(1) "ROLLBACK TO x; COMMIT", "");
    expect_files(
        "BEGIN; SAVEPOINT x;" CREATE_LINES ROW(1) "ROLLBACK TO x;" CREATE_LINES ROW(2) "COMMIT",
        "_SUCCESS= a=2\n");
}

static void rows_survive_each_cause_of_a_reconnect(void **state)
{
    (void)state;
    sqlite3 *db = lines_open(), *other = lines_open();
    run(db, "CREATE VIRTUAL TABLE temp.t USING fanout(" LINES_OPTIONS ", path = name, "
            "line_end = via('!INSERT INTO plain SELECT count(*) FROM plain'))");
    run(db, "BEGIN;" ROW(1));
    run(other, "CREATE TABLE theirs(x)");
    run(db, "SELECT * FROM theirs;" ROW(2) "ALTER TABLE theirs ADD COLUMN y;" ROW(3));
    run(db, "SAVEPOINT x; CREATE TABLE mine(x);" ROW(0) "ROLLBACK TO x;" ROW(4));
    run(db, "ALTER TABLE t RENAME TO u; INSERT INTO u VALUES ('a', 5); COMMIT");
    /* The options were evaluated once. */
    expect_query(db, "1", "SELECT count(*) FROM plain");
    db_close(other);
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1a2a3a4a5a");
}

static void create_survives_a_schema_that_another_connection_has_changed(void **state)
{
    (void)state;
    static const char *const beginnings[] = {"", "BEGIN", "BEGIN; CREATE TEMP TABLE mine(x)"};
    static const char create[] =
        "CREATE VIRTUAL TABLE IF NOT EXISTS temp.t USING fanout(%s, dir = 'out', format = text)";
    static const char *const options[] = {
        "name, line, path = name",
        "name, line, path = via(name)",
        "like = theirs, path = name",
        "name, line, path = (SELECT coalesce(max(line), 'a') FROM theirs)",
        "name, line, path = name, threads = (SELECT count(*) FROM plain)",
    };
    for (size_t i = 0; i < COUNT_OF(beginnings) * COUNT_OF(options); i++) {
        sqlite3 *db = lines_open(), *other = lines_open();
        run(db, "%s", beginnings[i / COUNT_OF(options)]);
        run(other, "CREATE TABLE theirs(name, line)");
        const char *chosen = options[i % COUNT_OF(options)];
        /* An old SQLite that starts a CREATE over thinks that the table exists, until it looks. */
        if (sqlite3_libversion_number() < 3040000) {
            try_sql(db, create, chosen);
            run(db, "SELECT * FROM sqlite_temp_master");
        }
        run(db, create, chosen);
        run(db, ROW(1));
        run(db, sqlite3_get_autocommit(db) ? "" : "COMMIT");
        db_close(other);
        db_close(db);
        expect_tree("out", "_SUCCESS= a=a,1\n");
        tree_remove("out");
        tree_remove("main.db");
    }
}

static void insert_of_no_rows_counts_however_it_is_written(void **state)
{
    (void)state;
    expect_files(CREATE_LINES "BEGIN;; /* none */ ; replace INTO t SELECT 1, 2 WHERE 0; COMMIT",
                 "_SUCCESS=");
    expect_files("BEGIN;" CREATE_LINES "WITH x AS (SELECT 1)" NO_ROWS "COMMIT", "_SUCCESS=");
}

static void drop_is_refused_until_an_insert_is_settled(void **state)
{
    (void)state;
    static const char *const inserts[] = {ROW(1), NO_ROWS};
    sqlite3 *db = lines_open();
    for (size_t i = 0; i < COUNT_OF(inserts); i++) {
        run(db, CREATE_LINES "BEGIN; %s", inserts[i]);
        assert_int_equal(try_sql(db, "DROP TABLE t"), SQLITE_LOCKED);
        tree_remove("out/_SUCCESS");
        run(db, "COMMIT; DROP TABLE t");
        expect_tree("out", "_SUCCESS= a=1\n");
    }
    db_close(db);
}

static void rolled_back_drop_and_create_bring_the_first_table_back(void **state)
{
    (void)state;
#define SWAP "DROP TABLE t; CREATE VIRTUAL TABLE temp.t USING fanout(x, y, dir = 'out/new');" ROW(0)
    expect_files(CREATE_LINES ROW(1) "BEGIN;" SWAP "ROLLBACK;" ROW(2), "_SUCCESS= a=1\n2\n");
    expect_files(CREATE_LINES ROW(1) "BEGIN; SAVEPOINT x;" SWAP "ROLLBACK TO x;" ROW(2) "COMMIT",
                 "_SUCCESS= a=1\n2\n");
    expect_files(CREATE_LINES ROW(1) "BEGIN; ALTER TABLE t RENAME TO u; ROLLBACK;" ROW(2),
                 "_SUCCESS= a=1\n2\n");
}

static void failed_rename_leaves_the_table_as_it_was(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, CREATE_LINES "CREATE TEMP VIEW \"u:fanout\" AS SELECT 1; BEGIN;" ROW(1));
    expect_error(db, "already exists", "ALTER TABLE t RENAME TO u");
    run(db, ROW(2) "CREATE TEMP VIEW broken AS SELECT * FROM missing");
    expect_error(db, "broken", "ALTER TABLE t RENAME TO v");
    run(db, ROW(3) "COMMIT");
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n2\n3\n");
}

static void table_without_its_view_says_so_and_can_be_made_again(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, CREATE_LINES "DROP VIEW \"t:fanout\"; ALTER TABLE plain ADD COLUMN y");
    expect_error(db, "has lost its view", ROW(1));
    run(db, "DROP TABLE t;" CREATE_LINES ROW(2));
    db_close(db);
    expect_tree("out", "_SUCCESS= a=2\n");
}

static void dropped_tables_give_their_memory_back(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    sqlite3_int64 settled = 0;
    for (int round = 0; round < 60; round++) {
        run(db, "BEGIN;" CREATE_LINES ROW(1) "ROLLBACK;" CREATE_LINES "DROP TABLE t");
        if (round == 9)
            settled = sqlite3_memory_used();
    }
    assert_in_range(sqlite3_memory_used(), 0, settled + 2000);
    db_close(db);
}

static void commit_that_was_busy_after_sync_takes_more_rows_and_fewer(void **state)
{
    (void)state;
    static const char *const beginnings[] = {"BEGIN", "BEGIN; INSERT INTO plain VALUES (1)"};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++) {
        sqlite3 *db = lines_open();
        gate_create(db);
        run(db, CREATE_LINES "%s;" ROW(1) "SAVEPOINT x;" ROW(2), beginnings[i]);
        assert_int_equal(try_sql(db, "INSERT INTO gate VALUES (5); COMMIT"), SQLITE_BUSY);
        assert_false(file_exists("out/a"));
        run(db, "ROLLBACK TO x");
        assert_int_equal(try_sql(db, "INSERT INTO gate VALUES (5); COMMIT"), SQLITE_BUSY);
        run(db, ROW(3) "COMMIT");
        db_close(db);
        expect_tree("out", "_SUCCESS= a=1\n3\n");
        tree_remove("out");
    }
}

static void commit_that_waits_for_a_reader_can_be_run_again(void **state)
{
    (void)state;
    sqlite3 *db = lines_open(), *reader = lines_open();
    run(reader, "BEGIN; SELECT * FROM plain");
    run(db, CREATE_LINES "BEGIN; INSERT INTO plain VALUES (1);" ROW(1));
    assert_int_equal(try_sql(db, "COMMIT"), SQLITE_BUSY);
    assert_false(file_exists("out/a"));
    db_close(reader);
    run(db, ROW(2) "COMMIT");
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n2\n");
}

static int veto(void *context)
{
    (void)context;
    return 1;
}

static void commit_that_fails_after_sync_leaves_nothing(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    gate_create(db);
    run(db, CREATE_LINES "BEGIN;" ROW(1) "INSERT INTO gate VALUES (%d)", SQLITE_PERM);
    assert_int_equal(try_sql(db, "COMMIT"), SQLITE_PERM);
    sqlite3_commit_hook(db, veto, NULL);
    assert_int_equal(try_sql(db, ROW(2)), SQLITE_CONSTRAINT);
    assert_int_equal(try_sql(db, "BEGIN; INSERT INTO plain VALUES (1);" ROW(3) "COMMIT"),
                     SQLITE_CONSTRAINT);
    assert_false(file_exists("out"));
    sqlite3_commit_hook(db, NULL, NULL);
    run(db, ROW(4));
    db_close(db);
    expect_tree("out", "_SUCCESS= a=4\n");
}

static void deferred_foreign_key_holds_the_files_back(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, "PRAGMA foreign_keys = on;" CREATE_LINES
            "CREATE TABLE child(x REFERENCES plain(x) DEFERRABLE INITIALLY DEFERRED);"
            "BEGIN; INSERT INTO child VALUES (1);" ROW(1));
    expect_error(db, "FOREIGN KEY", "COMMIT");
    assert_false(file_exists("out/a"));
    run(db, "INSERT INTO plain VALUES (1); COMMIT");
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n");
}

static void insert_counts_its_changes_and_leaves_the_last_rowid(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, "BEGIN; INSERT INTO plain(rowid, x) VALUES (77, 0);" CREATE_LINES ROW(1));
    assert_int_equal(sqlite3_changes(db), 1);
    run(db, "INSERT INTO t(rowid, name, line) VALUES (5, 'a', 2), (5, 'a', 3); COMMIT");
    assert_int_equal(sqlite3_changes(db), 2);
    assert_int_equal(sqlite3_last_insert_rowid(db), 77);
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n2\n3\n");
}

static void returning_gives_the_rows_and_commits_at_its_end(void **state)
{
    (void)state;
    static const char sql[] = "INSERT INTO t VALUES ('a', 1), ('a', 2) RETURNING line";
    sqlite3 *db = lines_open();
    run(db, CREATE_LINES);
    if (sqlite3_libversion_number() < 3035000) {
        expect_error(db, "syntax error", sql);
    } else {
        sqlite3_stmt *insert = prepared(db, sql);
        assert_int_equal(sqlite3_step(insert), SQLITE_ROW);
        assert_int_equal(sqlite3_column_int(insert, 0), 1);
        assert_false(file_exists("out/a"));
        assert_int_equal(sqlite3_finalize(insert), SQLITE_OK);
        expect_tree("out", "_SUCCESS= a=1\n2\n");
    }
    db_close(db);
}

static void reader_goes_on_through_the_life_of_a_table(void **state)
{
    (void)state;
    static const char *const steps[] = {CREATE_LINES,
                                        ROW(1),
                                        "BEGIN;" ROW(2) "COMMIT",
                                        "BEGIN;" ROW(0) "ROLLBACK",
                                        "ALTER TABLE t RENAME TO u",
                                        "INSERT INTO u VALUES ('a', 3)",
                                        "DROP TABLE u"};
    sqlite3 *db = lines_open();
    run(db, "INSERT INTO plain VALUES (0), (1), (2), (3), (4), (5), (6), (7)");
    sqlite3_stmt *reader = prepared(db, "SELECT x FROM plain");
    for (size_t i = 0; i <= COUNT_OF(steps); i++) {
        assert_int_equal(sqlite3_step(reader), SQLITE_ROW);
        assert_int_equal(sqlite3_column_int(reader, 0), i);
        run(db, "%s", i < COUNT_OF(steps) ? steps[i] : "");
    }
    assert_int_equal(sqlite3_finalize(reader), SQLITE_OK);
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n2\n3\n");
}

static void reader_of_fanout_files_outlives_the_table(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, CREATE_LINES "INSERT INTO t VALUES ('a', 1), ('b', 2)");
    sqlite3_stmt *reader = prepared(db, "SELECT path FROM fanout_files");
    assert_int_equal(sqlite3_step(reader), SQLITE_ROW);
    run(db, "DROP TABLE t;" CREATE_LINES "DROP TABLE t");
    assert_int_equal(sqlite3_step(reader), SQLITE_ROW);
    assert_string_equal(sqlite3_column_text(reader, 0), "b");
    assert_int_equal(sqlite3_step(reader), SQLITE_DONE);
    sqlite3_finalize(reader);
    db_close(db);
}

static void prepared_insert_follows_the_table_of_its_name(void **state)
{
    (void)state;
    sqlite3 *db = lines_open();
    run(db, CREATE_LINES);
    sqlite3_stmt *insert = prepared(db, ROW(1));
    assert_int_equal(sqlite3_step(insert), SQLITE_DONE);
    run(db,
        "DROP TABLE t; CREATE VIRTUAL TABLE temp.t USING fanout(" LINES_OPTIONS ", path = 'b')");
    assert_int_equal(sqlite3_step(insert), SQLITE_DONE);
    sqlite3_finalize(insert);
    db_close(db);
    expect_tree("out", "_SUCCESS= a=1\n b=1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(create_alone_touches_nothing),
        scratch_test(failed_statement_takes_back_only_its_own_rows),
        scratch_test(rows_from_a_trigger_follow_the_statement_that_fired_it),
        scratch_test(first_write_under_several_savepoints_returns_to_any),
        scratch_test(savepoint_outside_begin_is_the_transaction),
        scratch_test(rolled_back_create_takes_its_rows_along),
        scratch_test(rows_survive_each_cause_of_a_reconnect),
        scratch_test(create_survives_a_schema_that_another_connection_has_changed),
        scratch_test(insert_of_no_rows_counts_however_it_is_written),
        scratch_test(drop_is_refused_until_an_insert_is_settled),
        scratch_test(rolled_back_drop_and_create_bring_the_first_table_back),
        scratch_test(failed_rename_leaves_the_table_as_it_was),
        scratch_test(table_without_its_view_says_so_and_can_be_made_again),
        scratch_test(dropped_tables_give_their_memory_back),
        scratch_test(commit_that_was_busy_after_sync_takes_more_rows_and_fewer),
        scratch_test(commit_that_waits_for_a_reader_can_be_run_again),
        scratch_test(commit_that_fails_after_sync_leaves_nothing),
        scratch_test(deferred_foreign_key_holds_the_files_back),
        scratch_test(insert_counts_its_changes_and_leaves_the_last_rowid),
        scratch_test(returning_gives_the_rows_and_commits_at_its_end),
        scratch_test(reader_goes_on_through_the_life_of_a_table),
        scratch_test(reader_of_fanout_files_outlives_the_table),
        scratch_test(prepared_insert_follows_the_table_of_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
