/* Each allocation, ours or SQLite's, fails in turn: once, and from then on. */
#include <stdatomic.h>

#include "fanout.h"
#include "support/sweep.h"

static sqlite3_mem_methods real;
static const sweep_fault *_Atomic armed;
static atomic_uint failing_point;
static atomic_uint seen;

static bool must_fail(void)
{
    const sweep_fault *fault = armed;
    if (!fault)
        return false;
    unsigned step = seen++;
    return step == failing_point || (step > failing_point && fault->lasts);
}

static void *allocate(int size)
{
    return must_fail() ? NULL : real.xMalloc(size);
}

static void *reallocate(void *memory, int size)
{
    return must_fail() ? NULL : real.xRealloc(memory, size);
}

static void arm(const sweep_fault *fault, unsigned point)
{
    seen = 0;
    failing_point = point;
    armed = fault;
}

static bool disarm(void)
{
    armed = NULL;
    return seen > failing_point;
}

static const sweep_fault once = {"one failed allocation", arm, disarm, .ends_transactions = true};
static const sweep_fault lasting = {"no more memory", arm, disarm, .lasts = true,
                                    .ends_transactions = true};

static void sweep_all(unsigned (*sweep)(const trial *, const sweep_fault *))
{
    unsigned points = 0;
    for (size_t i = 0; scenario_at(i); i++) {
        trial self;
        trial_begin(&self, scenario_at(i));
        points += sweep(&self, &once) + sweep(&self, &lasting);
        trial_end(&self);
    }
    print_message("allocations: %u points\n", points);
    assert_true(points > 0);
}

static void a_commit_is_all_or_nothing_out_of_memory(void **state)
{
    (void)state;
    sweep_all(sweep_commit);
}

static void a_statement_out_of_memory_loses_and_doubles_no_row(void **state)
{
    (void)state;
    sweep_all(sweep_statements);
}

static void a_recovery_out_of_memory_can_be_run_again(void **state)
{
    (void)state;
    sweep_all(sweep_recovery);
}

static void loading_out_of_memory_fails_and_can_be_tried_again(void **state)
{
    (void)state;
    bool reached = true;
    for (unsigned point = 0; reached; point++) {
        sqlite3 *db;
        char *message = NULL;
        assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
        arm(&lasting, point);
        int code = sqlite3_fanout_init(db, &message, NULL);
        reached = disarm();
        sqlite3_free(message);
        assert_true(code == SQLITE_OK || (code == SQLITE_NOMEM && reached));
        if (code != SQLITE_OK)
            assert_int_equal(sqlite3_fanout_init(db, NULL, NULL), SQLITE_OK);
        expect_query(db, FANOUT_VERSION "|0",
                     "SELECT fanout_version(), count(*) FROM fanout_files");
        db_close(db);
    }
}

int main(void)
{
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real);
    sqlite3_mem_methods failing = real;
    failing.xMalloc = allocate;
    failing.xRealloc = reallocate;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &failing);
    sweep_listen();
    const struct CMUnitTest tests[] = {
        trial_test(a_commit_is_all_or_nothing_out_of_memory),
        trial_test(a_statement_out_of_memory_loses_and_doubles_no_row),
        trial_test(a_recovery_out_of_memory_can_be_run_again),
        trial_test(loading_out_of_memory_fails_and_can_be_tried_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
