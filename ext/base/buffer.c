#include "base/buffer.h"

#include <stdarg.h>

#include "base/sqlite.h"

/* The largest request that sqlite3_realloc64 grants. */
#define MOST_BYTES ((size_t)0x7ffffe00)

bool fo_buffer_grow(fo_buffer *buffer, size_t extra)
{
    if (buffer->failed || extra > MOST_BYTES - buffer->size) {
        buffer->failed = true;
        return false;
    }
    size_t capacity = buffer->capacity + buffer->capacity / 2 + 64;
    if (capacity > MOST_BYTES)
        capacity = MOST_BYTES;
    if (capacity < buffer->size + extra)
        capacity = buffer->size + extra;
    char *data = sqlite3_realloc64(buffer->data, capacity);
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void fo_buffer_printf(fo_buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = sqlite3_vmprintf(format, args);
    va_end(args);
    if (text)
        fo_buffer_add_text(buffer, fo_text_of(text));
    else
        buffer->failed = true;
    sqlite3_free(text);
}

char *fo_buffer_string(fo_buffer *buffer)
{
    if (buffer->failed || !fo_buffer_reserve(buffer, 1))
        return NULL;
    buffer->data[buffer->size] = '\0';
    return buffer->data;
}

void fo_buffer_free(fo_buffer *buffer)
{
    sqlite3_free(buffer->data);
    *buffer = (fo_buffer){0};
}

void *fo_alloc(size_t size)
{
    void *memory = sqlite3_malloc64(size ? size : 1);
    return memory ? memset(memory, 0, size) : NULL;
}

bool fo_array_reserve(void *items, size_t *capacity, size_t count, size_t item_size)
{
    if (count < *capacity)
        return true;
    size_t wanted = count + count / 2 + 8;
    void *array;
    memcpy(&array, items, sizeof array);
    array = sqlite3_realloc64(array, (sqlite3_uint64)wanted * item_size);
    if (!array)
        return false;
    memcpy(items, &array, sizeof array);
    *capacity = wanted;
    return true;
}
