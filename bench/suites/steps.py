"""How often `history` is right, on histories that are put together from real recordings.

Each program is recorded in rounds, as bench/real_programs.py does. A round stands for a commit, and
has three unchanged runs and three that are 2% slower in one function. A history takes most of the
rounds, in order, so it keeps the machine's moods. The recordings are kept: delete their folder for
fresh ones.
"""

import json
import random
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench import real_programs
from bench.harness import Bench
from bench.process import ROOT
from bench.real_programs import CULPRIT, output, own_and_total

FOLDER = ROOT / "build/bench/histories"
ROUNDS, RUNS_A_COMMIT = 40, 3
RUN_SECONDS, FREQUENCY = 0.4, 4999
SAME, PLANTED = "same", "planted"
FLAT_DRAWS, STEP_DRAWS, FEWEST_COMMITS, SHORTEST_SIDE = 200, 100, 20, 3

History = list[Path]  # a folder of runs for each commit

# asv fits its steps to the median of each commit.
ASV_SCRIPT = """
import json, sys
from asv.step_detect import detect_steps
print(json.dumps([[step[0] for step in detect_steps(y)[1:]] for y in json.load(sys.stdin)]))
"""


def record(bench: Bench) -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    print(f"bench: recording {ROUNDS} rounds into {FOLDER}", file=sys.stderr)
    subjects = {
        name: real_programs.calibrate(bench, name, RUN_SECONDS, "-F", str(FREQUENCY))
        for name in real_programs.PROGRAMS
    }
    rng = random.Random(1)
    for number in range(ROUNDS):
        for name, subject in subjects.items():
            for version in rng.sample([SAME, PLANTED], 2):
                place = FOLDER / name / version / f"{number:02}"
                place.mkdir(parents=True)
                for run in range(RUNS_A_COMMIT):
                    subject.record_version(place / f"{run}.scorch", version == PLANTED)
    (FOLDER / "finished").touch()


def slot(place: Path) -> str:
    return f"slot={place.parent.name}-{place.name}"


def draw(folder: Path, has_step: bool, rng: random.Random) -> tuple[History, int]:
    """A history, and the place of its first slower commit."""
    length = rng.randint(FEWEST_COMMITS, ROUNDS)
    start = rng.randint(0, ROUNDS - length)
    rounds = sorted(rng.sample(range(start, start + length), length - rng.randint(0, length // 4)))
    # The slower version alone is as flat as the unchanged one.
    ends = [0, len(rounds)]
    step = rng.randint(SHORTEST_SIDE, len(rounds) - SHORTEST_SIDE) if has_step else rng.choice(ends)
    versions = [SAME] * step + [PLANTED] * (len(rounds) - step)
    return [folder / version / f"{n:02}" for version, n in zip(versions, rounds)], step


def ask_scorch(bench: Bench, store: Path, history: History) -> Any:
    query = ",".join(map(slot, history))
    return json.loads(output(bench, "history", "--json", "--store", store, query))["series"][0]


def ask_asv(series: list[list[float]]) -> list[list[int]] | None:
    """The places of the steps in each series, if asv is on PATH."""
    if not (program := shutil.which("asv")):
        return None
    python = Path(program).resolve().with_name("python")
    answer = subprocess.check_output([python, "-c", ASV_SCRIPT], input=json.dumps(series).encode())
    places: list[list[int]] = json.loads(answer)
    return places


def percent(truths: Iterator[bool]) -> float:
    return 100 * statistics.mean(truths)


def evaluate(bench: Bench, folder: Path, runs: int, costs: dict[Path, tuple[float, float]]) -> None:
    print(f"\n{folder.name}, {runs} a commit")
    store = bench.scratch / f"{folder.name}-{runs}.db"
    files = {place: sorted(place.iterdir())[:runs] for place in sorted(folder.glob("*/*"))}
    for place, paths in files.items():
        tags = [f"--tag=commit={place.name}", f"--tag={slot(place)}"]
        output(bench, "store", "add", "--store", store, *tags, *paths)
    rng = random.Random(2)
    flat = [draw(folder, False, rng)[0] for _ in range(FLAT_DRAWS)]
    stepped = [draw(folder, True, rng) for _ in range(STEP_DRAWS)]

    answers = (ask_scorch(bench, store, history) for history in flat)
    alarms = percent(bool(answer["steps"] or answer["creep"]) for answer in answers)
    bench.figure("scorch: flat histories with a step or creep, %", alarms)
    near = [
        [
            step
            for step in ask_scorch(bench, store, history)["steps"]
            if step["commit"] in {place.name for place in history[truth - 1 : truth + 2]}
        ]
        for history, truth in stepped
    ]
    bench.figure("scorch: placed within one commit, %", percent(map(bool, near)))
    named = (any(map(real_programs.names_culprit_first, steps)) for steps in near)
    bench.figure(f"scorch: and {CULPRIT} named first, %", percent(named))

    # asv knows nothing of functions, but can be told where to look.
    totals = {path: total for path, (_, total) in costs.items()}
    shares = {path: own / total for path, (own, total) in costs.items()}
    for what, values in (("the total", totals), (f"{CULPRIT}'s share", shares)):
        medians = {
            place: statistics.median(map(values.__getitem__, files[place])) for place in files
        }
        histories = flat + [history for history, _ in stepped]
        found = ask_asv([[medians[place] for place in history] for history in histories])
        if found is None:
            print("  not on PATH: asv")
            return
        bench.figure(
            f"asv on {what}: flat histories with a step, %", percent(map(bool, found[:FLAT_DRAWS]))
        )
        hits = (
            any(abs(place - truth) <= 1 for place in places)
            for places, (_, truth) in zip(found[FLAT_DRAWS:], stepped)
        )
        bench.figure(f"asv on {what}: placed within one commit, %", percent(hits))


def run(bench: Bench) -> None:
    if not (FOLDER / "finished").exists():
        if not bench.may_record():
            return
        record(bench)
    for name in real_programs.PROGRAMS:
        costs = {path: own_and_total(bench, path) for path in (FOLDER / name).glob("*/*/*.scorch")}
        same, planted = (
            [cost for path, cost in costs.items() if path.parts[-3] == version]
            for version in (SAME, PLANTED)
        )
        totals = [total for _, total in same]
        added = statistics.mean(own for own, _ in planted) - statistics.mean(own for own, _ in same)
        print(f"\n{name}")
        mean = statistics.mean(totals)
        bench.figure("standard deviation of the total, %", 100 * statistics.stdev(totals) / mean)
        bench.figure("the planted step, % of the total", 100 * added / mean)
        for runs in (RUNS_A_COMMIT, 1):
            evaluate(bench, FOLDER / name, runs, costs)
