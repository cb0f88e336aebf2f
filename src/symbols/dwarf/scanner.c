// The forms of attributes are those of DWARF 5, section 7.5.6, with GNU's additions.
#include "symbols/dwarf/scanner.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/memory.h"

enum { SHAPE_SLOTS = 512, MAX_ATTRIBUTES = 255, MAX_STEPS = 24, VARIES = -1 };

// Passes some bytes, and then an attribute that has to be read.
struct step {
    uint16_t skipped;
    uint16_t form : 15, is_sibling : 1;
};

// What an abbreviation says of its entries.
struct entry_shape {
    const Dwarf_CU *unit;
    uint64_t code;
    int tag;
    bool has_children, has_addresses;
    uint16_t step_count, last_skipped;
    struct step steps[MAX_STEPS];
};

struct unit_layout {
    Dwarf_CU *unit;
    Dwarf_Half version;
    uint8_t address_size, offset_size;
};

static int size_of_form(const struct unit_layout *layout, unsigned form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_flag:
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return layout->address_size;
    case DW_FORM_ref_addr:
        return layout->version == 2 ? layout->address_size : layout->offset_size;
    case DW_FORM_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return layout->offset_size;
    default:
        return VARIES;
    }
}

// Passes an attribute. Returns its value if it is a reference within the unit, and otherwise 0.
static uint64_t take_attribute(const struct unit_layout *layout, struct cursor *in, uint64_t form)
{
    if (form == DW_FORM_indirect)
        form = cursor_varint(in);
    switch (form) {
    case DW_FORM_ref4:
        return cursor_u32le(in);
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref8:
        return cursor_little_endian(in, (size_t)size_of_form(layout, (unsigned)form));
    case DW_FORM_ref_udata:
        return cursor_varint(in);
    case DW_FORM_sdata:
    case DW_FORM_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        while (cursor_u8(in) & 0x80)
            continue;
        break;
    case DW_FORM_string:
        while (cursor_u8(in))
            continue;
        break;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        cursor_take(in, cursor_varint(in));
        break;
    case DW_FORM_block1:
        cursor_take(in, cursor_u8(in));
        break;
    case DW_FORM_block2:
        cursor_take(in, cursor_u16le(in));
        break;
    case DW_FORM_block4:
        cursor_take(in, cursor_u32le(in));
        break;
    default: // the size of an unknown form is more than there is
        cursor_take(in, (uint64_t)size_of_form(layout, (unsigned)form));
    }
    return 0;
}

static bool shape_read(struct entry_shape *shape, const struct unit_layout *layout, Dwarf_Die *die)
{
    *shape = (struct entry_shape){.tag = dwarf_tag(die)};
    if (shape->tag == DW_TAG_invalid)
        return false;
    shape->has_children = dwarf_abbrevhaschildren(die->abbrev) > 0;
    unsigned name, form;
    for (size_t i = 0; !dwarf_getabbrevattr(die->abbrev, i, &name, &form, NULL); i++) {
        if (i == MAX_ATTRIBUTES || shape->step_count == MAX_STEPS || form > INT16_MAX)
            return false;
        shape->has_addresses |= name == DW_AT_high_pc || name == DW_AT_ranges;
        int size = name == DW_AT_sibling ? VARIES : size_of_form(layout, form);
        if (size == VARIES)
            shape->steps[shape->step_count++] =
                (struct step){shape->last_skipped, form & INT16_MAX, name == DW_AT_sibling};
        shape->last_skipped = size == VARIES ? 0 : (uint16_t)(shape->last_skipped + size);
    }
    return true;
}

// Returns NULL if the entry's code is of no usable abbreviation.
static const struct entry_shape *shape_of(struct scanner *scanner, const struct unit_layout *layout,
                                          const uint8_t *entry, uint64_t code)
{
    struct entry_shape *shape = &scanner->shapes[code % SHAPE_SLOTS];
    if (LIKELY(shape->unit == layout->unit && shape->code == code))
        return shape;
    if (!shape_read(shape, layout, &(Dwarf_Die){(void *)entry, layout->unit}))
        return NULL;
    shape->unit = layout->unit;
    shape->code = code;
    return shape;
}

// Passes an entry's attributes, and returns the offset of its next sibling, or 0 if it gives none.
static uint64_t take_attributes(const struct unit_layout *layout, const struct entry_shape *shape,
                                struct cursor *in)
{
    uint64_t sibling = 0;
    for (const struct step *step = shape->steps; step < shape->steps + shape->step_count; step++) {
        cursor_take(in, step->skipped);
        uint64_t value = take_attribute(layout, in, step->form);
        if (step->is_sibling)
            sibling = value;
    }
    cursor_take(in, shape->last_skipped);
    return sibling;
}

// Gives a cursor over the whole of the entry's unit, which stands at the entry.
static bool open_unit(Dwarf_Die *die, struct unit_layout *layout, struct cursor *in)
{
    Dwarf *dwarf = dwarf_cu_getdwarf(die->cu);
    Dwarf_Off inside = dwarf_cuoffset(die), start = dwarf_dieoffset(die) - inside, end;
    Dwarf_Die last;
    layout->unit = die->cu;
    if (dwarf_next_unit(dwarf, start, &end, NULL, &layout->version, NULL, &layout->address_size,
                        &layout->offset_size, NULL, NULL) ||
        end <= start || !dwarf_offdie(dwarf, end - 1, &last) || last.cu != die->cu)
        return false;
    *in = cursor_of(str_between((const char *)die->addr - inside, (const char *)last.addr + 1));
    return cursor_take(in, inside);
}

size_t scanner_find(struct scanner *scanner, Dwarf_Die *root, struct scan scan, die_list *found)
{
    found->len = 0;
    struct unit_layout layout;
    struct cursor in;
    if (!open_unit(root, &layout, &in))
        return 0;
    if (!scanner->shapes)
        scanner->shapes = NEW(struct entry_shape, SHAPE_SLOTS);
    // Of the entries around this place, `entered` are searched and the inner `passed` are not.
    size_t entered = 0, passed = 0;
    do {
        const uint8_t *entry = in.at;
        uint64_t code = cursor_varint(&in);
        if (!code) {
            if (passed)
                passed--;
            else if (entered)
                entered--;
            continue;
        }
        const struct entry_shape *shape = shape_of(scanner, &layout, entry, code);
        if (!shape)
            break;
        uint64_t sibling = take_attributes(&layout, shape, &in);
        if (entered && !passed && shape->tag == scan.wanted_tag && shape->has_addresses)
            VEC_PUSH(found, {(void *)entry, layout.unit});
        if (!shape->has_children)
            continue;
        if (!entered || (!passed && scan.enters(shape->tag)))
            entered++;
        else if (sibling > cursor_offset(&in))
            cursor_take(&in, sibling - cursor_offset(&in));
        else
            passed++;
    } while (entered && cursor_left(&in));
    return (size_t)(in.at - (const uint8_t *)root->addr);
}

void scanner_deinit(struct scanner *scanner)
{
    free(scanner->shapes);
}
