// Questions about a file that its name can't answer, and making and removing folders.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/error.h"

// Whether the path leads to that file, through any links.
bool path_leads_to(const char *path, const struct stat *file);

bool file_is_open_as(const struct stat *file, int fd);

// Whether it is an ELF file, or an executable script that names its interpreter.
bool path_is_program(const char *path);
bool path_is_elf(const char *path);

// Closes a descriptor unless it is negative. It suits CLEANUP.
void fd_close(const int *fd);

// Returns a new string, which names the same file from any working folder.
char *path_made_absolute(const char *path);

// Makes a folder, and those above it, unless they exist.
MUST_CHECK struct error *folders_make(const char *folder);
MUST_CHECK struct error *folders_make_private(const char *folder); // for this user alone

// Removes a folder with all that is in it, as far as it can. It follows no link.
void folder_remove(const char *path);
