/* The first byte holds the flags below. The rest is a task's manifest, less its CRC. */
#include <stdio.h>
#include <string.h>

#include "sandbox.h"

enum { SECOND_TASK = 1, LINKED_FILE = 2, LINKED_TASK = 4, RUN_AGAIN = 8 };

/* Where the header has the task's name, which is "1" in the corpus. */
#define TASK_NAME_AT 20
#define LONGEST_MANIFEST 4096

static void plant_task(char name, unsigned flags, const uint8_t *data, size_t size)
{
    static const char contents[] = "x\n2\n";
    char path[64];
    for (int file = 0; file < 3; file++) {
        snprintf(path, sizeof path, "out/_temporary/job-j/task-%c/%d", name, file);
        if (file == 1 && flags & LINKED_FILE)
            sandbox_link(path, "canary/old.csv");
        else
            sandbox_write(path, contents, strlen(contents));
    }
    uint8_t manifest[LONGEST_MANIFEST];
    memcpy(manifest, data, size);
    manifest[TASK_NAME_AT] += name - '1';
    snprintf(path, sizeof path, "out/_temporary/job-j/task-%c/manifest", name);
    sandbox_write_record(path, manifest, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= TASK_NAME_AT + 1 || size > LONGEST_MANIFEST)
        return 0;
    unsigned flags = data[0];
    sqlite3 *db = sandbox_enter();
    sandbox_furnish();
    plant_task('1', flags, data + 1, size - 1);
    if (flags & SECOND_TASK && flags & LINKED_TASK)
        sandbox_link("out/_temporary/job-j/task-2", "canary");
    else if (flags & SECOND_TASK)
        plant_task('2', flags, data + 1, size - 1);

    if (flags & RUN_AGAIN)
        sandbox_try(db, "CREATE VIRTUAL TABLE temp.t USING fanout(x, dir = 'out', job = j, "
                        "task = 1, sync = off); INSERT INTO t VALUES (1)");
    if (!sandbox_try(db, flags & SECOND_TASK ? "SELECT fanout_commit_job('out', 'j', 2)"
                                             : "SELECT fanout_commit_job('out', 'j', 1)"))
        sandbox_try(db, "SELECT fanout_abort_job('out', 'j')");
    sandbox_leave(db);
    return 0;
}
