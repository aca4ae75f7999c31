/*
 * Byte strings: fo_text borrows, fo_buffer owns and grows.
 *
 * A zeroed fo_buffer is empty. A failed allocation sets `failed`, which stays set until
 * fo_buffer_clear, so a run of appends needs one check at its end.
 */
#ifndef FANOUT_BASE_BUFFER_H
#define FANOUT_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define FO_COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef struct fo_text {
    const char *data;
    size_t size;
} fo_text;

typedef struct fo_buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
} fo_buffer;

static inline fo_text fo_text_of(const char *string)
{
    return (fo_text){string, strlen(string)};
}

static inline bool fo_text_equal(fo_text a, fo_text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/*
 * The eight bytes at `at`, which is within the text. Nothing outside it is read, so the last word
 * may overlap the one before. Texts of one size have the same words only if they are equal.
 */
static inline uint64_t fo_text_word(fo_text text, size_t at)
{
    uint64_t word = 0;
    if (text.size >= sizeof word) {
        size_t last = text.size - sizeof word;
        memcpy(&word, text.data + (at < last ? at : last), sizeof word);
    } else {
        for (size_t i = 0; i < text.size; i++)
            word = word << 8 | (unsigned char)text.data[i];
    }
    return word;
}

/* The slow half of fo_buffer_reserve. */
bool fo_buffer_grow(fo_buffer *buffer, size_t extra);

/* Makes room for `extra` more bytes at data + size. */
static inline bool fo_buffer_reserve(fo_buffer *buffer, size_t extra)
{
    return buffer->capacity - buffer->size >= extra || fo_buffer_grow(buffer, extra);
}

static inline void fo_buffer_add(fo_buffer *buffer, const void *data, size_t size)
{
    if (size > 0 && fo_buffer_reserve(buffer, size)) {
        memcpy(buffer->data + buffer->size, data, size);
        buffer->size += size;
    }
}

static inline void fo_buffer_add_byte(fo_buffer *buffer, char byte)
{
    fo_buffer_add(buffer, &byte, 1);
}

static inline void fo_buffer_add_text(fo_buffer *buffer, fo_text text)
{
    fo_buffer_add(buffer, text.data, text.size);
}

static inline fo_text fo_buffer_text(const fo_buffer *buffer)
{
    return (fo_text){buffer->data, buffer->size};
}

static inline void fo_buffer_clear(fo_buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

/* Appends with the formats of sqlite3_mprintf. */
void fo_buffer_printf(fo_buffer *buffer, const char *format, ...);

/* The contents with a NUL after them, or NULL if the buffer has failed. */
char *fo_buffer_string(fo_buffer *buffer);

void fo_buffer_free(fo_buffer *buffer);

/* Zeroed memory for sqlite3_free, or NULL. */
void *fo_alloc(size_t size);

/* Makes room for item number `count` in the array that `items` (a pointer to a pointer) names. */
bool fo_array_reserve(void *items, size_t *capacity, size_t count, size_t item_size);

#endif
