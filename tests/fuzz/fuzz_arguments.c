/* The input is the arguments of a CREATE. No row follows, as `dir` could be anywhere. */
#include "sandbox.h"

#define MOST_INSTRUCTIONS 100000
#define LONGEST_VALUE 100000

static int stop(void *context)
{
    (void)context;
    return 1;
}

/* An option may call any function, and these would act on the directory that it names. */
static int deny_file_functions(void *context, int action, const char *unused, const char *name,
                               const char *schema, const char *trigger)
{
    (void)context, (void)unused, (void)schema, (void)trigger;
    bool touches_files =
        action == SQLITE_FUNCTION && (sqlite3_stricmp(name, "fanout_recover") == 0 ||
                                      sqlite3_strlike("fanout%job", name, 0) == 0);
    return touches_files ? SQLITE_DENY : SQLITE_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sqlite3 *db = sandbox_enter();
    REQUIRE(sandbox_try(db, "CREATE TABLE logs(ts, \"full name\" TEXT, doc JSON)"));
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, LONGEST_VALUE);
    sqlite3_set_authorizer(db, deny_file_functions, NULL);
    sqlite3_progress_handler(db, MOST_INSTRUCTIONS, stop, NULL);

    /* Only the first statement runs, whatever the input closes and begins. */
    char *sql = sqlite3_mprintf("CREATE VIRTUAL TABLE temp.t USING fanout(%.*s)", (int)size, data);
    sqlite3_stmt *create;
    bool created = sqlite3_prepare_v2(db, sql, -1, &create, NULL) == SQLITE_OK &&
                   sqlite3_step(create) == SQLITE_DONE;
    sqlite3_finalize(create);
    sqlite3_free(sql);

    sqlite3_progress_handler(db, 0, NULL, NULL);
    if (created)
        REQUIRE(sandbox_try(db, "ALTER TABLE t RENAME TO u; SELECT * FROM fanout_files; "
                                "PRAGMA table_info(u); DROP TABLE u"));
    /* Nothing is left in the way of the next table. */
    REQUIRE(sandbox_try(db, "CREATE VIRTUAL TABLE temp.t USING fanout(dir = 'out')"));
    sandbox_leave(db);
    return 0;
}
