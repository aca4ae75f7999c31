/* Emptying a directory. Freeing a file's blocks waits on the disk, so threads share the work. */
#ifndef FANOUT_BASE_CLEAR_H
#define FANOUT_BASE_CLEAR_H

#include <stddef.h>

/* Removes all that it can but the entry `keep`, following no link. */
void fo_clear_directory(int dir, const char *keep, size_t threads);

#endif
