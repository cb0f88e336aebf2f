"""Recording Node, beside --cpu-prof: are the shares right, are stacks whole, what does it cost?"""

import json
import re
import shutil
import subprocess

from bench.harness import Bench
from bench.process import ROOT, Command, Word
from bench.suites.java import fold, measure_slowdown, on_one_cpu, percent

SHOP = ROOT / "tests/cli/support/programs/shop.cjs"
ESLINT = ROOT / "node_modules/eslint/bin/eslint.js"


def run(bench: Bench) -> None:
    print("\nNode")
    if not shutil.which("node") or not ESLINT.exists():
        print("  skipped: this needs Node and the packages that make installs with npm")
        return
    if not bench.may_record():
        return
    known_cost(bench)
    real_program(bench, [ESLINT, "-c", ROOT / "eslint.config.js", ROOT / "web/engine"])


def with_cpu_prof(bench: Bench, words: list[Word]) -> list[Word]:
    name = "--cpu-prof-name=node.cpuprofile"
    return ["node", "--cpu-prof", f"--cpu-prof-dir={bench.scratch}", name, *words]


def known_cost(bench: Bench) -> None:
    path = bench.scratch / "node.scorch"
    runs: dict[str, list[Word]] = {
        "scorch": [bench.binary, "record", "-o", path, "--", "node", SHOP, "1200"],
        "--cpu-prof": with_cpu_prof(bench, [SHOP, "1200"]),
    }
    print("\na program of known cost")
    for (name, words), result in zip(runs.items(), (path, bench.scratch / "node.cpuprofile")):
        truth = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
        stacks = {stack: cost for stack, cost in fold(bench, result).items() if "checkOut" in stack}
        error = percent(stacks, ";price") - 100 * truth["price"] / sum(truth.values())
        bench.figure(f"{name}: points by which a share is wrong", abs(error))


def real_program(bench: Bench, words: list[Word]) -> None:
    plain, stacks = measure_slowdown(bench, "eslint", ["node", *words])
    peer = Command("--cpu-prof", on_one_cpu(with_cpu_prof(bench, words))).run().cpu
    bench.figure("--cpu-prof: % more CPU", 100 * (peer / plain - 1))
    rootless = {stack for stack in stacks if re.match(r"[^;]*;\[(broken|truncated)\]", stack)}
    rooted = 100 - 100 * sum(stacks[stack] for stack in rootless) / sum(stacks.values())
    bench.figure("scorch: % of stacks that reach their root", rooted)
    bench.figure("scorch: % with a gap", percent(stacks, "[broken]", "[truncated]"))
    bench.figure("scorch: % with an ambiguous frame", percent(stacks, "[ambiguous"))
