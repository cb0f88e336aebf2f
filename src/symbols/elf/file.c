#include "symbols/elf/file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "io/cache.h"
#include "io/compress.h"

enum {
    COMPRESSED_WITH_ZSTD = 2, // ELFCOMPRESS_ZSTD, which older C libraries lack
    BEST_RATIO = 1032,        // deflate's limit, and far beyond what DWARF reaches with any method
    MAX_EMBEDDED_SIZE = 256 << 20,
    MIN_CACHED_SIZE = 16 << 10,
    PERF_BUILD_ID_DIGITS = 40,
};

int open_regular_file(const char *path, struct stat *status)
{
    // Merely opening a device can have effects, and paths come from the input.
    if (stat(path, status) < 0 || !S_ISREG(status->st_mode))
        return -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0 && (fstat(fd, status) < 0 || !S_ISREG(status->st_mode))) {
        close(fd);
        return -1;
    }
    return fd;
}

// Takes over `file`, whose image is set.
static struct elf_file *elf_file_parse(struct elf_file *file)
{
    elf_version(EV_CURRENT);
    file->elf = elf_memory(file->image, file->size);
    if (!file->elf || !gelf_getehdr(file->elf, &file->header) ||
        file->header.e_ident[EI_DATA] != ELFDATA2LSB) {
        elf_file_free(file);
        return NULL;
    }
    if (elf_getshdrstrndx(file->elf, &file->section_names) < 0)
        file->section_names = 0;
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (size > 0)
        buffer_add_hex(&file->build_id, (struct str){id, (size_t)size});
    return file;
}

struct elf_file *elf_file_open(const char *path)
{
    struct stat status;
    int fd = open_regular_file(path, &status);
    if (fd < 0)
        return NULL;
    // Writable, because section headers are edited to steer libdw.
    void *image = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    close(fd);
    if (image == MAP_FAILED)
        return NULL;
    struct elf_file *file = NEW(struct elf_file, 1);
    *file = (struct elf_file){.path = memory_printf("%s", path),
                              .status = status,
                              .image = image,
                              .size = (size_t)status.st_size};
    return elf_file_parse(file);
}

struct elf_file *elf_file_copy(struct str image)
{
    struct elf_file *file = NEW(struct elf_file, 1);
    file->image = memcpy(NEW(char, image.len + 1), image.ptr, image.len);
    file->size = image.len;
    return elf_file_parse(file);
}

struct elf_file *elf_file_open_embedded(struct elf_file *file)
{
    GElf_Shdr header;
    struct str packed = elf_section_bytes(elf_file_section(file, ".gnu_debugdata", &header));
    CLEANUP(buffer_deinit) struct buffer image = {0};
    return packed.len && xz_decode(packed, MAX_EMBEDDED_SIZE, &image)
               ? elf_file_copy(buffer_str(&image))
               : NULL;
}

void elf_file_free(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    if (file->path)
        munmap(file->image, file->size);
    else
        free(file->image);
    VEC_EACH (block, &file->decompressed)
        free(*block);
    VEC_FREE(&file->decompressed);
    VEC_EACH (contents, &file->cached)
        cache_unmap(*contents);
    VEC_FREE(&file->cached);
    buffer_deinit(&file->build_id);
    free(file->path);
    free(file);
}

// Whether its path still leads to the same inode.
static bool stat_again(const struct elf_file *file, struct stat *now)
{
    return file->path && stat(file->path, now) == 0 && now->st_dev == file->status.st_dev &&
           now->st_ino == file->status.st_ino;
}

static bool has_same_contents(const struct stat *now, const struct stat *then)
{
    return now->st_size == then->st_size &&
           file_time_ns(now->st_mtim) == file_time_ns(then->st_mtim);
}

bool elf_file_was_overwritten(const struct elf_file *file)
{
    struct stat now;
    return stat_again(file, &now) && !has_same_contents(&now, &file->status);
}

bool elf_file_is_in_place(const struct elf_file *file)
{
    struct stat now;
    return stat_again(file, &now) && has_same_contents(&now, &file->status);
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
    const char *name = elf_strptr(file->elf, file->section_names, header->sh_name);
    return name ? name : "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            !strcmp(elf_file_section_name(file, header), name))
            return section;
    return NULL;
}

struct str elf_section_bytes(Elf_Scn *section)
{
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? (struct str){data->d_buf, data->d_size} : STR("");
}

void elf_section_set_bytes(Elf_Scn *section, struct str bytes)
{
    // libelf describes a section twice, and which of the two libdw reads depends on its version.
    Elf_Data *converted = elf_getdata(section, NULL);
    Elf_Data *descriptions[] = {converted, elf_rawdata(section, NULL)};
    for (size_t i = 0; i < COUNT_OF(descriptions); i++) {
        if (!descriptions[i])
            continue;
        descriptions[i]->d_buf = (void *)bytes.ptr;
        descriptions[i]->d_size = bytes.len;
        descriptions[i]->d_type = ELF_T_BYTE;
    }
}

static bool unpack(unsigned method, struct str packed, char *into, size_t size)
{
    CLEANUP(zstd_decoder_deinit) struct zstd_decoder zstd = {0};
    if (method == COMPRESSED_WITH_ZSTD)
        return !zstd_decode(&zstd, packed, into, size);
    return method == ELFCOMPRESS_ZLIB && zlib_decode(packed, into, size);
}

// Anyone can write any build id into a file, and tools such as dwz change sections and keep it.
static struct cache_key cache_key_of(const struct elf_file *file, const GElf_Shdr *section)
{
    const struct stat *status = &file->status;
    uint64_t facts[] = {status->st_dev, status->st_ino, (uint64_t)file_time_ns(status->st_ctim),
                        section->sh_offset, section->sh_size};
    bool is_worth_it = file->path && section->sh_size >= MIN_CACHED_SIZE;
    return (struct cache_key){is_worth_it ? buffer_str(&file->build_id) : STR(""),
                              hash_bytes(facts, sizeof facts)};
}

// Returns the contents, which are followed by a NUL and last as long as the file; or NULL.
static const char *contents_of(struct elf_file *file, struct cache_key key,
                               const GElf_Chdr *packing, struct str packed)
{
    size_t size = packing->ch_size;
    struct str cached = cache_map(key);
    if (cached.len == size + 1) {
        VEC_PUSH(&file->cached, cached);
        return cached.ptr;
    }
    cache_unmap(cached);
    char *contents = memory_resize(NULL, size + 1, 1);
    VEC_PUSH(&file->decompressed, contents);
    if (!unpack(packing->ch_type, packed, contents, size))
        return NULL;
    contents[size] = '\0';
    elf_file_release(file, packed);
    cache_add(key, (struct str){contents, size + 1});
    return contents;
}

// libelf would do this itself, but at a third of the speed, and before 0.189 not for zstd.
bool elf_file_decompress(struct elf_file *file, Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr packing;
    if (!gelf_getshdr(section, &header))
        return false;
    if (!(header.sh_flags & SHF_COMPRESSED))
        return true;
    struct str stored = elf_section_bytes(section);
    size_t prefix = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!gelf_getchdr(section, &packing) || stored.len <= prefix ||
        packing.ch_size / BEST_RATIO > stored.len)
        return false;

    const char *contents =
        contents_of(file, cache_key_of(file, &header), &packing, str_skip(stored, prefix));
    if (!contents)
        return false;
    elf_section_set_bytes(section, (struct str){contents, packing.ch_size});
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    return gelf_update_shdr(section, &header);
}

void elf_file_release(const struct elf_file *file, struct str bytes)
{
    // Only whole pages, as one at the edge may hold a section header that was edited.
    size_t page = (size_t)getpagesize(), offset = (uintptr_t)bytes.ptr - (uintptr_t)file->image;
    size_t first = (offset + page - 1) / page * page, end = (offset + bytes.len) / page * page;
    if (file->path && offset < file->size && first < end)
        madvise(file->image + first, end - first, MADV_DONTNEED);
    VEC_EACH (contents, &file->cached)
        if (contents->ptr == bytes.ptr)
            madvise((void *)bytes.ptr, bytes.len, MADV_DONTNEED);
}

void elf_file_add_stand_in_id(const struct elf_file *file, struct buffer *id)
{
    buffer_printf(id, "%0*jx", STAND_IN_DIGITS, (uintmax_t)hash_bytes(file->image, file->size));
    elf_file_release(file, (struct str){file->image, file->size});
}

bool build_id_matches(struct str recorded, struct str actual)
{
    if (recorded.len != PERF_BUILD_ID_DIGITS || !actual.len)
        return str_equal(recorded, actual);
    for (size_t i = 0; i < recorded.len; i++)
        if (recorded.ptr[i] != (i < actual.len ? actual.ptr[i] : '0'))
            return false;
    return true;
}
