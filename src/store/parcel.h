// A parcel is one run, made ready for any store. It can also wait in a file (store/spool.h).
//
// Its profile is the run summed by stack and labels. That leaves out the samples' times, the label
// `cpu`, addresses that have names, source code, and the system metrics but for the description of
// the machine.
#pragma once

#include "profile/profile.h"
#include "store/query.h"

// What a profile must have kept to be packed.
#define PARCEL_NEEDS \
    ((struct profile_needs){.lines = true, .all_labels = true, .system = {SYSTEM_MACHINE}})

// What is said of a run from outside. All is borrowed.
struct run_heading {
    uint64_t content_hash; // of its file; 0 to go by what is kept of it
    int64_t date_ns;
    struct tag_set tags;
    struct str commit_subject;
    int64_t commit_date_ns;
};

// A zeroed struct is empty.
struct parcel {
    uint64_t id;
    int64_t date_ns;
    struct buffer facts;     // what a listing shows; see store/facts.h
    struct buffer functions; // with their names; see store/functions.h
    struct buffer profile;   // a .scorch file
};

// Fills an empty parcel. The profile loses its addresses.
MUST_CHECK struct error *parcel_pack(struct profile *profile, const struct run_heading *heading,
                                     struct parcel *parcel);
void parcel_deinit(struct parcel *parcel);
