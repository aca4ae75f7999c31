"""run_sql.c through Python's sqlite3 module. EACH is one statement, given to executemany."""

import sqlite3
import sys
import time


def execute(db: sqlite3.Connection, sql: str) -> None:
    # Not executescript, which would commit the open transaction first.
    for statement in sql.split(";"):
        db.execute(statement)


def main() -> None:
    database, extension, setup, timed, each, count, finish, after = sys.argv[1:]
    db = sqlite3.connect(database, isolation_level=None)
    db.enable_load_extension(True)
    db.load_extension(extension)
    execute(db, setup)

    start = time.perf_counter()
    execute(db, timed)
    if each:
        db.executemany(each, zip(range(int(count))))
    execute(db, finish)
    print(f"Run Time: real {time.perf_counter() - start:.6f}")

    execute(db, after)
    db.close()


if __name__ == "__main__":
    main()
