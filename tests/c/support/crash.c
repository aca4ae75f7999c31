#define _GNU_SOURCE
#include "crash.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Not a result code of SQLite's. */
#define DIED 77

typedef struct fuse {
    crash_point point;
    bool pauses;
    unsigned seen;
} fuse;

/* Not _exit, in which ThreadSanitizer sleeps for a second. */
static _Noreturn void leave(int status)
{
    syscall(SYS_exit_group, status);
    abort();
}

void crash_now(void)
{
    leave(DIED);
}

static bool counts(const crash_point *point, const seam_call *call)
{
    const char *name = call->to ? call->to : call->name;
    return (point->kinds & SEAM_BIT(call->kind)) &&
           (!point->name || (name && strcmp(name, point->name) == 0));
}

static int burn(void *context, seam_call *call)
{
    fuse *self = context;
    if (counts(&self->point, call) && self->seen++ == self->point.number) {
        if (!self->pauses)
            crash_now();
        raise(SIGSTOP);
    }
    static _Thread_local bool halved;
    halved = !halved && (call->kind == SEAM_WRITE || call->kind == SEAM_COPY);
    if (halved)
        call->size -= call->size / 2;
    return 0;
}

static pid_t start(const trial *self, crash_work *work, fuse lit, int *status)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        seam_sqlite_begin();
        seam_attach((seam_hooks){burn, .context = &lit});
        int code = work(self);
        if (code == SQLITE_OK && lit.pauses && lit.seen <= lit.point.number)
            raise(SIGSTOP);
        leave(code);
    }
    assert_true(child > 0 && waitpid(child, status, WUNTRACED) == child);
    return child;
}

bool crash_at(const trial *self, crash_work *work, crash_point point)
{
    int status = 0;
    start(self, work, (fuse){.point = point}, &status);
    assert_true(WIFEXITED(status));
    if (WEXITSTATUS(status) != DIED)
        assert_int_equal(WEXITSTATUS(status), SQLITE_OK);
    return WEXITSTATUS(status) == DIED;
}

pid_t crash_pause_at(const trial *self, crash_work *work, crash_point point)
{
    int status = 0;
    pid_t child = start(self, work, (fuse){point, .pauses = true}, &status);
    assert_true(WIFSTOPPED(status));
    return child;
}

static int end_with(pid_t child, int signal_number)
{
    int status = 0;
    assert_true(kill(child, signal_number) == 0 && waitpid(child, &status, 0) == child);
    return status;
}

void crash_resume(pid_t child)
{
    assert_int_equal(end_with(child, SIGCONT), 0);
}

void crash_kill(pid_t child)
{
    end_with(child, SIGKILL);
}

int crash_run_scenario(const trial *self)
{
    return trial_run(self, trial_open(self));
}
