// scorch doctor: says what this user can record here, and what would allow more.

#include <inttypes.h>

#include "base/memory.h"
#include "cli/commands/command.h"
#include "record/process/proc.h"
#include "record/sampling/capabilities.h"
#include "render/text/table.h"
#include "json/writer.h"

struct doctor_settings {
    bool wants_json;
};

static const struct check {
    const char *key, *what;
    enum capability capability;
    bool needs_kernel_names;
} checks[] = {
    {"programs", "your own programs, with whole stacks", CAN_SAMPLE},
    {"waiting_time", "how long threads wait (--wall)", CAN_SAMPLE},
    {"kernel", "time in the kernel", CAN_SAMPLE_KERNEL},
    {"waiting_stacks", "where threads wait (--wall)", CAN_SAMPLE_KERNEL},
    {"kernel_names", "the kernel's names, and kinds of wait", CAN_SAMPLE_KERNEL, true},
    {"machine", "the whole machine (-a)", CAN_SAMPLE_MACHINE},
    {"hardware_events", "hardware events (-e cycles)", CAN_COUNT_CYCLES},
};

// Returns NULL if nothing stands in the way, and else a new string.
static char *find_remedy(const struct check *check)
{
    int refusal = capability_try(check->capability);
    int64_t restriction = 0;
    if (check->needs_kernel_names && !can_name_kernel() &&
        proc_read_number("/proc/sys/kernel/kptr_restrict", &restriction) &&
        (restriction || !refusal))
        return memory_printf("sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1");
    return refusal ? capability_remedy(check->capability, refusal) : NULL;
}

static void write_json(struct output *output)
{
    struct json_writer json = {&output->buffer};
    json_begin_object(&json, NULL);
    for (const struct check *check = checks; check < checks + COUNT_OF(checks); check++) {
        AUTO_FREE char *remedy = find_remedy(check);
        json_begin_object(&json, check->key);
        json_put_bool(&json, "allowed", !remedy);
        if (remedy)
            json_put_text(&json, "remedy", remedy);
        json_end_object(&json);
    }
    json_end_object(&json);
}

static void write_text(struct output *output)
{
    CLEANUP(table_deinit) struct table table = table_of("lll", output_use_colour(output));
    table_add_headings(&table, (const char *const[]){"this user can record", "", "to allow it"});
    for (const struct check *check = checks; check < checks + COUNT_OF(checks); check++) {
        AUTO_FREE char *remedy = find_remedy(check);
        buffer_add_text(table_cell(&table, STYLE_PLAIN), check->what);
        buffer_add_text(table_cell(&table, remedy ? STYLE_BAD : STYLE_GOOD), remedy ? "no" : "yes");
        buffer_add_text(table_cell(&table, STYLE_PLAIN), remedy ? remedy : "");
    }
    table_write(&table, output);
    int64_t paranoia;
    if (proc_read_number("/proc/sys/kernel/perf_event_paranoid", &paranoia))
        buffer_printf(&output->buffer,
                      "\nkernel.perf_event_paranoid is %" PRId64
                      ". Lowering it affects every user, "
                      "until the next boot.\nRunning scorch with sudo needs no setting.\n",
                      paranoia);
}

static struct error *doctor_run(void *settings, struct invocation *invocation)
{
    if (invocation->arguments.inputs.len)
        return error_new("doctor takes no files; 'scorch info %s' checks a profile",
                         invocation->arguments.inputs.items[0]);
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    (((struct doctor_settings *)settings)->wants_json ? write_json : write_text)(&output);
    return output_commit(&output);
}

static const struct option_spec doctor_options[] = {
    {"json", NULL, option_set_flag, offsetof(struct doctor_settings, wants_json),
     "print one JSON object"},
    {0},
};

static const struct option_group doctor_group = {"Options", doctor_options};

const struct command command_doctor = {
    .name = "doctor",
    .summary = "say what this user can record, and how to get the rest",
    .usage = "[OPTION...]",
    .description = "Asks the kernel for each kind of recording in turn. For one that is refused it "
                   "gives the command that would allow it. It changes nothing.",
    .examples = "scorch doctor\n"
                "sudo scorch doctor --json\n",
    .settings_size = sizeof(struct doctor_settings),
    .options = (const struct option_use[]){{&doctor_group, 0}, {0}},
    .run = doctor_run,
};
