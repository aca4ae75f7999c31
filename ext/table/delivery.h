/* What the tables of one transaction send to one directory, or to one task of a job in it. */
#ifndef FANOUT_TABLE_DELIVERY_H
#define FANOUT_TABLE_DELIVERY_H

#include "commit/commit.h"
#include "commit/tree.h"
#include "table/table.h"

struct fo_delivery {
    fo_delivery *next;
    fo_connection *connection;
    const char *job; /* these and the dir are borrowed from a table: tables outlive it */
    const char *task;
    fo_commit commit;

    bool begun;
    fo_site outlook; /* the directory as the first row found it, to refuse bad names early */
    fo_tree tree;

    /* From fo_delivery_gather on, the tables that have something to commit. */
    fo_table **tables;
    fo_batch *batches;
    fo_text *settings;
    size_t count;
    bool ledger;
};

/* Whether the table has this dir, job and task. */
bool fo_delivery_serves(const fo_delivery *delivery, const fo_table *table);

/* Finds or makes the delivery for a table. NULL when out of memory. */
fo_delivery *fo_delivery_for(fo_table *table);

/* Fails now, and not at COMMIT, if `output` is already known not to be writable. */
int fo_delivery_admit(fo_delivery *delivery, fo_table *table, fo_output *output, fo_error *error);

/* Finishes the staged files of the tables that were written. `count` may come out as 0. */
int fo_delivery_gather(fo_delivery *delivery, fo_error *error);

/* Locks the directory, plans, and prepares the commit. */
int fo_delivery_prepare(fo_delivery *delivery, fo_error *error);

int fo_delivery_retract(fo_delivery *delivery, fo_error *error);

/* Publishes, and tells the tables. A failure leaves the commit pending. */
void fo_delivery_publish(fo_delivery *delivery);

/*
 * For xRollback. When a database's last sync fails, SQLite reports a failed COMMIT that may have
 * happened. This publishes if it did, and leaves the commit to recovery if there is no telling yet.
 */
void fo_delivery_follow_database(fo_delivery *delivery);

/* Rolls back what was not published. The tables' caches must be gone. */
void fo_delivery_close(fo_delivery *delivery);

#endif
