/*
 * The inside of an encoder, for this folder alone.
 *
 * encoder.c makes one, with the help of a format's `prepare`. row.c walks a row and writes the
 * values that go out unchanged; every other value it hands to the format's own file, which holds
 * the rules. Functions here that append report a failed allocation through out->failed.
 */
#ifndef FANOUT_FORMAT_ENCODER_H
#define FANOUT_FORMAT_ENCODER_H

#include "format/format.h"
#include "format/vector.h"

/* How row.c writes a row. */
typedef enum fo_style {
    FO_STYLE_PLAIN,  /* text and raw */
    FO_STYLE_BARE,   /* delimited, with quotes where they are needed or nowhere */
    FO_STYLE_QUOTED, /* delimited, with quotes everywhere */
    FO_STYLE_JSON
} fo_style;

/* Fixed text, within the encoder's `pieces`. A whole vector may be read past its end. */
typedef struct fo_piece {
    size_t offset;
    size_t size;
} fo_piece;

typedef struct fo_column {
    size_t index;
    fo_piece lead; /* what comes before the value: a separator, or a key */
    const char *name;
} fo_column;

/* What a byte becomes between quotes. */
typedef struct fo_escape {
    char text[7];
    unsigned char size;
} fo_escape;

struct fo_encoder {
    fo_format format;
    fo_style style;
    fo_dialect dialect; /* with the defaults filled in */
    fo_buffer header;
    fo_buffer pieces;
    fo_piece null;
    fo_piece end;
    size_t room; /* enough for a row, but for the bytes of its texts and BLOBs */

    /* What a format tells row.c, so that it knows which values need no closer look. */
    bool check_numbers;
    bool check_nulls;
    bool check_first_byte[256];
    bool delimiter_byte_needs_quotes;     /* finding one of these, CR, LF or a quote settles it: */
    char separator_bytes[FO_VECTOR_SIZE]; /* the separator's first byte, repeated */
    char line_end_bytes[FO_VECTOR_SIZE];

    fo_escape escapes[256];
    size_t count;
    fo_column columns[];
};

static inline fo_text fo_value_text(const fo_value *value)
{
    return (fo_text){value->bytes, value->size};
}

/* The bytes that a JSON string escapes. */
static inline fo_marks fo_mark_json_escapes(fo_vector bytes, fo_marks controls)
{
    return fo_marks_join(controls,
                         fo_marks_join(fo_mark_byte(bytes, '"'), fo_mark_byte(bytes, '\\')));
}

/* field.c: the parts that formats make their fields from. */

/* Ends the piece that has been appended to encoder->pieces since it had the size `start`. */
fo_piece fo_piece_since(const fo_encoder *encoder, size_t start);
fo_piece fo_piece_of(fo_encoder *encoder, fo_text text);

/* A number as text, or the bytes of a text or BLOB; nothing for NULL. */
void fo_add_value(fo_buffer *out, const fo_value *value);
void fo_add_blob(fo_buffer *out, fo_text blob, fo_blob encoding);

/* Appends `text` with encoder->escapes applied. The quotes around it are the caller's. */
void fo_add_escaped(fo_buffer *out, fo_text text, const fo_encoder *encoder);

/* plain.c: text and raw. */
int fo_plain_prepare(fo_encoder *encoder, fo_error *error);
void fo_plain_add_row(const fo_encoder *encoder, const fo_value *row, fo_buffer *out);

/* delimited.c: csv, tsv and excel. */
int fo_delimited_prepare(fo_encoder *encoder, fo_error *error);
int fo_delimited_add(const fo_encoder *encoder, const fo_column *column, const fo_value *value,
                     fo_buffer *out, fo_error *error);

/* jsonl.c */
int fo_jsonl_prepare(fo_encoder *encoder, fo_error *error);
int fo_jsonl_add(const fo_encoder *encoder, const fo_column *column, const fo_value *value,
                 fo_buffer *out, fo_error *error);

#endif
