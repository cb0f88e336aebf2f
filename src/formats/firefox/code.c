// Converts the stacks, frames and libraries of a Firefox profile, each when a sample first needs
// it.
//
// A Gecko frame describes its function in one string, which has to be parsed. A frame that is only
// an address is looked up in its binary, if that can be found.

#include <ctype.h>
#include <stdint.h>

#include "base/number.h"
#include "base/str.h"
#include "formats/common/export.h"
#include "formats/common/lines.h"
#include "formats/firefox/firefox.h"

struct location_text {
    struct str function, file, library;
    uint32_t line; // of native code where it ran, and of JavaScript where its function starts
};

// Takes `sign` and the digits after it off the end of `text`.
static bool take_last_number(struct str *text, char sign, uint32_t *number)
{
    size_t start = text->len;
    while (start && char_is_digit(text->ptr[start - 1]))
        start--;
    int64_t integer;
    if (!start || text->ptr[start - 1] != sign ||
        !number_parse_int(str_skip(*text, start), &integer) || integer > UINT32_MAX)
        return false;
    *number = (uint32_t)integer;
    *text = str_first(*text, start - 1);
    return true;
}

static bool parse_native(struct str text, struct location_text *parsed)
{
    const char *mark = text_find_last(text, " (in ");
    if (!mark)
        return false;
    struct str rest = str_between(mark + strlen(" (in "), str_end(text));
    if (!str_find_char(rest, ')'))
        return false;
    *parsed = (struct location_text){str_between(text.ptr, mark)};
    parsed->library = str_take_until(&rest, ')');
    if (str_starts_with(rest, " (") && str_ends_with(rest, ")")) {
        parsed->file = str_skip(str_drop_last(rest, 1), 2);
        take_last_number(&parsed->file, ':', &parsed->line);
        return true;
    }
    return !rest.len || str_starts_with(rest, " + ");
}

static bool parse_script(struct str text, struct location_text *parsed)
{
    *parsed = (struct location_text){STR("")};
    uint32_t source;
    struct str shorter = str_drop_last(text, str_ends_with(text, "]"));
    if (shorter.len < text.len && take_last_number(&shorter, '[', &source))
        text = shorter;
    const char *mark = text_find_last(text, " (");
    if (mark && str_ends_with(text, ")")) {
        parsed->function = str_between(text.ptr, mark);
        text = str_between(mark + strlen(" ("), str_end(text) - 1);
    }
    if (!take_last_number(&text, ':', &parsed->line))
        return false;
    take_last_number(&text, ':', &parsed->line);      // that was the column
    const char *arrow = text_find_last(text, " -> "); // scripts that load one another
    parsed->file = arrow ? str_between(arrow + strlen(" -> "), str_end(text)) : text;
    return parsed->file.len || parsed->function.len;
}

// Takes "f (in lib)", with " + 12" or " (file:3)" after it; "f (url:3:7)[source]" and "url:3:7",
// with or without the last two parts; and anything else as a label.
static struct location_text location_text_parse(struct str text)
{
    struct location_text parsed;
    if (parse_native(text, &parsed) || parse_script(text, &parsed))
        return parsed;
    return (struct location_text){text};
}

void lib_finder_init(struct lib_finder *finder, const struct firefox_file *file,
                     struct profile *profile, const struct symbol_options *options)
{
    *finder = (struct lib_finder){.file = file};
    module_cache_init(&finder->module_cache, profile, options);
    finder->module_cache.is_foreign = true;
}

void lib_finder_deinit(struct lib_finder *finder)
{
    module_cache_deinit(&finder->module_cache);
    buffer_deinit(&finder->text);
    VEC_FREE(&finder->modules);
    VEC_FREE(&finder->flags);
}

static uint32_t add_module(struct lib_finder *finder, const struct firefox_lib *lib)
{
    struct profile *profile = finder->module_cache.profile;
    struct str name = firefox_text(finder->file, lib->name);
    struct str code_id = firefox_text(finder->file, lib->code_id);
    // A kernel module has the path of its file, but is known by its name in brackets.
    struct str path =
        !lib->path || str_starts_with(name, "[") ? name : firefox_text(finder->file, lib->path);
    finder->text.len = 0;
    for (size_t i = 0; i < code_id.len; i++)
        buffer_add_char(&finder->text, (char)tolower((unsigned char)code_id.ptr[i]));
    struct module module = {profile_intern(profile, path)};
    module.build_id = profile_intern(profile, buffer_str(&finder->text));
    return profile_add_module(profile, module);
}

static uint32_t lib_finder_module(struct lib_finder *finder, const struct firefox_lib *lib)
{
    VEC_RESIZE(&finder->modules, finder->file->lib_count, 0xff);
    uint32_t *module = &finder->modules.items[lib->number];
    if (*module == NO_ID)
        *module = add_module(finder, lib);
    return *module;
}

// As module_path_flags, without reading the path each time.
static uint32_t lib_finder_flags(struct lib_finder *finder, uint32_t module)
{
    const struct profile *profile = finder->module_cache.profile;
    VEC_RESIZE(&finder->flags, profile->code.modules.len, 0xff);
    uint32_t *flags = &finder->flags.items[module];
    if (*flags == NO_ID)
        *flags = module_path_flags(profile_module_path(profile, module));
    return *flags;
}

// Breakpad's id is the build id's first 16 bytes, padded with zeros and printed as a GUID is: with
// the first three fields reversed.
static bool matches_breakpad_id(struct str build_id, struct str breakpad_id)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    if (!build_id.len || breakpad_id.len < 2 * sizeof order)
        return true; // the id can't be compared
    for (size_t i = 0; i < 2 * sizeof order; i++) {
        size_t at = 2 * (size_t)order[i / 2] + i % 2;
        if (tolower((unsigned char)breakpad_id.ptr[i]) !=
            (at < build_id.len ? build_id.ptr[at] : '0'))
            return false;
    }
    return true;
}

// Notes in the profile why there is none.
static bool find_offset(struct lib_finder *finder, const struct firefox_lib *lib, uint32_t module,
                        uint64_t address, uint64_t *offset)
{
    const struct binary *binary = module_cache_binary(&finder->module_cache, module);
    enum module_fault fault = MODULE_LACKS_NAMES;
    if (!binary)
        fault = module_cache_fault(&finder->module_cache, module);
    else if (!lib->code_id && !matches_breakpad_id(buffer_str(&binary_file(binary)->build_id),
                                                   firefox_text(finder->file, lib->breakpad_id)))
        fault = MODULE_REBUILT;
    else if (binary_offset_of_relative(binary, address, offset))
        return true;
    profile_set_module_fault(finder->module_cache.profile, module, fault);
    return false;
}

// A location that is yet to be named. Only its binary tells where in the file the address lies, so
// without that it stays unnamed for good, with `flags`.
static uint32_t lib_finder_location(struct lib_finder *finder, const struct firefox_lib *lib,
                                    uint64_t address, uint32_t flags)
{
    struct profile *profile = finder->module_cache.profile;
    uint32_t module = lib ? lib_finder_module(finder, lib) : 0;
    flags |= lib_finder_flags(finder, module);
    uint64_t offset;
    if (module && find_offset(finder, lib, module, address, &offset))
        return profile_add_address(profile, module, offset);
    struct frame unnamed = {.flags = flags | FRAME_SYMBOL};
    return profile_add_location(
        profile, (struct location){module, profile_add_frames(profile, &unnamed, 1), address});
}

// The one of `libs`, which are sorted, whose mapping holds `address`; or NULL.
static const struct firefox_lib *libs_find_mapped(const lib_list *libs, uint64_t address)
{
    size_t low = 0, high = libs->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (libs->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < libs->items[low - 1].end ? &libs->items[low - 1] : NULL;
}

// Since this version, a caller's address lies within its call, and not after it.
enum { FIRST_NUDGED_VERSION = 38 };

enum { RESOURCE_LIBRARY = 1 };

struct code_reader code_reader_of(struct lib_finder *finder, struct string_meaning *meanings,
                                  const struct firefox_process *process,
                                  const struct firefox_thread *thread)
{
    const struct code_tables *shared = &process->shared, *own = thread ? &thread->own : shared;
    return (struct code_reader){
        .finder = finder,
        .meanings = meanings,
        .meta = &process->meta,
        .tables = own->tables,
        .strings = own->strings.len ? &own->strings : &shared->strings,
        .libs = own->libs.len ? &own->libs : &shared->libs,
        .sources = &shared->tables[SOURCES],
    };
}

void code_reader_deinit(struct code_reader *reader)
{
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        VEC_FREE(&reader->stacks[role]);
        VEC_FREE(&reader->locations[role]);
    }
    VEC_FREE(&reader->chain);
}

static struct error *check_place(uint32_t place, size_t count, const char *what)
{
    if (place < count)
        return NULL;
    if (place >= NO_ID - 1)
        return error_new("the number of a %s is missing or invalid", what);
    return error_new("there is no %s %u; the table has %zu", what, place, count);
}

static size_t length_of(const struct code_reader *reader, enum code_table table,
                        enum column_name name)
{
    return data_table_column(&reader->tables[table], name)->cells.len;
}

static uint32_t place_in(const struct code_reader *reader, enum code_table table,
                         enum column_name name, uint32_t row)
{
    return data_table_place(&reader->tables[table], name, row);
}

// A line, a column, a depth or a truth value; 0 if there is none.
static uint32_t number_in(const struct code_reader *reader, enum code_table table,
                          enum column_name name, uint32_t row)
{
    uint32_t number = place_in(reader, table, name, row);
    return number < NO_ID - 1 ? number : 0;
}

// Gives one of the file's strings. A `place` of NO_ID gives the empty one.
static struct error *find_string(const struct code_reader *reader, uint32_t place, uint32_t *string)
{
    *string = 0;
    if (place == NO_ID)
        return NULL;
    TRY(check_place(place, reader->strings->len, "string"));
    *string = reader->strings->items[place];
    return NULL;
}

static uint32_t in_run(const struct code_reader *reader, uint32_t string)
{
    struct string_meaning *meaning = &reader->meanings[string];
    if (!meaning->whole) {
        struct str text = firefox_text(reader->finder->file, string);
        meaning->whole = profile_intern(reader->finder->module_cache.profile, text);
        meaning->may_be_tidied = symbol_may_be_tidied(text);
    }
    return meaning->whole;
}

static uint32_t flags_of_frame(const struct code_reader *reader, uint32_t frame)
{
    uint32_t flags = number_in(reader, FRAMES, COL_INLINE_DEPTH, frame) ? FRAME_INLINED : 0;
    if (place_in(reader, FRAMES, COL_IMPLEMENTATION, frame) != NO_ID) // null in the interpreter
        flags |= FRAME_JIT;
    uint32_t place = place_in(reader, FRAMES, COL_CATEGORY, frame);
    if (place >= reader->meta->categories.len)
        return flags;
    const struct listed_category *category = &reader->meta->categories.items[place];
    place = place_in(reader, FRAMES, COL_SUBCATEGORY, frame);
    if (place < category->subcategory_flags.len)
        flags |= category->subcategory_flags.items[place];
    return flags | category->flags;
}

static const struct string_meaning *as_gecko_location(const struct code_reader *reader,
                                                      uint32_t string)
{
    struct profile *profile = reader->finder->module_cache.profile;
    struct string_meaning *meaning = &reader->meanings[string];
    if (meaning->is_parsed)
        return meaning;
    struct location_text parsed = location_text_parse(firefox_text(reader->finder->file, string));
    meaning->is_parsed = true;
    meaning->function = profile_intern(profile, parsed.function);
    meaning->file = profile_intern(profile, parsed.file);
    meaning->module =
        profile_add_module(profile, (struct module){profile_intern(profile, parsed.library)});
    meaning->line = parsed.line;
    return meaning;
}

static struct error *add_gecko_frame(struct code_reader *reader, uint32_t place,
                                     enum frame_role role, uint32_t *id)
{
    struct profile *profile = reader->finder->module_cache.profile;
    uint32_t string;
    TRY(find_string(reader, place_in(reader, FRAMES, COL_LOCATION, place), &string));
    struct frame frame = {.flags = flags_of_frame(reader, place)};
    uint64_t address;
    if (text_parse_address(firefox_text(reader->finder->file, string), &address)) {
        address -= role == AS_CALLER && address;
        const struct firefox_lib *lib = libs_find_mapped(reader->libs, address);
        *id = lib_finder_location(reader->finder, lib,
                                  lib ? address - lib->start + lib->offset : address, frame.flags);
        return NULL;
    }
    const struct string_meaning *parsed = as_gecko_location(reader, string);
    frame.function = parsed->function;
    frame.file = parsed->file;
    if (parsed->module) {
        frame.flags |= FRAME_SYMBOL | lib_finder_flags(reader->finder, parsed->module);
        frame.line = parsed->line;
    } else if (parsed->file) {
        frame.start_line = parsed->line;
        frame.line = number_in(reader, FRAMES, COL_LINE, place);
        frame.column = number_in(reader, FRAMES, COL_COLUMN, place);
    }
    *id = profile_add_location(
        profile,
        (struct location){parsed->module, profile_add_frames(profile, &frame, 1), NO_ADDRESS});
    return NULL;
}

// Files are in a table of their own since version 58. A source map's places come first.
static struct error *find_source(const struct code_reader *reader, uint32_t place, uint32_t func,
                                 struct frame *frame)
{
    uint32_t original = place_in(reader, FRAMES, COL_ORIGINAL_LOCATION, place);
    uint32_t source = place_in(reader, FUNCS, COL_SOURCE, func);
    frame->start_line = number_in(reader, FUNCS, COL_LINE, func);
    if (original != NO_ID) {
        source = place_in(reader, SOURCE_LOCATIONS, COL_SOURCE, original);
        frame->start_line = number_in(reader, SOURCE_LOCATIONS, COL_LINE,
                                      place_in(reader, FUNCS, COL_ORIGINAL_LOCATION, func));
    }
    enum code_table table = original == NO_ID ? FRAMES : SOURCE_LOCATIONS;
    uint32_t row = original == NO_ID ? place : original;
    uint32_t file;
    TRY(find_string(reader,
                    source == NO_ID ? place_in(reader, FUNCS, COL_FILE, func)
                                    : data_table_place(reader->sources, COL_FILE, source),
                    &file));
    frame->file = in_run(reader, file);
    frame->line = file ? number_in(reader, table, COL_LINE, row) : 0;
    frame->column = file ? number_in(reader, table, COL_COLUMN, row) : 0;
    return NULL;
}

// A frame names its library itself since version 70. `*lib` is NULL if there is none.
static struct error *find_lib(const struct code_reader *reader, uint32_t frame, uint32_t resource,
                              const struct firefox_lib **lib)
{
    uint32_t place = place_in(reader, FRAMES, COL_LIB, frame);
    if (place == NO_ID)
        place = place_in(reader, RESOURCES, COL_LIB, resource);
    *lib = NULL;
    if (place == NO_ID)
        return NULL;
    TRY(check_place(place, reader->libs->len, "library"));
    *lib = &reader->libs->items[place];
    return NULL;
}

static struct error *find_module(struct code_reader *reader, const struct firefox_lib *lib,
                                 uint32_t resource, uint32_t *module)
{
    uint32_t name = 0;
    if (!lib && place_in(reader, RESOURCES, COL_TYPE, resource) == RESOURCE_LIBRARY)
        TRY(find_string(reader, place_in(reader, RESOURCES, COL_NAME, resource), &name));
    *module = lib ? lib_finder_module(reader->finder, lib)
                  : profile_add_module(reader->finder->module_cache.profile,
                                       (struct module){in_run(reader, name)});
    return NULL;
}

static struct error *add_processed_frame(struct code_reader *reader, uint32_t place,
                                         enum frame_role role, uint32_t *id)
{
    struct profile *profile = reader->finder->module_cache.profile;
    uint32_t func = place_in(reader, FRAMES, COL_FUNC, place);
    TRY(check_place(func, length_of(reader, FUNCS, COL_NAME), "function"));
    uint32_t name;
    TRY(find_string(reader, place_in(reader, FUNCS, COL_NAME, func), &name));
    uint32_t resource = place_in(reader, FUNCS, COL_RESOURCE, func);
    const struct firefox_lib *lib;
    TRY(find_lib(reader, place, resource, &lib));

    struct frame frame = {.flags = flags_of_frame(reader, place)};
    uint32_t relative = place_in(reader, FRAMES, COL_ADDRESS, place);
    bool has_address = lib && relative < NO_ID - 1;
    struct location location = {.address = NO_ADDRESS};
    if (has_address)
        location.address = relative - (role == AS_CALLER && relative);
    uint64_t absolute;
    bool is_final = reader->meta->is_from_scorch;
    // It has no other name until it is symbolicated.
    if (!is_final && text_parse_address(firefox_text(reader->finder->file, name), &absolute)) {
        *id = lib_finder_location(reader->finder, has_address ? lib : NULL,
                                  has_address ? location.address : absolute, frame.flags);
        return NULL;
    }
    TRY(find_module(reader, lib, resource, &location.module));
    TRY(find_source(reader, place, func, &frame));
    frame.function = in_run(reader, name);
    if ((location.module || frame.flags & FRAME_INLINED) &&
        !number_in(reader, FUNCS, COL_IS_JS, func))
        frame.flags |= FRAME_SYMBOL | lib_finder_flags(reader->finder, location.module);
    if (is_final && reader->meanings[name].may_be_tidied)
        frame.flags &= ~(uint32_t)FRAME_SYMBOL;
    location.frames = profile_add_frames(profile, &frame, 1);
    *id = profile_add_location(profile, location);
    return NULL;
}

static struct error *find_location(struct code_reader *reader, uint32_t place, enum frame_role role,
                                   uint32_t *location)
{
    size_t gecko_count = length_of(reader, FRAMES, COL_LOCATION);
    size_t count = gecko_count ? gecko_count : length_of(reader, FRAMES, COL_FUNC);
    TRY(check_place(place, count, "frame"));
    id_list *locations = &reader->locations[role];
    if (!locations->len)
        VEC_RESIZE(locations, count, 0xff);
    if (locations->items[place] == NO_ID)
        TRY((gecko_count ? add_gecko_frame : add_processed_frame)(reader, place, role,
                                                                  &locations->items[place]));
    *location = locations->items[place];
    return NULL;
}

// Version 66 turned the parent's place into the distance to it, which is 0 for a root.
static struct error *find_parent(const struct code_reader *reader, uint32_t place, uint32_t *parent)
{
    if (length_of(reader, STACKS, COL_PREFIX_OFFSET)) {
        uint32_t distance = place_in(reader, STACKS, COL_PREFIX_OFFSET, place);
        *parent = !distance ? NO_ID : distance <= place ? place - distance : place;
    } else {
        TRY(check_place(place, length_of(reader, STACKS, COL_PREFIX), "stack"));
        *parent = place_in(reader, STACKS, COL_PREFIX, place);
    }
    if (*parent != NO_ID && *parent >= place)
        return error_new("the parent of stack %u doesn't come before it", place);
    return NULL;
}

struct error *code_reader_stack(struct code_reader *reader, uint32_t place, uint32_t *stack)
{
    *stack = EMPTY_STACK;
    if (place == NO_ID)
        return NULL;
    if (place >= reader->stacks[AS_LEAF].len) {
        size_t count = length_of(reader, STACKS, COL_FRAME);
        TRY(check_place(place, count, "stack"));
        for (size_t role = 0; role < ROLE_COUNT; role++)
            VEC_RESIZE(&reader->stacks[role], count, 0xff);
    }
    enum frame_role caller =
        reader->meta->processed_version >= FIRST_NUDGED_VERSION ? AS_LEAF : AS_CALLER;
    enum frame_role role = AS_LEAF;
    for (reader->chain.len = 0; place != NO_ID && reader->stacks[role].items[place] == NO_ID;
         role = caller) {
        VEC_PUSH(&reader->chain, place);
        TRY(find_parent(reader, place, &place));
    }
    if (place != NO_ID)
        *stack = reader->stacks[role].items[place];
    for (size_t i = reader->chain.len; i--;) {
        place = reader->chain.items[i];
        role = i ? caller : AS_LEAF;
        uint32_t location;
        TRY(find_location(reader, place_in(reader, STACKS, COL_FRAME, place), role, &location));
        *stack = stacks_push(&reader->finder->module_cache.profile->stacks, *stack, location);
        reader->stacks[role].items[place] = *stack;
    }
    return NULL;
}
