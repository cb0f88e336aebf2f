"""From perf.data to a finished SVG, beside samply, hotspot's parser, and perf with the scripts."""

import os
import shutil
import subprocess
from pathlib import Path

from bench.harness import Bench, Race
from bench.process import ROOT, Command, Word

JAVA_SOURCES = [ROOT / "tests/cli/support/programs/shop/Shop.java", ROOT / "bench/Allocator.java"]
UNCACHED = "scorch without its cache"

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

    python = find_python_with_dwarf()
    recording = python and record(bench.scratch / "python.perf.data", python, "-c", PYTHON_WORK)
    if recording:
        without_inlining = bench.scorch(
            "flame", "--no-inline", recording, name="scorch --no-inline"
        )
        print_ratios(bench, flame(bench, recording, without_inlining))
    else:
        print("\nskipped large debug information, which needs perf and python3-dbg")

    recording = record(bench.scratch / "jvm.perf.data", "javac", "-d", bench.scratch, *JAVA_SOURCES)
    if recording and has_jvm_lines(bench, recording):
        print_ratios(bench, flame(bench, recording))
    else:
        print("\nskipped compressed debug information, which needs perf and openjdk-17-dbg")


def flame(bench: Bench, path: Path, *others: Command) -> Race:
    samply = ["samply", "import", "--save-only", "-o", str(bench.scratch / "samply.json")]
    return bench.race(
        f"flame {path.name}",
        bench.scorch("flame", path),
        Command(UNCACHED, ["env", "SCORCH_CACHE_DIR=off", bench.binary, "flame", path]),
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
    bench.figure("times as fast as samply without the cache", race.ratio("cpu", "samply", UNCACHED))


def find_python_with_dwarf() -> str | None:
    for name in filter(shutil.which, ("python3-dbg", "python3")):
        said = subprocess.check_output([name, "-c", WHERE_PYTHON_IS], text=True)
        code, program = said.splitlines()
        if b"\0.debug_info\0" in Path(code).read_bytes():
            return program
    return None


def has_jvm_lines(bench: Bench, recording: Path) -> bool:
    folded = bench.scratch / "jvm.folded"
    bench.scorch("fold", "--by", "line", recording).run(folded)
    return "compileBroker.cpp" in folded.read_text()


def record(path: Path, program: str, *arguments: Word) -> Path | None:
    if not shutil.which(program) or not shutil.which("perf"):
        return None
    perf = "perf record -q --no-buildid-cache -e cpu-clock -F 2500 -m 1024 --call-graph dwarf"
    scope = ["--user-callchains"] if os.geteuid() else []
    words: list[Word] = [*perf.split(), *scope, "-o", path, "--", program, *arguments]
    return None if subprocess.run(words).returncode else path
