/* The part of the seam that Linux does better, and its POSIX form (-DFANOUT_PORTABLE forces it). */
#define _GNU_SOURCE
#define _DARWIN_C_SOURCE

#include "base/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static fo_kind kind_of(unsigned mode)
{
    if (S_ISREG(mode))
        return FO_KIND_FILE;
    if (S_ISDIR(mode))
        return FO_KIND_DIRECTORY;
    return S_ISLNK(mode) ? FO_KIND_LINK : FO_KIND_OTHER;
}

#if defined(__linux__) && defined(STATX_BTIME) && !defined(FANOUT_PORTABLE)

#include <linux/magic.h>
#include <sched.h>
#include <sys/statfs.h>
#include <sys/utsname.h>

/* Kernels and file systems have several ways to say that they lack a call. */
static int optional(int value)
{
    if (value >= 0)
        return 0;
    return errno == EINVAL || errno == ENOSYS || errno == EXDEV ? -ENOTSUP : -errno;
}

int64_t fo_sys_copy(int from, uint64_t from_offset, int to, uint64_t to_offset, size_t size)
{
    off64_t in = (off64_t)from_offset;
    off64_t out = (off64_t)to_offset;
    ssize_t count = copy_file_range(from, &in, to, &out, size, 0);
    return count < 0 ? optional(-1) : count;
}

int fo_sys_reserve(int fd, uint64_t offset, uint64_t size)
{
    return optional(fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size));
}

int fo_sys_write_back(int fd, uint64_t offset, uint64_t size)
{
    return optional(sync_file_range(fd, (off64_t)offset, (off64_t)size, SYNC_FILE_RANGE_WRITE));
}

int fo_sys_sync(int fd)
{
    return fsync(fd) < 0 ? -errno : 0;
}

bool fo_sys_can_sync_all(int fd)
{
    /* syncfs reports errors from Linux 5.8, and does not reach most FUSE and network servers. */
    struct utsname system;
    struct statfs info;
    if (uname(&system) < 0 || fstatfs(fd, &info) < 0)
        return false;
    char *rest;
    long major = strtol(system.release, &rest, 10);
    if (major < 5 || (major == 5 && strtol(rest + 1, NULL, 10) < 8))
        return false;
    switch ((uint32_t)info.f_type) {
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
        return true;
    default:
        return false;
    }
}

int fo_sys_sync_all(int fd)
{
    return syncfs(fd) < 0 ? -errno : 0;
}

int fo_sys_stat(int dir, const char *name, fo_stat *stat)
{
    struct statx info;
    unsigned wanted = STATX_TYPE | STATX_MODE | STATX_UID | STATX_GID | STATX_NLINK | STATX_SIZE |
                      STATX_INO | STATX_BTIME;
    if (statx(dir, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, wanted, &info) < 0)
        return -errno;
    uint64_t born = 0;
    if (info.stx_mask & STATX_BTIME)
        born = (uint64_t)info.stx_btime.tv_sec * 1000000000 + info.stx_btime.tv_nsec;
    *stat = (fo_stat){
        .kind = kind_of(info.stx_mode),
        .permissions = info.stx_mode & 07777,
        .owner = info.stx_uid,
        .group = info.stx_gid,
        .links = info.stx_nlink,
        .size = info.stx_size,
        .device = (uint64_t)info.stx_dev_major << 32 | info.stx_dev_minor,
        .identity = info.stx_ino + born * 0x9e3779b97f4a7c15U,
    };
    return 0;
}

int fo_sys_rename_new(int from_dir, const char *from, int to_dir, const char *to)
{
    return optional(renameat2(from_dir, from, to_dir, to, RENAME_NOREPLACE));
}

int fo_sys_cpu_count(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

#else

int64_t fo_sys_copy(int from, uint64_t from_offset, int to, uint64_t to_offset, size_t size)
{
    (void)from, (void)from_offset, (void)to, (void)to_offset, (void)size;
    return -ENOTSUP;
}

int fo_sys_reserve(int fd, uint64_t offset, uint64_t size)
{
    (void)fd, (void)offset, (void)size;
    return -ENOTSUP;
}

int fo_sys_write_back(int fd, uint64_t offset, uint64_t size)
{
    (void)fd, (void)offset, (void)size;
    return -ENOTSUP;
}

#ifdef F_FULLFSYNC
/* On macOS, fsync stops at the drive's cache. Not every file system has the stronger call. */
int fo_sys_sync(int fd)
{
    if (fcntl(fd, F_FULLFSYNC) == 0)
        return 0;
    if (errno != ENOTSUP && errno != EINVAL && errno != ENOTTY)
        return -errno;
    return fsync(fd) < 0 ? -errno : 0;
}
#else
int fo_sys_sync(int fd)
{
    return fsync(fd) < 0 ? -errno : 0;
}
#endif

bool fo_sys_can_sync_all(int fd)
{
    (void)fd;
    return false;
}

int fo_sys_sync_all(int fd)
{
    (void)fd;
    return -ENOTSUP;
}

int fo_sys_stat(int dir, const char *name, fo_stat *stat)
{
    struct stat info;
    if ((*name ? fstatat(dir, name, &info, AT_SYMLINK_NOFOLLOW) : fstat(dir, &info)) < 0)
        return -errno;
    *stat = (fo_stat){
        .kind = kind_of(info.st_mode),
        .permissions = info.st_mode & 07777,
        .owner = info.st_uid,
        .group = info.st_gid,
        .links = info.st_nlink,
        .size = (uint64_t)info.st_size,
        .device = (uint64_t)info.st_dev,
        .identity = info.st_ino,
    };
    return 0;
}

int fo_sys_rename_new(int from_dir, const char *from, int to_dir, const char *to)
{
    (void)from_dir, (void)from, (void)to_dir, (void)to;
    return -ENOTSUP;
}

int fo_sys_cpu_count(void)
{
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (int)count : 1;
}

#endif
