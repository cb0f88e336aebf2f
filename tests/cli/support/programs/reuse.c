// A JIT that runs `first` and then `second` at one address, for 0.1 s each. In between it waits for
// a line of input. It names them in a perf map, or with the argument "stale" it only finds a map
// from long ago.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// push rbp; mov rbp, rsp; again: dec rdi; jnz again; pop rbp; ret
static const unsigned char loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                     0xcf, 0x75, 0xfb, 0x5d, 0xc3};

static void run(void *code)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        ((void (*)(long))code)(1000000);
}

int main(int count, char **words)
{
    char path[64], draft[80];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    snprintf(draft, sizeof draft, "%s.draft", path);
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    int map = open(draft, O_WRONLY | O_CREAT | O_EXCL, 0644);
    dprintf(map, "%lx %zx first\n", (unsigned long)code, sizeof loop);
    int is_stale = count > 1 && !strcmp(words[1], "stale");
    if (is_stale)
        futimens(map, (struct timespec[]){{time(NULL) - 60}, {time(NULL) - 60}});
    rename(draft, path);
    dprintf(STDOUT_FILENO, "%s\n", path);
    run(code);
    if (is_stale || getchar() == EOF)
        return 0;
    dprintf(map, "%lx %zx second\n", (unsigned long)code, sizeof loop);
    run(code);
    return 0;
}
