// scorch ab: runs two commands in turn, records both, and compares.

#include <sys/random.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "cli/options/verdict.h"
#include "cli/progress_meter.h"
#include "cli/run_folder.h"
#include "cli/runner.h"
#include "query/normalize.h"
#include "record/clock.h"
#include "record/process/shell.h"
#include "record/sampling/capabilities.h"

enum { DEFAULT_PAIRS = 10, DEFAULT_WARMUPS = 1 };

struct ab_settings {
    struct repeat_options repeat;
    const char *keep;
    struct record_options record;
    struct verdict_settings comparison;
};

struct contender {
    struct shell_command command;
    char *in_shell[SHELL_WORDS];
    struct subject subject;
    char *folder;
    unsigned runs_made; // with warm-ups
    int64_t usual_ns;   // that one takes, with its preparing and recording
};

struct contest {
    const struct ab_settings *settings;
    struct runner runner;
    struct contender contenders[SIDE_COUNT];
    struct buffer aliases;
    struct sides sides; // the whole pairs so far
    bool was_cut_short; // some run was, by --duration
};

static void contest_deinit(struct contest *contest)
{
    runner_close(&contest->runner);
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        shell_command_deinit(&contest->contenders[side].command);
        free(contest->contenders[side].folder);
    }
    buffer_deinit(&contest->aliases);
    sides_deinit(&contest->sides);
}

// Nobody should wait for all the runs only to hear of a mistake on the command line.
static struct error *check_settings(const struct ab_settings *settings,
                                    const struct invocation *invocation)
{
    const word_list *texts = &invocation->arguments.inputs;
    if (texts->len != SIDE_COUNT)
        return error_new("two commands are needed, each in quotes, as in: scorch ab "
                         "'./old input' './new input'");
    VEC_EACH (command, texts)
        if (!str_trim(str_of(*command)).len)
            return error_new("the %s command is empty", side_words[command - texts->items]);
    if (settings->comparison.verdict.has_gate && settings->repeat.runs * SIDE_COUNT < MIN_RUNS)
        return error_new("--fail-above needs --runs 3 or more to decide");
    if (settings->comparison.load.format && !settings->repeat.profiler)
        return error_new("--format is for the files of a --profiler");
    TRY(record_options_check(&settings->record));
    return verdict_settings_check(&settings->comparison, invocation);
}

// A shell's start-up would count as a difference, so both get one or neither does.
static void enter_contenders(struct contest *contest, const char *const *texts)
{
    struct contender *contenders = contest->contenders;
    contest->sides.commands = texts;
    bool needs_shell = false;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        shell_command_parse(&contenders[side].command, texts[side]);
        needs_shell |= shell_command_needs_shell(&contenders[side].command);
    }
    aliases_find(contenders[SIDE_BASE].command.words.items,
                 contenders[SIDE_NEW].command.words.items, &contest->aliases);
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        struct contender *contender = &contenders[side];
        memcpy(contender->in_shell, (char *[]){SHELL_RUNNING(texts[side])},
               sizeof contender->in_shell);
        contender->subject.text = texts[side];
        contender->subject.request = (struct record_request){
            .options = &contest->settings->record,
            .program = needs_shell ? contender->in_shell : contender->command.words.items,
            .symbols = contest->settings->comparison.load.read.symbols,
            .is_interleaved = true,
            .aliases = buffer_c_str(&contest->aliases),
        };
    }
}

static struct error *open_folders(struct contest *contest, struct warnings *warnings)
{
    const char *keep = contest->settings->keep;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        char **folder = &contest->contenders[side].folder;
        *folder = memory_printf("%s/%s", keep ? keep : contest->runner.scratch, side_words[side]);
        TRY(run_folder_open(*folder, warnings));
    }
    return NULL;
}

// Whether one is slower can be told even where nothing may be sampled.
static void choose_recorder(struct ab_settings *settings, struct warnings *warnings)
{
    if (settings->repeat.profiler) {
        warnings_add(warnings, WARNING_NOTE,
                     "wall time, CPU time and peak memory include the profiler's own");
        return;
    }
    int refusal = capability_try(CAN_SAMPLE);
    if (!refusal || !(record_options_choice(&settings->record) & COLLECT_STACKS))
        return;
    settings->record.skipped |= COLLECT_STACKS;
    AUTO_FREE char *remedy = capability_remedy(CAN_SAMPLE, refusal);
    warnings_add(warnings, WARNING_LOSS,
                 "this user may not record stacks, so runs are only timed; to see where a change "
                 "is: %s",
                 remedy);
}

// 0 until something has run. A command that has yet to run is taken to be like the other.
static int64_t time_left_ns(const struct contest *contest)
{
    const struct repeat_options *repeat = &contest->settings->repeat;
    double left_ns = 0;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        const struct contender *own = &contest->contenders[side];
        int64_t each_ns = own->runs_made ? own->usual_ns : contest->contenders[!side].usual_ns;
        left_ns += (double)each_ns * (repeat->warmups + repeat->runs - own->runs_made);
    }
    return (int64_t)MIN(left_ns, (double)(INT64_MAX / 2));
}

static void show_progress(const struct contest *contest, enum side side)
{
    const struct repeat_options *repeat = &contest->settings->repeat;
    if (contest->runner.invocation->common.is_quiet)
        return;
    unsigned number = contest->contenders[side].runs_made + 1;
    bool is_warmup = number <= repeat->warmups;
    AUTO_FREE char *step =
        memory_printf("%s %u of %u, running %s", is_warmup ? "warm-up" : "pair",
                      is_warmup ? number : number - repeat->warmups,
                      is_warmup ? repeat->warmups : repeat->runs, side_words[side]);
    progress_show_step(step, time_left_ns(contest));
}

static struct error *run_side(struct contest *contest, enum side side, const char *path)
{
    struct contender *contender = &contest->contenders[side];
    show_progress(contest, side);
    int64_t start_ns = clock_now_ns();
    contender->subject.request.is_later_run =
        contender->runs_made != contest->settings->repeat.warmups;
    TRY(runner_record(&contest->runner, &contender->subject, path));
    int64_t taken_ns = clock_now_ns() - start_ns;
    contest->was_cut_short |= path && contest->runner.outcome.ran_out_of_time;
    // The first run is often much the slowest.
    contender->usual_ns =
        contender->runs_made++ < 2 ? taken_ns : (3 * contender->usual_ns + taken_ns) / 4;
    return NULL;
}

// Half a pair is thrown away.
static struct error *run_pair(struct contest *contest, enum side first, unsigned number)
{
    struct error *err = NULL;
    bool is_whole = true;
    for (enum side turn = 0; turn < SIDE_COUNT; turn++) {
        enum side side = turn ? !first : first;
        char *path = run_folder_path(contest->contenders[side].folder, number);
        VEC_PUSH(&contest->sides.paths[side].list, path);
        if (is_whole)
            err = run_side(contest, side, path);
        is_whole = !err && !runner_is_interrupted(&contest->runner);
    }
    for (enum side side = SIDE_BASE; side < SIDE_COUNT && !is_whole; side++) {
        struct path_list *paths = &contest->sides.paths[side];
        AUTO_FREE char *path = paths->list.items[--paths->list.len];
        unlink(path);
    }
    return err;
}

static unsigned random_below(unsigned limit)
{
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits)
        bits = (uint64_t)clock_now_ns();
    return (unsigned)(bits % limit);
}

// Each command goes first in half of the pairs, so that any gain from going second cancels.
static struct error *run_all(struct contest *contest)
{
    const struct repeat_options *repeat = &contest->settings->repeat;
    struct runner *runner = &contest->runner;
    for (unsigned i = 0; i < repeat->warmups * SIDE_COUNT && !runner_is_interrupted(runner); i++)
        TRY(run_side(contest, i % SIDE_COUNT, NULL));
    unsigned base_leads = (repeat->runs + random_below(2)) / 2;
    for (unsigned done = 0; done < repeat->runs && !runner_is_interrupted(runner); done++) {
        bool is_base_first = random_below(repeat->runs - done) < base_leads;
        base_leads -= is_base_first;
        TRY(run_pair(contest, is_base_first ? SIDE_BASE : SIDE_NEW, done + 1));
    }
    return NULL;
}

static struct error *count_pairs(const struct contest *contest, struct warnings *warnings)
{
    size_t pairs = contest->sides.paths[SIDE_BASE].list.len;
    if (!pairs)
        return error_new("interrupted before the first pair of runs was done");
    if (pairs < contest->settings->repeat.runs)
        warnings_add(warnings, WARNING_LOSS,
                     "interrupted: comparing %zu pair%s of the %u asked for", pairs,
                     number_plural(pairs), contest->settings->repeat.runs);
    return NULL;
}

static struct error *ab_run(void *untyped, struct invocation *invocation)
{
    struct ab_settings *settings = untyped;
    TRY(check_settings(settings, invocation));
    CLEANUP(contest_deinit)
    struct contest contest = {settings,
                              {&settings->repeat, invocation, settings->comparison.load.format}};
    settings->comparison.load.format = NULL; // every run is stored as .scorch
    enter_contenders(&contest, invocation->arguments.inputs.items);
    TRY(runner_open(&contest.runner, &settings->record));
    TRY(runner_hide_output(&contest.runner));
    choose_recorder(settings, &invocation->context.warnings);
    TRY(open_folders(&contest, &invocation->context.warnings));
    TRY(invocation_check_output(invocation)); // which may be in the folder of --keep
    TRY(invocation_report(invocation));

    struct error *err = run_all(&contest);
    if (!invocation->common.is_quiet)
        progress_erase();
    runner_show_failure(&contest.runner);
    TRY(err);
    TRY(count_pairs(&contest, &invocation->context.warnings));
    if (contest.was_cut_short && !settings->comparison.verdict.compare.is_normalized)
        warnings_add(&invocation->context.warnings, WARNING_DOUBT,
                     "--duration ended runs before their work was done, so totals can't say which "
                     "command is slower; --normalize compares shares");
    return verdict_deliver(&settings->comparison, &contest.sides, invocation);
}

static void ab_init(void *untyped)
{
    struct ab_settings *settings = untyped;
    settings->repeat.runs = DEFAULT_PAIRS;
    settings->repeat.warmups = DEFAULT_WARMUPS;
}

#define FIELD(name) offsetof(struct ab_settings, name)

static const struct option_spec own_options[] = {
    {"keep", "DIR", option_set_path, FIELD(keep), "keep the recordings in DIR/base and DIR/new"},
    {0},
};

static const struct option_group own_group = {"Options", own_options, ab_init};

const struct command command_ab = {
    .name = "ab",
    .summary = "run two commands in turn: is the new one slower, and where?",
    .usage = "[OPTION...] 'BASE COMMAND' 'NEW COMMAND'",
    .description =
        "Warms each command up once, records 10 pairs of runs in random order, and says whether "
        "the second command is slower or faster than the first, and in which functions. The "
        "commands are read as by a shell; their output is shown only if they fail. Ctrl-C reports "
        "on the pairs so far. With -o FILE.svg it also draws a flame graph of the changes, "
        "and with -o FILE.html it writes a report.",
    .examples = "scorch ab './old input.txt' './new input.txt'\n"
                "scorch ab --wall --runs 20 --keep runs -o changes.svg ./old ./new\n"
                "scorch ab --markdown --fail-above 2 main/bench branch/bench\n"
                "scorch ab --profiler 'austin -o {out} {cmd}' 'python3 old.py' 'python3 new.py'\n",
    .settings_size = sizeof(struct ab_settings),
    .options = (const struct option_use[]){{&own_group, 0},
                                           {&repeat_option_group, FIELD(repeat)},
                                           {&record_option_group, FIELD(record)},
                                           VERDICT_OPTION_USES(FIELD(comparison)),
                                           {0}},
    .run = ab_run,
};
