#include "base/io.h"

#include <errno.h>

/* Deeper than any tree that we make; it bounds the descriptors spent on one that was planted. */
#define MOST_REMOVAL_DEPTH 128

int fo_io_open(int dir, const char *name, fo_open_mode mode)
{
    int fd;
    do
        fd = fo_sys_open(dir, name, mode);
    while (fd == -EINTR);
    return fd;
}

void fo_io_release(int *fd)
{
    if (*fd >= 0)
        fo_sys_close(*fd);
    *fd = -1;
}

int fo_io_finish(int fd, int status)
{
    /* NFS reports failed writes here. After EINTR the descriptor is closed all the same. */
    int closed = fo_sys_close(fd);
    return status != 0 || closed == -EINTR ? status : closed;
}

/* How far one read, write or copy got: 0 to try again, or an error if it can get no further. */
static int64_t progress(int64_t count)
{
    if (count == -EINTR)
        return 0;
    return count == 0 ? -EIO : count;
}

int fo_io_read(int fd, void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        int64_t count = progress(fo_sys_read(fd, (char *)data + done, size - done, offset + done));
        if (count < 0)
            return (int)count;
        done += (size_t)count;
    }
    return 0;
}

int fo_io_write(int fd, const void *data, size_t size, uint64_t offset)
{
    const char *bytes = data;
    for (size_t done = 0; done < size;) {
        int64_t count = progress(fo_sys_write(fd, bytes + done, size - done, offset + done));
        if (count < 0)
            return (int)count;
        done += (size_t)count;
    }
    return 0;
}

int fo_io_copy(int from, uint64_t from_offset, int to, uint64_t to_offset, uint64_t size)
{
    char block[32768];
    bool direct = true;
    for (uint64_t done = 0; done < size;) {
        size_t most = direct ? (size_t)1 << 30 : sizeof block;
        size_t step = size - done < most ? (size_t)(size - done) : most;
        int64_t count;
        if (direct) {
            count = progress(fo_sys_copy(from, from_offset + done, to, to_offset + done, step));
            direct = count != -ENOTSUP;
            if (!direct)
                continue;
        } else {
            int status = fo_io_read(from, block, step, from_offset + done);
            if (status == 0)
                status = fo_io_write(to, block, step, to_offset + done);
            count = status < 0 ? status : (int64_t)step;
        }
        if (count < 0)
            return (int)count;
        done += (uint64_t)count;
    }
    return 0;
}

int fo_io_sync(int fd)
{
    /* Only EINTR is tried again: after a real failure the kernel has dropped the dirty pages. */
    int status;
    do
        status = fo_sys_sync(fd);
    while (status == -EINTR);
    /* EINVAL: the file system cannot sync such a file, as some cannot a directory. */
    return status == -EINVAL ? 0 : status;
}

int fo_io_load(int dir, const char *name, fo_buffer *contents)
{
    int fd = fo_io_open(dir, name, FO_OPEN_READ);
    if (fd < 0)
        return fd;
    fo_stat stat;
    int status = fo_sys_stat(fd, "", &stat);
    fo_buffer_clear(contents);
    if (status == 0 && stat.kind != FO_KIND_FILE)
        status = -EINVAL;
    if (status == 0 && !fo_buffer_reserve(contents, (size_t)stat.size))
        status = -ENOMEM;
    if (status == 0)
        status = fo_io_read(fd, contents->data, (size_t)stat.size, 0);
    if (status == 0)
        contents->size = (size_t)stat.size;
    fo_io_release(&fd);
    return status;
}

int fo_io_store(int dir, const char *name, fo_text contents, bool sync)
{
    int status = fo_sys_unlink(dir, name);
    if (status != 0 && status != -ENOENT)
        return status;
    int fd = fo_io_open(dir, name, FO_OPEN_CREATE);
    if (fd < 0)
        return fd;
    status = fo_io_write(fd, contents.data, contents.size, 0);
    if (status == 0 && sync)
        status = fo_io_sync(fd);
    return fo_io_finish(fd, status);
}

int fo_io_rename_new(int from_dir, const char *from, int to_dir, const char *to)
{
    int status = fo_sys_rename_new(from_dir, from, to_dir, to);
    if (status != -ENOTSUP && status != -EEXIST)
        return status;
    if (status == -ENOTSUP)
        status = fo_sys_link(from_dir, from, to_dir, to);
    if (status != -EEXIST && status != -EPERM && status != -ENOTSUP && status != -ENOSYS)
        return status;

    fo_stat source;
    fo_stat target;
    status = fo_sys_stat(to_dir, to, &target);
    if (status == -ENOENT) /* no hard links either: the commit lock has to be enough */
        return fo_sys_rename(from_dir, from, to_dir, to);
    if (status == 0)
        status = fo_sys_stat(from_dir, from, &source);
    if (status != 0)
        return status;
    return source.identity == target.identity ? 0 : -EEXIST; /* linked by an earlier try */
}

int fo_io_descend(int dir, fo_text path)
{
    if (path.size == 0)
        return fo_io_open(dir, ".", FO_OPEN_DIRECTORY);
    int fd = dir;
    for (size_t start = 0; start < path.size && fd >= 0;) {
        const char *slash = memchr(path.data + start, '/', path.size - start);
        size_t size = slash ? (size_t)(slash - path.data) - start : path.size - start;
        char name[256];
        int next = -ENAMETOOLONG;
        if (size < sizeof name) {
            memcpy(name, path.data + start, size);
            name[size] = '\0';
            next = fo_io_open(fd, name, FO_OPEN_DIRECTORY);
        }
        fo_stat stat;
        if (next == -ENOTDIR && fo_sys_stat(fd, name, &stat) == 0 && stat.kind == FO_KIND_LINK)
            next = -ELOOP;
        if (start > 0)
            fo_sys_close(fd);
        fd = next;
        start += size + 1;
    }
    return fd;
}

typedef struct removal {
    int dir;
    int depth;
} removal;

static int remove_entry(void *context, const char *name)
{
    const removal *parent = context;
    int status = fo_sys_unlink(parent->dir, name);
    if (status != -EISDIR && status != -EPERM)
        return status == -ENOENT ? 0 : status;
    if (parent->depth == MOST_REMOVAL_DEPTH)
        return -ELOOP;
    removal child = {fo_io_open(parent->dir, name, FO_OPEN_DIRECTORY), parent->depth + 1};
    status = child.dir < 0 ? child.dir : fo_sys_list(child.dir, remove_entry, &child);
    fo_io_release(&child.dir);
    if (status == 0)
        status = fo_sys_rmdir(parent->dir, name);
    return status == -ENOENT ? 0 : status;
}

int fo_io_remove(int dir, const char *name)
{
    return remove_entry(&(removal){dir, 0}, name);
}
