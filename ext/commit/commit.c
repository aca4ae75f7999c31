#include "commit/commit.h"

#include <errno.h>

#include "base/io.h"
#include "base/path.h"
#include "commit/append.h"
#include "commit/publish.h"
#include "commit/tree.h"

/* The journal is written in staging and renamed into place, so it is never seen in part. */
#define DRAFT "journal"

void fo_commit_init(fo_commit *commit, const char *dir)
{
    *commit = (fo_commit){.state = FO_COMMIT_STAGING};
    fo_stage_init(&commit->stage, dir);
}

int fo_commit_lock(fo_commit *commit, const fo_host *host, fo_recovery *recovery, fo_error *error)
{
    fo_stage *stage = &commit->stage;
    int code = fo_stage_open(stage, error);
    if (code == SQLITE_OK)
        code = fo_recover_and_lock(&stage->site, stage->name, host, recovery, error);
    if (code == SQLITE_OK)
        commit->state = FO_COMMIT_LOCKED;
    return code == SQLITE_NOTFOUND ? error->code : code;
}

void fo_commit_begin(fo_commit *commit)
{
    fo_journal_begin(&commit->journal, commit->stage.name, commit->stage.sync, &commit->decision);
}

static bool has_database(const fo_commit *commit)
{
    return commit->decision.arbiter != FO_ARBITER_NONE;
}

int fo_commit_prepare(fo_commit *commit, fo_error *error)
{
    fo_stage *stage = &commit->stage;
    fo_site *site = &stage->site;
    fo_record_end(&commit->journal);
    commit->state = FO_COMMIT_PLANNED;
    if (commit->journal.failed)
        return fo_fail_memory(error);
    int status = fo_io_store(stage->fd, DRAFT, fo_buffer_text(&commit->journal), stage->sync);
    if (status == 0 && stage->sync)
        status = fo_io_sync(stage->fd);
    if (status == 0 && stage->sync)
        status = fo_io_sync(site->root);
    if (status == 0 && stage->sync)
        status = fo_site_sync_made(site);
    if (status == 0 && has_database(commit))
        status = fo_sys_rename(stage->fd, DRAFT, site->temporary, FO_PREPARED);
    if (status == 0)
        commit->state = FO_COMMIT_PREPARED;
    if (status == 0 && has_database(commit) && stage->sync)
        status = fo_io_sync(site->temporary);
    return status == 0 ? SQLITE_OK
                       : fo_site_fail(site, error, status, "write the journal in", FO_TEMPORARY);
}

int fo_commit_decide(fo_commit *commit, fo_error *error)
{
    if (commit->state == FO_COMMIT_DECIDED)
        return SQLITE_OK;
    const fo_site *site = &commit->stage.site;
    int status = has_database(commit)
                     ? fo_sys_rename(site->temporary, FO_PREPARED, site->temporary, FO_DECIDED)
                     : fo_sys_rename(commit->stage.fd, DRAFT, site->temporary, FO_DECIDED);
    if (status != 0)
        return fo_site_fail(site, error, status, "make", FO_TEMPORARY "/" FO_DECIDED);
    commit->state = FO_COMMIT_DECIDED;
    return SQLITE_OK;
}

typedef void undo_step(int dir, const char *name, const fo_step *step);

/* Does what it can for each step of one kind. It is clean-up after a failure, so it reports none.
 */
static void undo_steps(const fo_commit *commit, fo_step_kind kind, undo_step *undo)
{
    fo_journal journal;
    fo_error unused;
    if (fo_journal_read(&journal, fo_buffer_text(&commit->journal), &unused) != SQLITE_OK)
        return;
    fo_tree tree;
    fo_tree_init(&tree, &commit->stage.site, commit->stage.site.root);
    fo_step step;
    while (fo_journal_next(&journal.steps, &step)) {
        int dir = step.kind == kind ? fo_tree_open(&tree, fo_path_parent(step.path)) : -1;
        if (dir >= 0)
            undo(dir, fo_path_leaf(step.path), &step);
    }
    fo_tree_close(&tree);
}

static void remove_marker(int dir, const char *name, const fo_step *step)
{
    (void)step;
    fo_sys_unlink(dir, name);
}

static void cancel_append(int dir, const char *name, const fo_step *step)
{
    fo_append_cancel(dir, name, &step->splice);
}

int fo_commit_publish(fo_commit *commit, fo_error *error)
{
    fo_journal journal;
    int code = fo_commit_decide(commit, error);
    if (code == SQLITE_OK)
        code = fo_journal_read(&journal, fo_buffer_text(&commit->journal), error);
    if (code == SQLITE_OK)
        code = fo_publish(&commit->stage.site, &journal, commit->stage.threads, error);
    /* An old marker would pass the old files off as those of a COMMIT that has returned. */
    if (code != SQLITE_OK)
        undo_steps(commit, FO_STEP_MARK, remove_marker);
    commit->state = code == SQLITE_OK ? FO_COMMIT_DONE : FO_COMMIT_PENDING;
    return code;
}

void fo_commit_abandon(fo_commit *commit)
{
    commit->state = FO_COMMIT_PENDING;
}

static int withdraw_journal(const fo_commit *commit)
{
    int temporary = commit->stage.site.temporary;
    const char *name = commit->state == FO_COMMIT_DECIDED ? FO_DECIDED : FO_PREPARED;
    /* Two ways, because a journal that stays could publish what was rolled back. */
    int status = fo_sys_unlink(temporary, name);
    if (status != 0)
        status = fo_sys_rename(temporary, name, commit->stage.fd, DRAFT);
    if (status == 0 && commit->stage.sync)
        fo_io_sync(temporary);
    return status;
}

int fo_commit_retract(fo_commit *commit, fo_error *error)
{
    if (commit->state == FO_COMMIT_STAGING)
        return SQLITE_OK;
    fo_site *site = &commit->stage.site;
    if (commit->state == FO_COMMIT_DECIDED ||
        (commit->state == FO_COMMIT_PREPARED && has_database(commit))) {
        int status = withdraw_journal(commit);
        if (status != 0)
            return fo_site_fail(site, error, status, "take back the journal in", FO_TEMPORARY);
    }
    if (commit->state == FO_COMMIT_LOCKED)
        fo_record_end(&commit->journal);
    undo_steps(commit, FO_STEP_APPEND, cancel_append);
    fo_buffer_free(&commit->journal);
    fo_site_unlock(site);
    commit->state = FO_COMMIT_STAGING;
    commit->moves_stage = false;
    return SQLITE_OK;
}

void fo_commit_close(fo_commit *commit)
{
    /* A journal that stays must find all of its files, or it would publish some of them. */
    fo_error error;
    bool keep = commit->state == FO_COMMIT_PENDING ||
                (commit->state == FO_COMMIT_DONE && commit->moves_stage);
    if (commit->state < FO_COMMIT_DONE && fo_commit_retract(commit, &error) != SQLITE_OK) {
        sqlite3_log(error.code, "fanout: %s", error.text);
        keep = true;
    }
    if (commit->state >= FO_COMMIT_DONE)
        commit->stage.site.made = 0;
    fo_site_unlock(&commit->stage.site);
    fo_stage_close(&commit->stage, keep);
    fo_buffer_free(&commit->journal);
}
