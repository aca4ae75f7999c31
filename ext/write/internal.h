/* What the parts of the writer cache share. */
#ifndef FANOUT_WRITE_INTERNAL_H
#define FANOUT_WRITE_INTERNAL_H

#include "write/cache.h"

static inline void fo_output_close(fo_output *output)
{
    output->file = NULL;
    output->admitted = output->extends = false;
}

/* cache.c: cuts a tail to its first `keep` bytes in pages, and makes the next row find its place.
 */
void fo_cache_trim_pages(fo_cache *cache, fo_stream *stream, size_t keep);

/* cache.c: takes a stream's pages out of its tail, for a chunk. */
fo_chain fo_cache_detach_pages(fo_cache *cache, fo_stream *stream);

/* seal.c */

/* Makes the kits, the thread count and the page limit fit files of this shape too. */
void fo_seal_admit(fo_cache *cache, const fo_shape *shape);

/* Hands the stream's tail over as a chunk, which takes the file to `goal`. */
int fo_seal(fo_cache *cache, fo_stream *stream, fo_stream_state goal, fo_error *error);

/* Waits for the oldest chunk, of which there must be one, pending or stalled. */
int fo_seal_wait(fo_cache *cache, fo_error *error);

/* Waits for all pending chunks. Those that fail are stalled. */
void fo_seal_drain(fo_cache *cache);

/* Makes the stalled chunks of a stream end at `length`; those of a dropped stream, at 0. */
void fo_seal_trim(fo_cache *cache, const fo_stream *stream, uint64_t length);

/* undo.c */

/* Gets a stream ready to change under the innermost savepoint. */
int fo_undo_remember(fo_cache *cache, fo_stream *stream, fo_error *error);

/* Gives a chunk a cut for each savepoint that may return to it. False when out of memory. */
bool fo_undo_plan_cuts(const fo_cache *cache, fo_chunk *chunk);

/* Tells the savepoints of a written chunk's cuts, and of a stream's newest extent. */
void fo_undo_note_cuts(fo_cache *cache, const fo_chunk *chunk);
void fo_undo_note_extent(fo_cache *cache, const fo_stream *stream);

#endif
