#include "table/sink.h"

#include "table/host.h"
#include "table/parcel.h"

#define PARCELS 16

/* The parcels take no more than half as much again as `memory`. */
#define LARGEST_PARCEL ((uint64_t)128 * 1024)
#define PARCELS_IN_MEMORY (2 * PARCELS)

/* No row takes less in a parcel. */
#define LEAST_ROW 12

/* A thread is worth its start after a parcel's size over this in rows, with no savepoint between.
 */
#define RUN_DIVISOR 32

/* Keeps what two threads write to out of one cache line, and out of the pair that is prefetched. */
typedef char gap[2 * FO_CACHE_LINE];

typedef struct parcel {
    fo_job job;
    char *bytes;
    size_t size;
    size_t done; /* the bytes whose rows are in the cache */
    fo_tally tally;
    gap after;
} parcel;

struct fo_sink {
    const fo_definition *definition;
    fo_cache *cache;
    fo_pool *pool;
    size_t parcel_size;

    /* The calling thread's. */
    gap before_caller;
    char *at; /* in the parcel being filled; NULL unless rows are being passed on */
    const char *end;
    size_t run;
    size_t depth; /* open savepoints, of which the cache may not yet have the innermost */
    size_t first; /* the parcels from here up to `next` hold rows; both only count up */
    size_t next;
    fo_tally seen;

    /* These go with the cache. */
    gap before_holder;
    fo_buffer line;
    fo_value *row;
    uint64_t bytes;
    fo_error error; /* of the first parcel that failed */

    parcel parcels[PARCELS];
};

/* A file takes its first row whatever the size. */
static bool is_full(const fo_sink *sink, fo_file *file)
{
    const fo_definition *limits = sink->definition;
    uint64_t bytes = file->output->shape->header.size + fo_stream_length(fo_stream_of(file));
    return file->rows >= limits->max_rows ||
           (bytes + sink->line.size > limits->max_bytes && file->rows > 0);
}

static int store(fo_sink *sink, fo_output *output, const fo_value *row, fo_error *error)
{
    fo_buffer_clear(&sink->line);
    int code = fo_encode_row(((const fo_layout *)output->shape)->encoder, row, &sink->line, error);
    if (code != SQLITE_OK)
        return code;
    fo_text line = fo_buffer_text(&sink->line);
    sink->bytes += line.size;
    if (output->file && !is_full(sink, output->file))
        return fo_cache_add(sink->cache, output->file, line, error);
    if (sink->cache->count < sink->definition->max_files)
        return fo_cache_start(sink->cache, output, &line, error);
    return fo_fail(error, SQLITE_ERROR,
                   "this transaction would write more than max_files = %llu files; check path and "
                   "partition_by, or raise max_files",
                   (sqlite3_uint64)sink->definition->max_files);
}

static int open_parcel(fo_sink *sink, parcel *rows, fo_error *error)
{
    size_t count = sink->definition->column_count;
    const char *at = rows->bytes + rows->done;
    int code = SQLITE_OK;
    while (at < rows->bytes + rows->size) {
        fo_output *output;
        const char *next = fo_parcel_unpack(at, &output, sink->row, count);
        if ((code = store(sink, output, sink->row, error)) != SQLITE_OK)
            break;
        at = next;
    }
    rows->done = (size_t)(at - rows->bytes);
    rows->tally = (fo_tally){sink->bytes, sink->cache->count};
    return code;
}

static int run_parcel(void *context, fo_job *job, size_t hand)
{
    (void)hand;
    fo_sink *sink = context;
    int code = fo_pool_await_turn(sink->pool, job);
    return code == SQLITE_OK ? open_parcel(sink, (parcel *)job, &sink->error) : code;
}

/* Where SQLite runs without mutexes, its allocator is for one thread. */
static bool allocator_is_thread_safe(void)
{
    return sqlite3_threadsafe() && sqlite3_mutex_alloc(SQLITE_MUTEX_STATIC_APP1) !=
                                       sqlite3_mutex_alloc(SQLITE_MUTEX_STATIC_APP2);
}

fo_sink *fo_sink_new(const fo_definition *definition, fo_stage *stage, sqlite3 *db)
{
    fo_cache_options options = {
        .memory = definition->memory,
        .threads = (size_t)definition->threads,
        .flushes = !definition->threads_are_fixed,
        .level = definition->level,
        .check = fo_host_check_interrupt,
        .context = db,
    };
    fo_sink *sink = fo_alloc(sizeof *sink);
    if (!sink || !(sink->cache = fo_cache_new(stage, &options))) {
        sqlite3_free(sink);
        return NULL;
    }
    sink->definition = definition;
    uint64_t share = definition->memory / PARCELS_IN_MEMORY;
    sink->parcel_size = (size_t)(share < LARGEST_PARCEL ? share : LARGEST_PARCEL);
    return sink;
}

void fo_sink_free(fo_sink *sink)
{
    if (!sink)
        return;
    fo_pool_free(sink->pool);
    fo_cache_free(sink->cache);
    fo_buffer_free(&sink->line);
    sqlite3_free(sink->parcels[0].bytes);
    sqlite3_free(sink->row);
    sqlite3_free(sink);
}

static parcel *parcel_at(fo_sink *sink, size_t position)
{
    return &sink->parcels[position % PARCELS];
}

static void fill_next(fo_sink *sink)
{
    sink->at = parcel_at(sink, sink->next)->bytes;
    sink->end = sink->at + sink->parcel_size;
}

static parcel *close_parcel(fo_sink *sink)
{
    parcel *rows = parcel_at(sink, sink->next++);
    rows->size = (size_t)(sink->at - rows->bytes);
    rows->done = 0;
    sink->at = NULL;
    return rows;
}

/* Takes the cache back. The parcels that are not done stay, for fo_sink_flush. */
static void stop_passing(fo_sink *sink)
{
    sink->run = 0;
    if (!sink->at)
        return;
    close_parcel(sink);
    while (fo_pool_collect(sink->pool, FO_WAIT))
        continue;
}

int fo_sink_flush(fo_sink *sink, fo_error *error)
{
    stop_passing(sink);
    for (; sink->first < sink->next; sink->first++) {
        int code = open_parcel(sink, parcel_at(sink, sink->first), error);
        if (code != SQLITE_OK)
            return code;
    }
    return sink->depth > sink->cache->depth ? fo_cache_save(sink->cache, sink->depth - 1, error)
                                            : SQLITE_OK;
}

/* Whether the cache lacks rows or savepoints. */
static bool is_behind(const fo_sink *sink)
{
    return sink->at || sink->first < sink->next || sink->depth > sink->cache->depth;
}

fo_cache *fo_sink_cache(fo_sink *sink)
{
    fo_error unused; /* the next row, or the COMMIT, will meet it again */
    if (sink->at || sink->first < sink->next)
        fo_sink_flush(sink, &unused);
    return sink->cache;
}

/* Whether max_files is out of reach even if each row in the parcels starts a file. */
static bool has_files_to_spare(const fo_sink *sink, size_t files)
{
    return files + PARCELS * sink->parcel_size / LEAST_ROW <= sink->definition->max_files;
}

static int start_passing(fo_sink *sink, const fo_output *output, fo_error *error)
{
    sink->run = 0;
    /* A lone thread is better spent on compressing. */
    if (sink->definition->threads <= (output->shape->codec->compress ? 1U : 0U) ||
        !has_files_to_spare(sink, sink->cache->count) || !allocator_is_thread_safe())
        return SQLITE_OK;
    char **space = &sink->parcels[0].bytes;
    if ((!sink->row &&
         !(sink->row = fo_alloc(sink->definition->column_count * sizeof(fo_value)))) ||
        (!*space &&
         !(*space = sqlite3_malloc64(PARCELS * sink->parcel_size + 2 * FO_PARCEL_AHEAD))) ||
        (!sink->pool && !(sink->pool = fo_pool_new(run_parcel, sink))))
        return fo_fail_memory(error);
    int code = fo_cache_lend_thread(sink->cache, error);
    if (code != SQLITE_OK)
        return code;
    for (size_t i = 0; i < PARCELS; i++)
        sink->parcels[i] = (parcel){.job.lane = sink, .bytes = *space + i * sink->parcel_size};
    fo_pool_allow(sink->pool, 1);
    sink->seen = (fo_tally){sink->bytes, sink->cache->count};
    fill_next(sink);
    return SQLITE_OK;
}

/* Sends a full parcel off, and starts the next. */
static int pass_on(fo_sink *sink, fo_error *error)
{
    fo_pool_submit(sink->pool, &close_parcel(sink)->job);
    const parcel *rows;
    while ((rows = (parcel *)fo_pool_collect(
                sink->pool, sink->next - sink->first == PARCELS ? FO_WAIT : FO_POLL))) {
        if (rows->job.status != SQLITE_OK) {
            while (fo_pool_collect(sink->pool, FO_WAIT))
                continue;
            *error = sink->error;
            return error->code;
        }
        sink->seen = rows->tally;
        sink->first++;
    }
    fill_next(sink);
    return has_files_to_spare(sink, sink->seen.files) ? SQLITE_OK : fo_sink_flush(sink, error);
}

static bool pack(fo_sink *sink, fo_output *output, const fo_value *row)
{
    char *end = fo_parcel_pack(sink->at, sink->end, output, row, sink->definition->column_count);
    if (end)
        sink->at = end;
    return end != NULL;
}

int fo_sink_add(fo_sink *sink, fo_output *output, const fo_value *row, fo_error *error)
{
    int code = SQLITE_OK;
    if (!sink->at && ++sink->run > sink->parcel_size / RUN_DIVISOR && !is_behind(sink))
        code = start_passing(sink, output, error);
    if (sink->at && fo_encoder_accepts(((const fo_layout *)output->shape)->encoder, row)) {
        if (pack(sink, output, row))
            return SQLITE_OK;
        if ((code = pass_on(sink, error)) == SQLITE_OK && sink->at && pack(sink, output, row))
            return SQLITE_OK;
    }
    if (code == SQLITE_OK && is_behind(sink))
        code = fo_sink_flush(sink, error);
    return code == SQLITE_OK ? store(sink, output, row, error) : code;
}

size_t fo_sink_depth(const fo_sink *sink)
{
    return sink->depth;
}

void fo_sink_save(fo_sink *sink, size_t level)
{
    stop_passing(sink);
    if (sink->depth <= level)
        sink->depth = level + 1;
}

void fo_sink_release(fo_sink *sink, size_t level)
{
    stop_passing(sink);
    fo_cache_release(sink->cache, level);
    if (sink->depth > level)
        sink->depth = level;
}

void fo_sink_roll_back(fo_sink *sink, int level)
{
    stop_passing(sink);
    /* Rows in parcels came after the savepoints that the cache has, and before all others. */
    size_t depth = level < 0 ? 0 : (size_t)level + 1;
    if (depth <= sink->cache->depth)
        sink->first = sink->next;
    fo_cache_roll_back(sink->cache, level);
    if (sink->depth > depth)
        sink->depth = depth;
}

fo_tally fo_sink_tally(const fo_sink *sink)
{
    return sink->at ? sink->seen : (fo_tally){sink->bytes, sink->cache->count};
}
