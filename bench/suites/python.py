"""How true Python's frames are and what they cost, beside py-spy and Austin."""

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from bench.harness import Bench
from bench.process import ROOT, Command, Failure, Word

SHOP = ROOT / "tests/cli/support/programs/shop.py"
PYTEST = ["-m", "pytest", "-q", "-p", "no:cacheprovider", str(ROOT / "tests/test_layers.py")]
PAIRS = 9
LOOPS = {
    "many calls": "def f(n): return n if n < 2 else f(n - 1) + f(n - 2)\nf(31)",
    "few calls": "def f():\n    for i in range(5000000): i * i\nf()",
}

Stacks = dict[str, float]


def run(bench: Bench) -> None:
    if not bench.may_record():
        return
    path = bench.scratch / "profile"
    ours: list[Word] = [bench.binary, "record", "-o", path]
    recorders: dict[str, list[Word]] = {
        "scorch": [*ours, "--"],
        "py-spy": [*"py-spy record -r 999 --nonblocking -f speedscope -o".split(), path, "--"],
        "Austin": ["austin", "-i", "1ms", "-o", path],
    }
    for name, words in recorders.items():
        print(f"\n{name}, on Python {sys.version.split()[0]}")
        if Command(name, words).missing_programs():
            print("  not installed")
        else:
            accuracy(bench, words, path)
    print("\nscorch alone")
    _, stacks = record(bench, recorders["scorch"], [SHOP, "native", "1.5"], path)
    bench.figure("% of zlib's samples under their caller", share(stacks, ";pack;", ";deflate"))
    for name, loop in LOOPS.items():
        ratios = [slowdown(bench, loop) for _ in range(PAIRS)]
        bench.figure(f"CPU time with {name}, as a multiple of --no-runtimes", median(ratios))


def record(
    bench: Bench, recorder: Sequence[Word], words: Sequence[Word], path: Path
) -> tuple[str, Stacks]:
    """What the program printed, and its stacks. py-spy may fail after it has written its file."""
    path.unlink(missing_ok=True)
    done = subprocess.run([*recorder, sys.executable, *words], capture_output=True, text=True)
    if not path.exists():
        raise Failure(f"{recorder[0]} wrote no profile\n{done.stderr}")
    folded = subprocess.run([bench.binary, "fold", path], capture_output=True, text=True).stdout
    pairs = (line.rpartition(" ") for line in folded.splitlines())
    return done.stdout, {stack: float(value) for stack, _, value in pairs}


def share(stacks: Stacks, part: str, whole: str) -> float | None:
    """Of the stacks that match `whole`, the percentage that also match `part`."""
    chosen = {stack: value for stack, value in stacks.items() if re.search(whole, stack)}
    matching = sum(value for stack, value in chosen.items() if re.search(part, stack))
    return 100 * matching / sum(chosen.values()) if chosen else None


def accuracy(bench: Bench, recorder: Sequence[Word], path: Path) -> None:
    output, stacks = record(bench, recorder, [SHOP, "mixed", "3"], path)
    spent = next(json.loads(line) for line in output.splitlines() if line.startswith("{"))
    errors = [
        abs((share(stacks, rf";{name}\b", ";in_turns") or 0) - 100 * own / sum(spent.values()))
        for name, own in spent.items()
    ]
    bench.figure("largest error in a share of known cost, in points", max(errors))
    _, stacks = record(bench, recorder, PYTEST, path)
    in_pytest = r"pytest_\w+|console_main"
    bench.figure(
        "% of pytest's stacks that reach their root",
        share(stacks, r"^([^;]*;){0,2}_run_module_as_main", in_pytest),
    )
    bench.figure("% of them that are marked as doubtful", share(stacks, r"\[doubtful", in_pytest))


def slowdown(bench: Bench, loop: str) -> float:
    """Both run at once, so that they meet the same noise, and each tells its own CPU time."""
    program = [sys.executable, "-c", f"{loop}\nimport time; print(time.process_time())"]
    runs = [
        subprocess.Popen(
            [bench.binary, "record", "-o", bench.scratch / f"{i}.scorch", *options, *program],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        for i, options in enumerate((["--"], ["--no-runtimes", "--"]))
    ]
    with_frames, without = (float(run.communicate()[0]) for run in runs)
    return with_frames / without
