/* The end of a job: all of its tasks' files published as one commit, or none. */
#ifndef FANOUT_COMMIT_JOB_H
#define FANOUT_COMMIT_JOB_H

#include "commit/recover.h"

/* Fails, with the job untouched, unless exactly `tasks` tasks have committed and they agree. */
int fo_job_commit(const char *dir, const char *job, uint64_t tasks, const fo_host *host,
                  size_t *files, fo_error *error);

/* Discards the job, if there is one, and counts the tasks that had committed. */
int fo_job_abort(const char *dir, const char *job, const fo_host *host, size_t *tasks,
                 fo_error *error);

#endif
