/* The option `path`: a SQL expression over a row's columns, run on the application's connection. */
#ifndef FANOUT_ROUTE_EXPRESSION_H
#define FANOUT_ROUTE_EXPRESSION_H

#include "base/error.h"
#include "base/value.h"

typedef struct fo_expression {
    sqlite3 *db;
    char *sql;
    sqlite3_stmt *statement; /* prepared when needed */
    size_t *inputs;          /* the columns that it may read */
    size_t input_count;
    bool deterministic;
    bool is_column; /* it is just its one input */
} fo_expression;

/* Fails with the reason if `text` does not compile. Free the expression whatever the result. */
int fo_expression_init(fo_expression *expression, sqlite3 *db, const char *text,
                       const char *const *columns, size_t count, fo_error *error);

/* Appends its value for a row to `out`; NULL is a failure. The application's code may run. */
int fo_expression_run(fo_expression *expression, const fo_value *row, fo_buffer *out,
                      fo_error *error);

/* Finalizes the statement, so that the connection can close. */
void fo_expression_rest(fo_expression *expression);
void fo_expression_free(fo_expression *expression);

#endif
