/* The entry point. */
#include "base/sqlite.h"

SQLITE_EXTENSION_INIT1

#include "fanout.h"
#include "table/register.h"

#define OLDEST_SQLITE 3034000

/* Loading again would cut the connection's tables off from their state. */
static bool is_loaded(sqlite3 *db)
{
    sqlite3_stmt *statement;
    int code = sqlite3_prepare_v2(db, "SELECT fanout_version()", -1, &statement, NULL);
    sqlite3_finalize(statement);
    return code == SQLITE_OK;
}

__attribute__((visibility("default"))) int sqlite3_fanout_init(sqlite3 *db, char **message,
                                                               const sqlite3_api_routines *api)
{
    SQLITE_EXTENSION_INIT2(api)
    if (sqlite3_libversion_number() < OLDEST_SQLITE) {
        if (message)
            *message = sqlite3_mprintf("sqlite-fanout needs SQLite 3.34.0 or later, and this is %s",
                                       sqlite3_libversion());
        return SQLITE_ERROR;
    }
    if (is_loaded(db))
        return SQLITE_OK;
    fo_connection *connection = fo_connection_new(db);
    if (!connection)
        return SQLITE_NOMEM;
    int code = fo_register_table(connection);
    if (code == SQLITE_OK)
        code = fo_register_files(connection);
    if (code == SQLITE_OK)
        code = fo_register_functions(connection);
    fo_connection_release(connection);
    return code;
}
