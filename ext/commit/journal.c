#include "commit/journal.h"

#include "base/path.h"
#include "commit/stage.h"
#include "commit/task.h"

#define KIND "commit journal"
#define VERSION 1

/* Far past any file, and small enough that a few of them cannot overflow. */
#define MOST_BYTES ((uint64_t)1 << 60)

void fo_journal_begin(fo_buffer *bytes, const char *stage, bool sync, const fo_decision *decision)
{
    fo_record_begin(bytes, KIND, VERSION);
    fo_record_text(bytes, fo_text_of(stage));
    fo_record_number(bytes, sync);
    fo_record_number(bytes, decision->arbiter);
    fo_record_text(bytes, fo_text_of(decision->database ? decision->database : ""));
    fo_record_number(bytes, decision->identity);
    fo_record_number(bytes, decision->serial);
}

void fo_journal_add(fo_buffer *bytes, const fo_step *step)
{
    fo_record_number(bytes, step->kind);
    fo_record_text(bytes, step->path);
    fo_record_text(bytes, fo_text_of(step->folder ? step->folder : ""));
    fo_record_number(bytes, step->number);
    if (step->kind != FO_STEP_APPEND)
        return;
    const fo_splice *splice = &step->splice;
    fo_record_number(bytes, splice->old_size);
    fo_record_number(bytes, splice->offset);
    fo_record_number(bytes, splice->start);
    fo_record_number(bytes, splice->length);
    fo_record_text(bytes, splice->before);
    fo_record_text(bytes, splice->after);
    fo_record_number(bytes, splice->patch_offset);
    fo_record_number(bytes, splice->patch);
}

static void read_splice(fo_reader *reader, fo_splice *splice)
{
    splice->old_size = fo_reader_number(reader, MOST_BYTES);
    splice->offset = fo_reader_number(reader, splice->old_size);
    splice->start = fo_reader_number(reader, MOST_BYTES);
    splice->length = fo_reader_number(reader, MOST_BYTES);
    splice->before = fo_reader_text(reader);
    splice->after = fo_reader_text(reader);
    splice->patch_offset = fo_reader_number(reader, splice->offset);
    splice->patch = (unsigned char)fo_reader_number(reader, UINT8_MAX);
}

bool fo_journal_next(fo_reader *steps, fo_step *step)
{
    if (steps->rest.size == 0)
        return false;
    step->kind = (fo_step_kind)fo_reader_number(steps, FO_STEP_COUNT - 1);
    step->path = fo_text_of(fo_reader_string(steps));
    step->folder = fo_reader_string(steps);
    step->number = (uint32_t)fo_reader_number(steps, UINT32_MAX);
    if (step->kind == FO_STEP_APPEND)
        read_splice(steps, &step->splice);
    return !steps->failed;
}

static bool step_is_safe(const fo_step *step)
{
    if (fo_path_escapes(step->path) || (*step->folder && fo_path_escapes(fo_text_of(step->folder))))
        return false;
    fo_text parent = fo_path_parent(step->path);
    bool in_job = strncmp(step->path.data, FO_JOB_PREFIX, strlen(FO_JOB_PREFIX)) == 0;
    if (step->kind == FO_STEP_TAKE_JOB)
        return in_job && parent.size == 0;
    if (step->kind == FO_STEP_FILE_TASK)
        return in_job && parent.size > 0 && fo_path_parent(parent).size == 0;
    return true;
}

int fo_journal_read(fo_journal *journal, fo_text bytes, fo_error *error)
{
    fo_reader reader;
    *journal = (fo_journal){0};
    int code = fo_reader_open(&reader, bytes, KIND, VERSION, error);
    if (code != SQLITE_OK)
        return code;
    journal->stage = fo_reader_string(&reader);
    journal->sync = fo_reader_number(&reader, 1);
    journal->decision.arbiter = (fo_arbiter)fo_reader_number(&reader, FO_ARBITER_USER);
    journal->decision.database = fo_reader_string(&reader);
    journal->decision.identity = fo_reader_number(&reader, UINT64_MAX);
    journal->decision.serial = fo_reader_number(&reader, MOST_BYTES);
    journal->steps = reader;

    fo_step step;
    while (fo_journal_next(&reader, &step)) {
        reader.failed = !step_is_safe(&step);
        journal->step_count++;
        if (step.kind == FO_STEP_TAKE_JOB)
            journal->job = step.path.data;
        if (step.kind == FO_STEP_MARK && !journal->has_marker) {
            journal->has_marker = true;
            journal->first_marker = step.number;
        }
        journal->file_count += step.kind == FO_STEP_CREATE || step.kind == FO_STEP_REPLACE ||
                               step.kind == FO_STEP_APPEND;
    }
    if (reader.failed || !fo_stage_name_is_valid(journal->stage))
        return fo_fail_damaged(error, KIND);
    return SQLITE_OK;
}
