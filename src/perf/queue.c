#include "perf/queue.h"

#include <string.h>

#include "base/sort.h"

void queue_end_round(struct record_queue *queue, record_user *use, void *arg)
{
    VEC_SORT_BY_KEY(&queue->waiting);
    struct queued_record *records = queue->waiting.items;
    size_t done = 0;
    for (; done < queue->waiting.len && records[done].time_ns <= queue->due_ns; done++) {
        if (done + 2 < queue->waiting.len)
            __builtin_prefetch(records[done + 2].bytes);
        use(arg, records[done].bytes);
    }
    queue->waiting.len -= done;
    if (done)
        memmove(records, records + done, queue->waiting.len * sizeof *records);
    queue->due_ns = queue->latest_ns;
}

void queue_deinit(struct record_queue *queue)
{
    VEC_FREE(&queue->waiting);
}
