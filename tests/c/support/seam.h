/*
 * The tests' side of the system-call seam (base/sys.h). Every C test is linked with it, and it
 * does nothing until hooks are attached. Then calls from all threads take turns, so hooks need no
 * lock of their own.
 */
#ifndef FANOUT_TESTS_SEAM_H
#define FANOUT_TESTS_SEAM_H

#include "base/sys.h"

typedef enum seam_kind {
    SEAM_OPEN,
    SEAM_CLOSE, /* closes the descriptor even when it is made to fail, as Linux does */
    SEAM_READ,
    SEAM_WRITE,
    SEAM_COPY,
    SEAM_TRUNCATE,
    SEAM_RESERVE,
    SEAM_CHMOD,
    SEAM_CHOWN,
    SEAM_WRITE_BACK,
    SEAM_SYNC,
    SEAM_CAN_SYNC_ALL, /* a failure is the answer "no", and a success is "yes" on any system */
    SEAM_SYNC_ALL,
    SEAM_STAT,
    SEAM_MAY_CHANGE,
    SEAM_LIST,
    SEAM_REAL_PATH,
    SEAM_MKDIR,
    SEAM_RMDIR,
    SEAM_UNLINK,
    SEAM_LINK,
    SEAM_RENAME,
    SEAM_RENAME_NEW,
    SEAM_TRY_LOCK,
    SEAM_UNLOCK,
    /* SQLite's own, between seam_sqlite_begin and seam_sqlite_end. */
    SEAM_SQLITE_WRITE,
    SEAM_SQLITE_TRUNCATE,
    SEAM_SQLITE_SYNC,
    SEAM_SQLITE_DELETE
} seam_kind;

/* A set of kinds is a mask of these. */
#define SEAM_BIT(kind) (1U << (kind))
#define SEAM_OURS (SEAM_BIT(SEAM_SQLITE_WRITE) - 1)
#define SEAM_SQLITES (~SEAM_OURS)

typedef struct seam_call {
    seam_kind kind;
    int fd;           /* the file that is changed or read, or the directory of `name` */
    const char *name; /* or NULL */
    int to_fd;        /* these two for a link or a rename */
    const char *to;
    fo_open_mode mode;
    size_t size;
} seam_call;

typedef struct seam_hooks {
    /* Returns 0 to make the call, whose names and size it may change, or a negated errno. */
    int (*before)(void *context, seam_call *call);
    /* Follows each call that succeeded, but for a listing. May be NULL. */
    void (*after)(void *context, const seam_call *call, int64_t result);
    void *context;
} seam_hooks;

void seam_attach(seam_hooks hooks);
void seam_detach(void);

/* Has the connections that are opened in between send their changes to files through the hooks. */
void seam_sqlite_begin(void);
void seam_sqlite_end(void);

/* For seam_sqlite.c: asks the hooks about a call. */
int seam_ask(seam_call *call);

#endif
