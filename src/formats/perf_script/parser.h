// Turns `perf script` text into samples, a line at a time. All that the text means is decided
// here; reader.c only spares this the lines and stacks that it has seen before.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "formats/common/lines.h"
#include "formats/perf_script/layout.h"
#include "perf/event_metrics.h"
#include "symbols/inliner.h"
#include "text/scan.h"

struct open_sample {
    bool is_open;
    bool frame_is_from_header; // it gives way if a call graph follows
    struct event_columns event;
    uint32_t labels;
    int64_t time_ns, period;
    id_list locations; // leaf first
    uint32_t callers;  // a stack that lies under them
};

struct parser {
    struct profile *profile;
    struct event_metrics events;
    struct inliner *inliner; // borrowed; NULL unless inlined functions are to be looked up
    struct layout layout;
    struct open_sample sample;
    uint32_t comm_key, pid_key, tid_key, cpu_key;
    struct text_cache labels_by_thread; // by the text before a header's time

    uint64_t line_number;
    uint64_t other_lines; // that were neither a frame nor its source line
    uint64_t line_of_last_bare_frame;
    uint64_t sample_count, samples_without_call_graph, samples_lost;
    struct skipped_lines skipped;
};

void parser_init(struct parser *parser, struct profile *profile, const char *event_filter);
void parser_deinit(struct parser *parser);

// Takes the next line. Frames are looked up in `locations`, and added to it.
void parser_add_line(struct parser *parser, struct str text, struct text_cache *locations);

// Stands for the next line, if that is known to be the frame at `location`. A sample must be open.
static inline void parser_add_frame(struct parser *parser, uint32_t location)
{
    struct open_sample *sample = &parser->sample;
    if (UNLIKELY(sample->frame_is_from_header)) {
        sample->frame_is_from_header = false;
        sample->locations.len = 0;
    }
    VEC_PUSH(&sample->locations, location);
}

// Moves the open sample's locations from index `first` on into its `callers`, and returns those.
uint32_t parser_gather_callers(struct parser *parser, size_t first);

// Ends the input, and tells of what was odd in it.
MUST_CHECK struct error *parser_finish(struct parser *parser, bool is_cut_short, bool ends_mid_line,
                                       struct warnings *warnings);
