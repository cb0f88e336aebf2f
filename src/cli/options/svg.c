#include "cli/options/svg.h"

#include <errno.h>
#include <strings.h>
#include <time.h>

#include "base/hash.h"
#include "base/number.h"
#include "io/input.h"
#include "io/output.h"
#include "text/pattern.h"

#define PALETTE_MAP_PATH "palette.map"

static struct error *parse_between(const char *text, double min, double max, double *number)
{
    if (!number_parse_float(str_of(text), number) || *number < min || *number > max)
        return error_new("'%s' is not a number from %.10g to %.10g", text, min, max);
    return NULL;
}

static struct error *set_width(const struct option_spec *spec, void *field, const char *text)
{
    return option_parse_unsigned(text, 3 * SVG_MARGIN, 1000000, field);
}

static struct error *set_row_height(const struct option_spec *spec, void *field, const char *text)
{
    return option_parse_unsigned(text, 2, 1000, field);
}

static struct error *set_font_size(const struct option_spec *spec, void *field, const char *text)
{
    return parse_between(text, 1, 200, field);
}

static struct error *set_font_width(const struct option_spec *spec, void *field, const char *text)
{
    return parse_between(text, 0.01, 10, field);
}

static struct error *set_min_width(const struct option_spec *spec, void *field, const char *text)
{
    struct min_width *width = field;
    struct str number = str_of(text);
    width->is_percent = str_ends_with(number, "%");
    if (width->is_percent)
        number = str_drop_last(number, 1);
    if (!number_parse_float(number, &width->amount) || width->amount < 0)
        return error_new("'%s' is not pixels such as 0.5, or a share such as 1%%", text);
    return NULL;
}

// Scripts pass an empty text to mean flamegraph.pl's default.
static struct error *set_optional_text(const struct option_spec *spec, void *field,
                                       const char *text)
{
    *(const char **)field = text[0] ? text : NULL;
    return NULL;
}

static struct error *set_background(const struct option_spec *spec, void *field, const char *text)
{
    struct colour top, bottom;
    if (text[0] && !svg_background(text, &top, &bottom))
        return error_new("'%s' is not yellow, blue, green, grey or #rrggbb", text);
    return set_optional_text(spec, field, text);
}

// The SVG is written in ASCII for any encoding but UTF-8, so it must be one that contains ASCII.
static struct error *set_encoding(const struct option_spec *spec, void *field, const char *text)
{
    if (!strcasecmp(text, "utf8"))
        text = "UTF-8";
    struct pattern *known = NULL;
    TRY(pattern_new(STR("(?i)^(|utf-8|(us-)?ascii|latin1|iso-8859-([1-9]|1[013-6])|koi8-r|"
                        "windows-125[0-8])\\z"),
                    &known));
    bool is_known = false;
    struct error *err = pattern_match(known, str_of(text), &is_known);
    pattern_free(known);
    TRY(err);
    if (!is_known)
        return error_new("'%s' is not UTF-8, US-ASCII, ISO-8859-N, windows-125N or KOI8-R", text);
    return set_optional_text(spec, field, text);
}

static struct error *set_name_attributes(const struct option_spec *spec, void *field,
                                         const char *path)
{
    CLEANUP(input_close) struct input input = {0};
    struct str text;
    TRY(error_at(path, input_open_path(&input, path, &default_context)));
    TRY(error_at(path, input_read_all(&input, &text)));
    return error_at(path, name_attributes_read(field, text));
}

static struct error *set_random(const struct option_spec *spec, void *field, const char *text)
{
    struct palette *palette = field;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    palette->random_state = hash_pair((uint32_t)now.tv_sec, (uint32_t)now.tv_nsec);
    return option_set_flag(spec, &palette->is_random, text);
}

#define FIELD(member) offsetof(struct svg_options, member)

static const struct option_spec svg_specs[] = {
    {"title", "TEXT", set_optional_text, FIELD(style.title), "the heading"},
    {"subtitle", "TEXT", set_optional_text, FIELD(style.subtitle), "a second heading"},
    {"width", "PIXELS", set_width, FIELD(style.width), "of the picture (default 1200)"},
    {"height", "PIXELS", set_row_height, FIELD(style.row_height), "of each row (default 16)"},
    {"minwidth", "PIXELS|N%", set_min_width, FIELD(style.min_width),
     "leave out narrower boxes (default 0.1)"},
    {"inverted", NULL, option_set_flag, FIELD(style.is_inverted),
     "put the root at the top: an icicle graph"},
    {"colors", "PALETTE", option_set_word, FIELD(palette.kind),
     "hot (default), mem, io, wakeup, chain, java, js, perl, julia, red, green, blue, aqua, "
     "yellow, purple or orange",
     .alias = "color", .words = palette_words},
    {"bgcolors", "COLOR", set_background, FIELD(style.background),
     "the background: yellow, blue, green, grey or #rrggbb", .alias = "bgcolor"},
    {"hash", NULL, option_set_flag, FIELD(palette.by_name), "give similar names similar colours"},
    {"random", NULL, set_random, FIELD(palette), "choose colours at random"},
    {"cp", NULL, option_set_flag, FIELD(palette.remembers),
     "keep each name's colour in ./" PALETTE_MAP_PATH},
    {"negate", NULL, option_set_flag, FIELD(is_negated), "swap the signs and colours of changes"},
    {"fonttype", "FONT", option_set_text, FIELD(style.font), "the font (default Verdana)"},
    {"fontsize", "PIXELS", set_font_size, FIELD(style.font_size), "of labels (default 12)"},
    {"fontwidth", "RATIO", set_font_width, FIELD(style.font_width),
     "a character's width over the font size (default 0.59)"},
    {"countname", "TEXT", option_set_text, FIELD(style.count_name),
     "what values are called (default: the input's unit)"},
    {"factor", "N", option_set_float, FIELD(style.factor), "multiply the values that are shown"},
    {"total", "VALUE", option_set_float, FIELD(total),
     "what takes the whole width, to draw several graphs on one scale"},
    {"nametype", "TEXT", option_set_text, FIELD(style.name_type),
     "starts the status line (default Function:)"},
    {"nameattr", "FILE", set_name_attributes, FIELD(style.attributes),
     "links, tooltips and attributes for boxes, by name"},
    {"notes", "TEXT", set_optional_text, FIELD(style.notes), "a comment in the SVG's source"},
    {"encoding", "NAME", set_encoding, FIELD(style.encoding), "of the SVG (default UTF-8)"},
    {0},
};

static void svg_options_init(void *settings)
{
    struct svg_options *options = settings;
    svg_style_init(&options->style);
}

static void svg_options_deinit(void *settings)
{
    struct svg_options *options = settings;
    svg_style_deinit(&options->style);
    palette_deinit(&options->palette);
}

const struct option_group svg_option_group = {
    "Drawing, as in flamegraph.pl",
    svg_specs,
    svg_options_init,
    svg_options_deinit,
};

double svg_options_full_value(const struct svg_options *options, double sum,
                              struct warnings *warnings)
{
    if (options->total > 0 && options->total < sum)
        warnings_add(warnings, WARNING_NOTE,
                     "--total %.15g is ignored, since the profile's own total is %.15g",
                     options->total, sum);
    return fmax(options->total, sum);
}

struct error *svg_options_load_palette(struct svg_options *options)
{
    if (!options->palette.remembers)
        return NULL;
    CLEANUP(input_close) struct input input = {0};
    struct error *err = input_open_path(&input, PALETTE_MAP_PATH, &default_context);
    if (err && err->code == ENOENT) {
        error_free(err);
        return NULL;
    }
    struct str text;
    TRY(error_at(PALETTE_MAP_PATH, err));
    TRY(error_at(PALETTE_MAP_PATH, input_read_all(&input, &text)));
    return error_at(PALETTE_MAP_PATH, palette_read_map(&options->palette, text));
}

struct error *svg_options_save_palette(const struct svg_options *options)
{
    if (!options->palette.remembers)
        return NULL;
    CLEANUP(output_discard) struct output output = {0};
    TRY(output_open(&output, PALETTE_MAP_PATH));
    palette_print_map(&options->palette, &output.buffer);
    return output_commit(&output);
}
