/* The order of a journal's steps, and the syncs between them. */
#include "commit/publish.h"

#include <errno.h>

#include "base/io.h"
#include "base/map.h"
#include "base/path.h"
#include "base/pool.h"
#include "commit/stage.h"
#include "commit/step.h"

/* Not a journal's: syncs what is at `path`. */
#define SYNC_STEP FO_STEP_COUNT

typedef struct errand {
    fo_job job;
    fo_step step;
} errand;

typedef struct publisher {
    fo_scene scene;
    fo_error *error;
    bool dirty;     /* something has changed since the last barrier */
    fo_map changed; /* the directories and files that have, where each is synced */
    fo_pool *pool;  /* for the steps that wait on the disk */
    errand errands[FO_POOL_JOBS];
    size_t sent;
} publisher;

static int run(void *scene, fo_job *job, size_t hand)
{
    (void)hand;
    const fo_step *step = &((errand *)job)->step;
    return step->kind == SYNC_STEP ? fo_step_sync(scene, step->path)
                                   : fo_step_carry_out(scene, step);
}

static int conclude(const publisher *self, const fo_step *step, int status)
{
    const fo_site *site = self->scene.site;
    if (status == 0)
        return SQLITE_OK;
    if (status == -ESTALE && step->kind == FO_STEP_APPEND)
        return fo_fail(self->error, SQLITE_ERROR,
                       "cannot append to '%s/%s': another program has changed or removed it",
                       site->dir, step->path.data);
    return fo_site_fail(site, self->error, status, step->kind == SYNC_STEP ? "sync" : "publish",
                        step->path.data);
}

/* Waits until at most `left` steps are pending. */
static int collect(const publisher *self, size_t left)
{
    int code = SQLITE_OK;
    while (code == SQLITE_OK && fo_pool_pending(self->pool) > left) {
        const errand *done = (const errand *)fo_pool_collect(self->pool, FO_HELP);
        code = conclude(self, &done->step, done->job.status);
    }
    return code;
}

static int send(publisher *self, const fo_step *step)
{
    errand *next = &self->errands[self->sent++ % FO_POOL_JOBS];
    *next = (errand){.step = *step};
    fo_pool_submit(self->pool, &next->job);
    return collect(self, FO_POOL_JOBS - 1);
}

/* Makes all the steps so far durable. */
static int barrier(publisher *self)
{
    const fo_scene *scene = &self->scene;
    int code = collect(self, 0);
    if (code == SQLITE_OK && self->dirty && scene->journal->sync && !scene->sync_each)
        code = conclude(self, &(fo_step){.kind = SYNC_STEP, .path = fo_text_of("")},
                        fo_sys_sync_all(scene->site->root));
    for (size_t i = 0; i < self->changed.count && code == SQLITE_OK; i++)
        code =
            send(self, &(fo_step){.kind = SYNC_STEP, .path = fo_map_key(self->changed.records[i])});
    if (code == SQLITE_OK && (code = collect(self, 0)) == SQLITE_OK)
        fo_map_truncate(&self->changed, 0);
    self->dirty = false;
    return code;
}

static int note_changes(publisher *self, const fo_step *step)
{
    if (step->kind == FO_STEP_TAKE_JOB || step->kind == FO_STEP_FILE_TASK)
        return SQLITE_OK;
    self->dirty = true;
    fo_text path = step->kind == FO_STEP_APPEND ? step->path : fo_path_parent(step->path);
    for (bool more = self->scene.sync_each; more; path = fo_path_parent(path)) {
        if (!fo_map_get(&self->changed, path, NULL))
            return fo_fail_memory(self->error);
        more = step->kind == FO_STEP_REMOVE && path.size > 0;
    }
    return SQLITE_OK;
}

static int take_step(publisher *self, const fo_step *step, fo_step_kind last)
{
    int code = SQLITE_OK;
    /* No file changes under an old marker, and no new marker covers a file that may be lost. */
    if (step->kind != last && (last == FO_STEP_UNMARK || step->kind == FO_STEP_MARK))
        code = barrier(self);
    /* A removal takes empty directories, so it must not overlap a step that needs one. */
    else if (step->kind != last && (last == FO_STEP_REMOVE || step->kind == FO_STEP_REMOVE))
        code = collect(self, 0);
    if (code == SQLITE_OK)
        code = note_changes(self, step);
    if (code != SQLITE_OK)
        return code;
    if (step->kind == FO_STEP_REPLACE || step->kind == FO_STEP_APPEND ||
        step->kind == FO_STEP_REMOVE)
        return send(self, step);
    return conclude(self, step, fo_step_carry_out(&self->scene, step));
}

static int take_steps(publisher *self, size_t threads)
{
    if (!(self->pool = fo_pool_new(run, &self->scene)))
        return fo_fail_memory(self->error);
    fo_pool_allow(self->pool, threads);
    fo_map_init(&self->changed, 0);
    fo_reader steps = self->scene.journal->steps;
    fo_step_kind last = FO_STEP_COUNT;
    int code = SQLITE_OK;
    for (fo_step step; code == SQLITE_OK && fo_journal_next(&steps, &step); last = step.kind)
        code = take_step(self, &step, last);
    if (code == SQLITE_OK)
        code = barrier(self);
    fo_pool_free(self->pool);
    fo_map_truncate(&self->changed, 0);
    return code;
}

static int find_if_marked(fo_scene *self)
{
    if (self->stage < 0 || !self->journal->has_marker)
        return 0;
    char name[FO_FILE_NAME_SIZE];
    fo_stat stat;
    int status =
        fo_sys_stat(self->stage, fo_stage_file_name(self->journal->first_marker, name), &stat);
    self->marked = status == -ENOENT;
    return self->marked ? 0 : status;
}

int fo_publish(const fo_site *site, const fo_journal *journal, size_t threads, fo_error *error)
{
    publisher self = {.scene = {.site = site, .journal = journal}, .error = error};
    fo_scene *scene = &self.scene;
    scene->stage = fo_io_open(site->temporary, journal->stage, FO_OPEN_DIRECTORY);
    scene->sync_each =
        journal->sync && (journal->step_count < FO_MANY_FILES || !fo_sys_can_sync_all(site->root));

    /* The decision must be durable before any of it shows. A database may yet lose its own. */
    int status = scene->stage >= 0 || scene->stage == -ENOENT ? 0 : scene->stage;
    if (status == 0 && journal->sync)
        status = fo_io_sync(site->temporary);
    if (status == 0)
        status = find_if_marked(scene);
    int code = status == 0 ? take_steps(&self, threads)
                           : fo_site_fail(site, error, status, "publish from", FO_TEMPORARY);
    if (code == SQLITE_OK && (status = fo_sys_unlink(site->temporary, FO_DECIDED)) != 0)
        code = fo_site_fail(site, error, status, "remove", FO_TEMPORARY "/" FO_DECIDED);
    fo_io_release(&scene->stage);
    return code;
}
