"""Waiting for a CPU is put down to other programs only if the command can't have caused it."""

import os

import pytest

pytestmark = pytest.mark.recording

ONE_CPU = ("taskset", "-c", min(os.sched_getaffinity(0)))


def test_waiting_behind_another_program_is_recorded(become, workshop):
    user = become("ordinary")
    with user.start(*ONE_CPU, workshop / "recorded", "work", 100000):
        user.record(*ONE_CPU, workshop / "recorded", "work", 200)
    facts = user.info()["facts"]
    assert facts["queue-time"] > facts["cpu-time"] / 4
    assert facts["wall-time"] - facts["queue-time"] >= 0.95 * facts["cpu-time"]


def test_waiting_behind_its_own_child_is_not(become, workshop):
    user = become("ordinary")
    work = f"{workshop}/recorded work"
    user.record(*ONE_CPU, "sh", "-c", f"{work} 100 & exec {work} 200")
    facts = user.info()["facts"]
    assert "queue-time" not in facts and facts["cpu-time"] >= 300e6


@pytest.mark.parametrize("prefix", [("nice",), ("chrt", "--idle", 0)])
def test_waiting_after_giving_up_priority_is_not(become, workshop, prefix):
    user = become("ordinary")
    user.record(*prefix, workshop / "recorded", "work", 5)
    assert "queue-time" not in user.info()["facts"]
