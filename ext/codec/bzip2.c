/* bzip2: a stream for each chunk. The level is the block size, in units of 100,000 bytes. */
#include "codec/builtin.h"

#ifdef FANOUT_HAVE_BZIP2

#include <bzlib.h>

#include "codec/probe.h"
#include "codec/workspace.h"

#define DEFAULT_LEVEL 9

/* A little under the largest block, as the run-length pass before it may add a few bytes. */
#define CHUNK_SIZE (875 * FO_KIB)

#define MAGIC "BZh"
#define END_MARK "\x17\x72\x45\x38\x50\x90"
#define EMPTY_STREAM MAGIC "9" END_MARK "\x00\x00\x00\x00"

/* This and the bound are the manual's formulas. */
static size_t state_size(int level)
{
    return 400000 + (size_t)level * 8 * 100000;
}

static size_t bzip2_bound(size_t size)
{
    return size + size / 100 + 601;
}

static size_t bzip2_memory(int level)
{
    return FO_WORKSPACE_OVERHEAD + state_size(fo_level_or(level, DEFAULT_LEVEL));
}

static void *bzip2_open(int level)
{
    level = fo_level_or(level, DEFAULT_LEVEL);
    return fo_workspace_open(level, state_size(level));
}

static void *take(void *workspace, int count, int size)
{
    return fo_workspace_take(workspace, (size_t)count, (size_t)size);
}

static size_t bzip2_compress(void *engine, const char *plain, size_t size, char *out,
                             uint32_t *check)
{
    fo_workspace *space = engine;
    space->taken = 0;
    *check = 0;
    bz_stream stream = {.bzalloc = take, .bzfree = fo_workspace_release, .opaque = space};
    if (BZ2_bzCompressInit(&stream, space->level, 0, 0) != BZ_OK)
        return 0;
    stream.next_in = (char *)plain;
    stream.avail_in = (unsigned)size;
    stream.next_out = out;
    stream.avail_out = (unsigned)bzip2_bound(size);
    size_t written =
        BZ2_bzCompress(&stream, BZ_FINISH) == BZ_STREAM_END ? stream.total_out_lo32 : 0;
    BZ2_bzCompressEnd(&stream);
    return written;
}

static size_t bzip2_trailer(fo_sum sum, char *out)
{
    return sum.length == 0 ? fo_put_bytes(out, FO_BYTES(EMPTY_STREAM)) : 0;
}

/* A stream ends with the mark, a 32-bit checksum and up to 7 bits that fill the last byte. */
static bool has_end_mark(fo_probe *probe)
{
    const fo_text mark = FO_BYTES(END_MARK);
    unsigned char tail[1 + 6 + 4];
    fo_probe_read_tail(probe, tail, sizeof tail);
    for (int fill = 0; fill < 8; fill++) {
        size_t i = 0;
        while (i < mark.size && (char)((tail[i] << 8 | tail[i + 1]) >> fill) == mark.data[i])
            i++;
        if (i == mark.size)
            return true;
    }
    return false;
}

static int bzip2_resume(int fd, uint64_t size, fo_resume *resume, fo_error *error)
{
    fo_probe probe = {"bzip2", fd, size, error, SQLITE_OK};
    if (!fo_probe_starts_with(&probe, FO_BYTES(MAGIC)))
        return fo_probe_wrong_format(&probe);
    if (!has_end_mark(&probe))
        return fo_probe_damaged(&probe);
    return fo_probe_resume_at(&probe, size, size == FO_BYTES(EMPTY_STREAM).size, resume);
}

#endif

const fo_codec fo_codec_bzip2 = {
    .name = "bzip2",
    .extension = ".bz2",
    .package = "libbz2-dev",
#ifdef FANOUT_HAVE_BZIP2
    .engine = "libbz2",
    .min_level = 1,
    .max_level = 9,
    .chunk_size = CHUNK_SIZE,
    .memory = bzip2_memory,
    .bound = bzip2_bound,
    .open = bzip2_open,
    .close = fo_workspace_close,
    .compress = bzip2_compress,
    .trailer = bzip2_trailer,
    .resume = bzip2_resume,
#endif
};
