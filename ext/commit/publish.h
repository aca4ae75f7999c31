/* Carries out a decided journal. A commit and the recovery of one are both this. */
#ifndef FANOUT_COMMIT_PUBLISH_H
#define FANOUT_COMMIT_PUBLISH_H

#include "commit/journal.h"
#include "commit/site.h"

/*
 * Needs the site's lock, and the journal in place as `decided`, which it removes when done. It
 * leaves the staging directory. After a failure it can be called again.
 */
int fo_publish(const fo_site *site, const fo_journal *journal, size_t threads, fo_error *error);

#endif
