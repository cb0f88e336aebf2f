#include "model/expansion.h"

#include "base/memory.h"

// Up to this many frames a location, stacks can't grow enough to be worth a pass over them.
enum { FEW_INLINED = 32, NODE_SIZE = sizeof(struct stack_node) };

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

struct expansion run_expansion(const struct run *run)
{
    struct expansion size = {run->code.locations.len + run->stacks.nodes.len};
    VEC_EACH (text, &run->strings.list)
        size.shared += text->len;
    add_system(&run->system, &size);

    size_t most_frames = 0;
    VEC_EACH (location, &run->code.locations) {
        struct frame_list frames = run_frames(run, location->frames);
        most_frames = MAX(most_frames, frames.len);
        size_t path_len = run_string(run, run->code.modules.items[location->module].path).len;
        size.written_out += path_len;
        for (size_t i = 0; i < frames.len; i++)
            size.written_out += NODE_SIZE + run_string(run, frames.items[i].function).len +
                                run_string(run, frames.items[i].file).len;
    }
    for (size_t id = 1; most_frames > FEW_INLINED && id < run->stacks.nodes.len; id++) {
        const struct location *location =
            &run->code.locations.items[run->stacks.nodes.items[id].item];
        size.written_out += NODE_SIZE * run_frames(run, location->frames).len;
    }
    return size;
}

struct expansion run_stack_expansion(const struct run *run)
{
    enum { FRAME_SIZE = 2 }; // at the least: a letter and a semicolon
    const struct stack_node *nodes = run->stacks.nodes.items;
    AUTO_FREE uint32_t *depths = NEW(uint32_t, run->stacks.nodes.len);
    for (size_t id = 1; id < run->stacks.nodes.len; id++)
        depths[id] = depths[nodes[id].parent] + 1;

    struct expansion size = {FRAME_SIZE * (run->stacks.nodes.len + run->samples.stacks.len)};
    VEC_EACH (stack, &run->samples.stacks) {
        size.written_out += (uint64_t)FRAME_SIZE * depths[*stack];
        if (run->needs.events) // a long recording is not to be refused for its length
            depths[*stack] = 0;
    }
    return size;
}
