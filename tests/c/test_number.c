/* The number writers, against the C library's own conversions. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/number_powers.h"

static uint64_t next_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}

static double double_of(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static void check_integer(int64_t value)
{
    char ours[FO_NUMBER_ROOM];
    char theirs[FO_NUMBER_ROOM];
    *fo_write_integer(ours, value) = '\0';
    assert_true(snprintf(theirs, sizeof theirs, "%" PRId64, value) > 0);
    assert_string_equal(ours, theirs);
}

static void integers_match_snprintf(void **state)
{
    (void)state;
    check_integer(INT64_MIN);
    check_integer(INT64_MAX);
    for (uint64_t power = 1; power <= INT64_MAX; power *= 10) {
        for (int64_t step = -2; step <= 2; step++) {
            check_integer((int64_t)power + step);
            check_integer(step - (int64_t)power);
        }
    }
    /* Every group of three digits, at both ends of each place that it can have. */
    for (int64_t group = 0; group < 1000; group++) {
        for (int64_t place = 1; place <= 1000000; place *= 1000) {
            check_integer(group * place);
            check_integer(group * place + place - 1);
        }
    }
    uint64_t seed = 1;
    for (int i = 0; i < 500000; i++) {
        int64_t value = (int64_t)(next_random(&seed) >> (1 + i % 63));
        check_integer(i % 2 ? value : -value);
    }
}

static void reals_are_laid_out_like_python(void **state)
{
    (void)state;
    static const struct {
        double value;
        const char *text;
    } cases[] = {
        {0.0, "0.0"},
        {-0.0, "-0.0"},
        {3.0, "3.0"},
        {-123.456, "-123.456"},
        {0.1 + 0.2, "0.30000000000000004"},
        {0.001, "0.001"},
        {0.0001, "0.0001"},
        {0.00001, "1e-05"},
        {0.000015, "1.5e-05"},
        {0.00048828125, "0.00048828125"},
        {67108863.99999999, "67108863.99999999"},
        {67108864.0, "67108864.0"},
        {1e15, "1000000000000000.0"},
        {1234567890123456.5, "1234567890123456.5"},
        {9999999999999998.0, "9999999999999998.0"},
        {1e16, "1e+16"},
        {1e23, "1e+23"},
        {1e100, "1e+100"},
        {9223372036854775808.0, "9.223372036854776e+18"},
        {DBL_MAX, "1.7976931348623157e+308"},
        {-DBL_MIN, "-2.2250738585072014e-308"},
        {5e-324, "5e-324"},
        {1e-323, "1e-323"},
        {INFINITY, "Inf"},
        {-INFINITY, "-Inf"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        char text[FO_NUMBER_ROOM];
        *fo_write_real(text, cases[i].value) = '\0';
        assert_string_equal(text, cases[i].text);
    }
}

/* digits * 10^exponent, with no trailing zero in `digits`. */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

static decimal parse(const char *text)
{
    decimal result = {0, 0};
    for (bool fraction = false; *text && *text != 'e'; text++) {
        if (*text == '.') {
            fraction = true;
        } else {
            result.digits = result.digits * 10 + (uint64_t)(*text - '0');
            result.exponent -= fraction;
        }
    }
    if (*text)
        result.exponent += (int)strtol(text + 1, NULL, 10);
    for (; result.digits % 10 == 0; result.digits /= 10)
        result.exponent++;
    return result;
}

static bool reads_as(uint64_t digits, int exponent, double value)
{
    char text[2 * FO_NUMBER_ROOM];
    char *at = fo_write_integer(text, (int64_t)digits);
    *at++ = 'e';
    *fo_write_integer(at, exponent) = '\0';
    return strtod(text, NULL) == value;
}

/* Checks that a positive double reads back, and that neither neighbour with a digit less does. */
static decimal check_shortest(double value)
{
    char text[FO_NUMBER_ROOM];
    *fo_write_real(text, value) = '\0';
    if (strtod(text, NULL) != value)
        fail_msg("%a is written %s, which reads back as another", value, text);
    decimal ours = parse(text);
    if (ours.digits >= 10 && (reads_as(ours.digits / 10, ours.exponent + 1, value) ||
                              reads_as(ours.digits / 10 + 1, ours.exponent + 1, value)))
        fail_msg("%a is written %s, which is not the shortest", value, text);
    return ours;
}

/* Also checks that no decimal of the same length that reads back is nearer. */
static void check_nearest(double value)
{
    decimal ours = check_shortest(value);
    int places = 0;
    for (uint64_t rest = ours.digits; rest >= 10; rest /= 10)
        places++;
    char text[FO_NUMBER_ROOM];
    assert_true(snprintf(text, sizeof text, "%.*e", places, value) > 0);
    if (strtod(text, NULL) == value) {
        assert_int_equal(ours.digits, parse(text).digits);
        assert_int_equal(ours.exponent, parse(text).exponent);
    }
}

static void check_around(double value)
{
    for (uint64_t bits = bits_of(value) - 2; bits <= bits_of(value) + 2; bits++)
        check_nearest(double_of(bits));
}

static void reals_at_the_edges_are_shortest_and_nearest(void **state)
{
    (void)state;
    for (uint64_t bits = 1; bits < 2000; bits++)
        check_nearest(double_of(bits));
    for (uint64_t exponent = 1; exponent < 0x7FF; exponent++)
        check_around(double_of(exponent << 52));
    for (int exponent = -322; exponent <= 308; exponent++) {
        char text[FO_NUMBER_ROOM];
        assert_true(snprintf(text, sizeof text, "1e%d", exponent) > 0);
        check_around(strtod(text, NULL));
    }
}

static void random_reals_are_shortest(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 200000; i++)
        check_nearest(double_of(1 + next_random(&seed) % bits_of(DBL_MAX)));
    /* Between 2^-20 and 2^60, where the layouts change and data tends to be. */
    for (int i = 0; i < 1000000; i++)
        check_shortest(double_of(bits_of(0x1p-20) + next_random(&seed) % (UINT64_C(80) << 52)));
}

static void reals_with_few_decimals_and_their_neighbours_are_shortest(void **state)
{
    (void)state;
    static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10};
    uint64_t seed = 3;
    for (int i = 0; i < 400000; i++) {
        double value = (double)(1 + (next_random(&seed) >> (10 + i % 50))) / scales[i % 11];
        check_shortest(double_of(bits_of(value) - 1));
        check_shortest(value);
        check_shortest(double_of(bits_of(value) + 1));
    }
}

/* Enough 32-bit limbs, lowest first, for 10^324 * 2^128 and for 126 bits of 2^n / 10^292. */
enum { LIMBS = 40 };

static void multiply_by_ten(uint32_t *limbs)
{
    uint64_t carry = 0;
    for (int i = 0; i < LIMBS; i++) {
        carry += (uint64_t)limbs[i] * 10;
        limbs[i] = (uint32_t)carry;
        carry >>= 32;
    }
}

static void divide_by_ten(uint32_t *limbs)
{
    uint64_t rest = 0;
    for (int i = LIMBS - 1; i >= 0; i--) {
        rest = rest << 32 | limbs[i];
        limbs[i] = (uint32_t)(rest / 10);
        rest %= 10;
    }
}

static void check_power(int exponent, const uint32_t *limbs)
{
    fo_uint128 top = {0, 0};
    for (int bit = LIMBS * 32 - 1; bit >= 0 && top.high >> 61 == 0; bit--) {
        top.high = top.high << 1 | top.low >> 63;
        top.low = top.low << 1 | (limbs[bit / 32] >> bit % 32 & 1);
    }
    fo_uint128 entry = fo_powers_of_ten[exponent - FO_LEAST_POWER];
    assert_int_equal(entry.low, top.low + 1);
    assert_int_equal(entry.high, top.high + (entry.low == 0));
}

static void powers_of_ten_match_their_definition(void **state)
{
    (void)state;
    uint32_t rising[LIMBS] = {[4] = 1};
    for (int exponent = 0; exponent <= FO_GREATEST_POWER; exponent++) {
        check_power(exponent, rising);
        multiply_by_ten(rising);
    }
    uint32_t falling[LIMBS] = {[LIMBS - 1] = 1};
    for (int exponent = 0; exponent >= FO_LEAST_POWER; exponent--) {
        check_power(exponent, falling);
        divide_by_ten(falling);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_match_snprintf),
        cmocka_unit_test(reals_are_laid_out_like_python),
        cmocka_unit_test(reals_at_the_edges_are_shortest_and_nearest),
        cmocka_unit_test(random_reals_are_shortest),
        cmocka_unit_test(reals_with_few_decimals_and_their_neighbours_are_shortest),
        cmocka_unit_test(powers_of_ten_match_their_definition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
