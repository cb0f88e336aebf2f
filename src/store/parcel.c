#include "store/parcel.h"

#include "formats/scorch/writer.h"
#include "profile/merge.h"
#include "query/normalize.h"
#include "query/project.h"
#include "store/coding.h"
#include "store/facts.h"
#include "views/top.h"

// Stacks that differ only in the places of their calls within a line then become one. Addresses in
// the kernel would also give away where that was loaded.
static void forget_addresses(struct profile *profile)
{
    VEC_EACH (location, &profile->code.locations)
        if (location->frames || address_is_of_kernel(location->address))
            location->address = NO_ADDRESS;
}

// A digest still keeps another version of a file from being shown beside the run's lines.
static void forget_source_code(struct excerpts *excerpts)
{
    struct excerpts digests = {0};
    for (size_t i = 0; i < excerpts_count(excerpts); i++) {
        struct excerpt excerpt = excerpts_get(excerpts, i);
        excerpts_add(&digests, (struct excerpt){excerpt.path, excerpt.digest, 1, STR("")});
    }
    excerpts_deinit(excerpts);
    *excerpts = digests;
}

static void copy_machine(const struct system *from, struct system *to)
{
    VEC_EACH (setting, &from->settings)
        if (str_is(system_text(from, setting->collector), COLLECTOR_MACHINE))
            system_add_setting(to, STR(COLLECTOR_MACHINE), system_text(from, setting->name),
                               system_text(from, setting->value));
}

static struct error *condense(struct profile *profile, struct merger *merger)
{
    forget_addresses(profile);
    CLEANUP(str_list_deinit) str_list keys = {0};
    VEC_EACH (key, &profile->labels.keys)
        if (!str_is(profile_string(profile, key->key), LABEL_CPU))
            VEC_PUSH(&keys, profile_string(profile, key->key));
    merger->profile.needs.all_labels = false;
    merger->profile.needs.labels = keys.items;
    merger->profile.needs.label_count = keys.len;

    CLEANUP(warnings_deinit) struct warnings none = {0}; // there are some only from a second run
    TRY(merger_begin(merger, profile, NO_ID, &none));
    merger->sums = true; // only now, since a sum would lose its place in an experiment
    for (size_t row = 0; row < profile->samples.stacks.len; row++)
        merger_add_row(merger, row, merger_stack(merger, profile->samples.stacks.items[row]));
    merger->profile.needs.label_count = 0;
    forget_source_code(&merger->profile.excerpts);
    copy_machine(&profile->system, &merger->profile.system);
    return NULL;
}

// Fills a zeroed vector with the default metric too.
static struct error *sum_functions(const struct profile *profile, struct vector *vector,
                                   struct buffer *out)
{
    CLEANUP(stack_dict_deinit) struct stack_dict dict;
    stack_dict_init(&dict);
    CLEANUP(ranking_deinit) struct ranking ranking = {0};
    if (profile->samples.stacks.len) {
        struct view view = {.root = "none"};
        view_normalize(&view, &(struct naming_options){0});
        CLEANUP(warnings_deinit) struct warnings ignored = {0};
        CLEANUP(projection_deinit) struct projection projection = {0};
        TRY(project_profile(profile, &view, &dict, &ignored, &projection));
        TRY(projection_add_to(&projection, profile, profile->samples.default_metric, NO_ID,
                              vector));
        rank_functions(&dict, vector, &ranking);
    }
    CLEANUP(function_sums_deinit) function_sum_list sums = {0};
    VEC_EACH (row, &ranking.rows)
        if (!row->is_label)
            VEC_PUSH(&sums, {row->name, value_as_float(row->self, vector->is_float),
                             value_as_float(row->total, vector->is_float)});
    function_sums_encode(&sums, &dict.names, out);
    return NULL;
}

static uint64_t make_id(const struct run_heading *heading, struct str profile)
{
    CLEANUP(buffer_deinit) struct buffer key = {0};
    put_u64(&key, heading->content_hash ?: hash_bytes(profile.ptr, profile.len));
    for (size_t i = 0; i < heading->tags.len; i++) {
        put_text(&key, heading->tags.items[i].key);
        put_text(&key, heading->tags.items[i].value);
    }
    return hash_bytes(key.items, key.len);
}

struct error *parcel_pack(struct profile *profile, const struct run_heading *heading,
                          struct parcel *parcel)
{
    CLEANUP(merger_deinit) struct merger merger;
    merger_init(&merger, false);
    TRY(condense(profile, &merger));
    TRY(scorch_encode(&merger.profile, &parcel->profile));
    CLEANUP(vector_deinit) struct vector vector = {0};
    TRY(sum_functions(&merger.profile, &vector, &parcel->functions));
    facts_encode(&merger.profile, &vector, heading, &parcel->facts);
    parcel->id = make_id(heading, buffer_str(&parcel->profile));
    parcel->date_ns = heading->date_ns;
    return NULL;
}

void parcel_deinit(struct parcel *parcel)
{
    buffer_deinit(&parcel->facts);
    buffer_deinit(&parcel->functions);
    buffer_deinit(&parcel->profile);
}
