"""record --wall: the time that threads spend off the CPU."""

import os
import platform
import re

import pytest

from native import build, run, share
from users import stat_of, wait_until

WAITS = {
    "sleep": ("naps", "[sleeping]"),
    "lock": ("contends", "[waiting for a lock]"),
    "io": ("reads", "[waiting for I/O]"),
}


def record_waits(user, workshop, *verbs):
    """Returns the result, and what the program printed: its pid and how long each wait took."""
    result = user.record_without_loss("--wall", workshop / "recorded", "say", 0, *verbs)
    return result, {verb: int(number) for verb, number in map(str.split, result.lines)}


def test_each_kind_of_wait_has_its_stack_and_length(become, workshop):
    user = become("root")
    user.need("kernel_names")
    _, took = record_waits(user, workshop, "sleep", 400, "lock", 500, "io", 600)

    def stacks_in(function, state):
        stacks = user.stacks("--label", f"tid={took['pid']}", "--label", f"state=^{state}$")
        return {stack: value for stack, value in stacks.items() if f";main;{function};" in stack}

    for state, (function, mark) in WAITS.items():
        ours = stacks_in(function, state)
        # The program's own clock also ran while other programs had its CPU.
        waited = took[state] - sum(stacks_in(function, "runnable").values())
        assert ours and sum(ours.values()) == pytest.approx(waited, rel=0.1), state
        assert all(stack.endswith(mark) and "__schedule" not in stack for stack in ours)


@pytest.mark.threaded
def test_a_threads_time_adds_up(user, workshop):
    result, took = record_waits(user, workshop, "sleep", 1200, "work", 200)
    info, totals = user.info(), user.totals()
    assert list(totals) == ["samples", "cpu", "off-cpu", "wall"]
    assert info["default_metric"] == "wall" and "state" in info["labels"]
    assert totals["wall"] == totals["cpu"] + totals["off-cpu"]
    # On a quiet machine these bounds meet. On a busy one, starting and ending take a while.
    assert 0.97 * (took["sleep"] + 200e6) < totals["wall"] < 1.03 * info["facts"]["wall-time"]
    assert user.totals("--label", "state=running")["wall"] == totals["cpu"]
    asleep = user.totals("--label", "state=sleep|blocked")["off-cpu"]
    assert 0.97 * 1200e6 < asleep < 1.1 * took["sleep"]
    assert "waiting has no stack" not in result.stderr
    assert share(user.stacks("--label", "state=sleep|blocked"), ";main;naps;usleep;") > 0.9


KINDS = {
    "naps": "sleep",
    "polls": "io",
    "grows_frame": "io",
    "reads": "io",
    "contends": "lock",
    "joins": "join",
    "reaps": "child",
}


def places_of_waits(user, program, *options):
    """The main thread's stacks, each after its state. A busy machine may hide a short wait."""
    places = set()
    for wait_ms in (12, 100, 500):
        user.record("--wall", *options, program, wait_ms)
        stacks = user.stacks("--root", "state", "--metric", "off-cpu", "--label", "state=^[^r]")
        places |= {stack for stack in stacks if "holds" not in stack}
        if all(any(f";{function};" in stack for stack in places) for function in KINDS):
            break
    return places


@pytest.mark.threaded
@pytest.mark.parametrize("flags", ["-fomit-frame-pointer", "-fno-omit-frame-pointer", "-O0"])
def test_an_ordinary_users_waits_have_stacks_and_kinds(become, flags):
    user = become("ordinary")
    places = places_of_waits(user, build(user.folder / "waits", "waits.c", flags))
    for function, state in KINDS.items():
        whole = f"{state};_start;__libc_start_main;[^;]*;main;run;{function};"
        assert any(re.match(whole, stack) for stack in places), (function, places)
    # The caller of a function with a frame of varying size may be unknown, but is never wrong.
    for stack in places:
        if "called_by_pointer" in stack:
            assert re.match(r"io;(\[broken\]|_start;[^;]*;[^;]*;main;run);called_by_p", stack)


@pytest.mark.slow
def test_a_stripped_program_with_frame_pointers_has_whole_stacks(become):
    user = become("ordinary")
    program = build(user.folder / "waits", "waits.c", "-fno-omit-frame-pointer")
    run("strip", program)
    user.record("--wall", program, 100)
    asleep = user.stacks("--label", "state=sleep")
    assert share(asleep, r"__libc_start_main;[^;]*;(\[waits\];){3}usleep;") > 0
    assert share(asleep, r"\[broken\]") == 0


@pytest.mark.slow
@pytest.mark.parametrize("method", ["dwarf", "fp"])
def test_a_join_is_no_lock_even_where_the_c_library_has_no_names(become, method):
    user = become("root")
    user.need("kernel_names")
    program = build(user.folder / "waits", "waits.c", "-static")
    run("strip", program)
    user.record_without_loss("--wall", "--call-graph", method, program, 250)
    assert user.totals("--label", "state=join")["off-cpu"] > 20e6
    assert user.totals("--label", "state=lock")["off-cpu"] > 20e6


def test_a_graph_says_whether_it_shows_waiting(become, workshop):
    user = become("ordinary")
    record_waits(user, workshop, "sleep", 20, "work", 20)
    activities = {"wall": "running or waiting", "off-cpu": "waiting", "cpu": "running"}
    for metric, activity in activities.items():
        for command in (["flame"], ["diff", "profile.scorch"]):
            picture = user.scorch(*command, "profile.scorch", "--metric", metric).text
            assert f"top box was {activity}, called" in " ".join(picture.split())


def test_waiting_for_a_cpu(user, workshop):
    cpu = min(os.sched_getaffinity(0))
    rival = f"{workshop}/recorded work 150"
    user.record_without_loss("--wall", "taskset", "-c", cpu, "sh", "-c", f"{rival} & {rival}; wait")
    stacks = user.stacks("--label", "comm=recorded", "--label", "state=runnable")
    assert sum(stacks.values()) > 0.2e9
    assert share(stacks, r";main;work;(.*;)?\[waiting for a CPU\];$") > 0.7


def test_a_thread_that_waits_from_before_the_start_until_after_the_end(user, workshop):
    with user.start(workshop / "recorded", "say", 0, "sleep", 100_000) as sleeper:
        sleeper.stdout.readline()
        wait_until(lambda: stat_of(sleeper.pid)[0] == "S")
        user.record("--wall", "-p", sleeper.pid, "--duration", "500ms")
        assert sleeper.poll() is None
    assert user.totals()["off-cpu"] == pytest.approx(0.5e9, rel=0.1)
    assert user.info()["duration_ns"] == 0.5e9
    assert share(user.stacks(), r"^;recorded;.*\[(sleeping|waiting)\];") == 1
    if platform.machine() == "x86_64":
        assert share(user.stacks(), ";main;naps;usleep;") == 1


@pytest.mark.slow
def test_a_range_of_time_holds_its_part_of_a_wait(become, workshop):
    user = become("ordinary")
    record_waits(user, workshop, "sleep", 400)
    starts = range(0, int(user.info()["facts"]["wall-time"]) // 10**6, 100)
    parts = [user.scorch("fold", "--time", f"{ms}ms:{ms + 50}ms", status=None) for ms in starts]
    totals = [sum(part.stacks.values()) for part in parts]
    assert 50e6 in totals and max(totals) < 100e6
