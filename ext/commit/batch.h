/* What one table hands to a commit: its staged files, what it has published before, its rules. */
#ifndef FANOUT_COMMIT_BATCH_H
#define FANOUT_COMMIT_BATCH_H

#include "base/map.h"
#include "codec/codec.h"

typedef enum fo_if_exists {
    FO_IF_EXISTS_ERROR,
    FO_IF_EXISTS_APPEND,
    FO_IF_EXISTS_REPLACE
} fo_if_exists;

typedef struct fo_policy {
    fo_if_exists if_exists;
    const char *prune;  /* a GLOB, or NULL */
    const char *marker; /* a path, or NULL */
} fo_policy;

/* What all files of one format and codec have in common. */
typedef struct fo_shape {
    const fo_codec *codec;
    fo_text header; /* plain */
    fo_text line_end;
    fo_text preamble; /* the codec's header, then `header` as chunks of its own */
    fo_sum header_sum;
} fo_shape;

/* A name that a table has routed to: the record of a map whose key is the path, maybe numbered. */
typedef struct fo_output {
    struct fo_file *file; /* where this transaction's next row goes, or NULL */
    const fo_shape *shape;
    uint64_t rows; /* published so far */
    uint64_t bytes;
    uint32_t next_part; /* of a numbered name that has been published */
    bool admitted;      /* this transaction has checked it against the directory */
    bool extends;       /* and found a file there that its rows would be added to */
    bool published;
    bool pending; /* the last commit that it was in could not be published */
    bool claimed; /* by the plan that is being made or carried out */
} fo_output;

/*
 * A staged file: the preamble, `stored` bytes of chunks, and the trailer. It is whole, so it can be
 * renamed into place; and its chunks can be copied to the end of another file. One with no rows
 * stands for an `always` name.
 */
typedef struct fo_file {
    fo_output *output;
    uint64_t rows;
    uint64_t stored;
    fo_sum sum;            /* of the rows */
    uint32_t number;       /* its name in the staging directory */
    uint32_t folder : 31;  /* 0, or 1 + the index in `folders` of the place below it */
    uint32_t unsynced : 1; /* a small append, which the plan is to carry in the journal */

    /* Set by the plan. */
    fo_output *target; /* the record of its final path, or NULL if it is not needed */
    uint64_t final_size;
} fo_file;

typedef struct fo_batch {
    fo_policy policy;
    fo_map *outputs;
    fo_file *const *files; /* the parts of a numbered name are in order */
    size_t count;
    const char *const *folders;
} fo_batch;

/* Writes the trailer that follows a staged file's chunks, and returns its size. */
size_t fo_file_trailer(const fo_shape *shape, fo_sum sum, char out[FO_CODEC_EDGE]);

/* Enters the files in `outputs` as published, by the last plan. Cannot fail. */
void fo_batch_record(const fo_batch *batch, bool pending);

/* Forgets the last plan. */
void fo_batch_unclaim(const fo_batch *batch);

#endif
