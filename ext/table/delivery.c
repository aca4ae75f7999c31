#include "table/delivery.h"

#include <errno.h>

#include "base/io.h"
#include "base/path.h"
#include "commit/plan.h"
#include "commit/task.h"
#include "table/host.h"

static const char *dir_of(const fo_delivery *delivery)
{
    return delivery->commit.stage.site.dir;
}

static bool same_name(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool fo_delivery_serves(const fo_delivery *delivery, const fo_table *table)
{
    const fo_definition *definition = &table->definition;
    return strcmp(dir_of(delivery), definition->dir) == 0 &&
           same_name(delivery->job, definition->job) && same_name(delivery->task, definition->task);
}

fo_delivery *fo_delivery_for(fo_table *table)
{
    /* Sorted by directory, so that two connections never wait for each other's locks. */
    const fo_definition *definition = &table->definition;
    fo_delivery **link = &table->connection->deliveries;
    for (; *link && strcmp(dir_of(*link), definition->dir) <= 0; link = &(*link)->next) {
        if (fo_delivery_serves(*link, table))
            return *link;
    }
    fo_delivery *delivery = fo_alloc(sizeof *delivery);
    if (!delivery)
        return NULL;
    *delivery =
        (fo_delivery){*link, table->connection, definition->job, definition->task, .begun = false};
    fo_commit_init(&delivery->commit, definition->dir);
    fo_site_init(&delivery->outlook, definition->dir);
    fo_tree_init(&delivery->tree, &delivery->outlook, -1);
    return *link = delivery;
}

/* Whether the nearest directory that exists would let us make or fill dir. */
static int check_permission(const fo_site *site, fo_error *error)
{
    char path[FO_PATH_MAX];
    fo_text at = fo_text_of(site->dir);
    int fd = -ENOENT;
    while (site->root < 0 && fd == -ENOENT && at.size > 0) {
        at = fo_path_parent(at);
        sqlite3_snprintf(sizeof path, path, "%.*s/", (int)at.size, at.data);
        fd = fo_io_open(-1, path, FO_OPEN_ROOT);
    }
    int status = site->root >= 0 ? fo_sys_may_change(site->root)
                 : fd >= 0       ? fo_sys_may_change(fd)
                                 : 0;
    fo_io_release(&fd);
    return status == 0
               ? SQLITE_OK
               : fo_site_fail(site, error, status, site->root < 0 ? "make" : "write in", "");
}

/* Settles what a dead writer left, if that needs no waiting: the commit will do it in any case. */
static int begin(fo_delivery *delivery, fo_error *error)
{
    if (delivery->begun)
        return SQLITE_OK;
    fo_site *outlook = &delivery->outlook;
    fo_sqlite_host host;
    fo_host_init(&host, delivery->connection, false);
    int code = fo_recover_if_needed(outlook, &host.host, &(fo_recovery){0}, error);
    if (code == SQLITE_BUSY)
        code = SQLITE_OK;
    fo_site_leave(outlook);
    if (code == SQLITE_OK)
        code = check_permission(outlook, error);
    if (code == SQLITE_OK && delivery->job)
        code = fo_task_enter(&delivery->commit.stage, delivery->job, error);
    delivery->begun = code == SQLITE_OK;
    if (delivery->begun)
        fo_tree_init(&delivery->tree, outlook, outlook->root);
    else
        fo_io_release(&outlook->root);
    return code;
}

static bool is_taken(const fo_delivery *delivery, const fo_table *table, fo_text name)
{
    for (const fo_table *other = delivery->connection->tables; other; other = other->next) {
        const fo_output *output = other != table && other->delivery == delivery
                                      ? fo_map_find(&other->outputs, name)
                                      : NULL;
        if (output && fo_sink_cache(other->sink) && output->file && output->file->rows > 0)
            return true;
    }
    return false;
}

int fo_delivery_admit(fo_delivery *delivery, fo_table *table, fo_output *output, fo_error *error)
{
    int code = begin(delivery, error);
    if (code != SQLITE_OK)
        return code;
    const char *path = fo_path_of_part(&table->path, fo_map_key(output), output->next_part);
    if (!path)
        return fo_fail_memory(error);
    if (is_taken(delivery, table, fo_map_key(output)))
        return fo_fail(error, SQLITE_ERROR,
                       "cannot write '%s/%s': two tables wrote it in one transaction",
                       dir_of(delivery), path);
    bool exists = false;
    fo_stat stat;
    if (delivery->outlook.root >= 0)
        code = fo_tree_look(&delivery->tree, fo_text_of(path), &exists, &stat, error);
    /* A part may be there because the table wrote it as a name from `always`. */
    const fo_output *own = exists ? fo_map_find(&table->outputs, fo_text_of(path)) : NULL;
    if (code == SQLITE_OK && exists && !output->published && !(own && own->published) &&
        table->definition.policy.if_exists == FO_IF_EXISTS_ERROR)
        code = fo_tree_fail_exists(&delivery->tree, path, error);
    output->extends =
        exists && !table->numbered && !delivery->job &&
        (output->published || table->definition.policy.if_exists == FO_IF_EXISTS_APPEND);
    return code;
}

static int finish_table(fo_table *table, fo_error *error)
{
    if (table->task_done)
        return fo_table_fail_task_done(table, error);
    int code = fo_sink_flush(table->sink, error);
    fo_cache *cache = fo_sink_cache(table->sink);
    for (size_t i = 0; i < table->definition.always.count && code == SQLITE_OK; i++) {
        fo_output *output;
        code = fo_table_always(table, i, &output, error);
        if (code == SQLITE_OK && !output->file)
            code = fo_cache_start(cache, output, NULL, error);
    }
    return code == SQLITE_OK ? fo_cache_finish(cache, error) : code;
}

static bool is_written(const fo_delivery *delivery, const fo_table *table)
{
    return table->delivery == delivery && (table->touched || fo_sink_cache(table->sink)->count > 0);
}

static bool takes_part(const fo_delivery *delivery, const fo_table *table)
{
    return is_written(delivery, table) ||
           (delivery->job && table->delivery == delivery && table->tagged);
}

static void forget_tables(fo_delivery *delivery)
{
    sqlite3_free(delivery->tables);
    sqlite3_free(delivery->batches);
    sqlite3_free(delivery->settings);
    delivery->tables = NULL;
    delivery->batches = NULL;
    delivery->settings = NULL;
    delivery->count = 0;
    delivery->ledger = false;
}

int fo_delivery_gather(fo_delivery *delivery, fo_error *error)
{
    forget_tables(delivery);
    size_t count = 0;
    bool written = false;
    for (const fo_table *table = delivery->connection->tables; table; table = table->next) {
        count += takes_part(delivery, table);
        written |= is_written(delivery, table);
    }
    if (!written)
        return SQLITE_OK;
    delivery->tables = fo_alloc(count * sizeof(fo_table *));
    delivery->batches = fo_alloc(count * sizeof(fo_batch));
    delivery->settings = fo_alloc(count * sizeof(fo_text));
    if (!delivery->tables || !delivery->batches || !delivery->settings)
        return fo_fail_memory(error);

    int code = begin(delivery, error);
    for (fo_table *table = delivery->connection->tables; table; table = table->next) {
        if (code != SQLITE_OK || !takes_part(delivery, table) ||
            (code = finish_table(table, error)))
            continue;
        const fo_definition *definition = &table->definition;
        const fo_cache *cache = fo_sink_cache(table->sink);
        size_t at = delivery->count++;
        delivery->tables[at] = table;
        delivery->batches[at] =
            (fo_batch){definition->policy, &table->outputs, cache->files, cache->count, NULL};
        delivery->settings[at] = fo_buffer_text(&definition->settings);
        delivery->ledger |= definition->ledger;
    }
    return code;
}

int fo_delivery_prepare(fo_delivery *delivery, fo_error *error)
{
    fo_commit *commit = &delivery->commit;
    fo_sqlite_host host;
    fo_host_init(&host, delivery->connection, true);
    int code = fo_commit_lock(commit, &host.host, &(fo_recovery){0}, error);
    if (code != SQLITE_OK)
        return code;
    fo_commit_begin(commit);
    fo_task task = {
        delivery->job,     delivery->task,     commit->decision.arbiter != FO_ARBITER_NONE,
        delivery->batches, delivery->settings, delivery->count};
    code = delivery->job ? fo_task_plan(commit, &task, error)
                         : fo_plan(&commit->stage, delivery->batches, delivery->count,
                                   &commit->journal, error);
    return code == SQLITE_OK ? fo_commit_prepare(commit, error) : code;
}

int fo_delivery_retract(fo_delivery *delivery, fo_error *error)
{
    for (size_t i = 0; i < delivery->count; i++)
        fo_batch_unclaim(&delivery->batches[i]);
    forget_tables(delivery);
    return fo_commit_retract(&delivery->commit, error);
}

static void summarize(const fo_delivery *delivery, fo_table *table, const char *outcome)
{
    const fo_cache *cache = fo_sink_cache(table->sink);
    uint64_t rows = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < cache->count; i++) {
        rows += cache->files[i]->rows;
        bytes += cache->files[i]->sum.length;
    }
    fo_progress_summarize(&table->progress, outcome, rows, cache->count, bytes, dir_of(delivery));
}

void fo_delivery_publish(fo_delivery *delivery)
{
    if (delivery->count == 0)
        return;
    fo_error error;
    const char *stage = delivery->commit.stage.name;
    bool pending = fo_commit_publish(&delivery->commit, &error) != SQLITE_OK;
    if (pending) {
        sqlite3_log(error.code,
                    "fanout: a commit is pending until the next use of its directory: %s",
                    error.text);
        fo_buffer_add_text(&delivery->connection->pending, fo_text_of(stage));
    }
    for (size_t i = 0; i < delivery->count; i++) {
        fo_table *table = delivery->tables[i];
        /* To get this far, this commit has finished any that was pending. */
        for (size_t at = 0; *table->pending && at < table->outputs.count; at++)
            ((fo_output *)table->outputs.records[at])->pending = false;
        sqlite3_snprintf(sizeof table->pending, table->pending, "%s", pending ? stage : "");
        fo_batch_record(&delivery->batches[i], pending);
        fo_batch_unclaim(&delivery->batches[i]);
        table->lasting_outputs = table->outputs.count;
        table->task_done = delivery->job != NULL;
        if (table->definition.progress)
            summarize(delivery, table, pending ? "pending:" : delivery->job ? "staged" : "wrote");
    }
}

void fo_delivery_follow_database(fo_delivery *delivery)
{
    fo_commit *commit = &delivery->commit;
    if (delivery->count == 0 || commit->state != FO_COMMIT_PREPARED ||
        commit->decision.arbiter != FO_ARBITER_LEDGER)
        return;
    fo_error error;
    fo_journal journal;
    fo_verdict verdict = FO_VERDICT_UNKNOWN;
    int code = fo_journal_read(&journal, fo_buffer_text(&commit->journal), &error);
    if (code == SQLITE_OK)
        code = fo_host_judge_failed_commit(delivery->connection->db, &journal, &verdict, &error);
    if (code != SQLITE_OK) {
        sqlite3_log(code, "fanout: a failed commit is left to the next use of '%s': %s",
                    dir_of(delivery), error.text);
        fo_commit_abandon(commit);
    } else if (verdict == FO_VERDICT_COMMIT) {
        fo_delivery_publish(delivery);
    }
}

void fo_delivery_close(fo_delivery *delivery)
{
    forget_tables(delivery);
    fo_tree_close(&delivery->tree);
    fo_io_release(&delivery->outlook.root);
    /* A pending task keeps its ticket, and with that the directory that it is bound for. */
    if (delivery->job && delivery->commit.state != FO_COMMIT_PENDING)
        fo_task_leave(&delivery->commit.stage, delivery->job);
    fo_commit_close(&delivery->commit);
}
