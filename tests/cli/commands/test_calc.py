"""`scorch calc`. The laws of the algebra are in tests/unit/test_algebra.c."""

import pytest

from runs import write_runs


@pytest.fixture
def names(write, tmp_path):
    write("a.folded", "main;x 10\nmain;y 4\nmain;z 2\n")
    write("b.folded", "main;x 4\nmain;y 4\nmain;w 8\n")
    write_runs(tmp_path / "runs", [{"x": 1}, {"x": 2, "y": 3}])
    return "A=a.folded", "B=b.folded", "R=runs"


@pytest.mark.parametrize(
    "expression, expected",
    [
        ("A + B", {"main;w": 8, "main;x": 14, "main;y": 8, "main;z": 2}),
        ("B - A", {"main;w": 8, "main;x": -6, "main;z": -2}),
        ("pos(B - A)", {"main;w": 8}),
        ("neg(B-A)", {"main;x": 6, "main;z": 2}),
        ("A - A + B", {"main;w": 8, "main;x": 4, "main;y": 4}),
        ("A / 3 * 3 - A + sum(R)", {"x": 3, "y": 3}),
        ("A - 2 * -B / 4 - A", {"main;w": 4, "main;x": 2, "main;y": 2}),
        ("(B + B) * 1e-1", {"main;w": 1.6, "main;x": 0.8, "main;y": 0.8}),
        ("B / norm(B)", {"main;w": 0.5, "main;x": 0.25, "main;y": 0.25}),
        ("sum(R)", {"x": 3, "y": 3}),
        ("mean( R )", {"x": 1.5, "y": 1.5}),
    ],
)
def test_profiles(scorch, names, expression, expected):
    assert scorch("calc", expression, *names).stacks == expected


@pytest.mark.parametrize(
    "expression, expected",
    [
        ("norm(B - A)", "16"),
        ("distance(A, B)", "16"),
        ("similarity(A, B)", "0.5"),
        ("similarity(A - A, B - B)", "1"),
        ("1 + 2 * 3 - 8 / 4 / 2", "6"),
    ],
)
def test_numbers(scorch, names, expression, expected):
    assert scorch("calc", expression, *names).lines == [expected]


def test_an_expression_may_start_with_a_minus(scorch, names):
    assert scorch("calc", "-A + A - B", *names).stacks["main;w"] == -8


def test_whole_numbers_stay_exact(scorch, write):
    write("big", "a;b 9007199254740993\n")
    assert scorch("calc", "3 * A - A", "A=big", "--format=folded").lines == [
        "a;b 18014398509481986"
    ]
    assert scorch("calc", "norm(A)", "A=big", "--format=folded").lines == ["9007199254740993"]


@pytest.mark.parametrize(
    "words", [["R=runs/*.folded"], ["R=runs/0.folded", "runs/1.folded"], ["R=runs/0*", "R=runs/1*"]]
)
def test_ways_to_name_several_runs(scorch, names, words):
    assert scorch("calc", "norm(mean(R))", *words).lines == ["3"]


def test_standard_input_and_view_options(scorch):
    result = scorch("calc", "2 * A", "A=-", "--hide", "b", stdin="a;b 1\na 2\n")
    assert result.stacks == {"a": 6}


@pytest.mark.parametrize(
    "expression, column, message",
    [
        ("A + C", 5, "'C' names no files"),
        ("A - R", 5, "write sum(R) or mean(R)"),
        ("mean(R - A)", 6, "is 2 runs"),
        ("A +", 4, "the expression ends"),
        ("(A + B", 7, "expected ')'"),
        ("A B", 3, "not 'B'"),
        ("A + é", 5, "not 'é'"),
        ("A * B", 3, "multiplied by a number"),
        ("A + 1", 3, "a profile and a number"),
        ("1 / A", 3, "divide by a profile"),
        ("A / norm(B - B)", 3, "division by zero"),
        ("A * 1e300 * 1e300", 11, "too large"),
        ("2x * A", 1, "not a number"),
        ("average(R)", 1, "no function 'average'"),
        ("norm(3)", 6, "takes a profile"),
        ("distance(A)", 11, "a second profile"),
        ("(" * 5000, 101, "parentheses"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_pointed_at(scorch, names, expression, column, message):
    error, shown, caret = scorch.error("calc", expression, *names).splitlines()
    assert f"column {column}: " in error and message in error
    assert shown.strip() == expression
    assert caret.index("^") == shown.index(expression) + column - 1


@pytest.mark.parametrize(
    "words, message",
    [
        ([], "no expression"),
        (["A", "a.folded"], "needs a name"),
        (["A", "A="], "names no file"),
        (["A", "A=*.absent"], "*.absent: no file matches"),
        (["A", "A=absent"], "absent"),
        (["A", "A=a.folded", "-o", "out.svg"], "scorch flame"),
        (["norm(A)", "A=a.folded", "-o", "out.pprof"], "the result is a number"),
    ],
)
def test_usage_errors(scorch, names, words, message):
    assert message in scorch.error("calc", *words)


def test_mixed_units_name_the_file(scorch, names, fixtures):
    recording = fixtures / "perf-script/default.txt.gz"
    assert "default.txt.gz" in scorch.error("calc", "A + T", "A=a.folded", f"T={recording}")


@pytest.mark.parametrize(
    "name, expected", [("out.scorch", "scorch"), ("out.pb.gz", "pprof"), ("out.txt", "folded")]
)
def test_a_profile_goes_to_any_format(scorch, names, name, expected):
    scorch("calc", "B - A", *names, "-o", name)
    assert scorch.json("info", name)["format"] == expected
    assert scorch("fold", name).stacks == {"main;w": 8, "main;x": -6, "main;z": -2}


def test_fractions_and_units_survive(scorch, fixtures):
    recording = fixtures / "perf-script/default.txt.gz"
    scorch("calc", "T / 7", f"T={recording}", "-o", "out.scorch")
    assert scorch.json("top", "out.scorch")["unit"] == "nanoseconds"
    assert scorch("calc", "7 * S - T", "S=out.scorch", f"T={recording}").lines == []
