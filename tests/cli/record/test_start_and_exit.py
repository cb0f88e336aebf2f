"""How a recording starts and ends: statuses, signals, files, and what doctor says."""

import os
import resource
import signal
import time

import pytest

from native import share
from users import SMALL_SAMPLES, take_terminal, wait_for_work, wait_until

pytestmark = pytest.mark.recording


def test_the_command_keeps_its_streams_and_status(user):
    result = user.record("sh", "-c", "cat; echo to-errors >&2; exit 42", stdin="in", status=42)
    assert result.stdout == b"in" and result.stderr.startswith("to-errors\n")
    assert "wrote profile.scorch" in result.stderr
    user.record("sh", "-c", "kill -SEGV $$", status=128 + signal.SIGSEGV)


def test_the_command_inherits_nothing_of_the_recorder(ordinary):
    script = "ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n"
    with ordinary.start("sh", "-c", script) as alone:
        assert ordinary.record("sh", "-c", script).text == alone.stdout.read()


def test_peak_memory_is_the_commands(ordinary, workshop):
    pages = (200 << 20) // resource.getpagesize()
    ordinary.record(workshop / "recorded", "faults", pages, "work", 10)
    assert ordinary.info()["facts"]["peak-memory"] == pytest.approx(200 << 20, rel=0.1)


def test_peak_memory_does_not_grow_with_the_recorders(user, workshop):
    words = [workshop / "recorded", "work", 20]
    user.record(*words)
    alone = user.info()["facts"]["peak-memory"]
    user.record("--wall", "--runs", 8, "-o", "runs", *words)
    for run in (user.folder / "runs").iterdir():
        assert user.info(run)["facts"]["peak-memory"] == pytest.approx(alone, abs=1 << 20)


@pytest.mark.parametrize(
    "args, status, message",
    [
        (["--", "no-such-program"], 127, "can't run 'no-such-program': no such file"),
        (["-o", "other", "./profile.scorch"], 126, "permission denied"),
        (["-o", "toucher", "./toucher"], 125, "won't write over a program"),
        (["--", "toucher"], 127, "did you mean './toucher'?"),
        ([], 125, "nothing to record"),
        (["--"], 125, "nothing to record"),
        (["-p", "2147483647"], 125, "there is no process 2147483647"),
        (["-p", "1,x"], 125, "not a list of process ids"),
        (["-e", "cyclez", "./toucher"], 125, "unknown event 'cyclez'"),
        (["-e", "cycles:z", "./toucher"], 125, "modifier"),
        (["-e", "no:such", "./toucher"], 125, "can't find the tracepoint 'no:such'"),
        (["-F", "0", "./toucher"], 125, "--freq"),
        (["--call-graph", "lbr", "./toucher"], 125, "not one of auto, fp, dwarf"),
        (["--call-graph", "dwarf,70000", "./toucher"], 125, "65528"),
        (["-o", "missing/x.scorch", "./toucher"], 125, "missing/x.scorch: can't write"),
        (["-o", "/dev/full", "./toucher"], 125, "no space left"),
    ],
)
def test_a_refusal_runs_nothing_and_replaces_nothing(ordinary, args, status, message):
    (ordinary.folder / "profile.scorch").write_text("earlier")
    (ordinary.folder / "toucher").write_text("#!/bin/sh\ntouch ran\n")
    (ordinary.folder / "toucher").chmod(0o755)
    said = ordinary.record(*args, status=status).stderr
    assert message in said and said.count("\n") == 1
    assert sorted(path.name for path in ordinary.folder.iterdir()) == ["profile.scorch", "toucher"]
    assert (ordinary.folder / "profile.scorch").read_text() == "earlier"


def test_another_users_process_is_refused(become, workshop):
    with become("root").start(workshop / "recorded", "hear", 0) as theirs:
        said = become("ordinary").record("-p", theirs.pid, status=125).stderr
    assert f"process {theirs.pid} is another user's" in said


def test_the_file_before_is_kept(ordinary, workshop):
    for time_ms in (20, 30):
        ordinary.record("-o", "a.scorch", workshop / "recorded", "work", time_ms)
    assert ordinary.info("a.scorch.old")["facts"]["command"].endswith("recorded work 20")
    assert ordinary.info("a.scorch")["facts"]["command"].endswith("recorded work 30")


def test_a_recording_can_be_piped(ordinary, workshop):
    result = ordinary.record("-o", "-", workshop / "recorded", "say", 0, "work", 50)
    assert result.stderr.startswith("pid ")
    assert share(ordinary.scorch("fold", "--strict", stdin=result.stdout).stacks, ";work;") > 0.9


@pytest.mark.threaded
def test_duration_ends_the_command_and_its_children(ordinary, workshop):
    # The output is a pipe, which any survivor would keep open.
    script = f"{workshop}/recorded work 100000; true"
    ordinary.record("--duration", "500ms", "sh", "-c", script, timeout=30)
    info = ordinary.info()
    assert info["complete"] and info["duration_ns"] >= 0.5e9
    assert "wall-time" not in info["facts"]


def has_ctrl_c_waiting(pid):
    with open(f"/proc/{pid}/status") as status:
        waiting = next(int(line.split()[1], 16) for line in status if line.startswith("ShdPnd:"))
    return waiting & 1 << (signal.SIGINT - 1)


@pytest.mark.parametrize(
    "verbs, presses, status",
    [
        (["say", 0, "work", 100_000], 1, 128 + signal.SIGINT),
        (["trap", 7], 1, 7),
        (["trap", 0], 2, 128 + signal.SIGTERM),
    ],
)
@pytest.mark.threaded
def test_ctrl_c(ordinary, workshop, verbs, presses, status):
    keyboard, terminal = os.openpty()
    words = [workshop / "recorded", "work", 50, *verbs]
    with ordinary.start_recorder(*words, stdin=terminal, preexec_fn=take_terminal) as recorder:
        recorder.stdout.readline()
        for _ in range(presses):
            time.sleep(0.3)
            # Two presses that wait for a starved recorder are one signal.
            wait_until(lambda: not has_ctrl_c_waiting(recorder.pid))
            assert recorder.poll() is None
            os.write(keyboard, b"\x03")
        assert recorder.wait(60) == status
    os.close(keyboard), os.close(terminal)
    assert ordinary.info()["complete"]
    assert share(ordinary.stacks(), ";main;") > 0.9


@pytest.mark.threaded
def test_a_signal_to_the_recorder_alone_is_passed_on(user, workshop):
    with user.start_recorder(workshop / "recorded", "work", 50, "say", 0, "hear", 0) as recorder:
        recorder.stdout.readline()
        recorder.terminate()
        assert recorder.wait(60) == 128 + signal.SIGTERM
    assert user.info()["complete"]


def test_an_attached_process_outlives_its_recording(user, workshop):
    with user.start(workshop / "recorded", "trap", 7) as target:
        target.stdout.readline()
        with user.start_recorder("-p", target.pid) as recorder:
            recorder.stderr.readline()
            wait_for_work(target.pid, 0.1)
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait(60) == 0
        assert user.info()["complete"] and share(user.stacks(), ";main;traps;") > 0.9
        script = "echo started; read line; exit 5"
        with user.start_recorder("-p", target.pid, "--", "sh", "-c", script) as recorder:
            recorder.stdout.readline()
            wait_for_work(target.pid, 0.1)
            recorder.stdin.close()
            assert recorder.wait(60) == 5
        assert user.info()["complete"] and share(user.stacks(), ";main;traps;") > 0.9
        assert target.poll() is None


def test_kill_9_loses_only_the_last_second(user, workshop):
    saves = [0]

    def saved_again_within_a_second():
        """A busy machine can delay any one save, but not all of them."""
        if (saved := user.saved_ns()) > saves[-1]:
            saves.append(saved)
        return len(saves) > 2 and saves[-1] - saves[-2] < 1.5e9

    with user.start_recorder(workshop / "recorded", "trap", 0) as recorder:
        recorder.stdout.readline()
        wait_until(saved_again_within_a_second)
        recorder.kill()
    assert user.saved_ns() >= saves[-1]
    result = user.scorch("fold")
    assert share(result.stacks, ";main;traps;") > 0.9
    assert result.stderr and not user.info()["complete"]


@pytest.mark.threaded
def test_a_full_disk_keeps_what_was_written_and_spares_the_command(user, workshop):
    verbs = ["work", 300, "hear", 0, "work", 50, "say", 0]
    with user.start_recorder(*SMALL_SAMPLES, workshop / "recorded", *verbs) as recorder:
        wait_until(lambda: user.saved_cpu_ns("work") > 0.25e9)
        room = (user.folder / "profile.scorch").stat().st_size + 20
        limit = ["prlimit", f"--pid={recorder.pid}", f"--fsize={room}"]
        with user.start(*limit) as limiter:
            assert limiter.wait() == 0
        output, said = recorder.communicate("\n", timeout=60)
    assert recorder.returncode == 125 and output.startswith("pid ")
    assert "profile.scorch: can't write: file too large" in said
    assert not user.info()["complete"]
    assert share(user.stacks(), ";main;work;") > 0.8


@pytest.mark.threaded
def test_lost_samples_are_counted(ordinary, workshop):
    words = ["-F", "4000", workshop / "recorded", "say", 0, "hear", 0, "work", 500, "say", 0]
    with ordinary.start_recorder(*words) as recorder:
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGSTOP)
        recorder.stdin.close()
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGCONT)
        said = recorder.stderr.read()
    lost = ordinary.info()["facts"]["samples-lost"]
    assert lost > 0 and f"lost {lost} samples" in said
    assert lost + ordinary.totals()["samples"] == pytest.approx(2000, rel=0.1)
    assert "lost" in ordinary.scorch.error("top", "--strict")


def test_doctor_gives_a_remedy_for_each_refusal(user):
    text = user.scorch("doctor").text
    for ability in user.abilities.values():
        assert ability["allowed"] or ability["remedy"] in text
    assert text.count(" yes") == sum(ability["allowed"] for ability in user.abilities.values())


def test_doctor_knows_the_kernels_rules(ordinary):
    paranoia = int(open("/proc/sys/kernel/perf_event_paranoid").read())
    for ability, level in (("kernel", 1), ("waiting_stacks", 1), ("machine", 0)):
        if paranoia > level:
            remedy = ordinary.abilities[ability]["remedy"]
            assert remedy.endswith(f"sudo sysctl kernel.perf_event_paranoid={level}")
        else:
            assert ordinary.can(ability)
