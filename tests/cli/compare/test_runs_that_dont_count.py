"""Runs that would mislead a comparison are refused, or left out in the open."""

import pytest

from users import SMALL_SAMPLES, wait_until

PRINTED = ("--profiler", "{cmd} > {out}")
TIMED = ("--runs", 1, "--warmup", 0, "--collect", "cpu")


def record(user, path, ending):
    script = f"../recorded work 20; {ending}"
    user.record("--collect", "stacks", "-o", path, "sh", "-c", script, status=None)


def test_runs_that_ended_otherwise(become):
    user = become("ordinary")
    scorch = user.scorch
    for name, ending in [("fine", ":"), ("one", "exit 1"), ("crashed", "ulimit -c 0; kill -11 $$")]:
        record(user, name, ending)
    for command in ("compare", "diff", "report"):
        assert "signal 11" in scorch.error(command, "fine", "--vs", "crashed")
    assert "status 1," in scorch.error("compare", "fine", "--vs", "one")
    assert "signal 11" in scorch.error("compare", "crashed", "--vs", "crashed")
    assert scorch.json("compare", "one", "--vs", "one")["left_out"] == []

    sides = ("fine", "fine", "--vs", "crashed", "fine", "one")
    verdict = scorch.json("compare", *sides)
    assert verdict["runs"] == {"base": 2, "new": 1} and verdict["total"]["delta"] == 0
    left_out = [(run["side"], run["file"]) for run in verdict["left_out"]]
    assert left_out == [("new", "crashed"), ("new", "one")]
    assert "Left out of new: `crashed`, because" in scorch("compare", "--markdown", *sides).text
    assert "crashed: left out" in scorch.error("compare", "--strict", *sides)
    assert "crashed: left out" in scorch("report", *sides).stderr
    lines = scorch("diff", "--folded", *sides).lines
    assert lines and all(float(line.split()[-1]) == float(line.split()[-2]) for line in lines)


def test_a_recording_that_was_cut_short(become):
    user = become("ordinary")
    user.record("--collect", "stacks", "-o", "whole", "../recorded", "work", 20)
    with user.start_recorder("--collect", "stacks", "../recorded", "work", 100_000):
        wait_until(lambda: user.saved_cpu_ns("work"))
    verdict = user.scorch.json("compare", "whole", "--vs", "profile.scorch", "whole")
    assert [run["reason"] for run in verdict["left_out"]] == ["the recording was cut short"]


def test_backups_in_a_folder_or_a_pattern(scorch, write):
    current = ["d/1.scorch", "d/2.data", "d/run-01.scorch"]
    backups = ["d/1.scorch.old", "d/2.data.old", "d/old/run-01.scorch"]
    for names, stack in [(current, "main;now 1\n"), (backups, "main;before 1\n")]:
        for name in names:
            write(name, stack)
    pattern = sorted([*current, *backups[:2], "d/old"])
    for words in (["d"], pattern, sorted(current + backups)):
        result = scorch("fold", *words)
        assert result.stacks == {"main;now": 3} and "backups" in result.stderr
    verdict = scorch.json("compare", *current, "--vs", "d")
    assert verdict["runs"]["new"] == 3
    assert [run["file"] for run in verdict["left_out"]] == backups[:2]
    assert scorch("fold", *backups).stacks == {"main;before": 3}
    assert scorch.json("compare", backups[0], current[0])["left_out"] == []


@pytest.mark.parametrize(
    "command",
    [
        "./absent | cat",
        "./absent | cat && true",
        "./absent | cat; true",
        "(cd . && ./absent | cat)",
        "./absent | yes | head -1",
    ],
)
def test_a_failure_inside_a_pipeline(scorch, command):
    said = scorch.error("ab", *TIMED, "true", command)
    assert "./absent: No such file" in said and "status 127; every command of a pipeline" in said
    assert "--prepare" in scorch.error("ab", *TIMED, "--prepare", command, "true", "true")
    template = ("--profiler", "echo a 1 > {out}; {cmd}")
    assert "status 127" in scorch.error("ab", *TIMED[:4], *template, "true", command)


def test_sigpipe_is_no_failure_and_skips_nothing(scorch, tmp_path):
    commands = ("yes | head -1", "yes | head -1 && touch reached &> log")
    scorch("ab", *TIMED, "--keep", "runs", *commands)
    assert (tmp_path / "reached").exists()
    facts = scorch.json("info", "runs/base")["facts"]
    assert (facts["exit-status"], facts["command"]) == (0, "/bin/bash -c yes | head -1")


def test_a_profiler_cannot_hide_a_failure(scorch):
    hiding = ("--runs", 1, "--profiler", "sh -c '\"$@\"; echo a 1 > $0' {out} {cmd}")
    assert "without the profiler, failed" in scorch.error("ab", *hiding, "true", "false")
    assert scorch.json("ab", *hiding, "true", "script.js")["total"]["new"] == 1


def test_busy_work_may_not_stay_behind_but_an_idle_helper_may(become):
    scorch = become("ordinary").scorch
    said = scorch.error("ab", *TIMED, "true", "../recorded work 300 &")
    assert "'recorded' was still running" in said
    assert scorch.json("ab", *TIMED, "true", "sleep 2 &")["runs"]["new"] == 1


def test_each_run_knows_its_experiment_variant_and_round(scorch):
    places = set()
    for folder in "ab":
        scorch("ab", "--runs", 2, *PRINTED, "--keep", folder, "echo a 1", "echo a 2")
        for variant, side in enumerate(("base", "new"), 1):
            for number in (1, 2):
                facts = scorch.json("info", f"{folder}/{side}/run-0{number}.scorch")["facts"]
                assert (facts["variant"], facts["round"]) == (variant, number)
                places.add((folder, facts["experiment"]))
    assert len(places) == len({experiment for _, experiment in places}) == 2


def perf_text(event, in_kernel):
    sample = "app 1 [0] 1.0: 1000 %s:\n%s\t 400 main (/app)\n\n"
    kernel = "\t ffffffff81000000 read_zero ([kernel.kallsyms])\n"
    return sample % (event, "") * 10 + sample % (event, kernel) * in_kernel


@pytest.mark.parametrize("event, delta", [("cpu-clock:u", 0), ("cpu-clock", 30_000)])
def test_the_kernel_is_left_out_only_if_a_side_could_not_see_it(scorch, write, event, delta):
    write("base", perf_text(event, 0))
    write("new", perf_text("cpu-clock", 30))
    verdict = scorch.json("compare", "base", "new")
    assert (verdict["total"]["delta"], verdict["kernel_left_out"]) == (delta, not delta)


def test_root_and_an_ordinary_user_are_compared_on_what_both_saw(become):
    ordinary, root = become("ordinary"), become("root")
    script = "../recorded work 40; dd if=/dev/zero of=/dev/null bs=1M count=3000; sleep 0.1"
    files = []
    for name, user in [("ordinary", ordinary), ("root", root)]:
        user.record(*SMALL_SAMPLES, "--wall", "--collect", "stacks", "-o", name, "sh", "-c", script)
        files.append(user.folder / name)
        seen = "sampled" if user.can("kernel") else "not sampled"
        assert user.info(name)["facts"]["kernel-time"] == seen
    verdict = root.scorch.json("compare", "--metric", "cpu", *files)
    assert verdict["kernel_left_out"] == (not ordinary.can("kernel"))
    assert verdict["total"]["new"] == pytest.approx(verdict["total"]["base"], rel=0.5)
    lines = root.scorch("diff", "--folded", "--label", "comm=^sleep$", *files).lines
    assert any(min(map(int, line.split()[-2:])) > 50e6 for line in lines), "the sleep lines up"
