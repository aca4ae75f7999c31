#include <errno.h>

#include "base/io.h"
#include "base/path.h"
#include "commit/append.h"
#include "commit/planner.h"

static int fail_os(fo_planner *self, int status, const char *verb, const char *path)
{
    return fo_site_fail(&self->stage->site, self->error, status, verb, path);
}

static int fail_because(fo_planner *self, fo_text path, const char *reason)
{
    return fo_fail(self->error, SQLITE_ERROR, "cannot write '%s/%s': %s", self->stage->site.dir,
                   path.data, reason);
}

bool fo_plan_is_claimed(const fo_planner *self, fo_text path)
{
    for (size_t i = 0; i < self->count; i++) {
        const fo_output *output = fo_map_find(self->batches[i].outputs, path);
        if (output && output->claimed)
            return true;
    }
    return fo_map_find(&self->markers, path) != NULL;
}

int fo_plan_list(fo_planner *self, fo_text directory, int (*visit)(void *, const char *),
                 void *context)
{
    /* A descriptor of its own, because `visit` may move the tree. */
    int fd = fo_io_descend(self->stage->site.root, directory);
    int result = fd < 0 ? fd : fo_sys_list(fd, visit, context);
    fo_io_release(&fd);
    if (result >= 0)
        return result;
    return fo_fail_os(self->error, result, "cannot read '%s/%.*s'", self->stage->site.dir,
                      (int)directory.size, directory.data);
}

/* Learns whether a directory is there, and whether a staged file could be renamed into it. */
static int find_directory(fo_planner *self, fo_text path, bool *exists)
{
    int fd = fo_tree_open(&self->tree, path);
    fo_stat stat = {0};
    int status = fd < 0 ? fd : fo_sys_stat(fd, "", &stat);
    *exists = status == 0;
    if (status == -ELOOP)
        return fail_because(self, path, "it is a symbolic link");
    if (status != 0 && status != -ENOENT)
        return fail_os(self, status, "write in", path.data);
    if (*exists && stat.device != self->device)
        return fail_because(self, path, "it is on another file system; make it a table's dir");
    return SQLITE_OK;
}

/* A new directory is made in staging and moved like a file, so a rollback has nothing to undo. */
static int add_directory(fo_planner *self, fo_place *place, const fo_place *parent)
{
    fo_text path = fo_map_key(place);
    if (fo_plan_is_claimed(self, path))
        return fail_because(self, path, "one name makes it a file, and another a directory");
    int code = parent->exists ? find_directory(self, path, &place->exists) : SQLITE_OK;
    if (code == SQLITE_OK)
        code = fo_plan_check_case(self, path, place->exists);
    if (code != SQLITE_OK || place->exists)
        return code;
    char name[FO_FILE_NAME_SIZE];
    fo_step step = {.kind = FO_STEP_DIRECTORY, .path = path, .number = self->stage->next_file++};
    int status = 0;
    if (parent->exists) {
        int fd = fo_tree_open(&self->tree, fo_path_parent(path));
        status = fd < 0 ? fd : fo_sys_may_change(fd);
    }
    if (status == 0)
        status = fo_sys_mkdir(self->stage->fd, fo_stage_file_name(step.number, name), 0777);
    fo_journal_add(self->journal, &step);
    return status == 0 ? SQLITE_OK : fail_os(self, status, "make", path.data);
}

int fo_plan_parent(fo_planner *self, fo_text path, fo_place **place)
{
    fo_text parent = fo_path_parent(path);
    fo_text known = parent;
    while (!(*place = fo_map_find(&self->directories, known)))
        known = fo_path_parent(known);
    while (known.size < parent.size) {
        known.size += 1 + strcspn(path.data + known.size + 1, "/");
        fo_place *above = *place;
        if (!(*place = fo_map_get(&self->directories, known, NULL)))
            return fo_fail_memory(self->error);
        int code = add_directory(self, *place, above);
        if (code != SQLITE_OK)
            return code;
    }
    return SQLITE_OK;
}

int fo_plan_look(fo_planner *self, fo_text path, bool *exists, fo_stat *stat)
{
    *exists = false;
    fo_place *place;
    int code = fo_plan_parent(self, path, &place);
    if (code == SQLITE_OK && fo_map_find(&self->directories, path))
        code = fail_because(self, path, "one name makes it a file, and another a directory");
    if (code == SQLITE_OK && place->exists)
        code = fo_tree_look(&self->tree, path, exists, stat, self->error);
    return code == SQLITE_OK ? fo_plan_check_case(self, path, *exists) : code;
}

static fo_step claim(const fo_batch *batch, fo_file *file, fo_output *target, fo_step_kind kind)
{
    file->target = target;
    target->claimed = true;
    return (fo_step){
        .kind = kind,
        .path = fo_map_key(target),
        .folder = file->folder > 0 ? batch->folders[file->folder - 1] : NULL,
        .number = file->number,
    };
}

int fo_plan_move(fo_planner *self, const fo_batch *batch, fo_file *file, fo_output *target,
                 fo_step_kind kind)
{
    if (!target)
        return fo_fail_memory(self->error);
    fo_step step = claim(batch, file, target, kind);
    fo_journal_add(self->journal, &step);
    char trailer[FO_CODEC_EDGE];
    const fo_shape *shape = file->output->shape;
    file->final_size =
        shape->preamble.size + file->stored + fo_file_trailer(shape, file->sum, trailer);
    if (!file->unsynced)
        return SQLITE_OK;
    /* The file that it was to extend has gone. */
    char name[FO_FILE_NAME_SIZE];
    int fd = fo_io_open(self->stage->fd, fo_stage_file_name(file->number, name), FO_OPEN_UPDATE);
    int status = fd < 0 ? fd : fo_io_finish(fd, fo_io_sync(fd));
    return status == 0 ? SQLITE_OK : fail_os(self, status, "sync", step.path.data);
}

static int plan_append(fo_planner *self, const fo_batch *batch, fo_file *file, uint64_t size)
{
    fo_step step = claim(batch, file, file->output, FO_STEP_APPEND);
    file->final_size = size;
    if (file->rows == 0 && size > 0)
        return SQLITE_OK;
    int dir = fo_tree_open(&self->tree, fo_path_parent(step.path));
    if (fo_append_plan(dir, step.path, file, &step.splice, &self->bytes, self->error) != SQLITE_OK)
        return fo_error_context(self->error, "cannot append to '%s/%s'", self->stage->site.dir,
                                step.path.data);
    file->final_size = fo_append_size(&step.splice);
    char name[FO_FILE_NAME_SIZE];
    int status = file->unsynced
                     ? fo_append_carry(self->stage->fd, fo_stage_file_name(file->number, name),
                                       &step.splice, &self->bytes)
                     : 0;
    if (status == 0) {
        fo_journal_add(self->journal, &step);
        return SQLITE_OK;
    }
    fo_append_cancel(dir, fo_path_leaf(step.path), &step.splice);
    return fail_os(self, status, "append to", step.path.data);
}

static int plan_file(fo_planner *self, const fo_batch *batch, fo_file *file)
{
    fo_output *output = file->output;
    fo_text path = fo_map_key(output);
    if (fo_map_find(&self->markers, path))
        return fail_because(self, path, "it is the completion marker");
    if ((self->count > 1 || file->rows == 0) && fo_plan_is_claimed(self, path))
        return file->rows == 0 ? SQLITE_OK
                               : fail_because(self, path, "two tables wrote it in one transaction");
    bool exists;
    fo_stat stat;
    int code = fo_plan_look(self, path, &exists, &stat);
    if (code != SQLITE_OK)
        return code;
    if (!exists)
        return fo_plan_move(self, batch, file, output, FO_STEP_CREATE);
    if (output->published || batch->policy.if_exists == FO_IF_EXISTS_APPEND)
        return plan_append(self, batch, file, stat.size);
    if (batch->policy.if_exists == FO_IF_EXISTS_REPLACE)
        return fo_plan_move(self, batch, file, output, FO_STEP_REPLACE);
    return fo_tree_fail_exists(&self->tree, path.data, self->error);
}

/* Plans the files with plain names: those with rows, or those without. */
static int plan_files(fo_planner *self, bool with_rows)
{
    int code = SQLITE_OK;
    for (const fo_batch *batch = self->batches; batch < self->batches + self->count; batch++) {
        for (size_t i = 0; i < batch->count && code == SQLITE_OK; i++) {
            fo_file *file = batch->files[i];
            if ((file->rows > 0) == with_rows && !fo_path_is_numbered(fo_map_key(file->output)))
                code = plan_file(self, batch, file);
        }
    }
    return code;
}

/* Comes before all else in the journal, so it may not plan a directory. */
static int plan_unmark(fo_planner *self, const fo_policy *policy)
{
    fo_text path = fo_text_of(policy->marker);
    bool added;
    if (!fo_map_get(&self->markers, path, &added))
        return fo_fail_memory(self->error);
    bool exists = false;
    fo_stat stat;
    int code = added ? fo_tree_look(&self->tree, path, &exists, &stat, self->error) : SQLITE_OK;
    if (code != SQLITE_OK || !exists)
        return code;
    if (stat.size > 0 && policy->if_exists != FO_IF_EXISTS_REPLACE)
        return fail_because(self, path,
                            "the completion marker would replace a file that is not empty; "
                            "change the option success");
    fo_journal_add(self->journal, &(fo_step){.kind = FO_STEP_UNMARK, .path = path});
    return SQLITE_OK;
}

static int plan_markers(fo_planner *self)
{
    for (size_t i = 0; i < self->markers.count; i++) {
        bool exists;
        fo_stat stat;
        int code = fo_plan_look(self, fo_map_key(self->markers.records[i]), &exists, &stat);
        if (code != SQLITE_OK)
            return code;
    }
    return SQLITE_OK;
}

static int plan_marking(fo_planner *self, fo_text path)
{
    char name[FO_FILE_NAME_SIZE];
    fo_step step = {.kind = FO_STEP_MARK, .path = path, .number = self->stage->next_file++};
    int status = fo_io_store(self->stage->fd, fo_stage_file_name(step.number, name), (fo_text){0},
                             self->stage->sync);
    fo_journal_add(self->journal, &step);
    return status == 0 ? SQLITE_OK : fail_os(self, status, "write", path.data);
}

static int plan_removal(fo_planner *self, fo_text path)
{
    if (fo_plan_is_claimed(self, path))
        return SQLITE_OK;
    bool exists;
    fo_stat stat;
    fo_journal_add(self->journal, &(fo_step){.kind = FO_STEP_REMOVE, .path = path});
    return fo_tree_look(&self->tree, path, &exists, &stat, self->error);
}

/* A directory that holds only the marker is empty for a moment, when a removal may take it. */
static void replace_marker_directories(fo_planner *self, fo_text marker)
{
    for (const char *slash = marker.data; (slash = strchr(slash, '/')); slash++) {
        fo_text path = {marker.data, (size_t)(slash - marker.data)};
        fo_step step = {.kind = FO_STEP_DIRECTORY, .path = path, .number = UINT32_MAX};
        fo_journal_add(self->journal, &step);
    }
}

static int plan_all(fo_planner *self)
{
    const fo_batch *end = self->batches + self->count;
    int code = SQLITE_OK;
    for (const fo_batch *batch = self->batches; batch < end && code == SQLITE_OK; batch++) {
        if (batch->policy.marker)
            code = plan_unmark(self, &batch->policy);
    }
    if (code == SQLITE_OK)
        code = plan_markers(self);
    /* A name from `always` gives way to a file that has rows. */
    if (code == SQLITE_OK)
        code = plan_files(self, true);
    if (code == SQLITE_OK)
        code = fo_plan_parts(self);
    if (code == SQLITE_OK)
        code = plan_files(self, false);
    for (const fo_batch *batch = self->batches; batch < end && code == SQLITE_OK; batch++) {
        if (batch->policy.prune)
            code = fo_plan_prune(self, batch);
    }
    for (size_t i = 0; i < self->removals.count && code == SQLITE_OK; i++)
        code = plan_removal(self, fo_map_key(self->removals.records[i]));
    for (size_t i = 0; i < self->markers.count && self->removals.count > 0; i++)
        replace_marker_directories(self, fo_map_key(self->markers.records[i]));
    for (size_t i = 0; i < self->markers.count && code == SQLITE_OK; i++)
        code = plan_marking(self, fo_map_key(self->markers.records[i]));
    return code;
}

static int start(fo_planner *self)
{
    fo_stat stat;
    int status = fo_sys_stat(self->stage->fd, "", &stat);
    if (status != 0)
        return fail_os(self, status, "examine", FO_TEMPORARY);
    self->device = stat.device;
    fo_place *top = fo_map_get(&self->directories, fo_text_of(""), NULL);
    if (!top)
        return fo_fail_memory(self->error);
    top->exists = true;
    return fo_stage_folds_case(self->stage, &self->folds, self->error);
}

int fo_plan(fo_stage *stage, const fo_batch *batches, size_t count, fo_buffer *journal,
            fo_error *error)
{
    fo_planner self = {
        .stage = stage, .batches = batches, .count = count, .journal = journal, .error = error};
    fo_tree_init(&self.tree, &stage->site, stage->site.root);
    fo_map_init(&self.directories, sizeof(fo_place));
    fo_map_init(&self.markers, 0);
    fo_map_init(&self.removals, 0);
    fo_map_init(&self.spellings, 0);
    for (size_t i = 0; i < count; i++)
        fo_batch_unclaim(&batches[i]);

    int code = start(&self);
    if (code == SQLITE_OK)
        code = plan_all(&self);

    fo_plan_forget_case(&self);
    fo_buffer_free(&self.bytes);
    fo_buffer_free(&self.path);
    fo_map_truncate(&self.removals, 0);
    fo_map_truncate(&self.markers, 0);
    fo_map_truncate(&self.directories, 0);
    fo_tree_close(&self.tree);
    return code;
}
