/* Numbered names: which parts exist, which are stale, and what number each new file gets. */
#include <stdlib.h>

#include "base/path.h"
#include "commit/planner.h"

/*
 * Longer numbers are parts only where they follow on from this one. Otherwise replacing
 * report.csv would remove report-20260103.csv.
 */
#define LAST_SHORT_PART 99999

typedef struct family {
    const fo_batch *batch;
    bool fresh;     /* the table has not published this name, so if_exists applies */
    bool found;     /* some part is there */
    uint32_t files; /* in this commit */
    uint32_t next;
} family;

typedef struct numbering {
    fo_planner *planner;
    fo_map families;   /* by numbered name */
    fo_text directory; /* being searched */
    fo_buffer name;
} numbering;

static bool replaces(const family *kin)
{
    return kin->fresh && kin->batch->policy.if_exists == FO_IF_EXISTS_REPLACE;
}

static int meet_part(fo_planner *planner, family *kin, fo_text path, uint32_t part)
{
    /* The table may have written it already, as a name from `always`. */
    const fo_output *own = fo_map_find(kin->batch->outputs, path);
    if (kin->batch->policy.if_exists == FO_IF_EXISTS_ERROR && !(own && own->published))
        return fo_tree_fail_exists(&planner->tree, path.data, planner->error);
    if (replaces(kin)) {
        if (part >= kin->files && !fo_map_get(&planner->removals, path, NULL))
            return fo_fail_memory(planner->error);
    } else {
        kin->found = true;
        if (part >= kin->next)
            kin->next = part + 1;
    }
    return SQLITE_OK;
}

static int meet_parts_from(fo_planner *planner, family *kin, uint32_t part)
{
    bool exists = true;
    int code = SQLITE_OK;
    for (uint32_t at = part; code == SQLITE_OK && (at == part || part == LAST_SHORT_PART); at++) {
        fo_stat stat;
        if (!fo_path_of_part(&planner->path, fo_map_key(kin), at))
            return fo_fail_memory(planner->error);
        fo_text path = fo_buffer_text(&planner->path);
        if (at > part)
            code = fo_tree_look(&planner->tree, path, &exists, &stat, planner->error);
        if (code != SQLITE_OK || !exists)
            break;
        code = meet_part(planner, kin, path, at);
    }
    return code;
}

static int meet_entry(void *context, const char *entry)
{
    numbering *self = context;
    for (const char *dash = entry; (dash = strchr(dash, '-')); dash++) {
        if (strspn(dash + 1, "0123456789") != FO_NUMBER_DIGITS)
            continue;
        fo_path_join(&self->name, self->directory, "");
        fo_buffer_add(&self->name, entry, (size_t)(dash - entry));
        fo_buffer_add_text(&self->name, fo_text_of(FO_NUMBER_SLOT));
        fo_buffer_add_text(&self->name, fo_text_of(dash + 1 + FO_NUMBER_DIGITS));
        if (self->name.failed)
            return fo_fail_memory(self->planner->error);
        family *kin = fo_map_find(&self->families, fo_buffer_text(&self->name));
        if (kin && kin->fresh)
            return meet_parts_from(self->planner, kin, (uint32_t)strtoul(dash + 1, NULL, 10));
    }
    return SQLITE_OK;
}

/* A table that has published the name knows where it left off, and need not read the directory. */
static int search_for(numbering *self, const family *kin)
{
    fo_place *place;
    int code = fo_plan_parent(self->planner, fo_map_key(kin), &place);
    if (code != SQLITE_OK || !kin->fresh || !place->exists || place->searched)
        return code;
    place->searched = true;
    self->directory = fo_map_key(place);
    return fo_plan_list(self->planner, self->directory, meet_entry, self);
}

static int enrol(numbering *self, const fo_batch *batch, fo_file *file)
{
    fo_planner *planner = self->planner;
    const fo_output *output = file->output;
    bool added;
    family *kin = fo_map_get(&self->families, fo_map_key(output), &added);
    if (!kin || !fo_path_of_part(&planner->path, fo_map_key(output), 0))
        return fo_fail_memory(planner->error);
    if (added)
        *kin = (family){batch, !output->published, output->published, 0, output->next_part};
    if (kin->batch != batch)
        return fo_fail(planner->error, SQLITE_ERROR,
                       "cannot write '%s/%s': two tables wrote it in one transaction",
                       planner->stage->site.dir, planner->path.data);
    kin->files++;
    return SQLITE_OK;
}

static int number(numbering *self, const fo_batch *batch, fo_file *file)
{
    fo_planner *planner = self->planner;
    family *kin = fo_map_find(&self->families, fo_map_key(file->output));
    if (file->rows == 0 && kin->found)
        return SQLITE_OK;
    for (;;) {
        if (!fo_path_of_part(&planner->path, fo_map_key(kin), kin->next++))
            return fo_fail_memory(planner->error);
        fo_text path = fo_buffer_text(&planner->path);
        if (fo_plan_is_claimed(planner, path))
            return fo_fail(planner->error, SQLITE_ERROR,
                           "cannot write '%s/%s': this commit has another file of that name",
                           planner->stage->site.dir, path.data);
        bool exists;
        fo_stat stat;
        int code = fo_plan_look(planner, path, &exists, &stat);
        if (code != SQLITE_OK)
            return code;
        if (exists && !replaces(kin))
            continue;
        fo_output *target = fo_map_get(batch->outputs, path, NULL);
        if (target)
            target->next_part = kin->next;
        return fo_plan_move(planner, batch, file, target,
                            exists ? FO_STEP_REPLACE : FO_STEP_CREATE);
    }
}

static int each_part(numbering *self, int (*visit)(numbering *, const fo_batch *, fo_file *))
{
    const fo_planner *planner = self->planner;
    int code = SQLITE_OK;
    for (size_t b = 0; b < planner->count; b++) {
        const fo_batch *batch = &planner->batches[b];
        for (size_t i = 0; i < batch->count && code == SQLITE_OK; i++) {
            if (fo_path_is_numbered(fo_map_key(batch->files[i]->output)))
                code = visit(self, batch, batch->files[i]);
        }
    }
    return code;
}

int fo_plan_parts(fo_planner *planner)
{
    numbering self = {.planner = planner};
    fo_map_init(&self.families, sizeof(family));
    int code = each_part(&self, enrol);
    for (size_t i = 0; i < self.families.count && code == SQLITE_OK; i++)
        code = search_for(&self, self.families.records[i]);
    if (code == SQLITE_OK)
        code = each_part(&self, number);
    fo_buffer_free(&self.name);
    fo_map_truncate(&self.families, 0);
    return code;
}
