/* A table's arguments, taken apart, evaluated and checked: its columns and its options. */
#ifndef FANOUT_TABLE_DEFINITION_H
#define FANOUT_TABLE_DEFINITION_H

#include "base/arena.h"
#include "commit/batch.h"
#include "format/format.h"

typedef struct fo_column_list {
    size_t *indexes;
    size_t count;
} fo_column_list;

typedef struct fo_name_list {
    const char **names;
    size_t count;
} fo_name_list;

typedef struct fo_definition {
    const char **columns;
    bool *is_json;
    size_t column_count;

    const char *dir;     /* absolute */
    size_t longest_name; /* that makes a path of legal length with it */
    const char *path;
    fo_column_list partitions;
    fo_column_list excluded;
    fo_format format; /* where a file's extension does not decide */
    bool format_is_fixed;
    fo_dialect dialect;
    const fo_codec *codec; /* or NULL */
    int level;
    fo_policy policy;
    uint64_t max_rows; /* UINT64_MAX for no limit */
    uint64_t max_bytes;
    fo_name_list always;
    bool sync;
    bool ledger;
    bool progress;
    uint64_t memory;
    uint64_t threads;
    bool threads_are_fixed; /* by the option, which then allows no other thread */
    uint64_t max_files;
    const char *job; /* both or neither */
    const char *task;

    fo_buffer settings; /* what a job's tasks must agree on (commit/manifest.h) */
    fo_arena arena;
} fo_definition;

/* Runs the options' expressions on `db`. Free the definition whatever the result. */
int fo_definition_read(fo_definition *definition, sqlite3 *db, const char *const *arguments,
                       size_t count, fo_error *error);
void fo_definition_free(fo_definition *definition);

/* If `path` failed to compile for an unknown column, adds what may have been meant. The code. */
int fo_definition_explain_path(const fo_definition *definition, fo_error *error);

/* The name of option number `index`, or NULL past the last. */
const char *fo_option_name(size_t index);

#endif
