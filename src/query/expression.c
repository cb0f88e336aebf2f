#include "query/expression.h"

#include "base/memory.h"
#include "base/number.h"
#include "query/vector.h"
#include "text/utf8.h"

//   sum     = product { ("+" | "-") product }
//   product = factor { ("*" | "/") factor }
//   factor  = ("+" | "-") factor | NUMBER | NAME | FUNCTION "(" sum ["," sum] ")" | "(" sum ")"

enum { DEEPEST_NESTING = 100 };

enum function { SUM, MEAN, POS, NEG, NORM, DISTANCE, SIMILARITY, FUNCTION_COUNT };
static const char *const function_names[] = {"sum",  "mean",     "pos",       "neg",
                                             "norm", "distance", "similarity"};

struct parser {
    struct expression *expression;
    struct str rest;
    bool is_dry; // values aren't there yet
    unsigned depth;
};

#define OPERAND CLEANUP(operand_deinit) struct operand

void operand_deinit(struct operand *operand)
{
    vector_deinit(&operand->vector);
}

static const char *here(struct parser *parser)
{
    parser->rest = str_trim_start(parser->rest);
    return parser->rest.ptr;
}

static struct error *blame(const struct parser *parser, const char *place, struct error *err)
{
    if (!err)
        return NULL;
    struct str before = str_between(parser->expression->text.ptr, place);
    parser->expression->fault = before.len;
    AUTO_FREE char *where = memory_printf("expression, column %zu", utf8_length(before) + 1);
    return error_at(where, err);
}

#define MISTAKE(parser, place, ...) blame(parser, place, error_new(__VA_ARGS__))

static struct error *expected(struct parser *parser, const char *what)
{
    const char *place = here(parser);
    if (!parser->rest.len)
        return MISTAKE(parser, place, "expected %s, but the expression ends", what);
    return MISTAKE(parser, place, "expected %s, not '%.*s'", what,
                   STR_ARGS(utf8_first(parser->rest, 1)));
}

// Takes the next character if it is one of `choices`, and returns it; else returns 0.
static char take_one_of(struct parser *parser, const char *choices)
{
    const char *next = here(parser);
    if (!parser->rest.len || !str_find_char(str_of(choices), *next))
        return 0;
    parser->rest = str_skip(parser->rest, 1);
    return *next;
}

static struct str take_name(struct str *rest)
{
    size_t len = 0;
    while (len < rest->len && char_is_word(rest->ptr[len]) && !char_is_digit(rest->ptr[0]))
        len++;
    struct str name = str_first(*rest, len);
    *rest = str_skip(*rest, len);
    return name;
}

bool expression_allows_name(struct str name)
{
    return take_name(&name).len && !name.len;
}

static struct binding *find_binding(const struct parser *parser, struct str name)
{
    for (size_t i = 0; i < parser->expression->binding_count; i++)
        if (str_equal(parser->expression->bindings[i].name, name))
            return &parser->expression->bindings[i];
    return NULL;
}

static struct error *load_binding(struct binding *binding, struct operand *result)
{
    binding->is_used = true;
    result->is_profile = true;
    return vector_plus(&result->vector, &binding->sum);
}

static struct error *parse_sum(struct parser *parser, struct operand *result);

// NOLINTBEGIN(misc-no-recursion): the depth is limited to DEEPEST_NESTING.
static struct error *parse_profile(struct parser *parser, enum function function,
                                   struct operand *result)
{
    const char *place = here(parser);
    TRY(parse_sum(parser, result));
    if (!result->is_profile)
        return MISTAKE(parser, place, "%s takes a profile, not a number", function_names[function]);
    return NULL;
}

static struct error *parse_reduction(struct parser *parser, enum function function,
                                     struct operand *result)
{
    here(parser);
    struct str after = parser->rest;
    struct binding *binding = find_binding(parser, take_name(&after));
    after = str_trim_start(after);
    if (!binding || (after.len && after.ptr[0] != ')'))
        return parse_profile(parser, function, result);
    parser->rest = after;
    TRY(load_binding(binding, result));
    return vector_scale(&result->vector, 1, function == MEAN ? binding->runs : 1);
}

static void become_number(struct operand *operand, long double number)
{
    operand_deinit(operand);
    *operand = (struct operand){.number = number};
}

static struct error *parse_measure(struct parser *parser, enum function function,
                                   struct operand *result)
{
    OPERAND other = {0};
    TRY(parse_profile(parser, function, result));
    if (!take_one_of(parser, ","))
        return expected(parser, "',' and a second profile");
    TRY(parse_profile(parser, function, &other));
    long double norms = vector_norm(&result->vector) + vector_norm(&other.vector);
    TRY(vector_minus(&result->vector, &other.vector));
    long double distance = vector_norm(&result->vector);
    if (function == DISTANCE)
        become_number(result, distance);
    else
        become_number(result, norms > 0 ? fmaxl(1 - distance / norms, 0) : 1);
    return NULL;
}

static struct error *parse_call(struct parser *parser, struct str name, struct operand *result)
{
    enum function function = SUM;
    while (function < FUNCTION_COUNT && !str_is(name, function_names[function]))
        function++;
    if (function == FUNCTION_COUNT)
        return MISTAKE(parser, name.ptr,
                       "there is no function '%.*s'; there are sum, mean, pos, neg, norm, "
                       "distance and similarity",
                       STR_ARGS(name));
    if (function == SUM || function == MEAN) {
        TRY(parse_reduction(parser, function, result));
    } else if (function == DISTANCE || function == SIMILARITY) {
        TRY(parse_measure(parser, function, result));
    } else {
        TRY(parse_profile(parser, function, result));
        if (function == NORM)
            become_number(result, vector_norm(&result->vector));
        else
            vector_keep_part(&result->vector, function == POS ? PART_POSITIVE : PART_NEGATIVE);
    }
    return take_one_of(parser, ")") ? NULL : expected(parser, "')'");
}

static struct error *parse_name(struct parser *parser, struct str name, struct operand *result)
{
    struct binding *binding = find_binding(parser, name);
    if (!binding)
        return MISTAKE(parser, name.ptr, "'%.*s' names no files; add %.*s=FILE to the command",
                       STR_ARGS(name), STR_ARGS(name));
    if (binding->runs != 1)
        return MISTAKE(parser, name.ptr, "'%.*s' is %zu runs; write sum(%.*s) or mean(%.*s)",
                       STR_ARGS(name), binding->runs, STR_ARGS(name), STR_ARGS(name));
    return load_binding(binding, result);
}

static struct error *parse_number(struct parser *parser, struct operand *result)
{
    const char *start = here(parser), *end = start;
    while (end < str_end(parser->rest) &&
           (char_is_word(*end) || *end == '.' ||
            ((*end == '-' || *end == '+') && end > start && (end[-1] | 0x20) == 'e')))
        end++;
    struct str text = str_between(start, end);
    int64_t integer;
    double real;
    if (!text.len)
        return expected(parser, "a name, a number or '('");
    if (number_parse_int(text, &integer))
        result->number = (long double)integer;
    else if (number_parse_float(text, &real))
        result->number = real;
    else
        return MISTAKE(parser, start, "'%.*s' is not a number", STR_ARGS(text));
    parser->rest = str_skip(parser->rest, text.len);
    return NULL;
}

static struct error *parse_primary(struct parser *parser, struct operand *result)
{
    if (take_one_of(parser, "(")) {
        TRY(parse_sum(parser, result));
        return take_one_of(parser, ")") ? NULL : expected(parser, "')'");
    }
    struct str name = take_name(&parser->rest);
    if (!name.len)
        return parse_number(parser, result);
    return take_one_of(parser, "(") ? parse_call(parser, name, result)
                                    : parse_name(parser, name, result);
}

static struct error *parse_factor(struct parser *parser, struct operand *result)
{
    int sign = 1;
    for (char symbol; (symbol = take_one_of(parser, "+-"));)
        sign = symbol == '-' ? -sign : sign;
    TRY(parse_primary(parser, result));
    result->number *= sign;
    return sign < 0 ? vector_scale(&result->vector, -1, 1) : NULL;
}

static struct error *check_number(long double number)
{
    return isfinite((double)number) ? NULL : error_new("the number is too large");
}

static struct error *multiply(struct operand *left, struct operand *right)
{
    if (left->is_profile && right->is_profile)
        return error_new("a profile can only be multiplied by a number");
    if (right->is_profile) {
        struct operand number = *left;
        *left = *right;
        *right = number;
    }
    left->number *= right->number;
    return vector_scale(&left->vector, right->number, 1);
}

static struct error *divide(const struct parser *parser, struct operand *left,
                            const struct operand *right)
{
    if (right->is_profile)
        return error_new("can't divide by a profile; norm(x) gives its size");
    if (right->number == 0)
        return parser->is_dry ? NULL : error_new("division by zero");
    left->number /= right->number;
    return vector_scale(&left->vector, 1, right->number);
}

static struct error *add(struct operand *left, const struct operand *right, bool subtracts)
{
    if (left->is_profile != right->is_profile)
        return error_new("a profile and a number can't be added or subtracted");
    left->number += subtracts ? -right->number : right->number;
    return (subtracts ? vector_minus : vector_plus)(&left->vector, &right->vector);
}

static struct error *parse_product(struct parser *parser, struct operand *result)
{
    TRY(parse_factor(parser, result));
    for (char symbol; (symbol = take_one_of(parser, "*/"));) {
        const char *place = parser->rest.ptr - 1;
        OPERAND right = {0};
        TRY(parse_factor(parser, &right));
        TRY(blame(parser, place,
                  symbol == '*' ? multiply(result, &right) : divide(parser, result, &right)));
        TRY(blame(parser, place, check_number(result->number)));
    }
    return NULL;
}

static struct error *parse_sum(struct parser *parser, struct operand *result)
{
    if (++parser->depth > DEEPEST_NESTING)
        return MISTAKE(parser, here(parser), "more than %d parentheses are open", DEEPEST_NESTING);
    TRY(parse_product(parser, result));
    for (char symbol; (symbol = take_one_of(parser, "+-"));) {
        const char *place = parser->rest.ptr - 1;
        OPERAND right = {0};
        TRY(parse_product(parser, &right));
        TRY(blame(parser, place, add(result, &right, symbol == '-')));
        TRY(blame(parser, place, check_number(result->number)));
    }
    parser->depth--;
    return NULL;
}
// NOLINTEND(misc-no-recursion)

static struct error *parse_all(struct expression *expression, bool is_dry, struct operand *result)
{
    struct parser parser = {expression, expression->text, is_dry};
    TRY(parse_sum(&parser, result));
    return str_trim(parser.rest).len ? expected(&parser, "+, -, * or /") : NULL;
}

struct error *expression_check(struct expression *expression, bool *gives_profile)
{
    OPERAND result = {0};
    TRY(parse_all(expression, true, &result));
    *gives_profile = result.is_profile;
    return NULL;
}

struct error *expression_evaluate(struct expression *expression, struct operand *result)
{
    return parse_all(expression, false, result);
}
