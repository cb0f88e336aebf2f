"""Records many runs of bench/planted.c, in versions whose changes are known."""

import gzip
import random
import subprocess
import sys
from pathlib import Path

from bench.harness import Bench
from bench.process import ROOT, Command, Word

FOLDER = ROOT / "build/bench/recordings"
ROUNDS = 24

UNCHANGED = ["same-a", "same-b", "same-c"]
# The function that each of the other versions changes. In "uniform", everything is slower.
CULPRITS = {
    "leaf": "escape_html",
    "diffuse": "hash_key",
    "subtree": "render_rows",
    "new-function": "validate_links",
    "faster": "compress_page",
    "uniform": None,
}
VERSIONS = [*UNCHANGED, *CULPRITS]


def find(bench: Bench) -> Path | None:
    """A folder for each version with a run for each round, or None if they can't be recorded."""
    finished = FOLDER / "finished"
    if not finished.exists():
        if not bench.may_record():
            return None
        record(bench)
        finished.touch()
    return FOLDER


def record(bench: Bench) -> None:
    """Each round runs every version once, in random order, so that drift affects all alike."""
    print(f"bench: recording {ROUNDS * len(VERSIONS)} runs into {FOLDER}", file=sys.stderr)
    program, profile = bench.scratch / "planted", bench.scratch / "planted.scorch"
    flags = ["-O2", "-fno-optimize-sibling-calls"]
    Command("cc", ["cc", *flags, ROOT / "bench/planted.c", "-o", program]).run()
    recorder: list[Word] = ["record", "--collect", "stacks", "-F", "1999", "-o", profile, "--"]
    rng = random.Random(1)
    for number in range(ROUNDS):
        for version in rng.sample(VERSIONS, len(VERSIONS)):
            bench.scorch(*recorder, program, version).run()
            folded = subprocess.check_output([bench.binary, "fold", "--quiet", profile])
            (FOLDER / version).mkdir(parents=True, exist_ok=True)
            (FOLDER / version / f"{number:02}.folded.gz").write_bytes(gzip.compress(folded))
