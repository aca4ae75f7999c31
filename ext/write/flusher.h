/*
 * Has the disk empty its own cache while rows keep coming.
 *
 * Write-back only gets data as far as that cache, which on a virtual disk can hold the whole
 * export, and the commit's first sync would wait for all of it. So now and then a thread, which
 * does nothing but wait, syncs the stage's empty lock file. It never syncs a staged file: that
 * would take a write error away from the commit's own sync.
 */
#ifndef FANOUT_WRITE_FLUSHER_H
#define FANOUT_WRITE_FLUSHER_H

#include "base/pool.h"
#include "commit/stage.h"

/* Zeroed, it has no thread. */
typedef struct fo_flusher {
    fo_job job;
    fo_pool *pool;
    uint64_t unflushed;
    int failure;
} fo_flusher;

/* Counts bytes that are on their way to the disk from an open stage. It never waits. */
void fo_flusher_note(fo_flusher *flusher, fo_stage *stage, size_t bytes);

/* Waits. If any flush has failed, so does this from then on: the disk may have lost rows. */
int fo_flusher_settle(fo_flusher *flusher, const fo_stage *stage, fo_error *error);

void fo_flusher_free(fo_flusher *flusher);

#endif
