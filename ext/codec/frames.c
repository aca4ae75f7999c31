#include "codec/frames.h"

static bool is_skippable(uint32_t magic)
{
    return (magic & 0xFFFFFFF0) == 0x184D2A50;
}

void fo_frames_check_start(fo_probe *probe, const fo_frames *frames)
{
    uint32_t magic = probe->size >= 4 ? fo_probe_le32(probe, 0) : 0;
    if (magic != frames->magic && !is_skippable(magic))
        fo_probe_wrong_format(probe);
}

bool fo_frames_walk(fo_probe *probe, const fo_frames *frames)
{
    bool empty = true;
    /* A frame that runs past the end of the file fails the next read. */
    for (uint64_t offset = 0; offset != probe->size && probe->code == SQLITE_OK;) {
        uint32_t magic = fo_probe_le32(probe, offset);
        if (magic == frames->magic)
            offset = frames->skip(probe, offset + 4, &empty);
        else if (is_skippable(magic))
            offset += (uint64_t)8 + fo_probe_le32(probe, offset + 4);
        else
            fo_probe_damaged(probe);
    }
    return empty;
}
