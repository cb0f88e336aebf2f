#include "formats/format.h"

#include "base/pipeline.h"
#include "base/setting.h"
#include "formats/common/java.h"
#include "formats/common/process_frames.h"
#include "formats/detect.h"
#include "io/access.h"
#include "profile/expansion.h"
#include "symbols/elf/file.h"
#include "symbols/resolver.h"

extern const struct format format_benchmarks, format_scorch, format_perf_data, format_austin_mojo,
    format_austin, format_pprof, format_pprof_breakdown, format_perf_script, format_folded,
    format_jfr, format_heaptrack, format_callgrind, format_sample, format_jstack, format_gdb,
    format_bpftrace, format_dtrace, format_speedscope, format_firefox, format_jslb, format_csv,
    format_jsonl, format_cpuprofile, format_heapprofile, format_chrome_trace, format_profilecanvas;

// Ties go to the earlier row, so the loosest formats come last.
const struct format *const formats[] = {
    &format_scorch,
    &format_perf_data,
    &format_austin_mojo,
    &format_jfr,
    &format_jslb,
    &format_pprof,
    &format_pprof_breakdown,
    &format_cpuprofile,
    &format_heapprofile,
    &format_chrome_trace,
    &format_profilecanvas,
    &format_speedscope,
    &format_firefox,
    &format_austin,
    &format_heaptrack,
    &format_callgrind,
    &format_sample,
    &format_jstack,
    &format_gdb,
    &format_bpftrace,
    &format_dtrace,
    &format_benchmarks,
    &format_perf_script,
    &format_folded,
    &format_csv,
    &format_jsonl,
    NULL,
};

const struct format *format_named(const char *name)
{
    FORMAT_EACH (format, FOR_READING)
        if (!strcmp((*format)->name, name))
            return *format;
    return NULL;
}

static struct error *read_input(struct input *input, const struct format *format,
                                const struct read_options *options, struct profile *profile,
                                struct context *context)
{
    if (!format)
        TRY(format_detect(input, &format));
    struct str head;
    TRY(input_head(input, &head));
    if (input_is_cut_short(input) && !head.len)
        return error_new("the compressed data is cut short before its first byte");
    TRY(format_check_encoding(head));
    if (!format)
        return format_explain_unknown(input);

    profile->format = format->name;
    profile->if_no_lines = format->if_no_lines;
    profile->limits = context->limits;
    struct stat status;
    if (input_stat(input, &status)) {
        profile->written_ns = file_time_ns(status.st_mtim);
        context->denied_access |= access_denied_by(&status);
    }
    TRY(format->read(input, options, profile, context));
    profile_end_filling(profile);
    TRY(profile_check_size(profile));
    if (!format->resolves_addresses)
        resolve_stored_profile(profile, &options->symbols);
    profile_mark_java_frames(profile);
    profile_mask_process_frames(profile);
    if (input_is_cut_short(input)) {
        profile->is_complete = false;
        warnings_add(&context->warnings, WARNING_LOSS,
                     "the file is cut short; only the samples before the cut were read");
    }
    if (options->event_filter && !format->has_events)
        warnings_add(&context->warnings, WARNING_NOTE,
                     "%s is for perf's events, and does nothing to %s; %s chooses among its values",
                     setting_name(SETTING_EVENT_FILTER), format->name,
                     setting_name(SETTING_METRIC));
    if (profile->samples.dropped_untimed)
        warnings_add(&context->warnings, WARNING_NOTE,
                     "%s leaves out the samples that have no time", setting_name(SETTING_TIME));
    return profile_check_values(profile);
}

struct error *format_read(const struct source *source, const struct format *format,
                          const struct read_options *options, struct profile *profile,
                          struct context *context)
{
    CLEANUP(pipeline_leave_subject) const char *outer = pipeline_enter_subject(source->name);
    (void)outer;
    struct context own = context_fork(context);
    CLEANUP(input_close) struct input input = {0};
    struct error *err = input_open(&input, source, &own);
    if (!err)
        err = read_input(&input, format, options, profile, &own);
    if (input_has_shrunk(&input)) { // which is the cause of any other error
        error_free(err);
        err = error_new(INPUT_HAS_SHRUNK);
    }
    context_join(context, source->name, &own);
    return error_at(source->name, err);
}
