"""How `ab` and `record --runs` run commands: order, failure, interrupts, shells and profilers."""

import os
import pty
import re

import pytest

from users import read_to_end, take_terminal, wait_until

pytestmark = pytest.mark.recording

# A profiler that needs no privilege: the command prints its own profile.
PRINTED = ("--profiler", "{cmd} > {out}")
ONCE = ("--runs", 1, "--warmup", 0)


def runs_in(folder):
    return sorted(path.name for path in folder.glob("*.*"))


def names(count):
    return [f"run-{number + 1:02}.scorch" for number in range(count)]


def test_ten_pairs_follow_a_warm_up_and_each_leads_half_of_them_at_random(scorch, tmp_path):
    orders = set()
    for _ in range(4):  # there are 252 orders
        commands = [f"printf {letter} >> log; echo main 1" for letter in "ab"]
        verdict = scorch.json("ab", *PRINTED, "--runs=10", "--prepare=printf . >> log", *commands)
        assert verdict["runs"] == {"base": 10, "new": 10}
        pairs = re.findall("....", (tmp_path / "log").read_text())
        assert pairs[0] == ".a.b" and sorted(pairs[1:]) == [".a.b"] * 5 + [".b.a"] * 5
        orders.add(tuple(pairs))
        (tmp_path / "log").unlink()
        if len(orders) > 1:
            break
    assert len(orders) > 1


def test_preparing_is_not_measured_and_commands_get_no_input_or_terminal(become):
    scorch = become("ordinary").scorch
    command = "! read line && echo noise && echo noise >&2"
    result = scorch(
        "ab", "--json", *ONCE, "--prepare", "../recorded work 100", command, command, stdin="a\n"
    )
    assert result.json["resources"]["cpu"]["base"] < 80e6
    assert "noise" not in result.stderr


def test_a_shell_runs_both_commands_or_neither(become):
    user = become("ordinary")
    base = "../recorded work 20"
    for other, prefix in [("true 'a;b' \"c d\"", ""), ("true >/dev/null", "/bin/bash -c ")]:
        user.scorch("ab", *ONCE, "--keep", "runs", base, other)
        assert user.info("runs/base/run-01.scorch")["facts"]["command"] == prefix + base


def test_a_failing_command_stops_it_with_its_own_output(scorch, tmp_path):
    (tmp_path / "tmp").mkdir()
    failing = r"echo >> count; [ $(wc -l < count) -lt 3 ] && echo fine && exit; "
    failing += r"seq 9000; printf '\033[1;31mno\tluck\033[2J' >&2; exit 7"
    args = ("--warmup", 0, "--keep", "runs", "echo other", failing)
    lines = scorch.error("ab", *args, env={"TMPDIR": "tmp"}).splitlines()
    assert "[earlier output is left out]" in lines and not {"fine", "other"} & set(lines)
    assert lines[-3:-1] == ["9000", "no\tluck\\x1b[2J"]
    assert lines[-1] == f"scorch: error: '{failing}' failed with status 7"
    assert runs_in(tmp_path / "runs/base") == runs_in(tmp_path / "runs/new") == names(2)
    assert not os.listdir(tmp_path / "tmp")


MISTAKES = [
    (["touch ran"], "two commands are needed"),
    (["touch", "ran", "touch", "ran"], "each in quotes"),
    (["touch ran", " "], "the new command is empty"),
    (["./absent", "touch ran"], "can't run './absent'"),
    (["kill -SEGV $$", "touch ran"], "ended by signal 11"),
    (["--prepare", "exit 3", "touch ran", "true"], "--prepare: 'exit 3' failed with status 3"),
    (["--runs", 2, "--fail-above", 1, "touch ran", "true"], "--runs 3 or more"),
    (["-o", "absent/x.svg", "touch ran", "true"], "absent/x.svg"),
    (["--json", "--markdown", "touch ran", "true"], "choose one"),
    (["--keep", "/dev/null", "touch ran", "true"], "/dev/null"),
    (["--profiler", "austin {cmd}", "touch ran", "true"], "needs {out} and {cmd}"),
    ([*PRINTED, "--wall", "touch ran", "true"], "its own options"),
    ([*PRINTED, "echo '<svg>'", "touch ran"], "the profiler's file"),
    (["--profiler", ": {cmd} {out}", "true", "touch ran"], "wrote no profile"),
]


@pytest.mark.parametrize("args, expected", MISTAKES)
def test_mistakes_cost_no_runs(scorch, tmp_path, args, expected):
    assert expected in scorch.error("ab", *args).splitlines()[-1]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("pairs", [0, 3])
@pytest.mark.threaded
def test_ctrl_c_reports_on_the_pairs_so_far(become, pairs):
    user = become("ordinary")
    stalls = f"echo >> count; [ $(wc -l < count) -le {pairs} ] || exec ../recorded work 99000"
    words = ["ab", "--runs", 10, "--warmup", 0, "--keep", "runs", "true", stalls]
    terminal, its_end = pty.openpty()
    streams = {"stdin": its_end, "stderr": its_end, "preexec_fn": take_terminal}
    with user.start(user.scorch.binary, *words, **streams) as process:
        os.close(its_end)
        count = user.folder / "count"
        wait_until(lambda: count.exists() and count.stat().st_size > pairs)
        os.write(terminal, b"\x03")
        said, verdict = read_to_end(terminal), process.stdout.read()
        process.wait(60)

    assert runs_in(user.folder / "runs/base") == runs_in(user.folder / "runs/new") == names(pairs)
    assert f"\r\x1b[Kscorch: pair {pairs + 1} of 10, running new" in said
    if pairs:
        assert re.search(r"pair 2 of 10, running base, about \d+ (s|min) left", said)
        assert "interrupted: comparing 3 pairs of the 10" in said
        assert process.returncode == 0 and "runs: 3 base, 3 new" in verdict
    else:
        assert process.returncode == 2 and "interrupted before the first pair" in said


def test_outputs_and_the_gate(scorch, tmp_path):
    args = (
        *PRINTED,
        "--runs",
        5,
        "echo 'main;f 1000\nmain;g 900'",
        "echo 'main;f 1500\nmain;g 900'",
    )
    outputs = ("--markdown", "--keep", "runs", "-o", "runs/a.svg")
    result = scorch("ab", *args, *outputs, "--fail-above", 5, status=1)
    assert "| `f`, its own code | +26.3% |" in result.text
    assert "- new: `echo '*** 1500" in result.text and "\r" not in result.stderr
    assert "</svg>" in (tmp_path / "runs/a.svg").read_text()


@pytest.mark.parametrize("out", ["{out}", "'{out}'", '"{out}"', "{out}.folded"])
def test_a_template_s_file_names_are_quoted(scorch, tmp_path, out):
    awkward = tmp_path / 'it\'s "$(touch hit)" `touch hit`; {cmd} *'
    awkward.mkdir()
    args = (*ONCE, "--profiler", "{cmd} > " + out, "--keep", awkward, "echo a 1", "echo a 2")
    assert scorch.json("ab", *args, env={"TMPDIR": str(awkward)})["total"]["delta"] == 1
    assert sorted(os.listdir(awkward)) == ["base", "new"] and not (tmp_path / "hit").exists()


def test_only_a_profiler_that_took_no_sample_gets_another_try(scorch, tmp_path):
    args = (*ONCE, "--prepare", "printf . >> log", "echo a 1", "echo a 2", "--profiler")
    result = scorch("ab", "--json", *args, "mkdir once && exit 33; {cmd} > {out}")
    assert "status 33 before it took a sample" in result.stderr
    assert result.json["total"]["delta"] == 1 and (tmp_path / "log").read_text() == "..."
    for template, tries in [(": {cmd} {out}; exit 4", "..."), ("{cmd} > {out}; exit 4", ".")]:
        (tmp_path / "log").unlink()
        assert "failed with status 4" in scorch.error("ab", *args, template)
        assert (tmp_path / "log").read_text() == tries


def test_a_profilers_file_is_read_under_the_users_limits(scorch, write):
    write("deep.folded", "f;" * 1_100_000 + "g 1\n")
    args = (*ONCE, *PRINTED, "cat deep.folded", "cat deep.folded")
    assert "--max-depth" in scorch.error("ab", *args)
    assert scorch.json("ab", "--max-depth", "2M", *args)["total"]["base"] == 1


WORDS_GIVEN = {
    "python3 'my script.py' \"it's\" ''": "python3|my script.py|it's||V=",
    "V='a b' python3 x.py N=1": "python3|x.py|N=1|V=a b",
    "a > b 'c'": "/bin/bash|--posix|-c|a > b 'c'|V=",
    "cd x": "/bin/bash|--posix|-c|cd x|V=",
    "a $HOME": "/bin/bash|--posix|-c|a $HOME|V=",
}


@pytest.mark.parametrize("command", WORDS_GIVEN)
def test_a_profiler_starts_the_program_itself_where_it_can(scorch, tmp_path, command):
    template = "printf '%s|' {cmd} > words; printf \"V=$V\" >> words; echo a 1 > {out}"
    scorch("ab", *ONCE, "--profiler", template, command, command, env={"V": ""})
    assert (tmp_path / "words").read_text() == WORDS_GIVEN[command]


def test_the_names_of_scripts_and_their_folders_line_up(scorch, write):
    for script in ("v1/old.py", "v2/new.py"):
        write(script, f"# austin: 3.7.0\n# mode: wall\n\nP1;T0:1;/srv/{script}:<module>:3 900\n")
    args = (*ONCE, *PRINTED, "--by", "line", "--keep", "runs", "cat v1/old.py", "cat v2/new.py")
    assert scorch.json("ab", *args)["untested"] == []
    (line,) = scorch("diff", "--folded", "--line-up", "runs/base", "runs/new").lines
    assert line == "<module> (/srv/v1→v2/old.py→new.py) 900000 900000"


@pytest.mark.threaded
def test_record_writes_a_file_per_run_and_sets_earlier_ones_aside(user):
    folder = user.folder / "deep/runs"
    result = user.record(
        "--runs", 3, "--warmup", 1, "-o", folder, "../recorded", "work", 20, "say", 1
    )
    assert len(result.lines) == 4 and "wrote 3 runs" in result.stderr
    assert runs_in(folder) == names(3)
    for name in names(3):
        assert any(";main;work" in stack for stack in user.stacks(folder / name))
    assert "interleaved" not in user.info(folder / "run-01.scorch")["facts"]

    assert "moved 3 earlier runs" in user.record("--runs", 1, "-o", folder, "true").stderr
    assert runs_in(folder) == names(1) and runs_in(folder / "old") == names(3)


def test_record_stops_at_a_failing_run_with_its_status(become):
    user = become("ordinary")
    user.record("--runs", 5, "-o", "runs", "sh", "-c", "mkdir once || exit 9", status=9)
    assert runs_in(user.folder / "runs") == names(1)
    user.record("--runs", 5, "-o", "other", "./absent", status=127)
    assert "name a folder with -o" in user.record("--runs", 5, "true", status=125).stderr


def test_record_hands_a_profiler_each_word_as_it_is(scorch):
    scorch("record", "--runs", 2, *PRINTED, "-o", "runs", "--", "printf", "%s 4", "it's;$HOME *")
    assert scorch("fold", "runs").stacks == {"it's;$HOME *": 8}


@pytest.mark.parametrize("is_prepared", [False, True])
def test_a_failed_run_s_output_loses_the_command_s_secrets(scorch, write, is_prepared):
    script = write("fail.sh", 'echo "usage: bad arguments: $2 $3"; exit 3\n')
    failing = f"sh {script} --password made-up-1 https://me:made-up-2@host/"
    args = ("--prepare", failing, "true", "true") if is_prepared else ("true", failing)
    result = scorch("ab", *args, status=2)
    assert "bad arguments: *** https://me:***@host/" in result.stderr
    assert "made-up" not in result.stderr


def test_the_warm_up_finds_a_missing_command_whose_status_is_ignored(become):
    scorch = become("ordinary").scorch
    message = scorch.error("ab", "--runs", 1, "true", "./missing; true")
    assert "./missing: No such file" in message and "failed with status 127" in message
    scorch("ab", "--runs", 1, "false; true", "./missing || true; true")
