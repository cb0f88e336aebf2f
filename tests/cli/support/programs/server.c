// A server on the Unix socket "socket", and its client. HANDLE_MS plants a regression, and KEPT_MIB
// a leak.
//
//     server serve [daemon|stubborn|crash]
//     server ask COUNT
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "spin.h"

#ifndef HANDLE_MS
#define HANDLE_MS 2
#endif

static const struct sockaddr_un address = {AF_UNIX, "socket"};

KEEP void start_up(void)
{
    spin(30);
}

KEEP void handle(void)
{
#ifdef KEPT_MIB
    static void *volatile kept;
    kept = malloc(KEPT_MIB << 20);
#endif
    spin(HANDLE_MS);
}

KEEP void think(void)
{
    spin(3);
}

static int ask(int count)
{
    for (int i = 0; i < count; i++) {
        char answer;
        int fd = socket(AF_UNIX, SOCK_STREAM, 0);
        if (connect(fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
            read(fd, &answer, 1) != 1)
            return puts("no answer"), 7;
        close(fd);
        think();
    }
    printf("served %d requests\n", count);
    return 0;
}

static int serve(const char *manner)
{
    alarm(100); // so that a failing test leaves nothing for long
    if (!strcmp(manner, "stubborn"))
        signal(SIGTERM, SIG_IGN);
    if (*manner && strcmp(manner, "crash") != 0) {
        if (daemon(1, 1) < 0)
            return 1;
        alarm(100);
    }
    FILE *pids = fopen("pids", "a");
    fprintf(pids, "%d\n", getpid());
    fclose(pids);
    start_up();
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    unlink(address.sun_path);
    if (bind(listener, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, 8) < 0)
        return 1;
    for (int served = 0;; served++) {
        int fd = accept(listener, NULL, NULL);
        if (served == 3 && !strcmp(manner, "crash")) {
            fputs("out of widgets\n", stderr);
            raise(SIGKILL);
        }
        handle();
        send(fd, "", 1, MSG_NOSIGNAL);
        close(fd);
    }
}

int main(int argc, char **argv)
{
    return strcmp(argv[1], "ask") ? serve(argc > 2 ? argv[2] : "")
                                  : ask((int)strtol(argv[2], NULL, 10));
}
