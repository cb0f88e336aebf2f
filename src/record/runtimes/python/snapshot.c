#include "record/runtimes/python/snapshot.h"

#include "base/memory.h"
#include "record/clock.h"

enum {
    THREAD_NEXT = 8, // in every version's PyThreadState
    THREAD_HEAD_SIZE = 184,
    OWNED_BY_GENERATOR = 1,
    OWNED_BY_C_STACK = 3, // or more: the frame is only the mark of a call from C
    CODE_TAG_BITS = 3,    // 3.14 keeps flags in a pointer's lowest bits

    MAX_INTERPRETERS = 64,
    MAX_THREADS = 4096,
    MAX_DEPTH = 4096,
    ATTEMPTS = 4,
    NEAR_ON_STACK = 1 << 20, // native code seldom uses more of a stack than this
    PAGE_SIZE = 4096,
    KEPT_PAGES = 4,
};

#define THREAD_MEMORY_NS (10 * SECOND_NS)

// Frames mostly lie side by side. Reading them by the page is faster, and less often torn.
struct pages {
    struct remote *remote;
    unsigned count;
    uint64_t addresses[KEPT_PAGES];
    char bytes[KEPT_PAGES][PAGE_SIZE];
};

static const char *pages_get(struct pages *pages, uint64_t page)
{
    for (unsigned i = 0; i < MIN(pages->count, KEPT_PAGES); i++)
        if (pages->addresses[i] == page)
            return pages->bytes[i];
    unsigned slot = pages->count++ % KEPT_PAGES;
    pages->addresses[slot] = page;
    return remote_read(pages->remote, page, pages->bytes[slot], PAGE_SIZE) ? pages->bytes[slot]
                                                                           : NULL;
}

// After a failure, `pages` is of no more use.
static bool pages_read(struct pages *pages, uint64_t address, void *to, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        size_t offset = (address + done) % PAGE_SIZE;
        const char *page = pages_get(pages, address + done - offset);
        if (!page)
            return false;
        part = MIN(size - done, PAGE_SIZE - offset);
        memcpy((char *)to + done, page + offset, part);
    }
    return true;
}

// One attempt to read a thread's frames.
struct walk {
    struct snapshot_reader *reader;
    const struct python_layout *layout;
    struct pages pages;
    uint64_t next, cframe;
    size_t anchored;   // how many of the frames so far have their anchors
    bool is_generator; // the last one
};

static bool walk_begin(struct walk *walk, struct snapshot_reader *reader, const char *state)
{
    const struct python_layout *layout = &reader->codes.build->layout;
    walk->reader = reader;
    walk->layout = layout;
    walk->pages.remote = &reader->remote;
    walk->pages.count = 0;
    walk->anchored = reader->frames.len = 0;
    walk->is_generator = false;
    walk->cframe = layout->cframe ? word_member(state, layout->cframe) : 0;
    walk->next = word_member(state, layout->thread_frame);
    return layout->thread_frame || pages_read(&walk->pages, walk->cframe + layout->cframe_frame,
                                              &walk->next, sizeof walk->next);
}

static void set_anchor(struct walk *walk, uint64_t anchor)
{
    python_frame_list *frames = &walk->reader->frames;
    for (; walk->anchored < frames->len; walk->anchored++)
        frames->items[walk->anchored].anchor = anchor;
}

// A frame that has returned stays in memory for a while, and looks much as it did. But then it is
// no longer marked as executing (3.10), or its caller has taken its own stack pointer back.
static bool is_plausible(const struct walk *walk, const char *frame)
{
    const struct python_layout *layout = walk->layout;
    if (layout->state)
        return !frame[layout->state];
    bool has_called_directly = walk->anchored < walk->reader->frames.len;
    return !layout->stack_top || !has_called_directly || int_member(frame, layout->stack_top) >= 0;
}

static bool walk_step(struct walk *walk)
{
    const struct python_layout *layout = walk->layout;
    char frame[128];
    uint64_t address = walk->next;
    if (!pages_read(&walk->pages, address, frame, MAX(layout->state, layout->owner) + 1U))
        return false;
    walk->next = word_member(frame, layout->previous);
    int owner = layout->owner ? frame[layout->owner] : 0;
    walk->is_generator = owner == OWNED_BY_GENERATOR;
    if (owner >= OWNED_BY_C_STACK) {
        set_anchor(walk, address);
        return true;
    }
    if (!is_plausible(walk, frame))
        return false;
    // 3.10 has the instruction's number, and later versions its address.
    uint64_t instruction = layout->state ? (uint64_t)int_member(frame, layout->instruction) * 2
                                         : word_member(frame, layout->instruction);
    VEC_PUSH(
        &walk->reader->frames,
        {.address = address,
         .code_address = word_member(frame, layout->code) & ~(uint64_t)CODE_TAG_BITS,
         .offset = instruction,
         .copy_index = layout->copy_index ? (uint32_t)int_member(frame, layout->copy_index) : 0});
    if (!layout->state && !(layout->is_entry && frame[layout->is_entry]))
        return true;
    set_anchor(walk, walk->cframe);
    return pages_read(&walk->pages, walk->cframe + layout->cframe_previous, &walk->cframe,
                      sizeof walk->cframe) &&
           walk->cframe;
}

static bool read_code(struct python_codes *codes, struct python_frame *frame)
{
    return python_codes_get(codes, frame->code_address, &frame->code) &&
           (!frame->copy_index ||
            python_codes_find_copy(codes, frame->code_address, frame->copy_index, &frame->code));
}

// Gives the frames their code. An outer frame that is just as it was last time needs no new look.
static bool read_codes(struct snapshot_reader *reader, const python_frame_list *earlier)
{
    python_frame_list *frames = &reader->frames;
    bool is_same = true;
    for (size_t depth = 1; depth <= frames->len; depth++) {
        struct python_frame *frame = &frames->items[frames->len - depth];
        const struct python_frame *old =
            depth <= earlier->len ? &earlier->items[earlier->len - depth] : NULL;
        is_same = is_same && old && old->code_address == frame->code_address;
        if (depth > 1 && frame[1].code_address == frame->code_address)
            frame->code = frame[1].code;
        else if (is_same && depth < frames->len)
            frame->code = old->code;
        else if (!read_code(&reader->codes, frame))
            return false;
        if (!reader->codes.build->layout.state)
            frame->offset -= frame->code.start;
        if (frame->offset == (uint64_t)-2) // it has yet to start
            frame->offset = 0;
        if (frame->offset >= frame->code.end - frame->code.start)
            return false;
        is_same = is_same && old->offset == frame->offset;
    }
    return true;
}

// Leaves the frames in the reader. A generator that has just yielded ends the list too soon.
static bool read_frames(struct snapshot_reader *reader, struct python_thread *thread, bool *is_cut)
{
    char state[THREAD_HEAD_SIZE];
    if (!remote_read(&reader->remote, thread->state, state, sizeof state) ||
        word_member(state, reader->codes.build->layout.pthread) != thread->pthread)
        return false;
    struct walk walk;
    if (!walk_begin(&walk, reader, state))
        return false;
    for (unsigned depth = 0; walk.next && depth < MAX_DEPTH; depth++)
        if (!walk_step(&walk))
            return false;
    if ((*is_cut = walk.next))
        set_anchor(&walk, UINT64_MAX);
    python_frame_list *frames = &reader->frames;
    return frames->len && walk.anchored == frames->len && (*is_cut || !walk.is_generator) &&
           read_codes(reader, &thread->frames);
}

// The anchor of the thread's innermost frame, or 0.
static uint64_t find_anchor(struct snapshot_reader *reader, const char *state)
{
    struct walk walk;
    if (reader->codes.build->layout.cframe)
        return word_member(state, reader->codes.build->layout.cframe);
    bool is_sound = walk_begin(&walk, reader, state);
    for (unsigned depth = 0; is_sound && walk.next && !walk.anchored && depth < MAX_DEPTH; depth++)
        is_sound = walk_step(&walk);
    return walk.anchored ? reader->frames.items[0].anchor : 0;
}

// How badly a thread's state fits the sighting, or UINT64_MAX if not at all. The id alone won't do:
// 3.10 doesn't keep it, and a container has ids of its own.
static uint64_t misfit(struct snapshot_reader *reader, const char *state,
                       const struct sighting *sighting)
{
    const struct python_layout *layout = &reader->codes.build->layout;
    uint64_t pointer = sighting->stack_pointer;
    bool has_id = layout->tid ? word_member(state, layout->tid) == sighting->tid
                              : sighting->tid == sighting->pid && !word_member(state, THREAD_NEXT);
    uint64_t anchor = pointer ? find_anchor(reader, state) : 0;
    uint64_t distance = MAX(anchor, pointer) - MIN(anchor, pointer);
    if (anchor && distance < NEAR_ON_STACK)
        return has_id ? 0 : distance + 1;
    return has_id ? NEAR_ON_STACK + 1 : UINT64_MAX;
}

static void find_state(struct snapshot_reader *reader, struct python_thread *thread,
                       const struct sighting *sighting)
{
    const struct python_layout *layout = &reader->codes.build->layout;
    struct remote *remote = &reader->remote;
    uint64_t best = UINT64_MAX, interpreter, link = reader->runtime + layout->first_interpreter;
    unsigned threads = 0;
    thread->state = 0;
    for (unsigned i = 0;
         i < MAX_INTERPRETERS && remote_read_word(remote, link, &interpreter) && interpreter;
         i++, link = interpreter + layout->next_interpreter) {
        uint64_t address = 0;
        remote_read_word(remote, interpreter + layout->first_thread, &address);
        for (char state[THREAD_HEAD_SIZE];
             best && threads++ < MAX_THREADS && remote_read(remote, address, state, sizeof state);
             address = word_member(state, THREAD_NEXT)) {
            uint64_t score = misfit(reader, state, sighting);
            if (score < best) {
                best = score;
                thread->state = address;
                thread->pthread = word_member(state, layout->pthread);
            }
        }
    }
}

// Threads that haven't run for long are forgotten on the way.
static struct python_thread *find_thread(struct snapshot_reader *reader,
                                         const struct sighting *sighting)
{
    for (size_t i = 0; i < reader->threads.len;) {
        struct python_thread *thread = &reader->threads.items[i];
        if (thread->tid == sighting->tid)
            return thread;
        if (thread->seen_ns + THREAD_MEMORY_NS < sighting->time_ns) {
            VEC_FREE(&thread->frames);
            *thread = reader->threads.items[--reader->threads.len];
        } else {
            i++;
        }
    }
    VEC_PUSH(&reader->threads, {.tid = sighting->tid});
    return &VEC_LAST(&reader->threads);
}

static bool read_with_patience(struct snapshot_reader *reader, struct python_thread *thread,
                               bool *is_cut)
{
    for (unsigned attempt = 0; thread->state && attempt < ATTEMPTS; attempt++)
        if (read_frames(reader, thread, is_cut))
            return true;
    return false;
}

struct snapshot *snapshot_take(struct snapshot_reader *reader, const struct sighting *sighting)
{
    struct python_thread *thread = find_thread(reader, sighting);
    thread->seen_ns = sighting->time_ns;
    bool is_cut;
    if (!read_with_patience(reader, thread, &is_cut)) {
        if (!is_worth_retrying(thread->misses++))
            return NULL;
        find_state(reader, thread, sighting);
        if (!read_with_patience(reader, thread, &is_cut))
            return NULL;
    }
    thread->misses = 0;
    python_frame_list frames = reader->frames;
    reader->frames = thread->frames;
    thread->frames = frames;

    struct snapshot *snapshot = memory_new(1, sizeof *snapshot + frames.len * sizeof *frames.items);
    *snapshot = (struct snapshot){*sighting, (uint64_t)clock_now_ns(), is_cut, .count = frames.len};
    for (size_t i = 0; i < frames.len; i++)
        snapshot->frames[i] = frames.items[frames.len - 1 - i];
    return snapshot;
}

void snapshot_reader_init(struct snapshot_reader *reader, uint32_t pid,
                          const struct python_build *build, uint64_t code_start,
                          struct function_table *functions)
{
    *reader = (struct snapshot_reader){.remote = {pid},
                                       .codes = {&reader->remote, build, functions},
                                       .runtime = code_start + build->runtime};
}

void snapshot_reader_deinit(struct snapshot_reader *reader)
{
    VEC_EACH (thread, &reader->threads)
        VEC_FREE(&thread->frames);
    VEC_FREE(&reader->threads);
    VEC_FREE(&reader->frames);
    python_codes_deinit(&reader->codes);
    *reader = (struct snapshot_reader){0};
}
