#include "formats/firefox/code.h"

#include "formats/common/lines.h"
#include "formats/firefox/location_text.h"

// Since this version, a caller's address lies within its call, and not after it.
enum { FIRST_NUDGED_VERSION = 38 };

enum { RESOURCE_LIBRARY = 1 };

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
    uint32_t *whole = &reader->meanings[string].whole;
    if (!*whole)
        *whole = profile_intern(reader->finder->module_cache.profile,
                                firefox_text(reader->finder->file, string));
    return *whole;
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
    // It has no other name until it is symbolicated.
    if (text_parse_address(firefox_text(reader->finder->file, name), &absolute)) {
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
