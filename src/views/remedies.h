// Chooses the advice for each fault of a profile (views/health.h).
//
// Advice has to work when it is followed. So it depends on what made the profile, on how stacks
// were found, and on the language of the module at fault, which is told from names in the profile.
#pragma once

#include "base/setting.h"
#include "profile/profile.h"

struct adviser {
    const struct profile *profile;
    uint8_t *toolchains; // by module; found when first needed
};

static inline struct adviser adviser_of(const struct profile *profile)
{
    return (struct adviser){profile};
}

void adviser_deinit(struct adviser *adviser);

// Each returns a constant, so two faults have the same remedy if the pointers are equal.
const struct advice *remedy_for_losses(const struct adviser *adviser);
const struct advice *remedy_for_names(struct adviser *adviser, uint32_t module);

// `module` is the one in which the walk ended.
const struct advice *remedy_for_broken(struct adviser *adviser, uint32_t module);
const struct advice *remedy_for_truncated(struct adviser *adviser, uint32_t module);

// Whether its file is missing, or is another build.
bool module_is_unusable(const struct profile *profile, uint32_t module);
