/*
 * watch COMMAND...: runs a command, then prints its wall time and its peak resident memory.
 *
 * A child's peak starts at the size of the process that forked it. Started straight from Python, a
 * small program would seem as large as the interpreter; started from here, it does not.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"

int main(int argc, char **argv)
{
    if (argc < 2) {
        (void)fputs("usage: watch COMMAND...\n", stderr);
        return 2;
    }

    double start = clock_seconds();
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[1], argv + 1);
        perror(argv[1]);
        _exit(127);
    }
    int status;
    struct rusage usage;
    if (child < 0 || waitpid(child, &status, 0) < 0 || getrusage(RUSAGE_CHILDREN, &usage) < 0) {
        perror("watch");
        return 1;
    }
    if (WIFSIGNALED(status)) {
        (void)fprintf(stderr, "%s: killed by signal %d\n", argv[1], WTERMSIG(status));
        return 1;
    }
    printf("Wall: %.6f\nPeak: %ld KiB\n", clock_seconds() - start, usage.ru_maxrss);
    return WEXITSTATUS(status);
}
