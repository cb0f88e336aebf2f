// A pretend site generator with a known change in each version, to count how often `compare` is
// right. bench/recordings.py lists the versions, and the function that each one changes.
// Usage: planted VERSION
//
// A page takes 1,000 units of work, so ten units are 1% of the total. Build it without debug
// information: the time of `work` must count as its caller's own.

#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    PAGES = 700,
    STEPS_PER_UNIT = 400,
    STAGES = 16,
    STAGE_DEPTH = 4,
    STAGE_CALLS = 7, // for each page, each of which takes 80 units
};

#define NAMED __attribute__((noinline)) static void

static const char *version;
static unsigned hash_units;
static uint64_t state = 1;

static bool is_version(const char *name)
{
    return strcmp(version, name) == 0;
}

// Each caller's `name` differs, which keeps the compiler from merging callers into one function.
__attribute__((always_inline)) static inline void work(const char *name, unsigned units)
{
    __asm__("" ::"r"(name));
    for (unsigned i = 0; i < units * STEPS_PER_UNIT; i++)
        state = (state ^ state >> 29) * 6364136223846793005U + 1;
}

NAMED hash_key(void)
{
    work(__func__, hash_units);
}

// The stages call each other along hundreds of paths, as the bulk of a real program does.
typedef void stage(unsigned id, unsigned depth);
static stage *stages[STAGES];

__attribute__((always_inline)) static inline void run_stage(const char *name, unsigned id,
                                                            unsigned depth)
{
    work(name, 17);
    if (depth % 2 == 0)
        hash_key();
    if (depth < STAGE_DEPTH) {
        unsigned callee = (id * 5 + 1 + (unsigned)(state >> 40) % 3) % STAGES;
        stages[callee](callee, depth + 1);
    }
}

// clang-format off
#define VERBS(X, noun) X(load_##noun) X(parse_##noun) X(check_##noun) X(index_##noun)
#define EACH_STAGE(X) VERBS(X, source) VERBS(X, layout) VERBS(X, asset) VERBS(X, menu)
#define DEFINE_STAGE(name) NAMED name(unsigned id, unsigned depth) { run_stage(__func__, id, depth); }
#define LIST(name) name,
EACH_STAGE(DEFINE_STAGE)
static stage *stages[STAGES] = {EACH_STAGE(LIST)};

#define EACH_CELL(X) X(format_date) X(format_number) X(format_link) X(format_title) X(format_tags)
#define DEFINE_CELL(name) NAMED name(void) { work(__func__, 3); }
#define CALL(name) name();
EACH_CELL(DEFINE_CELL)
// clang-format on

NAMED render_rows(void)
{
    for (int rows = is_version("subtree") ? 13 : 11; rows > 0; rows--) {
        EACH_CELL(CALL)
    }
}

NAMED escape_html(void)
{
    work(__func__, is_version("leaf") ? 150 : 115);
}

NAMED compress_page(void)
{
    work(__func__, is_version("faster") ? 128 : 160);
}

NAMED validate_links(void)
{
    work(__func__, 12);
}

NAMED build_page(void)
{
    for (int i = 0; i < STAGE_CALLS; i++) {
        unsigned first = (unsigned)(state >> 40) % STAGES;
        stages[first](first, 1);
    }
    render_rows();
    escape_html();
    compress_page();
    if (is_version("new-function"))
        validate_links();
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: planted VERSION");
    version = argv[1];
    hash_units = is_version("diffuse") ? 9 : 6;
    for (int pages = is_version("uniform") ? PAGES + PAGES / 10 : PAGES; pages > 0; pages--)
        build_page();
    printf("%llu\n", (unsigned long long)state);
    return 0;
}
