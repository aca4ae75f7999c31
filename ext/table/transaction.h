/*
 * A connection's transaction, over all of its fanout tables. SQLite calls each instance of each
 * table in turn; the first call does the work for all, and the others find it done.
 */
#ifndef FANOUT_TABLE_TRANSACTION_H
#define FANOUT_TABLE_TRANSACTION_H

#include "table/table.h"

/* Harmless if the table has joined. */
int fo_transaction_join(fo_table *table, fo_error *error);

/* Takes out a table that has no rows in it. */
void fo_transaction_leave(fo_table *table);

/* xSync: all that can fail. SQLITE_BUSY leaves the transaction as it was. */
int fo_transaction_prepare(fo_connection *connection, fo_error *error);

/* Undoes that, because the COMMIT was busy and the transaction goes on. */
int fo_transaction_reopen(fo_connection *connection, fo_error *error);

void fo_transaction_commit(fo_connection *connection);
void fo_transaction_roll_back(fo_connection *connection);

#endif
