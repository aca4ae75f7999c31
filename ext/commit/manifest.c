#include "commit/manifest.h"

#include <errno.h>

#include "base/io.h"
#include "base/path.h"

#define KIND "task manifest"
#define VERSION 1
#define FILE_NAME "manifest"
#define MOST_BYTES ((uint64_t)1 << 48)

static void add_string(fo_buffer *bytes, const char *string)
{
    fo_record_text(bytes, fo_text_of(string ? string : ""));
}

static void add_sum(fo_buffer *bytes, fo_sum sum)
{
    fo_record_number(bytes, sum.length);
    fo_record_number(bytes, sum.check);
}

static void add_batch(fo_buffer *bytes, const fo_batch *batch, fo_text settings)
{
    fo_record_text(bytes, settings);
    fo_record_number(bytes, batch->policy.if_exists);
    add_string(bytes, batch->policy.prune);
    add_string(bytes, batch->policy.marker);
    fo_record_number(bytes, batch->count);
    const fo_shape *shape = NULL;
    for (size_t i = 0; i < batch->count; i++) {
        const fo_file *file = batch->files[i];
        fo_record_number(bytes, file->output->shape != shape);
        if (file->output->shape != shape) {
            shape = file->output->shape;
            add_string(bytes, shape->codec->name);
            fo_record_text(bytes, shape->header);
            fo_record_text(bytes, shape->line_end);
            fo_record_text(bytes, shape->preamble);
            add_sum(bytes, shape->header_sum);
        }
        fo_record_text(bytes, fo_map_key(file->output));
        fo_record_number(bytes, file->number);
        fo_record_number(bytes, file->rows);
        fo_record_number(bytes, file->stored);
        add_sum(bytes, file->sum);
    }
}

int fo_manifest_store(const fo_stage *stage, const fo_task *task)
{
    fo_buffer bytes = {0};
    fo_record_begin(&bytes, KIND, VERSION);
    add_string(&bytes, task->job);
    add_string(&bytes, task->name);
    fo_record_number(&bytes, task->changed_database);
    fo_record_number(&bytes, stage->sync);
    fo_record_number(&bytes, task->count);
    for (size_t i = 0; i < task->count; i++)
        add_batch(&bytes, &task->batches[i], task->settings[i]);
    fo_record_end(&bytes);
    int status = bytes.failed
                     ? -ENOMEM
                     : fo_io_store(stage->fd, FILE_NAME, fo_buffer_text(&bytes), stage->sync);
    fo_buffer_free(&bytes);
    return status;
}

int fo_manifest_load(int job, const char *entry, fo_buffer *bytes)
{
    int fd = fo_io_open(job, entry, FO_OPEN_DIRECTORY);
    int status = fd < 0 ? fd : fo_io_load(fd, FILE_NAME, bytes);
    fo_io_release(&fd);
    return status;
}

static int verdict(const fo_manifest *manifest, bool sound, fo_error *error)
{
    return sound && !manifest->reader.failed ? SQLITE_OK : fo_fail_damaged(error, KIND);
}

int fo_manifest_open(fo_manifest *manifest, fo_text bytes, fo_error *error)
{
    *manifest = (fo_manifest){0};
    fo_reader *reader = &manifest->reader;
    if (fo_reader_open(reader, bytes, KIND, VERSION, error) != SQLITE_OK)
        return error->code = SQLITE_ERROR;
    manifest->job = fo_reader_string(reader);
    manifest->task = fo_reader_string(reader);
    manifest->changed_database = fo_reader_number(reader, 1);
    manifest->sync = fo_reader_number(reader, 1);
    manifest->tables = (size_t)fo_reader_number(reader, reader->rest.size);
    return verdict(manifest, true, error);
}

static const char *optional_string(fo_reader *reader)
{
    const char *string = fo_reader_string(reader);
    return *string ? string : NULL;
}

int fo_manifest_table(fo_manifest *manifest, fo_text *settings, fo_policy *policy, size_t *files,
                      fo_error *error)
{
    fo_reader *reader = &manifest->reader;
    *settings = fo_reader_text(reader);
    policy->if_exists = (fo_if_exists)fo_reader_number(reader, FO_IF_EXISTS_REPLACE);
    policy->prune = optional_string(reader);
    policy->marker = optional_string(reader);
    *files = (size_t)fo_reader_number(reader, reader->rest.size);
    return verdict(manifest, !policy->marker || !fo_path_escapes(fo_text_of(policy->marker)),
                   error);
}

static fo_sum read_sum(fo_reader *reader)
{
    uint64_t length = fo_reader_number(reader, MOST_BYTES);
    return (fo_sum){length, (uint32_t)fo_reader_number(reader, UINT32_MAX)};
}

int fo_manifest_file(fo_manifest *manifest, fo_text *name, fo_file *file, fo_error *error)
{
    fo_reader *reader = &manifest->reader;
    fo_shape *shape = &manifest->shape;
    if (fo_reader_number(reader, 1)) {
        shape->codec = fo_codec_named(fo_reader_text(reader));
        shape->header = fo_reader_text(reader);
        shape->line_end = fo_reader_text(reader);
        shape->preamble = fo_reader_text(reader);
        shape->header_sum = read_sum(reader);
    }
    *name = fo_text_of(fo_reader_string(reader));
    file->number = (uint32_t)fo_reader_number(reader, UINT32_MAX);
    file->rows = fo_reader_number(reader, MOST_BYTES);
    file->stored = fo_reader_number(reader, MOST_BYTES);
    file->sum = read_sum(reader);
    bool sound = !fo_path_escapes(*name) && !fo_path_is_numbered(fo_path_parent(*name));
    if (!sound || !shape->codec || reader->failed)
        return fo_fail_damaged(error, KIND);
    return fo_codec_check(shape->codec, FO_LEVEL_DEFAULT, error);
}
