#include "base/utf8.h"

#include <string.h>

/*
 * An automaton for Unicode's table of well-formed sequences. A state is a bit position, and a
 * byte's entry holds at that position the state that follows, so a step is one shift and mixed
 * scripts cost no mispredicted branches. Moves that are not listed lead to INVALID.
 */
enum {
    INVALID = 0,
    BETWEEN = 6,
    NEEDS_1 = 12,
    NEEDS_2 = 18,
    NEEDS_3 = 24,
    AFTER_E0 = 30,
    AFTER_ED = 36,
    AFTER_F0 = 42,
    AFTER_F4 = 48,
    STATE_MASK = 63
};

#define MOVE(from, to) ((uint64_t)(to) << (from))
#define LEAD(to) MOVE(BETWEEN, to)
#define TAIL (MOVE(NEEDS_1, BETWEEN) | MOVE(NEEDS_2, NEEDS_1) | MOVE(NEEDS_3, NEEDS_2))
#define X2(entry) entry, entry
#define X4(entry) X2(entry), X2(entry)
#define X8(entry) X4(entry), X4(entry)
#define X16(entry) X8(entry), X8(entry)
#define X32(entry) X16(entry), X16(entry)
#define X64(entry) X32(entry), X32(entry)

/* clang-format off */
static const uint64_t moves[256] = {
    [0x00] = X64(LEAD(BETWEEN)), X64(LEAD(BETWEEN)),
    [0x80] = X16(TAIL | MOVE(AFTER_ED, NEEDS_1) | MOVE(AFTER_F4, NEEDS_2)),
    [0x90] = X16(TAIL | MOVE(AFTER_ED, NEEDS_1) | MOVE(AFTER_F0, NEEDS_2)),
    [0xA0] = X32(TAIL | MOVE(AFTER_E0, NEEDS_1) | MOVE(AFTER_F0, NEEDS_2)),
    [0xC2] = X2(LEAD(NEEDS_1)), X4(LEAD(NEEDS_1)), X8(LEAD(NEEDS_1)), X16(LEAD(NEEDS_1)),
    [0xE0] = LEAD(AFTER_E0), X4(LEAD(NEEDS_2)), X8(LEAD(NEEDS_2)),
    [0xED] = LEAD(AFTER_ED), X2(LEAD(NEEDS_2)),
    [0xF0] = LEAD(AFTER_F0), LEAD(NEEDS_3), X2(LEAD(NEEDS_3)),
    [0xF4] = LEAD(AFTER_F4),
};
/* clang-format on */

/* Only the bits of STATE_MASK count, in the argument and the result. */
static inline uint64_t step(uint64_t state, char byte)
{
    return moves[(unsigned char)byte] >> (state & STATE_MASK);
}

size_t fo_utf8_decode(const char *text, size_t size, uint32_t *character)
{
    uint64_t state = BETWEEN;
    uint32_t bits = 0;
    for (size_t i = 0; i < size && state != INVALID; i++) {
        state = step(state, text[i]) & STATE_MASK;
        bits = i == 0 ? (unsigned char)text[i] : bits << 6 | (text[i] & 0x3F);
        if (state == BETWEEN) {
            /* Sequences of two, three and four bytes carry 11, 16 and 21 bits. */
            *character = i == 0 ? bits : bits & ((1U << (5 * i + 6)) - 1);
            return i + 1;
        }
    }
    return 0;
}

bool fo_utf8_valid(const char *text, size_t size)
{
    uint64_t state = BETWEEN;
    uint64_t words[2];
    for (; size >= sizeof words; text += sizeof words, size -= sizeof words) {
        memcpy(words, text, sizeof words);
        if (((words[0] | words[1]) & 0x8080808080808080) == 0) {
            /* One ASCII byte stands for any number of them. */
            state = step(state, text[0]);
            continue;
        }
#pragma GCC unroll 16
        for (size_t i = 0; i < sizeof words; i++)
            state = step(state, text[i]);
    }
    for (size_t i = 0; i < size; i++)
        state = step(state, text[i]);
    return (state & STATE_MASK) == BETWEEN;
}
