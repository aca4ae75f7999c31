/*
 * An engine that is only a level and a block of memory, for the libraries that start afresh with
 * each chunk. The block comes from SQLite when the engine opens, so compressing allocates nothing.
 */
#ifndef FANOUT_CODEC_WORKSPACE_H
#define FANOUT_CODEC_WORKSPACE_H

#include <stddef.h>

/* The most that a workspace holds beyond the size that was asked for. */
#define FO_WORKSPACE_OVERHEAD 128

typedef struct fo_workspace {
    int level;
    char *data; /* aligned for any type */
    size_t size;
    size_t taken; /* by fo_workspace_take; set it to 0 to take everything back */
} fo_workspace;

/* NULL when out of memory. */
fo_workspace *fo_workspace_open(int level, size_t size);
void fo_workspace_close(void *workspace);

/* An allocator to give to a library: NULL when the block is used up. Releasing does nothing. */
void *fo_workspace_take(void *workspace, size_t count, size_t size);
void fo_workspace_release(void *workspace, void *memory);

#endif
