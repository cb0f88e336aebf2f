// Searches for a recorded binary and its separate debug files.
//
// Distributions strip their binaries, and ship the debug information in other files. Those are
// found by build id or by the name in the binary's debug link, in the folders that GDB and perf use
// and in those that the user gives. A file of another build is never returned.
#pragma once

#include "symbols/elf/file.h"
#include "symbols/options.h"

// Finds the file that was at `path`, or failing that its debug file. An empty `build_id` accepts
// any build, but not the file at `path` itself unless it `trusts_path`. If there is none,
// `*saw_other_build` says whether one was turned down.
struct elf_file *search_binary(const struct symbol_options *options, struct str path,
                               struct str build_id, bool trusts_path, bool *saw_other_build);

// Finds a binary's debug file by build id or debug link, also under `root` unless that is NULL.
struct elf_file *search_debug_file(const struct symbol_options *options, const char *root,
                                   struct str path, const struct elf_file *binary);

// Finds the file into which dwz moved what `debug_file` shares with others.
struct elf_file *search_supplement(const struct symbol_options *options,
                                   const struct elf_file *debug_file);

// Where `perf record` and `perf archive` keep a build's "elf", "debug", "vdso" or "kallsyms".
// Returns a new string, or NULL.
char *search_perf_cache_path(struct str build_id, const char *kind);
