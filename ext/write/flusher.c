#include "write/flusher.h"

#include "base/io.h"
#include "base/path.h"

#define WORTH_FLUSHING ((uint64_t)16 << 20)

static int flush(void *stage, fo_job *job, size_t hand)
{
    (void)job;
    (void)hand;
    return fo_io_sync(((const fo_stage *)stage)->alive);
}

static void collect(fo_flusher *flusher, fo_patience patience)
{
    if (flusher->pool && fo_pool_collect(flusher->pool, patience) && flusher->failure == 0)
        flusher->failure = flusher->job.status;
}

void fo_flusher_note(fo_flusher *flusher, fo_stage *stage, size_t bytes)
{
    if ((flusher->unflushed += bytes) < WORTH_FLUSHING)
        return;
    /* With no memory for a pool, the commit only takes longer. */
    if (!flusher->pool && !(flusher->pool = fo_pool_new(flush, stage)))
        return;
    collect(flusher, FO_POLL);
    if (fo_pool_pending(flusher->pool) > 0)
        return;
    fo_pool_allow(flusher->pool, 1);
    fo_pool_submit(flusher->pool, &flusher->job);
    fo_pool_hasten(flusher->pool);
    flusher->unflushed = 0;
}

int fo_flusher_settle(fo_flusher *flusher, const fo_stage *stage, fo_error *error)
{
    collect(flusher, FO_WAIT);
    return flusher->failure == 0
               ? SQLITE_OK
               : fo_site_fail(&stage->site, error, flusher->failure, "sync", FO_TEMPORARY);
}

void fo_flusher_free(fo_flusher *flusher)
{
    fo_pool_free(flusher->pool);
}
