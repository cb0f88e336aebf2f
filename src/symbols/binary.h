// A program or library together with its separate debug files. It answers two questions about an
// address: which functions are there, and how to unwind from there.
//
// Addresses are given as offsets in the binary's file, because that is how the kernel reports
// mappings. Symbols, DWARF and unwind tables are each read when they are first needed. Only one
// thread at a time may use a binary.
#pragma once

#include "symbols/dwarf/debug_info.h"
#include "symbols/options.h"
#include "symbols/unwind/code.h"

struct binary;

// Takes over `file`, which was recorded as `path`. Debug files are also looked for under `root`,
// unless it is NULL. Borrows `options`.
struct binary *binary_new(struct elf_file *file, struct str path, const char *root,
                          const struct symbol_options *options, bool with_lines);
void binary_free(struct binary *binary);

// Makes it serve another recording, which has found the same file again as `file` and under `root`.
void binary_move(struct binary *binary, const struct elf_file *file, const char *root,
                 const struct symbol_options *options);

// Whether the other files that it has read are known to be as they were.
bool binary_is_reusable(const struct binary *binary);

const struct elf_file *binary_file(const struct binary *binary);

// Converts the address that the linker gave a byte. Returns false if no segment holds it.
bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset);

// Likewise, for an address that counts from that of the first segment.
bool binary_offset_of_relative(const struct binary *binary, uint64_t address, uint64_t *offset);

// A file of split DWARF that was needed and not found, or NULL.
const char *binary_missing_file(const struct binary *binary);

// The symbol of the function at `offset`, or NULL.
const char *binary_symbol(struct binary *binary, uint64_t offset);

// The symbol of the variable that lies `distance` after a mapping of code from `code_offset`, or
// NULL. Sets `inside` to how far into it that is.
const char *binary_variable(struct binary *binary, uint64_t code_offset, uint64_t distance,
                            uint64_t *inside);

// Gives the offset of each function in turn that starts at the same offset in its page as
// `address`, and so may have been loaded there. `*position` starts at 0.
bool binary_next_like(struct binary *binary, uint64_t address, size_t *position, uint64_t *offset);

// Sets `frames` to the function at `offset` and those inlined there; empty if nothing is known.
void binary_frames(struct binary *binary, uint64_t offset, code_frame_list *frames);

// The digest of `file`, which is that of a frame at `offset`; see debug_info_digest.
struct str binary_source_digest(struct binary *binary, uint64_t offset, const char *file);

// Returns NULL if there is none. The rule lives as long as the binary. Callers cache it.
const struct unwind_rule *binary_unwind_rule(struct binary *binary, uint64_t offset);

// Sets `code` to the surroundings of `offset`. Returns false if they can't be read.
bool binary_code(struct binary *binary, uint64_t offset, struct machine_code *code);

// Likewise, but fails unless the function is known, by its symbol or from the unwind table.
bool binary_function_code(struct binary *binary, uint64_t offset, struct machine_code *code);

// Whether a function starts at `offset` and no call ends there, so that it is no return address.
bool binary_is_only_function_start(struct binary *binary, uint64_t offset);

// The calls that lead to `main` since glibc 2.34, innermost first: in __libc_start_call_main, in
// __libc_start_main, and in the program's _start.
enum startup_call { CALL_OF_MAIN, CALL_IN_LIBC, CALL_AT_ENTRY, STARTUP_CALL_COUNT };

// The offset at which that call ends, or 0 if it is not in this binary.
uint64_t binary_startup_call(struct binary *binary, enum startup_call call);

// Whether `offset` is in the first few instructions that the kernel runs.
bool binary_is_entry(const struct binary *binary, uint64_t offset);
