#include "write/pages.h"

#include <string.h>

#include "base/sqlite.h"

#define FIRST_SLAB 8
#define LARGEST_SLAB 256

typedef struct fo_slab {
    struct fo_slab *next;
    fo_page pages[];
} slab;

bool fo_pages_grow(fo_pages *pages, size_t most)
{
    size_t count = pages->total + FIRST_SLAB;
    if (count > LARGEST_SLAB)
        count = LARGEST_SLAB;
    if (count > most)
        count = most;
    slab *fresh = sqlite3_malloc64(sizeof *fresh + count * sizeof(fo_page));
    if (!fresh)
        return false;
    fresh->next = pages->slabs;
    pages->slabs = fresh;
    for (size_t i = count; i-- > 0;) {
        fresh->pages[i].next = pages->spare;
        pages->spare = &fresh->pages[i];
    }
    pages->spare_count += count;
    pages->total += count;
    return true;
}

void fo_pages_take(fo_pages *pages, fo_chain *chain)
{
    fo_page *page = pages->spare;
    pages->spare = page->next;
    pages->spare_count--;
    for (size_t at = 0; pages->spare && at < 16 * FO_CACHE_LINE; at += FO_CACHE_LINE)
        fo_prefetch_for_write((const char *)pages->spare + at);
    page->next = NULL;
    *(chain->first ? &chain->last->next : &chain->first) = page;
    chain->last = page;
}

void fo_pages_give(fo_pages *pages, fo_chain *chain, size_t size, size_t keep)
{
    size_t kept = fo_pages_for(keep);
    size_t count = fo_pages_for(size) - kept;
    if (count == 0)
        return;
    fo_page *last_kept = NULL;
    fo_page **link = &chain->first;
    for (; kept > 0; kept--) {
        last_kept = *link;
        link = &last_kept->next;
    }
    chain->last->next = pages->spare;
    pages->spare = *link;
    pages->spare_count += count;
    *link = NULL;
    chain->last = last_kept;
}

void fo_pages_copy(const fo_chain *chain, size_t size, char *out)
{
    for (const fo_page *page = chain->first; size > 0; page = page->next) {
        size_t step = size < FO_PAGE_BYTES ? size : FO_PAGE_BYTES;
        __builtin_prefetch(page->next);
        memcpy(out, page->data, step);
        out += step;
        size -= step;
    }
}

void fo_pages_free(fo_pages *pages)
{
    while (pages->slabs) {
        slab *next = pages->slabs->next;
        sqlite3_free(pages->slabs);
        pages->slabs = next;
    }
    *pages = (fo_pages){0};
}
