// Spends equal time in a template's method, a lambda and an operator.
#include "spin.h"

namespace shapes
{

template <typename T> struct Grid {
    KEEP T area(T scale) const
    {
        spin(50);
        return scale;
    }
};

struct Point {
    __attribute__((always_inline)) void nudge(int)
    {
        spin(50);
    }

    KEEP Point &operator+=(int steps)
    {
        nudge(steps);
        return *this;
    }
};

template <typename Body> KEEP void apply(Body body)
{
    body();
    STAY();
}

} // namespace shapes

int main(int argc, char **)
{
    int area = shapes::Grid<int>().area(argc);
    shapes::Point() += argc;
    shapes::apply([]() KEEP { spin(50); });
    return area - argc;
}
