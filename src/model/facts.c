#include "model/facts.h"

#include "base/hash.h"
#include "model/run.h"

static struct fact *facts_find(const struct run *run, uint32_t key, struct index_probe *probe)
{
    *probe = index_probe(&run->fact_index, hash_integer(key));
    for (uint32_t id; index_next(&run->fact_index, probe, &id);)
        if (run->facts.items[id].key == key)
            return &run->facts.items[id];
    return NULL;
}

static void run_set_fact(struct run *run, struct str key, struct fact fact)
{
    fact.key = run_intern(run, key);
    struct index_probe probe;
    struct fact *known = facts_find(run, fact.key, &probe);
    if (known) {
        *known = fact;
        return;
    }
    index_insert(&run->fact_index, &probe, run->facts.len);
    VEC_PUSH(&run->facts, fact);
}

void run_set_text_fact(struct run *run, struct str key, struct str text)
{
    run_set_fact(run, key, (struct fact){.text = run_intern(run, text)});
}

void run_set_number_fact(struct run *run, struct str key, int64_t number, struct str unit)
{
    run_set_fact(run, key,
                 (struct fact){.number = number, .unit = run_intern(run, unit), .is_number = true});
}

const struct fact *run_find_fact(const struct run *run, struct str key)
{
    struct index_probe probe;
    return facts_find(run, intern_find(&run->strings, key), &probe);
}

bool run_has_estimated_stacks(const struct run *run)
{
    const struct fact *method = run_find_fact(run, STR(FACT_CALL_GRAPH));
    return method && str_is(run_string(run, method->text), CALL_GRAPH_ESTIMATED);
}
