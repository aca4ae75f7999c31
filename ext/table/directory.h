/* What users give as a directory, a job or a task, in an option or to a function. */
#ifndef FANOUT_TABLE_DIRECTORY_H
#define FANOUT_TABLE_DIRECTORY_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/sys.h"

/* Makes `dir` absolute and, as far as it exists, free of links: one directory, one spelling. */
int fo_directory_resolve(const char *dir, char resolved[FO_PATH_MAX], fo_error *error);

int fo_job_name_check(fo_text name, fo_error *error);

#endif
