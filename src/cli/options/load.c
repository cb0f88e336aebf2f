#include "cli/options/load.h"

#include <sys/stat.h>

#include "base/number.h"
#include "cli/diagnostics.h"
#include "store/store.h"
#include "symbols/debuginfod.h"

#define FIELD(name) offsetof(struct load_options, name)

static const char *format_name(size_t row)
{
    FORMAT_EACH (format, FOR_READING)
        if (!row--)
            return (*format)->name;
    return NULL;
}

static struct error *set_format(const struct option_spec *spec, void *field, const char *text)
{
    unsigned row = 0;
    TRY(option_set_word(spec, &row, text));
    *(const struct format **)field = format_named(text);
    return NULL;
}

static struct error *add_pattern(const struct option_spec *spec, void *field, const char *text)
{
    struct pattern *pattern;
    TRY(pattern_new(str_of(text), &pattern));
    VEC_PUSH((pattern_list *)field, pattern);
    return NULL;
}

static struct error *add_label_filter(const struct option_spec *spec, void *field, const char *text)
{
    struct str source = str_of(text);
    struct label_filter filter = {.key = str_take_until(&source, '=')};
    if (!filter.key.len || !strchr(text, '='))
        return error_new("'%s' is not KEY=PATTERN, such as comm=worker", text);
    TRY(pattern_new(source, &filter.pattern));
    filter.is_number = number_parse_int(source, &filter.number);
    VEC_PUSH(&((struct view *)field)->labels, filter);
    return NULL;
}

struct error *option_set_time_range(const struct option_spec *spec, void *field, const char *text)
{
    struct time_range range = {true, INT64_MIN, INT64_MAX};
    struct str to = str_of(text);
    struct str from = str_take_until(&to, ':');
    if (!strchr(text, ':') || (from.len && !number_parse_duration(from, &range.from_ns)) ||
        (to.len && !number_parse_duration(to, &range.to_ns)))
        return error_new("'%s' is not FROM:TO, such as 1.5s:3s or :200ms", text);
    if (range.from_ns >= range.to_ns)
        return error_new("'%s' doesn't end after it starts", text);
    *(struct time_range *)field = range;
    return NULL;
}

static struct error *set_sort(const struct option_spec *spec, void *field, const char *text)
{
    struct load_options *options = field;
    options->has_sort = true;
    return option_set_word(spec, &options->view.sort, text);
}

static struct error *set_all_marks(const struct option_spec *spec, void *field, const char *text)
{
    struct view *view = field;
    view->mark_kernel = view->mark_jit = true;
    return NULL;
}

static struct error *set_folder(const struct option_spec *spec, void *field, const char *text)
{
    struct stat status;
    if (stat(text, &status) < 0 || !S_ISDIR(status.st_mode))
        return error_new("'%s' is not a folder", text);
    return option_set_text(spec, field, text);
}

struct error *option_add_debug_dir(const struct option_spec *spec, void *field, const char *text)
{
    const char *folder = NULL;
    TRY(set_folder(spec, &folder, text));
    VEC_PUSH(&((struct symbol_options *)field)->debug_dirs, folder);
    return NULL;
}

struct error *option_use_debuginfod(const struct option_spec *spec, void *field, const char *text)
{
    static const struct debuginfod_watcher watcher = {diagnostics_show_download,
                                                      diagnostics_end_download};
    return debuginfod_open(&watcher, &((struct symbol_options *)field)->debuginfod);
}

static struct error *add_source_move(const struct option_spec *spec, void *field, const char *text)
{
    struct source_move move = {.to = str_of(text)};
    move.from = str_take_until(&move.to, '=');
    if (!strchr(text, '='))
        return error_new("'%s' is not OLD=NEW, such as /build/app=.", text);
    VEC_PUSH(&((struct symbol_options *)field)->source_moves, move);
    return NULL;
}

static struct error *set_context(const struct option_spec *spec, void *field, const char *text)
{
    struct view *view = field;
    view->source_lines = view->source_base_names = true;
    return NULL;
}

static void load_options_deinit(void *settings)
{
    struct load_options *options = settings;
    view_deinit(&options->view);
    VEC_FREE(&options->read.symbols.debug_dirs);
    VEC_FREE(&options->read.symbols.source_moves);
}

static const struct option_spec select_options[] = {
    {"metric", "NAME", option_set_text, FIELD(metric),
     "which value to use, where an input has several; 'scorch info' lists them"},
    {"time", "FROM:TO", option_set_time_range, FIELD(view.time),
     "keep a range from the start of the run, such as 1.5s:3s or :200ms"},
    {"label", "KEY=RE", add_label_filter, FIELD(view),
     "keep samples whose label matches, such as comm=worker or tid=4101"},
    {"focus", "RE", add_pattern, FIELD(view.focus), "keep samples whose stack has a match"},
    {"ignore", "RE", add_pattern, FIELD(view.ignore), "drop samples whose stack has a match"},
    {"show-from", "RE", add_pattern, FIELD(view.show_from),
     "start stacks at their outermost match, and drop those without one"},
    {"hide", "RE", add_pattern, FIELD(view.hide), "remove the frames that match"},
    {"fold-recursion", NULL, option_set_flag, FIELD(view.fold_recursion),
     "merge a frame with a caller of the same name"},
    {"show-machinery", NULL, option_set_flag, FIELD(view.shows_machinery),
     "keep an interpreter's own frames among those of its program"},
    {0},
};

static const struct option_spec frame_options[] = {
    {"by", "WHAT", option_set_word, FIELD(view.by),
     "what counts as the same frame: function (default), line, file, module or address",
     .words = merge_by_words},
    {"names", "STYLE", option_set_word, FIELD(view.names),
     "short (default) drops argument lists; full keeps them and adds file, line and module",
     .words = name_style_words},
    {"root", "KEY,...", option_set_text, FIELD(view.root),
     "labels to show as root frames, or none (default: comm for perf, recordings, "
     "jstack and bpftrace, else none)"},
    {"merge-threads", NULL, option_set_flag, FIELD(view.merge_threads),
     "join threads whose names differ only by a number"},
    {"sort", "ORDER", set_sort, 0, "order by name, value, line or time", .words = sort_order_words},
    {0},
};

static const struct option_spec shape_options[] = {
    {"reverse", NULL, option_set_flag, FIELD(view.reverse),
     "reverse each stack, so that leaves merge first"},
    {"flamechart", NULL, option_set_flag, FIELD(view.is_chart),
     "keep samples in order of time, and merge only neighbours"},
    {0},
};

static const struct option_spec collapse_options[] = {
    {"event-filter", "EVENT", option_set_text, FIELD(read.event_filter),
     "keep only this perf event, spelled with its modifiers (default: the first)"},
    {"pid", NULL, option_set_flag, FIELD(view.with_pid), "name the root comm-PID"},
    {"tid", NULL, option_set_flag, FIELD(view.with_tid), "name the root comm-PID/TID"},
    {"kernel", NULL, option_set_flag, FIELD(view.mark_kernel), "mark kernel functions with _[k]"},
    {"jit", NULL, option_set_flag, FIELD(view.mark_jit), "mark JIT-compiled functions with _[j]"},
    {"all", NULL, set_all_marks, FIELD(view), "both --kernel and --jit"},
    {"addrs", NULL, option_set_flag, FIELD(view.unknown_addresses),
     "add the address where the symbol is unknown"},
    {"inline", NULL, option_set_flag, FIELD(read.expands_inlined),
     "add inlined functions to perf text, from the binaries"},
    {"context", NULL, set_context, FIELD(view), "with --inline, add :file:line to names"},
    {"srcline", NULL, option_set_flag, FIELD(view.source_lines),
     "add :file:line to names, as from 'perf script -F +srcline'"},
    {0},
};

static const struct option_spec symbol_options[] = {
    {"symfs", "DIR", set_folder, FIELD(read.symbols.symfs),
     "look for recorded binaries under DIR, as if it were the root"},
    {"debug-dir", "DIR", option_add_debug_dir, FIELD(read.symbols),
     "look for debug files in DIR too, by build id or by name"},
    {"debuginfod", NULL, option_use_debuginfod, FIELD(read.symbols),
     "download missing debug files from the servers in DEBUGINFOD_URLS"},
    {"source-map", "OLD=NEW", add_source_move, FIELD(read.symbols),
     "read the sources that were in the folder OLD from NEW"},
    {"no-inline", NULL, option_set_flag, FIELD(read.symbols.omits_inlined),
     "don't look up the functions that were inlined"},
    {0},
};

static const struct option_spec naming_options[] = {
    {"exact-names", NULL, option_set_flag, FIELD(naming.is_exact),
     "keep clone suffixes, hashes, addresses and thread numbers in names"},
    {"strip-hex", NULL, option_set_flag, FIELD(naming.strips_hex),
     "replace every hexadecimal number in a name with 0x...", .letter = 's'},
    {0},
};

static const struct option_spec reading_options[] = {
    {"format", "FORMAT", set_format, FIELD(format),
     "read the inputs as FORMAT instead of going by their content", .row_name = format_name},
    {0},
};

static struct error *set_max_unpacked(const struct option_spec *spec, void *field, const char *text)
{
    struct limits *limits = field;
    limits->scales_with_input = false;
    return option_set_size(spec, &limits->max[LIMIT_UNPACKED], text);
}

#define LIMIT(limit) offsetof(struct invocation, limits.max[limit])

static const struct option_spec limit_options[] = {
    {"max-line", "SIZE", option_set_size, LIMIT(LIMIT_LINE),
     "the longest line or JSON string (default 256M)"},
    {"max-depth", "N", option_set_size, LIMIT(LIMIT_DEPTH), "the deepest stack (default 1M)"},
    {"max-nesting", "N", option_set_size, LIMIT(LIMIT_NESTING),
     "the deepest nesting of JSON (default 64K)"},
    {"max-unpacked", "SIZE", set_max_unpacked, offsetof(struct invocation, limits),
     "what an input may unpack to (default: 256 times its size, and at least 256M)"},
    {0},
};

static const struct option_spec store_options[] = {
    {"store", "WHERE", option_set_path, offsetof(struct invocation, store),
     "the store of runs: a SQLite file, or ClickHouse at http[s]://HOST:PORT/DATABASE (default: "
     "$" STORE_VARIABLE ", or " STORE_DEFAULT_FILE ")"},
    {0},
};

const struct option_group store_option_group = {NULL, store_options, .fills_invocation = true};
const struct option_group select_option_group = {"Choosing samples (RE is a Perl-style pattern)",
                                                 select_options, NULL, load_options_deinit};
const struct option_group frame_option_group = {"Merging and naming frames", frame_options};
const struct option_group shape_option_group = {"Merging stacks another way", shape_options};
const struct option_group collapse_option_group = {"As in stackcollapse-perf.pl", collapse_options};
const struct option_group symbol_option_group = {"Finding names", symbol_options};
const struct option_group naming_option_group = {"Lining up two builds", naming_options};
const struct option_group reading_option_group = {"Reading, and its limits", reading_options};
const struct option_group limit_option_group = {NULL, limit_options, .fills_invocation = true};

struct error *find_named_sources(struct invocation *invocation, const char *const *names,
                                 size_t count, const struct format *format,
                                 struct source_list *sources)
{
    source_list_set_output(sources, invocation->common.output);
    sources->store_name = invocation->store;
    return source_list_find(sources, names, count, format, &invocation->context.warnings);
}

struct error *find_sources(struct invocation *invocation, const struct load_options *options,
                           struct source_list *sources)
{
    const word_list *words = &invocation->arguments.inputs;
    return find_named_sources(invocation, words->items, words->len, options->format, sources);
}

struct error *find_sides(struct invocation *invocation, const struct load_options *options,
                         struct sides *sides)
{
    const struct arguments *arguments = &invocation->arguments;
    word_list words[] = {arguments->inputs, arguments->versus};
    if (!arguments->has_versus) {
        if (arguments->inputs.len == 1)
            return error_new("nothing to compare %s with; add --vs and the new runs",
                             source_of_path(arguments->inputs.items[0]).name);
        if (arguments->inputs.len != SIDE_COUNT)
            return error_new("two sides are needed, as in BASE... --vs NEW...");
        words[SIDE_BASE] = (word_list){arguments->inputs.items, 1};
        words[SIDE_NEW] = (word_list){arguments->inputs.items + 1, 1};
    }
    if (!words[SIDE_BASE].len || !words[SIDE_NEW].len)
        return error_new("the %s side is missing: name its files or folder %s --vs",
                         words[SIDE_BASE].len ? "new" : "base",
                         words[SIDE_BASE].len ? "after" : "before");

    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        TRY(find_named_sources(invocation, words[side].items, words[side].len, options->format,
                               &sides->sources[side]));
    if (sides->sources[SIDE_BASE].has_standard_input && sides->sources[SIDE_NEW].has_standard_input)
        return error_new(STANDARD_INPUT_READ_TWICE);
    return NULL;
}

void sides_deinit(struct sides *sides)
{
    source_list_deinit(&sides->sources[SIDE_BASE]);
    source_list_deinit(&sides->sources[SIDE_NEW]);
}
