/* No compression: the chunks are the plain bytes. */
#include "codec/builtin.h"
#include "codec/probe.h"

static int none_resume(int fd, uint64_t size, fo_resume *resume, fo_error *error)
{
    fo_probe probe = {"plain", fd, size, error, SQLITE_OK};
    *resume = (fo_resume){
        .offset = size,
        .sum.length = size,
        .last_byte = (int)fo_probe_byte(&probe, size - 1),
    };
    return probe.code;
}

const fo_codec fo_codec_none = {
    .name = "none",
    .extension = "",
    .package = "",
    .engine = "built-in",
    .chunk_size = 256 * FO_KIB,
    .resume = none_resume,
};
