/* Snapshots of directory trees. Their memory is malloc's, and they use nothing of the extension. */
#ifndef FANOUT_TESTS_TREE_H
#define FANOUT_TESTS_TREE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct tree_entry {
    char *path; /* under the root; a directory's ends in "/", and a symbolic link's in "@" */
    char *data; /* a file's bytes or a link's target, and then a NUL */
    size_t size;
} tree_entry;

/* Sorted by path. {0} is an empty one. */
typedef struct tree {
    tree_entry *entries;
    size_t count;
} tree;

/* All that is under `root`, if it exists. Links are not followed. */
tree tree_read(const char *root);

/* The same, with files decompressed as their extensions say. A damaged one fails the test. */
tree tree_read_plain(const char *root);

void tree_free(tree *self);

/* NULL if there is none. */
const tree_entry *tree_find(const tree *self, const char *path);

/* Adds to the end of an entry, which is made if need be, as are the directories above it. */
void tree_append(tree *self, const char *path, const void *data, size_t size);

/* Takes an entry out of the snapshot. False if there is none. */
bool tree_forget(tree *self, const char *path);

bool tree_equal(const tree *one, const tree *other);

/* Fails the test with the first difference. */
void expect_same_tree(const tree *actual, const tree *expected);

/* The decompressed tree must read as, for example, "_SUCCESS= a/ a/b.csv=x\n1\n". */
void expect_tree(const char *root, const char *expected);

/* Like rm -rf. */
void tree_remove(const char *root);

/* Makes the directories above it too. */
void file_write(const char *path, const void *data, size_t size);
bool file_exists(const char *path);

#endif
