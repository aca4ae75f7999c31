/*
 * The lzop program's format: a header, a block for each chunk, and an end mark. A block is its
 * plain size, its stored size, the Adler-32 of the plain bytes, and the data.
 *
 * As in that program, levels up to 6 are fast and 7 to 9 are slow and small. All are read alike.
 */
#include "codec/builtin.h"

#ifdef FANOUT_HAVE_LZO

#include <lzo/lzo1x.h>

#include "codec/checksum.h"
#include "codec/probe.h"
#include "codec/workspace.h"

#define DEFAULT_LEVEL 3
#define FIRST_SLOW_LEVEL 7

/* The most that Hadoop's writer puts in a block. The lzop program's own limit follows. */
#define CHUNK_SIZE 245693
#define LARGEST_BLOCK (256 * FO_KIB)

#define MAGIC "\x89LZO\x00\r\n\x1a\n"
#define END_MARK "\x00\x00\x00\x00"
#define BLOCK_HEADER_SIZE 12

/* Offsets in the header, which ends with a name and a checksum. */
enum { VERSION_AT = 9, METHOD_AT = 15, FLAGS_AT = 17, NAME_SIZE_AT = 33 };

enum {
    PLAIN_ADLER32 = 0x1,
    STORED_ADLER32 = 0x2,
    EXTRA_FIELD = 0x40,
    PLAIN_CRC32 = 0x100,
    STORED_CRC32 = 0x200,
    MULTIPART = 0x400,
    FILTER = 0x800,
    UNIX = 0x3000000,
};

static size_t state_size(int level)
{
    return level < FIRST_SLOW_LEVEL ? LZO1X_1_MEM_COMPRESS : LZO1X_999_MEM_COMPRESS;
}

static size_t lzop_memory(int level)
{
    return FO_WORKSPACE_OVERHEAD + state_size(fo_level_or(level, DEFAULT_LEVEL));
}

static size_t lzop_bound(size_t size)
{
    /* The library's worst case. It does not check for the end of its output. */
    return BLOCK_HEADER_SIZE + size + size / 16 + 64 + 3;
}

static void *lzop_open(int level)
{
    level = fo_level_or(level, DEFAULT_LEVEL);
    return lzo_init() == LZO_E_OK ? fo_workspace_open(level, state_size(level)) : NULL;
}

static size_t lzop_compress(void *engine, const char *plain, size_t size, char *out,
                            uint32_t *check)
{
    const fo_workspace *space = engine;
    const unsigned char *from = (const unsigned char *)plain;
    unsigned char *to = (unsigned char *)out + BLOCK_HEADER_SIZE;
    lzo_uint stored = 0;
    int status = space->level < FIRST_SLOW_LEVEL
                     ? lzo1x_1_compress(from, size, to, &stored, space->data)
                     : lzo1x_999_compress_level(from, size, to, &stored, space->data, NULL, 0, NULL,
                                                space->level);
    if (status != LZO_E_OK || stored >= size)
        stored = fo_put_bytes(out + BLOCK_HEADER_SIZE, (fo_text){plain, size});
    fo_put_be32(out, (uint32_t)size);
    fo_put_be32(out + 4, (uint32_t)stored);
    fo_put_be32(out + 8, fo_adler32(plain, size));
    *check = 0;
    return BLOCK_HEADER_SIZE + stored;
}

static size_t lzop_header(char *out)
{
    /* The versions of the program, of the library and needed to read; LZO1X-1; its level. */
    size_t size = fo_put_bytes(out, FO_BYTES(MAGIC "\x10\x10\x20\xa0\x09\x40\x01\x05"));
    size += fo_put_be32(out + size, UNIX | PLAIN_ADLER32);
    /* No mode, no time and no name. */
    memset(out + size, 0, NAME_SIZE_AT + 1 - size);
    size = NAME_SIZE_AT + 1;
    return size + fo_put_be32(out + size, fo_adler32(out + VERSION_AT, size - VERSION_AT));
}

static size_t lzop_trailer(fo_sum sum, char *out)
{
    (void)sum;
    return fo_put_bytes(out, FO_BYTES(END_MARK));
}

/* Fails the probe unless our blocks can follow the header. Returns the header's size. */
static uint64_t check_header(fo_probe *probe)
{
    unsigned char head[NAME_SIZE_AT + 1];
    fo_probe_read(probe, head, sizeof head, 0);
    uint32_t flags = fo_get_be32(head + FLAGS_AT);
    bool lzo1x = head[METHOD_AT] >= 1 && head[METHOD_AT] <= 3;
    if (fo_get_be32(head + VERSION_AT) >> 16 < 0x0940)
        fo_probe_unfit(probe, "it is older than lzop 0.94; recompress it with plain lzop");
    else if (!lzo1x || flags & (EXTRA_FIELD | MULTIPART | FILTER))
        fo_probe_unfit(probe, "it has a filter, an extra field, several parts or a method other "
                              "than LZO1X; recompress it with plain lzop");
    else if ((flags & (PLAIN_ADLER32 | STORED_ADLER32 | PLAIN_CRC32 | STORED_CRC32)) !=
             PLAIN_ADLER32)
        fo_probe_unfit(probe, "its blocks do not have lzop's default checksum, Adler-32; "
                              "recompress it with plain lzop");
    return sizeof head + head[NAME_SIZE_AT] + 4;
}

/* A block, then the end mark. The mark alone proves little, as compressed data ends in zeros. */
static bool is_last_block(fo_text tail)
{
    if (tail.size <= BLOCK_HEADER_SIZE + 4)
        return false;
    uint32_t size = fo_get_be32(tail.data);
    uint32_t stored = fo_get_be32(tail.data + 4);
    return stored == tail.size - BLOCK_HEADER_SIZE - 4 && stored <= size && size <= LARGEST_BLOCK &&
           fo_get_be32(tail.data + tail.size - 4) == 0;
}

static int lzop_resume(int fd, uint64_t size, fo_resume *resume, fo_error *error)
{
    fo_probe probe = {"lzop", fd, size, error, SQLITE_OK};
    if (!fo_probe_starts_with(&probe, FO_BYTES(MAGIC)))
        return fo_probe_wrong_format(&probe);
    uint64_t end = size - FO_BYTES(END_MARK).size;
    bool empty = check_header(&probe) == end && fo_probe_le32(&probe, end) == 0;
    if (!empty && !fo_probe_ends_with(&probe, BLOCK_HEADER_SIZE + LARGEST_BLOCK + 4, is_last_block))
        return fo_probe_damaged(&probe);
    return fo_probe_resume_at(&probe, end, empty, resume);
}

#endif

const fo_codec fo_codec_lzop = {
    .name = "lzop",
    .extension = ".lzo",
    .package = "liblzo2-dev",
#ifdef FANOUT_HAVE_LZO
    .engine = "liblzo2",
    .min_level = 1,
    .max_level = 9,
    .chunk_size = CHUNK_SIZE,
    .memory = lzop_memory,
    .bound = lzop_bound,
    .open = lzop_open,
    .close = fo_workspace_close,
    .compress = lzop_compress,
    .header = lzop_header,
    .trailer = lzop_trailer,
    .resume = lzop_resume,
#endif
};
