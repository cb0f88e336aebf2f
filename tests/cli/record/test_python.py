"""Python's own functions in recordings. SCORCH_PYTHONS lists more interpreters to try, with ':'."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

import native
import pythons
from users import SMALL_SAMPLES, wait_for_work, wait_until

SHOP = Path(__file__).parents[1] / "support/programs/shop.py"
OTHERS = [path for path in os.environ.get("SCORCH_PYTHONS", "").split(":") if path]


class Python:
    def __init__(self, user, path):
        self.user, self.path = user, path
        shutil.copy(SHOP, user.folder)

    def record(self, scene, seconds=0.15, *options):
        result = self.user.record_without_loss(
            *options, "--", self.path, "shop.py", scene, str(seconds)
        )
        return json.loads(result.text.splitlines()[-1])

    def share(self, part, whole, *options):
        """Of the stacks that match `whole`, the share that also match `part`."""
        stacks = {s: v for s, v in self.user.stacks(*options).items() if re.search(whole, s)}
        assert stacks
        return sum(v for s, v in stacks.items() if re.search(part, s)) / sum(stacks.values())


@pytest.fixture(params=["system", "recent", *OTHERS])
def python(request, become):
    """Only the system's is sure to be within an ordinary user's reach."""
    if request.param == "system":
        return Python(become("ordinary"), pythons.SYSTEM)
    return Python(become("root"), pythons.recent() if request.param == "recent" else request.param)


@pytest.fixture
def system(become):
    return Python(become("ordinary"), pythons.SYSTEM)


def chain(*names):
    """A pattern for calls that follow each other. From 3.11, names have their scopes in front."""
    return "".join(rf";(\w[^;]*\.)?{name}" for name in names) + "(;|$)"


ROOT = r"^[^;]*;<module> \(shop.py\)"


def test_shares_and_callers(python):
    spent = python.record("mixed", 0.6)
    timed = chain("in_turns", f"({'|'.join(spent)})")
    for name, seconds in spent.items():
        expected = pytest.approx(seconds / sum(spent.values()), abs=0.1)
        assert python.share(chain("in_turns", name), timed) == expected, name
    assert python.share(ROOT + chain("mixed", "in_turns"), timed) > 0.97
    for caller, callee in ("sell", "price"), ("declare", "tax"), ("größe", "labels"):
        assert python.share(chain(caller, callee), chain(callee)) > 0.9
    assert python.share("_PyEval|_start", timed) < 0.03
    assert python.share(";_start;.*_PyEval_EvalFrameDefault;", ";count", "--show-machinery") > 0.97


def test_native_calls_are_never_under_another_caller(python):
    python.record("native", 0.3)
    assert python.share(r";pack;|\[doubtful\]", ";deflate") > 0.97
    assert python.share(";pack;", ";deflate") > 0.8


def test_callbacks_keep_their_order(python):
    python.record("callback")
    order = r"arrange;.*ffi_call.*;[^;]*(qsort|msort)[^;]*;.*compare;count"
    assert python.share(order, chain("count")) > 0.97


def test_stacks_deeper_than_the_copy_reach_their_root(python):
    python.record("deep")
    assert python.share(ROOT + "(;deep){251};in_turns;count", chain("count")) > 0.97


def test_threads(python):
    python.record("threads")
    for name in "count", "pack":
        root = "^[^;]*" + chain("_bootstrap", "_bootstrap_inner", "run", "in_turns", name)
        assert python.share(root, chain(name)) > 0.97
    assert python.share(";pack;", ";deflate") > 0.9


def test_children(python):
    python.record("children")
    assert python.share(ROOT + ";children;.*run;in_turns;sell", chain("sell")) > 0.97
    assert python.share(ROOT + ";callback;", chain("count")) > 0.97


def test_asyncio(python):
    python.record("tasks")
    order = ROOT + ";tasks;.*_run_once;.*" + chain("client", "serve", "in_turns", "count")
    assert python.share(order, chain("count")) > 0.97


def test_lines_and_source(python):
    python.record("native", 0.3)
    lines = [str(n) for n, text in enumerate(SHOP.read_text().split("\n"), 1) if "# count" in text]
    loop = rf";count \(/[^;]*/shop.py:({'|'.join(lines)})\)"
    assert python.share(loop, r";count \(", "--by", "line") > 0.9
    (python.user.folder / "shop.py").unlink()
    text = python.user.scorch("annotate", "^count$").text
    assert re.search(rf"ms +{lines[1]} +total \+= i \* i", text)


@pytest.mark.parametrize("name", ["root", "ordinary"])
def test_waiting(become, name):
    python = Python(become(name), pythons.SYSTEM)
    python.record("naps", 0.05, "--wall")
    assert python.share(ROOT + chain("naps", "nap"), "nanosleep", "--metric", "off-cpu") > 0.75


def test_attaching(become):
    python = Python(become("root"), pythons.SYSTEM)
    with python.user.start(python.path, "shop.py", "endless", 0) as process:
        process.stdout.readline()
        wait_for_work(process.pid, 0.05)
        with python.user.start_recorder("--wall", "-p", process.pid) as recorder:
            recorder.stderr.readline()
            wait_for_work(process.pid, 0.2)
            recorder.terminate()
            recorder.wait()
    assert python.share(ROOT + chain("endless", "count"), chain("count")) > 0.97
    assert python.share(chain("_bootstrap_inner", "run"), "read", "--metric", "off-cpu") > 0.9


LATE = """
import os, signal, time
def price():
    for i in range(800000): pass
def tax():
    for i in range(800000): pass
for turn in range(4):
    for i in range(100000): pass
    os.kill(os.getppid(), signal.SIGSTOP)
    time.sleep(0.003)
    price(), tax()
    os.kill(os.getppid(), signal.SIGCONT)
"""


@pytest.mark.slow
def test_functions_that_the_recorder_missed_are_not_taken_for_their_caller(system):
    """The program stops the recorder, as a busy machine may."""
    system.user.record_without_loss(*SMALL_SAMPLES, system.path, "-c", LATE)
    assert system.share(r";(price|tax|\[doubtful\])(;|$)", "<module>", "--ignore", "_load") > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("by", ["line", "file"])
def test_checkouts_line_up(system, by):
    for run, folder in enumerate(("ci/7", "ci/8", "home/me/shop")):
        source = system.user.folder / folder / "src/shop.py"
        source.parent.mkdir(parents=True)
        shutil.copy(SHOP, source)
        system.user.record("-o", f"{run}.scorch", system.path, source, "native", 0.05)
    words = ("diff", "-o", "-", "--by", by, "0.scorch", "1.scorch", "--vs", "2.scorch")
    paths = set(re.findall(r"/[\w/→-]*/src/shop\.py", system.user.scorch(*words).text))
    assert paths == {f"{system.user.folder}/ci/7→home/me/shop/src/shop.py"}
    paths = set(
        re.findall(r"/[\w/→-]*/src/shop\.py", system.user.scorch(*words, "--exact-names").text)
    )
    assert len(paths) == 3


def test_time_outside_python_code_is_one_frame(system):
    system.user.record("sh", "-c", f"for i in 1 2 3 4 5 6 7 8; do {system.path} -c pass; done")
    assert system.share(r"^[^;]*;\[interpreter\](;|$)", r"\[interpreter\]") > 0.9
    assert system.share("__libc_start_main", "interpreter") < 0.5


def test_without_a_stack_copy_callers_are_marked_rather_than_wrong(system):
    system.record("native", 0.3, "--call-graph", "fp")
    assert system.share(";count;", "libz|deflate|crc32") < 0.05
    assert system.share(ROOT + chain("native", "in_turns", "count"), chain("count")) > 0.97


def test_other_formats_get_stacks_without_machinery(system):
    system.record("native")
    system.user.scorch("convert", "profile.scorch", "-o", "out.pprof")
    assert system.share(";in_turns;count", chain("count"), "out.pprof") > 0.97


def test_unreadable_memory_has_one_note_and_native_frames(system):
    """The program closes its memory with PR_SET_DUMPABLE."""
    program = "import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)\nwhile True: pass"
    user = system.user
    with user.start_recorder(system.path, "-c", program) as recorder:
        wait_until(lambda: user.saved_ns() and user.saved_cpu_ns("_PyEval_EvalFrameDefault"))
        recorder.terminate()
        errors = recorder.communicate()[1]
    assert errors.count("may not read the program's memory; ") == 1


def test_no_runtimes(system):
    system.record("mixed", 0.15, "--no-runtimes")
    assert system.share("in_turns", "_PyEval_EvalFrameDefault") == 0


@pytest.mark.slow
def test_a_comparison_names_the_users_function(system):
    program = "def dedupe():\n    seen = {}\n    for i in range(7000):\n        i in seen or {}\n"
    for name, words in ("old", ("set()", "seen.add(i)")), ("new", ("[]", "seen.append(i)")):
        (system.user.folder / f"{name}.py").write_text(program.format(*words) + "dedupe()\n")
    commands = [f"{system.path} {name}.py" for name in ("old", "new")]
    changes = system.user.scorch.json("ab", "--runs", 6, "--warmup", 0, *commands)["changes"]
    assert changes[0]["name"] == "dedupe"


@pytest.mark.slow
def test_a_cause_in_the_library_comes_with_its_caller(system):
    program = (
        "from difflib import *\ndef review(): get_close_matches('ab' * 13, ['ba' * 13] * {})\n"
    )
    for name, count in ("old", 20), ("new", 2500):
        (system.user.folder / name).mkdir()
        (system.user.folder / name / "app.py").write_text(program.format(count) + "review()\n")
    commands = [f"cd {name} && {system.path} app.py" for name in ("old", "new")]
    cause = system.user.scorch.json("ab", "--runs", 6, "--warmup", 0, *commands)["changes"][0]
    assert (cause["name"], cause["caller"]) == ("get_close_matches", "review")


def test_an_unknown_version_has_one_note_and_native_frames(become):
    user = become("ordinary")
    native.build(user.folder / "future", "future_python.c", "-rdynamic")
    result = user.record("sh", "-c", "./future; ./future")
    assert result.stderr.count("future has only native frames") == 1
    assert any(";main;_PyEval_EvalFrameDefault" in stack for stack in user.stacks())
