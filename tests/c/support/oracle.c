#include "oracle.h"

#include <stdio.h>
#include <string.h>

#include "unpack.h"

#define NAME_SIZE 64
#define BODY_STARTS 65521
#define PLAIN (-1)

/* The file that one key's rows are going to, in the commit being worked out. */
typedef struct open_file {
    char name[NAME_SIZE];
    int rows;
    size_t bytes;
} open_file;

/* Letters that compress somewhat, and that no format quotes. */
static const char *body_of(int row)
{
    static char letters[LONGEST_BODY + BODY_STARTS];
    uint32_t state = 1;
    for (size_t i = letters[0] ? sizeof letters : 0; i < sizeof letters; i++) {
        state = state * 1664525 + 1013904223;
        letters[i] = (char)(i % 256 < 32 ? 'a' + (state >> 24) % 26 : 'A' + i % 23);
    }
    return letters + (size_t)row * 257 % BODY_STARTS;
}

static bool is_numbered(const model_table *table)
{
    return table->max_rows > 0 || table->max_bytes > 0;
}

static const char *file_name(const model_table *table, int key, int part, char name[NAME_SIZE])
{
    size_t codecs = 1;
    while (unpack_extension(codecs))
        codecs++;
    char number[16] = "";
    if (part != PLAIN)
        snprintf(number, sizeof number, "-%05d", part);
    snprintf(name, NAME_SIZE, "s%d/%sk%d%s.txt%s", table->slot, key % 3 == 2 ? "deep/er/" : "", key,
             number, unpack_extension((size_t)(table->codec < 0 ? key : table->codec) % codecs));
    return name;
}

static void sql_key(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    const oracle *self = sqlite3_user_data(context);
    sqlite3_result_int(context, self->rows[sqlite3_value_int(argv[0])].key);
}

/* The ordinary tables keep a row's number in place of its body. */
static void sql_body(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    const oracle *self = sqlite3_user_data(context);
    int row = sqlite3_value_int(argv[0]);
    if (sqlite3_context_db_handle(context) == self->db)
        sqlite3_result_int(context, row);
    else
        sqlite3_result_text(context, body_of(row), self->rows[row].size, SQLITE_STATIC);
}

static void sql_file_name(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    const oracle *self = sqlite3_user_data(context);
    const model_table *table = &self->tables[sqlite3_value_int(argv[0])];
    int key = sqlite3_value_int(argv[1]);
    char name[NAME_SIZE];
    sqlite3_result_text(context, key < 0 ? "a//b" : file_name(table, key, PLAIN, name), -1,
                        SQLITE_TRANSIENT);
}

static bool exists(const oracle *self, const model_table *table, int key)
{
    char name[NAME_SIZE];
    return tree_find(&self->files, file_name(table, key, is_numbered(table) ? 0 : PLAIN, name));
}

static void sql_admits(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    const oracle *self = sqlite3_user_data(context);
    const model_table *table = &self->tables[sqlite3_value_int(argv[0])];
    int key = sqlite3_value_int(argv[1]);
    sqlite3_result_int(context, key >= 0 && (table->mode != MODE_ERROR || table->published[key] ||
                                             !exists(self, table, key)));
}

void oracle_lend_functions(oracle *self, sqlite3 *db)
{
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    sqlite3_create_function(db, "key", 1, flags, self, sql_key, NULL, NULL);
    sqlite3_create_function(db, "body", 1, flags, self, sql_body, NULL, NULL);
    sqlite3_create_function(db, "file_name", 2, flags, self, sql_file_name, NULL, NULL);
    sqlite3_create_function(db, "admits", 2, flags, self, sql_admits, NULL, NULL);
}

void oracle_open(oracle *self)
{
    assert_int_equal(sqlite3_open(":memory:", &self->db), SQLITE_OK);
    oracle_lend_functions(self, self->db);
    run(self->db, "PRAGMA temp_store = memory;"
                  "CREATE TEMP TABLE made(id, slot, touched);"
                  "CREATE TEMP TABLE published(id, path, rows);"
                  "CREATE TEMP VIEW live AS SELECT slot, id, name, touched FROM made "
                  "JOIN sqlite_temp_master ON sql LIKE '%%admits(' || id || ',%%'");
}

void oracle_close(oracle *self)
{
    db_close(self->db);
    tree_free(&self->files);
}

void oracle_create(oracle *self, int id, const char *name)
{
    run(self->db,
        "CREATE TEMP TABLE %s(k CHECK (admits(%d, k)), body); INSERT INTO made VALUES (%d, %d, 0)",
        name, id, id, self->tables[id].slot);
}

void oracle_touch(oracle *self, int id)
{
    run(self->db, "UPDATE made SET touched = 1 WHERE id = %d", id);
}

static void start_file(oracle *self, model_table *table, int key, open_file *file)
{
    bool replaces = table->mode == MODE_REPLACE && !table->published[key];
    int part = is_numbered(table) ? 0 : PLAIN;
    while (replaces && tree_forget(&self->files, file_name(table, key, part, file->name)))
        part += part != PLAIN;
    part = is_numbered(table) ? 0 : PLAIN;
    while (tree_find(&self->files, file_name(table, key, part, file->name)) && part != PLAIN)
        part++;
    const char *header = table->format == FORMAT_CSV ? "body\n" : "";
    if (!tree_find(&self->files, file->name))
        tree_append(&self->files, file->name, header, strlen(header));
    file->rows = 0;
    file->bytes = strlen(header);
    table->published[key] = true;
}

static void count_rows(const oracle *self, int id, const open_file *file)
{
    if (file->name[0])
        run(self->db, "INSERT INTO published VALUES (%d, %Q, %d)", id, file->name, file->rows);
}

static void add_row(oracle *self, int id, int row, open_file *file)
{
    model_table *table = &self->tables[id];
    size_t size = (size_t)self->rows[row].size;
    const char *end = table->format == FORMAT_RAW                ? ""
                      : table->format == FORMAT_CSV && size == 0 ? "\"\"\n"
                                                                 : "\n";
    size_t line = size + strlen(end);
    if (!file->name[0] || (table->max_rows > 0 && file->rows == table->max_rows) ||
        (table->max_bytes > 0 && file->bytes + line > (size_t)table->max_bytes)) {
        count_rows(self, id, file);
        start_file(self, table, self->rows[row].key, file);
    }
    tree_append(&self->files, file->name, body_of(row), size);
    tree_append(&self->files, file->name, end, strlen(end));
    file->rows++;
    file->bytes += line;
}

static void publish_table(oracle *self, int id)
{
    model_table *table = &self->tables[id];
    open_file files[MOST_KEYS] = {0};
    char *name = query_text(self->db, "SELECT name FROM live WHERE id = %d", id);
    char sql[NAME_SIZE];
    sqlite3_stmt *rows;
    snprintf(sql, sizeof sql, "SELECT k, body FROM %s ORDER BY rowid", name);
    assert_int_equal(sqlite3_prepare_v2(self->db, sql, -1, &rows, NULL), SQLITE_OK);
    while (sqlite3_step(rows) == SQLITE_ROW)
        add_row(self, id, sqlite3_column_int(rows, 1), &files[sqlite3_column_int(rows, 0)]);
    assert_int_equal(sqlite3_finalize(rows), SQLITE_OK);

    if (table->always && !table->published[0] &&
        (table->mode == MODE_REPLACE || !exists(self, table, 0)))
        start_file(self, table, 0, &files[0]);
    for (int key = 0; key < MOST_KEYS; key++)
        count_rows(self, id, &files[key]);
    tree_append(&self->files, "_SUCCESS", "", 0);
    run(self->db, "DELETE FROM %s; UPDATE made SET touched = 0 WHERE id = %d", name, id);
    sqlite3_free(name);
}

void oracle_publish(oracle *self)
{
    for (int id; (id = (int)query_integer(self->db, "SELECT coalesce(min(id), -1) FROM live "
                                                    "WHERE touched")) >= 0;)
        publish_table(self, id);
}

void oracle_check_counts(const oracle *self, sqlite3 *db)
{
    if (sqlite3_get_autocommit(db)) {
        char *lines = query_text(
            self->db, "SELECT name, path, sum(rows), 'published' FROM live JOIN published "
                      "USING (id) WHERE rows > 0 GROUP BY 1, 2 ORDER BY 1, 2");
        expect_query(db, lines,
                     "SELECT name, path, rows, state FROM fanout_files WHERE rows > 0 "
                     "ORDER BY 1, 2");
        sqlite3_free(lines);
        return;
    }
    /* The numbers of staged parts are not final, so only the totals are known. */
    sqlite3_int64 rows = query_integer(
        self->db, "SELECT coalesce(sum(rows), 0) FROM live JOIN published USING (id)");
    for (int slot = 0; slot < SLOTS; slot++) {
        char *name = query_text(self->db, "SELECT name FROM live WHERE slot = %d", slot);
        rows += *name ? query_integer(self->db, "SELECT count(*) FROM %s", name) : 0;
        sqlite3_free(name);
    }
    assert_int_equal(query_integer(db, "SELECT coalesce(sum(rows), 0) FROM fanout_files"), rows);
}
