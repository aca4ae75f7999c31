/*
 * A task's manifest, version 1: a record (base/record.h) of all that a job's commit needs to know
 * about the staged files beside it. After the header come the task's tables, each with its files.
 */
#ifndef FANOUT_COMMIT_MANIFEST_H
#define FANOUT_COMMIT_MANIFEST_H

#include "base/record.h"
#include "commit/batch.h"
#include "commit/stage.h"

typedef struct fo_task {
    const char *job;
    const char *name;
    bool changed_database;
    const fo_batch *batches;
    /* For each batch, the columns and options that tasks must agree on: a name and a value each. */
    const fo_text *settings;
    size_t count;
} fo_task;

/* Both return a negated errno. `entry` names a task's directory in its job's. */
int fo_manifest_store(const fo_stage *stage, const fo_task *task);
int fo_manifest_load(int job, const char *entry, fo_buffer *bytes);

/* A manifest being read: open, then for each table fo_manifest_table and its fo_manifest_files. */
typedef struct fo_manifest {
    const char *job;
    const char *task;
    bool changed_database;
    bool sync;
    size_t tables;
    fo_reader reader;
    fo_shape shape; /* of the last file */
} fo_manifest;

int fo_manifest_open(fo_manifest *manifest, fo_text bytes, fo_error *error);
int fo_manifest_table(fo_manifest *manifest, fo_text *settings, fo_policy *policy, size_t *files,
                      fo_error *error);

/* Sets the fields of `file` that describe its contents, and manifest->shape. */
int fo_manifest_file(fo_manifest *manifest, fo_text *name, fo_file *file, fo_error *error);

#endif
