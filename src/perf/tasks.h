// The recorded threads and processes as they are at one moment. A task is the kernel's word for a
// thread.
//
// The decoder updates this table as it replays the records of forks, execs, names and mappings.
// Each task has a name, and the task whose id is the process id also holds the address space. An
// address space gets a new version number whenever it changes, which lets caches use that number as
// a key.
#pragma once

#include "base/hash.h"
#include "base/vec.h"

struct mapping {
    uint64_t start, end;
    uint64_t offset; // of `start`, in the file
    uint32_t file;
};

// A forked process shares its parent's until either changes it.
struct mapping_list {
    VEC(struct mapping) all; // ascending, and none overlaps
    size_t users;
};

struct address_space {
    struct mapping_list *current,
        *stale;       // each may be NULL; the stale ones are from before an exec
    uint32_t version; // spaces with the same version have the same mappings; 0 if there are none
    uint64_t exec_ns; // when its program began; 0 if that was not recorded
};

struct task {
    uint32_t tid;
    uint32_t name;   // a string of the profile; 0 if unknown
    uint32_t labels; // the set that was last made for it, or NO_ID
    uint32_t labels_cpu, labels_pid, labels_command_line; // what that set says
    // These are of the process whose pid is `tid`.
    uint32_t command_line; // a string of the profile; 0 if unknown
    bool awaits_mappings;  // it has called exec, and the new program is not yet mapped
    struct address_space space;
};

// All zeros is empty.
struct task_table {
    VEC(struct task *) list;
    struct index index;
    struct address_space kernel;
    uint32_t last_version;
};

// Adds the task if it is new. It stays where it is, also after it has exited: samples may follow.
struct task *tasks_get(struct task_table *tasks, uint32_t tid);

static inline void task_rename(struct task *task, uint32_t name)
{
    task->name = name;
    task->labels = NO_ID;
}

// Gives a new process, whose pid may have been used before, the mappings of `parent`, or none for
// NULL.
void address_space_inherit(struct address_space *space, const struct address_space *parent);

// Replaces whatever was mapped in the same range. A `file` of NO_ID leaves the range empty.
void address_space_map(struct task_table *tasks, struct address_space *space,
                       struct mapping mapping);

// Samples taken inside exec still show the old program, so its mappings serve where there are no
// others until the new one runs.
void address_space_exec(struct task_table *tasks, struct address_space *space);
void address_space_drop_stale(struct task_table *tasks, struct address_space *space);

// Returns NULL if nothing is mapped at `address`.
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);

void tasks_deinit(struct task_table *tasks);
