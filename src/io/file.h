// Questions about a file that its name can't answer.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

// Whether the path leads to that file, through any links.
bool path_leads_to(const char *path, const struct stat *file);

bool file_is_open_as(const struct stat *file, int fd);

// Whether it is an ELF file, or an executable script that names its interpreter.
bool path_is_program(const char *path);
