#include "codec/probe.h"

#include "base/io.h"
#include "codec/builtin.h"

/* Files that grow by a few rows at a time end in a short chunk, so a short read comes first. */
#define SHORT_TAIL (4 * FO_KIB)

void fo_probe_read(fo_probe *probe, void *data, size_t size, uint64_t offset)
{
    if (offset > probe->size || size > probe->size - offset)
        fo_probe_damaged(probe);
    if (probe->code == SQLITE_OK) {
        int status = fo_io_read(probe->fd, data, size, offset);
        if (status == 0)
            return;
        probe->code = fo_fail_os(probe->error, status, "cannot read the file");
    }
    memset(data, 0, size);
}

void fo_probe_read_tail(fo_probe *probe, void *data, size_t size)
{
    fo_probe_read(probe, data, size, size < probe->size ? probe->size - size : 0);
}

unsigned fo_probe_byte(fo_probe *probe, uint64_t offset)
{
    unsigned char byte;
    fo_probe_read(probe, &byte, 1, offset);
    return byte;
}

uint32_t fo_probe_le32(fo_probe *probe, uint64_t offset)
{
    char word[4];
    fo_probe_read(probe, word, sizeof word, offset);
    return fo_get_le32(word);
}

bool fo_probe_starts_with(fo_probe *probe, fo_text magic)
{
    char head[FO_CODEC_EDGE];
    if (probe->size < magic.size)
        return false;
    fo_probe_read(probe, head, magic.size, 0);
    return memcmp(head, magic.data, magic.size) == 0;
}

static bool search_tail(fo_probe *probe, size_t most, bool (*accept)(fo_text tail))
{
    size_t size = probe->size < most ? (size_t)probe->size : most;
    char *data = sqlite3_malloc64(size);
    if (!data) {
        fo_probe_out_of_memory(probe);
        return false;
    }
    fo_probe_read_tail(probe, data, size);
    bool found = false;
    for (size_t length = 1; length <= size && !found; length++)
        found = accept((fo_text){data + size - length, length});
    sqlite3_free(data);
    return found;
}

bool fo_probe_ends_with(fo_probe *probe, size_t most, bool (*accept)(fo_text tail))
{
    return (most > SHORT_TAIL && search_tail(probe, SHORT_TAIL, accept)) ||
           search_tail(probe, most, accept);
}

int fo_probe_wrong_format(fo_probe *probe)
{
    if (probe->code == SQLITE_OK)
        probe->code =
            fo_fail(probe->error, SQLITE_ERROR, "the file is not in %s format", probe->format);
    return probe->code;
}

int fo_probe_damaged(fo_probe *probe)
{
    return fo_probe_unfit(probe, "it is cut short, damaged or followed by other data");
}

int fo_probe_unfit(fo_probe *probe, const char *reason)
{
    if (probe->code == SQLITE_OK)
        probe->code = fo_fail(probe->error, SQLITE_ERROR, "the %s file cannot be continued: %s",
                              probe->format, reason);
    return probe->code;
}

int fo_probe_out_of_memory(fo_probe *probe)
{
    if (probe->code == SQLITE_OK)
        probe->code = fo_fail_memory(probe->error);
    return probe->code;
}

int fo_probe_resume_at(const fo_probe *probe, uint64_t offset, bool empty, fo_resume *resume)
{
    *resume = (fo_resume){
        .offset = offset,
        .sum.length = 1,
        .last_byte = empty ? FO_LAST_NONE : FO_LAST_UNKNOWN,
    };
    return probe->code;
}
