/*
 * Random scripts, run on fanout tables and on ordinary ones (support/oracle.h). Each statement must
 * succeed or fail on both, and after each transaction the files must hold the committed rows.
 *
 * FANOUT_SEED is the first seed and FANOUT_SEEDS their number. A failure prints its script.
 */
#define _XOPEN_SOURCE 700
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "support/gate.h"
#include "support/oracle.h"
#include "support/unpack.h"

#define DEFAULT_SEEDS 150
#define STEPS 100
#define SQL_SIZE 1024
#define ONE_OF(self, array) ((array)[below(self, COUNT_OF(array))])

typedef enum obstacle { NOTHING, READER, LOCKED_DIRECTORY, BUSY_GATE, VETO, FULL_DISK } obstacle;

typedef struct script {
    unsigned seed;
    uint64_t random;
    sqlite3 *db;
    sqlite3 *other;
    oracle oracle;
    char log[STEPS * SQL_SIZE];

    model_table shapes[SLOTS];
    int keys;
    int bytes_left;
    int table_count;
    int row_count;
    int name_count;
    obstacle obstacle;
    bool vetoed;
    bool disk_was_full; /* in this transaction: a thread's failure may be reported late */
} script;

typedef struct target {
    int slot;
    int id; /* negative if the slot is empty */
    char name[32];
} target;

static int below(script *self, size_t limit)
{
    uint64_t bits = self->random += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (int)((bits ^ bits >> 31) % limit);
}

static void note(script *self, const char *text, const char *comment)
{
    size_t used = strlen(self->log);
    snprintf(self->log + used, sizeof self->log - used, "%s; -- %s\n", text, comment);
}

static int commit_hook(void *context)
{
    script *self = context;
    return self->vetoed = self->obstacle == VETO;
}

static sqlite3 *open_connection(script *self)
{
    sqlite3 *db = db_open("main.db");
    run(db, "PRAGMA synchronous = off; PRAGMA temp_store = memory; PRAGMA busy_timeout = 1");
    gate_create(db);
    oracle_lend_functions(&self->oracle, db);
    return db;
}

static void limit_file_size(rlim_t size)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void raise_obstacle(script *self, obstacle kind)
{
    static const char *const names[] = {"", "reader", "locked directory", "gate", "veto", "full"};
    if (kind != NOTHING)
        note(self, "", names[kind]);
    self->obstacle = kind;
    self->vetoed = false;
    self->disk_was_full |= kind == FULL_DISK;
    if (kind == READER)
        try_sql(self->other, "BEGIN; SELECT * FROM side");
    else if (kind == LOCKED_DIRECTORY)
        try_sql(self->other,
                "BEGIN; INSERT INTO rival VALUES (1, 2); "
                "INSERT INTO gate VALUES (%d); COMMIT",
                SQLITE_BUSY);
    else if (kind == BUSY_GATE && !sqlite3_get_autocommit(self->db))
        run(self->db, "INSERT INTO gate VALUES (%d)", SQLITE_BUSY);
    else if (kind == FULL_DISK)
        limit_file_size((rlim_t)below(self, (size_t)1 << (10 + below(self, 10))));
}

static void lower_obstacle(script *self)
{
    if (self->obstacle == FULL_DISK)
        limit_file_size(RLIM_INFINITY);
    if (self->obstacle == BUSY_GATE && !sqlite3_get_autocommit(self->db))
        run(self->db, "INSERT INTO gate VALUES (%d)", SQLITE_OK);
    if (!sqlite3_get_autocommit(self->other))
        run(self->other, "ROLLBACK");
    self->obstacle = NOTHING;
}

static obstacle commit_obstacle(script *self)
{
    return below(self, 3) == 0 ? (obstacle)(READER + below(self, VETO)) : NOTHING;
}

typedef enum outcome { SUCCEEDED, FAILED, OBSTRUCTED } outcome;

/* Runs a statement on the fanout side. If the obstacle stops it, the oracle is not to run it. */
static outcome attempt(script *self, obstacle kind, const char *sql)
{
    if (kind == NOTHING && sqlite3_get_autocommit(self->db) && below(self, 4) == 0)
        kind = commit_obstacle(self);
    raise_obstacle(self, kind);
    int code = try_sql(self->db, "%s", sql);
    bool obstructed = self->vetoed || (code == SQLITE_BUSY && kind != NOTHING) ||
                      (self->disk_was_full && strstr(sqlite3_errmsg(self->db), "too large"));
    note(self, sql, sqlite3_errmsg(self->db));
    lower_obstacle(self);

    bool ends = strncmp(sql, "COMMIT", 6) == 0 || strncmp(sql, "RELEASE", 7) == 0;
    if (obstructed && ends && code != SQLITE_BUSY) {
        /* A failed RELEASE rolls everything back, but SQLite stays out of autocommit. */
        try_sql(self->db, "ROLLBACK");
        run(self->oracle.db, "ROLLBACK");
    }
    assert_false(obstructed && code == SQLITE_OK);
    return obstructed ? OBSTRUCTED : code == SQLITE_OK ? SUCCEEDED : FAILED;
}

/* Runs a statement on both sides, and returns whether it succeeded. */
static bool mirror(script *self, obstacle kind, const char *format, ...)
{
    char sql[SQL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    sqlite3_vsnprintf(sizeof sql, sql, format, arguments);
    va_end(arguments);
    outcome result = attempt(self, kind, sql);
    if (result != OBSTRUCTED &&
        (try_sql(self->oracle.db, "%s", sql) == SQLITE_OK) != (result == SUCCEEDED))
        fail_test("on an ordinary table: %s", sqlite3_errmsg(self->oracle.db));
    return result == SUCCEEDED;
}

static target find_table(const script *self, int slot)
{
    target table = {.slot = slot, .id = -1};
    char *row = query_text(self->oracle.db, "SELECT id, name FROM live WHERE slot = %d", slot);
    char *name;
    if (*row) {
        table.id = (int)strtol(row, &name, 10);
        snprintf(table.name, sizeof table.name, "%s", name + 1);
    }
    sqlite3_free(row);
    return table;
}

static void create(script *self, int slot)
{
    static const char *const modes[] = {"error", "append", "replace"};
    static const char *const formats[] = {"raw", "text", "csv"};
    static const char *const memories[] = {"64KiB", "64KiB", "100KB", "400KB", "64MiB"};
    static const char *const codecs[][2] = {
        {"", "none"},    {".gz", "gzip"},   {".deflate", "deflate"}, {".zst", "zstd"},
        {".lz4", "lz4"}, {".bz2", "bzip2"}, {".xz", "xz"},           {".lzo", "lzop"}};
    int id = self->table_count++;
    model_table *table = &self->oracle.tables[id];
    *table = self->shapes[slot];
    table->mode = (model_mode)below(self, MODE_COUNT);
    table->always = table->mode != MODE_ERROR && below(self, 3) == 0;

    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql,
                        "CREATE VIRTUAL TABLE temp.t%d USING fanout(k, body, dir = 'out', "
                        "exclude = k, path = file_name(%d, k), format = %s, if_exists = %s",
                        slot, id, formats[table->format], modes[table->mode]);
    sqlite3_str_appendf(sql, ", memory = '%s'", ONE_OF(self, memories));
    sqlite3_str_appendf(sql, ", threads = %d, sync = off", below(self, 4));
    for (size_t i = 0; table->codec >= 0 && i < COUNT_OF(codecs); i++) {
        if (strcmp(codecs[i][0], unpack_extension((size_t)table->codec)) == 0)
            sqlite3_str_appendf(sql, ", compression = %s", codecs[i][1]);
    }
    if (table->max_rows > 0)
        sqlite3_str_appendf(sql, ", max_rows = %d", table->max_rows);
    if (table->max_bytes > 0)
        sqlite3_str_appendf(sql, ", max_bytes = %d", table->max_bytes);
    if (table->always)
        sqlite3_str_appendf(sql, ", always = file_name(%d, 0)", id);
    sqlite3_str_appendf(sql, ", ledger = %s)", below(self, 4) == 0 ? "off" : "on");

    outcome result = attempt(self, NOTHING, sqlite3_str_value(sql));
    sqlite3_free(sqlite3_str_finish(sql));
    assert_int_not_equal(result, FAILED);
    if (result == SUCCEEDED)
        oracle_create(&self->oracle, id, slot == 0 ? "t0" : "t1");
}

/* Makes up rows whose sizes are of one order, and returns the number of the first. */
static int invent_rows(script *self, int count)
{
    static const int orders[] = {2, 30, 30, 300, 3000, 3000, 40000, 40000, 400000, LONGEST_BODY};
    int first = self->row_count;
    int order = ONE_OF(self, orders);
    int keys = below(self, 3) == 0 ? 1 : self->keys;
    int allowance = self->bytes_left / 2;
    for (int i = 0; i < count; i++) {
        int size = below(self, (size_t)order);
        size = size <= allowance ? size : size % 40;
        allowance -= size;
        self->bytes_left -= size;
        self->oracle.rows[self->row_count++] = (model_row){below(self, (size_t)keys), size};
    }
    if (count > 0 && below(self, 8) == 0)
        self->oracle.rows[self->row_count - 1 - below(self, (size_t)count) / 2].key = -1;
    return first;
}

static void insert(script *self, target table)
{
    static const int counts[] = {0, 1, 1, 1, 2, 2, 5, 20, 60, 300};
    int count = ONE_OF(self, counts);
    int first = invent_rows(self, count), last = first + count - 1;
    obstacle kind = !sqlite3_get_autocommit(self->db) && below(self, 12) == 0 ? FULL_DISK : NOTHING;
    bool done;
    if (count == 1)
        done = mirror(self, kind, "INSERT INTO %s VALUES (key(%d), body(%d))", table.name, first,
                      first);
    else if (count == 2)
        done = mirror(self, kind, "INSERT INTO %s VALUES (key(%d), body(%d)), (key(%d), body(%d))",
                      table.name, first, first, last, last);
    else /* The SELECT itself may fail, with an overflow. */
        done = mirror(self, kind,
                      "WITH n(i) AS (SELECT %d WHERE %d UNION ALL SELECT i + 1 FROM n WHERE i < %d)"
                      " INSERT INTO %s SELECT key(i), body(i) FROM n "
                      "WHERE abs(-9223372036854775807 - (i = %d))",
                      first, count, last, table.name, below(self, 10) == 0 ? last : -1);
    if (done)
        oracle_touch(&self->oracle, table.id);
}

static void drop(script *self, target table)
{
    if (query_integer(self->oracle.db, "SELECT touched FROM live WHERE id = %d", table.id)) {
        note(self, "DROP TABLE", table.name);
        assert_int_equal(try_sql(self->db, "DROP TABLE %s", table.name), SQLITE_LOCKED);
    } else {
        mirror(self, NOTHING, "DROP TABLE %s", table.name);
    }
}

static void reconnect(script *self)
{
    note(self, "", "close");
    db_close(self->db);
    self->db = open_connection(self);
    sqlite3_commit_hook(self->db, commit_hook, self);
    if (!sqlite3_get_autocommit(self->oracle.db))
        run(self->oracle.db, "ROLLBACK");
    for (int slot = 0; slot < SLOTS; slot++) {
        target table = find_table(self, slot);
        if (table.id >= 0)
            run(self->oracle.db, "DROP TABLE %s", table.name);
    }
}

static void change_something_else(script *self)
{
    int kind = below(self, 6), number = self->name_count++;
    if (kind == 0)
        mirror(self, NOTHING, "ALTER TABLE side ADD COLUMN c%d", number);
    else if (kind == 1)
        mirror(self, NOTHING, "CREATE TEMP TABLE z%d(x)", number);
    else if (kind == 2)
        note(self, "", try_sql(self->other, "CREATE TABLE y%d(x)", number) ? "" : "other's CREATE");
    else if (kind == 3)
        mirror(self, NOTHING, "INSERT INTO side(x) VALUES (0), (NULL)");
    else
        mirror(self, NOTHING, "INSERT INTO side(x) VALUES (1), (2)");
}

static void control_transaction(script *self)
{
    int kind = below(self, 20), savepoint = below(self, 3);
    if (sqlite3_get_autocommit(self->db) && kind < 12)
        mirror(self, NOTHING, kind < 2 ? "BEGIN IMMEDIATE" : "BEGIN");
    else if (sqlite3_get_autocommit(self->db) || kind < 8)
        mirror(self, NOTHING, "SAVEPOINT p%d", savepoint);
    else if (kind < 13)
        mirror(self, NOTHING, "ROLLBACK TO p%d", savepoint);
    else if (kind < 16)
        mirror(self, commit_obstacle(self), "RELEASE p%d", savepoint);
    else if (kind < 19 || below(self, 2) == 0)
        mirror(self, commit_obstacle(self), "COMMIT");
    else
        mirror(self, NOTHING, "ROLLBACK");
}

static void check(script *self)
{
    bool between = sqlite3_get_autocommit(self->db);
    assert_int_equal(between, sqlite3_get_autocommit(self->oracle.db));
    if (between) {
        self->disk_was_full = false;
        oracle_publish(&self->oracle);
        tree files = tree_read_plain("out");
        expect_same_tree(&files, &self->oracle.files);
        tree_free(&files);
        /* Now and then, so that the next commit is seen to write it. */
        if (below(self, 2) == 0 && tree_forget(&self->oracle.files, "_SUCCESS"))
            tree_remove("out/_SUCCESS");
    }
    if (below(self, 4) == 0)
        oracle_check_counts(&self->oracle, self->db);
}

static void step(script *self, int slots)
{
    target table = find_table(self, below(self, (size_t)slots));
    int kind = below(self, 100);
    if (kind < 45)
        control_transaction(self);
    else if (kind < 55)
        change_something_else(self);
    else if (table.id < 0)
        create(self, table.slot);
    else if (kind < 90)
        insert(self, table);
    else if (kind < 93)
        mirror(self, NOTHING, "ALTER TABLE %s RENAME TO r%d", table.name, self->name_count++);
    else if (kind < 99)
        drop(self, table);
    else
        reconnect(self);
    check(self);
}

static void choose_shapes(script *self)
{
    static const int keys[] = {1, 2, 3, 3, 8, 8, 30, MOST_KEYS};
    static const int bytes[] = {20000, 300000, 300000, 1500000, 1500000, 6000000};
    static const int max_rows[] = {0, 0, 0, 0, 0, 7, 100};
    static const int max_bytes[] = {0, 0, 0, 0, 0, 2000, 300000};
    self->keys = ONE_OF(self, keys);
    self->bytes_left = ONE_OF(self, bytes);
    size_t codecs = 1;
    while (unpack_extension(codecs))
        codecs++;
    for (int slot = 0; slot < SLOTS; slot++) {
        model_table *shape = &self->shapes[slot];
        shape->slot = slot;
        shape->format = (model_format)below(self, FORMAT_COUNT);
        shape->codec = below(self, 4) == 0 ? 0 : below(self, codecs);
        if (shape->format != FORMAT_RAW && below(self, 8) == 0)
            shape->codec = -1;
        shape->max_rows = ONE_OF(self, max_rows);
        shape->max_bytes = ONE_OF(self, max_bytes);
    }
}

static void play(script *self)
{
    choose_shapes(self);
    oracle_open(&self->oracle);
    self->db = open_connection(self);
    self->other = open_connection(self);
    sqlite3_commit_hook(self->db, commit_hook, self);
    run(self->db, "CREATE TABLE side(x NOT NULL)");
    run(self->oracle.db, "CREATE TABLE side(x NOT NULL)");
    run(self->other, "CREATE VIRTUAL TABLE temp.rival USING fanout(dir = 'out', sync = off)");

    int slots = 1 + below(self, SLOTS);
    for (int i = 0; i < STEPS; i++)
        step(self, slots);
    mirror(self, NOTHING, "COMMIT");
    check(self);

    db_close(self->other);
    db_close(self->db);
    oracle_close(&self->oracle);
    tree_remove("out");
    tree_remove("main.db");
}

static unsigned setting(const char *name, unsigned otherwise)
{
    const char *text = getenv(name);
    return text ? (unsigned)strtoul(text, NULL, 10) : otherwise;
}

static script current;

static void random_scripts_write_what_an_ordinary_table_keeps(void **state)
{
    (void)state;
    unsigned first = setting("FANOUT_SEED", 1);
    unsigned count = setting("FANOUT_SEEDS", getenv("FANOUT_SEED") ? 1 : DEFAULT_SEEDS);
    signal(SIGXFSZ, SIG_IGN);
    for (unsigned seed = first; seed < first + count; seed++) {
        memset(&current, 0, sizeof current);
        current.random = current.seed = seed;
        resources before = resources_in_use();
        play(&current);
        assert_false(resources_leaked(before));
    }
    current.log[0] = '\0';
}

static int print_failed_script(void **state)
{
    if (current.log[0])
        fprintf(stderr, "%sRun this script again with FANOUT_SEED=%u\n", current.log, current.seed);
    return scratch_leave(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(random_scripts_write_what_an_ordinary_table_keeps,
                                        scratch_enter, print_failed_script),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
