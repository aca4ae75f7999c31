/* Taking a directory's lock, which includes settling what its last holder left undone. */
#ifndef FANOUT_COMMIT_RECOVER_H
#define FANOUT_COMMIT_RECOVER_H

#include "commit/journal.h"
#include "commit/site.h"

typedef enum fo_verdict { FO_VERDICT_UNKNOWN, FO_VERDICT_COMMIT, FO_VERDICT_ROLLBACK } fo_verdict;

/* What recovery needs from the connection that it runs on. */
typedef struct fo_host {
    void *context;
    /*
     * Learns whether a prepared commit happened. If it cannot be known, the verdict says so and
     * `error` says why. After SQLITE_BUSY it is asked again, with the lock released in between.
     */
    int (*judge)(void *context, const fo_journal *journal, fo_verdict *verdict, fo_error *error);
    /* Called while waiting, with the time so far. Its failure ends the wait. */
    int (*may_wait)(void *context, uint64_t microseconds, fo_error *error);
} fo_host;

typedef struct fo_recovery {
    fo_verdict ruling; /* in: the user's word, for an outcome that cannot be learnt */
    const char *job;   /* in: a job's directory name, or NULL */

    fo_verdict done;  /* out: what became of a journal, or FO_VERDICT_UNKNOWN if there was none */
    bool job_done;    /* out: that journal was the commit of `job` */
    size_t job_files; /* out: and published this many files */
} fo_recovery;

/*
 * Locks the site, finishes or discards any journal, and sweeps dead staging but `own_stage`.
 * It leaves the site locked only if it succeeds. SQLITE_NOTFOUND: _temporary has gone.
 */
int fo_recover_and_lock(fo_site *site, const char *own_stage, const fo_host *host,
                        fo_recovery *recovery, fo_error *error);

/* The same for a site that need not exist: then it succeeds, and the site is not locked. */
int fo_recover_if_needed(fo_site *site, const fo_host *host, fo_recovery *recovery,
                         fo_error *error);

#endif
