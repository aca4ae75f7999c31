/*
 * The extension's state on one connection.
 *
 * SQLite connects a table anew after many kinds of schema change, and several instances of it can
 * be live in one transaction. So tables, with their evaluated options and pending rows, live here.
 *
 * Each has a tag: a temporary view, "<table>:fanout", that holds the table's id. SQLite tells a
 * table nothing when its CREATE, DROP or RENAME is rolled back, but the tag rolls back with it.
 */
#ifndef FANOUT_TABLE_CONNECTION_H
#define FANOUT_TABLE_CONNECTION_H

#include "base/buffer.h"
#include "base/error.h"

typedef struct fo_table fo_table;
typedef struct fo_delivery fo_delivery;

typedef struct fo_connection {
    sqlite3 *db;
    int users;               /* modules and functions */
    fo_table *tables;        /* a list, oldest first; dropped ones stay until the drop is final */
    fo_delivery *deliveries; /* a list, in the order that they are locked */

    bool prepared;      /* by an xSync, with nothing changed since */
    bool with_database; /* and a database file took part */
    bool unsettled;     /* and taking that back has failed */
    bool has_dropped;   /* some table may have lost its tag */
    bool tags_known;    /* `tagged` is right for every table, if this transaction commits */

    /* SQL that we run can roll the transaction back under us. That waits until we are out. */
    int calls;
    bool rolled_back;

    fo_buffer pending; /* the stages of commits that happened and could not be published */
} fo_connection;

/* With one user. NULL when out of memory. */
fo_connection *fo_connection_new(sqlite3 *db);
fo_connection *fo_connection_share(fo_connection *connection);
void fo_connection_release(void *connection);

/* Takes over a new table, and tags it. */
int fo_connection_add(fo_connection *connection, fo_table *table, const char *name,
                      fo_error *error);

int fo_connection_tag(fo_connection *connection, const fo_table *table, const char *name,
                      fo_error *error);
int fo_connection_untag(fo_connection *connection, const char *name, fo_error *error);

/* Sets each table's `tagged` and `name` from the tags as they are now. */
int fo_connection_read_tags(fo_connection *connection, fo_error *error);

/* Finds the table that has this name now, or NULL. */
int fo_connection_find(fo_connection *connection, const char *name, fo_table **table,
                       fo_error *error);

/* Frees the tables that have no tag and that nothing uses. Only once a commit has made that final.
 */
void fo_connection_collect(fo_connection *connection);

#endif
