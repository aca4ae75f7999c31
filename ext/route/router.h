/*
 * Row to name: the Hive directories, then `path` or the default name.
 *
 * When the name depends only on some columns, the router remembers where each combination of
 * their values went, for as long as that pays, and never past the transaction: date('now') passes
 * for deterministic.
 */
#ifndef FANOUT_ROUTE_ROUTER_H
#define FANOUT_ROUTE_ROUTER_H

#include "base/map.h"
#include "route/expression.h"
#include "route/period.h"

typedef struct fo_route_rules {
    const char *const *columns;
    size_t column_count;
    const size_t *partitions;
    size_t partition_count;
    const char *path; /* or NULL */
    const char *default_name;
} fo_route_rules;

#define FO_ROUTE_KEY_WORDS 64

typedef struct fo_key_column {
    size_t index;
    fo_period period;
} fo_key_column;

typedef struct fo_router {
    fo_route_rules rules; /* borrowed */
    fo_expression path;

    fo_key_column *key_columns;
    size_t key_count;
    bool remembers;
    bool has_periods;
    bool uses_periods;
    size_t named;  /* rows in this transaction that could not be recalled */
    fo_map routes; /* a pointer for each key */
    size_t route_bytes;
    size_t hits; /* since the last review */
    size_t misses;
    uint64_t key[FO_ROUTE_KEY_WORDS]; /* of the last row recalled */
    size_t key_size;                  /* in bytes; SIZE_MAX if it has none */
} fo_router;

/* Free the router whatever the result. */
int fo_router_init(fo_router *router, sqlite3 *db, const fo_route_rules *rules, fo_error *error);
void fo_router_free(fo_router *router);

/* What was remembered for rows like this one, or NULL. */
void *fo_router_recall(fo_router *router, const fo_value *row);

/* Replaces `name` with the row's name, unchecked. The application's code may run. */
int fo_router_name(fo_router *router, const fo_value *row, fo_buffer *name, fo_error *error);

/* Remembers, if it is worth it, the destination of the row that could not be recalled. */
void fo_router_remember(fo_router *router, void *destination);

void fo_router_forget(fo_router *router);

#endif
