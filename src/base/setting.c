#include "base/setting.h"

#include "base/buffer.h"
#include "base/memory.h"

static const char *const *supplied_names;

void setting_use_names(const char *const *names)
{
    supplied_names = names;
}

const char *setting_name(enum setting setting)
{
    return supplied_names ? supplied_names[setting] : "a setting";
}

char *advice_text(const struct advice *advice)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const enum setting *setting = advice->settings;
    const char *rest = advice->text;
    for (const char *gap; (gap = strstr(rest, "%s")); rest = gap + 2)
        buffer_printf(&text, "%.*s%s", (int)(gap - rest), rest, setting_name(*setting++));
    return memory_printf("%s%s", buffer_c_str(&text), rest);
}
