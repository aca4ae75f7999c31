#include "commit/publish.h"

#include <errno.h>

#include "base/io.h"
#include "base/map.h"
#include "base/path.h"
#include "commit/append.h"
#include "commit/stage.h"
#include "commit/tree.h"

typedef struct publisher {
    const fo_site *site;
    const fo_journal *journal;
    int stage;
    fo_tree sources;
    fo_tree targets;
    bool sync_each; /* file and directory; otherwise the file system at once, or not at all */
    bool marked;    /* an earlier run got as far as a marker */
    bool dirty;     /* something has changed since the last barrier */
    fo_map changed; /* the directories that have, with `sync_each` */
} publisher;

/* Both ends of a step. */
typedef struct move {
    int from_dir;
    const char *from;
    int to_dir;
    const char *to;
} move;

static int note_change(publisher *self, fo_text directory)
{
    self->dirty = true;
    return !self->sync_each || fo_map_get(&self->changed, directory, NULL) ? 0 : -ENOMEM;
}

/* Makes all the steps so far durable. */
static int barrier(publisher *self)
{
    int status = 0;
    if (self->dirty && self->journal->sync && !self->sync_each)
        status = fo_sys_sync_all(self->site->root);
    for (size_t i = 0; i < self->changed.count && status == 0; i++) {
        int fd = fo_tree_open(&self->targets, fo_map_key(self->changed.records[i]));
        if (fd != -ENOENT) /* pruned since; its parent is in the list */
            status = fd < 0 ? fd : fo_io_sync(fd);
    }
    fo_map_truncate(&self->changed, 0);
    self->dirty = false;
    return status;
}

/* Gives the source the permissions and, as far as we may, the owners of the file it replaces. */
static int inherit(const publisher *self, const move *ends)
{
    fo_stat old;
    fo_stat new;
    int status = fo_sys_stat(ends->to_dir, ends->to, &old);
    if (status == 0)
        status = fo_sys_stat(ends->from_dir, ends->from, &new);
    if (status != 0)
        return status == -ENOENT ? 0 : status;
    bool same_owners = (old.owner == new.owner) && (old.group == new.group);
    unsigned permissions = old.permissions & 0777;
    /* A source with a second name is not one that we staged, and may lie outside the directory. */
    if ((same_owners && permissions == new.permissions) || old.kind != FO_KIND_FILE ||
        new.links != 1)
        return 0;
    int fd = fo_io_open(ends->from_dir, ends->from, FO_OPEN_READ);
    if (fd < 0)
        return fd;
    if (!same_owners && fo_sys_chown(fd, old.owner, old.group) != 0)
        fo_sys_chown(fd, new.owner, old.group);
    status = fo_sys_chmod(fd, permissions);
    if (status == 0 && self->sync_each)
        status = fo_io_sync(fd);
    return fo_io_finish(fd, status);
}

static int place_directory(const move *ends)
{
    fo_stat stat;
    int status = fo_sys_stat(ends->to_dir, ends->to, &stat);
    if (status == -ENOENT)
        status = fo_sys_rename(ends->from_dir, ends->from, ends->to_dir, ends->to);
    if (status == -ENOENT)
        status = fo_sys_mkdir(ends->to_dir, ends->to, 0777);
    return status == -EEXIST || status == -ENOTEMPTY ? 0 : status;
}

static int place_marker(const publisher *self, const move *ends)
{
    int status = fo_sys_rename(ends->from_dir, ends->from, ends->to_dir, ends->to);
    if (status != -ENOENT)
        return status;
    /* An earlier run got this far, and may have taken its marker back when it failed. */
    int fd = fo_io_open(ends->to_dir, ends->to, FO_OPEN_CREATE);
    return fd < 0 ? fd : fo_io_finish(fd, self->journal->sync ? fo_io_sync(fd) : 0);
}

/* A source that is missing has been dealt with by an earlier run. */
static int place(publisher *self, const fo_step *step)
{
    char name[FO_FILE_NAME_SIZE];
    fo_text parent = fo_path_parent(step->path);
    move ends = {
        .from_dir = fo_tree_open(&self->sources, fo_text_of(step->folder)),
        .from = fo_stage_file_name(step->number, name),
        .to_dir = fo_tree_open(&self->targets, parent),
        .to = fo_path_leaf(step->path),
    };
    if (ends.from_dir < 0)
        return ends.from_dir == -ENOENT ? 0 : ends.from_dir;
    if (ends.to_dir < 0)
        return ends.to_dir == -ENOENT && self->marked ? 0 : ends.to_dir;
    if (step->kind == FO_STEP_APPEND) {
        self->dirty = true;
        return fo_append_apply(ends.from_dir, ends.from, ends.to_dir, ends.to, &step->splice,
                               self->sync_each);
    }
    int status = note_change(self, parent);
    if (status != 0)
        return status;
    if (step->kind == FO_STEP_DIRECTORY)
        return place_directory(&ends);
    if (step->kind == FO_STEP_MARK)
        return place_marker(self, &ends);
    if (step->kind == FO_STEP_CREATE)
        status = fo_io_rename_new(ends.from_dir, ends.from, ends.to_dir, ends.to);
    else if ((status = inherit(self, &ends)) == 0)
        status = fo_sys_rename(ends.from_dir, ends.from, ends.to_dir, ends.to);
    return status == -ENOENT ? 0 : status;
}

static int remove_empty_parents(publisher *self, fo_text path)
{
    for (fo_text at = fo_path_parent(path); at.size > 0; at = fo_path_parent(at)) {
        const char *leaf = fo_path_leaf(at);
        char name[FO_NAME_MAX + 1];
        sqlite3_snprintf(sizeof name, name, "%.*s", (int)(at.data + at.size - leaf), leaf);
        int parent = fo_tree_open(&self->targets, fo_path_parent(at));
        int status = parent < 0 ? parent : fo_sys_rmdir(parent, name);
        if (status == -ENOTEMPTY || status == -EEXIST || status == -EACCES || status == -EPERM)
            return 0;
        if (status == 0 || status == -ENOENT)
            status = note_change(self, fo_path_parent(at));
        if (status != 0)
            return status;
    }
    return 0;
}

static int remove_path(publisher *self, const fo_step *step)
{
    fo_text parent = fo_path_parent(step->path);
    int fd = fo_tree_open(&self->targets, parent);
    int status = fd < 0 ? fd : fo_sys_unlink(fd, fo_path_leaf(step->path));
    if (status == 0 || status == -ENOENT)
        status = note_change(self, parent);
    return status == 0 && step->kind == FO_STEP_REMOVE ? remove_empty_parents(self, step->path)
                                                       : status;
}

static int sync_if_asked(const publisher *self, int fd)
{
    return self->journal->sync ? fo_io_sync(fd) : 0;
}

static int take_job(const publisher *self, const fo_step *step)
{
    /* Once taken, a directory of that name belongs to the job's next run. */
    fo_stat stat;
    int status = fo_sys_stat(self->stage, FO_TAKEN_JOB, &stat);
    if (status == -ENOENT)
        status = fo_sys_rename(self->site->temporary, step->path.data, self->stage, FO_TAKEN_JOB);
    if (status == 0)
        status = sync_if_asked(self, self->stage);
    if (status == 0)
        status = sync_if_asked(self, self->site->temporary);
    return status == -ENOENT ? 0 : status;
}

static int file_task(const publisher *self, const fo_step *step)
{
    int temporary = self->site->temporary;
    int job = fo_io_descend(temporary, fo_path_parent(step->path));
    if (job < 0)
        return job == -ENOENT && self->stage < 0 ? 0 : job;
    const char *task = fo_path_leaf(step->path);
    int status = self->stage < 0 ? 0 : fo_io_remove(job, task);
    if (status == 0 && self->stage >= 0)
        status = fo_sys_rename(temporary, self->journal->stage, job, task);
    if (status == 0)
        status = sync_if_asked(self, job);
    if (status == 0)
        status = sync_if_asked(self, temporary);
    return fo_io_finish(job, status);
}

static int carry_out(publisher *self, const fo_step *step)
{
    if (step->kind == FO_STEP_FILE_TASK)
        return file_task(self, step);
    /* With no staging the commit was finished, or a power loss undid it before it began. */
    if (self->stage < 0)
        return 0;
    /* Readers may have seen that marker, and have moved or changed the files since. */
    if (self->marked && step->kind != FO_STEP_MARK)
        return 0;
    if (step->kind == FO_STEP_TAKE_JOB)
        return take_job(self, step);
    if (step->kind == FO_STEP_UNMARK || step->kind == FO_STEP_REMOVE)
        return remove_path(self, step);
    return place(self, step);
}

static int carry_out_all(publisher *self, fo_error *error)
{
    fo_reader steps = self->journal->steps;
    fo_step step;
    fo_step_kind last = FO_STEP_COUNT;
    int status = 0;
    while (status == 0 && fo_journal_next(&steps, &step)) {
        /* No file changes under an old marker, and no new marker covers a file that may be lost. */
        if (step.kind != last && (last == FO_STEP_UNMARK || step.kind == FO_STEP_MARK))
            status = barrier(self);
        last = step.kind;
        int outcome = status == 0 ? carry_out(self, &step) : 0;
        if (outcome == -ESTALE && step.kind == FO_STEP_APPEND)
            return fo_fail(error, SQLITE_ERROR,
                           "cannot append to '%s/%s': another program has changed or removed it",
                           self->site->dir, step.path.data);
        if (outcome != 0)
            return fo_site_fail(self->site, error, outcome, "publish", step.path.data);
    }
    if (status == 0)
        status = barrier(self);
    return status == 0 ? SQLITE_OK : fo_site_fail(self->site, error, status, "sync", "");
}

static int find_if_marked(publisher *self)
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

int fo_publish(const fo_site *site, const fo_journal *journal, fo_error *error)
{
    publisher self = {.site = site, .journal = journal};
    self.stage = fo_io_open(site->temporary, journal->stage, FO_OPEN_DIRECTORY);
    self.sync_each =
        journal->sync && (journal->step_count < FO_MANY_FILES || !fo_sys_can_sync_all(site->root));
    fo_tree_init(&self.sources, site, self.stage);
    fo_tree_init(&self.targets, site, site->root);
    fo_map_init(&self.changed, 0);

    /* The decision must be durable before any of it shows. A database may yet lose its own. */
    int status = self.stage >= 0 || self.stage == -ENOENT ? sync_if_asked(&self, site->temporary)
                                                          : self.stage;
    if (status == 0)
        status = find_if_marked(&self);
    int code = status == 0 ? carry_out_all(&self, error)
                           : fo_site_fail(site, error, status, "publish from", FO_TEMPORARY);
    if (code == SQLITE_OK && (status = fo_sys_unlink(site->temporary, FO_DECIDED)) != 0)
        code = fo_site_fail(site, error, status, "remove", FO_TEMPORARY "/" FO_DECIDED);

    fo_map_truncate(&self.changed, 0);
    fo_tree_close(&self.targets);
    fo_tree_close(&self.sources);
    fo_io_release(&self.stage);
    return code;
}
