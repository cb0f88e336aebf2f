#include "cli/report_file.h"

// The bundle of web/, which the build embeds.
extern const char report_page[];

// An event takes about 8 bytes of the page.
enum { DEFAULT_MAX_EVENTS = 1000000 };

static void report_options_init(void *settings)
{
    ((struct report_options *)settings)->max_events = DEFAULT_MAX_EVENTS;
}

#define FIELD(name) offsetof(struct report_options, name)

static const struct option_spec report_options[] = {
    {"no-source", NULL, option_set_flag, FIELD(omits_source),
     "leave out the source code of the hot functions"},
    {"max-events", "N", option_set_positive, FIELD(max_events),
     "sum events into buckets of time if there are more than N (default 1000000)"},
    {0},
};

const struct option_group report_option_group = {"The HTML report", report_options,
                                                 report_options_init};

void report_file_start(struct report_file *report, const struct path_list *paths, size_t side_count)
{
    report->side_count = side_count;
    for (size_t side = 0; side < side_count; side++) {
        struct report_input *report_input = &report->sides[side];
        *report_input =
            (struct report_input){&report->load->view, report->load->metric,
                                  .side = (enum side)side, .conditions = &report->conditions};
        for (size_t i = 0; i < paths[side].list.len; i++)
            VEC_PUSH(&report_input->inputs, str_of(paths_name(&paths[side], i)));
        report_input_start(report_input);
    }
}

void report_file_deinit(struct report_file *report)
{
    for (size_t side = 0; side < report->side_count; side++)
        report_input_deinit(&report->sides[side]);
    conditions_deinit(&report->conditions);
}

struct error *report_file_write(struct report_file *report, const struct verdict *verdict,
                                struct invocation *invocation)
{
    struct report contents = {
        .page = report_page,
        .version = SCORCH_VERSION,
        .options = report->options,
        .symbols = &report->load->read.symbols,
        .sides = report->sides,
        .side_count = report->side_count,
        .verdict = verdict,
    };
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, "report.html", &output));
    report_write(&contents, &output, &invocation->context.warnings);
    return output_commit(&output);
}
