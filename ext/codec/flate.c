/* The raw deflate engines: zlib's, and ISA-L's for the fast levels. */
#include "codec/flate.h"

typedef struct variant {
    size_t memory;
    void *(*open)(int level);
    void (*close)(void *state);
    size_t (*compress)(void *state, const char *plain, size_t size, char *out);
} variant;

typedef struct flate_engine {
    const variant *variant;
    void *state;
} flate_engine;

size_t fo_flate_bound(size_t size)
{
    /* No block is worse than one in the fixed code, which spends at most 9 bits on a byte. */
    return size + size / 8 + FO_KIB;
}

static voidpf zlib_allocate(voidpf context, uInt count, uInt size)
{
    (void)context;
    return sqlite3_malloc64((sqlite3_uint64)count * size);
}

static void zlib_free(voidpf context, voidpf memory)
{
    (void)context;
    sqlite3_free(memory);
}

z_stream fo_flate_stream(void)
{
    return (z_stream){.zalloc = zlib_allocate, .zfree = zlib_free};
}

static void *zlib_open(int level)
{
    enum { MEMORY_LEVEL = 8 }; /* zlib's default */
    z_stream *stream = sqlite3_malloc64(sizeof *stream);
    if (!stream)
        return NULL;
    *stream = fo_flate_stream();
    if (deflateInit2(stream, level, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) ==
        Z_OK)
        return stream;
    sqlite3_free(stream);
    return NULL;
}

static void zlib_close(void *state)
{
    deflateEnd(state);
    sqlite3_free(state);
}

static size_t zlib_compress(void *state, const char *plain, size_t size, char *out)
{
    z_stream *stream = state;
    deflateReset(stream);
    stream->next_in = (Bytef *)plain;
    stream->avail_in = (uInt)size;
    stream->next_out = (Bytef *)out;
    stream->avail_out = (uInt)fo_flate_bound(size);
    bool flushed = deflate(stream, Z_SYNC_FLUSH) == Z_OK && stream->avail_out > 0;
    return flushed ? stream->total_out : 0;
}

/* zconf.h gives 256 KiB and "a few kilobytes"; some builds keep another 16 KiB of symbols. */
static const variant zlib = {288 * FO_KIB, zlib_open, zlib_close, zlib_compress};

#ifdef FANOUT_HAVE_ISAL

#include <isa-l/igzip_lib.h>

#define DEFAULT_LEVEL 2

typedef struct isal_state {
    struct isal_zstream stream;
    uint32_t level;
    /* A chunk of text fits in one block. A larger buffer is neither faster nor better. */
    _Alignas(8) uint8_t level_buffer[ISAL_DEF_LVL3_LARGE];
} isal_state;

static void *isal_open(int level)
{
    isal_state *isal = sqlite3_malloc64(sizeof *isal);
    if (isal)
        isal->level = (uint32_t)level;
    return isal;
}

static void isal_close(void *state)
{
    sqlite3_free(state);
}

/*
 * With no history, ISA-L 2.30 on x86 hashes the address of its stream in place of the third
 * position of the input, so that now and then two engines give different bytes. To keep it off that
 * path, the first byte goes out in a stored block and serves as the dictionary for the rest.
 */
static size_t isal_compress(void *state, const char *plain, size_t size, char *out)
{
    isal_state *isal = state;
    size_t used = fo_put_bytes(out, FO_BYTES("\x00\x01\x00\xfe\xff"));
    out[used++] = plain[0];
    if (size == 1)
        return used + fo_put_bytes(out + used, FO_BYTES("\x00" FO_FLATE_FLUSH));

    struct isal_zstream *stream = &isal->stream;
    isal_deflate_init(stream);
    stream->level = isal->level;
    stream->level_buf = isal->level_buffer;
    stream->level_buf_size = sizeof isal->level_buffer;
    stream->flush = SYNC_FLUSH;
    stream->next_in = (uint8_t *)plain + 1;
    stream->avail_in = (uint32_t)size - 1;
    stream->next_out = (uint8_t *)out + used;
    stream->avail_out = (uint32_t)(fo_flate_bound(size) - used);
    bool flushed = isal_deflate_set_dict(stream, (uint8_t *)plain, 1) == COMP_OK &&
                   isal_deflate(stream) == COMP_OK && stream->avail_in == 0 &&
                   stream->internal_state.state == ZSTATE_NEW_HDR;
    return flushed ? used + stream->total_out : 0;
}

static const variant *variant_for(int level)
{
    static const variant isal = {sizeof(isal_state), isal_open, isal_close, isal_compress};
    return level >= 1 && level <= ISAL_DEF_MAX_LEVEL ? &isal : &zlib;
}

#else

#define DEFAULT_LEVEL 6

static const variant *variant_for(int level)
{
    (void)level;
    return &zlib;
}

#endif

size_t fo_flate_memory(int level)
{
    return sizeof(flate_engine) + variant_for(fo_level_or(level, DEFAULT_LEVEL))->memory;
}

void *fo_flate_open(int level)
{
    flate_engine *engine = sqlite3_malloc64(sizeof *engine);
    if (!engine)
        return NULL;
    level = fo_level_or(level, DEFAULT_LEVEL);
    engine->variant = variant_for(level);
    engine->state = engine->variant->open(level);
    if (engine->state)
        return engine;
    sqlite3_free(engine);
    return NULL;
}

void fo_flate_close(void *engine)
{
    flate_engine *flate = engine;
    if (flate)
        flate->variant->close(flate->state);
    sqlite3_free(flate);
}

size_t fo_flate_compress(void *engine, const char *plain, size_t size, char *out)
{
    const flate_engine *flate = engine;
    return flate->variant->compress(flate->state, plain, size, out);
}
