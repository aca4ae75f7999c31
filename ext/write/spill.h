/*
 * Where rows wait when the files outnumber the memory: one nameless file, written in sequence.
 *
 * Each extent holds some bytes of one file's tail and starts with the address of the extent before
 * it, so a file needs one address in memory however often it has been spilled.
 */
#ifndef FANOUT_WRITE_SPILL_H
#define FANOUT_WRITE_SPILL_H

#include "commit/stage.h"
#include "write/pages.h"

typedef struct fo_extent {
    uint64_t offset; /* in the spill file */
    uint64_t start;  /* where in the tail its bytes belong */
} fo_extent;

typedef struct fo_spill {
    int fd; /* negative until the first flush */
    uint64_t flushed;
    fo_buffer waiting; /* what follows the flushed bytes */
} fo_spill;

/* Adds a chain's bytes after the first `start` of a tail, whose newest extent is *extent. */
int fo_spill_add(fo_spill *spill, fo_stage *stage, const fo_chain *chain, size_t size, size_t start,
                 fo_extent *extent, fo_error *error);

/* Makes all extents readable. After a failure it can be tried again. */
int fo_spill_flush(fo_spill *spill, fo_stage *stage, fo_error *error);

/*
 * Reads the first `size` bytes of a tail, on any thread, and overwrites the sizeof(fo_extent)
 * bytes before `out`. A negated errno.
 */
int fo_spill_read(const fo_spill *spill, fo_extent extent, size_t size, char *out);

/* The offset past the last byte that such a read needs. */
uint64_t fo_spill_reach(fo_extent extent, size_t size);

/* Gives up all from `end` on. */
void fo_spill_shrink(fo_spill *spill, uint64_t end);

/* Leaves it empty and ready for use. */
void fo_spill_close(fo_spill *spill);

#endif
