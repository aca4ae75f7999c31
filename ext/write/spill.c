#include "write/spill.h"

#include "base/io.h"
#include "base/path.h"

#define NAME "spill"
#define WRITE_SIZE ((size_t)256 * 1024)

static int open_file(fo_spill *spill, int dir)
{
    /* Nameless, so that closing it drops its pages before a sync would write them out. */
    int fd = fo_io_open(dir, NAME, FO_OPEN_CREATE);
    int status = fd < 0 ? fd : fo_sys_unlink(dir, NAME);
    if (status == 0)
        spill->fd = fd;
    else
        fo_io_release(&fd);
    return status;
}

int fo_spill_flush(fo_spill *spill, fo_stage *stage, fo_error *error)
{
    if (spill->waiting.size == 0)
        return SQLITE_OK;
    int code = fo_stage_open(stage, error);
    if (code != SQLITE_OK)
        return code;
    int status = spill->fd < 0 ? open_file(spill, stage->fd) : 0;
    if (status == 0)
        status = fo_io_write(spill->fd, spill->waiting.data, spill->waiting.size, spill->flushed);
    if (status != 0)
        return fo_site_fail(&stage->site, error, status, "stage rows in", FO_TEMPORARY);
    spill->flushed += spill->waiting.size;
    spill->waiting.size = 0;
    return SQLITE_OK;
}

int fo_spill_add(fo_spill *spill, fo_stage *stage, const fo_chain *chain, size_t size, size_t start,
                 fo_extent *extent, fo_error *error)
{
    fo_buffer *waiting = &spill->waiting;
    int code = waiting->size + size > WRITE_SIZE ? fo_spill_flush(spill, stage, error) : SQLITE_OK;
    if (code != SQLITE_OK)
        return code;
    waiting->failed = false;
    if (!fo_buffer_reserve(waiting, sizeof *extent + size))
        return fo_fail_memory(error);
    fo_extent added = {spill->flushed + waiting->size, start};
    fo_buffer_add(waiting, extent, sizeof *extent);
    fo_pages_copy(chain, size, waiting->data + waiting->size);
    waiting->size += size;
    *extent = added;
    return SQLITE_OK;
}

int fo_spill_read(const fo_spill *spill, fo_extent extent, size_t size, char *out)
{
    /* Newest first: each address lands on bytes that the next read puts right. */
    while (size > 0) {
        char *at = out + extent.start - sizeof extent;
        int status = fo_io_read(spill->fd, at, sizeof extent + size - extent.start, extent.offset);
        if (status != 0)
            return status;
        size = (size_t)extent.start;
        memcpy(&extent, at, sizeof extent);
    }
    return 0;
}

uint64_t fo_spill_reach(fo_extent extent, size_t size)
{
    return size > 0 ? extent.offset + sizeof extent + size - extent.start : 0;
}

void fo_spill_shrink(fo_spill *spill, uint64_t end)
{
    if (end < spill->flushed)
        spill->flushed = end;
    spill->waiting.size = (size_t)(end - spill->flushed);
    if (spill->fd >= 0)
        fo_sys_truncate(spill->fd, spill->flushed);
}

void fo_spill_close(fo_spill *spill)
{
    fo_io_release(&spill->fd);
    fo_buffer_free(&spill->waiting);
    spill->flushed = 0;
}
