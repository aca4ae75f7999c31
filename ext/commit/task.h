/*
 * One task of a job. Its commit publishes nothing: it files the staging directory, with a manifest
 * of what is in it, as _temporary/job-<job>/task-<task>.
 *
 * A running attempt holds a ticket, an empty file in the job's directory. The job's end takes the
 * ticket away with the directory, which is how a straggler learns that it is too late.
 *
 * Of two attempts the later counts, so nothing left by an earlier run outlives a new one. But an
 * attempt that also changed a database may hold the only copy of its rows, and is never replaced.
 */
#ifndef FANOUT_COMMIT_TASK_H
#define FANOUT_COMMIT_TASK_H

#include "commit/commit.h"
#include "commit/manifest.h"

#define FO_JOB_PREFIX "job-"
#define FO_TASK_PREFIX "task-"

/* The longest name of a job or task, and room for it with its prefix. */
#define FO_JOB_NAME_MAX 200
#define FO_JOB_ENTRY_SIZE 256

const char *fo_job_entry(const char *job, char entry[FO_JOB_ENTRY_SIZE]);

/* Opens the stage and takes a ticket. */
int fo_task_enter(fo_stage *stage, const char *job, fo_error *error);

/* Gives the ticket back. Call it before the commit is closed. */
void fo_task_leave(fo_stage *stage, const char *job);

/* Writes the manifest, adds the step to a locked commit, and gives the files their targets. */
int fo_task_plan(fo_commit *commit, const fo_task *task, fo_error *error);

#endif
