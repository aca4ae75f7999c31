#include "commit/roster.h"

#include <errno.h>
#include <stdlib.h>

#include "base/sys.h"
#include "commit/task.h"

#define FOLDER_PREFIX FO_TAKEN_JOB "/"
#define MOST_NAMED 20

static const char *name_in(const char *folder)
{
    return folder + strlen(FOLDER_PREFIX FO_TASK_PREFIX);
}

const char *fo_roster_entry(const fo_roster *roster, size_t index)
{
    return roster->folders[index] + strlen(FOLDER_PREFIX);
}

const char *fo_roster_name(const fo_roster *roster, size_t index)
{
    return name_in(roster->folders[index]);
}

/* The number that a name is, or UINT64_MAX. */
static uint64_t number_of(const char *name)
{
    size_t digits = strspn(name, "0123456789");
    return digits > 0 && digits < 20 && !name[digits] ? strtoull(name, NULL, 10) : UINT64_MAX;
}

static int compare(const void *left, const void *right)
{
    const char *a = name_in(*(const char *const *)left);
    const char *b = name_in(*(const char *const *)right);
    if (number_of(a) != number_of(b))
        return number_of(a) < number_of(b) ? -1 : 1;
    return strcmp(a, b);
}

static int add_entry(void *context, const char *entry)
{
    if (strncmp(entry, FO_TASK_PREFIX, strlen(FO_TASK_PREFIX)) != 0)
        return 0;
    char folder[2 * FO_JOB_ENTRY_SIZE];
    sqlite3_snprintf(sizeof folder, folder, FOLDER_PREFIX "%s", entry);
    return fo_map_get(context, fo_text_of(folder), NULL) ? 0 : -ENOMEM;
}

int fo_roster_read(fo_roster *roster, int job)
{
    *roster = (fo_roster){0};
    fo_map_init(&roster->names, 0);
    int status = job < 0 ? job : fo_sys_list(job, add_entry, &roster->names);
    if (status != 0)
        return status;
    if (!(roster->folders = fo_alloc(roster->names.count * sizeof(char *))))
        return -ENOMEM;
    for (; roster->count < roster->names.count; roster->count++)
        roster->folders[roster->count] = fo_map_key(roster->names.records[roster->count]).data;
    qsort(roster->folders, roster->count, sizeof(char *), compare);
    return 0;
}

void fo_roster_free(fo_roster *roster)
{
    sqlite3_free(roster->folders);
    fo_map_truncate(&roster->names, 0);
}

/* Tasks are usually numbered from 0 or from 1. If these are, the gaps have names. */
static void name_missing(const fo_roster *roster, uint64_t expected, fo_buffer *list)
{
    uint64_t first = number_of(fo_roster_name(roster, 0)) == 0 ? 0 : 1;
    uint64_t highest = number_of(fo_roster_name(roster, roster->count - 1));
    if (roster->count > expected || highest >= first + expected)
        return;
    size_t at = 0;
    size_t named = 0;
    for (uint64_t task = first; task < first + expected && named <= MOST_NAMED; task++) {
        while (at < roster->count && number_of(fo_roster_name(roster, at)) < task)
            at++;
        if (at < roster->count && number_of(fo_roster_name(roster, at)) == task)
            continue;
        fo_buffer_printf(list, named == 0 ? "; missing: " : ", ");
        fo_buffer_printf(list, named++ < MOST_NAMED ? "%llu" : "...", (sqlite3_uint64)task);
    }
    if (first == 1 && highest < expected)
        fo_buffer_printf(list, " (or 0 in place of %llu)", (sqlite3_uint64)expected);
}

int fo_roster_check(const fo_roster *roster, uint64_t expected, fo_error *error)
{
    if (roster->count == expected)
        return SQLITE_OK;
    fo_buffer list = {0};
    if (roster->count > 0)
        name_missing(roster, expected, &list);
    for (size_t i = 0; i < roster->count && i <= MOST_NAMED; i++)
        fo_buffer_printf(&list, "%s%s", i == 0 ? "; committed: " : ", ",
                         i < MOST_NAMED ? fo_roster_name(roster, i) : "...");
    const char *detail = fo_buffer_string(&list);
    fo_fail(error, SQLITE_ERROR, "%llu %s committed, not %llu%s", (sqlite3_uint64)roster->count,
            roster->count == 1 ? "task has" : "tasks have", (sqlite3_uint64)expected,
            detail ? detail : "");
    fo_buffer_free(&list);
    return SQLITE_ERROR;
}
