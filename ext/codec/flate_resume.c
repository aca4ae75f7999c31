/* Reopening the last deflate stream of a gzip or zlib file. */
#include "codec/flate.h"

/* What inflate reports in data_type. */
enum { UNUSED_BITS = 7, IN_FINAL_BLOCK = 64, BETWEEN_BLOCKS = 128 };

typedef struct scan {
    z_stream stream;
    uint64_t loaded;      /* bytes of the file that inflate has been given */
    uint64_t block_start; /* of the latest block, in bits from the start of the file */
    uint64_t block_end;   /* of the latest final block, likewise */
    bool block_empty;
    fo_sum sum; /* of the latest stream */
    int last_byte;
    unsigned char input[64 * FO_KIB];
    unsigned char output[64 * FO_KIB];
} scan;

/* Inflates to the end of a block or of a buffer, and returns zlib's status. */
static int step(fo_probe *probe, scan *s)
{
    z_stream *stream = &s->stream;
    if (stream->avail_in == 0 && s->loaded < probe->size) {
        uint64_t left = probe->size - s->loaded;
        stream->next_in = s->input;
        stream->avail_in = (uInt)(left < sizeof s->input ? left : sizeof s->input);
        fo_probe_read(probe, s->input, stream->avail_in, s->loaded);
        s->loaded += stream->avail_in;
    }
    stream->next_out = s->output;
    stream->avail_out = sizeof s->output;
    int status = inflate(stream, Z_BLOCK);

    size_t produced = sizeof s->output - stream->avail_out;
    if (produced > 0) {
        s->sum.length += produced;
        s->last_byte = s->output[produced - 1];
        s->block_empty = false;
    }
    if (stream->data_type & BETWEEN_BLOCKS) {
        uint64_t bit = (s->loaded - stream->avail_in) * 8 - (stream->data_type & UNUSED_BITS);
        if (stream->data_type & IN_FINAL_BLOCK) {
            s->block_end = bit;
        } else {
            s->block_start = bit;
            s->block_empty = true;
        }
    }
    return status;
}

/* Inflates every stream in the file, which also verifies their checksums. */
static void scan_file(fo_probe *probe, scan *s, int window_bits)
{
    s->stream = fo_flate_stream();
    s->last_byte = FO_LAST_NONE;
    int status = inflateInit2(&s->stream, window_bits);
    while (status == Z_OK && probe->code == SQLITE_OK) {
        status = step(probe, s);
        if (status == Z_STREAM_END && s->loaded - s->stream.avail_in < probe->size) {
            s->sum.length = 0;
            status = inflateReset(&s->stream);
        }
    }
    s->sum.check = (uint32_t)s->stream.adler;
    inflateEnd(&s->stream);
    if (status == Z_MEM_ERROR)
        fo_probe_out_of_memory(probe);
    else if (status != Z_STREAM_END)
        fo_probe_damaged(probe);
}

/* Takes away the finality of the final block, and brings the stream to a byte boundary. */
static void reopen(fo_probe *probe, const scan *s, fo_resume *resume)
{
    /* An empty final block is dropped, which needs no patch. */
    uint64_t cut = s->block_empty ? s->block_start : s->block_end;
    unsigned kept_bits = cut % 8;
    *resume = (fo_resume){.offset = cut / 8, .sum = s->sum, .last_byte = s->last_byte};
    if (s->sum.length == 0 && kept_bits == 0)
        return;

    /* A block with any output is longer than a byte, so its first bit lies before `offset`. */
    if (!s->block_empty) {
        resume->patch_offset = s->block_start / 8;
        resume->patch = (unsigned char)(fo_probe_byte(probe, resume->patch_offset) &
                                        ~(1U << s->block_start % 8));
    }

    /* An empty stored block: three zero bits, zeros to the end of that byte, and the lengths. */
    resume->splice[0] = (char)(fo_probe_byte(probe, resume->offset) & ((1U << kept_bits) - 1));
    size_t size = (kept_bits + 3 + 7) / 8;
    resume->splice_size = size + fo_put_bytes(resume->splice + size, FO_BYTES(FO_FLATE_FLUSH));
}

int fo_flate_resume(fo_probe *probe, const fo_flate_wrapper *wrapper, fo_resume *resume)
{
    const fo_text ending = FO_BYTES(FO_FLATE_FLUSH FO_FLATE_END);
    char tail[FO_CODEC_EDGE] = {0};
    if (probe->size > ending.size + wrapper->check_size)
        fo_probe_read_tail(probe, tail, ending.size + wrapper->check_size);
    fo_sum sum = wrapper->sum(tail + ending.size);
    /* An empty stream is inflated as well, to learn whether the whole file is empty. */
    if (sum.length > 0 && memcmp(tail, ending.data, ending.size) == 0) {
        *resume = (fo_resume){
            .offset = probe->size - wrapper->check_size - FO_BYTES(FO_FLATE_END).size,
            .sum = sum,
            .last_byte = FO_LAST_UNKNOWN,
        };
        return probe->code;
    }

    scan *s = fo_alloc(sizeof *s);
    if (!s)
        return fo_probe_out_of_memory(probe);
    scan_file(probe, s, wrapper->window_bits);
    reopen(probe, s, resume);
    sqlite3_free(s);
    return probe->code;
}
