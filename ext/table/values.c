/* The values of options. */
#include "base/query.h"
#include "base/value.h"
#include "table/parser.h"

#define LONGEST_SUGGESTED 64

int fo_parse_keep(fo_parser *parser, fo_text text, fo_text *kept)
{
    char *copy = fo_arena_alloc(&parser->definition->arena, text.size + 1);
    if (!copy)
        return fo_fail_memory(parser->error);
    if (text.size > 0)
        memcpy(copy, text.data, text.size);
    *kept = parser->shown = (fo_text){copy, text.size};
    return SQLITE_OK;
}

static int keep_scratch(fo_parser *parser, fo_text *kept)
{
    if (parser->scratch.failed)
        return fo_fail_memory(parser->error);
    return fo_parse_keep(parser, fo_buffer_text(&parser->scratch), kept);
}

int fo_parse_keep_token(fo_parser *parser, fo_token token, fo_text *kept)
{
    fo_buffer_clear(&parser->scratch);
    fo_token_unquote(token, &parser->scratch);
    return keep_scratch(parser, kept);
}

int fo_advise(fo_error *error, const char *advice)
{
    fo_error reason = *error;
    return fo_fail(error, reason.code, "%s%s", reason.text, advice);
}

static int evaluate(fo_parser *parser, fo_text source, fo_text *text)
{
    fo_error *error = parser->error;
    sqlite3_stmt *statement;
    int code = fo_query_prepare(parser->db, &statement, error, "SELECT (%.*s\n)", (int)source.size,
                                source.data);
    if (code == SQLITE_ERROR)
        return fo_advise(error, "; put text in single quotes, and a comma between options");
    if (code == SQLITE_OK)
        code = fo_query_step(statement, error);
    fo_value value = {0};
    char space[FO_NUMBER_ROOM];
    if (code == SQLITE_ROW && !fo_value_read(&value, sqlite3_column_value(statement, 0)))
        code = fo_fail_memory(error);
    else if (code == SQLITE_DONE || (code == SQLITE_ROW && value.type == FO_NULL))
        code = fo_fail(error, SQLITE_ERROR, "its value is NULL");
    else if (code == SQLITE_ROW)
        code = fo_parse_keep(parser, fo_value_as_text(&value, space), text);
    sqlite3_finalize(statement);
    return code;
}

int fo_parse_text(fo_parser *parser, fo_text source, void *field)
{
    fo_text rest = source;
    fo_token first = fo_lex(&rest);
    if (first.kind == FO_TOKEN_END)
        return fo_fail(parser->error, SQLITE_ERROR, "it has no value");
    if (first.kind != FO_TOKEN_SYMBOL && fo_peek(rest).kind == FO_TOKEN_END)
        return fo_parse_keep_token(parser, first, field);
    return evaluate(parser, source, field);
}

int fo_parse_string(fo_parser *parser, fo_text source, void *field)
{
    /* Whoever types these does not want a file of that name. */
    fo_text rest = source;
    fo_text word = fo_lex(&rest).text;
    if ((fo_text_is(word, "none") || fo_text_is(word, "null")) &&
        fo_peek(rest).kind == FO_TOKEN_END)
        return fo_fail(parser->error, SQLITE_ERROR,
                       "%.4s would be taken for a name; quote it if it is one", word.data);
    fo_text text = {"", 0};
    int code = fo_parse_text(parser, source, &text);
    if (code == SQLITE_OK && (text.size == 0 || strlen(text.data) != text.size))
        code = fo_fail(parser->error, SQLITE_ERROR, text.size ? "it holds a NUL" : "it is empty");
    *(const char **)field = text.data;
    return code;
}

static int hex_digit(char digit)
{
    static const char digits[] = "0123456789abcdef0123456789ABCDEF";
    const char *found = digit ? strchr(digits, digit) : NULL;
    return found ? (int)(found - digits) % 16 : -1;
}

int fo_parse_escaped(fo_parser *parser, fo_text source, void *field)
{
    /* Taken as it stands, such a word would go into every line. */
    static const char *const names[] = {"tab", "comma", "semicolon", "pipe",    "space",
                                        "lf",  "cr",    "crlf",      "newline", NULL};
    fo_token word = fo_peek(source);
    if (fo_text_among(word.text, names) >= 0)
        return fo_fail(parser->error, SQLITE_ERROR,
                       "give the characters themselves, such as '\\t', ';' or '\\r\\n', not %.*s",
                       (int)word.text.size, word.text.data);
    fo_text text = {"", 0};
    int code = fo_parse_text(parser, source, &text);
    if (code != SQLITE_OK)
        return code;
    fo_buffer_clear(&parser->scratch);
    for (const char *at = text.data; at < text.data + text.size; at++) {
        static const char letters[] = "tnr\\";
        const char *letter = at[1] ? strchr(letters, at[1]) : NULL;
        char byte = *at;
        if (byte == '\\' && letter) {
            byte = "\t\n\r\\"[letter - letters];
            at++;
        } else if (byte == '\\' && at[1] == 'x' && hex_digit(at[2]) >= 0 && hex_digit(at[3]) >= 0) {
            byte = (char)(hex_digit(at[2]) * 16 + hex_digit(at[3]));
            at += 3;
        } else if (byte == '\\' && text.size > 1) {
            return fo_fail(parser->error, SQLITE_ERROR,
                           "'%.4s' is not one of the escapes \\t, \\n, \\r, \\\\ and \\xHH", at);
        }
        fo_buffer_add_byte(&parser->scratch, byte);
    }
    return keep_scratch(parser, field);
}

/* Insertions, deletions, changes and swaps of neighbours, ASCII case ignored. */
static size_t distance(fo_text a, fo_text b)
{
    unsigned char cost[LONGEST_SUGGESTED + 1][LONGEST_SUGGESTED + 1];
    if (a.size > LONGEST_SUGGESTED || b.size > LONGEST_SUGGESTED)
        return SIZE_MAX;
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best =
                    cost[i - 1][j - 1] + (sqlite3_strnicmp(a.data + i - 1, b.data + j - 1, 1) != 0);
                size_t gap = cost[i - 1][j] < cost[i][j - 1] ? cost[i - 1][j] : cost[i][j - 1];
                best = gap + 1 < best ? gap + 1 : best;
            }
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] &&
                a.data[i - 2] == b.data[j - 1] && cost[i - 2][j - 2] + 1U < best)
                best = cost[i - 2][j - 2] + 1U;
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[a.size][b.size];
}

/* Whether `name` starts as `typed` does, and has its other letters in order, as gzip has gz. */
static bool abbreviates(fo_text typed, fo_text name)
{
    size_t found = 0;
    for (size_t at = 0; at < name.size && found < typed.size && (at == 0 || found > 0); at++)
        found += sqlite3_strnicmp(typed.data + found, name.data + at, 1) == 0;
    return found == typed.size && found > 1;
}

const char *fo_suggest(fo_text typed, const char *const *names, size_t count, char out[96])
{
    /* A wrong guess is worse than none, so at most a third of the letters may differ. */
    size_t most = typed.size / 3;
    size_t best = SIZE_MAX;
    out[0] = '\0';
    for (size_t i = 0; i < count; i++) {
        fo_text name = fo_text_of(names[i]);
        size_t far = distance(typed, name);
        bool carried_on = name.size >= 3 && typed.size > name.size &&
                          sqlite3_strnicmp(typed.data, name.data, (int)name.size) == 0;
        bool related = carried_on || abbreviates(typed, name);
        if (far == SIZE_MAX || (far > most && !related))
            continue;
        size_t score = related ? far : far * 2;
        if (score < best) {
            best = score;
            sqlite3_snprintf(96, out, "; did you mean %.64s?", name.data);
        }
    }
    return out;
}

int fo_fail_choice(fo_parser *parser, fo_text typed, const char *const *words)
{
    size_t count = 0;
    fo_buffer_clear(&parser->scratch);
    for (; words[count]; count++)
        fo_buffer_printf(&parser->scratch, "%s%s", count > 0 ? ", " : "", words[count]);
    char hint[96];
    if (!fo_buffer_string(&parser->scratch))
        return fo_fail_memory(parser->error);
    return fo_fail(parser->error, SQLITE_ERROR, "'%.100s' is not one of %s%s", typed.data,
                   parser->scratch.data, fo_suggest(typed, words, count, hint));
}

int fo_parse_keyword(fo_parser *parser, fo_text source, const char *const *words, int *index)
{
    fo_text text = {"", 0};
    int code = fo_parse_text(parser, source, &text);
    if (code != SQLITE_OK)
        return code;
    if ((*index = fo_text_among(text, words)) < 0)
        return fo_fail_choice(parser, text, words);
    parser->shown = fo_text_of(words[*index]);
    return SQLITE_OK;
}

static const char *const switch_words[] = {"off", "on", "false", "true", "no",
                                           "yes", "0",  "1",     NULL};

int fo_switch_value(fo_text word)
{
    int index = fo_text_among(word, switch_words);
    return index < 0 ? -1 : index % 2;
}

int fo_parse_switch(fo_parser *parser, fo_text source, void *field)
{
    int index;
    int code = fo_parse_keyword(parser, source, switch_words, &index);
    if (code == SQLITE_OK) {
        *(bool *)field = index % 2;
        parser->shown = fo_text_of(switch_words[index % 2]);
    }
    return code;
}

/* The bytes in a unit, or 0 if it is none. */
static double unit_size(fo_text unit)
{
    static const char *const units[] = {"",  "B",  "bytes", "KB", "KiB", "K",   "MB", "MiB",
                                        "M", "GB", "GiB",   "G",  "TB",  "TiB", "T",  NULL};
    int index = fo_text_among(unit, units);
    double size = index < 0 ? 0 : 1;
    for (int power = 0; power < index / 3; power++)
        size *= index % 3 == 0 ? 1000 : 1024;
    return size;
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/*
 * Reads digits, a fraction and an exponent, without the locale. Negative if there are no digits.
 * The result is yet to be divided by `scale`, which is best done last: 2.3 has no exact double.
 */
static double read_decimal(const char **text, double *scale)
{
    const char *at = *text;
    double value = is_digit(*at) ? 0 : -1;
    *scale = 1;
    for (bool fraction = false; value >= 0; at++) {
        if (*at == '.' && !fraction) {
            fraction = true;
        } else if (is_digit(*at)) {
            value = value * 10 + (*at - '0');
            *scale *= fraction ? 10 : 1;
        } else if (*at != '_') {
            break;
        }
    }
    if ((*at == 'e' || *at == 'E') && is_digit(at[1 + (at[1] == '+')])) {
        int power = 0;
        for (at += 1 + (at[1] == '+'); is_digit(*at) && power < 100; at++)
            power = power * 10 + (*at - '0');
        for (; power > 0; power--)
            value *= 10;
    }
    *text = at;
    return value;
}

int fo_parse_number(fo_parser *parser, fo_text source, bool units, uint64_t least, uint64_t most,
                    uint64_t *number)
{
    fo_text text = {"", 0};
    int code = fo_parse_text(parser, source, &text);
    if (code != SQLITE_OK)
        return code;
    const char *at = text.data + strspn(text.data, " ");
    double scale;
    double value = read_decimal(&at, &scale);
    fo_text rest = {at, text.size - (size_t)(at - text.data)};
    double unit = unit_size(fo_lex(&rest).text);
    value = value * unit / scale;
    bool sound =
        value >= 0 && unit > 0 && (units || unit == 1) && fo_peek(rest).kind == FO_TOKEN_END;
    /* A larger number is as good as no limit, and has no fraction. */
    *number = !sound ? 0 : value < 0x1p62 ? (uint64_t)value : (uint64_t)1 << 62;
    if (!sound || (unit == 1 && value < 0x1p62 && (double)*number != value))
        return fo_fail(parser->error, SQLITE_ERROR, "'%.100s' is not %s", text.data,
                       units ? "a size, such as 1048576, '64MB' or '1 GiB'"
                             : "a whole number of zero or more");
    if (*number < least || *number > most)
        return fo_fail(parser->error, SQLITE_ERROR, "'%.100s' is %s than %llu%s", text.data,
                       *number < least ? "less" : "more",
                       (sqlite3_uint64)(*number < least ? least : most), units ? " bytes" : "");
    char digits[FO_NUMBER_ROOM];
    size_t size = (size_t)(fo_write_integer(digits, (int64_t)*number) - digits);
    return fo_parse_keep(parser, (fo_text){digits, size}, &text);
}

/* Takes tokens off `rest` up to a comma or closing parenthesis of its own depth, which it gives. */
static fo_token take_item(fo_text *rest, fo_text *item)
{
    const char *start = rest->data;
    for (int depth = 0;;) {
        fo_token token = fo_lex(rest);
        bool closes = fo_token_is(token, ")");
        if (token.kind == FO_TOKEN_END || (depth == 0 && (closes || fo_token_is(token, ",")))) {
            *item = (fo_text){start, (size_t)(token.text.data - start)};
            return token;
        }
        depth += fo_token_is(token, "(") - closes;
    }
}

/* The number of items if all of `source` is a list in parentheses, or SIZE_MAX. */
static size_t count_items(fo_text source)
{
    bool opens = fo_token_is(fo_lex(&source), "(");
    fo_token first = fo_peek(source);
    if (!opens || fo_token_is(first, "select") || fo_token_is(first, "with"))
        return SIZE_MAX;
    size_t count = fo_token_is(first, ")") ? 0 : 1;
    fo_text item;
    while (fo_token_is(take_item(&source, &item), ","))
        count++;
    return fo_peek(source).kind == FO_TOKEN_END ? count : SIZE_MAX;
}

int fo_parse_list(fo_parser *parser, fo_text source, fo_text **items, size_t *count)
{
    *count = count_items(source);
    bool single = *count == SIZE_MAX;
    if (single)
        *count = 1;
    if (!(*items = fo_arena_alloc(&parser->definition->arena, (*count + 1) * sizeof(fo_text))))
        return fo_fail_memory(parser->error);
    **items = source;
    fo_lex(&source);
    for (size_t i = 0; i < *count && !single; i++)
        take_item(&source, &(*items)[i]);
    return SQLITE_OK;
}
