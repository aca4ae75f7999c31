/* A copy of SQLite's default VFS that asks the seam's hooks before it changes a file. */
#include <sqlite3.h>
#include <stdlib.h>

#include "seam.h"

/* The VFS has a set of methods for each style of locking. */
#define MOST_METHODS 8

typedef struct methods {
    sqlite3_io_methods ours;
    const sqlite3_io_methods *real;
} methods;

static sqlite3_vfs *real_vfs;
static sqlite3_vfs our_vfs;
static methods known[MOST_METHODS];

static bool is_refused(seam_kind kind)
{
    return seam_ask(&(seam_call){kind, .fd = -1}) != 0;
}

static const sqlite3_io_methods *real_of(const sqlite3_file *file)
{
    return ((const methods *)file->pMethods)->real;
}

static int write_file(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    return is_refused(SEAM_SQLITE_WRITE) ? SQLITE_IOERR_WRITE
                                         : real_of(file)->xWrite(file, data, size, offset);
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    return is_refused(SEAM_SQLITE_TRUNCATE) ? SQLITE_IOERR_TRUNCATE
                                            : real_of(file)->xTruncate(file, size);
}

static int sync_file(sqlite3_file *file, int flags)
{
    return is_refused(SEAM_SQLITE_SYNC) ? SQLITE_IOERR_FSYNC : real_of(file)->xSync(file, flags);
}

static int delete_file(sqlite3_vfs *vfs, const char *path, int sync_directory)
{
    if (is_refused(SEAM_SQLITE_DELETE))
        return SQLITE_IOERR_DELETE;
    int code = real_vfs->xDelete(vfs, path, sync_directory);
    return sync_directory && is_refused(SEAM_SQLITE_SYNC) ? SQLITE_IOERR_DIR_FSYNC : code;
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *given)
{
    int code = real_vfs->xOpen(vfs, path, file, flags, given);
    if (!file->pMethods)
        return code;
    methods *found = known;
    while (found->real && found->real != file->pMethods) {
        if (++found == known + MOST_METHODS)
            abort();
    }
    *found = (methods){*file->pMethods, file->pMethods};
    found->ours.xWrite = write_file;
    found->ours.xTruncate = truncate_file;
    found->ours.xSync = sync_file;
    file->pMethods = &found->ours;
    return code;
}

void seam_sqlite_begin(void)
{
    real_vfs = sqlite3_vfs_find(NULL);
    our_vfs = *real_vfs;
    our_vfs.zName = "seam";
    our_vfs.xOpen = open_file;
    our_vfs.xDelete = delete_file;
    sqlite3_vfs_register(&our_vfs, 1);
}

void seam_sqlite_end(void)
{
    sqlite3_vfs_unregister(&our_vfs);
    sqlite3_vfs_register(real_vfs, 1);
}
