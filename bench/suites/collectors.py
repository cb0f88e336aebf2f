"""What a tick of the collectors costs, beside `pidstat -u`, among many idle processes."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from bench.harness import Bench, Race
from bench.process import Command

IDLE_PROCESSES = 2000
FEW, MANY = 1, 6  # ticks, a second apart; the difference leaves out the cost of starting


@contextmanager
def idle_processes(count: int) -> Iterator[None]:
    script = f"for _ in $(seq {count}); do sleep 3600 >/dev/null & done; echo; wait"
    with subprocess.Popen(
        ["sh", "-c", script], stdout=subprocess.PIPE, start_new_session=True
    ) as shell:
        try:
            assert shell.stdout
            shell.stdout.readline()
            yield
        finally:
            os.killpg(shell.pid, signal.SIGKILL)


def recorder(bench: Bench, name: str, *options: str) -> list[Command]:
    record = ["record", "-o", str(bench.scratch / "metrics.scorch"), *options, "--duration"]
    return [bench.scorch(*record, f"{ticks}s", name=f"{name}, {ticks}") for ticks in (FEW, MANY)]


def seconds_for_tick(race: Race, name: str) -> float | None:
    if f"{name}, {FEW}" in race.skipped:
        return None
    seconds = (race.costs[f"{name}, {MANY}"].cpu - race.costs[f"{name}, {FEW}"].cpu) / (MANY - FEW)
    print(f"  {name:<24}{seconds * 1000:.2f} ms a tick")
    return seconds


def print_share(bench: Bench, race: Race, where: str) -> None:
    seconds = seconds_for_tick(race, "all")
    bench.figure(f"percent of a CPU for all collectors, {where}", seconds and 100 * seconds)


def run(bench: Bench) -> None:
    whole = recorder(bench, "all", "--skip", "stacks")
    print_share(bench, bench.race("ticks on the machine as it is", *whole), "as it is")

    processes = recorder(bench, "processes", "--collect", "processes")
    pidstat = [Command(f"pidstat, {n}", ["pidstat", "-u", "1", str(n)]) for n in (FEW, MANY)]
    with idle_processes(IDLE_PROCESSES):
        title = f"ticks among {IDLE_PROCESSES} idle processes"
        race = bench.race(title, *processes, *whole, *pidstat)
    ours, peer = seconds_for_tick(race, "processes"), seconds_for_tick(race, "pidstat")
    bench.figure("times less CPU than pidstat", peer / ours if peer and ours else None)
    print_share(bench, race, "among them")
