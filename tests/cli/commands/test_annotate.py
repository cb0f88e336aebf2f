"""scorch annotate, on perf text with source lines and on a real binary."""

import os
import re

import pytest

import native
from perf_file import CALLCHAIN, USUAL, PerfFile
from source_lines import SOURCE, perf_text

PROFILE = perf_text(
    (5, ("leaf", 3), ("walk", 8), ("walk", 9), ("walk", 9)),
    (2, ("walk", 9), ("walk", 9)),
    (1, ("walk", 10)),
)


@pytest.fixture
def moved(write):
    write("checkout/src/app.c", SOURCE)
    return ["--source-map", "/build=checkout"]


def test_recursion_counts_once(scorch, moved):
    result = scorch.json("annotate", "^walk$", *moved, stdin=PROFILE)
    (walk,) = result["functions"]
    assert (result["total"], walk["self"], walk["total"]) == (8, 3, 8)
    assert walk["lines"] == [
        {"line": 8, "self": 0, "total": 5, "text": "    int sum = leaf();"},
        {"line": 9, "self": 2, "total": 7, "text": "    sum += walk(depth - 1);"},
        {"line": 10, "self": 1, "total": 1, "text": "    return sum;"},
    ]


def test_listing_is_heaviest_first_and_harmless(scorch, moved):
    text = scorch("annotate", "walk|leaf", *moved, stdin=PROFILE).text
    assert text.startswith("walk in /build/src/app.c: self 3 (37.5%), total 8 (100.0%)\n")
    assert re.search(r"\n +2 +7 +9      sum \+= walk", text)
    assert re.search(r"\n +5 +5 +3          return 1; /\* \\x1b\[31m", text)
    assert "1 more function" in scorch("annotate", "-n1", ".", *moved, stdin=PROFILE).text


def test_filters_apply_and_inputs_are_summed(scorch, write):
    path = write("perf.txt", PROFILE)
    (walk,) = scorch.json("annotate", "walk", "--ignore", "leaf", path, path)["functions"]
    assert [(row["line"], row["total"]) for row in walk["lines"]] == [(9, 4), (10, 2)]


@pytest.mark.parametrize("options", [[], ["--source-map", "/bui=checkout"]])
def test_costs_are_shown_without_the_source(scorch, moved, options):
    result = scorch("annotate", "walk", *options, stdin=PROFILE)
    assert re.search(r"\n +2 +7 +9\s*\n", result.text)
    assert "can't find /build/src/app.c" in result.stderr and "--source-map" in result.stderr


def test_relative_paths_and_a_changed_file(scorch, moved):
    words = ["annotate", "walk", "--source-map", "=checkout/src"]
    assert "sum += walk" in scorch(*words, stdin=perf_text((1, ("walk", 9)), path="app.c")).text
    for line in (3, 5, 99):  # above the function, empty, and past the end
        result = scorch(
            *words, stdin=perf_text((1, ("walk", 9)), (1, ("walk", line)), path="app.c")
        )
        assert "sum += walk" not in result.text and "has changed" in result.stderr


def test_a_source_that_is_only_newer_than_the_profile_is_shown(scorch, moved, write):
    path = write("perf.txt", PROFILE)
    os.utime(path, (0, 0))
    result = scorch("annotate", "walk", *moved, path)
    assert "sum += walk" in result.text and result.stderr == ""


@pytest.mark.parametrize(
    "order, names", [("value", "cab"), ("name", "abc"), ("line", "bca"), ("time", "bac")]
)
def test_the_options_that_other_commands_take(scorch, order, names):
    text = perf_text((1, ("b", 1)), (2, ("a", 3)), (3, ("c", 2)))
    options = f"--sort {order} --root none --by line --names full --merge-threads".split()
    functions = scorch.json("annotate", ".", *options, stdin=text)["functions"]
    assert [function["name"] for function in functions] == list(names)


def test_errors_say_what_to_do(scorch):
    assert "top --by module" in scorch.error("annotate", "walk", "--by", "module", stdin=PROFILE)
    assert "which functions" in scorch.error("annotate")
    assert "no function matches 'run'" in scorch.error("annotate", "run", stdin=PROFILE)
    assert "no line numbers" in scorch.error("annotate", "b", stdin="a;b 1\n")
    assert "OLD=NEW" in scorch.error("annotate", "b", "--source-map", "x")


def test_a_binarys_function_is_shown_whole(scorch, tmp_path):
    recording = PerfFile(USUAL & ~CALLCHAIN)
    start, size = recording.map_program(native.build(tmp_path / "x", "known.c"))["holds_inlined"]
    for address in range(start, start + size):
        recording.sample(address)
    header, _, *rows = scorch("annotate", "^outer$", stdin=recording.file_form()).lines
    assert header.startswith(f"outer in {native.PROGRAMS / 'known.c'}: self 0 ")
    assert [row.split("  ")[-1] for row in rows] == [
        "INLINE void outer(void)",
        "{",
        "inner();",
        "}",
    ]
    assert [len(re.findall(r"\d+ ns", row)) for row in rows] == [0, 0, 1, 0]


def test_a_member_whose_name_follows_its_class_on_a_later_line(scorch, write, tmp_path):
    text = """template <class A, class B> struct Pair { int sum(); };
template <class A, class B>
int Pair<A,
         B>::
sum()
{
    return sizeof(A) + sizeof(B);
}
int main() { return Pair<int, char>().sum(); }
"""
    binary = native.build(tmp_path / "x", str(write("x.cc", text)), "-O0")
    recording = PerfFile(USUAL & ~CALLCHAIN)
    start, size = recording.map_program(binary)["_ZN4PairIicE3sumEv"]
    recording.sample(start + size - 1)
    assert "return sizeof(A)" in scorch("annotate", "sum", stdin=recording.file_form()).text
