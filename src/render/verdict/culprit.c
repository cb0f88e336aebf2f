#include "render/verdict/culprit.h"

#include "base/setting.h"
#include "render/text/table.h"
#include "render/verdict/prose.h"
#include "render/verdict/write.h"
#include "text/patch.h"

enum { MAX_CANDIDATES_SHOWN = 20, MAX_LINES_SHOWN = 40, WIDEST_LINE = 200 };

// The part of the diff to show.
struct suspect_lines {
    patch_line_list lines;
    uint32_t function; // that they touch; NO_ID if they are the whole diff
    bool is_caller;    // that function leads to the cause
    size_t left_out;
};

static void suspect_lines_deinit(struct suspect_lines *suspects)
{
    patch_lines_deinit(&suspects->lines);
}

// A function also costs more if it is called more often, so its callers come next.
static void select_for_change(struct suspect_lines *suspects, struct str diff,
                              const struct stack_dict *dict, const struct change *change)
{
    CLEANUP(id_list_deinit) id_list way = {0};
    stack_functions(dict, change->via, &way);
    while (way.len && VEC_LAST(&way) != change->function)
        way.len--;
    if (!way.len)
        VEC_PUSH(&way, change->function);
    for (; way.len && !suspects->lines.len; way.len--) {
        patch_select(diff, stack_dict_name(dict, VEC_LAST(&way)), &suspects->lines);
        suspects->function = VEC_LAST(&way);
        suspects->is_caller = suspects->function != change->function;
    }
}

static struct suspect_lines find_suspects(const struct bisect_answer *answer,
                                          const struct verdict *verdict)
{
    struct suspect_lines suspects = {0};
    struct str diff = buffer_str(&answer->diff);
    VEC_EACH (change, &verdict->changes)
        if (change->estimate.delta > 0 && !suspects.lines.len)
            select_for_change(&suspects, diff, &verdict->set->dict, change);
    if (!suspects.lines.len) {
        suspects.function = NO_ID;
        patch_select(diff, STR(""), &suspects.lines);
    }
    suspects.left_out = suspects.lines.len - MIN(suspects.lines.len, (size_t)MAX_LINES_SHOWN);
    suspects.lines.len -= suspects.left_out;
    return suspects;
}

// Words.

static void add_commit(const struct prose *prose, const struct described_commit *commit)
{
    buffer_printf(prose->out, "%.*s ", SHORT_HASH, commit->id.hex);
    prose_quote(prose, str_of(commit->subject));
}

static void add_headline(const struct prose *prose, const struct bisect_answer *answer)
{
    size_t count = answer->candidates.len;
    if (answer->status == BISECT_FOUND) {
        buffer_add_text(prose->out, "The first bad commit is ");
        add_commit(prose, answer->candidates.items);
    } else if (answer->status == BISECT_HIDDEN) {
        buffer_printf(prose->out, "Commits that can't be tested hide the answer; it is one of %zu",
                      count);
    } else if (answer->status == BISECT_UNCONFIRMED) {
        buffer_printf(prose->out,
                      "No commit is clearly worse than its parent; the change is among %zu", count);
    } else {
        buffer_printf(
            prose->out, "%.*s is not clearly worse than %.*s%s, so there is nothing to search for",
            SHORT_HASH, answer->ends[SIDE_NEW].hex, SHORT_HASH, answer->ends[SIDE_BASE].hex,
            prose->verdict->gate ? " by more than the limit" : "");
    }
}

static void add_candidates(const struct prose *prose, const struct bisect_answer *answer)
{
    const char *bullet = prose->is_markdown ? "- " : "  ";
    size_t count = answer->status == BISECT_FOUND ? 0 : answer->candidates.len;
    for (size_t i = 0; i < MIN(count, (size_t)MAX_CANDIDATES_SHOWN); i++) {
        buffer_add_text(prose->out, bullet);
        add_commit(prose, &answer->candidates.items[i]);
        buffer_add_char(prose->out, '\n');
    }
    if (count > MAX_CANDIDATES_SHOWN)
        buffer_printf(prose->out, "%sand %zu more, which %s lists\n", bullet,
                      count - MAX_CANDIDATES_SHOWN, setting_name(SETTING_JSON));
    buffer_add_text(prose->out, count ? "\n" : "");
}

static void add_shares(const struct prose *prose, const struct bisect_answer *answer)
{
    if (answer->explained >= 1)
        return;
    buffer_printf(prose->out, "That explains about %.0f%% of the change. The rest is %s\n",
                  100 * answer->explained,
                  answer->rests.len ? "in these commits:" : "spread over other commits.");
    VEC_EACH (rest, &answer->rests)
        buffer_printf(prose->out, "%sabout %.0f%% in %.*s..%.*s\n",
                      prose->is_markdown ? "- " : "  ", 100 * rest->share, SHORT_HASH,
                      rest->good.hex, SHORT_HASH, rest->bad.hex);
    buffer_add_char(prose->out, '\n');
}

static void add_introduction(const struct prose *prose, const struct bisect_answer *answer)
{
    buffer_add_text(prose->out, "\n\n");
    add_candidates(prose, answer);
    add_shares(prose, answer);
    if (answer->status != BISECT_NOT_WORSE)
        buffer_printf(prose->out, "Below, base is %.*s and new is %.*s.\n\n", SHORT_HASH,
                      answer->commits[SIDE_BASE].hex, SHORT_HASH, answer->commits[SIDE_NEW].hex);
}

static void add_line(struct str text, const char *indent, bool has_colour, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer plain = {0};
    for (size_t i = 0; i < text.len; i++) {
        // A line is cut only between characters.
        if (i >= WIDEST_LINE && (text.ptr[i] & 0xc0) != 0x80) {
            buffer_add_text(&plain, "…");
            break;
        }
        buffer_add(&plain, text.ptr[i] == '\t' ? STR("    ") : (struct str){text.ptr + i, 1});
    }
    enum text_style style = text.ptr[0] == '+' ? STYLE_GOOD : STYLE_BAD;
    buffer_add_text(out, indent);
    styled_print(out, str_trim_end(buffer_str(&plain)), text.ptr[0] == ' ' ? STYLE_PLAIN : style,
                 has_colour);
    buffer_add_char(out, '\n');
}

// In Markdown the lines are an indented block, which nothing in them can end.
static void add_suspects(const struct prose *prose, const struct bisect_answer *answer,
                         bool has_colour)
{
    CLEANUP(suspect_lines_deinit)
    struct suspect_lines suspects = find_suspects(answer, prose->verdict);
    struct buffer *out = prose->out;
    if (!suspects.lines.len)
        return;
    buffer_add_text(out, "\nWhat the commit changed");
    if (suspects.function != NO_ID) {
        buffer_add_text(out, " in ");
        prose_function(prose, suspects.function);
        buffer_add_text(out, suspects.is_caller ? ", which leads to the cause" : "");
    }
    buffer_add_text(out, prose->is_markdown ? ":\n\n" : "\n");
    const char *indent = prose->is_markdown ? "    " : "  ";
    VEC_EACH (line, &suspects.lines) {
        if (line->follows_gap) {
            AUTO_FREE char *place = memory_printf("%.*s:%zu", STR_ARGS(line->file), line->number);
            buffer_add_text(out, indent);
            styled_print(out, str_of(place), STYLE_BOLD, has_colour);
            buffer_add_char(out, '\n');
        }
        add_line(line->text, indent, has_colour, out);
    }
    if (suspects.left_out)
        buffer_printf(out, "%s… 'git diff %.*s %.*s' has the rest\n", indent, SHORT_HASH,
                      answer->commits[SIDE_BASE].hex, SHORT_HASH, answer->commits[SIDE_NEW].hex);
}

void culprit_print_text(const struct bisect_answer *answer, const struct verdict *verdict,
                        bool has_colour, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer headline = {0};
    add_headline(&(struct prose){verdict, &headline}, answer);
    styled_print(out, buffer_str(&headline), STYLE_BOLD, has_colour);
    add_introduction(&(struct prose){verdict, out}, answer);
    verdict_print_text(verdict, has_colour, out);
    add_suspects(&(struct prose){verdict, out}, answer, has_colour);
}

void culprit_print_markdown(const struct bisect_answer *answer, const struct verdict *verdict,
                            struct buffer *out)
{
    struct prose prose = {verdict, out, .is_markdown = true};
    buffer_add_text(out, "## ");
    add_headline(&prose, answer);
    add_introduction(&prose, answer);
    verdict_print_markdown(verdict, out);
    add_suspects(&prose, answer, false);
}

// JSON.

static void put_text_or_null(struct json_writer *json, const char *key, const char *text)
{
    if (text)
        json_put_text(json, key, text);
    else
        json_put_null(json, key);
}

static void put_suspects(struct json_writer *json, const struct bisect_answer *answer,
                         const struct verdict *verdict)
{
    CLEANUP(suspect_lines_deinit) struct suspect_lines suspects = find_suspects(answer, verdict);
    json_begin_object(json, "diff");
    put_text_or_null(json, "function",
                     suspects.function == NO_ID
                         ? NULL
                         : stack_dict_name(&verdict->set->dict, suspects.function).ptr);
    json_begin_array(json, "lines");
    VEC_EACH (line, &suspects.lines) {
        json_begin_object(json, NULL);
        json_put_str(json, "file", line->file);
        json_put_integer(json, "line", (int64_t)line->number);
        json_put_str(json, "text", line->text);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_shares(struct json_writer *json, const struct bisect_answer *answer)
{
    bool has_step = answer->status == BISECT_FOUND || answer->status == BISECT_HIDDEN;
    json_put_float(json, "explained", has_step ? answer->explained : NAN);
    json_begin_array(json, "rest");
    VEC_EACH (rest, &answer->rests) {
        json_begin_object(json, NULL);
        json_put_text(json, "good", rest->good.hex);
        json_put_text(json, "bad", rest->bad.hex);
        json_put_float(json, "share", rest->share);
        json_end_object(json);
    }
    json_end_array(json);
}

void culprit_print_json(const struct bisect_answer *answer, const struct verdict *verdict,
                        struct buffer *out)
{
    static const char *const results[] = {[BISECT_NOT_WORSE] = "not_worse",
                                          [BISECT_FOUND] = "found",
                                          [BISECT_HIDDEN] = "hidden",
                                          [BISECT_UNCONFIRMED] = "unconfirmed"};
    const struct described_commit *found =
        answer->status == BISECT_FOUND ? answer->candidates.items : NULL;
    struct json_writer json = {out};
    json_begin_object(&json, NULL);
    json_put_text(&json, "result", results[answer->status]);
    put_text_or_null(&json, "commit", found ? found->id.hex : NULL);
    put_text_or_null(&json, "subject", found ? found->subject : NULL);
    json_put_text(&json, "last_good", answer->commits[SIDE_BASE].hex);
    json_begin_array(&json, "candidates");
    VEC_EACH (candidate, &answer->candidates)
        json_put_text(&json, NULL, candidate->id.hex);
    json_end_array(&json);
    json_begin_array(&json, "skipped");
    VEC_EACH (commit, &answer->skipped)
        json_put_text(&json, NULL, commit->hex);
    json_end_array(&json);
    put_shares(&json, answer);
    put_suspects(&json, answer, verdict);
    json_put_integer(&json, "runs", (int64_t)answer->run_count);
    json_begin_object(&json, "comparison");
    verdict_put_json(verdict, &json);
    json_end_object(&json);
    json_end_object(&json);
}
