/* The process dies at each system call of a commit, SQLite's too, and at each of a recovery. */
#include <stdio.h>

#include "support/crash.h"

#define ANY_CALL (SEAM_OURS | SEAM_SQLITES)
#define MOST_POINTS 4096

/* A transaction that changes the database too, and whose file is then taken away. */
static int write_to(sqlite3 *db, const char *dir)
{
    char path[64];
    snprintf(path, sizeof path, "%s/later", dir);
    int code = try_sql(db,
                       "CREATE VIRTUAL TABLE temp.later USING fanout(x, dir = %Q, path = 'later',"
                       "                                             success = off);"
                       "BEGIN; INSERT INTO other VALUES (1); INSERT INTO later VALUES (1); COMMIT",
                       dir);
    return code == SQLITE_OK && remove(path) != 0 ? SQLITE_NOTFOUND : code;
}

static int write_here(const trial *self, sqlite3 *db)
{
    (void)self;
    return write_to(db, TRIAL_DIR);
}

/* That moves the ledger on, which must not forget the dead writer's commit. */
static int write_elsewhere_then_recover(const trial *self, sqlite3 *db)
{
    int code = write_to(db, TRIAL_TOP "/elsewhere");
    return code == SQLITE_OK ? trial_recover(self, db) : code;
}

static const struct comer {
    const char *name;
    int (*come)(const trial *self, sqlite3 *db);
    bool on_same_database;
} comers[] = {
    {"fanout_recover", trial_recover, true},
    {"a writer on another database", write_here, false},
    {"a writer on the same database", write_here, true},
    {"fanout_recover on another database", trial_recover, false},
    {"a commit elsewhere, then fanout_recover", write_elsewhere_then_recover, true},
};

/* With no database in the commit, it is all one which the next comer has. */
static size_t count_comers(const scenario *which)
{
    return scenario_has(which, "ledger = off") ? 1 : which->pragmas ? COUNT_OF(comers) : 2;
}

static outcome come(const trial *self, const struct comer *comer)
{
    assert_true(trial_marker_is_honest(self));
    sqlite3 *db = comer->on_same_database ? trial_open(self) : db_open(":memory:");
    if (!comer->on_same_database)
        run(db, "CREATE TABLE other(x)");
    if (comer->come(self, db) != SQLITE_OK)
        fail_test("it failed: %s", sqlite3_errmsg(db));
    db_close(db);
    outcome result = trial_outcome(self);
    assert_int_not_equal(result, OUTCOME_NEITHER);
    return result;
}

static bool kill_commit(const trial *self, unsigned point)
{
    trial_reset(self);
    return crash_at(self, crash_run_scenario, (crash_point){ANY_CALL, NULL, point});
}

static unsigned sweep_commit_kills(const trial *self, const struct comer *comer)
{
    unsigned tried = 0;
    bool decided = false;
    for (bool killed = true; killed; tried += killed) {
        unsigned point = tried * trial_stride(self);
        trial_note(self, comer->name, point);
        killed = kill_commit(self, point);
        outcome result = come(self, comer);
        /* There is one moment of decision: after the first call, and before the end. */
        if (point == 0 || decided || !killed)
            assert_int_equal(result, point == 0 ? OUTCOME_OLD : OUTCOME_NEW);
        decided = result == OUTCOME_NEW;
    }
    return tried;
}

static void a_killed_commit_keeps_each_row_exactly_once(void **state)
{
    (void)state;
    unsigned points = 0;
    for (size_t i = 0; scenario_at(i); i++) {
        trial self;
        trial_begin(&self, scenario_at(i));
        for (size_t k = 0; k < count_comers(self.scenario); k++)
            points += sweep_commit_kills(&self, &comers[k]);
        trial_end(&self);
    }
    print_message("killed commits: %u points\n", points);
}

static int recover_in_child(const trial *self)
{
    bool needs_ruling = scenario_has(self->scenario, "ledger = off");
    return trial_recover(self, db_open(needs_ruling ? TRIAL_DATABASE : ":memory:"));
}

static unsigned sweep_recovery_kills(const trial *self, unsigned commit_point, outcome expected)
{
    unsigned tried = 0;
    for (bool killed = true; killed; tried += killed) {
        unsigned point = tried * trial_stride(self);
        trial_note(self, "a killed recovery", point);
        kill_commit(self, commit_point);
        killed = crash_at(self, recover_in_child, (crash_point){ANY_CALL, NULL, point});
        assert_int_equal(come(self, &comers[tried % count_comers(self->scenario)]), expected);
    }
    return tried;
}

static outcome outcome_of_kill(const trial *self, unsigned point)
{
    trial_note(self, "looking for the decision", point);
    kill_commit(self, point);
    return come(self, &comers[0]);
}

/* The recoveries with the most to do: from just before the commit is decided, and just after. */
static void a_killed_recovery_can_be_run_again(void **state)
{
    (void)state;
    unsigned points = 0;
    for (size_t i = 0; scenario_at(i); i++) {
        trial self;
        trial_begin(&self, scenario_at(i));
        unsigned before = 0, after = MOST_POINTS;
        while (after - before > 1) {
            unsigned middle = (before + after) / 2;
            *(outcome_of_kill(&self, middle) == OUTCOME_NEW ? &after : &before) = middle;
        }
        points += sweep_recovery_kills(&self, before, OUTCOME_OLD);
        points += sweep_recovery_kills(&self, after, OUTCOME_NEW);
        trial_end(&self);
    }
    print_message("killed recoveries: %u points\n", points);
}

static void a_killed_job_commit_or_task_can_be_run_again(void **state)
{
    (void)state;
    static const char *const names[] = {"a job's commit", "a task's second attempt"};
    unsigned points = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        trial self;
        trial_begin(&self, scenario_named(names[i]));
        for (unsigned point = 0; kill_commit(&self, point); point += trial_stride(&self)) {
            trial_note(&self, "run again", point);
            bool was_complete =
                self.scenario->call && !trial_has_journal() && trial_shows(&self.new);
            sqlite3 *db = trial_open(&self);
            if (was_complete)
                expect_error(db, "there is no such job", "SELECT %s", self.scenario->call);
            else if (self.scenario->call)
                expect_query(db, "3", "SELECT %s", self.scenario->call);
            else
                assert_int_equal(trial_run(&self, db), SQLITE_OK);
            db_close(db);
            assert_int_equal(trial_outcome(&self), OUTCOME_NEW);
            points++;
        }
        trial_end(&self);
    }
    print_message("killed and run again: %u points\n", points);
}

/* While a commit holds the lock the other is busy, which does no harm either. */
static void a_living_writer_is_never_swept(void **state)
{
    (void)state;
    trial self;
    trial_begin(&self, scenario_named("one appended row"));
    unsigned points = 0, swept = 0;
    for (unsigned point = 0; kill_commit(&self, point); point += trial_stride(&self)) {
        trial_note(&self, "a recovery beside a stopped writer", point);
        trial_reset(&self);
        pid_t writer =
            crash_pause_at(&self, crash_run_scenario, (crash_point){ANY_CALL, NULL, point});
        sqlite3 *db = db_open(":memory:");
        run(db, "PRAGMA busy_timeout = 1");
        int code = trial_recover(&self, db);
        db_close(db);
        crash_resume(writer);
        assert_true(code == SQLITE_OK || code == SQLITE_BUSY);
        assert_int_equal(trial_outcome(&self), OUTCOME_NEW);
        swept += code == SQLITE_OK;
        points++;
    }
    assert_true(swept > 0 && swept < points);
    trial_end(&self);
    print_message("stopped writers: %u points\n", points);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        trial_test(a_killed_commit_keeps_each_row_exactly_once),
        trial_test(a_killed_recovery_can_be_run_again),
        trial_test(a_killed_job_commit_or_task_can_be_run_again),
        trial_test(a_living_writer_is_never_swept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
