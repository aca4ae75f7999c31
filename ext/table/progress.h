/* The option `progress`: a status line on standard error. Zeroed, it has not started. */
#ifndef FANOUT_TABLE_PROGRESS_H
#define FANOUT_TABLE_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct fo_progress {
    uint64_t rows;
    uint64_t bytes;   /* uncompressed */
    uint64_t started; /* microseconds */
    uint64_t shown;
    uint64_t bytes_at_look;
    bool on_terminal;
    bool line_open; /* the terminal's cursor is at the end of our line */
} fo_progress;

/* Counts a row, takes the totals so far, and shows the status if it is due. */
void fo_progress_add(fo_progress *progress, uint64_t bytes, size_t files);

/* Shows a summary, with totals that leave out what was rolled back. */
void fo_progress_summarize(fo_progress *progress, const char *outcome, uint64_t rows, size_t files,
                           uint64_t bytes, const char *dir);

/* Wipes an open line, and starts afresh. */
void fo_progress_reset(fo_progress *progress);

#endif
