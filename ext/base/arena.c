#include "base/arena.h"

#include <stdint.h>
#include <string.h>

#include "base/sqlite.h"

#define FIRST_BLOCK 2048
#define LARGEST_BLOCK ((size_t)256 * 1024)

typedef struct fo_arena_block {
    struct fo_arena_block *below;
    uint64_t size;
    char data[];
} block;

void *fo_arena_alloc(fo_arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (!arena->top || arena->top->size - arena->used < size) {
        size_t capacity = arena->top ? (size_t)arena->top->size * 2 : FIRST_BLOCK;
        if (capacity > LARGEST_BLOCK)
            capacity = LARGEST_BLOCK;
        if (capacity < size)
            capacity = size;
        block *top = sqlite3_malloc64(sizeof *top + capacity);
        if (!top)
            return NULL;
        top->below = arena->top;
        top->size = capacity;
        *arena = (fo_arena){top, 0};
    }
    char *allocation = arena->top->data + arena->used;
    arena->used += size;
    return memset(allocation, 0, size);
}

void fo_arena_rewind(fo_arena *arena, const void *allocation)
{
    while (arena->top) {
        block *top = arena->top;
        uintptr_t offset = (uintptr_t)allocation - (uintptr_t)top->data;
        if (offset < top->size) {
            arena->used = offset;
            return;
        }
        arena->top = top->below;
        sqlite3_free(top);
    }
}
