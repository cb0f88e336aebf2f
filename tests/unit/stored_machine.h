// Runs collectors on a machine of tests/fixtures/machines, and checks what they found.
#pragma once

#include <ftw.h>
#include <linux/ethtool.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "record/clock.h"
#include "record/metrics/scheduler.h"
#include "record/process/proc.h"
#include "unit.h"

#define GAP NAN

enum { COMMAND_PID = 100 };

static struct system found;
static int64_t machine_time_ns;

// A fixture's tick that starts "== held up" stalls for a second in the driver of a network card.
// One that starts "== held up, joined" is also left open, and "== held up once" may read again.
static bool is_held_up;

static inline int64_t machine_clock(void)
{
    return machine_time_ns;
}

static inline int remove_entry(const char *path, const struct stat *status, int kind,
                               struct FTW *at)
{
    return remove(path);
}

static inline void remove_tree(const char *path)
{
    assert_int_equal(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

// Returns the file that the lines which follow are for, if there is one.
static inline FILE *obey(const char *root, struct str order)
{
    struct str name = str_take_last_word(&order);
    AUTO_FREE char *path = memory_printf("%s/%.*s", root, STR_ARGS(name));
    if (str_find(order, "remove")) {
        remove_tree(path);
        return NULL;
    }
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    chmod(path, S_IRUSR | S_IWUSR | (str_find(order, "private") ? 0 : S_IROTH));
    return file;
}

static inline void change_tree(const char *root, struct str *rest)
{
    FILE *file = NULL;
    str_take_until(rest, '\n');
    while (rest->len && !str_starts_with(*rest, "==")) {
        struct str line = str_take_until(rest, '\n');
        if (file && str_starts_with(line, "--"))
            fclose(file);
        if (str_starts_with(line, "--"))
            file = obey(root, line);
        else if (file)
            fprintf(file, "%.*s\n", STR_ARGS(line));
    }
    if (file)
        fclose(file);
}

static inline bool stored_driver(const struct host *host, const char *interface, void *request)
{
    machine_time_ns += is_held_up ? SECOND_NS : 0;
    is_held_up = false;
    AUTO_FREE char *path = memory_printf("%s/sys/class/net/%s/ethtool", host->root, interface);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    assert_true(proc_read(path, &text));
    uint32_t command = *(uint32_t *)request, count = 0;
    for (struct str rest = buffer_str(&text); rest.len; count++) {
        char name[ETH_GSTRING_LEN] = "";
        struct str line = str_take_until(&rest, '\n'), word = str_take_word(&line);
        memcpy(name, word.ptr, word.len);
        uint64_t value = 0;
        text_take_count(&line, &value);
        if (command == ETHTOOL_GSTRINGS)
            memcpy(((struct ethtool_gstrings *)request)->data + count * sizeof name, name,
                   sizeof name);
        if (command == ETHTOOL_GSTATS)
            ((struct ethtool_stats *)request)->data[count] = value;
    }
    if (command == ETHTOOL_GDRVINFO)
        ((struct ethtool_drvinfo *)request)->n_stats = count;
    return true;
}

static inline int forget_machine(void **state)
{
    system_deinit(&found);
    return 0;
}

// Fills `found`, from the text of a fixture.
static inline void collect_from_text(struct str rest, const char *names)
{
    char root[] = "/tmp/scorch-machine-XXXXXX";
    assert_non_null(mkdtemp(root));
    forget_machine(NULL);
    found.needs.parts = SYSTEM_TIMELINE | SYSTEM_SETTINGS;
    struct schedule schedule = {.clock = machine_clock};
    assert_null(collectors_parse(str_of(names), &schedule.chosen));
    struct host host = host_of(root, (id_list){(uint32_t[]){COMMAND_PID}, 1}, true);
    host.ask_ethtool = stored_driver;
    CLEANUP(scheduler_deinit) struct scheduler scheduler = {0};
    scheduler_init(&scheduler, schedule, &host, &found);
    for (bool is_first = true; rest.len; is_first = false) {
        is_held_up = str_starts_with(rest, "== held up");
        bool is_joined = str_starts_with(rest, "== held up, joined");
        bool may_read_again = str_starts_with(rest, "== held up once");
        change_tree(root, &rest);
        machine_time_ns += 2 * SECOND_NS;
        if (is_first)
            scheduler_prepare(&scheduler);
        (may_read_again ? scheduler_open_steady_tick : scheduler_open_tick)(&scheduler, 0);
        if (is_joined)
            assert_true(scheduler_is_tick_skewed(&scheduler));
        else
            scheduler_close_tick(&scheduler);
    }
    system_end_filling(&found);
    assert_true(system_is_valid(&found));
    remove_tree(root);
}

static inline void read_machine(const char *name, struct buffer *text)
{
    AUTO_FREE char *path = memory_printf("tests/fixtures/machines/%s.txt", name);
    assert_true(proc_read(path, text));
}

static inline void collect_from(const char *machine, const char *names)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    read_machine(machine, &text);
    collect_from_text(buffer_str(&text), names);
}

static inline uint32_t find_series(const char *collector, const char *name, const char *instance)
{
    return system_find_series(&found, str_of(collector), str_of(name), str_of(instance));
}

static inline void expect_values(const char *collector, const char *name, const char *instance,
                                 const double *wanted, size_t count)
{
    uint32_t id = find_series(collector, name, instance);
    if (id == NO_ID)
        fail_msg("there is no %s %s of '%s'", collector, name, instance);
    assert_int_equal(found.timeline.slots.len, count);
    for (size_t slot = 0; slot < count; slot++) {
        double value = GAP;
        VEC_EACH (point, &found.timeline.tracks.items[id].points)
            value = point->slot <= slot ? point->value : value;
        if (isnan(value) != isnan(wanted[slot]) || fabs(value - wanted[slot]) > 1e-6 * fabs(value))
            fail_msg("%s %s of '%s' is %g at tick %zu, not %g", collector, name, instance, value,
                     slot, wanted[slot]);
    }
}

// Takes a value for each tick.
#define EXPECT(collector, name, instance, ...)                        \
    expect_values(collector, name, instance, (double[]){__VA_ARGS__}, \
                  COUNT_OF(((double[]){__VA_ARGS__})))

#define EXPECT_NONE(collector, name, instance) \
    assert_int_equal(find_series(collector, name, instance), NO_ID)
