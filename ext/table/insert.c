/* A row's way: read, route, encode, and into the cache. */
#include "base/path.h"
#include "base/query.h"
#include "table/delivery.h"
#include "table/table.h"

static int route(fo_table *table, fo_output **output, fo_error *error)
{
    if ((*output = fo_router_recall(&table->router, table->row)))
        return SQLITE_OK;
    int code = fo_router_name(&table->router, table->row, &table->path, error);
    if (code == SQLITE_OK)
        code = fo_table_output(table, table->numbered, output, error);
    if (code == SQLITE_OK)
        fo_router_remember(&table->router, *output);
    return code;
}

/* Adds SQLite's own json() of a value to table->minified, and sets the value's size to match. */
static int minify(fo_table *table, fo_value *value, fo_error *error)
{
    if (value->type == FO_TEXT && memchr(value->bytes, '\0', value->size))
        return fo_fail(error, SQLITE_ERROR, "malformed JSON: it holds a NUL");
    int code = SQLITE_OK;
    if (!table->json)
        code = fo_query_prepare(table->connection->db, &table->json, error, "SELECT json(?)");
    if (code == SQLITE_OK)
        code = fo_query_bind(table->json, 1, value, error);
    if (code != SQLITE_OK)
        return code;
    fo_value result = {0};
    if ((code = fo_query_step(table->json, error)) == SQLITE_ROW) {
        char space[FO_NUMBER_ROOM];
        size_t before = table->minified.size;
        bool read = fo_value_read(&result, sqlite3_column_value(table->json, 0));
        if (read)
            fo_buffer_add_text(&table->minified, fo_value_as_text(&result, space));
        *value = (fo_value){.type = FO_JSON, .size = (uint32_t)(table->minified.size - before)};
        code = read && fo_buffer_string(&table->minified) ? SQLITE_OK : fo_fail_memory(error);
    }
    sqlite3_reset(table->json);
    return code;
}

static int embed_json(fo_table *table, fo_error *error)
{
    const fo_field *end = table->fields + table->field_count;
    fo_buffer_clear(&table->minified);
    for (const fo_field *field = table->fields; field < end; field++) {
        fo_value *value = &table->row[field->index];
        bool has_bytes = value->type == FO_TEXT || value->type == FO_BLOB;
        if (table->definition.is_json[field->index] && has_bytes &&
            minify(table, value, error) != SQLITE_OK)
            return fo_error_context(error, "column '%s'", field->name);
    }
    /* Only now has the buffer stopped moving. */
    const char *bytes = table->minified.data;
    for (const fo_field *field = table->fields; field < end; field++) {
        fo_value *value = &table->row[field->index];
        if (value->type == FO_JSON) {
            value->bytes = bytes;
            bytes += value->size;
        }
    }
    return SQLITE_OK;
}

/* A file takes its first row whatever the size. */
static bool is_full(const fo_table *table, fo_file *file)
{
    const fo_definition *limits = &table->definition;
    uint64_t bytes = file->output->shape->header.size + fo_stream_length(fo_stream_of(file));
    return file->rows >= limits->max_rows ||
           (bytes + table->line.size > limits->max_bytes && file->rows > 0);
}

static int start_file(fo_table *table, fo_output *output, fo_error *error)
{
    uint64_t most = table->definition.max_files;
    if (table->cache->count >= most)
        return fo_fail(error, SQLITE_ERROR,
                       "this transaction would write more than max_files = %llu files; check "
                       "path and partition_by, or raise max_files",
                       (sqlite3_uint64)most);
    int code = output->file ? SQLITE_OK : fo_delivery_admit(table->delivery, table, output, error);
    fo_text line = fo_buffer_text(&table->line);
    return code == SQLITE_OK ? fo_cache_start(table->cache, output, &line, error) : code;
}

int fo_table_insert(fo_table *table, sqlite3_value **values, fo_error *error)
{
    for (size_t i = 0, count = table->definition.column_count; i < count; i++) {
        if (!fo_value_read(&table->row[i], values[i]))
            return fo_fail_memory(error);
    }
    fo_output *output;
    int code = route(table, &output, error);
    if (code != SQLITE_OK)
        return code;
    const fo_layout *layout = (const fo_layout *)output->shape;
    if (layout->embeds_json && (code = embed_json(table, error)) != SQLITE_OK)
        return code;
    fo_buffer_clear(&table->line);
    if ((code = fo_encode_row(layout->encoder, table->row, &table->line, error)) != SQLITE_OK)
        return code;

    fo_file *file = output->file;
    if (!file || (table->numbered && is_full(table, file)))
        code = start_file(table, output, error);
    else
        code = fo_cache_add(table->cache, file, fo_buffer_text(&table->line), error);
    if (table->definition.progress && code == SQLITE_OK)
        fo_progress_add(&table->progress, table->line.size, table->cache->count);
    return code;
}
