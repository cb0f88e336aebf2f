"""From perf.data to a finished SVG, beside samply, hotspot's parser, and perf with the scripts."""

import os
import shutil
import subprocess
from pathlib import Path

from bench.harness import Bench, Race
from bench.process import Command, Word

# Prints the file that holds the interpreter's code.
WHERE_PYTHON_IS = """
import sys
paths = [line.split()[-1] for line in open("/proc/self/maps") if "libpython" in line]
print(paths[0] if paths else sys.executable)
print(sys.executable)
"""

# About three seconds in Python's parser, compiler, regular expressions and interpreter.
PYTHON_WORK = """
import argparse, ast, difflib, inspect, json, re, time, typing
while time.process_time() < 3:
    for module in (argparse, ast, difflib, inspect, typing):
        tree = ast.parse(inspect.getsource(module))
        compile(tree, "module", "exec")
        json.loads(json.dumps(sorted(re.findall(r"\\w+", ast.unparse(tree)))))
"""


def run(bench: Bench) -> None:
    for name in ("fp.perf.data", "dwarf.perf.data"):
        path = bench.input(name)
        print_ratios(bench, flame(bench, path, with_scripts(path)))
    print_ratios(bench, flame(bench, bench.input("diverse.perf.data")))

    large = record_python(bench.scratch / "python.perf.data")
    if large:
        without_inlining = bench.scorch("flame", "--no-inline", large, name="scorch --no-inline")
        print_ratios(bench, flame(bench, large, without_inlining))
    else:
        print("\nskipped large debug information, which needs perf and python3-dbg")


def flame(bench: Bench, path: Path, *others: Command) -> Race:
    samply = ["samply", "import", "--save-only", "-o", str(bench.scratch / "samply.json")]
    return bench.race(
        f"flame {path.name}",
        bench.scorch("flame", path),
        Command("samply", [*samply, path]),
        Command("hotspot", ["hotspot-perfparser", "--input", path, "--output", os.devnull]),
        *others,
    )


def with_scripts(path: Path) -> Command:
    script: list[Word] = ["perf", "script", "--no-inline", "-i", path]
    return Command.pipeline(
        "perf and scripts", script, ["stackcollapse-perf.pl"], ["flamegraph.pl"]
    )


def print_ratios(bench: Bench, race: Race) -> None:
    for peer in ("samply", "hotspot"):
        bench.figure(f"times as fast as {peer}", race.ratio("cpu", peer, "scorch"))
        bench.figure(f"share of {peer}'s memory", race.ratio("memory", "scorch", peer))


def find_python_with_dwarf() -> str | None:
    for name in filter(shutil.which, ("python3-dbg", "python3")):
        said = subprocess.check_output([name, "-c", WHERE_PYTHON_IS], text=True)
        code, program = said.splitlines()
        if b"\0.debug_info\0" in Path(code).read_bytes():
            return program
    return None


def record_python(path: Path) -> Path | None:
    python = find_python_with_dwarf()
    if not python or not shutil.which("perf"):
        return None
    record = "perf record -q --no-buildid-cache -e cpu-clock -F 2500 -m 1024 --call-graph dwarf"
    scope = ["--user-callchains"] if os.geteuid() else []
    words = [*record.split(), *scope, "-o", str(path), "--", python, "-c", PYTHON_WORK]
    return None if subprocess.run(words).returncode else path
