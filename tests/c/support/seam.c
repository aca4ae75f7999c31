#include "seam.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool attached;
static seam_hooks hooks;
static _Thread_local bool has_turn;

void seam_attach(seam_hooks new_hooks)
{
    pthread_mutex_lock(&turn);
    hooks = new_hooks;
    attached = hooks.before != NULL;
    pthread_mutex_unlock(&turn);
}

void seam_detach(void)
{
    seam_attach((seam_hooks){0});
}

static int enter(seam_call *call)
{
    /* Relaxed, so that an idle seam orders no threads and hides no race from a sanitizer. */
    if (!atomic_load_explicit(&attached, memory_order_relaxed))
        return 0;
    pthread_mutex_lock(&turn);
    has_turn = true;
    return hooks.before ? hooks.before(hooks.context, call) : 0;
}

static int64_t leave(const seam_call *call, int64_t result)
{
    if (!has_turn)
        return result;
    if (call && hooks.after && result >= 0)
        hooks.after(hooks.context, call, result);
    has_turn = false;
    pthread_mutex_unlock(&turn);
    return result;
}

int seam_ask(seam_call *call)
{
    return (int)leave(NULL, enter(call));
}

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names */

/* Defines the wrapper of fo_sys_NAME. `arguments` may use `call`, which the rest initialises. */
#define WRAP(type, NAME, parameters, arguments, ...)                                               \
    type __real_fo_sys_##NAME parameters;                                                          \
    type __wrap_fo_sys_##NAME parameters                                                           \
    {                                                                                              \
        seam_call call = {__VA_ARGS__};                                                            \
        int status = enter(&call);                                                                 \
        return (type)leave(&call, status != 0 ? status : __real_fo_sys_##NAME arguments);          \
    }

#define WRAP_FD(NAME, KIND) WRAP(int, NAME, (int fd), (fd), KIND, .fd = fd)

#define WRAP_REMOVAL(NAME, KIND)                                                                   \
    WRAP(int, NAME, (int dir, const char *name), (dir, call.name), KIND, dir, .name = name)

#define WRAP_MOVE(NAME, KIND)                                                                      \
    WRAP(int, NAME, (int dir, const char *name, int to_dir, const char *to),                       \
         (dir, call.name, to_dir, call.to), KIND, dir, name, to_dir, .to = to)

WRAP(int, open, (int dir, const char *name, fo_open_mode mode), (dir, call.name, mode), SEAM_OPEN,
     dir, name, .mode = mode)
WRAP(int64_t, read, (int fd, void *data, size_t size, uint64_t at), (fd, data, call.size, at),
     SEAM_READ, fd, .size = size)
WRAP(int64_t, write, (int fd, const void *data, size_t size, uint64_t at),
     (fd, data, call.size, at), SEAM_WRITE, fd, .size = size)
WRAP(int64_t, copy, (int from, uint64_t from_at, int to, uint64_t to_at, size_t size),
     (from, from_at, to, to_at, call.size), SEAM_COPY, to, .size = size)
WRAP(int, truncate, (int fd, uint64_t size), (fd, size), SEAM_TRUNCATE, .fd = fd)
WRAP(int, reserve, (int fd, uint64_t at, uint64_t size), (fd, at, size), SEAM_RESERVE, .fd = fd)
WRAP(int, chmod, (int fd, unsigned permissions), (fd, permissions), SEAM_CHMOD, .fd = fd)
WRAP(int, chown, (int fd, unsigned owner, unsigned group), (fd, owner, group), SEAM_CHOWN, .fd = fd)
WRAP(int, write_back, (int fd, uint64_t at, uint64_t size), (fd, at, size), SEAM_WRITE_BACK,
     .fd = fd)
WRAP(int, stat, (int dir, const char *name, fo_stat *stat), (dir, call.name, stat), SEAM_STAT, dir,
     .name = name)
WRAP(int, real_path, (const char *path, char *resolved), (path, resolved), SEAM_REAL_PATH, .fd = -1)
WRAP(int, mkdir, (int dir, const char *name, unsigned permissions), (dir, call.name, permissions),
     SEAM_MKDIR, dir, .name = name)
WRAP_FD(sync, SEAM_SYNC)
WRAP_FD(may_change, SEAM_MAY_CHANGE)
WRAP_FD(try_lock, SEAM_TRY_LOCK)
WRAP_FD(unlock, SEAM_UNLOCK)
WRAP_REMOVAL(rmdir, SEAM_RMDIR)
WRAP_REMOVAL(unlink, SEAM_UNLINK)
WRAP_MOVE(link, SEAM_LINK)
WRAP_MOVE(rename, SEAM_RENAME)
WRAP_MOVE(rename_new, SEAM_RENAME_NEW)

int __real_fo_sys_close(int fd);
int __wrap_fo_sys_close(int fd)
{
    seam_call call = {SEAM_CLOSE, .fd = fd};
    int status = enter(&call);
    int result = __real_fo_sys_close(fd);
    return (int)leave(&call, status != 0 ? status : result);
}

/* Without the turn, because `visit` makes calls of its own. */
int __real_fo_sys_list(int dir, int (*visit)(void *, const char *), void *context);
int __wrap_fo_sys_list(int dir, int (*visit)(void *, const char *), void *context)
{
    int status = seam_ask(&(seam_call){SEAM_LIST, .fd = dir});
    return status != 0 ? status : __real_fo_sys_list(dir, visit, context);
}

/* Under hooks these two act the same on every system and build, so that both ways are tested. */
bool __real_fo_sys_can_sync_all(int fd);
bool __wrap_fo_sys_can_sync_all(int fd)
{
    seam_call call = {SEAM_CAN_SYNC_ALL, .fd = fd};
    return leave(&call, enter(&call) == 0 && (has_turn || __real_fo_sys_can_sync_all(fd)));
}

int __real_fo_sys_sync_all(int fd);
int __wrap_fo_sys_sync_all(int fd)
{
    seam_call call = {SEAM_SYNC_ALL, .fd = fd};
    int status = enter(&call);
    if (status == 0 && (status = __real_fo_sys_sync_all(fd)) == -ENOTSUP && has_turn)
        status = 0;
    return (int)leave(&call, status);
}

/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */
