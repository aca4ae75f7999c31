/* A stack of small allocations that never move and have no overhead each. Zeroed, it is empty. */
#ifndef FANOUT_BASE_ARENA_H
#define FANOUT_BASE_ARENA_H

#include <stddef.h>

typedef struct fo_arena {
    struct fo_arena_block *top;
    size_t used; /* bytes of the top block */
} fo_arena;

/* Zeroed memory, aligned to 8, or NULL. */
void *fo_arena_alloc(fo_arena *arena, size_t size);

/* Frees `allocation` and all that came after it. NULL frees everything. */
void fo_arena_rewind(fo_arena *arena, const void *allocation);

#endif
