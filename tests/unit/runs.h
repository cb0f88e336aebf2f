// Seeded random runs, and ways to store, read back and compare them.
#pragma once

#include "unit.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "formats/format.h"

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return hash_integer(hash_integer(++*seed)) % limit;
}

// Of any size up to `bits`, and now and then negative.
static inline int64_t random_number(uint64_t *seed, unsigned bits)
{
    int64_t number = (int64_t)random_below(seed, (uint64_t)1 << random_below(seed, bits + 1));
    return random_below(seed, 8) ? number : -number;
}

static inline uint32_t random_text(struct profile *profile, uint64_t *seed)
{
    static const char *const texts[] = {
        "main",      "a;b",      "line\nbreak", "\xff\xfe", "0123456789abcdef", "0123456789ABCDEF",
        "deadbeef0", "\xc3\xa9", "nanoseconds"};
    if (random_below(seed, 2))
        return profile_intern(profile, str_of(texts[random_below(seed, COUNT_OF(texts))]));
    AUTO_FREE char *text = memory_printf("%08" PRIx64, random_below(seed, 300));
    return profile_intern(profile, str_of(text));
}

static inline uint32_t random_frames(struct profile *profile, uint64_t *seed, size_t count)
{
    struct frame frames[3] = {0};
    for (size_t i = 0; i < count; i++) {
        frames[i].function = random_text(profile, seed);
        frames[i].system_name = random_below(seed, 2) ? random_text(profile, seed) : 0;
        frames[i].file = random_below(seed, 2) ? random_text(profile, seed) : 0;
        frames[i].line = (uint32_t)random_number(seed, 32);
        frames[i].start_line = (uint32_t)random_below(seed, 50);
        frames[i].column = (uint32_t)random_below(seed, 3);
        frames[i].flags = i ? FRAME_INLINED : 0;
    }
    return profile_add_frames(profile, frames, count);
}

static inline void add_random_location(struct profile *profile, uint64_t *seed)
{
    struct module module = {0};
    if (random_below(seed, 2)) {
        module.path = random_text(profile, seed);
        module.build_id = random_text(profile, seed);
        module.memory_start = 0x400000 + random_below(seed, 2) * 0xffffffff00000000;
        module.memory_limit = module.memory_start + 0x100000;
        module.file_offset = random_below(seed, 0x1000);
        module.flags = random_below(seed, 16);
    }
    struct location location = {.module = profile_add_module(profile, module)};
    location.frames = random_frames(profile, seed, random_below(seed, 4));
    location.address = random_below(seed, 4) ? 1 + random_below(seed, 0x100000) : NO_ADDRESS;
    profile_add_location(profile, location);
}

static inline uint32_t random_stack(struct profile *profile, uint64_t *seed)
{
    uint32_t stack = (uint32_t)random_below(seed, profile->stacks.nodes.len);
    for (uint64_t more = random_below(seed, 3) ? 0 : random_below(seed, 9); more; more--)
        stack = stacks_push(&profile->stacks, stack,
                            (uint32_t)random_below(seed, profile->code.locations.len));
    return stack;
}

// Formats may sum samples without a time, so a `serial` that isn't 0 keeps each of those apart.
static inline uint32_t random_labels(struct profile *profile, uint64_t *seed, int64_t serial)
{
    static const char *const keys[] = {LABEL_TID, LABEL_COMM, "trace", "bytes", "time"};
    struct label labels[5] = {label_of_number(profile_intern(profile, STR("serial")), serial)};
    size_t count = serial != 0;
    for (uint64_t more = random_below(seed, 3) ? 0 : random_below(seed, 5); more; more--) {
        const char *key = keys[random_below(seed, COUNT_OF(keys) - (serial != 0))];
        struct label *label = &labels[count++];
        *label = (struct label){profile_intern(profile, str_of(key)),
                                .is_number = !random_below(seed, 2)};
        uint32_t text = random_below(seed, 4) ? random_text(profile, seed) : 0;
        if (label->is_number)
            label->number = random_number(seed, 63);
        *(label->is_number ? &label->unit : &label->text) = text;
    }
    return profile_add_labels(profile, labels, count);
}

static inline void add_random_samples(struct profile *profile, uint64_t *seed, size_t count)
{
    for (uint64_t more = 1 + random_below(seed, 40); more; more--)
        add_random_location(profile, seed);
    unsigned time_bits = (unsigned)random_below(seed, 50);
    uint64_t constant_metrics = random_below(seed, 16);
    bool mixes_in_untimed = !random_below(seed, 3);
    for (size_t i = 0; i < count; i++) {
        bool has_time = !mixes_in_untimed || random_below(seed, 4);
        uint32_t stack = random_stack(profile, seed);
        uint32_t labels = random_labels(profile, seed, has_time ? 0 : (int64_t)*seed);
        int64_t time_ns = profile->samples.start_ns + random_number(seed, time_bits);
        uint32_t row = profile_add_sample(profile, stack, labels, has_time ? time_ns : NO_TIME);
        for (uint32_t metric = 0; metric < profile->samples.metrics.len; metric++)
            profile_add_integer(profile, row, metric,
                                constant_metrics >> metric & 1 ? 10 : random_number(seed, 40));
    }
}

static inline void init_random_profile(struct profile *profile, uint64_t *seed, size_t rows)
{
    static const char *const names[] = {"cpu", "samples", "space", "objects"};
    static const char *const units[] = {UNIT_NANOSECONDS, UNIT_COUNT, UNIT_BYTES, "widgets"};
    profile_init(profile, &PROFILE_NEEDS_EVERYTHING);
    size_t count = 1 + random_below(seed, COUNT_OF(names));
    for (size_t i = 0; i < count; i++)
        profile_add_metric(profile, str_of(names[i]), str_of(units[i]));
    profile->samples.default_metric = (uint32_t)random_below(seed, count);
    profile->samples.start_ns = 1 + (int64_t)random_below(seed, (uint64_t)1 << 61);
    add_random_samples(profile, seed, rows);
}

static inline void describe_stack(const struct profile *profile, uint32_t stack, struct buffer *out)
{
    for (; stack != EMPTY_STACK; stack = profile->stacks.nodes.items[stack].parent) {
        struct location at = profile->code.locations.items[profile->stacks.nodes.items[stack].item];
        struct module in = profile->code.modules.items[at.module];
        buffer_printf(out, " <%s %s %" PRIx64 "-%" PRIx64 "+%" PRIx64 " %" PRIx64 " @%" PRIx64,
                      profile_string(profile, in.path).ptr,
                      profile_string(profile, in.build_id).ptr, in.memory_start, in.memory_limit,
                      in.file_offset, in.flags, at.address);
        struct frame_list frames = profile_frames(profile, at.frames);
        for (size_t i = 0; i < frames.len; i++) {
            struct frame frame = frames.items[i];
            buffer_printf(out, " (%s %s %s:%u:%u %u %u)",
                          profile_string(profile, frame.function).ptr,
                          profile_string(profile, frame.system_name).ptr,
                          profile_string(profile, frame.file).ptr, frame.line, frame.column,
                          frame.start_line, frame.flags);
        }
    }
}

// The order of a set's keys depends on the run, but that of one key's values doesn't.
static inline uint64_t hash_labels(const struct profile *profile, uint32_t set)
{
    struct label_set labels = profile_labels(profile, set);
    uint64_t sum = 0;
    for (size_t i = 0, repeat = 0; i < labels.len; i++) {
        struct label label = labels.items[i];
        repeat = i && labels.items[i - 1].key == label.key ? repeat + 1 : 0;
        AUTO_FREE char *text =
            memory_printf("%s#%zu=%u %s %" PRId64 " %s", profile_string(profile, label.key).ptr,
                          repeat, label.is_number, profile_string(profile, label.text).ptr,
                          label.number, profile_string(profile, label.unit).ptr);
        sum += hash_bytes(text, strlen(text));
    }
    return sum;
}

// Equal for runs with the same samples in any order. The digests of parts add up to the whole's.
static inline uint64_t digest_samples(const struct profile *profile)
{
    const struct sample_table *samples = &profile->samples;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    uint64_t sum = 0;
    for (size_t row = 0; row < samples->stacks.len; row++) {
        text.len = 0;
        buffer_printf(&text, "%" PRId64 " %" PRIx64, samples_time(samples, row),
                      hash_labels(profile, samples->label_sets.items[row]));
        VEC_EACH (metric, &samples->metrics)
            if (metric_value(metric, row).integer)
                buffer_printf(&text, " %s/%s=%" PRId64, profile_string(profile, metric->name).ptr,
                              profile_string(profile, metric->unit).ptr,
                              metric_value(metric, row).integer);
        describe_stack(profile, samples->stacks.items[row], &text);
        sum += hash_bytes(text.items, text.len);
    }
    return sum;
}

// Fills a new run from bytes, whose format is found from their content.
static inline struct error *read_bytes(struct str bytes, const struct profile_needs *needs,
                                       struct profile *profile, struct warnings *warnings)
{
    int fd = memfd_create("profile", 0);
    assert_int_equal(write(fd, bytes.ptr, bytes.len), bytes.len);
    struct source source = source_of_descriptor(fd, "profile");
    struct context context = default_context;
    profile_init(profile, needs);
    struct error *err = format_read(&source, NULL, &(struct read_options){0}, profile, &context);
    warnings_move(warnings, NULL, &context.warnings);
    close(fd);
    assert_true(err || profile_is_valid(profile));
    return err;
}

static inline void assert_no_error(struct error *err)
{
    if (err)
        fail_msg("%s", err->message);
}
