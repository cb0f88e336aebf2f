"""Benchmark suites and a program's own numbers, from printed text to the verdict and the gate.

The fixtures are written by hand, after the suites' source.
"""

import json
import random
import shlex
import sys

import pytest

import native
import report_data
from scorch_format import with_facts

QUICK = ("--warmup", "0", "--collect", "stacks", "--runs")

EXAMPLES = {
    "go.txt": {
        "example.org/json.BenchmarkParse/small-8": 1052,
        "example.org/json.BenchmarkParse/small-8 B/op": 48,
        "example.org/json.BenchmarkParse/small-8 allocs/op": 0,
        "example.org/json.BenchmarkChatty-8": 0.25,
        "example.org/xml.BenchmarkParse/small-8": 2104,
    },
    "google.txt": {"BM_parse/64": 1050, "BM_sum<int, long>": 2.5e6, "BM_running_mean": 7000},
    "criterion.txt": {"fib 20": 26251, "codecs/parse a long document": 1.002},
    "criterion.json": {"time": 110},
    "pytest.txt": {"test_parse[a b]": 13200, "test_render": 91_000_500},
    "jmh.txt": {"Codec.parse kind=a b size=64 thrpt": 1_052_310, "Codec.render avgt": 2500},
    "jmh.json": {"org.example.Codec.parse size=64 avgt": 2000},
}


def measures_of(verdict):
    return {measure["name"]: measure for measure in verdict["measures"]}


def values_in(scorch, path):
    verdict = scorch.json("compare", path, "--vs", path)
    return {measure["name"]: measure["base"] for measure in verdict["measures"]}


def go_results(seed, noise=0.01, **times):
    rng = random.Random(seed)
    return "".join(
        f"Benchmark{name}-2\t1000\t{rng.gauss(time, noise * time):.2f} ns/op\n"
        for name, time in times.items()
        for _ in range(10)
    )


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_suites_results_are_read_however_they_were_saved(scorch, fixtures, write, name):
    text = (fixtures / "benchmarks" / name).read_text()
    expected = pytest.approx(EXAMPLES[name])
    assert values_in(scorch, write("plain", text)) == expected
    assert (
        values_in(scorch, write("windows", text.replace("\n", "\r\n").encode("utf-16"))) == expected
    )
    if name.endswith(".txt"):
        coloured = "".join(f"\033[0;32m{line}\033[m\n" for line in text.splitlines())
        assert values_in(scorch, write("coloured", coloured)) == expected


def test_results_are_no_profile_and_no_run_beside_profiles(scorch, write):
    write("runs/results.txt", go_results(1, Parse=100))
    assert "'scorch compare'" in scorch.error("top", "runs")
    write("runs/a.folded", "main 7\n")
    assert scorch("fold", "runs").stacks == {"main": 7}


def test_each_benchmark_has_its_own_limit(scorch, write):
    write("old", go_results(1, Parse=100, Render=200, Save=50, Gone=1))
    write("new", go_results(2, Parse=130, Render=100, Save=50))
    sides = ("old", "--vs", "new")
    verdict = scorch.json("compare", *sides, "--fail-above", 10, status=1)
    assert verdict["verdict"] == "mixed" and verdict["runs"] == {"base": 10, "new": 10}
    parse = measures_of(verdict)["BenchmarkParse-2"]
    assert (parse["unit"], parse["better"]) == ("nanoseconds", "lower")
    assert parse["ci"][0] < 30 < parse["ci"][1] < 33
    assert [check["result"] for check in verdict["gate"]["checks"]] == ["fail", "pass", "pass"]
    assert verdict["unmatched_measures"] == [{"name": "BenchmarkGone-2", "side": "base"}]

    for name in ("BenchmarkParse", "BenchmarkParse-2"):
        limits = ("--fail-above", 10, "--fail-above", f"{name}=40")
        assert scorch.json("compare", *sides, *limits)["gate"]["result"] == "pass"
    assert "BenchmarkSave-2" in scorch.error("compare", *sides, "--fail-above", "Save=1")
    text = scorch("compare", *sides).text
    assert "slower in BenchmarkParse-2" in text and "faster in BenchmarkRender-2" in text


def test_a_long_suite_raises_no_more_false_alarms(scorch, write):
    times = {f"N{number}": 100 for number in range(200)}
    alarms = 0
    for seed in range(10):
        write("old", go_results(2 * seed, noise=0.05, **times))
        write("new", go_results(2 * seed + 1, noise=0.05, **times))
        verdict = scorch.json("compare", "--interleaved", "old", "--vs", "new")
        assert any(measure["p"] < 0.05 for measure in verdict["measures"])
        alarms += verdict["verdict"] != "unchanged"
    assert alarms <= 2


def test_a_first_allocation_fails_the_gate(scorch, write):
    for name, count in (("old", 0), ("new", 1)):
        write(name, f"BenchmarkA 10 5 ns/op {count} allocs/op\n" * 5)
    result = scorch("compare", "old", "--vs", "new", "--fail-above", 10, status=1)
    assert result.lines[0] == "new is worse in BenchmarkA allocs/op, which was 0"


def test_several_files_a_side_are_a_run_each(scorch, write):
    for seed in range(6):
        write(f"{seed % 2}/{seed}", go_results(seed, Parse=100))
    assert scorch.json("compare", "0", "--vs", "1")["runs"] == {"base": 3, "new": 3}


def test_bad_results_are_errors(scorch, write):
    write("a", go_results(1, A=1))
    write("b", go_results(1, B=1))
    assert "no benchmark in common" in scorch.error("compare", "a", "--vs", "b")
    write("cut", '{"results": [{"command": "x", "times": [0.1, 0.')
    assert "cut: " in scorch.error("compare", "cut", "--vs", "cut")
    write("failed", '{"results": [{"command": "x", "times": [1, 2], "exit_codes": [0, 1]}]}')
    assert "runs of a command failed" in scorch.error("compare", "failed", "--vs", "failed")


def test_names_stay_text(scorch, write, tmp_path):
    name = "</script>|`x`\033]0;title\007"
    for side, time in (("old", 1), ("new", 2)):
        rows = [{"name": name, "real_time": time + i / 100, "time_unit": "us"} for i in range(5)]
        write(side, json.dumps({"benchmarks": rows}))
    sides = ("old", "--vs", "new", "--fail-above", 5)
    result = scorch("compare", *sides, "-o", "report.html", status=1)
    assert "\033" not in result.text + result.stderr
    row = "| `` </script>\\|`x`\\x1b]0;title\\x07 `` | 1.02 µs | 2.02 µs | +98.0% |"
    assert row in scorch("compare", "--markdown", *sides, status=1).text
    comparison = report_data.read((tmp_path / "report.html").read_bytes())["comparison"]
    assert comparison["verdict"]["measures"][0]["name"] == name
    assert comparison["measures"][0]["runs"]["new"] == pytest.approx([2000, 2010, 2020, 2030, 2040])


def test_hyperfines_commands_are_masked_for_publication(scorch, write, tmp_path):
    commands = ["db login sesame fast", "db login sesame slow", "db --token=a1", "db --token=b2"]
    for name, scale in (("old", 1), ("new", 2)):
        results = [
            {"command": command, "times": [scale * place + run / 100 for run in range(5)]}
            for place, command in enumerate(commands, 1)
        ]
        write(name, json.dumps({"results": results}))
    sides = ("old", "--vs", "new")
    bases = [measure["base"] for measure in scorch.json("compare", *sides)["measures"]]
    assert bases == pytest.approx([1.02e9, 2.02e9, 3.02e9, 4.02e9])
    result = scorch("compare", "--markdown", "--fail-above", f"{commands[1]}=5", *sides, status=1)
    assert "*** fast" in result.text and "*** slow" in result.text
    assert "sesame" not in result.text + result.stderr
    for command in ("compare", "report"):
        scorch(command, *sides, "-o", "page.html")
        data = str(report_data.read((tmp_path / "page.html").read_bytes()))
        assert "*** slow" in data and "sesame" not in data


# The real programs.


def test_hyperfine(scorch, tmp_path):
    for name, seconds in (("old", 0.001), ("new", 0.05)):
        export = ("--export-json", tmp_path / name)
        native.run("hyperfine", "-N", "--runs", 5, *export, f"sleep {seconds}")
    (measure,) = scorch.json("compare", "old", "--vs", "new")["measures"]
    (result,) = json.loads((tmp_path / "new").read_text())["results"]
    assert 0.999e9 * result["min"] < measure["new"] < 1.001e9 * result["max"]
    assert measure["name"] == "time"


def test_pytest_benchmark_prints_what_it_saves(scorch, write, tmp_path):
    pytest.importorskip("pytest_benchmark", reason="NOT TESTED: tools/setup suites")
    source = """import pytest
@pytest.mark.parametrize("size", [10, 100000], ids=["a few", "many"])
def test_sum(benchmark, size):
    benchmark.pedantic(sum, [range(size)], rounds=10)
"""
    write("test_it.py", source)
    words = (sys.executable, "-m", "pytest", "--benchmark-json=saved", "test_it.py")
    printed = write("printed", native.run(*words, cwd=tmp_path).stdout)
    rows = json.loads((tmp_path / "saved").read_text())["benchmarks"]
    means = {row["name"]: 1e9 * row["stats"]["mean"] for row in rows}
    assert list(means) == ["test_sum[a few]", "test_sum[many]"]
    assert values_in(scorch, printed) == pytest.approx(means, rel=1e-3)
    saved = values_in(scorch, "saved")  # its rounds are runs, so outliers are left out
    for row in rows:
        assert 1e9 * row["stats"]["min"] < saved[row["name"]] < 1e9 * row["stats"]["max"]


def test_go(become, write, tmp_path):
    source = """package it
import "testing"
var kept []byte
func BenchmarkMake(b *testing.B) { for i := 0; i < b.N; i++ { kept = make([]byte, size) } }
"""
    user = become("ordinary")
    for name, size in (("old", 64), ("new", 4096)):
        path = write("it_test.go", f"{source}const size = {size}\n")
        native.run("go", "test", "-vet=off", "-c", "-o", user.folder / name, path, cwd=tmp_path)
    commands = [
        f"./{name} -test.bench . -test.benchmem -test.benchtime 2000x" for name in ("old", "new")
    ]
    verdict = user.scorch.json("ab", *QUICK, 3, "--fail-above", 10, *commands, status=1)
    size = next(measure for measure in verdict["measures"] if measure["unit"] == "bytes")
    assert (size["base"], size["new"]) == pytest.approx((64, 4096), abs=8)
    assert size["name"].startswith("BenchmarkMake") and len(verdict["measures"]) == 3


@pytest.fixture(scope="session")
def google(workshop):
    for name, cost in (("google-old", 1), ("google-new", 20)):
        source = native.PROGRAMS / "google_benchmark.cc"
        native.run(
            "c++", "-O1", f"-DPARSE_COST={cost}", source, "-lbenchmark", "-o", workshop / name
        )
    return [f"../google-{name} --benchmark_min_time=0.03" for name in ("old", "new")]


def test_google_benchmark_fails_the_gate_and_names_the_cause(become, google):
    scorch = become("ordinary").scorch
    gate = ("--fail-above", "BM_parse=100")
    verdict = scorch.json("ab", *QUICK, 7, "--keep", "runs", *gate, *google, status=1)
    assert list(measures_of(verdict)) == ["BM_parse/20000", "BM_render<int, long>"]
    assert verdict["fixed_length"] and verdict["same_work"]
    cause = verdict["changes"][0]
    assert cause["name"].startswith("parse") and cause["new"] > 5 * cause["base"]
    kept = scorch.json("compare", *gate, "runs/base", "--vs", "runs/new", status=1)
    assert all(kept[key] == verdict[key] for key in ("verdict", "measures", "changes", "gate"))


def test_google_benchmark_prints_what_it_saves(scorch, workshop, google, write, tmp_path):
    options = ("--benchmark_min_time=0.002", "--benchmark_repetitions=2", "--benchmark_out=saved")
    printed = write("printed", native.run(workshop / "google-old", *options, cwd=tmp_path).stdout)
    rows = json.loads((tmp_path / "saved").read_text())["benchmarks"]
    mean = next(row["real_time"] for row in rows if row["name"] == "BM_parse/20000_mean")
    saved = values_in(scorch, "saved")
    assert len(saved) == 2 and saved["BM_parse/20000"] == pytest.approx(mean)
    assert values_in(scorch, printed) == pytest.approx(saved, rel=0.01)


# A program's own numbers.


@pytest.fixture(scope="session")
def timed(workshop):
    native.build(workshop / "timed-old", "timed.c", "-g0")
    native.build(workshop / "timed-new", "timed.c", "-g0", "-DPARSE_COST=5")
    return [f"../timed-{name} 'done: %.2f a second'" for name in ("old", "new")]


def test_a_rate_decides_and_causes_are_for_the_same_work(become, timed):
    measure = ("--measure", r"rate=done: ([\d.]+)", "--higher-is-better", "rate")
    args = ("ab", *QUICK, 8, *measure, "--fail-above", 30, *timed)
    verdict = become("ordinary").scorch.json(*args, status=1)
    (rate,) = verdict["measures"]
    assert verdict["verdict"] == "slower" and rate["better"] == "higher"
    assert rate["new"] / rate["base"] == pytest.approx(1 / 3, rel=0.4)
    assert [check["name"] for check in verdict["gate"]["checks"]] == ["rate"]
    cause = verdict["changes"][0]
    assert cause["name"] == "parse" and cause["new"] / cause["base"] == pytest.approx(5, rel=0.4)


def test_a_fixed_length_without_a_measure_is_never_no_change(become, timed):
    scorch = become("ordinary").scorch
    args = ("ab", "--alpha", 0.0001, "--fail-above", 50, *QUICK, 5)
    for rest in ((timed[0], timed[0]), ("--duration", "50ms", timed[0], timed[1])):
        text = scorch(*args, *rest).text
        assert text.startswith("inconclusive: the runs have a fixed length"), text
        assert "The gate is undecided" in text and "--measure" in text


def test_a_function_that_gets_less_of_a_fixed_length_is_not_called_faster(scorch, write, tmp_path):
    for side, render in ("base", 4000), ("new", 2000):
        for run in range(8):
            parse = 9000 + 2000 * (run if side == "base" else 7 - run)
            stacks = f"main;render {render + run}\nmain;parse {parse}\n"
            scorch("convert", "-o", f"{side}{run}.scorch", stdin=stacks)
            data = (tmp_path / f"{side}{run}.scorch").read_bytes()
            write(f"{side}/{run}.scorch", with_facts(data, {"fixed-length": 1, "interleaved": 1}))
    text = scorch("compare", "base", "--vs", "new").text
    assert text.startswith("inconclusive: the runs have a fixed length") and "1. render" in text


def test_a_time_limit_that_cuts_most_runs_gives_a_fixed_length(become):
    scorch = become("ordinary").scorch
    quick_once = "test -e {0} && exec ../recorded work 9000; touch {0}; exec ../recorded work 10"
    commands = (quick_once.format(name) for name in ("a", "b"))
    text = scorch("ab", "--alpha", 0.0001, "--duration", "200ms", *QUICK, 3, *commands).text
    assert text.startswith("inconclusive: the runs have a fixed length"), text


def test_a_silent_program_with_a_timer_passes_only_a_named_limit(become):
    scorch = become("ordinary").scorch
    args = ("ab", "--alpha", 0.0001, *QUICK, 7, "--keep", "runs", *["../recorded work 300"] * 2)
    verdict = scorch.json(*args, "--fail-above", 50, "--fail-above", "peak_memory=500")
    assert (verdict["verdict"], verdict["gate"]["result"]) == ("inconclusive", "undecided")
    text = scorch("compare", "--alpha", 0.0001, "--fail-above", "wall=50", "runs").text
    assert text.startswith("inconclusive: both take the same time") and "The gate passes" in text


def echo(text):
    return f"printf %s {shlex.quote(text)}"


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ("x 1\nx 1,234.5\n", "x 12,5", (1234.5, 12.5, "")),
        ("x 950us", "x 1.2ms", (950, 1200, "us")),
        ("x \033[1m980\033[0m", "x 1.5k", (980, 1500, "")),
        ("x -2", "x 0", (-2, 0, "")),
    ],
)
def test_numbers_as_programs_print_them(become, old, new, expected):
    args = ("ab", *QUICK, 1, "--measure", r"x=^x ([-\d.,]+)", echo(old), echo(new))
    (measure,) = become("ordinary").scorch.json(*args)["measures"]
    assert (measure["base"], measure["new"], measure["unit"]) == expected


def test_a_run_without_its_measure_is_an_error_that_shows_the_output(become):
    scorch = become("ordinary").scorch
    args = ("ab", *QUICK, 3)
    message = scorch.error(*args, "--measure", r"x=took (\d+)", "echo took 1", "expr 40 + 2")
    assert "'expr 40 + 2' printed no x" in message and "42\n" in message
    assert "not a number" in scorch.error(*args, "--measure", r"x=(\w+)", "echo 1", "echo no")
    result = "echo BenchmarkA 1 5 ns/op"
    assert "no benchmark's result" in scorch.error(*args, result, "true")
    assert "has a limit" in scorch.error(*args, "--fail-above", "Typo=1", result, result)
    once = f"test -e seen || {result}; touch seen"
    assert "no result for BenchmarkA" in scorch.error(*args, result, once)


@pytest.mark.parametrize(
    "options, message",
    [
        (["--measure", "rps"], "not a name and a pattern"),
        (["--measure", r"rps=\d+"], "needs a group"),
        (["--measure", "rps=("], "bad pattern"),
        (["--measure", "wall=(.)"], "choose another name"),
        (["--measure", "a=(.)", "--measure", "a=(..)"], "given twice"),
        (["--measure", "rps=(.)", "--higher-is-better", "rsp"], "no --measure is named 'rsp'"),
    ],
)
def test_mistakes_are_found_before_any_run(scorch, tmp_path, options, message):
    assert message in scorch.error("ab", *options, "touch ran", "touch ran")
    assert not (tmp_path / "ran").exists()
