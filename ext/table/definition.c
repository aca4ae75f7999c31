/* The table of options, and the rules between them. */
#include "table/definition.h"

#include "base/pool.h"
#include "base/record.h"
#include "route/name.h"
#include "table/directory.h"
#include "table/parser.h"
#include "write/cache.h"

#define DEFAULT_MARKER "_SUCCESS"
#define MOST_FILES 1000000000
#define MOST_THREADS 1024
#define MOST_LEVEL 100

static const char *const format_names[] = {"text", "raw", "csv", "tsv", "excel", "jsonl", NULL};

/* Every enumeration that an option sets has the size of an int. */
static int read_format(fo_parser *parser, fo_text source, void *field)
{
    parser->definition->format_is_fixed = true;
    return fo_parse_keyword(parser, source, format_names, field);
}

static int read_quote(fo_parser *parser, fo_text source, void *field)
{
    return fo_parse_keyword(parser, source, (const char *[]){"minimal", "all", "none", NULL},
                            field);
}

static int read_blob(fo_parser *parser, fo_text source, void *field)
{
    return fo_parse_keyword(parser, source, (const char *[]){"hex", "base64", NULL}, field);
}

static int read_if_exists(fo_parser *parser, fo_text source, void *field)
{
    return fo_parse_keyword(parser, source, (const char *[]){"error", "append", "replace", NULL},
                            field);
}

static int read_codec(fo_parser *parser, fo_text source, void *field)
{
    const char *names[FO_CODEC_COUNT + 1] = {NULL};
    for (size_t i = 0; i < FO_CODEC_COUNT; i++)
        names[i] = fo_codec_at(i)->name;
    int index;
    int code = fo_parse_keyword(parser, source, names, &index);
    if (code != SQLITE_OK)
        return code;
    *(const fo_codec **)field = fo_codec_at((size_t)index);
    return fo_codec_check(fo_codec_at((size_t)index), FO_LEVEL_DEFAULT, parser->error);
}

static int read_level(fo_parser *parser, fo_text source, void *field)
{
    uint64_t level = 0;
    int code = fo_parse_number(parser, source, false, 0, MOST_LEVEL, &level);
    *(int *)field = (int)level;
    const fo_codec *codec = parser->definition->codec;
    return code == SQLITE_OK && codec ? fo_codec_check(codec, (int)level, parser->error) : code;
}

static int read_rows(fo_parser *parser, fo_text source, void *field)
{
    return fo_parse_number(parser, source, false, 1, UINT64_MAX, field);
}

static int read_bytes(fo_parser *parser, fo_text source, void *field)
{
    return fo_parse_number(parser, source, true, 1, UINT64_MAX, field);
}

static int read_memory(fo_parser *parser, fo_text source, void *field)
{
    return fo_parse_number(parser, source, true, FO_LEAST_MEMORY, UINT64_MAX, field);
}

static int read_threads(fo_parser *parser, fo_text source, void *field)
{
    return fo_parse_number(parser, source, false, 0, MOST_THREADS, field);
}

static int read_max_files(fo_parser *parser, fo_text source, void *field)
{
    return fo_parse_number(parser, source, false, 1, MOST_FILES, field);
}

static int keep_string(fo_parser *parser, fo_text text, void *field)
{
    int code = fo_parse_keep(parser, text, &text);
    *(const char **)field = text.data;
    return code;
}

static int read_dir(fo_parser *parser, fo_text source, void *field)
{
    char resolved[FO_PATH_MAX];
    int code = fo_parse_string(parser, source, field);
    if (code == SQLITE_OK)
        code = fo_directory_resolve(*(const char **)field, resolved, parser->error);
    if (code != SQLITE_OK)
        return code;
    size_t used = strlen(resolved) + strlen("/") + 1;
    parser->definition->longest_name = used < FO_PATH_MAX ? FO_PATH_MAX - used : 0;
    return keep_string(parser, fo_text_of(resolved), field);
}

static int read_path(fo_parser *parser, fo_text source, void *field)
{
    fo_token first = fo_peek(source);
    if (first.kind == FO_TOKEN_END)
        return fo_fail(parser->error, SQLITE_ERROR, "it has no value");
    int code = keep_string(parser, fo_text_of(first.text.data), field);
    /* Tasks may space it differently. */
    fo_buffer *tokens = &parser->scratch;
    fo_buffer_clear(tokens);
    for (fo_token token; (token = fo_lex(&source)).kind != FO_TOKEN_END;)
        fo_buffer_printf(tokens, "%s%.*s", tokens->size > 0 ? " " : "", (int)token.text.size,
                         token.text.data);
    parser->shown = fo_buffer_text(tokens);
    return tokens->failed ? fo_fail_memory(parser->error) : code;
}

static int read_name(fo_parser *parser, fo_text source, void *field)
{
    int code = fo_parse_string(parser, source, field);
    return code == SQLITE_OK
               ? fo_name_check(parser->shown, parser->definition->longest_name, parser->error)
               : code;
}

static int read_marker(fo_parser *parser, fo_text source, void *field)
{
    int code = read_name(parser, source, field);
    if (code == SQLITE_ERROR)
        return fo_advise(parser->error, "; success = off writes no marker");
    int on = code == SQLITE_OK ? fo_switch_value(parser->shown) : -1;
    if (on >= 0) {
        *(const char **)field = on ? DEFAULT_MARKER : NULL;
        parser->shown = fo_text_of(on ? DEFAULT_MARKER : "off");
    }
    return code;
}

static int read_names(fo_parser *parser, fo_text source, void *field)
{
    fo_name_list *list = field;
    fo_text *items;
    int code = fo_parse_list(parser, source, &items, &list->count);
    if (code != SQLITE_OK)
        return code;
    if (!(list->names =
              fo_arena_alloc(&parser->definition->arena, (list->count + 1) * sizeof(char *))))
        return fo_fail_memory(parser->error);
    for (size_t i = 0; i < list->count && code == SQLITE_OK; i++)
        code = read_name(parser, items[i], &list->names[i]);
    fo_buffer_clear(&parser->scratch);
    for (size_t i = 0; i < list->count && code == SQLITE_OK; i++)
        fo_buffer_printf(&parser->scratch, i > 0 ? ", %s" : "%s", list->names[i]);
    parser->shown = fo_buffer_text(&parser->scratch);
    return parser->scratch.failed ? fo_fail_memory(parser->error) : code;
}

static int read_job_name(fo_parser *parser, fo_text source, void *field)
{
    int code = fo_parse_string(parser, source, field);
    return code == SQLITE_OK ? fo_job_name_check(parser->shown, parser->error) : code;
}

enum {
    TABULAR = 1 << FO_FORMAT_CSV | 1 << FO_FORMAT_TSV | 1 << FO_FORMAT_EXCEL,
    TEXT = 1 << FO_FORMAT_TEXT,
    JSONL = 1 << FO_FORMAT_JSONL,
    ANY = (1 << FO_FORMAT_COUNT) - 1
};

typedef struct option {
    const char *name;
    fo_value_reader *read;
    size_t field;
    unsigned formats;    /* that it applies to */
    const char *implied; /* how its default is shown, if a job's tasks must agree on it */
} option;

#define FIELD(member) offsetof(fo_definition, member)

/* They are read in this order, so each may rely on those above it. `like` comes first. */
static const option options[] = {
    {"like", fo_parse_like, 0, ANY, NULL},
    {"dir", read_dir, FIELD(dir), ANY, NULL},
    {"path", read_path, FIELD(path), ANY, ""},
    {"partition_by", fo_parse_column_list, FIELD(partitions), ANY, ""},
    {"exclude", fo_parse_column_list, FIELD(excluded), ANY, "the partition_by columns"},
    {"format", read_format, FIELD(format), ANY, ""},
    {"header", fo_parse_switch, FIELD(dialect.header), TABULAR, "on"},
    {"separator", fo_parse_escaped, FIELD(dialect.separator), TABULAR | TEXT, "the default"},
    {"line_end", fo_parse_escaped, FIELD(dialect.line_end), TABULAR | TEXT | JSONL, "the default"},
    {"quote", read_quote, FIELD(dialect.quote), TABULAR, "minimal"},
    {"null", fo_parse_text, FIELD(dialect.null), TABULAR, ""},
    {"blob", read_blob, FIELD(dialect.blob), TABULAR | JSONL, "hex"},
    {"compression", read_codec, FIELD(codec), ANY, ""},
    {"level", read_level, FIELD(level), ANY, ""},
    {"if_exists", read_if_exists, FIELD(policy.if_exists), ANY, "error"},
    {"prune", read_name, FIELD(policy.prune), ANY, ""},
    {"max_rows", read_rows, FIELD(max_rows), ANY, ""},
    {"max_bytes", read_bytes, FIELD(max_bytes), ANY, ""},
    {"always", read_names, FIELD(always), ANY, ""},
    {"success", read_marker, FIELD(policy.marker), ANY, DEFAULT_MARKER},
    {"sync", fo_parse_switch, FIELD(sync), ANY, "on"},
    {"ledger", fo_parse_switch, FIELD(ledger), ANY, NULL},
    {"memory", read_memory, FIELD(memory), ANY, NULL},
    {"threads", read_threads, FIELD(threads), ANY, NULL},
    {"max_files", read_max_files, FIELD(max_files), ANY, NULL},
    {"progress", fo_parse_switch, FIELD(progress), ANY, NULL},
    {"job", read_job_name, FIELD(job), ANY, NULL},
    {"task", read_job_name, FIELD(task), ANY, NULL},
};

#define OPTION_COUNT FO_COUNT(options)

/* The arguments, sorted. An option that was not given has no `data`. */
typedef struct arguments {
    fo_text values[OPTION_COUNT];
    fo_text *columns;
    size_t column_count;
    const option *last; /* if the latest argument was an option */
} arguments;

const char *fo_option_name(size_t index)
{
    return index < OPTION_COUNT ? options[index].name : NULL;
}

static size_t find_option(fo_text name)
{
    size_t index = 0;
    while (index < OPTION_COUNT && !fo_text_is(name, options[index].name))
        index++;
    return index;
}

static bool is_given(const arguments *given, const char *name)
{
    return given->values[find_option(fo_text_of(name))].data != NULL;
}

static int sort_argument(fo_parser *parser, fo_text argument, arguments *given)
{
    fo_text rest = argument;
    fo_token first = fo_lex(&rest);
    if (first.kind == FO_TOKEN_SYMBOL || !fo_token_is(fo_lex(&rest), "=")) {
        /* SQLite takes a string for a column's name, but this is the rest of a list. */
        if (first.kind == FO_TOKEN_STRING && given->last && given->last->read == read_names)
            return fo_fail(parser->error, SQLITE_ERROR, "option %s: write a list as (a, b)",
                           given->last->name);
        given->columns[given->column_count++] = argument;
        given->last = NULL;
        return SQLITE_OK;
    }
    fo_text name;
    int code = fo_parse_keep_token(parser, first, &name);
    if (code != SQLITE_OK)
        return code;
    size_t index = find_option(name);
    if (index == OPTION_COUNT) {
        const char *names[OPTION_COUNT + 1] = {NULL};
        char hint[96];
        for (size_t i = 0; i < OPTION_COUNT; i++)
            names[i] = options[i].name;
        if (*fo_suggest(name, names, OPTION_COUNT, hint))
            return fo_fail(parser->error, SQLITE_ERROR, "unknown option '%.100s'%s", name.data,
                           hint);
        fo_fail_choice(parser, name, names);
        return fo_error_context(parser->error, "unknown option");
    }
    if (given->values[index].data)
        return fo_fail(parser->error, SQLITE_ERROR, "option %s is given twice",
                       options[index].name);
    given->values[index] = rest;
    given->last = &options[index];
    return SQLITE_OK;
}

static int read_columns(fo_parser *parser, const arguments *given)
{
    static const fo_text pair[] = {{"key", 3}, {"value", 5}};
    if (!is_given(given, "like"))
        return given->column_count > 0
                   ? fo_parse_columns(parser, given->columns, given->column_count)
                   : fo_parse_columns(parser, pair, FO_COUNT(pair));
    if (given->column_count == 0)
        return SQLITE_OK;
    return fo_fail(parser->error, SQLITE_ERROR,
                   "option like conflicts with the column '%.100s'; an option is name = value, "
                   "and a list is (a, b)",
                   given->columns[0].data);
}

static int read_options(fo_parser *parser, const arguments *given)
{
    fo_definition *definition = parser->definition;
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const option *entry = &options[i];
        fo_text source = given->values[i];
        if (source.data &&
            entry->read(parser, source, (char *)definition + entry->field) != SQLITE_OK)
            return fo_error_context(parser->error, "option %s", entry->name);
        if (entry->implied) {
            fo_record_text(&definition->settings, fo_text_of(entry->name));
            fo_record_text(&definition->settings,
                           source.data ? parser->shown : fo_text_of(entry->implied));
        }
    }
    fo_buffer *list = &parser->scratch;
    fo_buffer_clear(list);
    for (size_t i = 0; i < definition->column_count; i++)
        fo_buffer_printf(list, "%s\"%w\"%s", i > 0 ? ", " : "", definition->columns[i],
                         definition->is_json[i] ? " JSON" : "");
    fo_record_text(&definition->settings, fo_text_of("columns"));
    fo_record_text(&definition->settings, fo_buffer_text(list));
    return list->failed || definition->settings.failed ? fo_fail_memory(parser->error) : SQLITE_OK;
}

static void fill_defaults(fo_definition *definition, const arguments *given)
{
    if (!is_given(given, "exclude"))
        definition->excluded = definition->partitions;
    definition->threads_are_fixed = is_given(given, "threads");
    if (definition->format_is_fixed)
        return;
    const char **columns = definition->columns;
    bool is_pair = definition->column_count == 2 && sqlite3_stricmp(columns[0], "key") == 0 &&
                   sqlite3_stricmp(columns[1], "value") == 0;
    definition->format = definition->column_count == 1 || is_pair ? FO_FORMAT_TEXT : FO_FORMAT_CSV;
    definition->format_is_fixed = !definition->path && definition->always.count == 0;
}

static int check_rules(const fo_definition *definition, const arguments *given, fo_error *error)
{
    for (size_t i = 0; i < OPTION_COUNT && definition->format_is_fixed; i++) {
        if (given->values[i].data && !(options[i].formats & 1U << definition->format))
            return fo_fail(error, SQLITE_ERROR, "option %s does not apply to format %s%s",
                           options[i].name, format_names[definition->format],
                           is_given(given, "format") ? "" : ", the default here; set format");
    }
    bool name_decides = definition->path && definition->format != FO_FORMAT_RAW;
    if (is_given(given, "level") && !definition->codec && !name_decides)
        return fo_fail(error, SQLITE_ERROR, "option level needs the option compression");
    if (definition->policy.prune && definition->policy.if_exists != FO_IF_EXISTS_REPLACE)
        return fo_fail(error, SQLITE_ERROR, "option prune needs if_exists = replace");
    if (!definition->job != !definition->task)
        return fo_fail(error, SQLITE_ERROR, "options job and task go together");
    if (definition->excluded.count == definition->column_count)
        return fo_fail(error, SQLITE_ERROR, "option %s leaves no column to write%s",
                       is_given(given, "exclude") ? "exclude" : "partition_by",
                       is_given(given, "exclude") ? "" : "; add exclude = () to write them all");
    return SQLITE_OK;
}

static int parse(fo_parser *parser, const char *const *texts, size_t count)
{
    arguments given = {
        .columns = fo_arena_alloc(&parser->definition->arena, (count + 1) * sizeof(fo_text))};
    int code = given.columns ? SQLITE_OK : fo_fail_memory(parser->error);
    for (size_t i = 0; i < count && code == SQLITE_OK; i++)
        code = sort_argument(parser, fo_text_of(texts[i]), &given);
    if (code == SQLITE_OK)
        code = read_columns(parser, &given);
    if (code == SQLITE_OK && !is_given(&given, "dir"))
        code = fo_fail(parser->error, SQLITE_ERROR, "option dir is required, as in dir = 'out'");
    if (code == SQLITE_OK)
        code = read_options(parser, &given);
    if (code != SQLITE_OK)
        return code;
    fill_defaults(parser->definition, &given);
    return check_rules(parser->definition, &given, parser->error);
}

int fo_definition_read(fo_definition *definition, sqlite3 *db, const char *const *arguments,
                       size_t count, fo_error *error)
{
    *definition = (fo_definition){
        .dialect.header = true,
        .level = FO_LEVEL_DEFAULT,
        .policy.marker = DEFAULT_MARKER,
        .max_rows = UINT64_MAX,
        .max_bytes = UINT64_MAX,
        .sync = true,
        .ledger = true,
        .memory = (uint64_t)64 << 20,
        .threads = fo_pool_default_threads(),
        .max_files = 1000000,
    };
    fo_parser parser = {.definition = definition, .db = db, .error = error};
    int code = parse(&parser, arguments, count);
    fo_buffer_free(&parser.scratch);
    return code;
}

void fo_definition_free(fo_definition *definition)
{
    fo_buffer_free(&definition->settings);
    fo_arena_rewind(&definition->arena, NULL);
}
