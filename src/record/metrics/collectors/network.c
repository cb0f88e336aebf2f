// The collectors of networking: interfaces and protocols, network cards, and RDMA devices.

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/metrics/collector.h"

// The traffic of each interface, and the counters of TCP/IP under the kernel's names.

enum { RECEIVED_PACKETS = 1, SENT_PACKETS = 9, COLUMN_COUNT = 12, MAX_NAME_LENGTH = 128 };

// Of /proc/net/dev. Those without a name are left out.
static const struct declaration columns[COLUMN_COUNT] = {
    COUNTER("received-bytes", UNIT_BYTES_PER_SECOND, GOOD_NEITHER, "Data received"),
    COUNTER("received-packets", UNIT_PER_SECOND, GOOD_NEITHER, "Packets received"),
    COUNTER("receive-errors", UNIT_PER_SECOND, GOOD_LOW, "Packets that arrived damaged"),
    COUNTER("receive-drops", UNIT_PER_SECOND, GOOD_LOW, "Packets that arrived and were dropped"),
    [8] = COUNTER("sent-bytes", UNIT_BYTES_PER_SECOND, GOOD_NEITHER, "Data sent"),
    COUNTER("sent-packets", UNIT_PER_SECOND, GOOD_NEITHER, "Packets sent"),
    COUNTER("send-errors", UNIT_PER_SECOND, GOOD_LOW, "Packets that could not be sent"),
    COUNTER("send-drops", UNIT_PER_SECOND, GOOD_LOW, "Packets that were dropped before sending"),
};

static const struct declaration protocols[] = {
    LEFT_OUT("Ip:Forwarding Ip:DefaultTTL Ip:ReasmTimeout Tcp:Rto* Tcp:MaxConn"), // settings
    LEFT_OUT("IcmpMsg:* UdpLite* Icmp6:*Type*"),
    COUNTER("Tcp:InSegs", UNIT_PER_SECOND, GOOD_NEITHER, "TCP segments received"),
    COUNTER("Tcp:OutSegs", UNIT_PER_SECOND, GOOD_NEITHER, "TCP segments sent for the first time"),
    COUNTER("Tcp:RetransSegs", UNIT_PER_SECOND, GOOD_LOW, "TCP segments sent again"),
    COUNTER("Tcp:ActiveOpens", UNIT_PER_SECOND, GOOD_NEITHER, "TCP connections made"),
    COUNTER("Tcp:PassiveOpens", UNIT_PER_SECOND, GOOD_NEITHER, "TCP connections accepted"),
    GAUGE("*CurrEstab", UNIT_COUNT, GOOD_NEITHER, "Connections that are open"),
    COUNTER("TcpExt:ListenOverflows TcpExt:ListenDrops", UNIT_PER_SECOND, GOOD_LOW,
            "Connections that a listening socket had to turn away"),
    COUNTER("TcpExt:TCPTimeouts", UNIT_PER_SECOND, GOOD_LOW,
            "Waits in vain for an acknowledgement"),
    COUNTER("Udp*:RcvbufErrors", UNIT_PER_SECOND, GOOD_LOW, "Datagrams lost to a full buffer"),
    COUNTER("*Octets", UNIT_BYTES_PER_SECOND, GOOD_NEITHER, "Data in IP packets"),
    COUNTER("*Err* *Drop* *Discard* *Fail* *Retrans* *Abort* *Prune*", UNIT_PER_SECOND, GOOD_LOW,
            "Mishaps that the protocol counts"),
    COUNTER("*", UNIT_PER_SECOND, GOOD_NEITHER, "Events that the protocol counts"),
};

static void put_interface(struct readings *readings, struct str line)
{
    const char *colon = str_find_last_char(line, ':');
    struct str numbers = colon ? str_between(colon + 1, str_end(line)) : STR("");
    uint64_t values[COLUMN_COUNT];
    if (text_take_counts(&numbers, values, COLUMN_COUNT) < COLUMN_COUNT)
        return;
    readings_select(readings, str_trim(str_between(line.ptr, colon)),
                    values[RECEIVED_PACKETS] || values[SENT_PACKETS]);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (columns[i].name)
            readings_put(readings, &columns[i], values[i]);
}

// `protocol` comes without its colon.
static void put_protocol(struct readings *readings, struct str protocol, struct str field,
                         struct str value)
{
    char name[MAX_NAME_LENGTH];
    uint64_t count;
    if (protocol.len + field.len >= sizeof name || !text_take_count(&value, &count))
        return;
    char *end = mempcpy(name, protocol.ptr, protocol.len);
    *end++ = ':';
    end = mempcpy(end, field.ptr, field.len);
    readings_put_named(readings, protocols, str_between(name, end), count);
}

// Each protocol has a line of names, and then one of values.
static void put_line_pairs(struct readings *readings, struct str rest)
{
    while (rest.len) {
        struct str names = str_take_until(&rest, '\n'), values = str_take_until(&rest, '\n');
        struct str protocol = str_take_until(&names, ':');
        if (!str_equal(protocol, str_take_until(&values, ':')))
            continue;
        for (struct str field; (field = str_take_word(&names)).len;)
            put_protocol(readings, protocol, field, str_take_word(&values));
    }
}

// A line is such as "Udp6InErrors 3".
static void put_ipv6(struct readings *readings, struct str rest)
{
    while (rest.len) {
        struct str line = str_take_until(&rest, '\n');
        struct str name = str_take_word(&line);
        const char *six = str_find_char(name, '6');
        if (six)
            put_protocol(readings, str_between(name.ptr, six + 1),
                         str_between(six + 1, str_end(name)), line);
    }
}

static struct error *collect_network(void *state, struct host *host, struct readings *readings)
{
    struct str rest;
    TRY(host_read(host, &rest, "/proc/net/dev"));
    while (rest.len)
        put_interface(readings, str_take_until(&rest, '\n'));
    readings_select(readings, STR(""), true);
    put_line_pairs(readings, host_read_optional(host, "/proc/net/snmp"));
    put_line_pairs(readings, host_read_optional(host, "/proc/net/netstat"));
    put_ipv6(readings, host_read_optional(host, "/proc/net/snmp6"));
    return NULL;
}

const struct collector collector_network = {"network", collect_network};

// What the drivers of network cards count, as `ethtool -S` shows it.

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

static struct error *init_nic(void *untyped, struct host *host, struct readings *readings)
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
static struct error *collect_nic(void *state, struct host *host, struct readings *readings)
{
    CLEANUP(listing_deinit) struct listing interfaces = {0};
    TRY(host_list(host, &interfaces, "/sys/class/net"));
    bool is_found = false;
    VEC_EACH (name, &interfaces.names)
        if (host_has(host, "/sys/class/net/%s/device", *name))
            is_found |= put_card(state, host, readings, *name);
    return is_found ? NULL : error_new("no network card gives statistics");
}

static void deinit_nic(void *untyped)
{
    struct nic_state *state = untyped;
    if (state->is_open)
        close(state->socket);
    VEC_FREE(&state->names);
    VEC_FREE(&state->values);
}

const struct collector collector_nic = {"nic", collect_nic, sizeof(struct nic_state),
                                        .init = init_nic, .deinit = deinit_nic};

// The counters of RDMA devices: InfiniBand, RoCE and Amazon's EFA.

#define DEVICES "/sys/class/infiniband"

static const struct declaration counters[] = {
    LEFT_OUT("lifespan"), // a setting
    COUNTER("port_xmit_data", UNIT_BYTES_PER_SECOND, GOOD_NEITHER, "Data sent", 4),
    COUNTER("port_rcv_data", UNIT_BYTES_PER_SECOND, GOOD_NEITHER, "Data received", 4),
    COUNTER("*err* *drop* *discard* *retrans_pkts *timeout* *unresponsive* *impaired* out_of_* "
            "link_downed",
            UNIT_PER_SECOND, GOOD_LOW, "Mishaps that the device counts"),
    COUNTER("*bytes", UNIT_BYTES_PER_SECOND, GOOD_NEITHER, "Data that the device counts"),
    COUNTER("*_wrs", UNIT_PER_SECOND, GOOD_NEITHER, "Work requests"),
    COUNTER("*", UNIT_PER_SECOND, GOOD_NEITHER, "Events that the device counts"),
};

static const struct {
    const char *bytes, *requests;
    struct declaration size;
} request_kinds[] = {
    {"send_bytes", "send_wrs", RATIO("send-size", UNIT_BYTES, GOOD_NEITHER, "Data for each send")},
    {"recv_bytes", "recv_wrs",
     RATIO("receive-size", UNIT_BYTES, GOOD_NEITHER, "Data for each receive")},
    {"rdma_read_bytes", "rdma_read_wrs",
     RATIO("read-size", UNIT_BYTES, GOOD_NEITHER, "Data for each remote read")},
    {"rdma_write_bytes", "rdma_write_wrs",
     RATIO("write-size", UNIT_BYTES, GOOD_NEITHER, "Data for each remote write")},
};

// Drivers differ in which folders they have.
static void put_folder(struct host *host, struct readings *readings, const char *owner,
                       const char *name)
{
    CLEANUP(listing_deinit) struct listing files = {0};
    error_free(host_list(host, &files, DEVICES "/%s/%s", owner, name));
    struct {
        int found;
        uint64_t bytes, requests;
    } totals[COUNT_OF(request_kinds)] = {0};
    VEC_EACH (file, &files.names) {
        struct str text = host_read_optional(host, DEVICES "/%s/%s/%s", owner, name, *file);
        uint64_t count;
        if (!text_take_count(&text, &count))
            continue;
        readings_put_named(readings, counters, str_of(*file), count);
        for (size_t i = 0; i < COUNT_OF(request_kinds); i++) {
            bool is_bytes = !strcmp(*file, request_kinds[i].bytes);
            if (!is_bytes && strcmp(*file, request_kinds[i].requests) != 0)
                continue;
            *(is_bytes ? &totals[i].bytes : &totals[i].requests) = count;
            if (++totals[i].found == 2)
                readings_put_ratio(readings, &request_kinds[i].size, totals[i].bytes,
                                   totals[i].requests);
        }
    }
}

static void put_device(struct host *host, struct readings *readings, const char *device)
{
    readings_select(readings, str_of(device), true);
    put_folder(host, readings, device, "hw_counters");
    CLEANUP(listing_deinit) struct listing ports = {0};
    error_free(host_list(host, &ports, DEVICES "/%s/ports", device));
    VEC_EACH (port, &ports.names) {
        AUTO_FREE char *instance = memory_printf("%s/%s", device, *port);
        AUTO_FREE char *folder = memory_printf("%s/ports/%s", device, *port);
        readings_select(readings, str_of(instance), true);
        put_folder(host, readings, folder, "counters");
        put_folder(host, readings, folder, "hw_counters");
    }
}

static struct error *collect_rdma(void *state, struct host *host, struct readings *readings)
{
    CLEANUP(listing_deinit) struct listing devices = {0};
    error_free(host_list(host, &devices, DEVICES));
    if (!devices.names.len)
        return error_new("there is no device in " DEVICES);
    VEC_EACH (device, &devices.names)
        put_device(host, readings, *device);
    return NULL;
}

const struct collector collector_rdma = {"rdma", collect_rdma};
