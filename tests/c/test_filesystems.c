/* File systems that lack calls or fold case, as simulated at the seam. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "support/crash.h"

#define NO_RENAME_FLAGS SEAM_BIT(SEAM_RENAME_NEW)
#define NO_LINKS (NO_RENAME_FLAGS | SEAM_BIT(SEAM_LINK))
#define BARE                                                                                       \
    (NO_LINKS | SEAM_BIT(SEAM_COPY) | SEAM_BIT(SEAM_RESERVE) | SEAM_BIT(SEAM_WRITE_BACK) |         \
     SEAM_BIT(SEAM_CAN_SYNC_ALL))

typedef struct lacking {
    unsigned kinds;
    unsigned refused;
    int calls_to_live;    /* if positive, the process dies at that call */
    const char *intruder; /* if not NULL, a file that appears at the last moment */
} lacking;

static int lack(void *context, seam_call *call)
{
    lacking *self = context;
    if (self->calls_to_live > 0 && --self->calls_to_live == 0)
        crash_now();
    if (self->intruder && call->kind == SEAM_RENAME_NEW)
        file_write(self->intruder, "theirs", strlen("theirs"));
    if (!(self->kinds & SEAM_BIT(call->kind)))
        return 0;
    self->refused++;
    return call->kind == SEAM_LINK ? -EPERM : -ENOTSUP;
}

static const unsigned lacks[] = {NO_RENAME_FLAGS, NO_LINKS, BARE};

static void every_commit_gives_the_same_files_with_fewer_calls(void **state)
{
    (void)state;
    for (size_t k = 0; k < COUNT_OF(lacks); k++) {
        lacking system = {.kinds = lacks[k]};
        for (size_t i = 0; scenario_at(i); i++) {
            trial self;
            trial_begin(&self, scenario_at(i));
            trial_reset(&self);
            seam_attach((seam_hooks){lack, .context = &system});
            sqlite3 *db = trial_open(&self);
            assert_int_equal(trial_run(&self, db), SQLITE_OK);
            db_close(db);
            assert_int_equal(trial_outcome(&self), OUTCOME_NEW);
            seam_detach();
            trial_end(&self);
        }
        assert_true(system.refused > 0);
    }
}

static lacking dying_system;

static int run_on_dying_system(const trial *self)
{
    seam_attach((seam_hooks){lack, .context = &dying_system});
    return crash_run_scenario(self);
}

/* Without the flags a new file is linked into place, and recovery finds it under both names. */
static void a_killed_commit_is_recovered_with_fewer_calls(void **state)
{
    (void)state;
    trial self;
    trial_begin(&self, scenario_named("archive, WAL"));
    unsigned points = 0;
    for (size_t k = 0; k < COUNT_OF(lacks); k++) {
        for (int point = 1, killed = true; killed; point += (int)trial_stride(&self)) {
            trial_note(&self, "a kill", (unsigned)point);
            trial_reset(&self);
            dying_system = (lacking){lacks[k], .calls_to_live = point};
            killed = crash_at(&self, run_on_dying_system, (crash_point){0});
            points += killed;
            assert_true(trial_marker_is_honest(&self));
            seam_attach((seam_hooks){lack, .context = &(lacking){.kinds = lacks[k]}});
            sqlite3 *db = trial_open(&self);
            assert_int_equal(trial_recover(&self, db), SQLITE_OK);
            db_close(db);
            seam_detach();
            assert_int_not_equal(trial_outcome(&self), OUTCOME_NEITHER);
        }
    }
    trial_end(&self);
    print_message("kills with fewer calls: %u points\n", points);
}

static void a_file_that_appears_at_the_last_moment_is_not_overwritten(void **state)
{
    (void)state;
    for (size_t k = 0; k <= COUNT_OF(lacks); k++) {
        lacking system = {k < COUNT_OF(lacks) ? lacks[k] : 0, .intruder = "out/a.txt"};
        tree_remove("out");
        sqlite3 *db = db_open(":memory:");
        seam_attach((seam_hooks){lack, .context = &system});
        run(db, "CREATE VIRTUAL TABLE temp.t USING fanout(x, dir = 'out', path = 'a.txt');"
                "INSERT INTO t VALUES ('ours')");
        expect_query(db, "pending", "SELECT state FROM fanout_files");
        system.intruder = NULL;
        assert_int_equal(rename("out/a.txt", "out/b.txt"), 0);
        expect_query(db, "committed", "SELECT fanout_recover('out')");
        seam_detach();
        db_close(db);
        expect_tree("out", "_SUCCESS= a.txt=ours\n b.txt=theirs");
    }
}

/* Respells the last component of `path` as the entry that matches it but for case, if any does. */
static void respell_leaf(int dir, char *path)
{
    char *slash = strrchr(path, '/'), *leaf = slash ? slash + 1 : path;
    char parent[FO_PATH_MAX + 1];
    snprintf(parent, sizeof parent, "%.*s.", (int)(leaf - path), path);
    int fd = openat(dir, parent, O_RDONLY | O_DIRECTORY);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    if (!stream)
        return;
    for (const struct dirent *each; (each = readdir(stream));) {
        if (strcasecmp(each->d_name, leaf) == 0)
            memcpy(leaf, each->d_name, strlen(leaf) + 1);
    }
    closedir(stream);
}

static const char *respell(int dir, const char *path, char spelling[FO_PATH_MAX])
{
    size_t size = 0;
    for (; path[size]; size++) {
        spelling[size] = path[size];
        spelling[size + 1] = '\0';
        if (path[size + 1] == '/' || !path[size + 1])
            respell_leaf(dir, spelling);
    }
    return size > 0 ? spelling : path;
}

/* Ignores case and keeps it, as macOS and Windows do. */
static int fold(void *context, seam_call *call)
{
    (void)context;
    static char name[FO_PATH_MAX], to[FO_PATH_MAX];
    if (call->name && *call->name != '/')
        call->name = respell(call->fd, call->name, name);
    if (call->to)
        call->to = respell(call->to_fd, call->to, to);
    return 0;
}

#define BY_NAME "CREATE VIRTUAL TABLE temp.%s USING fanout(name, dir = 'out', path = name, %s);"
#define CLASH "only in case"

static const char *const modes[] = {"if_exists = error", "if_exists = append",
                                    "if_exists = replace", "if_exists = replace, prune = '*'"};

static void names_that_differ_in_case_fail_the_commit_where_case_is_folded(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {{"tx", "TX"},       {"tx/a", "TX/b"}, {"d/tx", "d/TX"},
                                           {"d/e/a", "d/E/b"}, {"tx", "TX/a"},   {"tx/a", "TX"},
                                           {"a", "_success"}};
    seam_attach((seam_hooks){.before = fold});
    for (size_t m = 0; m < COUNT_OF(modes); m++) {
        sqlite3 *db = db_open(":memory:");
        run(db, BY_NAME, "t", modes[m]);
        for (size_t i = 0; i < COUNT_OF(pairs); i++) {
            expect_error(db, CLASH, "INSERT INTO t VALUES (%Q), (%Q)", pairs[i][0], pairs[i][1]);
            assert_false(file_exists("out"));
        }
        db_close(db);
    }
}

static void two_tables_or_tasks_cannot_clash_in_case_either(void **state)
{
    (void)state;
    seam_attach((seam_hooks){.before = fold});
    sqlite3 *db = db_open(":memory:");
    run(db, BY_NAME BY_NAME, "a", modes[0], "b", modes[2]);
    expect_error(db, CLASH, "BEGIN; INSERT INTO a VALUES ('tx'); INSERT INTO b VALUES ('TX'); END");
    assert_false(file_exists("out"));
    run(db, BY_NAME BY_NAME "INSERT INTO c VALUES ('tx'); INSERT INTO d VALUES ('TX')", "c",
        "job = 'j', task = 1", "d", "job = 'j', task = 2");
    expect_error(db, CLASH, "SELECT fanout_commit_job('out', 'j', 2)");
    expect_query(db, "2", "SELECT fanout_abort_job('out', 'j')");
    expect_tree("out", "");
    db_close(db);
}

static void an_existing_name_is_not_written_under_another_spelling(void **state)
{
    (void)state;
    static const char *const names[] = {"TX", "D/a", "D/new", "d/A", "TX/a", "D"};
    file_write("out/tx", "1\n", 2);
    file_write("out/d/a", "2\n", 2);
    seam_attach((seam_hooks){.before = fold});
    for (size_t m = 0; m < COUNT_OF(modes); m++) {
        sqlite3 *db = db_open(":memory:");
        run(db, BY_NAME, "t", modes[m]);
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            expect_error(db, "/out/", "INSERT INTO t VALUES (%Q)", names[i]);
            expect_tree("out", "d/ d/a=2\n tx=1\n");
        }
        db_close(db);
    }
    sqlite3 *db = db_open(":memory:");
    run(db, BY_NAME "INSERT INTO t VALUES ('tx'), ('d/a'), ('d/B')", "t", modes[1]);
    expect_error(db, CLASH, "INSERT INTO t VALUES ('d/b')");
    expect_tree("out", "_SUCCESS= d/ d/B=d/B\n d/a=2\nd/a\n tx=1\ntx\n");
    db_close(db);
}

static void numbered_names_do_not_take_the_parts_of_another_spelling(void **state)
{
    (void)state;
    file_write("out/tx-00000", "1\n", 2);
    seam_attach((seam_hooks){.before = fold});
    for (size_t m = 0; m < COUNT_OF(modes); m++) {
        char options[100];
        snprintf(options, sizeof options, "max_rows = 1, %s", modes[m]);
        sqlite3 *db = db_open(":memory:");
        run(db, BY_NAME, "t", options);
        expect_error(db, "TX-00000", "INSERT INTO t VALUES ('TX')");
        expect_error(db, CLASH, "INSERT INTO t VALUES ('new'), ('NEW')");
        expect_tree("out", "tx-00000=1\n");
        db_close(db);
    }
}

static void every_commit_gives_the_same_files_where_case_is_folded(void **state)
{
    (void)state;
    for (size_t i = 0; scenario_at(i); i++) {
        trial self;
        trial_begin(&self, scenario_at(i));
        trial_reset(&self);
        seam_attach((seam_hooks){.before = fold});
        sqlite3 *db = trial_open(&self);
        assert_int_equal(trial_run(&self, db), SQLITE_OK);
        db_close(db);
        assert_int_equal(trial_outcome(&self), OUTCOME_NEW);
        seam_detach();
        trial_end(&self);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        trial_test(every_commit_gives_the_same_files_with_fewer_calls),
        trial_test(a_killed_commit_is_recovered_with_fewer_calls),
        trial_test(a_file_that_appears_at_the_last_moment_is_not_overwritten),
        trial_test(names_that_differ_in_case_fail_the_commit_where_case_is_folded),
        trial_test(two_tables_or_tasks_cannot_clash_in_case_either),
        trial_test(an_existing_name_is_not_written_under_another_spelling),
        trial_test(numbered_names_do_not_take_the_parts_of_another_spelling),
        trial_test(every_commit_gives_the_same_files_where_case_is_folded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
