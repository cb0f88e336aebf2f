"""What a recording holds, on programs whose profile is known."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import native
from native import share
from users import SMALL_SAMPLES, stat_of, wait_until

pytestmark = pytest.mark.recording

# known.c's 400 ms, which it is made to spend nine times, so that a few lost ticks don't count.
KNOWN_SHARES = {
    ";main;direct;": 0.20,
    ";main;(recurse;){6}": 0.15,
    ";main;holds_inlined;outer;inner;": 0.15,
    ";main;sorts;.*qsort.*;compare;": 0.10,
    ";in_thread;": 0.20,
    "^;child;.*;main;in_child;": 0.20,
}


def test_shares_and_names_without_frame_pointers_or_the_binary(user, workshop):
    program = shutil.copy(workshop / "known", user.folder)
    user.record_without_loss("--", "sh", "-c", "./known;" * 9, env={"SECRET": "hunter2" * 9})
    os.remove(program)

    stacks = user.stacks("--strict", "--label", "comm=known|renamed|child")
    for pattern, expected in KNOWN_SHARES.items():
        assert share(stacks, pattern) == pytest.approx(expected, rel=0.1), pattern
    assert share(stacks, r"\[(broken|truncated)\]") < 0.01
    assert share(stacks, "^;renamed;") == pytest.approx(0.1, rel=0.1)
    assert share(user.stacks("--by", "line"), r";inner \(\S*known.c:\d+\);") > 0.1

    info = user.info()
    assert [metric["name"] for metric in info["metrics"]] == ["samples", "cpu"]
    assert info["complete"] and info["default_metric"] == "cpu"
    assert sum(stacks.values()) == pytest.approx(3.6e9, rel=0.1)
    assert info["facts"]["cpu-time"] == pytest.approx(3.6e9, rel=0.1)
    assert info["facts"]["wall-time"] >= 2.16e9
    user.scorch("convert", "profile.scorch", "--compress", "none", "-o", "all.pprof")
    assert b"hunter2" not in (user.folder / "all.pprof").read_bytes()
    assert "hunter2" not in str(info)


@pytest.mark.threaded
def test_kernel_frames_are_there_or_their_lack_is_told(user):
    said = user.record("dd", "if=/dev/zero", "of=/dev/null", "bs=1k", "count=200k").stderr
    in_kernel = share(user.stacks("--kernel"), r"_\[k\];")
    if user.can("kernel"):
        assert in_kernel > 0.2 and "[kernel]" not in said
    else:
        assert in_kernel == share(user.stacks(), r"^;dd;\[kernel\];$") > 0.2
        assert "[kernel]" in said and user.abilities["kernel"]["remedy"] in said


def test_frame_pointers_and_frequency(user):
    program = native.build(user.folder / "framed", "recorded.c", "-fno-omit-frame-pointer")
    user.record("-gF", "2000", "--call-graph", "fp", program, "work", "200")
    assert share(user.stacks(), ";main;work;") > 0.9
    assert user.info()["facts"]["call-graph"] == "fp"
    assert user.totals()["samples"] == pytest.approx(400, rel=0.1)


def test_a_deep_stack_is_whole_or_marked(become, workshop):
    user = become("ordinary")
    user.record("--call-graph", "dwarf,65528", workshop / "recorded", "deep", "50")
    assert share(user.stacks(), ";main;.*(descend;){51}") > 0.9
    user.record("--call-graph", "dwarf,4090", workshop / "recorded", "deep", "50")
    assert share(user.stacks(), r"^;recorded;\[truncated\];descend;") > 0.9


def test_each_event_is_a_metric(user, workshop):
    user.record_without_loss(
        "-e", "page-faults,cpu-clock", workshop / "recorded", "faults", 20000, "work", 100
    )
    assert list(user.totals()) == ["samples", "page-faults", "cpu-clock:samples", "cpu-clock"]
    assert share(user.stacks(), ";faults;") > 0.5
    assert (
        share(user.stacks("--metric", "cpu", "--ignore", r"faults|free|\[kernel"), ";work;") > 0.8
    )


def test_a_missing_hardware_event_gives_way_to_cpu_time(user, workshop):
    said = user.record("-e", "cycles", workshop / "recorded", "work", "50").stderr
    is_real = user.can("hardware_events")
    assert user.info()["default_metric"] == ("cycles" if is_real else "cpu")
    assert is_real or "can't sample cycles" in said


def test_a_program_that_exits_at_once(user):
    user.record("true")
    assert user.scorch("info", status=None).status in (0, 2)
    user.record("--wall", "-F", "20000", "true")
    info = user.info()
    assert info["complete"] and info["facts"]["exit-status"] == 0


def distinct(user, label, *selection):
    return len({stack.split(";")[0] for stack in user.stacks("--root", label, *selection)})


@pytest.mark.threaded
def test_a_thousand_short_children(user, workshop):
    user.record_without_loss(workshop / "recorded", "children", "1000")
    assert distinct(user, "pid", "--focus", "^work$") > 600
    assert share(user.stacks("--focus", "^work$"), ";main;work;") == 1
    assert share(user.stacks(), r"\[(broken|unknown)\]") < 0.05


def test_a_thousand_threads(user, workshop):
    said = user.record(workshop / "recorded", "threads", "1000").stderr
    # They may starve a recorder that can't raise its priority, and then it must own up.
    lost = user.info()["facts"]["samples-lost"]
    assert (f"lost {lost} sample" in said) == (lost > 0)
    assert distinct(user, "tid", "--focus", "^in_thread$") + lost > 700
    # Each runs for two periods, and ends with a part of one unsampled on each CPU.
    in_threads = user.totals("--focus", "^in_thread$")["samples"] + lost
    assert in_threads > 1000 and in_threads > 0.8 * (user.totals()["samples"] + lost)


@pytest.mark.parametrize("replace, build_id", [("cp", "sha1"), ("mv", "none"), ("cp", "none")])
def test_a_binary_rebuilt_mid_run(become, replace, build_id):
    user = become("ordinary")
    for name, flags in (("old", []), ("new", ["-O1"])):
        linking = f"-Wl,--build-id={build_id}"
        native.build(user.folder / name, "recorded.c", f"-DWORK={name}_work", linking, *flags)
    script = f"cp old app; ./app work 100 hear 0; {replace} new app; ./app work 200"
    with user.start_recorder(*SMALL_SAMPLES, "sh", "-c", script) as recorder:
        wait_until(lambda: user.saved_cpu_ns("old_work"))
        recorder.communicate("\n", timeout=60)
    stacks = user.stacks("--label", "comm=app")
    assert share(stacks, ";main;old_work;") == pytest.approx(1 / 3, rel=0.1)
    assert share(stacks, ";main;new_work;") == pytest.approx(2 / 3, rel=0.1)


@pytest.mark.parametrize(
    "replace, is_known", [("cp -p", False), ("mv", False), ("rm app; cp", False), ("cp", True)]
)
def test_a_build_without_an_id_never_gets_anothers_names(become, replace, is_known):
    user = become("ordinary")
    for name in ("old", "new"):
        native.build(user.folder / name, "recorded.c", f"-DWORK={name}_work", "-Wl,--build-id=none")
    # Both builds have run and ended by the time that the recorder hears of them.
    first = "./app work 50 hear 0" if is_known else "true"
    run = "./app say 0 work 100"
    script = f"cp old app; {first}; kill -STOP $PPID; {run}; {replace} new app; {run}"
    words = ["-F", 300, "--call-graph", "dwarf,2048", "sh", "-c", f"{script}; kill -CONT $PPID"]
    with user.start_recorder(*words) as recorder:
        if is_known:
            wait_until(lambda: user.saved_cpu_ns("old_work"))
        pids = recorder.communicate("\n", timeout=60)[0].split()[1::2]
    old, new = (user.stacks("--label", f"pid=^{pid}$") for pid in pids)
    assert old and share(old, "new_work") == 0
    assert share(new, ";main;new_work;") > 0.8


def has_open(pid, path):
    with contextlib.suppress(FileNotFoundError):  # another was closed meanwhile
        return any(link.readlink() == path for link in Path(f"/proc/{pid}/fd").iterdir())


def test_a_process_with_its_own_root(user):
    native.need("unshare")
    root = user.folder / "root"
    native.build(root / "app", "recorded.c", "-static")
    (root / "tmp").mkdir()
    (root / "tmp").chmod(0o777)
    enter = ["unshare", "--map-root-user", "--pid", "--fork", f"--root={root}", "/app"]
    if subprocess.run(enter, capture_output=True, **user.scorch.identity).returncode:
        pytest.skip("NOT TESTED: this user may not make namespaces")
    script = "say 0 hear 0 work 150 say 0 hear 0 jit 80".split()
    with user.start_recorder(*SMALL_SAMPLES, "--", *enter, *script) as recorder:
        recorder.stdout.readline()
        wait_until(lambda: has_open(recorder.pid, root.resolve()))
        print(file=recorder.stdin, flush=True)
        recorder.stdout.readline()
        # Like a recorder that is busy, it comes to the JIT's code only when the process has gone.
        (command,) = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()
        recorder.send_signal(signal.SIGSTOP)
        print(file=recorder.stdin, flush=True)
        wait_until(lambda: stat_of(command)[0] == "Z")
        recorder.send_signal(signal.SIGCONT)
        assert recorder.wait(60) == 0
    assert (root / "tmp/perf-1.map").exists()
    stacks = user.stacks("--label", "comm=app")
    assert share(stacks, ";main;work;") == pytest.approx(150 / 230, rel=0.1)
    assert share(stacks, ";compiled_loop;") == pytest.approx(80 / 230, rel=0.1)


@pytest.mark.threaded
def test_running_processes_until_they_end(user, workshop):
    program = shutil.copy(workshop / "recorded", user.folder)
    with (
        user.start(program, "say", 0, "hear", 0, "work", 100, "threads", 20) as first,
        user.start(workshop / "recorded", "say", 0, "hear", 0, "work", 200) as second,
    ):
        first.stdout.readline(), second.stdout.readline()
        os.remove(program)
        pids = f"{first.pid},{second.pid},{first.pid}"
        with user.start_recorder(*SMALL_SAMPLES, "-p", pids) as recorder:
            assert "until Ctrl-C" in recorder.stderr.readline()
            first.stdin.close(), second.stdin.close()
            assert recorder.wait(60) == 0
    for pid, cpu_ns in ((first.pid, 1e8), (second.pid, 2e8)):
        stacks = user.stacks("--label", f"pid={pid}", "--focus", "^work$")
        assert sum(stacks.values()) == pytest.approx(cpu_ns, rel=0.1)
        assert share(stacks, "^;recorded;_start;.*;main;work;") == 1
    assert distinct(user, "tid", "--focus", "^in_thread$") > 15
    assert "wall-time" not in user.info()["facts"]


@pytest.mark.threaded
def test_flame_and_top_record_a_command(user, workshop):
    command = ["--", workshop / "recorded", "say", "0", "work", "150"]
    top = user.scorch("top", "--json", *command)
    assert "pid " in top.stderr
    assert {row["name"]: row["total"] for row in top.json["rows"]}["spin"] > 0.9 * top.json["total"]
    picture = user.scorch("flame", "-F", "2000", *command).text
    assert picture.startswith("<?xml") and "<title>work (" in picture
    assert list(user.folder.iterdir()) == []


def test_flame_and_top_tell_of_a_failed_command(become, workshop):
    scorch = become("ordinary").scorch
    failing = f"{workshop}/recorded work 20; exit 3"
    assert "sh: ended with status 3" in scorch("top", "--", "sh", "-c", failing).stderr
    assert "ran too little" in scorch.error("top", "-F", "1", "--", "true")
    assert "status 1 before" in scorch.error("flame", "-F", "1", "--", "false")
    assert "either files or" in scorch.error("top", "a.folded", "--", "true")
    assert "need a command" in scorch.error("top", "--wall", "a.folded")


def test_info_describes_a_recording_that_caught_nothing(scorch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as idle:
        try:
            idle.send_signal(signal.SIGSTOP)
            os.waitpid(idle.pid, os.WUNTRACED)
            scorch(
                "record",
                "--collect",
                "stacks",
                "-p",
                idle.pid,
                "--duration",
                "50ms",
                "-o",
                "a.scorch",
            )
        finally:
            idle.kill()
    info = scorch.json("info", "a.scorch")
    assert (info["format"], info["complete"], info["stacks"]) == ("scorch", True, 0)
    assert "no samples" in scorch.error("top", "a.scorch")
