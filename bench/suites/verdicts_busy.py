"""Verdicts on fresh runs of real programs, beside a busy loop for each CPU."""

import os

from bench import real_programs
from bench.harness import Bench


def run(bench: Bench) -> None:
    real_programs.run(bench, "busy", loops=len(os.sched_getaffinity(0)))
