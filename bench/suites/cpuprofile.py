"""Ranking a 50 MB V8 CPU profile, beside Node merely parsing it."""

import itertools
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.harness import Bench
from bench.process import Command

Profile = dict[str, Any]

SIZE = 50_000_000
FUNCTIONS = 1000
PARSE = "JSON.parse(require('fs').readFileSync(process.argv[1], 'utf8'))"
COUNT = f"console.log(JSON.stringify({{total: {PARSE}.samples.length}}))"

# Each route is a fixed walk among the functions, so few routes give few nodes.
FUNCTION = """
function handleRequestStep%d(route, depth) {
    let sum = route;
    for (let i = 0; i < 300; i++) sum = (sum * 31 + i) | 0;
    const next = (Math.imul(route, 1103515245) + 12345) >>> 1;
    return depth ? sum + steps[next %% steps.length](next, depth - 1) : sum;
}
steps.push(handleRequestStep%d);
"""
MAIN = """
const [seconds, routes] = process.argv.slice(2).map(Number);
for (let turn = 0; performance.now() < seconds * 1000; turn++) steps[0](turn % routes, 30);
"""


def run(bench: Bench) -> None:
    if not shutil.which("node"):
        print("  skipped: there is no node on PATH")
        return
    race(bench, "mostly nodes", make_wide(bench))
    race(bench, "mostly samples", make_long(bench))


def race(bench: Bench, shape: str, profile: Profile) -> None:
    path = bench.scratch / "large.cpuprofile"
    path.write_text(compact(profile))
    megabytes = path.stat().st_size / 1e6
    counts = f"{len(profile['nodes']):,} nodes, {len(profile['samples']):,} samples"
    result = bench.race(
        f"top of {megabytes:.0f} MB, {shape}: {counts}",
        bench.scorch("top", path),
        Command("JSON.parse", ["node", "-e", PARSE, path]),
    )
    bench.figure("MB a second", megabytes / result.costs["scorch"].cpu)
    bench.figure("times as fast as JSON.parse", result.ratio("cpu", "JSON.parse", "scorch"))
    bench.figure("share of its memory", result.ratio("memory", "scorch", "JSON.parse"))
    bench.same_output(
        bench.scorch("top", "--json", "--metric", "samples", path, name="scorch's count"),
        Command("Node's", ["node", "-e", COUNT, path]),
        lambda output: json.loads(output)["total"],
    )


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def record(bench: Bench, seconds: int, routes: int) -> Path:
    program, path = bench.scratch / "server.js", bench.scratch / "recorded.cpuprofile"
    functions = "".join(FUNCTION % (number, number) for number in range(FUNCTIONS))
    program.write_text(f"const steps = [];{functions}{MAIN}")
    options = ["--cpu-prof-interval=100", f"--cpu-prof-dir={path.parent}"]
    words = ["node", "--cpu-prof", *options, f"--cpu-prof-name={path.name}", str(program)]
    Command("node", [*words, str(seconds), str(routes)]).run()
    return path


def make_wide(bench: Bench) -> Profile:
    """Call paths that seldom repeat. Callers come first, so the first nodes are a whole tree."""
    recordings: Iterator[Path] = (record(bench, 4 << turn, 1 << 30) for turn in itertools.count())
    path = next(path for path in recordings if path.stat().st_size >= SIZE)
    profile: Profile = json.loads(path.read_bytes())
    nodes = profile["nodes"][: len(profile["nodes"]) * SIZE // path.stat().st_size]
    kept = {node["id"] for node in nodes}
    for node in nodes:
        if "children" in node:
            node["children"] = [child for child in node["children"] if child in kept]
    pairs = [pair for pair in zip(profile["samples"], profile["timeDeltas"]) if pair[0] in kept]
    samples, deltas = zip(*pairs)
    return {**profile, "nodes": nodes, "samples": samples, "timeDeltas": deltas}


def make_long(bench: Bench) -> Profile:
    """A short recording of a few call paths, repeated."""
    profile: Profile = json.loads(record(bench, 2, 300).read_bytes())
    columns = {key: profile[key] for key in ("samples", "timeDeltas")}
    repeats = round((SIZE - len(compact(profile["nodes"]))) / len(compact(columns)))
    return {**profile, **{key: column * repeats for key, column in columns.items()}}
