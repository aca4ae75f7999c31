#include "table/ledger.h"

#include <errno.h>

#include "base/path.h"
#include "base/query.h"
#include "table/delivery.h"

#define KIND "fanout_ledger"
#define VERSION 1
#define CAPACITY 32768
#define LENGTH_SIZE 4

/* Entries kept for directories that have been moved or removed. They may come back. */
#define MOST_LOST 16

typedef struct entry {
    uint64_t serial;
    const char *stage;
    const char *dir;
    uint64_t identity;
} entry;

typedef struct ledger {
    bool has_table;
    bool has_row;
    sqlite3_int64 rowid;
    fo_buffer bytes;
    uint64_t serial;
    uint64_t horizon;
    fo_reader entries;
} ledger;

void fo_database_free(fo_database *database)
{
    sqlite3_free(database->schema);
    *database = (fo_database){0};
}

static int identify(sqlite3 *db, const char *schema, fo_database *database, fo_error *error)
{
    fo_stat stat;
    const char *path = sqlite3_db_filename(db, schema);
    int status = path && *path == '/' ? fo_sys_stat(-1, path, &stat) : -ENOENT;
    if (status == -ENOENT || status == -ENOTDIR) /* in memory, or in a VFS with names of its own */
        return SQLITE_OK;
    if (status != 0)
        return fo_fail_os(error, status, "cannot examine the database '%s'", path);
    *database = (fo_database){sqlite3_mprintf("%s", schema), path, stat.identity};
    return database->schema ? SQLITE_OK : fo_fail_memory(error);
}

int fo_database_find(sqlite3 *db, bool (*wanted)(sqlite3 *, const fo_database *, const void *),
                     const void *context, fo_database *found, fo_error *error)
{
    *found = (fo_database){0};
    sqlite3_stmt *list;
    int code = fo_query_prepare(db, &list, error, "PRAGMA database_list");
    while (code == SQLITE_OK && !found->schema &&
           (code = fo_query_step(list, error)) == SQLITE_ROW) {
        const char *schema = (const char *)sqlite3_column_text(list, 1);
        code = schema ? identify(db, schema, found, error) : fo_fail_memory(error);
        if (found->schema && !wanted(db, found, context))
            fo_database_free(found);
    }
    sqlite3_finalize(list);
    return code == SQLITE_DONE ? SQLITE_OK : code;
}

static bool is_written(sqlite3 *db, const fo_database *database, const void *context)
{
    (void)context;
    return sqlite3_txn_state(db, database->schema) == SQLITE_TXN_WRITE;
}

int fo_ledger_find_changed(sqlite3 *db, fo_database *changed, fo_error *error)
{
    return fo_database_find(db, is_written, NULL, changed, error);
}

static bool next_entry(fo_reader *entries, entry *next)
{
    if (entries->rest.size == 0)
        return false;
    next->serial = fo_reader_number(entries, UINT64_MAX);
    next->stage = fo_reader_string(entries);
    next->dir = fo_reader_string(entries);
    next->identity = fo_reader_number(entries, UINT64_MAX);
    return !entries->failed;
}

static void add_entry(fo_buffer *bytes, const entry *added)
{
    fo_record_number(bytes, added->serial);
    fo_record_text(bytes, fo_text_of(added->stage));
    fo_record_text(bytes, fo_text_of(added->dir));
    fo_record_number(bytes, added->identity);
}

/* SQLITE_FORMAT if it cannot be understood. */
static int decode(ledger *self, const unsigned char *blob, size_t size, fo_error *error)
{
    size_t length = 0;
    for (size_t i = 0; i < LENGTH_SIZE && size >= LENGTH_SIZE; i++)
        length |= (size_t)blob[i] << (8 * i);
    bool sound = size >= LENGTH_SIZE && length <= size - LENGTH_SIZE;
    if (sound && length == 0)
        return SQLITE_OK;
    if (sound)
        fo_buffer_add(&self->bytes, blob + LENGTH_SIZE, length);
    if (self->bytes.failed)
        return fo_fail_memory(error);
    if (fo_reader_open(&self->entries, fo_buffer_text(&self->bytes), KIND, VERSION, error))
        return error->code = SQLITE_FORMAT;
    self->serial = fo_reader_number(&self->entries, UINT64_MAX >> 8);
    self->horizon = fo_reader_number(&self->entries, self->serial);
    fo_reader all = self->entries;
    for (entry each; next_entry(&all, &each);)
        continue;
    if (!all.failed)
        return SQLITE_OK;
    fo_fail_damaged(error, KIND);
    return error->code = SQLITE_FORMAT;
}

static int load(ledger *self, sqlite3 *db, const char *schema, fo_error *error)
{
    *self = (ledger){0};
    sqlite3_int64 tables;
    int code = fo_query_run(
        db, &tables, error,
        "SELECT count(*) FROM \"%w\".sqlite_master WHERE name = '" KIND "' COLLATE NOCASE", schema);
    if (code != SQLITE_OK || tables == 0)
        return code;
    self->has_table = true;
    sqlite3_stmt *row;
    code = fo_query_prepare(db, &row, error, "SELECT rowid, commits FROM \"%w\"." KIND, schema);
    if (code == SQLITE_OK && (code = fo_query_step(row, error)) == SQLITE_ROW) {
        self->has_row = true;
        self->rowid = sqlite3_column_int64(row, 0);
        const unsigned char *blob = sqlite3_column_blob(row, 1);
        size_t size = (size_t)sqlite3_column_bytes(row, 1);
        bool starved = !blob && sqlite3_errcode(db) == SQLITE_NOMEM;
        code = starved ? fo_fail_memory(error) : decode(self, blob, blob ? size : 0, error);
    }
    sqlite3_finalize(row);
    return code == SQLITE_DONE ? SQLITE_OK : code;
}

int fo_ledger_judge(sqlite3 *db, const char *schema, const fo_journal *journal, fo_verdict *verdict,
                    fo_error *error)
{
    ledger self;
    uint64_t serial = journal->decision.serial;
    int code = load(&self, db, schema, error);
    *verdict = FO_VERDICT_UNKNOWN;
    for (entry each; code == SQLITE_OK && next_entry(&self.entries, &each);) {
        if (strcmp(each.stage, journal->stage) == 0)
            *verdict = FO_VERDICT_COMMIT;
    }
    if (code == SQLITE_OK && *verdict == FO_VERDICT_UNKNOWN) {
        if (self.serial + 1 < serial)
            fo_fail(error, SQLITE_ERROR, KIND " has been dropped or restored since");
        else if (serial <= self.horizon)
            fo_fail(error, SQLITE_ERROR, KIND " no longer goes back that far");
        else
            *verdict = FO_VERDICT_ROLLBACK;
    }
    fo_buffer_free(&self.bytes);
    return code == SQLITE_FORMAT ? SQLITE_OK : code;
}

typedef enum fate { FINISHED, OPEN, LOST } fate;

static fate fate_of(const entry *old)
{
    char path[FO_PATH_MAX + 64];
    fo_stat stat;
    if (*old->dir != '/' || fo_sys_stat(-1, old->dir, &stat) != 0 || stat.identity != old->identity)
        return LOST;
    sqlite3_snprintf(sizeof path, path, "%s/" FO_TEMPORARY "/%s", old->dir, old->stage);
    return fo_sys_stat(-1, path, &stat) == -ENOENT ? FINISHED : OPEN;
}

static bool is_ours(const fo_connection *connection, const entry *old)
{
    const fo_delivery *each = connection->deliveries;
    while (each && strcmp(each->commit.stage.name, old->stage) != 0)
        each = each->next;
    return each != NULL;
}

/* Copies the entries that still matter, and moves the serial and the horizon on. */
static void keep_entries(ledger *self, const fo_connection *connection, fo_buffer *kept)
{
    /* Our own are from a COMMIT that was busy, and that has already counted itself. */
    bool counted = false;
    size_t lost = 0;
    entry old;
    for (fo_reader all = self->entries; next_entry(&all, &old);) {
        counted |= is_ours(connection, &old);
        lost += fate_of(&old) == LOST;
    }
    self->serial += !counted;
    while (next_entry(&self->entries, &old)) {
        fate now = is_ours(connection, &old) ? FINISHED : fate_of(&old);
        if (now == LOST && lost > MOST_LOST) {
            lost--;
            self->horizon = old.serial > self->horizon ? old.serial : self->horizon;
        } else if (now != FINISHED) {
            add_entry(kept, &old);
        }
    }
}

static int store(const ledger *self, sqlite3 *db, const char *schema, fo_text record,
                 fo_error *error)
{
    if (LENGTH_SIZE + record.size > CAPACITY)
        return fo_fail(error, SQLITE_ERROR,
                       "it has no room for so many directories; write fewer in one transaction");
    int code = SQLITE_OK;
    sqlite3_int64 last_rowid = sqlite3_last_insert_rowid(db);
    if (!self->has_row)
        code = fo_query_run(db, NULL, error,
                            "%s \"%w\"." KIND " %s SELECT %d AS version, zeroblob(%d) AS commits",
                            self->has_table ? "INSERT INTO" : "CREATE TABLE", schema,
                            self->has_table ? "" : "AS", VERSION, CAPACITY);
    sqlite3_set_last_insert_rowid(db, last_rowid);
    if (code != SQLITE_OK)
        return code;
    unsigned char length[LENGTH_SIZE];
    for (size_t i = 0; i < LENGTH_SIZE; i++)
        length[i] = (unsigned char)(record.size >> (8 * i));
    sqlite3_blob *blob;
    code =
        sqlite3_blob_open(db, schema, KIND, "commits", self->has_row ? self->rowid : 1, 1, &blob);
    if (code == SQLITE_OK)
        code = sqlite3_blob_write(blob, length, LENGTH_SIZE, 0);
    if (code == SQLITE_OK)
        code = sqlite3_blob_write(blob, record.data, (int)record.size, LENGTH_SIZE);
    if (code != SQLITE_OK)
        code = fo_query_fail(db, code, error);
    int closed = sqlite3_blob_close(blob);
    return code == SQLITE_OK && closed != SQLITE_OK ? fo_query_fail(db, closed, error) : code;
}

static int add_delivery(fo_delivery *delivery, uint64_t serial, fo_buffer *entries, fo_error *error)
{
    const fo_stage *stage = &delivery->commit.stage;
    fo_stat stat;
    int status = fo_sys_stat(stage->site.root, "", &stat);
    if (status != 0)
        return fo_site_fail(&stage->site, error, status, "examine", "");
    delivery->commit.decision.serial = serial;
    add_entry(entries, &(entry){serial, stage->name, stage->site.dir, stat.identity});
    return SQLITE_OK;
}

static int update(fo_connection *connection, const char *schema, fo_error *error)
{
    ledger self;
    fo_buffer entries = {0};
    fo_buffer record = {0};
    int code = load(&self, connection->db, schema, error);
    if (code == SQLITE_OK)
        keep_entries(&self, connection, &entries);
    for (fo_delivery *each = connection->deliveries; each && code == SQLITE_OK; each = each->next) {
        if (each->count > 0 && each->ledger)
            code = add_delivery(each, self.serial, &entries, error);
    }
    fo_record_begin(&record, KIND, VERSION);
    fo_record_number(&record, self.serial);
    fo_record_number(&record, self.horizon);
    fo_buffer_add_text(&record, fo_buffer_text(&entries));
    fo_record_end(&record);
    if (code == SQLITE_OK)
        code = entries.failed || record.failed
                   ? fo_fail_memory(error)
                   : store(&self, connection->db, schema, fo_buffer_text(&record), error);
    fo_buffer_free(&record);
    fo_buffer_free(&entries);
    fo_buffer_free(&self.bytes);
    return code;
}

int fo_ledger_enter(fo_connection *connection, const fo_database *changed, fo_error *error)
{
    bool needed = false;
    for (fo_delivery *each = connection->deliveries; each; each = each->next) {
        fo_arbiter arbiter = each->ledger ? FO_ARBITER_LEDGER : FO_ARBITER_USER;
        each->commit.decision = (fo_decision){changed->schema ? arbiter : FO_ARBITER_NONE,
                                              changed->path, changed->identity, 0};
        needed |= each->commit.decision.arbiter == FO_ARBITER_LEDGER;
    }
    if (!needed || update(connection, changed->schema, error) == SQLITE_OK)
        return SQLITE_OK;
    if (error->code == SQLITE_FORMAT)
        error->code = SQLITE_ERROR;
    return fo_error_context(error, "cannot record the commit in %s." KIND, changed->schema);
}
