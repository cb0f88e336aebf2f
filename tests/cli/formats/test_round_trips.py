"""A conversion keeps names and shares, or refuses: every reader's example to every writer."""

import csv
import io
import json
import random
from collections import Counter

import pytest
from test_every_reader import each_example

from tables import written_formats

# Each is a name that some reader would tidy, split or look up if it took it for a symbol.
NAMES = [
    *("f(int)", "f(double)", "f", "Cart.(anonymous function)", "<module> (/srv/app.py)"),
    *("<lambda>", "a->b", "Lshop/Cart::add", "say 'hi'", '"quoted"', "0x1234", "_ZN1a1bEv"),
    *("(root)", "[unknown]", "x_[k]", "prix€😀", "a,b", "main.(*T).f", "g() const"),
]
AMOUNTS = {
    "whole": lambda rng: rng.randrange(1, 1000),
    "huge": lambda rng: rng.randrange(2**57),
    "tenths": lambda rng: rng.randrange(1, 10) / 10,
    "thirds": lambda rng: rng.randrange(1, 10) / 3,
    "tiny": lambda rng: rng.uniform(1, 9) * 1e-9,
    "signed": lambda rng: rng.choice([-1, 1]) * rng.uniform(1, 9),
    "absurd": lambda rng: rng.uniform(1, 9) * 1e200,
}
BOUNDED = ["pprof", "pprof-breakdown", "folded"]
REFUSALS = {"signed": {"speedscope": "negative"}, "absurd": dict.fromkeys(BOUNDED, "too large")}


def stacks_of_rows(rows, metric):
    stacks = Counter()
    for row in rows:
        column = next(key for key in (metric, metric + "_ns", metric + "_bytes") if key in row)
        stack = row["stack"]
        if isinstance(stack, list):
            stack = ";".join(name.replace(";", ":") for name in stack)
        stacks[stack.removeprefix("'")] += float(row[column])
    return {stack: value for stack, value in stacks.items() if value}


def read_back(scorch, to, content, metric):
    if to == "csv":
        return stacks_of_rows(csv.DictReader(io.StringIO(content.decode())), metric)
    if to == "jsonl":
        return stacks_of_rows(map(json.loads, content.splitlines()), metric)
    return scorch("fold", "--root", "none", stdin=content).stacks


def check_every_writer(scorch, content, refusals):
    expected = scorch("fold", "--root", "none", stdin=content).stacks
    metric = scorch.json("info", stdin=content)["default_metric"]
    assert expected
    for to in written_formats(scorch):
        words = ["convert", "--root", "none", "--to", to]
        if to in refusals:
            assert refusals[to] in scorch.error(*words, stdin=content)
        else:
            found = read_back(scorch, to, scorch(*words, stdin=content).stdout, metric)
            assert found == pytest.approx(expected, rel=1e-4, abs=0), to


@each_example
def test_every_reader_to_every_writer(scorch, name, content, total):
    check_every_writer(scorch, content, {})


@pytest.mark.parametrize("kind", AMOUNTS)
def test_awkward_names_and_values(scorch, kind):
    rng = random.Random(kind)
    samples = [rng.choices(range(len(NAMES)), k=rng.randint(1, 4)) for _ in range(40)]
    weights = [AMOUNTS[kind](rng) for _ in samples]
    thread = {"type": "sampled", "unit": "none", "samples": samples, "weights": weights}
    content = {"shared": {"frames": [{"name": name} for name in NAMES]}, "profiles": [thread]}
    check_every_writer(scorch, json.dumps(content), REFUSALS.get(kind, {}))


def test_awkward_names_with_modules_and_files(scorch):
    events = [
        {"ph": "X", "name": name, "cat": "lib", "ts": 99 * i, "dur": 1 + i, "args": {"url": "a.py"}}
        for i, name in enumerate([*NAMES, "<module>"])
    ]
    check_every_writer(scorch, json.dumps(events), {})


def test_awkward_names_as_symbols_of_java(scorch):
    # As a symbol, a name with " (" is cut to end in a space, which folded text takes for padding.
    names = [*(name for name in NAMES if " (" not in name), "Lshop/Cart;::add->Lshop/Item;::price"]
    text = "".join(
        f"java 7 1.{i:06}: {i + 1} cycles:\n\t1000 {name} (/tmp/perf-7.map)\n\t9 main (/app)\n\n"
        for i, name in enumerate(names)
    )
    check_every_writer(scorch, text, {})


@pytest.mark.parametrize("factor", ["0.0000000001", "2000000000"])
def test_times_that_no_reader_holds_as_nanoseconds(scorch, fixtures, factor):
    words = ["calc", f"A * {factor}", f"A={fixtures / 'pprof/cpu.pb.gz'}"]
    content = scorch(*words, "--to", "scorch").stdout
    check_every_writer(scorch, content, {})


@pytest.mark.parametrize("to", ["speedscope", "firefox"])
def test_a_file_without_samples_is_not_written(scorch, to):
    assert "every value of samples is zero" in scorch.error("convert", "--to", to, stdin="a 0\n")


def test_values_too_far_apart_for_pprof_are_refused(scorch):
    text = "a 10000000000000\nb 13.333333\n"
    assert "no unit is fine enough" in scorch.error("convert", "--to", "pprof", stdin=text)
