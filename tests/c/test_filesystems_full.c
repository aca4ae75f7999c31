/*
 * A tmpfs that is really full. The program runs again under unshare(1), in a mount namespace of its
 * own, so that nothing outside sees the mount or outlives it.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/sys.h"
#include "support/scenario.h"

#define INSIDE "--in-namespace"
#define NO_SPACE "No space left on device"
#define DISK "top"
#define TABLE "CREATE VIRTUAL TABLE temp.t USING fanout(name, x, dir = 'top/out', path = name, %s);"

static void mount_disk(int kibibytes, int inodes)
{
    char options[64];
    snprintf(options, sizeof options, "size=%dk,nr_inodes=%d", kibibytes, inodes);
    file_write(DISK "/mount point", "", 0);
    if (mount("tmpfs", DISK, "tmpfs", 0, options) != 0)
        fail_test("cannot mount a tmpfs: %s", strerror(errno));
}

static int unmount_and_leave(void **state)
{
    umount2(DISK, MNT_DETACH);
    return trial_leave(state);
}

static struct statvfs room(void)
{
    struct statvfs status;
    assert_int_equal(statvfs(DISK, &status), 0);
    return status;
}

static void leave_blocks(fsblkcnt_t blocks)
{
    static const char block[65536];
    FILE *file = fopen(DISK "/ballast", "wb");
    assert_non_null(file);
    while (room().f_bavail > blocks)
        assert_true(fwrite(block, room().f_bsize, 1, file) == 1 && fflush(file) == 0);
    fclose(file);
}

static void leave_inodes(fsfilcnt_t inodes)
{
    for (int i = 0; room().f_favail > inodes; i++) {
        char path[64];
        snprintf(path, sizeof path, DISK "/ballast/%d", i);
        file_write(path, "", 0);
    }
}

/* With a little more room each time, the disk fills at each step of the commit in turn. */
static void sweep_room(const char *options, bool by_inodes)
{
    sqlite3 *db = db_open("main.db");
    run(db, TABLE "INSERT INTO t VALUES ('a.csv', 1), ('b.csv.gz', 1); DROP TABLE t;" TABLE,
        "if_exists = error", options);
    tree before = tree_read(DISK "/out");
    unsigned failures = 0;
    for (;; failures++) {
        tree_remove(DISK "/ballast");
        by_inodes ? leave_inodes(failures) : leave_blocks(failures);
        struct statvfs had = room();
        if (try_sql(db, "BEGIN; PRAGMA user_version = 1; INSERT INTO t SELECT column1, "
                        "hex(randomblob(6000)) FROM (VALUES ('a.csv'), ('b.csv.gz'), ('c/d.csv'));"
                        "COMMIT") == SQLITE_OK)
            break;
        assert_non_null(strstr(sqlite3_errmsg(db), NO_SPACE));
        assert_non_null(strstr(sqlite3_errmsg(db), "top/out"));
        assert_true(sqlite3_get_autocommit(db));
        expect_query(db, "0", "PRAGMA user_version");
        tree now = tree_read(DISK "/out");
        expect_same_tree(&now, &before);
        tree_free(&now);
        assert_int_equal(room().f_bavail, had.f_bavail);
        assert_int_equal(room().f_favail, had.f_favail);
    }
    /* Where space cannot be set aside, an append can meet the full disk after its COMMIT. */
    bool pending = file_exists(DISK "/out/_temporary");
    assert_true(!pending || fo_sys_reserve(-1, 0, 1) == -ENOTSUP);
    assert_int_equal(file_exists(DISK "/out/_SUCCESS"), !pending);
    tree_remove(DISK "/ballast");
    expect_query(db, pending ? "committed" : "clean", "SELECT fanout_recover('top/out')");
    tree after = tree_read_plain(DISK "/out");
    assert_int_equal(after.count, 5);
    assert_true(failures > 2 && tree_find(&after, "b.csv.gz")->size > 12000);
    tree_free(&after);
    tree_free(&before);
    run(db, "PRAGMA user_version = 0");
    db_close(db);
    tree_remove(DISK "/out");
    print_message("%s, out of %s: %u points\n", options, by_inodes ? "inodes" : "blocks", failures);
}

static void a_commit_that_does_not_fit_leaves_all_as_it_was(void **state)
{
    (void)state;
    mount_disk(1024, 64);
    for (int by_inodes = 0; by_inodes < 2; by_inodes++) {
        sweep_room("if_exists = append", by_inodes);
        sweep_room("if_exists = replace", by_inodes);
    }
}

static void a_statement_that_fills_the_disk_leaves_earlier_rows_committable(void **state)
{
    (void)state;
    static const char *const floods[] = {"'a.csv'", "'b.csv.gz'", "(i % 50) || '.csv.gz'"};
    mount_disk(1024, 1024);
    for (size_t i = 0; i < 2 * COUNT_OF(floods); i++) {
        sqlite3 *db = db_open(":memory:");
        run(db,
            TABLE "INSERT INTO t VALUES ('a.csv', 1); BEGIN;"
                  "INSERT INTO t VALUES ('a.csv', 2), ('b.csv.gz', 3)",
            i % 2 ? "memory = '2MiB', threads = 2" : "memory = 65536, threads = 0");
        expect_error(db, NO_SPACE,
                     "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < "
                     "50000) INSERT INTO t SELECT %s, hex(randomblob(500)) FROM n",
                     floods[i / 2]);
        run(db, "INSERT INTO t VALUES ('a.csv', 4); COMMIT");
        db_close(db);
        expect_tree(DISK "/out", "_SUCCESS= a.csv=name,x\na.csv,1\na.csv,2\na.csv,4\n "
                                 "b.csv.gz=name,x\nb.csv.gz,3\n");
        tree_remove(DISK "/out");
    }
}

static void a_job_that_does_not_fit_can_be_committed_once_there_is_room(void **state)
{
    (void)state;
    mount_disk(1024, 1024);
    sqlite3 *db = db_open(":memory:");
    run(db,
        TABLE "INSERT INTO t VALUES ('a.csv', 1); DROP TABLE t;" TABLE
              "INSERT INTO t VALUES ('a.csv', 2)",
        "job = 'j', task = 1", "job = 'j', task = 2");
    leave_blocks(0);
    expect_error(db, NO_SPACE, "SELECT fanout_commit_job('top/out', 'j', 2)");
    tree_remove(DISK "/ballast");
    expect_query(db, "1", "SELECT fanout_commit_job('top/out', 'j', 2)");
    db_close(db);
    expect_tree(DISK "/out", "_SUCCESS= a.csv=name,x\na.csv,1\na.csv,2\n");
}

#define disk_test(test) cmocka_unit_test_setup_teardown(test, trial_enter, unmount_and_leave)

int main(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], INSIDE) != 0) {
        /* Anyone but root needs a user namespace in order to mount. */
        execlp("unshare", "unshare", geteuid() == 0 ? "-m" : "-rm", argv[0], INSIDE, (char *)NULL);
        perror("unshare");
        return 1;
    }
    const struct CMUnitTest tests[] = {
        disk_test(a_commit_that_does_not_fit_leaves_all_as_it_was),
        disk_test(a_statement_that_fills_the_disk_leaves_earlier_rows_committable),
        disk_test(a_job_that_does_not_fit_can_be_committed_once_there_is_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
