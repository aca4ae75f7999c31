/*
 * The checksums that the formats carry, each of one whole run of at most a chunk.
 */
#ifndef FANOUT_CODEC_CHECKSUM_H
#define FANOUT_CODEC_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* Of no bytes. */
#define FO_ADLER32_EMPTY 1

uint32_t fo_crc32(const char *data, size_t size);
uint32_t fo_adler32(const char *data, size_t size);

/* With a seed of 0. liblz4 has one, but does not export it. */
uint32_t fo_xxhash32(const char *data, size_t size);

#endif
