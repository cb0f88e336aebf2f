"""The collectors on this machine, under load of the tests' own making."""

import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import native
import users

pytestmark = pytest.mark.recording

LOAD = native.PROGRAMS / "load.py"
EACH_TICK = "cpu memory vm disk network interrupts processes pressure cgroup numa slab".split()
EACH_TICK += ["counters", "nic", "rdma"]
ONCE = ["machine", "kernel-config", "sysctl"]


class Metrics:
    def __init__(self, scorch, *args):
        self.json = scorch.json("system", "--show-zero", *args)
        self.times = [time / 1e9 for time in self.json["times_ns"]]
        self.span = self.times[-1] - self.times[0]
        self.costs = {(c["collector"], c["phase"]): c for c in self.json["recorder"]}
        self.collectors = {name for name, _ in self.costs} - {"setup", "file"}

    def find(self, collector, name):
        found = (s for s in self.json["series"] if (s["collector"], s["name"]) == (collector, name))
        return {series["instance"]: series["values"] for series in found}

    def values(self, collector, name, instance=""):
        return [value for value in self.find(collector, name)[instance] if value is not None]

    def total(self, collector, name, instance=""):
        values = self.find(collector, name)[instance]
        steps = zip(values[1:], self.times[1:], self.times)
        return sum((value or 0) * (end - start) for value, end, start in steps)


def record_unhindered(scorch, *args, may_read_again=False):
    """What it said, and the metrics. A busy machine makes it read again, or leave a gap.

    Reading one collector is so quick that it is seldom interrupted. Reading them all is not.
    """
    for _ in range(30):
        said = scorch("record", *args).stderr
        ours = Metrics(scorch)
        has_gaps = any("have gaps" in entry["message"] for entry in ours.json["log"])
        has_read_again = ours.costs["cpu", "collect"]["calls"] != len(ours.times)
        if not has_gaps and (may_read_again or not has_read_again):
            return said, ours
    pytest.fail("no recording had one reading for each tick")


@pytest.fixture(scope="module")
def forbid(workshop):
    """Runs a command that may not open perf events."""
    return native.build(workshop / "forbid-events", "forbid.c")


def test_figures_agree_with_sar_and_pidstat(scorch, tmp_path):
    native.need("sar", "pidstat")
    window = 2
    words = ("--skip", "stacks", "--interval", "250ms", sys.executable, LOAD, window)
    load = scorch("record", *words).json
    ours = Metrics(scorch)

    def theirs(tool, column, **where):
        rows = (row for row in load[tool] if column in row and where.items() <= row.items())
        return sum(float(row[column]) for row in rows)

    def agree(total, rate, most_rate):
        """The recording is longer than their window, by little unless the machine is busy."""
        edges = ours.span - window + 0.05
        assert 0.9 * rate * window - 0.03 * most_rate <= total
        assert total <= 1.1 * rate * window + edges * most_rate

    for state in ("user", "system", "idle", "iowait"):
        agree(ours.total("cpu", state), theirs("sar", f"%{state}"), 150)
    (process,) = (
        name for name in ours.find("processes", "cpu") if name.endswith(f"/{load['pid']}")
    )
    for name, column in {"cpu": "%CPU", "user": "%usr", "system": "%system"}.items():
        agree(ours.total("processes", name, process), theirs("pidstat", column) / 100, 1)
    resident = max(ours.values("processes", "rss", process))
    assert load["held"] < resident == pytest.approx(theirs("pidstat", "RSS") * 1024, rel=0.1)
    free = theirs("sar", "kbavail") * 1024
    available = ours.values("memory", "MemAvailable")
    assert 0.8 * min(available) <= free <= 1.2 * max(available)

    sent = ours.total("network", "sent-bytes", "lo")
    assert sent >= 0.95 * load["bytes"]
    agree(sent, theirs("sar", "txkB/s", IFACE="lo") * 1024, 50e6)
    if os.major(tmp_path.stat().st_dev):  # it is on a disk
        disks = ours.find("disk", "write-bytes")
        written = sum(ours.total("disk", "write-bytes", disk) for disk in disks)
        assert written >= 0.95 * load["bytes"]
        agree(written, theirs("sar", "wkB/s") * 1024, 500e6)


@pytest.mark.threaded
def test_a_short_run_has_all_collectors_and_a_tick_at_each_end(user, workshop):
    words = ("--interval", "1h", workshop / "recorded", "work", "60")
    said, ours = record_unhindered(user.scorch, *words, may_read_again=True)
    assert "not available" not in said
    facts = user.info()["facts"]
    assert ours.collectors - {"stacks"} == {*EACH_TICK, *ONCE}
    assert ours.times[0] == 0 and len(ours.times) == 2
    assert ours.times[1] >= facts["wall-time"] / 1e9
    for phase in ("collect", "write"):
        # A recorder that is held up reads the first tick four times at most, and the last eight.
        assert 2 <= ours.costs["cpu", phase]["calls"] <= 12
        assert ours.costs["sysctl", phase]["calls"] == 1
        assert 0 < ours.costs["cpu", phase]["max_ns"] < ours.costs["cpu", phase]["total_ns"]
    assert ours.costs["stacks", "write"]["calls"] >= 1 and ours.costs["file", "write"]["calls"] >= 2
    assert ours.total("recorder", "cpu") > 0 and min(ours.values("recorder", "memory")) > 1e6

    cpu_time = pytest.approx(facts["cpu-time"] / 1e9, abs=0.005)
    assert ours.total("processes", "recorded-cpu") == cpu_time
    clock, faults = ours.total("counters", "task-clock"), ours.total("counters", "page-faults")
    assert clock > 0.05 and faults > 10
    assert ours.values("counters", "faults-per-cpu-second") == [pytest.approx(faults / clock, 1e-3)]
    if not user.can("hardware_events"):
        assert ours.values("counters", "ipc") == []
        assert "not available" in user.scorch("system").text


@pytest.mark.parametrize("ending", [["sleep", "0.1"], ["--duration", "101ms"]])
def test_the_last_save_is_timed_though_a_tick_came_just_before(scorch, ending):
    _, ours = record_unhindered(scorch, "--collect", "cpu", "--interval", "100ms", *ending)
    assert ours.find("recorder", "write")["file"][-1] > 0
    assert len(ours.times) == len(set(ours.times))


def test_the_file_holds_no_secret_and_does_not_name_the_machine(scorch, workshop):
    busy = [sys.executable, "-c", "while True: pass", "hush-argument"]
    with subprocess.Popen(busy, env={"HUSH": "hush-environment"}) as other:
        try:
            # While one program gets this much of a CPU, the other has its turn too.
            scorch("record", "--skip", "stacks", workshop / "recorded", "work", 200)
        finally:
            other.kill()
    ours = Metrics(scorch)
    assert f"/{other.pid}" in "".join(ours.find("processes", "cpu"))
    text = json.dumps(ours.json)
    private = ("hush", "rss_key", "fastopen_key", "stable_secret", "boot_id", "kernel.hostname")
    assert [word for word in private if word in text] == []
    settings = {setting["name"]: setting["value"] for setting in ours.json["settings"]}
    assert settings["vm.swappiness"] == Path("/proc/sys/vm/swappiness").read_text().strip()
    assert socket.gethostname() not in settings.values()


def test_without_stacks_no_permission_is_needed(scorch, forbid):
    words = (forbid, scorch.binary, "record", "--collect", "cpu,counters", "--interval", "100ms")
    said = native.run(*words, "--duration", "250ms", cwd=scorch.cwd).stderr.decode()
    assert said.count("not available") == 1 and "ticks in 250 ms" in said
    ours = Metrics(scorch)
    assert ours.collectors == {"cpu", "counters"} and ours.json["interval_ns"] == 100e6
    assert ours.values("counters", "page-faults") == [] and ours.values("cpu", "busy")


def test_a_lack_of_open_files_is_named_as_the_cause(become):
    user = become("ordinary")
    shortage = "too many open files"

    def record(limit, *words):
        script = ("sh", "-c", f'ulimit -n {limit} && exec "$0" "$@"', user.scorch.binary)
        with user.start(*script, "record", *words, "true") as process:
            return process.communicate(timeout=60)[1], process.returncode

    def least_that_works(first, *words):
        for limit in itertools.count(first):
            said, status = record(limit, *words)
            if not status:
                return said
            assert f"{shortage}; raise 'ulimit -Hn'" in said

    # Stacks take four files for each CPU, and the rest about ten.
    assert f"warning: {shortage}" in least_that_works(4 * os.cpu_count() + 6, "--collect", "stacks")
    names = ["pressure", "processes", "rdma"]
    least_that_works(7, "--collect", ",".join(names))
    notes = {entry["collector"]: entry["message"] for entry in Metrics(user.scorch).json["log"]}
    assert all(shortage in notes[name] for name in names), notes


@pytest.mark.threaded
def test_a_stopped_recorder_counts_its_missed_ticks_and_ends_with_its_process(become, workshop):
    user = become("ordinary")
    odd = shutil.copy(shutil.which("cat"), user.folder / "a) R (b\nc")
    with user.start(odd) as cat:
        words = ("--collect", "processes", "--interval", "50ms", "-p", cat.pid)
        with user.start_recorder(*words) as recorder:
            assert "until Ctrl-C" in recorder.stderr.readline()
            recorder.send_signal(signal.SIGSTOP)
            users.wait_until(lambda: users.stat_of(recorder.pid)[0] == "T")
            native.run("sleep", "0.3")
            recorder.send_signal(signal.SIGCONT)
            cat.stdin.close()
            assert recorder.wait(60) == 0
    ours = Metrics(user.scorch)
    assert sum(ours.values("recorder", "missed-ticks")) >= 4
    assert "ticks were missed" in user.scorch("system").text
    assert ours.values("processes", "threads", f"a) R (b\nc/{cat.pid}")[0] == 1


@pytest.mark.threaded
def test_descendants_count_as_recorded(scorch, workshop):
    child = f"{workshop}/recorded work 100 sleep 200"
    scorch("record", "--collect", "processes", "--interval", "50ms", "sh", "-c", f"{child}; true")
    ours = Metrics(scorch)
    assert ours.total("processes", "recorded-cpu") > 0.09


@pytest.mark.parametrize("options", [["--skip", "stacks"], ["--profiler", "echo a 1 >{out}"]])
@pytest.mark.threaded
def test_only_the_first_of_several_runs_has_the_bulky_settings(scorch, options):
    if "--profiler" in options:
        options = ["--profiler", options[1] + "; {cmd}"]
    scorch("ab", "--runs", 2, "--warmup", 0, "--keep", "runs", *options, "true", "true")
    for side in ("base", "new"):
        first, second = (Metrics(scorch, f"runs/{side}/run-0{n}.scorch") for n in (1, 2))
        assert first.collectors - second.collectors == {"kernel-config", "sysctl"}
        assert second.collectors == {*EACH_TICK, "machine"} and second.times[0] == 0


def test_stacks_alone_leave_no_metrics(become, workshop):
    user = become("ordinary")
    user.record("--collect", "stacks", workshop / "recorded", "work", "20")
    assert "system metrics" in user.scorch.error("system")


@pytest.mark.parametrize(
    "args, message",
    [
        ("record --collect cpu,disks true", "unknown collector 'disks'; there are stacks, cpu,"),
        ("record --collect cpu --skip cpu true", "leaves none"),
        ("record --skip stacks --wall true", "need the collector 'stacks', which --skip"),
        ("record --interval 1ms true", "less than 10ms"),
        ("record --skip stacks -p 2147483647", "there is no process"),
        ("ab --collect cpu -F 99 true true", "which --collect leaves out"),
        ("top --skip stacks -- true", "needs the collector 'stacks'"),
        ("top --interval 1s", "need a command"),
    ],
)
def test_mistakes_are_named(scorch, args, message):
    assert message in scorch(*args.split(), status=125 if "record" in args else 2).stderr


def test_help_lists_every_collector(scorch):
    known = scorch("record", "--skip", "?", status=125).stderr.split("there are ")[1]
    assert set(known.strip().split(", ")) == {"stacks", *EACH_TICK, *ONCE}
    assert known.strip() in " ".join(scorch("record", "--help").text.split())
