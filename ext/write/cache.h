/*
 * The writer cache: one table's staged files for one transaction, in bounded memory and with no
 * descriptor held per file.
 *
 * The calling thread copies rows into pages. Full chunks go to a pool of threads, which touch
 * nothing but the staged files. A failed write keeps its rows and is tried again, so whatever
 * fails, the rows added before it can still be committed.
 *
 *     new; then start, add, save, release, roll_back and finish in any order; free
 */
#ifndef FANOUT_WRITE_CACHE_H
#define FANOUT_WRITE_CACHE_H

#include "write/chunk.h"
#include "write/flusher.h"

#define FO_LEAST_MEMORY 65536

typedef struct fo_cache_options {
    uint64_t memory;
    size_t threads;
    bool flushes; /* on a thread beyond those: write/flusher.h */
    int level;
    /* Asked now and then while finishing; its failure ends the wait. */
    int (*check)(void *context, fo_error *error);
    void *context;
} fo_cache_options;

/* How a stream stood when a savepoint first saw it change. */
typedef struct fo_undo {
    fo_stream *stream;
    uint32_t previous; /* the stream's `undo` before this one */
    bool cut_made;     /* `cut` has its output */
    uint64_t rows;
    fo_extent extent; /* the one that holds its last byte, once that is spilled */
    fo_cut cut;
} fo_undo;

typedef struct fo_savepoint {
    size_t files;
    size_t undos;
} fo_savepoint;

/* Outside this folder, read only the first three. */
typedef struct fo_cache {
    fo_file **files; /* in the order started */
    size_t count;
    size_t depth; /* open savepoints */

    uint32_t epoch; /* changes with the savepoints */
    size_t capacity;
    fo_arena streams;
    fo_stage *stage;
    fo_cache_options options;

    fo_pages pages;
    size_t page_limit;
    size_t held; /* pages in tails, as against chunks */
    fo_stream *oldest;
    fo_stream *newest;
    fo_spill spill;
    bool starved; /* a write has failed, so a rollback should give disk space back */

    fo_flusher flusher;
    fo_workshop shop;
    size_t threads;
    bool lends_thread;
    bool syncs_each; /* file, as the last finish found best */
    fo_chunk chunks[FO_POOL_JOBS];
    size_t next_chunk;
    size_t stalled; /* the first so many chunks have failed, and none is pending */

    fo_savepoint *savepoints;
    size_t savepoint_capacity;
    fo_undo *undos;
    size_t undo_count;
    size_t undo_capacity;
} fo_cache;

/* NULL when out of memory. The stage is opened when there is something to write. */
fo_cache *fo_cache_new(fo_stage *stage, const fo_cache_options *options);

/* Stops the threads and clears each output's `file`. The staged files go with the stage. */
void fo_cache_free(fo_cache *cache);

/* Starts a new file for `output`, after its current one, with `row` (NULL for none) or not at all.
 */
int fo_cache_start(fo_cache *cache, fo_output *output, const fo_text *row, fo_error *error);

/* The slow half of fo_cache_add. */
int fo_cache_add_slowly(fo_cache *cache, fo_stream *stream, fo_text row, fo_error *error);

/* Copies bytes to a stream that has room for them. */
static inline void fo_stream_put(fo_stream *stream, const char *bytes, size_t size)
{
    char *cursor = stream->cursor;
    stream->cursor += size;
    stream->room -= (uint32_t)size;
    stream->tail += (uint32_t)size;
    memcpy(cursor, bytes, size);
}

/* Adds all of a row to an output's current file, or none of it. */
static inline int fo_cache_add(fo_cache *cache, fo_file *file, fo_text row, fo_error *error)
{
    fo_stream *stream = fo_stream_of(file);
    if (row.size >= stream->room || stream->epoch != cache->epoch)
        return fo_cache_add_slowly(cache, stream, row, error);
    file->rows++;
    fo_stream_put(stream, row.data, row.size);
    return SQLITE_OK;
}

/*
 * Leaves one of its threads to the caller, until the next finish. It also opens the stage, after
 * which any one thread at a time may use the cache.
 */
int fo_cache_lend_thread(fo_cache *cache, fo_error *error);

/* Makes every staged file whole, and durable if the stage syncs. More rows may follow. */
int fo_cache_finish(fo_cache *cache, fo_error *error);

/* Opens the savepoints up to number `level`, in constant time. Those that are open stay as is. */
int fo_cache_save(fo_cache *cache, size_t level, fo_error *error);

/* Closes savepoint `level` and those inside it. */
void fo_cache_release(fo_cache *cache, size_t level);

/* Returns to savepoint `level`, which stays open; -1 is the start. Cannot fail. */
void fo_cache_roll_back(fo_cache *cache, int level);

#endif
