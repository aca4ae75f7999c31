/* What the next use of a directory does, and says, about a commit that was cut short. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "support/crash.h"

#define RECOVER "SELECT fanout_recover('" TRIAL_DIR "')"
#define RULE "SELECT fanout_recover('" TRIAL_DIR "', %Q)"
#define WRITER                                                                                     \
    "CREATE VIRTUAL TABLE IF NOT EXISTS temp.w USING fanout(x, dir = '" TRIAL_DIR "', path = "     \
    "'w');"

static const crash_point after_database_commit = {SEAM_BIT(SEAM_RENAME), "decided", 0};
static const crash_point before_journal_goes = {SEAM_BIT(SEAM_UNLINK), "decided", 0};

static void crash(trial *self, const char *name, crash_point point)
{
    trial_begin(self, scenario_named(name));
    trial_reset(self);
    assert_true(crash_at(self, crash_run_scenario, point));
}

/* Writers and a plain recovery are refused, and the call that the message names settles it. */
static void expect_doubt(trial *self, sqlite3 *db, const char *reason, const char *ruling)
{
    expect_error(db, reason, RECOVER);
    assert_true(trial_shows(&self->old));
    tree before = tree_read(TRIAL_DIR);
    expect_error(db, reason, WRITER "INSERT INTO w VALUES (1)");
    char call[FO_PATH_MAX] = "";
    for (const char *at = sqlite3_errmsg(db); (at = strstr(at, "SELECT")) && !strstr(call, ruling);
         at++)
        snprintf(call, sizeof call, "%.*s", (int)strcspn(at, ")") + 1, at);
    tree after = tree_read(TRIAL_DIR);
    expect_same_tree(&after, &before);
    tree_free(&after);
    tree_free(&before);

    bool commits = strcmp(ruling, "commit") == 0;
    expect_query(db, commits ? "committed" : "rolled back", "%s", call);
    assert_true(trial_shows(commits ? &self->new : &self->old));
    assert_false(file_exists(TRIAL_DIR "/_temporary"));
    run(db, "INSERT INTO w VALUES (1)");
    db_close(db);
    trial_end(self);
}

static void without_a_ledger_the_user_must_rule(void **state)
{
    (void)state;
    trial self;
    crash(&self, "archive, no ledger", after_database_commit);
    expect_doubt(&self, trial_open(&self), "ledger = off", "commit");
    crash(&self, "archive, no ledger", after_database_commit);
    expect_doubt(&self, db_open(":memory:"), "ledger = off", "rollback");
}

static void a_database_that_is_gone_leaves_it_to_the_user(void **state)
{
    (void)state;
    trial self;
    crash(&self, "archive, rollback journal", after_database_commit);
    assert_int_equal(remove(TRIAL_DATABASE), 0);
    expect_doubt(&self, db_open(":memory:"), "it is gone", "commit");
    assert_false(file_exists(TRIAL_DATABASE));
}

/* The same path, and another file. */
static void replace_database(const tree *with)
{
    const tree_entry *file = tree_find(with, "main.db");
    file_write("copy.db", file->data, file->size);
    assert_int_equal(rename("copy.db", TRIAL_DATABASE), 0);
}

static void a_database_that_was_replaced_leaves_it_to_the_user(void **state)
{
    (void)state;
    for (int attached = 0; attached < 2; attached++) {
        trial self;
        crash(&self, "archive, rollback journal", after_database_commit);
        replace_database(&self.database);
        expect_doubt(&self, db_open(attached ? TRIAL_DATABASE : ":memory:"), "has been replaced",
                     "rollback");
    }
}

static void a_copy_or_a_renamed_database_can_prove_the_commit(void **state)
{
    (void)state;
    for (int copied = 0; copied < 2; copied++) {
        trial self;
        crash(&self, "archive, rollback journal", after_database_commit);
        tree now = tree_read("db");
        if (copied)
            replace_database(&now);
        else
            assert_int_equal(rename(TRIAL_DATABASE, "moved.db"), 0);
        tree_free(&now);
        sqlite3 *db = db_open(copied ? TRIAL_DATABASE : "moved.db");
        expect_query(db, "committed", RECOVER);
        db_close(db);
        assert_true(trial_shows(&self.new));
        trial_end(&self);
    }
}

static void a_ruling_does_not_overrule_the_ledger(void **state)
{
    (void)state;
    trial self;
    crash(&self, "archive, WAL", after_database_commit);
    sqlite3 *db = db_open(":memory:");
    expect_query(db, "committed", RULE, "rollback");
    expect_query(db, "clean", RULE, "rollback");
    db_close(db);
    assert_int_equal(trial_outcome(&self), OUTCOME_NEW);
    trial_end(&self);
}

static int read_database(const trial *self)
{
    return try_sql(trial_open(self), "SELECT * FROM queue");
}

static int recover(const trial *self)
{
    return trial_recover(self, trial_open(self));
}

static int write_and_never_commit(const trial *self)
{
    return try_sql(trial_open(self), WRITER "BEGIN IMMEDIATE; INSERT INTO w VALUES (1)");
}

/*
 * While another process has the database open, a commit that is whole in the write-ahead log and
 * not in its index counts as not having happened. It comes back if that process dies too.
 */
static void a_commit_unseen_in_the_log_never_returns_without_its_files(void **state)
{
    (void)state;
    crash_work *const comers[] = {recover, write_and_never_commit};
    const crash_point never = {0, NULL, 0};
    trial self;
    trial_begin(&self, scenario_named("archive, WAL"));
    for (size_t i = 0; i < COUNT_OF(comers); i++) {
        bool killed = true;
        for (unsigned sync = 0; killed; sync++) {
            trial_note(&self, i == 0 ? "a recovery" : "a writer", sync);
            trial_reset(&self);
            pid_t bystander = crash_pause_at(&self, read_database, never);
            killed = crash_at(&self, crash_run_scenario,
                              (crash_point){SEAM_BIT(SEAM_SQLITE_SYNC), NULL, sync});
            crash_at(&self, comers[i], never);
            crash_kill(bystander);
            crash_at(&self, recover, never);
            assert_int_not_equal(trial_outcome(&self), OUTCOME_NEITHER);
        }
    }
    trial_end(&self);
}

static int refuse_sqlite_sync(void *context, seam_call *call)
{
    return call->kind == SEAM_SQLITE_SYNC && (*(int *)context)-- == 0 ? -EIO : 0;
}

static int syncs_to_pass;

static int fail_and_die(const trial *self)
{
    sqlite3 *db = trial_open(self);
    seam_attach((seam_hooks){refuse_sqlite_sync, .context = &syncs_to_pass});
    trial_run(self, db);
    return SQLITE_OK;
}

static void a_failed_sync_of_the_log_and_then_a_crash_lose_no_row(void **state)
{
    (void)state;
    const crash_point never = {0, NULL, 0};
    trial self;
    trial_begin(&self, scenario_named("archive, WAL"));
    outcome result = OUTCOME_OLD;
    for (syncs_to_pass = 0; result == OUTCOME_OLD; syncs_to_pass++) {
        trial_reset(&self);
        crash_at(&self, fail_and_die, never);
        crash_at(&self, recover, never);
        result = trial_outcome(&self);
    }
    assert_int_equal(result, OUTCOME_NEW);
    assert_true(syncs_to_pass > 1);
    trial_end(&self);
}

static void files_that_were_marked_complete_are_not_published_again(void **state)
{
    (void)state;
    trial self;
    crash(&self, "archive, WAL", before_journal_goes);
    assert_true(trial_shows(&self.new));
    assert_int_equal(remove(TRIAL_DIR "/d1.csv"), 0);
    file_write(TRIAL_DIR "/d2.csv", "edited", strlen("edited"));
    sqlite3 *db = db_open(":memory:");
    expect_query(db, "committed", RECOVER);
    db_close(db);
    expect_tree(TRIAL_DIR, "_SUCCESS= d0.csv=id,day,note\n3,d0,<3>\n d2.csv=edited");
    trial_end(&self);
}

static void a_commit_that_cannot_be_finished_says_why_and_waits(void **state)
{
    (void)state;
    trial self;
    crash(&self, "archive, WAL", after_database_commit);
    file_write(TRIAL_DIR "/d0.csv", "theirs", strlen("theirs"));
    sqlite3 *db = db_open(":memory:");
    expect_error(db, "an earlier commit cannot be finished", RECOVER);
    expect_error(db, "d0.csv': File exists", WRITER "INSERT INTO w VALUES (1)");
    assert_false(trial_has_marker(&self));
    assert_int_equal(remove(TRIAL_DIR "/d0.csv"), 0);
    expect_query(db, "committed", RECOVER);
    db_close(db);
    assert_int_equal(trial_outcome(&self), OUTCOME_NEW);
    trial_end(&self);
}

static int refuse_decision(void *context, seam_call *call)
{
    (void)context;
    return call->kind == SEAM_RENAME && strcmp(call->to, "decided") == 0 ? -EIO : 0;
}

static void keep_line(void *context, int code, const char *line)
{
    (void)code;
    if (strstr(line, "fanout:"))
        snprintf(context, FO_PATH_MAX, "%s", line);
}

static char last_line[FO_PATH_MAX];

static void a_pending_commit_is_finished_by_the_tables_next_one(void **state)
{
    (void)state;
    for (int ledger = 0; ledger < 2; ledger++) {
        tree_remove("out");
        sqlite3 *db = db_open("main.db");
        run(db,
            "CREATE VIRTUAL TABLE temp.t USING fanout(x, dir = 'out', path = 'a.txt', ledger = %d);"
            "INSERT INTO t VALUES (1)",
            ledger);
        *last_line = '\0';
        seam_attach((seam_hooks){.before = refuse_decision});
        run(db, "BEGIN; PRAGMA user_version = 7; INSERT INTO t VALUES (2); COMMIT");
        expect_query(db, "a.txt|2||pending", "SELECT path, rows, bytes, state FROM fanout_files");
        assert_non_null(strstr(last_line, "a commit is pending"));
        assert_non_null(strstr(last_line, "Input/output error"));
        assert_false(file_exists("out/_SUCCESS"));
        expect_error(db, "Input/output error", "INSERT INTO t VALUES (0)");
        seam_detach();
        run(db, "INSERT INTO t VALUES (3)");
        expect_query(db, "a.txt|3|6|published",
                     "SELECT path, rows, bytes, state FROM fanout_files");
        expect_tree("out", "_SUCCESS= a.txt=1\n2\n3\n");
        db_close(db);
    }
}

static void the_ledger_keeps_a_commit_through_any_number_of_others(void **state)
{
    (void)state;
    trial self;
    crash(&self, "archive, WAL", after_database_commit);
    sqlite3 *db = trial_open(&self);
    run(db,
        "CREATE VIRTUAL TABLE temp.e USING fanout(x, dir = 'elsewhere', sync = off, path = 'e')");
    sqlite3_int64 pages = query_integer(db, "PRAGMA page_count");
    for (int i = 0; i < 500; i++)
        run(db, "BEGIN IMMEDIATE; INSERT INTO e VALUES (1); COMMIT");
    assert_int_equal(query_integer(db, "PRAGMA page_count"), pages);
    expect_query(db, "committed", RECOVER);
    db_close(db);
    assert_int_equal(trial_outcome(&self), OUTCOME_NEW);
    trial_end(&self);
}

int main(void)
{
    sqlite3_config(SQLITE_CONFIG_LOG, keep_line, last_line);
    const struct CMUnitTest tests[] = {
        trial_test(without_a_ledger_the_user_must_rule),
        trial_test(a_database_that_is_gone_leaves_it_to_the_user),
        trial_test(a_database_that_was_replaced_leaves_it_to_the_user),
        trial_test(a_copy_or_a_renamed_database_can_prove_the_commit),
        trial_test(a_ruling_does_not_overrule_the_ledger),
        trial_test(a_commit_unseen_in_the_log_never_returns_without_its_files),
        trial_test(a_failed_sync_of_the_log_and_then_a_crash_lose_no_row),
        trial_test(files_that_were_marked_complete_are_not_published_again),
        trial_test(a_commit_that_cannot_be_finished_says_why_and_waits),
        trial_test(a_pending_commit_is_finished_by_the_tables_next_one),
        trial_test(the_ledger_keeps_a_commit_through_any_number_of_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
