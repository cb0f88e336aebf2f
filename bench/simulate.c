// Writes the system metrics of a made-up machine to standard output, as a recorder would: a tick
// a second, each appended at once.
//
//     simulate CPUS PROCESSES SECONDS [SEED] > FILE.scorch
//
// The CPUs are about half busy. One process in 50 works, and another starts and ends every ten
// seconds. For five seconds in the middle, the first disk is saturated: it gets ten times the
// requests, and each takes ten times as long.
#include <stdio.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "formats/scorch/writer.h"

enum { JIFFIES = 100, DISKS = 4, BUSY_ONE_IN = 50, BRIEF_SECONDS = 10 };

// A reading is drawn from `level` to `level + spread`. A counter or a ratio rises by that much.
struct source {
    const char *collector, *name;
    struct series_spec spec;
    uint64_t level, spread, divisor;
};

#define SHARE(help)                                         \
    {                                                       \
        SERIES_RATIO, UNIT_PERCENT, GOOD_NEITHER, help, 100 \
    }
#define RATE(unit, good, help)           \
    {                                    \
        SERIES_COUNTER, unit, good, help \
    }
#define LEVEL(unit, good, help)        \
    {                                  \
        SERIES_GAUGE, unit, good, help \
    }

static const struct source of_cpu[] = {
    {"cpu", "busy", SHARE("time spent working"), 35, 30, JIFFIES},
    {"cpu", "user", SHARE("time in programs"), 30, 25, JIFFIES},
    {"cpu", "system", SHARE("time in the kernel"), 4, 5, JIFFIES},
    {"cpu", "idle", SHARE("time with nothing to do"), 35, 30, JIFFIES},
    {"cpu", "iowait", SHARE("idle time while a thread waited for a disk"), 0, 1, JIFFIES},
    {"cpu", "softirq", SHARE("time in deferred interrupts"), 0, 2, JIFFIES},
    {"cpu", "steal", SHARE("time given to other machines"), 0, 0, JIFFIES},
    {"interrupts", "hard", RATE(UNIT_PER_SECOND, GOOD_LOW, "hardware interrupts"), 900, 400},
    {"interrupts", "soft", RATE(UNIT_PER_SECOND, GOOD_LOW, "software interrupts"), 300, 200},
    {0},
};

static const struct source of_machine[] = {
    {"cpu", "run-queue", LEVEL(UNIT_COUNT, GOOD_LOW, "threads on a CPU or waiting"), 1, 1},
    {"cpu", "context-switches", RATE(UNIT_PER_SECOND, GOOD_LOW, "changes of thread"), 9000, 3000},
    {"memory", "MemTotal", LEVEL(UNIT_BYTES, GOOD_NEITHER, "memory in all"), 1ULL << 36},
    {"memory", "MemAvailable", LEVEL(UNIT_BYTES, GOOD_HIGH, "memory to be had"), 1ULL << 35, 1e8},
    {"vm", "pgfault", RATE(UNIT_PER_SECOND, GOOD_LOW, "page faults"), 4000, 2000},
    {"vm", "pgmajfault", RATE(UNIT_PER_SECOND, GOOD_LOW, "faults that waited for a disk"), 0, 1},
    {"vm", "pswpout", RATE(UNIT_PER_SECOND, GOOD_LOW, "pages written to swap")},
    {"network", "Tcp:OutSegs", RATE(UNIT_PER_SECOND, GOOD_NEITHER, "segments sent"), 8000, 4000},
    {"network", "Tcp:RetransSegs", RATE(UNIT_PER_SECOND, GOOD_LOW, "segments sent again"), 0, 3},
    {0},
};

enum { DISK_LATENCY = 2 }; // its place below

static const struct source of_disk[] = {
    {"disk", "utilisation", SHARE("time with a request in flight"), 10, 20, JIFFIES},
    {"disk", "write-bytes", RATE(UNIT_BYTES_PER_SECOND, GOOD_NEITHER, "data written"), 2e7, 1e7},
    {"disk",
     "latency",
     {SERIES_RATIO, UNIT_NANOSECONDS, GOOD_LOW, "time a request took", 1e6},
     150,
     100,
     400},
    {0},
};

static const struct source of_process[] = {
    {"processes",
     "cpu",
     {SERIES_COUNTER, UNIT_CORES, GOOD_NEITHER, "CPU time", 0.01, .holds = true},
     20,
     60},
    {"processes",
     "rss",
     {SERIES_GAUGE, UNIT_BYTES, GOOD_LOW, "resident memory", 4096, .holds = true},
     20000,
     50},
    {"processes", "threads", {SERIES_GAUGE, UNIT_COUNT, GOOD_NEITHER, "threads", .holds = true}, 4},
    {0},
};

struct meter {
    const struct source *source;
    uint32_t series;
    uint64_t count, divisor;
};

typedef VEC(struct meter) meter_list;

struct machine {
    struct profile run;
    uint64_t random;
    meter_list steady, brief;
    uint32_t saturated_series;
    bool is_saturated;
};

static uint64_t draw(struct machine *machine, uint64_t level, uint64_t spread)
{
    return level + hash_integer(hash_integer(machine->random++)) % (spread + 1);
}

static void add_meters(struct machine *machine, meter_list *meters, const struct source *sources,
                       const char *prefix, int64_t number)
{
    AUTO_FREE char *instance = memory_printf(*prefix ? "%s%jd" : "%s", prefix, (intmax_t)number);
    for (const struct source *source = sources; source->name; source++)
        VEC_PUSH(meters,
                 {source, system_series(&machine->run.system, source->collector,
                                        str_of(source->name), str_of(instance), &source->spec)});
}

static void read_meters(struct machine *machine, meter_list *meters)
{
    VEC_EACH (meter, meters) {
        const struct source *source = meter->source;
        uint64_t amount = draw(machine, source->level, source->spread);
        uint64_t divisor = source->divisor;
        if (machine->is_saturated && meter->series == machine->saturated_series)
            amount = divisor;
        if (machine->is_saturated && meter->series == machine->saturated_series + DISK_LATENCY) {
            amount *= 100;
            divisor *= 10;
        }
        meter->count = source->spec.kind == SERIES_GAUGE ? amount : meter->count + amount;
        meter->divisor += divisor;
        system_put_ratio(&machine->run.system, meter->series, meter->count, meter->divisor);
    }
}

static void add_setting(struct system *system, const char *collector, const char *name,
                        int64_t number)
{
    AUTO_FREE char *value = memory_printf("%jd", (intmax_t)number);
    system_add_setting(system, str_of(collector), str_of(name), str_of(value));
}

static void build_machine(struct machine *machine, int64_t cpus, int64_t processes)
{
    struct system *system = &machine->run.system;
    machine->run.samples.start_ns = SECOND_NS;
    system->interval_ns = SECOND_NS;
    system_add_setting(system, STR(COLLECTOR_MACHINE), STR("kernel"), STR("6.1.0-simulated"));
    add_setting(system, COLLECTOR_MACHINE, "cpus", cpus);
    add_setting(system, "sysctl", "vm.swappiness", 60);
    system_log(system, SECOND_NS, STR("rdma"), STR("there is no device"));
    struct series_spec ratio = {SERIES_RATIO, UNIT_RATIO, GOOD_HIGH, "instructions per cycle"};
    system_set_unavailable(system, system_series(system, "counters", STR("ipc"), STR(""), &ratio),
                           STR("the CPU has no counters"));

    add_meters(machine, &machine->steady, of_cpu, "", 0);
    add_meters(machine, &machine->steady, of_machine, "", 0);
    for (int64_t cpu = 0; cpu < cpus; cpu++)
        add_meters(machine, &machine->steady, of_cpu, "cpu", cpu);
    machine->saturated_series = (uint32_t)system->series.len;
    for (int64_t disk = 0; disk < DISKS; disk++)
        add_meters(machine, &machine->steady, of_disk, "vd", disk);
    meter_list idle = {0};
    for (int64_t pid = 0; pid < processes; pid++) {
        bool works = pid % BUSY_ONE_IN == 0;
        add_meters(machine, works ? &machine->steady : &idle, of_process,
                   works ? "worker/" : "sleeper/", pid + 1);
    }
    read_meters(machine, &idle);
    VEC_FREE(&idle);
}

static void tick(struct machine *machine, int64_t second, int64_t new_pid)
{
    struct system *system = &machine->run.system;
    if (second % BRIEF_SECONDS == 0) {
        VEC_EACH (meter, &machine->brief)
            system_end_series(system, meter->series);
        machine->brief.len = 0;
        add_meters(machine, &machine->brief, of_process, "job/", new_pid);
    }
    read_meters(machine, &machine->steady);
    read_meters(machine, &machine->brief);
    system_add_cost(system, "cpu", PHASE_COLLECT, (int64_t)draw(machine, 90000, 40000), false);
    system_add_cost(system, "cpu", PHASE_WRITE, (int64_t)draw(machine, 20000, 9000), false);
    system_end_tick(system, (second + 1) * SECOND_NS + (int64_t)draw(machine, 0, 200000));
}

static bool flush(struct error *err, struct buffer *bytes)
{
    bool is_written = !err && fwrite(bytes->items, 1, bytes->len, stdout) == bytes->len;
    bytes->len = 0;
    error_free(err);
    return is_written;
}

int main(int argc, char **argv)
{
    enum { CPUS = 1, PROCESSES, SECONDS, SEED, WORD_COUNT };
    int64_t numbers[WORD_COUNT] = {0};
    bool is_well = argc > SECONDS && argc <= WORD_COUNT;
    for (int i = 1; is_well && i < argc; i++)
        is_well = number_parse_int(str_of(argv[i]), &numbers[i]) && numbers[i] >= 0;
    if (!is_well) {
        fputs("usage: simulate CPUS PROCESSES SECONDS [SEED] > FILE.scorch\n", stderr);
        return 2;
    }

    struct machine machine = {.random = hash_integer((uint64_t)numbers[SEED])};
    profile_init(&machine.run, &PROFILE_NEEDS_EVERYTHING);
    build_machine(&machine, numbers[CPUS], numbers[PROCESSES]);
    profile_set_number_metadata(&machine.run, STR(META_DURATION), numbers[SECONDS] * SECOND_NS,
                                STR(UNIT_NANOSECONDS));
    struct scorch_writer *writer = scorch_writer_new(SCORCH_QUICK);
    struct buffer bytes = {0};
    for (int64_t second = 0; is_well && second <= numbers[SECONDS]; second++) {
        int64_t past_middle = second - numbers[SECONDS] / 2;
        machine.is_saturated = past_middle >= 0 && past_middle < 5;
        tick(&machine, second, numbers[PROCESSES] + 1 + second);
        is_well = flush(scorch_writer_add(writer, &machine.run, &bytes), &bytes);
        profile_drop_samples(&machine.run);
    }
    is_well = is_well && flush(scorch_writer_end(writer, &bytes), &bytes) && !fflush(stdout);
    if (!is_well)
        perror("simulate");
    return !is_well;
}
