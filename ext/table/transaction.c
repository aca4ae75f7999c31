#include "table/transaction.h"

#include "base/query.h"
#include "commit/plan.h"
#include "table/delivery.h"
#include "table/ledger.h"

int fo_transaction_join(fo_table *table, fo_error *error)
{
    if (table->sink)
        return SQLITE_OK;
    const fo_definition *definition = &table->definition;
    fo_delivery *delivery = fo_delivery_for(table);
    if (!delivery)
        return fo_fail_memory(error);
    if (!(table->sink = fo_sink_new(definition, &delivery->commit.stage, table->connection->db)))
        return fo_fail_memory(error);
    fo_stage *stage = &delivery->commit.stage;
    stage->sync |= definition->sync;
    if (stage->threads < definition->threads)
        stage->threads = (size_t)definition->threads;
    table->delivery = delivery;
    table->lasting_outputs = table->outputs.count;
    return SQLITE_OK;
}

static void take_out(fo_table *table)
{
    fo_sink_free(table->sink);
    fo_router_forget(&table->router);
    fo_map_truncate(&table->outputs, table->lasting_outputs);
    fo_progress_reset(&table->progress);
    fo_buffer_free(&table->minified);
    table->sink = NULL;
    table->delivery = NULL;
    table->touched = false;
}

static void end(fo_connection *connection)
{
    for (fo_table *table = connection->tables; table; table = table->next) {
        if (table->sink)
            take_out(table);
    }
    for (fo_delivery *each = connection->deliveries; each; each = each->next)
        fo_delivery_close(each);
    /* A directory that one delivery made may hold another's. */
    for (bool removed = true; removed;) {
        removed = false;
        for (const fo_delivery *each = connection->deliveries; each; each = each->next)
            removed |= fo_site_unmake(&each->commit.stage.site);
    }
    while (connection->deliveries) {
        fo_delivery *delivery = connection->deliveries;
        connection->deliveries = delivery->next;
        sqlite3_free(delivery);
    }
    connection->prepared = connection->unsettled = connection->rolled_back = false;
}

void fo_transaction_leave(fo_table *table)
{
    fo_connection *connection = table->connection;
    if (table->sink)
        take_out(table);
    /* If it was the last, SQLite will not tell us how the transaction ends. */
    const fo_table *other = connection->tables;
    while (other && !other->sink)
        other = other->next;
    if (!other)
        end(connection);
}

int fo_transaction_reopen(fo_connection *connection, fo_error *error)
{
    int code = SQLITE_OK;
    for (fo_delivery *each = connection->deliveries; each; each = each->next) {
        if (fo_delivery_retract(each, error) != SQLITE_OK)
            code = error->code;
    }
    /* After a failure both stay set, so that each later call tries again. */
    connection->prepared = connection->unsettled = code != SQLITE_OK;
    return code;
}

/*
 * Takes the database's exclusive lock now, and not after xSync. A directory's lock is then always
 * the last one taken: otherwise we could hold it while we wait for a reader that waits for it.
 */
static int lock_database(sqlite3 *db, fo_error *error)
{
    int code = sqlite3_db_cacheflush(db) & 0xff;
    return code == SQLITE_OK ? code : fo_fail(error, code, "%s", sqlite3_errstr(code));
}

static int fail_shared_directory(const fo_delivery *delivery, fo_error *error)
{
    return fo_fail(error, SQLITE_ERROR,
                   "the tables that one transaction writes in '%s' must have the same job and task",
                   delivery->commit.stage.site.dir);
}

/* A task commits all of its tables, or a later commit of the others would replace this one. */
static int enlist_task(const fo_delivery *delivery, fo_error *error)
{
    int code = SQLITE_OK;
    for (fo_table *table = delivery->connection->tables; table; table = table->next) {
        if (code == SQLITE_OK && table->tagged && fo_delivery_serves(delivery, table))
            code = fo_transaction_join(table, error);
    }
    return code;
}

static int gather(fo_connection *connection, bool *any, fo_error *error)
{
    const fo_delivery *last = NULL;
    for (fo_delivery *each = connection->deliveries; each; each = each->next) {
        int code = each->job ? enlist_task(each, error) : SQLITE_OK;
        if (code == SQLITE_OK)
            code = fo_delivery_gather(each, error);
        if (code != SQLITE_OK)
            return code;
        if (each->count == 0)
            continue;
        if (last && strcmp(last->commit.stage.site.dir, each->commit.stage.site.dir) == 0)
            return fail_shared_directory(each, error);
        last = each;
    }
    *any = last != NULL;
    return SQLITE_OK;
}

static int check_nested(const fo_connection *connection, fo_error *error)
{
    int code = SQLITE_OK;
    for (const fo_delivery *outer = connection->deliveries; outer; outer = outer->next) {
        for (const fo_delivery *inner = outer->next; inner; inner = inner->next) {
            if (code == SQLITE_OK && outer->count > 0 && inner->count > 0)
                code = fo_plan_check_nested(&outer->commit, &inner->commit, error);
        }
    }
    return code;
}

static int prepare(fo_connection *connection, const fo_database *changed, fo_error *error)
{
    bool any = false;
    int code = gather(connection, &any, error);
    if (code == SQLITE_OK && any)
        code = fo_ledger_enter(connection, changed, error);
    if (code == SQLITE_OK && any && changed->schema)
        code = lock_database(connection->db, error);
    for (fo_delivery *each = connection->deliveries; each; each = each->next) {
        if (code == SQLITE_OK && each->count > 0)
            code = fo_delivery_prepare(each, error);
    }
    if (code == SQLITE_OK)
        code = check_nested(connection, error);
    /* With no database to decide, we do, and last: xCommit could not report a failure. */
    for (fo_delivery *each = connection->deliveries; each && !changed->schema; each = each->next) {
        if (code == SQLITE_OK && each->count > 0)
            code = fo_commit_decide(&each->commit, error);
    }
    return code;
}

int fo_transaction_prepare(fo_connection *connection, fo_error *error)
{
    fo_database changed = {0};
    int code = fo_ledger_find_changed(connection->db, &changed, error);
    if (code == SQLITE_OK && connection->has_dropped) {
        code = fo_connection_read_tags(connection, error);
        connection->tags_known = code == SQLITE_OK;
    }
    if (code == SQLITE_OK && connection->prepared &&
        (connection->unsettled || connection->with_database != (changed.schema != NULL)))
        code = fo_transaction_reopen(connection, error);
    if (code == SQLITE_OK && !connection->prepared) {
        code = prepare(connection, &changed, error);
        connection->prepared = true;
        connection->with_database = changed.schema != NULL;
        if (code == SQLITE_BUSY && fo_transaction_reopen(connection, error) != SQLITE_OK)
            code = error->code;
    }
    fo_database_free(&changed);
    return code;
}

void fo_transaction_commit(fo_connection *connection)
{
    for (fo_delivery *each = connection->deliveries; each; each = each->next)
        fo_delivery_publish(each);
    end(connection);
    fo_connection_collect(connection);
}

void fo_transaction_roll_back(fo_connection *connection)
{
    connection->tags_known = false;
    if (connection->calls > 0) {
        connection->rolled_back = true;
        return;
    }
    for (fo_delivery *each = connection->deliveries; each; each = each->next) {
        fo_delivery_follow_database(each);
        for (size_t i = 0; i < each->count; i++)
            fo_batch_unclaim(&each->batches[i]);
    }
    end(connection);
}
