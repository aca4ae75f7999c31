/*
 * sqlite-fanout: a virtual table that routes rows into files, transactionally.
 *
 * To use it without loading a shared object, link libfanout.a and either register it for every
 * new connection,
 *
 *     sqlite3_auto_extension((void (*)(void))sqlite3_fanout_init);
 *
 * or add it to one with sqlite3_fanout_init(db, &message, NULL).
 */
#ifndef FANOUT_H
#define FANOUT_H

#include <sqlite3.h>

#define FANOUT_VERSION "0.1.0"

#ifdef __cplusplus
extern "C" {
#endif

/* Returns a SQLite result code. On failure *message, if asked for, is for sqlite3_free. */
int sqlite3_fanout_init(sqlite3 *db, char **message, const sqlite3_api_routines *api);

#ifdef __cplusplus
}
#endif

#endif
