/*
 * A hash map from byte strings to records of one size. Records never move, know their keys, and
 * keep the order in which they were added. Only the newest can be taken out.
 */
#ifndef FANOUT_BASE_MAP_H
#define FANOUT_BASE_MAP_H

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"

typedef struct fo_map {
    void **records; /* in the order added */
    size_t count;

    size_t capacity;
    size_t record_size;
    void **slots;
    size_t mask;
    uint64_t seed;
    fo_arena arena;
} fo_map;

void fo_map_init(fo_map *map, size_t record_size);

/* The record with this key, or NULL. */
void *fo_map_find(const fo_map *map, fo_text key);

/* The same, but a missing one is added, zeroed, which `added` (may be NULL) reports. */
void *fo_map_get(fo_map *map, fo_text key, bool *added);

/* A record's key, which is followed by a NUL. */
fo_text fo_map_key(const void *record);

/* Keeps the first `count` records. With 0 it frees all memory, and the map can be used again. */
void fo_map_truncate(fo_map *map, size_t count);

#endif
