/*
 * fanout_ledger, version 1: the record, inside the database, of the commits that it decided.
 *
 * The table has one row: `version`, and `commits`, a BLOB of fixed size. That is written through
 * the incremental BLOB interface, the one way that leaves changes() and last_insert_rowid() alone.
 * It holds a length (four bytes, little-endian) and a record (base/record.h) of:
 *
 *     serial    counts the commits
 *     horizon   the highest serial that was dropped without being known to be finished
 *     entries   for each commit that may be unfinished: serial, stage, dir, dir's identity
 *
 * Each commit drops the entries whose staging is gone.
 */
#ifndef FANOUT_TABLE_LEDGER_H
#define FANOUT_TABLE_LEDGER_H

#include "commit/recover.h"
#include "table/connection.h"

/* An attached database that is a file. Zeroed, it is none. */
typedef struct fo_database {
    char *schema;
    const char *path; /* SQLite's */
    uint64_t identity;
} fo_database;

void fo_database_free(fo_database *database);

/* Finds the first attached database file that `wanted` accepts. */
int fo_database_find(sqlite3 *db, bool (*wanted)(sqlite3 *, const fo_database *, const void *),
                     const void *context, fo_database *found, fo_error *error);

/* The first database file that the transaction has locked for writing. */
int fo_ledger_find_changed(sqlite3 *db, fo_database *changed, fo_error *error);

/* Sets each gathered delivery's decision, and enters in the ledger those that it is to decide. */
int fo_ledger_enter(fo_connection *connection, const fo_database *changed, fo_error *error);

/* What the ledger in `schema` says of a journal. With FO_VERDICT_UNKNOWN, `error` says why. */
int fo_ledger_judge(sqlite3 *db, const char *schema, const fo_journal *journal, fo_verdict *verdict,
                    fo_error *error);

#endif
