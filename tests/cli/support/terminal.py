"""Runs scorch on a pseudo-terminal."""

import os
import pty
import select
import subprocess

from users import read_to_end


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
        os.close(theirs)  # so that the terminal ends when the command does
        if waits:
            select.select([ours], [], [], 60)
        process.communicate(b"a 1\n", timeout=60)
    return read_to_end(ours)
