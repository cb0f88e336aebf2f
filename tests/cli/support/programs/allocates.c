// Known allocations. The first argument names a scene.
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SITE __attribute__((noinline)) static

enum { MIB = 1 << 20 };

static __thread void *volatile block;

// Each site asks for a size of its own, so that the compiler merges none.
#define CHURN(name, size)     \
    SITE void name(void)      \
    {                         \
        block = malloc(size); \
        free(block);          \
    }

CHURN(empty, 0) // NOLINT(clang-analyzer-optin.portability.UnixAPI)
CHURN(tiny, 24)
CHURN(even, 496) // three of these take turns with one of nearly the same size
CHURN(odd, 497)
CHURN(page, 5000)
CHURN(large, 300000)

static void rhythm(void)
{
    for (int i = 0; i < 400000; i++) {
        empty();
        tiny();
        even();
        even();
        even();
        odd();
        if (i % 10 == 0)
            page();
        if (i % 1000 == 0)
            large();
    }
}

// Builds a list of blocks of 1000 bytes.
#define LIST(name, extra)                         \
    SITE void **name(int count)                   \
    {                                             \
        void **list = NULL;                       \
        for (int i = 0; i < count; i++) {         \
            void **node = malloc(1000 + (extra)); \
            *node = list;                         \
            list = node;                          \
        }                                         \
        return list;                              \
    }

LIST(kept, 0)
LIST(held, 1)
LIST(later, 2)

static void *free_list(void *list)
{
    for (void *next; list; list = next) {
        next = *(void **)list;
        free(list);
    }
    return NULL;
}

static void lives(int scale)
{
    block = kept(10000 * scale);
    pthread_t other;
    pthread_create(&other, NULL, free_list, held(30000));
    pthread_join(other, NULL);
    free_list(later(20000));
}

// Makes `count` blocks of one size live at a time, over and over.
SITE void batches(size_t size, int count, int rounds)
{
    static void *volatile batch[64];
    while (rounds--) {
        for (int i = 0; i < count; i++)
            batch[i] = malloc(size);
        for (int i = 0; i < count; i++)
            free(batch[i]);
    }
}

#define LEAK(name, call) \
    SITE void name(void) \
    {                    \
        block = (call);  \
    }

LEAK(by_malloc, malloc(1 * MIB))
LEAK(by_calloc, calloc(2, MIB))
LEAK(by_realloc, realloc(malloc(MIB), 3 * MIB))
LEAK(by_reallocarray, reallocarray(NULL, 4, MIB))
LEAK(by_memalign, memalign(64, 5 * MIB))
LEAK(by_aligned_alloc, aligned_alloc(64, 6 * MIB))
LEAK(by_valloc, valloc(7 * MIB))

SITE void by_posix_memalign(void)
{
    void *aligned;
    block = posix_memalign(&aligned, 64, 8 * MIB) ? NULL : aligned;
}

SITE void by_failed_realloc(void)
{
    volatile size_t too_much = SIZE_MAX / 2;
    block = malloc(9 * MIB);
    errno = 0;
    if (realloc(block, too_much) || malloc(too_much) || errno != ENOMEM)
        abort();
}

static void family(void)
{
    errno = EDOM;
    by_malloc();
    if (errno != EDOM)
        abort();
    by_calloc();
    by_realloc();
    by_reallocarray();
    by_memalign();
    by_aligned_alloc();
    by_valloc();
    by_posix_memalign();
    by_failed_realloc();
}

LEAK(in_parent, malloc(2 * MIB))
LEAK(in_child, malloc(3 * MIB))
LEAK(in_thread, malloc(4 * MIB))
LEAK(in_coroutine, malloc(5 * MIB))

static void *outlive_first_thread(void *first)
{
    void *early = block = malloc(6 * MIB);
    pthread_join(*(pthread_t *)first, NULL);
    free(early);
    in_thread();
    return NULL;
}

// The coroutine's stack ends just before memory that can't be read.
static void run_coroutine(void)
{
    enum { SIZE = 64 << 10 };
    char *stack = mmap(NULL, 2 * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack, SIZE, PROT_READ | PROT_WRITE);
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, in_coroutine, 0);
    swapcontext(&caller, &coroutine);
}

static void relatives(void)
{
    in_parent();
    if (!fork()) {
        free(block);
        in_child();
        _exit(0);
    }
    wait(NULL);
    run_coroutine();
    static pthread_t first, second;
    first = pthread_self();
    pthread_create(&second, NULL, outlive_first_thread, &first);
    pthread_exit(NULL);
}

// Runs this program's scene "leak" in each way that there is, without descriptors or variables.
static void launches(char *self)
{
    char *words[] = {self, "leak", NULL}, *none[] = {NULL}, *command;
    closefrom(3);
    clearenv();
    // NOLINTNEXTLINE(cert-env33-c)
    if (asprintf(&command, "'%s' leak", self) < 0 || system(command) || pclose(popen(command, "r")))
        abort();
    pid_t pid;
    posix_spawn(&pid, self, NULL, NULL, words, none);
    posix_spawnp(&pid, self, NULL, NULL, words, NULL);
    if (!vfork()) {
        execve(self, words, none);
        _exit(1);
    }
    if (!fork())
        execle(self, self, "leak", NULL, none);
    if (!fork())
        fexecve(fileno(fopen(self, "r")), words, none);
    while (wait(NULL) > 0)
        continue;
    in_parent();
    execlp(self, self, "leak", NULL);
}

#ifdef OWN_ALLOCATOR
void *malloc(size_t size)
{
    extern void *__libc_malloc(size_t);
    return __libc_malloc(size);
}
#endif

int main(int argc, char **argv)
{
    const char *scene = argv[1];
    if (!strcmp(scene, "rhythm"))
        rhythm();
    if (!strcmp(scene, "lives"))
        lives(argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1);
    if (!strcmp(scene, "batches"))
        batches(strtoul(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10), 5000);
    if (!strcmp(scene, "late")) {
        batches(1000, 1, 2000000);
        block = kept(10000);
    }
    if (!strcmp(scene, "family"))
        family();
    if (!strcmp(scene, "relatives"))
        relatives();
    if (!strcmp(scene, "launches"))
        launches(argv[0]);
    if (!strcmp(scene, "leak") || !strcmp(scene, "crash"))
        by_malloc();
    if (!strcmp(scene, "crash"))
        raise(SIGKILL);
    if (!strcmp(scene, "plugin"))
        return ((int (*)(void))dlsym(dlopen(argv[2], RTLD_NOW), "use_operators"))();
    return 0;
}
