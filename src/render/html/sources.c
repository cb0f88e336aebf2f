#include "render/html/sources.h"

#include "base/memory.h"
#include "base/setting.h"
#include "render/text/listing.h"

enum { MAX_FUNCTIONS = 200, MAX_LINES = 1000 }; // the second is for each function

// A function is hot if, by any metric, its own code or one call of it takes such a share.
static const double HOT_SELF = 0.001, HOT_CALL = 0.01;

struct candidate {
    struct annotated_function function; // its ids are the page's, and its lines have no costs
    double self, heat;                  // a heat of 1 is just hot
};

struct candidates {
    VEC(struct candidate) list;
    id_list of_frame; // NO_ID for a frame without source
};

static void candidates_deinit(struct candidates *candidates)
{
    VEC_EACH (candidate, &candidates->list)
        VEC_FREE(&candidate->function.lines);
    VEC_FREE(&candidates->list);
    VEC_FREE(&candidates->of_frame);
}

static void find_candidates(const struct report_code *code, struct candidates *candidates)
{
    CLEANUP(intern_deinit) struct intern_table keys = {0};
    VEC_RESIZE(&candidates->of_frame, report_code_frame_count(code), 0xff);
    for (uint32_t id = 0; id < candidates->of_frame.len; id++) {
        const struct report_frame *frame = report_code_frame(code, id);
        if (!frame->line)
            continue;
        uint32_t key[] = {frame->names[PLAIN_NAMING], frame->file};
        uint32_t at = intern_add_array(&keys, key, COUNT_OF(key), sizeof *key) - 1;
        if (at == candidates->list.len)
            VEC_PUSH(&candidates->list, {{key[0], key[1], frame->start_line}});
        VEC_PUSH(&candidates->list.items[at].function.lines, {frame->line});
        candidates->of_frame.items[id] = at;
    }
}

static void measure_heat(const struct report_code *code, const struct report_traces *traces,
                         const struct metric *metric, struct candidates *candidates)
{
    double sum = value_as_float(metric->magnitude, metric->is_float);
    if (sum <= 0)
        return;
    const struct stack_node *nodes = code->stacks.nodes.items;
    AUTO_FREE double *selves = NEW(double, code->stacks.nodes.len);
    AUTO_FREE double *below = NEW(double, code->stacks.nodes.len);
    for (size_t row = 0; row < metric->values.len; row++)
        selves[traces->stacks.items[traces->of_row.items[row]]] +=
            fabs(value_as_float(metric->values.items[row], metric->is_float)) / sum;

    VEC_EACH (candidate, &candidates->list)
        candidate->self = 0;
    for (size_t stack = code->stacks.nodes.len; --stack > EMPTY_STACK;) {
        double total = selves[stack] + below[stack];
        below[nodes[stack].parent] += total;
        uint32_t at = candidates->of_frame.items[nodes[stack].item];
        if (at == NO_ID)
            continue;
        struct candidate *candidate = &candidates->list.items[at];
        candidate->self += selves[stack];
        candidate->heat = fmax(candidate->heat, fmax(candidate->self / HOT_SELF, total / HOT_CALL));
    }
}

static int compare_heat(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    return a->heat != b->heat                     ? COMPARE(b->heat, a->heat)
           : a->function.name != b->function.name ? COMPARE(a->function.name, b->function.name)
                                                  : COMPARE(a->function.file, b->function.file);
}

static void sort_lines(struct annotated_function *function)
{
    struct line_cost *lines = function->lines.items;
    qsort(lines, function->lines.len, sizeof *lines, line_costs_compare);
    size_t kept = 0;
    VEC_EACH (line, &function->lines)
        if (!kept || lines[kept - 1].line != line->line)
            lines[kept++] = *line;
    function->lines.len = kept;
}

static void put_function(const struct source_listing *listing, struct json_writer *json)
{
    CLEANUP(id_list_deinit) id_list lines = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    listing_choose_lines(listing, &lines);
    lines.len = MIN(lines.len, (size_t)MAX_LINES);
    json_begin_object(json, NULL);
    json_put_integer(json, "function", listing->function->name);
    json_put_integer(json, "file", listing->function->file);
    json_begin_array(json, "lines");
    VEC_EACH (line, &lines) {
        if (*line == LISTING_GAP)
            continue;
        text.len = 0;
        listing_print_text(source_file_line(listing->source, *line), &text);
        json_begin_object(json, NULL);
        json_put_integer(json, "number", *line);
        json_put_str(json, "text", buffer_str(&text));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void report_files_leave_out(struct report_files *files, struct str path, enum source_state state)
{
    if (state == SOURCE_WITHHELD && path_is_named_like_code(path))
        intern_add(&files->withheld, path);
    else if (state != SOURCE_WITHHELD && state != SOURCE_MISSING && state != SOURCE_UNREAD)
        intern_add(&files->edited, path);
}

void report_sources_put(const struct report_code *code, const struct report_traces *traces,
                        const struct symbol_options *options, struct json_writer *json,
                        struct report_files *files)
{
    CLEANUP(candidates_deinit) struct candidates candidates = {0};
    find_candidates(code, &candidates);
    if (!candidates.list.len)
        return;
    VEC_EACH (metric, &code->profile->samples.metrics)
        measure_heat(code, traces, metric, &candidates);
    qsort(candidates.list.items, candidates.list.len, sizeof(struct candidate), compare_heat);

    CLEANUP(shelf_deinit) struct source_shelf shelf = {options, FOR_OTHERS};
    shelf_add_profile(&shelf, code->profile);
    size_t count = 0;
    VEC_EACH (candidate, &candidates.list) {
        if (candidate->heat < 1 || count == MAX_FUNCTIONS)
            break;
        struct annotated_function *function = &candidate->function;
        struct str path = report_code_text(code, function->file);
        const struct shelved_source *source = shelf_get(&shelf, path);
        sort_lines(function);
        if (VEC_LAST(&function->lines).line > source->file.lines.len) {
            report_files_leave_out(files, path, source->state);
            continue;
        }
        put_function(&(struct source_listing){.function = function, .source = &source->file}, json);
        intern_add(&files->embedded, path);
        count++;
    }
}

// Returns how many there are.
static size_t print_paths(const struct intern_table *paths, struct buffer *text)
{
    enum { MAX_NAMED = 8 };
    size_t count = intern_count(paths) - 1;
    text->len = 0;
    for (uint32_t id = 1; id <= MIN(count, (size_t)MAX_NAMED); id++)
        buffer_printf(text, "%s%s", id > 1 ? ", " : "", intern_get(paths, id).ptr);
    if (count > MAX_NAMED)
        buffer_printf(text, " and %zu more", count - MAX_NAMED);
    return count;
}

void report_files_note(const struct report_files *files, struct warnings *warnings)
{
    CLEANUP(buffer_deinit) struct buffer paths = {0};
    if (print_paths(&files->embedded, &paths))
        warnings_add(warnings, WARNING_NOTE,
                     "the report holds source code from %s; its overview lists the files, and %s "
                     "leaves it out",
                     buffer_c_str(&paths), setting_name(SETTING_NO_SOURCE));
    if (print_paths(&files->edited, &paths))
        warnings_add(warnings, WARNING_NOTE,
                     "left out source that has changed since the program was built: %s",
                     buffer_c_str(&paths));
    if (print_paths(&files->withheld, &paths))
        warnings_add(warnings, WARNING_NOTE,
                     "left out source that is private, or not plainly the program's: %s; %s "
                     "OLD=NEW names a folder outside the project",
                     buffer_c_str(&paths), setting_name(SETTING_SOURCE_MAP));
}

void report_files_deinit(struct report_files *files)
{
    intern_deinit(&files->embedded);
    intern_deinit(&files->edited);
    intern_deinit(&files->withheld);
}
