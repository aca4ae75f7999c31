/* A fanout table: its definition, all that it has published, and the way of a row through it. */
#ifndef FANOUT_TABLE_TABLE_H
#define FANOUT_TABLE_TABLE_H

#include "route/name.h"
#include "route/router.h"
#include "table/connection.h"
#include "table/definition.h"
#include "table/progress.h"
#include "table/sink.h"

struct fo_table {
    fo_table *next;
    fo_connection *connection;
    sqlite3_int64 id;
    int users;   /* SQLite's instances, and cursors on fanout_files */
    bool tagged; /* this and `name`: as of the last fo_connection_read_tags */
    fo_buffer name;

    fo_definition definition;
    fo_naming naming;
    bool numbered;
    fo_field *fields; /* the columns that are written */
    size_t field_count;
    fo_layout *layouts;
    fo_router router;

    fo_map outputs; /* of fo_output */
    bool task_done;
    char pending[FO_STAGE_NAME_SIZE]; /* the stage of its last commit, if publishing failed */

    /* While it is in a transaction. */
    fo_delivery *delivery;
    fo_sink *sink;
    size_t lasting_outputs; /* those from before it */
    bool touched;           /* by an INSERT of no rows */
    size_t touched_depth;   /* the savepoints that were open around that */
    fo_progress progress;

    /* One row's space. */
    bool busy;
    fo_value *row;
    fo_buffer path;
    sqlite3_stmt *json;
    fo_buffer minified;
};

int fo_table_new(fo_connection *connection, const char *const *arguments, size_t count,
                 fo_table **table, fo_error *error);
void fo_table_free(fo_table *table);

/* Gives up a use. With the last go its statements, so that the connection can close. */
void fo_table_release(fo_table *table);

/* The output for a name in table->path, which is checked and completed. */
int fo_table_output(fo_table *table, bool numbered, fo_output **output, fo_error *error);

/* The output for entry `index` of the option `always`. */
int fo_table_always(fo_table *table, size_t index, fo_output **output, fo_error *error);

/* The failure for writing again to a task that has committed. */
int fo_table_fail_task_done(const fo_table *table, fo_error *error);

/* insert.c: adds all of a row to a table that is in a transaction, or none of it. */
int fo_table_insert(fo_table *table, sqlite3_value **values, fo_error *error);

#endif
