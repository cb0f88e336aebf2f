// scorch bisect: finds the commit that made a command slower.

#include <inttypes.h>
#include <unistd.h>

#include "base/hash.h"
#include "cli/commands/comparison.h"
#include "cli/diagnostics.h"
#include "cli/options/experiment.h"
#include "experiment/revisions/tool.h"
#include "io/temp_dir.h"
#include "render/verdict/culprit.h"

struct bisect_settings {
    struct experiment_settings experiment;
    const char *good, *bad, *keep;
};

static struct error *check_settings(const struct bisect_settings *settings, const word_list *texts)
{
    if (!settings->good || texts->len != 1 || !str_trim(str_of(texts->items[0])).len)
        return error_new("--good and one command in quotes are needed, as in: scorch bisect --good "
                         "v1.2 --build make './bench input'");
    unsigned rounds = settings->experiment.plan.rounds;
    if (rounds && rounds * SIDE_COUNT < MIN_RUNS)
        return error_new("a search needs --runs 3 or more to decide");
    return NULL;
}

static uint64_t mix(uint64_t digest, const char *text)
{
    return hash_integer(digest ^ hash_bytes(text, strlen(text)));
}

// Any variable may change a build or a run, except those that tell one terminal or login from
// another. Those without "=" stand for all the names that begin so.
static uint64_t digest_environment(void)
{
    static const char *const harmless[] = {
        // Shells.
        "_=", "PWD=", "OLDPWD=", "SHLVL=", "PS1=", "PS2=", "PROMPT_COMMAND=", "HISTFILE",
        "HISTSIZE=", "HISTCONTROL=", "LS_COLORS=", "STARSHIP_", "ATUIN_", "P9K_", "_P9K_",
        // Terminals.
        "COLUMNS=", "LINES=", "TERM=", "TERM_", "TERMCAP=", "TERMINFO",
        "TERMINAL_EMULATOR=", "TERMINATOR_", "COLORTERM=", "COLORFGBG=", "LC_TERMINAL",
        "TTY=", "GPG_TTY=", "TMUX", "STY=", "ZELLIJ",
        "WINDOW=", "WINDOWID=", "WINDOWPATH=", "ALACRITTY_", "GHOSTTY_", "GNOME_", "ITERM_",
        "KITTY_", "KONSOLE_", "SHELL_SESSION_ID=", "TILIX_", "VSCODE_", "VTE_", "WEZTERM_",
        "WT_SESSION=", "WT_PROFILE_ID=", "XTERM_", "INSIDE_EMACS=", "NVIM=",
        // Logins.
        "SSH_", "MOSH_", "SUDO_", "KRB5CCNAME=", "MAIL=", "MOTD_SHOWN=", "DISPLAY=",
        "WAYLAND_DISPLAY=", "XAUTHORITY=", "DBUS_", "DESKTOP_", "GDMSESSION=", "KDE_",
        "SESSION_MANAGER=", "XDG_SESSION_", "XDG_SEAT", "XDG_VTNR=", "XDG_RUNTIME_DIR=",
        "XDG_CURRENT_DESKTOP=", "XDG_MENU_PREFIX=", "XDG_ACTIVATION_TOKEN=", "INVOCATION_ID=",
        "JOURNAL_STREAM=", "MANAGERPID=", "SYSTEMD_EXEC_PID=", "MEMORY_PRESSURE_",
        "WSL_INTEROP=", NULL};
    uint64_t sum = 0;
    for (char **entry = environ; *entry; entry++)
        sum += str_starts_with_any(str_of(*entry), harmless) ? 0 : mix(0, *entry);
    return sum;
}

// A search's name has a digest for each of these, so that it shows how two searches differ.
enum name_part { PART_ENDS, PART_WORDS, PART_COPIES, PART_VARIABLES, PART_COUNT };
enum { PART_DIGITS = 8 };

// A search resumes only another that is the same in all but the form of its answer.
static char *name_search(const struct workshop *workshop, const struct bisect_answer *answer,
                         char *const *words)
{
    uint64_t ends = geteuid(), command = mix(mix(0, SCORCH_VERSION), workshop->repository.prefix);
    const char *facts[] = {workshop->repository.top, answer->ends[SIDE_BASE].hex,
                           answer->ends[SIDE_NEW].hex};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        ends = mix(ends, facts[i]);
    for (; *words; words++)
        if (str_list_has(STR("-o,--output,--keep"), str_of(*words)) && words[1])
            words++;
        else if (!str_list_has(STR("--json,--markdown,-q,--quiet"), str_of(*words)))
            command = mix(command, *words);
    return memory_printf("%08" PRIx32 "%08" PRIx32 "%08" PRIx32 "%08" PRIx32, (uint32_t)ends,
                         (uint32_t)command, (uint32_t)hash_integer(workshop->inputs.digest),
                         (uint32_t)digest_environment());
}

static void note_other_search(const char *name, const char *folder, struct warnings *warnings)
{
    static const char *const reasons[PART_COUNT] = {
        [PART_WORDS] = "had other options, or another command, working folder or scorch",
        [PART_COPIES] = "had other copied files",
        [PART_VARIABLES] = "had other environment variables"};
    AUTO_FREE char *ends = memory_printf("%.*s", PART_DIGITS, name);
    AUTO_FREE char *other = temp_dir_find_other(ends, folder);
    if (!other)
        return;
    const char *other_name = strrchr(other, '-') + 1;
    size_t part = PART_WORDS;
    while (part < PART_COUNT && !strncmp(name, other_name, (part + 1) * PART_DIGITS))
        part++;
    warnings_add(warnings, WARNING_NOTE,
                 "starting afresh, as the unfinished search of these commits in %s %s", other,
                 part < PART_COUNT ? reasons[part] : "is still running");
}

static struct error *report_news(void *untyped)
{
    struct invocation *invocation = untyped;
    if (!invocation->common.is_quiet)
        diagnostics_erase_progress();
    return invocation_report(invocation);
}

static struct error *keep_search(struct workshop *workshop, struct error *cause)
{
    struct error *err = error_new(
        "%s; the same command resumes the search, from %s",
        error_is(cause, ERROR_INTERRUPTED) ? "interrupted" : cause->message, workshop->folder);
    error_free(cause);
    temp_dir_keep(&workshop->folder);
    return err;
}

static struct error *search(struct trials *trials, struct bisect_answer *answer,
                            struct invocation *invocation)
{
    struct error *err =
        bisect_run(trials, (struct bisect_listener){report_news, invocation}, answer);
    if (!invocation->common.is_quiet)
        diagnostics_erase_progress();
    if (error_is(err, ERROR_COMMAND_FAILED))
        diagnostics_quote_output(buffer_str(&trials->output), trials->is_output_cut);
    return error_is(err, ERROR_INTERRUPTED) ? keep_search(trials->workshop, err) : err;
}

struct kept_runs {
    struct run_folder folders[SIDE_COUNT];
};

static void kept_runs_close(struct kept_runs *kept)
{
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        run_folder_close(&kept->folders[side]);
}

static struct error *kept_runs_open(struct kept_runs *kept, const char *parent)
{
    for (enum side side = SIDE_BASE; parent && side < SIDE_COUNT; side++) {
        AUTO_FREE char *path = memory_printf("%s/%s", parent, side_words[side]);
        TRY(run_folder_open(&kept->folders[side], path));
    }
    return NULL;
}

static struct error *kept_runs_fill(struct kept_runs *kept, const struct bisect_answer *answer,
                                    struct warnings *warnings)
{
    CLEANUP(buffer_deinit) struct buffer ignored = {0};
    for (enum side side = SIDE_BASE; side < SIDE_COUNT && kept->folders[side].path; side++) {
        unsigned round = 0;
        VEC_EACH (run, &answer->runs[side].list) {
            AUTO_FREE char *path = run_folder_path_of(&kept->folders[side], ++round);
            TRY(tool_run((struct tool_call){TOOL_WORDS("cp", "--", (*run)->path, path)}, &ignored));
        }
        TRY(run_folder_commit(&kept->folders[side], warnings));
    }
    return NULL;
}

static void write_answer(const void *answer, const struct verdict *verdict, enum form form,
                         struct output *output)
{
    if (form == FORM_JSON)
        culprit_print_json(answer, verdict, &output->buffer);
    else if (form == FORM_MARKDOWN)
        culprit_print_markdown(answer, verdict, &output->buffer);
    else
        culprit_print_text(answer, verdict, output_use_colour(output), &output->buffer);
}

// The gate is about the ends, so it is no part of one commit's verdict.
static struct error *deliver(struct verdict_settings *comparison, const char *text,
                             struct bisect_answer *answer, struct invocation *invocation)
{
    if (comparison->report.omits_source)
        answer->diff.len = 0;
    if (answer->has_failed_gate) {
        comparison->verdict.has_gate = false;
        invocation->exit_status = EXIT_GATE_TRIPPED;
    }
    AUTO_FREE char *base = memory_printf("%.*s", SHORT_HASH, answer->commits[SIDE_BASE].hex);
    AUTO_FREE char *changed = memory_printf("%.*s", SHORT_HASH, answer->commits[SIDE_NEW].hex);
    struct verdict_frame frame = {(const char *[]){base, changed}, write_answer, answer};
    return verdicts_deliver_framed(comparison, answer->runs, (const char *[]){text, text},
                                   SIDE_COUNT, frame, invocation);
}

// Each run states its commit, which tells the sides apart.
static struct error *store_answer(struct invocation *invocation, const struct bisect_answer *answer,
                                  const struct run_tags *tags)
{
    CLEANUP(store_filler_deinit) struct store_filler filler = {0};
    CLEANUP(source_list_deinit) struct source_list runs = {0};
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        VEC_EACH (run, &answer->runs[side].list)
            source_list_add_path(&runs, (*run)->path);
    return wants_to_store(invocation, tags)
               ? store_sources(invocation, &filler, &runs, &(struct load_options){0}, tags)
               : NULL;
}

static struct error *bisect_command_run(void *untyped, struct invocation *invocation)
{
    struct bisect_settings *own = untyped;
    struct experiment_settings *settings = &own->experiment;
    struct warnings *warnings = &invocation->context.warnings;
    TRY(check_settings(own, &invocation->arguments.inputs));
    TRY(experiment_settings_apply(settings, invocation));
    const char *text = invocation->arguments.inputs.items[0];
    const parameter_list no_sweep = {0};
    CLEANUP(lineup_deinit) struct lineup lineup = {0};
    TRY(lineup_init(&lineup, &no_sweep, (const char *[]){text, text}, SIDE_COUNT, NULL, 0));
    settings->plan.runner.lineup = &lineup;
    CLEANUP(workshop_close) struct workshop workshop = {0};
    TRY(workshop_open(&workshop, &settings->build, &settings->plan.runner, warnings));
    CLEANUP(bisect_answer_deinit) struct bisect_answer answer = {0};
    TRY(bisect_find_ends(&workshop.repository, own->good, own->bad ?: "HEAD", &answer));
    CLEANUP(kept_runs_close) struct kept_runs kept = {0};
    TRY(kept_runs_open(&kept, own->keep));
    CLEANUP(shell_command_deinit) struct shell_command command = {0};
    shell_command_parse(&command, text);
    TRY(invocation_check_output(invocation, command.words.items));

    AUTO_FREE char *name = name_search(&workshop, &answer, invocation->words);
    bool is_resumed;
    TRY(temp_dir_resume(name, &workshop.folder, &is_resumed));
    if (is_resumed)
        warnings_add(warnings, WARNING_NOTE, "resuming the search in %s", workshop.folder);
    else
        note_other_search(name, workshop.folder, warnings);
    TRY(invocation_report(invocation));
    CLEANUP(trials_deinit)
    struct trials trials = {&workshop, &settings->plan, &lineup,
                            experiment_settings_request(settings), &invocation->context};
    TRY(search(&trials, &answer, invocation));
    // A full disk or a wrong -o must not cost the whole search.
    struct error *err = kept_runs_fill(&kept, &answer, warnings)
                            ?: deliver(&settings->comparison, text, &answer, invocation);
    if (err)
        return answer.status == BISECT_NOT_WORSE ? err : keep_search(&workshop, err);
    return store_answer(invocation, &answer, &settings->tags);
}

static void bisect_init(void *untyped)
{
    experiment_settings_init(&((struct bisect_settings *)untyped)->experiment);
}

#define FIELD(name) offsetof(struct bisect_settings, name)

static const struct option_spec own_options[] = {
    {"good", "REV", option_set_text, FIELD(good), "a git revision from before the change"},
    {"bad", "REV", option_set_text, FIELD(bad), "a later one that has it (default HEAD)"},
    {"keep", "DIR", option_set_path, FIELD(keep),
     "keep the recordings of the final verdict in DIR/base and DIR/new"},
    {0},
};

static const struct option_group own_group = {"Options", own_options, bisect_init};

const struct command command_bisect = {
    .name = "bisect",
    .summary = "find the commit that made a command slower",
    .usage = "--good REV [OPTION...] 'COMMAND'",
    .description =
        "Compares two git revisions as ab does. If the later one is slower, or worse in a measure "
        "or in peak memory, it searches the commits between them. It names the commit and the "
        "function at fault, and shows what the commit changed there. Each commit is built in a "
        "checkout outside the repository, and skipped if that or the command fails. After Ctrl-C, "
        "the same command resumes the search.",
    .examples = "scorch bisect --good v1.2 --build make './bench input.txt'\n"
                "scorch bisect --good main~50 --copy bench.py 'python3 bench.py'\n"
                "scorch bisect --good v1.2 --build make --fail-above peak_memory=10 ./bench\n",
    .usual_options = "good,bad,build,copy,runs,prepare,max-time,duet,load,measure,wall,alloc,locks,"
                     "fail-above,json,markdown,output",
    .settings_size = sizeof(struct bisect_settings),
    .options = (const struct option_use[]){{&own_group, 0},
                                           EXPERIMENT_OPTION_USES(FIELD(experiment)),
                                           {0}},
    .run = bisect_command_run,
};
