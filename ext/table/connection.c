#include "table/connection.h"

#include <stdlib.h>

#include "base/query.h"
#include "table/table.h"
#include "table/transaction.h"

#define TAG_SUFFIX ":fanout"

fo_connection *fo_connection_new(sqlite3 *db)
{
    fo_connection *connection = fo_alloc(sizeof *connection);
    if (connection)
        *connection = (fo_connection){.db = db, .users = 1};
    return connection;
}

fo_connection *fo_connection_share(fo_connection *connection)
{
    connection->users++;
    return connection;
}

void fo_connection_release(void *shared)
{
    fo_connection *connection = shared;
    if (--connection->users > 0)
        return;
    fo_transaction_roll_back(connection);
    while (connection->tables) {
        fo_table *table = connection->tables;
        connection->tables = table->next;
        fo_table_free(table);
    }
    fo_buffer_free(&connection->pending);
    sqlite3_free(connection);
}

int fo_connection_tag(fo_connection *connection, const fo_table *table, const char *name,
                      fo_error *error)
{
    /* A view, because making and dropping one counts as no change and disturbs no reader. */
    return fo_query_run(connection->db, NULL, error,
                        "CREATE TEMP VIEW \"%w" TAG_SUFFIX "\"(id) AS SELECT %lld", name,
                        table->id);
}

int fo_connection_untag(fo_connection *connection, const char *name, fo_error *error)
{
    connection->has_dropped = true;
    connection->tags_known = false;
    return fo_query_run(connection->db, NULL, error,
                        "DROP VIEW IF EXISTS temp.\"%w" TAG_SUFFIX "\"", name);
}

int fo_connection_add(fo_connection *connection, fo_table *table, const char *name, fo_error *error)
{
    fo_table **link = &connection->tables;
    while (*link)
        link = &(*link)->next;
    *link = table;
    sqlite3_randomness(sizeof table->id, &table->id);
    table->id &= INT64_MAX;
    connection->has_dropped = true; /* its CREATE may yet be rolled back */
    connection->tags_known = false;
    return fo_connection_tag(connection, table, name, error);
}

static int read_tag(fo_connection *connection, sqlite3_stmt *row, fo_error *error)
{
    const char *view = (const char *)sqlite3_column_text(row, 0);
    const char *sql = (const char *)sqlite3_column_text(row, 1);
    if (!view || !sql)
        return fo_fail_memory(error);
    const char *last_word = strrchr(sql, ' ');
    sqlite3_int64 id = last_word ? strtoll(last_word, NULL, 10) : -1;
    fo_table *table = connection->tables;
    while (table && table->id != id)
        table = table->next;
    if (!table)
        return SQLITE_OK;
    table->tagged = true;
    fo_buffer_clear(&table->name);
    fo_buffer_add(&table->name, view, strlen(view) - strlen(TAG_SUFFIX));
    return fo_buffer_string(&table->name) ? SQLITE_OK : fo_fail_memory(error);
}

int fo_connection_read_tags(fo_connection *connection, fo_error *error)
{
    connection->tags_known = false;
    for (fo_table *table = connection->tables; table; table = table->next)
        table->tagged = false;
    sqlite3_stmt *tags;
    int code = fo_query_prepare(connection->db, &tags, error,
                                "SELECT name, sql FROM temp.sqlite_master "
                                "WHERE type = 'view' AND name GLOB '*" TAG_SUFFIX "'");
    while (code == SQLITE_OK && (code = fo_query_step(tags, error)) == SQLITE_ROW)
        code = read_tag(connection, tags, error);
    sqlite3_finalize(tags);
    return code == SQLITE_DONE ? SQLITE_OK : code;
}

int fo_connection_find(fo_connection *connection, const char *name, fo_table **table,
                       fo_error *error)
{
    int code = fo_connection_read_tags(connection, error);
    *table = code == SQLITE_OK ? connection->tables : NULL;
    while (*table && (!(*table)->tagged || sqlite3_stricmp((*table)->name.data, name) != 0))
        *table = (*table)->next;
    return code;
}

void fo_connection_collect(fo_connection *connection)
{
    if (!connection->tags_known)
        return;
    connection->has_dropped = connection->tags_known = false;
    for (fo_table **link = &connection->tables; *link;) {
        fo_table *table = *link;
        if (table->tagged || table->users > 0) {
            connection->has_dropped |= !table->tagged;
            link = &table->next;
        } else {
            *link = table->next;
            fo_table_free(table);
        }
    }
}
