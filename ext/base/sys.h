/*
 * The system-call seam. All that the extension does to a file system passes through these
 * functions, and all that differs between systems lies behind them. Tests wrap them at link time
 * to inject faults, kill the process and count syncs.
 *
 * Each is one call with no retry (base/io.h has the loops), and returns a negated errno when it
 * fails. What the system cannot do gives -ENOTSUP. `dir` is a directory descriptor and `name` one
 * component in it, unless the comment says path. No symbolic link is followed at `name`.
 */
#ifndef FANOUT_BASE_SYS_H
#define FANOUT_BASE_SYS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum fo_open_mode {
    FO_OPEN_READ,      /* an existing file */
    FO_OPEN_UPDATE,    /* an existing file, to read and write */
    FO_OPEN_CREATE,    /* the same, made with the umask's permissions if it is missing */
    FO_OPEN_DIRECTORY, /* an existing directory */
    FO_OPEN_ROOT       /* the directory at an absolute path, links followed; `dir` is unused */
} fo_open_mode;

typedef enum fo_kind { FO_KIND_FILE, FO_KIND_DIRECTORY, FO_KIND_LINK, FO_KIND_OTHER } fo_kind;

typedef struct fo_stat {
    fo_kind kind;
    unsigned permissions;
    unsigned owner;
    unsigned group;
    uint64_t links;
    uint64_t size;
    uint64_t device;
    uint64_t identity; /* the inode and, where known, its birth time: inode numbers are reused */
} fo_stat;

/* Returns a descriptor that is closed on exec. */
int fo_sys_open(int dir, const char *name, fo_open_mode mode);
int fo_sys_close(int fd);

/* Return the number of bytes moved. fo_sys_copy has the kernel copy between two files. */
int64_t fo_sys_read(int fd, void *data, size_t size, uint64_t offset);
int64_t fo_sys_write(int fd, const void *data, size_t size, uint64_t offset);
int64_t fo_sys_copy(int from, uint64_t from_offset, int to, uint64_t to_offset, size_t size);

int fo_sys_truncate(int fd, uint64_t size);
/* Sets disk space aside without changing the file's size. */
int fo_sys_reserve(int fd, uint64_t offset, uint64_t size);
int fo_sys_chmod(int fd, unsigned permissions);
int fo_sys_chown(int fd, unsigned owner, unsigned group);

/* Starts writing a range to disk and does not wait. */
int fo_sys_write_back(int fd, uint64_t offset, uint64_t size);
/* Makes a file, or a directory's entries, durable. */
int fo_sys_sync(int fd);
/* Whether fo_sys_sync_all reaches the disk, and reports errors, on the file system of `fd`. */
bool fo_sys_can_sync_all(int fd);
/* Makes the whole file system of `fd` durable. */
int fo_sys_sync_all(int fd);

/* An empty `name` means `dir` itself, which may be any descriptor. An absolute path works too. */
int fo_sys_stat(int dir, const char *name, fo_stat *stat);
/* Whether this process may add and remove entries in the directory. */
int fo_sys_may_change(int dir);
/* Calls `visit` for each entry but . and .. and stops at, and returns, its first nonzero result. */
int fo_sys_list(int dir, int (*visit)(void *context, const char *name), void *context);
/* Resolves the links in an existing path into `resolved`, which holds FO_PATH_MAX bytes. */
int fo_sys_real_path(const char *path, char *resolved);
#define FO_PATH_MAX 4096

int fo_sys_mkdir(int dir, const char *name, unsigned permissions);
int fo_sys_rmdir(int dir, const char *name);
int fo_sys_unlink(int dir, const char *name);
int fo_sys_link(int from_dir, const char *from, int to_dir, const char *to);
int fo_sys_rename(int from_dir, const char *from, int to_dir, const char *to);
/* Renames, or gives -EEXIST. */
int fo_sys_rename_new(int from_dir, const char *from, int to_dir, const char *to);

/* Takes an exclusive lock that belongs to the open file and dies with it, or gives -EAGAIN. */
int fo_sys_try_lock(int fd);
int fo_sys_unlock(int fd);

/* These touch no file and cannot fail. */
const char *fo_sys_reason(int status, char *space, size_t size);
bool fo_sys_stderr_is_terminal(void);
int fo_sys_cpu_count(void);
uint64_t fo_sys_microseconds(void);
void fo_sys_sleep(unsigned microseconds);

#endif
