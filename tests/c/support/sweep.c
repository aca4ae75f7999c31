#include "sweep.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "seam.h"

static atomic_int pending_lines;

static void hear(void *context, int code, const char *line)
{
    (void)context, (void)code;
    pending_lines += strstr(line, "fanout: a commit is pending") != NULL;
}

void sweep_listen(void)
{
    sqlite3_config(SQLITE_CONFIG_LOG, hear, NULL);
}

static void expect_recovery(int code, sqlite3 *db)
{
    if (code != SQLITE_OK)
        fail_test("the recovery failed: %s", sqlite3_errmsg(db));
}

static void check_pending(const trial *self, const sweep_fault *fault, sqlite3 *db)
{
    assert_int_equal(pending_lines, 1);
    assert_true(query_integer(db, "SELECT count(*) FROM fanout_files") > 0);
    /* A task's files are staged once they are with the job, whatever else is left to do. */
    expect_query(db, "", "SELECT path FROM fanout_files WHERE state NOT IN ('pending', %Q)",
                 scenario_has(self->scenario, "job =") ? "staged" : "pending");
    if (!fault->lasts)
        assert_false(trial_has_marker(self));
}

/* The fault has made the statement fail, so the clean-up after it had none to put up with. */
static void check_rolled_back(const trial *self)
{
    tree now = tree_read(TRIAL_TOP);
    expect_same_tree(&now, &self->files);
    assert_int_equal(file_exists(TRIAL_TOP), self->files.count > 0);
    tree_free(&now);
}

static void check_message(const sweep_fault *fault, sqlite3 *db)
{
    const char *message = sqlite3_errmsg(db);
    if (fault->harmless || (fault->reason && !strstr(message, fault->reason)))
        fail_test("the statement failed with: %s", message);
}

static bool fail_commit_at(const trial *self, const sweep_fault *fault, unsigned point)
{
    const scenario *which = self->scenario;
    sqlite3 *db = trial_open(self);
    pending_lines = 0;
    fault->arm(fault, point);
    int code = trial_run(self, db);
    bool reached = fault->disarm();
    /* A ROLLBACK has cleared the message. */
    if (code != SQLITE_OK && (fault->harmless || sqlite3_errcode(db) != SQLITE_OK))
        check_message(fault, db);
    /* A job's commit says when it has failed too late to be undone. An abort need not. */
    bool decided = which->call && trial_has_journal();
    assert_true(!decided || code == SQLITE_NOMEM || strstr(sqlite3_errmsg(db), "call again"));
    bool may_be_either = code != SQLITE_OK && (fault->may_mislead || scenario_aborts(which));

    assert_true(trial_marker_is_honest(self));
    if (code == SQLITE_OK && trial_has_journal())
        check_pending(self, fault, db);
    else if (code == SQLITE_OK)
        assert_true(trial_shows(&self->new) && pending_lines == 0);
    else if (!fault->lasts && !decided && !may_be_either)
        check_rolled_back(self);
    assert_false(fault->harmless && trial_has_journal());

    /* Without a ledger, only the connection that committed knows that it did. */
    bool knows = code == SQLITE_OK && !(fault->ends_transactions && fault->lasts);
    if (knows && (scenario_has(which, "ledger = off") || point % 2))
        expect_recovery(try_sql(db, "SELECT fanout_recover('" TRIAL_DIR "')"), db);
    db_close(db);
    db = trial_open(self);
    expect_recovery(trial_recover(self, db), db);
    db_close(db);

    outcome result = trial_outcome(self);
    assert_int_not_equal(result, OUTCOME_NEITHER);
    if (!may_be_either)
        assert_int_equal(result, code == SQLITE_OK || decided ? OUTCOME_NEW : OUTCOME_OLD);
    return reached;
}

static bool fail_statement_at(const trial *self, const sweep_fault *fault, unsigned point)
{
    sqlite3 *db = trial_open(self);
    assert_int_equal(trial_declare(self, db), SQLITE_OK);
    run(db, "BEGIN");
    int rows = self->scenario->rows;
    const int ends[] = {0, 1, (rows + 1) / 2, rows};
    bool reached = false;
    fault->arm(fault, point);
    for (size_t i = 1; i < COUNT_OF(ends) && !sqlite3_get_autocommit(db); i++) {
        if (trial_insert(self, db, ends[i - 1] + 1, ends[i]) == SQLITE_OK)
            continue;
        reached = fault->disarm();
        check_message(fault, db);
        if (!sqlite3_get_autocommit(db))
            assert_int_equal(trial_insert(self, db, ends[i - 1] + 1, ends[i]), SQLITE_OK);
    }
    reached |= fault->disarm();
    bool goes_on = !sqlite3_get_autocommit(db);
    assert_true(goes_on || fault->ends_transactions);
    if (goes_on && trial_commit(self, db) != SQLITE_OK)
        fail_test("the commit failed: %s", sqlite3_errmsg(db));
    expect_recovery(trial_recover(self, db), db);
    db_close(db);

    /* Where statements end, compressed chunks may end too. */
    outcome result = trial_outcome(self);
    tree plain = tree_read_plain(TRIAL_DIR);
    if (goes_on)
        expect_same_tree(&plain, &self->plain);
    else
        assert_int_equal(result, OUTCOME_OLD);
    tree_free(&plain);
    return reached;
}

static bool fail_recovery_at(const trial *self, const sweep_fault *fault, unsigned point)
{
    sweep_leave_pending(self);
    bool needs_ruling = scenario_has(self->scenario, "ledger = off");
    sqlite3 *db = needs_ruling || point % 2 ? trial_open(self) : db_open(":memory:");
    fault->arm(fault, point);
    int code = trial_recover(self, db);
    bool reached = fault->disarm();
    if (code != SQLITE_OK)
        check_message(fault, db);
    assert_true(code == SQLITE_OK ? trial_shows(&self->new) : trial_marker_is_honest(self));
    expect_recovery(trial_recover(self, db), db);
    db_close(db);
    assert_int_equal(trial_outcome(self), OUTCOME_NEW);
    return reached;
}

static unsigned sweep(const trial *self, const sweep_fault *fault,
                      bool (*fail_at)(const trial *, const sweep_fault *, unsigned))
{
    resources before = resources_in_use();
    unsigned stride = trial_stride(self);
    /* Thinned sweeps start at different points, so that together they leave fewer out. */
    unsigned first = (unsigned)(fault->number + fault->lasts) % stride;
    for (unsigned tried = 0;; tried++) {
        unsigned point = first + tried * stride;
        trial_note(self, fault->name, point);
        trial_reset(self);
        bool reached = fail_at(self, fault, point);
        assert_true(sqlite3_memory_used() <= before.memory);
        if (!reached) {
            assert_false(resources_leaked(before));
            return tried;
        }
    }
}

unsigned sweep_commit(const trial *self, const sweep_fault *fault)
{
    return sweep(self, fault, fail_commit_at);
}

unsigned sweep_statements(const trial *self, const sweep_fault *fault)
{
    return self->scenario->call ? 0 : sweep(self, fault, fail_statement_at);
}

unsigned sweep_recovery(const trial *self, const sweep_fault *fault)
{
    return scenario_aborts(self->scenario) ? 0 : sweep(self, fault, fail_recovery_at);
}

/* With a database, the rename to `decided` fails. Without one, all that follows it does. */
static int stop_at_decision(void *context, seam_call *call)
{
    int *status = context;
    if (call->kind != SEAM_RENAME || strcmp(call->to, "decided") != 0)
        return *status;
    *status = -EIO;
    return strcmp(call->name, "prepared") == 0 ? -EIO : 0;
}

void sweep_leave_pending(const trial *self)
{
    int status = 0;
    sqlite3 *db = trial_open(self);
    seam_attach((seam_hooks){stop_at_decision, .context = &status});
    trial_run(self, db);
    seam_detach();
    db_close(db);
    assert_true(trial_has_journal());
}
