/*
 * The commits that every kind of failure is tried on. Each starts from a known state, and whatever
 * happens to it must end, after recovery, in exactly that state or the one an undisturbed run
 * gives.
 *
 *     trial_begin; then, for each point of failure: trial_reset, trial_run, recovery,
 *     trial_outcome; trial_end
 */
#ifndef FANOUT_TESTS_SCENARIO_H
#define FANOUT_TESTS_SCENARIO_H

#include "harness.h"
#include "tree.h"

#define TRIAL_TOP "top"
#define TRIAL_DIR TRIAL_TOP "/out"
#define TRIAL_DATABASE "db/main.db"
#define TRIAL_PREPARED TRIAL_DIR "/_temporary/prepared"
#define TRIAL_DECIDED TRIAL_DIR "/_temporary/decided"

typedef struct scenario {
    const char *name;
    const char *earlier; /* the options of a table that has written other rows before, or NULL */
    const char *options; /* of the table `t`, which takes the rows of the table `queue` */
    const char *call;    /* if that is an earlier task too: the function that ends the job */
    const char *pragmas; /* if the transaction also empties `queue`: the database's settings */
    int rows;
    int padding;     /* bytes added to each row */
    unsigned stride; /* of a long one, the sweeps try one point in so many */
} scenario;

/* NULL past the last. */
const scenario *scenario_at(size_t index);
const scenario *scenario_named(const char *name);

/* Whether its table has this text among its options. */
bool scenario_has(const scenario *self, const char *option);
bool scenario_aborts(const scenario *self);

typedef struct trial_state {
    tree visible;    /* all but _temporary */
    tree conclusion; /* all there is, once any job has been committed if it can be, or aborted */
    sqlite3_int64 queued;
} trial_state;

typedef struct trial {
    const scenario *scenario;
    tree files; /* as they are at the start */
    tree database;
    trial_state old;
    trial_state new;
    tree plain; /* new.conclusion, decompressed */
} trial;

/* Runs the scenario undisturbed, and checks that each row is then in the files once. */
void trial_begin(trial *self, const scenario *which);
void trial_end(trial *self);

/* Puts back the start; or any files and database. */
void trial_reset(const trial *self);
void trial_restore(const tree *files, const tree *database);

/* A connection to the database, with the scenario's settings. */
sqlite3 *trial_open(const trial *self);

/* These return a result code, and check nothing. After a failure, trial_run rolls back. */
int trial_declare(const trial *self, sqlite3 *db);
int trial_insert(const trial *self, sqlite3 *db, int first_row, int last_row);
int trial_commit(const trial *self, sqlite3 *db);
int trial_run(const trial *self, sqlite3 *db);

/* fanout_recover, with the ruling that a user would give if the scenario has no ledger. */
int trial_recover(const trial *self, sqlite3 *db);

typedef enum outcome { OUTCOME_NEITHER, OUTCOME_OLD, OUTCOME_NEW } outcome;

/* Litter counts as neither. This ends the scenario's job. */
outcome trial_outcome(const trial *self);

/* Before recovery: whether a reader sees this state; and no marker, or else one of the two. */
bool trial_shows(const trial_state *state);
bool trial_has_marker(const trial *self);
bool trial_marker_is_honest(const trial *self);

bool trial_has_journal(void);

/* The distance between the points that a sweep tries: more under a sanitizer. */
unsigned trial_stride(const trial *self);

/* Says where a sweep is, to be printed if the test fails before trial_end. */
void trial_note(const trial *self, const char *what, unsigned point);

/* Like scratch_test, but in memory where that is possible, and it leaves the seam idle. */
int trial_enter(void **state);
int trial_leave(void **state);
#define trial_test(test) cmocka_unit_test_setup_teardown(test, trial_enter, trial_leave)

#endif
