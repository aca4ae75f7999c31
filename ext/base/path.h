/* Relative paths under an output directory, as text. Nothing here touches a file. */
#ifndef FANOUT_BASE_PATH_H
#define FANOUT_BASE_PATH_H

#include <stdint.h>

#include "base/buffer.h"

#define FO_TEMPORARY "_temporary"
#define FO_NAME_MAX 255

/*
 * Stands for the number in a numbered name: "part" FO_NUMBER_SLOT ".csv" is the family of
 * part-00000.csv, part-00001.csv and so on. It is a control byte, so no real name holds it.
 */
#define FO_NUMBER_SLOT "\1"
#define FO_NUMBER_DIGITS 5

/* Why a path could leave its directory or reach staging, as the end of a sentence; or NULL. */
const char *fo_path_escapes(fo_text path);

/* All before the last slash, or nothing; and all after it. */
fo_text fo_path_parent(fo_text path);
const char *fo_path_leaf(fo_text path);

/* Whether `path` ends in `suffix`, ASCII case ignored. */
bool fo_path_ends_with(fo_text path, const char *suffix);

bool fo_path_is_numbered(fo_text name);

/* Replaces `out` with part number `part` of a numbered name, or with a plain name as it is. */
const char *fo_path_of_part(fo_buffer *out, fo_text name, uint32_t part);

/* Replaces `out` with parent/leaf, or with the leaf alone if the parent is empty. */
const char *fo_path_join(fo_buffer *out, fo_text parent, const char *leaf);

#endif
