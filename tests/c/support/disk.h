/*
 * A disk that loses power. It records at the seam each change under one directory, and can then
 * say what might be left had the power gone after any number of them.
 *
 * It promises as little as a file system without a journal does. A file's bytes, and the file
 * itself, are safe once it has been synced. An entry is safe once its directory has, and a rename,
 * which is atomic, once either of its directories has. Any of the rest may survive, in any order.
 */
#ifndef FANOUT_TESTS_DISK_H
#define FANOUT_TESTS_DISK_H

#include "tree.h"

typedef struct disk disk;

/*
 * Starts to record what happens to `top`, an entry of the working directory that need not exist.
 * The sync with the number `lost_sync`, counted from 1, has no effect. seam_detach ends it.
 * A disk that is not `modern` has no sync of everything, and no rename that refuses to replace.
 */
disk *disk_record(const char *top, unsigned lost_sync, bool modern);
void disk_free(disk *self);

/* The changes and syncs so far, and the syncs alone. */
size_t disk_moments(const disk *self);
unsigned disk_syncs(const disk *self);

/* The changes before `moment` that were not safe by then. */
size_t disk_count_unsafe(const disk *self, size_t moment);

typedef struct disk_luck {
    bool most_survive; /* of the unsafe changes: all, or none, */
    size_t exception;  /* but the one with this number, counted from 1 */
    bool torn;         /* a file has the size of a surviving write, and zeros for its bytes */
} disk_luck;

/*
 * What is under `top` after a power loss at `moment`. Each further name of a file is also entered
 * in `links`, with the first as its data.
 */
tree disk_remains(const disk *self, size_t moment, disk_luck luck, tree *links);

#endif
