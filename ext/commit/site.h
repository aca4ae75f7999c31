/*
 * An output directory, its _temporary, and the lock by which commits take turns.
 *
 *     dir/_temporary/lock          held from a commit's plan to its end
 *                    prepared      the journal of a commit that waits for its database
 *                    decided       the journal of a commit that must be finished
 *                    fanout-<id>/  one writer's staging (stage.h)
 *                    job-<name>/   the tasks of an unfinished job (task.h)
 *
 * Whoever leaves last removes _temporary, so it can vanish at any time until it holds something
 * of ours. Other programs' entries in it are left alone.
 */
#ifndef FANOUT_COMMIT_SITE_H
#define FANOUT_COMMIT_SITE_H

#include "base/buffer.h"
#include "base/error.h"

#define FO_PREPARED "prepared"
#define FO_DECIDED "decided"

/* How often to start again after others removed what we had just made or opened. */
#define FO_RACE_TRIES 100

typedef struct fo_site {
    const char *dir; /* absolute; borrowed */
    int root;        /* descriptors, negative when closed */
    int temporary;
    int lock;
    size_t made;   /* the length of the shortest prefix of `dir` that we made, or 0 */
    bool unsynced; /* those directories may not be durable yet */
} fo_site;

void fo_site_init(fo_site *site, const char *dir);

/* Makes and opens dir and _temporary. The caller tries again after -ENOENT. A negated errno. */
int fo_site_make(fo_site *site, bool sync);

/* Makes durable the directories that we made, unless that has been done. A negated errno. */
int fo_site_sync_made(fo_site *site);

/* Opens them if they are there. `temporary` stays closed if not. */
int fo_site_find(fo_site *site, fo_error *error);

/* Takes the lock, or returns SQLITE_BUSY at once. SQLITE_NOTFOUND: _temporary has gone. */
int fo_site_lock(fo_site *site, fo_error *error);
void fo_site_unlock(fo_site *site);

/* Unlocks, and closes _temporary and removes it if it is empty. */
void fo_site_leave(fo_site *site);

/* Closes dir as well. Harmless on a closed site. */
void fo_site_close(fo_site *site);

/* After the close, removes the empty directories that we made. True if it removed any. */
bool fo_site_unmake(const fo_site *site);

/* Reports a failed system call on `path`, which is relative to dir: "cannot <verb> <path>". */
int fo_site_fail(const fo_site *site, fo_error *error, int status, const char *verb,
                 const char *path);

/* Locks a file that its holder removes before unlocking. A descriptor, or -EAGAIN, or an error. */
int fo_lock_file(int dir, const char *name);
void fo_unlock_file(int dir, const char *name, int *fd);

#endif
