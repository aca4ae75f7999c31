/*
 * What the C tests share: a scratch directory, connections, and SQL that must succeed or fail.
 * Every `sql` is a format for sqlite3_mprintf, and may hold several statements.
 */
#ifndef FANOUT_TESTS_HARNESS_H
#define FANOUT_TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sqlite3.h>
#include <stdbool.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Ends the test. Unlike fail_msg, compilers know that it does not return. */
_Noreturn void fail_test(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * A cmocka fixture. The test runs in a new, empty working directory under $TMPDIR, which is then
 * removed. It fails if it leaves more of SQLite's memory, descriptors or threads than it found.
 */
int scratch_enter(void **state);
int scratch_leave(void **state);
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

typedef struct resources {
    sqlite3_int64 memory;
    int descriptors;
    int threads;
} resources;

resources resources_in_use(void);

/* Prints what has grown since `before`, and returns whether anything has. */
bool resources_leaked(resources before);

/* A connection with the extension. The path may be a URI, or ":memory:". */
sqlite3 *db_open(const char *path);
void db_close(sqlite3 *db);

/* Returns the primary result code. The message is sqlite3_errmsg's. */
int try_sql(sqlite3 *db, const char *sql, ...);

void run(sqlite3 *db, const char *sql, ...);

/* It must fail, with `words` in the message. Returns the primary result code. */
int expect_error(sqlite3 *db, const char *words, const char *sql, ...);

/* The result as the shell prints it, with no final line end: "a|1\nb|2". For sqlite3_free. */
char *query_text(sqlite3 *db, const char *sql, ...);
sqlite3_int64 query_integer(sqlite3 *db, const char *sql, ...);
void expect_query(sqlite3 *db, const char *expected, const char *sql, ...);

#endif
