#include "base/path.h"

#include "base/sqlite.h"

static const char *component_escapes(fo_text component)
{
    if (component.size == 0)
        return "has an empty component";
    if (component.size <= 2 && memcmp(component.data, "..", component.size) == 0)
        return "has a '.' or '..' component";
    if (component.size > FO_NAME_MAX)
        return "is too long: a component may have 255 bytes";
    /* At any depth, because a subdirectory may be another table's dir. */
    if (component.size == strlen(FO_TEMPORARY) && fo_path_ends_with(component, FO_TEMPORARY))
        return "uses " FO_TEMPORARY ", which is kept for staging";
    return NULL;
}

const char *fo_path_escapes(fo_text path)
{
    if (path.size == 0)
        return "is empty";
    if (path.data[0] == '/')
        return "is absolute; names are relative to dir";
    const char *problem = NULL;
    for (size_t start = 0, at = 0; at <= path.size && !problem; at++) {
        if (at == path.size || path.data[at] == '/') {
            problem = component_escapes((fo_text){path.data + start, at - start});
            start = at + 1;
        }
    }
    return problem;
}

const char *fo_path_leaf(fo_text path)
{
    while (path.size > 0 && path.data[path.size - 1] != '/')
        path.size--;
    return path.data + path.size;
}

fo_text fo_path_parent(fo_text path)
{
    size_t size = (size_t)(fo_path_leaf(path) - path.data);
    return (fo_text){path.data, size > 0 ? size - 1 : 0};
}

bool fo_path_ends_with(fo_text path, const char *suffix)
{
    size_t size = strlen(suffix);
    return path.size >= size &&
           sqlite3_strnicmp(path.data + path.size - size, suffix, (int)size) == 0;
}

bool fo_path_is_numbered(fo_text name)
{
    return memchr(name.data, FO_NUMBER_SLOT[0], name.size) != NULL;
}

const char *fo_path_of_part(fo_buffer *out, fo_text name, uint32_t part)
{
    const char *slot = memchr(name.data, FO_NUMBER_SLOT[0], name.size);
    size_t stem = slot ? (size_t)(slot - name.data) : name.size;
    fo_buffer_clear(out);
    fo_buffer_add(out, name.data, stem);
    if (slot) {
        char number[16];
        sqlite3_snprintf(sizeof number, number, "-%0*u", FO_NUMBER_DIGITS, (unsigned)part);
        fo_buffer_add_text(out, fo_text_of(number));
        fo_buffer_add(out, slot + 1, name.size - stem - 1);
    }
    return fo_buffer_string(out);
}

const char *fo_path_join(fo_buffer *out, fo_text parent, const char *leaf)
{
    fo_buffer_clear(out);
    fo_buffer_add_text(out, parent);
    if (parent.size > 0)
        fo_buffer_add_byte(out, '/');
    fo_buffer_add_text(out, fo_text_of(leaf));
    return fo_buffer_string(out);
}
