/* A table's columns: listed, copied with `like`, or named in a list. */
#include "base/query.h"
#include "table/parser.h"

static size_t find_column(const fo_definition *definition, const char *name)
{
    size_t index = 0;
    while (index < definition->column_count && sqlite3_stricmp(definition->columns[index], name))
        index++;
    return index;
}

static int make_room(fo_parser *parser, size_t count)
{
    fo_definition *definition = parser->definition;
    definition->columns = fo_arena_alloc(&definition->arena, count * sizeof(char *));
    definition->is_json = fo_arena_alloc(&definition->arena, count * sizeof(bool));
    return definition->columns && definition->is_json ? SQLITE_OK : fo_fail_memory(parser->error);
}

static int add_column(fo_parser *parser, const char *name, bool is_json)
{
    fo_definition *definition = parser->definition;
    if (find_column(definition, name) < definition->column_count)
        return fo_fail(parser->error, SQLITE_ERROR,
                       "column '%s' is listed twice; an option's list needs parentheses", name);
    definition->is_json[definition->column_count] = is_json;
    definition->columns[definition->column_count++] = name;
    return SQLITE_OK;
}

static bool is_constraint(fo_token token, bool leads)
{
    static const char *const anywhere[] = {"constraint", "primary", "unique",
                                           "check",      "foreign", NULL};
    static const char *const after_name[] = {"not",        "default",   "collate", "as",
                                             "references", "generated", "hidden",  NULL};
    return fo_text_among(token.text, anywhere) >= 0 ||
           (!leads && fo_text_among(token.text, after_name) >= 0);
}

/* An option that lacks its equals sign would otherwise pass for a column and its type. */
static bool is_option_without_sign(fo_token name, fo_token next)
{
    static const char *const values[] = {"csv",    "tsv",     "excel",  "jsonl",
                                         "append", "replace", "base64", NULL};
    bool is_option = false;
    for (size_t i = 0; fo_option_name(i); i++)
        is_option |= fo_token_is(name, fo_option_name(i));
    return is_option && next.kind == FO_TOKEN_WORD &&
           (fo_token_is(name, "like") || fo_text_among(next.text, values) >= 0 ||
            fo_switch_value(next.text) >= 0 || fo_codec_named(next.text) || *next.text.data <= '9');
}

static int parse_column(fo_parser *parser, fo_text source)
{
    fo_text rest = source;
    fo_token name = fo_lex(&rest);
    fo_token type = fo_peek(rest);
    bool sound = name.kind != FO_TOKEN_SYMBOL && name.kind != FO_TOKEN_END &&
                 !is_option_without_sign(name, type);
    bool constrained = is_constraint(name, true);
    int depth = 0;
    for (fo_token token; (token = fo_lex(&rest)).kind != FO_TOKEN_END;) {
        constrained |= is_constraint(token, false);
        depth += fo_token_is(token, "(");
        sound &= token.kind == FO_TOKEN_WORD || (depth > 0 && !fo_token_is(type, "("));
        depth -= fo_token_is(token, ")");
    }
    if (constrained || !sound)
        return fo_fail(parser->error, SQLITE_ERROR, "'%.*s' %s",
                       (int)(source.size < 200 ? source.size : 200), source.data,
                       constrained ? "has a constraint or default, which SQLite does not enforce "
                                     "on a virtual table; remove it"
                                   : "is neither a column nor an option of the form name = value; "
                                     "is an equals sign or a comma missing?");
    fo_text kept;
    int code = fo_parse_keep_token(parser, name, &kept);
    return code == SQLITE_OK ? add_column(parser, kept.data, fo_token_is(type, "json")) : code;
}

int fo_parse_columns(fo_parser *parser, const fo_text *arguments, size_t count)
{
    int most = sqlite3_limit(parser->db, SQLITE_LIMIT_COLUMN, -1);
    if (count > (size_t)most)
        return fo_fail(parser->error, SQLITE_ERROR, "too many columns: SQLite allows %d", most);
    int code = make_room(parser, count);
    for (size_t i = 0; i < count && code == SQLITE_OK; i++)
        code = parse_column(parser, arguments[i]);
    return code;
}

static int prepare_source(fo_parser *parser, fo_text source, sqlite3_stmt **statement)
{
    fo_text rest = source;
    fo_token first = fo_lex(&rest);
    bool qualified = fo_token_is(fo_lex(&rest), ".");
    fo_text schema = {"", 0};
    const char *name = NULL;
    int code = qualified ? fo_parse_keep_token(parser, first, &schema) : SQLITE_OK;
    if (code == SQLITE_OK)
        code = fo_parse_string(parser, qualified ? rest : source, &name);
    if (code != SQLITE_OK)
        return code;
    if (qualified)
        return fo_query_prepare(parser->db, statement, parser->error, "SELECT * FROM \"%w\".\"%w\"",
                                schema.data, name);
    return fo_query_prepare(parser->db, statement, parser->error, "SELECT * FROM \"%w\"", name);
}

int fo_parse_like(fo_parser *parser, fo_text source, void *field)
{
    (void)field;
    sqlite3_stmt *statement = NULL;
    int code = prepare_source(parser, source, &statement);
    /* SQLITE_LOCKED is for the very table that is being created. */
    if (code == SQLITE_ERROR || code == SQLITE_LOCKED)
        fo_advise(parser->error, "; give a table or view, as in like = logs or like = main.logs");
    int count = sqlite3_column_count(statement);
    if (code == SQLITE_OK)
        code = make_room(parser, (size_t)count);
    for (int i = 0; i < count && code == SQLITE_OK; i++) {
        const char *name = sqlite3_column_name(statement, i);
        const char *type = sqlite3_column_decltype(statement, i);
        fo_text kept = {"", 0};
        code =
            name ? fo_parse_keep(parser, fo_text_of(name), &kept) : fo_fail_memory(parser->error);
        if (code == SQLITE_OK)
            code = add_column(parser, kept.data, type && sqlite3_stricmp(type, "json") == 0);
    }
    sqlite3_finalize(statement);
    return code;
}

int fo_definition_explain_path(const fo_definition *definition, fo_error *error)
{
    static const char lead[] = "no such column: ";
    const char *found = strstr(error->text, lead);
    if (!found)
        return error->code;
    char hint[96];
    fo_suggest(fo_text_of(found + strlen(lead)), definition->columns, definition->column_count,
               hint);
    return fo_advise(error, *hint ? hint : "; put text in single quotes");
}

static int add_to_list(fo_parser *parser, fo_text item, fo_column_list *list)
{
    const fo_definition *definition = parser->definition;
    fo_text rest = item;
    fo_token token = fo_lex(&rest);
    if (token.kind == FO_TOKEN_SYMBOL || token.kind == FO_TOKEN_END ||
        fo_peek(rest).kind != FO_TOKEN_END)
        return fo_fail(parser->error, SQLITE_ERROR,
                       "'%.*s' is not a column's name; compute a value in the SELECT, or in path",
                       (int)(item.data + item.size - token.text.data), token.text.data);
    fo_text name;
    int code = fo_parse_keep_token(parser, token, &name);
    if (code != SQLITE_OK)
        return code;
    char hint[96];
    size_t index = find_column(definition, name.data);
    if (index == definition->column_count)
        return fo_fail(parser->error, SQLITE_ERROR, "no such column: %.200s%s", name.data,
                       strchr(name.data, ',')
                           ? "; write a list as (a, b)"
                           : fo_suggest(name, definition->columns, definition->column_count, hint));
    for (size_t i = 0; i < list->count; i++) {
        if (list->indexes[i] == index)
            return fo_fail(parser->error, SQLITE_ERROR, "it lists '%s' twice", name.data);
    }
    list->indexes[list->count++] = index;
    return SQLITE_OK;
}

int fo_parse_column_list(fo_parser *parser, fo_text source, void *field)
{
    fo_column_list *list = field;
    fo_text *items;
    size_t count;
    int code = fo_parse_list(parser, source, &items, &count);
    if (code != SQLITE_OK)
        return code;
    if (!(list->indexes = fo_arena_alloc(&parser->definition->arena, (count + 1) * sizeof(size_t))))
        return fo_fail_memory(parser->error);
    for (size_t i = 0; i < count && code == SQLITE_OK; i++)
        code = add_to_list(parser, items[i], list);
    if (code != SQLITE_OK)
        return code;
    fo_buffer *names = &parser->scratch;
    fo_buffer_clear(names);
    for (size_t i = 0; i < count; i++)
        fo_buffer_printf(names, i > 0 ? ", %s" : "%s",
                         parser->definition->columns[list->indexes[i]]);
    parser->shown = fo_buffer_text(names);
    return names->failed ? fo_fail_memory(parser->error) : SQLITE_OK;
}
