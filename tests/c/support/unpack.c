#define _XOPEN_SOURCE 700
#define ZLIB_CONST
#include "unpack.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define PIECE 65536

static bool inflate_one(const char *data, size_t size, FILE *out, int window_bits)
{
    z_stream stream = {.next_in = (const Bytef *)data, .avail_in = (uInt)size};
    int code = inflateInit2(&stream, window_bits);
    while (code == Z_OK) {
        Bytef piece[PIECE];
        stream.next_out = piece;
        stream.avail_out = PIECE;
        code = inflate(&stream, Z_NO_FLUSH);
        fwrite(piece, 1, PIECE - stream.avail_out, out);
    }
    inflateEnd(&stream);
    return code == Z_STREAM_END && stream.avail_in == 0;
}

static bool read_gzip(const char *data, size_t size, FILE *out)
{
    return inflate_one(data, size, out, MAX_WBITS + 16);
}

static bool read_deflate(const char *data, size_t size, FILE *out)
{
    return inflate_one(data, size, out, MAX_WBITS);
}

#ifdef FANOUT_HAVE_ZSTD
#include <zstd.h>

static bool read_zstd(const char *data, size_t size, FILE *out)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    ZSTD_inBuffer input = {data, size, 0};
    size_t wanted;
    bool moved;
    do {
        char piece[PIECE];
        ZSTD_outBuffer output = {piece, PIECE, 0};
        size_t before = input.pos;
        wanted = ZSTD_decompressStream(context, &output, &input);
        fwrite(piece, 1, output.pos, out);
        moved = output.pos > 0 || input.pos > before;
    } while (!ZSTD_isError(wanted) && moved && (wanted > 0 || input.pos < size));
    ZSTD_freeDCtx(context);
    return wanted == 0;
}
#endif

#ifdef FANOUT_HAVE_LZ4
#include <lz4frame.h>

static bool read_lz4(const char *data, size_t size, FILE *out)
{
    LZ4F_dctx *context;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)))
        return false;
    size_t wanted, taken, made;
    do {
        char piece[PIECE];
        taken = size;
        made = PIECE;
        wanted = LZ4F_decompress(context, piece, &made, data, &taken, NULL);
        fwrite(piece, 1, made, out);
        data += taken;
        size -= taken;
    } while (!LZ4F_isError(wanted) && taken + made > 0 && (wanted > 0 || size > 0));
    LZ4F_freeDecompressionContext(context);
    return wanted == 0;
}
#endif

#ifdef FANOUT_HAVE_BZIP2
#include <bzlib.h>

static bool read_bzip2(const char *data, size_t size, FILE *out)
{
    bz_stream stream = {.next_in = (char *)data, .avail_in = (unsigned)size};
    int code;
    do {
        code = BZ2_bzDecompressInit(&stream, 0, 0);
        while (code == BZ_OK && (stream.avail_in > 0 || stream.avail_out == 0)) {
            char piece[PIECE];
            stream.next_out = piece;
            stream.avail_out = PIECE;
            code = BZ2_bzDecompress(&stream);
            fwrite(piece, 1, PIECE - stream.avail_out, out);
        }
        BZ2_bzDecompressEnd(&stream);
    } while (code == BZ_STREAM_END && stream.avail_in > 0);
    return code == BZ_STREAM_END;
}
#endif

#ifdef FANOUT_HAVE_LZMA
#include <lzma.h>

static bool read_xz(const char *data, size_t size, FILE *out)
{
    lzma_stream stream = {.next_in = (const uint8_t *)data, .avail_in = size};
    lzma_ret code = lzma_stream_decoder(&stream, UINT64_MAX, LZMA_CONCATENATED);
    while (code == LZMA_OK) {
        uint8_t piece[PIECE];
        stream.next_out = piece;
        stream.avail_out = PIECE;
        code = lzma_code(&stream, LZMA_FINISH);
        fwrite(piece, 1, PIECE - stream.avail_out, out);
    }
    lzma_end(&stream);
    return code == LZMA_STREAM_END;
}
#endif

#ifdef FANOUT_HAVE_LZO
#include <lzo/lzo1x.h>

/* A header with no name in it, and blocks that have the Adler-32 of their plain bytes. */
enum { LZOP_MAGIC = 9, LZOP_HEADER = 38, LZOP_BLOCK_HEADER = 12, LZOP_BLOCK = 262144 };

static uint32_t big_endian(const unsigned char *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static bool read_lzop(const char *data, size_t size, FILE *out)
{
    const unsigned char *at = (const unsigned char *)data, *end = at + size;
    if (size < LZOP_HEADER || memcmp(at, "\x89LZO\0\r\n\x1a\n", LZOP_MAGIC) != 0 ||
        adler32(1, at + LZOP_MAGIC, LZOP_HEADER - LZOP_MAGIC - 4) !=
            big_endian(at + LZOP_HEADER - 4))
        return false;
    for (at += LZOP_HEADER; end - at >= LZOP_BLOCK_HEADER;) {
        unsigned char block[LZOP_BLOCK];
        uint32_t plain = big_endian(at), stored = big_endian(at + 4), sum = big_endian(at + 8);
        lzo_uint made = plain;
        at += LZOP_BLOCK_HEADER;
        if (plain == 0 || plain > LZOP_BLOCK || stored > plain || stored > (size_t)(end - at))
            return false;
        if (stored == plain)
            memcpy(block, at, plain);
        else if (lzo1x_decompress_safe(at, stored, block, &made, NULL) != LZO_E_OK)
            return false;
        if (made != plain || adler32(1, block, plain) != sum)
            return false;
        fwrite(block, 1, plain, out);
        at += stored;
    }
    return end - at == 4 && big_endian(at) == 0;
}
#endif

static const struct reader {
    const char *extension;
    bool (*read)(const char *data, size_t size, FILE *out);
} readers[] = {
    {"", NULL},           {".gz", read_gzip}, {".deflate", read_deflate},
#ifdef FANOUT_HAVE_ZSTD
    {".zst", read_zstd},
#endif
#ifdef FANOUT_HAVE_LZ4
    {".lz4", read_lz4},
#endif
#ifdef FANOUT_HAVE_BZIP2
    {".bz2", read_bzip2},
#endif
#ifdef FANOUT_HAVE_LZMA
    {".xz", read_xz},
#endif
#ifdef FANOUT_HAVE_LZO
    {".lzo", read_lzop},
#endif
};

const char *unpack_extension(size_t index)
{
    return index < sizeof readers / sizeof *readers ? readers[index].extension : NULL;
}

bool unpack(const char *name, char **data, size_t *size)
{
    const char *extension = strrchr(name, '.');
    for (size_t i = 1; extension && unpack_extension(i); i++) {
        if (strcmp(extension, readers[i].extension) != 0)
            continue;
        char *packed = *data;
        size_t packed_size = *size;
        FILE *out = open_memstream(data, size);
        if (!out)
            return false;
        bool valid = readers[i].read(packed, packed_size, out);
        free(packed);
        return fclose(out) == 0 && valid;
    }
    return true;
}
