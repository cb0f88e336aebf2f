// Says what an address in a JVM's code cache stands for.
//
// The cache is made of *blobs*. One that holds a compiled method is an *nmethod*, and the others
// are stubs that the VM wrote. An nmethod's debug information maps its addresses to *scopes*: a
// method and a place in its bytecode, and the scope that it was inlined into.
#pragma once

#include "record/runtimes/hotspot/methods.h"

struct scope {
    uint32_t method; // in the method table
    uint32_t line;
    uint32_t location; // in the profile; NO_ID until a sample has needed it
};

enum site_kind {
    SITE_METHOD,
    SITE_STUB,
    SITE_HELPER,         // a stub without a frame, which the VM's native code calls
    SITE_UPCALL,         // a stub through which native code calls Java
    SITE_RETURN_BARRIER, // a virtual thread's next callers are parked in the heap
};

// One address, either as where a thread was interrupted or as a return address.
struct code_site {
    enum site_kind kind;
    struct str stub_name;
    uint32_t first_scope, scope_count; // innermost first
    uint32_t frame_size;    // in bytes, with the return address, as far as it is built here; or 0
    bool has_saved_fp;      // the caller's frame pointer lies below the return address
    bool is_return_address; // a call comes before it, or the VM puts it in a return address's place
    bool is_described;      // the debug information has a call that returns exactly here
    // The method was deoptimized while it waited. Its own return address is then kept in the frame.
    bool is_deoptimized;
    uint32_t original_pc_offset;
};

// All zeros is empty.
struct code_table {
    struct history history, blobs; // by address of site, and of blob
    VEC(struct code_site) sites;   // by version
    VEC(struct scope) scopes;
    struct method_table methods;
    struct buffer scratch;
};

// Returns false if nothing is known to have been at `pc`.
bool code_find(struct code_table *code, const struct vm *vm, uint64_t pc, bool is_after_call,
               int64_t time_ns, struct code_site *site, bool *is_in_doubt);

void code_deinit(struct code_table *code);
