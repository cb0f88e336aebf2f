"""Each test meets a problem, does what scorch advises, and sees the problem go."""

import contextlib
import os
import re
import shlex
import signal

import pytest

import native
from native import share

pytestmark = pytest.mark.recording


@pytest.fixture
def user(become):
    return become("ordinary")


def record(user, *words):
    return user.record("--collect", "stacks", *words)


def remedy(user, kind, module=""):
    """That of the worst such fault."""
    faults = user.info()["health"]["faults"]
    return next(f["remedy"] for f in faults if f["kind"] == kind and module in f["module"])


def call_graph_in(advice):
    return re.search(r"--call-graph [\w,]+", advice)[0].split()


def test_a_larger_copy(user, workshop):
    words = [workshop / "recorded", "deep", 45]
    record(user, "--call-graph", "dwarf,32768", *words)
    record(user, *call_graph_in(remedy(user, "broken")), *words)
    assert share(user.stacks(), ";main;descend;") > 0.8


def test_frame_pointers_beyond_the_largest_copy(user, workshop):
    words = ["--call-graph", "dwarf,65528", "./again", "deep", 80]
    native.build(user.folder / "again", "recorded.c", "-fomit-frame-pointer")
    record(user, *words)
    advice = remedy(user, "broken")
    assert "65528" not in advice
    native.build(user.folder / "again", "recorded.c", *re.findall(r" (-f\S+)", advice))
    record(user, *words)
    assert share(user.stacks(), ";main;descend;") > 0.8


def test_a_program_with_frame_pointers_is_not_told_to_get_them(user):
    native.build(user.folder / "again", "recorded.c", "-fno-omit-frame-pointer")
    record(user, "--call-graph", "dwarf,65528", "./again", "deep", 200)
    assert "sysctl kernel.perf_event_max_stack=1024" in remedy(user, "broken")


def test_frame_pointers_past_untouched_pages_and_other_stacks(user):
    native.need_architecture("x86_64")

    def faults_with(*flags):
        native.build(user.folder / "awkward", "awkward.c", "-fno-stack-clash-protection", *flags)
        record(user, "--call-graph", "dwarf,65528", "./awkward")
        return [f for f in user.info()["health"]["faults"] if f["kind"] == "broken"]

    faults = [fault for fault in faults_with("-fomit-frame-pointer") if fault["share"] > 0.05]
    assert len(faults) == 2
    for fault in faults:
        faults_with(*re.findall(r" (-f\S+)", fault["remedy"]))
        assert share(user.stacks("--focus", "^leaf$"), ";main;") > 0.95


def test_unwinding_where_there_are_no_frame_pointers(user, workshop):
    words = [workshop / "recorded", "deep", 3]
    record(user, "--call-graph", "fp", *words)
    record(user, *call_graph_in(remedy(user, "broken")), *words)
    assert share(user.stacks(), ";main;descend;") > 0.8


@pytest.mark.parametrize("debug_level", [0, 1])
def test_rust_is_given_rusts_flags(user, debug_level):
    native.need("rustc")

    def build_and_record(*flags):
        output = user.folder / "buffer"
        native.run(
            "rustc",
            "-O",
            f"-Cdebuginfo={debug_level}",
            *flags,
            "-o",
            output,
            native.PROGRAMS / "buffer.rs",
        )
        record(user, "--call-graph", "dwarf,65528", output)

    build_and_record("-C", "force-frame-pointers=no")
    build_and_record(*re.search("RUSTFLAGS='(.*)'", remedy(user, "broken"))[1].split())
    assert share(user.stacks(), ";buffer::main;buffer::with_buffer;") > 0.8


@contextlib.contextmanager
def jit_map_of(user, words):
    """Records a runtime as native code, and removes the map that it may leave in /tmp."""
    shell = ["sh", "-c", 'echo $$ > pid; exec "$@" > /dev/null', "sh"]
    record(user, "--no-runtimes", "--", *shell, *words)
    path = f"/tmp/perf-{int((user.folder / 'pid').read_text())}.map"
    try:
        yield path
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)


def test_java_is_given_flags_with_which_it_starts(user):
    native.need("java", "javac", group="profilers")
    native.run("javac", "-d", user.folder, native.PROGRAMS / "Shop.java")
    with jit_map_of(user, ["java", "Shop", "first"]) as path:
        advice = remedy(user, "unnamed", module=path)
        assert "node" not in advice and "-XX:" in remedy(user, "broken", module=path)
    with jit_map_of(user, [*shlex.split(advice[advice.index("java ") :]), "Shop", "second"]):
        stacks = user.stacks("--focus", "Shop.checksum")
    assert share(stacks, "JavaMain;") > 0.9


def test_node_is_given_its_own_flag(user):
    native.need("node", group="node")
    script = "function hot() { let x = 1; for (let i = 0; i < 1e8; i++) x = x * 3 | i } hot()"
    with jit_map_of(user, ["node", "-e", script]) as path:
        advice = remedy(user, "unnamed", module=path)
    assert "java" not in advice
    with jit_map_of(user, [*advice[advice.index("node ") :].split(), "-e", script]):
        assert share(user.stacks(), r"\bhot\b") > 0.2


def test_debug_symbols_for_a_stripped_program(user):
    whole = native.build(user.folder / "whole", "recorded.c")
    build_id = native.build_id_of(whole)
    debug = user.folder / "debug" / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    debug.parent.mkdir(parents=True)
    native.run("objcopy", "--only-keep-debug", whole, debug)
    native.run("strip", "-o", user.folder / "stripped", whole)
    record(user, "./stripped", "work", 50)
    assert re.fullmatch("build it without stripping.* --debug-dir", remedy(user, "unnamed"))
    assert share(user.stacks("--debug-dir", "debug"), ";main;work;") > 0.8


def test_losses_get_options_that_scorch_has(user, workshop):
    def lose(*options):
        words = [workshop / "recorded", "say", 0, "hear", 0, "work", 400, "say", 0]
        with user.start_recorder("--collect", "stacks", *options, *words) as recorder:
            recorder.stdout.readline()
            recorder.send_signal(signal.SIGSTOP)
            recorder.stdin.close()
            recorder.stdout.readline()
            recorder.send_signal(signal.SIGCONT)
            recorder.stderr.read()
        return user.info()["facts"]["samples-lost"]

    assert lose() > 0
    advice = remedy(user, "lost")
    assert "perf" not in advice and "lower -F" in advice
    assert lose(*call_graph_in(advice)) == 0 and lose("-F", 99) == 0


def test_a_program_that_only_waits(user):
    said = user.scorch.error("top", "-F", 1, "--", "sleep", 0.05)
    option = re.search(r"add (--\w+)", said)[1]
    assert user.scorch.json("top", "-F", 1, option, "--", "sleep", 0.05)["total"] > 40e6


def test_an_event_that_never_happens_gets_no_advice_on_frequency(user):
    said = user.scorch.error("top", "-e", "emulation-faults", "--", "true")
    assert "too few emulation-faults" in said and "-F" not in said


def test_perf_records_samples_as_advised(scorch, tmp_path, workshop):
    words = [workshop / "recorded", "work", 50]
    empty = native.record(tmp_path / "empty.data", "-e emulation-faults", *words)
    options = re.search(r"\(perf record (.*)\)", scorch.error("top", empty))[1]
    stacks = scorch("fold", native.record(tmp_path / "perf.data", options, *words)).stacks
    assert share(stacks, ";work;") > 0.5


def test_go_is_not_given_a_c_compilers_flags(scorch, tmp_path):
    native.need("go", group="go")
    native.need_architecture("x86_64")
    native.run("go", "build", native.PROGRAMS / "garbage.go", cwd=tmp_path)
    # Go keeps frame pointers, so without the kernel's chain its system stack can't be left.
    data = native.record(tmp_path / "perf.data", "--call-graph dwarf,65528", tmp_path / "garbage")
    faults = scorch.json("info", data)["health"]["faults"]
    remedies = [fault["remedy"] for fault in faults if fault["kind"] == "broken"]
    assert any("runtime/pprof" in one for one in remedies), faults


def test_marks_in_folded_text_get_no_options_for_recording(scorch):
    (fault,) = scorch.json("info", stdin="[truncated];a 5\n")["health"]["faults"]
    assert "the recording that this was made from" in fault["remedy"]


def test_a_flight_recording_made_as_advised_has_samples(scorch, tmp_path):
    native.need("java", "javac", group="profilers")
    native.run("javac", "-d", tmp_path, native.PROGRAMS / "Shop.java")
    without_samples = "-XX:StartFlightRecording=settings=none,filename=none.jfr"
    native.run("java", without_samples, "-version", cwd=tmp_path)
    flag = re.search(r"-XX:\S+", scorch.error("top", "none.jfr"))[0]
    native.run("java", flag, "Shop", "ready", cwd=tmp_path, input=b"")
    assert "Shop.checksum" in scorch("top", flag.rpartition("=")[2]).text
