/*
 * Errors. A function that can fail returns a SQLite result code and describes the failure in the
 * caller's fo_error. Describing one allocates nothing, so it works out of memory and on any thread.
 * Formats are those of sqlite3_snprintf: no %zu, and %q and %Q quote for SQL.
 */
#ifndef FANOUT_BASE_ERROR_H
#define FANOUT_BASE_ERROR_H

#include "base/sqlite.h"

typedef struct fo_error {
    int code;
    char text[1500];
} fo_error;

/* Records a failure and returns `code`. */
int fo_fail(fo_error *error, int code, const char *format, ...);

/* Records a failed system call, given its negated errno, as "<format>: <the system's reason>". */
int fo_fail_os(fo_error *error, int status, const char *format, ...);

/* Puts "<format>: " in front of a recorded failure and returns its code. */
int fo_error_context(fo_error *error, const char *format, ...);

static inline int fo_fail_memory(fo_error *error)
{
    fo_fail(error, SQLITE_NOMEM, "out of memory");
    return SQLITE_NOMEM;
}

#endif
