#include "route/escape.h"

#include "base/lexer.h"
#include "base/utf8.h"

#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"

static void add_hex(fo_buffer *out, char byte)
{
    static const char digits[] = "0123456789ABCDEF";
    fo_buffer_add_byte(out, digits[(unsigned char)byte >> 4]);
    fo_buffer_add_byte(out, digits[byte & 0xf]);
}

/* Spaces and UTF-8 stay as they are: Spark would decode each escaped byte as a character. */
static void add_escaped(fo_buffer *out, fo_text text, bool first_too)
{
    for (size_t at = 0; at < text.size;) {
        uint32_t character;
        size_t size = fo_utf8_decode(text.data + at, text.size - at, &character);
        if (size == 0 || (at == 0 && first_too) || character < ' ' || character == 0x7f ||
            (size == 1 && strchr("\"#%'*/:=?\\{[]^", (int)character))) {
            fo_buffer_add_byte(out, '%');
            add_hex(out, text.data[at++]);
        } else {
            fo_buffer_add(out, text.data + at, size);
            at += size;
        }
    }
}

int fo_escape_partition(fo_buffer *out, const char *column, const fo_value *value, fo_error *error)
{
    char space[FO_NUMBER_ROOM];
    fo_text text = fo_value_as_text(value, space);
    add_escaped(out, fo_text_of(column), false);
    fo_buffer_add_byte(out, '=');
    if (value->type == FO_NULL) {
        fo_buffer_add_text(out, fo_text_of(HIVE_NULL));
    } else if (value->type == FO_BLOB) {
        for (size_t at = 0; at < text.size; at++)
            add_hex(out, text.data[at]);
    } else if (fo_text_equal(text, fo_text_of(HIVE_NULL))) {
        return fo_fail(error, SQLITE_ERROR,
                       "partition column '%s' holds the text " HIVE_NULL
                       ", which readers would take for NULL",
                       column);
    } else {
        /* DuckDB reads k=NULL as NULL, and k=%4EULL as text. */
        add_escaped(out, text, fo_text_is(text, "null"));
    }
    return SQLITE_OK;
}

void fo_escape_component(fo_buffer *out, const fo_value *value)
{
    char space[FO_NUMBER_ROOM];
    fo_text text = fo_value_as_text(value, space);
    if (value->type == FO_NULL)
        fo_buffer_add_text(out, fo_text_of("%NULL"));
    else if (text.size == 0)
        fo_buffer_add_byte(out, '%');
    else /* Readers skip names that start so, and ., .., _temporary and _SUCCESS are among them. */
        add_escaped(out, text, text.data[0] == '.' || text.data[0] == '_');
}
