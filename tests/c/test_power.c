/* The power fails after each change and each sync of a commit, and what was not synced is lost. */
#define _XOPEN_SOURCE 700
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "support/disk.h"
#include "support/scenario.h"
#include "support/seam.h"
#include "support/sweep.h"

#define MOST_WRECKS 16384

/* One run of a scenario. The database is taken to commit durably, just after its commit hook. */
typedef struct film {
    const trial *trial;
    disk *disk;
    tree database;          /* at the end */
    size_t database_commit; /* the moment, or SIZE_MAX if it has none */
    size_t returned;        /* the moment from which the outcome must be the new state */
    size_t stride;
    unsigned long seen[MOST_WRECKS]; /* checksums of the states that have been tried */
    unsigned count;
} film;

static film *new_film(const trial *self, unsigned lost_sync, bool modern)
{
    film *made = calloc(1, sizeof *made);
    if (!made)
        abort();
    made->trial = self;
    made->disk = disk_record(TRIAL_TOP, lost_sync, modern);
    made->database_commit = SIZE_MAX;
    made->stride = trial_stride(self);
    return made;
}

static unsigned end_film(film *self)
{
    unsigned count = self->count;
    disk_free(self->disk);
    tree_free(&self->database);
    free(self);
    return count;
}

static int note_commit(void *context)
{
    film *self = context;
    self->database_commit = disk_moments(self->disk);
    return 0;
}

static film *film_commit(const trial *self, unsigned lost_sync, bool modern)
{
    trial_reset(self);
    sqlite3 *db = trial_open(self);
    film *made = new_film(self, lost_sync, modern);
    if (self->scenario->pragmas)
        sqlite3_commit_hook(db, note_commit, made);
    assert_int_equal(trial_run(self, db), SQLITE_OK);
    seam_detach();
    made->returned = disk_moments(made->disk);
    db_close(db);
    made->database = tree_read("db");
    return made;
}

static bool is_new(film *self, const tree *wreck, unsigned long circumstances)
{
    unsigned long sum = circumstances;
    for (const tree_entry *each = wreck->entries; each < wreck->entries + wreck->count; each++) {
        sum = crc32_z(sum, (const Bytef *)each->path, strlen(each->path) + 1);
        sum = crc32_z(sum, (const Bytef *)each->data, each->size + 1);
    }
    for (unsigned i = 0; i < self->count; i++) {
        if (self->seen[i] == sum)
            return false;
    }
    assert_true(self->count < MOST_WRECKS);
    self->seen[self->count++] = sum;
    return true;
}

/* These return the promise that is broken, or NULL. */
static const char *examine(const trial *self, bool returned)
{
    if (!trial_marker_is_honest(self))
        return "a marker covers an incomplete set";
    if (returned && !trial_shows(&self->new))
        return "published files are lost";
    sqlite3 *db = trial_open(self);
    int code = trial_recover(self, db);
    db_close(db);
    if (code != SQLITE_OK)
        return "recovery fails";
    outcome result = trial_outcome(self);
    if (result == OUTCOME_NEITHER)
        return "recovery gives neither the old state nor the new";
    return returned && result == OUTCOME_OLD ? "recovery undoes a commit that has returned" : NULL;
}

static void restore_links(const tree *links)
{
    for (const tree_entry *each = links->entries; each < links->entries + links->count; each++) {
        char first[FO_PATH_MAX], second[FO_PATH_MAX];
        snprintf(first, sizeof first, TRIAL_TOP "/%s", each->data);
        snprintf(second, sizeof second, TRIAL_TOP "/%s", each->path);
        assert_true(each->size == 0 || (unlink(second) == 0 && link(first, second) == 0));
    }
}

static const char *cut_power(film *self, size_t moment, disk_luck luck)
{
    const trial *subject = self->trial;
    const char *broken = NULL;
    bool returned = moment >= self->returned;
    tree links = {0};
    tree wreck = disk_remains(self->disk, moment, luck, &links);
    for (int committed = moment > self->database_commit;
         committed <= (moment >= self->database_commit) && !broken; committed++) {
        if (!is_new(self, &wreck, 2UL * returned + (unsigned long)committed))
            continue;
        trial_restore(&wreck, committed ? &self->database : &subject->database);
        restore_links(&links);
        broken = examine(subject, returned);
    }
    tree_free(&links);
    tree_free(&wreck);
    return broken;
}

static const char *cut_power_everywhere(film *self)
{
    const char *broken = NULL;
    size_t last = disk_moments(self->disk);
    for (size_t moment = last % self->stride; moment <= last && !broken; moment += self->stride) {
        trial_note(self->trial, "power loss", (unsigned)moment);
        size_t unsafe = disk_count_unsafe(self->disk, moment);
        size_t step = self->trial->scenario->stride > 0 ? 1 + unsafe / 3 : 1;
        for (size_t exception = 0; exception <= unsafe; exception += step) {
            const disk_luck lucks[] = {
                {false, exception, false}, {true, exception, false}, {true, exception, true}};
            for (size_t i = 0; i < COUNT_OF(lucks) && !broken; i++)
                broken = cut_power(self, moment, lucks[i]);
        }
    }
    return broken;
}

static unsigned expect_survival(film *self)
{
    const char *broken = cut_power_everywhere(self);
    if (broken)
        fail_test("%s", broken);
    return end_film(self);
}

static void a_commit_survives_a_power_loss_at_any_moment(void **state)
{
    (void)state;
    unsigned states = 0;
    for (size_t i = 0; scenario_at(i); i++) {
        trial self;
        trial_begin(&self, scenario_at(i));
        states += expect_survival(film_commit(&self, 0, true));
        states += expect_survival(film_commit(&self, 0, false));
        trial_end(&self);
    }
    print_message("power loss in a commit: %u states\n", states);
}

static void a_recovery_survives_a_power_loss_at_any_moment(void **state)
{
    (void)state;
    static const char *const names[] = {"archive, rollback journal", "replace with a database",
                                        "a job's commit"};
    unsigned states = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        trial self;
        trial_begin(&self, scenario_named(names[i]));
        trial_reset(&self);
        sweep_leave_pending(&self);
        tree_free(&self.database);
        self.database = tree_read("db");
        sqlite3 *db = trial_open(&self);
        film *recovery = new_film(&self, 0, true);
        assert_int_equal(trial_recover(&self, db), SQLITE_OK);
        seam_detach();
        db_close(db);
        recovery->returned = disk_moments(recovery->disk);
        states += expect_survival(recovery);
        trial_end(&self);
    }
    print_message("power loss in a recovery: %u states\n", states);
}

/* As one with synchronous = NORMAL may. Its rows can then be in both places, but no file is torn.
 */
static const char *cut_power_and_lose_the_database_commit(film *self)
{
    trial forgetful = *self->trial;
    forgetful.new.queued = forgetful.old.queued;
    const trial *original = self->trial;
    self->trial = &forgetful;
    self->database_commit = SIZE_MAX;
    self->count = 0;
    const char *broken = cut_power_everywhere(self);
    self->trial = original;
    return broken;
}

static void the_files_stay_whole_when_the_database_loses_its_commit(void **state)
{
    (void)state;
    trial self;
    trial_begin(&self, scenario_named("archive, WAL"));
    film *commit = film_commit(&self, 0, true);
    assert_null(cut_power_and_lose_the_database_commit(commit));
    print_message("power loss in the database too: %u states\n", end_film(commit));
    trial_end(&self);
}

static void without_sync_a_power_loss_is_noticed(void **state)
{
    (void)state;
    scenario careless = *scenario_named("one appended row");
    careless.options = "path = day || '.csv', if_exists = append, sync = off";
    trial self;
    trial_begin(&self, &careless);
    film *commit = film_commit(&self, 0, true);
    assert_int_equal(disk_syncs(commit->disk), 0);
    assert_non_null(cut_power(commit, commit->returned, (disk_luck){0}));
    end_film(commit);
    trial_end(&self);
}

static void a_one_row_commit_has_no_sync_to_spare(void **state)
{
    (void)state;
    scenario both[] = {*scenario_named("one appended row"), *scenario_named("one appended row")};
    both[1].pragmas = "PRAGMA journal_mode = delete";
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        trial self;
        trial_begin(&self, &both[i]);
        expect_survival(film_commit(&self, 0, true));
        for (unsigned lost = 1, syncs = 1; lost <= syncs; lost++) {
            film *commit = film_commit(&self, lost, true);
            syncs = disk_syncs(commit->disk);
            commit->stride = 1;
            if (!cut_power_everywhere(commit) && !cut_power_and_lose_the_database_commit(commit))
                fail_test("sync %u of %u is not needed", lost, syncs);
            end_film(commit);
        }
        trial_end(&self);
    }
}

static void a_directory_made_before_a_durable_table_joined_is_synced(void **state)
{
    (void)state;
    sqlite3 *db = db_open(":memory:");
    disk *record = disk_record("top", 0, true);
    run(db, "CREATE VIRTUAL TABLE temp.a USING fanout(x, dir = 'top/out', path = 'a', sync = off,"
            "                                         memory = 65536, threads = 0);"
            "CREATE VIRTUAL TABLE temp.b USING fanout(x, dir = 'top/out', path = 'b');"
            "BEGIN; INSERT INTO a VALUES (hex(zeroblob(50000)));");
    assert_true(file_exists("top/out"));
    run(db, "INSERT INTO b VALUES (1); COMMIT");
    seam_detach();
    db_close(db);
    tree links = {0};
    tree wreck = disk_remains(record, disk_moments(record), (disk_luck){0}, &links);
    assert_non_null(tree_find(&wreck, "out/b"));
    tree_free(&links);
    tree_free(&wreck);
    disk_free(record);
}

typedef struct tally {
    bool can_sync_all;
    unsigned syncs;
} tally;

static int count_sync(void *context, seam_call *call)
{
    tally *self = context;
    self->syncs += call->kind == SEAM_SYNC || call->kind == SEAM_SYNC_ALL;
    return call->kind == SEAM_CAN_SYNC_ALL && !self->can_sync_all ? -ENOTSUP : 0;
}

static unsigned count_syncs(sqlite3 *db, bool can_sync_all, const char *sql)
{
    tally count = {can_sync_all, 0};
    seam_attach((seam_hooks){count_sync, .context = &count});
    run(db, "%s", sql);
    seam_detach();
    print_message("%u syncs: %s\n", count.syncs, sql);
    return count.syncs;
}

static void durability_takes_few_syncs(void **state)
{
    (void)state;
    sqlite3 *db = db_open("main.db");
    run(db, "CREATE TABLE n AS WITH RECURSIVE n(i) AS"
            "  (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 1000) SELECT i FROM n;"
            "CREATE VIRTUAL TABLE temp.t USING fanout(x, dir = 'out', path = x || '.csv');"
            "INSERT INTO t VALUES (0)");
    assert_in_range(count_syncs(db, true, "INSERT INTO t VALUES (0)"), 1, 8);
    assert_in_range(count_syncs(db, true, "BEGIN IMMEDIATE; INSERT INTO t VALUES (0); COMMIT"), 1,
                    9);
    assert_in_range(count_syncs(db, true, "INSERT INTO t SELECT i FROM n"), 1, 9);
    assert_in_range(count_syncs(db, false, "INSERT INTO t SELECT -i FROM n"), 1000, 1008);
    assert_int_equal(count_syncs(db, true, "BEGIN; INSERT INTO t VALUES (0); ROLLBACK"), 0);
    db_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        trial_test(a_commit_survives_a_power_loss_at_any_moment),
        trial_test(a_recovery_survives_a_power_loss_at_any_moment),
        trial_test(the_files_stay_whole_when_the_database_loses_its_commit),
        trial_test(without_sync_a_power_loss_is_noticed),
        trial_test(a_one_row_commit_has_no_sync_to_spare),
        trial_test(a_directory_made_before_a_durable_table_joined_is_synced),
        trial_test(durability_takes_few_syncs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
