// The place in which a variant's commands run, if that is a checkout and not the working folder.
//
// A checkout lies at its own *root*, followed by the whole path of the user's working tree. So a
// path becomes the one that the user knows by losing that root, and the two sides' names match.
#pragma once

#include "record/commit.h"
#include "record/recorder.h"

// On the clock that dates files.
struct period {
    struct timespec start, end;
};

struct workplace {
    char *root;
    const char *top; // of the working tree; borrowed
    char *folder;    // the checkout's counterpart of the working folder
    struct commit commit;
    struct period later_build; // the latest of another revision, or of the working tree
};

// A time that this process spends in another folder. A zeroed one is safe to end.
struct visit {
    int home_fd;
    char *home_variable;
};

// Changes the working folder, and PWD with it. A NULL folder does nothing.
MUST_CHECK struct error *visit_begin(struct visit *visit, const char *folder);
void visit_end(struct visit *visit);

// Makes a recording state its checkout's commit. Also looks out for a command that runs the working
// tree's code instead of its checkout's, as with an absolute path or Python's editable installs, or
// code that all builds write to one place. All revisions would then seem alike.
struct workplace_watch {
    const struct workplace *place; // may be NULL
    struct profile_finisher next;
    char *stray;
    bool is_stray_shared; // by the builds; or else it is the working tree's
};

// The watch must last until the request's recording has ended.
void workplace_watch_attach(struct workplace_watch *watch, struct record_request *request);
MUST_CHECK struct error *workplace_watch_check(const struct workplace_watch *watch,
                                               const char *name);
void workplace_watch_deinit(struct workplace_watch *watch);
