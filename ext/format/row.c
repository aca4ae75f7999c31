/*
 * The loop that every row passes through. Most values go out just as they are, perhaps between
 * quotes, and are written here while they are scanned. Any other goes to its format's own file.
 */
#include <math.h>

#include "base/number.h"
#include "base/utf8.h"
#include "format/encoder.h"

/* The bytes that keep a text from going out as it is. */
FO_ALWAYS_INLINE fo_marks mark_special(fo_vector bytes, const fo_encoder *encoder, fo_style style)
{
    if (style == FO_STYLE_JSON)
        return fo_mark_json_escapes(bytes, fo_mark_control_or_high(bytes));
    fo_marks quotes = fo_mark_byte(bytes, '"');
    if (style == FO_STYLE_QUOTED)
        return quotes;
    fo_marks breaks = fo_marks_join(fo_mark_byte(bytes, '\n'), fo_mark_byte(bytes, '\r'));
    fo_marks delimiters =
        fo_marks_join(fo_mark_equal(bytes, fo_vector_load(encoder->separator_bytes)),
                      fo_mark_equal(bytes, fo_vector_load(encoder->line_end_bytes)));
    return fo_marks_join(fo_marks_join(quotes, breaks), delimiters);
}

FO_ALWAYS_INLINE fo_marks copy_vector(char *to, const char *from, const fo_encoder *encoder,
                                      fo_style style)
{
    fo_vector bytes = fo_vector_load(from);
    fo_vector_store(to, bytes);
    return mark_special(bytes, encoder, style);
}

/* Copies a text that is not empty, unless it holds a special byte. */
FO_ALWAYS_INLINE bool copy_ordinary(char *to, fo_text text, const fo_encoder *encoder,
                                    fo_style style)
{
    const char *from = text.data;
    if (text.size < FO_VECTOR_SIZE)
        return !fo_marks_any(
            mark_special(fo_vector_copy_short(to, from, text.size), encoder, style));

    /* Three vectors, which may overlap, take up to 48 bytes with no branch on the length. */
    size_t last = text.size - FO_VECTOR_SIZE;
    size_t second = last < FO_VECTOR_SIZE ? last : FO_VECTOR_SIZE;
    fo_marks marks = copy_vector(to, from, encoder, style);
    marks = fo_marks_join(marks, copy_vector(to + second, from + second, encoder, style));
    marks = fo_marks_join(marks, copy_vector(to + last, from + last, encoder, style));
    for (size_t i = 2 * FO_VECTOR_SIZE; i < last && !fo_marks_any(marks); i += FO_VECTOR_SIZE)
        marks = copy_vector(to + i, from + i, encoder, style);
    return !fo_marks_any(marks);
}

FO_ALWAYS_INLINE char *put_quote(char *at, bool wanted)
{
    if (wanted)
        *at++ = '"';
    return at;
}

/* Returns the end of the field, or NULL to leave it to the format. */
FO_ALWAYS_INLINE char *put_text(char *at, fo_text text, const fo_encoder *encoder, fo_style style)
{
    if (text.size == 0) {
        bool quotes = style != FO_STYLE_BARE || encoder->dialect.quote != FO_QUOTE_NONE;
        return quotes ? put_quote(put_quote(at, true), true) : NULL;
    }
    if (style != FO_STYLE_JSON && encoder->check_first_byte[(unsigned char)text.data[0]])
        return NULL;
    if (style == FO_STYLE_BARE) {
        if (copy_ordinary(at, text, encoder, FO_STYLE_BARE))
            return at + text.size;
        if (!encoder->delimiter_byte_needs_quotes)
            return NULL;
        style = FO_STYLE_QUOTED;
    }
    at = put_quote(at, true);
    return copy_ordinary(at, text, encoder, style) ? put_quote(at + text.size, true) : NULL;
}

FO_ALWAYS_INLINE char *put_piece(char *at, const char *pieces, fo_piece piece)
{
    const char *from = pieces + piece.offset;
    fo_vector_store(at, fo_vector_load(from));
    if (__builtin_expect(piece.size > FO_VECTOR_SIZE, 0)) {
        for (size_t i = FO_VECTOR_SIZE; i < piece.size; i += FO_VECTOR_SIZE)
            fo_vector_store(at + i, fo_vector_load(from + i));
    }
    return at + piece.size;
}

/* Writes a value into the room at `at`. Returns its end, or NULL to leave it to the format. */
FO_ALWAYS_INLINE char *put_value(char *at, const fo_value *value, const fo_buffer *out,
                                 const fo_encoder *encoder, fo_style style)
{
    bool json = style == FO_STYLE_JSON;
    bool quoted = style == FO_STYLE_QUOTED;
    bool numbers = style != FO_STYLE_BARE || !encoder->check_numbers;
    if (value->type == FO_INTEGER && numbers)
        return put_quote(fo_write_integer(put_quote(at, quoted), value->integer), quoted);
    if (value->type == FO_TEXT) {
        size_t left = (size_t)(out->data + out->capacity - at);
        if (left < value->size + encoder->room)
            return NULL;
        return put_text(at, fo_value_text(value), encoder, style);
    }
    if (value->type == FO_REAL && numbers && (!json || isfinite(value->real)))
        return put_quote(fo_write_real(put_quote(at, quoted), value->real), quoted);
    if (value->type == FO_NULL && (json || !encoder->check_nulls))
        return put_piece(at, encoder->pieces.data, encoder->null);
    return NULL;
}

/* Has the format append a value, and makes room for the rest of the row again. */
static int add_by_format(const fo_encoder *encoder, const fo_column *column, const fo_value *value,
                         fo_buffer *out, fo_error *error)
{
    /* With some to spare, or a few escapes in a huge text would grow the buffer by half again. */
    if (value->type == FO_TEXT &&
        !fo_buffer_reserve(out, value->size + value->size / 128 + 2 * encoder->room))
        return fo_fail_memory(error);
    int rc = encoder->style == FO_STYLE_JSON ? fo_jsonl_add(encoder, column, value, out, error)
                                             : fo_delimited_add(encoder, column, value, out, error);
    if (rc == SQLITE_OK && (out->failed || !fo_buffer_reserve(out, encoder->room)))
        return fo_fail_memory(error);
    return rc;
}

FO_ALWAYS_INLINE int add_row(const fo_encoder *encoder, const fo_value *row, fo_buffer *out,
                             fo_error *error, fo_style style)
{
    if (!fo_buffer_reserve(out, encoder->room))
        return fo_fail_memory(error);
    char *at = out->data + out->size;
    const fo_column *stop = encoder->columns + encoder->count;
    for (const fo_column *column = encoder->columns; column < stop; column++) {
        const fo_value *value = &row[column->index];
        at = put_piece(at, encoder->pieces.data, column->lead);
        char *end = put_value(at, value, out, encoder, style);
        if (__builtin_expect(end == NULL, 0)) {
            out->size = (size_t)(at - out->data);
            int rc = add_by_format(encoder, column, value, out, error);
            if (rc != SQLITE_OK)
                return rc;
            end = out->data + out->size;
        }
        at = end;
    }
    at = put_piece(at, encoder->pieces.data, encoder->end);
    out->size = (size_t)(at - out->data);
    return SQLITE_OK;
}

/* Nearly all text is ASCII, which is quicker to recognize than to validate. */
static bool is_utf8(fo_text text)
{
    uint64_t bits = 0;
    for (size_t at = 0; at < text.size; at += sizeof bits)
        bits |= fo_text_word(text, at);
    return (bits & 0x8080808080808080) == 0 || fo_utf8_valid(text.data, text.size);
}

bool fo_encoder_accepts(const fo_encoder *encoder, const fo_value *row)
{
    if (encoder->style != FO_STYLE_JSON)
        return encoder->style == FO_STYLE_PLAIN || encoder->dialect.quote != FO_QUOTE_NONE;
    for (size_t i = 0; i < encoder->count; i++) {
        const fo_value *value = &row[encoder->columns[i].index];
        if ((value->type == FO_TEXT || value->type == FO_JSON) && !is_utf8(fo_value_text(value)))
            return false;
    }
    return true;
}

int fo_encode_row(const fo_encoder *encoder, const fo_value *row, fo_buffer *out, fo_error *error)
{
    size_t start = out->size;
    int rc;
    if (encoder->style == FO_STYLE_BARE) {
        rc = add_row(encoder, row, out, error, FO_STYLE_BARE);
    } else if (encoder->style == FO_STYLE_JSON) {
        rc = add_row(encoder, row, out, error, FO_STYLE_JSON);
    } else if (encoder->style == FO_STYLE_QUOTED) {
        rc = add_row(encoder, row, out, error, FO_STYLE_QUOTED);
    } else {
        fo_plain_add_row(encoder, row, out);
        rc = out->failed ? fo_fail_memory(error) : SQLITE_OK;
    }
    if (rc != SQLITE_OK) {
        out->size = start;
        out->failed = false;
    }
    return rc;
}
