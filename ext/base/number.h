/* Numbers as text, the same in every locale and on every SQLite version. */
#ifndef FANOUT_BASE_NUMBER_H
#define FANOUT_BASE_NUMBER_H

#include <stdint.h>

/* The room that the writers need; they may scribble on all of it. */
#define FO_NUMBER_ROOM 48

/* Both return the end of the text, and add no NUL. */
char *fo_write_integer(char *out, int64_t value);

/* The shortest digits that read back as `value`, laid out like Python's repr; or Inf, or -Inf. */
char *fo_write_real(char *out, double value);

#endif
