/* Rows packed for another thread: each is its output, then its values, which own their bytes. */
#ifndef FANOUT_TABLE_PARCEL_H
#define FANOUT_TABLE_PARCEL_H

#include "base/value.h"
#include "write/pages.h"

/* A value is a word of its type and size, then its number or its bytes. */
#define FO_PARCEL_TYPE_BITS 4

/* Each side asks this far ahead for the lines that the other core had last. */
#define FO_PARCEL_AHEAD 1024
#define FO_PARCEL_LINES 4

static inline bool fo_parcel_has_bytes(fo_type type)
{
    return type != FO_INTEGER && type != FO_REAL && type != FO_NULL;
}

/* Returns the end of the packed row, or NULL if it does not fit before `end`. */
static inline char *fo_parcel_pack(char *at, const char *end, const void *output,
                                   const fo_value *row, size_t count)
{
    size_t fixed = sizeof output + count * (sizeof(uint32_t) + sizeof(int64_t));
    if ((size_t)(end - at) < fixed)
        return NULL;
    size_t spare = (size_t)(end - at) - fixed;
    memcpy(at, &output, sizeof output);
    at += sizeof output;
    for (const fo_value *value = row; value < row + count; value++) {
        uint32_t word = value->type;
        char *body = at + sizeof word;
        size_t size = sizeof value->integer;
        if (fo_parcel_has_bytes(value->type)) {
            if ((size = value->size) > spare)
                return NULL;
            spare -= size;
            word |= value->size << FO_PARCEL_TYPE_BITS;
            memcpy(body, value->bytes, size);
        } else {
            memcpy(body, &value->integer, sizeof value->integer);
        }
        memcpy(at, &word, sizeof word);
        at = body + size;
    }
    for (size_t line = 0; line < FO_PARCEL_LINES; line++)
        fo_prefetch_for_write(at + FO_PARCEL_AHEAD + line * FO_CACHE_LINE);
    return at;
}

static inline const char *fo_parcel_unpack(const char *at, void *output, fo_value *row,
                                           size_t count)
{
    for (size_t line = 0; line < FO_PARCEL_LINES; line++)
        __builtin_prefetch(at + FO_PARCEL_AHEAD + line * FO_CACHE_LINE);
    memcpy(output, at, sizeof(void *));
    at += sizeof(void *);
    for (fo_value *value = row; value < row + count; value++) {
        uint32_t word;
        memcpy(&word, at, sizeof word);
        at += sizeof word;
        value->type = (fo_type)(word % (1U << FO_PARCEL_TYPE_BITS));
        value->size = word >> FO_PARCEL_TYPE_BITS;
        if (fo_parcel_has_bytes(value->type)) {
            value->bytes = at;
            at += value->size;
        } else {
            memcpy(&value->integer, at, sizeof value->integer);
            at += sizeof value->integer;
        }
    }
    return at;
}

#endif
