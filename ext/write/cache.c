/* Rows into pages, and making room for them. */
#include "write/internal.h"

/* A row up to this long is copied in one step that cannot fail; a longer one takes several. */
#define STEP 16384

/* When memory is short, an uncompressed tail this long is worth a write of its own. */
#define WORTH_WRITING 32768

fo_cache *fo_cache_new(fo_stage *stage, const fo_cache_options *options)
{
    fo_cache *cache = fo_alloc(sizeof *cache);
    fo_pool *pool = cache ? fo_pool_new(fo_chunk_run, &cache->shop) : NULL;
    if (!pool) {
        sqlite3_free(cache);
        return NULL;
    }
    cache->stage = stage;
    cache->options = *options;
    cache->spill.fd = -1;
    cache->shop.stage = stage;
    cache->shop.spill = &cache->spill;
    cache->shop.pool = pool;
    cache->shop.level = options->level;
    return cache;
}

void fo_cache_free(fo_cache *cache)
{
    if (!cache)
        return;
    fo_pool_free(cache->shop.pool);
    fo_flusher_free(&cache->flusher);
    fo_workshop_clear(&cache->shop);
    for (size_t i = 0; i < FO_POOL_JOBS; i++)
        sqlite3_free(cache->chunks[i].cuts);
    for (size_t i = 0; i < cache->count; i++)
        fo_output_close(cache->files[i]->output);
    fo_spill_close(&cache->spill);
    fo_pages_free(&cache->pages);
    fo_arena_rewind(&cache->streams, NULL);
    sqlite3_free(cache->undos);
    sqlite3_free(cache->savepoints);
    sqlite3_free(cache->files);
    sqlite3_free(cache);
}

static size_t paged_bytes(const fo_stream *stream)
{
    return stream->tail - stream->spilled;
}

static void enlist(fo_cache *cache, fo_stream *stream)
{
    stream->older = cache->newest;
    stream->newer = NULL;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = stream;
    cache->newest = stream;
}

static void delist(fo_cache *cache, const fo_stream *stream)
{
    *(stream->older ? &stream->older->newer : &cache->oldest) = stream->newer;
    *(stream->newer ? &stream->newer->older : &cache->newest) = stream->older;
}

fo_chain fo_cache_detach_pages(fo_cache *cache, fo_stream *stream)
{
    fo_chain chain = stream->pages;
    if (chain.first)
        delist(cache, stream);
    cache->held -= fo_pages_for(paged_bytes(stream));
    stream->pages = (fo_chain){0};
    stream->tail = stream->spilled;
    stream->room = 0;
    return chain;
}

void fo_cache_trim_pages(fo_cache *cache, fo_stream *stream, size_t keep)
{
    size_t size = paged_bytes(stream);
    if (size > 0 && keep == 0)
        delist(cache, stream);
    cache->held -= fo_pages_for(size) - fo_pages_for(keep);
    fo_pages_give(&cache->pages, &stream->pages, size, keep);
    stream->tail = stream->spilled + (uint32_t)keep;
    stream->room = 0;
}

static int evict(fo_cache *cache, fo_stream *stream, fo_error *error)
{
    if (!stream->file.output->shape->codec->compress && stream->tail >= WORTH_WRITING)
        return fo_seal(cache, stream, FO_STREAM_OPEN, error);
    uint32_t tail = stream->tail;
    int code = fo_spill_add(&cache->spill, cache->stage, &stream->pages, paged_bytes(stream),
                            stream->spilled, &stream->extent, error);
    if (code != SQLITE_OK) {
        cache->starved = true;
        return code;
    }
    fo_undo_note_extent(cache, stream);
    fo_cache_trim_pages(cache, stream, 0);
    stream->spilled = stream->tail = tail;
    return SQLITE_OK;
}

/*
 * Finds `count` spare pages. Tails may hold seven eighths of the budget; the rest lets chunks be
 * written while rows keep coming. The tail that has held pages longest goes first.
 */
static int make_room(fo_cache *cache, size_t count, fo_error *error)
{
    fo_pages *pages = &cache->pages;
    int code = SQLITE_OK;
    while (code == SQLITE_OK && cache->held + count > cache->page_limit / 8 * 7)
        code = evict(cache, cache->oldest, error);
    while (code == SQLITE_OK && pages->spare_count < count) {
        if (pages->total >= cache->page_limit)
            code = fo_seal_wait(cache, error);
        else if (!fo_pages_grow(pages, cache->page_limit - pages->total))
            code = fo_fail_memory(error);
    }
    return code;
}

/* Points the cursor at the end of the tail, on a new page if the last is full. */
static void find_room(fo_cache *cache, fo_stream *stream, size_t chunk_size)
{
    size_t used = paged_bytes(stream) % FO_PAGE_BYTES;
    if (used == 0) {
        if (!stream->pages.first)
            enlist(cache, stream);
        fo_pages_take(&cache->pages, &stream->pages);
        cache->held++;
    }
    size_t room = FO_PAGE_BYTES - used;
    stream->cursor = stream->pages.last->data + used;
    stream->room = (uint32_t)(room < chunk_size - stream->tail ? room : chunk_size - stream->tail);
}

/* Adds up to STEP bytes, or fails and adds none. */
static int add_step(fo_cache *cache, fo_stream *stream, fo_text bytes, fo_error *error)
{
    size_t chunk_size = stream->file.output->shape->codec->chunk_size;
    int code = SQLITE_OK;
    if (stream->tail + bytes.size > chunk_size)
        code = fo_seal(cache, stream, FO_STREAM_OPEN, error);
    if (code == SQLITE_OK && bytes.size > stream->room)
        code = make_room(cache, fo_pages_for(bytes.size), error);
    while (code == SQLITE_OK && bytes.size > 0) {
        if (stream->room == 0)
            find_room(cache, stream, chunk_size);
        size_t size = bytes.size < stream->room ? bytes.size : stream->room;
        fo_stream_put(stream, bytes.data, size);
        stream->state = FO_STREAM_OPEN;
        bytes = (fo_text){bytes.data + size, bytes.size - size};
    }
    return code;
}

static int add_steps(fo_cache *cache, fo_stream *stream, fo_text row, fo_error *error)
{
    int code = stream->epoch == cache->epoch ? SQLITE_OK : fo_undo_remember(cache, stream, error);
    for (size_t done = 0; done < row.size && code == SQLITE_OK; done += STEP) {
        size_t size = row.size - done < STEP ? row.size - done : STEP;
        code = add_step(cache, stream, (fo_text){row.data + done, size}, error);
    }
    stream->file.rows += code == SQLITE_OK;
    return code;
}

/* Ends the savepoint that made several steps one. */
static int conclude(fo_cache *cache, size_t level, int code)
{
    if (code != SQLITE_OK)
        fo_cache_roll_back(cache, (int)level);
    fo_cache_release(cache, level);
    return code;
}

int fo_cache_add_slowly(fo_cache *cache, fo_stream *stream, fo_text row, fo_error *error)
{
    if (row.size <= STEP)
        return add_steps(cache, stream, row, error);
    /* Sealing first spares the chunk a cut at the savepoint. */
    size_t level = cache->depth;
    int code = SQLITE_OK;
    if (stream->tail > 0 && stream->tail + row.size > stream->file.output->shape->codec->chunk_size)
        code = fo_seal(cache, stream, FO_STREAM_OPEN, error);
    if (code == SQLITE_OK)
        code = fo_cache_save(cache, level, error);
    if (code == SQLITE_OK)
        code = add_steps(cache, stream, row, error);
    return conclude(cache, level, code);
}

static int start_stream(fo_cache *cache, fo_output *output, fo_error *error)
{
    if (output->file) {
        fo_stream *full = fo_stream_of(output->file);
        int code = fo_undo_remember(cache, full, error);
        if (code != SQLITE_OK || (code = fo_seal(cache, full, FO_STREAM_FINISHED, error)))
            return code;
    }
    fo_seal_admit(cache, output->shape);
    if (!fo_array_reserve(&cache->files, &cache->capacity, cache->count, sizeof(fo_file *)))
        return fo_fail_memory(error);
    fo_stream *stream = fo_arena_alloc(&cache->streams, sizeof *stream);
    if (!stream)
        return fo_fail_memory(error);
    stream->index = (uint32_t)cache->count;
    stream->epoch = cache->epoch;
    stream->file.output = output;
    stream->file.number = cache->stage->next_file++;
    output->file = cache->files[cache->count++] = &stream->file;
    return SQLITE_OK;
}

int fo_cache_start(fo_cache *cache, fo_output *output, const fo_text *row, fo_error *error)
{
    size_t level = cache->depth;
    int code = fo_cache_save(cache, level, error);
    if (code == SQLITE_OK)
        code = start_stream(cache, output, error);
    if (code == SQLITE_OK && row)
        code = add_steps(cache, fo_stream_of(output->file), *row, error);
    return conclude(cache, level, code);
}
