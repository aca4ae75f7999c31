#include "commit/job.h"

#include <errno.h>

#include "base/io.h"
#include "base/path.h"
#include "base/pool.h"
#include "commit/merge.h"
#include "commit/plan.h"
#include "commit/task.h"

/* Joining and removing the tasks' files is mostly waiting for the disk, which takes no CPU. */
#define WAITING_THREADS 3

typedef struct ending {
    const char *name;
    char entry[FO_JOB_ENTRY_SIZE];
    fo_commit commit;
    fo_recovery recovery;
    int fd; /* the job's directory, or negative if there is no such job */
    fo_roster roster;
} ending;

/* Locks the directory and finds the job. Makes nothing where there is no _temporary. */
static int begin(ending *self, const char *dir, const char *name, const fo_host *host,
                 fo_error *error)
{
    *self = (ending){.name = name, .fd = -1};
    self->recovery.job = fo_job_entry(name, self->entry);
    fo_commit_init(&self->commit, dir);
    self->commit.stage.threads = fo_pool_default_threads() + WAITING_THREADS;
    fo_site *site = &self->commit.stage.site;
    int code = fo_site_find(site, error);
    if (code != SQLITE_OK || site->temporary < 0)
        return code;
    code = fo_commit_lock(&self->commit, host, &self->recovery, error);
    if (code != SQLITE_OK || self->recovery.job_done)
        return code;
    self->fd = fo_io_open(site->temporary, self->entry, FO_OPEN_DIRECTORY);
    int status = self->fd == -ENOENT ? 0 : fo_roster_read(&self->roster, self->fd);
    return status == 0 ? SQLITE_OK : fo_site_fail(site, error, status, "read", FO_TEMPORARY);
}

static int end(ending *self, const char *verb, int code, fo_error *error)
{
    fo_roster_free(&self->roster);
    fo_io_release(&self->fd);
    fo_commit_close(&self->commit);
    if (code != SQLITE_OK)
        fo_error_context(error, "cannot %s job '%s'", verb, self->name);
    return code;
}

static size_t count_targets(const fo_merge *merge)
{
    size_t count = 0;
    for (size_t b = 0; b < merge->count; b++) {
        for (size_t i = 0; i < merge->batches[b].count; i++)
            count += merge->batches[b].files[i]->target != NULL;
    }
    return count;
}

static int publish_tasks(ending *self, size_t *files, fo_error *error)
{
    fo_commit *commit = &self->commit;
    fo_merge merge;
    int code = fo_merge_read(&merge, self->name, self->fd, &self->roster, error);
    commit->stage.sync = merge.sync;
    if (code == SQLITE_OK)
        code = fo_merge_join(&merge, &commit->stage, self->fd, &self->roster, error);
    if (code == SQLITE_OK) {
        fo_commit_begin(commit);
        fo_journal_add(&commit->journal,
                       &(fo_step){.kind = FO_STEP_TAKE_JOB, .path = fo_text_of(self->entry)});
        code = fo_plan(&commit->stage, merge.batches, merge.count, &commit->journal, error);
        *files = count_targets(&merge);
    }
    fo_merge_free(&merge);
    if (code == SQLITE_OK)
        code = fo_commit_prepare(commit, error);
    if (code == SQLITE_OK)
        code = fo_commit_decide(commit, error);
    if (code == SQLITE_OK && (code = fo_commit_publish(commit, error)) != SQLITE_OK)
        fo_error_context(error, "the commit is decided but not finished, so call again");
    return code;
}

int fo_job_commit(const char *dir, const char *job, uint64_t tasks, const fo_host *host,
                  size_t *files, fo_error *error)
{
    ending self;
    int code = begin(&self, dir, job, host, error);
    *files = self.recovery.job_files;
    if (code != SQLITE_OK || self.recovery.job_done)
        return end(&self, "commit", code, error);
    if (self.fd < 0)
        code = fo_fail(error, SQLITE_ERROR,
                       "there is no such job in '%s': no task has committed, or the job has "
                       "already been committed or aborted",
                       dir);
    else if ((code = fo_roster_check(&self.roster, tasks, error)) == SQLITE_OK)
        code = publish_tasks(&self, files, error);
    return end(&self, "commit", code, error);
}

int fo_job_abort(const char *dir, const char *job, const fo_host *host, size_t *tasks,
                 fo_error *error)
{
    ending self;
    int code = begin(&self, dir, job, host, error);
    *tasks = self.roster.count;
    if (code == SQLITE_OK && self.recovery.job_done)
        code = fo_fail(error, SQLITE_ERROR, "its commit had been decided, and is now finished");
    if (code == SQLITE_OK && self.fd >= 0) {
        /* One rename ends the job. Its files then go with our staging. */
        const fo_stage *stage = &self.commit.stage;
        int status = fo_sys_rename(stage->site.temporary, self.entry, stage->fd, FO_TAKEN_JOB);
        if (status == 0)
            status = fo_io_sync(stage->site.temporary);
        if (status != 0)
            code = fo_site_fail(&stage->site, error, status, "change", FO_TEMPORARY);
    }
    return end(&self, "abort", code, error);
}
