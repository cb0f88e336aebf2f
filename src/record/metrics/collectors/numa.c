// Each NUMA node's memory, and whether pages came from the node that was wanted.

#include "record/metrics/collector.h"

static const struct declaration allocations[] = {
    COUNTER("numa_hit", UNIT_PER_SECOND, GOOD_NEITHER, "Pages allocated here, as was wanted"),
    COUNTER("numa_miss", UNIT_PER_SECOND, GOOD_LOW, "Pages allocated here, but wanted elsewhere"),
    COUNTER("numa_foreign", UNIT_PER_SECOND, GOOD_LOW,
            "Pages wanted here, but allocated elsewhere"),
    COUNTER("local_node", UNIT_PER_SECOND, GOOD_NEITHER,
            "Pages allocated here by this node's CPUs"),
    COUNTER("other_node", UNIT_PER_SECOND, GOOD_LOW, "Pages allocated here by another node's CPUs"),
    COUNTER("*", UNIT_PER_SECOND, GOOD_NEITHER, "Pages allocated here under another policy"),
};

static const struct declaration sizes[] = {
    GAUGE("MemTotal", UNIT_BYTES, GOOD_NEITHER, "The node's memory", KIB),
    GAUGE("MemFree", UNIT_BYTES, GOOD_NEITHER, "The node's memory that holds nothing", KIB),
    LEFT_OUT("*"),
};

// A line ends with a name, a number and perhaps a unit; in meminfo it starts with "Node 0".
static void put_lines(struct readings *readings, const struct declaration *declared,
                      struct str rest)
{
    while (rest.len) {
        struct str line = str_take_until(&rest, '\n');
        if (str_ends_with(line, "kB"))
            str_take_last_word(&line);
        struct str value = str_take_last_word(&line), name = str_take_last_word(&line);
        uint64_t count;
        if (text_take_count(&value, &count))
            readings_put_named(readings, declared, str_take_until(&name, ':'), count);
    }
}

static struct error *collect(void *state, struct host *host, struct readings *readings)
{
    const char *folder = "/sys/devices/system/node";
    CLEANUP(listing_deinit) struct listing nodes = {0};
    TRY(host_list(host, &nodes, "%s", folder));
    VEC_EACH (node, &nodes.names) {
        if (!text_matches(*node, "node[0-9]*"))
            continue;
        readings_select(readings, str_of(*node), true);
        put_lines(readings, allocations, host_read_optional(host, "%s/%s/numastat", folder, *node));
        put_lines(readings, sizes, host_read_optional(host, "%s/%s/meminfo", folder, *node));
    }
    return NULL;
}

const struct collector collector_numa = {"numa", collect};
