// Plants a slowdown in a program that was not built for it. Preload this library, and every 256th
// call of memcmp first spins SLOWDOWN_SPINS times.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

static int (*real_memcmp)(const void *, const void *, size_t);
static long spins;
static __thread __attribute__((tls_model("initial-exec"))) uint8_t calls;

__attribute__((constructor)) static void set_up(void)
{
    const char *setting = getenv("SLOWDOWN_SPINS");
    spins = setting ? strtol(setting, NULL, 10) : 0;
    real_memcmp = dlsym(RTLD_NEXT, "memcmp");
}

int memcmp(const void *a, const void *b, size_t size)
{
    if (!real_memcmp) // another library's constructor may come first
        set_up();
    if (!++calls)
        for (uint64_t i = 0, product = 1; i < (uint64_t)spins; i++) {
            product *= product + i;
            __asm__ volatile("" : "+r"(product));
        }
    return real_memcmp(a, b, size);
}
