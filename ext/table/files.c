/* fanout_files: what the connection's live tables have published and staged. */
#include <errno.h>

#include "base/path.h"
#include "base/sys.h"
#include "table/register.h"
#include "table/table.h"

enum { NAME, DIRECTORY, PATH, ROWS, BYTES, STATE };

typedef struct files {
    sqlite3_vtab base;
    fo_connection *connection;
} files;

typedef enum state { STAGED, PUBLISHED, PENDING } state;

/* The record of a map by path. */
typedef struct line {
    uint64_t rows;
    uint64_t bytes;
    state state;
    uint32_t parts; /* under a numbered name, the staged files met so far */
} line;

/* It copies one table's lines at a time, so that writing while it reads is harmless. */
typedef struct cursor {
    sqlite3_vtab_cursor base;
    fo_table *table; /* held, so that it and its place in the list stay */
    fo_buffer name;
    fo_map lines;
    size_t at;
    sqlite3_int64 rowid;
} cursor;

static int connect_files(sqlite3 *db, void *connection, int argc, const char *const *argv,
                         sqlite3_vtab **result, char **message)
{
    (void)argc, (void)argv, (void)message;
    int code = sqlite3_declare_vtab(db, "CREATE TABLE x(name TEXT, dir TEXT, path TEXT, "
                                        "rows INTEGER, bytes INTEGER, state TEXT)");
    files *self = code == SQLITE_OK ? fo_alloc(sizeof *self) : NULL;
    if (!self)
        return code == SQLITE_OK ? SQLITE_NOMEM : code;
    self->connection = connection;
    *result = &self->base;
    return SQLITE_OK;
}

static int disconnect(sqlite3_vtab *self)
{
    sqlite3_free(self);
    return SQLITE_OK;
}

static int best_index(sqlite3_vtab *self, sqlite3_index_info *info)
{
    (void)self;
    info->estimatedCost = 1e6;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
    (void)table;
    cursor *self = fo_alloc(sizeof *self);
    if (!self)
        return SQLITE_NOMEM;
    fo_map_init(&self->lines, sizeof(line));
    *result = &self->base;
    return SQLITE_OK;
}

static void move_to(cursor *self, fo_table *table)
{
    if (table)
        table->users++;
    if (self->table)
        fo_table_release(self->table);
    self->table = table;
    self->at = 0;
    fo_map_truncate(&self->lines, 0);
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    cursor *self = (cursor *)base;
    move_to(self, NULL);
    fo_buffer_free(&self->name);
    sqlite3_free(self);
    return SQLITE_OK;
}

/* Anyone may finish a pending commit, so only the directory knows. */
static bool is_still_pending(const fo_table *table)
{
    char path[FO_PATH_MAX + 64];
    fo_stat stat;
    sqlite3_snprintf(sizeof path, path, "%s/" FO_TEMPORARY "/%s", table->definition.dir,
                     table->pending);
    return *table->pending && fo_sys_stat(-1, path, &stat) != -ENOENT;
}

static bool copy_published(cursor *self)
{
    const fo_table *table = self->table;
    bool pending = is_still_pending(table);
    for (size_t i = 0; i < table->outputs.count; i++) {
        const fo_output *output = table->outputs.records[i];
        if (!output->published || fo_path_is_numbered(fo_map_key(output)))
            continue;
        line *copy = fo_map_get(&self->lines, fo_map_key(output), NULL);
        if (!copy)
            return false;
        state now = pending && output->pending ? PENDING : table->task_done ? STAGED : PUBLISHED;
        *copy = (line){output->rows, output->bytes, now, 0};
    }
    return true;
}

/* Until the commit, a part has the number that it would get with no other writer about. */
static bool copy_staged(cursor *self)
{
    const fo_cache *cache = self->table->sink ? fo_sink_cache(self->table->sink) : NULL;
    fo_buffer path = {0};
    bool copied = true;
    for (size_t i = 0; cache && i < cache->count && copied; i++) {
        const fo_file *file = cache->files[i];
        fo_text name = fo_map_key(file->output);
        line *copy = fo_map_get(&self->lines, name, NULL);
        if (copy && fo_path_is_numbered(name))
            copy = fo_path_of_part(&path, name, file->output->next_part + copy->parts++)
                       ? fo_map_get(&self->lines, fo_buffer_text(&path), NULL)
                       : NULL;
        if ((copied = copy != NULL)) {
            copy->rows += file->rows;
            copy->state = STAGED;
        }
    }
    fo_buffer_free(&path);
    return copied;
}

static bool load(cursor *self, fo_table *table)
{
    while (table && !table->tagged)
        table = table->next;
    move_to(self, table);
    if (!table)
        return true;
    fo_buffer_clear(&self->name);
    fo_buffer_add_text(&self->name, fo_buffer_text(&table->name));
    return fo_buffer_string(&self->name) && copy_published(self) && copy_staged(self);
}

/* Moves on until the cursor is at a file's line, or past the last table. */
static int settle(cursor *self)
{
    while (self->table) {
        if (self->at == self->lines.count && !load(self, self->table->next))
            return SQLITE_NOMEM;
        if (self->at == self->lines.count)
            continue;
        if (!fo_path_is_numbered(fo_map_key(self->lines.records[self->at])))
            break;
        self->at++;
    }
    self->rowid++;
    return SQLITE_OK;
}

static int filter(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int argc,
                  sqlite3_value **argv)
{
    (void)plan, (void)plan_text, (void)argc, (void)argv;
    cursor *self = (cursor *)base;
    fo_connection *connection = ((files *)base->pVtab)->connection;
    fo_error error;
    self->rowid = 0;
    if (fo_connection_read_tags(connection, &error) != SQLITE_OK)
        return fo_report(&base->pVtab->zErrMsg, &error);
    return load(self, connection->tables) ? settle(self) : SQLITE_NOMEM;
}

static int next(sqlite3_vtab_cursor *base)
{
    ((cursor *)base)->at++;
    return settle((cursor *)base);
}

static int at_end(sqlite3_vtab_cursor *base)
{
    return ((cursor *)base)->table == NULL;
}

static int column(sqlite3_vtab_cursor *base, sqlite3_context *context, int index)
{
    static const char *const states[] = {"staged", "published", "pending"};
    const cursor *self = (const cursor *)base;
    const line *file = self->lines.records[self->at];
    const char *texts[] = {[NAME] = self->name.data,
                           [DIRECTORY] = self->table->definition.dir,
                           [PATH] = fo_map_key(file).data,
                           [STATE] = states[file->state]};
    if (texts[index])
        sqlite3_result_text(context, texts[index], -1, SQLITE_TRANSIENT);
    else if (index == ROWS || file->state == PUBLISHED)
        sqlite3_result_int64(context, (sqlite3_int64)(index == ROWS ? file->rows : file->bytes));
    return SQLITE_OK;
}

static int rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *result)
{
    *result = ((cursor *)base)->rowid;
    return SQLITE_OK;
}

int fo_register_files(fo_connection *connection)
{
    static const sqlite3_module module = {
        .xConnect = connect_files,
        .xBestIndex = best_index,
        .xDisconnect = disconnect,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = filter,
        .xNext = next,
        .xEof = at_end,
        .xColumn = column,
        .xRowid = rowid,
    };
    return sqlite3_create_module_v2(connection->db, "fanout_files", &module,
                                    fo_connection_share(connection), fo_connection_release);
}
