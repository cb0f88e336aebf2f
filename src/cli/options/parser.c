#include "cli/options/parser.h"

#include <getopt.h>
#include <limits.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/number.h"
#include "text/pattern.h"

struct error *option_set_flag(const struct option_spec *spec, void *field, const char *text)
{
    *(bool *)field = true;
    return NULL;
}

struct error *option_set_text(const struct option_spec *spec, void *field, const char *text)
{
    *(const char **)field = text;
    return NULL;
}

struct error *option_set_path(const struct option_spec *spec, void *field, const char *text)
{
    return *text ? option_set_text(spec, field, text) : error_new("the name is empty");
}

struct error *option_parse_unsigned(const char *text, unsigned min, unsigned max, unsigned *value)
{
    int64_t number;
    if (!number_parse_int(str_of(text), &number) || number < min || number > max)
        return error_new("'%s' is not a whole number from %u to %u", text, min, max);
    *value = (unsigned)number;
    return NULL;
}

struct error *option_set_count(const struct option_spec *spec, void *field, const char *text)
{
    return option_parse_unsigned(text, 0, INT_MAX, field);
}

struct error *option_set_positive(const struct option_spec *spec, void *field, const char *text)
{
    return option_parse_unsigned(text, 1, INT_MAX, field);
}

struct error *option_set_size(const struct option_spec *spec, void *field, const char *text)
{
    if (!number_parse_size(str_of(text), field) || !*(uint64_t *)field)
        return error_new("'%s' is not an amount such as 5000, 64K or 2G", text);
    return NULL;
}

struct error *option_set_float(const struct option_spec *spec, void *field, const char *text)
{
    if (!number_parse_float(str_of(text), field) || *(double *)field <= 0)
        return error_new("'%s' is not a number above 0", text);
    return NULL;
}

struct error *option_set_duration(const struct option_spec *spec, void *field, const char *text)
{
    if (!number_parse_duration(str_of(text), field) || *(int64_t *)field <= 0)
        return error_new("'%s' is not a length of time such as 1.5s or 200ms", text);
    return NULL;
}

static const char *choice_at(const struct option_spec *spec, size_t place)
{
    if (spec->words)
        return spec->words[place];
    return spec->row_name ? spec->row_name(place) : NULL;
}

void option_print_choices(const struct option_spec *spec, const char *separator,
                          struct buffer *text)
{
    for (size_t i = 0; choice_at(spec, i); i++)
        buffer_printf(text, "%s%s", i ? separator : "", choice_at(spec, i));
}

char *option_help(const struct option_spec *spec)
{
    CLEANUP(buffer_deinit) struct buffer choices = {0};
    if (str_ends_with(str_of(spec->help), ":"))
        option_print_choices(spec, ", ", &choices);
    return memory_printf("%s%s%s", spec->help, choices.len ? " " : "", buffer_c_str(&choices));
}

struct error *option_set_word(const struct option_spec *spec, void *field, const char *text)
{
    for (unsigned i = 0; choice_at(spec, i); i++) {
        if (!strcmp(choice_at(spec, i), text)) {
            *(unsigned *)field = i;
            return NULL;
        }
    }
    CLEANUP(buffer_deinit) struct buffer choices = {0};
    option_print_choices(spec, ", ", &choices);
    return error_new("'%s' is not one of %s", text, buffer_c_str(&choices));
}

struct error *option_set_pattern(const struct option_spec *spec, void *field, const char *text)
{
    struct pattern **pattern = field;
    pattern_free(*pattern);
    *pattern = NULL;
    return pattern_new(str_of(text), pattern);
}

enum { MAX_EDITS = 2 };

// The fewest insertions, deletions and replacements that turn one into the other.
static size_t edit_distance(struct str from, struct str to)
{
    AUTO_FREE size_t *row = NEW(size_t, to.len + 1);
    for (size_t j = 0; j <= to.len; j++)
        row[j] = j;
    for (size_t i = 0; i < from.len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < to.len; j++) {
            size_t replaced = diagonal + (from.ptr[i] != to.ptr[j]);
            size_t added_or_dropped = MIN(row[j], row[j + 1]) + 1;
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, added_or_dropped);
        }
    }
    return row[to.len];
}

void suggestion_offer(struct suggestion *hint, const char *candidate)
{
    struct str full = str_of(candidate);
    struct str word = hint->word;
    bool abbreviates = word.len > 1 && word.len < full.len && !memcmp(word.ptr, full.ptr, word.len);
    size_t distance = abbreviates ? 1 : edit_distance(word, full);
    if (distance <= MAX_EDITS && distance * 2 <= word.len &&
        (!hint->nearest || distance < hint->distance)) {
        hint->nearest = candidate;
        hint->distance = distance;
    }
}

// What getopt_long returns: a letter, this for a word that is no option, or else a long option's
// place among the bindings after FIRST_BINDING.
enum { PLAIN_WORD = 1, VERSUS = 256, FIRST_BINDING };

struct binding {
    const struct option_spec *spec;
    void *field;
};

struct option_tables {
    VEC(struct binding) bindings;
    VEC(struct option) long_options;
    struct buffer letters;
    struct arena rewritten;
};

static void option_tables_deinit(struct option_tables *tables)
{
    VEC_FREE(&tables->bindings);
    VEC_FREE(&tables->long_options);
    buffer_deinit(&tables->letters);
    arena_deinit(&tables->rewritten);
}

static void option_tables_add(struct option_tables *tables, const struct option_spec *spec,
                              void *settings)
{
    int has_argument = spec->argument ? required_argument : no_argument;
    int code = FIRST_BINDING + (int)tables->bindings.len;
    VEC_PUSH(&tables->bindings, {spec, (char *)settings + spec->offset});
    VEC_PUSH(&tables->long_options, {spec->name, has_argument, NULL, code});
    if (spec->alias)
        VEC_PUSH(&tables->long_options, {spec->alias, has_argument, NULL, code});
    if (spec->letter)
        buffer_printf(&tables->letters, "%c%s", spec->letter, spec->argument ? ":" : "");
}

static void option_tables_init(struct option_tables *tables, const struct option_target *targets,
                               size_t target_count, unsigned forms)
{
    buffer_add_text(&tables->letters, "-:"); // words in order, and no messages
    for (size_t i = 0; i < target_count; i++)
        for (const struct option_spec *spec = targets[i].group->options; spec->name; spec++)
            option_tables_add(tables, spec, targets[i].settings);
    if (forms & TAKES_VERSUS)
        VEC_PUSH(&tables->long_options, {"vs", no_argument, NULL, VERSUS});
    VEC_PUSH(&tables->long_options, {0});
}

static const struct option *find_long_option(const struct option_tables *tables, struct str name)
{
    VEC_EACH (option, &tables->long_options)
        if (option->name && str_is(name, option->name))
            return option;
    return NULL;
}

static struct error *unknown_option_error(const struct option_tables *tables, const char *word,
                                          struct str name, const char *command)
{
    struct suggestion hint = suggestion_for(name);
    VEC_EACH (option, &tables->long_options)
        if (option->name)
            suggestion_offer(&hint, option->name);
    int len = (int)(str_end(name) - word);
    if (hint.nearest)
        return error_new("unknown option '%.*s'; did you mean '--%s'?", len, word, hint.nearest);
    return error_new("unknown option '%.*s'; 'scorch %s --help' lists the options", len, word,
                     command);
}

// getopt_long takes abbreviations, which a later option could make ambiguous, and doesn't take
// the single dash that Perl's scripts allow. So each word is vetted before it sees it.
static struct error *vet_word(struct option_tables *tables, char **word, const char *command)
{
    struct str rest = str_of(*word);
    if (rest.len < 2 || rest.ptr[0] != '-')
        return NULL;
    bool has_two_dashes = rest.ptr[1] == '-';
    bool has_value = str_find_char(rest, '=');
    rest = str_skip(rest, has_two_dashes ? 2 : 1);
    struct str name = str_take_until(&rest, '=');
    const struct option *option = find_long_option(tables, name);
    if (!option) {
        bool is_letter = !has_two_dashes && char_is_word(name.ptr[0]) &&
                         str_find_char(buffer_str(&tables->letters), name.ptr[0]);
        return is_letter ? NULL : unknown_option_error(tables, *word, name, command);
    }
    if (has_value && option->has_arg == no_argument)
        return error_new("--%s takes no value", option->name);
    if (!has_two_dashes) {
        char *longer = ARENA_NEW(&tables->rewritten, char, strlen(*word) + 2);
        longer[0] = '-';
        memcpy(longer + 1, *word, strlen(*word) + 1);
        *word = longer;
    }
    return NULL;
}

static const struct binding *find_binding(const struct option_tables *tables, int code)
{
    VEC_EACH (binding, &tables->bindings)
        if (code == binding->spec->letter ||
            code == FIRST_BINDING + (int)(binding - tables->bindings.items))
            return binding;
    return NULL;
}

// Takes any further words of the value from `argv`.
static struct error *apply_option(const struct option_tables *tables, int code, const char *value,
                                  int argc, char **argv)
{
    const char *command = argv[0];
    const struct binding *binding = find_binding(tables, code == ':' ? optopt : code);
    if (!binding)
        return error_new("unknown option '-%c'; 'scorch %s --help' lists the options", optopt,
                         command);
    const struct option_spec *spec = binding->spec;
    if (code == ':' || optind + (int)spec->more_words > argc)
        return error_new("--%s needs a value: %s", spec->name, spec->argument);
    AUTO_FREE char *name = memory_printf("--%s", spec->name);
    for (unsigned taken = 0; taken <= spec->more_words; taken++)
        TRY(error_at(name, spec->set(spec, binding->field, taken ? argv[optind++] : value)));
    return NULL;
}

static void arguments_add(struct arguments *arguments, const char *word)
{
    VEC_PUSH(arguments->has_versus ? &arguments->versus : &arguments->inputs, word);
}

struct error *options_parse(const struct option_target *targets, size_t target_count,
                            unsigned forms, int argc, char **argv, struct arguments *arguments)
{
    CLEANUP(option_tables_deinit) struct option_tables tables = {0};
    option_tables_init(&tables, targets, target_count, forms);
    const char *letters = buffer_c_str(&tables.letters);

    while (optind < argc && strcmp(argv[optind], "--") != 0) {
        int place = optind;
        char *word = argv[place];
        struct error *unknown = vet_word(&tables, &argv[place], argv[0]);
        if (unknown && (forms & TAKES_EXPRESSION) && !arguments->inputs.len && word[1] != '-') {
            error_free(unknown);
            arguments_add(arguments, argv[optind++]);
            continue;
        }
        TRY(unknown);
        int code = getopt_long(argc, argv, letters, tables.long_options.items, NULL);
        // A value after '=' must outlive the respelled word that it is in.
        const char *value = optarg;
        if (value && argv[place] != word && optind == place + 1)
            value = strchr(word, '=') + 1;
        argv[place] = word;

        if (code == PLAIN_WORD && (forms & TAKES_ONLY_PROGRAM)) {
            arguments->program = argv + place;
            return NULL;
        }
        if (code == PLAIN_WORD)
            arguments_add(arguments, word);
        else if (code == VERSUS && arguments->has_versus)
            return error_new("--vs may be given only once");
        else if (code == VERSUS)
            arguments->has_versus = true;
        else
            TRY(apply_option(&tables, code, value, argc, argv));
    }

    if (optind < argc && (forms & TAKES_PROGRAM))
        arguments->program = argv + optind + 1;
    else
        for (int i = optind + 1; i < argc; i++)
            arguments_add(arguments, argv[i]);
    return NULL;
}

void arguments_deinit(struct arguments *arguments)
{
    VEC_FREE(&arguments->inputs);
    VEC_FREE(&arguments->versus);
}
