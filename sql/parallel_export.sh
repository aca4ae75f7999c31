#!/usr/bin/env bash
# Exports a table to out/TABLE, one gzip file for each value of COLUMN. Processes share the work by
# rowid range, and the files appear when all have succeeded. The table must not change meanwhile.
#
# FANOUT_EXTENSION names the extension (build/fanout), and SQLITE3 the shell (sqlite3).
set -euo pipefail

word='[A-Za-z_][A-Za-z0-9_]*'
if [[ $# != 4 || ! "$2 $3 $4" =~ ^$word\ $word\ [1-9][0-9]*$ ]]; then
    echo "usage: $0 DATABASE TABLE COLUMN TASKS" >&2
    exit 2
fi
export database=$1 table=$2 column=$3 tasks=$4

sql() {
    "${SQLITE3:-sqlite3}" -init /dev/null -batch -bail -readonly -separator ' ' "$database" \
        ".load '${FANOUT_EXTENSION:-build/fanout}'" "$1"
}

# run_task NUMBER FIRST_ROWID END_ROWID
run_task() {
    sql "CREATE VIRTUAL TABLE temp.task_output USING fanout(
           like = [$table], dir = 'out/$table', path = fanout_escape([$column]) || '.csv.gz',
           if_exists = replace, prune = '*.csv.gz', threads = 0, job = 'export', task = $1);
         INSERT INTO task_output SELECT * FROM [$table] WHERE rowid >= $2 AND rowid < $3"
}
export -f sql run_task

# One line for each task. The last range ends past any rowid.
ranges=$(sql "
    WITH RECURSIVE
      task(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM task WHERE n + 1 < $tasks),
      ends(low, high) AS (SELECT coalesce((SELECT min(rowid) FROM [$table]), 0),
                                 coalesce((SELECT max(rowid) FROM [$table]), 0)),
      span(low, step) AS (SELECT low, CAST((1.0 * high - low) / $tasks AS INTEGER) + 1 FROM ends)
    SELECT n, low + n * step, iif(n + 1 = $tasks, 1e19, low + (n + 1) * step)
    FROM task, span")

abort_job() {
    sql "SELECT fanout_abort_job('out/$table', 'export')" > /dev/null
}

abort_job # of a run that was killed
if ! xargs -L 1 -P "$(nproc)" bash -c 'run_task "$@"' - <<< "$ranges"; then
    abort_job
    exit 1
fi
sql "SELECT fanout_commit_job('out/$table', 'export', $tasks) || ' files in out/$table'"
