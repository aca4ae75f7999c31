/*
 * SQLite's API, for every source file. In the loadable extension each call goes through the
 * host's table of routines; with -DSQLITE_CORE (the static library) it is linked directly.
 */
#ifndef FANOUT_BASE_SQLITE_H
#define FANOUT_BASE_SQLITE_H

#include <sqlite3ext.h>

SQLITE_EXTENSION_INIT3

#endif
