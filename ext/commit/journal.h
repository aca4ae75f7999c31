/*
 * The commit journal, version 1: a record (base/record.h) that holds a header and then the steps
 * that turn staged files into published ones. Every step can be repeated, so to finish a commit
 * after a crash is to carry the journal out again from the top.
 */
#ifndef FANOUT_COMMIT_JOURNAL_H
#define FANOUT_COMMIT_JOURNAL_H

#include "base/record.h"

/* Who knows whether a prepared commit happened. The numbers are stored. */
typedef enum fo_arbiter {
    FO_ARBITER_NONE,   /* no database was changed: it happened once the journal is `decided` */
    FO_ARBITER_LEDGER, /* the database's fanout_ledger */
    FO_ARBITER_USER    /* a database was changed with ledger = off */
} fo_arbiter;

typedef struct fo_decision {
    fo_arbiter arbiter;
    const char *database; /* its absolute path, or empty */
    uint64_t identity;    /* of that file */
    uint64_t serial;      /* the commit's place in the ledger */
} fo_decision;

/* The numbers are stored. */
typedef enum fo_step_kind {
    FO_STEP_UNMARK,    /* removes the marker at `path` */
    FO_STEP_DIRECTORY, /* moves the source, an empty directory, to `path` */
    FO_STEP_CREATE,    /* moves the source to `path`, which must be free */
    FO_STEP_REPLACE,   /* moves the source over `path` */
    FO_STEP_APPEND,    /* copies part of the source to the end of `path` */
    FO_STEP_REMOVE,    /* removes `path`, and the directories that this leaves empty */
    FO_STEP_MARK,      /* moves the source to `path`, once all before it is durable */
    FO_STEP_TAKE_JOB,  /* moves _temporary/`path` into the staging directory, as FO_TAKEN_JOB */
    FO_STEP_FILE_TASK, /* moves the staging directory to _temporary/`path` */
    FO_STEP_COUNT
} fo_step_kind;

#define FO_TAKEN_JOB "job"

/* At `offset` in the target go `before`, `length` bytes from `start` in the source, and `after`. */
typedef struct fo_splice {
    uint64_t old_size;
    uint64_t offset;
    uint64_t start;
    uint64_t length;
    fo_text before;
    fo_text after;
    uint64_t patch_offset; /* as in fo_resume */
    unsigned char patch;
} fo_splice;

typedef struct fo_step {
    fo_step_kind kind;
    fo_text path;
    const char *folder; /* the source is this folder of the staging directory (NULL: its top) */
    uint32_t number;    /* and the file with this number */
    fo_splice splice;   /* for FO_STEP_APPEND */
} fo_step;

/* A journal that has been read. It points into the bytes. */
typedef struct fo_journal {
    const char *stage;
    bool sync;
    fo_decision decision;
    size_t step_count;
    size_t file_count; /* steps that write a file */
    const char *job;   /* the path of its FO_STEP_TAKE_JOB, or NULL */
    bool has_marker;
    uint32_t first_marker; /* the number of its source */
    fo_reader steps;
} fo_journal;

/* Writing: begin, any number of steps, and fo_record_end. */
void fo_journal_begin(fo_buffer *bytes, const char *stage, bool sync, const fo_decision *decision);
void fo_journal_add(fo_buffer *bytes, const fo_step *step);

/* Checks all of it. No path in a journal that passes can leave the directory. */
int fo_journal_read(fo_journal *journal, fo_text bytes, fo_error *error);

/* Takes the next step from a copy of journal->steps. False at the end. */
bool fo_journal_next(fo_reader *steps, fo_step *step);

#endif
