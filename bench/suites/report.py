"""The report's size, and its speed in Chromium beside speedscope's on the same profile."""

import json
import random
import subprocess
from pathlib import Path

from bench.harness import Bench
from bench.process import ROOT, Command, Failure, Word
from bench.suites.system import CPUS, DAY, PROCESSES, SIMULATE

EVENTS, STACKS = 1_000_000, 200_000
FUNCTIONS, CALLEES, DEPTHS = 2000, 3, range(12, 25)
THREADS, PERIOD_NS = 8, 1_000_000
ACTIONS = ["first paint", "zoom", "search"]

Timings = dict[str, dict[str, float]]


def run(bench: Bench) -> None:
    if subprocess.run([ROOT / "tools/setup", "browser"]).returncode:
        raise Failure("the report's speed is measured in Chromium")
    subprocess.run([ROOT / "tools/npm-install", "all"], check=True)
    many_events(bench)
    long_day(bench)


def many_events(bench: Bench) -> None:
    print(f"\n{EVENTS:,} events and {STACKS:,} stacks")
    profile, theirs = bench.scratch / "events.pprof", bench.scratch / "events.speedscope.json"
    profile.write_bytes(make_profile())
    ours = write_report(bench, profile)
    # Its `sampled` kind of profile is the one that speedscope loads fastest.
    words: list[Word] = ["convert", profile, "--metric", "samples", "--root", "none"]
    bench.scorch(*words, "-o", theirs).run()
    rounds = [in_browser("flame", ours) for _ in range(bench.rounds)]
    in_browser("speedscope", theirs)
    for action in ACTIONS:
        bench.figure(f"ms of CPU for {action}", min(own[action]["cpu"] for own in rounds))


def long_day(bench: Bench) -> None:
    print(f"\na day from {CPUS} CPUs and {PROCESSES} processes")
    day = bench.scratch / "day.scorch"
    Command("simulate", [SIMULATE, str(CPUS), str(PROCESSES), str(DAY)]).run(day)
    timings = in_browser("system", write_report(bench, day))
    bench.check("a disk that is saturated for 5 s shows as 100%", timings["disk"]["peak"] >= 100)


def write_report(bench: Bench, source: Path) -> Path:
    path = bench.scratch / f"{source.stem}.html"
    cost = bench.scorch("report", source, "-o", path).run()
    print(f"  written in {cost.cpu:.2f} s of CPU and {cost.memory:.0f} MiB")
    return path


def in_browser(kind: str, path: Path) -> Timings:
    words: list[Word] = ["node", ROOT / "bench/browser.js", kind, path]
    done = subprocess.run(words, stdout=subprocess.PIPE)
    if done.returncode:
        raise Failure(f"Chromium could not use {path.name}")
    timings: Timings = json.loads(done.stdout)
    print(f"  {path.name}, {path.stat().st_size / 1e6:.1f} MB")
    for action, cost in timings.items():
        if "cpu" in cost:
            print(
                f"    {action:<14}{cost['cpu']:8.0f} ms of CPU{cost['wall']:8.0f} ms by the clock"
            )
    return timings


def varint(number: int) -> bytes:
    head = bytes([number & 0x7F | 0x80 * (number > 0x7F)])
    return head + varint(number >> 7) if number > 0x7F else head


def field(key: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(key << 3) + varint(value)
    return varint(key << 3 | 2) + varint(len(value)) + value


def make_stacks(rng: random.Random) -> list[bytes]:
    """Random walks on a call graph, each as the locations of a pprof sample."""
    callees = [rng.sample(range(2, FUNCTIONS + 1), CALLEES) for _ in range(FUNCTIONS + 1)]
    stacks: set[tuple[int, ...]] = set()
    while len(stacks) < STACKS:
        path = [1]
        for choice in rng.choices(range(CALLEES), range(CALLEES, 0, -1), k=rng.choice(DEPTHS) - 1):
            path.append(callees[path[-1]][choice])
        stacks.add(tuple(path))
    coded = [varint(number) for number in range(FUNCTIONS + 1)]
    return [field(1, b"".join(coded[at] for at in reversed(path))) for path in sorted(stacks)]


def make_profile() -> bytes:
    """A pprof file with each event's time in a label. Every stack has at least one event."""
    rng = random.Random(1)
    stacks = make_stacks(rng)
    events = stacks + rng.choices(stacks, k=EVENTS - STACKS)
    rng.shuffle(events)
    words = ["", "samples", "count", "cpu", "nanoseconds", "time", "tid"]
    parts = [field(1, field(1, name) + field(2, name + 1)) for name in (1, 3)]
    values = field(2, varint(1) + varint(PERIOD_NS))
    threads = [field(3, field(1, 6) + field(3, tid + 1)) for tid in range(THREADS)]
    time_key, step_ns = field(1, 5) + field(4, 4), PERIOD_NS // THREADS
    for at, stack in enumerate(events):
        time = field(3, time_key + field(3, at * step_ns + rng.randrange(1, step_ns)))
        parts.append(field(2, stack + values + threads[at % THREADS] + time))
    for number in range(1, FUNCTIONS + 1):
        parts.append(field(4, field(1, number) + field(4, field(1, number))))
        parts.append(field(5, field(1, number) + field(2, len(words))))
        words.append(f"module{number % 40}::function{number}")
    return b"".join(parts + [field(6, word.encode()) for word in words])
