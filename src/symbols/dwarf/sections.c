#include "symbols/dwarf/sections.h"

static struct str section_kind(const char *name)
{
    struct str rest = str_of(name);
    if (str_starts_with(rest, ".debug_"))
        return str_skip(rest, strlen(".debug_"));
    return str_starts_with(rest, ".zdebug_") ? str_skip(rest, strlen(".zdebug_")) : STR("");
}

static bool is_section_needed(struct str kind, bool with_lines)
{
    static const char *const needed[] = {"info", "abbrev", "str",      "str_offsets", "line_str",
                                         "addr", "ranges", "rnglists", "frame",       "aranges"};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (str_is(kind, needed[i]))
            return true;
    return with_lines && str_is(kind, "line");
}

struct str sections_whole_strings(struct str strings)
{
    while (strings.len && strings.ptr[strings.len - 1])
        strings.len--;
    return strings;
}

// libdw decompresses every debug section that it sees, so those that aren't needed are hidden from
// it.
Dwarf *sections_open(struct elf_file *file, bool with_lines)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            continue;
        const char *name = elf_file_section_name(file, &header);
        struct str kind = section_kind(name);
        if (!kind.len)
            continue;
        if (!is_section_needed(kind, with_lines) || !elf_file_decompress(file, section)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        } else if (!strcmp(name, ".debug_str") || !strcmp(name, ".debug_line_str")) {
            elf_section_set_bytes(section, sections_whole_strings(elf_section_bytes(section)));
        }
    }
    return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

struct str sections_find(const struct elf_file *file, const char *kind)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            str_is(section_kind(elf_file_section_name(file, &header)), kind))
            return elf_section_bytes(section);
    return STR("");
}
