"""A store of many runs: what adding, comparing and summing cost, and its size."""

import itertools
import json
import random
import shutil
import sqlite3
import statistics
import subprocess
from pathlib import Path

from bench.harness import Bench

RUNS, STACKS, FUNCTIONS, RUNS_A_COMMIT = 10_000, 2_000, 1_000, 10
SEEDS = 200  # runs that scorch adds; SQLite copies them, which is far quicker
KIB = 1024
IMPORTS = "import asyncio, email.parser, json, logging, pydoc, unittest, xml.dom.minidom"


class Program:
    """Makes up runs that each have STACKS of its call paths, with a few hot ones."""

    def __init__(self) -> None:
        self.rng = rng = random.Random(1)
        words = "read parse buffer table node write index flush cache lookup hash token".split()
        names = [f"{'_'.join(rng.sample(words, 3))}_{number}" for number in range(FUNCTIONS)]
        paths = ["main"]
        while len(paths) < 2 * STACKS:
            paths.append(f"{rng.choice(paths[len(paths) // 2:])};{rng.choice(names)}")
        self.paths = list(dict.fromkeys(paths))
        self.weights = [int(rng.paretovariate(1.2)) for _ in self.paths]

    def write_runs(self, folder: Path, count: int) -> Path:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for run in range(count):
            chosen = self.rng.sample(range(len(self.paths)), STACKS)
            noise = self.rng.randbytes(STACKS)
            lines = (f"{self.paths[i]} {self.weights[i] + n % 4}\n" for i, n in zip(chosen, noise))
            (folder / f"{run}.folded").write_text("".join(lines))
        return folder


def convert(bench: Bench, folder: Path, ending: str) -> Path:
    result = folder.with_name(folder.name + ending)
    result.mkdir()
    for path in folder.iterdir():
        # Without the option, pprof's file would lack frames that the store keeps.
        bench.scorch("convert", "--show-machinery", path, "-o", result / (path.stem + ending)).run()
    return result


def mean_size(folder: Path) -> float:
    return statistics.mean(path.stat().st_size for path in folder.iterdir())


def measure_adding(bench: Bench, store: str, files: Path) -> None:
    print("\nAdding one run, in a process of its own")
    costs = [
        bench.scorch("store", "add", "--store", store, "--tag=commit=late", path).run()
        for path in files.iterdir()
    ]
    bench.figure("median ms", 1000 * statistics.median(cost.wall for cost in costs))
    bench.figure("median ms of CPU", 1000 * statistics.median(cost.cpu for cost in costs))


def measure_comparing(bench: Bench, store: str, sides: list[Path]) -> None:
    for side in sides:
        bench.scorch("store", "add", "--store", store, f"--tag=commit={side.name}", side).run()
    queries = [f"store:commit={side.name}" for side in sides]
    stored = bench.scorch("compare", "--json", "--store", store, *queries, name="store")
    commands = [
        bench.scorch("compare", "--json", *(Path(f"{side}{end}") for side in sides), name=end)
        for end in (".scorch", ".pb.gz")
    ]
    race = bench.race(f"Comparing {RUNS_A_COMMIT} runs with as many", stored, *commands)
    for files in commands:
        bench.figure(
            f"times the wall time of {files.name}", race.ratio("wall", "store", files.name)
        )
    bench.same_output(stored, commands[0], lambda output: json.loads(output)["total"]["delta"])


def write_sides(bench: Bench, program: Program, prefix: str) -> list[Path]:
    sides = [program.write_runs(bench.scratch / (prefix + name), RUNS_A_COMMIT) for name in "ab"]
    for side, ending in itertools.product(sides, (".scorch", ".pb.gz")):
        convert(bench, side, ending)
    return sides


def measure_recordings(bench: Bench) -> None:
    print("\nRecordings of Python's imports, with files and lines")
    if not bench.may_record():
        return
    runs, store = bench.scratch / "recorded", bench.scratch / "recorded.db"
    words = ["record", "-q", "--runs=30", "-F", "5000", "-o", str(runs), "--store", str(store)]
    subprocess.run([bench.binary, *words, "python3", "-c", IMPORTS], check=True)
    pprof_size = mean_size(convert(bench, runs, ".pb.gz"))
    bench.figure("times the size of gzipped pprof", store.stat().st_size / 30 / pprof_size)


def copy_seeds(store: Path) -> None:
    database = sqlite3.connect(store)
    for n in range(SEEDS, RUNS, SEEDS):
        database.executescript(
            f"""
            INSERT INTO runs SELECT number + {n}, random(), date, facts FROM runs
                WHERE number <= {SEEDS};
            INSERT INTO tags SELECT key, value, run + {n} FROM tags WHERE run <= {SEEDS};
            INSERT INTO contents SELECT run + {n}, functions, profile FROM contents
                WHERE run <= {SEEDS};
            """
        )
    database.close()


def run(bench: Bench) -> None:
    program, store = Program(), bench.scratch / "runs.db"
    for commit in range(SEEDS // RUNS_A_COMMIT):
        runs = program.write_runs(bench.scratch / "runs", RUNS_A_COMMIT)
        tags = ["--tag=benchmark=made-up", f"--tag=commit={commit}"]
        bench.scorch("store", "add", "--store", store, *tags, runs).run()
    copy_seeds(store)
    size = store.stat().st_size / RUNS
    sides = write_sides(bench, program, "sqlite-")
    print(f"\n{RUNS} runs of {STACKS} stacks")
    bench.figure("KiB a run", size / KIB)
    bench.figure("times the size of gzipped pprof", size / mean_size(Path(f"{sides[0]}.pb.gz")))
    measure_adding(bench, str(store), program.write_runs(bench.scratch / "runs", 20))
    measure_comparing(bench, str(store), sides)
    print("\nSumming every run")
    cost = bench.scorch("top", "--store", store, "store:").run()
    bench.figure("seconds", cost.wall)
    bench.figure("seconds of CPU", cost.cpu)
    measure_recordings(bench)
