/* The first byte chooses a table. Each line after it is a name, inserted in one transaction. */
#define _XOPEN_SOURCE 700
#include <string.h>
#include <sys/stat.h>

#include "sandbox.h"

#define MOST_NAMES 8

static const char *const routes[] = {
    "path = name",
    "path = CAST(name AS BLOB), format = raw",
    "path = name, max_rows = 1",
    "path = name, compression = gzip, success = 'sub/done'",
    "path = name || '/' || name, format = jsonl, exclude = name",
    "path = 'new/' || fanout_escape(name), format = csv",
    "partition_by = name",
};
static const char *const modes[] = {"error", "append", "replace", "replace, prune = '*.csv'"};

enum { ROUTES = sizeof routes / sizeof *routes, MODES = sizeof modes / sizeof *modes };

static int insert_names(sqlite3 *db, const char *names, const char *end)
{
    sqlite3_stmt *insert;
    REQUIRE(sqlite3_prepare_v2(db, "INSERT INTO t VALUES (?, 1)", -1, &insert, NULL) == SQLITE_OK);
    int rows = 0;
    for (int i = 0; i < MOST_NAMES && names < end; i++) {
        const char *line_end = memchr(names, '\n', (size_t)(end - names));
        int size = (int)((line_end ? line_end : end) - names);
        sqlite3_bind_text(insert, 1, names, size, SQLITE_STATIC);
        rows += sqlite3_step(insert) == SQLITE_DONE;
        sqlite3_reset(insert);
        REQUIRE(!sqlite3_get_autocommit(db));
        names += size + 1;
    }
    sqlite3_finalize(insert);
    return rows;
}

/* Each published path must be a file of its size. Returns the rows in them all. */
static int count_published(sqlite3 *db)
{
    sqlite3_stmt *files;
    REQUIRE(sqlite3_prepare_v2(db, "SELECT 'out/' || path, bytes, rows FROM fanout_files", -1,
                               &files, NULL) == SQLITE_OK);
    int rows = 0;
    for (struct stat status; sqlite3_step(files) == SQLITE_ROW;) {
        REQUIRE(lstat((const char *)sqlite3_column_text(files, 0), &status) == 0);
        REQUIRE(S_ISREG(status.st_mode) && status.st_size == sqlite3_column_int64(files, 1));
        rows += sqlite3_column_int(files, 2);
    }
    REQUIRE(sqlite3_finalize(files) == SQLITE_OK);
    return rows;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    sqlite3 *db = sandbox_enter();
    sandbox_furnish();
    char *sql = sqlite3_mprintf("CREATE VIRTUAL TABLE temp.t USING fanout(name, x, dir = 'out', "
                                "sync = off, threads = 0, %s, if_exists = %s); BEGIN",
                                routes[data[0] % ROUTES], modes[data[0] / ROUTES % MODES]);
    REQUIRE(sandbox_try(db, sql));
    sqlite3_free(sql);

    int rows = insert_names(db, (const char *)data + 1, (const char *)data + size);
    bool committed = sandbox_try(db, "COMMIT");
    REQUIRE(count_published(db) == (committed ? rows : 0));
    struct stat status;
    REQUIRE(lstat("out/_temporary", &status) != 0);
    sandbox_leave(db);
    return 0;
}
