/* Two commits of one transaction, one's directory inside the other's. Each was planned alone. */
#include "commit/journal.h"
#include "commit/plan.h"

static int fail_overlap(const fo_commit *outer, const fo_commit *inner, fo_text path,
                        fo_error *error)
{
    return fo_fail(error, SQLITE_ERROR,
                   "cannot change '%s/%s' while another table of this transaction writes in '%s'; "
                   "give the tables the same dir, or commit them apart",
                   outer->stage.site.dir, path.data, inner->stage.site.dir);
}

/* What follows `directory` and a slash in `path`, or no `data` if it does not lie there. */
static fo_text below(fo_text path, fo_text directory)
{
    size_t skip = directory.size + 1;
    if (path.size <= skip || memcmp(path.data, directory.data, directory.size) != 0 ||
        path.data[directory.size] != '/')
        return (fo_text){0};
    return (fo_text){path.data + skip, path.size - skip};
}

static bool is_under_dir(const fo_step *step)
{
    return step->kind != FO_STEP_TAKE_JOB && step->kind != FO_STEP_FILE_TASK;
}

/* Enters the outer commit's steps in the inner directory, by their paths from there. */
static int find_intruders(const fo_commit *outer, const fo_commit *inner, fo_text between,
                          fo_map *intruders, fo_error *error)
{
    fo_journal journal;
    int code = fo_journal_read(&journal, fo_buffer_text(&outer->journal), error);
    for (fo_step step; code == SQLITE_OK && fo_journal_next(&journal.steps, &step);) {
        fo_text path = below(step.path, between);
        if (!path.data || !is_under_dir(&step))
            continue;
        /* A removal may also take a directory that the inner commit counts on. */
        if (step.kind == FO_STEP_REMOVE)
            return fail_overlap(outer, inner, step.path, error);
        fo_step *intruder = fo_map_get(intruders, path, NULL);
        if (!intruder)
            return fo_fail_memory(error);
        *intruder = step;
    }
    return code;
}

static int find_collision(const fo_commit *outer, const fo_commit *inner, const fo_map *intruders,
                          fo_error *error)
{
    fo_journal journal;
    int code = fo_journal_read(&journal, fo_buffer_text(&inner->journal), error);
    for (fo_step step; code == SQLITE_OK && fo_journal_next(&journal.steps, &step);) {
        const fo_step *other = is_under_dir(&step) ? fo_map_find(intruders, step.path) : NULL;
        if (other && (other->kind != FO_STEP_DIRECTORY || step.kind != FO_STEP_DIRECTORY))
            code = fail_overlap(outer, inner, other->path, error);
    }
    return code;
}

int fo_plan_check_nested(const fo_commit *outer, const fo_commit *inner, fo_error *error)
{
    const char *top = outer->stage.site.dir;
    fo_text between =
        below(fo_text_of(inner->stage.site.dir), fo_text_of(strcmp(top, "/") == 0 ? "" : top));
    if (!between.data)
        return SQLITE_OK;
    fo_map intruders;
    fo_map_init(&intruders, sizeof(fo_step));
    int code = find_intruders(outer, inner, between, &intruders, error);
    if (code == SQLITE_OK && intruders.count > 0)
        code = find_collision(outer, inner, &intruders, error);
    fo_map_truncate(&intruders, 0);
    return code;
}
