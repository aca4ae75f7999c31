/*
 * Where the fuzzers work: a scratch directory under $TMPDIR, which is the working directory.
 *
 *     out/       the output directory, new for each input
 *     canary/    its sibling, which nothing may change
 */
#ifndef FANOUT_FUZZ_SANDBOX_H
#define FANOUT_FUZZ_SANDBOX_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : sandbox_fail(#condition, __FILE__, __LINE__))
_Noreturn void sandbox_fail(const char *condition, const char *file, int line);

/* Returns a connection with the extension, on a database in memory. */
sqlite3 *sandbox_enter(void);

/* Closes it, removes `out`, and aborts if anything else has changed or anything has leaked. */
void sandbox_leave(sqlite3 *db);

/* Runs SQL that may fail, but only as bad input should. Returns whether it succeeded. */
bool sandbox_try(sqlite3 *db, const char *sql);

/* Fills `out` with `old.csv`, `sub/old.csv`, the marker, and links: `link` and `link.csv`. */
void sandbox_furnish(void);

/* Both make the directories above `path`. `target` is in the scratch directory. */
void sandbox_write(const char *path, const void *data, size_t size);
void sandbox_link(const char *path, const char *target);

/* Writes a record, with the CRC that gets it past the first check. */
void sandbox_write_record(const char *path, const uint8_t *data, size_t size);

/* Like rm -rf. */
void sandbox_remove(const char *path);

#endif
