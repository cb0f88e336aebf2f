#include "formats/perf_script/frame.h"

#include "base/compiler.h"
#include "base/number.h"

static bool drop_suffix(struct str *text, const char *suffix)
{
    bool is_there = str_ends_with(*text, suffix);
    if (is_there)
        *text = str_drop_last(*text, strlen(suffix));
    return is_there;
}

static struct str without_offset(struct str text)
{
    struct str rest = text;
    while (rest.len && char_is_hex(rest.ptr[rest.len - 1]))
        rest.len--;
    return rest.len < text.len && drop_suffix(&rest, "+0x") ? rest : text;
}

static bool starts_module(const char *at, const char *end)
{
    return end - at > 2 && at[0] == ' ' && at[1] == '(' && (at[2] == '/' || at[2] == '[');
}

// Returns the dictionary before the parenthesis that opens the module, or NULL. `text` starts with
// a space. Both the symbol and the path may hold parentheses of their own.
static const char *find_module(struct str text)
{
    size_t depth = 0;
    for (size_t i = text.len; i-- > 1 && str_ends_with(text, ")");) {
        depth += text.ptr[i] == ')';
        if (text.ptr[i] == '(' && !--depth) {
            if (text.ptr[i - 1] == ' ')
                return text.ptr + i - 1;
            break;
        }
    }
    // The path's parentheses don't pair up, or the line was cut.
    for (size_t i = text.len; i--;)
        if (starts_module(text.ptr + i, str_end(text)))
            return text.ptr + i;
    return NULL;
}

bool frame_line_parse(struct str line, struct frame_line *frame)
{
    *frame = (struct frame_line){0};
    if (!number_parse_hex(str_take_word(&line), &frame->address) ||
        (line.len && !char_is_space(line.ptr[0])))
        return false;

    frame->is_inlined = drop_suffix(&line, " (inlined)");
    const char *module = find_module(line);
    if (module && (!frame->is_inlined || starts_module(module, str_end(line)))) {
        frame->module = str_between(module + strlen(" ("), str_end(line));
        frame->has_module_field = drop_suffix(&frame->module, ")");
        frame->module = without_offset(frame->module);
        drop_suffix(&frame->module, " (deleted)");
        line = str_between(line.ptr, module);
    }
    frame->has_module_field |= frame->is_inlined;
    line = str_trim(line);
    frame->symbol = without_offset(line);
    struct str offset = str_skip(line, MIN(frame->symbol.len + strlen("+0x"), line.len));
    if (!number_parse_hex(offset, &frame->symbol_offset))
        frame->symbol_offset = UINT64_MAX;
    if (str_is(frame->symbol, "[unknown]"))
        frame->symbol.len = 0;
    if (str_is(frame->module, "[unknown]"))
        frame->module.len = 0;
    return true;
}

struct str frame_line_without_details(struct str text)
{
    static const char *const details[] = {" ABI:", " ilen: ", " insn: ", " IPC: ", "  "};
    for (const char *at = text.ptr; (at = str_find_char(str_between(at, str_end(text)), ' '));
         at++) {
        if (!starts_module(at, str_end(text)))
            continue;
        size_t depth = 0;
        for (at++; at < str_end(text); at++) {
            depth += *at == '(';
            if (*at == ')' && !--depth)
                return str_between(text.ptr, at + 1);
        }
        return text;
    }
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        const char *detail = str_find(text, details[i]);
        if (detail)
            text = str_between(text.ptr, detail);
    }
    return str_trim_end(text);
}

bool source_line_parse(struct str line, struct source_line *source)
{
    *source = (struct source_line){0};
    if (!str_starts_with(line, " "))
        return false;
    line = str_trim_start(line);
    source->is_inlined = drop_suffix(&line, " (inlined)");
    const char *discriminator = str_find(line, " (discriminator ");
    if (discriminator)
        line = str_between(line.ptr, discriminator);

    if (str_ends_with(line, "]")) { // "libc.so.6[27305]"
        const char *bracket = str_find_char(line, '[');
        source->file = bracket ? str_between(line.ptr, bracket) : line;
        const char *last_bracket = str_find_last_char(line, '[');
        return last_bracket && last_bracket > line.ptr && last_bracket[-1] != ' ';
    }
    const char *colon = str_find_last_char(line, ':');
    if (!colon || str_starts_with(line, "ABI:"))
        return false;
    struct str number = str_between(colon + 1, str_end(line));
    int64_t value = 0;
    if (!str_is(number, "?") &&
        (!number_parse_int(number, &value) || value < 0 || value > UINT32_MAX))
        return false;
    source->file = str_between(line.ptr, colon);
    source->line = (uint32_t)value;
    return true;
}
