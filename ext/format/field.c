/* The parts that formats make their fields from. */
#include "base/number.h"
#include "format/encoder.h"

/* Text is escaped this much at a time, so that room for the worst case stays small. */
#define SEGMENT ((size_t)2048)

fo_piece fo_piece_since(const fo_encoder *encoder, size_t start)
{
    return (fo_piece){start, encoder->pieces.size - start};
}

fo_piece fo_piece_of(fo_encoder *encoder, fo_text text)
{
    size_t start = encoder->pieces.size;
    fo_buffer_add_text(&encoder->pieces, text);
    return fo_piece_since(encoder, start);
}

void fo_add_value(fo_buffer *out, const fo_value *value)
{
    if (value->type == FO_INTEGER || value->type == FO_REAL) {
        if (!fo_buffer_reserve(out, FO_NUMBER_ROOM))
            return;
        char *at = out->data + out->size;
        at = value->type == FO_INTEGER ? fo_write_integer(at, value->integer)
                                       : fo_write_real(at, value->real);
        out->size = (size_t)(at - out->data);
    } else if (value->type != FO_NULL) {
        fo_buffer_add_text(out, fo_value_text(value));
    }
}

static void put_hex(char *to, const unsigned char *from, size_t size)
{
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < size; i++) {
        unsigned byte = from[i];
        to[2 * i] = digits[byte >> 4];
        to[2 * i + 1] = digits[byte & 15];
    }
}

static inline void put_base64_group(char *to, const unsigned char *from)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t bits = (uint32_t)from[0] << 16 | (uint32_t)from[1] << 8 | from[2];
    to[0] = digits[bits >> 18];
    to[1] = digits[bits >> 12 & 63];
    to[2] = digits[bits >> 6 & 63];
    to[3] = digits[bits & 63];
}

static void put_base64(char *to, const unsigned char *from, size_t size)
{
    for (; size >= 3; size -= 3, from += 3, to += 4)
        put_base64_group(to, from);
    if (size > 0) {
        const unsigned char last[3] = {from[0], size == 2 ? from[1] : 0, 0};
        put_base64_group(to, last);
        to[size + 1] = '=';
        to[3] = '=';
    }
}

void fo_add_blob(fo_buffer *out, fo_text blob, fo_blob encoding)
{
    size_t size = encoding == FO_BLOB_HEX ? blob.size * 2 : (blob.size + 2) / 3 * 4;
    if (size == 0 || !fo_buffer_reserve(out, size))
        return;
    if (encoding == FO_BLOB_HEX)
        put_hex(out->data + out->size, (const unsigned char *)blob.data, blob.size);
    else
        put_base64(out->data + out->size, (const unsigned char *)blob.data, blob.size);
    out->size += size;
}

/* No branch depends on the bytes, so text that is dense with escapes is no slower than sparse. */
FO_ALWAYS_INLINE char *escape_bytes(char *to, const char *from, size_t size,
                                    const fo_escape *escapes)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < size; i++) {
        const fo_escape *escape = &escapes[(unsigned char)from[i]];
        size_t length = escape->size;
        memcpy(to, escape, sizeof *escape);
        to += length;
    }
    return to;
}

static char *escape_segment(char *to, const char *from, size_t size, const fo_encoder *encoder)
{
    bool json = encoder->style == FO_STYLE_JSON;
    for (; size >= FO_VECTOR_SIZE; size -= FO_VECTOR_SIZE, from += FO_VECTOR_SIZE) {
        fo_vector bytes = fo_vector_load(from);
        if (fo_marks_any(json ? fo_mark_json_escapes(bytes, fo_mark_control(bytes))
                              : fo_mark_byte(bytes, '"'))) {
            to = escape_bytes(to, from, FO_VECTOR_SIZE, encoder->escapes);
        } else {
            fo_vector_store(to, bytes);
            to += FO_VECTOR_SIZE;
        }
    }
    return escape_bytes(to, from, size, encoder->escapes);
}

void fo_add_escaped(fo_buffer *out, fo_text text, const fo_encoder *encoder)
{
    while (text.size > 0) {
        size_t size = text.size < SEGMENT ? text.size : SEGMENT;
        if (!fo_buffer_reserve(out, text.size - size + size * sizeof(fo_escape)))
            return;
        char *end = escape_segment(out->data + out->size, text.data, size, encoder);
        out->size = (size_t)(end - out->data);
        text = (fo_text){text.data + size, text.size - size};
    }
}
