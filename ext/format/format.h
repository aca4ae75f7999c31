/*
 * Rows to bytes. An encoder is made for one format and one set of columns, and then turns any
 * number of rows into lines. It does not change once made, and calls SQLite only for memory.
 */
#ifndef FANOUT_FORMAT_FORMAT_H
#define FANOUT_FORMAT_FORMAT_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/value.h"

typedef enum fo_format {
    FO_FORMAT_TEXT,
    FO_FORMAT_RAW,
    FO_FORMAT_CSV,
    FO_FORMAT_TSV,
    FO_FORMAT_EXCEL,
    FO_FORMAT_JSONL,
    FO_FORMAT_COUNT
} fo_format;

typedef enum fo_quote { FO_QUOTE_MINIMAL, FO_QUOTE_ALL, FO_QUOTE_NONE } fo_quote;
typedef enum fo_blob { FO_BLOB_HEX, FO_BLOB_BASE64 } fo_blob;

/* The options that shape a line. A text whose `data` is NULL takes the format's default. */
typedef struct fo_dialect {
    bool header;
    fo_text separator;
    fo_text line_end;
    fo_text null;
    fo_quote quote;
    fo_blob blob;
} fo_dialect;

/* A column to write: its name, and its place among the values of a row. */
typedef struct fo_field {
    const char *name;
    size_t index;
} fo_field;

typedef struct fo_encoder fo_encoder;

/*
 * Fails, naming the option or column, if the format cannot write these fields, or could not be
 * read back in this dialect. Parts of the dialect that the format has no use for are ignored.
 * The dialect's texts and the fields' names must outlive the encoder.
 */
int fo_encoder_new(fo_format format, const fo_dialect *dialect, const fo_field *fields,
                   size_t count, fo_encoder **encoder, fo_error *error);
void fo_encoder_free(fo_encoder *encoder);

/* What a file starts with: the byte order mark and the header line, where it has them. */
fo_text fo_encoder_header(const fo_encoder *encoder);

/* What ends a line; empty for raw. */
fo_text fo_encoder_line_end(const fo_encoder *encoder);

/* True only if fo_encode_row could fail on this row for no reason but memory. */
bool fo_encoder_accepts(const fo_encoder *encoder, const fo_value *row);

/*
 * Appends one row to `out`, or fails, naming the column, and leaves out->size as it was. `out`
 * grows to little more than the row needs. FO_JSON values are for jsonl alone.
 */
int fo_encode_row(const fo_encoder *encoder, const fo_value *row, fo_buffer *out, fo_error *error);

#endif
