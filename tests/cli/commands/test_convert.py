"""convert and sizes."""

import csv
import io

import pytest

from pprof_peers import CODE, CPU, EVENTS, decode, encode, go_top, scorch_top

PERIOD_NS = 2_004_008  # of each of the 200 samples in `recording`
WITH_EVENTS = [["--to", "scorch"], ["--to", "pprof", "--variant=label"], ["--to=pprof-breakdown"]]


@pytest.fixture
def recording(fixtures):
    return fixtures / "perf-script/dwarf-srcline.txt.gz"


@pytest.mark.parametrize("target", WITH_EVENTS)
def test_every_view_is_the_same_after_converting(scorch, recording, target):
    scorch("convert", recording, *target, "-o", "out")
    for view, total in (
        (["--root", "comm,tid", "--by", "line"], 200 * PERIOD_NS),
        (["--root", "comm", "--time", "20ms:90ms", "--metric", "samples"], 70),
        (["--root", "none", "--label", "comm=worker", "--sort", "time"], 181 * PERIOD_NS),
        (["--root", "comm", "--flamechart", "--by", "address"], 200 * PERIOD_NS),
    ):
        lines = scorch("fold", *view, "out").lines
        assert sum(int(line.split()[-1]) for line in lines) == total
        assert lines == scorch("fold", *view, recording).lines


@pytest.mark.parametrize(
    "name", ["perf-script/two-events.txt.gz", "pprof/allocs.pb.gz", "austin/full.mojo.gz"]
)
def test_scorch_keeps_all_that_info_and_flame_show(scorch, fixtures, name):
    assert scorch("convert", fixtures / name, "-o", "a.scorch").stderr == ""
    wanted = scorch.json("info", fixtures / name)
    assert scorch.json("info", "a.scorch") == {**wanted, "format": "scorch"}
    assert scorch("flame", "a.scorch").text == scorch("flame", fixtures / name).text


@pytest.mark.parametrize("name", ["a.scorch", "a.pb.gz", "a.folded"])
@pytest.mark.parametrize(
    "options, total",
    [
        (["--focus", "^serve_request$", "--ignore", "compress"], 140 * PERIOD_NS),
        (["--hide", "^work$|thread", "--fold-recursion"], 200 * PERIOD_NS),
        (["--show-from", "^search_tree$"], 60 * PERIOD_NS),
        (["--time", ":50ms", "--label", "comm=worker", "--metric", "samples"], 38),
    ],
)
def test_filters_give_what_fold_gives(scorch, recording, name, options, total):
    options = [*options, "--root", "tid"]
    scorch("convert", recording, *options, "-o", name)
    stacks = scorch("fold", name).stacks
    assert sum(stacks.values()) == total
    assert stacks == scorch("fold", *options, recording).stacks


def test_the_name_or_the_options_choose_format_and_compression(scorch, tmp_path):
    for words, kind, magic in (
        (["-o", "a.scorch"], "scorch", b"\x89scorch"),
        (["-o", "a.pprof"], "pprof", b"\x1f\x8b"),
        (["--compress", "zstd", "-o", "a.pb.gz"], "pprof", b"\x28\xb5\x2f\xfd"),
        (["--compress", "none", "--to", "pprof", "-o", "b.scorch"], "pprof", b"\n"),
        (["-o", "a.folded"], "folded", b"a;b 3\n"),
    ):
        scorch("convert", *words, stdin="a;b 3\n")
        assert (tmp_path / words[-1]).read_bytes().startswith(magic)
        assert scorch.json("info", words[-1])["format"] == kind


@pytest.mark.parametrize(
    "words, cause",
    [
        ([], "--to FORMAT"),
        (["-o", "a.txt"], ".scorch, .pprof"),
        (["--to", "austin"], "formats that scorch writes"),
        (["-o", "a.scorch", "--variant", "label"], "--variant is for pprof"),
        (["--to", "pprof-breakdown", "--variant", "plain"], "doesn't go with"),
        (["-o", "a.pprof", "--reverse"], "--reverse is for folded"),
    ],
)
def test_bad_options(scorch, words, cause):
    assert cause in scorch.error("convert", *words, stdin="a 1\n")


def test_a_failure_leaves_the_output_untouched(scorch, write, tmp_path):
    good, bad, out = (
        write("good", "a 5000000000000000000\nb 1.5\n"),
        write("bad", b"\0\1"),
        write("out.pprof", "old"),
    )
    assert "bad" in scorch.error("convert", good, bad, "-o", out)
    assert "no samples are left" in scorch.error("convert", good, "--focus", "z", "-o", out)
    assert "too large" in scorch.error("convert", good, "-o", out)
    assert out.read_text() == "old" and len(list(tmp_path.iterdir())) == 3


def test_what_the_target_cannot_hold_is_named(scorch, write):
    path = write("a.pb", encode(EVENTS))
    said = scorch("convert", path, "-o", "b.pprof").stderr
    assert "times of 5 events" in said and "--keep-labels trace" in said
    assert scorch.json("info", "b.pprof")["labels"] == ["comm"]
    scorch("convert", path, "--keep-labels", "trace", "-o", "b.pprof")
    assert scorch("fold", "--label", "trace=b", "b.pprof").stacks == {"main;parse": 30}
    said = scorch("convert", path, "--root", "comm", "-o", "b.folded").stderr
    assert "times, metric samples, label trace" in said


def test_two_values_stay_two(scorch):
    assert scorch("convert", "--to", "folded", stdin="a;b 1 2\n").text == "a;b 1 2\n"


def test_merging_agrees_with_go(scorch, fixtures, tmp_path):
    path = fixtures / "pprof/cpu.pb.gz"
    scorch("convert", path, path, path, "-o", "all.pb.gz")
    merged = tmp_path / "all.pb.gz"
    assert scorch_top(scorch, merged) == go_top(path, path, path) == go_top(merged)
    assert len(decode(merged)["sample"]) == len(decode(path)["sample"])
    assert decode(merged)["duration_nanos"][0] == 3 * decode(path)["duration_nanos"][0]


def test_merging_lines_up_metrics_mappings_and_times(scorch, write, tmp_path):
    def profile(start, types, values, comments):
        text = f"""{types} default_sample_type: 'cpu' comment: {comments} time_nanos: {start}
            mapping {{ id: 1 filename: '/bin/app' memory_start: {start}
                memory_limit: {start + 99} }}
            location {{ id: 1 mapping_id: 1 address: {start + 5} }}
            sample {{ location_id: 1 value: {values} breakdown {{ ticks: 1 }} }}"""
        return write(f"in/{start}.pb", encode(text))

    profile(3000, CPU, [1], ["both", "one"])
    profile(4000, "sample_type { type: 'gc' unit: 'count' }" + CPU, [7, 2], ["both", "two"])
    assert "lack the metric gc" in scorch("convert", "in", *WITH_EVENTS[2], "-o", "all").stderr
    merged = decode(tmp_path / "all")
    assert (merged["comment"], len(merged["location"])) == (["both", "one", "two"], 1)
    assert merged["sample"][0]["value"] == [3, 7]
    assert merged["sample"][0]["breakdown"][0]["ticks"] == [1, 1001]


def test_merging_refuses_metrics_that_do_not_go_together(scorch, fixtures):
    inputs = fixtures / "pprof/cpu.pb.gz", fixtures / "pprof/allocs.pb.gz"
    assert "allocs.pb.gz: its metric" in scorch.error("convert", *inputs, "-o", "a.scorch")


def test_merging_adds_what_summing_adds(scorch, write):
    folded = write("folded", "app;f 2\n")
    unweighted = write("unweighted", "app 1 1.0: cycles: \n\t10 f (/a)\n")
    weighted = write("weighted", "app 1 1.0: 5 cycles: \n\t10 f (/a)\n")
    for inputs in ([unweighted, folded, folded], [folded, unweighted, folded]):
        scorch("convert", *inputs, "-o", "a.scorch")
        assert scorch("fold", *inputs).stacks == {"app;f": 5}
        for metric in ([], ["--metric", "samples"]):
            assert scorch("fold", "--root=none", *metric, "a.scorch").stacks == {"app;f": 4, "f": 1}
    refusal = scorch.error("convert", weighted, folded, "-o", "a.scorch")
    assert refusal == scorch.error("fold", weighted, folded)


def test_one_file_does_not_prune_another(scorch, write):
    sample = "sample { location_id: [2, 1] value: 1 }"
    write("in/a.pb", encode(f"{CPU} {CODE} {sample} drop_frames: 'parse'"))
    write("in/b.pb", encode(f"{CPU} {CODE} {sample}"))
    scorch("convert", "in", "-o", "all.pprof")
    assert scorch("fold", "all.pprof").stacks == {"main": 1, "main;parse": 1}


def sizes(scorch, *paths):
    rows = csv.DictReader(io.StringIO(scorch("sizes", "--csv", *paths).text))
    assert rows.fieldnames == "filename,compression,plain,label,breakdown,scorch".split(",")
    return {(row.pop("filename"), row.pop("compression")): row for row in rows}


@pytest.mark.threaded
def test_sizes_are_those_of_the_files_that_convert_writes(scorch, recording):
    def size(*words):
        return str(len(scorch("convert", recording, *words).stdout))

    rows = sizes(scorch, recording)
    assert [compression for _, compression in rows] == ["none", "gzip", "zstd"]
    for (_, compression), row in rows.items():
        assert row.pop("scorch") == size("--to", "scorch")
        for variant, found in row.items():
            assert found == size("--to", "pprof", "--variant", variant, "--compress", compression)


def test_the_table_gives_bytes_per_event(scorch, write):
    path = write('=a,"b"', encode(EVENTS))
    own = int(sizes(scorch, path)['\'=a,"b"', "none"]["scorch"])
    title, _, first, *_ = scorch("sizes", path).lines
    assert "5 events" in title and first.split()[-2:] == [str(own), f"{own / 5:.1f}"]
    assert "no sample has a time" in scorch("sizes", stdin="a 1\n").stderr
    sorted_ = scorch("sizes", "--sort", "value", "--by", "line", path)
    assert sorted_.lines[2] == first and "store frames as they are" in sorted_.stderr


@pytest.mark.parametrize(
    "options, expected",
    [
        (["--focus", "^two$"], {"two;main;work": 1}),
        (["--ignore", "^two$"], {"one;main;work": 2}),
        (["--label", "comm=two", "--hide", "main"], {"two;work": 1}),
        (["--hide", "main"], {"one;work": 2, "two;work": 1}),
    ],
)
def test_threads_that_share_a_stack_are_filtered_apart(scorch, options, expected):
    sample = "{} 1 1.000000: 1 cpu-clock:\n\t2 work (/app)\n\t1 main (/app)\n\n"
    text = "".join(map(sample.format, ["one", "two", "one"]))
    converted = scorch("convert", "--to", "scorch", *options, stdin=text).stdout
    assert scorch("fold", stdin=converted).stacks == expected
