#include "render/html/label_sets.h"

// Each key takes a column, however few sets have it.
enum { MAX_KEYS = 64 };

// The values of a key that repeats are joined.
static void print_value(const struct profile *profile, uint32_t set, uint32_t key,
                        struct buffer *text)
{
    struct label_set labels = profile_labels(profile, set);
    text->len = 0;
    for (size_t i = 0; i < labels.len; i++) {
        if (labels.items[i].key != key)
            continue;
        buffer_add_text(text, text->len ? ", " : "");
        label_print(profile, &labels.items[i], text);
    }
}

static void put_label(const struct profile *profile, uint32_t key, struct report_data *data)
{
    CLEANUP(intern_deinit) struct intern_table values = {0};
    CLEANUP(id_list_deinit) id_list column = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (uint32_t set = 0; set < intern_count(&profile->labels.sets); set++) {
        print_value(profile, set, key, &text);
        VEC_PUSH(&column, intern_add(&values, buffer_str(&text)));
    }
    struct json_writer *json = &data->json;
    json_begin_object(json, NULL);
    json_put_str(json, "key", profile_string(profile, key));
    json_begin_array(json, "values");
    for (uint32_t id = 0; id < intern_count(&values); id++)
        json_put_str(json, NULL, intern_get(&values, id));
    json_end_array(json);
    report_data_put_near_ids(data, "value", &column);
    json_end_object(json);
}

void report_label_sets_put(const struct profile *profile, struct report_data *data,
                           struct warnings *warnings)
{
    struct json_writer *json = &data->json;
    size_t key_count = profile->labels.keys.len;
    if (key_count > MAX_KEYS)
        warnings_add(warnings, WARNING_NOTE, "the report has only the first %d of %zu label keys",
                     MAX_KEYS, key_count);
    json_begin_object(json, "labelSets");
    json_put_integer(json, "count", (int64_t)intern_count(&profile->labels.sets));
    json_begin_array(json, "labels");
    for (size_t i = 0; i < MIN(key_count, (size_t)MAX_KEYS); i++)
        put_label(profile, profile->labels.keys.items[i].key, data);
    json_end_array(json);
    json_end_object(json);
}
