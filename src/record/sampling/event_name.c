#include "record/sampling/event_name.h"

#include <linux/perf_event.h>

#include "base/memory.h"
#include "base/number.h"
#include "record/process/proc.h"

enum { MAX_PRECISION = 3 };

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
} known_events[] = {
    {"cpu-clock", "cpu", SOFTWARE(CPU_CLOCK)},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS)},
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS)},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", NULL, HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", NULL, HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
};

static bool parse_known(struct str name, struct event_choice *event)
{
    for (size_t i = 0; i < COUNT_OF(known_events); i++) {
        const char *alias = known_events[i].alias;
        if (str_is(name, known_events[i].name) || (alias && str_is(name, alias))) {
            event->type = known_events[i].type;
            event->config = known_events[i].config;
            return true;
        }
    }
    return false;
}

// Such as "LLC-load-misses". The tables are in the order of the kernel's numbers.
static bool parse_cache(struct str name, struct event_choice *event)
{
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const outcomes[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    event->type = PERF_TYPE_HW_CACHE;
    for (uint64_t cache = 0; cache < COUNT_OF(caches); cache++) {
        for (uint64_t i = 0; i < 2 * COUNT_OF(outcomes); i++) {
            AUTO_FREE char *known = memory_printf("%s-%s", caches[cache], outcomes[i / 2][i % 2]);
            event->config = cache | i / 2 << 8 | i % 2 << 16;
            if (str_is(name, known))
                return true;
        }
    }
    return false;
}

static bool parse_raw(struct str name, struct event_choice *event)
{
    event->type = PERF_TYPE_RAW;
    return str_starts_with(name, "r") && number_parse_hex(str_skip(name, 1), &event->config);
}

static struct error *parse_tracepoint(struct str group, struct str name, struct event_choice *event)
{
    static const char *const mounts[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        AUTO_FREE char *path =
            memory_printf("%s/events/%.*s/%.*s/id", mounts[i], STR_ARGS(group), STR_ARGS(name));
        int64_t id;
        if (proc_read_number(path, &id)) {
            event->type = PERF_TYPE_TRACEPOINT;
            event->config = (uint64_t)id;
            return NULL;
        }
    }
    return error_new("can't find the tracepoint '%.*s:%.*s' in %s, which must be mounted and "
                     "usually needs root",
                     STR_ARGS(group), STR_ARGS(name), mounts[0]);
}

static struct error *parse_modifiers(struct str letters, struct event_choice *event)
{
    bool has_user = str_find_char(letters, 'u'), has_kernel = str_find_char(letters, 'k');
    event->only_user = has_user && !has_kernel;
    event->only_kernel = has_kernel && !has_user;
    for (const char *at = letters.ptr; at < str_end(letters); at++) {
        if (*at == 'p' && event->precision < MAX_PRECISION)
            event->precision++;
        else if (*at != 'u' && *at != 'k')
            return error_new("'%.*s' has a modifier other than u, k, p, pp and ppp",
                             STR_ARGS(event->name));
    }
    return NULL;
}

static struct error *parse_event(struct event_choice *event)
{
    struct str rest = event->name;
    struct str name = str_take_until(&rest, ':');
    if (parse_known(name, event) || parse_cache(name, event) || parse_raw(name, event))
        return parse_modifiers(rest, event);
    if (!rest.len || str_find_char(event->name, '/'))
        return error_new("unknown event '%.*s'; try cpu-clock, page-faults, cycles, "
                         "cache-misses, a raw code such as r01c2, or a tracepoint",
                         STR_ARGS(event->name));
    TRY(parse_tracepoint(name, str_take_until(&rest, ':'), event));
    return parse_modifiers(rest, event);
}

struct error *events_parse(struct str names, event_list *events)
{
    do {
        struct event_choice event = {.name = str_take_until(&names, ',')};
        TRY(parse_event(&event));
        VEC_EACH (earlier, events)
            if (str_equal(earlier->name, event.name))
                return error_new("'%.*s' is given twice", STR_ARGS(event.name));
        VEC_PUSH(events, event);
    } while (names.len);
    return NULL;
}

struct event_choice event_cpu_time(void)
{
    return (struct event_choice){STR("cpu"), SOFTWARE(CPU_CLOCK)};
}

bool event_is_clock(const struct event_choice *event)
{
    return event->type == PERF_TYPE_SOFTWARE &&
           (event->config == PERF_COUNT_SW_CPU_CLOCK || event->config == PERF_COUNT_SW_TASK_CLOCK);
}
