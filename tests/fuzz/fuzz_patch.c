// A function's name, and after it git's diff. The lines that touch the function must be among those
// that are shown for no function in particular.
#include "fuzz.h"
#include "text/patch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct str diff = {(const char *)data, size}, function = str_take_until(&diff, '\n');
    CLEANUP(patch_lines_deinit) patch_line_list all = {0}, picked = {0};
    patch_select(diff, STR(""), &all);
    patch_select(diff, function, &picked);
    size_t at = 0;
    VEC_EACH (line, &picked) {
        while (at < all.len && all.items[at].text.ptr != line->text.ptr)
            at++;
        REQUIRE(at < all.len && all.items[at].number == line->number);
    }
    return 0;
}
