#include "formats/scorch/callees.h"

#include "base/hash.h"

void callees_start_chain(struct callees *callees)
{
    if (!callees->callers.len)
        VEC_PUSH(&callees->callers, {0});
    callees->current = 0;
}

static uint32_t caller_of(struct callees *callees, uint32_t location)
{
    struct index_probe probe = index_probe(&callees->index, hash_integer(location));
    for (uint32_t place; index_next(&callees->index, &probe, &place);)
        if (callees->callers.items[place].location == location)
            return place;
    index_insert(&callees->index, &probe, callees->callers.len);
    VEC_PUSH(&callees->callers, {location});
    return (uint32_t)callees->callers.len - 1;
}

void callees_add(struct callees *callees, uint32_t location)
{
    uint32_t next = caller_of(callees, location);
    struct caller *caller = &callees->callers.items[callees->current];
    if (caller->callee_count < MAX_CALLEES)
        caller->callees[caller->callee_count++] = next;
    callees->current = next;
}

uint32_t callees_choose(struct callees *callees, uint32_t location)
{
    const struct caller *caller = &callees->callers.items[callees->current];
    for (uint32_t i = 0; i < caller->callee_count; i++) {
        if (callees->callers.items[caller->callees[i]].location == location) {
            callees->current = caller->callees[i];
            return i + 1;
        }
    }
    callees_add(callees, location);
    return NEW_CALLEE;
}

bool callees_follow(struct callees *callees, uint64_t choice, uint32_t *location)
{
    const struct caller *caller = &callees->callers.items[callees->current];
    if (choice > caller->callee_count)
        return false;
    callees->current = caller->callees[choice - 1];
    *location = callees->callers.items[callees->current].location;
    return true;
}

void callees_deinit(struct callees *callees)
{
    VEC_FREE(&callees->callers);
    index_deinit(&callees->index);
}
