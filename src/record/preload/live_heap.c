#include "record/preload/live_heap.h"

#include <math.h>

#include "record/clock.h"

// How long a block must last to count in full. A thread that waits for a CPU allocates nothing
// meanwhile, so the peak waits long. The total is drawn over time, and can't.
#define PEAK_DELAY_NS SECOND_NS
#define SHOWN_DELAY_NS (20 * MILLISECOND_NS)

enum { MIN_FREED_TO_SWEEP = 4096 };

void live_heap_deinit(struct live_heap *heap)
{
    intern_deinit(&heap->site_keys);
    VEC_FREE(&heap->sites);
    VEC_FREE(&heap->blocks);
    index_deinit(&heap->index);
    VEC_FREE(&heap->changes);
}

uint32_t live_heap_site(struct live_heap *heap, uint32_t stack, uint32_t labels)
{
    uint32_t key[] = {stack, labels};
    uint32_t site = intern_add_array(&heap->site_keys, key, COUNT_OF(key), sizeof *key) - 1;
    if (site == heap->sites.len)
        VEC_PUSH(&heap->sites, {stack, labels});
    return site;
}

// ---- Blocks.

// Returns the last block that had this one's address, or NULL and where to index it.
static struct heap_block *find_block(struct live_heap *heap, const struct heap_block *block,
                                     struct index_probe *probe)
{
    *probe = index_probe(&heap->index, hash_integer(block->address) ^ hash_integer(block->pid));
    for (uint32_t id; index_next(&heap->index, probe, &id);)
        if (heap->blocks.items[id].address == block->address &&
            heap->blocks.items[id].pid == block->pid)
            return &heap->blocks.items[id];
    return NULL;
}

static void sweep_blocks(struct live_heap *heap)
{
    index_deinit(&heap->index);
    heap->index = (struct index){0};
    size_t kept = 0;
    VEC_EACH (block, &heap->blocks) {
        struct index_probe probe;
        if (!block->is_live || find_block(heap, block, &probe))
            continue;
        index_insert(&heap->index, &probe, kept);
        heap->blocks.items[kept++] = *block;
    }
    heap->blocks.len = kept;
}

static void drop_block(struct live_heap *heap, struct heap_block *block, int64_t time_ns)
{
    VEC_PUSH(&heap->changes, {time_ns, block->weight, block->size, block->site, -1});
    block->is_live = false;
    heap->live_count--;
}

static void limit_weight(struct live_heap *heap, struct heap_block *block, uint64_t bytes_meanwhile)
{
    if (block->change < heap->replayed_count || bytes_meanwhile >= (uint64_t)block->weight)
        return;
    int64_t weight = MIN(block->weight, block->size + (int64_t)bytes_meanwhile);
    if (block->change < heap->shown_count)
        heap->shown_bytes -= block->weight - weight;
    heap->changes.items[block->change - heap->replayed_count].weight = block->weight = weight;
}

void live_heap_add(struct live_heap *heap, struct heap_block block)
{
    if (heap->blocks.len > 2 * heap->live_count + MIN_FREED_TO_SWEEP)
        sweep_blocks(heap);
    struct index_probe probe;
    struct heap_block *earlier = find_block(heap, &block, &probe);
    if (earlier && earlier->is_live) {
        if (earlier->tid == block.tid)
            limit_weight(heap, earlier, block.clock - earlier->clock);
        drop_block(heap, earlier, block.time_ns);
    }
    block.is_live = true;
    block.change = heap->replayed_count + heap->changes.len;
    VEC_PUSH(&heap->changes, {block.time_ns, block.weight, block.size, block.site, 1});
    heap->live_count++;
    if (earlier) {
        *earlier = block;
        return;
    }
    index_insert(&heap->index, &probe, heap->blocks.len);
    VEC_PUSH(&heap->blocks, block);
}

void live_heap_remove(struct live_heap *heap, struct heap_block release)
{
    struct index_probe probe;
    struct heap_block *block = find_block(heap, &release, &probe);
    // A realloc reports its free afterwards, when the address may be another block's.
    if (!block || !block->is_live || release.time_ns < block->time_ns)
        return;
    if (release.tid == block->tid)
        limit_weight(heap, block, release.clock - block->clock);
    drop_block(heap, block, release.time_ns);
}

void live_heap_end_process(struct live_heap *heap, uint32_t pid, int64_t time_ns,
                           void (*see)(void *arg, const struct heap_block *block, int64_t time_ns),
                           void *arg)
{
    VEC_EACH (block, &heap->blocks) {
        if (!block->is_live || (pid != NO_ID && block->pid != pid))
            continue;
        if (see)
            see(arg, block, time_ns);
        drop_block(heap, block, time_ns);
    }
}

// ---- The replay.

static void settle_peak(const struct live_heap *heap, struct heap_site *site)
{
    if (site->peak_seen != heap->peak_count)
        site->at_peak = site->live;
    site->peak_seen = heap->peak_count;
}

static void apply(struct heap_sum *sum, const struct heap_change *change)
{
    sum->amount += change->sign * change->weight;
    sum->samples += change->sign;
    sum->variance += change->sign * heap_sum_of(change->weight, change->size).variance;
    sum->variance = sum->samples ? fmax(sum->variance, 0) : 0; // rounding adds up
}

static bool exceeds_peak(const struct live_heap *heap, double variance, double errors)
{
    return (double)(heap->live.amount - heap->peak.amount) >
           errors * fmax(sqrt(variance) - sqrt(heap->peak.variance), 0);
}

// A try is one exchange of the samples that make the total uncertain, and the highest of n tries is
// up to sqrt(2 ln n) standard errors too high. Even the first must stand out from what its samples
// would give of a total that only equals the peak.
static bool is_new_peak(const struct live_heap *heap)
{
    const struct heap_sum *live = &heap->live;
    if (live->amount <= heap->peak.amount)
        return false;
    double tries = 1 + heap->freed_variance / fmax(live->variance, 1);
    double share = (double)heap->peak.amount / (double)live->amount;
    return exceeds_peak(heap, live->variance, sqrt(2 * log(tries))) &&
           exceeds_peak(heap, live->variance * share, 2.5);
}

static void replay(struct live_heap *heap, const struct heap_change *change)
{
    struct heap_site *site = &heap->sites.items[change->site];
    settle_peak(heap, site);
    apply(&site->live, change);
    apply(&heap->live, change);
    if (change->sign < 0) {
        heap->freed_variance += heap_sum_of(change->weight, change->size).variance;
    } else if (is_new_peak(heap)) {
        heap->peak = heap->live;
        heap->peak_ns = change->time_ns;
        heap->peak_count++;
    }
}

int64_t live_heap_advance(struct live_heap *heap, int64_t time_ns)
{
    struct heap_change *changes = heap->changes.items;
    int64_t most = heap->shown_bytes;
    size_t shown = heap->shown_count - heap->replayed_count, done = 0;
    for (; shown < heap->changes.len && changes[shown].time_ns < time_ns - SHOWN_DELAY_NS;
         shown++) {
        heap->shown_bytes += changes[shown].sign * changes[shown].weight;
        most = MAX(most, heap->shown_bytes);
    }
    heap->shown_count = heap->replayed_count + shown;

    for (; done < shown && changes[done].time_ns < time_ns - PEAK_DELAY_NS; done++)
        replay(heap, &changes[done]);
    heap->replayed_count += done;
    heap->changes.len -= done;
    if (done)
        memmove(changes, changes + done, heap->changes.len * sizeof *changes);
    if (time_ns == INT64_MAX)
        VEC_EACH (site, &heap->sites)
            settle_peak(heap, site);
    return most;
}
