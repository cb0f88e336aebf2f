"""A profile adds up to the kernel's CPU total, whatever could be sampled."""

import os
import re
import shutil
from pathlib import Path

import pytest

import native
from native import share
from users import SMALL_SAMPLES, wait_until

pytestmark = pytest.mark.recording


def is_sanitized(binary):
    """Such a recorder is several times as slow, and may fall behind."""
    return re.search(rb"__[at]san_init", Path(binary).read_bytes())


def cpu_ns(user, *selection):
    return sum(user.stacks(*selection).values())


def assert_adds_up(user):
    total_ns = user.totals()["cpu"]
    # Samples also count the time that a hypervisor steals, so only a shortfall is held to 5%.
    assert 0.95 < total_ns / user.info()["facts"]["cpu-time"] < 1.2


def test_short_threads_count_under_their_own_name(user, workshop):
    user.record(*SMALL_SAMPLES, workshop / "recorded", "brief", 300, "work", 60)
    assert_adds_up(user)
    assert cpu_ns(user, "--label", "comm=brief") == pytest.approx(300 * 0.65e6, rel=0.3)
    assert cpu_ns(user, "--focus", "^work$") == pytest.approx(60e6, rel=0.25)


def test_a_higher_frequency_sees_into_short_threads(user, workshop):
    words = ["--call-graph", "dwarf,2048", workshop / "recorded", "brief", 100]
    assert "raise -F" in user.record(*words).stderr
    assert "raise -F" not in user.record_without_loss("-F", 10000, *words).stderr
    assert share(user.stacks(), ";in_brief_thread;") > 0.5


def test_make_with_small_recipes(user):
    (user.folder / "Makefile").write_text(
        "all: " + " ".join(f"t{i}" for i in range(60)) + "\nt%:\n\t@echo x | cat >/dev/null\n"
    )
    user.record("make")
    assert_adds_up(user)
    assert share(user.stacks(), "^;(sh|cat);") > 0.6


def test_kernel_time_goes_to_the_program_that_spent_it(user, workshop):
    copy = "dd if=/dev/zero of=/dev/null bs=1M count=4000"
    user.record(*SMALL_SAMPLES, "sh", "-c", f"{workshop}/recorded work 150 & {copy}; wait")
    assert_adds_up(user)
    assert cpu_ns(user, "--label", "comm=recorded") == pytest.approx(150e6, rel=0.2)
    assert share(user.stacks("--kernel", "--label", "comm=^dd$"), r"_\[k\];") > 0.7


def test_kernel_time_is_saved_while_the_recording_goes_on(become):
    user = become("ordinary")
    copy = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M"]
    with user.start_recorder(*SMALL_SAMPLES, *copy) as recorder:
        wait_until(lambda: sum(user.scorch("fold", status=None).stacks.values()) > 200e6)
        assert share(user.stacks("--kernel"), r"_\[k\];") > 0.7
        recorder.terminate()
        recorder.communicate(timeout=60)
    assert_adds_up(user)


def test_an_ordinary_program_shows_no_rounding(user, workshop):
    for _ in range(5):  # a busy machine can make timers late in any one run
        user.record(*SMALL_SAMPLES, workshop / "recorded", "work", 200)
        assert share(user.stacks(), ";work;") > 0.8
        if not share(user.stacks(), r"\[(unsampled|kernel)\]"):
            return
    pytest.fail(f"every recording has unsampled time: {user.stacks()}")


def test_short_threads_of_a_running_process(user, workshop):
    with user.start(
        workshop / "recorded", "work", 100, "say", 0, "hear", 0, "brief", 200
    ) as target:
        target.stdout.readline()
        with user.start_recorder("-p", target.pid) as recorder:
            recorder.stderr.readline()
            target.stdin.close()
            assert recorder.wait(60) == 0
    assert cpu_ns(user, "--label", "comm=brief") == pytest.approx(200 * 0.65e6, rel=0.35)
    assert cpu_ns(user, "--label", "comm=recorded") < 60e6


def test_an_unreadable_program_is_counted_and_the_advice_works(become, workshop):
    user = become("ordinary")
    os.chmod(shutil.copy(workshop / "recorded", user.folder / "closed"), 0o111)
    said = user.record("sh", "-c", f"./closed work 150; {workshop}/recorded work 50").stderr
    assert "warning: 'closed' is set-uid" in said and "plain copy" in said
    assert user.stacks()["closed;[unsampled]"] == pytest.approx(150e6, rel=0.15)
    assert "--wall" not in user.record("./closed", "work", 50).stderr
    assert "set-uid" not in user.record(workshop / "recorded", "work", 50).stderr


def test_a_cpu_that_a_container_hides_is_sampled(become, workshop):
    native.need("unshare")
    user = become("root")
    (user.folder / "online").write_text("0\n")
    hide = "mount --bind online /sys/devices/system/cpu/online"
    pinned = f"taskset -c {max(os.sched_getaffinity(0))}"
    record = f"{user.scorch.binary} record --collect stacks {workshop}/recorded work 100"
    with user.start("unshare", "--mount", "sh", "-c", f"{hide} && {pinned} {record}") as recorder:
        assert recorder.wait(60) == 0
    assert share(user.stacks(), ";work;") > 0.5


def test_time_in_the_kernel_does_not_cut_up_a_flame_chart(become):
    user = become("ordinary")
    words = ["dd", "if=/dev/zero", "of=/dev/null", "bs=512", "count=600k"]
    user.record(*SMALL_SAMPLES, *words)
    chart = user.scorch("fold", "--flamechart").text.splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in chart) == user.totals()["cpu"]
    if not user.can("kernel"):
        assert 1 <= sum(line.startswith("dd;[kernel] ") for line in chart) <= 4


def test_little_locked_memory_does_not_cut_stacks_short(become, workshop):
    user = become("ordinary")
    words = [user.scorch.binary, "record", workshop / "recorded", "deep", 25]
    with user.start("prlimit", f"--memlock={2 << 20}", *words) as recorder:
        assert recorder.wait(60) == 0
    assert share(user.stacks("--focus", "^descend$"), ";main;.*(descend;){26}") > 0.9


@pytest.mark.threaded
def test_two_hundred_busy_threads_do_not_starve_the_recorder(become, workshop):
    """At twice the usual rate, which keeps this short, a drainer on its own loses 30%."""
    user = become("ordinary")
    is_slow = is_sanitized(user.scorch.binary)
    for _ in range(1 if is_slow else 3):
        user.record("-F", 1990, workshop / "recorded", "each", 10, "threads", 200)
        if (lost := user.info()["facts"]["samples-lost"]) < 100:
            break
    assert is_slow or lost < 100
    assert cpu_ns(user, "--focus", "^in_thread$") > (0 if is_slow else 0.8 * 200 * 10e6)


def test_each_process_has_its_masked_command_line(user, workshop):
    program = workshop / "recorded"
    script = f"{program} work 150 first.c 0; {program} work 75 second.c --token=hunter2"
    user.record(*SMALL_SAMPLES, "sh", "-c", script)
    assert cpu_ns(user, "--label", r"cmdline=work 150 first\.c 0$") > 110e6
    assert cpu_ns(user, "--label", r"cmdline=^\S+ work 75 second\.c --token=\*+$") > 55e6
    user.scorch("convert", "profile.scorch", "--compress", "none", "-o", "all.pprof")
    assert b"hunter2" not in (user.folder / "all.pprof").read_bytes()


def test_a_comparison_sees_more_work_in_short_threads(become, workshop):
    user = become("ordinary")
    for folder, threads in (("base", 20), ("new", 100)):
        words = [workshop / "recorded", "brief", threads, "work", 20]
        user.record("--collect", "stacks", "--runs", 5, "-o", folder, *words)
    said = user.scorch("compare", "base", "new", status=None).text
    assert "in no function changed by +" in said
