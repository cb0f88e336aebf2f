"""What --alloc costs a program, and how near its totals come to heaptrack's exact ones."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from bench.harness import Bench
from bench.process import MEASURE, ROOT, Command, Failure, Word

LOOP = ROOT / "build/bench/malloc_loop"
QUERY = """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 150000)
select i, hex(i * 7919 % 100003) || printf('%.*c', i % 200, 'x') as text from n;
create index by_text on t(text);
select count(*), max(length(texts))
from (select group_concat(text) as texts from t group by i % 99);
"""
SCRIPT = """
import ast, inspect, json, argparse
trees = [ast.parse(inspect.getsource(argparse)) for _ in range(8)]
print(len(json.dumps([ast.dump(tree) for tree in trees])))
"""
SOURCE = ROOT / "tests/cli/support/programs/allocates.cc"
MAIN_SHARE = 0.1  # of a metric, from which a function is a main site
OWN_PEAK = 100_000  # heaptrack brings the C++ library, which keeps 71 KiB for exceptions


def run(bench: Bench) -> None:
    if not bench.may_record():
        return
    compiler = subprocess.check_output(["c++", "-print-prog-name=cc1plus"], text=True).strip()
    source = bench.scratch / "source.ii"
    subprocess.run(["c++", "-E", "-include", "regex", "-o", source, SOURCE], check=True)
    programs: dict[str, list[Word]] = {
        "a loop of malloc, to 512 bytes": [LOOP, "60000000", "512"],
        "a loop of malloc, to 4 KiB": [LOOP, "20000000", "4096"],
        "SQLite": ["sqlite3", ":memory:", QUERY.replace("\n", " ")],
        "GCC": [compiler, "-quiet", "-fpreprocessed", "-O2", "-o", os.devnull, source],
        "Python": [sys.executable, "-c", SCRIPT],
    }
    for name, words in programs.items():
        print(f"\n{name}")
        slowdown(bench, words)
        # heaptrack doesn't see Python's small objects, and takes minutes over the whole of a loop.
        if name != "Python" and shutil.which("heaptrack"):
            beside_heaptrack(bench, [LOOP, "500000", words[2]] if words[0] == LOOP else words)


def own_cpu(
    bench: Bench, recorders: Sequence[Sequence[Word]], words: Sequence[Word]
) -> list[float]:
    """The program's CPU time under each recorder. All take turns on one CPU, and meet its noise."""
    pinned: list[Word] = ["taskset", "-c", str(max(os.sched_getaffinity(0))), MEASURE]
    paths = [bench.scratch / f"figures-{i}" for i in range(len(recorders))]
    runs = [
        subprocess.Popen(
            [*recorder, *pinned, path, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        for recorder, path in zip(recorders, paths)
    ]
    if any([run.wait() for run in runs]):
        raise Failure(f"{words[0]} failed")
    return [float(path.read_text().split()[0]) for path in paths]


def slowdown(bench: Bench, words: Sequence[Word]) -> None:
    recorders: list[list[Word]] = [
        [],
        [bench.binary, "record", "-o", bench.scratch / "time.scorch", "--"],
        [bench.binary, "record", "--alloc", "-o", bench.scratch / "heap.scorch", "--"],
    ]
    rounds = [own_cpu(bench, recorders, words) for _ in range(bench.rounds)]
    for what, base in (("alone", 0), ("when recorded without --alloc", 1)):
        ratio = median(times[2] / times[base] for times in rounds)
        bench.figure(f"% more CPU time than {what}", 100 * (ratio - 1))


def sites(bench: Bench, path: Path, metric: str) -> dict[str, float]:
    words: list[Word] = [bench.binary, "top", "--json", "--limit", "1000", "--metric", metric, path]
    ranking = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
    # Code without names goes by its library, which heaptrack knows by a link's name.
    return {re.sub(r"\.so[.\d]*", "", row["name"]): row["self"] for row in ranking["rows"]}


def beside_heaptrack(bench: Bench, words: Sequence[Word]) -> None:
    ours, figures = bench.scratch / "heap.scorch", bench.scratch / "figures"
    for old in bench.scratch.glob("traced.*"):
        old.unlink()
    bench.scorch("record", "--alloc", "-o", ours, "--", *words).run()
    alone = Command("alone", words).run()
    # heaptrack follows no child, so this counts its own processes too.
    tracer: list[Word] = [MEASURE, figures, "heaptrack", "-o", bench.scratch / "traced", *words]
    subprocess.run(
        tracer, capture_output=True, check=True, env=os.environ | {"DEBUGINFOD_URLS": ""}
    )
    bench.figure(
        "times the CPU time under heaptrack", float(figures.read_text().split()[0]) / alone.cpu
    )
    theirs = next(bench.scratch.glob("traced.*"))
    for metric in ("allocated", "allocations", "peak"):
        exact, sampled = sites(bench, theirs, metric), sites(bench, ours, metric)
        total = sum(exact.values())
        errors = [
            abs(sampled.get(name, 0) / value - 1)
            for name, value in exact.items()
            if value >= MAIN_SHARE * total
        ]
        if total < 10 * OWN_PEAK and metric == "peak":
            continue
        bench.figure(f"% error in all of {metric}", 100 * abs(sum(sampled.values()) / total - 1))
        bench.figure("  and at worst in a main site", 100 * max(errors) if errors else None)
