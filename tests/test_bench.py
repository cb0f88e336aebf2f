"""The benchmark harness measures the command alone, and notices a wrong output."""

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


def test_an_absent_peer_gives_no_figure(bench, capsys):
    race = bench.race("title", Command("here", ["true"]), Command("absent", ["no-such-peer"]))
    bench.figure("speed", race.ratio("cpu", "absent", "here"))
    printed = capsys.readouterr().out
    assert "not on PATH: no-such-peer" in printed and "speed: not measured" in printed
    assert not bench.failed_checks


def test_outputs_are_compared(bench, tmp_path):
    (tmp_path / "a").write_text("a")
    twice = Command("twice", ["cat"], piped=[bench.input("a")] * 2)
    bench.same_output(twice, Command("same", ["printf", "aa"]))
    bench.same_output(twice, Command("different", ["printf", "ab"]))
    assert bench.failed_checks == ["twice and different print the same"]
