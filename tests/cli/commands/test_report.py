"""scorch report: what goes into the file. tests/browser has what the page makes of it."""

import base64
import hashlib
import random
import re
import statistics

import pytest

import report_data
from conftest import ROOT
from runs import PROGRAM, sampled, scaled, write_runs
from source_lines import SOURCE, perf_text
from terminal import on_terminal

WORDS = ROOT / "examples/words-runs"
HOSTILE = "</script><img src=x onerror=alert(1)><!--{{data}}"


@pytest.fixture
def report(scorch):
    return lambda *args, **options: report_data.read(scorch("report", *args, **options).stdout)


@pytest.fixture
def profile(report):
    return lambda *args, **options: report(*args, **options)["profiles"][0]


@pytest.fixture
def recording(fixtures):
    return fixtures / "perf-script/dwarf-srcline.txt.gz"


@pytest.mark.parametrize("name", ["scorch/v1-perf.scorch", "austin/full.mojo.gz"])
def test_every_spelling_is_that_of_fold(scorch, profile, fixtures, name):
    data = profile(fixtures / name)
    for by in ("function", "line", "file", "module"):
        for names in ("short", "full"):
            expected = scorch("fold", fixtures / name, "--by", by, "--names", names).stacks
            assert report_data.folded(data, by=by, names=names) == expected, (by, names)


def test_every_metric_is_kept_and_one_is_chosen(scorch, profile, fixtures):
    path = fixtures / "pprof/allocs.pb.gz"
    data = profile(path, "--metric", "alloc_objects")
    assert data["metrics"][data["defaultMetric"]]["name"] == "alloc_objects"
    for metric in ("alloc_objects", "alloc_space"):
        assert report_data.folded(data, metric) == scorch("fold", path, "--metric", metric).stacks


def test_fractions_negatives_and_large_values(profile):
    for stacks in ({"a;b": 0.25, "a": -1.5}, {"a": 2**62 + 1, "b": -3}):
        text = "".join(f"{stack} {value}\n" for stack, value in stacks.items())
        assert report_data.folded(profile(stdin=text)) == stacks


@pytest.mark.parametrize(
    "words",
    ["--focus ^[^_] --hide ^[a-m]", "--time 10ms:0.04s", "--root tid,comm --fold-recursion"],
)
def test_filters_apply_before_writing(scorch, report, recording, words):
    data = report(recording, *words.split())
    expected = scorch("fold", recording, *words.split()).stacks
    assert expected != scorch("fold", recording).stacks
    assert report_data.folded(data["profiles"][0]) == expected
    assert data["filters"][0] in ("--focus ^[^_]", "--time 0.01s:0.04s", "--fold-recursion")


def test_times_count_from_each_input_s_start(scorch, profile):
    data = profile(WORDS / "base")
    times = data["samples"]["timeNs"]
    assert times == sorted(times)
    within = report_data.folded(data, keeps=lambda row: 50e6 <= times[row] < 200e6)
    assert within == scorch("fold", WORDS / "base", "--time", "50ms:200ms").stacks
    last = data["inputs"][-1]
    own = report_data.folded(data, keeps=lambda row: report_data.label(data, "input", row) == last)
    assert own == scorch("fold", last).stacks


def test_too_many_events_are_summed_into_buckets(scorch, write):
    rng = random.Random(1)
    events = (
        f"app 1 {1 + i / 1e3:.6f}: 1 cycles:\n\t1 f{rng.randrange(3)} (/a)\n\n" for i in range(3000)
    )
    path = write("perf.txt", "".join(events))
    assert (
        report_data.read(scorch("report", path).stdout)["profiles"][0]["samples"]["count"] == 3000
    )

    result = scorch("report", path, "--max-events", 1000)
    assert "buckets of 10.0 ms" in result.stderr
    data = report_data.read(result.stdout)["profiles"][0]
    samples = data["samples"]
    assert (samples["bucketNs"], samples["eventCount"]) == (10e6, 3000) and samples["count"] <= 1000
    within = report_data.folded(data, keeps=lambda row: 0.5e9 <= samples["timeNs"][row] < 2e9)
    assert within == scorch("fold", path, "--time", "0.5s:2s").stacks
    assert "buckets of 20.0 ms" in scorch("report", path, "--max-events", 1).stderr


def test_source_is_that_of_hot_functions_in_code_files(scorch, profile, write):
    hot, cold = (1, ("walk", 9)), (1, ("leaf", 3), ("walk", 8))
    text = perf_text(*[hot] * 1000, cold, path=write("app.c", SOURCE))
    text += perf_text(*[(1, ("thief", 1))] * 100, path=write("id_key", "secret\n"))
    result = scorch("report", stdin=text)
    assert re.search(r"source code from \S*/app.c;", result.stderr)
    data = report_data.read(result.stdout)["profiles"][0]
    (source,) = data["sources"]
    assert data["names"][source["function"]] == "walk"
    assert {"number": 9, "text": "    sum += walk(depth - 1);"} in source["lines"]
    assert all(line["number"] > 3 for line in source["lines"])
    assert profile("--no-source", stdin=text)["sources"] == []


def test_the_page_holds_no_text_of_the_profile_and_may_load_nothing(scorch, write):
    page = scorch("report", write("<b>.folded", f"{HOSTILE} 1\n")).stdout
    assert b"onerror=alert" not in page and b"<b>.folded" not in page
    assert HOSTILE in report_data.read(page)["profiles"][0]["names"]
    script = re.search(rb"<script>(.*)</script>", page, re.DOTALL)[1]
    digest = base64.b64encode(hashlib.sha256(script).digest())
    assert b"default-src 'none'; script-src 'sha256-" + digest + b"';" in page
    for package in (b"preact", b"uplot"):
        assert re.search(package + rb" [\d.]+\s+(The )?MIT License", script)


@pytest.mark.parametrize("options", [(), ("--normalize",), ("--method", "hotelling")])
def test_a_comparison_is_that_of_compare(scorch, report, tmp_path, options):
    rng = random.Random(2)
    program = dict(list(PROGRAM.items())[3:8])
    base = write_runs(tmp_path / "base", [sampled(program, rng) for _ in range(8)])
    new = write_runs(tmp_path / "new", [sampled(scaled(program, parse7=2), rng) for _ in range(8)])
    words = (base, "--vs", new, "--interleaved", *options)
    data = report(*words)
    comparison = data["comparison"]
    assert data["title"] == "base/ vs new/"
    verdict = scorch.json("compare", *words)
    assert comparison["verdict"] == verdict and verdict["changes"]
    for cause, change in zip(comparison["causes"], verdict["changes"], strict=True):
        for side, runs in cause["runs"].items():
            assert len(runs) == 8 and statistics.mean(runs) == pytest.approx(change[side])
    assert sum(comparison["new"]) == pytest.approx(verdict["total"]["new"])
    first = comparison["stacks"]["name"][comparison["change"].index(1)]
    assert comparison["names"][first] == "parse7"


def test_compare_writes_a_report_and_still_gives_its_verdict(scorch, tmp_path):
    words = ("compare", WORDS / "base", "--vs", WORDS / "new")
    result = scorch(*words, "--json", "--fail-above", 5, "-o", "x.html", status=1)
    data = report_data.read((tmp_path / "x.html").read_bytes())
    verdict = result.json
    assert data["comparison"]["verdict"] == verdict
    assert verdict.pop("gate")["result"] == "fail" and verdict == scorch(*words, "--json").json
    assert report_data.folded(data["profiles"][1]) == scorch("fold", WORDS / "new").stacks


def test_no_change_is_given_as_a_share_of_nothing(report):
    comparison = report(WORDS / "base", "--vs", WORDS / "new", "--time", "520ms:")["comparison"]
    verdict = comparison["verdict"]
    assert verdict["total"]["base"] == 0 < verdict["total"]["new"]
    assert [row["key"] for row in comparison["totals"]] == ["wall", "cpu", "peak_memory"]
    assert comparison["causes"] == verdict["moved"] == []


def test_one_side_can_come_from_a_pipe(report, write):
    comparison = report("-", "--vs", write("new.folded", "a 30\n"), stdin="a 10\n")["comparison"]
    assert comparison["causes"][0]["runs"] == {"base": [10], "new": [30]}


def test_a_command_is_recorded_first_and_ab_reports(become):
    user = become("ordinary")
    page = user.scorch("report", "--wall", "--", "sh", "-c", "echo said; sleep 0.05")
    data = report_data.read(page.stdout)
    assert "said" in page.stderr and "sleep 0.05" in data["title"]
    assert 1 in data["profiles"][0]["samples"]["isWaiting"]

    verdict = user.scorch.json("ab", "--warmup", 0, "--runs", 3, "-o", "x.html", "true", "sleep 0")
    data = report_data.read((user.folder / "x.html").read_bytes())
    assert (data["title"], data["comparison"]["verdict"]) == ("true vs sleep 0", verdict)


def test_system_metrics_are_those_of_system(scorch, report, fixtures):
    path = fixtures / "scorch/v1-system.scorch"
    system, expected = report(path)["system"], scorch.json("system", "--show-zero", path)
    (only,) = system["rounds"]
    (run,) = only["runs"]
    assert run["slots"]["endNs"] == expected["times_ns"]
    found = {}
    for measure in only["measures"]:
        for instance in measure["instances"]:
            (series,) = instance["series"]
            values = [None] * len(expected["times_ns"])
            for point in range(series["first"], series["first"] + series["count"]):
                slot, mean = run["points"]["slot"][point], run["points"]["mean"][point]
                values[slot:] = [mean if mean == mean else None] * (len(values) - slot)
            found[measure["collector"], measure["name"], instance["name"]] = pytest.approx(values)
    keyed = {(s["collector"], s["name"], s["instance"]): s["values"] for s in expected["series"]}
    assert keyed == found
    assert [f["rule"] for f in system["findings"]] == [f["rule"] for f in expected["findings"]]
    assert run["costs"] == expected["recorder"]
    assert "swappiness" not in str(system)


def test_a_terminal_gets_a_note_and_the_page_a_file(scorch, write, tmp_path):
    assert "wrote report.html" in on_terminal(scorch, "report", write("x.folded", "a 1\n"))
    assert report_data.read((tmp_path / "report.html").read_bytes())["title"] == "x.folded"


@pytest.mark.parametrize(
    "words, message",
    [
        ("--focus absent", "no samples are left"),
        ("--metric absent", "no metric is called 'absent'"),
        ("--by address", "merges by function, line, file or module"),
        ("--reverse", "the page has that view itself"),
        ("--wall", "need a command"),
        ("--vs x.folded -- true", "scorch ab"),
    ],
)
def test_mistakes(scorch, write, words, message):
    assert message in scorch.error("report", write("x.folded", "a 1\n"), *words.split())
