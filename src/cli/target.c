#include "cli/target.h"

#include "formats/pprof/write.h"
#include "render/folded.h"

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
            ((struct target *)field)->format = *format;
            return NULL;
        }
    }
    CLEANUP(buffer_deinit) struct buffer names = {0};
    option_print_choices(spec, ", ", &names);
    return error_new(ERROR_USAGE, "'%s' is not one of the formats that scorch writes: %s", text,
                     buffer_c_str(&names));
}

static struct error *set_variant(const struct option_spec *spec, void *field, const char *text)
{
    struct target *target = field;
    target->pprof_option = spec->name;
    target->has_variant = true;
    return option_set_word(spec, &target->write.variant, text);
}

static struct error *set_compression(const struct option_spec *spec, void *field, const char *text)
{
    struct target *target = field;
    target->pprof_option = spec->name;
    return option_set_word(spec, &target->write.compression, text);
}

static struct error *set_kept_labels(const struct option_spec *spec, void *field, const char *text)
{
    struct target *target = field;
    target->pprof_option = spec->name;
    return option_set_text(spec, &target->write.kept_labels, text);
}

static const struct option_spec target_options[] = {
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

const struct option_group target_option_group = {"The output's format", target_options};

static struct error *format_by_ending(const char *path, const struct format **found)
{
    CLEANUP(buffer_deinit) struct buffer known = {0};
    FORMAT_EACH (format, FOR_WRITING) {
        for (struct str rest = str_of((*format)->endings ? (*format)->endings : ""); rest.len;) {
            buffer_add_text(&known, known.len ? ", " : "");
            size_t start = known.len;
            buffer_add(&known, str_take_word(&rest));
            *found = *format;
            if (path && str_ends_with(str_of(path), buffer_c_str(&known) + start))
                return NULL;
        }
    }
    if (!path || !strcmp(path, "-"))
        return error_new(ERROR_USAGE, "give -o with a name that ends in %s, or give --to FORMAT",
                         buffer_c_str(&known));
    return error_new(ERROR_USAGE, "%s: the name doesn't say the format; end it in %s, or give --to",
                     path, buffer_c_str(&known));
}

bool target_is_named_by(const char *path)
{
    const struct format *format;
    struct error *err = format_by_ending(path, &format);
    bool is_named = !err;
    error_free(err);
    return is_named;
}

struct error *target_choose(struct target *target, const char *path)
{
    if (!target->format)
        TRY(format_by_ending(path, &target->format));
    const char *name = target->format->name;
    if (!strcmp(name, "pprof-breakdown")) {
        if (target->has_variant && target->write.variant != VARIANT_BREAKDOWN)
            return error_new(ERROR_USAGE, "--to pprof-breakdown doesn't go with --variant %s",
                             pprof_variant_words[target->write.variant]);
        target->write.variant = VARIANT_BREAKDOWN;
    } else if (target->pprof_option && strcmp(name, "pprof") != 0) {
        return error_new(ERROR_USAGE, "--%s is for pprof, but the output is %s",
                         target->pprof_option, name);
    }
    return NULL;
}

bool target_is_folded(const struct target *target)
{
    return !target->format->write;
}

struct error *target_write(const struct target *target, const struct run *run,
                           struct invocation *invocation)
{
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    if (output.is_terminal)
        return error_new(ERROR_USAGE, "%s is not for a terminal; give -o FILE",
                         target->format->name);
    if (run_has_estimated_stacks(run))
        warnings_add(&invocation->warnings, WARNING_NOTE, SPACE_ESTIMATE_NOTE);
    TRY(target->format->write(run, &target->write, &output, &invocation->warnings));
    TRY(invocation_report(invocation)); // --strict must stop it before the file is replaced
    return output_commit(&output);
}

struct error *target_write_folded(const struct space *space, const struct vector *vector,
                                  const struct vector *before, enum sort_order sort,
                                  struct invocation *invocation)
{
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    folded_write(space, vector, &(struct folded_options){sort, invocation->common.threads, before},
                 &output);
    return output_commit(&output);
}
