#include "codec/codec.h"

#include "codec/builtin.h"

static const fo_codec *const codecs[FO_CODEC_COUNT] = {
    &fo_codec_none, &fo_codec_gzip,  &fo_codec_deflate, &fo_codec_zstd,
    &fo_codec_lz4,  &fo_codec_bzip2, &fo_codec_xz,      &fo_codec_lzop,
};

const fo_codec *fo_codec_at(size_t index)
{
    return codecs[index];
}

static bool ends_with(fo_text text, const char *end)
{
    size_t size = strlen(end);
    return text.size >= size && sqlite3_strnicmp(text.data + text.size - size, end, (int)size) == 0;
}

const fo_codec *fo_codec_named(fo_text name)
{
    for (size_t i = 0; i < FO_CODEC_COUNT; i++)
        if (name.size == strlen(codecs[i]->name) && ends_with(name, codecs[i]->name))
            return codecs[i];
    return NULL;
}

const fo_codec *fo_codec_of_path(fo_text path)
{
    for (size_t i = 1; i < FO_CODEC_COUNT; i++)
        if (ends_with(path, codecs[i]->extension))
            return codecs[i];
    return &fo_codec_none;
}

int fo_codec_check(const fo_codec *codec, int level, fo_error *error)
{
    if (!codec->engine)
        return fo_fail(error, SQLITE_ERROR,
                       "this build has no %s compression: install %s and build again", codec->name,
                       codec->package);
    if (level == FO_LEVEL_DEFAULT)
        return SQLITE_OK;
    if (!codec->compress)
        return fo_fail(error, SQLITE_ERROR, "level does not apply without compression");
    if (level < codec->min_level || level > codec->max_level)
        return fo_fail(error, SQLITE_ERROR, "level must be from %d to %d for %s, not %d",
                       codec->min_level, codec->max_level, codec->name, level);
    return SQLITE_OK;
}

size_t fo_codec_header(const fo_codec *codec, char *out)
{
    return codec->header ? codec->header(out) : 0;
}

size_t fo_codec_trailer(const fo_codec *codec, fo_sum sum, char *out)
{
    return codec->trailer ? codec->trailer(sum, out) : 0;
}

fo_sum fo_codec_join(const fo_codec *codec, fo_sum first, fo_sum second)
{
    if (first.length == 0)
        return second;
    if (second.length == 0)
        return first;
    return (fo_sum){first.length + second.length,
                    codec->combine ? codec->combine(first, second) : 0};
}

static bool add_chunks(const fo_codec *codec, void *engine, fo_text plain, fo_buffer *out,
                       fo_sum *sum)
{
    for (size_t done = 0; done < plain.size;) {
        size_t size = plain.size - done < codec->chunk_size ? plain.size - done : codec->chunk_size;
        if (!fo_buffer_reserve(out, codec->bound(size)))
            return false;
        fo_sum chunk = {size, 0};
        size_t written =
            codec->compress(engine, plain.data + done, size, out->data + out->size, &chunk.check);
        if (written == 0)
            return false;
        out->size += written;
        *sum = fo_codec_join(codec, *sum, chunk);
        done += size;
    }
    return true;
}

int fo_codec_encode(const fo_codec *codec, int level, fo_text plain, fo_buffer *out, fo_sum *sum,
                    fo_error *error)
{
    if (!codec->compress || plain.size == 0) {
        fo_buffer_add_text(out, plain);
        *sum = (fo_sum){plain.size, 0};
        return out->failed ? fo_fail_memory(error) : SQLITE_OK;
    }
    void *engine = codec->open(level);
    if (!engine)
        return fo_fail_memory(error);
    *sum = (fo_sum){0};
    bool added = add_chunks(codec, engine, plain, out, sum);
    codec->close(engine);
    return added && !out->failed ? SQLITE_OK : fo_fail_memory(error);
}
