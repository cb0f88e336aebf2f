// The fields come in the order of facts_encode. A reader ignores any bytes after the last, so more
// can be added.

#include "store/facts.h"

#include "store/coding.h"

static struct str machine_setting(const struct system *system, const char *name)
{
    VEC_EACH (setting, &system->settings)
        if (str_is(system_text(system, setting->name), name))
            return system_text(system, setting->value);
    return STR("");
}

static void put_machine(const struct system *system, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    struct str model = machine_setting(system, "cpu-model"), cpus = machine_setting(system, "cpus");
    buffer_add(&name, model.len ? model : machine_setting(system, "architecture"));
    if (name.len && cpus.len)
        buffer_printf(&name, ", %.*s CPU%s", STR_ARGS(cpus), str_is(cpus, "1") ? "" : "s");
    put_text(out, buffer_str(&name));
}

// What run_summarize and profile_get_scores may look at.
static bool is_listed(const struct profile *profile, const struct metadata_entry *entry)
{
    struct str key = profile_string(profile, entry->key);
    return entry->is_number || str_is(key, META_EXPERIMENT) || str_starts_with(key, META_MEASURE);
}

static void put_metadata(const struct profile *profile, struct buffer *out)
{
    size_t count = 0;
    VEC_EACH (entry, &profile->metadata)
        count += is_listed(profile, entry);
    buffer_add_varint(out, count);
    VEC_EACH (entry, &profile->metadata) {
        if (!is_listed(profile, entry))
            continue;
        put_text(out, profile_string(profile, entry->key));
        buffer_add_varint(out, entry->is_number);
        if (entry->is_number)
            buffer_add_varint(out, zigzag(entry->number));
        else
            put_text(out, profile_string(profile, entry->text));
    }
}

void facts_encode(const struct profile *profile, const struct vector *vector,
                  const struct run_heading *heading, struct buffer *out)
{
    buffer_add_varint(out, heading->tags.len);
    for (size_t i = 0; i < heading->tags.len; i++) {
        put_text(out, heading->tags.items[i].key);
        put_text(out, heading->tags.items[i].value);
    }
    put_text(out, heading->commit_subject);
    put_u64(out, (uint64_t)heading->commit_date_ns);
    put_machine(&profile->system, out);
    put_text(out, str_of(vector->metric ?: ""));
    put_text(out, str_of(vector->unit ?: ""));
    struct vector_entry total = vector_total(vector);
    put_double(out, value_as_float(total.value, vector->is_float));
    put_double(out, vector->has_counts ? (double)total.count : 0);
    buffer_add_varint(out, profile->is_complete);
    put_metadata(profile, out);
}

// Most runs share most of their texts.
static struct str keep(struct stored_runs *runs, struct str text)
{
    return intern_get(&runs->texts, intern_add(&runs->texts, text));
}

static struct tag_set take_tags(struct cursor *in, struct stored_runs *runs)
{
    size_t count = take_count(in);
    struct tag *tags = ARENA_NEW(&runs->arena, struct tag, count);
    for (size_t i = 0; i < count; i++) {
        tags[i].key = keep(runs, take_text(in));
        tags[i].value = keep(runs, take_text(in));
    }
    return (struct tag_set){tags, count};
}

static void list_measures(const struct profile *profile, struct stored_runs *runs,
                          struct stored_run *run)
{
    CLEANUP(scores_deinit) struct scores scores = {0};
    profile_get_scores(profile, &scores);
    struct stored_measure *next = ARENA_NEW(&runs->arena, struct stored_measure, scores.list.len);
    run->measures = next;
    run->measure_count = scores.list.len;
    VEC_EACH (score, &scores.list) {
        struct measure_kind kind = score->kind;
        kind.name = keep(runs, kind.name);
        kind.unit = keep(runs, kind.unit);
        kind.function = keep(runs, kind.function);
        *next++ = (struct stored_measure){kind, score_mean(score)};
    }
}

static void take_metadata(struct cursor *in, struct stored_runs *runs, struct stored_run *run)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, &(struct profile_needs){0});
    for (size_t left = take_count(in); left && !in->failed; left--) {
        struct str key = take_text(in);
        if (cursor_varint(in))
            profile_set_number_metadata(&profile, key, (int64_t)unzigzag(cursor_varint(in)),
                                        STR(""));
        else
            profile_set_text_metadata(&profile, key, take_text(in));
    }
    const struct metadata_entry *status = profile_find_metadata(&profile, STR(META_EXIT_STATUS));
    run->has_failed |= status && status->number;
    run->summary = run_summarize(&profile);
    list_measures(&profile, runs, run);
}

struct error *facts_decode(struct str facts, struct stored_runs *runs)
{
    struct cursor in = cursor_of(facts);
    struct stored_run run = {.tags = take_tags(&in, runs)};
    run.commit_subject = keep(runs, take_text(&in));
    run.commit_date_ns = (int64_t)cursor_u64le(&in);
    run.machine_name = keep(runs, take_text(&in));
    run.machine = run.machine_name.len ? hash_bytes(run.machine_name.ptr, run.machine_name.len) : 0;
    run.metric = keep(runs, take_text(&in));
    run.unit = keep(runs, take_text(&in));
    run.total = take_double(&in);
    run.sample_count = take_double(&in);
    run.has_failed = !cursor_varint(&in);
    take_metadata(&in, runs, &run);
    if (in.failed || !isfinite(run.total) || !isfinite(run.sample_count))
        return error_new("a run's tags and totals are damaged");
    VEC_PUSH(&runs->list, run);
    return NULL;
}
