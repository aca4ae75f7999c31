#include "route/expression.h"

#include "base/lexer.h"
#include "base/query.h"

static void note_input(fo_expression *self, const char *name, const char *const *columns,
                       size_t count)
{
    size_t column = 0;
    while (column < count && sqlite3_stricmp(columns[column], name) != 0)
        column++;
    for (size_t i = 0; i < self->input_count && column < count; i++) {
        if (self->inputs[i] == column)
            return;
    }
    if (column < count)
        self->inputs[self->input_count++] = column;
}

/*
 * Finds the columns that the text names, and copies it with each "name" in backticks. SQLite takes
 * a "name" that it cannot resolve for a string, but never a `name`.
 */
static int scan(fo_expression *self, fo_text rest, const char *const *columns, size_t count,
                fo_buffer *strict, fo_error *error)
{
    fo_buffer name = {0};
    size_t tokens = 0;
    int code = SQLITE_OK;
    for (const char *from = rest.data; code == SQLITE_OK; from = rest.data, tokens++) {
        fo_token token = fo_lex(&rest);
        if (token.kind == FO_TOKEN_END)
            break;
        fo_buffer_clear(&name);
        fo_token_unquote(token, &name);
        if (!fo_buffer_string(&name))
            code = fo_fail_memory(error);
        else if (token.kind == FO_TOKEN_SYMBOL && strchr("?:@$#", name.data[0]))
            code = fo_fail(error, SQLITE_ERROR, "it cannot have parameters");
        else if ((token.kind == FO_TOKEN_WORD || token.kind == FO_TOKEN_NAME) &&
                 !fo_token_is(fo_peek(rest), "("))
            note_input(self, name.data, columns, count);
        self->is_column =
            tokens == 0 && self->input_count == 1 &&
            (token.kind == FO_TOKEN_NAME ||
             (name.data[0] > '9' && !sqlite3_keyword_check(name.data, (int)name.size)));

        bool quoted = token.text.data[0] == '"';
        fo_buffer_add(strict, from, (size_t)((quoted ? token.text.data : rest.data) - from));
        for (size_t at = 0; quoted && at <= name.size + 1; at++) {
            bool edge = at == 0 || at > name.size;
            if (!edge)
                fo_buffer_add_byte(strict, name.data[at - 1]);
            if (edge || name.data[at - 1] == '`')
                fo_buffer_add_byte(strict, '`');
        }
    }
    fo_buffer_free(&name);
    return code;
}

static int try_to_prepare(sqlite3 *db, fo_error *error, const char *format, const char *first,
                          const char *second)
{
    sqlite3_stmt *statement;
    int code = fo_query_prepare(db, &statement, error, format, first, second);
    sqlite3_finalize(statement);
    return code;
}

static int compile(fo_expression *self, const char *text, const char *const *columns,
                   fo_error *error)
{
    fo_buffer source = {0};
    fo_buffer names = {0};
    for (size_t i = 0; i < self->input_count; i++) {
        const char *name = columns[self->inputs[i]];
        fo_buffer_printf(&source, "%s?%d AS \"%w\"", i > 0 ? ", " : "", (int)i + 1, name);
        fo_buffer_printf(&names, "\"%w\", ", name);
    }
    if (self->input_count == 0)
        fo_buffer_printf(&source, "NULL AS \"fanout:row\"");
    int code = SQLITE_OK;
    if (!fo_buffer_string(&source) || !fo_buffer_string(&names) ||
        !(self->sql = sqlite3_mprintf("SELECT (%s) FROM (SELECT %s)", text, source.data)))
        code = fo_fail_memory(error);
    /* A result column would take an aggregate in silence, where WHERE refuses it. */
    if (code == SQLITE_OK)
        code = try_to_prepare(self->db, error, "SELECT 1 FROM (SELECT %s) WHERE (%s)", source.data,
                              text);
    if (code == SQLITE_OK) {
        /* Only a deterministic expression may define a generated column. This is never run. */
        int result = try_to_prepare(
            self->db, error, "CREATE TEMP TABLE \"fanout:\"(\"fanout:row\", %s\"fanout:\" AS (%s))",
            names.data, text);
        self->deterministic = result == SQLITE_OK;
        code = result == SQLITE_NOMEM ? result : SQLITE_OK;
    }
    fo_buffer_free(&names);
    fo_buffer_free(&source);
    return code;
}

int fo_expression_init(fo_expression *self, sqlite3 *db, const char *text,
                       const char *const *columns, size_t count, fo_error *error)
{
    *self = (fo_expression){.db = db, .inputs = fo_alloc(count * sizeof(size_t))};
    if (!self->inputs)
        return fo_fail_memory(error);
    fo_buffer strict = {0};
    int code = scan(self, fo_text_of(text), columns, count, &strict, error);
    if (code == SQLITE_OK)
        code = fo_buffer_string(&strict) ? compile(self, strict.data, columns, error)
                                         : fo_fail_memory(error);
    fo_buffer_free(&strict);
    return code;
}

static int add_result(const fo_value *value, fo_buffer *out, fo_error *error)
{
    char space[FO_NUMBER_ROOM];
    if (value->type == FO_NULL)
        return fo_fail(error, SQLITE_ERROR,
                       "the file name is NULL; use coalesce() or fanout_escape() in path");
    fo_buffer_add_text(out, fo_value_as_text(value, space));
    return SQLITE_OK;
}

int fo_expression_run(fo_expression *self, const fo_value *row, fo_buffer *out, fo_error *error)
{
    if (self->is_column)
        return add_result(&row[self->inputs[0]], out, error);
    if (!self->statement &&
        fo_query_prepare(self->db, &self->statement, error, "%s", self->sql) != SQLITE_OK)
        return fo_error_context(error, "path");
    sqlite3_stmt *statement = self->statement;
    for (size_t i = 0; i < self->input_count; i++) {
        if (fo_query_bind(statement, (int)i + 1, &row[self->inputs[i]], error) != SQLITE_OK)
            return fo_error_context(error, "path");
    }
    fo_value result = {0};
    int code = fo_query_step(statement, error);
    if (code != SQLITE_ROW)
        code = fo_error_context(error, "path");
    else if (fo_value_read(&result, sqlite3_column_value(statement, 0)))
        code = add_result(&result, out, error);
    else
        code = fo_fail_memory(error);
    sqlite3_reset(statement);
    return code;
}

void fo_expression_rest(fo_expression *self)
{
    sqlite3_finalize(self->statement);
    self->statement = NULL;
}

void fo_expression_free(fo_expression *self)
{
    fo_expression_rest(self);
    sqlite3_free(self->sql);
    sqlite3_free(self->inputs);
}
