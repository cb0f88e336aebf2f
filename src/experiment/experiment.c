#include "experiment/experiment.h"

#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "query/normalize.h"
#include "record/clock.h"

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
    return runner_open(&experiment->runner, &plan->runner, context);
}

void experiment_close(struct experiment *experiment)
{
    runner_close(&experiment->runner);
    VEC_EACH (variant, &experiment->variants) {
        shell_command_deinit(&variant->command);
        shell_call_deinit(&variant->shell);
        source_list_deinit(&variant->runs);
        run_folder_close(&variant->folder);
    }
    VEC_FREE(&experiment->variants);
    buffer_deinit(&experiment->aliases);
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

struct error *experiment_add_commands(struct experiment *experiment, const char *const *texts,
                                      const char *const *names, size_t count,
                                      struct record_request request)
{
    // A shell's start-up would count as a difference, so either all get one or none does.
    bool needs_shell = false;
    request.is_interleaved = count > 1;
    for (size_t i = 0; i < count; i++) {
        TRY(experiment_add_variant(experiment, names[i], texts[i], request));
        struct shell_command *command = &VEC_LAST(&experiment->variants).command;
        shell_command_parse(command, texts[i]);
        needs_shell |= shell_command_needs_shell(command);
    }
    struct variant *variants = experiment->variants.items + experiment->variants.len - count;
    if (count == 2) // an alias joins two names
        aliases_find(variants[0].command.words.items, variants[1].command.words.items,
                     &experiment->aliases);
    for (size_t i = 0; i < count; i++) {
        variants[i].request.program = variants[i].command.words.items;
        if (needs_shell)
            shell_call_init(&variants[i].shell, texts[i]);
        variants[i].request.aliases = buffer_c_str(&experiment->aliases);
    }
    return NULL;
}

// A variant that has yet to run is taken to be as slow as the slowest that has.
static int64_t time_left_ns(const struct experiment *experiment)
{
    int64_t slowest_ns = 0;
    VEC_EACH (variant, &experiment->variants)
        slowest_ns = MAX(slowest_ns, variant->usual_ns);
    double left_ns = 0;
    VEC_EACH (variant, &experiment->variants)
        left_ns += (double)(variant->runs_made ? variant->usual_ns : slowest_ns) *
                   (experiment->plan->warmups + experiment->plan->rounds - variant->runs_made);
    return (int64_t)MIN(left_ns, (double)(INT64_MAX / 2));
}

static struct error *run_variant(struct experiment *experiment, struct variant *variant)
{
    const struct experiment_plan *plan = experiment->plan;
    bool is_warmup = variant->runs_made < plan->warmups;
    unsigned round = 1 + (is_warmup ? variant->runs_made : experiment->rounds_done);
    if (plan->on_step)
        plan->on_step(&(struct experiment_step){variant->name, is_warmup, round,
                                                is_warmup ? plan->warmups : plan->rounds,
                                                time_left_ns(experiment)});
    AUTO_FREE char *path = is_warmup ? NULL : run_folder_path_of(&variant->folder, round);
    struct record_request request = variant->request;
    if (variant->shell.words[0]) {
        request.program = variant->shell.words;
        request.described = variant->shell.described;
    }
    request.path = path;
    request.is_later_run = is_warmup || round > 1;
    request.place = (struct run_place){experiment->id,
                                       1 + (unsigned)(variant - experiment->variants.items), round};
    int64_t start_ns = clock_now_ns();
    TRY(runner_record(&experiment->runner, request, variant->text));
    int64_t taken_ns = clock_now_ns() - start_ns;
    experiment->was_cut_short |= !is_warmup && experiment->runner.outcome.ran_out_of_time;
    // The first run is often much the slowest, so the moving average starts at the second.
    variant->usual_ns =
        variant->runs_made++ < 2 ? taken_ns : (3 * variant->usual_ns + taken_ns) / 4;
    return NULL;
}

// Runs each variant once, starting with the one at `first`. If a run fails, the round's other runs
// are removed, so that all variants keep the same number of runs, made under the same conditions.
static struct error *run_round(struct experiment *experiment, size_t first)
{
    struct error *err = NULL;
    size_t count = experiment->variants.len;
    for (size_t turn = 0; turn < count && !err; turn++)
        err = run_variant(experiment, &experiment->variants.items[(first + turn) % count]);
    VEC_EACH (variant, &experiment->variants) {
        AUTO_FREE char *path = run_folder_path_of(&variant->folder, experiment->rounds_done + 1);
        if (err)
            unlink(path);
    }
    experiment->rounds_done += !err;
    return err;
}

static struct error *run_rounds(struct experiment *experiment)
{
    const struct experiment_plan *plan = experiment->plan;
    for (unsigned round = 0; round < plan->warmups; round++)
        VEC_EACH (variant, &experiment->variants)
            TRY(run_variant(experiment, variant));

    // Each variant gets an equal share of the first places, and they are drawn without replacement.
    size_t count = experiment->variants.len, offset = random_bits() % count;
    AUTO_FREE size_t *leads = NEW(size_t, count);
    for (size_t i = 0; i < count; i++)
        leads[i] = (plan->rounds + (i + offset) % count) / count;
    while (experiment->rounds_done < plan->rounds) {
        size_t first = 0, draw = random_bits() % (plan->rounds - experiment->rounds_done);
        while (draw >= leads[first])
            draw -= leads[first++];
        leads[first]--;
        TRY(run_round(experiment, first));
    }
    return NULL;
}

static struct error *commit_runs(struct experiment *experiment)
{
    VEC_EACH (variant, &experiment->variants) {
        TRY(run_folder_commit(&variant->folder, &experiment->runner.context->warnings));
        for (unsigned round = 1; round <= experiment->rounds_done; round++) {
            AUTO_FREE char *path = run_folder_path_of(&variant->folder, round);
            source_list_add_path(&variant->runs, path);
        }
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
    struct error *err = run_rounds(experiment);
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
