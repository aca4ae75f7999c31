/* Decompression by each codec's own library, which checks the checksums. */
#ifndef FANOUT_TESTS_UNPACK_H
#define FANOUT_TESTS_UNPACK_H

#include <stdbool.h>
#include <stddef.h>

/* The extension of each codec in this build, starting with "" for none. NULL past the last. */
const char *unpack_extension(size_t index);

/*
 * Replaces malloc's *data with what it decompresses to, if `name` has a codec's extension. False
 * if it is damaged or cut short, or if a gzip, deflate or lzop file is more than one stream.
 */
bool unpack(const char *name, char **data, size_t *size);

#endif
