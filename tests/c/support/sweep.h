/* Sweeps: a scenario run again and again, with a fault that starts one step later each time. */
#ifndef FANOUT_TESTS_SWEEP_H
#define FANOUT_TESTS_SWEEP_H

#include "scenario.h"

typedef struct sweep_fault {
    const char *name;
    /* From now on, the step with this number is to fail. */
    void (*arm)(const struct sweep_fault *self, unsigned point);
    /* Returns whether that step was reached. */
    bool (*disarm)(void);

    bool lasts;       /* all later steps fail too, so clean-up may have to wait for recovery */
    bool harmless;    /* it must not be noticed */
    bool may_mislead; /* SQLite may report the failure of a commit that has happened */
    bool ends_transactions; /* SQLite may roll all back when a statement meets it */
    const char *reason;     /* what a failed statement must say, or NULL */
    unsigned kinds;         /* these two are for `arm` */
    int number;
} sweep_fault;

/* Has the sweeps see sqlite3_log. Call it before anything else of SQLite's. */
void sweep_listen(void);

/*
 * The outcome must be the old state or the new, as the commit reported, with no litter and no leak.
 * A commit that succeeded and was not published must show as pending. Returns the points tried.
 */
unsigned sweep_commit(const trial *self, const sweep_fault *fault);

/* A statement that fails inside a transaction is run again, and no row may be lost or doubled. */
unsigned sweep_statements(const trial *self, const sweep_fault *fault);

/* A recovery that fails can be run again. */
unsigned sweep_recovery(const trial *self, const sweep_fault *fault);

/* Runs the scenario to a commit that has happened, and of which nothing is published yet. */
void sweep_leave_pending(const trial *self);

#endif
