/*
 * Finds paths under an output directory without following a link. It keeps the last parent open,
 * because paths come in runs.
 */
#ifndef FANOUT_COMMIT_TREE_H
#define FANOUT_COMMIT_TREE_H

#include "base/sys.h"
#include "commit/site.h"

typedef struct fo_tree {
    const fo_site *site;
    int base; /* the directory that paths start from; borrowed */

    fo_buffer parent; /* the last one asked for */
    int status;       /* its descriptor, or why there is none */
    bool known;
    bool writable;
} fo_tree;

void fo_tree_init(fo_tree *tree, const fo_site *site, int base);

/* Forgets what it has seen. The tree can be used again. */
void fo_tree_close(fo_tree *tree);

/* A directory's descriptor, valid until the next call, or a negated errno. */
int fo_tree_open(fo_tree *tree, fo_text directory);

/*
 * Learns what is at `path` and whether we could put a file there. Fails for a link, for anything
 * but a file at the end or a directory on the way, and for a lack of permission.
 */
int fo_tree_look(fo_tree *tree, fo_text path, bool *exists, fo_stat *stat, fo_error *error);

/* The failure for a path that exists under if_exists = error. */
int fo_tree_fail_exists(const fo_tree *tree, const char *path, fo_error *error);

#endif
