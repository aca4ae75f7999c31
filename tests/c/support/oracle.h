/*
 * The model test's account of what fanout tables should write, by the manual.
 *
 * It leaves transactions to SQLite: its own connection runs each statement of a script on ordinary
 * tables, and the rows that a commit leaves in those become the expected files.
 */
#ifndef FANOUT_TESTS_ORACLE_H
#define FANOUT_TESTS_ORACLE_H

#include "harness.h"
#include "tree.h"

/* A slot holds one table at a time, and the tables of a slot write the same names. */
enum { SLOTS = 2, MOST_KEYS = 200, MOST_TABLES = 256, MOST_ROWS = 1 << 16, LONGEST_BODY = 3 << 20 };

typedef enum model_mode { MODE_ERROR, MODE_APPEND, MODE_REPLACE, MODE_COUNT } model_mode;
typedef enum model_format { FORMAT_RAW, FORMAT_TEXT, FORMAT_CSV, FORMAT_COUNT } model_format;

typedef struct model_table {
    int slot;
    model_format format;
    int codec; /* an index for unpack_extension, or -1 if that depends on the key */
    model_mode mode;
    int max_rows; /* this and the next: 0 for none */
    int max_bytes;
    bool always; /* the file of key 0 */
    bool published[MOST_KEYS];
} model_table;

typedef struct model_row {
    int key; /* negative for a row that must be refused */
    int size;
} model_row;

typedef struct oracle {
    sqlite3 *db; /* its view `live(slot, id, name, touched)` lists the tables */
    tree files;
    model_table tables[MOST_TABLES];
    model_row rows[MOST_ROWS];
} oracle;

void oracle_open(oracle *self);
void oracle_close(oracle *self);

/* Gives a connection key(row) and body(row) for its INSERTs, and file_name(table, key) for path. */
void oracle_lend_functions(oracle *self, sqlite3 *db);

/* Mirrors the CREATE of tables[id], and a successful INSERT into it. */
void oracle_create(oracle *self, int id, const char *name);
void oracle_touch(oracle *self, int id);

/* Between transactions: moves the committed rows into `files`. */
void oracle_publish(oracle *self);

/* Compares the connection's fanout_files with the rows written so far. */
void oracle_check_counts(const oracle *self, sqlite3 *db);

#endif
