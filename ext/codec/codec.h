/*
 * Compression. A file is a header, any number of independent chunks, and a trailer computed from
 * an fo_sum of the plain bytes. No compressor belongs to a file: a rollback is a truncation, and to
 * append or to join files is to take the trailer off, add chunks and put a new trailer on.
 *
 * Each codec is a file in this folder. One that the build left out keeps its name, extension and
 * package, so that asking for it can be explained.
 */
#ifndef FANOUT_CODEC_CODEC_H
#define FANOUT_CODEC_CODEC_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/* The most bytes in a header, a trailer or a splice. */
#define FO_CODEC_EDGE 64

/* The level that asks for the codec's default. */
#define FO_LEVEL_DEFAULT (-1)

/* A run of plain bytes. Zeroed, it is the empty run, whatever the checksum. */
typedef struct fo_sum {
    uint64_t length;
    uint32_t check;
} fo_sum;

/* How to continue an existing file: cut it at `offset`, then write splice, chunks and trailer. */
typedef struct fo_resume {
    uint64_t offset;
    fo_sum sum; /* of what the file holds, as far as a trailer needs it: join it only as `first` */
    char splice[FO_CODEC_EDGE];
    size_t splice_size;
    uint64_t patch_offset; /* if nonzero, the byte there, before `offset`, becomes `patch` */
    unsigned char patch;
    int last_byte; /* the last plain byte, or one of the following */
} fo_resume;

enum { FO_LAST_UNKNOWN = -1, FO_LAST_NONE = -2 /* the file holds no plain bytes */ };

typedef struct fo_codec {
    const char *name;
    const char *extension; /* with its dot; empty for `none` */
    const char *package;   /* the Debian package that the build needs for it */
    const char *engine;    /* the library behind it, or NULL if the build left it out */
    int min_level;
    int max_level;
    size_t chunk_size; /* the most plain bytes in a chunk */

    /*
     * An engine serves one thread at a time, and any number of files. `open` (NULL when out of
     * memory) and `close` run on the connection's thread. `compress` runs on any, so it does not
     * allocate from SQLite. It takes 1 to chunk_size bytes, writes at most bound(size), and gives
     * the same bytes for the same input. It returns their number, or 0 when out of memory.
     * `memory` is the most that an engine ever holds. All five are NULL for `none`.
     */
    size_t (*memory)(int level);
    size_t (*bound)(size_t size);
    void *(*open)(int level);
    void (*close)(void *engine);
    size_t (*compress)(void *engine, const char *plain, size_t size, char *out, uint32_t *check);

    /* Each may be NULL. Call them through the functions below. */
    size_t (*header)(char *out);
    size_t (*trailer)(fo_sum sum, char *out);
    uint32_t (*combine)(fo_sum first, fo_sum second);

    /*
     * Looks at an existing file of `size` bytes, not 0. Fails if the file is not in this codec or
     * cannot be continued; the message leaves the path to the caller. The cost does not grow with
     * the size of a file that we wrote, whose middle is therefore not checked.
     */
    int (*resume)(int fd, uint64_t size, fo_resume *resume, fo_error *error);
} fo_codec;

/* The codecs by number, `none` first. */
#define FO_CODEC_COUNT 8
const fo_codec *fo_codec_at(size_t index);

/* By name, case ignored; NULL if there is none. */
const fo_codec *fo_codec_named(fo_text name);

/* The codec whose extension ends `path`, case ignored, or `none`. */
const fo_codec *fo_codec_of_path(fo_text path);

/* Fails if the build left the codec out, or if it has no such level. */
int fo_codec_check(const fo_codec *codec, int level, fo_error *error);

/* Write at most FO_CODEC_EDGE bytes and return their number. A file of no chunks is valid. */
size_t fo_codec_header(const fo_codec *codec, char *out);
size_t fo_codec_trailer(const fo_codec *codec, fo_sum sum, char *out);

/* The sum of one run followed by another. */
fo_sum fo_codec_join(const fo_codec *codec, fo_sum first, fo_sum second);

/* Appends `plain`, of any size, to `out` as chunks, with an engine of its own, and sets *sum. */
int fo_codec_encode(const fo_codec *codec, int level, fo_text plain, fo_buffer *out, fo_sum *sum,
                    fo_error *error);

#endif
