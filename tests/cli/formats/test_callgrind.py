"""callgrind's files: own costs are exact, and stacks are a fair estimate that says so."""

import random
import re
from collections import Counter

import pytest

import native

NOTICE = "are an estimate from the costs of calls"


@pytest.fixture
def written(fixtures):
    return fixtures / "callgrind/written.txt"


def graph(own, calls):
    """`own` by function, and `calls` as {(caller, callee): cost}."""
    lines = ["events: Ticks"]
    lines += (f"fn={name}\n1 {cost}" for name, cost in own.items())
    lines += (f"fn={a}\ncfn={b}\ncalls=1 1\n2 {cost}" for (a, b), cost in calls.items())
    return "\n".join(lines) + "\n"


def own_costs(scorch, *words, **options):
    rows = scorch.json("top", "--limit", 0, *words, **options)["rows"]
    return {row["name"]: row["self"] for row in rows if row["self"]}


def test_a_callee_is_shared_by_what_its_calls_cost(scorch, written):
    assert scorch("fold", "--strict", "--root", "tid", written).stacks == {
        "1;main": 10,
        "1;main;load": 20,
        "1;main;load;copy": 300,
        "1;main;save": 30,
        "1;main;save;copy": 100,
        "2;walk": 10,
        "2;walk;walk": 30,
    }
    assert scorch("fold", "--metric", "Dr", written).stacks == {
        "main": 1,
        "main;load;copy": 8,
        "walk": 2,
    }
    assert own_costs(scorch, "--metric", "Cost", written)["copy"] == 400 + 10 * 8


def test_positions(scorch, written):
    assert scorch("fold", "--by", "line", "--focus", "save", written).stacks == {
        "main (shop.c:4);save (shop.c:30)": 25,
        "main (shop.c:4);save (list.h:5)": 5,
        "main (shop.c:4);save (shop.c:31);copy": 100,
    }
    assert own_costs(scorch, "--by", "address", written)["save [shop] 0x81"] == 5


def test_the_estimate_is_marked_wherever_it_is_shown(scorch, written):
    scorch("convert", written, "-o", "copy.scorch")
    for path in (written, "copy.scorch"):
        assert NOTICE in scorch("fold", path).stderr
        assert NOTICE in scorch("top", path).text
        assert scorch.json("top", path)["estimated_stacks"]
    assert NOTICE in scorch("convert", written, "-o", "copy.pb.gz").stderr
    assert NOTICE in scorch("flame", written).text
    assert NOTICE in scorch("diff", written, written).text
    assert NOTICE in scorch("compare", "--markdown", written, "--vs", written).text
    assert NOTICE not in scorch("top", stdin=graph({"alone": 1}, {})).text


def test_a_cycle_is_entered_where_its_cost_comes_from(scorch):
    own = {"main": 1, "rare": 1, "parse": 500, "term": 499}
    calls = {("main", "rare"): 2, ("rare", "term"): 1, ("main", "parse"): 998}
    calls |= {("parse", "term"): 3000, ("term", "parse"): 2502}
    stacks = scorch("fold", stdin=graph(own, calls)).stacks
    assert stacks["main;parse"] == 500 and stacks["main;parse;term"] >= 498


def test_exponentially_many_paths(scorch):
    layers = [(f"a{depth}", f"b{depth}") for depth in range(60)]
    own = dict.fromkeys(layers[-1], 2 * 10**12)
    calls = {(a, b): 10**12 for up, down in zip(layers, layers[1:]) for a in up for b in down}
    rows = scorch.json("top", "--limit", 0, stdin=graph(own, calls))["rows"]
    assert {row["name"]: row["self"] for row in rows if row["self"]} == own
    totals = {row["name"]: row["total"] for row in rows}
    names = [name for layer in layers for name in layer]
    assert totals == pytest.approx(dict.fromkeys(names, 2 * 10**12), rel=0.2)


@pytest.mark.parametrize("seed", range(5))
def test_own_costs_are_exact_whatever_the_calls_claim(scorch, seed):
    chance = random.Random(seed)
    own = {f"f{i}": chance.randrange(1, 10 ** chance.randint(1, 17)) for i in range(30)}
    pairs = [tuple(chance.choices(list(own), k=2)) for _ in range(60)]
    calls = {pair: chance.randrange(10 ** chance.randint(0, 17)) for pair in pairs}
    leaves = Counter()
    for stack, value in scorch("fold", stdin=graph(own, calls)).stacks.items():
        frames = stack.split(";")
        leaves[frames[-1]] += value
        assert len(set(frames)) == len(frames) and set(zip(frames, frames[1:])) <= set(calls)
    assert leaves == own


def test_other_writers_names_are_left_alone(scorch):
    php = "version: 1\ncreator: xdebug 3\nevents: Time\nfl=(1) a.php\nfn=(1) Cart->add\n3 7\n"
    php += "fl=(2) b.php\nfn=(2) {main}\n1 2\ncfn=(1)\ncalls=1 0 0\n2 7\n"
    assert scorch("fold", stdin=php).stacks == {"{main}": 2, "{main};Cart->add": 7}


def test_faults(scorch, written):
    text = written.read_text()
    newer = text.replace("version: 1", "version: 2")
    assert 'line 2: callgrind format version "2" ' in scorch.error("fold", stdin=newer)
    assert "cut short" in scorch("fold", stdin=text.split("fn=(3)\n")[0]).stderr
    assert "not the sum" in scorch.error("fold", stdin=text.replace("460 9", "461 9"))
    assert "no name has" in scorch.error("fold", stdin=text.replace("fn=(6)\n40", "fn=(9)\n40"))
    idle = "version: 1\npid: 7310\npart: 3\nevents: Ir\nsummary: 0\ntotals: 0\n"
    assert "no samples" in scorch.error("fold", stdin=idle)


def test_a_program(scorch, tmp_path):
    native.need("valgrind", "callgrind_annotate", group="profilers")
    program, out = native.build(tmp_path / "heap", "heap.c", "-O0"), tmp_path / "out"
    options = ["--tool=callgrind", "--dump-instr=yes", f"--callgrind-out-file={out}"]
    native.run("valgrind", *options, program, env=native.OFFLINE)
    listing = native.run("callgrind_annotate", "--auto=no", out).stdout.decode()
    hot = int(re.search(r"([\d,]+) .*:checksum ", listing)[1].replace(",", ""))
    top = scorch.json("top", "--strict", out)
    assert (top["rows"][0]["name"], top["rows"][0]["self"]) == ("checksum", hot)
    assert top["total"] == int(re.search(r"totals: (\d+)", out.read_text())[1])
    callers = scorch.json("top", "--callers", "^checksum$", out)["rows"]
    shares = {row["name"]: row["total"] / hot for row in callers}
    assert shares == pytest.approx({"checkout": 0.75, "discount": 0.25}, abs=0.01)


def test_each_thread_has_its_own_callers(scorch):
    def thread(number, caller, callee):
        calls = {(caller, "shared"): 100, ("shared", callee): 100}
        return f"thread: {number}\n" + graph({callee: 100}, calls)

    text = thread(1, "load", "read") + thread(2, "save", "write")
    assert scorch("fold", stdin=text).stacks == {"load;shared;read": 100, "save;shared;write": 100}


def test_negative_costs_are_kept(scorch):
    text = (
        "events: Ir\nfl=a.c\nfn=main\n1 10\n2 -4\ncfn=f\ncalls=1 5\n3 -30\ncfn=g\ncalls=1 7\n4 20\n"
        "fn=f\n5 -30\nfn=g\n7 20\nfn=alone\n9 -2\ntotals: -6\n"
    )
    stacks = scorch("fold", "--strict", stdin=text).stacks
    assert stacks == {"main": 6, "main;f": -30, "main;g": 20, "alone": -2}
