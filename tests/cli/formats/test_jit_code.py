"""Names for the JIT code in a perf.data file, from perf maps and jitdumps."""

import os
import time
from pathlib import Path

import pytest

import jit_files
from perf_file import PerfFile
from users import NOBODY, identity_of

MILLISECOND = 1_000_000


def start(pid=1):
    recording = PerfFile()
    recording.mmap("//anon", 0x1000, 0x8000, pid=pid)
    return recording


def fold(scorch, recording, *options):
    hide = ["--root", "none", "--hide", r"^\[broken\]$"]
    return scorch("fold", *hide, *options, stdin=recording.file_form())


@pytest.mark.parametrize(
    "name, expected",
    [
        ("JS:~parse /app.js:3:15", "parse (/app.js:3)"),
        ("JS:o*parse /app.js:3:15", "parse (/app.js:3)"),
        ("JS:*'get size file:///my%20app/a.mjs:12:1", "get size (/my app/a.mjs:12)"),
        ("JS:^ /my app/a.js:1:1", "(anonymous) (/my app/a.js:1)"),
        ("LazyCompile:*open internal/fs.js:40", "open (internal/fs.js:40)"),
        ("JS:~evaluated :1:13", "evaluated"),
        ("JS:fib-3-liftoff", "fib"),
        ("RegExp:(a|b)*c", "RegExp:(a|b)*c"),
        ("py::Parser.next:/my app.py", "Parser.next (/my app.py)"),
        ("java.lang.String[] app.Busy.spin(int, long)", "app.Busy.spin"),
        ("instance int32[] [App] App.Parser::Next(int32[])[OptimizedTier1]", "App.Parser::Next"),
        ("class [Lib]Lib.Text [App] App.Parser::Read()[QuickJitted]", "App.Parser::Read"),
        ("trace 7 of main.lua", "trace 7 of main.lua"),
    ],
)
def test_names_are_taken_apart(scorch, write, name, expected):
    write("root/tmp/perf-1.map", f"no symbol\n0x1000 0x40 {name}\n2000 40 py::top:/top.py\n")
    recording = start()
    recording.sample(0x1010)
    assert fold(scorch, recording, "--symfs", "root", "--by", "line").stacks == {expected: 1}


def test_anonymous_functions_are_named_alike_in_every_checkout(scorch, write):
    files = ["/base/app.js", "/pr/app.js", "/pr/node_modules/a/node_modules/b/index.js", "node:fs"]
    lines = (f"{i + 1}000 40 JS:~ {file}:1:1\n" for i, file in enumerate(files))
    write("root/tmp/perf-1.map", "".join(lines))
    recording = start()
    for address in (0x1000, 0x2000, 0x3000, 0x4000):
        recording.sample(address)
    assert fold(scorch, recording, "--symfs", "root").stacks == {
        "(anonymous) (app.js)": 2,
        "(anonymous) (b/index.js)": 1,
        "(anonymous) (node:fs)": 1,
    }


def test_a_map_cannot_say_which_function_had_an_address(scorch, write):
    lines = ["1000 80 JS:~old /a.js:1:1", "1040 80 JS:~new /a.js:5:1", "1080 40 JS:*new /a.js:5:1"]
    write("root/tmp/perf-1.map", "\n".join(lines) + "\n")
    recording = start()
    for address in (0x103F, 0x1040, 0x1080, 0x10C0):
        recording.sample(address)
    assert fold(scorch, recording, "--symfs", "root").stacks == {
        "old": 1,
        "[ambiguous: old or new]": 1,
        "new": 1,
        "[RegExp or stub]": 1,
    }


def with_dump(write, dump, is_monotonic=True):
    recording = start()
    recording.is_monotonic = is_monotonic
    recording.mmap(write("jit-1.dump", dump), 0x100000, 0x1000)
    for address, milliseconds in [(0x1010, 1.4), (0x1030, 1.5), (0x1010, 2.5), (0x2010, 3.5)]:
        recording.sample(address, time=int(milliseconds * MILLISECOND))
    return recording


def test_a_jitdump_gives_times_lines_and_moves(scorch, write):
    stacks = fold(scorch, with_dump(write, jit_files.example_dump()), "--by", "line").stacks
    assert stacks == {"first (/app.lua:7)": 1, "first (/app.lua:9)": 1, "second": 2}


def test_times_on_another_clock_are_not_used(scorch, write):
    stacks = fold(scorch, with_dump(write, jit_files.example_dump(), is_monotonic=False)).stacks
    assert stacks == {"[ambiguous: first or second]": 3, "second": 1}


def test_a_damaged_jitdump_is_read_up_to_the_damage(scorch, write):
    dump = jit_files.header() + jit_files.load(1, 0x1000, 0x40, "first") + bytes(32)
    result = fold(scorch, with_dump(write, dump))
    assert result.stacks == {"first": 3, "[perf-1.map]": 1}
    assert "jit-1.dump is damaged" in result.stderr


@pytest.fixture
def own_map():
    """The map of the process that runs the tests, which no other test can have."""
    path = Path(f"/tmp/perf-{os.getpid()}.map")
    path.write_text("1000 40 planted\n")
    yield path
    path.unlink()


def run_since(started_ns):
    recording = PerfFile()
    recording.now = started_ns
    recording.comm("app", pid=os.getpid(), is_exec=True)
    recording.mmap("//anon", 0x1000, 0x8000, pid=os.getpid())
    recording.sample(0x1010, pid=os.getpid())
    return recording


def test_a_map_of_an_earlier_process_is_not_used(scorch, own_map):
    recording = run_since(time.monotonic_ns() - 1000 * MILLISECOND)
    assert fold(scorch, recording).stacks == {"planted": 1}
    just_after_boot = time.time() - time.monotonic() + 1
    os.utime(own_map, (just_after_boot, just_after_boot))
    result = fold(scorch, recording)
    assert result.stacks == {f"[{own_map.name}]": 1}
    assert "left by an earlier process" in result.stderr


def test_a_map_of_another_user_is_not_used(scorch, own_map):
    identity_of("root")
    os.chown(own_map, NOBODY, NOBODY)
    result = fold(scorch, run_since(0))
    assert result.stacks == {f"[{own_map.name}]": 1}
    assert "belongs to another user" in result.stderr
    assert fold(scorch, run_since(0), "--symfs", "/").stacks == {"planted": 1}
