/* Another extension's table, whose xSync can fail a COMMIT after the fanout tables have had theirs.
 */
#ifndef FANOUT_TESTS_GATE_H
#define FANOUT_TESTS_GATE_H

#include <sqlite3.h>

/* Creates temp.gate. After `INSERT INTO gate VALUES (code)`, the next COMMIT fails with that code.
 */
void gate_create(sqlite3 *db);

#endif
