#include "route/name.h"

#include "base/path.h"
#include "base/utf8.h"

#define SHOWN_BYTES 300

typedef struct extension {
    const char *spelling;
    fo_format format; /* FO_FORMAT_COUNT for one that we do not write */
} extension;

static const extension extensions[] = {
    {".csv", FO_FORMAT_CSV},      {".tsv", FO_FORMAT_TSV},       {".jsonl", FO_FORMAT_JSONL},
    {".ndjson", FO_FORMAT_JSONL}, {".json", FO_FORMAT_JSONL},    {".txt", FO_FORMAT_TEXT},
    {".log", FO_FORMAT_TEXT},     {".parquet", FO_FORMAT_COUNT}, {".xlsx", FO_FORMAT_COUNT},
    {".xls", FO_FORMAT_COUNT},    {".ods", FO_FORMAT_COUNT},     {".orc", FO_FORMAT_COUNT},
    {".avro", FO_FORMAT_COUNT},   {".arrow", FO_FORMAT_COUNT},   {".feather", FO_FORMAT_COUNT},
    {".snappy", FO_FORMAT_COUNT}, {".zip", FO_FORMAT_COUNT},
};

static bool is_control(char byte)
{
    return (unsigned char)byte < ' ' || byte == 0x7f;
}

/* Only printable UTF-8 is shown as it is, so that a name cannot drive the user's terminal. */
static int fail_name(fo_text name, const char *problem, fo_error *error)
{
    char shown[SHOWN_BYTES + 8];
    size_t used = 0;
    size_t at = 0;
    while (at < name.size && used < SHOWN_BYTES) {
        uint32_t character;
        size_t size = fo_utf8_decode(name.data + at, name.size - at, &character);
        if (size == 0 || is_control(name.data[at]) || (size > 1 && character < 0xa0)) {
            sqlite3_snprintf(5, shown + used, "\\x%02X", (unsigned char)name.data[at++]);
            used += 4;
        } else {
            memcpy(shown + used, name.data + at, size);
            used += size;
            at += size;
        }
    }
    return fo_fail(error, SQLITE_ERROR, "the file name '%.*s%s' %s", (int)used, shown,
                   at < name.size ? "..." : "", problem);
}

int fo_name_check(fo_text name, size_t longest, fo_error *error)
{
    const char *problem = name.size > longest ? "is too long" : fo_path_escapes(name);
    for (size_t at = 0; at < name.size && !problem; at++) {
        if (is_control(name.data[at]))
            problem = "has a control character; fanout_escape() makes any value safe";
    }
    return problem ? fail_name(name, problem, error) : SQLITE_OK;
}

/* Takes the codec and format extensions off a name, and returns the latter's entry or NULL. */
static const extension *strip(fo_text *name)
{
    size_t size;
    while ((size = strlen(fo_codec_of_path(*name)->extension)) > 0)
        name->size -= size;
    for (size_t i = 0; i < FO_COUNT(extensions); i++) {
        if (fo_path_ends_with(*name, extensions[i].spelling)) {
            name->size -= strlen(extensions[i].spelling);
            return &extensions[i];
        }
    }
    return NULL;
}

int fo_name_complete(const fo_naming *naming, bool numbered, fo_buffer *name, fo_error *error)
{
    if (name->failed)
        return fo_fail_memory(error);
    int code = fo_name_check(fo_buffer_text(name), naming->longest, error);
    if (code != SQLITE_OK)
        return code;
    if (naming->codec && !fo_path_ends_with(fo_buffer_text(name), naming->codec->extension))
        fo_buffer_add_text(name, fo_text_of(naming->codec->extension));
    if (!fo_buffer_reserve(name, 1) || name->failed)
        return fo_fail_memory(error);

    fo_text whole = fo_buffer_text(name);
    size_t extra = numbered ? 1 + FO_NUMBER_DIGITS : 0;
    size_t leaf = (size_t)(whole.data + whole.size - fo_path_leaf(whole));
    if (leaf + extra > FO_NAME_MAX || whole.size + extra > naming->longest)
        return fail_name(whole, "is too long with its extension and number", error);
    if (numbered) {
        fo_text stem = whole;
        strip(&stem);
        memmove(name->data + stem.size + 1, name->data + stem.size, name->size++ - stem.size);
        name->data[stem.size] = FO_NUMBER_SLOT[0];
    } else if (naming->marker && fo_text_equal(whole, fo_text_of(naming->marker))) {
        return fail_name(whole, "is that of the completion marker", error);
    }
    return SQLITE_OK;
}

int fo_name_classify(const fo_naming *naming, fo_text name, fo_format *format,
                     const fo_codec **codec, fo_error *error)
{
    fo_text stem = name;
    const extension *found = naming->format_is_fixed ? NULL : strip(&stem);
    *format = found ? found->format : naming->format;
    *codec = naming->codec;
    /* Raw bytes may be compressed already, which is what their name would be saying. */
    if (!*codec)
        *codec = *format == FO_FORMAT_RAW ? fo_codec_at(0) : fo_codec_of_path(name);
    if (!found || found->format != FO_FORMAT_COUNT)
        return SQLITE_OK;
    return fo_fail(error, SQLITE_ERROR,
                   "its name promises %s, which fanout does not write; use .csv, .tsv or .jsonl, "
                   "or set the option format",
                   found->spelling);
}

const char *fo_name_default(fo_format format)
{
    static const char *const names[FO_FORMAT_COUNT] = {
        [FO_FORMAT_TEXT] = "part",      [FO_FORMAT_RAW] = "part",
        [FO_FORMAT_CSV] = "part.csv",   [FO_FORMAT_TSV] = "part.tsv",
        [FO_FORMAT_EXCEL] = "part.csv", [FO_FORMAT_JSONL] = "part.jsonl",
    };
    return names[format];
}
