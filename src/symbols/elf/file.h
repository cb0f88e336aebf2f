// One ELF file in memory, with its build id and its sections.
//
// The build id is a hash that the linker stores in the file, and it tells whether this is the build
// that was recorded. Debug sections are often compressed, and each is decompressed only on request.
// The file's path comes from the input, so nothing about its contents is trusted.
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/str.h"
#include "base/vec.h"

struct elf_file {
    Elf *elf;
    GElf_Ehdr header;
    char *path; // NULL if it came from memory
    struct stat status;
    struct buffer build_id; // in lower-case hexadecimal; may be empty
    char *image;
    size_t size;
    size_t section_names;
    VEC(void *) decompressed;
    VEC(struct str) cached; // sections that an earlier process decompressed
};

// Opens a regular file for reading, and never waits on anything else. Returns -1 on failure.
int open_regular_file(const char *path, struct stat *status);

static inline int64_t file_time_ns(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

// These return NULL for what can't be read or isn't little-endian ELF. No descriptor stays open.
struct elf_file *elf_file_open(const char *path);
struct elf_file *elf_file_copy(struct str image);

// The symbols that Fedora and its relatives keep in stripped files (MiniDebugInfo), or NULL.
struct elf_file *elf_file_open_embedded(struct elf_file *file);

void elf_file_free(struct elf_file *file);

// Whether the file has been written to in place, after which its memory must not be touched.
bool elf_file_was_overwritten(const struct elf_file *file);

// Whether its path still leads to it, unchanged.
bool elf_file_is_in_place(const struct elf_file *file);

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);

// Returns the first section of that name which has contents, or NULL.
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

// The bytes of a section, which may be NULL, as they are stored or were decompressed.
struct str elf_section_bytes(Elf_Scn *section);

// Makes a section stand for other bytes, which it borrows.
void elf_section_set_bytes(Elf_Scn *section, struct str bytes);

// Replaces a compressed section by its contents. Returns false if it is damaged.
bool elf_file_decompress(struct elf_file *file, Elf_Scn *section);

// Gives back the memory of `bytes`, if they are the file's own or a cached section. They stay
// readable.
void elf_file_release(const struct elf_file *file, struct str bytes);

// Adds what stands in for the build id of a file that has none: a hash of all its bytes, in
// hexadecimal. Call it before any section is used.
enum { STAND_IN_DIGITS = 16 };
void elf_file_add_stand_in_id(const struct elf_file *file, struct buffer *id);

// Whether a file's build id is the recorded one, which perf pads or cuts to 20 bytes.
bool build_id_matches(struct str recorded, struct str actual);
