/* The virtual table `fanout`: SQLite's callbacks, and their traps. */
#include "base/query.h"
#include "table/probe.h"
#include "table/register.h"
#include "table/transaction.h"

typedef struct instance {
    sqlite3_vtab base;
    fo_connection *connection;
    fo_table *table; /* NULL if it is inert */
    bool is_temporary;
    bool has_left;         /* by an xRollback, with no xBegin since */
    bool hears_savepoints; /* SQLite will tell it of a ROLLBACK TO */
    bool is_priming;
    int failed_level; /* 1 + the savepoint just rolled back to, or 0 */
    int lowest_level; /* of the savepoints rolled back to since its latest row began */
    char name[];
} instance;

static int report(instance *self, const fo_error *error)
{
    return fo_report(&self->base.zErrMsg, error);
}

static int declare(sqlite3 *db, const fo_table *table, fo_error *error)
{
    fo_buffer sql = {0};
    /* With no types: values are written as they arrive. */
    for (size_t i = 0; table && i < table->definition.column_count; i++)
        fo_buffer_printf(&sql, i == 0 ? "CREATE TABLE x(\"%w\"" : ", \"%w\"",
                         table->definition.columns[i]);
    fo_buffer_printf(&sql, table ? ")" : "CREATE TABLE x(key, value)");
    int code = fo_buffer_string(&sql) ? sqlite3_declare_vtab(db, sql.data) : SQLITE_NOMEM;
    fo_buffer_free(&sql);
    /* So that TEMP triggers work with trusted_schema off. No stored trigger can name the table. */
    if (code == SQLITE_OK && table)
        code = sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
    if (code == SQLITE_NOMEM)
        return fo_fail_memory(error);
    return code == SQLITE_OK ? code : fo_query_fail(db, code, error);
}

static int new_instance(fo_connection *connection, fo_table *table, const char *const *argv,
                        sqlite3_vtab **result, fo_error *error)
{
    int code = declare(connection->db, table, error);
    if (code != SQLITE_OK)
        return code;
    size_t size = strlen(argv[2]) + 1;
    instance *self = fo_alloc(sizeof *self + size);
    if (!self)
        return fo_fail_memory(error);
    self->connection = connection;
    self->table = table;
    self->is_temporary = strcmp(argv[1], "temp") == 0;
    memcpy(self->name, argv[2], size);
    if (table)
        table->users++;
    *result = &self->base;
    return SQLITE_OK;
}

/* In one allocation, or NULL. */
static const char **copy_arguments(const char *const *arguments, size_t count)
{
    size_t size = count * sizeof *arguments;
    for (size_t i = 0; i < count; i++)
        size += strlen(arguments[i]) + 1;
    const char **copy = fo_alloc(size);
    char *space = copy ? (char *)(copy + count) : NULL;
    for (size_t i = 0; copy && i < count; i++, space += size) {
        size = strlen(arguments[i]) + 1;
        copy[i] = memcpy(space, arguments[i], size);
    }
    return copy;
}

/*
 * Options run SQL, which can find that another connection has changed the schema. SQLite then frees
 * the table that it is creating, with `arguments`, and survives only if xCreate fails. A statement
 * that must be compiled again is the witness of that, and SQLITE_SCHEMA has the CREATE start over.
 */
static int read_table(fo_connection *connection, const char *const *arguments, size_t count,
                      fo_table **table, fo_error *error)
{
    const char **copy = copy_arguments(arguments, count);
    if (!copy)
        return fo_fail_memory(error);
    sqlite3_stmt *witness;
    int code = fo_query_prepare(connection->db, &witness, error,
                                "SELECT 1 FROM temp.sqlite_master LIMIT 0");
    if (code == SQLITE_OK)
        code = fo_table_new(connection, copy, count, table, error);
    if (code == SQLITE_OK && fo_query_step(witness, error) != SQLITE_DONE)
        code = error->code;
    if (code == SQLITE_OK && sqlite3_stmt_status(witness, SQLITE_STMTSTATUS_REPREPARE, false) > 0)
        code = fo_fail(error, SQLITE_SCHEMA, "the schema changed while the options were read");
    sqlite3_finalize(witness);
    sqlite3_free(copy);
    if (code != SQLITE_OK && *table)
        fo_table_free(*table);
    return code;
}

static int create(sqlite3 *db, void *connection, int argc, const char *const *argv,
                  sqlite3_vtab **result, char **message)
{
    (void)db;
    fo_error error;
    fo_table *table = NULL;
    int code;
    /* A stored definition would let a file's author write anywhere, and run any SQL. */
    if (strcmp(argv[1], "temp") != 0)
        code = fo_fail(&error, SQLITE_ERROR,
                       "a fanout table must be temporary: CREATE VIRTUAL TABLE temp.%s USING "
                       "fanout(...)",
                       argv[2]);
    else
        code = read_table(connection, argv + 3, (size_t)argc - 3, &table, &error);
    if (code == SQLITE_OK)
        code = fo_connection_add(connection, table, argv[2], &error);
    if (code == SQLITE_OK)
        code = new_instance(connection, table, argv, result, &error);
    return code == SQLITE_OK ? code : fo_report(message, &error);
}

static int connect_table(sqlite3 *db, void *connection, int argc, const char *const *argv,
                         sqlite3_vtab **result, char **message)
{
    (void)db, (void)argc;
    fo_error error;
    fo_table *table = NULL;
    int code = SQLITE_OK;
    if (strcmp(argv[1], "temp") == 0)
        code = fo_connection_find(connection, argv[2], &table, &error);
    if (code == SQLITE_OK)
        code = new_instance(connection, table, argv, result, &error);
    return code == SQLITE_OK ? code : fo_report(message, &error);
}

static int disconnect(sqlite3_vtab *base)
{
    instance *self = (instance *)base;
    if (self->table)
        fo_table_release(self->table);
    sqlite3_free(base->zErrMsg);
    sqlite3_free(self);
    return SQLITE_OK;
}

/* Whether the transaction has an INSERT into it, be that one of no rows. */
static bool has_insert(const fo_table *table)
{
    return table->touched || (table->sink && fo_sink_cache(table->sink)->count > 0);
}

static int destroy(sqlite3_vtab *base)
{
    instance *self = (instance *)base;
    fo_connection *connection = self->connection;
    fo_table *table = self->table;
    /* No other callback would follow, so its INSERTs could be neither published nor undone. */
    if (connection->calls > 0 || (table && has_insert(table))) {
        sqlite3_log(SQLITE_LOCKED, "fanout: COMMIT or ROLLBACK before dropping '%s'", self->name);
        return SQLITE_LOCKED;
    }
    fo_error error;
    int code = connection->prepared ? fo_transaction_reopen(connection, &error) : SQLITE_OK;
    if (code == SQLITE_OK && self->is_temporary)
        code = fo_connection_untag(connection, self->name, &error);
    if (code != SQLITE_OK)
        return code;
    if (table)
        fo_transaction_leave(table);
    return disconnect(base);
}

static int rename_table(sqlite3_vtab *base, const char *name)
{
    instance *self = (instance *)base;
    fo_error error;
    if (self->table &&
        (fo_connection_untag(self->connection, self->name, &error) != SQLITE_OK ||
         fo_connection_tag(self->connection, self->table, name, &error) != SQLITE_OK))
        return report(self, &error);
    return SQLITE_OK;
}

static int refuse_reading(sqlite3_vtab *base)
{
    fo_error error;
    fo_fail(&error, SQLITE_ERROR,
            "table '%s' takes INSERT alone; SELECT * FROM fanout_files shows what it wrote",
            ((instance *)base)->name);
    return report((instance *)base, &error);
}

static int best_index(sqlite3_vtab *base, sqlite3_index_info *info)
{
    (void)info;
    return refuse_reading(base);
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **cursor)
{
    (void)cursor;
    return refuse_reading(base);
}

static int fail_rolled_back(fo_error *error)
{
    return fo_fail(error, SQLITE_ABORT, "the transaction was rolled back during an INSERT");
}

static int join(instance *self, fo_error *error)
{
    if (!self->table && self->is_temporary)
        return fo_fail(error, SQLITE_ERROR,
                       "table '%s' has lost its view \"%s:fanout\"; drop it and create it again",
                       self->name, self->name);
    if (!self->table)
        return fo_fail(error, SQLITE_ERROR,
                       "table '%s' is stored in a database file, where it is inert; drop it and "
                       "use CREATE VIRTUAL TABLE temp.%s",
                       self->name, self->name);
    /* SQLite lets an INSERT run on after a function's ROLLBACK, and would never end its rows. */
    if (self->connection->rolled_back || self->has_left)
        return fail_rolled_back(error);
    int code =
        self->connection->prepared ? fo_transaction_reopen(self->connection, error) : SQLITE_OK;
    return code == SQLITE_OK ? fo_transaction_join(self->table, error) : code;
}

static void touch(fo_table *table, size_t depth)
{
    table->touched = true;
    table->touched_depth = depth;
}

static int begin(sqlite3_vtab *base)
{
    instance *self = (instance *)base;
    fo_error error;
    self->has_left = false;
    if (join(self, &error) != SQLITE_OK)
        return report(self, &error);
    self->hears_savepoints = true;
    /* In autocommit, the statement that begins the transaction either fails or commits it. */
    if (sqlite3_get_autocommit(self->connection->db) && !self->table->touched)
        touch(self->table, fo_sink_depth(self->table->sink) + 1);
    return SQLITE_OK;
}

/*
 * A table created in this transaction gets no xBegin, and no xRollbackTo until it has had an
 * xSavepoint, which an INSERT of one row does not bring. An INSERT of none does.
 */
static int prime(instance *self, fo_error *error)
{
    self->is_priming = true;
    int code = fo_query_run(self->connection->db, NULL, error,
                            "INSERT INTO temp.\"%w\"(\"%w\") SELECT NULL WHERE 0", self->name,
                            self->table->definition.columns[0]);
    self->is_priming = false;
    self->hears_savepoints = code == SQLITE_OK;
    return code;
}

static int insert(instance *self, sqlite3_value **values, fo_error *error)
{
    fo_connection *connection = self->connection;
    fo_table *table = self->table;
    int code = SQLITE_OK;
    if (!table || !table->sink || connection->prepared || connection->rolled_back || self->has_left)
        code = join(self, error);
    if (code != SQLITE_OK || !table || !table->sink)
        return code;
    if (table->busy)
        return fo_fail(error, SQLITE_ERROR, "table '%s' cannot be written from its own path",
                       self->name);
    if (table->task_done)
        return fo_table_fail_task_done(table, error);

    table->busy = true;
    connection->calls++;
    if (!self->hears_savepoints)
        code = prime(self, error);
    int depth = self->lowest_level = (int)fo_sink_depth(table->sink);
    if (code == SQLITE_OK)
        code = fo_table_insert(table, values, error);
    connection->calls--;
    table->busy = false;
    if (connection->rolled_back)
        fo_transaction_roll_back(connection);
    else if (self->lowest_level < depth) /* the row's path ran a ROLLBACK TO */
        fo_sink_roll_back(table->sink, self->lowest_level);
    else
        return code;
    return code == SQLITE_OK ? fail_rolled_back(error) : code;
}

static int update(sqlite3_vtab *base, int argc, sqlite3_value **argv, sqlite3_int64 *rowid)
{
    instance *self = (instance *)base;
    sqlite3 *db = self->connection->db;
    fo_error error;
    if (argc == 1)
        return refuse_reading(base);
    *rowid = sqlite3_last_insert_rowid(db);
    if (insert(self, argv + 2, &error) == SQLITE_OK)
        return SQLITE_OK;
    /* With these codes SQLite would roll back the whole transaction, whose other rows are sound. */
    if ((error.code == SQLITE_FULL || error.code == SQLITE_IOERR) && !sqlite3_get_autocommit(db))
        error.code = SQLITE_ERROR;
    return report(self, &error);
}

static int prepare(sqlite3_vtab *base)
{
    instance *self = (instance *)base;
    fo_error error;
    return fo_transaction_prepare(self->connection, &error) == SQLITE_OK ? SQLITE_OK
                                                                         : report(self, &error);
}

static int commit(sqlite3_vtab *base)
{
    fo_transaction_commit(((instance *)base)->connection);
    return SQLITE_OK;
}

static int roll_back(sqlite3_vtab *base)
{
    instance *self = (instance *)base;
    sqlite3 *db = self->connection->db;
    self->has_left = true;
    /*
     * sqlite3_close rolls back virtual tables alone, and may then fail. The rest of the transaction
     * must go too, or a COMMIT would succeed without these rows.
     */
    bool alone = false;
    if (sqlite3_txn_state(db, NULL) == SQLITE_TXN_WRITE) {
        for (const fo_table *table = self->connection->tables; table; table = table->next)
            alone |= has_insert(table);
    }
    fo_transaction_roll_back(self->connection);
    if (alone)
        sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    return SQLITE_OK;
}

static int save(sqlite3_vtab *base, int level)
{
    instance *self = (instance *)base;
    fo_error error;
    if (!self->table)
        return SQLITE_OK;
    self->hears_savepoints = true;
    self->failed_level = 0;
    /* A table created in this transaction has had no xBegin. */
    if (fo_transaction_join(self->table, &error) != SQLITE_OK)
        return report(self, &error);
    fo_sink_save(self->table->sink, (size_t)level);
    return SQLITE_OK;
}

static int release(sqlite3_vtab *base, int level)
{
    instance *self = (instance *)base;
    fo_table *table = self->table;
    bool failed = self->failed_level == level + 1;
    self->failed_level = 0;
    if (!table || !table->sink || level < 0)
        return SQLITE_OK;
    fo_sink_release(table->sink, (size_t)level);
    if (table->touched_depth > (size_t)level)
        table->touched_depth = (size_t)level;
    if (failed || has_insert(table) || self->is_priming)
        return SQLITE_OK;

    fo_error error;
    bool written;
    int code = fo_probe_is_written(self->connection->db, base, &written, &error);
    if (code == SQLITE_OK && written && (code = join(self, &error)) == SQLITE_OK)
        touch(table, (size_t)level);
    return code == SQLITE_OK ? code : report(self, &error);
}

static int roll_back_to(sqlite3_vtab *base, int level)
{
    instance *self = (instance *)base;
    fo_table *table = self->table;
    fo_error error;
    self->failed_level = level + 1;
    if (self->lowest_level > level)
        self->lowest_level = level;
    if (!table || !table->sink)
        return SQLITE_OK;
    /* A COMMIT would go ahead despite a failure here, so xSync is left to meet it again. */
    if (self->connection->prepared)
        fo_transaction_reopen(self->connection, &error);
    fo_sink_roll_back(table->sink, level);
    if (level < 0 || table->touched_depth > (size_t)level)
        table->touched = false;
    return SQLITE_OK;
}

int fo_register_table(fo_connection *connection)
{
    static const sqlite3_module module = {
        .iVersion = 2,
        .xCreate = create,
        .xConnect = connect_table,
        .xBestIndex = best_index,
        .xDisconnect = disconnect,
        .xDestroy = destroy,
        .xOpen = open_cursor,
        .xUpdate = update,
        .xBegin = begin,
        .xSync = prepare,
        .xCommit = commit,
        .xRollback = roll_back,
        .xRename = rename_table,
        .xSavepoint = save,
        .xRelease = release,
        .xRollbackTo = roll_back_to,
    };
    return sqlite3_create_module_v2(connection->db, "fanout", &module,
                                    fo_connection_share(connection), fo_connection_release);
}
