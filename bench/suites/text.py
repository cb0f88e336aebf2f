"""Folding `perf script` text and drawing folded text, beside inferno and the Perl scripts."""

import os
import random
from pathlib import Path

from bench.harness import Bench, Race
from bench.process import Command


def run(bench: Bench) -> None:
    fold(bench, bench.input("repetitive.perf.txt"))
    fold(bench, bench.input("diverse.perf.txt"))
    folded = bench.input("big.folded")
    flame(bench, folded)
    flame(bench, shuffle(folded, bench.scratch / "shuffled.folded"))
    two_threads(bench, bench.input("diverse.perf.txt"))
    ten_copies(bench, bench.input("repetitive.perf.txt"))


def fold(bench: Bench, path: Path) -> None:
    scorch = bench.scorch("fold", "-j", "1", path)
    inferno = Command("inferno", ["inferno-collapse-perf", "--nthreads", "1", path])
    script = Command("stackcollapse-perf.pl", ["stackcollapse-perf.pl", path])
    race = bench.race(f"fold {path.name}", scorch, count_lines(path), inferno, script)
    print_ratios(bench, race)
    bench.same_output(scorch, inferno, essence=stacks_as_inferno_spells_them)


def flame(bench: Bench, path: Path) -> None:
    race = bench.race(
        f"flame {path.name}",
        bench.scorch("flame", "-j", "1", path),
        count_lines(path),
        # inferno's default leaves out only boxes under 0.01% of the width: about 0.1 pixels,
        # which is the default of the other two.
        Command("inferno", ["inferno-flamegraph", path]),
        Command("flamegraph.pl", ["flamegraph.pl", path]),
    )
    print_ratios(bench, race)


def two_threads(bench: Bench, path: Path) -> None:
    one = bench.scorch("fold", "-j", "1", path, name="one thread")
    two = bench.scorch("fold", "-j", "2", path, name="two threads")
    race = bench.race(f"fold {path.name} on two threads", one, two)
    has_cores = len(os.sched_getaffinity(0)) >= 2
    speedup = race.ratio("wall", one.name, two.name) if has_cores else None
    bench.figure("times as fast as one thread, by wall time", speedup)
    bench.same_output(one, two)


def ten_copies(bench: Bench, path: Path) -> None:
    one = bench.scorch("fold", name="one copy", piped=[path])
    ten = bench.scorch("fold", name="ten copies", piped=[path] * 10)
    race = bench.race(f"fold {path.name} through a pipe", one, ten)
    bench.figure("times one copy's memory", race.ratio("memory", ten.name, one.name))


def print_ratios(bench: Bench, race: Race) -> None:
    print(f"  scorch takes {race.ratio('cpu', 'scorch', 'wc -l'):.1f} times the CPU time of wc -l")
    bench.figure("times as fast as inferno", race.ratio("cpu", "inferno", "scorch"))
    bench.figure("share of inferno's memory", race.ratio("memory", "scorch", "inferno"))


def stacks_as_inferno_spells_them(folded: bytes) -> list[bytes]:
    """inferno, like the script, takes the brackets of `operator()` for an argument list."""
    return sorted(folded.replace(b"operator()", b"operator").splitlines())


def count_lines(path: Path) -> Command:
    return Command("wc -l", ["wc", "-l", path])


def shuffle(source: Path, destination: Path) -> Path:
    with source.open("rb") as file:
        lines = file.readlines()
    random.Random(1).shuffle(lines)
    with destination.open("wb") as file:
        file.writelines(lines)
        os.fsync(file.fileno())  # or the kernel writes it out during the race
    return destination
