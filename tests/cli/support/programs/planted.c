// Works and waits for known times. PARSE_MS and WAIT_MS plant a regression.
#include <unistd.h>

#include "spin.h"

#ifndef PARSE_MS
#define PARSE_MS 10
#endif
#ifndef WAIT_MS
#define WAIT_MS 2
#endif

KEEP void parse(void)
{
    spin(PARSE_MS);
}

KEEP void render(void)
{
    spin(21);
}

KEEP void poll_device(void)
{
    usleep(5000);
    STAY();
}

KEEP void await_reply(void)
{
    usleep(WAIT_MS * 1000);
    STAY();
}

int main(void)
{
    parse();
    poll_device();
    await_reply();
    render();
    return 0;
}
