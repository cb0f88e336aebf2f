"""Writing and reading the system metrics of a simulated large machine, for a long time."""

from pathlib import Path

from bench.harness import Bench
from bench.process import ROOT, Command

SIMULATE = ROOT / "build/bench/simulate"
CPUS, PROCESSES = 192, 5000
HOUR, DAY = 3600, 86400


def simulate(path: Path, seconds: int) -> None:
    cost = Command("simulate", [SIMULATE, str(CPUS), str(PROCESSES), str(seconds)]).run(path)
    size = path.stat().st_size / 2**20
    print(
        f"  wrote {seconds} s: {size:.0f} MiB, in {cost.cpu:.1f} s of CPU and {cost.memory:.0f} MiB"
    )


def run(bench: Bench) -> None:
    hour, day = bench.scratch / "hour.scorch", bench.scratch / "day.scorch"
    print(f"\n{CPUS} CPUs and {PROCESSES} processes, a tick a second")
    simulate(hour, HOUR)
    simulate(day, DAY)
    race = bench.race(
        "reading them",
        bench.scorch("system", hour, name="an hour"),
        bench.scorch("system", day, name="a day"),
        bench.scorch("system", "--time", "12h:721m", day, name="a minute of the day"),
        bench.scorch("info", day, name="info on the day"),
    )
    bench.figure("times the memory for 24 times as long", race.ratio("memory", "a day", "an hour"))
