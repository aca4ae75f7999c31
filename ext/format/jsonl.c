/* jsonl: one strict JSON object a line. */
#include <math.h>

#include "base/utf8.h"
#include "format/encoder.h"

static void set_escapes(fo_escape *escapes)
{
    static const char brief[][2] = {{'"', '"'},  {'\\', '\\'}, {'\b', 'b'}, {'\f', 'f'},
                                    {'\n', 'n'}, {'\r', 'r'},  {'\t', 't'}};
    for (int byte = 0; byte < 0x20; byte++) {
        sqlite3_snprintf(sizeof escapes->text, escapes[byte].text, "\\u%04x", byte);
        escapes[byte].size = 6;
    }
    for (size_t i = 0; i < FO_COUNT(brief); i++)
        escapes[(unsigned char)brief[i][0]] = (fo_escape){{'\\', brief[i][1]}, 2};
}

static bool ends_json_line(fo_text line_end)
{
    for (size_t i = 0; i < line_end.size; i++) {
        if (line_end.data[i] == '\0' || !strchr(" \t\r\n", line_end.data[i]))
            return false;
    }
    return line_end.size > 0 && line_end.data[line_end.size - 1] == '\n';
}

static void add_string(const fo_encoder *encoder, fo_text text, fo_buffer *out)
{
    fo_buffer_add_byte(out, '"');
    fo_add_escaped(out, text, encoder);
    fo_buffer_add_byte(out, '"');
}

int fo_jsonl_prepare(fo_encoder *encoder, fo_error *error)
{
    if (!ends_json_line(encoder->dialect.line_end))
        return fo_fail(error, SQLITE_ERROR,
                       "line_end for jsonl must be white space that ends in a newline, "
                       "such as '\\n' or '\\r\\n'");
    encoder->style = FO_STYLE_JSON;
    set_escapes(encoder->escapes);

    fo_buffer *pieces = &encoder->pieces;
    for (size_t i = 0; i < encoder->count; i++) {
        fo_column *column = &encoder->columns[i];
        fo_text name = fo_text_of(column->name);
        if (!fo_utf8_valid(name.data, name.size))
            return fo_fail(error, SQLITE_ERROR,
                           "the name of column \"%w\" is not valid UTF-8, which jsonl requires",
                           column->name);
        size_t start = pieces->size;
        fo_buffer_add_byte(pieces, i == 0 ? '{' : ',');
        add_string(encoder, name, pieces);
        fo_buffer_add_byte(pieces, ':');
        column->lead = fo_piece_since(encoder, start);
    }
    encoder->null = fo_piece_of(encoder, fo_text_of("null"));
    size_t start = pieces->size;
    fo_buffer_add_byte(pieces, '}');
    fo_buffer_add_text(pieces, encoder->dialect.line_end);
    encoder->end = fo_piece_since(encoder, start);
    return SQLITE_OK;
}

/* JSON has no infinity, but readers overflow to it. SQLite itself turns NaN into NULL. */
static const char *spell_non_finite(double real)
{
    if (isnan(real))
        return "null";
    return real < 0 ? "-9e999" : "9e999";
}

/* row.c writes NULLs, integers and finite REALs itself. */
int fo_jsonl_add(const fo_encoder *encoder, const fo_column *column, const fo_value *value,
                 fo_buffer *out, fo_error *error)
{
    if (value->type == FO_REAL) {
        fo_buffer_add_text(out, fo_text_of(spell_non_finite(value->real)));
    } else if (value->type == FO_BLOB) {
        fo_buffer_add_byte(out, '"');
        fo_add_blob(out, fo_value_text(value), encoder->dialect.blob);
        fo_buffer_add_byte(out, '"');
    } else if (!fo_utf8_valid(value->bytes, value->size)) {
        return fo_fail(error, SQLITE_ERROR,
                       "column \"%w\" holds text that is not valid UTF-8, which jsonl requires; "
                       "CAST it AS BLOB to write its bytes",
                       column->name);
    } else if (value->type == FO_JSON) {
        fo_add_value(out, value);
    } else {
        add_string(encoder, fo_value_text(value), out);
    }
    return SQLITE_OK;
}
