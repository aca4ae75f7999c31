/* Zstandard (RFC 8878): a frame for each chunk, with its size and checksum. */
#include "codec/builtin.h"

#ifdef FANOUT_HAVE_ZSTD

#include <zstd.h>

#include "codec/frames.h"

#define DEFAULT_LEVEL 1

/* Above 256 KiB the library picks parameters that are faster on text, and no worse. */
#define CHUNK_SIZE (512 * FO_KIB)

/* One empty raw block, and the checksum of nothing. */
#define EMPTY_FRAME "\x28\xb5\x2f\xfd\x24\x00\x01\x00\x00\x99\xe9\xd8\x51"

/*
 * The library fits its window and tables to the chunk. It takes them from malloc: its stable
 * interface has neither a custom allocator nor an estimate. These are ZSTD_sizeof_CCtx, rounded up.
 */
static size_t zstd_memory(int level)
{
    level = fo_level_or(level, DEFAULT_LEVEL);
    if (level <= 2)
        return 1024 * FO_KIB;
    return level <= 6 ? 4096 * FO_KIB : 10240 * FO_KIB;
}

static size_t zstd_bound(size_t size)
{
    return ZSTD_compressBound(size);
}

static void *zstd_open(int level)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (context) {
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, fo_level_or(level, DEFAULT_LEVEL));
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    }
    return context;
}

static void zstd_close(void *engine)
{
    ZSTD_freeCCtx(engine);
}

static size_t zstd_compress(void *engine, const char *plain, size_t size, char *out,
                            uint32_t *check)
{
    *check = 0;
    size_t written = ZSTD_compress2(engine, out, zstd_bound(size), plain, size);
    return ZSTD_isError(written) ? 0 : written;
}

static size_t zstd_trailer(fo_sum sum, char *out)
{
    return sum.length == 0 ? fo_put_bytes(out, FO_BYTES(EMPTY_FRAME)) : 0;
}

static uint64_t skip_frame(fo_probe *probe, uint64_t offset, bool *empty)
{
    enum { HAS_CHECKSUM = 0x04, SINGLE_SEGMENT = 0x20, RUN_BLOCK = 1 };
    static const unsigned char dictionary_bytes[] = {0, 1, 2, 4};
    static const unsigned char size_bytes[] = {0, 2, 4, 8};
    unsigned flags = fo_probe_byte(probe, offset++);
    offset += dictionary_bytes[flags & 3] + size_bytes[flags >> 6];
    /* One more byte: the window's size or, in a single segment, the shortest content size. */
    if (!(flags & SINGLE_SEGMENT) || flags >> 6 == 0)
        offset++;

    for (bool last = false; !last && probe->code == SQLITE_OK;) {
        char bytes[4] = {0};
        fo_probe_read(probe, bytes, 3, offset);
        uint32_t block = fo_get_le32(bytes);
        uint32_t size = block >> 3;
        last = block & 1;
        offset += 3 + ((block >> 1 & 3) == RUN_BLOCK ? 1 : size);
        *empty = *empty && size == 0;
    }
    return offset + (flags & HAS_CHECKSUM ? 4 : 0);
}

static bool is_frame(fo_text tail)
{
    return tail.size > 4 && fo_get_le32(tail.data) == ZSTD_MAGICNUMBER &&
           ZSTD_findFrameCompressedSize(tail.data, tail.size) == tail.size;
}

static int zstd_resume(int fd, uint64_t size, fo_resume *resume, fo_error *error)
{
    static const fo_frames frames = {ZSTD_MAGICNUMBER, skip_frame};
    fo_probe probe = {"zstd", fd, size, error, SQLITE_OK};
    fo_frames_check_start(&probe, &frames);
    /* Walk a file that may be empty, or that does not end in a frame the size of ours. */
    bool empty = false;
    if (size <= FO_CODEC_EDGE || !fo_probe_ends_with(&probe, zstd_bound(CHUNK_SIZE), is_frame))
        empty = fo_frames_walk(&probe, &frames);
    return fo_probe_resume_at(&probe, size, empty, resume);
}

#endif

const fo_codec fo_codec_zstd = {
    .name = "zstd",
    .extension = ".zst",
    .package = "libzstd-dev",
#ifdef FANOUT_HAVE_ZSTD
    .engine = "libzstd",
    .min_level = 1,
    .max_level = 22,
    .chunk_size = CHUNK_SIZE,
    .memory = zstd_memory,
    .bound = zstd_bound,
    .open = zstd_open,
    .close = zstd_close,
    .compress = zstd_compress,
    .trailer = zstd_trailer,
    .resume = zstd_resume,
#endif
};
