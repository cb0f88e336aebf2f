"""Reading a large JDK Flight Recorder file, beside `jfr print`."""

import json
import re
import shutil
from pathlib import Path

from bench.harness import Bench
from bench.process import ROOT, Command

ALLOCATIONS = 1_000_000
EVENT = "jdk.ObjectAllocationOutsideTLAB"


def run(bench: Bench) -> None:
    if not (shutil.which("java") and shutil.which("jfr")):
        print("\nJFR: there is no JDK on PATH to record with; tools/setup profilers installs one")
        return
    path = record(bench)
    race = bench.race(
        f"JFR, {path.stat().st_size / 1e6:.0f} MB",
        bench.scorch("fold", "--metric", "allocated", path),
        Command("jfr print", ["jfr", "print", "--events", EVENT, path]),
    )
    bench.figure("times as fast as jfr print", race.ratio("cpu", "jfr print", "scorch"))
    bench.same_output(
        bench.scorch("top", "--json", "--metric", "allocated:samples", path, name="scorch's count"),
        Command("jfr summary's", ["jfr", "summary", path]),
        count_of_events,
    )


def record(bench: Bench) -> Path:
    """Without allocation buffers, every allocation is an event."""
    path, settings = bench.scratch / "large.jfr", bench.scratch / "allocations.jfc"
    switches = "".join(
        f'<setting name="{name}">true</setting>' for name in ("enabled", "stackTrace")
    )
    settings.write_text(
        f'<configuration version="2.0"><event name="{EVENT}">{switches}</event></configuration>'
    )
    recording = f"-XX:StartFlightRecording=settings={settings},filename={path}"
    source = ROOT / "bench/Allocator.java"
    Command("javac", ["javac", "-d", bench.scratch, source]).run()
    options = ["-XX:-UseTLAB", recording, "-cp", str(bench.scratch)]
    Command("java", ["java", *options, "Allocator", str(ALLOCATIONS)]).run()
    return path


def count_of_events(output: bytes) -> int:
    row = re.search(rf"{EVENT} +(\d+)", output.decode())
    return int(row[1] if row else json.loads(output)["total"])
