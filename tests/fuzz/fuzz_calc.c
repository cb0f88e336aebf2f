// The language of `scorch calc`, over sums that are small, fractional, huge and empty.
#include <math.h>

#include "fuzz.h"
#include "query/expression.h"

static struct binding binding_of(const char *name, size_t runs, union value value, bool is_float)
{
    struct binding binding = {str_of(name), runs, {.is_float = is_float}};
    for (uint32_t stack = 1; stack <= runs; stack++)
        REQUIRE(!vector_add(&binding.sum, (struct vector_entry){stack, .value = value}));
    return binding;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct binding bindings[] = {
        binding_of("A", 3, (union value){.integer = -7}, false),
        binding_of("B", 1, (union value){.floating = 0.1}, true),
        binding_of("C", 1, (union value){.integer = INT64_MAX}, false),
        {STR("D"), 1},
    };
    struct expression expression = {{(const char *)data, size}, bindings, COUNT_OF(bindings)};
    CLEANUP(operand_deinit) struct operand result = {0};
    bool gives_profile;
    struct error *err = expression_check(&expression, &gives_profile);
    if (!err)
        err = expression_evaluate(&expression, &result);
    if (err) {
        REQUIRE(expression.fault <= size);
    } else {
        REQUIRE(result.is_profile == gives_profile && isfinite(result.number));
        VEC_EACH (entry, &result.vector.entries)
            REQUIRE(isfinite(value_as_float(entry->value, result.vector.is_float)));
    }
    error_free(err);
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        vector_deinit(&bindings[i].sum);
    return 0;
}
