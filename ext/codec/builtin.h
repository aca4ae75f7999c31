/*
 * The codecs, and what their files share. Nothing outside this folder includes it.
 */
#ifndef FANOUT_CODEC_BUILTIN_H
#define FANOUT_CODEC_BUILTIN_H

#include "codec/codec.h"

#define FO_KIB ((size_t)1024)

/* The bytes of a string literal, NULs included. */
#define FO_BYTES(literal) ((fo_text){(literal), sizeof(literal) - 1})

extern const fo_codec fo_codec_none;
extern const fo_codec fo_codec_gzip;
extern const fo_codec fo_codec_deflate;
extern const fo_codec fo_codec_zstd;
extern const fo_codec fo_codec_lz4;
extern const fo_codec fo_codec_bzip2;
extern const fo_codec fo_codec_xz;
extern const fo_codec fo_codec_lzop;

static inline int fo_level_or(int level, int default_level)
{
    return level == FO_LEVEL_DEFAULT ? default_level : level;
}

/* The writers return the number of bytes written. */
static inline size_t fo_put_bytes(char *out, fo_text bytes)
{
    memcpy(out, bytes.data, bytes.size);
    return bytes.size;
}

static inline size_t fo_put_le32(char *out, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        out[i] = (char)(value >> (8 * i));
    return 4;
}

static inline size_t fo_put_be32(char *out, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        out[i] = (char)(value >> (24 - 8 * i));
    return 4;
}

static inline uint32_t fo_get_le32(const void *data)
{
    const unsigned char *b = data;
    return (uint32_t)b[3] << 24 | (uint32_t)b[2] << 16 | (uint32_t)b[1] << 8 | b[0];
}

static inline uint32_t fo_get_be32(const void *data)
{
    const unsigned char *b = data;
    return (uint32_t)b[0] << 24 | (uint32_t)b[1] << 16 | (uint32_t)b[2] << 8 | b[3];
}

#endif
