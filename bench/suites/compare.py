"""What comparing costs beyond reading the same runs."""

import gzip
import random
from pathlib import Path

from bench import recordings
from bench.harness import Bench, Race

MANY = 500


def run(bench: Bench) -> None:
    folder = recordings.find(bench)
    if not folder:
        return
    for group in ("same-b", "leaf", "subtree"):
        race = race_with_reading(
            bench, f"24 runs against 24 ({group})", folder / "same-a", folder / group
        )
        bench.figure("times the CPU time of reading", race.ratio("cpu", "compare", "read"))

    sides = [resample(folder / group, bench.scratch / group) for group in ("same-a", "leaf")]
    race = race_with_reading(bench, f"{MANY} runs against {MANY}", *sides)
    bench.figure("times the CPU time of reading", race.ratio("cpu", "compare", "read"))


def race_with_reading(bench: Bench, title: str, base: Path, new: Path) -> Race:
    return bench.race(
        title,
        bench.scorch("top", "-j", "1", "--limit", "1", base, new, name="read"),
        bench.scorch("compare", "-j", "1", base, "--vs", new, name="compare"),
    )


def resample(source: Path, destination: Path) -> Path:
    """Writes many runs, each with the lines of two real ones mixed at random."""
    runs = [
        gzip.decompress(path.read_bytes()).splitlines(True) for path in sorted(source.iterdir())
    ]
    rng = random.Random(1)
    destination.mkdir()
    for number in range(MANY):
        lines = [line for run in rng.sample(runs, 2) for line in run if rng.random() < 0.5]
        (destination / f"{number}.folded.gz").write_bytes(gzip.compress(b"".join(lines), 1))
    return destination
