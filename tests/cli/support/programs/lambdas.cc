// Lambdas and other functions that are private to the file, for which GCC's DWARF has no symbols.
// BODY is an attribute for their bodies, which says whether they are inlined.

volatile long sink;

namespace
{

struct Row {
    long size;
};

struct Counter {
    BODY void operator()(long step) const
    {
        sink += step;
    }
};

__attribute__((noipa)) void parse(const Row &row, unsigned long)
{
    [](long step) BODY { sink += 3 * step; }(row.size);
    {
        [](const Row *other) BODY {
            sink -= other->size;
            []() BODY { sink ^= 5; }();
        }(&row);
    }
}

} // namespace

int main(int argc, char **)
{
    parse({argc}, 0);
    Counter()(argc);
    [](unsigned short step) BODY { sink += 7 * step; }(argc);
}
