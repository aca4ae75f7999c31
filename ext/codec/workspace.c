#include "codec/workspace.h"

#include <stdint.h>

#include "base/sqlite.h"

/* A cache line. SQLite itself promises only 8 bytes. */
#define ALIGNMENT ((size_t)64)

_Static_assert(sizeof(fo_workspace) + ALIGNMENT <= FO_WORKSPACE_OVERHEAD, "overhead is too low");

static size_t padding(uintptr_t position)
{
    return (ALIGNMENT - position % ALIGNMENT) % ALIGNMENT;
}

fo_workspace *fo_workspace_open(int level, size_t size)
{
    fo_workspace *workspace = sqlite3_malloc64(FO_WORKSPACE_OVERHEAD + size);
    if (!workspace)
        return NULL;
    char *data = (char *)(workspace + 1);
    *workspace = (fo_workspace){level, data + padding((uintptr_t)data), size, 0};
    return workspace;
}

void fo_workspace_close(void *workspace)
{
    sqlite3_free(workspace);
}

void *fo_workspace_take(void *workspace, size_t count, size_t size)
{
    fo_workspace *space = workspace;
    size_t start = space->taken + padding(space->taken);
    if (start > space->size || (size > 0 && count > (space->size - start) / size))
        return NULL;
    space->taken = start + count * size;
    return space->data + start;
}

void fo_workspace_release(void *workspace, void *memory)
{
    (void)workspace;
    (void)memory;
}
