/* The SQL functions. */
#include "base/lexer.h"
#include "commit/job.h"
#include "fanout.h"
#include "route/escape.h"
#include "route/field.h"

#include "table/directory.h"
#include "table/host.h"
#include "table/register.h"
#include "table/transaction.h"

#define MOST_ARGUMENTS 3

/* A call's arguments, each also as text. */
typedef struct call {
    sqlite3_context *context;
    fo_connection *connection;
    sqlite3_value **raw;
    int count;
    fo_value values[MOST_ARGUMENTS];
    fo_text texts[MOST_ARGUMENTS];
    char spaces[MOST_ARGUMENTS][FO_NUMBER_ROOM];
    fo_error error;
} call;

static int give_buffer(call *self, fo_buffer *buffer)
{
    if (!fo_buffer_string(buffer)) {
        fo_buffer_free(buffer);
        return fo_fail_memory(&self->error);
    }
    sqlite3_result_text(self->context, buffer->data, (int)buffer->size, sqlite3_free);
    return SQLITE_OK;
}

static int escape(call *self)
{
    fo_buffer name = {0};
    fo_escape_component(&name, &self->values[0]);
    return give_buffer(self, &name);
}

static int field(call *self)
{
    if (self->values[0].type == FO_NULL || self->values[1].type == FO_NULL)
        return SQLITE_OK;
    if (self->texts[1].size == 0)
        return fo_fail(&self->error, SQLITE_ERROR, "the separator is empty");
    fo_text found;
    if (fo_field_find(self->texts[0], self->texts[1], sqlite3_value_int64(self->raw[2]), &found))
        sqlite3_result_text(self->context, found.data, (int)found.size, SQLITE_TRANSIENT);
    return SQLITE_OK;
}

static int is_long(call *self)
{
    sqlite3_result_int(self->context, fo_field_is_long(self->texts[0]));
    return SQLITE_OK;
}

static int version(call *self)
{
    sqlite3_result_text(self->context, FANOUT_VERSION, -1, SQLITE_STATIC);
    return SQLITE_OK;
}

static int debug(call *self)
{
    fo_buffer text = {0};
    fo_buffer_printf(&text, "version: " FANOUT_VERSION "\nsqlite: %s\nthreads: %d",
                     sqlite3_libversion(), (int)fo_pool_default_threads());
    for (size_t i = 1; i < FO_CODEC_COUNT; i++) {
        const fo_codec *codec = fo_codec_at(i);
        fo_buffer_printf(&text, codec->engine ? "\n%s: %s" : "\n%s: left out (needs %s)",
                         codec->name, codec->engine ? codec->engine : codec->package);
    }
    return give_buffer(self, &text);
}

/* An argument as a string, in `space` of `size` bytes. */
static int read_string(call *self, int index, const char *name, char *space, size_t size)
{
    fo_text text = self->texts[index];
    if (self->values[index].type == FO_NULL)
        return fo_fail(&self->error, SQLITE_ERROR, "%s is NULL", name);
    if (text.size >= size || memchr(text.data, '\0', text.size))
        return fo_fail(&self->error, SQLITE_ERROR, "%s is too long, or holds a NUL", name);
    memcpy(space, text.data, text.size);
    space[text.size] = '\0';
    return SQLITE_OK;
}

/* A directory to work in, with its host. */
typedef struct target {
    char dir[FO_PATH_MAX];
    char job[FO_PATH_MAX];
    fo_sqlite_host host;
} target;

static int read_target(call *self, bool with_job, target *place)
{
    char given[FO_PATH_MAX];
    fo_error *error = &self->error;
    int code = read_string(self, 0, "dir", given, sizeof given);
    if (code == SQLITE_OK && fo_directory_resolve(given, place->dir, error) != SQLITE_OK)
        return fo_error_context(error, "dir");
    if (code == SQLITE_OK && with_job)
        code = read_string(self, 1, "job", place->job, sizeof place->job);
    if (code == SQLITE_OK && with_job && fo_job_name_check(self->texts[1], error) != SQLITE_OK)
        return fo_error_context(error, "job");
    fo_host_init(&place->host, self->connection, true);
    /* A COMMIT that was busy may still hold the lock that we are about to wait for. */
    if (code == SQLITE_OK && self->connection->prepared)
        code = fo_transaction_reopen(self->connection, error);
    return code;
}

static int recover(call *self)
{
    static const char *const rulings[] = {"commit", "rollback", NULL};
    static const char *const outcomes[] = {[FO_VERDICT_UNKNOWN] = "clean",
                                           [FO_VERDICT_COMMIT] = "committed",
                                           [FO_VERDICT_ROLLBACK] = "rolled back"};
    fo_recovery recovery = {0};
    if (self->count > 1) {
        int ruling = fo_text_among(self->texts[1], rulings);
        if (ruling < 0)
            return fo_fail(&self->error, SQLITE_ERROR,
                           "the second argument must be 'commit' or 'rollback'");
        recovery.ruling = ruling == 0 ? FO_VERDICT_COMMIT : FO_VERDICT_ROLLBACK;
    }
    target place;
    int code = read_target(self, false, &place);
    if (code != SQLITE_OK)
        return code;
    fo_site site;
    fo_site_init(&site, place.dir);
    code = fo_recover_if_needed(&site, &place.host.host, &recovery, &self->error);
    fo_site_close(&site);
    sqlite3_result_text(self->context, outcomes[recovery.done], -1, SQLITE_STATIC);
    return code;
}

static int commit_job(call *self)
{
    target place;
    size_t files = 0;
    int code = read_target(self, true, &place);
    if (code != SQLITE_OK)
        return code;
    sqlite3_int64 tasks = sqlite3_value_int64(self->raw[2]);
    if (sqlite3_value_numeric_type(self->raw[2]) != SQLITE_INTEGER || tasks < 1)
        return fo_fail(&self->error, SQLITE_ERROR, "tasks must be their number, 1 or more");
    code = fo_job_commit(place.dir, place.job, (uint64_t)tasks, &place.host.host, &files,
                         &self->error);
    sqlite3_result_int64(self->context, (sqlite3_int64)files);
    return code;
}

static int abort_job(call *self)
{
    target place;
    size_t tasks = 0;
    int code = read_target(self, true, &place);
    if (code == SQLITE_OK)
        code = fo_job_abort(place.dir, place.job, &place.host.host, &tasks, &self->error);
    sqlite3_result_int64(self->context, (sqlite3_int64)tasks);
    return code;
}

enum { PURE = SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, TOUCHES_FILES = SQLITE_DIRECTONLY };

typedef struct function {
    const char *name;
    int arguments;
    int flags;
    int (*run)(call *self);
} function;

static const function functions[] = {
    {"fanout_escape", 1, PURE, escape},
    {"fanout_field", 3, PURE, field},
    {"fanout_is_long", 1, PURE, is_long},
    {"fanout_recover", 1, TOUCHES_FILES, recover},
    {"fanout_recover", 2, TOUCHES_FILES, recover},
    {"fanout_commit_job", 3, TOUCHES_FILES, commit_job},
    {"fanout_abort_job", 2, TOUCHES_FILES, abort_job},
    {"fanout_debug", 0, 0, debug},
    {"fanout_version", 0, PURE, version},
};

typedef struct binding {
    const function *function;
    fo_connection *connection;
} binding;

static void dispatch(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const binding *bound = sqlite3_user_data(context);
    call self; /* not zeroed: some of these run for each row, and the error alone is large */
    self.context = context;
    self.connection = bound->connection;
    self.raw = arguments;
    self.count = count;
    for (int i = 0; i < count; i++) {
        if (!fo_value_read(&self.values[i], arguments[i])) {
            sqlite3_result_error_nomem(context);
            return;
        }
        self.texts[i] = fo_value_as_text(&self.values[i], self.spaces[i]);
    }
    if (bound->function->run(&self) == SQLITE_OK)
        return;
    int code = fo_error_context(&self.error, "%s", bound->function->name);
    sqlite3_result_error(context, self.error.text, -1);
    sqlite3_result_error_code(context, code);
}

static void unbind(void *bound)
{
    fo_connection_release(((binding *)bound)->connection);
    sqlite3_free(bound);
}

int fo_register_functions(fo_connection *connection)
{
    int code = SQLITE_OK;
    for (size_t i = 0; i < FO_COUNT(functions) && code == SQLITE_OK; i++) {
        binding *bound = fo_alloc(sizeof *bound);
        if (!bound)
            return SQLITE_NOMEM;
        *bound = (binding){&functions[i], fo_connection_share(connection)};
        code = sqlite3_create_function_v2(connection->db, functions[i].name, functions[i].arguments,
                                          SQLITE_UTF8 | functions[i].flags, bound, dispatch, NULL,
                                          NULL, unbind);
    }
    return code;
}
