/* Carrying out one step of a journal. It allocates nothing, so any thread may do it. */
#ifndef FANOUT_COMMIT_STEP_H
#define FANOUT_COMMIT_STEP_H

#include "commit/journal.h"
#include "commit/site.h"

typedef struct fo_scene {
    const fo_site *site;
    const fo_journal *journal;
    int stage;      /* negative if the staging directory has gone */
    bool sync_each; /* file and directory; otherwise the file system at once, or not at all */
    bool marked;    /* an earlier run got as far as a marker */
} fo_scene;

/* A negated errno. What it changes under dir, but for a new file, is the caller's to sync. */
int fo_step_carry_out(const fo_scene *scene, const fo_step *step);

/* Syncs a file or directory under dir, if it is still there. */
int fo_step_sync(const fo_scene *scene, fo_text path);

#endif
