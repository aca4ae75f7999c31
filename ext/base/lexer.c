#include "base/lexer.h"

#include "base/sqlite.h"

static bool is_word_byte(char byte)
{
    unsigned char lower = (unsigned char)byte | 0x20;
    return (lower >= 'a' && lower <= 'z') || (byte >= '0' && byte <= '9') || byte == '_' ||
           byte == '$' || (unsigned char)byte >= 0x80;
}

static bool starts_with(fo_text text, size_t at, const char *prefix)
{
    size_t size = strlen(prefix);
    return text.size - at >= size && memcmp(text.data + at, prefix, size) == 0;
}

/* The place after the next `closer`, or the end. */
static size_t past(fo_text text, size_t at, const char *closer)
{
    for (; at < text.size; at++) {
        if (starts_with(text, at, closer))
            return at + strlen(closer);
    }
    return text.size;
}

static size_t skip_space(fo_text text)
{
    size_t at = 0;
    while (at < text.size) {
        if (text.data[at] == ' ' || (text.data[at] >= '\t' && text.data[at] <= '\r'))
            at++;
        else if (starts_with(text, at, "--"))
            at = past(text, at + 2, "\n");
        else if (starts_with(text, at, "/*"))
            at = past(text, at + 2, "*/");
        else
            break;
    }
    return at;
}

fo_token fo_lex(fo_text *rest)
{
    size_t start = skip_space(*rest);
    size_t end = start;
    fo_token_kind kind = FO_TOKEN_END;
    if (start < rest->size) {
        const char first[] = {rest->data[end++], '\0'};
        kind = FO_TOKEN_SYMBOL;
        if (*first == '[') {
            kind = FO_TOKEN_NAME;
            end = past(*rest, end, "]");
        } else if (*first == '\'' || *first == '"' || *first == '`') {
            kind = *first == '\'' ? FO_TOKEN_STRING : FO_TOKEN_NAME;
            end = past(*rest, end, first);
            while (starts_with(*rest, end, first))
                end = past(*rest, end + 1, first);
        } else if (is_word_byte(*first) && *first != '$') {
            kind = FO_TOKEN_WORD;
            while (end < rest->size && is_word_byte(rest->data[end]))
                end++;
        }
    }
    fo_token token = {kind, {rest->data + start, end - start}};
    *rest = (fo_text){rest->data + end, rest->size - end};
    return token;
}

bool fo_text_is(fo_text text, const char *word)
{
    return text.size == strlen(word) && sqlite3_strnicmp(text.data, word, (int)text.size) == 0;
}

int fo_text_among(fo_text text, const char *const *words)
{
    for (int i = 0; words[i]; i++) {
        if (fo_text_is(text, words[i]))
            return i;
    }
    return -1;
}

bool fo_token_is(fo_token token, const char *spelling)
{
    return fo_text_is(token.text, spelling);
}

void fo_token_unquote(fo_token token, fo_buffer *out)
{
    fo_text text = token.text;
    if (token.kind != FO_TOKEN_NAME && token.kind != FO_TOKEN_STRING) {
        fo_buffer_add_text(out, text);
        return;
    }
    for (size_t at = 1; at + 1 < text.size; at++) {
        fo_buffer_add_byte(out, text.data[at]);
        if (text.data[at] == text.data[0] && text.data[0] != '[')
            at++;
    }
}
