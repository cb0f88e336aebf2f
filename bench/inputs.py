"""Finds or makes the recordings that the suites read."""

import subprocess
import sys
from pathlib import Path

from bench.process import ROOT, Failure

DEFAULT_FOLDER = ROOT / "build/bench/inputs"
MAKER = ROOT / "bench/make-inputs"


def find(folder: Path, name: str) -> Path:
    """Returns an input's path. The default folder is filled when it is first needed."""
    if folder == DEFAULT_FOLDER:
        make_once(folder)
    if not (folder / name).exists():
        raise Failure(f"{folder} has no {name}; bench/make-inputs writes it")
    return folder / name


def make_once(folder: Path) -> None:
    finished = folder / "finished"
    if finished.exists():
        return
    print(f"bench: recording inputs into {folder}", file=sys.stderr)
    for program, argument in ((ROOT / "tools/setup", "perf"), (MAKER, str(folder))):
        if subprocess.run([program, argument], stdout=sys.stderr).returncode:
            raise Failure("perf could not record the inputs; give ready ones with INPUTS=DIR")
    finished.touch()
