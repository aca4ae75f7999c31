#include "commit/task.h"

#include <errno.h>

#include "base/io.h"
#include "base/path.h"

const char *fo_job_entry(const char *job, char entry[FO_JOB_ENTRY_SIZE])
{
    return sqlite3_snprintf(FO_JOB_ENTRY_SIZE, entry, FO_JOB_PREFIX "%s", job);
}

static int open_job(const fo_stage *stage, const char *job)
{
    char entry[FO_JOB_ENTRY_SIZE];
    return fo_io_open(stage->site.temporary, fo_job_entry(job, entry), FO_OPEN_DIRECTORY);
}

static int fail_job(const fo_stage *stage, const char *job, int status, fo_error *error)
{
    return fo_fail_os(error, status, "cannot join job '%s' in '%s'", job, stage->site.dir);
}

static int take_ticket(const fo_stage *stage, const char *job)
{
    char entry[FO_JOB_ENTRY_SIZE];
    int status = fo_sys_mkdir(stage->site.temporary, fo_job_entry(job, entry), 0777);
    int fd = status == 0 || status == -EEXIST ? open_job(stage, job) : status;
    if (fd < 0)
        return fd;
    status = fo_io_store(fd, stage->name, (fo_text){0}, false);
    fo_io_release(&fd);
    return status;
}

int fo_task_enter(fo_stage *stage, const char *job, fo_error *error)
{
    int code = fo_stage_open(stage, error);
    if (code != SQLITE_OK)
        return code;
    /* Another attempt that rolls back removes the job's directory if it is empty. */
    int status = -ENOENT;
    for (int tries = 0; tries < FO_RACE_TRIES && status == -ENOENT; tries++)
        status = take_ticket(stage, job);
    return status == 0 ? SQLITE_OK : fail_job(stage, job, status, error);
}

void fo_task_leave(fo_stage *stage, const char *job)
{
    if (stage->fd < 0)
        return;
    char entry[FO_JOB_ENTRY_SIZE];
    int fd = open_job(stage, job);
    if (fd >= 0)
        fo_sys_unlink(fd, stage->name);
    fo_io_release(&fd);
    fo_sys_rmdir(stage->site.temporary, fo_job_entry(job, entry));
}

static int fail_unreadable(const fo_stage *stage, const fo_task *task, const char *path,
                           fo_error *error)
{
    fo_error reason = *error;
    return fo_fail(error, SQLITE_ERROR,
                   "task '%s' of job '%s' has committed before, but %s; to run it again, remove "
                   "'%s/" FO_TEMPORARY "/%s'",
                   task->name, task->job, reason.text, stage->site.dir, path);
}

/* Learns whether an attempt that has already committed, as `path`, changed a database. */
static int is_irreplaceable(const fo_stage *stage, const fo_task *task, int job, const char *path,
                            bool *result, fo_error *error)
{
    fo_buffer bytes = {0};
    fo_manifest manifest = {0};
    int code = SQLITE_OK;
    int status = fo_manifest_load(job, fo_path_leaf(fo_text_of(path)), &bytes);
    if (status != 0 && status != -ENOENT)
        code = fail_job(stage, task->job, status, error);
    else if (status == 0 && fo_manifest_open(&manifest, fo_buffer_text(&bytes), error) != SQLITE_OK)
        code = fail_unreadable(stage, task, path, error);
    *result = manifest.changed_database;
    fo_buffer_free(&bytes);
    return code;
}

/* For fanout_files: each file under the name it would have if this task were the whole job. */
static int name_files(const fo_batch *batch, fo_error *error)
{
    fo_buffer path = {0};
    int code = SQLITE_OK;
    for (size_t i = 0; i < batch->count; i++)
        batch->files[i]->output->next_part = 0;
    for (size_t i = 0; i < batch->count && code == SQLITE_OK; i++) {
        fo_file *file = batch->files[i];
        if (!fo_path_of_part(&path, fo_map_key(file->output), file->output->next_part++) ||
            !(file->target = fo_map_get(batch->outputs, fo_buffer_text(&path), NULL)))
            code = fo_fail_memory(error);
    }
    fo_buffer_free(&path);
    return code;
}

static bool has_rows(const fo_task *task)
{
    for (size_t b = 0; b < task->count; b++) {
        for (size_t i = 0; i < task->batches[b].count; i++) {
            if (task->batches[b].files[i]->rows > 0)
                return true;
        }
    }
    return false;
}

static int add_step(fo_commit *commit, const fo_task *task, int job, fo_error *error)
{
    fo_stage *stage = &commit->stage;
    char path[2 * FO_JOB_ENTRY_SIZE];
    sqlite3_snprintf(sizeof path, path, FO_JOB_PREFIX "%s/" FO_TASK_PREFIX "%s", task->job,
                     task->name);
    bool settled;
    int code = is_irreplaceable(stage, task, job, path, &settled, error);
    if (code == SQLITE_OK && settled && task->changed_database && has_rows(task))
        return fo_fail(error, SQLITE_ERROR,
                       "task '%s' of job '%s' has already committed together with a database; a "
                       "second attempt that changes one would lose its rows",
                       task->name, task->job);
    if (code != SQLITE_OK || settled)
        return code;
    int status = fo_manifest_store(stage, task);
    fo_journal_add(&commit->journal,
                   &(fo_step){.kind = FO_STEP_FILE_TASK, .path = fo_text_of(path)});
    commit->moves_stage = true;
    return status == 0 ? SQLITE_OK : fail_job(stage, task->job, status, error);
}

int fo_task_plan(fo_commit *commit, const fo_task *task, fo_error *error)
{
    fo_stat ticket;
    int job = open_job(&commit->stage, task->job);
    int status = job < 0 ? job : fo_sys_stat(job, commit->stage.name, &ticket);
    int code;
    if (status == -ENOENT)
        code = fo_fail(error, SQLITE_ERROR, "job '%s' was committed or aborted while task '%s' ran",
                       task->job, task->name);
    else if (status != 0)
        code = fail_job(&commit->stage, task->job, status, error);
    else
        code = add_step(commit, task, job, error);
    fo_io_release(&job);
    for (size_t i = 0; i < task->count && code == SQLITE_OK; i++)
        code = name_files(&task->batches[i], error);
    return code;
}
