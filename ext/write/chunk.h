/* The job that any thread can do: gather a stream's sealed bytes, compress them, write them. */
#ifndef FANOUT_WRITE_CHUNK_H
#define FANOUT_WRITE_CHUNK_H

#include "base/pool.h"
#include "write/stream.h"

/* A place that a savepoint may return to. The chunk is split there, to allow a truncation. */
typedef struct fo_cut {
    uint64_t length; /* plain bytes before it */
    uint64_t stored; /* out: the stream's state at that point */
    fo_sum sum;
} fo_cut;

typedef struct fo_chunk {
    fo_job job;
    fo_stream *stream;
    uint64_t start; /* plain bytes before it */
    size_t size;    /* to write; a rollback may make it less than the two below hold */

    fo_extent extent;
    size_t spilled;
    fo_chain pages;
    size_t paged;

    fo_cut *cuts; /* in order */
    size_t cut_count;
    fo_stream_state goal;
    uint64_t write_back; /* if not 0, whole blocks of this size are started on their way to disk */
} fo_chunk;

/* One thread's space and engines. */
typedef struct fo_kit {
    char *plain;
    char *packed;
    void *engines[FO_CODEC_COUNT];
} fo_kit;

/* What the chunks of one cache need. It changes only while no chunk is being written. */
typedef struct fo_workshop {
    const fo_stage *stage;
    const fo_spill *spill;
    fo_pool *pool;
    int level;

    bool codecs[FO_CODEC_COUNT];
    size_t front; /* room before the bytes in a kit */
    size_t plain_size;
    size_t packed_size;
    size_t engine_memory;
    fo_kit kits[FO_POOL_THREADS + 1];
    size_t hands; /* kits that are ready */
} fo_workshop;

/* Whether the kits, as they are made now, would serve files of this shape. */
bool fo_workshop_serves(const fo_workshop *shop, const fo_shape *shape);

/* Frees the kits, and has new ones serve this shape too. */
void fo_workshop_admit(fo_workshop *shop, const fo_shape *shape);

size_t fo_workshop_kit_memory(const fo_workshop *shop);

/* Makes kits until there are `hands`. False when out of memory. */
bool fo_workshop_equip(fo_workshop *shop, size_t hands);
void fo_workshop_clear(fo_workshop *shop);

/*
 * An fo_run for a workshop. A chunk that fails changes nothing that counts, and can be run again.
 * It gives -ECANCELED if the failure was another's.
 */
int fo_chunk_run(void *context, fo_job *job, size_t hand);

#endif
