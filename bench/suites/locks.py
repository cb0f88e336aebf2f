"""--locks and --wall: what do they cost, do they change results, and is the waiting all there?"""

import json
import os
import random
import shutil
import subprocess
import sys
from typing import Any

from bench.harness import Bench
from bench.process import ROOT, Word
from bench.suites.java import fold, percent

LOCKING = ROOT / "build/bench/locking"
PAIRS = 5
PYTHON_THREADS = """
import concurrent.futures, hashlib
def digest(i): return hashlib.sha256(str(list(range(i % 900))).encode()).hexdigest()[:2]
print("".join(concurrent.futures.ThreadPoolExecutor(4).map(digest, range(8000))))
"""


def run(bench: Bench) -> None:
    print("\nLocks and waiting")
    if not bench.may_record():
        return
    uncontended(bench)
    contended(bench)
    real_programs(bench)
    short_waits(bench)


def start(
    bench: Bench, name: str, options: list[str], words: list[Word]
) -> subprocess.Popen[bytes]:
    record: list[Word] = [bench.binary, "record", "-o", bench.scratch / f"{name}.scorch", *options]
    with (bench.scratch / f"{name}.out").open("wb") as output:
        return subprocess.Popen([*record, "--", *words], stdout=output, stderr=subprocess.DEVNULL)


def finish(bench: Bench, name: str, recorder: subprocess.Popen[bytes]) -> bytes:
    if recorder.wait():
        raise subprocess.CalledProcessError(recorder.returncode, recorder.args)
    return (bench.scratch / f"{name}.out").read_bytes()


def figure_under(bench: Bench, option: str, way: str) -> float:
    return float(finish(bench, "one", start(bench, "one", [option], [LOCKING, way])))


def ask(bench: Bench, name: str, *words: str) -> Any:
    path = bench.scratch / f"{name}.scorch"
    return json.loads(subprocess.check_output([bench.binary, *words, "--json", "--quiet", path]))


def uncontended(bench: Bench) -> None:
    print("\nnanoseconds added to locking and unlocking")
    ways = {"mutex": "a mutex", "alone": "the same, with one thread", "rwlock": "a read-write lock"}
    for way, title in ways.items():
        pairs = [
            (float(subprocess.check_output([LOCKING, way])), figure_under(bench, "--locks", way))
            for _ in range(3)
        ]
        plain, recorded = min(pair[0] for pair in pairs), min(pair[1] for pair in pairs)
        bench.figure(f"{title}, which takes {plain:.1f}", recorded - plain)


def contended(bench: Bench) -> None:
    print("\nfour threads that do little but take one mutex")
    truth = figure_under(bench, "--locks", "crowd")
    measured = ask(bench, "one", "top", "--metric", "lock-wait")["total"]
    bench.figure("lock-wait, in % of what the program measured", 100 * measured / truth)


def slowdown(bench: Bench, words: list[Word]) -> tuple[float, bool]:
    """The median of pairs that run side by side, and whether the two always printed the same."""
    ratios, agree = [], True
    for _ in range(PAIRS):
        sides: dict[str, list[str]] = {"plain": [], "locks": ["--locks"]}
        recorders = {name: start(bench, name, options, words) for name, options in sides.items()}
        agree &= len({finish(bench, name, each) for name, each in recorders.items()}) == 1
        plain, locks = (ask(bench, name, "info")["facts"]["cpu-time"] for name in sides)
        ratios.append(locks / plain)
    return 100 * (sorted(ratios)[PAIRS // 2] - 1), agree


def real_programs(bench: Bench) -> None:
    print("\n% more CPU time than under plain recording")
    text, numbers = bench.scratch / "lines", random.Random(1)
    text.write_text("".join(f"{numbers.getrandbits(30)} item\n" for _ in range(600_000)))
    programs: list[list[Word]] = [
        ["xz", "-T4", "-0", "--block-size=256KiB", "-c", text],
        ["zstd", "-T4", "-9", "-B512K", "-c", text],
        ["sort", "--parallel=4", "-n", text],
        [sys.executable, "-c", PYTHON_THREADS],
    ]
    for words in programs:
        name = os.path.basename(words[0])
        if shutil.which(words[0]):
            cost, agree = slowdown(bench, words)
            bench.figure(name, cost)
            bench.check(f"{name} prints the same", agree)


def short_waits(bench: Bench) -> None:
    print("\n--wall, on sleeps of 10 ms")
    if json.loads(subprocess.check_output([bench.binary, "doctor", "--json"]))["kernel"]["allowed"]:
        print("  skipped: this is for a user who may not sample the kernel")
        return
    figure_under(bench, "--wall", "naps")
    stacks = fold(bench, bench.scratch / "one.scorch")
    bench.figure("% of the time that has its stack", percent(stacks, ";main;usleep;"))
