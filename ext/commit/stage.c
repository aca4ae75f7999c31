#include "commit/stage.h"

#include <errno.h>

#include "base/clear.h"
#include "base/io.h"
#include "base/path.h"
#include "commit/journal.h"

#define PREFIX "fanout-"
#define ID_DIGITS 32
#define ALIVE "alive"
#define ALIVE_IN_CAPITALS "ALIVE"

void fo_stage_init(fo_stage *stage, const char *dir)
{
    *stage = (fo_stage){.fd = -1, .alive = -1};
    fo_site_init(&stage->site, dir);
}

bool fo_stage_name_is_valid(const char *name)
{
    size_t prefix = strlen(PREFIX);
    return strncmp(name, PREFIX, prefix) == 0 && strlen(name) == prefix + ID_DIGITS &&
           strspn(name + prefix, "0123456789abcdef") == ID_DIGITS;
}

const char *fo_stage_file_name(uint32_t number, char name[FO_FILE_NAME_SIZE])
{
    char *start = name + FO_FILE_NAME_SIZE - 1;
    *start = '\0';
    do
        *--start = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    return start;
}

static void choose_name(fo_stage *stage)
{
    /* With the clock, because forked processes inherit SQLite's random state. */
    sqlite3_uint64 id[2];
    sqlite3_randomness(sizeof id, id);
    sqlite3_snprintf(sizeof stage->name, stage->name, PREFIX "%016llx%016llx", id[0],
                     id[1] ^ fo_sys_microseconds());
}

/* The lock file goes last, so that nobody else takes the directory while we empty it. */
static void remove_stage(const fo_site *site, const char *name, int *fd, int *alive, size_t threads)
{
    if (*alive >= 0) {
        /* A job is one entry, but its tasks can go side by side. */
        int job = threads > 0 ? fo_io_open(*fd, FO_TAKEN_JOB, FO_OPEN_DIRECTORY) : -1;
        if (job >= 0)
            fo_clear_directory(job, "", threads);
        fo_io_release(&job);
        fo_clear_directory(*fd, ALIVE, threads);
    }
    fo_unlock_file(*fd, ALIVE, alive);
    fo_io_release(fd);
    fo_sys_rmdir(site->temporary, name);
}

static int try_open(fo_stage *stage)
{
    int status = fo_site_make(&stage->site, stage->sync);
    if (status < 0)
        return status;
    choose_name(stage);
    /* Private, because the rows may be meant for a file that few can read. */
    status = fo_sys_mkdir(stage->site.temporary, stage->name, 0700);
    if (status < 0)
        return status == -EEXIST ? -EAGAIN : status;
    stage->fd = fo_io_open(stage->site.temporary, stage->name, FO_OPEN_DIRECTORY);
    stage->alive = stage->fd < 0 ? stage->fd : fo_lock_file(stage->fd, ALIVE);
    if (stage->alive >= 0)
        return 0;
    status = stage->alive;
    if (stage->fd >= 0 && status != -EAGAIN)
        fo_sys_unlink(stage->fd, ALIVE);
    remove_stage(&stage->site, stage->name, &stage->fd, &stage->alive, stage->threads);
    return status;
}

int fo_stage_open(fo_stage *stage, fo_error *error)
{
    if (stage->fd >= 0)
        return SQLITE_OK;
    /* Until the lock is ours, a sweep takes us for dead and others may remove _temporary. */
    int status = -EAGAIN;
    for (int tries = 0; tries < FO_RACE_TRIES && (status == -EAGAIN || status == -ENOENT); tries++)
        status = try_open(stage);
    if (status == 0)
        return SQLITE_OK;
    fo_site *site = &stage->site;
    return fo_site_fail(site, error, status, "make", site->root < 0 ? "" : FO_TEMPORARY);
}

void fo_stage_close(fo_stage *stage, bool keep)
{
    if (stage->fd >= 0 && !keep)
        remove_stage(&stage->site, stage->name, &stage->fd, &stage->alive, stage->threads);
    fo_unlock_file(stage->fd, ALIVE, &stage->alive);
    fo_io_release(&stage->fd);
    fo_site_close(&stage->site);
}

bool fo_stage_syncs_at_once(const fo_stage *stage, size_t count)
{
    return stage->sync && count >= FO_MANY_FILES && fo_sys_can_sync_all(stage->fd);
}

int fo_stage_sync_all(const fo_stage *stage, fo_error *error)
{
    /* On a descriptor as old as the writes: only errors since its opening are reported. */
    int status = fo_sys_sync_all(stage->fd);
    return status < 0 ? fo_site_fail(&stage->site, error, status, "sync", FO_TEMPORARY) : SQLITE_OK;
}

int fo_stage_folds_case(const fo_stage *stage, bool *folds, fo_error *error)
{
    fo_stat stat;
    int status = fo_sys_stat(stage->fd, ALIVE_IN_CAPITALS, &stat);
    *folds = status == 0;
    if (status == 0 || status == -ENOENT)
        return SQLITE_OK;
    return fo_site_fail(&stage->site, error, status, "examine", FO_TEMPORARY);
}

typedef struct sweep {
    const fo_site *site;
    const char *own_name;
} sweep;

static int sweep_entry(void *context, const char *name)
{
    const sweep *walk = context;
    if (!fo_stage_name_is_valid(name) || strcmp(name, walk->own_name) == 0)
        return 0;
    int fd = fo_io_open(walk->site->temporary, name, FO_OPEN_DIRECTORY);
    int alive = fd < 0 ? fd : fo_lock_file(fd, ALIVE);
    if (alive >= 0)
        remove_stage(walk->site, name, &fd, &alive, 0);
    fo_io_release(&fd);
    return 0;
}

void fo_stage_sweep(const fo_site *site, const char *own_name)
{
    fo_sys_list(site->temporary, sweep_entry, &(sweep){site, own_name});
}
