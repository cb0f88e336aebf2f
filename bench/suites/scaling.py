"""Whether each command's time and memory grow in proportion to its input."""

import random
from pathlib import Path

from bench.harness import Bench
from bench.process import Command

USUAL_SAMPLES = 100_000
FACTOR = 10
DEEPEST = 20

# "@" stands for the input, and a word that starts with it for a sibling in another format.
COMMAND_LINES = [
    "flame @",
    "flame --flamechart @",
    "fold @",
    "top @",
    "top --callers f1 @",
    "info @",
    "sizes @",
    "calc A-B/2 A=@ B=@",
    "diff @ @",
    "compare @ @ @ --vs @ @ @",
    "report @",
]
WRITTEN_FORMATS = ["scorch", "pprof", "speedscope", "firefox"]


def run(bench: Bench) -> None:
    sizes = (USUAL_SAMPLES, USUAL_SAMPLES * FACTOR)
    inputs = [write_profile(bench.scratch / f"{samples}.txt", samples) for samples in sizes]
    for line in COMMAND_LINES:
        measure_growth(bench, line, inputs)
    for name in WRITTEN_FORMATS:
        measure_growth(bench, f"convert @ --to {name} -o @.{name}", inputs)
        measure_growth(bench, f"top @.{name}", inputs)
    measure_growth(bench, "convert @ --to csv", inputs)
    inputs = [write_profile(path, samples, has_lines=True) for path, samples in zip(inputs, sizes)]
    measure_growth(bench, "annotate ^f1$ @", inputs)


def measure_growth(bench: Bench, line: str, inputs: list[Path]) -> None:
    def command(name: str, path: Path) -> Command:
        words = (word.replace("@", str(path)) for word in line.split())
        return bench.scorch(*words, "-j", "1", name=name)

    race = bench.race(line, command("usual", inputs[0]), command("large", inputs[1]))
    bench.figure("times the CPU time", race.ratio("cpu", "large", "usual"))
    bench.figure("times the memory", race.ratio("memory", "large", "usual"))


def write_profile(path: Path, samples: int, has_lines: bool = False) -> Path:
    """perf text in which distinct stacks, functions and threads all grow with the samples."""
    rng = random.Random(1)
    functions, threads = samples // 50, samples // 10_000
    by_depth: list[list[str]] = [[""]] + [[] for _ in range(DEEPEST)]
    for number in range(samples // 5):
        callee, depth = int(functions ** rng.random()), number % DEEPEST
        frame = f"\t{0x1000 + 16 * callee:x} f{callee} (/bin/app)\n"
        frame += f"  app.c:{callee}\n" if has_lines else ""
        by_depth[depth + 1].append(frame + rng.choice(by_depth[depth]))
    stacks = [stack for stacks in by_depth[1:] for stack in stacks]
    with path.open("w") as file:
        for number in range(samples):
            thread = rng.randrange(threads)
            file.write(f"worker-{thread} {100 + thread} {number / 1000:.6f}: 1000000 cpu-clock:\n")
            file.write(rng.choice(stacks) + "\n")
    return path
