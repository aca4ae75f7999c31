/* What the parts of the argument parser share: definition.c, columns.c and values.c. */
#ifndef FANOUT_TABLE_PARSER_H
#define FANOUT_TABLE_PARSER_H

#include "base/lexer.h"
#include "table/definition.h"

typedef struct fo_parser {
    fo_definition *definition;
    sqlite3 *db;
    fo_error *error;
    fo_buffer scratch;
    fo_text shown; /* the last value read, in a form that equal values share */
} fo_parser;

/* Reads the text after an option's `=` into its field. The message leaves the option's name out. */
typedef int fo_value_reader(fo_parser *parser, fo_text source, void *field);

/* values.c */

/* A copy, with a NUL after it, that lasts as long as the definition. */
int fo_parse_keep(fo_parser *parser, fo_text text, fo_text *kept);
int fo_parse_keep_token(fo_parser *parser, fo_token token, fo_text *kept);

/* An fo_text: a bare or quoted word as it stands, or the value of an expression. */
fo_value_reader fo_parse_text;
fo_value_reader fo_parse_string;  /* the same as a const char *, which must not be empty */
fo_value_reader fo_parse_escaped; /* the same with \t and the like undone */
fo_value_reader fo_parse_switch;  /* a bool */

/* One of `words`, which end with NULL. */
int fo_parse_keyword(fo_parser *parser, fo_text source, const char *const *words, int *index);

/* 0 or 1 for a switch's word, or -1. */
int fo_switch_value(fo_text word);

/* A whole number in a range; with `units`, also 64MB and the like. */
int fo_parse_number(fo_parser *parser, fo_text source, bool units, uint64_t least, uint64_t most,
                    uint64_t *number);

/* The items of (a, b), or of a single item, in memory that lasts as long as the definition. */
int fo_parse_list(fo_parser *parser, fo_text source, fo_text **items, size_t *count);

/* The nearest of `count` names to a misspelt one, as "; did you mean x?"; "" if none is near. */
const char *fo_suggest(fo_text typed, const char *const *names, size_t count, char out[96]);

/* Fails, listing `words`, which end with NULL, and the nearest of them. `typed` ends with a NUL. */
int fo_fail_choice(fo_parser *parser, fo_text typed, const char *const *words);

/* Adds to the end of a recorded failure, and returns its code. */
int fo_advise(fo_error *error, const char *advice);

/* columns.c */

int fo_parse_columns(fo_parser *parser, const fo_text *arguments, size_t count);
fo_value_reader fo_parse_like;
fo_value_reader fo_parse_column_list; /* an fo_column_list */

#endif
