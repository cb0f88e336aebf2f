// A pretend web server whose profile is known in advance, to try scorch on.
// Usage: server [REQUESTS]
//
// Two threads, "worker-1" and "worker-2", serve requests, and "log writer" logs them.
// All work is the same loop, so the shares of CPU time follow from the units below:
//
//   parse_request    10%
//   search_tree      30%   recursive: a third at each of three depths
//   render_section   30%   called from three lines: 5%, 10% and 15%
//   compress_reply   20%
//   write_log        10%
//
// Build it without optimisation, so that every call keeps its frame:
//   cc -O0 -g -fno-omit-frame-pointer -pthread -D_GNU_SOURCE server.c -o server

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS_PER_UNIT = 50000, DEFAULT_REQUESTS = 300 };

struct job {
    const char *thread_name;
    void (*handle_request)(void);
    long requests;
};

// Inlined, so that its time belongs to its caller.
__attribute__((always_inline)) static inline void work(int units)
{
    volatile unsigned state = 1;
    for (int step = 0; step < units * STEPS_PER_UNIT; step++)
        state = state * 69069 / 7 + 1;
}

static void parse_request(void)
{
    work(2);
}

static void search_tree(int levels)
{
    work(2);
    if (levels > 1)
        search_tree(levels - 1);
}

static void query_database(void)
{
    search_tree(3);
}

static void render_section(int size)
{
    work(size);
}

static void render_page(void)
{
    render_section(1); // header
    render_section(3); // body
    render_section(2); // footer
}

static void compress_reply(void)
{
    work(4);
}

static void serve_request(void)
{
    parse_request();
    query_database();
    render_page();
    compress_reply();
}

static void write_log(void)
{
    work(4);
}

static void *run_job(void *argument)
{
    const struct job *job = argument;
    pthread_setname_np(pthread_self(), job->thread_name);
    for (long i = 0; i < job->requests; i++)
        job->handle_request();
    return NULL;
}

int main(int argc, char **argv)
{
    long requests = argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_REQUESTS;
    if (argc > 2 || requests <= 0) {
        fputs("usage: server [REQUESTS]\n", stderr);
        return 2;
    }

    struct job jobs[] = {
        {"worker-1", serve_request, requests},
        {"worker-2", serve_request, requests},
        {"log writer", write_log, requests},
    };
    enum { JOBS = sizeof jobs / sizeof *jobs };
    pthread_t threads[JOBS];
    for (int i = 0; i < JOBS; i++) {
        int failure = pthread_create(&threads[i], NULL, run_job, &jobs[i]);
        if (failure) {
            fprintf(stderr, "server: cannot start a thread: %s\n", strerror(failure));
            return 1;
        }
    }
    for (int i = 0; i < JOBS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
