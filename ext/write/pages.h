/*
 * The memory that holds rows: small pages of one size, so that any number of files share a budget
 * with no fragmentation. A run of bytes is a chain of pages, all full but the last.
 */
#ifndef FANOUT_WRITE_PAGES_H
#define FANOUT_WRITE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

#define FO_PAGE_BYTES (1024 - sizeof(void *))

typedef struct fo_page {
    struct fo_page *next;
    char data[FO_PAGE_BYTES];
} fo_page;

typedef struct fo_chain {
    fo_page *first;
    fo_page *last;
} fo_chain;

/* Zeroed, it has no pages. */
typedef struct fo_pages {
    fo_page *spare; /* a list */
    size_t spare_count;
    size_t total;
    struct fo_slab *slabs;
} fo_pages;

#define FO_CACHE_LINE 64

/* Asks for a line to write to. On x86-64 the compiler's own hint would ask only to read it. */
#if defined(__x86_64__) && !defined(FANOUT_PORTABLE)
static inline void fo_prefetch_for_write(const void *line)
{
    __asm__ volatile("prefetchw (%0)" : : "r"(line));
}
#else
static inline void fo_prefetch_for_write(const void *line)
{
    __builtin_prefetch(line, 1);
}
#endif

static inline size_t fo_pages_for(size_t bytes)
{
    return (bytes + FO_PAGE_BYTES - 1) / FO_PAGE_BYTES;
}

/* Adds from one to `most` spare pages. False when out of memory. */
bool fo_pages_grow(fo_pages *pages, size_t most);

/* Adds a spare page, of which there must be one, to the end of a chain. */
void fo_pages_take(fo_pages *pages, fo_chain *chain);

/* Gives back all of a chain of `size` bytes but the pages that hold its first `keep`. */
void fo_pages_give(fo_pages *pages, fo_chain *chain, size_t size, size_t keep);

void fo_pages_copy(const fo_chain *chain, size_t size, char *out);
void fo_pages_free(fo_pages *pages);

#endif
