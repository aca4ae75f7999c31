/*
 * Links sqlite-fanout into a program, in C or C++. After `make install`:
 *
 *     cc example.c $(pkg-config --cflags --libs fanout) -o example && ./example
 */
#include <fanout.h>

#include <stdio.h>

static const char script[] =
    "CREATE VIRTUAL TABLE temp.by_city USING fanout("
    "    city, reading, dir = 'out', path = city || '.csv.gz', if_exists = replace);"
    "INSERT INTO by_city VALUES ('oslo', 3.5), ('lima', 19.0), ('oslo', 4.25);"
    "SELECT path, rows FROM fanout_files ORDER BY path;";

static int print_file(void *context, int count, char **values, char **names)
{
    (void)context, (void)count, (void)names;
    return printf("%s: %s\n", values[0], values[1]) < 0;
}

int main(void)
{
    /* Every connection opened from here on has the extension. */
    int status = sqlite3_auto_extension((void (*)(void))sqlite3_fanout_init);

    sqlite3 *db = NULL;
    if (status == SQLITE_OK)
        status = sqlite3_open(":memory:", &db);
    if (status == SQLITE_OK)
        status = sqlite3_exec(db, script, print_file, NULL, NULL);
    if (status != SQLITE_OK)
        fprintf(stderr, "%s\n", db ? sqlite3_errmsg(db) : sqlite3_errstr(status));
    sqlite3_close(db);
    return status != SQLITE_OK;
}
