// scorch calc: evaluates flame graph algebra.

#include <glob.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/diagnostics.h"
#include "cli/options/load.h"
#include "cli/options/output_format.h"
#include "query/expression.h"
#include "query/project.h"
#include "query/vector.h"

struct calc_settings {
    struct load_options load;
    struct output_format output_format;
};

struct calculation {
    struct stack_dict dict;
    struct loader loader;
    VEC(struct binding) bindings;
    VEC(struct source_list) sources; // by binding
};

static void calculation_deinit(struct calculation *calculation)
{
    stack_dict_deinit(&calculation->dict);
    loader_deinit(&calculation->loader);
    VEC_EACH (binding, &calculation->bindings)
        vector_deinit(&binding->sum);
    VEC_EACH (sources, &calculation->sources)
        source_list_deinit(sources);
    VEC_FREE(&calculation->bindings);
    VEC_FREE(&calculation->sources);
}

// No shell expands the pattern in NAME=runs/*.folded.
static struct error *add_files(struct source_list *sources, const char *word,
                               const struct format *format, struct invocation *invocation)
{
    if (access(word, F_OK) == 0 || name_is_query(word) || !strpbrk(word, "*?[~"))
        return find_named_sources(invocation, &word, 1, format, sources);
    CLEANUP(globfree) glob_t matches = {0};
    if (glob(word, GLOB_TILDE, NULL, &matches) != 0)
        return error_new("%s: no file matches", word);
    return find_named_sources(invocation, (const char **)matches.gl_pathv, matches.gl_pathc, format,
                              sources);
}

static size_t find_or_add_binding(struct calculation *calculation, struct str name)
{
    for (size_t i = 0; i < calculation->bindings.len; i++)
        if (str_equal(calculation->bindings.items[i].name, name))
            return i;
    VEC_PUSH(&calculation->bindings, {name});
    VEC_PUSH(&calculation->sources, {0});
    return calculation->bindings.len - 1;
}

// A word without a name adds its files to the name before it.
static struct error *bind_names(struct calculation *calculation, struct invocation *invocation)
{
    const word_list *words = &invocation->arguments.inputs;
    size_t binding = 0;
    for (size_t i = 1; i < words->len; i++) {
        const char *word = words->items[i], *equals = strchr(word, '=');
        if (equals && expression_allows_name(str_between(word, equals))) {
            if (!equals[1])
                return error_new("'%s' names no file", word);
            binding = find_or_add_binding(calculation, str_between(word, equals));
            word = equals + 1;
        } else if (!calculation->bindings.len) {
            return error_new("%s needs a name for the expression to use, as in A=%s", word, word);
        }
        struct source_list *sources = &calculation->sources.items[binding];
        TRY(add_files(sources, word, calculation->loader.options->format, invocation));
        calculation->bindings.items[binding].runs = sources->list.len;
    }
    return NULL;
}

static struct error *load_bindings(struct calculation *calculation, struct warnings *warnings)
{
    for (size_t i = 0; i < calculation->bindings.len; i++) {
        struct binding *binding = &calculation->bindings.items[i];
        if (binding->is_used)
            TRY(loader_sum(&calculation->loader, &calculation->sources.items[i], &calculation->dict,
                           &binding->sum));
        else
            warnings_add(warnings, WARNING_NOTE, "the expression doesn't use '%.*s'",
                         STR_ARGS(binding->name));
    }
    return NULL;
}

// Unless --to or the output's name says otherwise, a result is text.
static struct error *choose_output_format(struct output_format *output_format, const char *path,
                                          bool gives_profile)
{
    struct str name = str_of(path ? path : "");
    if (str_ends_with(name, ".svg") || str_ends_with(name, ".html"))
        return error_new("%s: calc doesn't draw; pipe its output to 'scorch flame'", path);
    if (!output_format->format && !output_format_is_named_by(path))
        output_format->format = format_named("folded");
    TRY(output_format_choose(output_format, path));
    if (!gives_profile && !output_format_is_folded(output_format))
        return error_new("the result is a number, which %s can't hold",
                         output_format->format->name);
    return NULL;
}

static struct error *write_number(long double number, struct invocation *invocation)
{
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    union value value;
    bool is_float = !number_is_integer(number, &value.integer);
    if (is_float)
        value.floating = (double)number;
    value_print(&output.buffer, value, is_float);
    buffer_add_char(&output.buffer, '\n');
    return output_commit(&output);
}

static struct error *point_at_mistake(const struct expression *expression, struct error *err,
                                      struct invocation *invocation)
{
    diagnostics_print_error(err);
    diagnostics_point_at(expression->text, expression->fault);
    error_free(err);
    warnings_deinit(&invocation->context.warnings);
    invocation->exit_status = EXIT_ERROR;
    return NULL;
}

static struct error *calc_run(void *untyped, struct invocation *invocation)
{
    struct calc_settings *settings = untyped;
    struct load_options *options = &settings->load;
    const word_list *words = &invocation->arguments.inputs;
    if (!words->len)
        return error_new("no expression; try scorch calc 'B - A' A=FILE B=FILE");
    if (options->view.is_chart)
        return error_new("a flame chart follows one run's clock, and has no algebra");

    CLEANUP(calculation_deinit) struct calculation calculation = {0};
    stack_dict_init(&calculation.dict);
    loader_init(&calculation.loader, options, &invocation->context);
    TRY(bind_names(&calculation, invocation));
    struct expression expression = {str_of(words->items[0]), calculation.bindings.items,
                                    calculation.bindings.len};
    bool gives_profile;
    CLEANUP(operand_deinit) struct operand result = {0};
    struct error *err = expression_check(&expression, &gives_profile);
    if (!err) {
        TRY(choose_output_format(&settings->output_format, invocation->common.output,
                                 gives_profile));
        options->view.for_joining = output_format_is_folded(&settings->output_format);
        options->lists_stacks = gives_profile;
        TRY(load_bindings(&calculation, &invocation->context.warnings));
        err = expression_evaluate(&expression, &result);
    }
    if (err)
        return point_at_mistake(&expression, err, invocation);
    if (!result.is_profile)
        return write_number(result.number, invocation);
    if (output_format_is_folded(&settings->output_format))
        return output_format_write_folded(&calculation.dict, &result.vector, NULL,
                                          options->view.sort, invocation);
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile, &(struct profile_needs){0});
    profile_fill_from_vector(&profile, &calculation.dict, &result.vector);
    return output_format_write(&settings->output_format, &profile, invocation);
}

const struct command command_calc = {
    .name = "calc",
    .summary = "add, subtract, scale and measure profiles",
    .usage = "[OPTION...] EXPRESSION NAME=FILES...",
    .description =
        "Treats profiles as vectors, with a value for each stack. A NAME stands for a file, a "
        "folder or a pattern; one of several runs must be reduced with sum(NAME) or mean(NAME). "
        "Expressions have +, -, parentheses, * and / by a number, pos(x) and neg(x) for the parts "
        "above and below zero, and the numbers norm(x), distance(x, y) and similarity(x, y). A "
        "profile prints as folded text, or goes to -o in the format that the name gives.",
    .examples = "scorch calc 'mean(B) - mean(A)' A=before/ B=after/\n"
                "scorch calc 'pos(B - A)' A=old.folded B=new.folded | scorch flame > grew.svg\n"
                "scorch calc 'similarity(A, B)' A=monday.pprof B=friday.pprof\n",
    .forms = TAKES_EXPRESSION,
    .usual_options = "to,variant,compress,metric,focus,by,output",
    .settings_size = sizeof(struct calc_settings),
    .options = (const struct option_use[]){{&output_format_option_group,
                                            offsetof(struct calc_settings, output_format)},
                                           LOAD_OPTION_USES(offsetof(struct calc_settings, load)),
                                           {0}},
    .run = calc_run,
};
