/* The powers of ten that number.c scales doubles by. */
#ifndef FANOUT_BASE_NUMBER_POWERS_H
#define FANOUT_BASE_NUMBER_POWERS_H

#include <stdint.h>

#define FO_LEAST_POWER (-292)
#define FO_GREATEST_POWER 324

typedef struct fo_uint128 {
    uint64_t high;
    uint64_t low;
} fo_uint128;

/*
 * Write 10^e as b * 2^r, with r whole and 2^125 <= b < 2^126. Entry e - FO_LEAST_POWER is then
 * floor(b) + 1. tests/c/test_number.c works out every entry again.
 */
extern const fo_uint128 fo_powers_of_ten[FO_GREATEST_POWER - FO_LEAST_POWER + 1];

#endif
