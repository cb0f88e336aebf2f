"""Recording Java, beside JFR: are the shares right, are the stacks whole, and what does it cost?"""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from bench.harness import Bench
from bench.process import ROOT, Command, Word

SHOP = ROOT / "tests/cli/support/programs/shop/Shop.java"
MARKS = ("[broken]", "[truncated]", "[doubtful]")
ROUNDS = 5

Stacks = dict[str, float]


def run(bench: Bench) -> None:
    print("\nJava")
    if not shutil.which("javac"):
        print("  skipped: there is no JDK on PATH; tools/setup profilers installs one")
        return
    if not bench.may_record():
        return
    javac: list[Word] = ["javac", "-d", bench.scratch, SHOP, ROOT / "bench/Allocator.java"]
    shop: list[Word] = ["java", "-cp", bench.scratch, "shop.Shop", "checkOut", "150000"]

    stacks = measure(bench, "javac", javac, "-J")
    for name, found in stacks.items():
        whole = 100 - percent(found, *MARKS)
        bench.figure(f"{name}: % of stacks that are whole", whole)
    stacks = measure(bench, "a program of known cost", shop, "")
    for name, found in stacks.items():
        orders = {stack: cost for stack, cost in found.items() if "Shop.checkOut" in stack}
        bench.figure(f"{name}: % in an inlined method that takes 75", percent(orders, "Shop.price"))


def on_one_cpu(words: list[Word]) -> list[Word]:
    return ["taskset", "-c", str(min(os.sched_getaffinity(0))), *words]


def measure_slowdown(bench: Bench, title: str, words: list[Word]) -> tuple[float, Stacks]:
    """Prints what scorch adds to the program's own CPU time. Returns that time, and the stacks."""
    words = on_one_cpu(words)
    plain, ratios = [], []
    stacks: Stacks = {}
    for _ in range(ROUNDS):
        # Side by side on one CPU, both meet the same noise.
        with ThreadPoolExecutor() as pool:
            jobs = [
                pool.submit(record, bench, "plain", "--no-runtimes", "--", *words),
                pool.submit(record, bench, "full", "--", *words),
            ]
        without, full = (job.result() for job in jobs)
        plain.append(sum(without.values()) / 1e9)
        ratios.append(sum(full.values()) / sum(without.values()))
        stacks = {stack: stacks.get(stack, 0) + full.get(stack, 0) for stack in stacks | full}
    print(f"\n{title}, {median(plain):.2f} s of CPU under plain recording")
    print("  each pair's ratio:", *(f"{ratio:.3f}" for ratio in ratios))
    bench.figure("scorch: % more CPU", 100 * (median(ratios) - 1))
    return median(plain), stacks


def measure(bench: Bench, title: str, words: list[Word], prefix: str) -> dict[str, Stacks]:
    """Prints what each recorder costs, and returns their stacks."""
    plain, stacks = measure_slowdown(bench, title, words)
    flight = bench.scratch / "java.jfr"
    jfr = f"{prefix}-XX:StartFlightRecording=settings=profile,filename={flight}"
    under_jfr = Command("JFR", on_one_cpu([words[0], jfr, *words[1:]])).run().cpu
    bench.figure("JFR: % more CPU, with its start", 100 * (under_jfr / plain - 1))
    return {"scorch": stacks, "JFR": fold(bench, flight)}


def record(bench: Bench, name: str, *words: Word) -> Stacks:
    path = bench.scratch / f"{name}.scorch"
    bench.scorch("record", "-o", path, *words).run()
    return fold(bench, path)


def fold(bench: Bench, path: Path) -> Stacks:
    done = subprocess.run([bench.binary, "fold", path], capture_output=True, text=True, check=True)
    rows = (line.rsplit(" ", 1) for line in done.stdout.splitlines())
    return {stack: float(cost) for stack, cost in rows}


def percent(stacks: Stacks, *names: str) -> float:
    found = sum(cost for stack, cost in stacks.items() if any(name in stack for name in names))
    return 100 * found / sum(stacks.values())
