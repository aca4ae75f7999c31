#include "route/field.h"

#include "base/utf8.h"

static const char *find(fo_text text, fo_text separator)
{
    while (text.size >= separator.size) {
        const char *at = memchr(text.data, separator.data[0], text.size - separator.size + 1);
        if (!at || memcmp(at, separator.data, separator.size) == 0)
            return at;
        text = (fo_text){at + 1, text.size - (size_t)(at + 1 - text.data)};
    }
    return NULL;
}

bool fo_field_find(fo_text text, fo_text separator, int64_t n, fo_text *field)
{
    for (; n > 0; n--) {
        const char *end = find(text, separator);
        *field = (fo_text){text.data, end ? (size_t)(end - text.data) : text.size};
        if (n == 1 || !end)
            return n == 1;
        text = (fo_text){end + separator.size, text.size - field->size - separator.size};
    }
    return false;
}

/* The value of a decimal digit in any script that Java 17 knows below U+10000, or -1. */
static int digit_of(uint32_t character)
{
    static const uint16_t zeros[] = {
        0x0030, 0x0660, 0x06F0, 0x07C0, 0x0966, 0x09E6, 0x0A66, 0x0AE6, 0x0B66, 0x0BE6,
        0x0C66, 0x0CE6, 0x0D66, 0x0DE6, 0x0E50, 0x0ED0, 0x0F20, 0x1040, 0x1090, 0x17E0,
        0x1810, 0x1946, 0x19D0, 0x1A80, 0x1A90, 0x1B50, 0x1BB0, 0x1C40, 0x1C50, 0xA620,
        0xA8D0, 0xA900, 0xA9D0, 0xA9F0, 0xAA50, 0xABF0, 0xFF10,
    };
    for (size_t i = 0; i < FO_COUNT(zeros) && character >= zeros[i]; i++) {
        if (character - zeros[i] < 10)
            return (int)(character - zeros[i]);
    }
    return -1;
}

bool fo_field_is_long(fo_text text)
{
    bool negative = text.size > 0 && text.data[0] == '-';
    size_t at = negative || (text.size > 0 && text.data[0] == '+');
    uint64_t most = (uint64_t)INT64_MAX + negative;
    uint64_t value = 0;
    if (at == text.size)
        return false;
    while (at < text.size) {
        uint32_t character;
        size_t size = fo_utf8_decode(text.data + at, text.size - at, &character);
        int digit = size > 0 ? digit_of(character) : -1;
        if (digit < 0 || value > (most - (unsigned)digit) / 10)
            return false;
        value = value * 10 + (unsigned)digit;
        at += size;
    }
    return true;
}
