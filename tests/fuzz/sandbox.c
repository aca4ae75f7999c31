#define _XOPEN_SOURCE 700
#include "sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "fanout.h"

#define WALK_DESCRIPTORS 16
#define WATCHED_DESCRIPTORS 64

static char scratch[PATH_MAX];
static int home;
static uint64_t fingerprint;
static uint64_t fingerprint_before;
static int descriptors_before;

void sandbox_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: this should hold: %s\nSee %s\n", file, line, condition, scratch);
    abort();
}

static void make_parents(const char *path)
{
    char above[PATH_MAX];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(above, sizeof above, "%.*s", (int)(slash - path), path);
        REQUIRE(mkdir(above, 0777) == 0 || errno == EEXIST);
    }
}

void sandbox_write(const char *path, const void *data, size_t size)
{
    make_parents(path);
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

void sandbox_write_record(const char *path, const uint8_t *data, size_t size)
{
    uint8_t *record = malloc(size + 4);
    REQUIRE(record);
    memcpy(record, data, size);
    uLong crc = crc32_z(0, record, size);
    for (size_t i = 0; i < 4; i++)
        record[size + i] = (uint8_t)(crc >> 8 * i);
    sandbox_write(path, record, size + 4);
    free(record);
}

void sandbox_link(const char *path, const char *target)
{
    char absolute[2 * PATH_MAX];
    snprintf(absolute, sizeof absolute, "%s/%s", scratch, target);
    make_parents(path);
    REQUIRE(symlink(absolute, path) == 0);
}

void sandbox_furnish(void)
{
    sandbox_write("out/_SUCCESS", "", 0);
    sandbox_write("out/old.csv", "x\n1\n", 4);
    sandbox_write("out/sub/old.csv", "x\n1\n", 4);
    sandbox_link("out/link", "canary");
    sandbox_link("out/link.csv", "canary/old.csv");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void sandbox_remove(const char *path)
{
    REQUIRE(nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS) == 0 ||
            errno == ENOENT);
}

static void remove_scratch(void)
{
    sandbox_remove(scratch);
}

/* Any write, rename, link or change of mode shows in an entry's change time, or in its parent's. */
static int add_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)kind;
    uint64_t facts[] = {status->st_ino, status->st_mode, (uint64_t)status->st_size,
                        (uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec};
    uLong name = crc32_z(0, (const Bytef *)path, strlen(path));
    fingerprint += place->level > 0 ? crc32_z(name, (const Bytef *)facts, sizeof facts) : 0;
    return 0;
}

static uint64_t take_fingerprint(void)
{
    fingerprint = 0;
    REQUIRE(nftw(".", add_entry, WALK_DESCRIPTORS, FTW_PHYS) == 0);
    return fingerprint;
}

static int count_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < WATCHED_DESCRIPTORS; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void make_scratch(void)
{
    /* The names that an output directory, a stage and a task have, for a step to find. */
    static const char *const canaries[] = {"canary/old.csv", "canary/_SUCCESS", "canary/0",
                                           "canary/1",       "canary/task-1/0", "canary/manifest"};
    const char *parent = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/fanout-fuzz-XXXXXX", parent ? parent : "/tmp");
    REQUIRE((home = open(".", O_RDONLY)) >= 0 && mkdtemp(scratch) && chdir(scratch) == 0);
    atexit(remove_scratch);
    for (size_t i = 0; i < sizeof canaries / sizeof *canaries; i++)
        sandbox_write(canaries[i], "x\n1\n", 4);
    fingerprint_before = take_fingerprint();
}

sqlite3 *sandbox_enter(void)
{
    if (!*scratch)
        make_scratch();
    REQUIRE(chdir(scratch) == 0);
    descriptors_before = count_descriptors();
    sqlite3 *db;
    REQUIRE(sqlite3_open(":memory:", &db) == SQLITE_OK);
    REQUIRE(sqlite3_fanout_init(db, NULL, NULL) == SQLITE_OK);
    REQUIRE(sandbox_try(db, "PRAGMA temp_store = memory"));
    return db;
}

bool sandbox_try(sqlite3 *db, const char *sql)
{
    int code = sqlite3_exec(db, sql, NULL, NULL, NULL);
    REQUIRE(code != SQLITE_CORRUPT && code != SQLITE_MISUSE && code != SQLITE_INTERNAL);
    return code == SQLITE_OK;
}

void sandbox_leave(sqlite3 *db)
{
    REQUIRE(sqlite3_close(db) == SQLITE_OK);
    REQUIRE(sqlite3_memory_used() == 0);
    REQUIRE(count_descriptors() == descriptors_before);
    sandbox_remove("out");
    REQUIRE(take_fingerprint() == fingerprint_before);
    /* libFuzzer keeps its corpus under the directory that it started in. */
    REQUIRE(fchdir(home) == 0);
}
