/* What the parts of the planner (plan*.c) share. */
#ifndef FANOUT_COMMIT_PLANNER_H
#define FANOUT_COMMIT_PLANNER_H

#include "commit/journal.h"
#include "commit/plan.h"
#include "commit/tree.h"

typedef struct fo_planner {
    fo_stage *stage;
    const fo_batch *batches;
    size_t count;
    fo_buffer *journal;
    fo_error *error;

    fo_tree tree;
    uint64_t device;
    fo_map directories; /* of fo_place: each directory that a planned path lies in */
    fo_map markers;
    fo_map removals;
    fo_buffer path;  /* scratch */
    fo_buffer bytes; /* scratch */

    bool folds;       /* the file system folds case */
    fo_map spellings; /* then: the exact paths in the directories that have been read */
} fo_planner;

typedef struct fo_place {
    bool exists;   /* already, before this commit */
    bool searched; /* for the parts of numbered names */
    bool spelled;  /* its entries are in `spellings` */
} fo_place;

/* plan.c */

/* Finds the directory that `path` lies in, and plans the making of it if it is missing. */
int fo_plan_parent(fo_planner *planner, fo_text path, fo_place **place);

/* fo_tree_look, and the checks that need the whole plan. */
int fo_plan_look(fo_planner *planner, fo_text path, bool *exists, fo_stat *stat);

/* Whether this commit writes a file, or a marker, at `path`. */
bool fo_plan_is_claimed(const fo_planner *planner, fo_text path);

/* Gives a file its final path, and plans its move there. */
int fo_plan_move(fo_planner *planner, const fo_batch *batch, fo_file *file, fo_output *target,
                 fo_step_kind kind);

/* Calls `visit` for each entry in a directory under dir. Returns its first failure. */
int fo_plan_list(fo_planner *planner, fo_text directory,
                 int (*visit)(void *context, const char *name), void *context);

/* plan_parts.c: gives the files with numbered names their numbers. */
int fo_plan_parts(fo_planner *planner);

/* plan_prune.c: adds what a batch's `prune` matches to `removals`. */
int fo_plan_prune(fo_planner *planner, const fo_batch *batch);

/* plan_case.c: on a file system that folds case, fails if `path` is another name's file too. */
int fo_plan_check_case(fo_planner *planner, fo_text path, bool exists);
void fo_plan_forget_case(fo_planner *planner);

#endif
