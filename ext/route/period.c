#include "route/period.h"

#include "base/lexer.h"
#include "base/query.h"

#define DAY 86400
#define HOUR 3600
#define YEAR_10000 INT64_C(253402300800)
#define DATE_SIZE (sizeof "2026-01-03" - 1)

static int finest_field(fo_text format)
{
    int seconds = DAY;
    for (size_t at = 0; at + 1 < format.size; at++) {
        if (format.data[at] != '%')
            continue;
        char field = format.data[++at];
        if (field == 'H')
            seconds = HOUR;
        else if (!strchr("YmdeFjwuWUVGg%", field))
            return 0;
    }
    return seconds;
}

static bool may_name(fo_token token, const char *column)
{
    if (token.kind == FO_TOKEN_NAME && token.text.size >= 2) /* a quote in it would be doubled */
        return strpbrk(column, "\"`") ||
               fo_text_is((fo_text){token.text.data + 1, token.text.size - 2}, column);
    return token.kind == FO_TOKEN_WORD && fo_token_is(token, column);
}

/* Takes the rest of a call such as date(column) off `rest`, if that is what follows `name`. */
static fo_period take_call(fo_token name, fo_text *rest, const char *column)
{
    fo_text after = *rest;
    fo_period period = {0};
    if (!fo_token_is(fo_lex(&after), "("))
        return period;
    if (fo_token_is(name, "date")) {
        period.seconds = DAY;
    } else if (fo_token_is(name, "strftime")) {
        fo_token format = fo_lex(&after);
        if (format.kind == FO_TOKEN_STRING && fo_token_is(fo_lex(&after), ","))
            period.seconds = finest_field(format.text);
    }
    if (period.seconds == 0 || !may_name(fo_lex(&after), column))
        return (fo_period){0};
    fo_token next = fo_lex(&after);
    period.epoch = fo_token_is(next, ",") && fo_token_is(fo_lex(&after), "'unixepoch'");
    if (!fo_token_is(period.epoch ? fo_lex(&after) : next, ")"))
        return (fo_period){0};
    *rest = after;
    return period;
}

fo_period fo_period_of(const char *expression, const char *column)
{
    fo_period all = {0};
    fo_text rest = fo_text_of(expression);
    for (fo_token token; (token = fo_lex(&rest)).kind != FO_TOKEN_END;) {
        fo_period use = take_call(token, &rest, column);
        if (use.seconds == 0 ? may_name(token, column) : all.seconds > 0 && use.epoch != all.epoch)
            return (fo_period){0};
        if (use.seconds > 0 && all.seconds != HOUR)
            all = use;
    }
    return all;
}

int fo_period_applies(sqlite3 *db, bool *applies, fo_error *error)
{
    enum { NAME, BUILTIN };
    bool listed = false; /* a build may leave this pragma out */
    bool replaced = false;
    sqlite3_stmt *list;
    int code = fo_query_prepare(db, &list, error, "PRAGMA function_list");
    while (code == SQLITE_OK && (code = fo_query_step(list, error)) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(list, NAME);
        code = name ? SQLITE_OK : fo_fail_memory(error);
        if (name && (sqlite3_stricmp(name, "date") == 0 || sqlite3_stricmp(name, "strftime") == 0))
            *(sqlite3_column_int(list, BUILTIN) ? &listed : &replaced) = true;
    }
    sqlite3_finalize(list);
    *applies = code == SQLITE_DONE && listed && !replaced;
    return code == SQLITE_DONE || code == SQLITE_AUTH ? SQLITE_OK : code;
}

static bool is_below(const char *digits, unsigned limit)
{
    unsigned tens = (unsigned)(digits[0] - '0');
    unsigned ones = (unsigned)(digits[1] - '0');
    return tens < 10 && ones < 10 && tens * 10 + ones < limit;
}

/* Whether text is " HH:MM:SS", perhaps with a fraction and a Z, and cannot round into another hour.
 */
static bool is_plain_time(fo_text text)
{
    const char *time = text.data;
    size_t at = sizeof " 00:00:00" - 1;
    if (text.size < at || (time[0] != ' ' && time[0] != 'T') || time[3] != ':' || time[6] != ':' ||
        !is_below(time + 1, 24) || !is_below(time + 4, 60) || !is_below(time + 7, 60))
        return false;
    size_t size = text.size - (time[text.size - 1] == 'Z');
    if (size == at)
        return true;
    if (time[at++] != '.' || at == size || memcmp(time + 4, "59:59", 5) == 0)
        return false;
    while (at < size && time[at] >= '0' && time[at] <= '9')
        at++;
    return at == size && size < 32;
}

bool fo_period_reduce(fo_period period, fo_value *value)
{
    if (period.epoch) {
        if (value->type != FO_INTEGER || value->integer < 0 || value->integer >= YEAR_10000)
            return false;
        value->integer /= period.seconds;
        return true;
    }
    if (value->type != FO_TEXT || value->size < DATE_SIZE ||
        !is_plain_time((fo_text){value->bytes + DATE_SIZE, value->size - DATE_SIZE}))
        return false;
    value->size = DATE_SIZE + (period.seconds == HOUR ? sizeof " 00" - 1 : 0);
    return true;
}
