#include "base/setting.h"

static const char *const *supplied_names;

void setting_use_names(const char *const *names)
{
    supplied_names = names;
}

const char *setting_name(enum setting setting)
{
    return supplied_names ? supplied_names[setting] : "a setting";
}
