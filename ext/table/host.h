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

/* Fails if sqlite3_interrupt has been called on the connection `db`. */
int fo_host_check_interrupt(void *db, fo_error *error);

#endif
