"""Real recordings by perf, of programs whose profiles are known, and of large real ones."""

import gzip
import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

import native
import pythons
from native import build, record, share
from users import end_session

pytestmark = pytest.mark.recording

FRAME_POINTERS = ["-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]
DWARF = "--call-graph dwarf"


def near(expected):
    return pytest.approx(expected, abs=0.04)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("recordings")


@pytest.fixture(scope="module")
def program(folder):
    return build(folder / "known", "known.c", *FRAME_POINTERS)


@pytest.fixture(scope="module")
def chained(folder, program):
    return record(folder / "fp.data", "-g", program)


@pytest.fixture(scope="module")
def unwound(folder):
    binary = build(folder / "bare/known", "known.c", "-fomit-frame-pointer")
    return record(folder / "dwarf.data", DWARF, binary)


def assert_known_shares(stacks):
    assert share(stacks, "^;known;.*main;direct;") == near(0.2)
    assert share(stacks, "^;known;.*main;(recurse;){6}spin;") == near(0.15)
    assert share(stacks, "^;known;.*main;holds_inlined;outer;inner;spin;") == near(0.15)
    assert share(stacks, ";compare;spin;") == near(0.1)
    assert share(stacks, "^;known;.*in_thread;") == near(0.1)
    assert share(stacks, "^;renamed;.*in_thread;") == near(0.1)
    assert share(stacks, "^;child;.*main;in_child;") == near(0.2)


def test_frame_pointers(scorch, chained):
    stacks = scorch("fold", chained).stacks
    assert_known_shares(stacks)
    assert share(stacks, r"\[broken\].*;(direct|recurse|in_thread|in_child);spin;$") == 0


def test_unwinding_without_frame_pointers(scorch, unwound):
    result = scorch("fold", unwound)
    assert_known_shares(result.stacks)
    assert share(result.stacks, "^;known;_start;.*;main;sorts;.+;compare;") == near(0.1)
    assert share(result.stacks, r"\[(broken|truncated)\]") < 0.01
    assert result.stderr == ""


def test_missing_frame_pointers_are_reported(scorch, tmp_path):
    # Elsewhere the C library's own frame pointer leads on to the root.
    native.need_architecture("x86_64")
    binary = build(tmp_path / "known", "known.c", "-fomit-frame-pointer")
    result = scorch("fold", record(tmp_path / "perf.data", "-g", binary))
    assert share(result.stacks, r"^;\w+;\[broken\];") > 0.5
    assert re.search(f"warning: .*% of samples have broken stacks, in {binary}", result.stderr)
    assert "--call-graph dwarf" in result.stderr


def test_short_stack_copies_are_marked(scorch, tmp_path, program):
    result = scorch("fold", record(tmp_path / "perf.data", f"{DWARF},64", program))
    assert share(result.stacks, r"^;known;\[truncated\];(recurse;)+") == near(0.15)
    assert "dwarf,65528" in result.stderr


def comparable(stacks):
    """perf 6.1 misnames PLT stubs, and without its cache it has no names for the vDSO.

    It also shows glibc's functions by their versions and internal aliases, and JavaScript's with
    their tier and place.
    """
    plain = Counter()
    for stack, value in native.without_marks(stacks).items():
        stack = re.sub(r";(\[\[vdso\]\]|__vdso_\w+|__kernel_clock\w+)", ";vdso", stack)
        stack = re.sub(r"@+GLIBC[\w.]+|__GI_(__libc_)?|(?<=;)c(?=free@)", "", stack)
        stack = re.sub(r"JS:[~^+*](\w+) [^;]*?(?=_\[j\])", r"\1", stack)
        plain[re.sub(r";([^;]*@plt|_init)(?=;|$)", ";plt", stack)] += value
    return plain


def agreement_with_perf(scorch, path, *options, leaves_only=False):
    """The share of samples with the same stack as in `perf script`. The totals must be equal."""
    text = native.run("perf", "script", "--no-inline", "-i", path).stdout
    theirs = comparable(scorch("fold", *options, stdin=text).stacks)
    ours = comparable(scorch("fold", "--no-inline", *options, path).stacks)
    assert ours.total() == theirs.total()
    if leaves_only:
        ours, theirs = (
            sum((Counter({s.split(";")[-1]: n}) for s, n in side.items()), Counter())
            for side in (ours, theirs)
        )
    return (ours & theirs).total() / ours.total()


def test_agrees_with_perf_script(scorch, chained, unwound):
    assert agreement_with_perf(scorch, chained, "--all") > 0.98
    assert agreement_with_perf(scorch, unwound, "--metric", "samples", leaves_only=True) > 0.97


def test_agrees_with_perf_script_on_the_compiler(scorch, tmp_path, write):
    native.need("c++")
    source = write("big.cc", "#include <map>\n#include <string>\nstd::map<std::string, int> m;")
    path = record(tmp_path / "perf.data", "-g", "c++", "-O2", "-c", source, "-o", os.devnull)
    assert agreement_with_perf(scorch, path, leaves_only=True) > 0.97


def test_agrees_with_perf_script_on_node(scorch, tmp_path):
    native.need("node")
    script = """function churn(times) { while (times--) JSON.stringify([...Array(99)]) }
                churn(60000); console.log(process.pid)"""
    path = tmp_path / "perf.data"
    native.need_perf()
    command = ["node", "--perf-basic-prof", "-e", script]
    pid = int(native.run(*native.record_words(path, "-g"), *command, cwd=tmp_path).stdout)
    try:
        assert agreement_with_perf(scorch, path, "--all") > 0.9
        assert share(scorch("fold", "--jit", path).stacks, r"churn[^;]*_\[j\]") > 0.2
    finally:
        Path(f"/tmp/perf-{pid}.map").unlink()


def test_python_trampolines(scorch, tmp_path):
    """Python 3.12 puts a few instructions of each function's own between its interpreter frames."""
    python = pythons.recent()
    script = "def inner(): return sum(range(10**7))\ndef outer(): inner()\nouter()"
    path = record(tmp_path / "perf.data", f"{DWARF},32768", python, "-X", "perf", "-c", script)
    stacks = scorch("fold", "--focus", "^inner$", path).stacks
    assert share(stacks, "^;python[^;]*;_start;.*;outer;.*;inner;") > 0.95


def test_cpp_names(scorch, tmp_path):
    path = record(tmp_path / "perf.data", DWARF, build(tmp_path / "shapes", "shapes.cc"))
    stacks = scorch("fold", path).stacks
    assert share(stacks, ";main;shapes::Grid<int>::area;") == near(1 / 3)
    assert share(stacks, r";shapes::Point::operator\+=;shapes::Point::nudge;") == near(1 / 3)
    assert share(stacks, r";shapes::apply<.*>;main::{lambda\(\)#1}::operator\(\);") == near(1 / 3)
    assert "shapes::Grid<int>::area(int) const" in scorch("fold", "--names", "full", path).text


def test_libraries_at_one_address_and_exec(scorch, tmp_path, program):
    first, second = (
        build(tmp_path / f"{name}.so", "plugin.c", "-shared", "-fPIC", f"-DNAME=in_{name}")
        for name in ("first", "second")
    )
    after = build(tmp_path / "after", "plugin.c", "-DNAME=after_exec")
    path = record(tmp_path / "perf.data", DWARF, program, first, second, after)
    stacks = scorch("fold", path).stacks
    assert share(stacks, "^;known;.*run_plugins;run;in_first;") == near(1 / 3)
    assert share(stacks, "^;known;.*run_plugins;run;in_second;") == near(1 / 3)
    assert share(stacks, "^;after;_start;.*run;after_exec;") == near(1 / 3)


def test_stripped_program_with_a_debug_file(scorch, tmp_path):
    binary = build(tmp_path / "known", "known.c")
    native.run("objcopy", "--only-keep-debug", binary, tmp_path / "known.dbg")
    native.run("objcopy", "--strip-all", "--add-gnu-debuglink", tmp_path / "known.dbg", binary)
    assert_known_shares(scorch("fold", record(tmp_path / "perf.data", DWARF, binary)).stacks)


@pytest.mark.parametrize("options", [f"-z {DWARF}", "-g --buildid-mmap --sample-cpu -d -W"])
def test_other_layouts(scorch, tmp_path, program, options):
    assert_known_shares(scorch("fold", record(tmp_path / "perf.data", options, program)).stacks)


@pytest.mark.parametrize("options", ["-g", f"-z {DWARF}"])
def test_pipe_form(scorch, program, options):
    assert_known_shares(scorch("fold", "--strict", stdin=record("-", options, program)).stacks)


def test_folder_form(scorch, tmp_path, program):
    folder = record(tmp_path / "perf.data", "-g --threads", program)
    # The part of a CPU that the program never ran on is empty.
    (folder / f"data.{len(list(folder.glob('data.*')))}").touch()
    result = scorch("fold", folder)
    assert_known_shares(result.stacks)
    assert "skipped" not in result.stderr
    assert scorch("fold").text == result.text


def test_file_form_piped_or_compressed(scorch, chained, write):
    expected, data = scorch("fold", chained), chained.read_bytes()
    assert_known_shares(expected.stacks)
    assert scorch("fold", stdin=data).text == expected.text
    assert scorch("fold", write("packed", gzip.compress(data))).text == expected.text


@pytest.mark.parametrize("events", ["cpu-clock,page-faults", "{cpu-clock,page-faults}:S"])
def test_several_events(scorch, tmp_path, program, events):
    path = record(tmp_path / "perf.data", f"-g -e {events}", program)
    text = native.run("perf", "script", "--no-inline", "-i", path).stdout
    metrics = scorch.json("info", path)["metrics"]
    assert len(metrics) == 4 and metrics == scorch.json("info", stdin=text)["metrics"]
    assert "page-faults" in scorch.error("fold", "--event-filter", "cycles", path)


def test_no_call_graph(scorch, tmp_path, program):
    result = scorch("fold", record(tmp_path / "perf.data", "", program))
    assert share(result.stacks, "^;known;direct;spin;$") == near(0.2)
    assert "perf record -g" in result.stderr


def test_killed_recorder(scorch, tmp_path, program):
    native.need_perf()
    path = tmp_path / "perf.data"
    words = [*native.record_words(path, *DWARF.split(), "-m", "64"), "--", "sh", "-c"]
    with subprocess.Popen([*words, f"while :; do {program}; done"], start_new_session=True) as perf:
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and not (path.exists() and path.stat().st_size > 2e6):
            time.sleep(0.02)
        end_session(perf)
    result = scorch("fold", path)
    assert share(result.stacks, ";main;(direct|in_child);") > 0.2
    assert "perf was killed" in result.stderr
    assert scorch.json("info", path)["complete"] is False


def test_counts_are_refused(scorch, tmp_path):
    native.need_perf()
    native.run("perf", "stat", "record", "-e", "task-clock", "-o", tmp_path / "x", "true")
    assert "perf stat record" in scorch.error("fold", tmp_path / "x")


@pytest.mark.parametrize("layout", ["--no-inline", "--inline", "--hide-call-graph"])
def test_inline_option_on_perf_text(scorch, chained, layout):
    text = native.run("perf", "script", layout, "-i", chained).stdout
    stacks = scorch("fold", "--inline", stdin=text).stacks
    assert share(stacks, ";holds_inlined;outer;inner;spin;$") == near(0.15)
    if layout != "--inline":
        stacks = scorch("fold", "--inline", "--context", stdin=text).stacks
        assert share(stacks, r";outer:known.c:\d+;inner:known.c:\d+;spin:spin.h:\d+;") == near(0.15)
