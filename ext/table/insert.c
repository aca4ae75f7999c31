/* A row's way: read, route, and into the sink. */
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

static int add_first(fo_table *table, fo_output *output, fo_error *error)
{
    int code = fo_delivery_admit(table->delivery, table, output, error);
    if (code != SQLITE_OK)
        return code;
    output->admitted = true;
    if ((code = fo_sink_add(table->sink, output, table->row, error)) != SQLITE_OK)
        output->admitted = false;
    return code;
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
    code = output->admitted ? fo_sink_add(table->sink, output, table->row, error)
                            : add_first(table, output, error);
    if (table->definition.progress && code == SQLITE_OK) {
        fo_tally tally = fo_sink_tally(table->sink);
        fo_progress_add(&table->progress, tally.bytes, tally.files);
    }
    return code;
}
