#include "experiment/revisions/bisect.h"

#include "compare/gauge.h"
#include "load/comparison.h"

#define ENDS_TRIAL "ends"

void bisect_answer_deinit(struct bisect_answer *answer)
{
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        source_list_deinit(&answer->runs[side]);
    VEC_EACH (candidate, &answer->candidates)
        free(candidate->subject);
    VEC_FREE(&answer->candidates);
    VEC_FREE(&answer->rests);
    VEC_FREE(&answer->skipped);
    buffer_deinit(&answer->diff);
}

struct error *bisect_find_ends(const struct repository *repository, const char *good,
                               const char *bad, struct bisect_answer *answer)
{
    struct commit_id *ends = answer->ends;
    TRY(git_resolve(repository, good, &ends[SIDE_BASE]));
    TRY(git_resolve(repository, bad, &ends[SIDE_NEW]));
    if (commit_is(&ends[SIDE_BASE], &ends[SIDE_NEW]))
        return error_new("'%s' and '%s' are the same commit", good, bad);
    CLEANUP(commit_list_deinit) commit_list line = {0}, base = {0};
    TRY(git_descent(repository, &ends[SIDE_BASE], &ends[SIDE_NEW], &line));
    if (line.len)
        return NULL;
    if (repository->is_shallow)
        return error_new("this shallow clone has no way from '%s' to '%s'; 'git fetch --unshallow' "
                         "gets the rest of its history",
                         good, bad);
    bool are_related;
    TRY(git_answer(git_list(repository, TOOL_WORDS("merge-base", ends[0].hex, ends[1].hex), &base),
                   &are_related));
    if (!base.len)
        return error_new("'%s' is not an ancestor of '%s', and they share no commit", good, bad);
    if (commit_is(base.items, &ends[SIDE_NEW]))
        return error_new("'%s' is not an ancestor of '%s', but comes after it", good, bad);
    return error_new("'%s' is not an ancestor of '%s'; the last commit that they share is %.*s",
                     good, bad, SHORT_HASH, base.items[0].hex);
}

struct hunt {
    struct trials *trials;
    struct bisect_listener listener;
    struct bisect_answer *answer;
    struct gauge symptom, cause;
    struct gauge *gauge;     // the one in use
    const commit_list *line; // that is being searched
};

static void hunt_deinit(struct hunt *hunt)
{
    gauge_deinit(&hunt->symptom);
    gauge_deinit(&hunt->cause);
}

struct side_runs {
    struct source_list sides[SIDE_COUNT];
};

static void side_runs_deinit(struct side_runs *runs)
{
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        source_list_deinit(&runs->sides[side]);
}

// Gives no warnings, since the final verdict will.
static struct error *compare(const struct hunt *hunt, const struct source_list sides[SIDE_COUNT],
                             bool skips_causes, const struct gate_limits *limits,
                             struct comparison *comparison)
{
    const struct question *question = &hunt->trials->plan->question;
    CLEANUP(context_deinit) struct context quiet = context_fork(hunt->trials->context);
    quiet.progress = NULL;
    struct compare_options options = *question->compare;
    options.skips_causes = skips_causes;
    return comparison_make(&(struct comparison_plan){question->load, &options, limits}, sides, NULL,
                           comparison, &quiet);
}

// The lab of a search.

static char *batch_name(const struct hunt *hunt, struct batch batch)
{
    return memory_printf("%s-%s-%u-%u", hunt->line->items[batch.before].hex,
                         hunt->line->items[batch.after].hex, batch.purpose, batch.number);
}

static struct error *list_batches(const struct hunt *hunt, struct batch first, unsigned count,
                                  struct source_list sides[SIDE_COUNT])
{
    for (struct batch batch = first; batch.number < first.number + count; batch.number++) {
        AUTO_FREE char *name = batch_name(hunt, batch);
        TRY(trial_list_runs(hunt->trials, name, sides));
    }
    return NULL;
}

static struct error *make_batch(const struct hunt *hunt, struct batch batch)
{
    static const char *const verbs[] = {[BATCH_JUDGES] = "testing",
                                        [BATCH_CONFIRMS] = "confirming",
                                        [BATCH_MEASURES_REST] = "looking for the rest up to"};
    struct trials *trials = hunt->trials;
    const struct commit_id *commits = hunt->line->items;
    AUTO_FREE char *name = batch_name(hunt, batch);
    AUTO_FREE char *stage =
        memory_printf("%s %.*s", verbs[batch.purpose], SHORT_HASH, commits[batch.after].hex);
    int64_t rounds = (trials->plan->rounds ?: batch.rounds) + trials->plan->warmups;
    int64_t step_ns = trials->workshop->build_ns + rounds * trials->round_ns;
    return trial_make(trials, &(struct trial){name,
                                              {commits[batch.before], commits[batch.after]},
                                              batch.rounds,
                                              stage,
                                              (batch.steps_left - 1) * step_ns});
}

// The ends of a line can't be skipped, and nor can a commit that others are judged against.
static struct error *measure(void *untyped, struct batch batch, difference_list *differences)
{
    struct hunt *hunt = untyped;
    const struct commit_id *commit = &hunt->line->items[batch.after];
    size_t known = differences->len;
    struct error *err = make_batch(hunt, batch);
    if (!err) {
        CLEANUP(side_runs_deinit) struct side_runs runs = {0};
        CLEANUP(comparison_deinit) struct comparison comparison = {0};
        TRY(list_batches(hunt, batch, 1, runs.sides));
        TRY(compare(hunt, runs.sides, hunt->gauge->kind != GAUGE_OF_CAUSE, NULL, &comparison));
        gauge_learn_names(hunt->gauge, &comparison.verdict);
        gauge_read(hunt->gauge, &comparison.verdict, differences);
        if (differences->len > known)
            return NULL;
        hunt->trials->side_at_fault = SIDE_NEW;
        err = error_as(ERROR_COMMAND_FAILED,
                       error_new("%.*s: it lacks the measure", SHORT_HASH, commit->hex));
    }
    if (!error_is_of_revision(err) || hunt->trials->side_at_fault == SIDE_BASE ||
        batch.after + 1 == hunt->line->len)
        return err;
    warnings_add(&hunt->trials->context->warnings, WARNING_NOTE, "skipping %s", err->message);
    error_free(err);
    VEC_EACH (skipped, &hunt->answer->skipped)
        if (commit_is(skipped, commit))
            return NULL;
    VEC_PUSH(&hunt->answer->skipped, *commit);
    return NULL;
}

// A gauge can take a refactoring for a change, and a verdict doesn't.
static struct error *confirm(void *untyped, struct batch first, unsigned count, bool *is_worse)
{
    struct hunt *hunt = untyped;
    CLEANUP(side_runs_deinit) struct side_runs runs = {0};
    CLEANUP(comparison_deinit) struct comparison comparison = {0};
    TRY(list_batches(hunt, first, count, runs.sides));
    TRY(compare(hunt, runs.sides, false, NULL, &comparison));
    *is_worse = gauge_shows_in(&hunt->symptom, &comparison.verdict);
    return NULL;
}

static struct error *hear(void *untyped, size_t place, enum judgement judgement)
{
    struct hunt *hunt = untyped;
    if (judgement != JUDGED_BROKEN)
        warnings_add(&hunt->trials->context->warnings, WARNING_NOTE, "%.*s is %s", SHORT_HASH,
                     hunt->line->items[place].hex, judgement == JUDGED_BAD ? "bad" : "good");
    return hunt->listener.call(hunt->listener.arg);
}

// Lines of descent.

static void add_rest(struct bisect_answer *answer, struct commit_id good, struct commit_id bad,
                     double share)
{
    if (share > 0)
        VEC_PUSH(&answer->rests, {good, bad, share * answer->explained});
}

// If it finds a step, that becomes the answer.
static struct error *search_line(struct hunt *hunt, struct commit_id first, struct commit_id last,
                                 struct bisection bisection, struct bisection_result *result)
{
    struct bisect_answer *answer = hunt->answer;
    CLEANUP(commit_list_deinit) commit_list line = {0};
    TRY(git_descent(&hunt->trials->workshop->repository, &first, &last, &line));
    *result = (struct bisection_result){BISECTION_ENDS_ALIKE};
    if (!(bisection.count = line.len))
        return NULL;
    struct hunt own = *hunt;
    own.line = &line;
    TRY(bisection_run(bisection, (struct bisection_lab){measure, confirm, hear, &own}, result));
    if (result->status != BISECTION_FOUND)
        return NULL;
    struct batch proof = result->proof;
    answer->status = proof.after - proof.before > 1 ? BISECT_HIDDEN : BISECT_FOUND;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        answer->commits[side] = line.items[side == SIDE_BASE ? proof.before : proof.after];
        source_list_deinit(&answer->runs[side]);
        answer->runs[side] = (struct source_list){0};
    }
    add_rest(answer, first, answer->commits[SIDE_BASE], result->earlier);
    add_rest(answer, answer->commits[SIDE_NEW], last, result->later);
    answer->explained *= result->explained;
    return list_batches(&own, proof, result->proof_count, answer->runs);
}

// Says whether the answer has moved into a branch that the commit found so far merges. If no branch
// has the change by itself, the merge is at fault.
static struct error *search_branches(struct hunt *hunt, struct rise *rise, bool *has_moved)
{
    const struct repository *repository = &hunt->trials->workshop->repository;
    struct bisect_answer *answer = hunt->answer;
    struct commit_id good = answer->commits[SIDE_BASE];
    CLEANUP(commit_list_deinit) commit_list parents = {0}, forks = {0};
    AUTO_FREE char *of_merge = memory_printf("%s^@", answer->commits[SIDE_NEW].hex);
    TRY(git_list(repository, TOOL_WORDS("rev-parse", of_merge), &parents));
    *has_moved = false;
    VEC_EACH (tip, &parents) {
        if (commit_is(tip, &good))
            continue;
        bool has_fork;
        forks.len = 0;
        TRY(git_answer(git_list(repository, TOOL_WORDS("merge-base", good.hex, tip->hex), &forks),
                       &has_fork));
        if (!forks.len) {
            answer->status = repository->is_shallow ? BISECT_HIDDEN : answer->status;
            continue;
        }
        struct bisection_result result;
        struct error *err = search_line(hunt, forks.items[0], *tip,
                                        (struct bisection){0, *rise, .doubts_ends = true}, &result);
        if (error_is_of_revision(err)) {
            warnings_add(&hunt->trials->context->warnings, WARNING_NOTE,
                         "can't search the merged branch: %s", err->message);
            error_free(err);
            answer->status = BISECT_HIDDEN;
            continue;
        }
        TRY(err);
        if (result.status == BISECTION_UNCONFIRMED)
            answer->status = BISECT_UNCONFIRMED;
        if ((*has_moved = result.status == BISECTION_FOUND)) {
            rise->size = result.size;
            break;
        }
    }
    return NULL;
}

static struct error *search_history(struct hunt *hunt, struct gauge *gauge, struct rise rise,
                                    bool *is_found)
{
    struct bisect_answer *answer = hunt->answer;
    struct bisection_result result;
    hunt->gauge = gauge;
    TRY(search_line(hunt, answer->ends[SIDE_BASE], answer->ends[SIDE_NEW],
                    (struct bisection){0, rise}, &result));
    *is_found = result.status == BISECTION_FOUND;
    rise.size = result.size;
    for (bool has_moved = true; has_moved && answer->status == BISECT_FOUND;)
        TRY(search_branches(hunt, &rise, &has_moved));
    return NULL;
}

// The ends.

struct lead {
    struct gauge *gauge;
    struct rise rise;
};

static struct lead lead_of(struct gauge *gauge, const struct verdict *verdict)
{
    CLEANUP(difference_list_deinit) difference_list differences = {0};
    gauge_read(gauge, verdict, &differences);
    return (struct lead){gauge, rise_of(&differences)};
}

// Gives what to search by, in order; a lead without a rise is none. The comparison is freed before
// any search, since a recorder should hold little memory.
static struct error *compare_ends(struct hunt *hunt, struct lead leads[2])
{
    struct bisect_answer *answer = hunt->answer;
    struct error *err = trial_make(
        hunt->trials,
        &(struct trial){ENDS_TRIAL, {answer->ends[0], answer->ends[1]}, 0, "comparing the ends"});
    TRY(workshop_explain(hunt->trials->workshop, err));
    TRY(trial_list_runs(hunt->trials, ENDS_TRIAL, answer->runs));
    CLEANUP(comparison_deinit) struct comparison ends = {0};
    TRY(compare(hunt, answer->runs, false, hunt->trials->plan->question.limits, &ends));
    const struct verdict *verdict = &ends.verdict;
    if (!gauge_find_symptom(&hunt->symptom, verdict))
        return NULL;
    answer->status = BISECT_UNCONFIRMED;
    answer->has_failed_gate = verdict->gate;
    // The causes are those of the verdict's own metric.
    if (hunt->symptom.kind != GAUGE_OF_HEAP && gauge_find_cause(&hunt->cause, verdict) &&
        gauge_clarity(&hunt->cause, verdict) > gauge_clarity(&hunt->symptom, verdict))
        leads[0] = lead_of(&hunt->cause, verdict);
    // A symptom that only its cause made clear is too noisy to search by.
    if (!leads[0].gauge || gauge_clarity(&hunt->symptom, verdict) > 2)
        leads[1] = lead_of(&hunt->symptom, verdict);
    return NULL;
}

static struct error *describe_answer(const struct repository *repository,
                                     struct bisect_answer *answer)
{
    const char *good = answer->commits[SIDE_BASE].hex, *bad = answer->commits[SIDE_NEW].hex;
    CLEANUP(buffer_deinit) struct buffer rows = {0};
    TRY(git_ask(repository,
                TOOL_WORDS("rev-list", answer->status == BISECT_FOUND ? "-1" : "--topo-order",
                           "--encoding=UTF-8", "--format=%H %s", bad, "--not", good, "--"),
                &rows));
    for (struct str rest = buffer_str(&rows); rest.len;) {
        struct str subject = str_take_until(&rest, '\n'), hash = str_take_until(&subject, ' ');
        if (!str_is(hash, "commit"))
            VEC_PUSH(&answer->candidates,
                     {commit_of(hash), memory_printf("%.*s", STR_ARGS(subject))});
    }
    if (answer->status != BISECT_FOUND)
        return NULL;
    return git_ask(repository,
                   TOOL_WORDS("-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false",
                              "diff-tree", "-r", "-M", "--unified=500", "--no-prefix", good, bad),
                   &answer->diff);
}

struct error *bisect_run(struct trials *trials, struct bisect_listener listener,
                         struct bisect_answer *answer)
{
    CLEANUP(hunt_deinit) struct hunt hunt = {trials, listener, answer};
    memcpy(answer->commits, answer->ends, sizeof answer->ends);
    answer->explained = 1;
    struct lead leads[2] = {0};
    TRY(compare_ends(&hunt, leads));
    TRY(listener.call(listener.arg));
    bool is_found = false;
    for (size_t i = 0; i < COUNT_OF(leads) && !is_found; i++)
        if (leads[i].rise.size > 0)
            TRY(search_history(&hunt, leads[i].gauge, leads[i].rise, &is_found));
    answer->run_count = trials->runs;
    return answer->status == BISECT_NOT_WORSE
               ? NULL
               : describe_answer(&trials->workshop->repository, answer);
}
