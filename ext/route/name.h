/* What a file name says, and whether it may be used. A name comes from data: it is not trusted. */
#ifndef FANOUT_ROUTE_NAME_H
#define FANOUT_ROUTE_NAME_H

#include "codec/codec.h"
#include "format/format.h"

/* A table's rules for its names. */
typedef struct fo_naming {
    fo_format format; /* for a name whose extension does not decide */
    bool format_is_fixed;
    const fo_codec *codec; /* NULL: the extension decides */
    const char *marker;    /* or NULL */
    size_t longest;        /* bytes in a name, with dir in mind */
} fo_naming;

/* Fails, showing the name, unless it is a safe relative path of at most `longest` bytes. */
int fo_name_check(fo_text name, size_t longest, fo_error *error);

/* Checks a name, then adds the codec's extension and the slot for a number where they belong. */
int fo_name_complete(const fo_naming *naming, bool numbered, fo_buffer *name, fo_error *error);

/* The format and codec of a completed name. */
int fo_name_classify(const fo_naming *naming, fo_text name, fo_format *format,
                     const fo_codec **codec, fo_error *error);

/* The name of a file when there is no `path`, before it is completed. */
const char *fo_name_default(fo_format format);

#endif
