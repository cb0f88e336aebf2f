// Reads the text that Valgrind's Callgrind and Cachegrind write, as do Xdebug and other profilers.
// The chapter "Callgrind Format Specification" of Valgrind's manual defines it.
//
// A file has one or more parts. Each starts with "key: value" headers, of which "events:" names the
// costs. Lines such as "fl=file" and "fn=function" then say where the following costs belong, and
// each line of numbers gives a position and its costs. The costs after a "calls=" line are those of
// a whole call. The reader builds a call graph from these, and graph.c estimates the stacks.

#include "base/memory.h"
#include "base/number.h"
#include "base/setting.h"
#include "formats/callgrind/builder.h"
#include "formats/common/lines.h"
#include "formats/format.h"
#include "profile/profile.h"

// "Ir", "10 Ir" or "10 * Ir".
static bool add_term(const struct profile *profile, struct str term,
                     int64_t factors[TEXT_MAX_METRICS])
{
    size_t digits = 0;
    while (digits < term.len && char_is_digit(term.ptr[digits]))
        digits++;
    int64_t factor = 1;
    if (digits && !number_parse_int(str_first(term, digits), &factor))
        return false;
    term = str_trim_start(str_skip(term, digits));
    uint32_t metric =
        text_find_metric(profile, str_trim_start(str_skip(term, str_starts_with(term, "*"))));
    return metric != NO_ID && !__builtin_add_overflow(factors[metric], factor, &factors[metric]);
}

static struct error *derive_event(struct profile *profile, struct str name, struct str formula)
{
    int64_t factors[TEXT_MAX_METRICS] = {0};
    while (formula.len)
        if (!add_term(profile, str_trim(str_take_until(&formula, '+')), factors))
            return NULL;
    uint32_t derived;
    TRY(text_add_metric(profile, name, &derived));
    for (uint32_t metric = 0; metric < derived; metric++) {
        const struct metric *term = &profile->samples.metrics.items[metric];
        for (uint32_t row = 0; factors[metric] && row < term->values.len; row++) {
            int64_t amount;
            if (__builtin_mul_overflow(term->values.items[row].integer, factors[metric], &amount))
                return error_new("a derived event's cost is more than 64 bits hold");
            profile_add_integer(profile, row, derived, amount);
        }
    }
    return NULL;
}

// Adds them as metrics, once the profile has its samples. `definitions` has the values of "event:"
// headers, one a line, such as "Cycles = Ir + 10 I1mr : estimated cycles". As in KCachegrind, one
// that uses an event that wasn't recorded is left out.
static struct error *callgrind_derive_events(struct profile *profile, struct str definitions)
{
    while (definitions.len) {
        struct str line = str_take_until(&definitions, '\n');
        struct str formula = str_take_until(&line, ':');
        struct str name = str_trim(str_take_until(&formula, '='));
        if (name.len && formula.len && text_find_metric(profile, name) == NO_ID)
            TRY(derive_event(profile, name, formula));
    }
    return NULL;
}

enum { MAX_POSITIONS = 3 };
enum name_kind { NAME_OBJECT, NAME_FILE, NAME_FUNCTION };

static const char *const label_headers[] = {"pid", "thread", "part"};
static const char *const label_keys[] = {LABEL_PID, LABEL_TID, "part"};

struct column {
    uint32_t metric;
    int64_t sum; // of own costs in this part
};

struct callgrind_reader {
    struct graph_builder builder;
    struct text_lines lines;
    struct intern_table aliases; // of a kind of name and a number
    id_list alias_names;
    struct intern_table parts; // by their ids
    struct buffer formulas;    // of derived events, one a line

    // The part at hand.
    int64_t ids[COUNT_OF(label_keys)];
    VEC(struct column) columns;
    size_t position_count, line_at, address_at; // the last two are MAX_POSITIONS if there is none
    bool expects_totals, lacks_totals, follows_totals;

    struct function_key here, callee; // a callee's object and file are NO_ID unless given
    uint32_t file;                    // which differs from the function's in inlined code
    uint32_t function;                // NO_ID until a cost needs it
    uint64_t positions[MAX_POSITIONS + 1];
    bool is_call; // the next costs are inclusive

    int64_t totals[TEXT_MAX_METRICS]; // of the costs without their signs, which bounds every sum
    uint64_t wrong_totals_line;
};

static void callgrind_reader_deinit(struct callgrind_reader *reader)
{
    graph_builder_deinit(&reader->builder);
    text_lines_deinit(&reader->lines);
    intern_deinit(&reader->aliases);
    intern_deinit(&reader->parts);
    VEC_FREE(&reader->alias_names);
    buffer_deinit(&reader->formulas);
    VEC_FREE(&reader->columns);
}

static bool parse_number(struct str text, uint64_t *number)
{
    if (text_parse_address(text, number))
        return true;
    int64_t integer = 0;
    bool is_number = number_parse_count(text, &integer);
    *number = (uint64_t)integer;
    return is_number;
}

// "(1) name" defines a number, which "(1)" then stands for.
static bool parse_name(struct callgrind_reader *reader, enum name_kind kind, struct str text,
                       uint32_t *name)
{
    uint64_t key[] = {kind, 0};
    struct str rest = text;
    struct str number = str_take_until(&rest, ')');
    bool has_number = str_starts_with(text, "(") && number.len < text.len &&
                      parse_number(str_skip(number, 1), &key[1]);
    text = has_number ? str_trim_start(rest) : text;
    *name = kind != NAME_FUNCTION && str_is(text, "???")
                ? 0
                : profile_intern(reader->builder.profile, text);
    if (!has_number)
        return true;
    uint32_t alias = intern_add_array(&reader->aliases, key, COUNT_OF(key), sizeof *key);
    VEC_RESIZE(&reader->alias_names, intern_count(&reader->aliases), 0xff);
    uint32_t *known = &reader->alias_names.items[alias];
    if (text.len)
        *known = *name;
    *name = *known == NO_ID ? 0 : *known;
    return *known != NO_ID;
}

// Returns NULL, or what is wrong with the line.
static const char *read_specification(struct callgrind_reader *reader, struct str key,
                                      struct str value)
{
    uint32_t unused;
    const struct {
        const char *key;
        enum name_kind kind;
        uint32_t *name;
    } keys[] = {
        {"fn", NAME_FUNCTION, &reader->here.name},
        {"cfn", NAME_FUNCTION, &reader->callee.name},
        {"fl", NAME_FILE, &reader->here.file},
        {"fi", NAME_FILE, &reader->file},
        {"fe", NAME_FILE, &reader->file},
        {"cfi", NAME_FILE, &reader->callee.file},
        {"cfl", NAME_FILE, &reader->callee.file},
        {"ob", NAME_OBJECT, &reader->here.object},
        {"cob", NAME_OBJECT, &reader->callee.object},
        // Where a jump goes doesn't matter, but a number may be defined there.
        {"jfi", NAME_FILE, &unused},
        {"jfn", NAME_FUNCTION, &unused},
        {"frfn", NAME_FUNCTION, &unused},
    };
    if (str_is(key, "calls") || str_is(key, "rcalls")) {
        reader->is_call = true;
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!str_is(key, keys[i].key))
            continue;
        bool is_defined = parse_name(reader, keys[i].kind, str_trim_start(value), keys[i].name);
        if (str_is(key, "fn") || str_is(key, "fl"))
            reader->file = reader->here.file;
        if (str_is(key, "fn") || str_is(key, "ob"))
            reader->function = NO_ID;
        return is_defined ? NULL : "no name has been given this number";
    }
    return str_is(key, "jump") || str_is(key, "jcnd") || str_is(key, "rec")
               ? NULL
               : "not a line of callgrind's";
}

// A position may be given as a change from the last: "+3", "-3" or "*".
static bool take_positions(struct callgrind_reader *reader, struct str *rest)
{
    for (size_t i = 0; i < reader->position_count; i++) {
        struct str word = str_take_word(rest);
        if (str_is(word, "*"))
            continue;
        bool is_up = str_starts_with(word, "+"), is_down = str_starts_with(word, "-");
        uint64_t number, *position = &reader->positions[i];
        if (!parse_number(str_skip(word, is_up || is_down), &number))
            return false;
        *position = is_up ? *position + number : is_down ? *position - number : number;
    }
    return true;
}

// Costs that are left out at the end are 0. cachegrind writes "." for 0.
static bool take_costs(struct callgrind_reader *reader, struct str rest,
                       int64_t costs[TEXT_MAX_METRICS], size_t *count)
{
    *count = 0;
    for (struct str word; (word = str_take_word(&rest)).len; (*count)++) {
        bool is_negative = str_starts_with(word, "-");
        uint64_t cost = 0;
        if (*count == reader->columns.len ||
            !(str_is(word, ".") || parse_number(str_skip(word, is_negative), &cost)) ||
            cost > INT64_MAX)
            return false;
        costs[*count] = is_negative ? -(int64_t)cost : (int64_t)cost;
    }
    return true;
}

static uint32_t site_at_hand(struct callgrind_reader *reader)
{
    if (reader->function == NO_ID)
        reader->function = graph_add_function(&reader->builder, reader->here);
    uint64_t line = reader->positions[reader->line_at];
    struct position position = {
        reader->file, line <= UINT32_MAX ? (uint32_t)line : 0,
        reader->address_at < MAX_POSITIONS ? reader->positions[reader->address_at] : NO_ADDRESS};
    return graph_add_site(&reader->builder, reader->function, position);
}

static uint32_t edge_at_hand(struct callgrind_reader *reader)
{
    struct function_key callee = reader->callee;
    callee.part = reader->here.part;
    callee.labels = reader->here.labels;
    callee.object = callee.object == NO_ID ? reader->here.object : callee.object;
    callee.file = callee.file == NO_ID ? reader->file : callee.file;
    reader->callee.object = reader->callee.file = NO_ID;
    uint32_t site = site_at_hand(reader);
    return graph_add_edge(&reader->builder,
                          (struct call_edge){site, graph_add_function(&reader->builder, callee)});
}

static bool cost_add(cost_column *costs, uint32_t id, int64_t cost)
{
    if (cost && id >= costs->len)
        VEC_RESIZE(costs, (size_t)id + 1, 0);
    return !cost || !__builtin_add_overflow(costs->items[id], cost, &costs->items[id]);
}

static struct error *read_costs(struct callgrind_reader *reader, struct str line)
{
    if (!reader->columns.len)
        return error_new("costs come before the 'events:' line that names them");
    bool is_call = reader->is_call;
    reader->is_call = false;
    int64_t costs[TEXT_MAX_METRICS];
    size_t count;
    struct str rest = line;
    if (!take_positions(reader, &rest) || !take_costs(reader, rest, costs, &count)) {
        if (str_find_char(line, ','))
            text_refuse_line(&reader->lines, line, CAUSE_SEPARATOR);
        else
            text_refuse_unless_cut(&reader->lines, line,
                                   "not the positions and costs that the header names");
        return NULL;
    }
    if (!count && !is_call) // where a jump starts
        return NULL;
    reader->lacks_totals = reader->expects_totals;
    reader->follows_totals = false;
    uint32_t id = is_call ? edge_at_hand(reader) : site_at_hand(reader);
    for (size_t i = 0; i < count; i++) {
        struct column *column = &reader->columns.items[i];
        struct event_costs *event = &reader->builder.graph.events.items[column->metric];
        int64_t own = is_call ? 0 : costs[i], *total = &reader->totals[column->metric];
        if (__builtin_add_overflow(*total, llabs(own), total) ||
            !cost_add(is_call ? &event->calls : &event->own, id, costs[i]))
            return error_new("the costs add up to more than 64 bits hold");
        column->sum += own;
    }
    return NULL;
}

static struct error *read_events(struct callgrind_reader *reader, struct str names)
{
    struct profile *profile = reader->builder.profile;
    reader->columns.len = 0;
    for (struct str name; (name = str_take_word(&names)).len;) {
        uint32_t metric;
        TRY(text_add_metric(profile, name, &metric));
        VEC_EACH (column, &reader->columns)
            if (column->metric == metric)
                return error_new("an event is named twice");
        VEC_RESIZE(&reader->builder.graph.events, profile->samples.metrics.len, 0);
        VEC_PUSH(&reader->columns, {metric});
        reader->builder.has_symbols |= str_is(name, "Ir");
    }
    return NULL;
}

static struct error *read_position_names(struct callgrind_reader *reader, struct str names)
{
    reader->position_count = 0;
    reader->line_at = reader->address_at = MAX_POSITIONS;
    for (struct str name; (name = str_take_word(&names)).len; reader->position_count++) {
        if (reader->position_count == MAX_POSITIONS)
            return error_new("there are more positions than instr, bb and line");
        if (str_is(name, "line"))
            reader->line_at = reader->position_count;
        else if (str_is(name, "instr"))
            reader->address_at = reader->position_count;
    }
    return NULL;
}

static void check_totals(struct callgrind_reader *reader, struct str totals)
{
    int64_t costs[TEXT_MAX_METRICS] = {0};
    size_t count;
    bool agree = take_costs(reader, totals, costs, &count);
    for (size_t i = 0; i < reader->columns.len; i++) {
        agree &= reader->columns.items[i].sum == costs[i];
        reader->columns.items[i].sum = 0;
    }
    reader->lacks_totals = false;
    reader->follows_totals = true;
    if (!agree && reader->expects_totals)
        text_refuse_unless_cut(
            &reader->lines, totals,
            "the totals are not the sum of the costs, so lines were lost or changed");
    else if (!agree && !reader->wrong_totals_line) // other writers may mean something else by them
        reader->wrong_totals_line = reader->lines.number;
}

static void read_id(struct callgrind_reader *reader, struct str key, struct str value)
{
    struct profile *profile = reader->builder.profile;
    struct label labels[COUNT_OF(label_keys)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(label_keys); i++) {
        if (str_is(key, label_headers[i]))
            number_parse_int(value, &reader->ids[i]);
        if (reader->ids[i])
            labels[count++] =
                label_of_number(profile_intern(profile, str_of(label_keys[i])), reader->ids[i]);
    }
    reader->here.part =
        intern_add_array(&reader->parts, reader->ids, COUNT_OF(reader->ids), sizeof *reader->ids);
    reader->here.labels = profile_add_labels(profile, labels, count);
    reader->function = NO_ID;
}

static struct error *read_header(struct callgrind_reader *reader, struct str key, struct str value)
{
    if (str_is(key, "events"))
        return read_events(reader, value);
    if (str_is(key, "positions"))
        return read_position_names(reader, value);
    if (str_is(key, "version")) {
        struct str rest = value;
        struct str major = str_take_until(&rest, '.');
        AUTO_FREE char *excerpt = text_excerpt(value);
        if (!str_is(major, "0") && !str_is(major, "1"))
            return error_new("callgrind format version %s is not one that scorch reads, which is 1",
                             excerpt);
    } else if (str_is(key, "creator")) {
        reader->expects_totals = str_starts_with(value, "callgrind-");
    } else if (str_is(key, "cmd")) {
        profile_set_text_metadata(reader->builder.profile, STR(META_COMMAND), value);
    } else if (str_is(key, "totals")) {
        check_totals(reader, value);
    } else if (str_is(key, "event")) {
        buffer_printf(&reader->formulas, "%.*s\n", STR_ARGS(value));
    } else {
        read_id(reader, key, value);
    }
    return NULL;
}

// Returns the ':' or '=' that follows the line's first word, or else NULL.
static const char *find_separator(struct str line)
{
    size_t at = 0;
    while (at < line.len && char_is_word(line.ptr[at]))
        at++;
    return at && at < line.len && (line.ptr[at] == ':' || line.ptr[at] == '=') ? line.ptr + at
                                                                               : NULL;
}

static struct error *parse_line(void *arg, struct str line)
{
    struct callgrind_reader *reader = arg;
    line = str_trim_start(line);
    if (!line.len || line.ptr[0] == '#' || str_starts_with(line, "====")) // the last is Xdebug's
        return NULL;
    if (char_is_digit(line.ptr[0]) || str_find_char(STR("+-*"), line.ptr[0])) {
        bool is_cut = reader->lines.ends_mid_line && reader->expects_totals;
        reader->lacks_totals |= is_cut;
        return is_cut ? NULL : read_costs(reader, line); // a number that was cut is still a number
    }
    const char *separator = find_separator(line), *fault = "not a line of callgrind's";
    if (separator) {
        struct str key = str_between(line.ptr, separator);
        struct str value = str_trim_start(str_between(separator + 1, str_end(line)));
        if (*separator == ':')
            return read_header(reader, key, value);
        fault = read_specification(reader, key, value);
    }
    // A line holds for those that follow it, so none among the costs can be left out.
    bool is_outside = !reader->columns.len || reader->follows_totals || str_is(line, "```");
    if (fault && is_outside && !separator)
        text_skip_line(&reader->lines, line, fault);
    else if (fault)
        text_refuse_unless_cut(&reader->lines, line, fault);
    return NULL;
}

static void warn_of_faults(const struct callgrind_reader *reader, bool is_known_to_be_cut,
                           struct warnings *warnings)
{
    if (reader->lacks_totals && !is_known_to_be_cut) {
        reader->builder.profile->is_complete = false;
        warnings_add(warnings, WARNING_LOSS,
                     "the file is cut short before its 'totals:' line, so functions are missing");
    } else if (reader->wrong_totals_line) {
        warnings_add(warnings, WARNING_DOUBT, "line %ju: the totals are not the sum of the costs",
                     (uintmax_t)reader->wrong_totals_line);
    }
}

static struct error *callgrind_read(struct input *input, const struct read_options *options,
                                    struct profile *profile, struct context *context)
{
    CLEANUP(callgrind_reader_deinit)
    struct callgrind_reader reader = {
        .builder.profile = profile,
        .position_count = 1,
        .address_at = MAX_POSITIONS,
        .callee = {.object = NO_ID, .file = NO_ID},
        .function = NO_ID,
    };
    TRY(text_parse_lines(input, &reader.lines, parse_line, &reader));
    warn_of_faults(&reader, input_is_cut_short(input) || reader.lines.is_cut, &context->warnings);
    struct call_graph *graph = &reader.builder.graph;
    if (profile->needs.time.is_set)
        return error_new("no sample has a time, so %s can't apply", setting_name(SETTING_TIME));
    graph_mend_calls(&reader.builder);
    call_graph_add_stacks(graph, profile);
    TRY(callgrind_derive_events(profile, buffer_str(&reader.formulas)));
    if (graph->edges.len)
        profile_set_text_metadata(profile, STR(META_CALL_GRAPH), STR(CALL_GRAPH_ESTIMATED));
    return text_lines_finish(&reader.lines, profile, graph->sites.len > 0, &context->warnings);
}

// The first line is optional, but every file has headers alone up to "events:".
static enum match callgrind_sniff(struct str head)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    bool has_events = false;
    for (head = text_plain(head, &scratch); head.len;) {
        struct str line = str_trim_start(text_take_line(&head));
        if (str_is(line, "# callgrind format"))
            return MATCH_CERTAIN;
        if (!line.len || line.ptr[0] == '#' || str_starts_with(line, "===="))
            continue;
        const char *separator = find_separator(line);
        if (!separator || *separator == '=')
            return separator && has_events ? MATCH_CERTAIN : MATCH_NONE;
        has_events |= str_starts_with(line, "events:");
    }
    return has_events ? MATCH_PLAUSIBLE : MATCH_NONE; // a dump without costs
}

const struct format format_callgrind = {
    .name = "callgrind",
    .summary = "valgrind's callgrind and cachegrind, Xdebug and others",
    .sniff = callgrind_sniff,
    .read = callgrind_read,
    .if_empty = "with --instr-atstart=no or --toggle-collect, check that collecting was ever on",
};
