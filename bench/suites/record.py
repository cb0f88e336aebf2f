"""What recording costs, beside `perf record --call-graph dwarf -z`."""

import json
import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from bench.harness import Bench
from bench.process import MEASURE, ROOT, Command, Word

SECONDS = 5

Recorders = dict[str, list[Word]]  # what to put before a command, by name
Workload = Callable[[float, int], list[Word]]  # from seconds, and the number of call paths


def run(bench: Bench) -> None:
    if not bench.may_record():
        return
    ours, theirs = bench.scratch / "profile.scorch", bench.scratch / "perf.data"
    recorders: Recorders = {"alone": [], "scorch": [bench.binary, "record", "-o", ours, "--"]}
    if not Command("perf", perf_record(theirs)).missing_programs():
        recorders["perf"] = perf_record(theirs)
    workload = build_workload(bench.scratch / "workload")

    added_delay(bench, recorders)
    slowdown(bench, recorders, workload(SECONDS, 1000), ours)
    share = ours.stat().st_size / theirs.stat().st_size if theirs.exists() else None
    bench.figure(f"share of perf's file, at {ours.stat().st_size // 1024} KiB", share)
    memory_over_time(bench, recorders["scorch"], workload)


def perf_record(path: Path) -> list[Word]:
    words = "perf record -q --no-buildid-cache -e cpu-clock -F 999 --call-graph dwarf -z".split()
    return [*words, *(["--user-callchains"] if os.geteuid() else []), "-o", path, "--"]


def build_workload(path: Path) -> Workload:
    flags = ["-O2", "-g", "-fno-optimize-sibling-calls", "-pthread"]
    Command("cc", ["cc", *flags, ROOT / "bench/workload.c", "-o", path]).run()
    return lambda seconds, paths: [path, str(seconds), str(paths)]


def in_turns(
    recorders: Recorders, rounds: int, measure: Callable[[list[Word]], float]
) -> dict[str, float]:
    """The median of each recorder's figures."""
    figures = [{name: measure(words) for name, words in recorders.items()} for _ in range(rounds)]
    return {name: median(row[name] for row in figures) for name in recorders}


def added_delay(bench: Bench, recorders: Recorders) -> None:
    print("\nrecord sleep 0.1")
    walls = in_turns(
        recorders, 3 * bench.rounds, lambda words: Command("", [*words, "sleep", "0.1"]).run().wall
    )
    added = {name: wall - walls["alone"] for name, wall in walls.items() if name != "alone"}
    for name, seconds in added.items():
        print(f"  {name:<24}adds {seconds * 1000:.0f} ms")
    ratio = added["perf"] / added["scorch"] if "perf" in added else None
    bench.figure("times less delay than perf", ratio)


def slowdown(bench: Bench, recorders: Recorders, program: Sequence[Word], ours: Path) -> None:
    print(f"\nrecord {SECONDS} s of two threads")
    times, output = bench.scratch / "times", bench.scratch / "output"
    losses = []

    def time_for_work(words: list[Word]) -> float:
        Command("", [*words, MEASURE, times, *program]).run(output)
        if ours in words:
            info = subprocess.check_output([bench.binary, "info", "--json", ours])
            losses.append(json.loads(info)["facts"]["samples-lost"])
        return float(times.read_text().split()[1]) / int(output.read_text().split()[0])

    costs = in_turns(recorders, bench.rounds, time_for_work)
    for name in list(costs)[1:]:
        print(f"  {name:<24}slows it by {100 * (costs[name] / costs['alone'] - 1):.1f}%")
    ratio = costs["scorch"] / costs["perf"] if "perf" in costs else None
    bench.figure("times the program's time under perf", ratio)
    print(f"  samples lost: {sum(losses)}")


def memory_over_time(bench: Bench, record: list[Word], workload: Workload) -> None:
    print("\nrecord ten call paths for longer")
    peaks = []
    for seconds in (SECONDS, 4 * SECONDS):
        peaks.append(Command("", [*record, *workload(seconds, 10)]).run().memory)
        print(f"  {f'{seconds} s':<24}{peaks[-1]:.1f} MiB")
    bench.figure("times the shorter recording's memory", peaks[1] / peaks[0])
