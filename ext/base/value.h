/* One column of a row, taken out of SQLite so that the layers below need not call it. */
#ifndef FANOUT_BASE_VALUE_H
#define FANOUT_BASE_VALUE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/number.h"
#include "base/sqlite.h"

typedef enum fo_type {
    FO_INTEGER = SQLITE_INTEGER,
    FO_REAL = SQLITE_FLOAT,
    FO_TEXT = SQLITE_TEXT,
    FO_BLOB = SQLITE_BLOB,
    FO_NULL = SQLITE_NULL,
    FO_JSON /* text that SQLite's json() has checked and minified */
} fo_type;

typedef struct fo_value {
    fo_type type;
    uint32_t size; /* of `bytes` */
    union {
        int64_t integer;
        double real;
        const char *bytes; /* borrowed, never NULL; text is UTF-8, unchecked, and may hold NULs */
    };
} fo_value;

/* Reads `source`, which must outlive `value`. False when out of memory. */
static inline bool fo_value_read(fo_value *value, sqlite3_value *source)
{
    /* The type comes first: in a UTF-16 database the accessors convert what they are given. */
    value->type = (fo_type)sqlite3_value_type(source);
    if (value->type == FO_INTEGER) {
        value->integer = sqlite3_value_int64(source);
    } else if (value->type == FO_TEXT) {
        value->bytes = (const char *)sqlite3_value_text(source);
        value->size = (uint32_t)sqlite3_value_bytes(source);
        return value->bytes != NULL;
    } else if (value->type == FO_REAL) {
        value->real = sqlite3_value_double(source);
    } else if (value->type == FO_BLOB) {
        value->size = (uint32_t)sqlite3_value_bytes(source);
        value->bytes = value->size ? sqlite3_value_blob(source) : "";
        return value->bytes != NULL;
    }
    return true;
}

/* A value's bytes, or a number as we write it, in `space`. NULL is empty. */
static inline fo_text fo_value_as_text(const fo_value *value, char space[FO_NUMBER_ROOM])
{
    if (value->type == FO_INTEGER)
        return (fo_text){space, (size_t)(fo_write_integer(space, value->integer) - space)};
    if (value->type == FO_REAL)
        return (fo_text){space, (size_t)(fo_write_real(space, value->real) - space)};
    return value->type == FO_NULL ? fo_text_of("") : (fo_text){value->bytes, value->size};
}

#endif
