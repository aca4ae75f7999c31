/* The option `prune`: finds the regular files that match it and that the table has not written. */
#include <errno.h>

#include "base/path.h"
#include "commit/planner.h"

typedef struct pruning {
    fo_planner *planner;
    const fo_batch *batch;
    fo_map directories; /* found so far, and read in that order */
    fo_text directory;
    size_t literal; /* the bytes of the pattern before its first wildcard */
} pruning;

static bool may_hold_matches(const pruning *self, fo_text directory)
{
    const char *pattern = self->batch->policy.prune;
    if (self->literal <= directory.size)
        return memcmp(pattern, directory.data, self->literal) == 0;
    return memcmp(pattern, directory.data, directory.size) == 0 && pattern[directory.size] == '/';
}

static int meet_entry(void *context, const char *name)
{
    pruning *self = context;
    fo_planner *planner = self->planner;
    if (!fo_path_join(&planner->path, self->directory, name))
        return fo_fail_memory(planner->error);
    fo_text path = fo_buffer_text(&planner->path);
    const fo_output *output = fo_map_find(self->batch->outputs, path);
    if (fo_path_escapes(fo_text_of(name)) || (output && (output->published || output->claimed)))
        return SQLITE_OK;

    fo_stat stat;
    int dir = fo_tree_open(&planner->tree, self->directory);
    int status = dir < 0 ? dir : fo_sys_stat(dir, name, &stat);
    if (status != 0)
        return status == -ENOENT ? SQLITE_OK
                                 : fo_site_fail(&planner->stage->site, planner->error, status,
                                                "examine", path.data);
    fo_map *list = NULL;
    if (stat.kind == FO_KIND_FILE && sqlite3_strglob(self->batch->policy.prune, path.data) == 0)
        list = &planner->removals;
    else if (stat.kind == FO_KIND_DIRECTORY && stat.device == planner->device &&
             may_hold_matches(self, path))
        list = &self->directories;
    return !list || fo_map_get(list, path, NULL) ? SQLITE_OK : fo_fail_memory(planner->error);
}

int fo_plan_prune(fo_planner *planner, const fo_batch *batch)
{
    pruning self = {.planner = planner, .batch = batch};
    self.literal = strcspn(batch->policy.prune, "*?[");
    fo_map_init(&self.directories, 0);
    int code = fo_map_get(&self.directories, fo_text_of(""), NULL) ? SQLITE_OK
                                                                   : fo_fail_memory(planner->error);
    for (size_t i = 0; i < self.directories.count && code == SQLITE_OK; i++) {
        self.directory = fo_map_key(self.directories.records[i]);
        code = fo_plan_list(planner, self.directory, meet_entry, &self);
    }
    fo_map_truncate(&self.directories, 0);
    return code;
}
