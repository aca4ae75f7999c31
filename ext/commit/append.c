#include "commit/append.h"

#include <errno.h>

#include "base/io.h"
#include "base/path.h"
#include "commit/stage.h"

uint64_t fo_append_size(const fo_splice *splice)
{
    return splice->offset + splice->before.size + splice->length + splice->after.size;
}

static int matches_at(int fd, uint64_t offset, fo_text expected, bool *same, fo_error *error)
{
    char found[4096];
    *same = true;
    for (size_t done = 0; done < expected.size && *same; done += sizeof found) {
        size_t size = expected.size - done < sizeof found ? expected.size - done : sizeof found;
        int status = fo_io_read(fd, found, size, offset + done);
        if (status < 0)
            return fo_fail_os(error, status, "cannot read it");
        *same = memcmp(found, expected.data + done, size) == 0;
    }
    return SQLITE_OK;
}

static int check_uncompressed(int fd, uint64_t size, fo_text path, const fo_shape *shape,
                              fo_error *error)
{
    const fo_codec *named = fo_codec_of_path(path);
    fo_resume unused;
    if (named != shape->codec && named->engine && shape->line_end.size > 0 &&
        named->resume(fd, size, &unused, error) == SQLITE_OK)
        return fo_fail(error, SQLITE_ERROR, "it is a %s file, but compression is none",
                       named->name);

    /* A file that is only the header may lack the line end, which is then supplied. */
    fo_text header = shape->header;
    if (size + shape->line_end.size == header.size)
        header.size = (size_t)size;
    bool same = false;
    int code = size >= header.size ? matches_at(fd, 0, header, &same, error) : SQLITE_OK;
    if (code != SQLITE_OK || same)
        return code;
    size_t shown = shape->header.size;
    while (shown > 0 && (header.data[shown - 1] == '\n' || header.data[shown - 1] == '\r'))
        shown--;
    return fo_fail(error, SQLITE_ERROR, "its header differs from '%.*s' (or its line end does)",
                   (int)(shown < 200 ? shown : 200), header.data);
}

/* What must go between the file's last byte and the first new row. */
static int find_lead(int fd, uint64_t size, const fo_shape *shape, const fo_resume *resume,
                     fo_text *lead, fo_error *error)
{
    fo_text end = shape->line_end;
    *lead = resume->last_byte == FO_LAST_NONE ? shape->header : (fo_text){0};
    if (resume->last_byte < 0 || end.size == 0)
        return SQLITE_OK;
    bool ended = resume->last_byte == (unsigned char)end.data[end.size - 1];
    int code = SQLITE_OK;
    if (ended && resume->last_byte != '\n' && !shape->codec->compress) {
        ended = false;
        if (size >= end.size)
            code = matches_at(fd, size - end.size, end, &ended, error);
    }
    if (!ended)
        *lead = end;
    return code;
}

static int examine(int fd, uint64_t size, fo_text path, const fo_shape *shape, fo_resume *resume,
                   fo_error *error)
{
    *resume = (fo_resume){.last_byte = FO_LAST_NONE};
    if (size == 0) {
        resume->splice_size = fo_codec_header(shape->codec, resume->splice);
        return SQLITE_OK;
    }
    int code = shape->codec->resume(fd, size, resume, error);
    if (code == SQLITE_OK && !shape->codec->compress)
        code = check_uncompressed(fd, size, path, shape, error);
    return code;
}

static int plan_open_file(int fd, fo_text path, const fo_file *file, fo_splice *splice,
                          fo_buffer *space, fo_error *error)
{
    const fo_shape *shape = file->output->shape;
    const fo_codec *codec = shape->codec;
    fo_stat stat;
    int status = fo_sys_stat(fd, "", &stat);
    if (status < 0)
        return fo_fail_os(error, status, "cannot examine it");
    fo_resume resume;
    fo_text lead;
    fo_sum sum = {0};
    int code = examine(fd, stat.size, path, shape, &resume, error);
    if (code == SQLITE_OK)
        code = find_lead(fd, stat.size, shape, &resume, &lead, error);
    if (code != SQLITE_OK)
        return code;

    fo_buffer_clear(space);
    fo_buffer_add(space, resume.splice, resume.splice_size);
    if (lead.size > 0 &&
        (code = fo_codec_encode(codec, FO_LEVEL_DEFAULT, lead, space, &sum, error)) != SQLITE_OK)
        return code;
    sum = fo_codec_join(codec, fo_codec_join(codec, resume.sum, sum), file->sum);
    if (!fo_buffer_reserve(space, FO_CODEC_EDGE) || space->failed)
        return fo_fail_memory(error);
    char *after = space->data + space->size;
    *splice = (fo_splice){
        .old_size = stat.size,
        .offset = resume.offset,
        .start = shape->preamble.size,
        .length = file->stored,
        .before = fo_buffer_text(space),
        .after = {after, fo_codec_trailer(codec, sum, after)},
        .patch_offset = resume.patch_offset,
        .patch = resume.patch,
    };

    /* So that a full disk fails the COMMIT, and not the publishing after it. */
    uint64_t size = fo_append_size(splice);
    do
        status = size > stat.size ? fo_sys_reserve(fd, stat.size, size - stat.size) : 0;
    while (status == -EINTR);
    if (status == 0 || status == -ENOTSUP)
        return SQLITE_OK;
    fo_sys_truncate(fd, stat.size);
    return fo_fail_os(error, status, "cannot make room");
}

int fo_append_plan(int dir, fo_text path, const fo_file *file, fo_splice *splice, fo_buffer *space,
                   fo_error *error)
{
    int fd = dir < 0 ? dir : fo_io_open(dir, fo_path_leaf(path), FO_OPEN_UPDATE);
    if (fd < 0)
        return fo_fail_os(error, fd, "cannot open it");
    int code = plan_open_file(fd, path, file, splice, space, error);
    fo_io_release(&fd);
    return code;
}

int fo_append_carry(int from_dir, const char *from, fo_splice *splice, fo_buffer *space)
{
    size_t rows = (size_t)splice->length;
    space->size = splice->before.size + splice->after.size;
    if (!fo_buffer_reserve(space, rows))
        return -ENOMEM;
    char *at = space->data + splice->before.size;
    memmove(at + rows, at, splice->after.size);
    int fd = fo_io_open(from_dir, from, FO_OPEN_READ);
    int status = fd < 0 ? fd : fo_io_read(fd, at, rows, splice->start);
    fo_io_release(&fd);
    splice->before = (fo_text){space->data, splice->before.size + rows};
    splice->after.data = at + rows;
    splice->length = 0;
    return status;
}

void fo_append_cancel(int dir, const char *name, const fo_splice *splice)
{
    int fd = fo_io_open(dir, name, FO_OPEN_UPDATE);
    fo_stat stat;
    if (fd >= 0 && fo_sys_stat(fd, "", &stat) == 0 && stat.size == splice->old_size)
        fo_sys_truncate(fd, stat.size);
    fo_io_release(&fd);
}

static int splice_in(int source, int target, const fo_splice *splice)
{
    uint64_t size = fo_append_size(splice);
    uint64_t largest = size > splice->old_size ? size : splice->old_size;
    fo_stat stat;
    int status = fo_sys_stat(target, "", &stat);
    if (status == 0 &&
        (stat.kind != FO_KIND_FILE || stat.size < splice->offset || stat.size > largest))
        status = -ESTALE;
    uint64_t rows_at = splice->offset + splice->before.size;
    if (status == 0)
        status = fo_io_write(target, splice->before.data, splice->before.size, splice->offset);
    if (status == 0)
        status = fo_io_copy(source, splice->start, target, rows_at, splice->length);
    if (status == 0)
        status =
            fo_io_write(target, splice->after.data, splice->after.size, rows_at + splice->length);
    if (status == 0 && splice->patch_offset > 0)
        status = fo_io_write(target, &splice->patch, 1, splice->patch_offset);
    if (status == 0 && stat.size > size)
        status = fo_sys_truncate(target, size);
    return status;
}

int fo_append_apply(int from_dir, const char *from, int to_dir, const char *to,
                    const fo_splice *splice, bool write_back)
{
    int source = splice->length > 0 ? fo_io_open(from_dir, from, FO_OPEN_READ) : -1;
    if (splice->length > 0 && source < 0) /* sources go only after their commit is finished */
        return source == -ENOENT ? 0 : source;
    int target = fo_io_open(to_dir, to, FO_OPEN_UPDATE);
    int status = target == -ENOENT ? -ESTALE : target;
    if (target >= 0) {
        status = splice_in(source, target, splice);
        if (status == 0 && write_back && splice->length >= FO_WORTH_WRITING_BACK)
            fo_sys_write_back(target, splice->offset, fo_append_size(splice) - splice->offset);
        status = fo_io_finish(target, status);
    }
    fo_io_release(&source);
    return status;
}
