// What the drivers of network cards count, as `ethtool -S` shows it.

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "record/metrics/collector.h"

// Older kernels write as many entries as a card has by then, whatever there is room for.
enum { SPARE_ENTRIES = 4096 };

// Each driver has its own names. Those in full are of Amazon's ENA.
static const struct declaration statistics[] = {
    COUNTER("*_allowance_exceeded", UNIT_PER_SECOND, GOOD_LOW,
            "Packets delayed or dropped for exceeding the instance's allowance"),
    GAUGE("*_allowance_available", UNIT_COUNT, GOOD_HIGH, "What is left of an allowance"),
    GAUGE("ena_srd_mode", UNIT_COUNT, GOOD_NEITHER, "Which features of ENA Express are on"),
    GAUGE("ena_srd_resource_utilization", UNIT_PERCENT, GOOD_LOW,
          "Memory for ENA Express connections that is in use"),
    COUNTER("*err* *drop* *discard* *miss* *timeout* *fail*", UNIT_PER_SECOND, GOOD_LOW,
            "Mishaps that the card's driver counts"),
    COUNTER("*[0-9]_to_[0-9]* [rt]x_64_bytes*", UNIT_PER_SECOND, GOOD_NEITHER,
            "Packets of some size"),
    COUNTER("*bytes*", UNIT_BYTES_PER_SECOND, GOOD_NEITHER, "Data that the card's driver counts"),
    COUNTER("*", UNIT_PER_SECOND, GOOD_NEITHER, "Events that the card's driver counts"),
};

struct nic_state {
    int socket; // any kind will do to reach a driver, and it is never connected
    bool is_open;
    number_list names, values; // room for requests
};

static struct error *init(void *untyped, struct host *host, struct readings *readings)
{
    struct nic_state *state = untyped;
    state->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    state->is_open = state->socket >= 0;
    return state->is_open ? NULL : error_from_errno("can't reach the drivers");
}

static bool ask(struct nic_state *state, struct host *host, const char *interface, void *request)
{
    if (host->ask_ethtool)
        return host->ask_ethtool(host, interface, request);
    struct ifreq call = {.ifr_data = request};
    snprintf(call.ifr_name, sizeof call.ifr_name, "%s", interface);
    return ioctl(state->socket, SIOCETHTOOL, &call) == 0;
}

static void *make_room(number_list *room, size_t size)
{
    VEC_RESERVE(room, size / sizeof *room->items + 1);
    return room->items;
}

static bool put_card(struct nic_state *state, struct host *host, struct readings *readings,
                     const char *interface)
{
    struct ethtool_drvinfo driver = {ETHTOOL_GDRVINFO};
    if (!ask(state, host, interface, &driver) || !driver.n_stats)
        return false;
    size_t room = (size_t)driver.n_stats + SPARE_ENTRIES;
    struct ethtool_gstrings *names = make_room(&state->names, room * ETH_GSTRING_LEN);
    struct ethtool_stats *values = make_room(&state->values, room * sizeof *values->data);
    *names = (struct ethtool_gstrings){ETHTOOL_GSTRINGS, ETH_SS_STATS, driver.n_stats};
    *values = (struct ethtool_stats){ETHTOOL_GSTATS, driver.n_stats};
    if (!ask(state, host, interface, names) || !ask(state, host, interface, values) ||
        names->len != values->n_stats)
        return false;
    readings_select(readings, str_of(interface), true);
    for (size_t i = 0; i < names->len; i++) {
        const char *name = (const char *)names->data + i * ETH_GSTRING_LEN;
        readings_put_named(readings, statistics,
                           str_trim((struct str){name, strnlen(name, ETH_GSTRING_LEN)}),
                           values->data[i]);
    }
    return true;
}

// Virtual interfaces have no device, and there may be thousands of them.
static struct error *collect(void *state, struct host *host, struct readings *readings)
{
    CLEANUP(listing_deinit) struct listing interfaces = {0};
    TRY(host_list(host, &interfaces, "/sys/class/net"));
    bool is_found = false;
    VEC_EACH (name, &interfaces.names)
        if (host_has(host, "/sys/class/net/%s/device", *name))
            is_found |= put_card(state, host, readings, *name);
    return is_found ? NULL : error_new(ERROR_SYSTEM, "no network card gives statistics");
}

static void deinit(void *untyped)
{
    struct nic_state *state = untyped;
    if (state->is_open)
        close(state->socket);
    VEC_FREE(&state->names);
    VEC_FREE(&state->values);
}

const struct collector collector_nic = {"nic", collect, sizeof(struct nic_state), init, deinit};
