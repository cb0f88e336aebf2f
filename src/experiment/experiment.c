#include "experiment/experiment.h"

#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/setting.h"
#include "experiment/duet.h"
#include "query/normalize.h"
#include "record/clock.h"
#include "record/commit.h"
#include "record/process/proc.h"
#include "stats/looks.h"
#include "text/secrets.h"

static uint64_t random_bits(void)
{
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits)
        bits = (uint64_t)clock_now_ns();
    return bits;
}

struct error *experiment_open(struct experiment *experiment, const struct experiment_plan *plan,
                              struct context *context)
{
    *experiment =
        (struct experiment){.plan = plan, .id = memory_printf("%016" PRIx64, random_bits())};
    commit_at_head(); // once for all runs, including those that are made in other processes
    return runner_open(&experiment->runner, &plan->runner, context);
}

void experiment_close(struct experiment *experiment)
{
    runner_close(&experiment->runner);
    VEC_EACH (variant, &experiment->variants) {
        shell_command_deinit(&variant->command);
        shell_call_deinit(&variant->shell);
        buffer_deinit(&variant->aliases);
        source_list_deinit(&variant->runs);
        run_folder_close(&variant->folder);
    }
    VEC_FREE(&experiment->variants);
    free(experiment->id);
}

struct error *experiment_add_variant(struct experiment *experiment, const char *name,
                                     const char *text, struct record_request request)
{
    const char *parent = experiment->plan->folder ?: experiment->runner.temp_dir;
    AUTO_FREE char *folder = memory_printf("%s%s%s", parent, name ? "/" : "", name ? name : "");
    VEC_PUSH(&experiment->variants, {name, text, request});
    return run_folder_open(&VEC_LAST(&experiment->variants).folder, folder);
}

// Every variant states them all, since sides whose aliases differ are loaded twice.
static void add_checkout_roots(const struct lineup *lineup, struct buffer *aliases)
{
    for (size_t i = 0; lineup && i < lineup->count; i++)
        if (lineup->workplaces[i] && !lineup->combinations[i])
            buffer_printf(aliases, "%s\n", lineup->workplaces[i]->root);
}

struct error *experiment_add_commands(struct experiment *experiment, const char *const *texts,
                                      const char *const *names, size_t count,
                                      struct record_request request)
{
    // A shell's start-up would count as a difference, so either all get one or none does.
    bool needs_shell = false;
    request.is_interleaved = count > 1;
    request.variant_count = (unsigned)count;
    for (size_t i = 0; i < count; i++) {
        TRY(experiment_add_variant(experiment, names[i], texts[i], request));
        struct shell_command *command = &VEC_LAST(&experiment->variants).command;
        shell_command_parse(command, texts[i]);
        needs_shell |= shell_command_needs_shell(command);
    }
    struct variant *variants = experiment->variants.items + experiment->variants.len - count;
    for (size_t i = 0; i < count; i++) {
        // A base that meets several others borrows the aliases of each when they are compared.
        if (i || count == 2)
            aliases_find(variants[0].command.words.items, variants[MAX(i, 1)].command.words.items,
                         &variants[i].aliases);
        add_checkout_roots(experiment->plan->runner.lineup, &variants[i].aliases);
        variants[i].request.program = variants[i].command.words.items;
        if (needs_shell)
            shell_call_init(&variants[i].shell, texts[i]);
        variants[i].request.aliases = buffer_c_str(&variants[i].aliases);
    }
    return NULL;
}

// Time.

// A variant that has yet to run is taken to be as slow as the slowest that has.
static double plain_round_ns(const struct experiment *experiment)
{
    int64_t slowest_ns = 0;
    VEC_EACH (variant, &experiment->variants)
        slowest_ns = MAX(slowest_ns, variant->usual_ns);
    double round_ns = 0;
    VEC_EACH (variant, &experiment->variants)
        round_ns += (double)(variant->runs_made ? variant->usual_ns : slowest_ns);
    return round_ns;
}

// How many plain rounds go with so many duets: enough for a test early on, and then a few more. If
// they contradict the duets they are all that counts, and so catch up.
static unsigned plain_rounds_due(const struct experiment *experiment, unsigned duets)
{
    enum { FEWEST = 3, DUETS_FOR_EACH = 5 };
    const struct experiment_plan *plan = experiment->plan;
    if (!plan->has_duets)
        return 0;
    if (experiment->look.doubts_duets)
        return duets;
    if (duets > FIRST_LOOK)
        return FIRST_LOOK / 2 + (duets - FIRST_LOOK) / DUETS_FOR_EACH;
    return MAX((duets + 1) / 2, duets == plan->rounds ? FEWEST : 0U);
}

static unsigned plain_rounds_done(const struct experiment *experiment)
{
    return experiment->rounds_done - experiment->counted_rounds;
}

static double time_to_limit_ns(const struct experiment *experiment)
{
    return (double)(experiment->plan->max_time_ns - (clock_now_ns() - experiment->start_ns));
}

// Without a fixed number of rounds, that is the time until the limit.
static int64_t time_left_ns(const struct experiment *experiment)
{
    const struct experiment_plan *plan = experiment->plan;
    unsigned rounds = plan->rounds ?: FIRST_LOOK;
    double planned = (double)plan->warmups + rounds + plain_rounds_due(experiment, rounds);
    VEC_EACH (variant, &experiment->variants)
        planned -= variant->runs_made / (double)experiment->variants.len;
    double left_ns = planned * plain_round_ns(experiment);
    if (!plan->rounds)
        left_ns = fmax(left_ns, time_to_limit_ns(experiment));
    return (int64_t)fmin(fmax(left_ns, 0), (double)(INT64_MAX / 2));
}

// Runs.

struct round {
    const char *kind;
    unsigned number, count; // as a step gives them
    bool is_warmup, is_duet;
    double alpha_share;
};

static void announce(const struct experiment *experiment, const struct round *round,
                     const char *variant)
{
    if (experiment->plan->on_step)
        experiment->plan->on_step(&(struct experiment_step){
            variant, round->kind, round->number, round->count,
            time_left_ns(experiment) + experiment->plan->later_ns,
            experiment->has_looked ? &experiment->look : NULL, experiment->plan->stage});
}

// The caller frees the path, which a warm-up lacks.
static struct record_request request_run(const struct experiment *experiment,
                                         const struct variant *variant, const struct round *round)
{
    struct record_request request = variant->request;
    if (variant->shell.words[0]) {
        request.program = variant->shell.words;
        request.described = variant->shell.described;
    }
    if (experiment->faster.frequency)
        request.options = &experiment->faster;
    unsigned number = round->is_warmup ? round->number : experiment->rounds_done + 1;
    request.path = round->is_warmup ? NULL : run_folder_path_of(&variant->folder, number);
    request.is_later_run = round->is_warmup || number > 1;
    request.place =
        (struct run_place){experiment->id, 1 + (unsigned)(variant - experiment->variants.items),
                           number, round->is_duet, round->alpha_share};
    return request;
}

static struct error *run_variant(struct experiment *experiment, struct variant *variant,
                                 const struct round *round)
{
    announce(experiment, round, variant->name);
    struct record_request request = request_run(experiment, variant, round);
    struct occupancy_watch watch = {0};
    if (round->is_warmup && experiment->plan->question.load)
        request.before_start = (struct start_hook){occupancy_watch_start, &watch};
    int64_t start_ns = clock_now_ns();
    struct error *err = runner_record(&experiment->runner, request, variant->text);
    int64_t taken_ns = clock_now_ns() - start_ns;
    free((char *)request.path);
    const struct record_outcome *outcome = &experiment->runner.outcome;
    if (round->is_warmup) {
        variant->occupancy = occupancy_watch_end(&watch, &outcome->command);
        variant->warmup_cpu_ns = outcome->command.cpu_ns;
    }
    experiment->has_failed_variant = err && err->kind != ERROR_INTERRUPTED;
    experiment->failed_variant = (size_t)(variant - experiment->variants.items);
    TRY(err);
    experiment->slowest_ns = MAX(experiment->slowest_ns, taken_ns);
    experiment->was_cut_short |= !round->is_warmup && outcome->ran_out_of_time;
    // The first run is often much the slowest, so the moving average starts at the second.
    variant->usual_ns =
        variant->runs_made++ < 2 ? taken_ns : (3 * variant->usual_ns + taken_ns) / 4;
    return NULL;
}

static struct error *run_in_turn(struct experiment *experiment, const struct round *round,
                                 size_t first)
{
    size_t count = experiment->variants.len;
    AUTO_FREE size_t *order = NEW(size_t, count);
    // The others are shuffled, or each would always follow the same one.
    order[0] = first;
    for (size_t turn = 1; turn < count; turn++) {
        size_t place = round->is_warmup ? turn : 1 + random_bits() % turn;
        order[turn] = order[place];
        order[place] = (first + turn) % count;
    }
    for (size_t turn = 0; turn < count; turn++)
        TRY(run_variant(experiment, &experiment->variants.items[order[turn]], round));
    return NULL;
}

static struct error *run_together(struct experiment *experiment, const struct round *round,
                                  size_t first)
{
    announce(experiment, round, NULL);
    size_t count = experiment->variants.len;
    AUTO_FREE struct duet_part *parts = NEW(struct duet_part, count);
    for (size_t turn = 0; turn < count; turn++) {
        struct variant *variant = &experiment->variants.items[(first + turn) % count];
        parts[turn] = (struct duet_part){request_run(experiment, variant, round), variant->text};
        variant->runs_made++;
    }
    struct error *err = duet_record(&experiment->runner, parts, count);
    for (size_t turn = 0; turn < count; turn++)
        free((char *)parts[turn].request.path);
    return err;
}

// Runs each variant once, starting with the one at `first`. If a run fails, the round's other runs
// are removed, so that all variants keep the same number of runs, made under the same conditions.
static struct error *run_round(struct experiment *experiment, const struct round *round,
                               size_t first)
{
    struct error *err = (round->is_duet ? run_together : run_in_turn)(experiment, round, first);
    VEC_EACH (variant, &experiment->variants) {
        AUTO_FREE char *path = run_folder_path_of(&variant->folder, experiment->rounds_done + 1);
        if (err)
            unlink(path);
    }
    experiment->rounds_done += !err;
    return err;
}

// Warm-ups.

// A cold start waits for the disk, so a command that seems unfit gets more tries.
static struct error *check_fit_for_duets(struct experiment *experiment, struct variant *variant)
{
    enum { MORE_TRIES = 2 };
    static const char *const faults[] = {
        [OCCUPANCY_UNKNOWN] = "can't be watched, as /proc doesn't list its children",
        [OCCUPANCY_WAITS] = "spends part of its time waiting, which a duet would not count",
        [OCCUPANCY_SEVERAL_CPUS] = "uses several CPUs at once, and a duet has only one",
    };
    for (unsigned i = 1; i <= MORE_TRIES && variant->occupancy != OCCUPANCY_ONE_CPU; i++)
        TRY(run_variant(experiment, variant, &(struct round){"trial", i, .is_warmup = true}));
    const char *fault = faults[variant->occupancy];
    const expected_scores *scores = &experiment->runner.expected;
    size_t place = 1 + (size_t)(variant - experiment->variants.items);
    if (place < scores->len && scores->items[place].list.len)
        fault = "times its own benchmarks, and in a duet would count the other's turns";
    if (!fault)
        return NULL;
    AUTO_FREE char *shown = secrets_masked(variant->text);
    return error_new("'%s' %s; compare the commands without %s", shown, fault,
                     setting_name(SETTING_DUET));
}

// A cause can't be named from a handful of samples. Each sample costs the command some
// microseconds, though, so there is a ceiling, and all variants get the same rate. A search
// judges by the cause's samples alone, and so wants more of them.
static void sample_short_commands_faster(struct experiment *experiment)
{
    enum { WANTED_SAMPLES = 100, WANTED_IN_SEARCH = 300, MAX_FREQUENCY = 4999 };
    int64_t wanted = experiment->plan->question.accepts_cause ? WANTED_IN_SEARCH : WANTED_SAMPLES;
    const struct record_options *options = experiment->variants.items[0].request.options;
    int64_t longest_ns = 0, most;
    VEC_EACH (variant, &experiment->variants)
        longest_ns = MAX(longest_ns, variant->warmup_cpu_ns);
    if (!longest_ns || options->frequency || options->events.len ||
        !proc_read_number("/proc/sys/kernel/perf_event_max_sample_rate", &most))
        return;
    int64_t frequency = MIN(wanted * SECOND_NS / longest_ns, MIN(most, MAX_FREQUENCY));
    experiment->faster = *options;
    experiment->faster.frequency = frequency > DEFAULT_FREQUENCY ? (unsigned)frequency : 0;
}

static struct error *warm_up(struct experiment *experiment)
{
    const struct experiment_plan *plan = experiment->plan;
    for (unsigned done = 0; done < plan->warmups; done++)
        TRY(run_in_turn(experiment,
                        &(struct round){"warm-up", done + 1, plan->warmups, .is_warmup = true}, 0));
    VEC_EACH (variant, &experiment->variants)
        if (plan->has_duets)
            TRY(check_fit_for_duets(experiment, variant));
    // Runs that are compared with those of another experiment must keep the usual rate.
    if (plan->question.load)
        sample_short_commands_faster(experiment);
    return NULL;
}

// Rounds.

// The first places of a block of rounds. Each variant gets an equal share, and they are drawn
// without replacement.
struct leads {
    size_t block, left;
    VEC(size_t) left_of_variant;
};

static void leads_deinit(struct leads *leads)
{
    VEC_FREE(&leads->left_of_variant);
}

static size_t draw_lead(struct leads *leads, size_t count)
{
    if (!leads->left) {
        leads->left = leads->block;
        leads->left_of_variant.len = 0;
        for (size_t i = 0, offset = random_bits() % count; i < count; i++)
            VEC_PUSH(&leads->left_of_variant, (leads->block + (i + offset) % count) / count);
    }
    size_t first = 0, draw = random_bits() % leads->left--;
    while (draw >= leads->left_of_variant.items[first])
        draw -= leads->left_of_variant.items[first++];
    leads->left_of_variant.items[first]--;
    return first;
}

static void list_runs(const struct experiment *experiment, const struct variant *variant,
                      struct source_list *runs)
{
    for (unsigned round = 1; round <= experiment->rounds_done; round++) {
        AUTO_FREE char *path = run_folder_path_of(&variant->folder, round);
        source_list_add_path(runs, path);
    }
}

// Compares each variant with the first. If that fails, more rounds won't help, and the verdict will
// tell of the fault.
static void look(struct experiment *experiment)
{
    const struct variant *variants = experiment->variants.items;
    experiment->has_looked = true;
    experiment->look = (struct look){.is_clear = true, .low = NAN, .high = NAN};
    CLEANUP(source_list_deinit) struct source_list base = {0};
    list_runs(experiment, variants, &base);
    for (size_t i = 1; i < experiment->variants.len; i++) {
        CLEANUP(source_list_deinit) struct source_list other = {0};
        list_runs(experiment, &variants[i], &other);
        struct look own;
        struct error *err =
            look_at_runs(&experiment->plan->question, (struct source_list[]){base, other},
                         experiment->runner.context, &own);
        if (!err)
            look_join(&experiment->look, &own);
        error_free(err);
    }
}

// This must be known before the round is made, because its runs state their share of alpha.
static bool is_last_round(const struct experiment *experiment, unsigned number)
{
    if (experiment->plan->rounds)
        return number == experiment->plan->rounds;
    return number == MAX_OPEN_ROUNDS ||
           (number >= FIRST_LOOK && time_to_limit_ns(experiment) < plain_round_ns(experiment));
}

static struct error *run_rounds(struct experiment *experiment)
{
    const struct experiment_plan *plan = experiment->plan;
    size_t count = experiment->variants.len;
    CLEANUP(leads_deinit) struct leads leads = {plan->rounds ?: FIRST_LOOK}, plain_leads = {count};
    for (unsigned number = 1;; number++) {
        double share_left = plan->rounds ? 1 : look_alpha_share(number, true);
        for (unsigned done;
             (done = plain_rounds_done(experiment)) < plain_rounds_due(experiment, number);)
            TRY(run_round(experiment,
                          &(struct round){"plain round", done + 1, .alpha_share = share_left},
                          draw_lead(&plain_leads, count)));

        bool is_last = is_last_round(experiment, number);
        const char *kind = count == SIDE_COUNT ? "pair" : "round";
        struct round round = {plan->has_duets ? "duet" : kind, number, plan->rounds,
                              .is_duet = plan->has_duets,
                              .alpha_share = plan->rounds ? 1 : look_alpha_share(number, is_last)};
        TRY(run_round(experiment, &round, draw_lead(&leads, count)));
        experiment->counted_rounds = number;
        if (is_last ? !plan->rounds || experiment_suits_duets(experiment)
                    : !plan->rounds && look_is_due(number))
            look(experiment);
        if (is_last || experiment->look.is_clear)
            return NULL;
    }
}

// A shorter command gets too few turns on a CPU to meet the same noise as another.
#define MIN_DUET_NS (20 * MILLISECOND_NS)

bool experiment_suits_duets(const struct experiment *experiment)
{
    VEC_EACH (variant, &experiment->variants)
        if (variant->occupancy != OCCUPANCY_ONE_CPU || variant->warmup_cpu_ns < MIN_DUET_NS)
            return false;
    VEC_EACH (scores, &experiment->runner.expected)
        if (scores->list.len)
            return false;
    return true;
}

static struct error *commit_runs(struct experiment *experiment)
{
    VEC_EACH (variant, &experiment->variants) {
        TRY(run_folder_commit(&variant->folder, &experiment->runner.context->warnings));
        list_runs(experiment, variant, &variant->runs);
    }
    return NULL;
}

static bool has_earlier_runs(const struct experiment *experiment)
{
    VEC_EACH (variant, &experiment->variants)
        if (variant->folder.has_earlier_runs)
            return true;
    return false;
}

struct error *experiment_run(struct experiment *experiment)
{
    experiment->start_ns = clock_now_ns();
    struct error *err = warm_up(experiment) ?: run_rounds(experiment);
    if (!experiment->rounds_done)
        return err;
    struct error *graver;
    if (err && err->kind != ERROR_INTERRUPTED && has_earlier_runs(experiment))
        graver = error_as(
            err->kind, error_new("%s; the earlier runs stay, and the new ones so far are in %s%s",
                                 err->message, experiment->variants.items[0].folder.unfinished,
                                 experiment->variants.len > 1 ? " and the like" : ""));
    else
        graver = commit_runs(experiment);
    if (graver)
        error_free(err);
    return graver ?: err;
}
