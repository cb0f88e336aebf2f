// Wraps C++'s operators new and delete, under the names that the Itanium ABI gives them.
//
// The standard library's operators call malloc and free, and are simply passed on to. Those of
// jemalloc and tcmalloc go straight to their heaps, so malloc and free take their place. The same
// is done for a library that a C program loads later, as its operators can't be found from here.

#include <dlfcn.h>
#include <stdlib.h>

#include "preload/preload.h"

// Every operator takes up to three words, and ignores more.
typedef void *operator_function(uintptr_t first, uintptr_t second, uintptr_t third);

struct wrapped_operator {
    const char *name;
    operator_function *next; // NULL if there is none
    bool is_known, is_passed_on;
};

static bool is_beside_malloc(void *function)
{
    Dl_info own, allocator;
    return dladdr(function, &own) && dladdr(preload_find_next("malloc"), &allocator) &&
           own.dli_fbase == allocator.dli_fbase;
}

__attribute__((noinline)) static void look_up(struct wrapped_operator *wrapped)
{
    // Each failed search costs a message, and a C program would have twenty.
    static enum { UNASKED, ABSENT, STANDARD, OF_ALLOCATOR } supply;
    if (supply == UNASKED) {
        void *plain = preload_find_next("_Znwm");
        supply = !plain ? ABSENT : is_beside_malloc(plain) ? OF_ALLOCATOR : STANDARD;
    }
    wrapped->next = supply == ABSENT ? NULL : preload_find_next(wrapped->name);
    wrapped->is_passed_on = wrapped->next && supply == STANDARD;
    __atomic_store_n(&wrapped->is_known, true, __ATOMIC_RELEASE);
}

static inline bool is_passed_on(struct wrapped_operator *wrapped)
{
    if (!__atomic_load_n(&wrapped->is_known, __ATOMIC_ACQUIRE))
        look_up(wrapped);
    return wrapped->is_passed_on;
}

// Only the real operator can call the program's handler, and throw. Without one in the program, it
// is among the libraries of the code that called.
static operator_function *find_fallback(const struct wrapped_operator *wrapped, void *caller)
{
    Dl_info code;
    if (wrapped->next || !dladdr(caller, &code))
        return wrapped->next;
    void *library = dlopen(code.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    operator_function *function = library ? dlsym(library, wrapped->name) : NULL;
    return function ?: (operator_function *)preload_find_next(wrapped->name);
}

static inline void *allocate(size_t size, size_t alignment)
{
    void *block = NULL;
    if (alignment <= sizeof block)
        return malloc(size ?: 1);
    return posix_memalign(&block, alignment, size ?: 1) ? NULL : block;
}

// clang-format off
#define NEW_OPERATORS(X) \
    X(_Znwm, 0) X(_ZnwmRKSt9nothrow_t, 0) \
    X(_Znam, 0) X(_ZnamRKSt9nothrow_t, 0) \
    X(_ZnwmSt11align_val_t, second) X(_ZnwmSt11align_val_tRKSt9nothrow_t, second) \
    X(_ZnamSt11align_val_t, second) X(_ZnamSt11align_val_tRKSt9nothrow_t, second)
#define DELETE_OPERATORS(X) \
    X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvRKSt9nothrow_t) \
    X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvRKSt9nothrow_t) \
    X(_ZdlPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_t) X(_ZdaPvmSt11align_val_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
// clang-format on

#define DEFINE_NEW(name, alignment)                                                           \
    static struct wrapped_operator wrapped##name = {#name};                                   \
    EXPORTED operator_function name;                                                          \
    void *name(uintptr_t size, uintptr_t second, uintptr_t third)                             \
    {                                                                                         \
        if (is_passed_on(&wrapped##name))                                                     \
            return wrapped##name.next(size, second, third);                                   \
        void *block = allocate(size, alignment);                                              \
        if (block)                                                                            \
            return block;                                                                     \
        operator_function *real = find_fallback(&wrapped##name, __builtin_return_address(0)); \
        if (!real)                                                                            \
            abort();                                                                          \
        return real(size, second, third);                                                     \
    }

#define DEFINE_DELETE(name)                                             \
    static struct wrapped_operator wrapped##name = {#name};             \
    EXPORTED void name(void *block, uintptr_t second, uintptr_t third); \
    void name(void *block, uintptr_t second, uintptr_t third)           \
    {                                                                   \
        if (is_passed_on(&wrapped##name))                               \
            wrapped##name.next((uintptr_t)block, second, third);        \
        else                                                            \
            free(block);                                                \
    }

NEW_OPERATORS(DEFINE_NEW)
DELETE_OPERATORS(DEFINE_DELETE)

#define LOOK_UP(name, ...) is_passed_on(&wrapped##name);

// Later, the search could wait for a thread that is loading a library, and that waits for this one.
__attribute__((constructor)) static void start(void)
{
    NEW_OPERATORS(LOOK_UP)
    DELETE_OPERATORS(LOOK_UP)
}
