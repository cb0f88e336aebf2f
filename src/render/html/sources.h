// Puts the source code of hot functions into a report.
//
// A report is opened on machines that lack the source, so it carries the lines that its source view
// needs. It is also passed on to other people, so it takes only the hot functions, and only from
// files that are plainly the program's; see symbols/source/shelf.h.
#pragma once

#include "render/html/events.h"
#include "symbols/source/shelf.h"

// The paths of the hot functions' files, by what became of them. All zeros is empty.
struct report_files {
    struct intern_table embedded, edited, withheld;
};

// Puts an object for each hot function into an array that the caller has begun.
void report_sources_put(const struct report_code *code, const struct report_traces *traces,
                        const struct symbol_options *options, struct json_writer *json,
                        struct report_files *files);

// Notes why a file's text can't be had.
void report_files_leave_out(struct report_files *files, struct str path, enum source_state state);

void report_files_note(const struct report_files *files, struct warnings *warnings);
void report_files_deinit(struct report_files *files);
