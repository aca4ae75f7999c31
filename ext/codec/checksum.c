#include "codec/checksum.h"

#include "codec/builtin.h"

#ifdef FANOUT_HAVE_ISAL

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

uint32_t fo_crc32(const char *data, size_t size)
{
    return crc32_gzip_refl(0, (const unsigned char *)data, size);
}

uint32_t fo_adler32(const char *data, size_t size)
{
    return isal_adler32(FO_ADLER32_EMPTY, (const unsigned char *)data, size);
}

#else

#include <zlib.h>

uint32_t fo_crc32(const char *data, size_t size)
{
    return (uint32_t)crc32(0, (const Bytef *)data, (uInt)size);
}

uint32_t fo_adler32(const char *data, size_t size)
{
    return (uint32_t)adler32(FO_ADLER32_EMPTY, (const Bytef *)data, (uInt)size);
}

#endif

#define PRIME_1 0x9E3779B1U
#define PRIME_2 0x85EBCA77U
#define PRIME_3 0xC2B2AE3DU
#define PRIME_4 0x27D4EB2FU
#define PRIME_5 0x165667B1U

static uint32_t rotate(uint32_t value, int bits)
{
    return value << bits | value >> (32 - bits);
}

static uint32_t absorb(uint32_t lane, const char *word)
{
    return rotate(lane + fo_get_le32(word) * PRIME_2, 13) * PRIME_1;
}

uint32_t fo_xxhash32(const char *data, size_t size)
{
    const char *end = data + size;
    uint32_t hash = PRIME_5;
    if (size >= 16) {
        uint32_t a = PRIME_1 + PRIME_2;
        uint32_t b = PRIME_2;
        uint32_t c = 0;
        uint32_t d = 0 - PRIME_1;
        for (; end - data >= 16; data += 16) {
            a = absorb(a, data);
            b = absorb(b, data + 4);
            c = absorb(c, data + 8);
            d = absorb(d, data + 12);
        }
        hash = rotate(a, 1) + rotate(b, 7) + rotate(c, 12) + rotate(d, 18);
    }
    hash += (uint32_t)size;
    for (; end - data >= 4; data += 4)
        hash = rotate(hash + fo_get_le32(data) * PRIME_3, 17) * PRIME_4;
    for (; data < end; data++)
        hash = rotate(hash + (unsigned char)*data * PRIME_5, 11) * PRIME_1;
    hash = (hash ^ hash >> 15) * PRIME_2;
    hash = (hash ^ hash >> 13) * PRIME_3;
    return hash ^ hash >> 16;
}
