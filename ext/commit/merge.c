#include "commit/merge.h"

#include "base/path.h"
#include "commit/manifest.h"

typedef struct fo_merge_table {
    fo_text settings;
    fo_map outputs;
    fo_file **files;
    size_t capacity;
} merge_table;

typedef struct merging {
    fo_merge *merge;
    const fo_roster *roster;
    size_t task;
    fo_manifest manifest;
    const fo_shape *shape; /* the last one copied */
    bool out_of_memory;
    fo_error *error;
} merging;

/* Only one manifest is in memory at a time, so what outlives it is copied. */
static fo_text keep(merging *self, fo_text text)
{
    char *copy = fo_arena_alloc(&self->merge->arena, text.size + 1);
    self->out_of_memory |= !copy;
    return copy ? (fo_text){memcpy(copy, text.data, text.size), text.size} : fo_text_of("");
}

static const char *keep_string(merging *self, const char *string)
{
    return string ? keep(self, fo_text_of(string)).data : NULL;
}

static const fo_shape *keep_shape(merging *self)
{
    const fo_shape *read = &self->manifest.shape;
    const fo_shape *last = self->shape;
    if (last && last->codec == read->codec && fo_text_equal(last->header, read->header) &&
        fo_text_equal(last->line_end, read->line_end) &&
        fo_text_equal(last->preamble, read->preamble))
        return last;
    fo_shape *shape = fo_arena_alloc(&self->merge->arena, sizeof *shape);
    self->out_of_memory |= !shape;
    if (shape)
        *shape = (fo_shape){read->codec, keep(self, read->header), keep(self, read->line_end),
                            keep(self, read->preamble), read->header_sum};
    return self->shape = shape;
}

static bool add_piece(merging *self, fo_merged *merged, const fo_piece *piece, const fo_file *file)
{
    fo_piece *copy = fo_arena_alloc(&self->merge->arena, sizeof *copy);
    if (!copy)
        return false;
    *copy = *piece;
    merged->last->next = copy;
    merged->last = copy;
    merged->file.rows += file->rows;
    merged->file.stored += file->stored;
    merged->file.sum =
        fo_codec_join(merged->file.output->shape->codec, merged->file.sum, file->sum);
    return true;
}

static bool add_file(merging *self, size_t index, fo_text name, fo_file file)
{
    merge_table *table = &self->merge->tables[index];
    fo_batch *batch = &self->merge->batches[index];
    fo_output *output = fo_map_get(&table->outputs, name, NULL);
    if (!output)
        return false;
    fo_piece piece = {NULL, (uint32_t)self->task, file.number, self->manifest.shape.preamble.size,
                      file.stored};
    fo_merged *merged = (fo_merged *)output->file;
    /* A file with no rows is there for `always`, and any other file of that name does its job. */
    if (merged && file.rows == 0)
        return true;
    bool takes_over = merged && merged->file.rows == 0;
    if (merged && !takes_over && !fo_path_is_numbered(name))
        return add_piece(self, merged, &piece, &file);

    if (!takes_over) {
        merged = fo_arena_alloc(&self->merge->arena, sizeof *merged);
        if (!merged ||
            !fo_array_reserve(&table->files, &table->capacity, batch->count, sizeof(fo_file *)))
            return false;
        table->files[batch->count++] = &merged->file;
        batch->files = table->files;
    }
    file.output = output;
    file.folder = (uint32_t)self->task + 1;
    *merged = (fo_merged){file, piece, &merged->first};
    output->file = &merged->file;
    output->shape = keep_shape(self);
    return true;
}

static int fail_differs(const merging *self, fo_text ours, fo_text theirs)
{
    fo_reader a = {ours, false};
    fo_reader b = {theirs, false};
    const char *first = fo_roster_name(self->roster, 0);
    while (a.rest.size > 0 && !a.failed) {
        const char *name = fo_reader_string(&a);
        fo_reader_string(&b);
        fo_text value = fo_reader_text(&a);
        fo_text other = fo_reader_text(&b);
        if (!fo_text_equal(value, other))
            return fo_fail(self->error, SQLITE_ERROR,
                           "it differs from task '%s' in %s: %.200Q, not %.200Q", first, name,
                           value.data, other.data);
    }
    return fo_fail(self->error, SQLITE_ERROR, "its options differ from those of task '%s'", first);
}

static int read_table(merging *self, size_t index)
{
    merge_table *table = &self->merge->tables[index];
    fo_text settings;
    fo_policy policy;
    size_t files;
    int code = fo_manifest_table(&self->manifest, &settings, &policy, &files, self->error);
    if (code != SQLITE_OK)
        return code;
    if (self->task == 0) {
        table->settings = keep(self, settings);
        policy.prune = keep_string(self, policy.prune);
        policy.marker = keep_string(self, policy.marker);
        self->merge->batches[index] = (fo_batch){
            .policy = policy, .outputs = &table->outputs, .folders = self->roster->folders};
    } else if (!fo_text_equal(settings, table->settings)) {
        return fail_differs(self, settings, table->settings);
    }
    for (size_t i = 0; i < files && code == SQLITE_OK && !self->out_of_memory; i++) {
        fo_text name;
        fo_file file = {0};
        code = fo_manifest_file(&self->manifest, &name, &file, self->error);
        if (code == SQLITE_OK && !add_file(self, index, name, file))
            self->out_of_memory = true;
    }
    return self->out_of_memory ? fo_fail_memory(self->error) : code;
}

static int make_tables(fo_merge *merge, size_t count, fo_error *error)
{
    merge->batches = fo_arena_alloc(&merge->arena, count * sizeof *merge->batches);
    merge->tables = fo_arena_alloc(&merge->arena, count * sizeof *merge->tables);
    if (!merge->batches || !merge->tables)
        return fo_fail_memory(error);
    for (; merge->count < count; merge->count++)
        fo_map_init(&merge->tables[merge->count].outputs, sizeof(fo_output));
    return SQLITE_OK;
}

static int read_task(merging *self, const char *name, fo_text bytes)
{
    fo_merge *merge = self->merge;
    const fo_manifest *manifest = &self->manifest;
    int code = fo_manifest_open(&self->manifest, bytes, self->error);
    if (code == SQLITE_OK && self->task == 0)
        code = make_tables(merge, manifest->tables, self->error);
    if (code != SQLITE_OK)
        return code;
    if (strcmp(manifest->job, name) != 0)
        return fo_fail(self->error, SQLITE_ERROR, "it belongs to job '%s'", manifest->job);
    if (manifest->tables != merge->count)
        return fo_fail(self->error, SQLITE_ERROR,
                       "it differs from task '%s' in its number of tables: %d, not %d",
                       fo_roster_name(self->roster, 0), (int)manifest->tables, (int)merge->count);
    merge->sync |= manifest->sync;
    for (size_t i = 0; i < merge->count && code == SQLITE_OK; i++)
        code = read_table(self, i);
    return code;
}

int fo_merge_read(fo_merge *merge, const char *name, int job, const fo_roster *roster,
                  fo_error *error)
{
    *merge = (fo_merge){0};
    merging self = {.merge = merge, .roster = roster, .error = error};
    fo_buffer bytes = {0};
    int code = SQLITE_OK;
    for (; self.task < roster->count && code == SQLITE_OK; self.task++) {
        int status = fo_manifest_load(job, fo_roster_entry(roster, self.task), &bytes);
        code = status == 0 ? read_task(&self, name, fo_buffer_text(&bytes))
                           : fo_fail_os(error, status, "cannot read its manifest");
        if (code != SQLITE_OK)
            fo_error_context(error, "task '%s'", fo_roster_name(roster, self.task));
    }
    fo_buffer_free(&bytes);
    return code;
}

void fo_merge_free(fo_merge *merge)
{
    for (size_t i = 0; i < merge->count; i++) {
        fo_map_truncate(&merge->tables[i].outputs, 0);
        sqlite3_free(merge->tables[i].files);
    }
    fo_arena_rewind(&merge->arena, NULL);
}
