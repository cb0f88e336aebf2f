"""`scorch diff`: the differential flame graph, and two-value folded text."""

import pytest

from runs import boxes, write_runs

BEFORE = "main 100\nmain;same 400\nmain;gone 200\nmain;grew 200\nmain;grew;leaf 100\n"
AFTER = "main 100\nmain;same 400\nmain;fresh 100\nmain;grew 250\nmain;grew;leaf 130\n"


@pytest.fixture
def diff(scorch, write):
    return lambda *options, before=BEFORE, after=AFTER: scorch(
        "diff", *options, write("before", before), write("after", after)
    )


def by_name(result):
    return {box.name: box for box in boxes(result.stdout)}


def test_new_and_vanished_code_both_show(diff):
    drawn = by_name(diff())
    assert drawn["gone"].width == pytest.approx(2 * drawn["fresh"].width, abs=0.2)
    assert drawn["gone"].redness < 0 == drawn["same"].redness < drawn["fresh"].redness
    assert "gone" in drawn["gone"].tooltip and "new" in drawn["fresh"].tooltip


def test_tooltips_give_the_box_with_and_without_callees(diff):
    assert by_name(diff())["grew"].tooltip.splitlines() == [
        "300 samples → 380 samples: +80 samples, +26.7%, +8.0% of the total)",
        "itself: 200 samples → 250 samples: +50 samples, +25.0%, +5.0% of the total",
    ]


def test_tooltips_use_real_units(scorch, fixtures):
    recordings = [fixtures / f"perf-script/{name}.txt.gz" for name in ("default", "dwarf")]
    tooltip = by_name(scorch("diff", *recordings))["all"].tooltip
    assert "s → " in tooltip and "samples" not in tooltip


def test_colour_is_scaled_to_the_total(diff):
    def redness(after):
        return by_name(diff(before="a 1000\nb 1000\n", after=f"a {after}\nb 1000\n"))["a"].redness

    assert 0 < redness(1002) < 20 < redness(1100) < redness(1400) == redness(9000)


def test_negate_swaps_the_sides(diff):
    assert by_name(diff("--negate")) == by_name(diff(before=AFTER, after=BEFORE))


def test_split_draws_both_parts_on_one_scale(diff):
    result = diff("--split")
    roots = [box for box in boxes(result.stdout) if box.name == "all"]
    assert [box.tooltip.split(")")[0] for box in roots] == [
        "180 samples gained",
        "200 samples lost",
    ]
    assert roots[0].width / roots[1].width == pytest.approx(0.9, abs=0.001)
    assert set(by_name(result)) == {"all", "main", "fresh", "grew", "leaf", "gone"}


@pytest.mark.parametrize("options", [[], ["--split"]])
def test_identical_profiles_have_no_colour(diff, options):
    assert not any(box.redness for box in boxes(diff(*options, after=BEFORE).stdout))


def test_normalizing_leaves_equal_shares_grey(diff):
    drawn = by_name(diff("-n", before="a 1\nb 2\n", after="a 10\nb 20\n"))
    assert [box.redness for box in drawn.values()] == [0, 0, 0]


def test_folded_has_the_union_of_stacks(diff):
    result = diff(
        "--folded", "--format=folded", before="b 2\na 9007199254740993\n", after="b 3\nc 0.5\n"
    )
    assert result.lines == ["a 9007199254740993 0", "b 2 3", "c 0 0.5"]


def test_folded_normalizes_and_strips_as_difffolded_does(diff):
    result = diff("--folded", "-ns", before="a;0x1f 1\na;0xAB 1\nb 1\n", after="a;0x2 5\nb 5\n")
    assert result.lines == ["a;0x... 6 5", "b 3 5"]


def test_only_folded_text_keeps_exact_names(diff):
    builds = {"before": "f.isra.0 1\n", "after": "f.constprop.1 2\n"}
    assert diff("--folded", **builds).lines == ["f.constprop.1 0 2", "f.isra.0 1 0"]
    assert diff("--folded", "--line-up", **builds).lines == ["f 1 2"]
    assert set(by_name(diff(**builds))) == {"all", "f"}


def test_a_side_is_the_mean_of_its_runs(scorch, tmp_path):
    write_runs(tmp_path / "A", [{"a": 1}, {"a": 2, "b": 4}])
    write_runs(tmp_path / "B", [{"a": 3}] * 3)
    assert scorch("diff", "--folded", "A", "--vs", "B").lines == ["a 1.5 3", "b 2 0"]


def test_a_filter_may_empty_one_side(diff):
    assert diff("--folded", "--focus", "fresh").lines == ["main;fresh 0 100"]


@pytest.mark.parametrize(
    "options, message",
    [
        ("--focus nothing", "no samples are left"),
        ("--focus fresh -n", "one side"),
        ("--flamechart", "flame chart"),
        ("--split --folded", "--split"),
    ],
)
def test_errors(scorch, write, options, message):
    assert message in scorch.error("diff", *options.split(), write("a", BEFORE), write("b", AFTER))
