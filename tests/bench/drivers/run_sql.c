/*
 * run_sql DATABASE EXTENSION SETUP TIMED EACH COUNT FINISH AFTER
 *
 * Runs a script through the C interface and prints the time of its timed part as the sqlite3
 * shell's ".timer" does. Script in rig/entries.py says what the arguments mean.
 */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"

enum { DATABASE = 1, EXTENSION, SETUP, TIMED, EACH, COUNT, FINISH, AFTER, ARGUMENTS };
enum { MAX_STATEMENTS = 8 };

static _Noreturn void fail(const char *message)
{
    (void)fprintf(stderr, "%s\n", message);
    exit(1);
}

static void execute(sqlite3 *db, const char *sql)
{
    if (sqlite3_exec(db, sql, NULL, NULL, NULL) != SQLITE_OK)
        fail(sqlite3_errmsg(db));
}

/* Prepares the statements of sql once, and runs them count times with ?1 counting from 0. */
static void repeat(sqlite3 *db, const char *sql, sqlite3_int64 count)
{
    sqlite3_stmt *statements[MAX_STATEMENTS];
    int used = 0;
    while (*sql) {
        if (used == MAX_STATEMENTS)
            fail("too many statements to repeat");
        if (sqlite3_prepare_v2(db, sql, -1, &statements[used], &sql) != SQLITE_OK)
            fail(sqlite3_errmsg(db));
        if (statements[used])
            used++;
    }

    for (sqlite3_int64 n = 0; n < count; n++) {
        for (int i = 0; i < used; i++) {
            if (sqlite3_bind_parameter_count(statements[i]) > 0)
                sqlite3_bind_int64(statements[i], 1, n);
            if (sqlite3_step(statements[i]) != SQLITE_DONE)
                fail(sqlite3_errmsg(db));
            sqlite3_reset(statements[i]);
        }
    }
    for (int i = 0; i < used; i++)
        sqlite3_finalize(statements[i]);
}

int main(int argc, char **argv)
{
    if (argc != ARGUMENTS)
        fail("usage: run_sql DATABASE EXTENSION SETUP TIMED EACH COUNT FINISH AFTER");

    sqlite3 *db;
    char *message = NULL;
    if (sqlite3_open(argv[DATABASE], &db) != SQLITE_OK)
        fail(sqlite3_errmsg(db));
    sqlite3_enable_load_extension(db, 1);
    if (sqlite3_load_extension(db, argv[EXTENSION], NULL, &message) != SQLITE_OK)
        fail(message ? message : "out of memory");
    execute(db, argv[SETUP]);

    double start = clock_seconds();
    execute(db, argv[TIMED]);
    repeat(db, argv[EACH], strtoll(argv[COUNT], NULL, 10));
    execute(db, argv[FINISH]);
    printf("Run Time: real %.6f\n", clock_seconds() - start);

    execute(db, argv[AFTER]);
    return sqlite3_close(db) == SQLITE_OK ? 0 : 1;
}
