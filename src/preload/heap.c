#include "preload/heap.h"

#include <pthread.h>

enum {
    // A stride can't be shortened once a flood is over, so it stays within the larger of these.
    LONGEST_STRIDE = 512 << 10,
    BLOCKS_IN_LONGEST_STRIDE = 64,
    STRIDE_LIMIT = 1 << 30,

    MEMORY_NS = 300 * 1000 * 1000, // in which a stream forgets all but 1/e of its bytes
    BUSY_NS = 20 * 1000 * 1000,    // since the last draw of a busy stream
    BUSY_BYTES = 2 << 20,

    RECENT_ADDRESS_BITS = 12,
    PLACES_IN_BUCKET = 16,
};

// A sample stands for its stream's recent bytes, divided by a number of samples. So a steady flood
// gets that many in each MEMORY_NS, and a sudden one that many each time it grows by a factor of e.
struct rate {
    uint64_t samples;       // if one stream is busy; all together get up to twice as many
    uint64_t usual_bytes;   // the least that a sample stands for,
    uint64_t early_samples; // unless the stream would have had fewer than this
};

// A sample takes a microsecond or two, and with a pause some thirty.
static const struct rate plain_rate = {800, 32 << 10, 32}, rate_with_pauses = {120, 128 << 10, 1};

#define PEEK(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define POKE(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t most(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

// ---- The first stage.

struct stride {
    uint32_t length; // 0 if every byte counts for itself, from the drawn one on
    uint32_t rest;   // after the drawn byte
    uint64_t drawn;  // that byte's number, among all the thread's bytes of the class
};

THREAD_LOCAL uint64_t heap_bytes_left[HEAP_CLASS_COUNT];
static THREAD_LOCAL struct stride strides[HEAP_CLASS_COUNT];
static THREAD_LOCAL uint64_t random_state;

// SplitMix64, to a number below `limit`.
static uint64_t random_below(uint64_t limit)
{
    uint64_t bits = random_state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (uint64_t)((__uint128_t)(bits ^ bits >> 31) * limit >> 64);
}

static uint64_t bytes_so_far(unsigned size_class)
{
    return strides[size_class].drawn - heap_bytes_left[size_class];
}

// Moves on by a block that holds a drawn byte, and returns how many bytes the block stands for. Any
// new stride gets the length `next`.
static uint64_t pass_block(unsigned size_class, uint64_t charge, uint32_t next)
{
    struct stride *stride = &strides[size_class];
    uint64_t end = bytes_so_far(size_class) + charge, left = most(heap_bytes_left[size_class], 1);
    uint64_t weight = 0;
    for (; left <= charge; stride->length = next) {
        if (stride->length) {
            weight += stride->length;
            charge -= left;
        } else {
            weight += charge - (left - 1);
            charge = stride->rest = 0;
        }
        uint32_t place = next ? (uint32_t)random_below(next) : 0;
        left = (uint64_t)stride->rest + place + 1;
        stride->rest = next ? next - place - 1 : 0;
    }
    heap_bytes_left[size_class] = left - charge;
    stride->drawn = end + heap_bytes_left[size_class];
    return weight;
}

// Children of one parent would otherwise all draw the same bytes.
static void forget_draws(void)
{
    for (unsigned size_class = 0; size_class < HEAP_CLASS_COUNT; size_class++) {
        strides[size_class] = (struct stride){0};
        heap_bytes_left[size_class] = 0;
    }
}

__attribute__((constructor)) static void start(void)
{
    pthread_atfork(NULL, NULL, forget_draws);
}

// ---- The second stage. Threads that race here may bend the rate, but no weight is wrong for it.

static unsigned find_stream(const void *block, unsigned size_class)
{
    static uint32_t recent_addresses[1 << RECENT_ADDRESS_BITS];
    uint64_t hash = (uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t *recent = &recent_addresses[hash >> (64 - RECENT_ADDRESS_BITS)];
    if (PEEK(recent) == (uint32_t)hash)
        return size_class;
    POKE(recent, (uint32_t)hash);
    return HEAP_CLASS_COUNT + size_class;
}

// Notes a draw that stands for about `weight`, and returns what a sample should stand for now.
static uint64_t find_interval(struct heap_pace *pace, unsigned stream, uint64_t weight)
{
    const struct rate *rate = preload_pauses() ? &rate_with_pauses : &plain_rate;
    uint64_t busy_streams = most(least(PEEK(&pace->busy_streams), HEAP_STREAM_COUNT), 1);
    uint64_t samples = 2 * rate->samples / (busy_streams + 1), period_ns = MEMORY_NS / samples;

    struct heap_traffic *traffic = &pace->streams[stream];
    uint64_t now_ns = preload_now_ns(), gap_ns = now_ns - least(PEEK(&traffic->time_ns), now_ns);
    uint64_t bytes = PEEK(&traffic->recent_bytes);
    weight = least(weight, UINT32_MAX);
    // A long gap may be a wait for a CPU, in which the program got nothing done.
    bytes -= (uint64_t)((__uint128_t)bytes * least(gap_ns, 4 * period_ns) / MEMORY_NS);
    POKE(&traffic->recent_bytes, bytes + weight);
    POKE(&traffic->time_ns, now_ns);
    random_state += now_ns;

    // The second term ends a flood at once, when draws come slowly again.
    uint64_t interval = least(bytes / samples, 2 * weight * period_ns / (gap_ns + 1));
    return most(interval, least(rate->usual_bytes, bytes / rate->early_samples + 1));
}

static void count_busy_streams(struct heap_pace *pace, uint64_t now_ns)
{
    uint64_t count = 0;
    for (const struct heap_traffic *traffic = pace->streams;
         traffic < pace->streams + HEAP_STREAM_COUNT; traffic++)
        count +=
            PEEK(&traffic->time_ns) + BUSY_NS > now_ns && PEEK(&traffic->recent_bytes) > BUSY_BYTES;
    POKE(&pace->busy_streams, count);
}

static uint32_t choose_stride(unsigned size_class, uint64_t interval)
{
    uint64_t largest_block = UINT64_C(2) << least(size_class, 32);
    uint64_t longest = most(LONGEST_STRIDE, BLOCKS_IN_LONGEST_STRIDE * largest_block);
    uint64_t length = least(least(interval, longest), STRIDE_LIMIT);
    return length < largest_block ? 0 : (uint32_t)length;
}

// ---- The sampled blocks. Only a block's owner adds or removes it, so claiming a place is the only
// race. The first places of all buckets lie together, so that most pages are never touched.

uint16_t heap_places_taken[1 << HEAP_BUCKET_BITS];
static const void *blocks[PLACES_IN_BUCKET][1 << HEAP_BUCKET_BITS];
static uint8_t classes[PLACES_IN_BUCKET][1 << HEAP_BUCKET_BITS];

// Returns the block's class, or 0 if it was not followed.
static unsigned unfollow(const void *block)
{
    size_t bucket = heap_bucket_of(block);
    for (unsigned rest = PEEK(&heap_places_taken[bucket]); rest && block; rest &= rest - 1) {
        int place = __builtin_ctz(rest);
        if (PEEK(&blocks[place][bucket]) != block)
            continue;
        unsigned size_class = classes[place][bucket];
        POKE(&blocks[place][bucket], NULL);
        __atomic_fetch_and(&heap_places_taken[bucket], (uint16_t) ~(1U << place), __ATOMIC_RELEASE);
        return size_class;
    }
    return 0;
}

static bool follow(const void *block, unsigned size_class)
{
    unfollow(block); // in case it was freed by a function that isn't wrapped
    size_t bucket = heap_bucket_of(block);
    for (int place = 0; place < PLACES_IN_BUCKET; place++) {
        uint16_t bit = (uint16_t)(1U << place);
        if (__atomic_fetch_or(&heap_places_taken[bucket], bit, __ATOMIC_ACQUIRE) & bit)
            continue;
        classes[place][bucket] = (uint8_t)size_class;
        POKE(&blocks[place][bucket], block);
        return true;
    }
    return false;
}

// ---- Events.

void *heap_sample(void *block, size_t size)
{
    if (!block || preload_is_at_work)
        return block;
    uint64_t charge = heap_charge_of(size);
    unsigned size_class = (unsigned)heap_class_of(charge);
    struct preload_channel *channel = preload_channel();
    if (!channel) {
        heap_bytes_left[size_class] = UINT64_MAX;
        return block;
    }
    if (!PEEK(&channel->has_begun))
        return block;
    uint64_t interval = find_interval(&channel->pace, find_stream(block, size_class),
                                      strides[size_class].length ?: charge);
    uint64_t weight = pass_block(size_class, charge, choose_stride(size_class, interval));
    if (weight < interval && random_below(interval) >= weight)
        return block;
    uint64_t stamp = preload_stamp();
    count_busy_streams(&channel->pace, stamp);
    uintptr_t address = follow(block, size_class) ? (uintptr_t)block : 0;
    preload_raise_at(
        stamp,
        (struct preload_event){PRELOAD_ALLOCATED,
                               {address, bytes_so_far(size_class), size, most(weight, interval)}},
        WITH_EXACT_STACK);
    return block;
}

static struct preload_event release_of(const void *block, unsigned size_class)
{
    return (struct preload_event){PRELOAD_FREED, {(uintptr_t)block, bytes_so_far(size_class)}};
}

void heap_release(const void *block)
{
    unsigned size_class = unfollow(block);
    if (size_class)
        preload_raise(release_of(block, size_class), WITHOUT_STACK);
}

void *heap_resize(void *(*resize)(void *context, void *block, size_t size), void *context,
                  void *block, size_t size)
{
    unsigned size_class = unfollow(block);
    struct preload_event release = release_of(block, size_class);
    uint64_t stamp = size_class ? preload_stamp() : 0;
    void *resized = resize(context, block, size);
    if (size_class && (resized || !size))
        preload_raise_at(stamp, release, WITHOUT_STACK);
    else if (size_class)
        follow(block, size_class);
    return resized;
}
