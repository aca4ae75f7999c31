/* Just enough of SQL's tokens to take a table's arguments apart. Comments count as white space. */
#ifndef FANOUT_BASE_LEXER_H
#define FANOUT_BASE_LEXER_H

#include "base/buffer.h"

typedef enum fo_token_kind {
    FO_TOKEN_END,
    FO_TOKEN_WORD,   /* letters, digits and the like: a name, a keyword or part of a number */
    FO_TOKEN_NAME,   /* in double quotes, backticks or brackets */
    FO_TOKEN_STRING, /* in single quotes */
    FO_TOKEN_SYMBOL  /* any other byte */
} fo_token_kind;

typedef struct fo_token {
    fo_token_kind kind;
    fo_text text; /* with its quotes */
} fo_token;

/* Takes the next token off the front of `rest`. */
fo_token fo_lex(fo_text *rest);

static inline fo_token fo_peek(fo_text rest)
{
    return fo_lex(&rest);
}

/* Whether a token is this symbol, or this bare word with case ignored. */
bool fo_token_is(fo_token token, const char *spelling);

/* Appends a token without its quotes. */
void fo_token_unquote(fo_token token, fo_buffer *out);

/* Whether `text` is `word`, ASCII case ignored. */
bool fo_text_is(fo_text text, const char *word);

/* The index of `text` among words that end with NULL, ASCII case ignored; or -1. */
int fo_text_among(fo_text text, const char *const *words);

#endif
