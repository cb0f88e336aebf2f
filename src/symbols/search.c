#include "symbols/search.h"

#include <elfutils/libdwelf.h>
#include <sys/auxv.h>

#include "base/memory.h"
#include "io/compress.h"
#include "symbols/debuginfod.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

// Candidates are tried in turn, and once one is found the rest are passed over.
struct search {
    const struct symbol_options *options;
    struct str build_id;
    const GElf_Word *checksum; // a debug link's, for files without a build id; may be NULL
    const struct elf_file *unwanted;
    struct elf_file *found;
    bool saw_other_build, skips_path;
};

static bool search_accepts(const struct search *search, const struct elf_file *file)
{
    if (search->build_id.len == STAND_IN_DIGITS && !file->build_id.len) {
        CLEANUP(buffer_deinit) struct buffer id = {0};
        elf_file_add_stand_in_id(file, &id);
        return str_equal(search->build_id, buffer_str(&id));
    }
    if (search->build_id.len)
        return build_id_matches(search->build_id, buffer_str(&file->build_id));
    return !search->checksum ||
           checksum_crc32((struct str){file->image, file->size}) == *search->checksum;
}

static void search_offer(struct search *search, struct elf_file *file)
{
    if (!file)
        return;
    bool is_unwanted = search->unwanted && search->unwanted->size == file->size;
    if (!is_unwanted && search_accepts(search, file)) {
        search->found = file;
        return;
    }
    search->saw_other_build = true;
    elf_file_free(file);
}

PRINTF_LIKE(2) static void search_try(struct search *search, const char *format, ...)
{
    if (search->found)
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *path = memory_vprintf(format, arguments);
    va_end(arguments);
    search_offer(search, elf_file_open(path));
}

static bool is_build_id(struct str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!char_is_hex(text.ptr[i]))
            return false;
    return text.len > 2;
}

char *search_perf_cache_path(struct str build_id, const char *kind)
{
    const char *cache = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    if (!is_build_id(build_id) || (!cache && !home))
        return NULL;
    return memory_printf("%s%s/.build-id/%.2s/%.*s/%s", cache ? cache : home,
                         cache ? "" : "/.debug", build_id.ptr, STR_ARGS(str_skip(build_id, 2)),
                         kind);
}

static void search_perf_cache(struct search *search, const char *kind)
{
    AUTO_FREE char *path = search_perf_cache_path(search->build_id, kind);
    if (path)
        search_try(search, "%s", path);
}

static void search_id_tree(struct search *search, const char *root, const char *folder,
                           const char *suffix)
{
    struct str id = search->build_id;
    if (root && is_build_id(id))
        search_try(search, "%s%s/.build-id/%.2s/%.*s%s", root, folder, id.ptr,
                   STR_ARGS(str_skip(id, 2)), suffix);
}

static void search_by_id(struct search *search, const char *root, const char *suffix)
{
    VEC_EACH (folder, &search->options->debug_dirs)
        search_id_tree(search, "", *folder, suffix);
    // Our own path comes first, as one through a process's root lasts only for one recording.
    search_id_tree(search, "", SYSTEM_DEBUG_DIR, suffix);
    search_id_tree(search, root, SYSTEM_DEBUG_DIR, suffix);
}

static void search_servers(struct search *search, enum debuginfod_kind kind, struct str path)
{
    struct debuginfod *client = search->options->debuginfod;
    if (client && !search->found && is_build_id(search->build_id))
        search_offer(search, debuginfod_fetch(client, kind, search->build_id, str_base_name(path)));
}

// The kernel gives every process the same vDSO, so ours will do if the kernel is the same.
static struct elf_file *own_vdso(void)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_file_copy((struct str){(const char *)header, size});
}

static void search_by_path(struct search *search, struct str path)
{
    const char *symfs = search->options->symfs;
    struct str name = str_base_name(path);
    if (symfs) {
        search_try(search, "%s/%.*s", symfs, STR_ARGS(path));
        search_try(search, "%s/%.*s", symfs, STR_ARGS(name));
    }
    // When the options give another machine's root, this machine's file is trusted only if its
    // build id matches.
    if ((!symfs || search->build_id.len) && !search->skips_path)
        search_try(search, "%.*s", STR_ARGS(path));
    VEC_EACH (folder, &search->options->debug_dirs) {
        search_try(search, "%s/%.*s", *folder, STR_ARGS(name));
        search_try(search, "%s/%.*s.debug", *folder, STR_ARGS(name));
    }
}

struct elf_file *search_binary(const struct symbol_options *options, struct str path,
                               struct str build_id, bool trusts_path, bool *saw_other_build)
{
    struct search search = {.options = options, .build_id = build_id, .skips_path = !trusts_path};
    if (str_is(path, "[vdso]")) {
        search_offer(&search, own_vdso());
        search_perf_cache(&search, "vdso");
    } else {
        if (str_ends_with(path, " (deleted)") && build_id.len)
            path = str_drop_last(path, strlen(" (deleted)"));
        search_by_path(&search, path);
        search_perf_cache(&search, "elf");
    }
    search_by_id(&search, options->symfs, "");
    search_by_id(&search, options->symfs, ".debug");
    search_servers(&search, DEBUGINFOD_BINARY, path);
    search_servers(&search, DEBUGINFOD_DEBUG_FILE, path);
    *saw_other_build = search.saw_other_build;
    return search.found;
}

static struct str folder_of(struct str path)
{
    return str_drop_last(path, str_base_name(path).len);
}

// The folders are those of GDB's manual, "Debugging Information in Separate Files".
static void search_by_link(struct search *search, const char *root, struct str path,
                           const struct elf_file *binary, const char *link)
{
    struct str recorded = folder_of(path);
    VEC_EACH (folder, &search->options->debug_dirs) {
        search_try(search, "%s/%s", *folder, link);
        search_try(search, "%s/%.*s%s", *folder, STR_ARGS(recorded), link);
    }
    struct str actual = folder_of(binary->path ? str_of(binary->path) : path);
    search_try(search, "%.*s%s", STR_ARGS(actual), link);
    search_try(search, "%.*s.debug/%s", STR_ARGS(actual), link);
    search_try(search, "%.*s%s", STR_ARGS(recorded), link);
    search_try(search, "%s" SYSTEM_DEBUG_DIR "%.*s%s", root ? root : "", STR_ARGS(recorded), link);
}

struct elf_file *search_debug_file(const struct symbol_options *options, const char *root,
                                   struct str path, const struct elf_file *binary)
{
    struct search search = {options, buffer_str(&binary->build_id), .unwanted = binary};
    search_by_id(&search, root, ".debug");
    search_perf_cache(&search, "debug");

    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &checksum);
    if (link) {
        search.checksum = &checksum;
        search_by_link(&search, root, path, binary, link);
    }
    if (search.build_id.len) {
        AUTO_FREE char *name = memory_printf("%.*s", STR_ARGS(str_base_name(path)));
        AUTO_FREE char *usual_link = memory_printf("%s.debug", name);
        search_by_link(&search, root, path, binary, usual_link);
        search_by_link(&search, root, path, binary, name);
    }
    search_servers(&search, DEBUGINFOD_DEBUG_FILE, path);
    return search.found;
}

struct elf_file *search_supplement(const struct symbol_options *options,
                                   const struct elf_file *debug_file)
{
    // The section holds a path, a NUL and a build id.
    GElf_Shdr header;
    struct str rest = elf_section_bytes(elf_file_section(debug_file, ".gnu_debugaltlink", &header));
    struct str path = str_take_until(&rest, '\0');
    if (!rest.len)
        return NULL;
    CLEANUP(buffer_deinit) struct buffer build_id = {0};
    buffer_add_hex(&build_id, rest);
    struct search search = {options, buffer_str(&build_id)};
    search_by_id(&search, options->symfs, ".debug");
    AUTO_FREE char *real_path = debug_file->path ? realpath(debug_file->path, NULL) : NULL;
    if (real_path && !str_starts_with(path, "/"))
        search_try(&search, "%.*s%.*s", STR_ARGS(folder_of(str_of(real_path))), STR_ARGS(path));
    search_by_path(&search, path);
    search_servers(&search, DEBUGINFOD_DEBUG_FILE, path);
    return search.found;
}
