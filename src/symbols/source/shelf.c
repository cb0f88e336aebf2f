#include "symbols/source/shelf.h"

#include "io/access.h"

enum {
    MAX_LINE = 1 << 22, // of an excerpt, whose file gets room for all lines before it
    MAX_SHELVED_LINES = 1 << 24,
    MAX_KEPT_BYTES = 256 << 10, // in a recording, before compression to about a quarter
    MAX_KEPT_LINE = 1000,       // bytes; minified scripts have one line
};

static struct shelved_source *shelf_find(struct source_shelf *shelf, struct str path)
{
    uint32_t id = intern_add(&shelf->paths, path);
    VEC_RESIZE(&shelf->sources, intern_count(&shelf->paths), 0);
    return &shelf->sources.items[id];
}

static void add_excerpts(struct source_shelf *shelf, const struct excerpts *excerpts)
{
    size_t first = excerpts_count(&shelf->excerpts);
    excerpts_add_all(&shelf->excerpts, excerpts);
    for (size_t i = first; i < excerpts_count(&shelf->excerpts); i++) {
        struct excerpt excerpt = excerpts_get(&shelf->excerpts, i);
        struct shelved_source *source = shelf_find(shelf, excerpt.path);
        source->is_from_binary |= excerpt.is_from_binary && !shelf->doubts_binaries;
        if (!excerpt.digest.len)
            continue;
        if (source->digest.len && !str_equal(source->digest, excerpt.digest))
            source->state = SOURCE_MIXED;
        source->digest = excerpt.digest;
        if (excerpt.text.len)
            VEC_PUSH(&source->excerpts, (uint32_t)i);
    }
}

static void add_uses(struct source_shelf *shelf, const struct profile *profile, uint32_t first_list)
{
    for (uint32_t list = first_list; list < intern_count(&profile->code.frame_lists); list++) {
        struct frame_list frames = profile_frames(profile, list);
        for (size_t i = 0; i < frames.len; i++) {
            const struct frame *frame = &frames.items[i];
            if (!frame->file || !frame->line)
                continue;
            uint32_t name = intern_add(&shelf->functions, profile_string(profile, frame->function));
            VEC_PUSH(&shelf_find(shelf, profile_string(profile, frame->file))->uses,
                     {intern_get(&shelf->functions, name), frame->start_line, frame->line});
        }
    }
}

void shelf_add_profile(struct source_shelf *shelf, const struct profile *profile)
{
    add_excerpts(shelf, &profile->excerpts);
    add_uses(shelf, profile, 0);
}

// Its address tells a line that no excerpt has from one that is empty.
static const char not_kept[] = "";

bool shelved_source_has_line(const struct shelved_source *source, uint64_t line)
{
    return line && line <= source->file.lines.len &&
           source->file.lines.items[line - 1].ptr != not_kept;
}

static void lay_out_excerpts(struct source_shelf *shelf, struct shelved_source *source)
{
    __auto_type lines = &source->file.lines;
    VEC_EACH (id, &source->excerpts) {
        struct excerpt excerpt = excerpts_get(&shelf->excerpts, *id);
        for (size_t line = excerpt.first_line; excerpt.text.len && line - 1 < MAX_LINE; line++) {
            for (; lines->len < line && shelf->laid_out_lines < MAX_SHELVED_LINES;
                 shelf->laid_out_lines++)
                VEC_PUSH(lines, {not_kept});
            if (lines->len < line)
                return;
            lines->items[line - 1] = str_take_until(&excerpt.text, '\n');
        }
    }
}

static bool may_be_passed_on(const struct source_file *file)
{
    return file->is_named_like_code && !access_is_private(&file->status);
}

static enum source_state judge_by_fit(const struct source_shelf *shelf,
                                      struct shelved_source *source)
{
    struct source_file *file = &source->file;
    struct source_fit fit = source_fit_of(file, &source->uses);
    if (!fit.lines)
        return SOURCE_EDITED;
    bool is_vouched_for = source->is_from_binary || file->is_of_system ||
                          (file->is_in_known_place && fit.has_named_function);
    if (shelf->audience == FOR_OTHERS ? !may_be_passed_on(file) || !is_vouched_for
                                      : !may_be_passed_on(file) && !fit.has_named_function)
        return SOURCE_WITHHELD;
    bool is_whole = fit.lines == file->lines.len;
    file->lines.len = fit.lines;
    return is_whole ? SOURCE_PLAUSIBLE : SOURCE_EDITED_BELOW;
}

static enum source_state judge(const struct source_shelf *shelf, struct shelved_source *source,
                               struct str path)
{
    struct source_file *file = &source->file;
    if (shelf->audience == FOR_OTHERS && !path_is_named_like_code(path))
        return SOURCE_WITHHELD;
    if (!source_file_read(file, path, shelf->options))
        return SOURCE_MISSING;
    if (!source->digest.len)
        return judge_by_fit(shelf, source);
    if (!str_equal(source->digest, (struct str){file->digest, DIGEST_SIZE}))
        return SOURCE_EDITED;
    return shelf->audience == FOR_OTHERS && !may_be_passed_on(file) ? SOURCE_WITHHELD
                                                                    : SOURCE_EXACT;
}

static bool has_text_of_file(enum source_state state)
{
    return state == SOURCE_EXACT || state == SOURCE_PLAUSIBLE || state == SOURCE_EDITED_BELOW;
}

const struct shelved_source *shelf_get(struct source_shelf *shelf, struct str path)
{
    struct shelved_source *source = shelf_find(shelf, path);
    if (source->state != SOURCE_UNREAD)
        return source;
    source_uses_sort(&source->uses);
    source->state = judge(shelf, source, path);
    if (has_text_of_file(source->state))
        return source;
    source_file_deinit(&source->file);
    lay_out_excerpts(shelf, source);
    if (source->file.lines.len)
        source->state = SOURCE_RECORDED;
    return source;
}

void shelf_deinit(struct source_shelf *shelf)
{
    VEC_EACH (source, &shelf->sources) {
        source_file_deinit(&source->file);
        VEC_FREE(&source->uses);
        VEC_FREE(&source->excerpts);
    }
    VEC_FREE(&shelf->sources);
    excerpts_deinit(&shelf->excerpts);
    intern_deinit(&shelf->paths);
    intern_deinit(&shelf->functions);
}

// ---- Keeping source in a recording.

struct kept_file {
    struct source_keeper *keeper;
    struct excerpts *excerpts;
    const struct source_file *file;
    struct str path;
    uint32_t path_string;
};

static bool claim_line(const struct kept_file *kept, uint64_t line)
{
    uint32_t key[] = {kept->path_string, (uint32_t)line};
    size_t before = intern_count(&kept->keeper->kept_lines);
    return intern_add_array(&kept->keeper->kept_lines, key, COUNT_OF(key), sizeof *key) == before;
}

// Keeps those of the lines that have not been kept yet.
static void keep_lines(const struct kept_file *kept, uint64_t first, uint64_t last)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    last = MIN(last, (uint64_t)kept->file->lines.len);
    for (uint64_t line = first; line <= last + 1; line++) {
        if (line <= last && kept->keeper->kept_bytes < MAX_KEPT_BYTES && claim_line(kept, line)) {
            struct str whole = source_file_line(kept->file, line);
            buffer_add(&text, str_first(whole, MIN(whole.len, (size_t)MAX_KEPT_LINE)));
            buffer_add_char(&text, '\n');
            continue;
        }
        if (text.len)
            excerpts_add(kept->excerpts, (struct excerpt){kept->path,
                                                          {kept->file->digest, DIGEST_SIZE},
                                                          (uint32_t)first,
                                                          buffer_str(&text)});
        kept->keeper->kept_bytes += text.len;
        text.len = 0;
        first = line + 1;
    }
}

// Keeps what a listing of the function shows.
static void keep_function(const struct kept_file *kept, const struct source_use *uses, size_t count)
{
    uint32_t start = uses->start_line <= uses->line ? uses->start_line : 0;
    uint64_t from = start ?: uses->line - MIN(uses->line - 1, (uint32_t)CONTEXT_LINES);
    for (size_t i = 0; i < count; i++) {
        bool has_gap = uses[i].line - from > LONGEST_GAP;
        keep_lines(kept, from, has_gap ? from + CONTEXT_LINES : uses[i].line);
        keep_lines(kept, has_gap ? uses[i].line - CONTEXT_LINES : from, uses[i].line);
        from = uses[i].line;
    }
    keep_lines(kept, from, source_file_function_end(kept->file, start, from));
}

// A file that changes during the recording no longer has the digest that was noted at first, so its
// later text is not taken.
void source_keeper_run(struct source_keeper *keeper, struct profile *profile)
{
    CLEANUP(shelf_deinit)
    struct source_shelf shelf = {keeper->options, FOR_THE_USER, keeper->doubts_binaries};
    add_uses(&shelf, profile, keeper->next_frames);
    keeper->next_frames = (uint32_t)intern_count(&profile->code.frame_lists);
    size_t path_count = shelf.sources.len;
    if (path_count)
        add_excerpts(&shelf, &profile->excerpts);
    for (uint32_t id = 1; id < path_count; id++) {
        struct str path = intern_get(&shelf.paths, id);
        if (!path_is_named_like_code(path) || path_is_of_system(path))
            continue;
        const struct shelved_source *source = shelf_get(&shelf, path);
        const struct source_file *file = &source->file;
        if (source->state == SOURCE_EXACT || source->state == SOURCE_PLAUSIBLE) {
            excerpts_add(&profile->excerpts, (struct excerpt){path, {file->digest, DIGEST_SIZE}});
            struct kept_file kept = {keeper, &profile->excerpts, file, path,
                                     profile_intern(profile, path)};
            bool keeps_text = !keeper->omits_text && may_be_passed_on(file) &&
                              (source->is_from_binary || file->is_in_known_place);
            for (size_t i = 0, count; keeps_text && i < source->uses.len; i += count) {
                count = source_uses_of_function(&source->uses, i);
                keep_function(&kept, &source->uses.items[i], count);
            }
        }
        source_file_deinit(&shelf.sources.items[id].file);
    }
}

void source_keeper_deinit(struct source_keeper *keeper)
{
    intern_deinit(&keeper->kept_lines);
}
