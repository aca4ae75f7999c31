/* The first byte holds the flags below. The rest is a journal, less its CRC, for fanout_recover. */
#include "sandbox.h"

#define STAGE "out/_temporary/fanout-00000000000000000000000000000000"

enum { PREPARED = 1, LINKED_STAGE = 2, LINKED_JOB = 4, LINKED_TAKEN_JOB = 8, LINKED_LOCK = 16 };

static void plant_stage(unsigned flags)
{
    if (flags & LINKED_STAGE) {
        sandbox_link(STAGE, "canary");
        return;
    }
    sandbox_write(STAGE "/0", "x\n2\n", 4);
    sandbox_write(STAGE "/1", "", 0);
    sandbox_write(STAGE "/2/0", "x\n3\n", 4);
    sandbox_link(STAGE "/3", "canary/old.csv");
    sandbox_link(STAGE "/4", "canary");
    if (flags & LINKED_TAKEN_JOB)
        sandbox_link(STAGE "/job", "canary");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    sqlite3 *db = sandbox_enter();
    sandbox_furnish();
    plant_stage(data[0]);
    if (data[0] & LINKED_JOB)
        sandbox_link("out/_temporary/job-j", "canary");
    else
        sandbox_write("out/_temporary/job-j/task-1/0", "x\n4\n", 4);
    if (data[0] & LINKED_LOCK)
        sandbox_link("out/_temporary/lock", "canary/lock");
    sandbox_write_record(data[0] & PREPARED ? "out/_temporary/prepared" : "out/_temporary/decided",
                         data + 1, size - 1);

    if (!sandbox_try(db, "SELECT fanout_recover('out')") &&
        !sandbox_try(db, "SELECT fanout_recover('out', 'commit')"))
        sandbox_try(db, "SELECT fanout_recover('out', 'rollback')");
    sandbox_leave(db);
    return 0;
}
