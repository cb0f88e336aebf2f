"""How long `ab` goes on, and its duets. tests/unit/test_stopping.c has the rates of error."""

import os
import pty
import re
import signal
import statistics

import pytest

from users import read_to_end, wait_until

pytestmark = pytest.mark.recording

# The commands print their own profiles, so the totals are known.
PRINTED = ("--warmup", 0, "--collect", "stacks", "--profiler", "{cmd} > {out}")
WORK = "../recorded work {}"


def printing(*totals):
    """A command whose runs have these totals, in a cycle."""
    pick = f"set -- {' '.join(map(str, totals))}; shift $(($(wc -c < count) % $#))"
    return f"printf . >> count; {pick}; echo main $1"


def facts(user, folder):
    runs = sorted((user.folder / folder).iterdir())
    return [user.scorch.json("info", run)["facts"] for run in runs]


def without_commands(verdict):
    return {key: value for key, value in verdict.items() if key != "commands"}


def test_it_stops_at_the_first_look_that_decides_the_gate(scorch):
    gate = ("--fail-above", "total=10")
    args = (*PRINTED, *gate, "--max-time", "1h")
    verdict = scorch.json("ab", *args, "echo main 1000", "echo main 2000", status=1)
    assert verdict["runs"] == {"base": 10, "new": 10} and verdict["gate"]["result"] == "fail"

    # The range is about ±11% after ten rounds, and ±9% after fifteen.
    noisy = printing(1099, 901)
    verdict = scorch.json("ab", *args, "--keep", "runs", "echo main 1000", noisy)
    assert verdict["runs"]["new"] == 15 and verdict["gate"]["result"] == "pass"
    assert verdict["alpha_share"] == 0.1
    again = scorch.json("compare", *gate, "runs/base", "--vs", "runs/new")
    assert again == without_commands(verdict)


def test_ten_rounds_are_made_however_short_the_time_and_then_have_all_of_alpha(scorch):
    args = ("--json", *PRINTED, "--max-time", "1ms", "echo main 1000", printing(1099, 901))
    result = scorch("ab", *args)
    assert result.json["runs"]["new"] == 10 and "alpha_share" not in result.json
    assert "--max-time allows more rounds" in result.stderr and "--duet" not in result.stderr


def test_runs_is_exact_however_clear_or_late(scorch):
    args = (*PRINTED, "--runs", 12, "--precision", 500, "--max-time", "1ms")
    verdict = scorch.json("ab", *args, "echo main 1000", "echo main 2000")
    assert verdict["runs"]["new"] == 12 and "alpha_share" not in verdict


def test_a_terminal_shows_the_range_so_far(ordinary):
    words = ["ab", *PRINTED, "--fail-above", "total=10", "--max-time", "1h"]
    terminal, its_end = pty.openpty()
    commands = ("echo main 1000", printing(1099, 901))
    with ordinary.start(ordinary.scorch.binary, *words, *commands, stderr=its_end) as process:
        os.close(its_end)
        said = read_to_end(terminal)
        process.wait(60)
    assert "pair 10, running new, about" in said
    assert re.search(r"pair 11, running new, so far -[\d.]+% to \+[\d.]+%", said)


def test_a_coarse_precision_is_soon_met_and_short_commands_are_sampled_faster(ordinary):
    args = ("--precision", 500, "--max-time", "1h", "--keep", "runs", WORK.format(9), "true")
    verdict = ordinary.scorch.json("ab", *args)
    assert verdict["runs"]["base"] < 50
    base, new = facts(ordinary, "runs/base"), facts(ordinary, "runs/new")
    (period,) = {run["period"] for run in base + new}
    assert period < 1e6

    cpu, times = verdict["resources"]["cpu"], [run["cpu-time"] for run in base]
    for key, summary in (("median", statistics.median), ("min", min), ("max", max)):
        assert cpu[key]["base"] == pytest.approx(summary(times))
    for form, prefix in (((), ""), (("--markdown",), "- ")):
        text = ordinary.scorch("compare", *form, "runs/base", "--vs", "runs/new").text
        assert re.search(rf"wall time: .*\n  {prefix}base: median .*, min .*, max ", text)


def test_a_wide_range_brings_the_advice_of_a_duet(ordinary):
    command = WORK.format(30)
    args = ("--precision", "0.000001", "--max-time", "1ms", "--warmup", 2, command, command)
    assert "--duet may narrow" in ordinary.scorch("ab", *args).stderr


def test_duets_share_a_cpu_and_come_with_plain_rounds(ordinary):
    commands = (WORK.format(40), WORK.format(60))
    verdict = ordinary.scorch.json("ab", "--duet", "--runs", 6, "--keep", "runs", *commands)
    check = verdict["duet"]
    assert (check["duet"]["rounds"], check["plain"]["rounds"]) == (6, 3)
    assert verdict["resources"]["cpu"]["delta"] == check[check["stands"]]["delta"]
    assert check["duet"]["delta"] == pytest.approx(20e6, rel=0.3)
    # The shorter command can't have had a CPU to itself.
    duets = [run for run in facts(ordinary, "runs/base") if "duet" in run]
    assert statistics.median(run["wall-time"] / run["cpu-time"] for run in duets) > 1.5
    assert ordinary.scorch.json("compare", "runs/base", "--vs", "runs/new") == without_commands(
        verdict
    )
    text = " ".join(ordinary.scorch("compare", "runs/base", "--vs", "runs/new").text.split())
    assert re.search(r"in 6 duets, and by .* in 3 plain rounds", text)


def test_plain_rounds_stand_where_duets_overstate(ordinary):
    # Runs 2, 5 and 8 of this command are the plain ones, after its warm-up.
    script = "printf . >> count; read -r dots < count; case ${#dots} in 1|2|5|8) n=40;; "
    script += "*) n=160;; esac; exec ../recorded work $n"
    verdict = ordinary.scorch.json("ab", "--duet", "--runs", 6, WORK.format(40), script)
    assert verdict["duet"]["stands"] == "plain" and verdict["duet"]["duet"]["delta"] > 100e6
    assert abs(verdict["resources"]["cpu"]["delta"]) < 20e6 and verdict["runs"]["new"] == 3


REFUSALS = [
    (["--duet", "true", "sleep 0.1"], "'sleep 0.1' spends part of its time waiting"),
    (["--duet", "true", "../recorded work 50 & ../recorded work 50; wait"], "several CPUs"),
    (["--duet", "--wall", "true", "true"], "doesn't go with --wall"),
    (["--duet", *["echo 'BenchmarkA-2 100 5 ns/op'"] * 2], "times its own benchmarks"),
    (["--precision", 0, "true", "true"], "not a percentage above 0"),
]


@pytest.mark.parametrize("args, expected", REFUSALS)
def test_refusals(ordinary, args, expected):
    assert expected in ordinary.scorch.error("ab", *args)


# What a command does in its first duet, which follows its warm-up and three plain rounds.
IN_DUET = "printf . >> count; read -r dots < count; [ ${{#dots}} -lt 5 ] || {{ {}; }}"


def test_a_failure_in_a_duet_shows_that_commands_output(ordinary):
    failing = IN_DUET.format("echo no luck; exit 7")
    said = ordinary.scorch.error("ab", "--duet", "--runs", 1, "echo other", failing)
    assert said.splitlines()[0] == "no luck" and said.rstrip().endswith("failed with status 7")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_command_of_a_duet_outlives_ab(ordinary, number):
    stalls = IN_DUET.format("echo $$ > pid; exec ../recorded work 99000")
    with ordinary.start(ordinary.scorch.binary, "ab", "--duet", "--runs", 1, "true", stalls) as ab:
        file = ordinary.folder / "pid"
        wait_until(lambda: file.exists() and file.read_text())
        ab.send_signal(number)
        ab.wait(60)
        wait_until(lambda: not os.path.exists(f"/proc/{int(file.read_text())}"))
