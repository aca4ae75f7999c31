#include "route/router.h"

#include "route/escape.h"

/* Routes take at most about this much memory. Each costs its key and this overhead. */
#define MOST_ROUTE_BYTES ((size_t)8 << 20)
#define ROUTE_OVERHEAD 64

/* With no room for more, remembering goes on while at least a quarter of such a sample hits. */
#define SAMPLE 8192

/* After this many names, it is worth a query to learn whether timestamps can share routes. */
#define NAMES_BEFORE_PERIODS 256
#define PERIOD_TAG 0x80

int fo_router_init(fo_router *router, sqlite3 *db, const fo_route_rules *rules, fo_error *error)
{
    *router = (fo_router){.rules = *rules};
    fo_map_init(&router->routes, sizeof(void *));
    if (rules->path && fo_expression_init(&router->path, db, rules->path, rules->columns,
                                          rules->column_count, error) != SQLITE_OK)
        return fo_error_context(error, "path = %.200s", rules->path);

    const fo_expression *path = &router->path;
    router->key_columns =
        fo_alloc((rules->partition_count + path->input_count) * sizeof(fo_key_column));
    if (!router->key_columns)
        return fo_fail_memory(error);
    for (size_t i = 0; i < rules->partition_count; i++)
        router->key_columns[router->key_count++].index = rules->partitions[i];
    for (size_t i = 0; i < path->input_count; i++) {
        fo_period period = fo_period_of(rules->path, rules->columns[path->inputs[i]]);
        router->key_columns[router->key_count++] = (fo_key_column){path->inputs[i], period};
        router->has_periods |= period.seconds > 0 && path->deterministic;
    }
    fo_router_forget(router);
    return SQLITE_OK;
}

void fo_router_forget(fo_router *router)
{
    fo_map_truncate(&router->routes, 0);
    router->remembers = !router->rules.path || router->path.deterministic;
    router->uses_periods = false;
    router->route_bytes = router->hits = router->misses = router->named = 0;
}

void fo_router_free(fo_router *router)
{
    fo_map_truncate(&router->routes, 0);
    fo_expression_free(&router->path);
    sqlite3_free(router->key_columns);
}

/* Each value is a word for its type and size, then its own words. Returns the key's size. */
static size_t make_key(fo_router *router, const fo_value *row)
{
    uint64_t *word = router->key;
    for (size_t i = 0; i < router->key_count; i++) {
        const fo_key_column *column = &router->key_columns[i];
        const fo_value *value = &row[column->index];
        fo_value reduced;
        uint64_t tag = value->type;
        if (router->uses_periods && column->period.seconds > 0) {
            reduced = *value;
            value = &reduced;
            tag |= fo_period_reduce(column->period, &reduced) ? PERIOD_TAG : 0;
        }
        bool has_bytes = value->type == FO_TEXT || value->type == FO_BLOB;
        size_t size = has_bytes ? value->size : 0;
        if (size / sizeof *word + 2 > (size_t)(router->key + FO_ROUTE_KEY_WORDS - word))
            return SIZE_MAX;
        *word++ = (uint64_t)size << 8 | tag;
        if (!has_bytes && value->type != FO_NULL)
            memcpy(word++, &value->integer, sizeof *word);
        for (size_t at = 0; at < size; at += sizeof *word)
            *word++ = fo_text_word((fo_text){value->bytes, size}, at);
    }
    return (size_t)(word - router->key) * sizeof *word;
}

static fo_text key_of(const fo_router *router)
{
    return (fo_text){(const char *)router->key, router->key_size};
}

void *fo_router_recall(fo_router *router, const fo_value *row)
{
    router->key_size = router->remembers ? make_key(router, row) : SIZE_MAX;
    if (router->key_size == SIZE_MAX)
        return NULL;
    void **route = fo_map_find(&router->routes, key_of(router));
    router->hits += route != NULL;
    return route ? *route : NULL;
}

void fo_router_remember(fo_router *router, void *destination)
{
    if (router->key_size == SIZE_MAX)
        return;
    if (router->route_bytes < MOST_ROUTE_BYTES) {
        void **route = fo_map_get(&router->routes, key_of(router), NULL);
        if (route)
            *route = destination;
        router->route_bytes += router->key_size + ROUTE_OVERHEAD;
        router->hits = 0;
    } else if (++router->misses + router->hits >= SAMPLE) {
        bool pays = router->hits * 4 >= router->hits + router->misses;
        if (!pays)
            fo_router_forget(router);
        router->remembers = pays;
        router->hits = router->misses = 0;
    }
}

int fo_router_name(fo_router *router, const fo_value *row, fo_buffer *name, fo_error *error)
{
    const fo_route_rules *rules = &router->rules;
    if (router->has_periods && ++router->named == NAMES_BEFORE_PERIODS &&
        fo_period_applies(router->path.db, &router->uses_periods, error) != SQLITE_OK)
        return error->code;
    fo_buffer_clear(name);
    for (size_t i = 0; i < rules->partition_count; i++) {
        size_t column = rules->partitions[i];
        int code = fo_escape_partition(name, rules->columns[column], &row[column], error);
        if (code != SQLITE_OK)
            return code;
        fo_buffer_add_byte(name, '/');
    }
    if (rules->path)
        return fo_expression_run(&router->path, row, name, error);
    fo_buffer_add_text(name, fo_text_of(rules->default_name));
    return SQLITE_OK;
}
