/*
 * xz: a stream for each chunk. The levels are the xz program's, with a dictionary no larger than
 * the chunk. Levels 7 to 9 only enlarge the dictionary, so here they are the same as 6.
 */
#include "codec/builtin.h"

#ifdef FANOUT_HAVE_LZMA

#include <lzma.h>

#include "codec/probe.h"
#include "codec/workspace.h"

#define DEFAULT_LEVEL 6
#define CHUNK_SIZE (1024 * FO_KIB)

#define MAGIC "\xfd\x37\x7a\x58\x5a\x00"

/* The header, an index of no blocks, and the footer. */
#define EMPTY_STREAM                                                                               \
    MAGIC "\x00\x04\xe6\xd6\xb4\x46"                                                               \
          "\x00\x00\x00\x00\x1c\xdf\x44\x21"                                                       \
          "\x1f\xb6\xf3\x7d\x01\x00\x00\x00\x00\x04YZ"

typedef struct filter_chain {
    lzma_options_lzma options;
    lzma_filter filters[2];
} filter_chain;

/* The dictionary follows the size, so that a small chunk does not pay for clearing large tables. */
static void choose_filters(filter_chain *chain, int level, size_t size)
{
    lzma_lzma_preset(&chain->options, (uint32_t)level);
    if (chain->options.dict_size > size)
        chain->options.dict_size = size < LZMA_DICT_SIZE_MIN ? LZMA_DICT_SIZE_MIN : (uint32_t)size;
    chain->filters[0] = (lzma_filter){LZMA_FILTER_LZMA2, &chain->options};
    chain->filters[1] = (lzma_filter){LZMA_VLI_UNKNOWN, NULL};
}

static size_t state_size(int level)
{
    filter_chain chain;
    choose_filters(&chain, level, CHUNK_SIZE);
    /* The library's figure leaves out the stream's index. */
    return (size_t)lzma_raw_encoder_memusage(chain.filters) + 64 * FO_KIB;
}

static size_t xz_memory(int level)
{
    return FO_WORKSPACE_OVERHEAD + state_size(fo_level_or(level, DEFAULT_LEVEL));
}

static size_t xz_bound(size_t size)
{
    return lzma_stream_buffer_bound(size);
}

static void *xz_open(int level)
{
    level = fo_level_or(level, DEFAULT_LEVEL);
    return fo_workspace_open(level, state_size(level));
}

static size_t xz_compress(void *engine, const char *plain, size_t size, char *out, uint32_t *check)
{
    fo_workspace *space = engine;
    space->taken = 0;
    *check = 0;
    filter_chain chain;
    choose_filters(&chain, space->level, size);
    lzma_allocator allocator = {fo_workspace_take, fo_workspace_release, space};
    size_t written = 0;
    lzma_ret status = lzma_stream_buffer_encode(chain.filters, LZMA_CHECK_CRC64, &allocator,
                                                (const uint8_t *)plain, size, (uint8_t *)out,
                                                &written, xz_bound(size));
    return status == LZMA_OK ? written : 0;
}

static size_t xz_trailer(fo_sum sum, char *out)
{
    return sum.length == 0 ? fo_put_bytes(out, FO_BYTES(EMPTY_STREAM)) : 0;
}

/* A stream's footer, then the padding that may follow it: zeros, in fours. */
static bool is_footer(fo_text tail)
{
    lzma_stream_flags flags;
    if (tail.size < LZMA_STREAM_HEADER_SIZE || tail.size % 4 != 0 ||
        lzma_stream_footer_decode(&flags, (const uint8_t *)tail.data) != LZMA_OK)
        return false;
    for (size_t i = LZMA_STREAM_HEADER_SIZE; i < tail.size; i++)
        if (tail.data[i] != 0)
            return false;
    return true;
}

static int xz_resume(int fd, uint64_t size, fo_resume *resume, fo_error *error)
{
    fo_probe probe = {"xz", fd, size, error, SQLITE_OK};
    if (!fo_probe_starts_with(&probe, FO_BYTES(MAGIC)))
        return fo_probe_wrong_format(&probe);
    if (!fo_probe_ends_with(&probe, 64 * FO_KIB, is_footer))
        return fo_probe_damaged(&probe);
    return fo_probe_resume_at(&probe, size, size == FO_BYTES(EMPTY_STREAM).size, resume);
}

#endif

const fo_codec fo_codec_xz = {
    .name = "xz",
    .extension = ".xz",
    .package = "liblzma-dev",
#ifdef FANOUT_HAVE_LZMA
    .engine = "liblzma",
    .min_level = 0,
    .max_level = 9,
    .chunk_size = CHUNK_SIZE,
    .memory = xz_memory,
    .bound = xz_bound,
    .open = xz_open,
    .close = fo_workspace_close,
    .compress = xz_compress,
    .trailer = xz_trailer,
    .resume = xz_resume,
#endif
};
