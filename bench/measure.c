// Runs a command, and writes "CPU-SECONDS WALL-SECONDS PEAK-KIB" to a file.
// Usage: measure FILE COMMAND...
//
// Linux carries a process's peak memory across exec, so a command that Python started would
// seem at least as large as Python. Started from this small program, it does not.

#include <err.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { OWN_FAILURE = 125, CANNOT_RUN = 127, KILLED = 128 };

static double now_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(OWN_FAILURE, "usage: measure FILE COMMAND...");

    double start = now_seconds();
    pid_t child = fork();
    if (child < 0)
        err(OWN_FAILURE, "fork");
    if (child == 0) {
        execvp(argv[2], argv + 2);
        err(CANNOT_RUN, "%s", argv[2]);
    }
    int status;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) < 0)
        err(OWN_FAILURE, "wait4");
    double wall = now_seconds() - start;
    double cpu = seconds(usage.ru_utime) + seconds(usage.ru_stime);

    FILE *file = fopen(argv[1], "w");
    if (!file || fprintf(file, "%f %f %ld\n", cpu, wall, usage.ru_maxrss) < 0 || fclose(file))
        err(OWN_FAILURE, "%s", argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : KILLED + WTERMSIG(status);
}
