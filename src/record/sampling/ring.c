#include "record/sampling/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perf/records.h"
#include "record/sampling/capabilities.h"

enum { WORD = sizeof(uint64_t) };

// The buffer belongs to an idle event on the recorder itself. One that belonged to a recorded
// thread would stop waking its reader when that thread ended.
bool ring_open(struct ring *ring, uint32_t cpu, size_t size, size_t wake_at_bytes)
{
    struct perf_event_attr owner = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    owner.watermark = true;
    owner.wakeup_watermark = (uint32_t)wake_at_bytes;
    int fd = event_attr_open(&owner, 0, (int)cpu);
    if (fd < 0)
        return false;
    size_t page = (size_t)getpagesize();
    void *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        int cause = errno;
        close(fd);
        errno = cause;
        return false;
    }
    *ring = (struct ring){fd, memory, (const char *)memory + page, size};
    return true;
}

void ring_close(struct ring *ring)
{
    if (ring->control) {
        munmap(ring->control, (size_t)getpagesize() + ring->size);
        close(ring->fd);
    }
    *ring = (struct ring){0};
}

// A sample ends with the room's size, the room, and how much of it is used. Returns the size of
// the same record with less room, which it leaves at `out`; that may be where the record is.
static size_t copy_shortened(const char *bytes, size_t size, const struct event_table *events,
                             char *out)
{
    struct record record = record_at(bytes);
    struct perf_sample sample;
    if (record.type != PERF_RECORD_SAMPLE || !record_read_sample(events, record, &sample) ||
        !sample.stack.len || sample.is_stack_copy_full) {
        memmove(out, bytes, size);
        return size;
    }
    size_t start = (size_t)(sample.stack.ptr - bytes);
    uint64_t used = sample.stack.len;
    uint64_t room = used / WORD * WORD + WORD; // with some to spare, to show that it wasn't full
    uint16_t new_size = (uint16_t)(start + room + WORD);
    memmove(out, bytes, start + room);
    memcpy(out + offsetof(struct perf_event_header, size), &new_size, sizeof new_size);
    memcpy(out + start - WORD, &room, WORD);
    memcpy(out + start + room, &used, WORD);
    return new_size;
}

void ring_drain(struct ring *ring, const struct event_table *events, struct buffer *out)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->control->data_tail; tail < head;) {
        // Records are whole words, so a header never wraps.
        size_t offset = tail & (ring->size - 1), before_end = ring->size - offset;
        const char *bytes = ring->data + offset;
        size_t size = record_size((struct str){bytes, before_end});
        if (size < RECORD_HEADER_SIZE)
            break;
        VEC_RESERVE(out, size);
        char *copy = out->items + out->len;
        if (size > before_end) {
            memcpy(copy + before_end, ring->data, size - before_end);
            bytes = memcpy(copy, bytes, before_end);
        }
        out->len += copy_shortened(bytes, size, events, copy);
        tail += size;
    }
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}
