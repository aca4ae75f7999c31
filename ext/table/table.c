#include "table/table.h"

#include "base/path.h"

static int build_layout(const fo_table *table, fo_layout *layout, fo_error *error)
{
    const fo_definition *definition = &table->definition;
    fo_shape *shape = &layout->shape;
    int level = shape->codec->compress ? definition->level : FO_LEVEL_DEFAULT;
    int code = fo_codec_check(shape->codec, level, error);
    if (code == SQLITE_OK)
        code = fo_encoder_new(layout->format, &definition->dialect, table->fields,
                              table->field_count, &layout->encoder, error);
    if (code != SQLITE_OK)
        return code;
    for (size_t i = 0; i < table->field_count && layout->format == FO_FORMAT_JSONL; i++)
        layout->embeds_json |= definition->is_json[table->fields[i].index];

    char header[FO_CODEC_EDGE];
    shape->header = fo_encoder_header(layout->encoder);
    shape->line_end = fo_encoder_line_end(layout->encoder);
    fo_buffer_add(&layout->preamble, header, fo_codec_header(shape->codec, header));
    if (shape->header.size > 0)
        code = fo_codec_encode(shape->codec, level, shape->header, &layout->preamble,
                               &shape->header_sum, error);
    shape->preamble = fo_buffer_text(&layout->preamble);
    return layout->preamble.failed ? fo_fail_memory(error) : code;
}

static void free_layout(fo_layout *layout)
{
    fo_encoder_free(layout->encoder);
    fo_buffer_free(&layout->preamble);
    sqlite3_free(layout);
}

static int find_layout(fo_table *table, fo_format format, const fo_codec *codec, fo_layout **found,
                       fo_error *error)
{
    for (*found = table->layouts; *found; *found = (*found)->next) {
        if ((*found)->format == format && (*found)->shape.codec == codec)
            return SQLITE_OK;
    }
    fo_layout *layout = fo_alloc(sizeof *layout);
    if (!layout)
        return fo_fail_memory(error);
    *layout = (fo_layout){.shape.codec = codec, .format = format, .next = table->layouts};
    int code = build_layout(table, layout, error);
    if (code == SQLITE_OK)
        *found = table->layouts = layout;
    else
        free_layout(layout);
    return code;
}

static int find_shape(fo_table *table, fo_output *output, fo_error *error)
{
    fo_format format;
    const fo_codec *codec;
    fo_layout *layout = NULL;
    int code = fo_name_classify(&table->naming, fo_map_key(output), &format, &codec, error);
    if (code == SQLITE_OK)
        code = find_layout(table, format, codec, &layout, error);
    if (code == SQLITE_OK) {
        output->shape = &layout->shape;
        return SQLITE_OK;
    }
    const char *path = fo_path_of_part(&table->path, fo_map_key(output), 0);
    return path ? fo_error_context(error, "cannot write '%s'", path) : fo_fail_memory(error);
}

int fo_table_output(fo_table *table, bool numbered, fo_output **output, fo_error *error)
{
    /* Only checked names are in the map, and a plain one is complete if it is there. */
    fo_text name = fo_buffer_text(&table->path);
    *output = table->numbered || table->path.failed ? NULL : fo_map_find(&table->outputs, name);
    if (!*output) {
        int code = fo_name_complete(&table->naming, numbered, &table->path, error);
        if (code != SQLITE_OK)
            return code;
        if (!(*output = fo_map_get(&table->outputs, fo_buffer_text(&table->path), NULL)))
            return fo_fail_memory(error);
    }
    return (*output)->shape ? SQLITE_OK : find_shape(table, *output, error);
}

int fo_table_always(fo_table *table, size_t index, fo_output **output, fo_error *error)
{
    fo_buffer_clear(&table->path);
    fo_buffer_add_text(&table->path, fo_text_of(table->definition.always.names[index]));
    /* Where `path` gives numbered names, these are such names too. */
    if (fo_table_output(table, table->numbered && table->definition.path, output, error) ==
        SQLITE_OK)
        return SQLITE_OK;
    return fo_error_context(error, "option always");
}

int fo_table_fail_task_done(const fo_table *table, fo_error *error)
{
    return fo_fail(error, SQLITE_ERROR,
                   "task '%s' of job '%s' has committed, and a task is one transaction; put all of "
                   "its INSERTs between BEGIN and COMMIT",
                   table->definition.task, table->definition.job);
}

static bool is_listed(const fo_column_list *list, size_t column)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->indexes[i] == column)
            return true;
    }
    return false;
}

static int set_up(fo_table *table, fo_error *error)
{
    const fo_definition *definition = &table->definition;
    size_t count = definition->column_count;
    table->row = fo_alloc(count * sizeof *table->row);
    table->fields = fo_alloc(count * sizeof *table->fields);
    if (!table->row || !table->fields)
        return fo_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        if (!is_listed(&definition->excluded, i))
            table->fields[table->field_count++] = (fo_field){definition->columns[i], i};
    }
    table->numbered = !definition->path || definition->max_rows != UINT64_MAX ||
                      definition->max_bytes != UINT64_MAX;
    table->naming = (fo_naming){definition->format, definition->format_is_fixed, definition->codec,
                                definition->policy.marker, definition->longest_name};
    fo_route_rules rules = {definition->columns,
                            count,
                            definition->partitions.indexes,
                            definition->partitions.count,
                            definition->path,
                            fo_name_default(definition->format)};
    int code = fo_router_init(&table->router, table->connection->db, &rules, error);
    if (code != SQLITE_OK)
        return fo_definition_explain_path(definition, error);

    /* What is known to be wrong fails the CREATE, and not the first row. */
    fo_layout *layout;
    fo_output *output;
    if (definition->format_is_fixed)
        code = find_layout(table, definition->format,
                           definition->codec ? definition->codec : fo_codec_at(0), &layout, error);
    for (size_t i = 0; i < definition->always.count && code == SQLITE_OK; i++)
        code = fo_table_always(table, i, &output, error);
    return code;
}

int fo_table_new(fo_connection *connection, const char *const *arguments, size_t count,
                 fo_table **result, fo_error *error)
{
    fo_table *table = *result = fo_alloc(sizeof *table);
    if (!table)
        return fo_fail_memory(error);
    table->connection = connection;
    fo_map_init(&table->outputs, sizeof(fo_output));
    int code = fo_definition_read(&table->definition, connection->db, arguments, count, error);
    if (code == SQLITE_OK)
        code = set_up(table, error);
    if (code != SQLITE_OK) {
        fo_table_free(table);
        *result = NULL;
    }
    return code;
}

void fo_table_release(fo_table *table)
{
    if (--table->users > 0)
        return;
    fo_expression_rest(&table->router.path);
    sqlite3_finalize(table->json);
    table->json = NULL;
}

void fo_table_free(fo_table *table)
{
    while (table->layouts) {
        fo_layout *layout = table->layouts;
        table->layouts = layout->next;
        free_layout(layout);
    }
    fo_router_free(&table->router);
    fo_map_truncate(&table->outputs, 0);
    fo_definition_free(&table->definition);
    fo_buffer_free(&table->minified);
    fo_buffer_free(&table->path);
    fo_buffer_free(&table->name);
    sqlite3_free(table->fields);
    sqlite3_free(table->row);
    sqlite3_free(table);
}
