/* Values as path components: Hive's directories, and fanout_escape. */
#ifndef FANOUT_ROUTE_ESCAPE_H
#define FANOUT_ROUTE_ESCAPE_H

#include "base/error.h"
#include "base/value.h"

/* Appends column=value as Hive, Spark, DuckDB, Polars and PyArrow read it. */
int fo_escape_partition(fo_buffer *out, const char *column, const fo_value *value, fo_error *error);

/* Appends a component that is never hidden, special or empty. Different texts stay different. */
void fo_escape_component(fo_buffer *out, const fo_value *value);

#endif
