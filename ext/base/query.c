#include "base/query.h"

#include <stdarg.h>
#include <stddef.h>

int fo_query_fail(sqlite3 *db, int code, fo_error *error)
{
    code &= 0xff;
    /* SQLITE_CORRUPT from a virtual table would have SQLite distrust the user's own database. */
    return fo_fail(error, code == SQLITE_CORRUPT ? SQLITE_ERROR : code, "%s", sqlite3_errmsg(db));
}

static int prepare(sqlite3 *db, sqlite3_stmt **statement, fo_error *error, const char *format,
                   va_list args)
{
    *statement = NULL;
    char *sql = sqlite3_vmprintf(format, args);
    if (!sql)
        return fo_fail_memory(error);
    int code = sqlite3_prepare_v2(db, sql, -1, statement, NULL);
    sqlite3_free(sql);
    return code == SQLITE_OK ? code : fo_query_fail(db, code, error);
}

int fo_query_prepare(sqlite3 *db, sqlite3_stmt **statement, fo_error *error, const char *format,
                     ...)
{
    va_list args;
    va_start(args, format);
    int code = prepare(db, statement, error, format, args);
    va_end(args);
    return code;
}

static int bind(sqlite3_stmt *statement, int index, const fo_value *value)
{
    switch (value->type) {
    case FO_INTEGER:
        return sqlite3_bind_int64(statement, index, value->integer);
    case FO_REAL:
        return sqlite3_bind_double(statement, index, value->real);
    case FO_BLOB:
        return sqlite3_bind_blob(statement, index, value->bytes, (int)value->size, SQLITE_STATIC);
    case FO_NULL:
        return sqlite3_bind_null(statement, index);
    default:
        return sqlite3_bind_text(statement, index, value->bytes, (int)value->size, SQLITE_STATIC);
    }
}

int fo_query_bind(sqlite3_stmt *statement, int index, const fo_value *value, fo_error *error)
{
    int code = bind(statement, index, value);
    return code == SQLITE_OK ? code : fo_query_fail(sqlite3_db_handle(statement), code, error);
}

int fo_query_step(sqlite3_stmt *statement, fo_error *error)
{
    int code = sqlite3_step(statement);
    if (code == SQLITE_ROW || code == SQLITE_DONE)
        return code;
    return fo_query_fail(sqlite3_db_handle(statement), code, error);
}

int fo_query_run(sqlite3 *db, sqlite3_int64 *number, fo_error *error, const char *format, ...)
{
    sqlite3_stmt *statement;
    va_list args;
    va_start(args, format);
    int code = prepare(db, &statement, error, format, args);
    va_end(args);
    if (code == SQLITE_OK)
        code = fo_query_step(statement, error);
    if (number)
        *number = code == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return code == SQLITE_ROW || code == SQLITE_DONE ? SQLITE_OK : code;
}
