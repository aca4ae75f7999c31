/* The entry point. */
#include "base/sqlite.h"

SQLITE_EXTENSION_INIT1

#include "fanout.h"
#include "table/register.h"

#define OLDEST_SQLITE 3034000

static int note_module(void *is_loaded, int count, char **values, char **names)
{
    (void)count, (void)names;
    *(bool *)is_loaded |= sqlite3_stricmp(values[0], "fanout") == 0;
    return 0;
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
    /*
     * Loading again would cut the connection's tables off from their state. A pragma tells without
     * reading the database, and with no error that sqlite3_open would take for its own failure.
     */
    bool is_loaded = false;
    if (sqlite3_exec(db, "PRAGMA module_list", note_module, &is_loaded, NULL) == SQLITE_NOMEM)
        return SQLITE_NOMEM;
    if (is_loaded)
        return SQLITE_OK;
    fo_connection *connection = fo_connection_new(db);
    if (!connection)
        return SQLITE_NOMEM;
    int code = fo_register_functions(connection);
    if (code == SQLITE_OK)
        code = fo_register_files(connection);
    /* Last, as it is the sign that all has been loaded. */
    if (code == SQLITE_OK)
        code = fo_register_table(connection);
    fo_connection_release(connection);
    return code;
}
