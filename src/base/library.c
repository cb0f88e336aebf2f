#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

struct error *library_load(const char *file, const char *advice,
                           const struct library_function *functions, size_t count)
{
    void *library = dlopen(file, RTLD_NOW);
    for (size_t i = 0; library && i < count; i++) {
        void *address = dlsym(library, functions[i].name);
        if (!address)
            return error_new("%s lacks %s", file, functions[i].name);
        memcpy(functions[i].pointer, &address, sizeof address);
    }
    return library ? NULL : error_new("%s; %s", dlerror(), advice);
}
