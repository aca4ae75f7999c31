#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/sys.h"
#include "base/utf8.h"

/* Names come from data and may be cut short, and bindings fail on a message that is not UTF-8. */
static void make_valid(char *text)
{
    uint32_t character;
    for (char *end = text + strlen(text); text < end;) {
        size_t size = fo_utf8_decode(text, (size_t)(end - text), &character);
        if (size == 0)
            *text++ = '?';
        text += size;
    }
}

static int describe(fo_error *error, int code, const char *reason, const char *format, va_list args)
{
    /* Half of the space, so that a long name cannot crowd out the reason. */
    int room = (int)sizeof error->text / (reason ? 2 : 1);
    sqlite3_vsnprintf(room, error->text, format, args);
    if (reason) {
        size_t used = strlen(error->text);
        sqlite3_snprintf((int)(sizeof error->text - used), error->text + used, ": %s", reason);
    }
    make_valid(error->text);
    error->code = code;
    return code;
}

static int code_of_errno(int number)
{
    switch (number) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return SQLITE_FULL;
    case ENOMEM:
        return SQLITE_NOMEM;
    case EIO:
        return SQLITE_IOERR;
    default:
        return SQLITE_ERROR;
    }
}

int fo_fail(fo_error *error, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    describe(error, code, NULL, format, args);
    va_end(args);
    return code;
}

int fo_fail_os(fo_error *error, int status, const char *format, ...)
{
    char reason[128];
    va_list args;
    va_start(args, format);
    describe(error, code_of_errno(-status), fo_sys_reason(status, reason, sizeof reason), format,
             args);
    va_end(args);
    return error->code;
}

int fo_error_context(fo_error *error, const char *format, ...)
{
    fo_error cause = *error;
    va_list args;
    va_start(args, format);
    describe(error, cause.code, cause.text, format, args);
    va_end(args);
    return error->code;
}
