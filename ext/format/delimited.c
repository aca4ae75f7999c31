/* csv, tsv and excel: RFC 4180, with any separator and line end. */
#include "base/utf8.h"
#include "format/encoder.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Where a field stands in its file. */
typedef struct place {
    bool first;      /* in its line */
    bool last;       /* in its line */
    bool opens_file; /* or might: an encoder does not know which row comes first */
} place;

static bool holds_byte(fo_text text, char byte)
{
    return memchr(text.data, byte, text.size) != NULL;
}

static bool starts_with(fo_text text, fo_text start)
{
    return text.size >= start.size && memcmp(text.data, start.data, start.size) == 0;
}

/*
 * Whether a reader finds `delimiter` starting anywhere within `text`, when `next` comes after it.
 * So "a|" holds the separator "||" if a separator follows: "a|||" splits after the "a".
 */
static bool holds_delimiter(fo_text text, fo_text next, fo_text delimiter)
{
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = memchr(at, delimiter.data[0], (size_t)(end - at)));
         at++) {
        size_t left = (size_t)(end - at);
        size_t inside = left < delimiter.size ? left : delimiter.size;
        if (memcmp(at, delimiter.data, inside) == 0 &&
            starts_with(next, (fo_text){delimiter.data + inside, delimiter.size - inside}))
            return true;
    }
    return false;
}

/* Whether `b` can start within `a`, given the right bytes after it. */
static bool runs_into(fo_text a, fo_text b)
{
    for (size_t i = 0; i < a.size; i++) {
        if (memcmp(a.data + i, b.data, a.size - i < b.size ? a.size - i : b.size) == 0)
            return true;
    }
    return false;
}

/* Why a reader would not see `field` as one field if it had no quotes, or NULL. */
static const char *why_split(const fo_dialect *dialect, fo_text field, bool last)
{
    fo_text next = last ? dialect->line_end : dialect->separator;
    if (holds_delimiter(field, next, dialect->separator))
        return "holds the separator";
    if (holds_byte(field, '\n') || holds_byte(field, '\r') ||
        holds_delimiter(field, next, dialect->line_end))
        return "holds a line end";
    return NULL;
}

/* Why `field` would break its row if it had no quotes, or NULL. */
static const char *why_broken(const fo_encoder *encoder, fo_text field, place where)
{
    if (field.size == 0)
        return encoder->count == 1 ? "would make a blank line" : NULL;
    if (fo_text_equal(field, encoder->dialect.null))
        return "equals the null token";
    if (where.opens_file && starts_with(field, fo_text_of(BYTE_ORDER_MARK)))
        return "starts with a byte order mark";
    return why_split(&encoder->dialect, field, where.last);
}

static bool needs_quotes(const fo_encoder *encoder, fo_text field, place where)
{
    /* Rows lose their header often enough that a byte order mark is quoted in any of them. */
    where.opens_file = where.first;
    return encoder->dialect.quote == FO_QUOTE_ALL || field.size == 0 || holds_byte(field, '"') ||
           why_broken(encoder, field, where);
}

static bool starts_formula(uint32_t character)
{
    /* The full-width forms of ASCII, which East Asian spreadsheets accept as well. */
    if (character >= 0xFF01 && character <= 0xFF5E)
        character -= 0xFF01 - '!';
    return character != 0 && character < 0x80 && strchr("=+-@\t\r", (int)character);
}

/* Whether a spreadsheet would act on `field` rather than show it. */
static bool is_active(fo_text field, place where)
{
    if (where.opens_file && field.size >= 4 && sqlite3_strnicmp(field.data, "sep=", 4) == 0)
        return true;
    size_t i = 0;
    while (i < field.size && field.data[i] == ' ')
        i++;
    uint32_t character;
    return i < field.size && fo_utf8_decode(field.data + i, field.size - i, &character) > 0 &&
           starts_formula(character);
}

static fo_text text_since(const fo_buffer *out, size_t start)
{
    return out->size > start ? (fo_text){out->data + start, out->size - start} : fo_text_of("");
}

static void insert_byte(fo_buffer *out, size_t offset, char byte)
{
    if (!fo_buffer_reserve(out, 1))
        return;
    memmove(out->data + offset + 1, out->data + offset, out->size++ - offset);
    out->data[offset] = byte;
}

/*
 * Appends a field of any type. It is written bare and then looked at, so that one set of rules
 * covers text, numbers and BLOBs. Returns why quote = none cannot write it, or NULL.
 */
static const char *add_field(const fo_encoder *encoder, const fo_value *value, place where,
                             fo_buffer *out)
{
    size_t start = out->size;
    bool is_text = value->type == FO_TEXT || value->type == FO_JSON;
    if (value->type == FO_BLOB)
        fo_add_blob(out, fo_value_text(value), encoder->dialect.blob);
    else
        fo_add_value(out, value);

    bool defused = encoder->format == FO_FORMAT_EXCEL && (is_text || value->type == FO_BLOB) &&
                   is_active(text_since(out, start), where);
    if (defused)
        insert_byte(out, start, '\'');
    if (out->failed)
        return NULL;

    fo_text field = text_since(out, start);
    if (encoder->dialect.quote == FO_QUOTE_NONE)
        return why_broken(encoder, field, where);
    if (!needs_quotes(encoder, field, where))
        return NULL;
    if (is_text) {
        out->size = start;
        fo_buffer_add(out, "\"'", defused ? 2 : 1);
        fo_add_escaped(out, fo_value_text(value), encoder);
    } else {
        insert_byte(out, start, '"');
    }
    fo_buffer_add_byte(out, '"');
    return NULL;
}

static place place_of(const fo_encoder *encoder, const fo_column *column, bool first_line)
{
    bool first = column == encoder->columns;
    return (place){first, column == &encoder->columns[encoder->count - 1], first && first_line};
}

static int refuse(fo_error *error, const char *what, const fo_column *column, const char *why)
{
    return fo_fail(error, SQLITE_ERROR,
                   "%s column \"%w\" %s, so quote = none cannot write it; use quote = minimal",
                   what, column->name, why);
}

/* A NULL comes here only to be refused: see check_nulls. */
int fo_delimited_add(const fo_encoder *encoder, const fo_column *column, const fo_value *value,
                     fo_buffer *out, fo_error *error)
{
    place where = place_of(encoder, column, !encoder->dialect.header);
    const char *why = add_field(encoder, value, where, out);
    return why ? refuse(error, "a value in", column, why) : SQLITE_OK;
}

static int make_header(fo_encoder *encoder, fo_error *error)
{
    fo_buffer *header = &encoder->header;
    /* The mark also keeps Excel from taking a file that starts with "ID" for SYLK. */
    if (encoder->format == FO_FORMAT_EXCEL)
        fo_buffer_add_text(header, fo_text_of(BYTE_ORDER_MARK));
    if (!encoder->dialect.header)
        return SQLITE_OK;
    for (size_t i = 0; i < encoder->count; i++) {
        const fo_column *column = &encoder->columns[i];
        fo_value name = {FO_TEXT, (uint32_t)strlen(column->name), {.bytes = column->name}};
        place where = place_of(encoder, column, true);
        const char *why = add_field(encoder, &name, where, header);
        if (why)
            return refuse(error, "the name of", column, why);
        fo_buffer_add_text(header,
                           where.last ? encoder->dialect.line_end : encoder->dialect.separator);
    }
    return SQLITE_OK;
}

static int check_delimiter(const char *option, fo_text delimiter, fo_error *error)
{
    if (delimiter.size == 0)
        return fo_fail(error, SQLITE_ERROR, "%s cannot be empty for csv, tsv or excel", option);
    if (holds_byte(delimiter, '"'))
        return fo_fail(error, SQLITE_ERROR, "%s cannot hold a double quote for csv, tsv or excel",
                       option);
    return SQLITE_OK;
}

static int check_dialect(const fo_dialect *dialect, fo_error *error)
{
    int rc = check_delimiter("separator", dialect->separator, error);
    if (rc == SQLITE_OK)
        rc = check_delimiter("line_end", dialect->line_end, error);
    if (rc != SQLITE_OK)
        return rc;
    if (runs_into(dialect->separator, dialect->line_end) ||
        runs_into(dialect->line_end, dialect->separator))
        return fo_fail(error, SQLITE_ERROR,
                       "separator and line_end overlap, so a reader could not tell them apart");

    const char *why = why_split(dialect, dialect->null, false);
    if (!why)
        why = why_split(dialect, dialect->null, true);
    if (!why && holds_byte(dialect->null, '"'))
        why = "holds a double quote";
    if (why)
        return fo_fail(error, SQLITE_ERROR, "null %s, so it could not be read back", why);
    return SQLITE_OK;
}

static bool could_be_in_number(fo_text text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!holds_byte(fo_text_of("0123456789+-.eInf"), text.data[i]))
            return false;
    }
    return text.size > 0;
}

/* Tells row.c which values the rules above might touch. Naming too many only costs time. */
static void set_checks(fo_encoder *encoder)
{
    const fo_dialect *dialect = &encoder->dialect;
    char separator = dialect->separator.data[0];
    char line_end = dialect->line_end.data[0];
    memset(encoder->separator_bytes, separator, FO_VECTOR_SIZE);
    memset(encoder->line_end_bytes, line_end, FO_VECTOR_SIZE);
    encoder->delimiter_byte_needs_quotes =
        dialect->quote == FO_QUOTE_MINIMAL && dialect->separator.size == 1 &&
        (dialect->line_end.size == 1 || line_end == '\r' || line_end == '\n');
    encoder->check_numbers = could_be_in_number((fo_text){&separator, 1}) ||
                             could_be_in_number((fo_text){&line_end, 1}) ||
                             could_be_in_number(dialect->null);

    bool *check = encoder->check_first_byte;
    check[(unsigned char)BYTE_ORDER_MARK[0]] = true; /* full-width forms start so, too */
    if (dialect->null.size > 0)
        check[(unsigned char)dialect->null.data[0]] = true;
    if (encoder->format == FO_FORMAT_EXCEL) {
        for (uint32_t byte = 0; byte < 0x80; byte++)
            check[byte] |= byte == ' ' || starts_formula(byte) ||
                           (!dialect->header && (byte == 's' || byte == 'S'));
    }
}

int fo_delimited_prepare(fo_encoder *encoder, fo_error *error)
{
    const fo_dialect *dialect = &encoder->dialect;
    int rc = check_dialect(dialect, error);
    if (rc != SQLITE_OK)
        return rc;
    encoder->style = dialect->quote == FO_QUOTE_ALL ? FO_STYLE_QUOTED : FO_STYLE_BARE;
    encoder->escapes['"'] = (fo_escape){"\"\"", 2};
    set_checks(encoder);

    fo_piece separator = fo_piece_of(encoder, dialect->separator);
    for (size_t i = 1; i < encoder->count; i++)
        encoder->columns[i].lead = separator;
    encoder->end = fo_piece_of(encoder, dialect->line_end);

    /* Readers drop blank lines. */
    bool null_is_blank = encoder->count == 1 && dialect->null.size == 0;
    encoder->null = fo_piece_of(encoder, null_is_blank ? fo_text_of("\"\"") : dialect->null);
    encoder->check_nulls = null_is_blank && dialect->quote == FO_QUOTE_NONE;
    return make_header(encoder, error);
}
