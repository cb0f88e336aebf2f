"""Loads the CPU, memory, a disk and the loopback interface while sar and pidstat watch.

Prints what it did and what they saw, as JSON.
"""

import json
import os
import socket
import subprocess
import sys
import time

STEP = 1 << 20
held = b"x" * (64 << 20)


def watch(*words):
    environment = {**os.environ, "LC_ALL": "C"}
    return subprocess.Popen([*words, sys.argv[1], "1"], stdout=subprocess.PIPE, env=environment)


def averages(watcher):
    """The rows of each table, with the table's headings as keys."""
    rows = []
    for table in watcher.stdout.read().decode().split("\n\n"):
        lines = [line.split()[1:] for line in table.splitlines() if line.startswith("Average:")]
        rows += [dict(zip(lines[0], line)) for line in lines[1:]]
    return rows


with socket.create_server(("127.0.0.1", 0)) as server, open("written", "wb", 0) as file:
    sender = socket.create_connection(server.getsockname())
    receiver, _ = server.accept()
    sar = watch("sar", "-u", "-r", "-d", "-n", "DEV")
    pidstat = watch("pidstat", "-u", "-r", "-p", str(os.getpid()))
    steps = 0
    while sar.poll() is None or pidstat.poll() is None:
        steps += 1
        file.write(held[:STEP])
        os.fsync(file.fileno())
        for _ in range(STEP // 16384):
            sender.sendall(held[:16384])
            receiver.recv(16384, socket.MSG_WAITALL)
        until = time.monotonic() + 0.03
        while time.monotonic() < until:
            pass
        time.sleep(0.03)
os.remove("written")
said = {"sar": averages(sar), "pidstat": averages(pidstat)}
print(json.dumps({"pid": os.getpid(), "bytes": steps * STEP, "held": len(held), **said}))
