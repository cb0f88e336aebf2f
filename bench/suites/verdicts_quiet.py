"""Verdicts on fresh runs of real programs, with the machine otherwise idle."""

from bench import real_programs
from bench.harness import Bench


def run(bench: Bench) -> None:
    real_programs.run(bench, "quiet", loops=0)
