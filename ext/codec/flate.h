/*
 * Raw deflate (RFC 1951), which gzip.c and deflate.c wrap.
 *
 * A chunk refers to nothing before it, and ends on a byte boundary with an empty stored block. So
 * chunks in a row, then an empty final block, are one stream.
 *
 * Level 0 stores, and 4 to 9 are zlib's. 1 to 3 are ISA-L's where it is built in, which are several
 * times faster than zlib's and about as small; otherwise they are zlib's too. The default is 2 with
 * ISA-L, its fastest level that stays within 1.15 times the size of `gzip -6`, and 6 without.
 */
#ifndef FANOUT_CODEC_FLATE_H
#define FANOUT_CODEC_FLATE_H

#include <zlib.h>

#include "codec/builtin.h"
#include "codec/probe.h"

#ifdef FANOUT_HAVE_ISAL
#define FO_FLATE_ENGINE "ISA-L and zlib"
#else
#define FO_FLATE_ENGINE "zlib"
#endif

/* Each chunk starts with no history. At this size that costs about 0.5% of the output. */
#define FO_FLATE_CHUNK_SIZE (256 * FO_KIB)

/* How a chunk ends: the length of the empty stored block, and its complement. */
#define FO_FLATE_FLUSH "\x00\x00\xff\xff"

/* The empty final block. */
#define FO_FLATE_END "\x03\x00"

/* As in fo_codec. */
size_t fo_flate_memory(int level);
size_t fo_flate_bound(size_t size);
void *fo_flate_open(int level);
void fo_flate_close(void *engine);
size_t fo_flate_compress(void *engine, const char *plain, size_t size, char *out);

/* A stream to initialise, which takes its memory from SQLite. */
z_stream fo_flate_stream(void);

/* What is around the deflate data. */
typedef struct fo_flate_wrapper {
    int window_bits;   /* for inflateInit2 */
    size_t check_size; /* the bytes after the final block, at most 8 */
    /* What those bytes say; the length is 0 if they are those of an empty stream. */
    fo_sum (*sum)(const char *check);
} fo_flate_wrapper;

/*
 * Continues the last stream of a file whose magic has been checked. One that ends as ours do is
 * taken on trust. Any other is inflated, once, to find its final block.
 */
int fo_flate_resume(fo_probe *probe, const fo_flate_wrapper *wrapper, fo_resume *resume);

#endif
