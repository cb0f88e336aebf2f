"""Every command ends cleanly when its surroundings fail, and is safe to run on a terminal."""

import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import native
import users
from conftest import Scorch
from perf_file import PerfFile
from tables import command_names, long_options, written_formats

INPUT, MACHINE, STORE = "in.scorch", "machine.scorch", "runs.db"
SIDES = [INPUT] * 3 + ["--vs"] + [INPUT] * 3
EARLIER = b"what was there before"

# What follows each command that needs more than one input, a list for each way that it writes.
FORMS = {
    "annotate": [["main", INPUT]],
    "calc": [["A + A", f"A={INPUT}"], ["norm(A)", f"A={INPUT}"]],
    "compare": [SIDES],
    "diff": [SIDES, ["--folded", *SIDES]],
    "doctor": [[]],
    "system": [[f"../{MACHINE}"]],
    "history": [["--store", f"../{STORE}"]],
    "store": [["list", "--store", f"../{STORE}"]],
    "ab": [
        ["--runs", "1", "--warmup", "0", "--profiler", f"cp {INPUT} {{out}} #{{cmd}}", "a", "b"]
    ],
    "bisect": [],  # it needs a repository, and writes through the code of ab
    "record": [],  # it writes in place, and has tests of its own
}


class Bench:
    """A folder that holds an input, an earlier output and the temporary folder."""

    def __init__(self, workshop, folder):
        self.workshop, self.folder = workshop, folder
        self.scorch = Scorch(workshop / "scorch", folder)
        folder.chmod(0o755)
        (folder / "tmp").mkdir()
        (folder / "tmp").chmod(0o777)
        (folder / "out").write_bytes(EARLIER)

    def forms(self):
        forms = {**FORMS, "convert": [["--to", to, INPUT] for to in written_formats(self.scorch)]}
        for name in command_names(self.scorch):
            yield from ([name, *rest] for rest in forms.get(name, [[INPUT]]))

    def start(self, words, fault=None, **options):
        # A fault must not be spent on a file of the cache.
        env = {**os.environ, "TMPDIR": "tmp", "TERM": "xterm", "SCORCH_CACHE_DIR": "off"}
        if fault:
            env |= {**fault, "LD_PRELOAD": str(self.workshop / "faults.so")}
            env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [self.scorch.binary, *words], cwd=self.folder, env=env, **{**pipes, **options}
        )

    def run(self, words, fault=None, **options):
        """The status and standard error of a run that must leave the folder as it was."""
        before = self.contents()
        with self.start(words, fault, **options) as process:
            printed, said = process.communicate(timeout=60)
        assert self.contents() == before and not printed, words
        return process.returncode, said.decode()

    def fails(self, words, message, fault=None, status=2, **options):
        ended, said = self.run(words, fault, **options)
        errors = [line for line in said.splitlines() if not re.match("scorch: (note|warn)", line)]
        assert ended == status and len(errors) == 1 and message in errors[0], (words, said)

    def contents(self):
        return {path: path.name == "out" and path.read_bytes() for path in self.folder.rglob("*")}


def recording(program, name="main", samples=20):
    """perf.data of a thread called `name` that runs in the program's main."""
    file = PerfFile()
    file.comm(name)
    start, size = file.map_program(program)["main"]
    for _ in range(samples):
        file.sample(start + size // 2)
    return file.file_form()


@pytest.fixture(scope="module")
def tools(workshop):
    native.build(workshop / "faults.so", "faults.c", "-shared", "-fPIC", "-U_FORTIFY_SOURCE")
    data = recording(workshop / "known")
    scorch = Scorch(workshop / "scorch", workshop)
    scorch("convert", "-o", INPUT, stdin=data)
    scorch("record", "--collect", "cpu,memory", "-o", MACHINE, "true")
    scorch(
        "store", "add", "--store", STORE, "--tag=commit=\x1b[8m", "--tag=benchmark=\x1b[8m", INPUT
    )
    return workshop


@pytest.fixture
def bench(tools):
    with tempfile.TemporaryDirectory(dir=tools) as folder:
        shutil.copy(tools / INPUT, folder)
        yield Bench(tools, Path(folder))


def with_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))


def test_a_closed_pipe(bench):
    reader, writer = os.pipe()
    os.close(reader)
    for words in [*bench.forms(), ["--help"]]:
        status, said = bench.run(words, stdout=writer)
        if words[0] == "ab":  # which has a folder to remove first
            assert status == 2 and said.endswith("can't write: broken pipe\n")
        else:
            assert status == -signal.SIGPIPE and "error" not in said, words
    os.close(writer)


def test_a_closed_stream_is_not_mistaken_for_a_file(bench):
    words = ["convert", "--to", "pprof", INPUT]
    bench.fails(words, "standard output: can't write: bad file", preexec_fn=lambda: os.close(1))
    bench.fails(["fold", "-"], "standard input: ", preexec_fn=lambda: os.close(0))
    usual = bench.scorch(*words)
    with bench.start([*words, "-o", "out"], preexec_fn=lambda: os.close(2)) as process:
        assert process.wait(60) == 0
    assert "note" in usual.stderr and (bench.folder / "out").read_bytes() == usual.stdout


@pytest.mark.slow
def test_a_full_disk(bench):
    with open("/dev/full", "w") as full:
        for words in bench.forms():
            bench.fails(words, "standard output: can't write: no space left", stdout=full)
            bench.fails([*words, "-o", "out"], "can't write: no space left", {"FULL_DISK": "1"})
    bench.fails(["fold", INPUT, "-o", "out"], "file too large", preexec_fn=limit_files)


def test_an_empty_name_as_from_an_unset_variable(bench):
    bench.fails(["fold", INPUT, "-o", ""], "--output: the name is empty")
    bench.fails(["ab", "--keep", "", "true", "true"], "--keep: the name is empty")
    bench.fails(["fold", ""], "an input's name is empty")


def test_a_read_only_folder(bench):
    (bench.folder / "out").chmod(0o666)
    bench.folder.chmod(0o555)
    for words in [*bench.forms(), ["flame", "--", "touch", "tmp/ran"]]:
        words = [words[0], "-o", "out", *words[1:]]
        bench.fails(words, "out: can't write: permission denied", **users.identity_of("ordinary"))


def test_ctrl_c_while_writing(bench):
    for words in bench.forms():
        fault = {"CTRL_C_AFTER": "write"}
        status, said = bench.run([*words, "-o", "out"], fault, preexec_fn=with_ctrl_c)
        assert "interrupted" in said if words[0] == "ab" else status == -signal.SIGINT, words


@pytest.mark.parametrize("system", [{}, {"NO_TMPFILE": "1"}])
@pytest.mark.parametrize("moment", ["write", "naming", "never"])
def test_an_output_is_whole_or_untouched_on_any_file_system(bench, system, moment):
    out = bench.folder / "out"
    out.chmod(0o640)
    text = "".join(f"main;f{number:06} 1\n" for number in range(20_000)).encode()
    (bench.folder / INPUT).write_bytes(text)
    names = bench.contents().keys()
    fault = {**system, "CTRL_C_AFTER": moment}
    with bench.start(["fold", INPUT, "-o", "out"], fault, preexec_fn=with_ctrl_c) as process:
        assert process.wait(60) == (0 if moment == "never" else -signal.SIGINT)
    has_finished = moment == "never" or (moment == "naming" and not system)
    assert out.read_bytes() == (text if has_finished else EARLIER)
    assert bench.contents().keys() == names and out.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("path", ["out", "new"])
def test_a_recording_that_cannot_start_replaces_nothing(bench, become, path):
    become("ordinary")
    words = ["record", "-o", path, "touch", "ran"]
    bench.fails(words, "can't write: no space left", {"FULL_DISK": "1"}, status=125)


def test_a_recording_with_nowhere_to_go_runs_nothing(bench, become):
    identity = become("ordinary").scorch.identity
    (bench.folder / "out").chmod(0o666)
    bench.folder.chmod(0o555)
    reader, writer = os.pipe()
    os.close(reader)
    for options, message in [
        (["-o", "-"], "standard output: can't write: broken pipe"),
        (["-o", "out"], "out: can't keep the earlier file"),
        (["-o", "new"], "new: can't write: permission denied"),
        (["--runs", "2", "-o", "runs"], "runs: can't make the folder: permission denied"),
    ]:
        words = ["record", *options, "touch", "tmp/ran"]
        bench.fails(words, message, status=125, stdout=writer, **identity)
    os.close(writer)


@pytest.mark.parametrize("threads", [1, 3])
def test_running_out_of_memory_names_the_input(scorch, write, threads):
    write("large", "".join(f"m;{'a' * 100}{i} 1\n" for i in range(300_000)))
    env, limit = dict(os.environ), "ulimit -d 30000; "
    if b"__asan_init" in Path(scorch.binary).read_bytes():  # which reserves far more at its start
        env["ASAN_OPTIONS"] += ":allocator_may_return_null=1:max_allocation_size_mb=2"
        limit = ""
    command = ["sh", "-c", f'{limit}exec "$0" top -j{threads} large', scorch.binary]
    done = subprocess.run(command, cwd=scorch.cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.endswith("error: large: out of memory\n")


def shrinking(path, moment, size):
    return {"SHRINK": str(path), "SHRINK_AFTER": moment, "SHRINK_TO": str(size)}


def test_an_input_that_shrinks(bench, tools):
    for words in bench.forms():
        if INPUT in words or f"A={INPUT}" in words:
            shutil.copy(tools / INPUT, bench.folder)
            fault = shrinking(INPUT, "read", 100)
            bench.fails([*words, "-j1", "-o", "out"], f"{INPUT}: the file shrank", fault)


# Pages that are gone raise a signal, but the end of the last one only turns to zeros.
@pytest.mark.parametrize("moment, lost", [("read", 10**6), ("mmap", 10**6), ("mmap", 1)])
def test_a_large_input_that_shrinks(bench, tools, moment, lost):
    data = recording(tools / "known", samples=20_000)
    (bench.folder / "large").write_bytes(data)
    fault = shrinking("large", moment, len(data) - lost)
    bench.fails(["flame", "large", "-o", "out"], "large: the file shrank while it was read", fault)


def test_a_binary_that_shrinks(bench, tools):
    program = Path(shutil.copy(tools / "known", bench.folder))
    (bench.folder / INPUT).write_bytes(recording(program))
    message = f"{program}: the file shrank while it was read"
    bench.fails(["top", INPUT], message, shrinking(program, "mmap", 0))

    # ab meets it while it has temporary folders.
    shutil.copy(tools / "known", program)
    bench.fails(["ab", *FORMS["ab"][0]], message, shrinking(program, "mmap", 0))


def on_terminal(bench, words):
    ours, theirs = pty.openpty()
    with bench.start(words, stdout=theirs, stderr=theirs):
        os.close(theirs)
        return users.read_to_end(ours)


def test_control_characters_never_reach_a_terminal(bench, tools):
    odd = "\x1b]0;title\x07\x1b[8m\x08\x9b\u202e"
    program = Path(shutil.copy(tools / "known", bench.folder / f"module{odd}"))
    (bench.folder / odd).write_bytes(recording(program, f"thread{odd}"))
    name = odd.replace(";", "")
    austin = f"# austin: 3.7.0\n# python: {name}\n\nP1;T0:1;{name}.py:main{name}:1 100\n"
    (bench.folder / "python").write_text(austin)
    (bench.folder / f"bad{odd}").write_text(f"Dear {odd}\n")

    shutil.copy(shutil.which("sleep"), bench.folder / f"z{odd}")
    bench.scorch("record", "--skip", "stacks", "-o", f"machine{odd}", f"./z{odd}", "0.1")

    lines = [["fold", f"--{odd}"], [odd], ["record", "--", odd], ["calc", odd, f"A={INPUT}"]]
    native.run("git", "init", bench.folder)
    lines += [["bisect", "--good", odd, "true"]]
    lines += [["system", f"machine{odd}", *style] for style in ([], ["--csv"], ["--json"])]
    for words in bench.forms():
        options = long_options(bench.scorch, words[0])
        styles = [[], *([style] for style in ("--json", "--csv", "--markdown") if style in options)]
        lines += [[word.replace(INPUT, odd) for word in words] + style for style in styles]
        lines += [[word.replace(INPUT, to) for word in words] for to in ("python", f"bad{odd}")]
    spelled = set()
    for words in lines:
        if words[0] == "ab":
            words = [word.replace(odd, f"'{odd}'") for word in words[:-2]] + [odd, odd]
        shown = on_terminal(bench, words)
        own_codes = r"\r\n|\r\x1b\[K|\x1b\[(0|1|2|1;31|1;34)m"
        assert not re.search(r"[\x00-\x1f\x7f-\x9f\u202e]", re.sub(own_codes, "", shown)), words
        spelled |= {words[0]} if r"\x1b[8m" in shown else set()
    assert spelled >= set(command_names(bench.scorch)) - {"doctor"}
