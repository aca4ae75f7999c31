#include "table/host.h"

#include <errno.h>

#include "base/query.h"
#include "base/sys.h"
#include "table/ledger.h"

/* How long to wait for another commit when the connection has no busy timeout. */
#define DEFAULT_WAIT_MS 10000

int fo_host_check_interrupt(void *db, fo_error *error)
{
    /* Any statement notices it. sqlite3_is_interrupted came only with 3.41. */
    return fo_query_run(db, NULL, error, "SELECT 1");
}

static int may_wait(void *context, uint64_t waited, fo_error *error)
{
    fo_sqlite_host *self = context;
    sqlite3 *db = self->connection->db;
    if (!self->patient)
        return SQLITE_BUSY;
    if (self->limit == 0) {
        sqlite3_int64 timeout;
        int code = fo_query_run(db, &timeout, error, "PRAGMA busy_timeout");
        if (code != SQLITE_OK)
            return code;
        self->limit = (uint64_t)(timeout > 0 ? timeout : DEFAULT_WAIT_MS) * 1000;
    }
    if (waited < self->limit)
        return fo_host_check_interrupt(db, error);
    fo_error reason = *error;
    return fo_fail(error, SQLITE_BUSY, "%s; gave up after %llu ms (see PRAGMA busy_timeout)",
                   reason.text, (sqlite3_uint64)self->limit / 1000);
}

static int pragma_is(sqlite3 *db, const char *schema, const char *pragma, const char *value,
                     bool *result, fo_error *error)
{
    sqlite3_stmt *statement;
    int code = fo_query_prepare(db, &statement, error, "PRAGMA \"%w\".%s", schema, pragma);
    if (code == SQLITE_OK)
        code = fo_query_step(statement, error);
    const char *found = code == SQLITE_ROW ? (const char *)sqlite3_column_text(statement, 0) : "";
    *result = found && strcmp(found, value) == 0;
    sqlite3_finalize(statement);
    if (!found)
        return fo_fail_memory(error);
    return code == SQLITE_ROW || code == SQLITE_DONE ? SQLITE_OK : code;
}

/* Whether other connections can commit to a database while this one reads an older state. */
static int has_snapshots(sqlite3 *db, const char *schema, bool *result, fo_error *error)
{
    int code = pragma_is(db, schema, "journal_mode", "wal", result, error);
    if (code == SQLITE_OK && *result)
        code = pragma_is(db, schema, "locking_mode", "normal", result, error);
    return code;
}

/*
 * A writer can die with its commit in the write-ahead log and not in the log's index. Nobody sees
 * that commit, until another crash has the index rebuilt. Any write puts an end to it.
 */
static int bury_unseen_commit(sqlite3 *db, fo_error *error)
{
    bool wal;
    sqlite3_int64 version;
    int code = has_snapshots(db, "main", &wal, error);
    if (code != SQLITE_OK || !wal)
        return code;
    code = fo_query_run(db, NULL, error, "BEGIN IMMEDIATE");
    if (code == SQLITE_BUSY || code == SQLITE_READONLY) /* another is writing, or we cannot */
        return SQLITE_OK;
    if (code == SQLITE_OK)
        code = fo_query_run(db, &version, error, "PRAGMA user_version");
    if (code == SQLITE_OK)
        code = fo_query_run(db, NULL, error, "PRAGMA user_version = %lld", version);
    return code == SQLITE_OK ? fo_query_run(db, NULL, error, "COMMIT") : code;
}

static int judge_on_new_connection(const fo_journal *journal, bool may_write, fo_verdict *verdict,
                                   fo_error *error)
{
    /* For writing, because the database may have a hot journal of its own to roll back. */
    sqlite3 *db;
    int code = sqlite3_open_v2(journal->decision.database, &db,
                               SQLITE_OPEN_READWRITE | SQLITE_OPEN_PRIVATECACHE, NULL);
    code = code == SQLITE_OK ? fo_ledger_judge(db, "main", journal, verdict, error)
                             : fo_query_fail(db, code, error);
    if (code == SQLITE_OK && *verdict == FO_VERDICT_ROLLBACK)
        code = may_write ? bury_unseen_commit(db, error)
                         : fo_fail(error, SQLITE_BUSY, "it is being read");
    sqlite3_close(db);
    if (code == SQLITE_OK || code == SQLITE_BUSY || code == SQLITE_NOMEM || code == SQLITE_IOERR)
        return code;
    *verdict = FO_VERDICT_UNKNOWN;
    return SQLITE_OK;
}

static bool is_decider(sqlite3 *db, const fo_database *database, const void *context)
{
    (void)db;
    const fo_decision *decision = context;
    return database->identity == decision->identity ||
           strcmp(database->path, decision->database) == 0;
}

/* A journal can name any file, so none is opened unless it is the very one that decided. */
static int judge_elsewhere(const fo_journal *journal, fo_verdict *verdict, fo_error *error)
{
    const fo_decision *decision = &journal->decision;
    fo_stat stat;
    int status = *decision->database == '/' ? fo_sys_stat(-1, decision->database, &stat) : -ENOENT;
    if (status == 0 && stat.kind == FO_KIND_FILE && stat.identity == decision->identity)
        return judge_on_new_connection(journal, true, verdict, error);
    if (status != 0 && status != -ENOENT && status != -ENOTDIR && status != -EACCES)
        return fo_fail_os(error, status, "cannot examine it");
    fo_fail(error, SQLITE_ERROR, status == 0 ? "it has been replaced" : "it is gone");
    return SQLITE_OK;
}

static int judge_attached(const fo_sqlite_host *self, const fo_database *database,
                          const fo_journal *journal, fo_verdict *verdict, fo_error *error)
{
    sqlite3 *db = self->connection->db;
    int state = sqlite3_txn_state(db, database->schema);
    bool same_file = database->identity == journal->decision.identity;
    bool wal = false;
    int code = same_file ? has_snapshots(db, database->schema, &wal, error) : SQLITE_OK;
    if (code != SQLITE_OK)
        return code;
    if (wal && state != SQLITE_TXN_WRITE) {
        /* A write from there would stop a transaction that is reading here from writing later. */
        fo_journal here = *journal;
        here.decision.database = database->path;
        return judge_on_new_connection(&here, self->patient || state == SQLITE_TXN_NONE, verdict,
                                       error);
    }
    code = fo_ledger_judge(db, database->schema, journal, verdict, error);
    /* An unseen commit is buried only when our own COMMIT writes to the log, so it waits till then.
     */
    if (code == SQLITE_OK && *verdict == FO_VERDICT_ROLLBACK && wal && !self->patient)
        return fo_fail(error, SQLITE_BUSY, "it is being written");
    /* A copy can prove that the commit happened, but not that it did not. */
    if (code == SQLITE_OK && *verdict == FO_VERDICT_ROLLBACK && !same_file) {
        *verdict = FO_VERDICT_UNKNOWN;
        fo_fail(error, SQLITE_ERROR, "it has been replaced");
    }
    return code;
}

static int judge(void *context, const fo_journal *journal, fo_verdict *verdict, fo_error *error)
{
    const fo_sqlite_host *self = context;
    const fo_buffer *pending = &self->connection->pending;
    const fo_decision *decision = &journal->decision;
    *verdict = FO_VERDICT_UNKNOWN;
    for (size_t at = 0, size = strlen(journal->stage); at + size <= pending->size; at += size) {
        if (memcmp(pending->data + at, journal->stage, size) == 0) {
            *verdict = FO_VERDICT_COMMIT;
            return SQLITE_OK;
        }
    }
    fo_database attached = {0};
    int code = SQLITE_OK;
    if (decision->arbiter == FO_ARBITER_USER)
        fo_fail(error, SQLITE_ERROR, "it was changed with ledger = off");
    else if (!(code =
                   fo_database_find(self->connection->db, is_decider, decision, &attached, error)))
        code = attached.schema ? judge_attached(self, &attached, journal, verdict, error)
                               : judge_elsewhere(journal, verdict, error);
    fo_database_free(&attached);
    if (code != SQLITE_OK || *verdict == FO_VERDICT_UNKNOWN)
        fo_error_context(error, "the database '%.300s' cannot tell", decision->database);
    return code;
}

int fo_host_judge_failed_commit(sqlite3 *db, const fo_journal *journal, fo_verdict *verdict,
                                fo_error *error)
{
    *verdict = FO_VERDICT_UNKNOWN;
    bool is_reading = sqlite3_txn_state(db, NULL) != SQLITE_TXN_NONE;
    int code = judge_on_new_connection(journal, !is_reading, verdict, error);
    return code == SQLITE_BUSY ? SQLITE_OK : code;
}

void fo_host_init(fo_sqlite_host *host, fo_connection *connection, bool patient)
{
    *host = (fo_sqlite_host){{host, judge, may_wait}, connection, patient, 0};
}
