"""How small a change `ab --duet` finds on a busy machine, and how soon, beside hyperfine."""

import json
import os
import random
import shutil
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.harness import Bench
from bench.process import Command, Word
from bench.real_programs import busy_loops, output

RUN_SECONDS, CHANGE, BUDGET_SECONDS = 0.2, 0.01, 20
POOL_DUETS, HYPERFINE_RUNS, DRAWS = 50, 20, 40
DUETS_A_DRAW = {10: 5, 20: 7, 30: 9}  # and the plain rounds that `ab` adds to them

# An experiment that runs to its time limit has at least this much left of the default alpha.
ALPHA_AT_THE_LIMIT = "0.02"


def loop(steps: float) -> str:
    """An interpreter's loop, whose time is in proportion to its steps."""
    return f"awk 'BEGIN {{ for (i = 0; i < {steps:.0f}; i++) sum += i % 7 }}'"


def calibrate() -> float:
    steps = 2e6
    return steps * RUN_SECONDS / Command("awk", ["sh", "-c", loop(steps)]).run().cpu


def ask(bench: Bench, *words: Word) -> Any:
    return json.loads(output(bench, *words, "--json"))


@dataclass
class Pool:
    verdict: str  # of all its rounds
    seconds_a_duet: float  # with its share of plain rounds
    duets: list[list[Path]]  # the runs of each round, base first
    plain: list[list[Path]]


def record_pool(bench: Bench, name: str, base: str, new: str) -> Pool:
    folder, start = bench.scratch / name, time.monotonic()
    whole = ask(bench, "ab", "--duet", "--runs", str(POOL_DUETS), "--keep", folder, base, new)
    pool = Pool(whole["verdict"], (time.monotonic() - start) / POOL_DUETS, [], [])
    for path in sorted((folder / "base").iterdir()):
        is_duet = "duet" in ask(bench, "info", path)["facts"]
        (pool.duets if is_duet else pool.plain).append([path, folder / "new" / path.name])
    return pool


def draw_verdicts(bench: Bench, pool: Pool, duets: int, swaps: bool = False) -> list[str]:
    """Draws share most of their rounds, so one unlucky pool would give an alarm in most of them.

    Swapping the sides of each round at random prevents that. It would also hide a bias towards one
    side, for which there is the verdict of the whole pool.
    """
    rng, verdicts = random.Random(duets), []
    for _ in range(DRAWS):
        rounds = rng.sample(pool.duets, duets) + rng.sample(pool.plain, DUETS_A_DRAW[duets])
        base, new = zip(*(rng.sample(runs, 2) if swaps else runs for runs in rounds))
        options = ["-j1", "--alpha", ALPHA_AT_THE_LIMIT]
        verdicts.append(ask(bench, "compare", *options, *base, "--vs", *new)["verdict"])
    return verdicts


def hyperfine_seconds(bench: Bench, base: str, new: str) -> float | None:
    """The time to a 95% range of ±1%, going by the spread of a few runs.

    This takes the runs to be independent. Drift would make it longer.
    """
    if not shutil.which("hyperfine"):
        return None
    path = bench.scratch / "hyperfine.json"
    options: list[Word] = ["-N", "--runs", str(HYPERFINE_RUNS), "--export-json", path]
    Command("hyperfine", ["hyperfine", *options, base, new]).run()
    sides = json.loads(path.read_text())["results"]
    variance = sum((side["stddev"] / side["mean"]) ** 2 for side in sides)
    runs = variance * (statistics.NormalDist().inv_cdf(0.975) / 0.01) ** 2
    return float(runs * sum(side["mean"] for side in sides))


def race_to_one_percent(bench: Bench, base: str, new: str) -> None:
    start = time.monotonic()
    cpu = ask(bench, "ab", "--duet", "--max-time", "120s", base, new)["resources"]["cpu"]
    seconds = time.monotonic() - start
    bench.figure("seconds until `ab --duet` stopped", seconds)
    bench.figure("its range, ± percent", 50 * (cpu["ci"][1] - cpu["ci"][0]) / cpu["base"])
    peer = hyperfine_seconds(bench, base, new)
    bench.figure("seconds that hyperfine would take to ±1%", peer)
    bench.figure("how many times as long that is", peer and peer / seconds)


def run(bench: Bench) -> None:
    if not bench.may_record():
        return
    steps = calibrate()
    base, new = loop(steps), loop(steps * (1 + CHANGE))
    with busy_loops(len(os.sched_getaffinity(0))):
        race_to_one_percent(bench, base, new)
        changed = record_pool(bench, "changed", base, new)
        same = record_pool(bench, "same", base, base)
        bench.figure("load average", os.getloadavg()[0])
    bench.figure(f"duets in {BUDGET_SECONDS} s", BUDGET_SECONDS / changed.seconds_a_duet)
    print(f"  verdicts of the whole pools: {changed.verdict} and {same.verdict}")
    for duets in DUETS_A_DRAW:
        found = draw_verdicts(bench, changed, duets).count("slower")
        alarms = DRAWS - draw_verdicts(bench, same, duets, swaps=True).count("unchanged")
        bench.figure(f"% of draws of {duets} duets that find a 1% change", 100 * found / DRAWS)
        bench.figure(f"% of draws of {duets} duets with a false alarm", 100 * alarms / DRAWS)
