#define _XOPEN_SOURCE 700
#include "scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "seam.h"

#ifndef __has_feature
#define __has_feature(name) 0 /* NOLINT(bugprone-reserved-identifier) */
#endif
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#define THINNING 17
#elif defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define THINNING 7
#else
#define THINNING 1
#endif

#define BY_DAY "path = day || '.csv'"
#define BY_DAY_GZIP "path = day || '.csv.gz'"
#define APPEND ", if_exists = append"
#define PARTS "partition_by = day, max_rows = "
#define TASK "path = iif(id % 2, 'odd.csv.gz', day || '/even.csv'), job = 'j', task = "
#define MARKER_BELOW ", success = 'status/_SUCCESS'"
#define WAL "PRAGMA journal_mode = wal"

static const scenario scenarios[] = {
    {"new directories", .options = "path = day || '/x/rows.csv', always = 'none.csv.gz'",
     .rows = 2},
    {"new files beside old", "path = 'old.csv'", BY_DAY_GZIP, .rows = 3},
    {"one appended row", BY_DAY, BY_DAY APPEND, .rows = 1},
    {"archive, rollback journal", BY_DAY_GZIP, BY_DAY_GZIP APPEND,
     .pragmas = "PRAGMA synchronous = extra", .rows = 3},
    {"archive, WAL", BY_DAY, BY_DAY APPEND, .pragmas = WAL, .rows = 3},
    {"archive, no ledger", BY_DAY, BY_DAY APPEND ", ledger = off",
     .pragmas = "PRAGMA journal_mode = delete", .rows = 2},
    {"replace, prune and stale parts", PARTS "1", PARTS "2, if_exists = replace, prune = 'day=d2*'",
     .rows = 1},
    {"replace with a database", BY_DAY_GZIP MARKER_BELOW,
     BY_DAY_GZIP MARKER_BELOW ", if_exists = replace, prune = '*'",
     .pragmas = "PRAGMA journal_mode = truncate", .rows = 1},
    {"spilling", "path = 'big.csv'",
     "path = iif(id <= 40, 'big.csv', id % 5 || '.csv.gz'), memory = 65536, threads = 0" APPEND,
     .rows = 200, .padding = 2000, .stride = 3},
    {"many files", "path = 'a/' || (id % 9) || '.csv'",
     "path = iif(id <= 60, 'a/', 'b/') || id || '.csv', threads = 2" APPEND, .pragmas = WAL,
     .rows = 66, .stride = 11},
    {"a task's second attempt", TASK "1", TASK "1", .rows = 2},
    {"a task with a database", TASK "0", TASK "1", .pragmas = WAL, .rows = 2},
    {"a job's commit", TASK "0", TASK "1", "fanout_commit_job('" TRIAL_DIR "', 'j', 2)", .rows = 4},
    {"a job's abort", TASK "0", TASK "1", "fanout_abort_job('" TRIAL_DIR "', 'j')", .rows = 2},
};

static char note[200];

const scenario *scenario_at(size_t index)
{
    return index < COUNT_OF(scenarios) ? &scenarios[index] : NULL;
}

const scenario *scenario_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        if (strcmp(scenarios[i].name, name) == 0)
            return &scenarios[i];
    }
    fail_test("there is no scenario '%s'", name);
}

bool scenario_has(const scenario *self, const char *option)
{
    return strstr(self->options, option) != NULL;
}

bool scenario_aborts(const scenario *self)
{
    return self->call && strstr(self->call, "abort");
}

static int declare(sqlite3 *db, const char *name, const char *options)
{
    return try_sql(
        db, "CREATE VIRTUAL TABLE temp.%s USING fanout(id, day, note, dir = '" TRIAL_DIR "', %s)",
        name, options);
}

int trial_declare(const trial *self, sqlite3 *db)
{
    return declare(db, "t", self->scenario->options);
}

int trial_insert(const trial *self, sqlite3 *db, int first_row, int last_row)
{
    return try_sql(db,
                   "INSERT INTO t SELECT id, day, note || hex(zeroblob(%d)) FROM queue "
                   "WHERE id BETWEEN %d AND %d",
                   self->scenario->padding / 2, first_row, last_row);
}

int trial_commit(const trial *self, sqlite3 *db)
{
    return try_sql(db, self->scenario->pragmas ? "DELETE FROM queue; COMMIT" : "COMMIT");
}

static int export(const trial *self, sqlite3 *db)
{
    int code = trial_declare(self, db);
    if (code == SQLITE_OK && self->scenario->pragmas)
        code = try_sql(db, "BEGIN");
    if (code == SQLITE_OK)
        code = trial_insert(self, db, 1, self->scenario->rows);
    return code == SQLITE_OK && self->scenario->pragmas ? trial_commit(self, db) : code;
}

int trial_run(const trial *self, sqlite3 *db)
{
    const char *call = self->scenario->call;
    int code = call ? try_sql(db, "SELECT %s", call) : export(self, db);
    if (!sqlite3_get_autocommit(db))
        try_sql(db, "ROLLBACK");
    return code;
}

sqlite3 *trial_open(const trial *self)
{
    sqlite3 *db = db_open(TRIAL_DATABASE);
    run(db, "%s", self->scenario->pragmas ? self->scenario->pragmas : "");
    return db;
}

int trial_recover(const trial *self, sqlite3 *db)
{
    if (!scenario_has(self->scenario, "ledger = off"))
        return try_sql(db, "SELECT fanout_recover('" TRIAL_DIR "')");
    return try_sql(db, "SELECT fanout_recover('" TRIAL_DIR "', iif(count(*), 'rollback', 'commit'))"
                       " FROM queue");
}

static tree read_visible(void)
{
    tree all = tree_read(TRIAL_DIR), visible = {0};
    for (const tree_entry *each = all.entries; each < all.entries + all.count; each++) {
        if (strncmp(each->path, "_temporary/", strlen("_temporary/")) != 0)
            tree_append(&visible, each->path, each->data, each->size);
    }
    tree_free(&all);
    return visible;
}

/* A job is tried with two tasks and with one, and aborted if neither is right. */
static void end_job(sqlite3 *db)
{
    if (try_sql(db, "SELECT fanout_commit_job('" TRIAL_DIR "', 'j', 2)") != SQLITE_OK &&
        try_sql(db, "SELECT fanout_commit_job('" TRIAL_DIR "', 'j', 1)") != SQLITE_OK)
        run(db, "SELECT fanout_abort_job('" TRIAL_DIR "', 'j')");
}

static trial_state read_state(const trial *self)
{
    trial_state state = {.visible = read_visible()};
    sqlite3 *db = db_open(TRIAL_DATABASE);
    if (scenario_has(self->scenario, "job ="))
        end_job(db);
    state.conclusion = tree_read(TRIAL_DIR);
    state.queued = query_integer(db, "SELECT count(*) FROM queue");
    db_close(db);
    return state;
}

static void free_state(trial_state *state)
{
    tree_free(&state->visible);
    tree_free(&state->conclusion);
}

static bool same_state(const trial_state *one, const trial_state *other)
{
    return one->queued == other->queued && tree_equal(&one->visible, &other->visible) &&
           tree_equal(&one->conclusion, &other->conclusion);
}

outcome trial_outcome(const trial *self)
{
    trial_state now = read_state(self);
    outcome result = same_state(&now, &self->old)   ? OUTCOME_OLD
                     : same_state(&now, &self->new) ? OUTCOME_NEW
                                                    : OUTCOME_NEITHER;
    free_state(&now);
    return result;
}

bool trial_shows(const trial_state *state)
{
    tree visible = read_visible();
    bool same = tree_equal(&visible, &state->visible);
    tree_free(&visible);
    return same;
}

bool trial_has_marker(const trial *self)
{
    return file_exists(scenario_has(self->scenario, MARKER_BELOW) ? TRIAL_DIR "/status/_SUCCESS"
                                                                  : TRIAL_DIR "/_SUCCESS");
}

bool trial_marker_is_honest(const trial *self)
{
    return !trial_has_marker(self) || trial_shows(&self->new) || trial_shows(&self->old);
}

bool trial_has_journal(void)
{
    return file_exists(TRIAL_PREPARED) || file_exists(TRIAL_DECIDED);
}

void trial_restore(const tree *files, const tree *database)
{
    tree_remove(TRIAL_TOP);
    assert_true(files->count == 0 || mkdir(TRIAL_TOP, 0777) == 0);
    for (const tree_entry *each = files->entries; each < files->entries + files->count; each++) {
        char path[FO_PATH_MAX];
        int size = snprintf(path, sizeof path, TRIAL_TOP "/%s", each->path);
        if (path[size - 1] == '/')
            assert_int_equal(mkdir(path, 0777), 0);
        else
            file_write(path, each->data, each->size);
    }
    /* In place, because a journal knows the database by its inode. */
    const tree_entry *main_file = tree_find(database, "main.db");
    file_write(TRIAL_DATABASE, main_file->data, main_file->size);
    remove(TRIAL_DATABASE "-journal");
    remove(TRIAL_DATABASE "-wal");
    remove(TRIAL_DATABASE "-shm");
}

void trial_reset(const trial *self)
{
    trial_restore(&self->files, &self->database);
}

static void set_up(const trial *self)
{
    const scenario *which = self->scenario;
    tree_remove(TRIAL_TOP);
    tree_remove("db");
    file_write(TRIAL_DATABASE, "", 0);
    sqlite3 *db = trial_open(self);
    run(db,
        "CREATE TABLE other(x); CREATE TABLE queue(id INTEGER PRIMARY KEY, day, note);"
        "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < %d) "
        "INSERT INTO queue SELECT i, 'd' || (i %% 3), '<' || i || '>' FROM n",
        which->rows);
    if (which->earlier) {
        assert_int_equal(declare(db, "earlier", which->earlier), SQLITE_OK);
        run(db, "INSERT INTO earlier VALUES (901, 'd1', 'old'), (904, 'd1', 'old'), "
                "(902, 'd2', 'old')");
    }
    if (which->call)
        assert_int_equal(export(self, db), SQLITE_OK);
    db_close(db);
}

static int count_copies(const tree *files, int row)
{
    char mark[16];
    snprintf(mark, sizeof mark, "<%d>", row);
    int count = 0;
    for (size_t i = 0; i < files->count; i++) {
        for (const char *at = files->entries[i].data; (at = strstr(at, mark)); at++)
            count++;
    }
    return count;
}

void trial_begin(trial *self, const scenario *which)
{
    *self = (trial){.scenario = which};
    trial_note(self, "undisturbed", 0);
    set_up(self);
    self->files = tree_read(TRIAL_TOP);
    self->database = tree_read("db");
    self->old = read_state(self);

    trial_reset(self);
    sqlite3 *db = trial_open(self);
    if (trial_run(self, db) != SQLITE_OK)
        fail_test("%s", sqlite3_errmsg(db));
    db_close(db);
    self->new = read_state(self);
    self->plain = tree_read_plain(TRIAL_DIR);

    for (int row = 1; row <= which->rows; row++)
        assert_int_equal(count_copies(&self->plain, row), !scenario_aborts(which));
    assert_int_equal(self->new.queued, which->pragmas ? 0 : which->rows);
    assert_false(same_state(&self->old, &self->new));
    assert_false(file_exists(TRIAL_DIR "/_temporary"));
}

void trial_end(trial *self)
{
    tree_free(&self->files);
    tree_free(&self->database);
    tree_free(&self->plain);
    free_state(&self->old);
    free_state(&self->new);
    *note = '\0';
}

unsigned trial_stride(const trial *self)
{
    return THINNING * (self->scenario->stride > 0 ? self->scenario->stride : 1);
}

void trial_note(const trial *self, const char *what, unsigned point)
{
    snprintf(note, sizeof note, "%s: %s, point %u", self->scenario->name, what, point);
}

int trial_enter(void **state)
{
    /* The sweeps make a million syncs, and none of them has to reach a disk. */
    if (access("/dev/shm", W_OK | X_OK) == 0)
        setenv("TMPDIR", "/dev/shm", 1);
    return scratch_enter(state);
}

int trial_leave(void **state)
{
    seam_detach();
    if (*note)
        print_error("It failed in %s.\n", note);
    *note = '\0';
    return scratch_leave(state);
}
