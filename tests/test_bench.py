"""The benchmark harness measures the command alone, and can say that a target was missed."""

import sys

import pytest

from bench.harness import Bench
from bench.process import Command, Failure

MIB = 1 << 20


@pytest.fixture
def bench(tmp_path):
    return Bench(binary=tmp_path / "unused", input_folder=tmp_path, scratch=tmp_path, rounds=2)


def test_peak_memory_is_the_commands_and_not_its_parents():
    ballast = b"x" * (200 * MIB)
    small = Command("small", ["true"]).run()
    large = Command("large", [sys.executable, "-c", f"b'x' * {100 * MIB}"]).run()
    assert small.memory < 20 < 100 < large.memory < len(ballast) / MIB


def test_waiting_is_wall_time_and_not_cpu_time():
    cost = Command("sleep", ["sleep", "0.3"]).run()
    assert cost.cpu < 0.3 <= cost.wall


def test_a_failing_stage_is_not_timed():
    with pytest.raises(Failure, match="status 1"):
        Command.pipeline("broken", ["false"], ["cat"]).run()


def test_an_absent_peer_is_neither_met_nor_missed(bench, capsys):
    race = bench.race("title", Command("here", ["true"]), Command("absent", ["no-such-peer"]))
    bench.at_least("speed", race.ratio("cpu", "absent", "here"), 1)
    assert bench.verdicts == ["not measured"]
    assert "not on PATH: no-such-peer" in capsys.readouterr().out


def test_targets_can_be_met_and_missed(bench):
    for judge in (bench.at_least, bench.at_most):
        judge("low", 1, 2)
        judge("high", 3, 2)
    assert bench.verdicts == ["MISSED", "met", "met", "MISSED"]


def test_outputs_are_compared(bench, tmp_path):
    (tmp_path / "a").write_text("a")
    twice = Command("twice", ["cat"], piped=[bench.input("a")] * 2)
    bench.same_output(twice, Command("same", ["printf", "aa"]))
    bench.same_output(twice, Command("different", ["printf", "ab"]))
    assert bench.verdicts == ["met", "WRONG"]
