/* The table that the tests of SQLite's callbacks write to. */
#ifndef FANOUT_TESTS_LINES_H
#define FANOUT_TESTS_LINES_H

#include "harness.h"

/* t(name, line) writes each line to out/<name>, and the marker. */
#define LINES_OPTIONS "name, line, dir = 'out', exclude = name, format = text, sync = off"
#define CREATE_LINES "CREATE VIRTUAL TABLE temp.t USING fanout(" LINES_OPTIONS ", path = name);"

/* The same, with names that pass through the function via(). */
#define CREATE_LINES_VIA                                                                           \
    "CREATE VIRTUAL TABLE temp.t USING fanout(" LINES_OPTIONS ", path = via(name));"

/*
 * A connection to main.db, with an ordinary table plain(x UNIQUE) and two functions.
 *
 * via(text) gives its argument back, unless that starts with "!": then it runs the rest as SQL on
 * the connection, and gives "a" whatever comes of that. via_result() is the message that it got.
 */
sqlite3 *lines_open(void);

sqlite3_stmt *prepared(sqlite3 *db, const char *sql);

#endif
