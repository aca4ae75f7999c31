/*
 * The floor: a writable virtual table that looks at each value and keeps nothing. An INSERT into it
 * costs what SQLite charges any virtual table, so no exporter of that kind can be faster.
 *
 *     CREATE VIRTUAL TABLE temp.t USING floor(10);   -- ten columns
 */
#include <sqlite3ext.h>
#include <stdlib.h>

SQLITE_EXTENSION_INIT1

static int floor_connect(sqlite3 *db, void *unused, int argc, const char *const *argv,
                         sqlite3_vtab **table, char **message)
{
    (void)unused;
    long columns = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
    if (columns < 1) {
        *message = sqlite3_mprintf("floor takes one argument, the number of columns");
        return SQLITE_ERROR;
    }

    sqlite3_str *text = sqlite3_str_new(db);
    sqlite3_str_appendall(text, "CREATE TABLE x(c0");
    for (long i = 1; i < columns; i++)
        sqlite3_str_appendf(text, ", c%ld", i);
    sqlite3_str_appendall(text, ")");
    char *schema = sqlite3_str_finish(text);
    int rc = schema ? sqlite3_declare_vtab(db, schema) : SQLITE_NOMEM;
    sqlite3_free(schema);
    if (rc != SQLITE_OK)
        return rc;

    *table = sqlite3_malloc64(sizeof **table);
    if (!*table)
        return SQLITE_NOMEM;
    **table = (sqlite3_vtab){0};
    return SQLITE_OK;
}

static int floor_disconnect(sqlite3_vtab *table)
{
    sqlite3_free(table);
    return SQLITE_OK;
}

/* There is nothing to read, so every query plan is refused. */
static int floor_best_index(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    (void)table;
    (void)plan;
    return SQLITE_CONSTRAINT;
}

/* The calls go through SQLite's table of pointers, so the compiler cannot drop them. */
static void look_at(sqlite3_value *value)
{
    switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
        sqlite3_value_int64(value);
        break;
    case SQLITE_FLOAT:
        sqlite3_value_double(value);
        break;
    case SQLITE_TEXT:
        sqlite3_value_text(value);
        sqlite3_value_bytes(value);
        break;
    case SQLITE_BLOB:
        sqlite3_value_blob(value);
        sqlite3_value_bytes(value);
        break;
    default:
        break;
    }
}

static int floor_update(sqlite3_vtab *table, int argc, sqlite3_value **argv, sqlite3_int64 *rowid)
{
    (void)table;
    for (int i = 2; i < argc; i++)
        look_at(argv[i]);
    *rowid = 0;
    return SQLITE_OK;
}

int sqlite3_floor_init(sqlite3 *db, char **message, const sqlite3_api_routines *api)
{
    static const sqlite3_module module = {
        .xCreate = floor_connect,
        .xConnect = floor_connect,
        .xBestIndex = floor_best_index,
        .xDisconnect = floor_disconnect,
        .xDestroy = floor_disconnect,
        .xUpdate = floor_update,
    };

    (void)message;
    SQLITE_EXTENSION_INIT2(api);
    return sqlite3_create_module(db, "floor", &module, NULL);
}
