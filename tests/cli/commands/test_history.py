"""scorch history, on stores that are filled with made-up runs whose truth is known."""

import json
import random
import re
import subprocess
from datetime import date, timedelta

import pytest

from scorch_format import with_facts

COSTS = {"main;parse;lex": 4000, "main;parse;build": 3000, "main;draw": 2000, "main;save": 1000}


def commit(number):
    return f"c{number:02}"


@pytest.fixture
def fill(scorch, write):
    """Stores runs of each commit. `costs(number)` gives its stacks, before noise."""
    rng = random.Random(1)

    def add(costs, numbers, runs=1, tags=("benchmark=b",), mood=0.0):
        for number in numbers:
            paths = []
            speed = rng.lognormvariate(0, mood)
            for run in range(runs):
                lines = (
                    f"{stack} {round(speed * rng.gauss(cost, 0.3 * cost**0.5))}\n"
                    for stack, cost in costs(number).items()
                )
                paths.append(write(f"{run}.folded", "".join(lines)))
            add_files(scorch, paths, number, *tags)

    return add


def add_files(scorch, paths, number, *tags):
    options = [f"--tag={tag}" for tag in (f"commit={commit(number)}", *tags)]
    scorch("store", "add", *options, "--date", date(2026, 3, 1) + timedelta(number), *paths)


def stepping(at, **costs):
    """From a commit on, the stacks that end in these functions have other costs."""

    def costs_at(number):
        changed = costs if number >= at else {}
        return {stack: changed.get(stack.split(";")[-1], cost) for stack, cost in COSTS.items()}

    return costs_at


def only_series(scorch, *args):
    [series] = scorch.json("history", *args)["series"]
    return series


def causes(event):
    return [change["name"] for change in event["changes"]]


@pytest.mark.parametrize("runs", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_a_step_is_placed_sized_and_explained(scorch, fill, runs):
    fill(stepping(7, draw=3000), range(12), runs)
    series = only_series(scorch)
    assert series["benchmark"] == "b"
    assert [point["commit"] for point in series["points"]] == [commit(n) for n in range(12)]
    assert {point["runs"] for point in series["points"]} == {runs}
    [step] = series["steps"]
    assert (step["commit"], step["from"], step["to"]) == ("c07", "c07", "c07")
    assert (step["before"], step["after"]) == pytest.approx((10000, 11000), rel=0.01)
    assert causes(step) == ["draw"]
    assert step["changes"][0]["delta"] == pytest.approx(1000, rel=0.05)

    text = scorch("history").text
    assert "b: 1 step in 12 commits" in text
    assert re.search("[▁▂]{7}[▇█]{5}", text)
    assert "Worse at c07 (2026-03-08)" in text and "1. draw: +" in text


@pytest.mark.slow
@pytest.mark.parametrize("runs", [1, 3])
def test_a_function_shows_a_step_that_the_machines_noise_hides(scorch, fill, runs):
    fill(stepping(12, save=1200), range(24), runs, mood=0.1)
    [step] = only_series(scorch)["steps"]
    assert (step["commit"], causes(step), step["quantities"]) == ("c12", ["save"], [])
    assert step["after"] / step["before"] == pytest.approx(1.02, abs=0.01)


@pytest.mark.slow
def test_a_spike_a_refactoring_and_a_new_machine_are_passed_over(scorch, fill):
    def costs(number):
        stacks = dict(COSTS, **({"main;draw": 6000} if number == 4 else {}))
        if number >= 10:
            stacks["main;store"] = stacks.pop("main;save")
        return {stack: cost * (1.5 if number >= 17 else 1) for stack, cost in stacks.items()}

    fill(costs, range(17), tags=["machine=old"])
    fill(costs, range(17, 22), tags=["machine=new"])
    series = only_series(scorch)
    assert (series["steps"], series["creep"]) == ([], [])
    assert (series["spikes"], series["refactorings"]) == (["c04"], ["c10"])
    assert series["machines"] == [{"name": "old", "from": "c00"}, {"name": "new", "from": "c17"}]
    assert "a spike at c04; a refactoring at c10; a new machine at c17" in scorch("history").text


@pytest.mark.slow
def test_slow_creep_is_told_from_a_step(scorch, fill):
    fill(lambda number: dict(COSTS, **{"main;draw": 2000 + 25 * number}), range(30))
    series = only_series(scorch)
    [creep] = series["creep"]
    assert (series["steps"], causes(creep)) == ([], ["draw"])
    assert creep["after"] - creep["before"] == pytest.approx(725, rel=0.2)


@pytest.mark.slow
def test_creep_is_explained_among_steps_and_across_hosts(scorch, fill):
    def costs(number):
        stacks = dict(stepping(5, save=2000)(number), **{"main;draw": 2000 + 30 * number})
        return {stack: cost * (1.5 if number >= 20 else 1) for stack, cost in stacks.items()}

    fill(costs, range(20), tags=["host=old"])
    fill(costs, range(20, 30), tags=["host=new"])
    series = only_series(scorch)
    assert [(step["commit"], causes(step)) for step in series["steps"]] == [("c05", ["save"])]
    assert [causes(creep) for creep in series["creep"]] == [["draw"]]


@pytest.mark.slow
def test_small_steps_in_a_noisy_total_are_not_told_again_as_creep(scorch, fill):
    names = [f"f{n}" for n in range(1, 10)]

    def costs(number):
        small = {name: 1000 if number >= 6 * n else 100 for n, name in enumerate(names, 1)}
        return {"rest": 30000, **small}

    fill(costs, range(60), mood=0.04)
    series = only_series(scorch)
    assert [causes(step) for step in series["steps"]] == [[name] for name in names]
    assert series["creep"] == []


@pytest.mark.slow
def test_hosts_that_last_one_commit_are_one_machine(scorch, fill):
    for number in range(10):
        fill(stepping(6, draw=3000), [number], tags=[f"host=runner-{number}"])
    assert [step["commit"] for step in only_series(scorch)["steps"]] == ["c06"]


@pytest.mark.slow
def test_the_gate_judges_only_the_newest_commit(scorch, fill):
    fill(stepping(10, draw=3000), range(11))
    failed = scorch("history", "--json", "--fail-above", 5, status=1)
    assert failed.json["gate"]["result"] == "fail" and failed.json["gate"]["commit"] == "c10"
    assert re.search(r"failing: in b, total \w+ stepped by \+(9|10)\.\d%", failed.stderr)
    assert scorch.json("history", "--fail-above", 15)["gate"]["result"] == "pass"
    assert "no benchmark has" in scorch.error("history", "--fail-above", "peak_memory=5")

    # A benchmark that is no longer run can't fail later commits.
    fill(stepping(0), range(8, 14), tags=["benchmark=other"])
    assert scorch.json("history", "--fail-above", 5)["gate"]["result"] == "pass"
    fill(stepping(10, draw=3000), range(11, 14))
    assert scorch.json("history", "--fail-above", 5)["gate"]["result"] == "pass"

    fill(stepping(0), [14], tags=["benchmark=b", "machine=new"])
    assert scorch.json("history", "--fail-above", 5)["gate"]["result"] == "undecided"
    assert "undecided" in scorch("history", "--fail-above", 5, "--strict", status=2).stderr


@pytest.mark.parametrize("leaf, result", [("clock_gettime", "undecided"), ("save", "pass")])
def test_a_program_that_watches_the_clock_does_not_pass(scorch, write, tmp_path, leaf, result):
    scorch("convert", "-o", "plain.scorch", stdin=f"main;work 1990\nmain;{leaf} 10\n")
    plain = (tmp_path / "plain.scorch").read_bytes()
    for number in range(10):
        length = 15 * 10**8 + number % 3 * 10**5
        run = with_facts(plain, {"wall-time": length, "cpu-time": length})
        add_files(scorch, [write("run.scorch", run)], number)
    assert scorch.json("history", "--fail-above", 20)["gate"]["result"] == result
    assert scorch.json("history", "--fail-above", "wall=20")["gate"]["result"] == "pass"


def test_a_short_hash_is_the_same_commit_as_the_whole(scorch, write, tmp_path):
    hashes = [f"{number}a" * 20 for number in range(6)]
    for whole in hashes:
        for name, tag, cost in ("a", whole[:7], 9000 if whole == hashes[-1] else 900), (
            "b",
            whole,
            900,
        ):
            run = write("run.folded", f"main;f {cost}\n")
            tags = [f"--tag=benchmark={name}", f"--tag=commit={tag}", "--date=2026-03-01"]
            scorch("store", "add", *tags, run)
    gate = scorch("history", "--json", "--fail-above", 5, "-o", "h.html", status=1).json["gate"]
    assert (gate["result"], gate["commit"]) == ("fail", hashes[-1])
    # One day for all would say nothing along the axis.
    assert f">{hashes[-1][:10]}</text>" in (tmp_path / "h.html").read_text()


@pytest.mark.slow
def test_a_suites_measures_are_followed_and_limited(scorch, write):
    rng = random.Random(2)
    for number in range(10):
        times = {"BenchmarkRead": 300 if number == 9 else 200, "BenchmarkWrite": 500}
        lines = (
            f"{name}-2 1000 {ns * rng.gauss(1, 0.01):.1f} ns/op\n" for name, ns in times.items()
        )
        add_files(scorch, [write("go.txt", "goos: linux\n" + "".join(lines))], number)
    [step] = only_series(scorch)["steps"]
    assert step["commit"] == "c09" and "Read" in step["quantity"]
    assert (step["before"], step["after"]) == pytest.approx((200, 300), rel=0.03)
    scorch("history", "--fail-above", 10, status=1)
    scorch("history", "--fail-above", 10, "--fail-above", step["quantity"] + "=80")


@pytest.mark.slow
def test_commands_are_masked_in_what_is_published(scorch, write, tmp_path):
    for number in range(8):
        times = [1 + number // 4 + number / 1000] * 2
        commands = ["login --user hunter2x a", "login --user hunter2x b"]
        results = [{"command": command, "mean": times[0], "times": times} for command in commands]
        add_files(scorch, [write("h.json", json.dumps({"results": results}))], number)
    assert "hunter2x" in scorch("history").text
    markdown = scorch("history", "--markdown", "-o", "h.html").text
    for published in (markdown, (tmp_path / "h.html").read_text()):
        assert "login" in published and "hunter2x" not in published


@pytest.mark.slow
def test_commits_are_ordered_by_their_own_dates(scorch, write, tmp_path):
    def git(*words, **env):
        names = ["-c", "user.name=n", "-c", "user.email=n@example.org"]
        return subprocess.check_output(["git", *names, *words], cwd=tmp_path, env=env, text=True)

    git("init", "-q")
    hashes = []
    for day in range(1, 9):
        when = f"2026-01-0{day}T12:00Z"
        git("commit", "-q", "--allow-empty", "-m", f"Day {day}", GIT_COMMITTER_DATE=when)
        hashes.append(git("rev-parse", "HEAD").strip())
    for day in (5, 1, 7, 0, 3, 6, 2, 4):
        run = write("run.folded", f"main;a 1000\nmain;b {2000 if day >= 4 else 1000 + day}\n")
        scorch("store", "add", "--tag", f"commit={hashes[day]}", run)
    series = only_series(scorch)
    assert [point["commit"] for point in series["points"]] == hashes
    assert [step["commit"] for step in series["steps"]] == [hashes[4]]
    assert f"Worse at {hashes[4][:10]} (2026-01-05): Day 5" in scorch("history").text


@pytest.mark.slow
@pytest.mark.recording
def test_real_runs_show_a_step_in_memory_and_failed_ones_are_left_out(scorch):
    def record(number, megabytes, status=0):
        script = f"dd if=/dev/zero of=/dev/null bs={megabytes}M count=4; exit {status}"
        scorch("record", "-o", "run.scorch", "--", "sh", "-c", script, status=status)
        add_files(scorch, ["run.scorch"], number)

    for number in range(9):
        record(number, 10 if number < 8 else 100)
    [step] = [
        change
        for step in only_series(scorch)["steps"]
        for change in step["quantities"]
        if step["commit"] == "c08" and change["name"] == "peak_memory"
    ]
    assert step["after"] - step["before"] == pytest.approx(90 << 20, rel=0.2)
    assert (
        "peak memory stepped" in scorch("history", "--fail-above=peak_memory=50", status=1).stderr
    )

    record(9, 10, status=3)
    result = scorch("history", "--json", "--fail-above", 50)
    assert "left out 1 run that failed" in result.stderr and "every run failed" in result.stderr
    assert result.json["gate"]["result"] == "undecided"


@pytest.mark.slow
@pytest.mark.recording
def test_a_program_that_always_crashes_still_has_a_history(scorch):
    for number in range(8):
        size = 10 if number < 5 else 100
        script = f"dd if=/dev/zero of=/dev/null bs={size}M count=4; kill -KILL $$"
        scorch("record", "-o", "run.scorch", "--", "sh", "-c", script, status=None)
        add_files(scorch, ["run.scorch"], number)
    assert "c05" in [step["commit"] for step in only_series(scorch)["steps"]]


def test_names_stay_text_in_markdown_and_in_the_page(scorch, fill, tmp_path):
    name = "<img src=x>|`*"
    fill(
        lambda n: {"main;a": 4000, f"main;{name}": 1000 * (1 + n // 4)},
        range(8),
        1,
        [f"benchmark={name}"],
    )
    markdown = scorch("history", "--markdown", "-o", "h.html").text
    assert f"### `` {name} ``: 1 step in 8 commits" in markdown
    assert "| `` <img src=x>\\|`* ``, its own code |" in markdown
    page = (tmp_path / "h.html").read_text()
    assert "&lt;img src=x&gt;" in page and "<img" not in page
    assert page.count("<circle") == 8 * page.count("<figure") > 0


def test_mistakes_get_one_clear_error(scorch, write, tmp_path):
    assert "scorch.db" in scorch.error("history")
    assert not (tmp_path / "scorch.db").exists()
    run = write("run.folded", "a 1\n")
    scorch("store", "add", run)
    assert "no run has the tag 'commit'" in scorch.error("history")
    add_files(scorch, [run], 0, "benchmark=b")
    assert "no run matches" in scorch.error("history", "benchmark=c")
    assert "won't write over" in scorch.error("history", "-o", "scorch.db")
    assert "FILE.html" in scorch.error("history", "-o", "h.svg")
    result = scorch("history", "store:benchmark=b", "--fail-above", 5, "-o", "h.html")
    assert "no step found in 1 commit (1 run)" in result.text and "undecided" in result.text
