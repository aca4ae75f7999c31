#include "write/chunk.h"

#include <errno.h>

#include "base/io.h"

static size_t index_of(const fo_codec *codec)
{
    size_t index = 0;
    while (fo_codec_at(index) != codec)
        index++;
    return index;
}

static void raise_to(size_t *value, size_t least)
{
    if (*value < least)
        *value = least;
}

bool fo_workshop_serves(const fo_workshop *shop, const fo_shape *shape)
{
    return shop->codecs[index_of(shape->codec)] && shape->preamble.size <= shop->front;
}

void fo_workshop_admit(fo_workshop *shop, const fo_shape *shape)
{
    const fo_codec *codec = shape->codec;
    bool *known = &shop->codecs[index_of(codec)];
    fo_workshop_clear(shop);
    raise_to(&shop->front, sizeof(fo_extent));
    raise_to(&shop->front, shape->preamble.size);
    raise_to(&shop->plain_size, codec->chunk_size);
    if (codec->compress && !*known) {
        raise_to(&shop->packed_size, codec->bound(codec->chunk_size));
        shop->engine_memory += codec->memory(shop->level);
    }
    *known = true;
}

size_t fo_workshop_kit_memory(const fo_workshop *shop)
{
    return 2 * shop->front + shop->plain_size + shop->packed_size + shop->engine_memory;
}

static void free_kit(fo_kit *kit)
{
    for (size_t i = 0; i < FO_CODEC_COUNT; i++) {
        if (kit->engines[i])
            fo_codec_at(i)->close(kit->engines[i]);
    }
    sqlite3_free(kit->plain);
    sqlite3_free(kit->packed);
    *kit = (fo_kit){0};
}

static bool make_kit(const fo_workshop *shop, fo_kit *kit)
{
    kit->plain = sqlite3_malloc64(shop->front + shop->plain_size + FO_CODEC_EDGE);
    kit->packed = sqlite3_malloc64(shop->front + shop->packed_size + FO_CODEC_EDGE);
    bool made = kit->plain && kit->packed;
    for (size_t i = 0; i < FO_CODEC_COUNT && made; i++) {
        if (shop->codecs[i] && fo_codec_at(i)->open)
            made = (kit->engines[i] = fo_codec_at(i)->open(shop->level)) != NULL;
    }
    if (!made)
        free_kit(kit);
    return made;
}

bool fo_workshop_equip(fo_workshop *shop, size_t hands)
{
    while (shop->hands < hands && make_kit(shop, &shop->kits[shop->hands]))
        shop->hands++;
    return shop->hands >= hands;
}

void fo_workshop_clear(fo_workshop *shop)
{
    while (shop->hands > 0)
        free_kit(&shop->kits[--shop->hands]);
}

/* A chunk on its way out. The stream's state is changed only once all of it is written. */
typedef struct writing {
    const fo_workshop *shop;
    const fo_kit *kit;
    fo_chunk *chunk;
    const fo_shape *shape;
    int fd; /* open once it is this chunk's turn */
    uint64_t stored;
    fo_sum sum;
    uint64_t first_byte; /* the range of the file that it has written */
    uint64_t end;
} writing;

static int take_turn(writing *self)
{
    if (fo_pool_await_turn(self->shop->pool, &self->chunk->job) != 0)
        return -ECANCELED;
    const fo_file *file = &self->chunk->stream->file;
    char name[FO_FILE_NAME_SIZE];
    self->stored = file->stored;
    self->sum = file->sum;
    self->first_byte = file->stored > 0 ? self->shape->preamble.size + file->stored : 0;
    self->fd =
        fo_io_open(self->shop->stage->fd, fo_stage_file_name(file->number, name), FO_OPEN_CREATE);
    return self->fd < 0 ? self->fd : 0;
}

/* Compresses while earlier chunks are still being written, then writes in one call. */
static int write_piece(writing *self, char *bytes, size_t size, bool with_trailer)
{
    const fo_codec *codec = self->shape->codec;
    fo_sum sum = {size, 0};
    if (codec->compress && size > 0) {
        char *packed = self->kit->packed + self->shop->front;
        size =
            codec->compress(self->kit->engines[index_of(codec)], bytes, size, packed, &sum.check);
        if (size == 0)
            return -ENOMEM;
        bytes = packed;
    }
    int status = self->fd < 0 ? take_turn(self) : 0;
    if (status != 0 || (size == 0 && !with_trailer))
        return status;

    fo_text preamble = self->shape->preamble;
    size_t lead = self->stored == 0 ? preamble.size : 0;
    uint64_t offset = preamble.size + self->stored - lead;
    self->stored += size;
    self->sum = fo_codec_join(codec, self->sum, sum);
    if (lead > 0)
        memcpy(bytes - lead, preamble.data, lead);
    if (with_trailer)
        size += fo_file_trailer(self->shape, self->sum, bytes + size);
    self->end = offset + lead + size;
    return fo_io_write(self->fd, bytes - lead, lead + size, offset);
}

static int write_chunk(writing *self)
{
    fo_chunk *chunk = self->chunk;
    char *plain = self->kit->plain + self->shop->front;
    int status = fo_spill_read(self->shop->spill, chunk->extent, chunk->spilled, plain);
    fo_pages_copy(&chunk->pages, chunk->paged, plain + chunk->spilled);

    size_t done = 0;
    for (size_t i = 0; i < chunk->cut_count && status == 0; i++) {
        fo_cut *cut = &chunk->cuts[i];
        size_t at = (size_t)(cut->length - chunk->start);
        status = write_piece(self, plain + done, at - done, false);
        cut->stored = self->stored;
        cut->sum = self->sum;
        done = at;
    }
    bool finish = chunk->goal != FO_STREAM_OPEN;
    if (status == 0)
        status = write_piece(self, plain + done, chunk->size - done, finish);
    if (status == 0 && finish && chunk->stream->excess)
        status = fo_sys_truncate(self->fd, self->end);
    if (status == 0 && chunk->write_back > 0) {
        uint64_t from = self->first_byte - self->first_byte % chunk->write_back;
        uint64_t to = self->end - self->end % chunk->write_back;
        if (to > from)
            fo_sys_write_back(self->fd, from, to - from);
    }
    return status;
}

int fo_chunk_run(void *context, fo_job *job, size_t hand)
{
    const fo_workshop *shop = context;
    fo_chunk *chunk = (fo_chunk *)job;
    fo_stream *stream = chunk->stream;
    writing self = {shop, &shop->kits[hand], chunk, stream->file.output->shape, .fd = -1};
    bool syncs = chunk->goal == FO_STREAM_SYNCED;
    int status = syncs ? take_turn(&self) : write_chunk(&self);
    if (self.fd < 0)
        return status;
    status = fo_io_finish(self.fd, syncs ? fo_io_sync(self.fd) : status);
    /* A trailer is excess too, as soon as the file goes on. */
    stream->excess |= status != 0 || chunk->goal != FO_STREAM_OPEN;
    if (status == 0) {
        stream->file.stored = self.stored;
        stream->file.sum = self.sum;
    }
    return status;
}
