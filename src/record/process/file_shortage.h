// Running out of open files, which would otherwise look like files and processes that aren't there.
#pragma once

#include <errno.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/warnings.h"

// Whether an errno says that no more files can be opened, and so nothing of the file itself.
static inline bool is_file_shortage(int cause)
{
    return cause == EMFILE || cause == ENFILE;
}

#define FILE_SHORTAGE_REMEDY "raise 'ulimit -Hn'"

// Gives any other error, or NULL, back as it is.
MUST_CHECK struct error *file_shortage_add_remedy(struct error *err);

// Warns if too few are left for binaries, their debug files and the collectors' sources.
void file_shortage_foresee(struct warnings *warnings);
