/* Adding a staged file's rows to the end of a published file, at the cost of the new rows. */
#ifndef FANOUT_COMMIT_APPEND_H
#define FANOUT_COMMIT_APPEND_H

#include "commit/batch.h"
#include "commit/journal.h"

/*
 * Checks that the file at `path`, in the directory `dir`, can take the rows; sets the disk space
 * aside; and fills in `splice`, whose texts point into `space`. The file's bytes do not change.
 * The message leaves the path to the caller.
 */
int fo_append_plan(int dir, fo_text path, const fo_file *file, fo_splice *splice, fo_buffer *space,
                   fo_error *error);

/* The most bytes of rows that travel in the journal, which spares their staged file a sync. */
#define FO_CARRIED_BYTES 16384

/* Moves the rows from the staged file `from` into a splice that was planned with `space`. */
int fo_append_carry(int from_dir, const char *from, fo_splice *splice, fo_buffer *space);

/* The file's size once the splice is in. */
uint64_t fo_append_size(const fo_splice *splice);

/* Gives back the space set aside for a splice that will not be applied. */
void fo_append_cancel(int dir, const char *name, const fo_splice *splice);

/* A negated errno; -ESTALE if the target is not as the plan, or a part of this call, left it. */
int fo_append_apply(int from_dir, const char *from, int to_dir, const char *to,
                    const fo_splice *splice, bool write_back);

#endif
