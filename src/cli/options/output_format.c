#include "cli/options/output_format.h"

#include "formats/pprof/pprof.h"
#include "io/access.h"
#include "render/text/folded.h"

static const char *written_format_name(size_t row)
{
    FORMAT_EACH (format, FOR_WRITING)
        if (!row--)
            return (*format)->name;
    return NULL;
}

static struct error *set_format(const struct option_spec *spec, void *field, const char *text)
{
    FORMAT_EACH (format, FOR_WRITING) {
        if (!strcmp((*format)->name, text)) {
            ((struct output_format *)field)->format = *format;
            return NULL;
        }
    }
    CLEANUP(buffer_deinit) struct buffer names = {0};
    option_print_choices(spec, ", ", &names);
    return error_new("'%s' is not one of the formats that scorch writes: %s", text,
                     buffer_c_str(&names));
}

static struct error *set_variant(const struct option_spec *spec, void *field, const char *text)
{
    struct output_format *output_format = field;
    output_format->pprof_option = spec->name;
    output_format->has_variant = true;
    return option_set_word(spec, &output_format->write.variant, text);
}

static struct error *set_compression(const struct option_spec *spec, void *field, const char *text)
{
    struct output_format *output_format = field;
    output_format->pprof_option = spec->name;
    return option_set_word(spec, &output_format->write.compression, text);
}

static struct error *set_kept_labels(const struct option_spec *spec, void *field, const char *text)
{
    struct output_format *output_format = field;
    output_format->pprof_option = spec->name;
    return option_set_text(spec, &output_format->write.kept_labels, text);
}

static const struct option_spec output_format_options[] = {
    {"to", "FORMAT", set_format, 0,
     "whatever the output is called, write one of:", .row_name = written_format_name},
    {"variant", "KIND", set_variant, 0,
     "how pprof keeps single events: plain (summed; default), label or breakdown",
     .words = pprof_variant_words},
    {"compress", "METHOD", set_compression, 0, "how pprof is packed: gzip (default), zstd or none",
     .words = compression_words},
    {"keep-labels", "KEY,...", set_kept_labels, 0,
     "labels that plain pprof keeps as it sums events, beside those of threads; or all"},
    {0},
};

const struct option_group output_format_option_group = {"The output's format",
                                                        output_format_options};

static struct error *format_by_extension(const char *path, const struct format **found)
{
    CLEANUP(buffer_deinit) struct buffer known = {0};
    FORMAT_EACH (format, FOR_WRITING) {
        for (struct str rest = str_of((*format)->extensions ?: ""); rest.len;) {
            buffer_add_text(&known, known.len ? ", " : "");
            size_t start = known.len;
            buffer_add(&known, str_take_word(&rest));
            *found = *format;
            if (path && str_ends_with(str_of(path), buffer_c_str(&known) + start))
                return NULL;
        }
    }
    if (!path || !strcmp(path, "-"))
        return error_new("give -o with a name that ends in %s, or give --to FORMAT",
                         buffer_c_str(&known));
    return error_new("%s: the name doesn't say the format; end it in %s, or give --to", path,
                     buffer_c_str(&known));
}

bool output_format_is_named_by(const char *path)
{
    const struct format *format;
    struct error *err = format_by_extension(path, &format);
    bool is_named = !err;
    error_free(err);
    return is_named;
}

struct error *output_format_choose(struct output_format *output_format, const char *path)
{
    if (!output_format->format)
        TRY(format_by_extension(path, &output_format->format));
    const char *name = output_format->format->name;
    if (output_format->format->is_breakdown) {
        if (output_format->has_variant && output_format->write.variant != VARIANT_BREAKDOWN)
            return error_new("--to %s doesn't go with --variant %s", name,
                             pprof_variant_words[output_format->write.variant]);
        output_format->write.variant = VARIANT_BREAKDOWN;
    } else if (output_format->pprof_option && !output_format->format->has_variants) {
        return error_new("--%s is for pprof, but the output is %s", output_format->pprof_option,
                         name);
    }
    return NULL;
}

bool output_format_is_folded(const struct output_format *output_format)
{
    return !output_format->format->write;
}

struct error *output_format_write(const struct output_format *output_format,
                                  const struct profile *profile, struct invocation *invocation)
{
    if (!output_format->format->names_frames && profile_has_kernel_addresses(profile))
        invocation->context.denied_access |= ACCESS_OF_OTHERS;
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_profile(invocation, output_format->format, &output));
    if (output.is_terminal)
        return error_new("%s is not for a terminal; give -o FILE", output_format->format->name);
    if (profile_has_estimated_stacks(profile))
        warnings_add(&invocation->context.warnings, WARNING_NOTE, ESTIMATED_STACKS_NOTE);
    TRY(output_format->format->write(profile, &output_format->write, &output,
                                     &invocation->context));
    TRY(invocation_report(invocation)); // --strict must stop it before the file is replaced
    return output_commit(&output);
}

struct error *output_format_write_folded(const struct stack_dict *dict, const struct vector *vector,
                                         const struct vector *before, enum sort_order sort,
                                         struct invocation *invocation)
{
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_profile(invocation, format_named("folded"), &output));
    folded_write(dict, vector, &(struct folded_options){sort, before}, &output,
                 &invocation->context);
    return output_commit(&output);
}
