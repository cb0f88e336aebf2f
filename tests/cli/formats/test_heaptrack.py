"""heaptrack's files: a written one with known answers, and real ones."""

import pytest

import native


@pytest.fixture
def written(fixtures):
    return (fixtures / "heaptrack/written.txt").read_text()


@pytest.mark.parametrize(
    "metric, in_main, in_grow",
    [("allocations", 2, 3), ("allocated", 1008, 300), ("temporary", 1, 1), ("peak", 1008, 100)],
)
def test_metrics(scorch, written, metric, in_main, in_grow):
    stacks = scorch("fold", "--metric", metric, stdin=written).stacks
    assert stacks == {"main": in_main, "main;label;grow": in_grow}


def test_leaks_lines_and_times(scorch, written):
    assert scorch("fold", "--metric", "leaked", "--by", "line", stdin=written).stacks == {
        "main (shop.c:10);label (shop.c:30);grow (shop.c:20)": 200
    }
    later = scorch("fold", "--metric", "allocated", "--time", "10ms:", stdin=written)
    assert later.stacks == {"main": 1000, "main;label;grow": 100}
    assert scorch.json("info", stdin=written)["duration_ns"] == 20_000_000


def test_a_graph_says_what_its_width_means(scorch, written):
    assert "share of allocations" in scorch("flame", stdin=written).text
    assert "share of bytes" in scorch("flame", "--metric", "leaked", stdin=written).text


def test_version_2_has_strings_without_sizes(scorch):
    older = "v 10100 2\nX ./shop\ns a b\ni 1 0 1\nt 1 0\na 8 1\n+ 0\n# strings: 1\n"
    assert scorch("fold", "--strict", stdin=older).stacks == {"a b": 1}


def test_what_is_refused(scorch, written):
    newer = written.replace("v 10400 3", "v 20000 4")
    assert "line 1: heaptrack file version 4 " in scorch.error("fold", stdin=newer)
    assert "--interpret" in scorch.error("fold", stdin="v 10400 3\nx 6 ./shop\n")
    assert "a second recording" in scorch.error("fold", stdin=written * 2)


def test_a_command_may_hold_newlines(scorch, written):
    script = written.replace("X ./shop", "X ./shop -c import x\n\nv = 1\n+ 0\nI am\ns = 2")
    assert scorch("fold", "--strict", stdin=script).stacks == scorch("fold", stdin=written).stacks
    assert "./shop -c import x v = 1 + 0 I am s = 2" in scorch("info", stdin=script).text


def test_damage_and_cuts_are_reported(scorch, written):
    for damage in ("+ ff", "- 2", "t 1 99"):
        damaged = written.replace("c a\n", f"c a\n{damage}\n")
        assert "line 24: not a sound record" in scorch.error("fold", stdin=damaged)
    cut = written.split("c a")[0]
    assert "cut short" in scorch("fold", stdin=cut).stderr
    totals = scorch.totals(stdin=cut)
    assert totals["peak"] > 0 and totals["leaked"] == 0


@pytest.mark.recording
def test_a_program(scorch, tmp_path):
    native.need("heaptrack", group="profilers")
    program = native.build(tmp_path / "heap", "heap.c", "-O0")
    profiler = ["--profiler", "heaptrack -o {out} {cmd}", "--warmup", 0, "--keep", "runs"]
    verdict = scorch.json(
        "ab", *profiler, "--runs", 2, f"{program} 10", f"{program} 20", env=native.OFFLINE
    )
    assert (verdict["metric"], verdict["total"]["delta"]) == ("allocations", 300)

    def own(metric):
        rows = scorch.json("top", "--metric", metric, "runs/base/run-01.scorch")["rows"]
        return {row["name"]: row["self"] for row in rows}

    assert own("temporary")["make_label"] == 300
    assert own("allocated")["make_label"] == 300 * 40
    assert own("leaked")["keep_receipt"] == own("peak")["keep_receipt"] == 30 * 700
    assert own("peak")["make_label"] == 40


def test_blank_lines_indentation_and_a_prompt(scorch, written):
    expected = {"main": 2, "main;label;grow": 3}
    spaced = "\n" + written.replace("\n", "\n\n  ")
    assert scorch("fold", "--strict", stdin=spaced).stacks == expected
    result = scorch("fold", stdin="$ zcat heaptrack.gz\n" + written)
    assert result.stacks == expected and "skipped 1 line, at line 1" in result.stderr
