"""Builds the programs in programs/, and records them with perf."""

import functools
import os
import re
import resource
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
PACKAGES = Path(__file__).parents[3] / "tools/packages.txt"

# gdb, valgrind and heaptrack would otherwise ask a server for debug symbols.
OFFLINE = {**os.environ, "DEBUGINFOD_URLS": ""}

# The one reason to skip a test that CI accepts.
OTHER_ARCHITECTURE = "needs another architecture"


def need_architecture(name):
    if os.uname().machine != name:
        pytest.skip(f"{OTHER_ARCHITECTURE}: {name}")


def need(*programs, group="native"):
    missing = [name for name in programs if not shutil.which(name)]
    if missing:
        row = re.search(rf"(?m)^(\w+) +run:{re.escape(missing[0])} ", PACKAGES.read_text())
        group = row[1] if row else group
        pytest.skip(f"NOT TESTED: {', '.join(missing)} is not installed (tools/setup {group})")


def run(*words, **options):
    need(words[0])
    done = subprocess.run([*map(str, words)], capture_output=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done


def zstd(data):
    return run("zstd", input=data).stdout


def build(output, source, *flags, compiler=None):
    compiler = compiler or ("c++" if source.endswith(".cc") else "cc")
    output.parent.mkdir(parents=True, exist_ok=True)
    common = ["-O2", "-g", "-D_GNU_SOURCE", "-pthread", "-Wl,--build-id"]
    run(compiler, *common, *flags, "-o", output, PROGRAMS / source)
    return output


def ring_pages():
    """4 MiB, or the most that this user may lock on each CPU.

    That holds a whole run of known.c, stack copies and all, so a perf that has to wait for a CPU
    loses nothing.
    """
    size, (limit, _) = 4 << 20, resource.getrlimit(resource.RLIMIT_MEMLOCK)
    while os.geteuid() and size > 512 << 10 and 0 <= limit < size * os.cpu_count():
        size //= 2
    return size // resource.getpagesize()


def record_words(output, *options):
    # Recent kernels refuse ordinary users a call chain that could hold kernel frames.
    scope = ["--user-callchains"] if os.geteuid() else []
    event = [] if "-e" in options else ["-e", "cpu-clock"]
    quick = ["--no-buildid-cache", "--no-bpf-event"]
    sampling = ["-F", "999", "-m", str(ring_pages())]
    return ["perf", "record", "-q", *quick, *sampling, *scope, *event, *options, "-o", output]


@functools.cache
def why_perf_fails():
    if not shutil.which("perf"):
        return "it is not installed"
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([*record_words(f"{folder}/x", "-g"), "true"], capture_output=True)
    return f"status {done.returncode}: {done.stderr.decode()[:200]}" if done.returncode else None


def need_perf():
    if why_perf_fails():
        pytest.skip(f"NOT TESTED: perf can't record here: {why_perf_fails()}")


def record(output, options, *command, **keywords):
    """Returns the path, or for "-" the bytes."""
    need_perf()
    done = run(*record_words(output, *options.split()), "--", *command, **keywords)
    return done.stdout if output == "-" else output


def share(stacks, pattern):
    """The share of the stacks that match, in which a ';' also stands at both ends."""
    matching = sum(value for stack, value in stacks.items() if re.search(pattern, f";{stack};"))
    return matching / sum(stacks.values())


def frames_of(stacks):
    return {frame for stack in stacks for frame in stack.split(";")}


def without_marks(stacks):
    plain = Counter()
    for stack, value in stacks.items():
        plain[re.sub(r";\[(broken|truncated)\]", "", stack)] += value
    return plain


def symbols_of(binary):
    """{name: (address, size)} of the functions."""
    rows = (line.split() for line in run("nm", "-S", binary).stdout.decode().splitlines())
    sized = (row for row in rows if len(row) == 4 and row[2] in "tTwW")
    return {name: (int(start, 16), int(size, 16)) for start, size, _, name in sized}


def build_id_of(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout.decode())[1]


def load_segment(binary):
    """The (address, offset, size) of the code."""
    text = run("readelf", "-lW", binary).stdout.decode()
    offset, address, size = re.search(r"LOAD +(\S+) (\S+) \S+ (\S+) \S+ R E", text).groups()
    return int(address, 16), int(offset, 16), int(size, 16)
