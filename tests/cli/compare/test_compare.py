"""What `scorch compare` concludes."""

import itertools
import math
import random
import re
import statistics

import pytest

from runs import PROGRAM, sampled, scaled, write_runs

THREE = {"main;a": 300, "main;b": 300, "main;c": 300}


@pytest.fixture
def compare_runs(scorch, tmp_path):
    numbers = itertools.count()

    def run(base, new, *options):
        folders = [write_runs(tmp_path / str(next(numbers)), runs) for runs in (base, new)]
        return scorch.json("compare", *options, folders[0], "--vs", folders[1])

    return run


@pytest.fixture
def compare(compare_runs):
    def run(base, new, *options, runs=5, seed=1, jitter=0.01):
        rng = random.Random(seed)
        sides = [[sampled(side, rng, jitter) for _ in range(runs)] for side in (base, new)]
        return compare_runs(*sides, "--interleaved", *options)

    return run


def causes(verdict):
    return {("+" if c["delta"] > 0 else "-") + c["name"] for c in verdict["changes"]}


def moves(verdict):
    return {(move["from"], move["to"]) for move in verdict["moved"]}


@pytest.mark.parametrize("runs", [3, 5, 12])
@pytest.mark.parametrize(
    "base, factors, outcome, expected",
    [
        (PROGRAM, {}, "unchanged", set()),
        (PROGRAM, {"render7": 2}, "slower", {"+render7"}),
        (PROGRAM, {"render": 5}, "slower", {"+render"}),
        (PROGRAM, {"render": 0.3}, "faster", {"-render"}),
        (PROGRAM, {"render": 2, "save": 2}, "slower", {"+render", "+save"}),
        (PROGRAM, {"main": 1.3}, "slower", set()),
        (PROGRAM, {"main": 1.2, "save7": 3}, "slower", {"+save7"}),
        (THREE, {"a": 1.5}, "slower", {"+a"}),
        (THREE, {"a": 2, "b": 2}, "slower", {"+a", "+b"}),
        (THREE, {"a": 1.5, "b": 0.5}, "mixed", {"+a", "-b"}),
        ({"main;a": 3, "main;b": 5, "main;c": 2}, {"a": 10}, "slower", {"+a"}),
    ],
)
def test_names_what_changed_and_nothing_else(compare, base, factors, outcome, expected, runs):
    verdict = compare(base, scaled(base, **factors), runs=runs)
    assert (verdict["verdict"], causes(verdict)) == (outcome, expected)


def test_a_cause_has_its_size_interval_and_path(compare):
    verdict = compare(PROGRAM, scaled(PROGRAM, render7=2, parse7=1.6), runs=12)
    first, second = verdict["changes"]
    assert (first["kind"], first["via"]) == ("self", "main;render;render7")
    assert first["ci"][0] < 149 < first["ci"][1] < 170
    assert first["new"] - first["base"] == pytest.approx(first["delta"])
    assert first["p"] <= 0.025
    assert second["name"] == "parse7"
    assert verdict["runs"] == {"base": 12, "new": 12}


def test_unrelated_programs_are_told_by_their_parts(compare):
    other = {f"main;{part};{part}{i}": 200 + i for part in "xy" for i in range(8)}
    verdict = compare(PROGRAM, other)
    assert causes(verdict) == {"-parse", "-render", "-save", "+x", "+y"}
    assert (verdict["verdict"], verdict["moved"]) == ("slower", [])


def test_callees_that_changed_alike_are_merged_into_their_caller(compare_runs):
    # The subtree's steady leaf is more significant than the subtree, whose other leaves are noisy.
    rng = random.Random(6)

    def run(factor):
        counts = sampled(scaled({**PROGRAM, "main;save;steady": 1000}, save=factor), rng)
        load = rng.uniform(0.85, 1.15)
        return {s: round(v * load) if ";save;save" in s else v for s, v in counts.items()}

    verdict = compare_runs([run(1) for _ in range(8)], [run(3) for _ in range(8)])
    assert [(c["kind"], c["name"]) for c in verdict["changes"]] == [("inclusive", "save")]


def test_a_function_with_many_callers_is_one_cause(compare):
    base = {**PROGRAM, **{f"{stack};hash": 4 for stack in PROGRAM}}
    assert causes(compare(base, scaled(base, hash=2))) == {"+hash"}


@pytest.mark.parametrize("before", [0, 60])
def test_two_percent_of_two_thousand_samples_is_named_first(compare, before):
    base = {**PROGRAM, "main;save;save7;check": before}
    new = {**base, "main;save;save7;check": before + 0.02 * sum(base.values())}
    verdicts = [compare(base, new, runs=10, seed=seed, jitter=0.08) for seed in range(20)]
    assert sum(c["name"] == "check" for v in verdicts for c in v["changes"][:1]) >= 18


def test_a_shaky_machine_hides_nothing(compare):
    verdict = compare(PROGRAM, scaled(PROGRAM, render7=1.5), runs=10, jitter=0.15)
    assert causes(verdict) == {"+render7"}
    assert verdict["details"]["speed_ratio"] is not None


def test_a_large_subtree_is_not_taken_for_the_machines_speed(compare):
    truth = 0.25 * sum(value for stack, value in PROGRAM.items() if ";render;" in stack)
    verdicts = [
        compare(PROGRAM, scaled(PROGRAM, render=1.25), seed=seed, jitter=0.05) for seed in range(20)
    ]
    sizes = [c["delta"] for v in verdicts for c in v["changes"] if c["name"] == "render"]
    assert len(sizes) >= 18
    assert statistics.mean(sizes) == pytest.approx(truth, rel=0.1)


@pytest.mark.slow
def test_false_alarms_are_rare(compare):
    verdicts = [compare(PROGRAM, PROGRAM, seed=seed)["verdict"] for seed in range(100)]
    assert verdicts.count("unchanged") >= 92


@pytest.mark.parametrize("runs", [3, 5, 20])
def test_runs_without_any_noise(compare_runs, runs):
    base = {"main;a": 100, "main;b": 200, "main;c": 300}
    assert compare_runs([base] * runs, [base] * runs)["verdict"] == "unchanged"
    verdict = compare_runs([base] * runs, [{**base, "main;a": 200}] * runs)
    assert (verdict["verdict"], causes(verdict)) == ("slower", {"+a"})


@pytest.mark.parametrize("weight", [1, 1001001, 0.001])
def test_the_weight_of_a_sample_changes_nothing(compare_runs, weight):
    rng = random.Random(3)
    sides = [
        [{s: v * weight for s, v in sampled(side, rng).items()} for _ in range(3)]
        for side in (THREE, scaled(THREE, b=1.5))
    ]
    (change,) = compare_runs(*sides)["changes"]
    assert (change["name"], change["delta"]) == ("b", pytest.approx(150 * weight, rel=0.25))


@pytest.mark.parametrize("seed", range(12))
def test_timed_waits_do_not_hide_the_weight_of_a_sample(compare_runs, seed):
    """Else a stack that was caught once seems steady enough to tell the machine's speed by."""
    rng, period = random.Random(seed), 1_001_001
    delays = [rng.randrange(1, 60_000_000) for _ in range(6)]  # alike on both sides

    def run(wait, delay):
        return {
            "app;[waiting]": wait + rng.randrange(3_000_000),
            "app;[waiting for a CPU]": delay,
            "app;main;parse": rng.randint(9, 10) * period,
            "app;main;render": rng.randint(20, 21) * period,
            f"app;load;step{rng.randrange(6)}": period,
        }

    sides = [[run(wait, delay) for delay in delays] for wait in (7_000_000, 157_000_000)]
    verdict = compare_runs(*sides)
    assert verdict["details"]["sample_weight"] == period
    assert causes(verdict) == {"+[waiting]"}
    assert verdict["changes"][0]["delta"] == pytest.approx(150e6, rel=0.02)


def test_with_few_runs_a_function_that_looks_quiet_among_noisy_ones_is_doubted(compare_runs):
    def runs(quiet):
        return [
            {"main;quiet": quiet, "main;a": a, "main;b": b, "main;c": c}
            for a, b, c in [(1600, 2400, 2000), (2000, 1600, 2400), (2400, 2000, 1600)]
        ]

    assert not causes(compare_runs(runs(2000), runs(2600), "--interleaved"))
    assert "+quiet" in causes(compare_runs(runs(2000), runs(5000), "--interleaved"))


def test_sides_of_unequal_size(compare_runs):
    rng = random.Random(4)
    base = [sampled(PROGRAM, rng) for _ in range(15)]
    assert causes(compare_runs(base, [sampled(scaled(PROGRAM, save7=3), rng)])) == {"+save7"}


def test_five_hundred_runs_a_side(compare):
    assert causes(compare(PROGRAM, scaled(PROGRAM, save7=1.15), runs=500)) == {"+save7"}


@pytest.mark.parametrize("runs", [1, 2])
def test_too_few_runs_are_not_tested(compare, runs):
    verdict = compare(THREE, scaled(THREE, c=5), runs=runs)
    assert (verdict["verdict"], verdict["changes"]) == ("inconclusive", [])
    assert (verdict["untested"][0]["name"], verdict["untested"][0]["p"]) == ("c", None)


def test_a_change_within_drift_needs_interleaving(compare_runs):
    base = [{"main": 10000 + 100 * (run % 10)} for run in range(30)]
    new = [{"main": run["main"] + 400} for run in base]
    assert compare_runs(base, new)["verdict"] == "inconclusive"
    assert compare_runs(base, new, "--interleaved")["verdict"] == "slower"


@pytest.mark.parametrize("runs, step", [(5, 0.01), (10, 0.005), (10, 0.02), (30, 0.003)])
@pytest.mark.parametrize("factor, result", [(1, "undecided"), (1.3, "fail")])
def test_a_machine_that_slows_steadily_fails_no_gate(scorch, tmp_path, runs, step, factor, result):
    rng = random.Random(1)
    series = [
        sampled(scaled(THREE, main=100 * (1 + step * run), a=factor ** (3 * (run >= runs))), rng, 0)
        for run in range(2 * runs)
    ]
    base, new = write_runs(tmp_path / "b", series[:runs]), write_runs(tmp_path / "n", series[runs:])
    verdict = scorch.json(
        "compare", "--fail-above", "2", base, "--vs", new, status=int(result == "fail")
    )
    assert verdict["gate"]["result"] == result


def test_a_borderline_total_is_mentioned_and_a_cause_confirms_it(scorch, tmp_path):
    speeds = [1.15 + 0.18 * (-1) ** run for run in range(10)]  # p is 0.034

    def compare(name, new):
        rng = random.Random(1)
        sides = [
            [sampled(scaled(PROGRAM, main=10), rng, 0) for _ in speeds],
            [sampled(scaled(new, main=10 * speed), rng, 0) for speed in speeds],
        ]
        base, new = (write_runs(tmp_path / f"{name}{i}", runs) for i, runs in enumerate(sides))
        return scorch("compare", "--interleaved", base, "--vs", new).lines[0]

    assert compare("even", PROGRAM).startswith("no change found for certain, but new may be 1")
    assert re.match(r"new is 1\d\.\d% slower", compare("cause", scaled(PROGRAM, save0=2)))


def test_normalize_compares_shares(compare):
    assert compare(PROGRAM, scaled(PROGRAM, main=2), "--normalize")["verdict"] == "unchanged"
    same_length = scaled(PROGRAM, save7=3, main=0.88)
    assert causes(compare(PROGRAM, same_length, "--normalize")) == {"+save7"}


def test_normalize_sizes_a_change_by_the_work_of_the_base(compare):
    # save7 takes as long again as the whole program did, so half as much work gets done.
    whole = sum(PROGRAM.values())
    same_length = scaled(PROGRAM, save7=1 + whole / 149, main=0.5)
    (change,) = compare(PROGRAM, same_length, "--normalize", runs=12)["changes"]
    assert [change["base"], change["delta"]] == pytest.approx([149, whole], rel=0.06)


def fixed_length(profile):
    return {stack: value * 10000 / sum(profile.values()) for stack, value in profile.items()}


@pytest.mark.parametrize("factor", [0.3, 0.8])
@pytest.mark.parametrize(
    "base",
    [
        {"main;parse": 300, "main;b": 300, "main;c": 300},
        {"main;parse": 700, "main;b": 100, "main;c": 200, "main;d": 100},
        {**{f"main;parse;rule{i}": 60 for i in range(12)}, "main;b": 300, "main;c": 300},
        PROGRAM,
    ],
)
def test_normalize_blames_a_speed_up_on_nothing_else(compare, base, factor):
    sides = fixed_length(base), fixed_length(scaled(base, parse=factor))
    verdict = compare(*sides, "--normalize", runs=8)
    assert (verdict["verdict"], causes(verdict)) == ("faster", {"-parse"})


@pytest.mark.parametrize("mark", ["[truncated]", "[broken]", "[unknown]"])
@pytest.mark.parametrize("share", [0.3, 1])
def test_stacks_that_were_cut_short_are_no_change(compare, mark, share):
    base = {f"app;{stack}": value for stack, value in PROGRAM.items()}
    new = {stack: value * (1 - share) for stack, value in base.items()}
    new |= {f"app;{mark};{stack.split(';')[-1]}": value * share for stack, value in base.items()}
    assert compare(base, new, runs=8)["changes"] == []
    assert causes(compare(base, scaled(new, save7=3), runs=8)) == {"+save7"}


def test_unknown_code_is_blamed_on_its_caller(compare):
    new = {**PROGRAM, "main;save;save7;[unknown]": 200}
    assert causes(compare(PROGRAM, new, runs=8)) == {"+save7"}


@pytest.mark.parametrize("mark", ["[unsampled]", "[kernel]", "[unknown]"])
def test_time_in_no_function_counts_but_is_no_cause(compare, mark):
    base = {f"app;{stack}": value for stack, value in PROGRAM.items()}
    verdict = compare({**base, f"app;{mark}": 100}, {**base, f"app;{mark}": 600}, runs=8)
    assert (verdict["verdict"], verdict["changes"]) == ("slower", [])
    assert verdict["unplaced"]["delta"] == pytest.approx(500, rel=0.1)


@pytest.mark.parametrize("mark", ["[kernel]", "[unsampled]"])
def test_time_in_no_function_is_said_to_be_the_kernels_if_it_is(scorch, tmp_path, mark):
    base, new = (write_runs(tmp_path / str(n), [{**THREE, mark: n}] * 5) for n in (100, 500))
    text = " ".join(scorch("compare", base, "--vs", new).lines)
    assert "in no function changed by +40.0%" in text
    assert ("mostly time in the kernel" in text) == (mark == "[kernel]")


def test_the_kernels_functions_are_one_cause_with_its_caller(compare):
    entry = "main;save;save7;asm_exc_page_fault"
    faults = {f"{entry};exc_page_fault;{leaf}": 50 for leaf in ("clear_page", "charge", "map")}
    base = {**PROGRAM, **{stack: 5 for stack in faults}, "main;save;save7": 2000}
    (change,) = compare(base, {**base, **faults}, runs=8)["changes"]
    assert (change["name"], change["caller"]) == ("asm_exc_page_fault", "save7")
    assert change["via"] in faults
    assert change["delta"] == pytest.approx(135, rel=0.15)


def test_a_renamed_function_is_listed_and_keeps_its_cost(compare):
    new = {stack.replace("save7", "write"): value for stack, value in PROGRAM.items()}
    (move,) = compare(PROGRAM, new)["moved"]
    assert (move["kind"], move["from"], move["to"]) == ("renamed", "save7", "write")
    (change,) = compare(PROGRAM, scaled(new, write=2))["changes"]
    assert (change["name"], change["via"]) == ("write", "main;save;write")
    assert [change["base"], change["new"]] == pytest.approx([149, 298], rel=0.15)


@pytest.mark.parametrize("cost", [200, 500, 2000])
def test_a_replacement_that_is_a_cause_is_not_called_no_change(scorch, tmp_path, cost):
    base = {"main;find;HashSet.contains": 100, "main;keep;old": 300}
    new = {"main;find;ArrayList.contains": cost, "main;keep;fresh": 300}
    folders = [
        write_runs(tmp_path / str(i), [{**PROGRAM, **s}] * 5) for i, s in enumerate([base, new])
    ]
    words = ("compare", "--interleaved", folders[0], "--vs", folders[1])
    verdict = scorch.json(*words)
    assert (causes(verdict), moves(verdict)) == ({"+ArrayList.contains"}, {("old", "fresh")})
    assert [move["from"] for move in verdict["replaced"]] == ["HashSet.contains"]
    for form in [], ["--markdown"]:
        changed, unchanged = scorch(*words, *form).text.split("not a change")
        assert "HashSet.contains" in changed and "contains" not in unchanged


def test_the_top_of_exchanged_code_is_not_called_no_change(compare):
    old, new = "main;find;java.util.HashSet.contains", "main;find;java.util.ArrayList.contains"
    key, index = f"{old};java.util.HashMap.containsKey", f"{new};java.util.ArrayList.indexOf"
    node, scan = f"{key};java.util.HashMap.getNode", f"{index};java.util.ArrayList.scan"
    base = {old: 20, key: 20, node: 100, f"{node};equals": 60}
    changed = {new: 20, index: 300, scan: 1500, f"{scan};equals": 1500}
    verdict = compare({**PROGRAM, **base}, {**PROGRAM, **changed}, runs=6)
    assert (verdict["changes"][0]["name"], verdict["moved"]) == ("java.util.ArrayList.scan", [])
    assert "java.util.HashSet.contains" in [move["from"] for move in verdict["replaced"]]


def test_a_slight_move_into_a_cause_is_part_of_it(compare):
    verdict = compare({**PROGRAM, "main;a": 100, "main;a;b": 200}, {**PROGRAM, "main;a": 5000})
    assert (causes(verdict), verdict["moved"]) == ({"+a"}, [])


@pytest.mark.parametrize(
    "unnamed, places",
    [
        ((900, 950), ["both sides"]),
        ((0, 900), ["the new side"]),
        ((300, 3000), ["the base side", "the new side"]),
    ],
)
def test_a_warning_of_missing_names_says_which_side(scorch, tmp_path, unnamed, places):
    runs = [[{**THREE, "main;[unknown]": count}] * 3 for count in unnamed]
    base, new = (write_runs(tmp_path / name, side) for name, side in zip("ab", runs))
    said = scorch("compare", base, "--vs", new).stderr
    assert re.findall(r"have no names.*, on (.*)", said) == places
    assert said.count("have no names") == len(places)


def test_a_function_that_is_renamed_and_given_another_caller(compare):
    base, new = {**PROGRAM, "main;parse;check": 400}, {**PROGRAM, "main;save;verify": 400}
    verdict = compare(base, new)
    assert not causes(verdict) and ("check", "verify") in moves(verdict)
    assert causes(compare(base, scaled(new, verify=2))) == {"-check", "+verify"}


@pytest.mark.parametrize("rest", [500, 5000])
def test_a_slowdown_in_code_that_was_split_or_merged_is_its_one_cause(compare, rest):
    whole, parts = {"main;whole": 1000, "main;z": rest}, {"main;x": 500, "main;y": 500}
    for base, new in [
        (whole, {**scaled(parts, y=1.7), "main;z": rest}),
        ({**parts, "main;z": rest}, scaled(whole, whole=1.35)),
    ]:
        (change,) = compare(base, new, runs=8)["changes"]
        assert (change["name"], change["delta"]) == ("whole", pytest.approx(350, rel=0.2))


def test_functions_that_were_sampled_once_are_not_renamed(compare_runs):
    base, new = ([{"main;a": value + run} for run in range(6)] for value in (50, 80))
    base[0]["main;rare"] = new[3]["main;seldom"] = 1
    verdict = compare_runs(base, new, "--interleaved")
    assert (causes(verdict), moves(verdict)) == ({"+a"}, set())


def test_a_wrapper_is_blamed_for_its_own_time_alone(compare):
    new = {s.replace("main;save", "main;wrap;save"): v for s, v in PROGRAM.items()}
    (change,) = compare(PROGRAM, {**new, "main;wrap": 45}, runs=8)["changes"]
    assert (change["name"], change["delta"]) == ("wrap", pytest.approx(45, rel=0.25))


def test_new_functions_under_one_caller_are_one_cause(compare):
    parts = {f"main;hash;sip_{part}": 100 for part in ("start", "add", "end")}
    verdict = compare({**PROGRAM, "main;hash": 30}, {**PROGRAM, "main;hash": 30, **parts})
    assert causes(verdict) == {"+hash"}


def test_a_deep_chain_of_renamed_functions(compare):
    base, new = (
        {**THREE, ";".join(["main", *(f"{side}{i}" for i in range(300))]): 500} for side in "xy"
    )
    assert compare(base, new)["changes"] == []


def test_recursion_moves_only_once(compare):
    base = {"main;call;exec;call;exec;call;exec;work": 800, "main;call;exec;call;exec;other": 200}
    verdict = compare(base, {stack.replace("call;", ""): value for stack, value in base.items()})
    assert verdict["changes"] == []
    assert [move["delta"] for move in verdict["moved"]] == [pytest.approx(1000, rel=0.05)]


def test_interrupts_are_set_aside(compare):
    verdict = compare(
        PROGRAM, {**PROGRAM, "main;asm_sysvec_apic_timer_interrupt;tick": 500}, runs=10
    )
    assert verdict["verdict"] == "unchanged"
    assert verdict["details"]["interrupt_share"]["new"] == pytest.approx(0.19, abs=0.02)


INLINING = [
    ({"main;a": 100, "main;a;b": 200}, {"main;a": 300}, {("b", "a")}),
    ({"main;a": 200, "main;a;b": 300}, {"main;a": 350, "main;a;b": 150}, {("b", "a")}),
    ({"main;a;b": 100, "main;a;b;c": 200}, {"main;a": 100, "main;a;c": 200}, {("b", "a")}),
    ({"main;a;b": 100, "main;a;b;c": 200}, {"main;a": 300}, {("b", "a"), ("c", "a")}),
    ({"main;a;b": 200, "main;z;b": 500}, {"main;a": 200, "main;z;b": 500}, {("b", "a")}),
    ({"main;a;b": 200, "main;z;b": 100}, {"main;a": 200, "main;z": 100}, {("b", "a"), ("b", "z")}),
    # Each callee is below the least change that is reported.
    (
        {"main;a": 20, **{f"main;a;b{i}": 7 for i in range(12)}},
        {"main;a": 104},
        {(f"b{i}", "a") for i in range(12)},
    ),
]


@pytest.mark.parametrize("before, after, expected", INLINING)
def test_inlining_only_moves_time(compare, before, after, expected):
    verdict = compare({**PROGRAM, **before}, {**PROGRAM, **after}, "--fail-above", "0")
    assert (verdict["verdict"], verdict["changes"], moves(verdict)) == ("unchanged", [], expected)
    verdict = compare({**PROGRAM, **after}, {**PROGRAM, **before}, "--fail-above", "0")
    assert (verdict["changes"], moves(verdict)) == ([], {(b, a) for a, b in expected})


def test_code_inlined_through_a_thin_wrapper(compare):
    nested = {**PROGRAM, "main;a": 50, "main;a;thin": 20, "main;a;thin;b": 200}
    verdict = compare(nested, {**PROGRAM, "main;a": 250, "main;a;thin": 20}, runs=8)
    assert (verdict["changes"], moves(verdict)) == ([], {("b", "a")})


def test_many_functions_inlined_at_once(compare):
    nested = {
        f"main;part{i};outer{i};inner{i}{leaf}": 150 for i in range(12) for leaf in ("", ";work")
    }
    flat = {f"main;part{i}{leaf}": 150 for i in range(12) for leaf in ("", ";work")}
    for base, new in (nested, flat), (flat, nested):
        verdict = compare({**PROGRAM, **base}, {**PROGRAM, **new})
        assert (verdict["verdict"], verdict["changes"]) == ("unchanged", [])
        slower = compare({**PROGRAM, **base}, {**scaled(PROGRAM, save7=3), **new})
        assert causes(slower) == {"+save7"}


def test_each_build_inlines_other_functions(compare):
    base = {"main;a": 150, "main;a;b": 300, "main;a;b;work": 200, "main;a;more": 100}
    new = {"main;a": 350, "main;a;work": 200, "main;a;c": 100, "main;a;c;more": 100}
    verdict = compare({**PROGRAM, **base}, {**PROGRAM, **new})
    assert (verdict["verdict"], moves(verdict)) == ("unchanged", {("b", "a"), ("a", "c")})


@pytest.mark.parametrize("culprit", "bcd")
def test_a_slowdown_among_split_off_functions_is_their_callers(compare, culprit):
    new = {"main;a": 50, "main;a;b": 300, "main;a;c": 200, "main;a;d": 150}
    new[f"main;a;{culprit}"] += 200
    verdict = compare({**PROGRAM, "main;a": 700}, {**PROGRAM, **new})
    assert (causes(verdict), moves(verdict)) == ({"+a"}, {("a", name) for name in "bcd"})
    assert sum(move["delta"] for move in verdict["moved"]) == pytest.approx(650, rel=0.1)


def test_a_slowdown_shows_beside_moved_time(compare):
    verdict = compare({**PROGRAM, "main;a": 100, "main;a;b": 200}, {**PROGRAM, "main;a": 600})
    assert (causes(verdict), moves(verdict)) == ({"+a"}, {("b", "a")})
    assert verdict["changes"][0]["delta"] == pytest.approx(300, rel=0.15)
    assert verdict["moved"][0]["delta"] == pytest.approx(200, rel=0.15)


def test_a_new_wrapper_is_not_blamed_for_what_it_calls(compare):
    new = {s.replace("main;save", "main;wrap;save"): v for s, v in PROGRAM.items()}
    verdict = compare(PROGRAM, scaled(new, save7=2))
    assert (causes(verdict), moves(verdict)) == ({"+save7"}, {("main", "wrap")})


def test_a_new_callee_is_not_moved_time(compare):
    verdict = compare({**PROGRAM, "main;a": 300}, {**PROGRAM, "main;a": 300, "main;a;b": 100})
    assert (causes(verdict), verdict["moved"]) == ({"+b"}, [])


@pytest.mark.parametrize(
    "before, after",
    [
        ("main;f.isra.0", "main;f.constprop.1"),
        ("main;f.llvm.123", "main;f.cold"),
        ("main;f;f.part.0", "main;f"),
        ("main;app::f::h0123456789abcdef", "main;app::f::hfedcba9876543210"),
        ("main;A$$Lambda$14/0x0000000800c03000.run", "main;A$$Lambda$9/0x0000000800c01234.run"),
        ("main;f (app.py:10)", "main;f (app.py:12)"),
        ("worker-3;f", "worker-12;f"),
        ("pool1;f", "pool2;f"),
    ],
)
def test_two_builds_line_up(compare, before, after):
    sides = {**PROGRAM, before: 500}, {**PROGRAM, after: 500}
    verdict = compare(*sides)
    assert (verdict["verdict"], verdict["changes"], verdict["moved"]) == ("unchanged", [], [])
    if before.count(";") == after.count(";"):
        assert [move["kind"] for move in compare(*sides, "--exact-names")["moved"]] == ["renamed"]


def test_the_programs_own_name_is_no_difference(compare):
    base, new = ({f"{name};{s}": v for s, v in PROGRAM.items()} for name in ("old", "new"))
    verdict = compare({**base, "old;[old]": 300}, {**scaled(new, save7=2), "new;[new]": 300})
    assert [c["via"] for c in verdict["changes"]] == ["old → new;main;save;save7"]


def test_runs_may_be_in_different_formats(scorch, fixtures, tmp_path):
    recording = fixtures / "perf-script/default.txt.gz"
    scorch("fold", "--metric", "samples", recording, "-o", "same.folded")
    verdict = scorch.json(
        "compare", "--metric", "samples", *[recording] * 3, "--vs", *["same.folded"] * 3
    )
    assert (verdict["verdict"], verdict["total"]["delta"]) == ("unchanged", 0)


def test_hotelling_agrees_with_the_closed_form_for_two_stacks(compare_runs):
    rng = random.Random(5)
    sides = [[sampled({"a": a, "b": 900}, rng, 0.05) for _ in range(9)] for a in (900, 1200)]
    columns = [{stack: [run[stack] for run in side] for stack in "ab"} for side in sides]
    da, db = (statistics.mean(columns[1][s]) - statistics.mean(columns[0][s]) for s in "ab")
    saa, sab, sbb = (
        statistics.mean(statistics.covariance(side[x], side[y]) for side in columns)
        for x, y in ("aa", "ab", "bb")
    )
    t2 = 4.5 * (sbb * da * da - 2 * sab * da * db + saa * db * db) / (saa * sbb - sab * sab)
    f = t2 * 15 / (2 * 16)

    extras = {"constant": 7}
    base = [{**run, **extras, **({"rare": 9} if i < 4 else {})} for i, run in enumerate(sides[0])]
    verdict = compare_runs(base, [{**run, **extras} for run in sides[1]], "--method", "hotelling")
    assert verdict["hotelling"] == {
        "t2": pytest.approx(t2, rel=1e-10),
        "f": pytest.approx(f, rel=1e-10),
        "df": [2, 15],
        "p": pytest.approx((1 + 2 * f / 15) ** -7.5, rel=1e-9, abs=0),
    }
    (change,) = verdict["changes"]
    critical = 7.5 * (0.05 ** (-1 / 7.5) - 1)
    margin = math.sqrt(saa * critical * 2 * 16 / (15 * 4.5))
    assert (change["kind"], change["name"]) == ("stack", "a")
    assert change["ci"] == pytest.approx([da - margin, da + margin])


@pytest.mark.parametrize(
    "run, message",
    [
        (lambda i, side: {"a": 1}, "no stack both varies"),
        (lambda i, side: {f"s{k}": 1 + i * k for k in range(1, 21)}, "20 stacks need at least 22"),
        (lambda i, side: {"a": 1 + i, "x;y": 5 + side}, "x;y doesn't vary"),
        (lambda i, side: {"a": 1 + i, "x;y": 2 + 2 * i}, "x;y varies only in step"),
    ],
)
def test_hotelling_refuses_what_it_cannot_test(scorch, tmp_path, run, message):
    for side, name in enumerate("AB"):
        write_runs(tmp_path / name, [run(i, side) for i in range(5)])
    assert message in scorch.error("compare", "--method", "hotelling", "A", "--vs", "B")
