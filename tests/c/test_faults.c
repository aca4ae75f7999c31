/* Each system call fails in turn: once, and from then on. */
#include <errno.h>

#include "support/seam.h"
#include "support/sweep.h"

#define MOVES_BYTES (SEAM_BIT(SEAM_READ) | SEAM_BIT(SEAM_WRITE) | SEAM_BIT(SEAM_COPY))
#define NEEDS_DESCRIPTOR (SEAM_BIT(SEAM_OPEN) | SEAM_BIT(SEAM_LIST))
#define NEEDS_SPACE                                                                                \
    (SEAM_BIT(SEAM_OPEN) | SEAM_BIT(SEAM_CLOSE) | SEAM_BIT(SEAM_WRITE) | SEAM_BIT(SEAM_COPY) |     \
     SEAM_BIT(SEAM_RESERVE) | SEAM_BIT(SEAM_SYNC) | SEAM_BIT(SEAM_SYNC_ALL) |                      \
     SEAM_BIT(SEAM_MKDIR) | SEAM_BIT(SEAM_LINK) | SEAM_BIT(SEAM_RENAME) |                          \
     SEAM_BIT(SEAM_RENAME_NEW))
#define INTERRUPTIBLE                                                                              \
    (MOVES_BYTES | SEAM_BIT(SEAM_OPEN) | SEAM_BIT(SEAM_CLOSE) | SEAM_BIT(SEAM_RESERVE) |           \
     SEAM_BIT(SEAM_SYNC) | SEAM_BIT(SEAM_TRY_LOCK))

static struct {
    const sweep_fault *fault;
    unsigned point;
    unsigned seen;
} armed;

/* A fault with no error number halves the count. */
static int strike(void *context, seam_call *call)
{
    (void)context;
    const sweep_fault *fault = armed.fault;
    bool only_opens = call->kind == SEAM_OPEN && call->mode != FO_OPEN_CREATE;
    if (!(fault->kinds & SEAM_BIT(call->kind)) || (fault->number == ENOSPC && only_opens))
        return 0;
    unsigned step = armed.seen++;
    if (step < armed.point || (step > armed.point && !fault->lasts))
        return 0;
    call->size -= call->size / 2;
    return -fault->number;
}

static void arm(const sweep_fault *fault, unsigned point)
{
    armed.fault = fault;
    armed.point = point;
    armed.seen = 0;
    seam_attach((seam_hooks){.before = strike});
}

static bool disarm(void)
{
    seam_detach();
    return armed.seen > armed.point;
}

static const sweep_fault broken_disk = {
    "EIO", arm, disarm, .reason = "Input/output error", .kinds = SEAM_OURS, .number = EIO};
static const sweep_fault full_disk = {
    "ENOSPC", arm, disarm, .reason = "No space left", .kinds = NEEDS_SPACE, .number = ENOSPC};
static const sweep_fault no_descriptors = {
    "EMFILE",        arm, disarm, .reason = "Too many open files", .kinds = NEEDS_DESCRIPTOR,
    .number = EMFILE};
static const sweep_fault signal_arrives = {
    "EINTR", arm, disarm, .harmless = true, .kinds = INTERRUPTIBLE, .number = EINTR};
static const sweep_fault short_count = {"a short count", arm, disarm, .harmless = true,
                                        .kinds = MOVES_BYTES};
static const sweep_fault broken_database = {
    "EIO in SQLite", arm, disarm, .may_mislead = true, .kinds = SEAM_SQLITES, .number = EIO};

static void sweep_all(unsigned (*sweep)(const trial *, const sweep_fault *), sweep_fault fault)
{
    unsigned points = 0;
    for (size_t i = 0; scenario_at(i); i++) {
        trial self;
        trial_begin(&self, scenario_at(i));
        fault.lasts = false;
        points += sweep(&self, &fault);
        fault.lasts = true;
        if (fault.number != EINTR) /* which is rightly tried again for ever */
            points += sweep(&self, &fault);
        trial_end(&self);
    }
    print_message("%s: %u points\n", fault.name, points);
    assert_true(points > 0);
}

static void a_commit_is_all_or_nothing_on_a_broken_disk(void **state)
{
    (void)state;
    sweep_all(sweep_commit, broken_disk);
}

static void a_commit_is_all_or_nothing_on_a_full_disk(void **state)
{
    (void)state;
    sweep_all(sweep_commit, full_disk);
}

static void a_commit_is_all_or_nothing_without_descriptors(void **state)
{
    (void)state;
    sweep_all(sweep_commit, no_descriptors);
}

static void signals_and_short_counts_go_unnoticed(void **state)
{
    (void)state;
    sweep_all(sweep_commit, signal_arrives);
    sweep_all(sweep_commit, short_count);
}

static void the_files_follow_a_database_whose_own_commit_fails(void **state)
{
    (void)state;
    seam_sqlite_begin();
    sweep_all(sweep_commit, broken_database);
    seam_sqlite_end();
}

static void a_failed_statement_leaves_earlier_rows_committable(void **state)
{
    (void)state;
    sweep_all(sweep_statements, broken_disk);
    sweep_all(sweep_statements, full_disk);
}

static void a_failed_recovery_can_be_run_again(void **state)
{
    (void)state;
    sweep_all(sweep_recovery, broken_disk);
}

int main(void)
{
    sweep_listen();
    const struct CMUnitTest tests[] = {
        trial_test(a_commit_is_all_or_nothing_on_a_broken_disk),
        trial_test(a_commit_is_all_or_nothing_on_a_full_disk),
        trial_test(a_commit_is_all_or_nothing_without_descriptors),
        trial_test(signals_and_short_counts_go_unnoticed),
        trial_test(the_files_follow_a_database_whose_own_commit_fails),
        trial_test(a_failed_statement_leaves_earlier_rows_committable),
        trial_test(a_failed_recovery_can_be_run_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
