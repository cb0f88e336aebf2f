// What two commands under comparison are called, such as "old" and "new", is no difference between
// them. Aliases are pairs of such names, of files or folders: a line each, joined by a slash.
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

// Adds the pairs for two commands' words, which end with NULL. Symbolic links are followed.
void aliases_find(char *const *base, char *const *changed, struct buffer *aliases);

// Gives either name of a pair in the profile's META_ALIASES the spelling "old→new", in thread names
// and in the paths of modules and source files. The profile can't be added to afterwards.
void profile_apply_aliases(struct profile *profile);
