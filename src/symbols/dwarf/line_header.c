#include "symbols/dwarf/line_header.h"

#include <dwarf.h>

#include "base/cursor.h"

enum { MD5_SIZE = 16, FIELDS_BEFORE_OPCODES = 5 };

static struct str take_field(struct cursor *in, uint64_t form, size_t offset_size)
{
    switch (form) {
    case DW_FORM_string:
        while (cursor_u8(in))
            ;
        return STR("");
    case DW_FORM_udata:
        cursor_varint(in);
        return STR("");
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        return cursor_str(in, offset_size);
    case DW_FORM_data1:
        return cursor_str(in, 1);
    case DW_FORM_data2:
        return cursor_str(in, 2);
    case DW_FORM_data16:
        return cursor_str(in, MD5_SIZE);
    default:
        in->failed = true;
        return STR("");
    }
}

// Passes a list of folders or files, and returns the digest in its entry `wanted`.
static struct str take_list(struct cursor *in, size_t offset_size, uint64_t wanted)
{
    unsigned field_count = cursor_u8(in);
    struct cursor formats = *in;
    for (unsigned i = 0; i < 2 * field_count; i++)
        cursor_varint(in);
    uint64_t count = cursor_varint(in);
    for (uint64_t entry = 0; field_count && entry < count && !in->failed; entry++) {
        struct cursor format = formats;
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t content = cursor_varint(&format);
            struct str field = take_field(in, cursor_varint(&format), offset_size);
            if (entry == wanted && content == DW_LNCT_MD5 && field.len == MD5_SIZE)
                return field;
        }
    }
    return STR("");
}

struct str line_header_digest(struct str table, size_t file)
{
    struct cursor in = cursor_of(table);
    size_t offset_size = cursor_u32le(&in) == UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
    cursor_take(&in, offset_size == sizeof(uint64_t) ? offset_size : 0);
    if (cursor_u16le(&in) != 5)
        return STR("");
    cursor_take(&in, 2); // the sizes of addresses and segments
    struct cursor header = cursor_part(&in, cursor_little_endian(&in, offset_size));
    cursor_take(&header, FIELDS_BEFORE_OPCODES);
    cursor_take(&header, cursor_u8(&header) - UINT64_C(1));
    take_list(&header, offset_size, UINT64_MAX);
    struct str digest = take_list(&header, offset_size, file);
    // Assemblers write zeros for a file that has none, if others in the table have one.
    static const char zeros[MD5_SIZE];
    return str_equal(digest, (struct str){zeros, sizeof zeros}) ? STR("") : digest;
}
