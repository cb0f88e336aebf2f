// Reads what /proc and /sys say about processes and CPUs.
//
// A process may end at any moment, so one that can't be read is left out of a list, and that is no
// error. Running out of file descriptors would look just the same, so the helpers at the end tell
// that case apart and explain it to the user.
#pragma once

#include <errno.h>

#include "base/buffer.h"
#include "base/context.h"
#include "base/error.h"
#include "base/vec.h"
#include "perf/records.h"

// Replaces `text` with the whole file. A failure sets errno.
bool proc_read(const char *path, struct buffer *text);
bool proc_read_process(uint32_t pid, const char *name, struct buffer *text); // /proc/PID/NAME
bool proc_read_number(const char *path, int64_t *number);

// These add to the list. Processes and threads ascend.
void proc_parse_ranges(struct str text, id_list *ids);   // such as "0-3,8"
bool proc_list_numbered(const char *path, id_list *ids); // fails as opendir does
void proc_list_cpus(id_list *cpus);                      // online, even if a container hides them
void proc_list_usable_cpus(id_list *cpus);               // those that this process's cpuset allows
void proc_list_processes(id_list *pids);
bool proc_list_threads(uint32_t pid, id_list *tids);

bool id_list_has(const id_list *ids, uint32_t id);

// `pid`, and then the processes that descend from it.
void proc_list_family(uint32_t pid, id_list *pids);

// The process that a thread belongs to, or NO_ID if there is no such thread.
uint32_t proc_process_of(uint32_t tid);

// Whether any of its threads has yet to end.
bool proc_is_alive(uint32_t pid);

// Whether /proc gives processes the ids that they have in this process's namespace.
bool proc_has_own_ids(void);

// CPU time so far. The children are those that the process has waited for, and the time in the
// kernel includes theirs. Only `own_ns` is finer than a hundredth of a second.
struct process_times {
    int64_t own_ns, children_ns, kernel_ns;
};

bool proc_read_times(uint32_t pid, struct process_times *times);

// How long a thread has run, and has waited for a CPU, as of its last context switch or the last
// tick of the kernel's clock. A process's first thread can still be read until the process is
// reaped.
struct thread_schedule {
    int64_t run_ns, queue_ns;
};

bool proc_read_schedule(uint32_t pid, uint32_t tid, struct thread_schedule *schedule);

// Splits the text of a `stat` file into the name and what follows it.
bool proc_split_stat(struct str text, struct str *name, struct str *rest);

struct thread_status {
    struct str name; // borrowed from `text`
    char state;      // 'R' if it can run, 'Z' or 'X' if it has ended
    uint32_t parent;
};

bool proc_read_thread(uint32_t pid, uint32_t tid, struct buffer *text,
                      struct thread_status *status);

// Parses a line of /proc/PID/maps, but for the pid. The path is borrowed from it.
bool proc_parse_mapping(struct str line, struct mmap_record *mapping);

// Whether an errno says that no more files can be opened, and so nothing of the file itself.
static inline bool is_file_shortage(int cause)
{
    return cause == EMFILE || cause == ENFILE;
}

#define FILE_SHORTAGE_REMEDY "raise 'ulimit -Hn', with: sudo prlimit -p $$ --nofile=524288"

// Gives any other error, or NULL, back as it is.
MUST_CHECK struct error *file_shortage_add_remedy(struct error *err);

// Warns if too few are left for binaries, their debug files and the collectors' sources.
void file_shortage_foresee(struct warnings *warnings);
