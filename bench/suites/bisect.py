"""How often `bisect` finds a planted slowdown on a busy machine, beside `git bisect run`.

The project is stb_image_write, from Debian's libstb-dev, with a driver that encodes a picture. Each
search gets a history of its own: 64 commits, of which one adds 5% to the time. The others rename
functions, change what is inlined, edit comments, or break the build. Several searches run at once,
which adds to the noise that each meets.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.harness import Bench
from bench.process import Failure, Word
from bench.real_programs import busy_loops

LIBRARY = Path("/usr/include/stb/stb_image_write.h")
COMMITS, BROKEN_COMMITS, SLOWDOWN = 64, 6, 0.05
# Unless functions are aligned, any edit that moves them changes the time by a few percent.
BUILD = "cc -O1 -g1 -falign-functions=64 encode.c -o encode -lm"
PEER_RUNS = 10  # of each side; hyperfine's own least
SEARCHES_PER_CPU = 5  # at once; with fewer, the busy loops would get most of the time

DRIVER = """
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#include "library.h"

enum { SIDE = 384 };
static unsigned char pixels[SIDE * SIDE * 3];

static void count(void *total, void *data, int size)
{
    *(long *)total += size;
}

int main(void)
{
    long total = 0;
    for (unsigned i = 0, state = 1; i < sizeof pixels; i++, state = state * 1664525 + 1013904223)
        pixels[i] = i / 3 % SIDE / 2 + i / 3 / SIDE / 3 + (state >> 29);
    stbi_write_png_to_func(count, &total, SIDE, SIDE, 3, pixels, 0);
    stbi_write_jpg_to_func(count, &total, SIDE, SIDE, 3, pixels, 95);
    return !total;
}
"""

# The slowdown is a needless pass in the function that filters a line of a PNG. It is work of the
# same kind as the rest, so its share stays the same when a neighbour slows the core down.
CULPRIT, ANCHOR = "stbiw__encode_png_line", "   if (type==0) {\n      memcpy(line_buffer"
PLANT = """   for (i = 0; i < {steps}; ++i)
      line_buffer[i & 1023] = z[(i & 1023) + 3] - z[i & 1023];
"""

RENAMED = [CULPRIT, "stbiw__jpg_processDU", "stbiw__jpg_DCT", "stbiw__crc32", "stbiw__sbgrowf"]
INLINED = ["static int stbiw__zlib_bitrev", "static void stbiw__jpg_calcBits"]
NO_INLINE = "__attribute__((noinline)) "

# For `git bisect run`: a commit is bad if it is nearer to the known slowdown than to none.
PEER = f"""
import json, subprocess, sys
if subprocess.run({BUILD!r}, shell=True, capture_output=True).returncode:
    sys.exit(125)
words = "hyperfine -N -w1 -r{PEER_RUNS} --export-json ../times.json ../good ./encode"
subprocess.run(words.split(), capture_output=True, check=True)
good, this = json.load(open("../times.json"))["results"]
print("measured")
sys.exit(this["mean"] / good["mean"] > {1 + SLOWDOWN / 2})
"""


def call(folder: Path, *words: Word, text: str = "") -> str:
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(words, cwd=folder, input=text, env=env, capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"{words[0]} {words[1]} ended with status {done.returncode}\n{done.stderr}")
    return done.stdout


def planted(library: str, steps: int) -> str:
    return library.replace(ANCHOR, PLANT.format(steps=steps) + ANCHOR)


def build(folder: Path, library: str, name: str) -> Path:
    (folder / "encode.c").write_text(DRIVER)
    (folder / "library.h").write_text(library)
    call(folder, "sh", "-c", BUILD)
    return (folder / "encode").rename(folder / name)


def cpu_ratio(good: Path, slow: Path) -> float:
    """The two run together on one CPU, and so meet the same noise."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [random.choice(sorted(allowed))])
    pids = {path: os.spawnl(os.P_NOWAIT, path, path) for path in random.sample([good, slow], 2)}
    os.sched_setaffinity(0, allowed)
    seconds = {path: sum(os.wait4(pid, 0)[2][:2]) for path, pid in pids.items()}
    return float(seconds[slow] / seconds[good])


def measure_plant(bench: Bench, steps: int, pairs: int) -> float:
    slow = build(bench.scratch, planted(LIBRARY.read_text(), steps), "slow")
    return statistics.median(cpu_ratio(bench.scratch / "good", slow) for _ in range(pairs)) - 1


def calibrate(bench: Bench) -> int:
    """Moving code about has a cost of its own, so the loop's length is corrected in small steps."""
    build(bench.scratch, LIBRARY.read_text(), "good")
    steps = 10_000
    per_step = measure_plant(bench, steps, 5) / steps
    steps = round(SLOWDOWN / per_step)
    for pairs in (20, 80):
        steps += round((SLOWDOWN - measure_plant(bench, steps, pairs)) / per_step)
    return steps


def refactor(library: str, number: int, rng: random.Random) -> str:
    draw = rng.random()
    if draw < 0.15:
        name = rng.choice(RENAMED)
        return library.replace(name, f"{name}_{number}")
    if draw < 0.25:
        start = rng.choice(INLINED)
        is_marked = NO_INLINE + start in library
        return library.replace(NO_INLINE * is_marked + start, NO_INLINE * (not is_marked) + start)
    return f"// Note {number}\n{library}"


def make_history(folder: Path, steps: int, rng: random.Random) -> str:
    """Returns the hash of the commit at fault. It and its parent build, so it can be found."""
    culprit = rng.randint(1, COMMITS)
    others = [number for number in range(1, COMMITS) if number not in (culprit - 1, culprit)]
    broken, library, stream = rng.sample(others, BROKEN_COMMITS), LIBRARY.read_text(), ""
    for number in range(COMMITS + 1):
        if number:
            library = (
                planted(library, steps) if number == culprit else refactor(library, number, rng)
            )
        stream += "commit refs/heads/main\ncommitter A <a@example.org> 1700000000 +0000\n"
        stream += f"data <<END\nStep {number}\nEND\n"
        driver = '#include "missing.h"\n' * (number in broken) + DRIVER
        for name, text in (("library.h", library), ("encode.c", driver)):
            stream += f"M 644 inline {name}\ndata {len(text.encode())}\n{text}\n"
    folder.mkdir()
    call(folder, "git", "init", "-b", "main")
    call(folder, "git", "fast-import", text=stream)
    call(folder, "git", "reset", "--hard")
    return call(folder, "git", "rev-parse", f"main~{COMMITS - culprit}").strip()


Answer = tuple[str | None, int]  # the commit that a search named, and how many runs it made


@dataclass
class Score:
    right: int = 0
    wrong: int = 0
    runs: int = 0

    def add(self, answer: Answer, culprit: str) -> str:
        found, runs = answer
        self.right += found == culprit
        self.wrong += found not in (culprit, None)
        self.runs += runs
        return f"{'right' if found == culprit else 'WRONG' if found else 'no commit'}, {runs} runs"


def ask_scorch(bench: Bench, folder: Path) -> Answer:
    words = ["bisect", "--json", "--good", f"main~{COMMITS}", "--build", BUILD, "./encode"]
    answer = json.loads(call(folder, bench.binary, *words))
    return answer["commit"], answer["runs"]


def ask_peer(folder: Path) -> Answer:
    call(folder, "git", "bisect", "start", "main", f"main~{COMMITS}")
    words = ["git", "bisect", "run", sys.executable, "-c", PEER]
    log = subprocess.run(words, cwd=folder, capture_output=True, text=True).stdout.splitlines()
    found = [line.split()[0] for line in log if line.endswith(" is the first bad commit")]
    return next(iter(found), None), log.count("measured") * 2 * (PEER_RUNS + 1)


def search(bench: Bench, steps: int, number: int) -> tuple[str, Answer, Answer]:
    folder = bench.scratch / f"history-{number}"
    culprit = make_history(folder, steps, random.Random(number))
    return culprit, ask_scorch(bench, folder), ask_peer(folder)


def run(bench: Bench) -> None:
    if not LIBRARY.exists() or not shutil.which("hyperfine"):
        print("  skipped: this needs libstb-dev and hyperfine")
        return
    if not bench.may_record():
        return
    own, peer, start = Score(), Score(), time.monotonic()
    workers = SEARCHES_PER_CPU * len(os.sched_getaffinity(0))
    steps = calibrate(bench)
    with busy_loops(bench.busy_loops), ThreadPoolExecutor(workers) as pool:
        results = pool.map(lambda number: search(bench, steps, number), range(bench.searches))
        for number, (culprit, ours, theirs) in enumerate(results, 1):
            print(f"  search {number}: scorch {own.add(ours, culprit)}", end="; ")
            print(f"git bisect {peer.add(theirs, culprit)}", flush=True)
        bench.figure("load average", os.getloadavg()[0])
        bench.figure("the planted slowdown, in percent", 100 * measure_plant(bench, steps, 80))
    bench.figure("minutes in all", (time.monotonic() - start) / 60)
    for name, score in (("scorch bisect", own), ("git bisect run with hyperfine", peer)):
        print(f"  {name}: {score.right} right and {score.wrong} wrong of {bench.searches}")
        bench.figure("runs in a search", score.runs / bench.searches)
