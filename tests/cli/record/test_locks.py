"""record --locks: who waits for which lock, and who holds it."""

import re
import subprocess

import pytest

import native
from native import share

pytestmark = pytest.mark.recording

HOLD_MS = 50


@pytest.fixture(scope="module")
def program(workshop):
    return native.build(workshop / "locks", "locks.c")


@pytest.fixture
def user(become):
    return become("ordinary")


def record(user, program, way, *options, amount=HOLD_MS):
    """Returns the figures that the program printed."""
    result = user.record("--locks", "--collect", "stacks", *options, program, way, amount)
    return {name: int(number) for name, number in map(str.split, result.lines)}


def contention(user, *options):
    rows = user.scorch.json("top", *options)["locks"]
    return {(row["holder"], row["waiter"], row["lock"]): row["time_ns"] for row in rows}


def longest(user):
    return next(iter(contention(user)))


@pytest.mark.threaded
def test_a_wait_is_on_the_waiters_stack_and_on_the_holders(user, program):
    took = record(user, program, "plain")
    totals = user.totals()
    assert HOLD_MS * 1e6 <= totals["lock-wait"] == totals["lock-blame"] <= took["all"]
    assert share(user.stacks("--metric", "lock-wait"), ";main;contend;read_balance;$") == 1
    assert share(user.stacks(), ";start_thread;poster;post_entries;$") == 1
    assert contention(user) == {
        ("post_entries", "read_balance", "ledger_lock"): totals["lock-wait"]
    }
    table = r"who made whom wait:\n.*\n.* ms +100.0% +post_entries +read_balance +ledger_lock\n"
    assert re.search(table, user.scorch("top").text)

    (waiter,) = user.stacks("--metric", "lock-wait", "--root", "tid,holder-tid")
    (holder,) = user.stacks("--root", "waiter-tid,tid")
    threads = re.findall(r"\d+", ";".join(waiter.split(";")[:2]))
    assert threads == re.findall(r"\d+", ";".join(holder.split(";")[:2])) and len(set(threads)) == 2


MUTEX = ("post_entries", "read_balance", "ledger_lock")
RWLOCK = ("rewrites", "use_catalog", "catalog+0x40")
WAYS = {
    **dict.fromkeys(["timed", "clock", "errorcheck", "robust", "inheriting"], MUTEX),
    **{when + way: RWLOCK for when in ("", "timed-", "clock-") for way in ("read", "write")},
    "recursive": ("nests", *MUTEX[1:]),
    "condition": ("sleeps_on_condition", *MUTEX[1:]),
    "orphaned": ("[unknown holder]", *MUTEX[1:]),
    "timeout": ("outlasts", "gives_up", "ledger_lock"),
}


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_locking(user, program, way):
    took = record(user, program, way)
    ((names, waited),) = contention(user).items()
    # A deadline is set a little before its wait begins.
    assert names == WAYS[way] and (0 if way == "timeout" else HOLD_MS * 1e6) < waited <= took["all"]


def test_blame_is_split_between_successive_holders(user, program):
    took = record(user, program, "turns", amount=100)
    blame = {holder: time for (holder, _, _), time in contention(user).items()}
    assert set(blame) == {"reads_briefly", "reads_on"}
    expected = took["reads_on"] / (took["reads_on"] + took["reads_briefly"])
    assert blame["reads_on"] / sum(blame.values()) == pytest.approx(expected, abs=0.1)
    assert list(contention(user, "--focus", "reads_on")) == [("reads_on", *RWLOCK[1:])]


@pytest.mark.slow
def test_many_brief_waits_add_up(user, program):
    took = record(user, program, "crowd", amount=300)
    totals = user.totals()
    assert took["counter"] == 8 * 300
    assert totals["lock-blame"] == totals["lock-wait"] == pytest.approx(took["all"], rel=0.25)
    assert share(user.stacks(), ";holds_(long|briefly);") > 0.95


def test_errors_are_those_of_the_c_library(user, program):
    alone = subprocess.run([program, "misuse", "0"], capture_output=True, text=True, check=True)
    result = user.record("--locks", program, "misuse", 0)
    assert result.text == alone.stdout
    assert "no thread had to wait" in result.stderr and user.totals()["lock-wait"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("level", ["-O2", "-O0"])
def test_cpp_is_blamed_on_its_own_functions(user, level):
    user.record("--locks", native.build(user.folder / "bank", "locks.cc", level, "-std=c++17"))
    assert set(contention(user)) == {
        ("bank::count_money<std::mutex>", "bank::withdraw", "bank::vault"),
        ("bank::count_money<std::shared_mutex>", "bank::quote", "bank::rates"),
    }


@pytest.mark.slow
def test_rusts_locks_count_and_its_channel_does_not(user):
    native.need("rustc")
    native.run("rustc", "-O", "-g", "-o", user.folder / "bank", native.PROGRAMS / "locks.rs")
    user.record("--locks", user.folder / "bank")
    assert set(contention(user)) == {
        ("locks::count_money", "locks::withdraw", "locks::VAULT"),
        ("locks::study", "locks::amend", "locks::RATES"),
        ("locks::rewrite", "locks::quote", "locks::RATES"),
    }


@pytest.mark.slow
def test_with_allocations_and_all_waiting(user, program):
    record(user, program, "plain", "--alloc", "--wall", amount=200)
    totals = user.totals()
    assert longest(user) == MUTEX and "allocated" in totals
    blocked = user.stacks("--metric", "off-cpu", "--label", "state=lock", "--focus", "read_balance")
    assert sum(blocked.values()) == pytest.approx(totals["lock-wait"], rel=0.25)
    assert share(blocked, "pthread_mutex_lock;pthread_mutex_lock") == 0


@pytest.mark.slow
@pytest.mark.parametrize("base", ["plain 10", "misuse 0"])
def test_ab_names_the_function_that_holds_longer(user, program, base):
    commands = f"{program} {base}", f"{program} plain 150"
    verdict = user.scorch.json("ab", "--locks", "--runs", 8, "--keep", "runs", *commands)
    first = verdict["changes"][0]
    assert (verdict["verdict"], verdict["metric"]) == ("slower", "lock-blame")
    assert first["name"] == "post_entries" and first["delta"] == pytest.approx(145e6, rel=0.5)
    text = user.scorch("compare", "runs").text
    assert "1. post_entries" in text and "inf%" not in text
    assert base != "misuse 0" or "plus the base's wall time" in text
