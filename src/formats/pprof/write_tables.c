#include "formats/pprof/write_tables.h"

#include "base/memory.h"
#include "formats/common/export.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/proto.h"

void pprof_tables_deinit(struct pprof_tables *tables)
{
    intern_deinit(&tables->strings);
    VEC_FREE(&tables->string_ids);
    VEC_FREE(&tables->location_ids);
    VEC_FREE(&tables->locations);
    intern_deinit(&tables->functions);
    VEC_FREE(&tables->factors);
}

static int compare_uses(const void *first, const void *second, void *uses_by_location)
{
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    const uint64_t *uses = uses_by_location;
    return uses[a] != uses[b] ? COMPARE(uses[b], uses[a]) : COMPARE(a, b);
}

void pprof_tables_number_locations(struct pprof_tables *tables, number_list *uses)
{
    const struct profile *profile = tables->profile;
    number_list by_location = {0};
    VEC_RESIZE(&by_location, profile->code.locations.len, 0);
    for (size_t stack = uses->len - 1; stack != EMPTY_STACK; stack--) {
        struct stack_node node = profile->stacks.nodes.items[stack];
        uses->items[node.parent] += uses->items[stack];
        by_location.items[node.item] += uses->items[stack];
    }
    id_list *locations = &tables->locations;
    for (uint32_t location = 0; location < by_location.len; location++)
        if (by_location.items[location])
            VEC_PUSH(locations, location);
    if (locations->len)
        qsort_r(locations->items, locations->len, sizeof *locations->items, compare_uses,
                by_location.items);
    VEC_RESIZE(&tables->location_ids, by_location.len, 0);
    for (uint32_t i = 0; i < locations->len; i++)
        tables->location_ids.items[locations->items[i]] = i + 1;
    VEC_FREE(&by_location);
}

uint32_t pprof_tables_text(struct pprof_tables *tables, struct str text)
{
    return intern_add(&tables->strings, text);
}

// Gives the index in the file's strings of one of the profile's.
static uint32_t pprof_tables_string(struct pprof_tables *tables, uint32_t string)
{
    if (!tables->string_ids.len)
        VEC_RESIZE(&tables->string_ids, intern_count(&tables->profile->strings), 0);
    uint32_t *id = &tables->string_ids.items[string];
    if (!*id)
        *id = pprof_tables_text(tables, profile_string(tables->profile, string));
    return *id;
}

void pprof_tables_put_label(struct pprof_tables *tables, struct buffer *out, unsigned field,
                            const struct label *label)
{
    size_t start = proto_begin(out, field);
    proto_put_explicit(out, LABEL_KEY, pprof_tables_string(tables, label->key));
    if (label->is_number) {
        proto_put_explicit(out, LABEL_NUMBER, (uint64_t)label->number);
        proto_put_number(out, LABEL_UNIT, pprof_tables_string(tables, label->unit));
    } else {
        proto_put_explicit(out, LABEL_TEXT, pprof_tables_string(tables, label->text));
    }
    proto_end(out, start);
}

static void put_value_type(struct pprof_tables *tables, struct buffer *out, unsigned field,
                           uint32_t name, uint32_t unit, double factor)
{
    uint64_t values[VALUE_TYPE_FIELD_COUNT];
    values[VALUE_TYPE_NAME] = pprof_tables_string(tables, name);
    AUTO_FREE char *finer =
        memory_printf("%s/%.0f", profile_string(tables->profile, unit).ptr, factor);
    values[VALUE_TYPE_UNIT] =
        factor == 1 ? pprof_tables_string(tables, unit) : pprof_tables_text(tables, str_of(finer));
    proto_put_flat(out, field, values, VALUE_TYPE_FIELD_COUNT);
}

static struct metadata_entry metadata_or_zeros(const struct profile *profile, const char *key)
{
    const struct metadata_entry *entry = profile_find_metadata(profile, str_of(key));
    return entry ? *entry : (struct metadata_entry){0};
}

static void put_text_metadata(struct pprof_tables *tables, struct buffer *out, unsigned field,
                              const char *key)
{
    proto_put_number(out, field,
                     pprof_tables_string(tables, metadata_or_zeros(tables->profile, key).text));
}

static void warn_of_metadata(const struct profile *profile, bool has_ticks,
                             struct warnings *warnings)
{
    enum { MAX_NAMED = 5 };
    static const char *const held[] = {META_DURATION, META_PERIOD,      META_PERIOD_TYPE,
                                       META_COMMENTS, META_DROP_FRAMES, META_KEEP_FRAMES};
    CLEANUP(buffer_deinit) struct buffer keys = {0};
    size_t count = 0;
    VEC_EACH (entry, &profile->metadata) {
        struct str key = profile_string(profile, entry->key);
        bool is_held = !has_ticks && str_is(key, META_DOC_URL);
        for (size_t i = 0; i < COUNT_OF(held); i++)
            is_held |= str_is(key, held[i]);
        if (!is_held && count++ < MAX_NAMED)
            buffer_printf(&keys, "%s%s", keys.len ? ", " : "", key.ptr);
    }
    if (count > MAX_NAMED)
        buffer_printf(&keys, " and %zu more", count - MAX_NAMED);
    if (count)
        warnings_add(warnings, WARNING_NOTE, "pprof has no place for the fact%s %s",
                     number_plural(count), buffer_c_str(&keys));
}

void pprof_tables_put_header(struct pprof_tables *tables, bool has_ticks, struct buffer *out,
                             struct warnings *warnings)
{
    const struct profile *profile = tables->profile;
    const struct sample_table *samples = &profile->samples;
    VEC_EACH (metric, &samples->metrics)
        put_value_type(tables, out, PROFILE_SAMPLE_TYPE, metric->name, metric->unit,
                       tables->factors.items[metric - samples->metrics.items]);
    if (samples->default_metric + 1 < samples->metrics.len)
        proto_put_number(
            out, PROFILE_DEFAULT_TYPE,
            pprof_tables_string(tables, samples->metrics.items[samples->default_metric].name));
    if (samples->start_ns != NO_TIME)
        proto_put_number(out, PROFILE_TIME, (uint64_t)samples->start_ns);
    proto_put_number(out, PROFILE_DURATION,
                     (uint64_t)metadata_or_zeros(profile, META_DURATION).number);

    // Written even when empty: pprof's merging fails on a profile without a period type.
    struct metadata_entry period = metadata_or_zeros(profile, META_PERIOD);
    put_value_type(tables, out, PROFILE_PERIOD_TYPE,
                   metadata_or_zeros(profile, META_PERIOD_TYPE).text, period.unit, 1);
    proto_put_number(out, PROFILE_PERIOD, (uint64_t)period.number);

    for (struct str rest = profile_string(profile, metadata_or_zeros(profile, META_COMMENTS).text);
         rest.len;)
        proto_put_explicit(out, PROFILE_COMMENT,
                           pprof_tables_text(tables, str_take_until(&rest, '\n')));
    put_text_metadata(tables, out, PROFILE_DROP_FRAMES, META_DROP_FRAMES);
    put_text_metadata(tables, out, PROFILE_KEEP_FRAMES, META_KEEP_FRAMES);
    if (has_ticks)
        proto_put_number(out, PROFILE_DOC_URL_OR_TICK_UNIT,
                         pprof_tables_text(tables, STR(UNIT_NANOSECONDS)));
    else
        put_text_metadata(tables, out, PROFILE_DOC_URL_OR_TICK_UNIT, META_DOC_URL);
    warn_of_metadata(profile, has_ticks, warnings);
}

// Without the claim that a mapping has its functions, pprof looks for the binary and replaces them.
static void put_mappings(struct pprof_tables *tables, struct buffer *out)
{
    const struct location_tables *code = &tables->profile->code;
    CLEANUP(id_list_deinit) id_list found_flags = {0};
    VEC_RESIZE(&found_flags, code->modules.len, 0);
    VEC_EACH (id, &tables->locations)
        if (code->locations.items[*id].frames)
            found_flags.items[code->locations.items[*id].module] = MODULE_HAS_FUNCTIONS;

    for (uint32_t id = 1; id < code->modules.len; id++) {
        const struct module *module = &code->modules.items[id];
        uint64_t values[MAPPING_FIELD_COUNT] = {
            [MAPPING_ID] = id,
            [MAPPING_START] = module->memory_start,
            [MAPPING_LIMIT] = module->memory_limit,
            [MAPPING_OFFSET] = module->file_offset,
            [MAPPING_FILE] = pprof_tables_string(tables, module->path),
        };
        values[MAPPING_BUILD_ID] = pprof_tables_string(tables, module->build_id);
        uint64_t flags = module->flags | (module->memory_limit ? 0 : found_flags.items[id]);
        for (unsigned field = MAPPING_FIRST_FLAG; field < MAPPING_FIELD_COUNT; field++)
            values[field] = flags >> (field - MAPPING_FIRST_FLAG) & 1;
        proto_put_flat(out, PROFILE_MAPPING, values, MAPPING_FIELD_COUNT);
    }
}

static enum pprof_naming naming_of(const struct profile *profile, const struct frame *frame)
{
    struct str name = profile_string(profile, frame->function);
    bool looks_like_symbol = pprof_looks_like_symbol(profile, frame);
    if (!(frame->flags & FRAME_SYMBOL))
        return looks_like_symbol ? NAMING_AS_IS : NAMING_UNSTATED;
    if (frame->language == LANGUAGE_JAVA)
        return NAMING_JAVA_SYMBOL;
    bool is_tidied = !name.len || symbol_may_be_tidied(name);
    return is_tidied && !looks_like_symbol ? NAMING_SYMBOL : NAMING_UNSTATED;
}

static uint32_t function_id(struct pprof_tables *tables, const struct frame *frame)
{
    uint64_t values[FUNCTION_FIELD_COUNT + 1] = {[FUNCTION_START_LINE] = frame->start_line};
    values[FUNCTION_FIELD_COUNT] = naming_of(tables->profile, frame);
    values[FUNCTION_NAME] = pprof_tables_string(tables, frame->function);
    values[FUNCTION_SYSTEM_NAME] = pprof_tables_string(tables, frame->system_name);
    values[FUNCTION_FILE] = pprof_tables_string(tables, frame->file);
    return intern_add_array(&tables->functions, values, COUNT_OF(values), sizeof *values);
}

// perf's "[unknown]", which in pprof is a location without lines.
static bool is_unresolved(const struct frame *frame)
{
    return frame->flags & FRAME_SYMBOL && !frame->function && !frame->file;
}

static void put_location(struct pprof_tables *tables, struct buffer *out, uint32_t id)
{
    const struct profile *profile = tables->profile;
    const struct location *location = &profile->code.locations.items[id];
    const struct module *module = &profile->code.modules.items[location->module];
    size_t start = proto_begin(out, PROFILE_LOCATION);
    proto_put_number(out, LOCATION_ID, tables->location_ids.items[id]);
    proto_put_number(out, LOCATION_MAPPING, location->module);
    if (location->address != NO_ADDRESS)
        proto_put_number(out, LOCATION_ADDRESS,
                         location->address + module->memory_start - module->file_offset);
    uint32_t flags = 0;
    struct frame_list frames = profile_frames(profile, location->frames);
    if (frames.len == 1 && is_unresolved(frames.items))
        frames.len = 0;
    for (size_t i = frames.len; i--;) {
        const struct frame *frame = &frames.items[i];
        uint64_t line[LINE_FIELD_COUNT] = {
            [LINE_FUNCTION] = function_id(tables, frame),
            [LINE_NUMBER] = frame->line,
            [LINE_COLUMN] = frame->column,
        };
        proto_put_flat(out, LOCATION_LINE, line, LINE_FIELD_COUNT);
        flags |= frame->flags;
    }
    proto_put_number(out, LOCATION_IS_FOLDED, (flags & FRAME_FOLDED) != 0);
    proto_end(out, start);
    tables->lost_flags |= flags & ~module_path_flags(profile_string(profile, module->path));
}

void pprof_tables_put(struct pprof_tables *tables, struct buffer *out, struct warnings *warnings)
{
    put_mappings(tables, out);
    VEC_EACH (id, &tables->locations)
        put_location(tables, out, *id);
    for (uint32_t id = 1; id < intern_count(&tables->functions); id++) {
        uint64_t values[FUNCTION_FIELD_COUNT + 1];
        memcpy(values, intern_get(&tables->functions, id).ptr, sizeof values);
        values[FUNCTION_ID] = id;
        size_t start = proto_begin(out, PROFILE_FUNCTION);
        for (unsigned field = FUNCTION_ID; field < FUNCTION_FIELD_COUNT; field++)
            proto_put_number(out, field, values[field]);
        proto_put_number(out, FUNCTION_NAMING, values[FUNCTION_FIELD_COUNT]);
        proto_end(out, start);
    }
    for (uint32_t id = 0; id < intern_count(&tables->strings); id++)
        proto_put_bytes(out, PROFILE_STRING, intern_get(&tables->strings, id));
    if (tables->lost_flags & (FRAME_KERNEL | FRAME_JIT | FRAME_GC | FRAME_DISPATCH))
        warnings_add(warnings, WARNING_NOTE,
                     "pprof has no place for the kinds of frames (kernel, JIT, GC, dispatch)");
}

// Finds the coarsest unit in which a metric's values can be rounded.
static struct error *choose_factor(const struct profile *profile, const struct metric *metric,
                                   double *factor)
{
    enum { STEP = 1000 };
    const double largest_exact = 1e21, largest_sum = 0x1p62;
    *factor = 1;
    if (!metric->is_float)
        return NULL;
    const char *name = profile_string(profile, metric->name).ptr;
    if (metric->magnitude.floating >= largest_sum)
        return error_new("the values of '%s' are too large for pprof", name);
    while (!export_survives_rounding(profile, metric, *factor)) {
        *factor *= STEP;
        if (*factor > largest_exact || metric->magnitude.floating * *factor >= largest_sum)
            return error_new("pprof holds only whole numbers, and no unit is fine enough for the "
                             "smallest values of '%s' and still holds their sum",
                             name);
    }
    return NULL;
}

struct error *pprof_tables_choose_factors(struct pprof_tables *tables)
{
    VEC_RESERVE(&tables->factors, tables->profile->samples.metrics.len);
    VEC_EACH (metric, &tables->profile->samples.metrics) {
        VEC_PUSH(&tables->factors, 1);
        TRY(choose_factor(tables->profile, metric, &VEC_LAST(&tables->factors)));
    }
    return NULL;
}
