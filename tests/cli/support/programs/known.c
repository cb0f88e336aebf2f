// Spends 400 ms in known shares. With arguments, runs each as a plug-in and then replaces itself.
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

KEEP void direct(void)
{
    spin(80);
}

KEEP void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        spin(60);
    STAY();
}

INLINE void inner(void)
{
    spin(60);
}

INLINE void outer(void)
{
    inner();
}

KEEP void holds_inlined(void)
{
    outer();
}

KEEP int compare(const void *a, const void *b)
{
    spin(40);
    return *(const int *)a - *(const int *)b;
}

KEEP void sorts(void)
{
    int pair[] = {2, 1};
    qsort(pair, 2, sizeof *pair, compare);
    STAY();
}

KEEP void *in_thread(void *unused)
{
    spin(40);
    prctl(PR_SET_NAME, "renamed");
    spin(40);
    return unused;
}

KEEP void in_child(void)
{
    prctl(PR_SET_NAME, "child");
    spin(80);
}

// Its call returns to whatever comes after the function.
KEEP void gives_up(void)
{
    abort();
}

KEEP int run_plugins(char **paths)
{
    for (; paths[1]; paths++) {
        void *plugin = dlopen(*paths, RTLD_NOW);
        if (!plugin)
            gives_up();
        ((void (*)(void))dlsym(plugin, "run"))();
        dlclose(plugin);
    }
    return execv(*paths, paths);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return run_plugins(argv + 1);
    if (!fork()) {
        in_child();
        _exit(0);
    }
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    direct();
    recurse(5);
    holds_inlined();
    sorts();
    pthread_join(thread, NULL);
    wait(NULL);
    return 0;
}
