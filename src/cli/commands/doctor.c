// scorch doctor: says what this user can record here, and what would allow more.

#include <unistd.h>

#include "base/memory.h"
#include "cli/commands/command.h"
#include "record/sampling/capabilities.h"
#include "render/text/capabilities.h"

struct doctor_settings {
    bool wants_json;
};

static const struct check {
    const char *key, *what;
    enum capability capability;
    bool needs_kernel_names;
} checks[] = {
    {"programs", "your own programs, with whole stacks", CAN_SAMPLE},
    {"waiting_time", "where threads wait 10 ms or more (--wall)", CAN_SAMPLE},
    {"kernel", "time in the kernel", CAN_SAMPLE_KERNEL},
    {"waiting_stacks", "where they wait more briefly", CAN_SAMPLE_KERNEL},
    {"kernel_names", "the kernel's names", CAN_SAMPLE_KERNEL, true},
    {"machine", "the whole machine (-a)", CAN_SAMPLE_MACHINE},
    {"hardware_events", "hardware events (-e cycles)", CAN_COUNT_CYCLES},
};

// Returns NULL if nothing stands in the way, and else a new string.
static char *find_remedy(const struct check *check)
{
    if (check->needs_kernel_names)
        return kernel_names_remedy();
    int refusal = capability_try(check->capability);
    return refusal ? capability_remedy(check->capability, refusal) : NULL;
}

static struct error *doctor_run(void *settings, struct invocation *invocation)
{
    if (invocation->arguments.inputs.len)
        return error_new("doctor takes no files; 'scorch info %s' checks a profile",
                         invocation->arguments.inputs.items[0]);
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    CLEANUP(capability_report_deinit) struct capability_report report = {0};
    report.sudo_helps = geteuid() != 0 && !is_in_container();
    report.has_paranoia = read_paranoia(&report.paranoia);
    for (const struct check *check = checks; check < checks + COUNT_OF(checks); check++)
        VEC_PUSH(&report.rows, {check->key, check->what, find_remedy(check)});
    if (((struct doctor_settings *)settings)->wants_json)
        capability_report_write_json(&report, &output);
    else
        capability_report_write_text(&report, output_use_colour(&output), &output);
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
