// A library or a program whose one busy function is called NAME.
#include "spin.h"

#ifndef NAME
#define NAME work
#endif

static KEEP void NAME(void)
{
    spin(60);
}

void run(void)
{
    NAME();
    STAY();
}

int main(void)
{
    run();
    return 0;
}
