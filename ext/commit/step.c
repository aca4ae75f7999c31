#include "commit/step.h"

#include <errno.h>

#include "base/io.h"
#include "base/path.h"
#include "commit/append.h"
#include "commit/stage.h"

/* Both ends of a step. */
typedef struct move {
    int from_dir;
    const char *from;
    int to_dir;
    const char *to;
} move;

/* A directory under `base`, for `leave`; or a negated errno. */
static int enter(int base, fo_text path)
{
    return path.size == 0 ? base : fo_io_descend(base, path);
}

static void leave(int base, int fd)
{
    if (fd != base)
        fo_io_release(&fd);
}

int fo_step_sync(const fo_scene *self, fo_text path)
{
    int root = self->site->root;
    int parent = enter(root, fo_path_parent(path));
    int fd = parent < 0 || path.size == 0 ? parent
                                          : fo_io_open(parent, fo_path_leaf(path), FO_OPEN_READ);
    int status = fd < 0 ? fd : fo_io_sync(fd);
    leave(parent, fd);
    leave(root, parent);
    return fd == -ENOENT ? 0 : status;
}

/* Gives the source the permissions and, as far as we may, the owners of the file it replaces. */
static int inherit(const fo_scene *self, const move *ends)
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

static int place_marker(const fo_scene *self, const move *ends)
{
    int status = fo_sys_rename(ends->from_dir, ends->from, ends->to_dir, ends->to);
    if (status != -ENOENT)
        return status;
    /* An earlier run got this far, and may have taken its marker back when it failed. */
    int fd = fo_io_open(ends->to_dir, ends->to, FO_OPEN_CREATE);
    return fd < 0 ? fd : fo_io_finish(fd, self->journal->sync ? fo_io_sync(fd) : 0);
}

/* A source that is missing has been dealt with by an earlier run. */
static int place_between(const fo_scene *self, const fo_step *step, const move *ends)
{
    if (ends->from_dir < 0)
        return ends->from_dir == -ENOENT ? 0 : ends->from_dir;
    if (ends->to_dir < 0)
        return ends->to_dir == -ENOENT && self->marked ? 0 : ends->to_dir;
    if (step->kind == FO_STEP_APPEND)
        return fo_append_apply(ends->from_dir, ends->from, ends->to_dir, ends->to, &step->splice,
                               self->journal->sync);
    if (step->kind == FO_STEP_DIRECTORY)
        return place_directory(ends);
    if (step->kind == FO_STEP_MARK)
        return place_marker(self, ends);
    int status;
    if (step->kind == FO_STEP_CREATE)
        status = fo_io_rename_new(ends->from_dir, ends->from, ends->to_dir, ends->to);
    else if ((status = inherit(self, ends)) == 0)
        status = fo_sys_rename(ends->from_dir, ends->from, ends->to_dir, ends->to);
    return status == -ENOENT ? 0 : status;
}

static int place(const fo_scene *self, const fo_step *step)
{
    char name[FO_FILE_NAME_SIZE];
    move ends = {.from = fo_stage_file_name(step->number, name), .to = fo_path_leaf(step->path)};
    ends.from_dir = enter(self->stage, fo_text_of(step->folder));
    ends.to_dir = enter(self->site->root, fo_path_parent(step->path));
    int status = place_between(self, step, &ends);
    leave(self->site->root, ends.to_dir);
    leave(self->stage, ends.from_dir);
    return status;
}

/* Removes a file, or an empty directory, unless it has gone already. */
static int remove_entry(const fo_scene *self, fo_text path, int (*remove)(int, const char *))
{
    const char *leaf = fo_path_leaf(path);
    char name[FO_NAME_MAX + 1];
    sqlite3_snprintf(sizeof name, name, "%.*s", (int)(path.data + path.size - leaf), leaf);
    int parent = enter(self->site->root, fo_path_parent(path));
    int status = parent < 0 ? parent : remove(parent, name);
    leave(self->site->root, parent);
    return status == -ENOENT ? 0 : status;
}

static int remove_with_empty_parents(const fo_scene *self, fo_text path)
{
    int status = remove_entry(self, path, fo_sys_unlink);
    while (status == 0 && (path = fo_path_parent(path)).size > 0) {
        status = remove_entry(self, path, fo_sys_rmdir);
        if (status == -ENOTEMPTY || status == -EEXIST || status == -EACCES || status == -EPERM)
            return 0;
    }
    return status;
}

static int sync_if_asked(const fo_scene *self, int fd)
{
    return self->journal->sync ? fo_io_sync(fd) : 0;
}

static int take_job(const fo_scene *self, const fo_step *step)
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

static int file_task(const fo_scene *self, const fo_step *step)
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

int fo_step_carry_out(const fo_scene *self, const fo_step *step)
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
    if (step->kind == FO_STEP_UNMARK)
        return remove_entry(self, step->path, fo_sys_unlink);
    if (step->kind == FO_STEP_REMOVE)
        return remove_with_empty_parents(self, step->path);
    return place(self, step);
}
