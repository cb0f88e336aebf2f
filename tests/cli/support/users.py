"""Runs scorch's recorder as root and as an ordinary user, in a folder that both can reach."""

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest

import native

NOBODY = 65534
SANITIZER_STATUS = 99  # the usual one, 1, is also one of scorch's own
FATAL_SIGNALS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)

# Copies so little of each stack that the kernel's buffer holds 450 ms of samples. A recorder that
# has to wait for a CPU then loses none of a program that works no longer than that.
SMALL_SAMPLES = ("--call-graph", "dwarf,8192")


class Crash(Exception):
    """scorch died of a signal, or a sanitizer stopped it."""


def fill_workshop(folder, scorch_binary):
    """Adds a copy of scorch, and the programs to record, which have no frame pointers."""
    folder.chmod(0o755)
    shutil.copy(scorch_binary, folder / "scorch")
    for name in ("known", "recorded"):
        native.build(folder / name, f"{name}.c", "-fomit-frame-pointer")
    return folder


def identity_of(name):
    """Keywords for subprocess that make a process that user's."""
    if name == "root" and os.geteuid():
        pytest.skip("NOT TESTED: recording as root; run the tests as root")
    if name == "ordinary" and not os.geteuid():
        return {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    return {}


class User:
    def __init__(self, scorch):
        self.scorch = scorch
        self.folder = scorch.cwd
        self.abilities = scorch.json("doctor")

    def can(self, ability):
        return self.abilities[ability]["allowed"]

    def need(self, ability):
        if not self.can(ability):
            remedy = self.abilities[ability]["remedy"]
            pytest.skip(f"NOT TESTED: this user may not record '{ability}' ({remedy})")

    def record(self, *args, **options):
        return self.scorch("record", *args, **options)

    def record_without_loss(self, *args, **options):
        """Records again if a busy machine kept the recorder from reading its samples in time."""
        for _ in range(5):
            result = self.record(*args, **options)
            if self.info()["facts"]["samples-lost"] == 0:
                return result
        pytest.fail(f"every recording lost samples:\n{result.stderr}")

    def stacks(self, *args):
        return self.scorch("fold", *args).stacks

    def info(self, *args):
        return self.scorch.json("info", *args)

    def totals(self, *args):
        return self.scorch.totals(*args)

    def saved_ns(self):
        """How much of a recording that is still going on has reached its file."""
        result = self.scorch("info", "--json", status=None)
        return 0 if result.status else result.json["duration_ns"]

    def saved_cpu_ns(self, function):
        """How much of a function's time has reached the file of a recording that is going on."""
        result = self.scorch("fold", "--focus", f"^{function}$", status=None)
        return sum(result.stacks.values())

    @contextlib.contextmanager
    def start(self, *words, **options):
        """A process in a session of its own, all of which is ended afterwards."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {**pipes, **self.scorch.identity, "cwd": self.folder, "text": True, **options}
        with subprocess.Popen([*map(str, words)], start_new_session=True, **options) as process:
            try:
                yield process
            finally:
                end_session(process)
                status = process.wait()
                if self.scorch.binary in words and (
                    status == SANITIZER_STATUS or -status in FATAL_SIGNALS
                ):
                    raise Crash(f"exit status {status}")

    def start_recorder(self, *args, **options):
        return self.start(self.scorch.binary, "record", *args, **options)


def end_session(leader):
    """Kills a child that was started in a session of its own, and all that it left behind."""
    # Once the child is reaped, a process with its id is a stranger, and so is that group.
    if leader.returncode is None or not os.path.exists(f"/proc/{leader.pid}"):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(leader.pid, signal.SIGKILL)


def stat_of(pid):
    """The fields of /proc/PID/stat that follow the name. The first is the state."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def wait_for_work(pid, seconds):
    """Waits until the process has had that much more CPU time, however long that takes."""

    def cpu_time():
        return sum(map(int, stat_of(pid)[11:13])) / os.sysconf("SC_CLK_TCK")

    goal = cpu_time() + seconds
    wait_until(lambda: cpu_time() >= goal)


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def read_to_end(terminal):
    text = b""
    try:
        while piece := os.read(terminal, 4096):
            text += piece
    except OSError:  # as a terminal ends
        pass
    os.close(terminal)
    return text.decode()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
