/*
 * One transaction's staging: a private directory, _temporary/fanout-<id>, of files named by number.
 * Its owner holds a lock on the file `alive` in it, which is how others tell the living from the
 * dead on any machine. Nothing is made on disk until fo_stage_open.
 */
#ifndef FANOUT_COMMIT_STAGE_H
#define FANOUT_COMMIT_STAGE_H

#include <stdint.h>

#include "commit/site.h"

#define FO_STAGE_NAME_SIZE 40
#define FO_FILE_NAME_SIZE 12

/* From this many files on, one sync of the file system is cheaper than one of each file. */
#define FO_MANY_FILES 64

/* A write of this many bytes is sent on its way to the disk at once, ahead of the sync. */
#define FO_WORTH_WRITING_BACK 32768

typedef struct fo_stage {
    fo_site site;
    char name[FO_STAGE_NAME_SIZE]; /* empty until opened */
    int fd;
    int alive;
    size_t threads;             /* that may help to publish and to clean up */
    _Atomic uint32_t next_file; /* tables that share the stage may each be on a thread */
    bool sync;                  /* whether the commit is to survive a power loss */
} fo_stage;

void fo_stage_init(fo_stage *stage, const char *dir);

/* Makes the directories, unless that has been done. */
int fo_stage_open(fo_stage *stage, fo_error *error);

/* Closes the stage and its site. With `keep`, the staged files stay for a journal to use. */
void fo_stage_close(fo_stage *stage, bool keep);

/* The name of the staged file with this number. Numbers are taken from `next_file`. */
const char *fo_stage_file_name(uint32_t number, char name[FO_FILE_NAME_SIZE]);

/* Whether `count` files are best made durable by fo_stage_sync_all, and not one by one. */
bool fo_stage_syncs_at_once(const fo_stage *stage, size_t count);
int fo_stage_sync_all(const fo_stage *stage, fo_error *error);

/* Whether the file system takes names that differ in case for the same name. */
int fo_stage_folds_case(const fo_stage *stage, bool *folds, fo_error *error);

bool fo_stage_name_is_valid(const char *name);

/* Removes dead writers' staging, as far as it can. Needs the site's lock, and no journal. */
void fo_stage_sweep(const fo_site *site, const char *own_name);

#endif
