#define _XOPEN_SOURCE 700
#include "disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"
#include "seam.h"

#define MOST_NODES 1024
#define MOST_CHANGES 4096
#define NEVER SIZE_MAX

/* Nodes are numbered from 1, which is the working directory. */
typedef struct node {
    ino_t inode;
    bool is_directory;
} node;

typedef struct place {
    size_t directory; /* or 0 for nowhere */
    char name[64];
} place;

/* New bytes for a node, or a node's move between two places; or with no node, a sync. */
typedef struct change {
    size_t node;
    char *data;
    size_t size;
    place from;
    place to;
    size_t safe_at; /* the first moment at which it is durable */
} change;

struct disk {
    node nodes[MOST_NODES];
    size_t node_count;
    change changes[MOST_CHANGES];
    size_t count;
    size_t initial; /* the changes that stand for what was there before */
    unsigned syncs;
    unsigned lost_sync;
    bool modern;
    size_t named; /* the node at the current call's name, before the call */
};

/* The newest, because inode numbers are reused. 0 if there is none. */
static size_t node_at(const disk *self, int dir, const char *name)
{
    struct stat status;
    if ((name ? fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) : fstat(dir, &status)) != 0)
        return 0;
    size_t found = self->node_count;
    while (found > 0 && self->nodes[found].inode != status.st_ino)
        found--;
    return found;
}

static place place_of(const disk *self, int dir, const char *path)
{
    char parent[FO_PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(parent, sizeof parent, "%.*s.", slash ? (int)(slash - path) + 1 : 0, path);
    place result = {.directory = node_at(self, dir, parent)};
    snprintf(result.name, sizeof result.name, "%s", slash ? slash + 1 : path);
    return result;
}

static void add_change(disk *self, change added)
{
    assert_true(self->count < MOST_CHANGES);
    added.safe_at = NEVER;
    self->changes[self->count++] = added;
}

static void add_contents(disk *self, size_t file, const char *bytes, size_t size)
{
    char *data = malloc(size + 1);
    if (!data)
        abort();
    add_change(self, (change){file, memcpy(data, bytes, size), .size = size});
}

static void note_contents(disk *self, int fd)
{
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    if (status.st_nlink == 0)
        return;
    char *bytes = malloc((size_t)status.st_size + 1);
    if (!bytes || pread(fd, bytes, (size_t)status.st_size, 0) != status.st_size)
        abort();
    add_contents(self, node_at(self, fd, NULL), bytes, (size_t)status.st_size);
    free(bytes);
}

static size_t add_node(disk *self, int dir, const char *path)
{
    struct stat status;
    assert_int_equal(fstatat(dir, path, &status, AT_SYMLINK_NOFOLLOW), 0);
    assert_true(++self->node_count < MOST_NODES);
    self->nodes[self->node_count] = (node){status.st_ino, S_ISDIR(status.st_mode)};
    if (self->node_count > 1)
        add_change(self, (change){self->node_count, .to = place_of(self, dir, path)});
    return self->node_count;
}

/* Of one node, or with 0 of all. */
static void note_sync(disk *self, size_t synced)
{
    add_change(self, (change){0});
    if (++self->syncs == self->lost_sync)
        return;
    for (change *each = self->changes; each < self->changes + self->count; each++) {
        bool covered = each->data ? each->node == synced
                                  : each->from.directory == synced || each->to.directory == synced;
        if ((covered || synced == 0) && each->safe_at == NEVER)
            each->safe_at = self->count;
    }
}

static int before(void *context, seam_call *call)
{
    disk *self = context;
    self->named = call->name ? node_at(self, call->fd, call->name) : 0;
    bool is_modern = call->kind == SEAM_CAN_SYNC_ALL || call->kind == SEAM_RENAME_NEW;
    return is_modern && !self->modern ? -ENOTSUP : 0;
}

static void after(void *context, const seam_call *call, int64_t result)
{
    (void)result;
    disk *self = context;
    change moved = {.node = self->named};
    switch (call->kind) {
    case SEAM_OPEN:
        if (call->mode == FO_OPEN_CREATE && self->named == 0)
            add_contents(self, add_node(self, call->fd, call->name), "", 0);
        break;
    case SEAM_MKDIR:
        add_node(self, call->fd, call->name);
        break;
    case SEAM_WRITE:
    case SEAM_COPY:
    case SEAM_TRUNCATE:
        note_contents(self, call->fd);
        break;
    case SEAM_SYNC:
        assert_int_not_equal(node_at(self, call->fd, NULL), 0);
        note_sync(self, node_at(self, call->fd, NULL));
        break;
    case SEAM_SYNC_ALL:
        note_sync(self, 0);
        break;
    case SEAM_RMDIR:
    case SEAM_UNLINK:
    case SEAM_LINK:
    case SEAM_RENAME:
    case SEAM_RENAME_NEW:
        if (call->kind != SEAM_LINK)
            moved.from = place_of(self, call->fd, call->name);
        if (call->to)
            moved.to = place_of(self, call->to_fd, call->to);
        add_change(self, moved);
        break;
    default:
        break;
    }
}

static void add_existing(disk *self, const char *top)
{
    tree found = tree_read(top);
    add_node(self, AT_FDCWD, top);
    for (const tree_entry *each = found.entries; each < found.entries + found.count; each++) {
        char path[FO_PATH_MAX];
        int size = snprintf(path, sizeof path, "%s/%s", top, each->path);
        if (path[size - 1] == '/')
            path[size - 1] = '\0';
        size_t added = add_node(self, AT_FDCWD, path);
        if (!self->nodes[added].is_directory)
            add_contents(self, added, each->data, each->size);
    }
    tree_free(&found);
}

disk *disk_record(const char *top, unsigned lost_sync, bool modern)
{
    disk *self = calloc(1, sizeof *self);
    if (!self)
        abort();
    add_node(self, AT_FDCWD, ".");
    if (file_exists(top))
        add_existing(self, top);
    for (; self->initial < self->count; self->initial++)
        self->changes[self->initial].safe_at = 0;
    self->lost_sync = lost_sync;
    self->modern = modern;
    seam_attach((seam_hooks){before, after, self});
    return self;
}

void disk_free(disk *self)
{
    for (size_t i = 0; i < self->count; i++)
        free(self->changes[i].data);
    free(self);
}

size_t disk_moments(const disk *self)
{
    return self->count - self->initial;
}

unsigned disk_syncs(const disk *self)
{
    return self->syncs;
}

size_t disk_count_unsafe(const disk *self, size_t moment)
{
    size_t end = self->initial + moment, count = 0;
    for (size_t i = 0; i < end; i++)
        count += self->changes[i].node && self->changes[i].safe_at > end;
    return count;
}

/* What has survived: the changes that made each entry that stands, and each file's bytes. */
typedef struct wreck {
    const disk *disk;
    const change *entries[MOST_CHANGES];
    size_t entry_count;
    const change *contents[MOST_NODES];
    const change *safe_contents[MOST_NODES];
    bool torn;
    tree result;
    const char *first_names[MOST_NODES];
    tree *links;
} wreck;

static bool same_place(const place *one, const place *other)
{
    return one->directory == other->directory && strcmp(one->name, other->name) == 0;
}

static void replay_move(wreck *self, const change *move)
{
    bool renames = move->from.directory && move->to.directory;
    size_t kept = 0;
    for (size_t i = 0; i < self->entry_count; i++) {
        const change *entry = self->entries[i];
        bool leaves = entry->node == move->node && (renames || same_place(&entry->to, &move->from));
        if (!leaves && !same_place(&entry->to, &move->to))
            self->entries[kept++] = entry;
    }
    if (move->to.directory)
        self->entries[kept++] = move;
    self->entry_count = kept;
}

static void add_file(wreck *self, const char *path, size_t file)
{
    const change *last = self->contents[file];
    const change *safe = self->torn ? self->safe_contents[file] : last;
    if (!last)
        return;
    size_t sound = !safe ? 0 : safe->size < last->size ? safe->size : last->size;
    char *zeros = calloc(1, last->size - sound + 1);
    tree_append(&self->result, path, safe ? safe->data : "", sound);
    tree_append(&self->result, path, zeros, last->size - sound);
    free(zeros);
    const char *first = self->first_names[file];
    if (first)
        tree_append(self->links, path, first, strlen(first));
    else
        self->first_names[file] = tree_find(&self->result, path)->path;
}

/* `prefix` is NULL for the working directory, whose one entry is the tree's root. */
static void add_directory(wreck *self, size_t directory, const char *prefix)
{
    for (size_t i = 0; i < self->entry_count; i++) {
        const change *entry = self->entries[i];
        if (entry->to.directory != directory)
            continue;
        char path[512] = "";
        bool is_directory = self->disk->nodes[entry->node].is_directory;
        if (prefix)
            snprintf(path, sizeof path, "%.400s%s%s", prefix, entry->to.name,
                     is_directory ? "/" : "");
        if (prefix && is_directory)
            tree_append(&self->result, path, "", 0);
        if (is_directory)
            add_directory(self, entry->node, path);
        else
            add_file(self, path, entry->node);
    }
}

tree disk_remains(const disk *self, size_t moment, disk_luck luck, tree *links)
{
    wreck left = {self, .torn = luck.torn, .links = links};
    size_t end = self->initial + moment, unsafe = 0;
    for (const change *each = self->changes; each < self->changes + end; each++) {
        bool safe = each->safe_at <= end;
        if (!each->node || (!safe && (++unsafe == luck.exception) == luck.most_survive))
            continue;
        if (!each->data)
            replay_move(&left, each);
        else
            left.contents[each->node] = each;
        if (each->data && safe)
            left.safe_contents[each->node] = each;
    }
    add_directory(&left, 1, NULL);
    return left.result;
}
