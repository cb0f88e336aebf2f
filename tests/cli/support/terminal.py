"""Runs scorch on a pseudo-terminal."""

import os
import pty
import subprocess


def on_terminal(scorch, *words, env=None, waits=False):
    """All that the command shows on a terminal. If it `waits`, input comes after it has spoken."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [scorch.binary, *words],
        stdin=subprocess.PIPE,
        stdout=theirs,
        stderr=theirs,
        cwd=scorch.cwd,
        env={"TERM": "xterm", **(env or {})},
    ) as process:
        shown = os.read(ours, 4096) if waits else b""
        process.communicate(b"a 1\n")
    os.write(theirs, b"<end>")
    while not shown.endswith(b"<end>"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return shown.decode()
