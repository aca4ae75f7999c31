#include "table/progress.h"

#include <stdio.h>

#include "base/sqlite.h"
#include "base/sys.h"

#define TERMINAL_INTERVAL 200000 /* microseconds */
#define LOG_INTERVAL 5000000

/* The clock is read once in this many rows or bytes. */
#define ROWS_A_LOOK 256
#define BYTES_A_LOOK 262144

#define WIPE_LINE "\r\033[K"

/* With SQLite's printf, which ignores the locale and can group digits. */
static void describe(char *line, int size, uint64_t rows, size_t files, uint64_t bytes,
                     uint64_t microseconds)
{
    double seconds = (double)(microseconds > 0 ? microseconds : 1) / 1e6;
    sqlite3_snprintf(size, line, "%,llu row%s, %,llu file%s, %.1f MB in %.1f s (%,llu rows/s)",
                     (sqlite3_uint64)rows, rows == 1 ? "" : "s", (sqlite3_uint64)files,
                     files == 1 ? "" : "s", (double)bytes / 1e6, seconds,
                     (sqlite3_uint64)((double)rows / seconds));
}

void fo_progress_add(fo_progress *progress, uint64_t bytes, size_t files)
{
    progress->bytes = bytes;
    if (progress->rows++ % ROWS_A_LOOK != 0 &&
        progress->bytes - progress->bytes_at_look < BYTES_A_LOOK)
        return;
    progress->bytes_at_look = progress->bytes;
    uint64_t now = fo_sys_microseconds();
    if (progress->rows == 1) {
        progress->started = progress->shown = now;
        progress->on_terminal = fo_sys_stderr_is_terminal();
    }
    if (now - progress->shown < (progress->on_terminal ? TERMINAL_INTERVAL : LOG_INTERVAL))
        return;
    progress->shown = now;
    progress->line_open = progress->on_terminal;
    char line[160];
    describe(line, sizeof line, progress->rows, files, progress->bytes, now - progress->started);
    (void)fprintf(stderr, progress->on_terminal ? WIPE_LINE "fanout: %s" : "fanout: %s\n", line);
    (void)fflush(stderr);
}

void fo_progress_reset(fo_progress *progress)
{
    if (progress->line_open)
        (void)fputs(WIPE_LINE, stderr);
    *progress = (fo_progress){0};
}

void fo_progress_summarize(fo_progress *progress, const char *outcome, uint64_t rows, size_t files,
                           uint64_t bytes, const char *dir)
{
    char line[160];
    describe(line, sizeof line, rows, files, bytes,
             progress->rows > 0 ? fo_sys_microseconds() - progress->started : 0);
    fo_progress_reset(progress);
    (void)fprintf(stderr, "fanout: %s %s to %s\n", outcome, line, dir);
}
