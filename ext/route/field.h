/* Taking a line of text apart to route it, as Hadoop jobs do. */
#ifndef FANOUT_ROUTE_FIELD_H
#define FANOUT_ROUTE_FIELD_H

#include <stdint.h>

#include "base/buffer.h"

/* Finds field number `n`, counted from 1. The separator is not empty. */
bool fo_field_find(fo_text text, fo_text separator, int64_t n, fo_text *field);

/* Whether Java's Long.parseLong accepts the text. */
bool fo_field_is_long(fo_text text);

#endif
