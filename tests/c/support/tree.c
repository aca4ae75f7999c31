#define _XOPEN_SOURCE 700
#include "tree.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"
#include "unpack.h"

static void check(bool succeeded, const char *path)
{
    if (!succeeded)
        fail_test("%s: %s", path, strerror(errno));
}

static void *resize(void *memory, size_t size)
{
    void *resized = realloc(memory, size);
    if (!resized)
        fail_test("out of memory");
    return resized;
}

static void join(char joined[PATH_MAX], const char *first, const char *second, const char *third)
{
    if (snprintf(joined, PATH_MAX, "%s%s%s", first, second, third) >= PATH_MAX)
        fail_test("too long a path under %s", first);
}

/* Where the path is, or would go. */
static size_t position(const tree *self, const char *path)
{
    size_t low = 0, high = self->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(self->entries[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const tree_entry *tree_find(const tree *self, const char *path)
{
    size_t at = position(self, path);
    return at < self->count && strcmp(self->entries[at].path, path) == 0 ? &self->entries[at]
                                                                         : NULL;
}

static tree_entry *entry_for(tree *self, const char *path, size_t length)
{
    char *copy = memcpy(resize(NULL, length + 1), path, length);
    copy[length] = '\0';
    size_t at = position(self, copy);
    if (tree_find(self, copy)) {
        free(copy);
        return &self->entries[at];
    }
    self->entries = resize(self->entries, (self->count + 1) * sizeof *self->entries);
    memmove(self->entries + at + 1, self->entries + at, (self->count++ - at) * sizeof(tree_entry));
    self->entries[at] = (tree_entry){copy, memset(resize(NULL, 1), 0, 1), 0};
    return &self->entries[at];
}

/* A power of two, so that a long run of appends seldom moves the data. */
static size_t room_for(size_t size)
{
    size_t room = 1;
    while (room <= size)
        room *= 2;
    return room;
}

void tree_append(tree *self, const char *path, const void *data, size_t size)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        entry_for(self, path, (size_t)(slash - path) + 1);
    tree_entry *entry = entry_for(self, path, strlen(path));
    if (size == 0)
        return;
    if (room_for(entry->size + size) > room_for(entry->size))
        entry->data = resize(entry->data, room_for(entry->size + size));
    memcpy(entry->data + entry->size, data, size);
    entry->size += size;
    entry->data[entry->size] = '\0';
}

bool tree_forget(tree *self, const char *path)
{
    if (!tree_find(self, path))
        return false;
    size_t at = position(self, path);
    free(self->entries[at].path);
    free(self->entries[at].data);
    memmove(self->entries + at, self->entries + at + 1, (--self->count - at) * sizeof(tree_entry));
    return true;
}

static void add_file(tree *self, const char *full, const char *path, size_t size, bool plain)
{
    FILE *file = fopen(full, "rb");
    if (!file)
        fail_test("%s: %s", full, strerror(errno));
    char *data = resize(NULL, size + 1);
    check(fread(data, 1, size, file) == size, full);
    fclose(file);
    if (plain && !unpack(path, &data, &size))
        fail_test("%s is not valid for its codec", full);
    tree_append(self, path, data, size);
    free(data);
}

/* Calls `visit` with each name in the directory. */
static void list(const char *directory, void (*visit)(const char *full, void *context),
                 void *context)
{
    DIR *stream = opendir(directory);
    if (!stream)
        fail_test("%s: %s", directory, strerror(errno));
    for (const struct dirent *each; (each = readdir(stream));) {
        char full[PATH_MAX];
        join(full, directory, "/", each->d_name);
        if (strcmp(each->d_name, ".") != 0 && strcmp(each->d_name, "..") != 0)
            visit(full, context);
    }
    closedir(stream);
}

typedef struct reading {
    tree result;
    size_t root_length;
    bool plain;
} reading;

static void add(const char *full, void *context)
{
    reading *self = context;
    struct stat status;
    check(lstat(full, &status) == 0, full);
    char path[PATH_MAX], target[PATH_MAX];
    join(path, full + self->root_length + 1, S_ISDIR(status.st_mode) ? "/" : "",
         S_ISLNK(status.st_mode) ? "@" : "");
    if (S_ISREG(status.st_mode)) {
        add_file(&self->result, full, path, (size_t)status.st_size, self->plain);
        return;
    }
    ssize_t size = S_ISLNK(status.st_mode) ? readlink(full, target, sizeof target) : 0;
    check(size >= 0, full);
    tree_append(&self->result, path, target, (size_t)size);
    if (S_ISDIR(status.st_mode))
        list(full, add, self);
}

static tree read_tree(const char *root, bool plain)
{
    reading self = {.root_length = strlen(root), .plain = plain};
    if (file_exists(root))
        list(root, add, &self);
    return self.result;
}

tree tree_read(const char *root)
{
    return read_tree(root, false);
}

tree tree_read_plain(const char *root)
{
    return read_tree(root, true);
}

void tree_free(tree *self)
{
    for (size_t i = 0; i < self->count; i++) {
        free(self->entries[i].path);
        free(self->entries[i].data);
    }
    free(self->entries);
    *self = (tree){0};
}

static bool same_entry(const tree_entry *one, const tree_entry *other)
{
    return strcmp(one->path, other->path) == 0 && one->size == other->size &&
           memcmp(one->data, other->data, one->size) == 0;
}

bool tree_equal(const tree *one, const tree *other)
{
    bool equal = one->count == other->count;
    for (size_t i = 0; i < one->count && equal; i++)
        equal = same_entry(&one->entries[i], &other->entries[i]);
    return equal;
}

void expect_same_tree(const tree *actual, const tree *expected)
{
    for (size_t i = 0; i < expected->count; i++) {
        const tree_entry *wanted = &expected->entries[i], *found = tree_find(actual, wanted->path);
        if (!found)
            fail_test("%s is missing", wanted->path);
        if (same_entry(found, wanted))
            continue;
        size_t at = 0;
        while (at < found->size && at < wanted->size && found->data[at] == wanted->data[at])
            at++;
        fail_test("%s has %zu bytes and should have %zu; at %zu it has \"%.60s\" for \"%.60s\"",
                  found->path, found->size, wanted->size, at, found->data + at, wanted->data + at);
    }
    for (size_t i = 0; i < actual->count; i++) {
        if (!tree_find(expected, actual->entries[i].path))
            fail_test("%s should not exist", actual->entries[i].path);
    }
}

void expect_tree(const char *root, const char *expected)
{
    tree actual = tree_read_plain(root);
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    check(stream != NULL, root);
    for (size_t i = 0; i < actual.count; i++) {
        const tree_entry *entry = &actual.entries[i];
        bool is_directory = entry->path[strlen(entry->path) - 1] == '/';
        fprintf(stream, "%s%s%s", i > 0 ? " " : "", entry->path, is_directory ? "" : "=");
        fwrite(entry->data, 1, entry->size, stream);
    }
    fclose(stream);
    tree_free(&actual);
    if (size != strlen(expected) || memcmp(text, expected, size) != 0)
        fail_test("%s should hold:\n%s\nbut holds:\n%s", root, expected, text);
    free(text);
}

static void remove_all(const char *path, void *context)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return;
    if (S_ISDIR(status.st_mode)) {
        check(chmod(path, S_IRWXU) == 0, path);
        list(path, remove_all, context);
    }
    check(remove(path) == 0, path);
}

void tree_remove(const char *root)
{
    remove_all(root, NULL);
}

void file_write(const char *path, const void *data, size_t size)
{
    char above[PATH_MAX];
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(above, sizeof above, "%.*s", (int)(slash - path), path);
        check(mkdir(above, 0777) == 0 || errno == EEXIST, above);
    }
    FILE *file = fopen(path, "wb");
    check(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, path);
}

bool file_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}
