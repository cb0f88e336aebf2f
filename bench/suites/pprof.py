"""Ranking one large pprof file and merging many, beside `go tool pprof`."""

import gzip
import itertools
import json
import random
import shutil
import subprocess
from pathlib import Path

from bench.harness import Bench, Race
from bench.process import Command, Word

SAMPLE_KEY = 2 << 3 | 2
STACKS = 200_000
FILES = 100
WINDOWS_IN_RECORDING = 20  # each of the files holds this share of it, so that they overlap


def run(bench: Bench) -> None:
    top(bench, make_large(bench))
    merge(bench, make_many(bench))


def top(bench: Bench, path: Path) -> None:
    race = bench.race(f"top of {STACKS:,} stacks", bench.scorch("top", path), pprof("-top", path))
    print_ratios(bench, race)


def merge(bench: Bench, paths: list[Path]) -> None:
    ours, theirs = bench.scratch / "ours.pb.gz", bench.scratch / "theirs.pb.gz"
    peer = pprof("-proto", "-output", theirs, *paths)
    race = bench.race(f"merge {FILES} files", bench.scorch("convert", *paths, "-o", ours), peer)
    print_ratios(bench, race)
    if not peer.missing_programs():
        bench.same_output(
            bench.scorch("fold", "--root", "comm", ours, name="scorch's merge"),
            bench.scorch("fold", "--root", "comm", theirs, name="pprof's, both folded,"),
        )


def print_ratios(bench: Bench, race: Race) -> None:
    bench.figure("times as fast as pprof", race.ratio("cpu", "pprof", "scorch"))
    bench.figure("share of pprof's memory", race.ratio("memory", "scorch", "pprof"))


def pprof(*words: Word) -> Command:
    """The program behind `go tool pprof`, so that the go command's own work doesn't count."""
    program = output_of("go", "tool", "-n", "pprof").strip() if shutil.which("go") else "go"
    return Command("pprof", [program, "-symbolize=none", *words])


def output_of(*words: Word) -> str:
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def make_large(bench: Bench) -> Path:
    folded, path = bench.scratch / "large.folded", bench.scratch / "large.pb.gz"
    with bench.input("big.folded").open("rb") as source, folded.open("wb") as destination:
        destination.writelines(itertools.islice(source, STACKS))
    write_shuffled(bench, path, folded)
    folded.unlink()
    return path


def make_many(bench: Bench) -> list[Path]:
    whole = bench.scratch / "whole.scorch"
    bench.scorch("convert", bench.input("diverse.perf.txt"), "-o", whole).run()
    duration = json.loads(output_of(bench.binary, "info", "--json", whole))["duration_ns"]
    window = duration // WINDOWS_IN_RECORDING
    paths = [bench.scratch / f"part-{number}.pb.gz" for number in range(FILES)]
    for number, path in enumerate(paths):
        start = number * (duration - window) // FILES
        write_shuffled(bench, path, whole, f"--time={start}ns:{start + window}ns")
    return paths


def write_shuffled(bench: Bench, path: Path, *words: Word) -> None:
    """scorch writes samples in the order that it reads fastest. Profilers don't."""
    bench.scorch("convert", *words, "--compress", "none", "-o", path).run()
    data, fields, at = path.read_bytes(), [], 0
    while at < len(data):
        key, end = read_varint(data, at)
        size, end = read_varint(data, end)
        end += size if key & 7 == 2 else 0
        fields.append(data[at:end])
        at = end
    samples = [field for field in fields if field[0] == SAMPLE_KEY]
    random.Random(1).shuffle(samples)
    others = [field for field in fields if field[0] != SAMPLE_KEY]
    path.write_bytes(gzip.compress(b"".join(samples + others), compresslevel=1))  # as Go's runtime


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    end = next(place for place in range(at, len(data)) if data[place] < 0x80) + 1
    return sum((byte & 0x7F) << 7 * i for i, byte in enumerate(data[at:end])), end
