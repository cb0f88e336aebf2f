// Has the symbols by which CPython is known, and says that it is version 3.99.
#include <time.h>

const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[4096]; // NOLINT(bugprone-reserved-identifier)

// NOLINTNEXTLINE(bugprone-reserved-identifier)
__attribute__((noinline)) void _PyEval_EvalFrameDefault(void)
{
    while (clock() < CLOCKS_PER_SEC / 20)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

int main(void)
{
    _PyEval_EvalFrameDefault();
    return 0;
}
