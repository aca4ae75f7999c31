/*
 * One transaction's commit to one directory.
 *
 *     STAGING --lock--> LOCKED --(steps), prepare--> PREPARED --decide--> DECIDED --publish--> DONE
 *
 * STAGING   Files are being written under the stage. A crash leaves only litter.
 * LOCKED    Earlier commits are settled, and the caller adds its steps to `journal`.
 * PREPARED  The journal and all it names are durable. If a database takes part, the journal is in
 *           place, and the database's commit decides. If not, nobody else can see it yet.
 * DECIDED   The commit will happen even if we die.
 *
 * Until it is published, fo_commit_retract takes a commit back to STAGING, to be tried again.
 * fo_commit_close ends it in any state, and rolls back one that was not published.
 */
#ifndef FANOUT_COMMIT_COMMIT_H
#define FANOUT_COMMIT_COMMIT_H

#include "commit/recover.h"
#include "commit/stage.h"

typedef enum fo_commit_state {
    FO_COMMIT_STAGING,
    FO_COMMIT_LOCKED,
    FO_COMMIT_PLANNED, /* the journal is whole, and preparing it has not succeeded */
    FO_COMMIT_PREPARED,
    FO_COMMIT_DECIDED,
    FO_COMMIT_DONE,
    FO_COMMIT_PENDING /* the journal and the files stay for recovery */
} fo_commit_state;

typedef struct fo_commit {
    fo_stage stage;
    fo_commit_state state;
    fo_decision decision; /* set by the caller before it locks */
    fo_buffer journal;
    bool moves_stage; /* the steps take the staging directory away */
} fo_commit;

void fo_commit_init(fo_commit *commit, const char *dir);

int fo_commit_lock(fo_commit *commit, const fo_host *host, fo_recovery *recovery, fo_error *error);

/* Starts the journal. Steps follow. */
void fo_commit_begin(fo_commit *commit);

/* The staged files must be durable already. */
int fo_commit_prepare(fo_commit *commit, fo_error *error);

/* One rename, so that a failure leaves it undecided. Publishing does it if need be. */
int fo_commit_decide(fo_commit *commit, fo_error *error);

/* A failure leaves the commit pending, and the directory with no marker. */
int fo_commit_publish(fo_commit *commit, fo_error *error);

/* Leaves a prepared commit for recovery to settle. */
void fo_commit_abandon(fo_commit *commit);

/* Fails if the journal cannot be taken back; the commit can then only be closed. */
int fo_commit_retract(fo_commit *commit, fo_error *error);

void fo_commit_close(fo_commit *commit);

#endif
