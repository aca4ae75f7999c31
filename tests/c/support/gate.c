#include "gate.h"

#include <stdlib.h>

#include "harness.h"

typedef struct gate {
    sqlite3_vtab base;
    int code;
} gate;

static int connect_gate(sqlite3 *db, void *context, int argc, const char *const *argv,
                        sqlite3_vtab **result, char **message)
{
    (void)context, (void)argc, (void)argv, (void)message;
    gate *self = calloc(1, sizeof *self);
    *result = (sqlite3_vtab *)self;
    return self ? sqlite3_declare_vtab(db, "CREATE TABLE x(code)") : SQLITE_NOMEM;
}

/* Apart from xConnect, or the table would be an eponymous one as well. */
static int create(sqlite3 *db, void *context, int argc, const char *const *argv,
                  sqlite3_vtab **result, char **message)
{
    return connect_gate(db, context, argc, argv, result, message);
}

static int disconnect(sqlite3_vtab *self)
{
    free(self);
    return SQLITE_OK;
}

static int update(sqlite3_vtab *self, int argc, sqlite3_value **argv, sqlite3_int64 *rowid)
{
    ((gate *)self)->code = sqlite3_value_int(argv[argc - 1]);
    *rowid = 0;
    return SQLITE_OK;
}

static int take_code(sqlite3_vtab *self)
{
    int code = ((gate *)self)->code;
    ((gate *)self)->code = SQLITE_OK;
    return code;
}

static int begin(sqlite3_vtab *self)
{
    take_code(self);
    return SQLITE_OK;
}

void gate_create(sqlite3 *db)
{
    static const sqlite3_module module = {
        .xCreate = create,
        .xConnect = connect_gate,
        .xDisconnect = disconnect,
        .xDestroy = disconnect,
        .xUpdate = update,
        .xBegin = begin,
        .xSync = take_code,
    };
    assert_int_equal(sqlite3_create_module(db, "gate", &module, NULL), SQLITE_OK);
    run(db, "CREATE VIRTUAL TABLE temp.gate USING gate");
}
