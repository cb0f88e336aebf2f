// Downloads binaries and debug files by build id, from the servers that DEBUGINFOD_URLS names.
//
// Some distributions set that variable for everyone, so it is not enough: the user must also ask.
// Only then is libdebuginfod loaded, which with its HTTP and TLS libraries would otherwise slow
// every start. The library keeps a cache, which it shares with GDB and other tools.
#pragma once

#include "base/error.h"
#include "symbols/elf/file.h"

// How the front end hears of downloads. Calls come from any thread, but one at a time.
struct debuginfod_watcher {
    void (*progress)(struct str name, uint64_t done_bytes, uint64_t total_bytes); // 0 if unknown
    void (*end)(const char *warning); // NULL if the file came, or if no server has it
};

struct debuginfod;

// Gives the process's one client. Call it before starting any thread. Borrows `watcher`.
MUST_CHECK struct error *debuginfod_open(const struct debuginfod_watcher *watcher,
                                         struct debuginfod **client);

enum debuginfod_kind { DEBUGINFOD_BINARY, DEBUGINFOD_DEBUG_FILE };

// `build_id` is in hexadecimal, and `name` is for messages. Returns NULL if there is no such file.
// The caller must check that it is the right build. Any thread may call this.
struct elf_file *debuginfod_fetch(struct debuginfod *client, enum debuginfod_kind kind,
                                  struct str build_id, struct str name);
