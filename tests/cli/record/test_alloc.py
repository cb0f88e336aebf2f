"""--alloc, on programs whose allocations are known."""

import os
import re
import shutil
import signal
from collections import Counter

import pytest

import native
import pythons

MIB = 1 << 20
OPERATORS = {"by_new": MIB, "by_aligned_new": 2 * MIB, "by_array_new": 3 * MIB}
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def programs(workshop):
    native.build(workshop / "allocates", "allocates.c", "-fno-ipa-icf", "-fno-ipa-cp")
    native.build(workshop / "operators", "allocates.cc", "-std=c++17")
    return workshop


@pytest.fixture
def me(become, programs):
    user = become("ordinary")
    for name in ("allocates", "operators"):
        (user.folder / name).symlink_to(programs / name)
    return user


def record(user, *command, **options):
    return user.record("--alloc", "--collect", "stacks", "--", *command, **options)


def by_function(user, metric, at_least=0):
    """The metric by the function that allocated."""
    sums = Counter()
    for stack, value in user.stacks("--metric", metric).items():
        sums[stack.rpartition(";")[2]] += value
    return {name: value for name, value in sums.items() if value >= at_least}


def test_every_function_of_the_family_is_exact_for_large_blocks(me):
    record(me, "./allocates", "family")
    names = "malloc calloc realloc reallocarray memalign aligned_alloc valloc posix_memalign"
    kept = {f"by_{name}": MIB * i for i, name in enumerate([*names.split(), "failed_realloc"], 1)}
    assert by_function(me, "leaked") == by_function(me, "peak") == kept
    assert by_function(me, "allocated") == {**kept, "by_realloc": 4 * MIB}
    assert by_function(me, "allocations") == {**dict.fromkeys(kept, 1), "by_realloc": 2}
    assert all(";main;family;by_" in stack for stack in me.stacks())


@slow
def test_no_size_or_rhythm_is_favoured(me):
    counts = {"empty": 4e5, "tiny": 4e5, "even": 12e5, "odd": 4e5, "page": 4e4, "large": 400}
    sizes = {"tiny": 24, "even": 496, "odd": 497, "page": 5000, "large": 300000}
    record(me, "./allocates", "rhythm")
    assert by_function(me, "allocations") == pytest.approx(counts, rel=0.3)
    expected = {name: size * counts[name] for name, size in sizes.items()}
    assert by_function(me, "allocated") == pytest.approx(expected, rel=0.3)
    # However much a sample stands for, these blocks were live one at a time.
    assert by_function(me, "peak") == {"large": 300000}
    assert me.totals()["leaked"] == 0


@slow
def test_blocks_are_followed_to_their_free_in_any_thread(me):
    me.record("--alloc", "--collect", "stacks,memory", "--", "./allocates", "lives")
    allocated = {"kept": 10e6, "held": 30e6, "later": 20e6}
    assert by_function(me, "allocated", MIB) == pytest.approx(allocated, rel=0.1)
    assert by_function(me, "peak", MIB) == pytest.approx({"kept": 10e6, "held": 30e6}, rel=0.1)
    assert by_function(me, "leaked", MIB) == pytest.approx({"kept": 10e6}, rel=0.1)
    (live,) = (s for s in me.scorch.json("system")["series"] if s["collector"] == "heap")
    assert (live["name"], live["max"]) == ("live", pytest.approx(40e6, rel=0.1))


@slow
@pytest.mark.parametrize("size, count", [(64, 1), (64 << 10, 1), (64 << 10, 8), (MIB, 2)])
def test_the_peak_of_a_loop_is_that_of_one_round(me, size, count):
    record(me, "./allocates", "batches", size, count)
    assert by_function(me, "peak")["batches"] == pytest.approx(size * count, rel=0.5)


@slow
def test_growth_is_seen_after_a_flood_of_the_same_size(me):
    record(me, "./allocates", "late")
    for metric in ("peak", "leaked"):
        assert by_function(me, metric)["kept"] == pytest.approx(10e6, rel=0.2)


@slow
def test_a_child_has_its_own_blocks_and_a_process_outlives_its_first_thread(me):
    record(me, "./allocates", "relatives")
    expected = {"in_parent": 2, "in_child": 3, "in_thread": 4, "in_coroutine": 5}
    assert by_function(me, "leaked", MIB) == {name: n * MIB for name, n in expected.items()}


def test_every_way_of_running_a_program_is_followed_without_variables_or_descriptors(me):
    result = record(me, "./allocates", "launches")
    assert "left out" not in result.stderr and "ld.so" not in result.stderr
    # What a process holds at its exec is no leak.
    assert by_function(me, "leaked", MIB) == {"by_malloc": 8 * MIB}
    assert by_function(me, "allocated")["in_parent"] == 2 * MIB


@slow
def test_a_program_that_is_killed_keeps_its_samples(me):
    record(me, "./allocates", "crash", status=128 + signal.SIGKILL)
    assert by_function(me, "leaked") == {"by_malloc": MIB}


@slow
@pytest.mark.parametrize("allocator", [None, "libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_each_operator_counts_once_with_any_allocator(me, allocator):
    result = record(me, "./operators", env={"LD_PRELOAD": allocator} if allocator else {})
    assert "ld.so" not in result.stderr, "tools/setup profilers installs the allocators"
    assert by_function(me, "leaked", MIB) == OPERATORS
    assert by_function(me, "allocated", MIB) == {**OPERATORS, "deleted": 4 * MIB}


@slow
def test_cplusplus_that_a_c_program_loads_can_still_throw(me):
    native.build(me.folder / "plugin.so", "allocates.cc", "-std=c++17", "-shared", "-fPIC")
    record(me, "./allocates", "plugin", "./plugin.so")
    assert by_function(me, "leaked", MIB) == OPERATORS


@slow
def test_rust(me):
    native.run("rustc", "-O", "-o", me.folder / "rusty", native.PROGRAMS / "allocates.rs")
    record(me, "./rusty")
    totals = [
        sum(me.scorch("fold", "--focus", name, "--metric", metric, status=None).stacks.values())
        for metric in ("allocated", "leaked")
        for name in ("forgotten", "dropped")
    ]
    assert totals == [3 * MIB, 5 * MIB, 3 * MIB, 0]


@slow
@pytest.mark.parametrize("version", ["system", "recent"])
def test_pythons_small_objects_are_under_their_own_functions(become, version):
    user = become("ordinary" if version == "system" else "root")
    shutil.copy(native.PROGRAMS / "allocates.py", user.folder)
    record(user, pythons.SYSTEM if version == "system" else pythons.recent(), "allocates.py")
    allocated = by_function(user, "allocated")
    assert allocated["buffer"] == pytest.approx(30 * MIB, rel=0.05)
    assert allocated["kept"] + allocated["dropped"] == pytest.approx(90e6, rel=0.25)
    assert 1 / 3 < allocated["kept"] / allocated["dropped"] < 3
    assert set(by_function(user, "peak", 10 * MIB)) == {"kept", "buffer"}


@slow
@pytest.mark.parametrize("preload", [None, "", "libm.so.6"])
def test_the_program_sees_its_own_environment_and_descriptors(me, preload):
    script = "env | sort; ls /proc/self/fd; ldd /bin/true | wc -l; grep -c libm.so /proc/self/maps"
    words = ["--no-runtimes", "--collect", "stacks", "--", "sh", "-c", f"{script}; true"]
    env = {} if preload is None else {"LD_PRELOAD": preload}
    assert me.record("--alloc", *words, env=env).text == me.record(*words, env=env).text
    assert me.totals("profile.scorch.old")["allocated"] > 0


@slow
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_the_program_runs_on_in_silence_without_scorch(me, how):
    script = "echo ready; read line; ./allocates rhythm; ./allocates launches; echo done"
    with me.start_recorder("--alloc", "--collect", "stacks", "--", "sh", "-c", script) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        recorder.send_signal(how)
        os.waitid(os.P_PID, recorder.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
        recorder.stdin.write("go\n")
        recorder.stdin.flush()
        assert recorder.stdout.readline() == "done\n"
        recorder.send_signal(signal.SIGCONT)
        errors = recorder.stderr.read()
        recorder.wait()
    assert "ld.so" not in errors
    assert ("events of allocations, as scorch was stopped" in errors) == (how == signal.SIGSTOP)
    assert os.listdir(me.folder).count("profile.scorch") == 1


@slow
def test_a_program_that_cannot_be_seen_into_is_refused_or_named(me):
    native.build(me.folder / "static", "heap.c", "-static")
    shutil.copy(me.folder / "allocates", me.folder / "privileged")
    (me.folder / "privileged").chmod(0o4755)
    native.build(me.folder / "golang", "heap.c")
    (me.folder / "note").write_text("Go")
    native.run("objcopy", "--add-section", ".go.buildinfo=note", "golang", cwd=me.folder)
    native.build(me.folder / "own", "allocates.c", "-DOWN_ALLOCATOR", "-s")
    causes = {"static": "is linked statically", "golang": "is a Go program"}
    causes["own"] = "has an allocator linked into it"
    if not os.geteuid():
        causes["privileged"] = "is set-uid"
    for name, cause in causes.items():
        refusal = record(me, f"./{name}", "leak", status=125).stderr
        assert f"--alloc can't record './{name}': it {cause}" in refusal
        assert not (me.folder / "profile.scorch").exists()
    script = "./static; ./golang; ./own leak; ./privileged leak; ./allocates leak"
    result = record(me, "sh", "-c", script)
    for name, cause in causes.items():
        assert f"some allocations are left out: '{name}' {cause}" in result.stderr
    assert by_function(me, "leaked")["by_malloc"] == MIB


def test_a_running_process_is_refused(me):
    with me.start("cat") as cat:
        result = me.record("--alloc", "-p", cat.pid, status=125)
    assert "--alloc works only on a command that scorch starts" in result.stderr


def ab(user, *words, **options):
    return user.scorch("ab", "--alloc", "--collect", "stacks", "--warmup", 0, *words, **options)


@slow
def test_ab_names_the_function_that_keeps_more_and_gates_on_it(me):
    commands = ["./allocates lives 1", "./allocates lives 4"]
    limits = ["--fail-above", "leaked=50", "--fail-above", "allocations=200"]
    verdict = ab(me, "--runs", 5, "--json", "--keep", "runs", *limits, *commands, status=1).json
    results = {check["name"]: check["result"] for check in verdict["gate"]["checks"]}
    assert results == {"leaked": "fail", "allocations": "pass"}
    assert (verdict["metric"], verdict["changes"][0]["name"]) == ("allocated", "kept")
    rises = {"allocated": 30e6, "allocations": 30e3, "peak": 30e6, "leaked": 30e6}
    for metric, rise in rises.items():
        part = verdict["heap"][metric]
        assert part["significant"] and part["delta"] == pytest.approx(rise, rel=0.1)
        assert part["changes"][0]["name"] == "kept"
    headline = me.scorch("compare", "runs").lines[0]
    # More memory also takes more time, which leads if the machine is quiet enough to show it.
    assert "larger in allocated" in headline or "slower" in headline
    assert headline.endswith("MiB more, in kept")


@slow
def test_ab_finds_a_leak_where_there_was_none_and_passes_none(me):
    words = ["--runs", 5, "--fail-above", "leaked=10", "--metric", "leaked", "./allocates none"]
    text = ab(me, *words, "./allocates leak", status=1).text
    assert "leaked: 0 B → 1.00 MiB (new)" in text and "1. by_malloc: +1.00 MiB" in text
    assert "inf" not in text and "nan" not in text
    text = ab(me, *words, "./allocates none").text
    assert "The gate passes" in text and "leaked: none" in text and "nan" not in text


@slow
def test_no_gate_passes_on_what_was_not_seen(me):
    native.build(me.folder / "static", "heap.c", "-static")
    seen, unseen = "./allocates leak; true", "./allocates leak; ./static"
    words = ["--runs", 3, "--fail-above", "leaked=500"]
    text = " ".join(ab(me, *words, seen, unseen).text.split())
    assert "The gate is undecided: leaked is not fully known" in text
    worse = "./allocates family; ./static"
    assert "The gate fails" in ab(me, *words, unseen, worse, status=1).text


@slow
def test_what_was_not_seen_is_no_change(me):
    native.build(me.folder / "static", "heap.c", "-static")
    ab(me, "--runs", 3, "--keep", "runs", "./allocates family; true", "./static; true")
    for first, second, blind in ("base", "new", "new"), ("new", "base", "base"):
        words = ("compare", "--interleaved", f"runs/{first}", "--vs", f"runs/{second}")
        verdict = me.scorch(*words, "--json").json
        for part in verdict["total"], *verdict["heap"].values():
            assert not part["significant"]
        text = me.scorch(*words).text
        assert f"but {blind} was not all seen" in text and "by_malloc" not in text
        assert not re.search("smaller|larger|leaks|holds", text.splitlines()[0])
        assert verdict["verdict"] != "unchanged" and verdict["moved"] == []


@slow
def test_a_server_is_sampled_under_its_load(me):
    for name, size in (("lean", 1), ("leaky", 3)):
        native.build(me.folder / name, "server.c", f"-DKEPT_MIB={size}", "-DHANDLE_MS=0")
    words = ["--runs", 3, "--json", "--ready", "./lean ask 1", "--load", "./lean ask 4", "--locks"]
    words += ["--metric", "leaked", "--fail-above", "leaked=50"]
    result = ab(me, *words, "./lean serve", "./leaky serve daemon", status=1)
    leaked = result.json["heap"]["leaked"]
    assert (leaked["base"], leaked["new"]) == (4 * MIB, 12 * MIB)
    assert leaked["changes"][0]["name"] == "handle" and "left out" not in result.stderr
