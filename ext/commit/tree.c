#include "commit/tree.h"

#include <errno.h>

#include "base/io.h"
#include "base/path.h"

void fo_tree_init(fo_tree *tree, const fo_site *site, int base)
{
    *tree = (fo_tree){.site = site, .base = base, .status = -1};
}

void fo_tree_close(fo_tree *tree)
{
    fo_io_release(&tree->status);
    fo_buffer_free(&tree->parent);
    fo_tree_init(tree, tree->site, tree->base);
}

int fo_tree_open(fo_tree *tree, fo_text directory)
{
    if (tree->known && fo_text_equal(fo_buffer_text(&tree->parent), directory))
        return directory.size == 0 ? tree->base : tree->status;
    fo_io_release(&tree->status);
    fo_buffer_clear(&tree->parent);
    fo_buffer_add_text(&tree->parent, directory);
    tree->writable = false;
    if (directory.size > 0)
        tree->status = fo_io_descend(tree->base, directory);
    /* Only lasting answers are kept. */
    int result = directory.size == 0 ? tree->base : tree->status;
    tree->known = !tree->parent.failed && (result >= 0 || result == -ENOENT);
    return result;
}

/* Whether the deepest directory that exists on the way to a file can take a new entry. */
static int check_writable(const fo_tree *tree, int parent, fo_text directory)
{
    int fd = parent;
    while (fd == -ENOENT && directory.size > 0) {
        directory = fo_path_parent(directory);
        fd = fo_io_descend(tree->base, directory);
    }
    if (fd < 0)
        return fd;
    int status = fo_sys_may_change(fd);
    if (fd != parent)
        fo_io_release(&fd);
    return status;
}

static int fail_path(const fo_tree *tree, fo_text path, const char *problem, fo_error *error)
{
    return fo_fail(error, SQLITE_ERROR, "cannot write '%s/%s': it %s", tree->site->dir, path.data,
                   problem);
}

int fo_tree_look(fo_tree *tree, fo_text path, bool *exists, fo_stat *stat, fo_error *error)
{
    *exists = false;
    fo_text directory = fo_path_parent(path);
    int parent = fo_tree_open(tree, directory);
    int status = tree->writable ? 0 : check_writable(tree, parent, directory);
    tree->writable = status == 0;
    if (status == 0 && parent >= 0) {
        status = fo_sys_stat(parent, fo_path_leaf(path), stat);
        *exists = status == 0;
    }
    if (status == -ELOOP)
        return fail_path(tree, path, "passes through a symbolic link", error);
    if (status == -ENOTDIR)
        return fail_path(tree, path, "needs a directory where there is a file", error);
    if (status != 0 && status != -ENOENT)
        return fo_site_fail(tree->site, error, status, "write", path.data);
    if (!*exists || stat->kind == FO_KIND_FILE)
        return SQLITE_OK;
    if (stat->kind == FO_KIND_LINK)
        return fail_path(tree, path, "is a symbolic link", error);
    if (stat->kind == FO_KIND_DIRECTORY)
        return fail_path(tree, path, "is a directory", error);
    return fail_path(tree, path, "is not a regular file", error);
}

int fo_tree_fail_exists(const fo_tree *tree, const char *path, fo_error *error)
{
    return fo_fail(error, SQLITE_ERROR,
                   "'%s/%s' already exists; set if_exists = append or replace, or remove it",
                   tree->site->dir, path);
}
