#include "base/clear.h"

#include "base/io.h"
#include "base/path.h"
#include "base/pool.h"
#include "base/sqlite.h"

typedef struct removal {
    fo_job job;
    char name[FO_NAME_MAX + 1];
} removal;

typedef struct clearing {
    int dir;
    const char *keep;
    fo_pool *pool; /* or NULL: cleaning up must work out of memory */
    removal removals[FO_POOL_JOBS];
    size_t sent;
} clearing;

static int run(void *context, fo_job *job, size_t hand)
{
    (void)hand;
    return fo_io_remove(((clearing *)context)->dir, ((removal *)job)->name);
}

static int meet_entry(void *context, const char *name)
{
    clearing *self = context;
    if (strcmp(name, self->keep) == 0)
        return 0;
    removal *next = &self->removals[self->sent++ % FO_POOL_JOBS];
    sqlite3_snprintf(sizeof next->name, next->name, "%s", name);
    if (!self->pool) {
        run(self, &next->job, 0);
        return 0;
    }
    fo_pool_submit(self->pool, &next->job);
    if (fo_pool_pending(self->pool) == FO_POOL_JOBS)
        fo_pool_collect(self->pool, FO_HELP);
    return 0;
}

void fo_clear_directory(int dir, const char *keep, size_t threads)
{
    clearing self = {.dir = dir, .keep = keep};
    if (threads > 0 && (self.pool = fo_pool_new(run, &self)))
        fo_pool_allow(self.pool, threads);
    fo_sys_list(dir, meet_entry, &self);
    while (self.pool && fo_pool_collect(self.pool, FO_HELP))
        continue;
    fo_pool_free(self.pool);
}
