#include "profile/expansion.h"

#include "base/id_set.h"
#include "base/memory.h"

// Real locations stay within these. While all do, the stacks can't expand much, and aren't
// measured.
enum { FEW_INLINED = 32, LONG_NAME = 64 << 10, NODE_SIZE = sizeof(struct stack_node) };

// Series share the texts of their measure, and settings the name of their collector.
static void add_system(const struct system *system, struct expansion *size)
{
    size->shared += system->series.len + system->settings.len;
    VEC_EACH (text, &system->strings.list)
        size->shared += text->len;
    VEC_EACH (series, &system->series) {
        const struct measure *measure = &system->measures.items[series->measure];
        const uint32_t texts[] = {measure->collector, measure->name, measure->unit, measure->help};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            size->written_out += system_text(system, texts[i]).len;
    }
    VEC_EACH (setting, &system->settings)
        size->written_out += system_text(system, setting->collector).len;
}

static void add_labels(const struct profile *profile, struct expansion *size)
{
    for (uint32_t set = 0; set < intern_count(&profile->labels.sets); set++) {
        struct label_set labels = profile_labels(profile, set);
        size->shared += labels.len * sizeof *labels.items;
        for (size_t i = 0; i < labels.len; i++)
            size->written_out += profile_string(profile, labels.items[i].text).len;
    }
}

static void add_code(const struct profile *profile, struct expansion *size)
{
    AUTO_FREE uint64_t *node_sizes = NEW(uint64_t, profile->code.locations.len);
    bool any_is_large = false;
    for (size_t id = 0; id < profile->code.locations.len; id++) {
        const struct location *location = &profile->code.locations.items[id];
        struct frame_list frames = profile_frames(profile, location->frames);
        any_is_large |= frames.len > FEW_INLINED;
        size->written_out += profile_module_path(profile, location->module).len;
        for (size_t i = 0; i < frames.len; i++) {
            size_t name_len = profile_string(profile, frames.items[i].function).len;
            size->written_out +=
                NODE_SIZE + name_len + profile_string(profile, frames.items[i].file).len;
            node_sizes[id] += NODE_SIZE + (name_len > LONG_NAME ? name_len : 0);
            any_is_large |= name_len > LONG_NAME;
        }
    }
    for (size_t id = 1; any_is_large && id < profile->stacks.nodes.len; id++)
        size->written_out += node_sizes[profile->stacks.nodes.items[id].item];
}

// The input may still be in memory, so this keeps a number for each chain and not for each node.
static uint32_t greatest_depth(const struct stack_table *table)
{
    const struct stack_node *nodes = table->nodes.items;
    CLEANUP(id_set_deinit) struct id_set chain_starts = {0};
    id_set_init(&chain_starts, table->nodes.len);
    for (uint32_t id = 1; id < table->nodes.len; id++)
        if (nodes[id].parent != id - 1)
            id_set_add(&chain_starts, id);

    // A node's depth is its id less its chain's offset. The empty stack starts chain 0.
    AUTO_FREE uint32_t *offsets = NEW(uint32_t, (size_t)id_set_number(&chain_starts) + 1);
    uint32_t chain = 0, offset = 0, deepest = 0;
    for (uint32_t id = 1; id < table->nodes.len; id++) {
        uint32_t after_parent = nodes[id].parent + 1;
        if (after_parent != id) {
            offset = offsets[id_set_rank(&chain_starts, after_parent)] + id - after_parent;
            offsets[++chain] = offset;
        }
        deepest = MAX(deepest, id - offset);
    }
    return deepest;
}

struct error *profile_check_size(const struct profile *profile)
{
    const struct limits *limits = profile->limits;
    if (profile->stacks.nodes.len > limits->max[LIMIT_DEPTH] &&
        greatest_depth(&profile->stacks) > limits->max[LIMIT_DEPTH])
        return limits_error(limits, LIMIT_DEPTH);

    struct expansion size = {profile->code.locations.len + profile->stacks.nodes.len};
    VEC_EACH (text, &profile->strings.list)
        size.shared += text->len;
    add_system(&profile->system, &size);
    add_labels(profile, &size);
    add_code(profile, &size);
    return error_at("its labels, names and inlined frames",
                    limits_check_unpacked(limits, size.shared, size.written_out));
}

struct expansion profile_stack_expansion(const struct profile *profile)
{
    enum { FRAME_SIZE = 2 }; // at the least: a letter and a semicolon
    uint32_t max_depth;
    AUTO_FREE uint32_t *depths = stacks_new_depths(&profile->stacks, &max_depth);

    struct expansion size = {FRAME_SIZE *
                             (profile->stacks.nodes.len + profile->samples.stacks.len)};
    VEC_EACH (stack, &profile->samples.stacks) {
        size.written_out += (uint64_t)FRAME_SIZE * depths[*stack];
        if (profile->needs.events) // a long recording is not to be refused for its length
            depths[*stack] = 0;
    }
    return size;
}
