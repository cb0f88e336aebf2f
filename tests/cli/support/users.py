"""Runs scorch's recorder as root and as an ordinary user, in a folder that both can reach."""

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
import termios
import time

import pytest

import native

NOBODY = 65534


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

    @contextlib.contextmanager
    def start(self, *words, **options):
        """A process in a session of its own, all of which is ended afterwards."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {**pipes, **self.scorch.identity, "cwd": self.folder, "text": True, **options}
        with subprocess.Popen([*map(str, words)], start_new_session=True, **options) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def start_recorder(self, *args, **options):
        return self.start(self.scorch.binary, "record", *args, **options)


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
