#include "table/directory.h"

#include <errno.h>

#include "base/path.h"
#include "commit/task.h"
#include "route/name.h"

static bool is_url(const char *dir)
{
    size_t scheme =
        strspn(dir, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+.-");
    return scheme > 0 && (strncmp(dir + scheme, "://", 3) == 0 || strncmp(dir, "file:/", 6) == 0);
}

/* Goes down one component. A negated errno. */
static int descend(char resolved[FO_PATH_MAX], fo_text component)
{
    char path[FO_PATH_MAX];
    size_t size = strcmp(resolved, "/") == 0 ? 0 : strlen(resolved);
    if (size + 1 + component.size >= FO_PATH_MAX || component.size > FO_NAME_MAX)
        return -ENAMETOOLONG;
    sqlite3_snprintf(sizeof path, path, "%.*s/%.*s", (int)size, resolved, (int)component.size,
                     component.data);
    int status = fo_sys_real_path(path, resolved);
    /* What is not there yet is taken as it is written. Any other trouble shows at the first row. */
    if (status != -ENOENT && status != -ENOTDIR && status != -EACCES)
        return status;
    if (fo_text_equal(component, fo_text_of("..")))
        size = fo_path_parent((fo_text){path, size}).size;
    else if (!fo_text_equal(component, fo_text_of(".")))
        size += 1 + component.size;
    sqlite3_snprintf(FO_PATH_MAX, resolved, "%.*s", size > 0 ? (int)size : 1, path);
    return 0;
}

int fo_directory_resolve(const char *dir, char resolved[FO_PATH_MAX], fo_error *error)
{
    if (*dir == '\0')
        return fo_fail(error, SQLITE_ERROR, "it is empty");
    if (is_url(dir))
        return fo_fail(error, SQLITE_ERROR, "'%.200s' is a URL; give a local directory", dir);
    if (*dir == '~')
        return fo_fail(error, SQLITE_ERROR,
                       "'%.200s' starts with ~, which only a shell expands; give the full path",
                       dir);
    int status = fo_sys_real_path(*dir == '/' ? "/" : ".", resolved);
    for (const char *at = dir; status == 0 && *(at += strspn(at, "/"));) {
        fo_text component = {at, strcspn(at, "/")};
        status = descend(resolved, component);
        at += component.size;
    }
    return status == 0 ? SQLITE_OK : fo_fail_os(error, status, "cannot resolve '%.200s'", dir);
}

int fo_job_name_check(fo_text name, fo_error *error)
{
    int code = fo_name_check(name, FO_JOB_NAME_MAX, error);
    if (code == SQLITE_OK && memchr(name.data, '/', name.size))
        code =
            fo_fail(error, SQLITE_ERROR, "the name '%.*s' has a slash", (int)name.size, name.data);
    return code;
}
