#include "base/map.h"

#include "base/sqlite.h"

#define SPARSE_SLOTS 16383

/* An allocation is the key, its NUL, padding, this label and then the record. */
typedef struct label {
    uint32_t hash;
    uint32_t size;
} label;

static size_t key_space(size_t size)
{
    return (size + 8) & ~(size_t)7;
}

static const label *label_of(const void *record)
{
    return (const label *)record - 1;
}

fo_text fo_map_key(const void *record)
{
    const label *tag = label_of(record);
    return (fo_text){(const char *)tag - key_space(tag->size), tag->size};
}

static uint64_t mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * 0x9e3779b97f4a7c15U;
    return state ^ state >> 29;
}

static inline uint32_t hash_of(const fo_map *map, fo_text key)
{
    uint64_t state = map->seed + key.size;
    for (size_t at = 0; at < key.size; at += sizeof state)
        state = mix(state, fo_text_word(key, at));
    return (uint32_t)(mix(state, map->seed) >> 32);
}

/* Word by word: a key has often just been stored that way, and wider loads would stall on it. */
static inline bool has_key(const void *record, fo_text key, uint32_t hash)
{
    fo_text own = fo_map_key(record);
    if (label_of(record)->hash != hash || own.size != key.size)
        return false;
    uint64_t difference = 0;
    for (size_t at = 0; at < key.size; at += sizeof difference)
        difference |= fo_text_word(own, at) ^ fo_text_word(key, at);
    return difference == 0;
}

void fo_map_init(fo_map *map, size_t record_size)
{
    *map = (fo_map){.record_size = record_size};
    /* Keys come from data, which must not be able to choose its collisions. */
    sqlite3_randomness(sizeof map->seed, &map->seed);
}

/* The slot that holds the key, or the empty one where it belongs. */
static inline void **slot_of(const fo_map *map, fo_text key, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        void **slot = &map->slots[at & map->mask];
        if (!*slot || has_key(*slot, key, hash))
            return slot;
    }
}

static void **slot_of_record(const fo_map *map, const void *record)
{
    return slot_of(map, fo_map_key(record), label_of(record)->hash);
}

void *fo_map_find(const fo_map *map, fo_text key)
{
    return map->count ? *slot_of(map, key, hash_of(map, key)) : NULL;
}

static bool make_room(fo_map *map)
{
    if (!fo_array_reserve(&map->records, &map->capacity, map->count, sizeof(void *)))
        return false;
    /* A second probe is a mispredicted branch, so the table is sparse for as long as it is small.
     */
    if (map->count * (map->mask < SPARSE_SLOTS ? 16 : 2) < map->mask)
        return true;
    size_t size = map->slots ? (map->mask + 1) * 2 : 128;
    void **slots = fo_alloc(size * sizeof(void *));
    if (!slots)
        return false;
    sqlite3_free(map->slots);
    map->slots = slots;
    map->mask = size - 1;
    /* In the order added, so that emptying the newest record's slot never breaks a probe. */
    for (size_t i = 0; i < map->count; i++)
        *slot_of_record(map, map->records[i]) = map->records[i];
    return true;
}

void *fo_map_get(fo_map *map, fo_text key, bool *added)
{
    if (!make_room(map))
        return NULL;
    uint32_t hash = hash_of(map, key);
    void **slot = slot_of(map, key, hash);
    if (added)
        *added = !*slot;
    if (*slot)
        return *slot;
    size_t space = key_space(key.size);
    char *start = fo_arena_alloc(&map->arena, space + sizeof(label) + map->record_size);
    if (!start)
        return NULL;
    if (key.size > 0)
        memcpy(start, key.data, key.size);
    label *tag = (label *)(start + space);
    *tag = (label){hash, (uint32_t)key.size};
    *slot = tag + 1;
    map->records[map->count++] = *slot;
    return *slot;
}

void fo_map_truncate(fo_map *map, size_t count)
{
    if (count == 0) {
        sqlite3_free(map->records);
        sqlite3_free(map->slots);
        fo_arena_rewind(&map->arena, NULL);
        *map = (fo_map){.record_size = map->record_size, .seed = map->seed};
    } else if (count < map->count) {
        while (map->count > count)
            *slot_of_record(map, map->records[--map->count]) = NULL;
        fo_arena_rewind(&map->arena, fo_map_key(map->records[count]).data);
    }
}
