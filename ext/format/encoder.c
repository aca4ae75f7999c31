#include "format/encoder.h"

#include "base/number.h"

static const struct {
    const char *separator;
    const char *line_end;
    int (*prepare)(fo_encoder *encoder, fo_error *error);
} formats[FO_FORMAT_COUNT] = {
    [FO_FORMAT_TEXT] = {",", "\n", fo_plain_prepare},
    [FO_FORMAT_RAW] = {"", "", fo_plain_prepare},
    [FO_FORMAT_CSV] = {",", "\n", fo_delimited_prepare},
    [FO_FORMAT_TSV] = {"\t", "\n", fo_delimited_prepare},
    [FO_FORMAT_EXCEL] = {",", "\r\n", fo_delimited_prepare},
    [FO_FORMAT_JSONL] = {"", "\n", fo_jsonl_prepare},
};

static fo_text or_default(fo_text text, const char *fallback)
{
    return text.data ? text : fo_text_of(fallback);
}

static size_t row_room(const fo_encoder *encoder)
{
    /* A number may be in quotes, and the last piece spills up to a vector. */
    size_t value = FO_NUMBER_ROOM + 2 + encoder->null.size;
    size_t room = encoder->end.size + FO_VECTOR_SIZE;
    for (size_t i = 0; i < encoder->count; i++)
        room += encoder->columns[i].lead.size + value;
    return room;
}

static int prepare(fo_encoder *encoder, fo_error *error)
{
    for (size_t byte = 0; byte < FO_COUNT(encoder->escapes); byte++)
        encoder->escapes[byte] = (fo_escape){{(char)byte}, 1};
    int rc = formats[encoder->format].prepare(encoder, error);
    if (rc != SQLITE_OK)
        return rc;
    const char padding[FO_VECTOR_SIZE] = {0};
    fo_buffer_add(&encoder->pieces, padding, sizeof padding);
    encoder->room = row_room(encoder);
    if (encoder->pieces.failed || !fo_buffer_string(&encoder->header))
        return fo_fail_memory(error);
    return SQLITE_OK;
}

int fo_encoder_new(fo_format format, const fo_dialect *dialect, const fo_field *fields,
                   size_t count, fo_encoder **encoder, fo_error *error)
{
    *encoder = NULL;
    if (count == 0)
        return fo_fail(error, SQLITE_ERROR,
                       "no column is left to write; list fewer in exclude, or use exclude = ()");
    fo_encoder *made = fo_alloc(sizeof *made + count * sizeof made->columns[0]);
    if (!made)
        return fo_fail_memory(error);
    made->format = format;
    made->dialect = *dialect;
    made->dialect.separator = or_default(dialect->separator, formats[format].separator);
    made->dialect.line_end = or_default(dialect->line_end, formats[format].line_end);
    made->dialect.null = or_default(dialect->null, "");
    made->count = count;
    for (size_t i = 0; i < count; i++)
        made->columns[i] = (fo_column){.index = fields[i].index, .name = fields[i].name};

    int rc = prepare(made, error);
    if (rc == SQLITE_OK)
        *encoder = made;
    else
        fo_encoder_free(made);
    return rc;
}

void fo_encoder_free(fo_encoder *encoder)
{
    if (!encoder)
        return;
    fo_buffer_free(&encoder->header);
    fo_buffer_free(&encoder->pieces);
    sqlite3_free(encoder);
}

fo_text fo_encoder_header(const fo_encoder *encoder)
{
    return fo_buffer_text(&encoder->header);
}

fo_text fo_encoder_line_end(const fo_encoder *encoder)
{
    return encoder->dialect.line_end;
}
