/* Joining files: one preamble, each task's chunks as they are, and one trailer. */
#include <errno.h>

#include "base/io.h"
#include "base/pool.h"
#include "commit/merge.h"

typedef struct joiner {
    const fo_stage *stage;
    int job;
    const fo_roster *roster;
    bool sync_each;
} joiner;

typedef struct join {
    fo_job job;
    const fo_merged *merged;
    const fo_piece *piece; /* the last one read */
} join;

/* Opens a piece, and checks that all of it, and a trailer of at least this size, is still there. */
static int open_piece(const joiner *self, const fo_piece *piece, size_t trailer)
{
    char name[FO_FILE_NAME_SIZE];
    int dir = fo_io_open(self->job, fo_roster_entry(self->roster, piece->task), FO_OPEN_DIRECTORY);
    int fd = dir < 0 ? dir : fo_io_open(dir, fo_stage_file_name(piece->number, name), FO_OPEN_READ);
    fo_io_release(&dir);
    fo_stat stat;
    int status = fd < 0 ? fd : fo_sys_stat(fd, "", &stat);
    if (status == 0 && stat.kind == FO_KIND_FILE &&
        stat.size >= piece->start + piece->stored + trailer)
        return fd;
    fo_io_release(&fd);
    return status == 0 ? -EIO : status;
}

static int write_joined(const joiner *self, join *work, int target)
{
    const fo_file *file = &work->merged->file;
    const fo_shape *shape = file->output->shape;
    uint64_t offset = shape->preamble.size;
    int status = fo_io_write(target, shape->preamble.data, shape->preamble.size, 0);
    for (const fo_piece *piece = &work->merged->first; piece && status == 0; piece = piece->next) {
        work->piece = piece;
        int source = open_piece(self, piece, 0);
        status =
            source < 0 ? source : fo_io_copy(source, piece->start, target, offset, piece->stored);
        fo_io_release(&source);
        if (self->stage->sync && piece->stored >= FO_WORTH_WRITING_BACK)
            fo_sys_write_back(target, offset, piece->stored);
        offset += piece->stored;
    }
    char trailer[FO_CODEC_EDGE];
    if (status == 0)
        status = fo_io_write(target, trailer, fo_file_trailer(shape, file->sum, trailer), offset);
    return status == 0 && self->sync_each ? fo_io_sync(target) : status;
}

static int run_join(void *context, fo_job *job, size_t hand)
{
    (void)hand;
    const joiner *self = context;
    join *work = (join *)job;
    const fo_merged *merged = work->merged;
    if (!merged->first.next) {
        char trailer[FO_CODEC_EDGE];
        size_t size = fo_file_trailer(merged->file.output->shape, merged->file.sum, trailer);
        int fd = open_piece(self, &merged->first, size);
        return fd < 0 ? fd : fo_io_finish(fd, 0);
    }
    char name[FO_FILE_NAME_SIZE];
    int fd =
        fo_io_open(self->stage->fd, fo_stage_file_name(merged->file.number, name), FO_OPEN_CREATE);
    return fd < 0 ? fd : fo_io_finish(fd, write_joined(self, work, fd));
}

static int collect(const joiner *self, fo_pool *pool, fo_error *error)
{
    const join *work = (const join *)fo_pool_collect(pool, FO_HELP);
    if (work->job.status == 0)
        return SQLITE_OK;
    return fo_fail_os(error, work->job.status, "cannot take '%s' from task '%s'",
                      fo_map_key(work->merged->file.output).data,
                      fo_roster_name(self->roster, work->piece->task));
}

int fo_merge_join(const fo_merge *merge, fo_stage *stage, int job, const fo_roster *roster,
                  fo_error *error)
{
    size_t total = 0;
    for (size_t i = 0; i < merge->count; i++)
        total += merge->batches[i].count;
    bool at_once = fo_stage_syncs_at_once(stage, total);
    joiner self = {stage, job, roster, stage->sync && !at_once};
    fo_pool *pool = fo_pool_new(run_join, &self);
    if (!pool)
        return fo_fail_memory(error);
    fo_pool_allow(pool, stage->threads);

    join joins[FO_POOL_JOBS];
    size_t submitted = 0;
    int code = SQLITE_OK;
    for (const fo_batch *batch = merge->batches; batch < merge->batches + merge->count; batch++) {
        for (size_t i = 0; i < batch->count && code == SQLITE_OK; i++) {
            fo_merged *merged = (fo_merged *)batch->files[i];
            if (merged->first.next) {
                merged->file.folder = 0;
                merged->file.number = stage->next_file++;
            }
            join *work = &joins[submitted++ % FO_POOL_JOBS];
            *work = (join){.merged = merged, .piece = &merged->first};
            fo_pool_submit(pool, &work->job);
            if (fo_pool_pending(pool) == FO_POOL_JOBS)
                code = collect(&self, pool, error);
        }
    }
    while (code == SQLITE_OK && fo_pool_pending(pool) > 0)
        code = collect(&self, pool, error);
    fo_pool_free(pool);
    return code == SQLITE_OK && at_once ? fo_stage_sync_all(stage, error) : code;
}
