/*
 * Recognizing an INSERT of no rows. It counts, since its commit makes the marker, but inside a
 * transaction SQLite shows it to a table only as a savepoint, like that of any other statement.
 */
#ifndef FANOUT_TABLE_PROBE_H
#define FANOUT_TABLE_PROBE_H

#include "base/error.h"

#include <stdbool.h>

/* Whether a statement that is running now writes to `table`, itself or by a trigger. */
int fo_probe_is_written(sqlite3 *db, const sqlite3_vtab *table, bool *written, fo_error *error);

#endif
