"""Processes that outlive the command: busy ones are followed, and idle ones are only named."""

import os
import signal

import pytest

from users import SMALL_SAMPLES, wait_until

pytestmark = pytest.mark.recording

DETACHED = "</dev/null >/dev/null 2>&1 &"


def test_a_busy_daemon_is_recorded_to_its_end(user, workshop):
    script = f"setsid {workshop}/recorded work 200 {DETACHED} exit 3"
    result = user.record_without_loss(*SMALL_SAMPLES, "sh", "-c", script, status=3)
    assert "running" not in result.stderr
    assert sum(user.stacks("--focus", "^work$").values()) == pytest.approx(200e6, rel=0.25)
    info = user.info()
    assert info["facts"]["cpu-time"] >= 200e6
    assert info["duration_ns"] > info["facts"]["wall-time"]


def test_an_orphan_that_ends_first_is_reaped_and_counted(user, workshop):
    script = f"({workshop}/recorded work 100 & echo $! >id)"
    script += "; while kill -0 $(cat id); do sleep 0.05; done"
    user.record("sh", "-c", script, timeout=60)
    assert user.info()["facts"]["cpu-time"] >= 100e6


def test_an_idle_helper_is_named_and_left_alone(user):
    with user.start_recorder("sh", "-c", "sleep 1000 2>/dev/null & echo $!") as recorder:
        helper = int(recorder.stdout.readline())
        assert "left 'sleep' running in the background" in recorder.stderr.read()
        assert recorder.wait(60) == 0 and os.path.exists(f"/proc/{helper}")
    assert user.info()["duration_ns"] < 9e9


def test_duration_bounds_the_following_and_keeps_the_status(user, workshop):
    script = f"{workshop}/recorded work 100000 {DETACHED} exit 3"
    with user.start_recorder("--duration", "1500ms", "sh", "-c", script) as recorder:
        assert "left 'recorded' running, still busy" in recorder.stderr.read()
        assert recorder.wait(60) == 3
    assert user.info()["complete"]


def test_ctrl_c_ends_the_following(user, workshop):
    script = f"{workshop}/recorded work 100000 {DETACHED}"
    with user.start_recorder("--duration", "10m", "sh", "-c", script) as recorder:
        wait_until(lambda: user.saved_cpu_ns("work") > 50e6)
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(60) == 0
    assert user.info()["complete"]
