/* Running our own SQL on a connection. Formats are those of sqlite3_mprintf. */
#ifndef FANOUT_BASE_QUERY_H
#define FANOUT_BASE_QUERY_H

#include "base/error.h"
#include "base/value.h"

/* A failure's message is SQLite's own, for the caller to put in context. */
int fo_query_prepare(sqlite3 *db, sqlite3_stmt **statement, fo_error *error, const char *format,
                     ...);

/* Records the failure of a call that has just returned `code`. */
int fo_query_fail(sqlite3 *db, int code, fo_error *error);

/* Without a copy: the value must last until the statement is reset. */
int fo_query_bind(sqlite3_stmt *statement, int index, const fo_value *value, fo_error *error);

/* SQLITE_ROW, SQLITE_DONE or a failure. */
int fo_query_step(sqlite3_stmt *statement, fo_error *error);

/* Runs a statement to its first row, and gives its first column if `number` is not NULL. */
int fo_query_run(sqlite3 *db, sqlite3_int64 *number, fo_error *error, const char *format, ...);

#endif
