"""How `scorch compare` reports: words, Markdown, the picture, the gate and errors."""

import random
import re

import pytest

from runs import PROGRAM, boxes, sampled, scaled, write_runs


@pytest.fixture
def sides(tmp_path):
    def write(new, runs=5, base=PROGRAM):
        rng = random.Random(1)
        for name, side in (("base", base), ("new", new)):
            write_runs(tmp_path / name, [sampled(side, rng) for _ in range(runs)])
        return "base", "--vs", "new"

    return write


def test_opens_with_one_sentence_and_then_the_causes(scorch, sides):
    lines = scorch("compare", "--interleaved", *sides(scaled(PROGRAM, save7=3))).lines
    size, low, high = map(
        float, re.fullmatch(r"new is (.+)% slower \(95%: (.+)% to (.+)%\)", lines[0]).groups()
    )
    assert low < 100 * 298 / 2148 < high and low < size < high
    assert re.match(r"  1\. save7: \+1\d\.\d% of the total \(95%: \+.*% to \+.*%\)$", lines[3])
    assert lines[5].strip() == "via main > save > save7"
    assert "drift" not in "".join(lines)


@pytest.mark.parametrize("style", [[], ["--markdown"]])
def test_a_cause_in_the_kernel_shows_the_programs_function(scorch, sides, style):
    kernel = ";".join(["asm_exc_page_fault", *(f"kernel_function_{i}" for i in range(12))])
    base = {**PROGRAM, "main;put": 3000, f"main;put;{kernel}": 10}
    runs = sides({**base, f"main;put;{kernel}": 200}, base=base, runs=8)
    text = scorch("compare", *style, *runs).text.replace("`", "")
    assert "library or kernel code, reached from put" in text
    assert "main > put > asm_exc_page_fault > … > kernel_function_11" in text


def test_minor_causes_share_a_sentence(scorch, sides):
    new = {**scaled(PROGRAM, save7=10), "main;parse;check": 40, "main;render;log": 25}
    text = scorch("compare", "--interleaved", *sides(new, runs=8)).text
    assert "  1. save7" in text and "  2. " not in text
    assert re.search(r"\nSmaller: check \+[\d.]+%, log \+[\d.]+%\.\n", text)


def test_says_how_much_changed_in_no_function(scorch, sides):
    runs = sides({**PROGRAM, "main;[unsampled]": 1074}, runs=8)
    text = " ".join(scorch("compare", "--interleaved", *runs).text.split())
    assert re.search(r"place in no function changed by \+(4[89]|5[01])\.\d% of the total", text)
    assert "everything is slower" not in text


def test_warns_of_drift_unless_interleaved(scorch, sides):
    assert "--interleaved" in scorch("compare", *sides(scaled(PROGRAM, save7=3))).text


def test_says_what_could_have_been_missed(scorch, sides):
    text = " ".join(scorch("compare", *sides(PROGRAM)).text.split())
    assert text.startswith("no change found")
    assert re.search(r"change of up to \d\.\d% could have been missed", text)
    assert re.search(r"one function could have been missed if it is under \d\.\d%", text)


def test_says_when_everything_is_slower(scorch, sides):
    assert "everything is slower" in scorch("compare", *sides(scaled(PROGRAM, main=1.3))).text


def test_a_cause_that_one_of_few_runs_lacks_is_named_as_likely(scorch, tmp_path):
    rng = random.Random(1)
    places = ["main;keep"] * 5 + ["[unknown]"]
    write_runs(tmp_path / "base", [sampled(PROGRAM, rng) for _ in places])
    write_runs(tmp_path / "new", [sampled({**PROGRAM, place: 8000}, rng) for place in places])
    args = ("compare", "--interleaved", "--alpha", "0.005", "base", "--vs", "new")
    text = " ".join(scorch(*args).text.split())
    assert "Where it probably changed 1. keep: +3" in text and "everything is" not in text
    assert "seems to be in keep, but more runs are needed" in text


@pytest.mark.parametrize("style", [[], ["--markdown"]])
def test_long_names_that_look_alike_are_told_apart(scorch, sides, style):
    names = [f"sort<{'std::pair<int, long>, ' * 9}{last}>::run" for last in ("Less", "Greater")]
    base = {**PROGRAM, **{f"main;{name}": 100 for name in names}}
    new = {**base, f"main;{names[0]}": 900, f"main;{names[1]}": 500}
    lines = scorch("compare", *style, *sides(new, base=base)).lines
    first, second = (line for line in lines if re.match(r"  \d\. sort|\| `sort", line))
    assert "Less>::run" in first and "Greater>::run" in second and names[0] not in first


def test_one_run_a_side_lists_untested_differences(scorch, sides):
    sides(scaled(PROGRAM, save7=3), runs=1)
    lines = scorch("compare", "base/0.folded", "new/0.folded").lines
    assert lines[0].startswith("too few runs") and "needs 5 in all" in lines[0]
    assert "untested" in lines[2] and "save7" in lines[3]


def test_names_stay_text(scorch, sides):
    name = "a|b `c` <img>\x1b[2J\u202e"
    inputs = sides({**PROGRAM, f"main;{name}": 500})
    assert "a|b `c` <img>\\x1b[2J\\u202e: +" in scorch("compare", *inputs).text
    assert scorch.json("compare", *inputs)["changes"][0]["name"] == name
    markdown = scorch("compare", "--markdown", *inputs).lines
    assert markdown[0].startswith("### new is ")
    heading, _, row, *_ = (line for line in markdown if line.startswith("|"))
    assert row.startswith("| `` a\\|b `c` <img>\\x1b[2J\\u202e ``, its own code | +2")
    assert len(re.findall(r"(?<!\\)\|", row)) == heading.count("|")


def test_only_significant_changes_have_colour(scorch, sides, tmp_path):
    inputs = sides(scaled(PROGRAM, save7=3, parse=0.3))
    assert scorch("compare", *inputs, "-o", "out.svg").text.startswith("new is")
    drawn = {box.name: box for box in boxes((tmp_path / "out.svg").read_bytes())}
    coloured = {name: box.redness > 0 for name, box in drawn.items() if box.redness}
    assert coloured == {"save7": True, "parse": False, **{f"parse{i}": False for i in range(8)}}
    assert "significant: save7" in drawn["save7"].tooltip


@pytest.mark.parametrize(
    "factors, limit, status",
    [
        ({"save7": 3}, "5", 1),
        ({"save7": 3}, "20%", 0),
        ({"main": 1.3}, "20", 1),
        ({"save7": 0.2}, "0", 0),
        ({"save7": 3, "parse": 0.3}, "10", 0),  # the one is offset by the other
        ({}, "0", 0),
    ],
)
def test_gate(scorch, sides, factors, limit, status):
    inputs = sides(scaled(PROGRAM, **factors))
    assert scorch("compare", "--fail-above", limit, *inputs, status=status).text


def test_an_undecided_gate_says_so_and_fails_only_when_strict(scorch, tmp_path):
    for name, totals in (("A", [901, 1000, 1100]), ("B", [950, 1050, 1150])):
        write_runs(tmp_path / name, [{"main;f": total} for total in totals])
    args = ("compare", "--fail-above", "10", "A", "B")
    assert scorch(*args).lines[2].startswith("The gate is undecided: total samples changed by -")
    assert "**The gate is undecided:** total `samples`" in scorch(*args, "--markdown").text
    strict = scorch(*args, "--json", "--strict", status=2)
    assert strict.json["gate"]["result"] == "undecided" and "undecided" in strict.stderr
    passed = scorch.json(*args, "--strict", "--interleaved")
    assert passed["paired"] and passed["gate"]["result"] == "pass"


def test_a_stalled_run_is_left_out_in_the_open(scorch, tmp_path):
    rng = random.Random(2)
    base, new = ([sampled(scaled(PROGRAM, save7=f), rng) for _ in range(30)] for f in (1, 2))
    base[11]["main;parse;parse0"] += 20000
    write_runs(tmp_path / "A", base)
    write_runs(tmp_path / "B", new)
    verdict = scorch.json("compare", "--interleaved", "--fail-above", 3, "A", "B", status=1)
    assert verdict["total"]["outliers"] == {"base": 1, "new": 0}
    assert verdict["total"]["delta"] == pytest.approx(149, rel=0.2)
    assert [change["name"] for change in verdict["changes"]] == ["save7"]
    assert "Outliers that are left out: 1 base run in" in scorch("compare", "A", "B").text


def test_a_version_that_is_often_slow_is_not_called_unchanged(scorch, tmp_path):
    write_runs(tmp_path / "A", [{"main;f": 1000 + run} for run in range(9)])
    write_runs(tmp_path / "B", [{"main;f": 1000 if run % 3 else 3000} for run in range(9)])
    result = scorch("compare", "--interleaved", "--fail-above", 10, "A", "B")
    assert result.lines[0] == "no clear change, but 3 of 9 new runs were far slower than the rest"
    assert result.lines[2].startswith("The gate is undecided")


def test_a_cause_that_the_rest_offsets_is_no_slowdown(scorch, tmp_path):
    rest = [f"main;f{i}" for i in range(300)]
    for name, hot, other in (("A", 1000, 100), ("B", 1900, 97)):
        runs = [{"main;hot": hot + run, **dict.fromkeys(rest, other)} for run in range(6)]
        write_runs(tmp_path / name, runs)
    lines = scorch("compare", "--interleaved", "--fail-above", 1, "A", "B").lines
    assert lines[0].startswith("new is slower in hot") and lines[0].endswith("offsets that")
    assert lines[2].startswith("The gate passes")


def test_gate_needs_enough_runs(scorch, sides):
    result = scorch("compare", "--fail-above", "5", *sides(PROGRAM, runs=2), status=2)
    assert "too few runs" in result.stderr


@pytest.mark.threaded
def test_threads_change_nothing(scorch, sides):
    inputs = sides(scaled(PROGRAM, save7=1.5), runs=12)
    assert scorch.json("compare", "-j1", *inputs) == scorch.json("compare", "-j4", *inputs)


@pytest.mark.parametrize(
    "content, message",
    [("", "no samples"), ("main 0\n", "no samples"), ("main 5\nmain;a -1\n", "negative")],
)
def test_a_bad_run_is_named(scorch, sides, write, content, message):
    inputs = sides(PROGRAM)
    write("new/bad.folded", content)
    assert re.search(f"new/bad.folded: .*{message}", scorch.error("compare", *inputs))


def test_mixed_units_name_the_file(scorch, sides, fixtures):
    error = scorch.error("compare", *sides(PROGRAM), fixtures / "perf-script/default.txt.gz")
    assert "default.txt.gz" in error and "nanoseconds" in error


@pytest.mark.parametrize(
    "words, message",
    [
        ("base", "nothing to compare base with"),
        ("base --vs", "the new side is missing"),
        ("--vs new", "the base side is missing"),
        ("base new base", "two sides"),
        ("base --vs absent", "absent"),
        ("- --vs -", "only once"),
        ("base new --focus nothing", "base/0.folded: no samples are left"),
        ("base new --json --markdown", "choose one"),
        ("base new --alpha 1", "--alpha"),
        ("base new --fail-above much", "not a percentage"),
        ("base new --fail-above memory=5", "choose from wall, cpu, peak_memory, total"),
        ("base new --fail-above peak_memory=5", "not every run has recorded it"),
        ("base new --reverse", "--reverse"),
    ],
)
def test_usage_errors(scorch, sides, words, message):
    sides(PROGRAM, runs=3)
    assert message in scorch.error("compare", *words.split())


def test_a_bar_is_escaped_only_in_a_table(scorch, tmp_path):
    write_runs(tmp_path / "A", [{"a": 900, "operator|": 300}] * 5)
    write_runs(tmp_path / "B", [{"a": 600, "operator|": 600}] * 5)
    markdown = scorch("compare", "--markdown", "A", "B")
    assert markdown.lines[0] == "### new is slower in `operator|` and faster in `a`"
    assert "| `operator\\|`, its own code |" in markdown.text
    assert "These are shares" not in markdown.text
    assert "These are shares" in scorch("compare", "--normalize", "A", "B").text
