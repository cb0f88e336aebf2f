"""What `history` costs on a long history of large profiles. The store is kept for the next time."""

import itertools
import json
import random
import sys
from datetime import date, timedelta
from pathlib import Path

from bench.harness import Bench
from bench.process import ROOT
from bench.real_programs import output

STORE = ROOT / "build/bench/long-history.db"
COMMITS, RUNS_A_COMMIT, STACKS, FUNCTIONS = 3334, 3, 2000, 1500
# Between two steps, each commit draws its runs from the same few files.
STEPS, FILES = 10, 60
FIRST_COMMITS = [COMMITS * era // (STEPS + 1) for era in range(STEPS + 2)]


def make_stacks(rng: random.Random) -> dict[str, float]:
    """A call tree in which a few stacks have most of the cost."""
    stacks = ["main"]
    while len(stacks) < STACKS:
        stacks.append(f"{rng.choice(stacks)};function_{rng.randrange(FUNCTIONS)}")
    return {stack: 3 + 3000 / rank for rank, stack in enumerate(rng.sample(stacks, STACKS), 1)}


def write_run(path: Path, stacks: dict[str, float], rng: random.Random) -> Path:
    speed = rng.lognormvariate(0, 0.03)
    counts = {stack: round(rng.gauss(speed * cost, cost**0.5)) for stack, cost in stacks.items()}
    path.write_text("".join(f"{stack} {max(count, 1)}\n" for stack, count in counts.items()))
    return path


def fill(bench: Bench) -> None:
    print(f"bench: storing {COMMITS * RUNS_A_COMMIT} runs in {STORE}", file=sys.stderr)
    rng, store = random.Random(1), bench.scratch / "store.db"
    stacks = make_stacks(rng)
    for first, end in itertools.pairwise(FIRST_COMMITS):
        stacks[rng.choice(list(stacks))] += 0.02 * sum(stacks.values())
        files = [write_run(bench.scratch / f"{n}.folded", stacks, rng) for n in range(FILES)]
        for commit in range(first, end):
            runs = rng.sample(files, RUNS_A_COMMIT)
            options = [f"--tag=commit={commit}", f"--date={date(2010, 1, 1) + timedelta(commit)}"]
            output(bench, "store", "add", "--store", store, *options, *runs)
    store.rename(STORE)


def run(bench: Bench) -> None:
    if not STORE.exists():
        fill(bench)
    bench.race(
        f"{COMMITS * RUNS_A_COMMIT} runs of {STACKS} stacks",
        bench.scorch("history", "--store", STORE, name="history"),
        bench.scorch(
            "history", "--store", STORE, "-o", bench.scratch / "h.html", name="with a page"
        ),
    )
    [series] = json.loads(output(bench, "history", "--json", "--store", STORE))["series"]
    found = [int(step["commit"]) for step in series["steps"]]
    bench.check(
        "the planted steps, and nothing else, are found",
        found == FIRST_COMMITS[1:-1] and not series["creep"],
    )
