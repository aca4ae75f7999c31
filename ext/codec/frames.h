/*
 * The container that zstd and lz4 have in common: a file is a row of frames, each led by a magic
 * number, with skippable frames anywhere among them.
 */
#ifndef FANOUT_CODEC_FRAMES_H
#define FANOUT_CODEC_FRAMES_H

#include "codec/probe.h"

typedef struct fo_frames {
    uint32_t magic;
    /*
     * Given the offset after a frame's magic, returns the offset after the frame, from its block
     * headers alone. Clears *empty if a block has content.
     */
    uint64_t (*skip)(fo_probe *probe, uint64_t offset, bool *empty);
} fo_frames;

/* Fails the probe unless the file starts with a frame. */
void fo_frames_check_start(fo_probe *probe, const fo_frames *frames);

/* Fails the probe unless the file is whole frames. Returns whether all of them are empty. */
bool fo_frames_walk(fo_probe *probe, const fo_frames *frames);

#endif
