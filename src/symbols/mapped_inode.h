// Tells whether the file at a path is still the one that a recorded process had mapped, for
// recordings without build ids.
//
// The kernel's record of a mapping has the file's device, inode and generation, and the time. Those
// are in the recording itself, so unlike the time of its file they hold after it was copied.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

// Any part may be 0, for unknown.
struct mapped_inode {
    uint64_t device, inode, generation; // the device's minor number is in the high half
    uint64_t time_ns;                   // by perf's clock
};

// False if nothing shows that, or there is no such file.
bool mapped_inode_was_replaced(const struct mapped_inode *mapped, const char *path);

// Whether a file was last written before a time on perf's clock, as far as that is sure.
bool file_is_older_than(const struct stat *status, uint64_t time_ns);
