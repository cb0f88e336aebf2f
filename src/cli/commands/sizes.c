// scorch sizes: tabulates what each way of storing a profile costs.

#include "formats/sizes.h"
#include "cli/load_merged.h"
#include "formats/pprof/pprof.h"
#include "render/text/amount.h"
#include "render/text/table.h"
#include "text/csv.h"

struct sizes_settings {
    struct load_options load;
    bool wants_csv;
};

struct measured_file {
    const char *path;
    uint64_t events;
    struct storage_sizes sizes;
};

typedef VEC(struct measured_file) file_list;

static const enum compression compressions[] = {COMPRESS_NONE, COMPRESS_GZIP, COMPRESS_ZSTD};

static void file_list_deinit(file_list *files)
{
    VEC_FREE(files);
}

static struct error *measure_file(struct invocation *invocation, const struct load_options *options,
                                  char *path, struct measured_file *file)
{
    struct path_list alone = {{&path, 1, 1}};
    CLEANUP(merger_deinit) struct merger merger = {0};
    TRY(load_merged(invocation, options, &alone, FILTER_AS_IS, &merger));
    *file = (struct measured_file){source_of_path(path).name, merger.profile.samples.event_count};
    if (!file->events)
        warnings_add(
            &invocation->context.warnings, WARNING_NOTE,
            "%s: no sample has a time, so there are no events for the variants to differ in",
            file->path);
    return error_at(file->path,
                    storage_sizes_measure(&merger.profile, &invocation->context, &file->sizes));
}

static void print_csv(const file_list *files, struct buffer *out)
{
    buffer_add_text(out, "filename,compression,plain,label,breakdown,scorch\n");
    VEC_EACH (file, files) {
        for (size_t i = 0; i < COUNT_OF(compressions); i++) {
            csv_add_text(out, str_base_name(str_of(file->path)));
            buffer_printf(out, ",%s", compression_words[compressions[i]]);
            for (unsigned variant = 0; variant < VARIANT_COUNT; variant++)
                buffer_printf(out, ",%zu", file->sizes.pprof[variant][compressions[i]]);
            buffer_printf(out, ",%zu\n", file->sizes.scorch);
        }
    }
}

static void add_size(struct table *table, size_t size, uint64_t events, enum text_style style)
{
    amount_print_integer(table_cell(table, style), (int64_t)size, UNIT_COUNT);
    struct buffer *each = table_cell(table, STYLE_DIM);
    if (events)
        buffer_printf(each, "%.1f", (double)size / (double)events);
    else
        buffer_add_char(each, '-');
}

static void print_table(const struct measured_file *file, struct output *output)
{
    struct buffer *out = &output->buffer;
    bool has_colour = output_use_colour(output);
    styled_print(out, str_of(file->path), STYLE_BOLD, has_colour);
    buffer_add_text(out, ": bytes, for ");
    amount_print_integer(out, (int64_t)file->events, UNIT_COUNT);
    buffer_add_text(out, file->events == 1 ? " event\n" : " events\n");

    CLEANUP(table_deinit) struct table table = {.alignment = "lrrrrrrrr", .has_colour = has_colour};
    table_add_headings(&table,
                       (const char *const[]){"compression", "plain", "/event", "label", "/event",
                                             "breakdown", "/event", "scorch", "/event"});
    for (size_t i = 0; i < COUNT_OF(compressions); i++) {
        buffer_add_text(table_cell(&table, STYLE_PLAIN), compression_words[compressions[i]]);
        for (unsigned variant = 0; variant < VARIANT_COUNT; variant++)
            add_size(&table, file->sizes.pprof[variant][compressions[i]], file->events,
                     STYLE_PLAIN);
        add_size(&table, file->sizes.scorch, file->events, STYLE_BOLD);
    }
    table_write(&table, output);
}

static struct error *sizes_run(void *arg, struct invocation *invocation)
{
    struct sizes_settings *settings = arg;
    const struct view *view = &settings->load.view;
    if (view->by != BY_FUNCTION || view->names != NAMES_SHORT || view->merge_threads ||
        settings->load.has_sort)
        warnings_add(&invocation->context.warnings, WARNING_NOTE,
                     "these formats store frames as they are, whatever --by, --names, "
                     "--merge-threads and --sort say");
    settings->load.lists_stacks = true;
    CLEANUP(paths_deinit) struct path_list paths = {0};
    TRY(paths_expand(&paths, &invocation->arguments.inputs, settings->load.format,
                     &invocation->context.warnings));
    CLEANUP(file_list_deinit) file_list files = {0};
    VEC_RESIZE(&files, paths.list.len, 0);
    for (size_t i = 0; i < files.len; i++)
        TRY(measure_file(invocation, &settings->load, paths.list.items[i], &files.items[i]));

    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    if (settings->wants_csv)
        print_csv(&files, &output.buffer);
    for (size_t i = 0; !settings->wants_csv && i < files.len; i++) {
        buffer_add_text(&output.buffer, i ? "\n" : "");
        print_table(&files.items[i], &output);
    }
    return output_commit(&output);
}

#define FIELD(name) offsetof(struct sizes_settings, name)

static const struct option_spec sizes_options[] = {
    {"csv", NULL, option_set_flag, FIELD(wants_csv),
     "print comma-separated values: a row for each file and compression"},
    {0},
};

static const struct option_group sizes_option_group = {"Options", sizes_options};

const struct command command_sizes = {
    .name = "sizes",
    .summary = "tabulate what each way of storing a profile costs",
    .usage = "[OPTION...] [FILE...]",
    .description = "Writes each input, in memory, as the three variants of pprof under each "
                   "compression and as .scorch, and prints the sizes. plain sums the events; "
                   "label, breakdown and scorch keep the time and labels of each. .scorch packs "
                   "itself, so its size is the same in every row.",
    .examples = "scorch sizes run.scorch\n"
                "scorch sizes --csv profiles/ > sizes.csv\n",
    .settings_size = sizeof(struct sizes_settings),
    .options = (const struct option_use[]){{&sizes_option_group, 0},
                                           STACKLESS_OPTION_USES(FIELD(load)),
                                           {0}},
    .run = sizes_run,
};
