/*
 * Savepoints. Each is a count of files and a place in the undo log. Files started since are simply
 * dropped; an older file is entered in the log the first time that it changes.
 */
#include "base/io.h"
#include "write/internal.h"

static fo_undo *undo_at(const fo_cache *cache, uint32_t link)
{
    return link > 0 ? &cache->undos[link - 1] : NULL;
}

/* Whether a savepoint can return to a stream without a record newer than `link`. */
static bool is_covered(const fo_savepoint *savepoint, const fo_stream *stream, uint32_t link)
{
    return stream->index >= savepoint->files || link > savepoint->undos;
}

static void change_epoch(fo_cache *cache)
{
    if (++cache->epoch != 0)
        return;
    for (size_t i = 0; i < cache->count; i++)
        fo_stream_of(cache->files[i])->epoch = 0;
    cache->epoch = 1;
}

int fo_undo_remember(fo_cache *cache, fo_stream *stream, fo_error *error)
{
    if (cache->depth > 0 &&
        !is_covered(&cache->savepoints[cache->depth - 1], stream, stream->undo)) {
        if (!fo_array_reserve(&cache->undos, &cache->undo_capacity, cache->undo_count,
                              sizeof(fo_undo)))
            return fo_fail_memory(error);
        cache->undos[cache->undo_count++] = (fo_undo){
            .stream = stream,
            .previous = stream->undo,
            .rows = stream->file.rows,
            .extent = stream->extent,
            .cut.length = fo_stream_length(stream),
        };
        stream->undo = (uint32_t)cache->undo_count;
    }
    stream->epoch = cache->epoch;
    return SQLITE_OK;
}

bool fo_undo_plan_cuts(const fo_cache *cache, fo_chunk *chunk)
{
    /* The records come newest first, so with falling lengths. */
    const fo_undo *newest = undo_at(cache, chunk->stream->undo);
    while (newest && newest->cut.length >= chunk->start + chunk->size)
        newest = undo_at(cache, newest->previous);
    size_t count = 0;
    const fo_undo *undo = newest;
    for (; undo && undo->cut.length >= chunk->start; undo = undo_at(cache, undo->previous))
        count++;
    if (count == 0)
        return true;
    if (!(chunk->cuts = fo_alloc(count * sizeof(fo_cut))))
        return false;
    chunk->cut_count = count;
    for (undo = newest; count > 0; undo = undo_at(cache, undo->previous))
        chunk->cuts[--count].length = undo->cut.length;
    return true;
}

void fo_undo_note_cuts(fo_cache *cache, const fo_chunk *chunk)
{
    size_t left = chunk->cut_count;
    fo_undo *undo = undo_at(cache, chunk->stream->undo);
    while (undo && left > 0) {
        const fo_cut *cut = &chunk->cuts[left - 1];
        if (cut->length > undo->cut.length) {
            left--;
            continue;
        }
        if (cut->length == undo->cut.length) {
            undo->cut = *cut;
            undo->cut_made = true;
        }
        undo = undo_at(cache, undo->previous);
    }
}

void fo_undo_note_extent(fo_cache *cache, const fo_stream *stream)
{
    fo_undo *undo = undo_at(cache, stream->undo);
    for (; undo && undo->cut.length > stream->sealed + stream->extent.start;
         undo = undo_at(cache, undo->previous))
        undo->extent = stream->extent;
}

int fo_cache_save(fo_cache *cache, size_t level, fo_error *error)
{
    if (!fo_array_reserve(&cache->savepoints, &cache->savepoint_capacity, level,
                          sizeof(fo_savepoint)))
        return fo_fail_memory(error);
    while (cache->depth <= level)
        cache->savepoints[cache->depth++] = (fo_savepoint){cache->count, cache->undo_count};
    change_epoch(cache);
    return SQLITE_OK;
}

void fo_cache_release(fo_cache *cache, size_t level)
{
    if (level >= cache->depth)
        return;
    /* The savepoint outside keeps the oldest record of each stream that it does not yet cover. */
    size_t first = cache->savepoints[level].undos;
    for (size_t i = cache->undo_count; i-- > first;)
        cache->undos[i].stream->undo = cache->undos[i].previous;
    size_t kept = first;
    for (size_t i = first; i < cache->undo_count && level > 0; i++) {
        fo_undo undo = cache->undos[i];
        if (is_covered(&cache->savepoints[level - 1], undo.stream, undo.stream->undo))
            continue;
        cache->undos[kept++] = undo;
        undo.stream->undo = (uint32_t)kept;
    }
    cache->undo_count = kept;
    cache->depth = level;
}

static void drop(fo_cache *cache, fo_stream *stream)
{
    char name[FO_FILE_NAME_SIZE];
    fo_seal_trim(cache, stream, 0);
    fo_cache_trim_pages(cache, stream, 0);
    if (stream->on_disk)
        fo_sys_unlink(cache->stage->fd, fo_stage_file_name(stream->file.number, name));
    fo_output_close(stream->file.output);
}

/* Only to give the space back early: finishing the file cuts it in any case. */
static void shorten_file(const fo_cache *cache, fo_stream *stream)
{
    char name[FO_FILE_NAME_SIZE];
    const fo_file *file = &stream->file;
    int fd = fo_io_open(cache->stage->fd, fo_stage_file_name(file->number, name), FO_OPEN_UPDATE);
    if (fd >= 0)
        fo_sys_truncate(fd, file->output->shape->preamble.size + file->stored);
    fo_io_release(&fd);
    stream->excess = true;
}

static void restore(fo_cache *cache, const fo_undo *undo)
{
    fo_stream *stream = undo->stream;
    uint64_t length = undo->cut.length;
    fo_seal_trim(cache, stream, length);
    if (length > stream->sealed + stream->spilled) {
        fo_cache_trim_pages(cache, stream, (size_t)(length - stream->sealed) - stream->spilled);
    } else {
        fo_cache_trim_pages(cache, stream, 0);
        if (length < stream->sealed) {
            /* Where the cut was never made, its chunk failed, and the file is no longer than this.
             */
            if (undo->cut_made) {
                stream->file.stored = undo->cut.stored;
                stream->file.sum = undo->cut.sum;
            }
            stream->sealed = length;
            shorten_file(cache, stream);
        }
        stream->tail = stream->spilled = (uint32_t)(length - stream->sealed);
        stream->extent = undo->extent;
    }
    stream->state = FO_STREAM_OPEN;
    stream->file.rows = undo->rows;
    stream->file.output->file = &stream->file;
    stream->undo = undo->previous;
}

/* On a full disk, the rows that are left need the room that the others took in the spill file. */
static void shrink_spill(fo_cache *cache)
{
    uint64_t end = 0;
    for (size_t i = 0; i < cache->count + cache->stalled; i++) {
        const fo_stream *stream = i < cache->count ? fo_stream_of(cache->files[i]) : NULL;
        const fo_chunk *chunk = stream ? NULL : &cache->chunks[i - cache->count];
        uint64_t reach = stream ? fo_spill_reach(stream->extent, stream->spilled)
                                : fo_spill_reach(chunk->extent, chunk->spilled);
        if (end < reach)
            end = reach;
    }
    fo_spill_shrink(&cache->spill, end);
}

void fo_cache_roll_back(fo_cache *cache, int level)
{
    if (level >= 0 && (size_t)level >= cache->depth)
        return;
    fo_savepoint target = level < 0 ? (fo_savepoint){0} : cache->savepoints[level];
    cache->depth = level < 0 ? 0 : (size_t)level + 1;
    if (cache->count == target.files && cache->undo_count == target.undos)
        return;

    fo_seal_drain(cache);
    const fo_stream *first_dropped = NULL;
    while (cache->count > target.files) {
        fo_stream *stream = fo_stream_of(cache->files[--cache->count]);
        drop(cache, stream);
        first_dropped = stream;
    }
    while (cache->undo_count > target.undos) {
        const fo_undo *undo = &cache->undos[--cache->undo_count];
        if (undo->stream->index < target.files)
            restore(cache, undo);
    }
    if (first_dropped)
        fo_arena_rewind(&cache->streams, first_dropped);
    if (cache->starved)
        shrink_spill(cache);
    change_epoch(cache);
}
