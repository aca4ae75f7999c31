#include "commit/site.h"

#include <errno.h>

#include "base/io.h"
#include "base/path.h"

#define LOCK_NAME "lock"

void fo_site_init(fo_site *site, const char *dir)
{
    *site = (fo_site){.dir = dir, .root = -1, .temporary = -1, .lock = -1};
}

int fo_site_fail(const fo_site *site, fo_error *error, int status, const char *verb,
                 const char *path)
{
    return fo_fail_os(error, status, "cannot %s '%s%s%s'", verb, site->dir, *path ? "/" : "", path);
}

/* The first `size` bytes of dir as a path of their own; none of them is the root directory. */
static const char *prefix_of(const fo_site *site, size_t size, char path[FO_PATH_MAX])
{
    sqlite3_snprintf(FO_PATH_MAX, path, "%.*s", size > 0 ? (int)size : 1, site->dir);
    return path;
}

static size_t parent_size(const fo_site *site, size_t size)
{
    return fo_path_parent((fo_text){site->dir, size}).size;
}

static int sync_prefix(const fo_site *site, size_t size)
{
    char path[FO_PATH_MAX];
    int fd = fo_io_open(-1, prefix_of(site, size, path), FO_OPEN_ROOT);
    if (fd < 0)
        return fd == -EACCES ? 0 : fd; /* a drop box may be written but not opened */
    return fo_io_finish(fd, fo_io_sync(fd));
}

int fo_site_sync_made(fo_site *site)
{
    int status = 0;
    size_t size = strlen(site->dir);
    while (site->unsynced && status == 0 && size >= site->made) {
        size = parent_size(site, size);
        status = sync_prefix(site, size);
    }
    site->unsynced = status != 0;
    return status;
}

static int make_root(fo_site *site)
{
    char path[FO_PATH_MAX];
    size_t whole = strlen(site->dir);
    size_t size = whole;
    for (;;) {
        int status = fo_sys_mkdir(-1, prefix_of(site, size, path), 0777);
        if (status == -ENOENT && size > 0) {
            size = parent_size(site, size);
            continue;
        }
        if (status == 0 && (site->made == 0 || size < site->made))
            site->made = size;
        site->unsynced |= status == 0;
        fo_stat stat;
        if (status == -EEXIST && fo_sys_stat(-1, path, &stat) == 0 && stat.kind == FO_KIND_LINK)
            return -ENOENT; /* a link to nowhere */
        if (status != 0 && status != -EEXIST)
            return status;
        if (size == whole)
            return 0;
        size += 1 + strcspn(site->dir + size + 1, "/");
    }
}

int fo_site_make(fo_site *site, bool sync)
{
    fo_io_release(&site->temporary);
    fo_io_release(&site->root);
    site->root = fo_io_open(-1, site->dir, FO_OPEN_ROOT);
    if (site->root == -ENOENT) {
        int status = make_root(site);
        /* At once, because another writer may commit here before we do. */
        if (status == 0 && sync)
            status = fo_site_sync_made(site);
        site->root = status < 0 ? status : fo_io_open(-1, site->dir, FO_OPEN_ROOT);
    }
    if (site->root < 0)
        return site->root;
    int status = fo_sys_mkdir(site->root, FO_TEMPORARY, 0777);
    if (status != 0 && status != -EEXIST)
        return status;
    site->temporary = fo_io_descend(site->root, fo_text_of(FO_TEMPORARY));
    return site->temporary < 0 ? site->temporary : 0;
}

int fo_site_find(fo_site *site, fo_error *error)
{
    site->root = fo_io_open(-1, site->dir, FO_OPEN_ROOT);
    if (site->root < 0)
        return site->root == -ENOENT ? SQLITE_OK
                                     : fo_site_fail(site, error, site->root, "open", "");
    site->temporary = fo_io_descend(site->root, fo_text_of(FO_TEMPORARY));
    if (site->temporary < 0 && site->temporary != -ENOENT)
        return fo_site_fail(site, error, site->temporary, "open", FO_TEMPORARY);
    return SQLITE_OK;
}

int fo_lock_file(int dir, const char *name)
{
    int fd = fo_io_open(dir, name, FO_OPEN_CREATE);
    if (fd < 0)
        return fd;
    fo_stat held;
    fo_stat named;
    int status = fo_sys_try_lock(fd);
    if (status == 0)
        status = fo_sys_stat(fd, "", &held);
    if (status == 0)
        status = fo_sys_stat(dir, name, &named);
    if (status == 0 && held.identity == named.identity)
        return fd;
    fo_io_release(&fd);
    /* We locked a file that its last holder had already removed. */
    bool stale = status == 0 || status == -ENOENT || status == -ESTALE;
    return stale || status == -EINTR ? -EAGAIN : status;
}

void fo_unlock_file(int dir, const char *name, int *fd)
{
    if (*fd < 0)
        return;
    fo_sys_unlink(dir, name);
    fo_sys_unlock(*fd); /* a forked child may share the descriptor */
    fo_io_release(fd);
}

int fo_site_lock(fo_site *site, fo_error *error)
{
    site->lock = fo_lock_file(site->temporary, LOCK_NAME);
    if (site->lock >= 0)
        return SQLITE_OK;
    if (site->lock == -EAGAIN)
        return fo_fail(error, SQLITE_BUSY, "'%s' is locked by another commit", site->dir);
    int code = fo_site_fail(site, error, site->lock, "lock", FO_TEMPORARY "/" LOCK_NAME);
    if (site->lock == -ENOENT)
        return SQLITE_NOTFOUND;
    /* We may have made the file, and only its holder may remove it. */
    site->lock = fo_lock_file(site->temporary, LOCK_NAME);
    fo_site_unlock(site);
    return code;
}

void fo_site_unlock(fo_site *site)
{
    fo_unlock_file(site->temporary, LOCK_NAME, &site->lock);
}

void fo_site_leave(fo_site *site)
{
    fo_site_unlock(site);
    bool may_exist = site->temporary != -ENOENT;
    fo_io_release(&site->temporary);
    if (site->root >= 0 && may_exist)
        fo_sys_rmdir(site->root, FO_TEMPORARY);
}

void fo_site_close(fo_site *site)
{
    fo_site_leave(site);
    fo_io_release(&site->root);
}

bool fo_site_unmake(const fo_site *site)
{
    char path[FO_PATH_MAX];
    bool removed = false;
    size_t size = strlen(site->dir);
    for (; site->made > 0 && size >= site->made; size = parent_size(site, size))
        removed |= fo_sys_rmdir(-1, prefix_of(site, size, path)) == 0;
    return removed;
}
