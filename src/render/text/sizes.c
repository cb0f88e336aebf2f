#include "render/text/sizes.h"

#include "formats/pprof/pprof.h"
#include "render/text/amount.h"
#include "render/text/table.h"
#include "text/csv.h"

static const enum compression compressions[] = {COMPRESS_NONE, COMPRESS_GZIP, COMPRESS_ZSTD};

void sizes_write_csv(const struct measured_file *files, size_t count, struct output *output)
{
    struct buffer *out = &output->buffer;
    buffer_add_text(out, "filename,compression,plain,label,breakdown,scorch\n");
    for (const struct measured_file *file = files; file < files + count; file++) {
        for (size_t i = 0; i < COUNT_OF(compressions); i++) {
            csv_add_text(out, str_base_name(str_of(file->name)));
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

static void print_table(const struct measured_file *file, bool has_colour, struct output *output)
{
    struct buffer *out = &output->buffer;
    styled_print(out, str_of(file->name), STYLE_BOLD, has_colour);
    buffer_add_text(out, ": bytes, for ");
    amount_print_integer(out, (int64_t)file->events, UNIT_COUNT);
    buffer_add_text(out, file->events == 1 ? " event\n" : " events\n");

    CLEANUP(table_deinit) struct table table = table_of("lrrrrrrrr", has_colour);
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

void sizes_write_text(const struct measured_file *files, size_t count, bool has_colour,
                      struct output *output)
{
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(&output->buffer, i ? "\n" : "");
        print_table(&files[i], has_colour, output);
    }
}
