#include "lines.h"

#include <stdio.h>
#include <stdlib.h>

#define MESSAGE_SIZE 256

static void via(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    sqlite3 *db = sqlite3_context_db_handle(context);
    const char *text = (const char *)sqlite3_value_text(argv[0]);
    if (!text || text[0] != '!') {
        sqlite3_result_value(context, argv[0]);
        return;
    }
    sqlite3_exec(db, text + 1, NULL, NULL, NULL);
    snprintf(sqlite3_user_data(context), MESSAGE_SIZE, "%s", sqlite3_errmsg(db));
    sqlite3_result_text(context, "a", -1, SQLITE_STATIC);
}

static void via_result(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc, (void)argv;
    sqlite3_result_text(context, sqlite3_user_data(context), -1, SQLITE_TRANSIENT);
}

sqlite3 *lines_open(void)
{
    sqlite3 *db = db_open("main.db");
    char *message = calloc(1, MESSAGE_SIZE);
    sqlite3_create_function_v2(db, "via", 1, SQLITE_UTF8, message, via, NULL, NULL, free);
    sqlite3_create_function(db, "via_result", 0, SQLITE_UTF8, message, via_result, NULL, NULL);
    run(db, "PRAGMA synchronous = off; CREATE TABLE IF NOT EXISTS plain(x UNIQUE)");
    return db;
}

sqlite3_stmt *prepared(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
        fail_test("%s\nfailed: %s", sql, sqlite3_errmsg(db));
    return statement;
}
