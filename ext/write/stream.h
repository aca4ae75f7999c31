/*
 * A staged file while it is written. Its plain bytes are, in order:
 *
 *     sealed     handed over as chunks, to be compressed and written by any thread
 *     spilled    the start of the tail, in the spill file
 *     in pages   the rest of the tail
 *
 * A compressed file is sealed only where its own rows fill a chunk, never for lack of memory, so
 * its bytes do not depend on other files or on the timing of threads.
 */
#ifndef FANOUT_WRITE_STREAM_H
#define FANOUT_WRITE_STREAM_H

#include "commit/batch.h"
#include "write/spill.h"

typedef enum fo_stream_state {
    FO_STREAM_OPEN,
    FO_STREAM_FINISHED, /* all is sealed, and the trailer with it */
    FO_STREAM_SYNCED
} fo_stream_state;

typedef struct fo_stream {
    /* What each row touches comes first. */
    char *cursor;
    uint32_t room;  /* at the cursor, before the page or the chunk is full */
    uint32_t epoch; /* the cache's, if the stream is ready for the innermost savepoint */
    uint32_t tail;
    uint32_t spilled;
    fo_file file; /* `stored` and `sum` belong to the thread whose turn it is */

    fo_chain pages;
    fo_extent extent;
    uint64_t sealed;
    struct fo_stream *older; /* among the streams that hold pages */
    struct fo_stream *newer;
    uint32_t index; /* in the cache's files */
    uint32_t undo;  /* 1 + the index of its newest undo record, or 0 */
    uint8_t state;  /* an fo_stream_state */
    bool on_disk;
    bool excess; /* the file may go on past its chunks; like `stored`, it goes with the turn */
} fo_stream;

static inline fo_stream *fo_stream_of(fo_file *file)
{
    return (fo_stream *)((char *)file - offsetof(fo_stream, file));
}

/* The plain bytes of its rows. */
static inline uint64_t fo_stream_length(const fo_stream *stream)
{
    return stream->sealed + stream->tail;
}

#endif
