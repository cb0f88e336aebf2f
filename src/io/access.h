// Who may read a file. What is made from a private file must stay private, so the permissions that
// the inputs deny are gathered, and taken from each output.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#define ACCESS_OF_OTHERS (S_IRWXG | S_IRWXO) // all but the owner's

// The permissions that a new file must lack, so that nobody reads there what this one keeps from
// them. Only regular files deny any.
mode_t access_denied_by(const struct stat *status);

// Whether fewer people may read it than may read the files that this process makes.
bool access_is_private(const struct stat *status);

// Takes permissions from an open file, if it has them.
void access_deny(int fd, mode_t denied);
