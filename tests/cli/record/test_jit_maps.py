"""Perf maps that are read while their process runs."""

import os

import pytest

import native
from native import share
from users import SMALL_SAMPLES, wait_until

pytestmark = pytest.mark.recording


@pytest.fixture
def user(become):
    native.need_architecture("x86_64")
    user = become("ordinary")
    native.build(user.folder / "reuse", "reuse.c")
    return user


def test_each_sample_gets_the_name_of_its_time(user):
    with user.start_recorder(*SMALL_SAMPLES, "./reuse") as recorder:
        path = recorder.stdout.readline().strip()
        wait_until(lambda: user.saved_cpu_ns("first") > 80e6)
        recorder.communicate("\n", timeout=60)
    os.unlink(path)  # which was not scorch's to remove
    stacks = user.stacks("--focus", "first|second")
    assert share(stacks, ";first;") == pytest.approx(0.5, abs=0.1)
    assert share(stacks, ";second;") > 0.35


def test_a_map_from_before_the_process_is_not_used(user):
    result = user.record("./reuse", "stale")
    os.unlink(result.stdout.strip())
    assert "left by an earlier process" in result.stderr
    assert share(user.stacks(), ";first;") == 0
    assert share(user.stacks(), r";\[perf-\d+\.map\];") > 0.5
