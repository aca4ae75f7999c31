/*
 * The encoding of all that we store: the journal, a task's manifest and the ledger.
 *
 * A record is its kind (a text), its version (a number), its fields, and the CRC-32 of all that in
 * four little-endian bytes. A number is unsigned LEB128. A text is its length, its bytes and a NUL.
 *
 * What is read is untrusted. A reader that meets anything malformed sets `failed` and from then on
 * gives zeros and empty texts, so a run of reads needs one check.
 */
#ifndef FANOUT_BASE_RECORD_H
#define FANOUT_BASE_RECORD_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

void fo_record_begin(fo_buffer *record, const char *kind, uint64_t version);
void fo_record_number(fo_buffer *record, uint64_t number);
void fo_record_text(fo_buffer *record, fo_text text);
void fo_record_end(fo_buffer *record);

typedef struct fo_reader {
    fo_text rest;
    bool failed;
} fo_reader;

/* Checks the kind, version and checksum, and points `reader` at the first field. */
int fo_reader_open(fo_reader *reader, fo_text record, const char *kind, uint64_t version,
                   fo_error *error);
uint64_t fo_reader_number(fo_reader *reader, uint64_t most);
fo_text fo_reader_text(fo_reader *reader);
/* A text with no NUL inside it. */
const char *fo_reader_string(fo_reader *reader);

/* The failure for a record of this kind whose reader has failed. */
int fo_fail_damaged(fo_error *error, const char *kind);

#endif
