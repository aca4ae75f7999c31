/*
 * Routing by day or hour. Nearly every timestamp differs from the last, so remembering routes by
 * its value is no use. But where `path` reads one only through date(), or through a strftime() no
 * finer than the hour, all timestamps of one period go the same way, and can share a route.
 *
 * SQLite still computes each name. This only says which values must give the same one.
 */
#ifndef FANOUT_ROUTE_PERIOD_H
#define FANOUT_ROUTE_PERIOD_H

#include "base/error.h"
#include "base/value.h"

typedef struct fo_period {
    int seconds; /* a day, an hour, or 0 if the whole value may matter */
    bool epoch;  /* the value is read with 'unixepoch' */
} fo_period;

/* How `expression` reads the column with this name. */
fo_period fo_period_of(const char *expression, const char *column);

/* Whether date() and strftime() are SQLite's own on this connection. */
int fo_period_applies(sqlite3 *db, bool *applies, fo_error *error);

/* If `value` is a timestamp of a usual form, cuts it down to what names its period. */
bool fo_period_reduce(fo_period period, fo_value *value);

#endif
