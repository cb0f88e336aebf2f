#include "model/facts.h"

#include "model/run.h"

static struct fact *facts_find(const fact_list *facts, uint32_t key)
{
    VEC_EACH (fact, facts)
        if (fact->key == key)
            return fact;
    return NULL;
}

static void run_set_fact(struct run *run, struct str key, struct fact fact)
{
    fact.key = run_intern(run, key);
    struct fact *known = facts_find(&run->facts, fact.key);
    if (known)
        *known = fact;
    else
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
    return facts_find(&run->facts, intern_find(&run->strings, key));
}
