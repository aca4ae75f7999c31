/* text and raw: values as they are, with nothing quoted or escaped. */
#include "format/encoder.h"

int fo_plain_prepare(fo_encoder *encoder, fo_error *error)
{
    encoder->style = FO_STYLE_PLAIN;
    if (encoder->format == FO_FORMAT_RAW)
        encoder->dialect.separator = encoder->dialect.line_end = fo_text_of("");
    else if (encoder->count > 2)
        return fo_fail(error, SQLITE_ERROR,
                       "format text writes one or two columns, not %d; leave the others out with "
                       "exclude, or choose another format, such as csv",
                       (int)encoder->count);
    return SQLITE_OK;
}

void fo_plain_add_row(const fo_encoder *encoder, const fo_value *row, fo_buffer *out)
{
    bool started = false;
    for (size_t i = 0; i < encoder->count; i++) {
        const fo_value *value = &row[encoder->columns[i].index];
        if (value->type == FO_NULL)
            continue;
        if (started)
            fo_buffer_add_text(out, encoder->dialect.separator);
        fo_add_value(out, value);
        started = true;
    }
    if (started)
        fo_buffer_add_text(out, encoder->dialect.line_end);
}
