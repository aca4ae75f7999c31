/* Strict UTF-8: no overlong forms, no surrogates, nothing past U+10FFFF. */
#ifndef FANOUT_BASE_UTF8_H
#define FANOUT_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Decodes the first character of `size` bytes, not 0. Returns its length, or 0 if invalid. */
size_t fo_utf8_decode(const char *text, size_t size, uint32_t *character);

bool fo_utf8_valid(const char *text, size_t size);

#endif
