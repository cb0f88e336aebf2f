#include "record/recording_facts.h"

#include "record/recording_file.h"

static void note_command(struct run *run, char *const *program)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};
    for (char *const *word = program; *word; word++)
        buffer_printf(&line, "%s%s", word == program ? "" : " ", *word);
    run_set_text_fact(run, STR(FACT_COMMAND), buffer_str(&line));
}

void run_note_request(struct run *run, const struct record_request *request)
{
    if (target_is_command(&request->target))
        note_command(run, request->program);
    if (request->is_interleaved)
        run_set_number_fact(run, STR(FACT_INTERLEAVED), 1, STR(UNIT_COUNT));
    if (request->aliases && *request->aliases)
        run_set_text_fact(run, STR(FACT_ALIASES), str_of(request->aliases));
}

void run_note_resources(struct run *run, const struct child_ending *ending)
{
    run_set_number_fact(run, STR(FACT_EXIT_STATUS), ending->status, STR(UNIT_COUNT));
    run_set_number_fact(run, STR(FACT_WALL_TIME), ending->wall_ns, STR(UNIT_NANOSECONDS));
    run_set_number_fact(run, STR(FACT_CPU_TIME), ending->cpu_ns, STR(UNIT_NANOSECONDS));
    run_set_number_fact(run, STR(FACT_PEAK_MEMORY), ending->peak_bytes, STR(UNIT_BYTES));
}

// Another profiler has a clock of its own, so its start is taken to be that of the first tick.
static void adopt_system(struct run *run, struct system *system)
{
    if (!system->readings.ticks.len)
        return;
    int64_t first_ns = system->readings.ticks.items[0].tick.time_ns;
    if (run->samples.start_ns == NO_TIME)
        run->samples.start_ns = first_ns;
    int64_t shift_ns = run->samples.start_ns - first_ns;
    VEC_EACH (logged, &system->readings.ticks)
        logged->tick.time_ns += shift_ns;
    VEC_EACH (entry, &system->log)
        entry->time_ns += shift_ns;
    system_deinit(&run->system);
    run->system = *system;
    *system = (struct system){0};
}

struct error *recording_adopt(const struct record_request *request, struct run *run,
                              const struct child_ending *ending)
{
    run_note_request(run, request);
    run_note_resources(run, ending);
    adopt_system(run, request->system);
    CLEANUP(recording_file_deinit) struct recording_file file = {0};
    TRY(recording_file_open(&file, request->path));
    TRY(recording_file_take(&file, run));
    return recording_file_end(&file);
}
