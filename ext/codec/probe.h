/*
 * Looking into an existing file, for a codec's `resume`.
 *
 * The first failure sticks, and reads after it give zeros, so a parser checks once, at its end.
 */
#ifndef FANOUT_CODEC_PROBE_H
#define FANOUT_CODEC_PROBE_H

#include "codec/codec.h"

typedef struct fo_probe {
    const char *format; /* the codec's name, for messages */
    int fd;
    uint64_t size;
    fo_error *error;
    int code; /* SQLITE_OK, or the failure that `error` describes */
} fo_probe;

/* Reading outside the file is a failure: the file is damaged. */
void fo_probe_read(fo_probe *probe, void *data, size_t size, uint64_t offset);
void fo_probe_read_tail(fo_probe *probe, void *data, size_t size);
unsigned fo_probe_byte(fo_probe *probe, uint64_t offset);
uint32_t fo_probe_le32(fo_probe *probe, uint64_t offset);

/* Whether the file starts with `magic`, of at most FO_CODEC_EDGE bytes. */
bool fo_probe_starts_with(fo_probe *probe, fo_text magic);

/*
 * Whether `accept` takes some tail of the file, of at most `most` bytes. This finds the last chunk
 * of a format that can only be parsed forwards, at a cost that does not grow with the file.
 */
bool fo_probe_ends_with(fo_probe *probe, size_t most, bool (*accept)(fo_text tail));

/* These record a failure, unless there is one already, and return its code. */
int fo_probe_wrong_format(fo_probe *probe);
int fo_probe_damaged(fo_probe *probe);
int fo_probe_unfit(fo_probe *probe, const char *reason);
int fo_probe_out_of_memory(fo_probe *probe);

/*
 * Says that the file goes on at `offset`, and returns the probe's code. The length is nonzero
 * even for an `empty` file, which has the empty stream that a trailer would otherwise supply.
 */
int fo_probe_resume_at(const fo_probe *probe, uint64_t offset, bool empty, fo_resume *resume);

#endif
