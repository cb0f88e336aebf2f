// Builds a report's tables of names, frames, stacks and roots.
//
// The page lets its reader switch between merging by function, line, file and module, with short or
// full names. So that it needs no naming rules of its own, each frame is named here in all of those
// ways, which are its *namings*. The tables hold only what the samples use, under ids of their own:
// "the page's" ids.
#pragma once

#include "query/frame_name.h"
#include "render/html/data.h"

enum {
    STYLE_COUNT = NAMES_FULL + 1,
    NAMING_COUNT = (BY_MODULE + 1) * STYLE_COUNT,
    PLAIN_NAMING = BY_FUNCTION * STYLE_COUNT + NAMES_SHORT,
};

// Text is held as the page's ids for names.
struct report_frame {
    uint32_t names[NAMING_COUNT];
    uint32_t file, line, start_line, module, flags, is_runtime;
};

struct report_code {
    const struct profile *profile;
    struct stack_dict dict;
    struct view views[NAMING_COUNT];
    struct frame_namer namers[NAMING_COUNT];

    // The page gets only the names that it needs. A frame's are neighbours, which compresses well.
    id_list names, name_ids;    // the dictionary's by the page's, and the other way
    struct intern_table frames; // of struct report_frame; the page's ids are one less
    id_list frame_of_name;      // by the plain namer's frames
    struct stack_table stacks;  // of frames
    struct intern_table roots;  // each a list of the page's names, outermost first
    id_list stack_ids, chain;   // by the profile's stack; scratch
};

// Borrows the profile and the view's patterns. The code must not move afterwards.
void report_code_init(struct report_code *code, const struct profile *profile,
                      const struct view *view);
void report_code_deinit(struct report_code *code);

// Each gives the page's id, and adds what is new.
uint32_t report_code_stack(struct report_code *code, uint32_t profile_stack);
uint32_t report_code_root(struct report_code *code, uint32_t labels);

static inline struct str report_code_text(const struct report_code *code, uint32_t name)
{
    return stack_dict_name(&code->dict, code->names.items[name]);
}

static inline size_t report_code_frame_count(const struct report_code *code)
{
    return intern_count(&code->frames) - 1;
}

static inline const struct report_frame *report_code_frame(const struct report_code *code,
                                                           uint32_t frame)
{
    return (const void *)intern_get(&code->frames, frame + 1).ptr;
}

// Puts "names", "emptyStackName", "frames", "stacks" and "roots". Add nothing afterwards.
void report_code_put(struct report_code *code, struct report_data *data);

// Puts "stacks", with the column of their innermost items under `item_key`.
void report_put_stacks(const struct stack_table *stacks, const char *item_key,
                       struct report_data *data);
