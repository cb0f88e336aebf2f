// Known allocations by each kind of new. It is also built as a library for a C program to load.
#include <cstdint>
#include <new>

#define SITE extern "C" __attribute__((noinline))

namespace
{
struct Plain {
    char bytes[1 << 20];
};

struct alignas(4096) Aligned {
    char bytes[2 << 20];
};

void *volatile block;
int handler_calls;
} // namespace

SITE void by_new()
{
    block = new Plain;
}

SITE void by_aligned_new()
{
    block = new Aligned;
}

SITE void by_array_new()
{
    block = new (std::nothrow) Plain[3];
}

SITE void deleted()
{
    delete static_cast<Plain *>(block = new Plain);
    delete static_cast<Aligned *>(block = new Aligned);
    delete[] static_cast<Plain *>(block = new Plain[1]);
}

// Returns 0 if the operators do all that they should.
SITE int use_operators()
{
    by_new();
    by_array_new();
    by_aligned_new();
    if (reinterpret_cast<std::uintptr_t>(block) % alignof(Aligned))
        return 1;
    deleted();
    volatile std::size_t too_much = SIZE_MAX / 4;
    if ((block = operator new(too_much, std::nothrow)))
        return 2;
    std::set_new_handler([] {
        handler_calls++;
        std::set_new_handler(nullptr);
    });
    try {
        block = operator new(too_much);
    } catch (const std::bad_alloc &) {
        return handler_calls == 1 ? 0 : 3;
    }
    return 4;
}

int main()
{
    return use_operators();
}
