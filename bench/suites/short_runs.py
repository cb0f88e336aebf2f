"""What `ab` costs for each run, beside hyperfine, which only times it."""

from bench.harness import Bench
from bench.process import Command

WORDS = ["--runs", "30", "true", "true"]


def run(bench: Bench) -> None:
    if not bench.may_record():
        return
    race = bench.race(
        "30 runs of 'true' against 30",
        bench.scorch("ab", *WORDS),
        Command("hyperfine", ["hyperfine", "-N", *WORDS]),
    )
    bench.figure("times hyperfine's wall time", race.ratio("wall", "scorch", "hyperfine"))
    bench.figure("times its CPU time", race.ratio("cpu", "scorch", "hyperfine"))
