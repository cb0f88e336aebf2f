// Two benchmarks, of which PARSE_COST slows one.
#include <benchmark/benchmark.h>

#include "spin.h"

#ifndef PARSE_COST
#define PARSE_COST 1
#endif

KEEP void parse(long steps)
{
    for (long i = 0; i < PARSE_COST * steps; i++)
        __asm__ volatile("nop");
}

KEEP void render()
{
    for (long i = 0; i < 30000; i++)
        __asm__ volatile("nop");
}

void BM_parse(benchmark::State &state)
{
    for (auto _ : state)
        parse(state.range(0));
}
BENCHMARK(BM_parse)->Arg(20000);

template <typename A, typename B> void BM_render(benchmark::State &state)
{
    for (auto _ : state)
        render();
}
BENCHMARK_TEMPLATE(BM_render, int, long)->Unit(benchmark::kMicrosecond);

BENCHMARK_MAIN();
