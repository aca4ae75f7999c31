/* The part of the seam that POSIX covers. sys_native.c has the rest. */
#define _POSIX_C_SOURCE 200809L
#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE

#include "base/sys.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int result(int value)
{
    return value < 0 ? -errno : value;
}

int fo_sys_open(int dir, const char *name, fo_open_mode mode)
{
    /* O_NONBLOCK: a FIFO left where a file is expected must not hang the open. */
    static const int flags[] = {
        [FO_OPEN_READ] = O_RDONLY | O_NOFOLLOW | O_NONBLOCK,
        [FO_OPEN_UPDATE] = O_RDWR | O_NOFOLLOW | O_NONBLOCK,
        [FO_OPEN_CREATE] = O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK,
        [FO_OPEN_DIRECTORY] = O_RDONLY | O_DIRECTORY | O_NOFOLLOW,
        [FO_OPEN_ROOT] = O_RDONLY | O_DIRECTORY,
    };
    return result(openat(dir, name, flags[mode] | O_CLOEXEC | O_NOCTTY, 0666));
}

int fo_sys_close(int fd)
{
    return result(close(fd));
}

int64_t fo_sys_read(int fd, void *data, size_t size, uint64_t offset)
{
    ssize_t count = pread(fd, data, size, (off_t)offset);
    return count < 0 ? -errno : count;
}

int64_t fo_sys_write(int fd, const void *data, size_t size, uint64_t offset)
{
    ssize_t count = pwrite(fd, data, size, (off_t)offset);
    return count < 0 ? -errno : count;
}

int fo_sys_truncate(int fd, uint64_t size)
{
    return result(ftruncate(fd, (off_t)size));
}

int fo_sys_chmod(int fd, unsigned permissions)
{
    return result(fchmod(fd, (mode_t)permissions));
}

int fo_sys_chown(int fd, unsigned owner, unsigned group)
{
    return result(fchown(fd, (uid_t)owner, (gid_t)group));
}

int fo_sys_may_change(int dir)
{
    return result(faccessat(dir, ".", W_OK | X_OK, AT_EACCESS));
}

int fo_sys_list(int dir, int (*visit)(void *context, const char *name), void *context)
{
    /* A descriptor of its own, because the stream takes it over and moves its position. */
    int fd = openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    DIR *stream = fdopendir(fd);
    if (!stream) {
        int status = -errno;
        close(fd);
        return status;
    }
    int status = 0;
    while (status == 0) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) {
            status = -errno;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            status = visit(context, entry->d_name);
    }
    closedir(stream);
    return status;
}

int fo_sys_real_path(const char *path, char *resolved)
{
    return realpath(path, resolved) ? 0 : -errno;
}

int fo_sys_mkdir(int dir, const char *name, unsigned permissions)
{
    return result(mkdirat(dir, name, (mode_t)permissions));
}

int fo_sys_rmdir(int dir, const char *name)
{
    return result(unlinkat(dir, name, AT_REMOVEDIR));
}

int fo_sys_unlink(int dir, const char *name)
{
    return result(unlinkat(dir, name, 0));
}

int fo_sys_link(int from_dir, const char *from, int to_dir, const char *to)
{
    return result(linkat(from_dir, from, to_dir, to, 0));
}

int fo_sys_rename(int from_dir, const char *from, int to_dir, const char *to)
{
    return result(renameat(from_dir, from, to_dir, to));
}

/* flock, because a POSIX record lock does not keep out another connection in this process. */
int fo_sys_try_lock(int fd)
{
    return result(flock(fd, LOCK_EX | LOCK_NB));
}

int fo_sys_unlock(int fd)
{
    return result(flock(fd, LOCK_UN));
}

const char *fo_sys_reason(int status, char *space, size_t size)
{
    return strerror_r(-status, space, size) == 0 ? space : "unknown error";
}

bool fo_sys_stderr_is_terminal(void)
{
    return isatty(STDERR_FILENO) == 1;
}

uint64_t fo_sys_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

void fo_sys_sleep(unsigned microseconds)
{
    struct timespec span = {microseconds / 1000000, (long)(microseconds % 1000000) * 1000};
    nanosleep(&span, NULL);
}
