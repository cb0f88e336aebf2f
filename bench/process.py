"""Runs one command once, and measures it."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
MEASURE = ROOT / "build/bench/measure"

Word = str | Path


class Failure(Exception):
    """The benchmark cannot go on."""


class Cost(NamedTuple):
    cpu: float  # seconds in user space and the kernel, of all threads and children
    wall: float  # seconds
    memory: float  # peak resident MiB of the largest process


@dataclass(frozen=True)
class Command:
    name: str
    words: Sequence[Word]
    piped: Sequence[Path] = ()  # fed to standard input by a `cat` that is not measured
    needs: Sequence[str] = ()  # programs that it starts in turn

    @staticmethod
    def pipeline(name: str, *stages: Sequence[Word]) -> "Command":
        """Programs joined by pipes, and measured together."""
        script = " | ".join(shlex.join(map(str, stage)) for stage in stages)
        programs = [str(stage[0]) for stage in stages]
        return Command(name, ["bash", "-o", "pipefail", "-c", script], needs=programs)

    def missing_programs(self) -> list[str]:
        return [name for name in (str(self.words[0]), *self.needs) if not shutil.which(name)]

    def run(self, output: Path = Path(os.devnull)) -> Cost:
        with (
            tempfile.NamedTemporaryFile("r") as figures,
            output.open("wb") as stdout,
            _pipe_from(self.piped) as stdin,
        ):
            words: list[Word] = [MEASURE, figures.name, *self.words]
            done = subprocess.run(words, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE)
            if done.returncode:
                shown = shlex.join(map(str, self.words))
                said = done.stderr.decode(errors="replace")[-2000:]
                raise Failure(f"{shown} ended with status {done.returncode}\n{said}")
            cpu, wall, peak_kib = map(float, figures.read().split())
        return Cost(cpu, wall, peak_kib / 1024)


@contextmanager
def _pipe_from(files: Sequence[Path]) -> Iterator[IO[bytes] | int | None]:
    if not files:
        yield subprocess.DEVNULL
        return
    with subprocess.Popen(["cat", *files], stdout=subprocess.PIPE) as cat:
        yield cat.stdout
