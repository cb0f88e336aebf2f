// The traffic of each interface, and the counters of TCP/IP under the kernel's names.

#include "record/metrics/collector.h"

enum { RECEIVED_PACKETS = 1, SENT_PACKETS = 9, COLUMN_COUNT = 12, LONGEST_NAME = 128 };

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
    char name[LONGEST_NAME];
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

static struct error *collect(void *state, struct host *host, struct readings *readings)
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

const struct collector collector_network = {"network", collect};
