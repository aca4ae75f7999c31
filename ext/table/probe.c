#include "table/probe.h"

#include <string.h>

#include "base/lexer.h"
#include "base/query.h"

/* The columns of EXPLAIN, whose VUpdate instructions name their table by its address. */
enum { OPCODE = 1, P4 = 5 };

/*
 * The statement from its first word on, if it changes rows; else NULL. No other may be compiled
 * again: a CREATE that has taken effect would fail, and a failure can make SQLite drop its schema.
 */
static const char *changes_rows(const char *sql)
{
    static const char *const verbs[] = {"INSERT", "REPLACE", "UPDATE", "DELETE", "WITH", NULL};
    fo_text rest = fo_text_of(sql);
    fo_token token = fo_lex(&rest);
    while (fo_token_is(token, ";"))
        token = fo_lex(&rest);
    return fo_text_among(token.text, verbs) >= 0 ? token.text.data : NULL;
}

static int program_writes(sqlite3 *db, const char *sql, const char *target, bool *written,
                          fo_error *error)
{
    sqlite3_stmt *program;
    int code = fo_query_prepare(db, &program, error, "EXPLAIN %s", sql);
    if (code == SQLITE_ERROR) /* a function that it called has changed the schema */
        return SQLITE_OK;
    while (code == SQLITE_OK && !*written && (code = fo_query_step(program, error)) == SQLITE_ROW) {
        const char *opcode = (const char *)sqlite3_column_text(program, OPCODE);
        bool updates = opcode && strcmp(opcode, "VUpdate") == 0;
        const char *table = updates ? (const char *)sqlite3_column_text(program, P4) : "";
        code = opcode && table ? SQLITE_OK : fo_fail_memory(error);
        *written = table && strcmp(table, target) == 0;
    }
    sqlite3_finalize(program);
    return code == SQLITE_DONE ? SQLITE_OK : code;
}

int fo_probe_is_written(sqlite3 *db, const sqlite3_vtab *table, bool *written, fo_error *error)
{
    char target[40];
    sqlite3_snprintf(sizeof target, target, "vtab:%p", table);
    *written = false;
    int code = SQLITE_OK;
    for (sqlite3_stmt *each = sqlite3_next_stmt(db, NULL); each && code == SQLITE_OK && !*written;
         each = sqlite3_next_stmt(db, each)) {
        const char *sql = sqlite3_stmt_busy(each) ? sqlite3_sql(each) : NULL;
        if (sql && (sql = changes_rows(sql)))
            code = program_writes(db, sql, target, written, error);
    }
    return code;
}
