#include "record/metrics/collectors/counted_event.h"

#include <errno.h>
#include <unistd.h>

#include "record/sampling/capabilities.h"

int counted_event_open(struct counted_event *event, struct perf_event_attr attr,
                       const id_list *tids, const id_list *cpus)
{
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.inherit = tids->len > 0;
    int cause = ESRCH;
    const id_list *places = tids->len ? tids : cpus;
    VEC_EACH (place, places) {
        int fd = tids->len ? event_attr_open(&attr, (int)*place, -1)
                           : event_attr_open(&attr, -1, (int)*place);
        if (fd >= 0) {
            VEC_PUSH(&event->fds, (uint32_t)fd);
            continue;
        }
        // A thread may have ended, and a CPU be offline or of a kind that lacks the event.
        cause = errno;
        if (cause != ESRCH && (tids->len || (cause != ENODEV && cause != ENOENT))) {
            counted_event_close(event);
            break;
        }
    }
    return event->fds.len ? 0 : cause;
}

void counted_event_close(struct counted_event *event)
{
    VEC_EACH (fd, &event->fds)
        close((int)*fd);
    VEC_FREE(&event->fds);
}

struct event_reading counted_event_read(const struct counted_event *event)
{
    struct event_reading sum = {0}, part;
    VEC_EACH (fd, &event->fds) {
        if (read((int)*fd, &part, sizeof part) != sizeof part)
            continue;
        sum.count += part.count;
        sum.enabled_ns += part.enabled_ns;
        sum.running_ns += part.running_ns;
    }
    return sum;
}

// Each interval is scaled on its own, since the event's share of the time varies.
void counted_event_advance(struct counted_event *event, struct event_reading reading)
{
    struct event_reading last = event->last;
    event->last = reading;
    event->base = event->total;
    uint64_t enabled_ns = reading.enabled_ns - last.enabled_ns;
    uint64_t running_ns = reading.running_ns - last.running_ns;
    event->is_known = reading.count >= last.count && reading.enabled_ns >= last.enabled_ns &&
                      reading.running_ns >= last.running_ns && (running_ns || !enabled_ns);
    if (!event->is_known)
        return;
    __uint128_t rise = reading.count - last.count;
    event->total += (uint64_t)(running_ns < enabled_ns ? rise * enabled_ns / running_ns : rise);
}
