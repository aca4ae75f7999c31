/*
 * File systems that fold case. Their rules vary and reach far into Unicode, so we do not guess:
 * a name that exists must be listed exactly as we spell it, and a new name is tried out in staging.
 */
#include <errno.h>

#include "base/io.h"
#include "base/path.h"
#include "commit/planner.h"

#define REHEARSAL "names"

typedef struct listing {
    fo_planner *planner;
    fo_text directory;
} listing;

static int note_spelling(void *context, const char *name)
{
    const listing *list = context;
    fo_planner *planner = list->planner;
    if (fo_path_join(&planner->bytes, list->directory, name) &&
        fo_map_get(&planner->spellings, fo_buffer_text(&planner->bytes), NULL))
        return SQLITE_OK;
    return fo_fail_memory(planner->error);
}

static int is_spelled_so(fo_planner *planner, fo_text path, bool *same)
{
    listing list = {planner, fo_path_parent(path)};
    fo_place *place = fo_map_find(&planner->directories, list.directory);
    int code = SQLITE_OK;
    if (!place->spelled)
        code = fo_plan_list(planner, list.directory, note_spelling, &list);
    place->spelled = true;
    *same = fo_map_find(&planner->spellings, path) != NULL;
    return code;
}

/* Files are tried out as directories too, so that no reader's pattern finds a file. */
static int rehearse(fo_planner *planner, fo_text path, bool *alone)
{
    int stage = planner->stage->fd;
    if (!fo_path_join(&planner->bytes, fo_text_of(REHEARSAL), path.data))
        return fo_fail_memory(planner->error);
    int status = fo_sys_mkdir(stage, planner->bytes.data, 0700);
    if (status == -ENOENT && (status = fo_sys_mkdir(stage, REHEARSAL, 0700)) == 0)
        status = fo_sys_mkdir(stage, planner->bytes.data, 0700);
    *alone = status == 0;
    if (status == 0 || status == -EEXIST)
        return SQLITE_OK;
    return fo_site_fail(&planner->stage->site, planner->error, status, "write", path.data);
}

int fo_plan_check_case(fo_planner *planner, fo_text path, bool exists)
{
    if (!planner->folds)
        return SQLITE_OK;
    bool alone = true;
    int code = exists ? is_spelled_so(planner, path, &alone) : SQLITE_OK;
    if (code == SQLITE_OK && alone)
        code = rehearse(planner, path, &alone);
    if (code != SQLITE_OK || alone)
        return code;
    return fo_fail(planner->error, SQLITE_ERROR,
                   "cannot write '%s/%s': another name differs from it only in case, which this "
                   "file system ignores",
                   planner->stage->site.dir, path.data);
}

void fo_plan_forget_case(fo_planner *planner)
{
    if (planner->folds)
        fo_io_remove(planner->stage->fd, REHEARSAL);
    fo_map_truncate(&planner->spellings, 0);
}
