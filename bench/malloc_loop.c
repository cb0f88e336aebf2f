// A loop of nothing but malloc and free, with the given number of rounds and largest size.
#include <stdlib.h>

enum { LIVE_BLOCKS = 256, SMALLEST = 16 };

static void *volatile blocks[LIVE_BLOCKS];

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size_t rounds = strtoul(argv[1], NULL, 10), largest = strtoul(argv[2], NULL, 10);
    for (size_t i = 0, size = SMALLEST; i < rounds; i++) {
        free(blocks[i % LIVE_BLOCKS]);
        blocks[i % LIVE_BLOCKS] = malloc(size);
        size = size + SMALLEST > largest ? SMALLEST : size + SMALLEST;
    }
    return 0;
}
