/* Turns the manifests of a job's tasks into batches, as if one writer had staged all the rows. */
#ifndef FANOUT_COMMIT_MERGE_H
#define FANOUT_COMMIT_MERGE_H

#include "commit/batch.h"
#include "commit/roster.h"
#include "commit/stage.h"

/* One task's share of a file. */
typedef struct fo_piece {
    struct fo_piece *next;
    uint32_t task; /* its index in the roster */
    uint32_t number;
    uint64_t start;
    uint64_t stored;
} fo_piece;

typedef struct fo_merged {
    fo_file file;
    fo_piece first;
    fo_piece *last;
} fo_merged;

typedef struct fo_merge {
    fo_batch *batches; /* their files are fo_merged */
    size_t count;
    bool sync;

    struct fo_merge_table *tables;
    fo_arena arena;
} fo_merge;

/* Fails, naming the task, if the tasks disagree. Free the merge whatever the result. */
int fo_merge_read(fo_merge *merge, const char *name, int job, const fo_roster *roster,
                  fo_error *error);
void fo_merge_free(fo_merge *merge);

/* Stages each file that has several pieces, durably. The tasks' files are only read. */
int fo_merge_join(const fo_merge *merge, fo_stage *stage, int job, const fo_roster *roster,
                  fo_error *error);

#endif
