/*
 * Sixteen bytes at a time: SSE2, which every x86-64 has, or else two 64-bit words.
 * -DFANOUT_PORTABLE selects the words on any CPU.
 *
 * A comparison gives marks. Marks can be joined, and asked whether there are any; which byte they
 * stand at is not defined.
 */
#ifndef FANOUT_FORMAT_VECTOR_H
#define FANOUT_FORMAT_VECTOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define FO_VECTOR_SIZE ((size_t)16)

/* For functions whose constant arguments must fold away. */
#define FO_ALWAYS_INLINE static inline __attribute__((always_inline))

#if defined(__SSE2__) && !defined(FANOUT_PORTABLE)

#include <emmintrin.h>

typedef __m128i fo_vector;
typedef __m128i fo_marks;

static inline fo_vector fo_vector_of_words(uint64_t first, uint64_t second)
{
    return _mm_set_epi64x((long long)second, (long long)first);
}

static inline fo_marks fo_mark_equal(fo_vector bytes, fo_vector wanted)
{
    return _mm_cmpeq_epi8(bytes, wanted);
}

static inline fo_marks fo_mark_control(fo_vector bytes)
{
    return _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1F)), bytes);
}

static inline fo_marks fo_mark_control_or_high(fo_vector bytes)
{
    return _mm_cmplt_epi8(bytes, _mm_set1_epi8(0x20));
}

static inline fo_marks fo_marks_join(fo_marks a, fo_marks b)
{
    return _mm_or_si128(a, b);
}

static inline bool fo_marks_any(fo_marks marks)
{
    return _mm_movemask_epi8(marks) != 0;
}

#else

typedef struct fo_vector {
    uint64_t first;
    uint64_t second;
} fo_vector;

/* A mark is the top bit of a byte; the other bits mean nothing. */
typedef uint64_t fo_marks;

static inline fo_vector fo_vector_of_words(uint64_t first, uint64_t second)
{
    return (fo_vector){first, second};
}

/* Subtracting `limit`, at most 0x80, borrows from a byte just when one is smaller. */
static inline fo_marks fo_mark_below(uint64_t word, uint64_t limit)
{
    return (word - limit * 0x0101010101010101) & ~word;
}

static inline fo_marks fo_mark_equal(fo_vector bytes, fo_vector wanted)
{
    return fo_mark_below(bytes.first ^ wanted.first, 1) |
           fo_mark_below(bytes.second ^ wanted.second, 1);
}

static inline fo_marks fo_mark_control(fo_vector bytes)
{
    return fo_mark_below(bytes.first, 0x20) | fo_mark_below(bytes.second, 0x20);
}

static inline fo_marks fo_mark_control_or_high(fo_vector bytes)
{
    return fo_mark_control(bytes) | bytes.first | bytes.second;
}

static inline fo_marks fo_marks_join(fo_marks a, fo_marks b)
{
    return a | b;
}

static inline bool fo_marks_any(fo_marks marks)
{
    return (marks & 0x8080808080808080) != 0;
}

#endif

static inline fo_vector fo_vector_load(const char *from)
{
    fo_vector bytes;
    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

static inline void fo_vector_store(char *to, fo_vector bytes)
{
    memcpy(to, &bytes, sizeof bytes);
}

static inline fo_marks fo_mark_byte(fo_vector bytes, unsigned char wanted)
{
    uint64_t word = wanted * UINT64_C(0x0101010101010101);
    return fo_mark_equal(bytes, fo_vector_of_words(word, word));
}

/*
 * Copies 1 to 15 bytes with loads that overlap rather than stray. Returns a vector that holds each
 * of them, and no other, in some order.
 */
FO_ALWAYS_INLINE fo_vector fo_vector_copy_short(char *to, const char *from, size_t size)
{
    if (size >= 8) {
        uint64_t head;
        uint64_t tail;
        memcpy(&head, from, 8);
        memcpy(&tail, from + size - 8, 8);
        memcpy(to, &head, 8);
        memcpy(to + size - 8, &tail, 8);
        return fo_vector_of_words(head, tail);
    }
    uint32_t head;
    uint32_t tail;
    if (size >= 4) {
        memcpy(&head, from, 4);
        memcpy(&tail, from + size - 4, 4);
        memcpy(to, &head, 4);
        memcpy(to + size - 4, &tail, 4);
    } else {
        const unsigned char bytes[] = {from[0], from[size / 2], from[size - 1]};
        memcpy(to, &bytes[0], 1);
        memcpy(to + size / 2, &bytes[1], 1);
        memcpy(to + size - 1, &bytes[2], 1);
        head = tail = bytes[0] * 0x01010000U | bytes[1] * 0x100U | bytes[2];
    }
    uint64_t word = (uint64_t)head << 32 | tail;
    return fo_vector_of_words(word, word);
}

#endif
