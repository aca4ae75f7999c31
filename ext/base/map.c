#include "base/map.h"

#include "base/sqlite.h"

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

static uint32_t hash_of(const fo_map *map, fo_text key)
{
    uint64_t state = map->seed + key.size;
    uint64_t word = 0;
    if (key.size >= sizeof word) {
        for (size_t at = 0; at + sizeof word < key.size; at += sizeof word) {
            memcpy(&word, key.data + at, sizeof word);
            state = mix(state, word);
        }
        memcpy(&word, key.data + key.size - sizeof word, sizeof word);
    } else {
        for (size_t at = 0; at < key.size; at++)
            word = word << 8 | (unsigned char)key.data[at];
    }
    return (uint32_t)(mix(mix(state, word), map->seed) >> 32);
}

void fo_map_init(fo_map *map, size_t record_size)
{
    *map = (fo_map){.record_size = record_size};
    /* Keys come from data, which must not be able to choose its collisions. */
    sqlite3_randomness(sizeof map->seed, &map->seed);
}

/* The slot that holds the key, or the empty one where it belongs. */
static void **slot_of(const fo_map *map, fo_text key, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        void **slot = &map->slots[at & map->mask];
        if (!*slot || (label_of(*slot)->hash == hash && fo_text_equal(fo_map_key(*slot), key)))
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
    if (map->count * 2 < map->mask)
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
