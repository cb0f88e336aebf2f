"""`bisect` on small histories. tests/unit/test_bisection.c covers the search under noise."""

import os
import signal
import subprocess

import pytest

import native
from repositories import BUILD, app
from users import end_session, wait_until

pytestmark = pytest.mark.recording

# The command prints a cost that has no noise, so a search takes few runs.
COST = ("--runs", 3, "--warmup", 0, "--skip", "stacks", "--measure", r"cost=(\d+)")
COMMAND = "cat cost"


def history(repo, *costs):
    """A commit for each cost; None is one whose command fails."""
    commits = []
    for cost in costs:
        (repo.folder / "cost").unlink(missing_ok=True)
        commits.append(repo.commit(f"Step {len(commits)}", cost and {"cost": str(cost)}))
    return commits


def search(scorch, good, *options, command=COMMAND, **keywords):
    return scorch.json("bisect", "--good", good, *COST, *options, command, **keywords)


@pytest.mark.slow
def test_the_commit_its_cause_and_its_lines_are_named(scorch, repo, tmp_path):
    good = repo.commit("Start", {"app.c": app()})
    repo.commit("Rename", {"app.c": app(name="read_input")})
    broken = repo.commit("Break the build", {"app.c": "oops"})
    last_good = repo.commit("Mend it", {"app.c": app(name="read_input")})
    source = app(30, "read_input").replace("    return 0;", "\n\n\n\n    return 0; // fine")
    bad = repo.commit("Check \x1b[31mtwice", {"app.c": source, "notes": "words\n"})
    repo.commit("Go on", {"notes": "more\n"})
    before = repo.state()
    build = f"git rev-parse HEAD >> {tmp_path}/builds; {BUILD}"
    options = ("--runs", 6, "--keep", "../runs", "--build", build)
    result = scorch("bisect", "--good", good, *options, "./app")
    assert result.lines[0].startswith(f"The first bad commit is {bad[:10]} Check ")
    assert f"base is {last_good[:10]}" in result.text and "\x1b" not in result.text
    assert "1. read_input: +" in result.text
    assert f"skipping {broken[:10]}: the build" in result.stderr
    lines = result.text.split("What the commit changed in read_input\n")[1]
    assert "app.c:8\n" in lines and "-    spin(2);\n  +    spin(30);" in lines
    assert "fine" not in lines and "words" not in lines
    builds = (tmp_path / "builds").read_text().split()
    assert len(builds) == len(set(builds))
    assert repo.state() == before and not any((tmp_path / "tmp").iterdir())
    assert scorch.json("compare", "../runs")["changes"][0]["name"] == "read_input"


@pytest.mark.slow
def test_a_cause_is_followed_through_names_that_neither_end_has(scorch, repo):
    def commit(parse_ms, name):
        # The rest varies, so that the search goes by the cause.
        source = "#include <unistd.h>\n" + app(parse_ms, name).replace("(6)", "(getpid() % 11 + 1)")
        return repo.commit(name, {"app.c": source})

    commits = [commit(10, "parse"), commit(10, "parse_text")]
    commits += [
        commit(40, name) for name in ("parse_text", "parse_text", "parse_text", "parse_all")
    ]
    result = scorch("bisect", "--good", commits[0], "--runs", 6, "--build", BUILD, "./app")
    assert result.lines[0].startswith(f"The first bad commit is {commits[2][:10]} ")
    assert not [bad for bad in commits[2:] if f"{bad[:10]} is good" in result.stderr]


def test_a_measure_is_followed_past_commands_that_fail(scorch, repo):
    commits = history(repo, 10, 10, None, 10, 20, 20)
    answer = search(scorch, commits[0])
    assert (answer["commit"], answer["subject"]) == (commits[4], "Step 4")
    assert (answer["candidates"], answer["skipped"]) == ([commits[4]], [commits[2]])
    assert (answer["explained"], answer["rest"]) == (1, [])
    measure = answer["comparison"]["measures"][0]
    assert (measure["base"], measure["new"]) == (10, 20)
    assert [line["text"] for line in answer["diff"]["lines"]] == ["-10", "+20"]


@pytest.mark.slow
def test_broken_commits_that_hide_the_answer_are_listed(scorch, repo):
    commits = history(repo, 10, 10, None, None, 20, 20)
    answer = search(scorch, commits[0])
    assert (answer["commit"], answer["candidates"]) == (None, commits[4:1:-1])
    text = scorch("bisect", "--good", commits[0], *COST, "--markdown", COMMAND).text
    assert "it is one of 3" in text and f"- {commits[3][:10]} `Step 3`" in text


@pytest.mark.slow
def test_a_commit_that_hangs_is_skipped(scorch, repo):
    commits = history(repo, 10, 10, None, 10, 20)
    options = ("--good", commits[0], *COST, "--json")
    result = scorch("bisect", *options, "cat cost || exec sleep 9999")
    assert (result.json["commit"], result.json["skipped"]) == (commits[4], [commits[2]])
    assert "seems to hang" in result.stderr


@pytest.mark.slow
def test_an_answer_that_cannot_be_written_is_not_lost(scorch, repo):
    commits = history(repo, 10, 20)
    error = scorch.error("bisect", "--good", commits[0], *COST, "-o", "/dev/full", COMMAND)
    assert "the same command resumes the search" in error
    words = ("bisect", "--good", commits[0], *COST, "--json", COMMAND)
    other = scorch(*words, env={"WINDOW_SIZE": "3"})
    assert "starting afresh" in other.stderr and "other environment variables" in other.stderr
    assert other.json["runs"] > 0
    assert "had other options" in scorch(*words, "--max-time", "1h").stderr
    login = ["XDG_VTNR", "XAUTHORITY", "MOTD_SHOWN", "WT_SESSION", "VTE_VERSION", "SSH_TTY"]
    resumed = scorch(*words, env=dict.fromkeys(login, "7"))
    assert (resumed.json["commit"], resumed.json["runs"]) == (commits[1], 0)
    assert "afresh" not in resumed.stderr


@pytest.mark.slow
def test_several_steps_are_shared_out(scorch, repo):
    commits = history(repo, 100, 110, 110, 180, 180, 200)
    answer = search(scorch, commits[0])
    assert (answer["commit"], answer["explained"]) == (commits[3], pytest.approx(0.7))
    assert answer["rest"] == [
        {"good": commits[0], "bad": commits[2], "share": pytest.approx(0.1)},
        {"good": commits[3], "bad": commits[5], "share": pytest.approx(0.2)},
    ]


@pytest.mark.slow
@pytest.mark.parametrize("is_merge_at_fault", [False, True])
def test_merges_are_followed(scorch, repo, is_merge_at_fault):
    """The branch lacks a later speed-up, so all its commits cost more than the good one."""
    repo.commit("Start", {"main": "500", "side": "100"})
    repo.git("switch", "-c", "topic")
    repo.commit("Begin a topic")
    on_branch = repo.commit("Work on it", {"side": "100" if is_merge_at_fault else "200"})
    repo.commit("End it")
    repo.git("switch", "main")
    good = repo.commit("Speed up", {"main": "100"})
    repo.commit("Go on")
    repo.git("merge", "--no-commit", "topic")
    merge = repo.commit("Merge", {"side": "200"})
    repo.commit("Go further")
    answer = search(scorch, good, command="echo $(($(cat main) + $(cat side)))")
    assert answer["commit"] == (merge if is_merge_at_fault else on_branch)


@pytest.mark.slow
def test_peak_memory_alone_under_a_gate(scorch, repo):
    commits = history(repo, 1, 1, 40, 40)
    command = "dd if=/dev/zero of=/dev/null count=1 bs=$(cat cost)M"
    options = ("--runs", 5, "--fail-above", "peak_memory=50")
    answer = scorch.json("bisect", "--good", commits[0], *options, command, status=1)
    assert answer["commit"] == commits[2]
    assert answer["comparison"]["resources"]["peak_memory"]["delta"] > 30e6


@pytest.mark.slow
def test_a_server_is_searched_under_load(scorch, repo, tmp_path):
    server = native.build(tmp_path / "server", "server.c", "-g0")
    commits = history(repo, 10, 20, 20)
    load = ("--ready", f"{server} ask 1", "--load", f"{server} ask 1 >/dev/null; cat cost")
    assert search(scorch, commits[0], *load, command=f"{server} serve")["commit"] == commits[1]


def test_ends_that_are_no_worse_stop_the_search(scorch, repo):
    commits = history(repo, 10, 20, 10)
    options = ("--good", commits[0], *COST, "--fail-above", "cost=5")
    assert "so there is nothing to search for" in scorch("bisect", *options, COMMAND).lines[0]
    answer = search(scorch, commits[1], "--alpha", 0.0001)
    assert (answer["result"], answer["commit"], answer["candidates"]) == ("not_worse", None, [])


def test_wrong_ends_are_named(scorch, repo, tmp_path):
    def error(*args):
        return scorch.error("bisect", *args, COMMAND)

    commits = history(repo, None, 10, 20)
    repo.git("switch", "-c", "other", commits[1])
    repo.commit("Elsewhere")
    assert "--good and one command" in error()
    assert "unknown revision 'v9'" in error("--good", "v9")
    assert "are the same commit" in error("--good", "other")
    assert f"they share is {commits[1][:10]}" in error("--good", "main")
    assert "but comes after it" in error("--good", "main", "--bad", commits[1])
    assert f"{commits[0][:10]}: 'cat cost' failed" in error("--good", commits[0])
    repo.git("clone", "--depth=1", f"file://{repo.folder}", tmp_path / "shallow")
    scorch.cwd = tmp_path / "shallow"
    assert "shallow clone" in error("--good", commits[0])
    assert not any((tmp_path / "tmp").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_search_resumes(scorch, repo, tmp_path, how):
    commits = history(repo, 10, 10, 10, 20, 20)
    builds, runs, hold, held = (tmp_path / name for name in ("builds", "runs", "hold", "held"))
    stall = f"git describe --always --abbrev=40 | grep {commits[3]} && mv {hold} {held} && sleep 99"
    build = f"git rev-parse HEAD >> {builds}; {stall}; true"
    command = f"echo >> {runs}; {COMMAND}"
    words = [scorch.binary, "bisect", "--good", commits[0], *COST, "--build", build, command]
    before = repo.state()
    hold.touch()
    options = {"cwd": repo.folder, "env": dict(os.environ), "start_new_session": True}
    with subprocess.Popen([*map(str, words)], **options) as process:
        try:
            wait_until(lambda: held.exists() or process.poll() is not None)
            twin = search(scorch, commits[0], "--build", build, command=command)
            process.send_signal(how)
            assert process.wait() == (2 if how == signal.SIGINT else -how)
        finally:
            end_session(process)
    assert twin["commit"] == commits[3] and repo.state() == before

    other = search(scorch, commits[0], "--build", f"{build}; true", command=command)
    assert other["runs"] == twin["runs"]
    builds.unlink()
    runs.unlink()
    answer = search(scorch, commits[0], "--build", build, command=command)
    assert answer["commit"] == commits[3] and builds.read_text().split() == [commits[3]]
    assert len(runs.read_text()) == answer["runs"] == twin["runs"] - 12
    assert not any((tmp_path / "tmp").iterdir())
