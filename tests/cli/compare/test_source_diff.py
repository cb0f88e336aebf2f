"""Both sides' source with the cost of each line: `annotate --vs`, and the same in a report."""

import re

import pytest

import native
import pprof_peers
import report_data
from source_lines import perf_text

OLD = """int mix(int seed)
{
    int hash = seed;
    hash *= 31;
    return hash;
}
"""
NEW = """// A comment moves every line.

int mix(int seed)
{
    int hash = seed;
    hash %= 7; /* \x1b[31m */
      hash *= 31;
    return hash;
}
"""
NOISE = (0, 20, -20, 0, 0, 0)
PERIOD = 20


def sampled(costs, path):
    return "".join(
        perf_text((PERIOD, *frames), path=path) * (cost // PERIOD) for cost, *frames in costs
    )


@pytest.fixture
def sides(write):
    """Writes six runs a side. Each side is its source's path and text, and its samples by run."""

    def write_sides(*described):
        for folder, (path, text, samples_of) in zip(("base", "new"), described):
            source = write(path, text)
            for run, noise in enumerate(NOISE):
                samples = [(weight + noise, *frames) for weight, *frames in samples_of(run)]
                steady = sampled([(5000 - noise, ("steady", 1))], "/nowhere/other.c")
                write(f"{folder}/{run}.txt", sampled(samples, source) + steady)
        return ["--interleaved", "base", "--vs", "new"]

    return write_sides


@pytest.fixture
def checkouts(sides):
    """The cause is a clone, and one run of it stalled."""

    def after(run):
        return [(9000 if run else 90_000, ("mix.constprop.0", 6)), (1000, ("mix.constprop.0", 7))]

    return sides(("a/mix.c", OLD, lambda run: [(1000, ("mix", 4))]), ("b/mix.c", NEW, after))


def rows_of(function):
    """Each is the mark, and the numbers of its lines."""
    return [
        (row["changed"], *(row[side] and row[side]["line"] for side in ("base", "new")))
        for row in function["lines"]
    ]


def changed_texts(function, side):
    return [row[side]["text"].strip() for row in function["lines"] if row["changed"] and row[side]]


def sum_of(function, side, cost="self"):
    return sum(row[side][cost] for row in function["lines"] if row[side])


def test_lines_are_matched_and_marked(scorch, checkouts):
    (mix,) = scorch.json("annotate", "mix", *checkouts)["functions"]
    assert (mix["name"], mix["source"]) == ("mix", "changed")
    assert mix["base"]["file"].endswith("a/mix.c") and mix["new"]["file"].endswith("b/mix.c")
    assert rows_of(mix) == [
        (False, 1, 3),
        (False, 2, 4),
        (False, 3, 5),
        (True, None, 6),
        (True, 4, 7),  # only indented
        (False, 5, 8),
        (False, 6, 9),
    ]
    costs = [row["new"]["total"] for row in mix["lines"][3:5]]
    assert sum(costs) == pytest.approx(10_000, rel=0.02) and costs[0] > 8 * costs[1]


def test_a_terminal_gets_a_unified_diff(scorch, checkouts):
    text = scorch("annotate", "mix", *checkouts).text
    assert re.match(r"mix in \S+/a/mix\.c → \S+/b/mix\.c\nself [\d,]+ → [\d,]+ \(\+\d+%\)", text)
    assert re.search(r"\n *[\d,]+ +4 +- +hash \*= 31;\n.* 6 +\+ +hash %= 7; /\* \\x1b\[31m", text)
    assert re.search(r"\n +5 +8 +return hash;\n", text) and "(6 base, 6 new)" in text


@pytest.mark.parametrize("options", [[], ["--normalize"]])
def test_lines_add_up_to_the_verdicts_means(scorch, checkouts, options):
    verdict = scorch.json("compare", *options, *checkouts)
    assert options or verdict["total"]["outliers"]["new"] == 1
    functions = scorch.json("annotate", ".", *options, *checkouts)["functions"]
    cause = verdict["changes"][0]
    (function,) = [own for own in functions if own["name"] == cause["name"]]
    for side in ("base", "new"):
        assert sum_of(function, side) == pytest.approx(cause[side], rel=1e-9)


@pytest.mark.parametrize("by", ["function", "line"])
def test_a_report_has_the_same_for_its_causes(scorch, checkouts, by):
    page = scorch("report", "--by", by, *checkouts).stdout
    comparison = report_data.read(page)["comparison"]
    (place,) = comparison["causes"][0]["sources"]
    (expected,) = scorch.json("annotate", "--by", by, "mix", *checkouts)["functions"]
    assert comparison["sources"][place] == expected and changed_texts(expected, "new")
    assert comparison["recordedNames"] == {"base": ["mix"], "new": ["mix.constprop.0"]}


def test_a_report_holds_no_text_that_must_stay_out(scorch, checkouts, tmp_path):
    def texts(*options):
        comparison = report_data.read(scorch("report", *options, *checkouts).stdout)["comparison"]
        rows = comparison["sources"][0]["lines"]
        return {side for row in rows for side in ("base", "new") if "text" in (row[side] or {})}

    assert texts() == {"base", "new"} and texts("--no-source") == set()
    (tmp_path / "a/mix.c").chmod(0o600)
    assert texts() == {"new"}


def test_a_side_without_text_marks_nothing(scorch, checkouts, tmp_path):
    (tmp_path / "a/mix.c").unlink()
    result = scorch("annotate", "--json", "mix", *checkouts)
    (mix,) = result.json["functions"]
    assert mix["source"] == "unknown" and not any(row["changed"] for row in mix["lines"])
    assert sum_of(mix, "base") == pytest.approx(1000, rel=0.01)
    assert re.search(r"can't find \S+/a/mix\.c", result.stderr)


def test_one_file_without_a_digest_may_have_changed(scorch, sides):
    def side(weight):
        return "mix.c", OLD, lambda run: [(weight, ("mix", 4))]

    (mix,) = scorch.json("annotate", "mix", *sides(side(100), side(900)))["functions"]
    assert mix["source"] == "unknown" and rows_of(mix) == [(False, n, n) for n in range(1, 7)]


def test_lines_that_only_one_side_sampled_are_no_change(scorch, sides):
    text = "int mix(void)\n{\n" + "".join(f"    step({n});\n" for n in range(200)) + "}\n"
    base = "a/mix.c", text, lambda run: [(100, ("mix", 10)), (100, ("mix", 90))]
    new = "b/mix.c", text.replace("(48)", "(0)"), lambda run: [(900, ("mix", n)) for n in (10, 190)]
    (mix,) = scorch.json("annotate", "mix", *sides(base, new))["functions"]
    assert (changed_texts(mix, "base"), changed_texts(mix, "new")) == (["step(48);"], ["step(0);"])
    assert any(row["after_gap"] for row in mix["lines"]) and len(mix["lines"]) < 40
    assert sum_of(mix, "new") == pytest.approx(1800, rel=0.01)


def test_a_renamed_function_stands_beside_its_former_self(scorch, sides):
    base = "a/mix.c", OLD, lambda run: [(4000, ("mix", 4))]
    new = "b/mix.c", OLD.replace("mix", "stir"), lambda run: [(4000, ("stir", 4))]
    (function,) = scorch.json("annotate", "^mix$", *sides(base, new))["functions"]
    assert (function["base"]["name"], function["name"]) == ("mix", "stir")
    assert changed_texts(function, "new") == ["int stir(int seed)"]


@pytest.mark.parametrize("path", ["{}/mix.c", "{}.c"])
def test_a_function_too_quick_to_be_sampled_is_still_found(scorch, write, path):
    def profile(side, text, name, start, line):
        source = write(path.format(side), text + "\nint main(void) { return mix(1); }\n")
        encoded = pprof_peers.encode(
            "sample_type { type: 'samples' unit: 'count' } sample { location_id: 1 value: 7 } "
            f"location {{ id: 1 line {{ function_id: 1 line: {line} }} }} "
            f"function {{ id: 1 name: '{name}' filename: '{source}' start_line: {start} }}"
        )
        return write(f"{side}.pprof", encoded)

    base, new = profile("a", OLD, "main", 8, 8), profile("b", NEW, "mix", 3, 6)
    (mix,) = scorch.json("annotate", "mix", base, "--vs", new)["functions"]
    assert (mix["base"]["total"], mix["new"]["total"]) == (0, 7)
    assert rows_of(mix)[2:] == [
        (False, 3, 5),
        (True, None, 6),
        (True, 4, 7),
        (False, 5, 8),
        (False, 6, 9),
    ]


def test_a_metric_that_the_later_samples_lack(scorch, write):
    source = write("mix.c", OLD)
    others = perf_text(*((1, (f"other{n}", 3)) for n in range(50)), path="/nowhere/other.c")
    text = perf_text((7, ("mix", 4)), path=source) + others.replace("cycles", "faults")
    run = write("run.txt", text)
    (mix,) = scorch.json("annotate", ".", "--metric", "cycles", run, "--vs", run)["functions"]
    assert sum_of(mix, "base") == sum_of(mix, "new") == 7


def test_mistakes_are_named(scorch, checkouts, write):
    def error(*args):
        return scorch("annotate", *args, status=2).stderr

    folded = write("a.folded", "main;mix 3\n")
    assert "no function matches 'absent'" in error("absent", *checkouts)
    assert "no line numbers for 'mix'" in error("mix", folded, "--vs", folded)
    assert "add --vs" in error("mix", "--normalize", "base")
    assert "new side is missing" in error("mix", "base", "--vs")


C_PROGRAM = """static __attribute__((noinline)) unsigned churn(unsigned rounds, unsigned mask)
{
    volatile unsigned hash = 1;
    for (unsigned i = 0; i < rounds; i++)
        hash = hash * 31 + (i & mask);
%s    return hash;
}

int main(int argc, char **argv)
{
    return churn(8000000 + argc, 255) == 1;
}
"""
C_EXTRA = "    for (unsigned i = 0; i < 10 * rounds; i++) hash ^= i;\n"

PYTHON_PROGRAM = """def churn(rounds):
    total = 0
    for i in range(rounds): total += i
%s

churn(300_000)
"""
PYTHON_EXTRA = "    for i in range(10 * rounds): total ^= i\n"


@pytest.mark.recording
@pytest.mark.parametrize(
    "name, program, extra",
    [
        ("work.c", C_PROGRAM, C_EXTRA),
        pytest.param("work.py", PYTHON_PROGRAM, PYTHON_EXTRA, marks=pytest.mark.slow),
    ],
    ids=["c", "python"],
)
def test_each_recording_brings_its_own_text_of_one_path(become, name, program, extra):
    user = become("ordinary")
    source = user.folder / name
    command = ["./work"] if name.endswith(".c") else ["/usr/bin/python3", name]
    for side, text in (("base", program % ""), ("new", "\n\n" + program % extra)):
        source.write_text(text)
        source.chmod(0o644)
        if name.endswith(".c"):
            native.run("cc", "-O2", "-g", "-o", user.folder / "work", source)
        user.record("-o", f"{side}.scorch", "--", *command)
    source.unlink()

    result = user.scorch.json("annotate", "^churn$", "base.scorch", "--vs", "new.scorch")
    (churn,) = result["functions"]
    assert (changed_texts(churn, "base"), changed_texts(churn, "new")) == ([], [extra.strip()])
    assert rows_of(churn)[0] == (False, 1, 3)
    hottest = max(churn["lines"], key=lambda row: row["new"]["total"] if row["new"] else 0)
    assert hottest["changed"]
