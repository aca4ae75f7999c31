#include "commit/recover.h"

#include <errno.h>

#include "base/io.h"
#include "base/path.h"
#include "commit/publish.h"
#include "commit/stage.h"

#define FIRST_PAUSE 100 /* microseconds */
#define LONGEST_PAUSE 2000

/* Once the journal is durably gone, the sweep takes its staging for a dead writer's. */
static int discard(const fo_site *site, const char *name, fo_recovery *recovery, fo_error *error)
{
    int status = fo_io_remove(site->temporary, name);
    if (status == 0)
        status = fo_io_sync(site->temporary);
    if (status != 0)
        return fo_site_fail(site, error, status, "discard the journal in", FO_TEMPORARY);
    recovery->done = FO_VERDICT_ROLLBACK;
    return SQLITE_OK;
}

static int finish(const fo_site *site, const fo_journal *journal, fo_recovery *recovery,
                  fo_error *error)
{
    if (fo_publish(site, journal, 0, error) != SQLITE_OK)
        return fo_error_context(error, "an earlier commit cannot be finished");
    recovery->done = FO_VERDICT_COMMIT;
    recovery->job_done = recovery->job && journal->job && strcmp(recovery->job, journal->job) == 0;
    recovery->job_files = journal->file_count;
    return SQLITE_OK;
}

static int fail_in_doubt(const fo_site *site, fo_error *error)
{
    fo_error reason = *error;
    return fo_fail(error, SQLITE_ERROR,
                   "an earlier commit was cut short and its outcome is unknown, because %s; "
                   "publish its files with SELECT fanout_recover(%Q, 'commit') or discard them "
                   "with SELECT fanout_recover(%Q, 'rollback')",
                   reason.text, site->dir, site->dir);
}

static int settle_prepared(const fo_site *site, const fo_host *host, const fo_journal *journal,
                           fo_recovery *recovery, fo_error *error)
{
    fo_verdict verdict = FO_VERDICT_ROLLBACK;
    if (journal->decision.arbiter != FO_ARBITER_NONE) {
        int code = host->judge(host->context, journal, &verdict, error);
        if (code != SQLITE_OK)
            return code;
    }
    if (verdict == FO_VERDICT_UNKNOWN)
        verdict = recovery->ruling;
    if (verdict == FO_VERDICT_UNKNOWN)
        return fail_in_doubt(site, error);
    if (verdict == FO_VERDICT_ROLLBACK)
        return discard(site, FO_PREPARED, recovery, error);
    int status = fo_sys_rename(site->temporary, FO_PREPARED, site->temporary, FO_DECIDED);
    if (status != 0)
        return fo_site_fail(site, error, status, "rename", FO_TEMPORARY "/" FO_PREPARED);
    return finish(site, journal, recovery, error);
}

static int settle_unreadable(const fo_site *site, const char *name, fo_recovery *recovery,
                             fo_error *error)
{
    fo_error reason = *error;
    if (reason.code == SQLITE_FORMAT)
        return fo_fail(error, SQLITE_ERROR, "in '%s/" FO_TEMPORARY "', %s", site->dir, reason.text);
    if (recovery->ruling == FO_VERDICT_ROLLBACK)
        return discard(site, name, recovery, error);
    return fo_fail(error, SQLITE_ERROR,
                   "in '%s/" FO_TEMPORARY "', %s; discard it and its staged files with "
                   "SELECT fanout_recover(%Q, 'rollback')",
                   site->dir, reason.text, site->dir);
}

static int settle(const fo_site *site, const fo_host *host, const char *name, fo_recovery *recovery,
                  fo_error *error)
{
    fo_buffer bytes = {0};
    fo_journal journal;
    int status = fo_io_load(site->temporary, name, &bytes);
    bool not_a_file = status == -EINVAL || status == -ELOOP || status == -ENXIO;
    int code;
    if (status == -ENOENT)
        code = SQLITE_OK;
    else if (status != 0 && !not_a_file)
        code = fo_site_fail(site, error, status, "read the journal in", FO_TEMPORARY);
    else if (fo_journal_read(&journal, fo_buffer_text(&bytes), error) != SQLITE_OK)
        code = settle_unreadable(site, name, recovery, error);
    else if (strcmp(name, FO_DECIDED) == 0)
        code = finish(site, &journal, recovery, error);
    else
        code = settle_prepared(site, host, &journal, recovery, error);
    fo_buffer_free(&bytes);
    return code;
}

static int try_once(fo_site *site, const char *own_stage, const fo_host *host,
                    fo_recovery *recovery, fo_error *error)
{
    int code = fo_site_lock(site, error);
    if (code == SQLITE_OK)
        code = settle(site, host, FO_DECIDED, recovery, error);
    if (code == SQLITE_OK)
        code = settle(site, host, FO_PREPARED, recovery, error);
    if (code == SQLITE_OK)
        fo_stage_sweep(site, own_stage);
    else
        fo_site_unlock(site);
    return code;
}

int fo_recover_and_lock(fo_site *site, const char *own_stage, const fo_host *host,
                        fo_recovery *recovery, fo_error *error)
{
    uint64_t start = fo_sys_microseconds();
    for (unsigned pause = FIRST_PAUSE;; pause += pause < LONGEST_PAUSE ? pause / 2 : 0) {
        int code = try_once(site, own_stage, host, recovery, error);
        if (code != SQLITE_BUSY)
            return code;
        code = host->may_wait(host->context, fo_sys_microseconds() - start, error);
        if (code != SQLITE_OK)
            return code;
        fo_sys_sleep(pause);
    }
}

int fo_recover_if_needed(fo_site *site, const fo_host *host, fo_recovery *recovery, fo_error *error)
{
    int code = fo_site_find(site, error);
    if (code == SQLITE_OK && site->temporary >= 0)
        code = fo_recover_and_lock(site, "", host, recovery, error);
    return code == SQLITE_NOTFOUND ? SQLITE_OK : code;
}
