// The counters of RDMA devices: InfiniBand, RoCE and Amazon's EFA.

#include "base/memory.h"
#include "record/metrics/collector.h"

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

static struct error *collect(void *state, struct host *host, struct readings *readings)
{
    CLEANUP(listing_deinit) struct listing devices = {0};
    error_free(host_list(host, &devices, DEVICES));
    if (!devices.names.len)
        return error_new(ERROR_SYSTEM, "there is no device in " DEVICES);
    VEC_EACH (device, &devices.names)
        put_device(host, readings, *device);
    return NULL;
}

const struct collector collector_rdma = {"rdma", collect};
