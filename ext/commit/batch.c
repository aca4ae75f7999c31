#include "commit/batch.h"

size_t fo_file_trailer(const fo_shape *shape, fo_sum sum, char out[FO_CODEC_EDGE])
{
    return fo_codec_trailer(shape->codec, fo_codec_join(shape->codec, shape->header_sum, sum), out);
}

void fo_batch_record(const fo_batch *batch, bool pending)
{
    for (size_t i = 0; i < batch->count; i++) {
        const fo_file *file = batch->files[i];
        if (!file->target)
            continue;
        file->output->published = true;
        file->target->published = true;
        file->target->pending = pending;
        file->target->rows += file->rows;
        file->target->bytes = file->final_size;
        if (file->target != file->output)
            file->output->next_part = file->target->next_part;
    }
}

void fo_batch_unclaim(const fo_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        fo_file *file = batch->files[i];
        if (file->target)
            file->target->claimed = false;
        file->target = NULL;
    }
}
