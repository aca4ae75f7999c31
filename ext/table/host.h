/* A connection as the host of a recovery: how long to wait, and how to learn a commit's outcome. */
#ifndef FANOUT_TABLE_HOST_H
#define FANOUT_TABLE_HOST_H

#include "commit/recover.h"
#include "table/connection.h"

typedef struct fo_sqlite_host {
    fo_host host;
    fo_connection *connection;
    bool patient;
    uint64_t limit; /* microseconds; 0 until the first wait */
} fo_sqlite_host;

/* One that is not patient never waits, and disturbs no statement that is in progress. */
void fo_host_init(fo_sqlite_host *host, fo_connection *connection, bool patient);

/*
 * What the ledger says of a commit that SQLite is rolling back on `db`, where no SQL can be run.
 * It fails only if the disk or memory does.
 */
int fo_host_judge_failed_commit(sqlite3 *db, const fo_journal *journal, fo_verdict *verdict,
                                fo_error *error);

/* Fails if sqlite3_interrupt has been called on the connection `db`. */
int fo_host_check_interrupt(void *db, fo_error *error);

#endif
