/* Work that is done in a child process, which dies in the middle of it with no clean-up at all. */
#ifndef FANOUT_TESTS_CRASH_H
#define FANOUT_TESTS_CRASH_H

#include <sys/types.h>

#include "scenario.h"
#include "seam.h"

/* Returns a result code, and must not use cmocka. The parent may have no database open. */
typedef int crash_work(const trial *self);

typedef struct crash_point {
    unsigned kinds;   /* the calls that count */
    const char *name; /* if not NULL, only those with this name or target */
    unsigned number;  /* the child dies just before this one of them, counted from 0 */
} crash_point;

/* False if the work was done first. Each write comes in two halves, so as to die between them. */
bool crash_at(const trial *self, crash_work *work, crash_point point);

/* Leaves the child alive and stopped at the point, or else at the end of the work. */
pid_t crash_pause_at(const trial *self, crash_work *work, crash_point point);
void crash_resume(pid_t child);
void crash_kill(pid_t child);

/* For work that chooses its own moment to die. */
_Noreturn void crash_now(void);

/* Runs the scenario. Like all work, it leaves its connection open. */
int crash_run_scenario(const trial *self);

#endif
