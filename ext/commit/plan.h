/*
 * Planning a commit: comparing the staged files with the directory as it is, under the lock, and
 * writing down the steps. Every refusal happens here, and no published byte changes.
 */
#ifndef FANOUT_COMMIT_PLAN_H
#define FANOUT_COMMIT_PLAN_H

#include "commit/batch.h"
#include "commit/commit.h"

/* Adds the steps to `journal`, stages new directories and markers, and sets each file's target. */
int fo_plan(fo_stage *stage, const fo_batch *batches, size_t count, fo_buffer *journal,
            fo_error *error);

/* Of two prepared commits: fails if one's directory holds the other's, and their steps collide. */
int fo_plan_check_nested(const fo_commit *outer, const fo_commit *inner, fo_error *error);

#endif
