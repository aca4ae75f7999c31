/* What Hadoop calls deflate: one zlib stream (RFC 1950), however many chunks. */
#include "codec/checksum.h"
#include "codec/flate.h"

static size_t deflate_compress(void *engine, const char *plain, size_t size, char *out,
                               uint32_t *check)
{
    *check = fo_adler32(plain, size);
    return fo_flate_compress(engine, plain, size, out);
}

static size_t deflate_header(char *out)
{
    /* A 32 KiB window, and the usual hint of the level. */
    return fo_put_bytes(out, FO_BYTES("\x78\x9c"));
}

static size_t deflate_trailer(fo_sum sum, char *out)
{
    size_t size = fo_put_bytes(out, FO_BYTES(FO_FLATE_END));
    return size + fo_put_be32(out + size, sum.length > 0 ? sum.check : FO_ADLER32_EMPTY);
}

static uint32_t deflate_combine(fo_sum first, fo_sum second)
{
    return (uint32_t)adler32_combine(first.check, second.check, (z_off_t)second.length);
}

static fo_sum deflate_sum(const char *check)
{
    uint32_t adler = fo_get_be32(check);
    return (fo_sum){adler != FO_ADLER32_EMPTY, adler};
}

static int deflate_resume(int fd, uint64_t size, fo_resume *resume, fo_error *error)
{
    enum { HAS_DICTIONARY = 0x20 };
    static const fo_flate_wrapper wrapper = {MAX_WBITS, 4, deflate_sum};
    fo_probe probe = {"deflate", fd, size, error, SQLITE_OK};
    unsigned method = fo_probe_byte(&probe, 0);
    unsigned flags = size > 1 ? fo_probe_byte(&probe, 1) : 0;
    unsigned window_bits = 8 + (method >> 4);
    if ((method & 15) != Z_DEFLATED || window_bits > MAX_WBITS || (method << 8 | flags) % 31 != 0)
        return fo_probe_wrong_format(&probe);
    if (window_bits < MAX_WBITS)
        return fo_probe_unfit(&probe, "it declares a window of less than 32 KiB");
    if (flags & HAS_DICTIONARY)
        return fo_probe_unfit(&probe, "it needs a preset dictionary");
    return fo_flate_resume(&probe, &wrapper, resume);
}

const fo_codec fo_codec_deflate = {
    .name = "deflate",
    .extension = ".deflate",
    .package = "zlib1g-dev",
    .engine = FO_FLATE_ENGINE,
    .min_level = 0,
    .max_level = 9,
    .chunk_size = FO_FLATE_CHUNK_SIZE,
    .memory = fo_flate_memory,
    .bound = fo_flate_bound,
    .open = fo_flate_open,
    .close = fo_flate_close,
    .compress = deflate_compress,
    .header = deflate_header,
    .trailer = deflate_trailer,
    .combine = deflate_combine,
    .resume = deflate_resume,
};
