/* Tails into chunks: handing them to the pool, taking them back, and holding on to the failed. */
#include <errno.h>

#include "base/path.h"
#include "base/sys.h"
#include "commit/append.h"
#include "write/internal.h"

/* Kits up to this size in all are not charged to `memory`, so any codec runs on any budget. */
#define FREE_KIT_MEMORY ((uint64_t)18 << 20)

#define DISK_BLOCK 4096
#define WRITE_BACK_BLOCK ((uint64_t)1 << 20)

#define CHECK_INTERVAL 50000 /* microseconds */

static void retire(fo_cache *cache, fo_chunk *chunk)
{
    fo_pages_give(&cache->pages, &chunk->pages, chunk->paged, 0);
    sqlite3_free(chunk->cuts);
    chunk->cuts = NULL;
}

/* Collects the rest of the pending chunks, after `first` (may be NULL), and stalls the failed. */
static void collect_all(fo_cache *cache, fo_chunk *first)
{
    fo_chunk failed[FO_POOL_JOBS];
    size_t count = 0;
    for (fo_chunk *chunk = first;
         chunk || (chunk = (fo_chunk *)fo_pool_collect(cache->shop.pool, FO_HELP)); chunk = NULL) {
        if (chunk->job.status == 0) {
            fo_undo_note_cuts(cache, chunk);
            retire(cache, chunk);
        } else {
            failed[count++] = *chunk;
            chunk->cuts = NULL;
        }
    }
    if (count > 0) {
        memcpy(cache->chunks, failed, count * sizeof *failed);
        cache->stalled = count;
        cache->starved = true;
    }
}

void fo_seal_drain(fo_cache *cache)
{
    collect_all(cache, NULL);
}

static int report_stall(const fo_cache *cache, fo_error *error)
{
    const fo_chunk *chunk = cache->chunks;
    while (chunk->job.status == -ECANCELED && chunk + 1 < cache->chunks + cache->stalled)
        chunk++;
    const fo_output *output = chunk->stream->file.output;
    fo_buffer path = {0};
    const char *name = fo_path_of_part(&path, fo_map_key(output), output->next_part);
    fo_site_fail(&cache->stage->site, error, chunk->job.status, "write", name ? name : "");
    fo_buffer_free(&path);
    return error->code;
}

/* Collects the chunks that are done, or with `wait` the oldest when it is. */
static int collect(fo_cache *cache, bool wait, fo_error *error)
{
    fo_chunk *chunk;
    while ((chunk = (fo_chunk *)fo_pool_collect(cache->shop.pool, wait ? FO_HELP : FO_POLL))) {
        if (chunk->job.status != 0) {
            collect_all(cache, chunk);
            return report_stall(cache, error);
        }
        fo_undo_note_cuts(cache, chunk);
        retire(cache, chunk);
        wait = false;
    }
    return SQLITE_OK;
}

void fo_seal_admit(fo_cache *cache, const fo_shape *shape)
{
    if (fo_workshop_serves(&cache->shop, shape))
        return;
    fo_seal_drain(cache);
    fo_pool_allow(cache->shop.pool, 0);
    fo_workshop_admit(&cache->shop, shape);

    /* Kits may take up to half of the budget, and the threads are as many as that allows. */
    uint64_t memory = cache->options.memory;
    uint64_t kit = fo_workshop_kit_memory(&cache->shop);
    uint64_t hands = (FREE_KIT_MEMORY + memory / 2) / kit;
    cache->threads =
        cache->options.threads < FO_POOL_THREADS ? cache->options.threads : FO_POOL_THREADS;
    if (cache->threads >= hands)
        cache->threads = hands > 0 ? (size_t)hands - 1 : 0;
    uint64_t kits = (cache->threads + 1) * kit;
    if (hands > 0 && kits > FREE_KIT_MEMORY)
        memory -= kits - FREE_KIT_MEMORY;
    cache->page_limit = (size_t)(memory / sizeof(fo_page));
}

static void submit(fo_cache *cache)
{
    fo_pool_submit(cache->shop.pool, &cache->chunks[cache->next_chunk].job);
    cache->next_chunk = (cache->next_chunk + 1) % FO_POOL_JOBS;
}

static size_t own_threads(const fo_cache *cache)
{
    return cache->threads - (cache->lends_thread && cache->threads == cache->options.threads);
}

int fo_cache_lend_thread(fo_cache *cache, fo_error *error)
{
    if (!cache->lends_thread) {
        fo_seal_drain(cache);
        cache->lends_thread = true;
        fo_pool_allow(cache->shop.pool, 0);
    }
    return fo_stage_open(cache->stage, error);
}

/* Gets ready to run chunks, and gives the stalled ones another try. */
static int resume(fo_cache *cache, fo_error *error)
{
    fo_workshop *shop = &cache->shop;
    int code = fo_stage_open(cache->stage, error);
    if (code != SQLITE_OK)
        return code;
    /* The threads' kits wait until there is more than a small commit's work. */
    if (!fo_workshop_equip(shop, fo_pool_pending(shop->pool) < 2 ? 1 : own_threads(cache) + 1))
        return fo_fail_memory(error);
    fo_pool_allow(shop->pool,
                  shop->hands <= own_threads(cache) ? shop->hands - 1 : own_threads(cache));
    if (cache->stalled > 0)
        cache->next_chunk = 0;
    for (; cache->stalled > 0; cache->stalled--)
        submit(cache);
    return SQLITE_OK;
}

int fo_seal_wait(fo_cache *cache, fo_error *error)
{
    int code = resume(cache, error);
    return code == SQLITE_OK ? collect(cache, true, error) : code;
}

/* Each request to the disk has a price, but what is left unsent delays the commit. */
static uint64_t write_back_block(const fo_cache *cache, const fo_stream *stream,
                                 fo_stream_state goal)
{
    bool few = cache->count < FO_MANY_FILES;
    if (!cache->stage->sync)
        return 0;
    if (goal != FO_STREAM_OPEN) {
        /* Where each file is synced, all are first sent on their way, so that the syncs overlap. */
        bool worth = cache->syncs_each ? cache->count > 1 : stream->tail >= FO_WORTH_WRITING_BACK;
        return worth && !stream->file.unsynced ? 1 : 0;
    }
    return few ? WRITE_BACK_BLOCK : DISK_BLOCK;
}

int fo_seal(fo_cache *cache, fo_stream *stream, fo_stream_state goal, fo_error *error)
{
    int code = resume(cache, error);
    /* With no thread to take it, a chunk is best written while it is still in the CPU's cache. */
    size_t most = own_threads(cache) > 0 ? FO_POOL_JOBS : 1;
    if (code == SQLITE_OK)
        code = collect(cache, fo_pool_pending(cache->shop.pool) >= most, error);
    if (code == SQLITE_OK &&
        fo_spill_reach(stream->extent, stream->spilled) > cache->spill.flushed) {
        code = fo_spill_flush(&cache->spill, cache->stage, error);
        cache->starved |= code != SQLITE_OK;
    }
    if (code != SQLITE_OK)
        return code;

    fo_chunk *chunk = &cache->chunks[cache->next_chunk];
    *chunk = (fo_chunk){
        .job.lane = stream,
        .stream = stream,
        .start = stream->sealed,
        .size = stream->tail,
        .extent = stream->extent,
        .spilled = stream->spilled,
        .paged = stream->tail - stream->spilled,
        .goal = goal,
        .write_back = write_back_block(cache, stream, goal),
    };
    if (!fo_undo_plan_cuts(cache, chunk))
        return fo_fail_memory(error);
    chunk->pages = fo_cache_detach_pages(cache, stream);
    stream->sealed += chunk->size;
    stream->tail = stream->spilled = 0;
    stream->state = (uint8_t)goal;
    stream->on_disk = true;
    if (chunk->write_back > 0 && cache->options.flushes)
        fo_flusher_note(&cache->flusher, cache->stage, chunk->size);
    submit(cache);
    return SQLITE_OK;
}

void fo_seal_trim(fo_cache *cache, const fo_stream *stream, uint64_t length)
{
    size_t kept = 0;
    for (size_t i = 0; i < cache->stalled; i++) {
        fo_chunk chunk = cache->chunks[i];
        cache->chunks[i].cuts = NULL;
        if (chunk.stream == stream && chunk.start >= length) {
            retire(cache, &chunk);
            continue;
        }
        if (chunk.stream == stream) {
            chunk.goal = FO_STREAM_OPEN;
            if (chunk.start + chunk.size > length)
                chunk.size = (size_t)(length - chunk.start);
            while (chunk.cut_count > 0 && chunk.cuts[chunk.cut_count - 1].length >= length)
                chunk.cut_count--;
        }
        cache->chunks[kept++] = chunk;
    }
    cache->stalled = kept;
}

/* Takes every file to `goal`, and waits. */
static int advance_all(fo_cache *cache, fo_stream_state goal, fo_error *error)
{
    uint64_t checked = fo_sys_microseconds();
    size_t next = 0;
    int code = SQLITE_OK;
    while (code == SQLITE_OK) {
        fo_stream *stream = next < cache->count ? fo_stream_of(cache->files[next++]) : NULL;
        if (stream && stream->state < goal && !(goal == FO_STREAM_SYNCED && stream->file.unsynced))
            code = fo_seal(cache, stream, goal, error);
        else if (!stream && cache->stalled + fo_pool_pending(cache->shop.pool) == 0)
            break;
        else if (!stream)
            code = fo_seal_wait(cache, error);
        if (code == SQLITE_OK && fo_sys_microseconds() - checked > CHECK_INTERVAL) {
            code = cache->options.check(cache->options.context, error);
            checked = fo_sys_microseconds();
        }
    }
    return code;
}

int fo_cache_finish(fo_cache *cache, fo_error *error)
{
    int code = fo_stage_open(cache->stage, error);
    if (code != SQLITE_OK)
        return code;
    cache->lends_thread = false;
    bool at_once = fo_stage_syncs_at_once(cache->stage, cache->count);
    cache->syncs_each = !at_once;
    bool few = cache->stage->sync && cache->count < FO_MANY_FILES;
    for (size_t i = 0; i < cache->count; i++) {
        fo_file *file = cache->files[i];
        file->unsynced = few && file->output->extends &&
                         fo_stream_length(fo_stream_of(file)) <= FO_CARRIED_BYTES;
    }
    code = advance_all(cache, FO_STREAM_FINISHED, error);
    if (code != SQLITE_OK)
        return code;
    fo_spill_close(&cache->spill);
    if (at_once)
        code = fo_stage_sync_all(cache->stage, error);
    else if (cache->stage->sync)
        code = advance_all(cache, FO_STREAM_SYNCED, error);
    return code == SQLITE_OK ? fo_flusher_settle(&cache->flusher, cache->stage, error) : code;
}
