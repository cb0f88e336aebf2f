"""`ab --load`: what is recorded of a server, how its failures are told, and that nothing stays."""

import os
import signal

import pytest

import native
from users import stat_of, wait_until

pytestmark = pytest.mark.recording

ONCE = ("--warmup", 0, "--runs", 1)
READY = ("--ready", "../server ask 1")
LOAD = ("--load", "../server ask 10")


@pytest.fixture(scope="session", autouse=True)
def servers(workshop):
    native.build(workshop / "server", "server.c", "-g0")
    native.build(workshop / "slow-server", "server.c", "-g0", "-DHANDLE_MS=8")


def started(user):
    path = user.folder / "pids"
    return path.read_text().split() if path.exists() else []


def is_alive(pid):
    try:
        return stat_of(pid)[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def survivors(user):
    return [pid for pid in started(user) if is_alive(pid)]


def test_only_the_server_is_recorded_and_only_under_load(user):
    commands = ("../server serve", "../slow-server serve daemon")
    args = ("--warmup", 0, "--runs", 6, "--keep", "runs", *READY, *LOAD, *commands)
    verdict = user.scorch.json("ab", *args)
    assert verdict["verdict"] == "slower" and verdict["changes"][0]["name"] == "handle"
    cpu = verdict["resources"]["cpu"]
    assert (cpu["base"], cpu["new"]) == pytest.approx((20e6, 80e6), rel=0.3)
    assert verdict["resources"]["wall"]["base"] > 45e6
    assert verdict["resources"]["peak_memory"]["base"] > 500e3
    stacks = " ".join(user.stacks("runs/base", "runs/new"))
    assert "handle" in stacks and "start_up" not in stacks and "think" not in stacks
    assert len(started(user)) == 12 and not survivors(user)

    del verdict["commands"]
    assert user.scorch.json("compare", "runs/base", "--vs", "runs/new") == verdict


def test_measures_come_from_the_load_and_not_from_the_server(ordinary):
    measure = ("--measure", r"requests=served (\d+)")
    commands = ["echo served 99; ../server serve"] * 2
    [found] = ordinary.scorch.json("ab", *ONCE, *measure, *READY, *LOAD, *commands)["measures"]
    assert (found["name"], found["base"], found["new"]) == ("requests", 10, 10)


def test_without_a_probe_the_load_waits_until_the_server_is_idle(ordinary):
    verdict = ordinary.scorch.json("ab", *ONCE, *LOAD, "../server serve", "../server serve")
    assert verdict["resources"]["cpu"]["base"] == pytest.approx(20e6, rel=0.4)


@pytest.mark.parametrize(
    "args, server, expected",
    [
        ((*READY, *LOAD), "echo port taken; exit 3", ["port taken\n", "status 3 before its load"]),
        (LOAD, "./missing", ["can't run './missing'", "status 127 before its load"]),
        ((*READY, *LOAD), "../server serve crash", ["out of widgets\n", "(Killed) under load"]),
        (("--load", "echo oops; exit 4"), "../server serve", ["oops\n", "4' failed with status 4"]),
        (("--prepare", "echo no; exit 5", *LOAD), "true", ["no\n", "5' failed with status 5"]),
        (("--ready", "./missing", *LOAD), "../server serve", ["--ready: './missing' failed"]),
        (
            ("--ready", "echo $$ >> pids; echo refused; sleep 99", "--ready-timeout", "2s", *LOAD),
            "echo warming; ../server serve",
            ["warming\n[the last output of --ready]\nrefused\n", "not ready after 2 s"],
        ),
    ],
)
def test_a_failure_is_told_with_the_output_of_the_one_at_fault(ordinary, args, server, expected):
    message = ordinary.scorch.error("ab", *ONCE, *args, server, server)
    assert all(text in message for text in expected), message
    assert not survivors(ordinary)


def test_a_load_that_misses_the_server_is_pointed_out(ordinary):
    args = (*ONCE, *READY, "--load", "sleep 0.5", "../server serve", "../server serve")
    assert "did next to nothing under load" in ordinary.scorch("ab", *args).stderr


@pytest.mark.parametrize(
    "number, manner", [(signal.SIGKILL, "stubborn"), (signal.SIGTERM, "daemon")]
)
@pytest.mark.parametrize("stage", ["--ready", "--load"])
def test_nothing_outlives_ab(ordinary, number, manner, stage):
    hang = "setsid sleep 99 & echo $! >> pids; echo $$ >> pids; wait"
    args = (*READY, *LOAD, stage, hang, *[f"../server serve {manner}"] * 2)
    with ordinary.start(ordinary.scorch.binary, "ab", *args) as ab:
        wait_until(lambda: len(survivors(ordinary)) == 3)
        assert os.getpgid(ab.pid) == ab.pid
        os.killpg(ab.pid, number)
        assert ab.wait(60) == (-number if number == signal.SIGKILL else 2)
        wait_until(lambda: not survivors(ordinary), 30 if number == signal.SIGKILL else 0)


def test_a_preparation_does_not_outlive_ab(ordinary):
    hang = "setsid sleep 99 & echo $! >> pids; echo $$ >> pids; wait"
    with ordinary.start(ordinary.scorch.binary, "ab", *LOAD, "--prepare", hang, "a", "b") as ab:
        wait_until(lambda: len(survivors(ordinary)) == 2)
        ab.kill()
        wait_until(lambda: not survivors(ordinary))


def test_what_a_preparation_starts_lasts_for_its_run(ordinary):
    prepare = ("--prepare", "sleep 99 & echo $! >> pids; echo $! > helper")
    load = ("--load", "kill -0 $(cat helper) && ../server ask 10")
    ordinary.scorch("ab", *ONCE, *prepare, *READY, *load, *["../server serve"] * 2)
    assert len(started(ordinary)) == 4 and not survivors(ordinary)


@pytest.mark.parametrize(
    "args, expected",
    [
        (READY, "needs a --load"),
        (("--load", " "), "--load: the command is empty"),
        ((*LOAD, "--profiler", "perf record -o {out} {cmd}"), "needs scorch's own recorder"),
    ],
)
def test_options_that_do_not_go_together(scorch, args, expected):
    assert expected in scorch.error("ab", *args, "true", "true")
