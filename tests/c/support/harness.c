#define _XOPEN_SOURCE 700
#include "harness.h"

#include <dirent.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fanout.h"
#include "tree.h"

/* A thread that has been joined can stay in /proc for a moment. */
#define THREAD_EXIT_POLLS 2000

static struct {
    char path[PATH_MAX];
    char home[PATH_MAX];
    resources before;
} scratch;

void fail_test(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    fail();
    abort();
}

static int count_entries(const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        fail_test("cannot list %s", path);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

resources resources_in_use(void)
{
    return (resources){sqlite3_memory_used(), count_entries("/proc/self/fd"),
                       count_entries("/proc/self/task")};
}

bool resources_leaked(resources before)
{
    resources now = resources_in_use();
    for (int i = 0; i < THREAD_EXIT_POLLS && now.threads > before.threads; i++) {
        sqlite3_sleep(1);
        now = resources_in_use();
    }
    bool leaked = now.memory > before.memory || now.descriptors > before.descriptors ||
                  now.threads > before.threads;
    if (leaked)
        print_error("leaked %lld bytes, %d descriptors and %d threads\n",
                    now.memory - before.memory, now.descriptors - before.descriptors,
                    now.threads - before.threads);
    return leaked;
}

static void *do_nothing(void *argument)
{
    return argument;
}

int scratch_enter(void **state)
{
    (void)state;
    /* ThreadSanitizer starts a lasting thread of its own along with the program's first. */
    pthread_t thread;
    if (pthread_create(&thread, NULL, do_nothing, NULL) != 0 || pthread_join(thread, NULL) != 0)
        return -1;
    const char *parent = getenv("TMPDIR");
    snprintf(scratch.path, sizeof scratch.path, "%s/fanout-test-XXXXXX", parent ? parent : "/tmp");
    if (!getcwd(scratch.home, sizeof scratch.home) || !mkdtemp(scratch.path) ||
        chdir(scratch.path) != 0)
        return -1;
    scratch.before = resources_in_use();
    return 0;
}

int scratch_leave(void **state)
{
    (void)state;
    if (chdir(scratch.home) != 0)
        return -1;
    tree_remove(scratch.path);
    return resources_leaked(scratch.before) ? -1 : 0;
}

sqlite3 *db_open(const char *path)
{
    sqlite3 *db;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI;
    assert_int_equal(sqlite3_open_v2(path, &db, flags, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_fanout_init(db, NULL, NULL), SQLITE_OK);
    return db;
}

void db_close(sqlite3 *db)
{
    assert_int_equal(sqlite3_close(db), SQLITE_OK);
}

static int add_row(void *context, int count, char **values, char **names)
{
    (void)names;
    for (int i = 0; i < count; i++)
        sqlite3_str_appendf(context, "%s%c", values[i], i + 1 < count ? '|' : '\n');
    return 0;
}

/* The text is not in SQLite's memory, so that it takes no part in a test of failing allocations. */
static int execute(sqlite3 *db, sqlite3_str *rows, const char *sql, va_list arguments)
{
    static _Thread_local char text[1 << 16];
    sqlite3_vsnprintf(sizeof text, text, sql, arguments);
    if (strlen(text) + 1 == sizeof text)
        fail_test("the SQL is too long: %s", sql);
    return sqlite3_exec(db, text, rows ? add_row : NULL, rows, NULL) & 0xff;
}

int try_sql(sqlite3 *db, const char *sql, ...)
{
    va_list arguments;
    va_start(arguments, sql);
    int code = execute(db, NULL, sql, arguments);
    va_end(arguments);
    return code;
}

void run(sqlite3 *db, const char *sql, ...)
{
    va_list arguments;
    va_start(arguments, sql);
    int code = execute(db, NULL, sql, arguments);
    va_end(arguments);
    if (code != SQLITE_OK)
        fail_test("%s\nfailed: %s", sql, sqlite3_errmsg(db));
}

int expect_error(sqlite3 *db, const char *words, const char *sql, ...)
{
    va_list arguments;
    va_start(arguments, sql);
    int code = execute(db, NULL, sql, arguments);
    va_end(arguments);
    if (code == SQLITE_OK || !strstr(sqlite3_errmsg(db), words))
        fail_test("%s\nshould fail with: %s\nbut gave: %s", sql, words, sqlite3_errmsg(db));
    return code;
}

static char *query(sqlite3 *db, const char *sql, va_list arguments)
{
    sqlite3_str *rows = sqlite3_str_new(NULL);
    if (execute(db, rows, sql, arguments) != SQLITE_OK)
        fail_test("%s\nfailed: %s", sql, sqlite3_errmsg(db));
    int size = sqlite3_str_length(rows);
    char *text = sqlite3_mprintf("%.*s", size > 0 ? size - 1 : 0, sqlite3_str_value(rows));
    sqlite3_free(sqlite3_str_finish(rows));
    if (!text)
        fail_test("out of memory");
    return text;
}

char *query_text(sqlite3 *db, const char *sql, ...)
{
    va_list arguments;
    va_start(arguments, sql);
    char *text = query(db, sql, arguments);
    va_end(arguments);
    return text;
}

sqlite3_int64 query_integer(sqlite3 *db, const char *sql, ...)
{
    va_list arguments;
    va_start(arguments, sql);
    char *text = query(db, sql, arguments), *end;
    va_end(arguments);
    sqlite3_int64 value = strtoll(text, &end, 10);
    if (end == text || *end)
        fail_test("%s\nshould give one integer, but gave: %s", sql, text);
    sqlite3_free(text);
    return value;
}

void expect_query(sqlite3 *db, const char *expected, const char *sql, ...)
{
    va_list arguments;
    va_start(arguments, sql);
    char *text = query(db, sql, arguments);
    va_end(arguments);
    if (strcmp(text, expected) != 0)
        fail_test("%s\nshould give:\n%s\nbut gave:\n%s", sql, expected, text);
    sqlite3_free(text);
}
