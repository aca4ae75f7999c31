#include "base/number.h"

#include <stdbool.h>
#include <string.h>

#include "base/number_powers.h"

#define E8 UINT64_C(100000000)
#define E16 (E8 * E8)

#if defined(__SIZEOF_INT128__) && !defined(FANOUT_PORTABLE)
static inline fo_uint128 multiply(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)a * b;
    return (fo_uint128){(uint64_t)(product >> 64), (uint64_t)product};
}
#else
static inline fo_uint128 multiply(uint64_t a, uint64_t b)
{
    uint64_t a_low = (uint32_t)a;
    uint64_t b_low = (uint32_t)b;
    uint64_t first = (a >> 32) * b_low + (a_low * b_low >> 32);
    uint64_t second = a_low * (b >> 32) + (uint32_t)first;
    return (fo_uint128){(a >> 32) * (b >> 32) + (first >> 32) + (second >> 32), a * b};
}
#endif

#define ONES(n)                                                                                    \
    (n), (n) + 0x10000, (n) + 0x20000, (n) + 0x30000, (n) + 0x40000, (n) + 0x50000, (n) + 0x60000, \
        (n) + 0x70000, (n) + 0x80000, (n) + 0x90000
#define TENS(n)                                                                                    \
    ONES(n), ONES((n) + 0x100), ONES((n) + 0x200), ONES((n) + 0x300), ONES((n) + 0x400),           \
        ONES((n) + 0x500), ONES((n) + 0x600), ONES((n) + 0x700), ONES((n) + 0x800),                \
        ONES((n) + 0x900)

/* Digits are kept one to a byte, the first in the lowest. These are those of 000 to 999. */
static const uint32_t three_digits[1000] = {TENS(0), TENS(1), TENS(2), TENS(3), TENS(4),
                                            TENS(5), TENS(6), TENS(7), TENS(8), TENS(9)};

/* The eight digits of a value below 10^8. */
static inline uint64_t split_digits(uint64_t value)
{
    uint32_t thousands = (uint32_t)value / 1000;
    uint32_t millions = (uint32_t)value / 1000000;
    return three_digits[millions] >> 8 | (uint64_t)three_digits[thousands - millions * 1000] << 16 |
           (uint64_t)three_digits[(uint32_t)value - thousands * 1000] << 40;
}

static inline char *put_digits(char *out, uint64_t digits)
{
    digits |= 0x3030303030303030;
    if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
        digits = __builtin_bswap64(digits);
    memcpy(out, &digits, sizeof digits);
    return out + sizeof digits;
}

/* How many of eight digits are left without their trailing zeros: at least one. */
static inline int significant_digits(uint64_t digits)
{
    return 8 - __builtin_clzll(digits | 1) / 8;
}

/* A value below 10^8, with no leading zeros and no branch on its length. */
static inline char *put_small(char *out, uint64_t value)
{
    uint64_t digits = split_digits(value);
    unsigned zero_bits = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) & 56;
    return put_digits(out, digits >> zero_bits) - zero_bits / 8;
}

char *fo_write_integer(char *out, int64_t value)
{
    if (__builtin_expect((uint64_t)value < E8, 1))
        return put_small(out, (uint64_t)value);
    *out = '-';
    out += value < 0;
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    if (rest < E8)
        return put_small(out, rest);
    if (rest < E16) {
        out = put_small(out, rest / E8);
    } else {
        out = put_small(out, rest / E16);
        out = put_digits(out, split_digits(rest / E8 % E8));
    }
    return put_digits(out, split_digits(rest % E8));
}

/* A double's magnitude is significand * 2^exponent; a decimal's is digits * 10^exponent. */
typedef struct binary {
    uint64_t significand;
    int exponent;
} binary;

typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

#define HIDDEN_BIT (UINT64_C(1) << 52)
#define LEAST_EXPONENT (-1074)

/* power * value / 2^128, made odd if it is not whole, which keeps comparisons with it exact. */
static inline uint64_t scale(fo_uint128 power, uint64_t value)
{
    /* The table's excess only reaches the lowest 64 bits, which are left out. */
    uint64_t carried = multiply(power.low, value).high;
    fo_uint128 product = multiply(power.high, value);
    uint64_t fraction = product.low + carried;
    return (product.high + (fraction < carried)) | (fraction != 0);
}

/*
 * The shortest decimal that reads back as a positive double, and of those the nearest, by
 * Giulietti's Schubfach method. The unit 10^k is chosen so that the numbers that round to the
 * double include at least one multiple of it and at most one multiple of ten units.
 */
static decimal shortest(binary value)
{
    /* Just below a power of two, doubles lie twice as close together. */
    bool lopsided = value.significand == HIDDEN_BIT && value.exponent > LEAST_EXPONENT;
    /* log10(2), log10(4/3) and log2(10) in fixed point; the shifts round down. */
    int k = (value.exponent * 315653 - (lopsided ? 131008 : 0)) >> 20;
    int shift = value.exponent + (-k * 1741647 >> 19) + 3;
    fo_uint128 power = fo_powers_of_ten[-k - FO_LEAST_POWER];

    /* In quarter units. Ties read back as the even neighbour, so an odd one loses its ends. */
    uint64_t quarters = value.significand * 4;
    uint64_t odd = value.significand & 1;
    uint64_t least = scale(power, (quarters - 2 + lopsided) << shift) + odd;
    uint64_t exact = scale(power, quarters << shift);
    uint64_t most = scale(power, (quarters + 2) << shift) - odd;

    uint64_t tens = most / 40 * 10;
    uint64_t below = exact / 4;
    bool above_is_nearer = exact % 4 + below % 2 > 2;
    bool up = (below * 4 < least) | (above_is_nearer & (below * 4 + 4 <= most));
    return (decimal){tens * 4 >= least ? tens : below + up, k};
}

/*
 * Writes a double from 2^-11 to 2^26 that has at most eight decimals, as prices and measurements
 * do; returns NULL for any other. Doubles there lie less than 10^-8 apart, so at most one multiple
 * of 10^-8 reads back as this one, and no decimal with more places can be shorter.
 */
static inline char *put_few_decimals(char *out, binary value)
{
    if (value.exponent < -63 || value.exponent > -27)
        return NULL;
    /* Fixed point, in units of 10^-8: `reach` is half the way to the next double. */
    int shift = 64 + value.exponent;
    fo_uint128 decimals = multiply(value.significand << shift, E8);
    uint64_t reach = E8 / 2 << shift;
    if (decimals.low + reach >= 2 * reach)
        return NULL;
    uint64_t digits = split_digits(decimals.high + (decimals.low >> 63));
    out = put_small(out, value.significand >> -value.exponent);
    *out++ = '.';
    put_digits(out, digits);
    return out + significant_digits(digits);
}

/* Writes 17 digits, and returns how many are left without the trailing zeros. */
static inline int put_17_digits(char *out, uint64_t value)
{
    uint64_t middle = split_digits(value / E8 % E8);
    uint64_t last = split_digits(value % E8);
    *out = (char)('0' + value / E16);
    put_digits(put_digits(out + 1, middle), last);
    if (last != 0)
        return 9 + significant_digits(last);
    return middle != 0 ? 1 + significant_digits(middle) : 1;
}

static char *put_exponent(char *out, int exponent)
{
    int magnitude = exponent < 0 ? -exponent : exponent;
    out[0] = 'e';
    out[1] = exponent < 0 ? '-' : '+';
    out[2] = (char)('0' + magnitude / 100);
    out += magnitude >= 100;
    put_digits(out + 2, three_digits[magnitude % 100] >> 8);
    return out + 4;
}

static char *put_decimal(char *out, decimal value)
{
    /* Only subnormals have fewer than 16 digits, so the loop's branch is predictable. */
    int lacks_one = value.digits < E16;
    uint64_t digits = value.digits * (uint64_t)(1 + 9 * lacks_one);
    int point = value.exponent + 17 - lacks_one; /* digits before the decimal point */
    for (; digits < E16; point--)
        digits *= 10;

    bool scientific = point < -3 || point > 16;
    if (!scientific && point <= 0) {
        put_digits(out, 0);
        out[1] = '.';
        out += 2 - point;
        return out + put_17_digits(out, digits);
    }
    int count = put_17_digits(out + 1, digits);
    if (scientific) {
        out[0] = out[1];
        out[1] = '.';
        return put_exponent(out + count + (count > 1), point - 1);
    }
    char whole[16];
    char fraction[16];
    memcpy(whole, out + 1, sizeof whole);
    memcpy(fraction, out + 1 + point, sizeof fraction);
    memcpy(out, whole, sizeof whole);
    memcpy(out + 1 + point, fraction, sizeof fraction);
    out[point] = '.';
    return out + 1 + (count > point ? count : point + 1);
}

static char *put_word(char *out, const char word[4])
{
    memcpy(out, word, 4);
    return out + 3;
}

char *fo_write_real(char *out, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t fraction = bits % HIDDEN_BIT;
    int biased = (int)(bits >> 52 & 0x7FF);
    binary magnitude = {HIDDEN_BIT | fraction, LEAST_EXPONENT - 1 + biased};

    *out = '-';
    out += bits >> 63;
    char *end = put_few_decimals(out, magnitude);
    if (end)
        return end;
    if (biased == 0x7FF)
        return put_word(out, fraction == 0 ? "Inf" : "NaN");
    if (biased == 0) {
        if (fraction == 0)
            return put_word(out, "0.0");
        magnitude = (binary){fraction, LEAST_EXPONENT};
    }
    return put_decimal(out, shortest(magnitude));
}
