#include "experiment/sweep_point.h"

#include "base/memory.h"
#include "load/loader.h"
#include "text/secrets.h"

#define META_ALONG META_SWEEP "along"
#define META_LABEL META_SWEEP "command"
#define META_TEMPLATE META_SWEEP "template"
#define META_REVISION META_SWEEP "revision"
#define META_CURVE META_SWEEP "curve"
#define META_PLACE META_SWEEP "place"
#define META_VALUE META_SWEEP "value:" // and the parameter's name

static char *copy(struct str text)
{
    return memory_printf("%.*s", STR_ARGS(text));
}

void sweep_points_deinit(struct sweep_points *points)
{
    for (struct sweep_point *point = points->items; point < points->items + points->count;
         point++) {
        free(point->along);
        free(point->label);
        free(point->template);
        free(point->revision);
        VEC_EACH (value, &point->values) {
            free(value->parameter);
            free(value->text);
        }
        VEC_FREE(&point->values);
    }
    *points = (struct sweep_points){0};
}

// Whether putting the point's values into `word` gives `filled`.
static bool fills_to(const struct sweep_point *point, struct str word, struct str filled)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    while (word.len) {
        struct str part = {word.ptr, 1};
        size_t taken = 1;
        VEC_EACH (value, &point->values) {
            AUTO_FREE char *placeholder = memory_printf("{%s}", value->parameter);
            if (str_starts_with(word, placeholder)) {
                part = str_of(value->text);
                taken = strlen(placeholder);
            }
        }
        buffer_add(&text, part);
        word = str_skip(word, taken);
    }
    return str_equal(buffer_str(&text), filled);
}

void sweep_print_template(const struct sweep_point *point, const char *template, const char *masked,
                          struct buffer *out)
{
    for (struct str words = str_of(template), rest = str_of(masked); words.len && rest.len;) {
        struct str word = str_take_word(&words), shown = str_take_word(&rest);
        buffer_add_text(out, out->len ? " " : "");
        buffer_add(out, fills_to(point, word, shown) ? word : shown);
    }
}

static bool are_on_one_curve(const struct lineup *lineup, size_t first, size_t second,
                             const struct parameter *along)
{
    VEC_EACH (parameter, lineup->parameters)
        if (parameter != along &&
            lineup_value(lineup, first, parameter) != lineup_value(lineup, second, parameter))
            return false;
    return lineup->templates[first] == lineup->templates[second] &&
           lineup->revisions[first] == lineup->revisions[second];
}

static void find_point(struct sweep_point *point, const struct lineup *lineup, size_t variant,
                       const struct parameter *along)
{
    point->along = copy(str_of(along->name));
    point->revision = copy(str_of(lineup->revisions[variant] ?: ""));
    point->label = secrets_masked(lineup->labels[variant]);
    VEC_EACH (parameter, lineup->parameters) {
        const char *value = lineup_value(lineup, variant, parameter);
        if (value)
            VEC_PUSH(&point->values,
                     {copy(str_of(parameter->name)),
                      copy(str_of(strstr(point->label, value) ? value : SECRET_MASK))});
    }
    CLEANUP(buffer_deinit) struct buffer template = {0};
    sweep_print_template(point, lineup->templates[variant], point->label, &template);
    point->template = copy(buffer_str(&template));
    while (!are_on_one_curve(lineup, point->curve, variant, along))
        point->curve++;
    for (size_t i = 0; i < along->values.len; i++)
        if (along->values.items[i] == lineup_value(lineup, variant, along))
            point->place = i;
}

void sweep_points_find(struct sweep_points *points, const struct lineup *lineup)
{
    const struct parameter *along = NULL;
    if (lineup && lineup->parameters)
        VEC_EACH (parameter, lineup->parameters)
            if (parameter->values.len > (along ? along->values.len : 1))
                along = parameter;
    for (; along && points->count < lineup->count; points->count++)
        find_point(&points->items[points->count], lineup, points->count, along);
}

void sweep_point_store(const struct sweep_point *point, struct profile *profile)
{
    profile_set_text_metadata(profile, STR(META_ALONG), str_of(point->along));
    profile_set_text_metadata(profile, STR(META_LABEL), str_of(point->label));
    profile_set_text_metadata(profile, STR(META_TEMPLATE), str_of(point->template));
    if (*point->revision)
        profile_set_text_metadata(profile, STR(META_REVISION), str_of(point->revision));
    profile_set_number_metadata(profile, STR(META_CURVE), (int64_t)point->curve, STR(UNIT_COUNT));
    profile_set_number_metadata(profile, STR(META_PLACE), (int64_t)point->place, STR(UNIT_COUNT));
    VEC_EACH (value, &point->values) {
        AUTO_FREE char *key = memory_printf(META_VALUE "%s", value->parameter);
        profile_set_text_metadata(profile, str_of(key), str_of(value->text));
    }
}

static struct str stated_text(const struct profile *profile, const char *key)
{
    const struct metadata_entry *entry = profile_find_metadata(profile, str_of(key));
    return profile_string(profile, entry && !entry->is_number ? entry->text : 0);
}

static size_t stated_place(const struct profile *profile, const char *key)
{
    const struct metadata_entry *entry = profile_find_metadata(profile, str_of(key));
    return entry && entry->is_number ? (size_t)((uint64_t)entry->number % MAX_VARIANTS) : 0;
}

struct point_loading {
    struct sweep_points *points;
    char *experiment; // of the first variant
};

static struct error *add_point(struct loader *loader, void *arg, struct profile *profile,
                               struct warnings *warnings)
{
    struct point_loading *loading = arg;
    struct str experiment = stated_text(profile, META_EXPERIMENT);
    loading->experiment = loading->experiment ?: copy(experiment);
    if (!stated_text(profile, META_ALONG).len || !str_is(experiment, loading->experiment))
        return NULL;
    struct sweep_point *point = &loading->points->items[loading->points->count++];
    *point = (struct sweep_point){
        .along = copy(stated_text(profile, META_ALONG)),
        .label = copy(stated_text(profile, META_LABEL)),
        .template = copy(stated_text(profile, META_TEMPLATE)),
        .revision = copy(stated_text(profile, META_REVISION)),
        .curve = stated_place(profile, META_CURVE),
        .place = stated_place(profile, META_PLACE),
    };
    VEC_EACH (entry, &profile->metadata) {
        struct str key = profile_string(profile, entry->key);
        if (str_starts_with(key, META_VALUE))
            VEC_PUSH(&point->values, {copy(str_skip(key, strlen(META_VALUE))),
                                      copy(stated_text(profile, key.ptr))});
    }
    return NULL;
}

void sweep_points_load(struct sweep_points *points, const struct source_list *variants,
                       size_t count, const struct context *context)
{
    // Whatever is amiss with a run will be said when it is compared.
    CLEANUP(context_deinit) struct context quiet = context_fork(context);
    const struct load_options options = {.accepts_wall_time_alone = true};
    CLEANUP(loader_deinit) struct loader loader;
    loader_init(&loader, &options, &quiet);
    struct point_loading loading = {points};
    for (size_t variant = 0; variant < count && points->count == variant; variant++) {
        struct source_list first = variants[variant];
        first.list.len = MIN(first.list.len, (size_t)1);
        if (first.list.len && str_ends_with(str_of(first.list.items[0]->name), ".scorch"))
            error_free(loader_read(&loader, &first, add_point, &loading));
    }
    free(loading.experiment);
    if (points->count < count)
        sweep_points_deinit(points);
}
