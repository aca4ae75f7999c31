/* What the extension adds to a connection. Each module and function holds a share of its state. */
#ifndef FANOUT_TABLE_REGISTER_H
#define FANOUT_TABLE_REGISTER_H

#include "table/connection.h"

int fo_register_table(fo_connection *connection);     /* module.c: fanout */
int fo_register_files(fo_connection *connection);     /* files.c: fanout_files */
int fo_register_functions(fo_connection *connection); /* functions.c */

/* Hands a failure to SQLite as a table's message, and returns its code. */
static inline int fo_report(char **message, const fo_error *error)
{
    sqlite3_free(*message);
    *message = sqlite3_mprintf("fanout: %s", error->text);
    return error->code;
}

#endif
