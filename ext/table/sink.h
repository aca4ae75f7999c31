/*
 * The second half of a row's way, for one table and one transaction: encode it, choose the file,
 * and add it to the cache.
 *
 * That needs nothing of the connection. So in a long run of rows the sink only copies each into a
 * parcel, and one background thread does the rest, and has the cache while it does. A row that
 * could be refused for what it holds is never passed on. If the disk or memory fails, the parcels
 * keep their rows, the failure meets a later call, and the call after that tries again.
 */
#ifndef FANOUT_TABLE_SINK_H
#define FANOUT_TABLE_SINK_H

#include "table/definition.h"
#include "write/cache.h"

/* A format and a codec. Every output's `shape` is one of these. */
typedef struct fo_layout {
    fo_shape shape;
    fo_format format;
    fo_encoder *encoder;
    bool embeds_json;
    fo_buffer preamble;
    struct fo_layout *next;
} fo_layout;

typedef struct fo_sink fo_sink;

/* NULL when out of memory. */
fo_sink *fo_sink_new(const fo_definition *definition, fo_stage *stage, sqlite3 *db);
void fo_sink_free(fo_sink *sink);

/* Adds all of a row, or none of it. */
int fo_sink_add(fo_sink *sink, fo_output *output, const fo_value *row, fo_error *error);

/* The cache, once no other thread has it. It may lack rows that a failure has held up. */
fo_cache *fo_sink_cache(fo_sink *sink);

/* As in write/cache.h, but none can fail: a savepoint reaches the cache with the next row. */
size_t fo_sink_depth(const fo_sink *sink);
void fo_sink_save(fo_sink *sink, size_t level);
void fo_sink_release(fo_sink *sink, size_t level);
void fo_sink_roll_back(fo_sink *sink, int level);

/* Gets every row into the cache. */
int fo_sink_flush(fo_sink *sink, fo_error *error);

/* The bytes encoded and the files started, which may lag a little behind the rows. */
typedef struct fo_tally {
    uint64_t bytes;
    size_t files;
} fo_tally;

fo_tally fo_sink_tally(const fo_sink *sink);

#endif
