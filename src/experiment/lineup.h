// The commands that an experiment compares, after any sweep has been spelled out.
//
// A *sweep* is a list of parameters, each with a name and values. A command that holds "{NAME}"
// becomes one variant for each value, or for each combination if it holds several names. So does
// every command if one of the *helpers* holds it: those are the commands that prepare a run, or
// load a server. The order is hyperfine's: commands change fastest, and then the first parameter.
#pragma once

#include "base/error.h"
#include "base/vec.h"

// Each variant takes a share of alpha, a folder that stays open, and a run in every round.
enum { MAX_VARIANTS = 100 };

struct parameter {
    const char *name; // borrowed
    VEC(char *) values;
};
typedef VEC(struct parameter) parameter_list;

void parameters_deinit(parameter_list *parameters);

// Adds the values between commas. "\," is a comma within a value.
MUST_CHECK struct error *parameter_add_list(struct parameter *parameter, const char *list);

// Adds the decimal numbers from one to the other, with as many decimals as any of the three has.
MUST_CHECK struct error *parameter_add_range(struct parameter *parameter, const char *from,
                                             const char *to, const char *step);

// A zeroed struct is safe to deinit. The arrays are by variant.
struct lineup {
    const parameter_list *parameters; // borrowed
    VEC(bool) is_in_helpers;          // by parameter
    size_t count;
    const char *names[MAX_VARIANTS], *texts[MAX_VARIANTS];
    const char *labels[MAX_VARIANTS];    // the text, and a comment with the values that it lacks
    const char *templates[MAX_VARIANTS]; // of a sweep: the command as it was given, and borrowed
    size_t combinations[MAX_VARIANTS];   // its digits are the places of the parameters' values
    // The caller may set these, to compare git revisions. Both are borrowed.
    const char *revisions[MAX_VARIANTS];
    const struct workplace *workplaces[MAX_VARIANTS]; // NULL for the working folder
};

// Any of the helpers may be NULL. It is an error if nothing uses some parameter.
MUST_CHECK struct error *lineup_init(struct lineup *lineup, const parameter_list *parameters,
                                     const char *const *commands, size_t command_count,
                                     const char *const *helpers, size_t helper_count);
void lineup_deinit(struct lineup *lineup);

// One of the parameter's own `values`, or NULL if the parameter has no effect on the variant.
const char *lineup_value(const struct lineup *lineup, size_t variant,
                         const struct parameter *parameter);

// Returns `text` with the values of a variant, counted from 0, as a new string. `lineup` may be
// NULL, and a NULL text gives NULL.
char *lineup_fill(const struct lineup *lineup, size_t variant, const char *text);

// "base", "new", "new2" and so on, as a new string. A variant's runs are kept under this name.
char *variant_name(size_t variant);
