/* The tasks of a job that have committed, in task order: numbers by value, then other names. */
#ifndef FANOUT_COMMIT_ROSTER_H
#define FANOUT_COMMIT_ROSTER_H

#include "base/error.h"
#include "base/map.h"

typedef struct fo_roster {
    const char **folders; /* each FO_TAKEN_JOB "/task-<name>": its place once the job is taken */
    size_t count;
    fo_map names;
} fo_roster;

/* `job` is the job's directory. A negated errno. Free the roster whatever the result. */
int fo_roster_read(fo_roster *roster, int job);
void fo_roster_free(fo_roster *roster);

/* A task's entry in the job's directory, and its name. */
const char *fo_roster_entry(const fo_roster *roster, size_t index);
const char *fo_roster_name(const fo_roster *roster, size_t index);

/* Fails unless there are `expected` tasks, and names the missing ones where it can. */
int fo_roster_check(const fo_roster *roster, uint64_t expected, fo_error *error);

#endif
