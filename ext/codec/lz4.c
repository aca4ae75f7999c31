/*
 * The LZ4 frame format: one frame, since some readers stop after the first, with a block for each
 * chunk. Blocks carry the checksums, because one of the whole content could not be continued.
 */
#include "codec/builtin.h"

#ifdef FANOUT_HAVE_LZ4

#include <lz4.h>
#include <lz4hc.h>

#include "codec/checksum.h"
#include "codec/frames.h"
#include "codec/workspace.h"

#define DEFAULT_LEVEL 1
#define FIRST_HC_LEVEL 3 /* as in the lz4 program */
#define CHUNK_SIZE (256 * FO_KIB)

/* The magic; independent blocks with checksums; of up to 256 KiB; the check of those two bytes. */
#define HEADER "\x04\x22\x4d\x18\x70\x50\x84"
#define END_MARK "\x00\x00\x00\x00"

/* Set in a block's size if it is not compressed. */
#define STORED 0x80000000U

static size_t state_size(int level)
{
    return (size_t)(level < FIRST_HC_LEVEL ? LZ4_sizeofState() : LZ4_sizeofStateHC());
}

static size_t lz4_memory(int level)
{
    return FO_WORKSPACE_OVERHEAD + state_size(fo_level_or(level, DEFAULT_LEVEL));
}

static size_t lz4_bound(size_t size)
{
    /* The compressor is faster when it need not watch for the end of its output. */
    return 4 + (size_t)LZ4_compressBound((int)size) + 4;
}

static void *lz4_open(int level)
{
    level = fo_level_or(level, DEFAULT_LEVEL);
    return fo_workspace_open(level, state_size(level));
}

static size_t lz4_compress(void *engine, const char *plain, size_t size, char *out, uint32_t *check)
{
    const fo_workspace *space = engine;
    char *data = out + 4;
    int room = LZ4_compressBound((int)size);
    int packed =
        space->level < FIRST_HC_LEVEL
            ? LZ4_compress_fast_extState(space->data, plain, data, (int)size, room, 1)
            : LZ4_compress_HC_extStateHC(space->data, plain, data, (int)size, room, space->level);
    bool shrank = packed > 0 && (size_t)packed < size;
    size_t stored = shrank ? (size_t)packed : fo_put_bytes(data, (fo_text){plain, size});
    fo_put_le32(out, (uint32_t)stored | (shrank ? 0 : STORED));
    *check = 0;
    return 4 + stored + fo_put_le32(data + stored, fo_xxhash32(data, stored));
}

static size_t lz4_header(char *out)
{
    return fo_put_bytes(out, FO_BYTES(HEADER));
}

static size_t lz4_trailer(fo_sum sum, char *out)
{
    (void)sum;
    return fo_put_bytes(out, FO_BYTES(END_MARK));
}

static uint64_t skip_frame(fo_probe *probe, uint64_t offset, bool *empty)
{
    enum { DICTIONARY = 0x01, CONTENT_CHECKSUM = 0x04, CONTENT_SIZE = 0x08, BLOCK_CHECKSUM = 0x10 };
    unsigned flags = fo_probe_byte(probe, offset);
    offset += 3 + (flags & CONTENT_SIZE ? 8 : 0) + (flags & DICTIONARY ? 4 : 0);
    for (uint32_t block; (block = fo_probe_le32(probe, offset)) != 0; *empty = false)
        offset += 4 + (block & ~STORED) + (flags & BLOCK_CHECKSUM ? 4 : 0);
    return offset + 4 + (flags & CONTENT_CHECKSUM ? 4 : 0);
}

/* A block with its size and checksum, then the end mark. */
static bool is_last_block(fo_text tail)
{
    if (tail.size <= 12)
        return false;
    size_t stored = tail.size - 12;
    const char *data = tail.data + 4;
    return (fo_get_le32(tail.data) & ~STORED) == stored && fo_get_le32(data + stored + 4) == 0 &&
           fo_get_le32(data + stored) == fo_xxhash32(data, stored);
}

static int lz4_resume(int fd, uint64_t size, fo_resume *resume, fo_error *error)
{
    static const fo_frames frames = {0x184D2204, skip_frame};
    fo_probe probe = {"lz4", fd, size, error, SQLITE_OK};
    fo_frames_check_start(&probe, &frames);
    bool ends_as_ours = fo_probe_ends_with(&probe, CHUNK_SIZE + 12, is_last_block);
    bool empty = !ends_as_ours && fo_frames_walk(&probe, &frames);
    if ((ends_as_ours || size == FO_BYTES(HEADER END_MARK).size) &&
        fo_probe_starts_with(&probe, FO_BYTES(HEADER)))
        return fo_probe_resume_at(&probe, size - FO_BYTES(END_MARK).size, empty, resume);

    /* Our blocks do not fit another program's frame, so they get their own. */
    fo_probe_resume_at(&probe, size, empty, resume);
    resume->splice_size = lz4_header(resume->splice);
    return probe.code;
}

#endif

const fo_codec fo_codec_lz4 = {
    .name = "lz4",
    .extension = ".lz4",
    .package = "liblz4-dev",
#ifdef FANOUT_HAVE_LZ4
    .engine = "liblz4",
    .min_level = 1,
    .max_level = LZ4HC_CLEVEL_MAX,
    .chunk_size = CHUNK_SIZE,
    .memory = lz4_memory,
    .bound = lz4_bound,
    .open = lz4_open,
    .close = fo_workspace_close,
    .compress = lz4_compress,
    .header = lz4_header,
    .trailer = lz4_trailer,
    .resume = lz4_resume,
#endif
};
