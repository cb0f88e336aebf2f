// scorch calc: evaluates flame graph algebra.

#include <glob.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/diagnostics.h"
#include "cli/load_vectors.h"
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
    struct vector_loader loader;
    VEC(struct binding) bindings;
    VEC(struct path_list) paths; // by binding
    struct binding *filling;
};

static void calculation_deinit(struct calculation *calculation)
{
    stack_dict_deinit(&calculation->dict);
    vector_loader_deinit(&calculation->loader);
    VEC_EACH (binding, &calculation->bindings)
        vector_deinit(&binding->sum);
    VEC_EACH (paths, &calculation->paths)
        paths_deinit(paths);
    VEC_FREE(&calculation->bindings);
    VEC_FREE(&calculation->paths);
}

// No shell expands the pattern in NAME=runs/*.folded.
static struct error *add_files(struct path_list *paths, const char *word,
                               const struct format *format, struct warnings *warnings)
{
    if (access(word, F_OK) == 0 || !strpbrk(word, "*?[~"))
        return paths_expand(paths, &(word_list){&word, 1}, format, warnings);
    CLEANUP(globfree) glob_t matches = {0};
    if (glob(word, GLOB_TILDE, NULL, &matches) != 0)
        return error_new("%s: no file matches", word);
    return paths_expand(paths, &(word_list){(const char **)matches.gl_pathv, matches.gl_pathc},
                        format, warnings);
}

static size_t find_or_add_binding(struct calculation *calculation, struct str name)
{
    for (size_t i = 0; i < calculation->bindings.len; i++)
        if (str_equal(calculation->bindings.items[i].name, name))
            return i;
    VEC_PUSH(&calculation->bindings, {name});
    VEC_PUSH(&calculation->paths, {0});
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
        struct path_list *paths = &calculation->paths.items[binding];
        TRY(add_files(paths, word, calculation->loader.options->format,
                      &invocation->context.warnings));
        calculation->bindings.items[binding].runs = paths->list.len;
    }
    return NULL;
}

static struct error *add_run(void *arg, struct profile *profile, struct warnings *warnings)
{
    struct calculation *calculation = arg;
    TRY(vector_loader_take(&calculation->loader, profile, warnings));
    return vector_plus(&calculation->filling->sum, &calculation->loader.vector);
}

static struct error *load_bindings(struct calculation *calculation, struct invocation *invocation)
{
    const struct load_options *options = calculation->loader.options;
    CLEANUP(str_list_deinit) str_list keys = {0};
    struct profile_needs needs = view_needs(&options->view, &keys);
    for (size_t i = 0; i < calculation->bindings.len; i++) {
        calculation->filling = &calculation->bindings.items[i];
        if (calculation->filling->is_used)
            TRY(load_profiles(invocation, options, &calculation->paths.items[i], &needs, add_run,
                              calculation));
        else
            warnings_add(&invocation->context.warnings, WARNING_NOTE,
                         "the expression doesn't use '%.*s'", STR_ARGS(calculation->filling->name));
    }
    return NULL;
}

// Unless --to or the output's name says otherwise, a result is text.
static struct error *choose_target(struct output_format *output_format, const char *path,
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

static struct error *write_as_profile(const struct stack_dict *dict, const struct vector *vector,
                                      const struct output_format *output_format,
                                      struct invocation *invocation)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile, &(struct profile_needs){0});
    profile_fill_from_vector(&profile, dict, vector);
    return output_format_write(output_format, &profile, invocation);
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
    calculation.loader = (struct vector_loader){options, &calculation.dict};
    TRY(bind_names(&calculation, invocation));
    struct expression expression = {str_of(words->items[0]), calculation.bindings.items,
                                    calculation.bindings.len};
    bool gives_profile;
    CLEANUP(operand_deinit) struct operand result = {0};
    struct error *err = expression_check(&expression, &gives_profile);
    if (!err) {
        TRY(choose_target(&settings->output_format, invocation->common.output, gives_profile));
        options->view.for_joining = output_format_is_folded(&settings->output_format);
        options->lists_stacks = gives_profile;
        TRY(load_bindings(&calculation, invocation));
        err = expression_evaluate(&expression, &result);
    }
    if (err)
        return point_at_mistake(&expression, err, invocation);
    if (!result.is_profile)
        return write_number(result.number, invocation);
    if (output_format_is_folded(&settings->output_format))
        return output_format_write_folded(&calculation.dict, &result.vector, NULL,
                                          options->view.sort, invocation);
    return write_as_profile(&calculation.dict, &result.vector, &settings->output_format,
                            invocation);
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
    .settings_size = sizeof(struct calc_settings),
    .options = (const struct option_use[]){{&output_format_option_group,
                                            offsetof(struct calc_settings, output_format)},
                                           LOAD_OPTION_USES(offsetof(struct calc_settings, load)),
                                           {0}},
    .run = calc_run,
};
