/* gzip (RFC 1952): one member, however many chunks. */
#include "codec/checksum.h"
#include "codec/flate.h"

/* The signature, and deflate as the method. */
#define MAGIC "\x1f\x8b\x08"

static size_t gzip_compress(void *engine, const char *plain, size_t size, char *out,
                            uint32_t *check)
{
    *check = fo_crc32(plain, size);
    return fo_flate_compress(engine, plain, size, out);
}

static size_t gzip_header(char *out)
{
    /* No flags, no time, no hint of the level, Unix. */
    return fo_put_bytes(out, FO_BYTES(MAGIC "\x00\x00\x00\x00\x00\x00\x03"));
}

static size_t gzip_trailer(fo_sum sum, char *out)
{
    size_t size = fo_put_bytes(out, FO_BYTES(FO_FLATE_END));
    size += fo_put_le32(out + size, sum.length > 0 ? sum.check : 0);
    return size + fo_put_le32(out + size, (uint32_t)sum.length);
}

static uint32_t gzip_combine(fo_sum first, fo_sum second)
{
    return (uint32_t)crc32_combine(first.check, second.check, (z_off_t)second.length);
}

static fo_sum gzip_sum(const char *check)
{
    fo_sum sum = {fo_get_le32(check + 4), fo_get_le32(check)};
    /* The length is kept modulo 4 GiB. */
    if (sum.length == 0 && sum.check != 0)
        sum.length = (uint64_t)1 << 32;
    return sum;
}

/* Each member that bgzip writes states its own size, in an extra field named BC. */
static bool is_bgzf(fo_probe *probe)
{
    enum { FLAGS_AT = 3, HAS_EXTRA = 4, EXTRA_NAME_AT = 12 };
    char head[EXTRA_NAME_AT + 2];
    fo_probe_read(probe, head, sizeof head, 0);
    return (head[FLAGS_AT] & HAS_EXTRA) && memcmp(head + EXTRA_NAME_AT, "BC", 2) == 0;
}

static int gzip_resume(int fd, uint64_t size, fo_resume *resume, fo_error *error)
{
    static const fo_flate_wrapper wrapper = {16 + MAX_WBITS, 8, gzip_sum};
    fo_probe probe = {"gzip", fd, size, error, SQLITE_OK};
    if (!fo_probe_starts_with(&probe, FO_BYTES(MAGIC)))
        return fo_probe_wrong_format(&probe);
    if (is_bgzf(&probe))
        return fo_probe_unfit(&probe, "it is in bgzip's blocks; recompress it with gzip");
    return fo_flate_resume(&probe, &wrapper, resume);
}

const fo_codec fo_codec_gzip = {
    .name = "gzip",
    .extension = ".gz",
    .package = "zlib1g-dev",
    .engine = FO_FLATE_ENGINE,
    .min_level = 0,
    .max_level = 9,
    .chunk_size = FO_FLATE_CHUNK_SIZE,
    .memory = fo_flate_memory,
    .bound = fo_flate_bound,
    .open = fo_flate_open,
    .close = fo_flate_close,
    .compress = gzip_compress,
    .header = gzip_header,
    .trailer = gzip_trailer,
    .combine = gzip_combine,
    .resume = gzip_resume,
};
