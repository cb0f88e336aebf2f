"""Runs the libFuzzer targets. docs/internals/contributing.md says how to use it."""

import argparse
import hashlib
import json
import os
import re
import runpy
import shutil
import sqlite3
import struct
import subprocess
import sys
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
SCORCH = TOP / "build/scorch"
WORK = TOP / "build/fuzz"
FOUND = TOP / "tests/fuzz/found"
SEEDS = TOP / "tests/fuzz/seeds"  # written by hand, for what no fixture has
LONGEST_INPUT = 32768
EXPRESSIONS = [
    "mean(A) - 2.5e3 * B / 7",
    "pos(sum(A) - C) + neg(-B)",
    "similarity(B, D) * distance(C, B) / norm(sum(A))",
]
COMPILATIONS = [
    ["cc", "-O2", "-g"],
    ["cc", "-O2", "-gdwarf-4", "-gz", "-fno-asynchronous-unwind-tables"],
    ["clang", "-O2", "-g", "-fPIC", "-shared"],
]


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, **options).stdout


def formats():
    refusal = subprocess.run([SCORCH, "top", "--format", "?"], capture_output=True)
    return re.search(r"one of (.*)", refusal.stderr.decode()).group(1).split(", ")


def add_seed(target, data):
    (WORK / target).mkdir(parents=True, exist_ok=True)
    (WORK / target / hashlib.sha1(data).hexdigest()).write_bytes(data)


def add_profiles(folder, sorts):
    """Each file seeds `read`, and if `sorts` the target of its format too."""
    for path in sorted(Path(folder).rglob("*")):
        if not path.is_file() or path.stat().st_size > 1 << 22:
            continue
        data = output_of("zstd", "-dcf", path)[:LONGEST_INPUT]
        add_seed("read", data)
        if path.parent.name == "benchmarks":
            add_seed("scores", data + b"own: 1,250.5us")
        if data.lstrip()[:1] in (b"{", b"["):
            add_seed("json", data[:4096])
        if sorts and (info := output_of(SCORCH, "info", "--json", path)):
            add_seed(json.loads(info)["format"], data)


def add_seeds(folders, sorts):
    for folder in [TOP / "tests/fixtures", SEEDS, *folders]:
        add_profiles(folder, sorts)
    add_seed("patch", b"a::B<int>::run(int)\n" + (SEEDS / "change.diff").read_bytes())
    for expression in EXPRESSIONS:
        add_seed("calc", expression.encode())
    jit_files = runpy.run_path(str(TOP / "tests/cli/support/jit_files.py"))
    add_seed("jit", jit_files["EXAMPLE_MAP"].encode())
    add_seed("jit", jit_files["example_dump"]())
    store = sqlite3.connect(f"file:{TOP}/tests/fixtures/store/version-1.db?immutable=1", uri=True)
    for facts, *blobs in store.execute("SELECT facts, functions, profile FROM runs, contents"):
        for blob in facts, bytes(24) + bytes([len(facts)]) + facts, *blobs:
            add_seed("store", blob)
    add_seed("store", b"commit=3f2a9c1,a=b\\,c,since=2026-03-01T12:00:00.5+01:00,until=7d,id=1f")
    slabs_file = runpy.run_path(str(TOP / "tests/cli/support/slabs_file.py"))
    slab = slabs_file["Slab"]
    for letter in slabs_file["TYPES"]:
        add_seed("json", slabs_file["pack"]({"a": slab([{"b": slab([0, 1, 127], letter)}])}))
    add_seed("cache", struct.pack("<QIIQII", 0, 16, 32, 16, 64, 37) + b"read\0write\0")
    for version in range(9):
        for target in "python", "hotspot":
            add_seed(target, bytes([version]) + bytes(8 * (1 + version)))  # edits that do nothing
    add_programs()


def add_programs():
    def build(*command):
        flags = [f"-ffile-prefix-map={TOP}=.", "-Wl,-z,noseparate-code", "-o", "program"]
        subprocess.run([*command, *flags], cwd=WORK, check=True)
        return (WORK / "program").read_bytes()

    planted = TOP / "tests/cli/support/programs/planted.c"
    for compiler in COMPILATIONS:
        add_seed("elf", build(*compiler, planted))
    for version in (18, 20, 26):
        add_seed(
            "elf", build("cc", f"-DGO={version}", "-nostdlib", "-s", planted.parent / "go_table.S")
        )
    for version in (4, 5):
        flags = ["-O2", f"-gdwarf-{version}", "-gsplit-dwarf"]
        subprocess.run(["clang", *flags, "-c", planted, "-o", "program.o"], cwd=WORK, check=True)
        program = build("clang", "program.o") + b"split DWARF:"
        add_seed("elf", program + (WORK / "program.dwo").read_bytes())
        if shutil.which("llvm-dwp"):
            add_seed("elf", program + output_of("llvm-dwp", WORK / "program.dwo", "-o", "-"))


def run_target(build, target, arguments, **settings):
    """A target is a program's name, or a format for the readers' program."""
    program = build / f"tests/fuzz/fuzz_{target}"
    if not program.exists():
        program, settings["SCORCH_FUZZ_FORMAT"] = build / "tests/fuzz/fuzz_read", target
    # With so many edges, the entropic schedule's bookkeeping would take half of the time.
    command = [program, "-close_fd_mask=3", "-timeout=20", "-entropic=0", *arguments]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True)
    log = done.stderr.decode(errors="replace")
    if done.returncode:
        print(
            f"{target}: FAILED\n" + re.sub(r"(?m)^#\d+\t.*\n|^Shadow bytes(.*\n)*?==.*\n", "", log)
        )
    else:
        progress = re.search(r"#(\d+)\tDONE +cov: (\d+)", log)
        print(
            f"{target}: "
            + ("{} runs, {} edges".format(*progress.groups()) if progress else "replayed")
        )
    return not done.returncode


def fuzz(build, target, *arguments):
    (WORK / target).mkdir(exist_ok=True)
    prefix = f"-artifact_prefix={WORK}/{target}-"
    return run_target(
        build, target, [f"-max_len={LONGEST_INPUT}", prefix, *arguments, WORK / target]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="the NAME of a fuzz_NAME.c, or a format")
    parser.add_argument("--seconds", type=int, help="for each target; else a short seeded pass")
    parser.add_argument("--seeds", action="append", default=[], help="a folder of more inputs")
    parser.add_argument("--programs", default="build/sanitized", help="the build to run")
    options = parser.parse_args()
    build = TOP / options.programs
    sys.stdout.reconfigure(line_buffering=True)

    programs = sorted(path.stem.removeprefix("fuzz_") for path in FOUND.parent.glob("fuzz_*.c"))
    add_seeds(options.seeds, sorts=bool(options.seconds))
    if options.seconds:
        targets = options.targets or programs + formats()
        passed = [fuzz(build, target, f"-max_total_time={options.seconds}") for target in targets]
    else:
        passed = [
            run_target(build, folder.name, sorted(folder.iterdir()), SCORCH_FUZZ_REPLAY="1")
            for folder in sorted(FOUND.glob("*"))
        ]
        passed += [
            fuzz(build, target, "-seed=1", "-runs=2000") for target in options.targets or programs
        ]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
