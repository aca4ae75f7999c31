#include "base/record.h"

#include <zlib.h>

#define CHECK_SIZE 4

static void check_of(fo_text bytes, char check[CHECK_SIZE])
{
    unsigned long crc = crc32_z(0, (const Bytef *)bytes.data, bytes.size);
    for (int i = 0; i < CHECK_SIZE; i++)
        check[i] = (char)(crc >> (8 * i));
}

void fo_record_begin(fo_buffer *record, const char *kind, uint64_t version)
{
    fo_buffer_clear(record);
    fo_record_text(record, fo_text_of(kind));
    fo_record_number(record, version);
}

void fo_record_number(fo_buffer *record, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        fo_buffer_add_byte(record, (char)(number | 0x80));
    fo_buffer_add_byte(record, (char)number);
}

void fo_record_text(fo_buffer *record, fo_text text)
{
    fo_record_number(record, text.size);
    fo_buffer_add_text(record, text);
    fo_buffer_add_byte(record, '\0');
}

void fo_record_end(fo_buffer *record)
{
    char check[CHECK_SIZE];
    check_of(fo_buffer_text(record), check);
    fo_buffer_add(record, check, sizeof check);
}

int fo_fail_damaged(fo_error *error, const char *kind)
{
    return fo_fail(error, SQLITE_ERROR, "the %s is damaged", kind);
}

int fo_reader_open(fo_reader *reader, fo_text record, const char *kind, uint64_t version,
                   fo_error *error)
{
    *reader = (fo_reader){.failed = true};
    if (record.size < CHECK_SIZE)
        return fo_fail_damaged(error, kind);
    record.size -= CHECK_SIZE;
    char check[CHECK_SIZE];
    check_of(record, check);
    *reader = (fo_reader){record, memcmp(check, record.data + record.size, CHECK_SIZE) != 0};
    if (strcmp(fo_reader_string(reader), kind) != 0)
        return fo_fail_damaged(error, kind);
    uint64_t found = fo_reader_number(reader, UINT32_MAX);
    if (found <= version)
        return found == version ? SQLITE_OK : fo_fail_damaged(error, kind);
    return fo_fail(error, SQLITE_FORMAT, "the %s has version %u, which needs a newer sqlite-fanout",
                   kind, (unsigned)found);
}

uint64_t fo_reader_number(fo_reader *reader, uint64_t most)
{
    uint64_t number = 0;
    for (int shift = 0; !reader->failed && shift < 64 && reader->rest.size > 0; shift += 7) {
        unsigned char byte = (unsigned char)*reader->rest.data++;
        reader->rest.size--;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80 && number <= most)
            return number;
        reader->failed = byte < 0x80;
    }
    reader->failed = true;
    return 0;
}

fo_text fo_reader_text(fo_reader *reader)
{
    size_t size = (size_t)fo_reader_number(reader, reader->rest.size);
    fo_text text = {reader->rest.data, size};
    if (reader->failed || size >= reader->rest.size || text.data[size] != '\0') {
        reader->failed = true;
        return fo_text_of("");
    }
    reader->rest.data += size + 1;
    reader->rest.size -= size + 1;
    return text;
}

const char *fo_reader_string(fo_reader *reader)
{
    fo_text text = fo_reader_text(reader);
    if (strlen(text.data) == text.size)
        return text.data;
    reader->failed = true;
    return "";
}
