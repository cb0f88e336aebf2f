"""`ab` with more than two commands, and with sweeps."""

import re
import shutil

import pytest

import native
import report_data
from scorch_format import with_facts

pytestmark = pytest.mark.recording

ONCE = ("--warmup", 0, "--runs", 1, "--collect", "stacks")


@pytest.fixture(scope="session")
def builds(workshop):
    native.build(workshop / "usual", "planted.c", "-g0", "-DPARSE_MS=40")
    native.build(workshop / "heavy", "planted.c", "-g0", "-DPARSE_MS=120")
    native.build(workshop / "light", "planted.c", "-g0", "-DPARSE_MS=1")


def test_variants_are_ranked_and_the_kept_runs_give_the_same(ordinary, builds):
    scorch = ordinary.scorch
    shutil.copy(ordinary.folder / "../usual", ordinary.folder / "copy")
    commands = ("../usual", "../heavy", "../light", "./copy")
    gate = ("--fail-above", 50, "--alpha", 0.003)
    args = ("--json", "--warmup", 0, "--runs", 8, "--keep", "runs", *gate, *commands)
    result = scorch("ab", *args, status=1)
    assert re.search(r"failing: in new, [^\n]* above the limit of 50%\n", result.stderr)
    found = result.json
    heavy, light, copy = found["comparisons"]
    assert [heavy["verdict"], light["verdict"]] == ["slower", "faster"]
    assert found["ranking"][0] == 2 and found["ranking"][-1] == 1
    assert found["gate"]["result"] == "fail" and light["gate"]["result"] == "pass"
    assert copy["changes"] == [] and copy["moved"] == []
    for verdict, name in ((heavy, "heavy"), (light, "light")):
        assert re.fullmatch(f"usual→{name};.*;main;parse", verdict["changes"][0]["via"])
    for verdict, command in zip(found["comparisons"], commands[1:]):
        assert verdict.pop("commands") == {"base": "../usual", "new": command}
        assert verdict["alpha"] == pytest.approx(0.001) and verdict["paired"]

    assert scorch.json("compare", *gate, "runs", status=1) == found
    assert scorch.json("compare", *gate, "runs/base", "--vs", "runs/new2") == light
    between = scorch.json("compare", "runs/new2", "--vs", "runs/new")
    assert [change["name"] for change in between["changes"]] == ["parse"]

    lines = scorch("compare", *gate, "-o", "a.svg", "runs", status=1).lines
    assert re.fullmatch(r"new2 +[\d.]+ ms +-[\d.]+% .* faster( in cpu)? +pass +parse", lines[1])
    assert re.fullmatch(r"new +[\d.]+ ms +\+[\d.]+% .* slower( in cpu)? +fail +parse", lines[4])
    assert lines[lines.index("== new2 against base ==") + 2].startswith("new2 is ")
    for file, name in {"a.svg": "heavy", "a-new2.svg": "light", "a-new3.svg": "copy"}.items():
        assert f"usual→{name}" in (ordinary.folder / file).read_text()

    scorch("ab", *ONCE, "--keep", "runs", "true", "true")
    later = scorch("compare", "--json", "runs")
    assert later.json["runs"] == {"base": 1, "new": 1} and "left out new2 and" in later.stderr


def test_a_row_with_another_base_says_so(scorch, write, tmp_path):
    scorch("convert", "-o", "plain.scorch", stdin="main 100\n")
    plain = (tmp_path / "plain.scorch").read_bytes()
    # new2 has many threads, so its waiting for a CPU is unknown, and the base's must count too.
    for name, wall, queue in ("base", 300, 200), ("new", 600, 400), ("new2", 150, None):
        for run in range(5):
            times = {"wall-time": wall, "cpu-time": 100} | ({"queue-time": queue} if queue else {})
            facts = {key: ms * 10**6 + run for key, ms in times.items()} | {"variants": 3}
            write(f"runs/{name}/{run}.scorch", with_facts(plain, facts))
    result = scorch("compare", "runs")
    rows = [line.split()[:4] for line in result.lines[1:4]]
    assert rows == [
        ["new2", "150", "ms", "-50.0%"],
        ["base", "100", "ms"],
        ["new", "200", "ms", "+100%"],
    ]
    assert "The change of new2 is from a base of 300 ms" in " ".join(result.text.split())


def test_a_measure_ranks_the_variants(ordinary):
    measure = ("--measure", r"rate=rate (\d+)", "--higher-is-better", "rate")
    args = ("--warmup", 0, "--runs", 3, *measure, "-L", "n", "200,100,400", "echo rate {n}")
    rows = [line.split()[:3] for line in ordinary.scorch("ab", *args).lines[1:4]]
    assert rows == [["new2", "400", "+100%"], ["base", "200", "echo"], ["new", "100", "-50.0%"]]


def test_a_ranking_does_not_deny_what_a_range_shows(ordinary):
    # Each run prints the next of its variant's numbers.
    script = 'echo >> "count$1"; shift $(wc -l < "count$1"); echo cost "$1"'
    (ordinary.folder / "next.sh").write_text(script)
    costs = "a 100 100 100 100 100,b 99 101 100 101 99,c 101 104 107 110 113"
    args = ("--warmup", 0, "--runs", 5, "--collect", "stacks", "--measure", r"cost=cost (\d+)")
    lines = ordinary.scorch("ab", *args, "-L", "n", costs, "sh next.sh {n}").lines[1:4]
    assert re.search(r"\+\S+% to \+\S+%", lines[2]) and "no change found" not in lines[2]


def test_suites_are_ranked_by_their_geometric_mean(ordinary):
    suite = r"printf 'BenchmarkA 9 %s ns/op\nBenchmarkB 9 %s ns/op\n' {times}"
    sweep = ("-L", "times", "10 1000,80 500,10 250", suite)
    rows = [line.split()[:2] for line in ordinary.scorch("ab", *ONCE, *sweep).lines[1:4]]
    assert rows == [["new2", "0.5"], ["base", "1"], ["new", "2"]]


def commands_of(found):
    pairs = [verdict["commands"] for verdict in found["comparisons"]]
    return [pairs[0]["base"], *(pair["new"] for pair in pairs)]


@pytest.mark.parametrize(
    "args, expected",
    [
        (("-L", "n", r"a,b\,c,", "echo {n}."), ["echo a.", "echo b,c.", "echo ."]),
        (("echo {n} ${n}", "-P", "n", -1, 1), [f"echo {n} ${{n}}" for n in (-1, 0, 1)]),
        (("-P", "n", 0.1, 0.3, "-D", 0.1, "echo {n}"), ["echo 0.1", "echo 0.2", "echo 0.3"]),
        (("-L", "n", "1,2", "true", "echo {n}"), ["true", "echo 1", "echo 2"]),
        (
            ("-L", "a", "x,{b}", "--parameter-list=b", "1,2", "echo {a}{b}"),
            ["echo x1", "echo {b}1", "echo x2", "echo {b}2"],
        ),
    ],
)
def test_a_sweep_makes_a_command_for_each_value(ordinary, args, expected):
    assert commands_of(ordinary.scorch.json("ab", *ONCE, *args)) == expected


def test_values_reach_the_commands_that_prepare_and_load(ordinary):
    helpers = ("--prepare", "echo {n} > n", "--load", "echo $(cat n){n} >> log", "--ready", ": {n}")
    found = ordinary.scorch.json("ab", *ONCE, "-P", "n", 1, 3, *helpers, "sleep 60")
    assert commands_of(found) == [f"sleep 60 # n={n}" for n in (1, 2, 3)]
    assert sorted((ordinary.folder / "log").read_text().split()) == ["11", "22", "33"]


def test_a_command_stays_text_in_the_markdown_table(ordinary):
    text = ordinary.scorch("ab", *ONCE, "--markdown", "true", "true | cat", "true").text
    rows = [line for line in text.splitlines() if line.startswith("|")][:5]
    assert len({len(re.findall(r"(?<!\\)\|", row)) for row in rows}) == 1
    assert "`true \\| cat`" in text


@pytest.mark.parametrize(
    "args, expected",
    [
        (("-L", "n", "1,2", "touch ran"), "no command holds {n}"),
        (("-L", "n", "1", "touch ran {n}"), "two commands are needed"),
        (("touch ran {n}", "-P", "n", 1), "needs a value: NAME FROM TO"),
        (("-P", "n", 3, 1, "touch ran {n}"), "3 is above 1"),
        (("-P", "n", 1, "x", "touch ran {n}"), "'x' is not a number"),
        (("-P", "n", 1, 10**12, "touch ran {n}"), "more than 100 commands"),
        (("-P", "n", 1, 2, "-D", 0, "touch ran {n}"), "must be above 0"),
        (("-P", "n", 1, 2, "-L", "n", "3", "touch ran {n}"), "{n} has its values already"),
        (("-D", 2, "touch ran", "true"), "-D is the step of a -P"),
        (("touch ran", "input.txt", "cat", "input.txt"), "'input.txt' is not a program"),
    ],
)
def test_a_mistake_is_found_before_anything_runs(scorch, write, args, expected):
    write("input.txt", "text")
    assert expected in scorch.error("ab", *args)
    assert not (scorch.cwd / "ran").exists()


def test_a_row_says_what_changed_if_its_own_figures_dont(ordinary):
    measures = ("--measure", r"rate=rate (\d+)", "--measure", r"p99=p99 (\d+)", "--alpha", 0.0001)
    args = ("--warmup", 0, "--runs", 6, *measures, "-L", "n", "20,10,40", "echo rate 5 p99 {n}")
    lines = ordinary.scorch("ab", *args).lines
    assert " faster in p99 " in lines[2] and " slower in p99 " in lines[3]


def test_one_report_holds_every_variant_and_the_curves(ordinary):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    sweep = ("-L", "n", "1,20,3", "-L", "key", f"{secret},{secret}x", "echo {n} --token={key}")
    # With a collector, `info` can describe a run that was too short for a sample.
    runs = ("--warmup", 0, "--runs", 1, "--collect", "stacks,cpu", "--keep", "runs")
    ordinary.scorch("ab", *runs, "-o", "all.html", *sweep, "true")
    assert [path.name for path in ordinary.folder.glob("*.html")] == ["all.html"]
    report = report_data.read((ordinary.folder / "all.html").read_bytes())
    titles = [
        part["title"].split(" vs ")[1].split(" # ")[0] for part in (report, *report["variants"])
    ]
    assert titles == ["true", *(f"echo {n} --token=***" for n in (20, 3, 1, 20, 3))]
    assert len(report["ranking"]["rows"]) == 7 and secret not in str(report)

    found = report["ranking"]["sweep"]
    assert (found["parameter"], found["values"]) == ("n", ["1", "20", "3"])
    points = [[(p["variant"], p.get("value")) for p in own["points"]] for own in found["curves"]]
    assert points == [[(0, 0), (2, 1), (3, 2)], [(1, None)], [(4, 0), (5, 1), (6, 2)]]
    assert found["curves"][0]["name"] == "echo {n} --token={key}, key=***"

    ordinary.scorch("compare", "runs", "-o", "again.html")
    again = report_data.read((ordinary.folder / "again.html").read_bytes())
    assert again["ranking"]["sweep"] == found and secret not in str(again)
    stated = ordinary.scorch("info", "runs/new2/run-01.scorch").text
    assert "echo 20 --token=***" in stated and secret not in stated


def test_a_curve_keeps_its_numbers_when_the_script_that_holds_them_is_hidden(ordinary):
    ordinary.scorch("ab", *ONCE, "-o", "all.html", "-L", "n", "5,10,20", "awk 'BEGIN{a={n};}'")
    found = report_data.read((ordinary.folder / "all.html").read_bytes())["ranking"]["sweep"]
    assert found["values"] == ["5", "10", "20"] and "a=" not in found["curves"][0]["name"]
