// Burns CPU time at the top of deep, varied call stacks, for perf to record.
// Usage: workload SECONDS ROUTES
//
// Each of two threads runs for SECONDS of CPU time. A route is one seeded walk through 1,024
// functions. Few routes give a repetitive profile; with very many, few stacks repeat.
// It prints how many walks it made.

#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    FUNCTIONS = 1024,
    CALLEES = 3,       // of each function
    SHARED_FRAMES = 8, // at the bottom of every route, as a framework's are
    MIN_DEPTH = 24,
    MAX_DEPTH = 56,
    LEAF_STEPS = 4000,
};

struct walk {
    uint64_t random;
    unsigned depth, final_depth;
};

typedef void function(struct walk *walk, unsigned id);

static function *functions[FUNCTIONS];

// Knuth's linear congruential generator, whose high bits are the good ones.
static inline unsigned next_below(uint64_t *state, uint64_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((*state >> 33) % limit);
}

// The body of every function: call one of its callees, or be the route's leaf.
__attribute__((always_inline)) static inline void step(struct walk *walk, unsigned id)
{
    if (++walk->depth == walk->final_depth) {
        for (volatile int i = 0; i < LEAF_STEPS; i++)
            ;
        return;
    }
    unsigned choice = walk->depth < SHARED_FRAMES ? 0 : next_below(&walk->random, CALLEES);
    unsigned callee = (id * 37 + choice * 101 + 1) % FUNCTIONS;
    functions[callee](walk, callee);
}

// These multiply out to FUNCTIONS names, such as storage_engine_session_table_validate_entry.
// clang-format off
#define VERBS(X, name) \
    X(name##_open) X(name##_close) X(name##_lookup) X(name##_insert_or_update) \
    X(name##_remove) X(name##_flush_pending) X(name##_encode) X(name##_decode_header) \
    X(name##_validate_entry) X(name##_merge) X(name##_split_if_full) X(name##_scan_range) \
    X(name##_acquire) X(name##_release) X(name##_dispatch_callbacks) X(name##_rebuild)
#define NOUNS(X, name) \
    VERBS(X, name##_session_table) VERBS(X, name##_buffer) VERBS(X, name##_index_page) \
    VERBS(X, name##_request_queue) VERBS(X, name##_cursor) VERBS(X, name##_transaction) \
    VERBS(X, name##_schema_cache) VERBS(X, name##_connection_pool)
#define EACH_NAME(X) \
    NOUNS(X, storage_engine) NOUNS(X, http_server) NOUNS(X, query_planner) NOUNS(X, auth) \
    NOUNS(X, replication) NOUNS(X, template_renderer) NOUNS(X, scheduler) NOUNS(X, metrics)

// The string differs in each, which keeps the compiler from merging them into one.
#define DEFINE(name) \
    static void name(struct walk *walk, unsigned id) { __asm__("" :: "r"(#name)); step(walk, id); }
#define LIST(name) name,

EACH_NAME(DEFINE)
static function *functions[FUNCTIONS] = {EACH_NAME(LIST)};
// clang-format on

struct worker {
    pthread_t thread;
    uint64_t random, routes;
    unsigned long walks;
    double seconds;
};

static double thread_cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    while (thread_cpu_seconds() < worker->seconds) {
        for (int i = 0; i < 1000; i++) {
            struct walk walk = {.random = next_below(&worker->random, worker->routes)};
            walk.final_depth = MIN_DEPTH + next_below(&walk.random, MAX_DEPTH - MIN_DEPTH);
            functions[0](&walk, 0);
            worker->walks++;
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    double seconds = argc == 3 ? strtod(argv[1], NULL) : 0;
    uint64_t routes = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;
    if (seconds <= 0 || routes == 0)
        errx(2, "usage: workload SECONDS ROUTES");

    struct worker first = {.random = 1, .routes = routes, .seconds = seconds};
    struct worker second = {.random = 2, .routes = routes, .seconds = seconds};
    if (pthread_create(&second.thread, NULL, work, &second))
        errx(1, "cannot start a thread");
    work(&first);
    pthread_join(second.thread, NULL);
    printf("%lu walks\n", first.walks + second.walks);
    return 0;
}
