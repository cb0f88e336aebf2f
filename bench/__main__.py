"""Runs benchmark suites. Fails if a command fails or prints the wrong thing, not if it is slow."""

import argparse
import importlib
import os
import pkgutil
import sys
import tempfile
from pathlib import Path

from bench import inputs, suites
from bench.harness import Bench
from bench.process import ROOT, Failure


def parse_options() -> argparse.Namespace:
    known = sorted(module.name for module in pkgutil.iter_modules(suites.__path__))
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("suites", nargs="*", default=known, help=f"any of {', '.join(known)}")
    parser.add_argument("--inputs", type=Path, default=inputs.DEFAULT_FOLDER, metavar="DIR")
    parser.add_argument("--scorch", type=Path, default=ROOT / "build/scorch", metavar="FILE")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each command (default 5)")
    parser.add_argument("--searches", type=int, default=20, help="for bisect (default 20)")
    parser.add_argument(
        "--busy-loops",
        type=int,
        default=len(os.sched_getaffinity(0)),
        help="for bisect (default: one for each CPU)",
    )
    options = parser.parse_args()
    if unknown := set(options.suites) - set(known):
        parser.error(f"no suite {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    if min(options.rounds, options.searches) < 1:
        parser.error("--rounds and --searches must be at least 1")
    if not options.scorch.is_file():
        parser.error(f"{options.scorch} does not exist; run make")
    return options


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory(prefix="bench-", dir=ROOT / "build") as scratch:
        os.environ["SCORCH_CACHE_DIR"] = f"{scratch}/cache"
        bench = Bench(
            options.scorch.resolve(),
            options.inputs.resolve(),
            Path(scratch),
            options.rounds,
            options.searches,
            options.busy_loops,
        )
        for name in options.suites:
            print(f"\n== {name}")
            importlib.import_module(f"bench.suites.{name}").run(bench)
    for what in bench.failed_checks:
        print(f"bench: it is not true that {what}", file=sys.stderr)
    return 1 if bench.failed_checks else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"bench: {failure}")
