"""scorch system, and what other commands do with system metrics."""

import csv
import io

import pytest

from scorch_format import chunks, make_chunk
from system_file import SECOND, SERIES, TICKS, make_file, make_payload, make_series, read_values


@pytest.fixture
def simulated(fixtures):
    return fixtures / "scorch/v1-system.scorch"


def by_key(run):
    return {(s["collector"], s["name"], s["instance"]): s for s in run["series"]}


def values(run):
    return {key: series["values"] for key, series in by_key(run).items()}


def test_the_stored_file_opens_as_the_format_page_says(scorch, simulated):
    run = scorch.json("system", "--strict", "--show-zero", simulated)
    expected = read_values(simulated.read_bytes())
    assert len(expected) == 74
    assert values(run) == {key: pytest.approx(found) for key, found in expected.items()}
    assert (run["interval_ns"], len(run["times_ns"])) == (SECOND, 31)
    assert [finding["rule"] for finding in run["findings"]] == ["disk-saturation"]
    times = expected["recorder", "collect", "cpu"]
    assert run["recorder"][0] == {
        **{"collector": "cpu", "phase": "collect", "calls": 31, "failures": 0},
        **{"total_ns": sum(times), "max_ns": max(times)},
    }
    assert run["log"] == [{"time_ns": 0, "collector": "rdma", "message": "there is no device"}]


def test_zero_is_hidden_but_not_what_is_unavailable(scorch, simulated):
    shown = by_key(scorch.json("system", simulated))
    assert ("vm", "pswpout", "") not in shown
    assert shown["counters", "ipc", ""]["unavailable"] == "the CPU has no counters"
    assert set(shown["counters", "ipc", ""]["values"]) == {None}
    text = scorch("system", simulated).text
    assert "not available (the CPU has no counters): ipc" in text
    assert text.index("A disk was saturated") < text.index("busy") < text.index("own cost")
    assert "pswpout" not in text and "swappiness" not in text
    everything = scorch("system", "--show-zero", "--settings", simulated).text
    assert "pswpout" in everything and "swappiness" in everything


def test_statistics_and_sparklines(scorch, write):
    path = write("x", make_file({"a b bytes": [*range(1, 101)], "a c count/s": [0] * 99 + [60]}))
    ramp = scorch.json("system", path)["series"][0]
    keys = ("mean", "min", "p50", "p90", "p99", "max")
    assert [ramp[key] for key in keys] == [50.5, 1, 50, 90, 99, 100]
    row = scorch("system", path).lines[-1].split()
    assert row == ["c", "0.60/s", "0/s", "0/s", "0/s", "60/s", "▁" * 23 + "▇"]


def test_no_more_than_all_the_time_is_spent_stalled(scorch, write):
    def figures(*shares):
        path = write("x", make_file({"pressure cpu-some percent": list(shares)}))
        (series,) = scorch.json("system", path)["series"]
        return series["values"], series["mean"], series["max"]

    assert figures(40, 130, None, 70) == ([40, 100, None, 70], 80, 100)
    assert figures(99, 104) == ([99, 100], 100, 100)


def test_a_long_run_is_thinned_and_says_so(scorch, write):
    path = write("x", make_file({"a b count": [7 if i != 333 else 1007 for i in range(1000)]}))
    result = scorch("system", "--json", "--points", 40, path)
    assert "thinned to one value for 32 ticks" in result.stderr
    (series,) = result.json["series"]
    assert len(series["values"]) == len(result.json["times_ns"]) == 32
    assert (series["mean"], series["p50"], series["max"]) == (8, 7, 1007)
    assert scorch("system", "-q", "--points", 40, path).text.count("▇") == 1
    part = scorch("system", "--json", "--points", 40, "--time", "332s:335s", path)
    assert (part.json["series"][0]["values"], part.stderr) == ([7, 1007, 7], "")


def test_processes_are_ranked_by_use_and_paired_by_name(scorch, write):
    def run(name, first_pid, uses):
        series = {f"processes cpu cores job/{first_pid + i}": use for i, use in enumerate(uses)}
        return write(name, make_file(series))

    base, new = run("a", 100, [1, 3, 2, 9, 4, 5, 6, 7]), run("b", 700, [18, 1])
    rows = [line.split() for line in scorch("system", "--limit", 2, base).lines[-3:]]
    assert [row[:2] for row in rows] == [["cpu", "job/103"], ["cpu", "job/107"], ["and", "6"]]
    row = scorch("system", "--limit", 1, base, "--vs", new).lines[-2].split()
    assert (*row[1:5], row[9], row[-1]) == ("job/103", "vs", "700", "9", "18", "+100%")


def test_two_runs_side_by_side(scorch, write):
    def run(name, level, settings):
        series = {"a b count": [level, level, 9], "a nil count": [0] * 3}
        return write(name, make_file(series, settings))

    base = run("a", 0, {"sysctl": {"x": "1", "y": "2"}, "kernel-config": {"CONFIG_A": "y"}})
    new = run("b", 4, {"sysctl": {"x": "1", "y": "3", "z": "0"}})
    both = scorch.json("system", base, "--vs", new, "--time", ":2s")
    assert [values(both[side]) for side in ("base", "new")] == [
        {("a", "b", ""): [0, 0]},
        {("a", "b", ""): [4, 4]},
    ]
    assert [tuple(row.values()) for row in both["differing_settings"]] == [
        ("sysctl", "y", "2", "3"),
        ("sysctl", "z", None, "0"),
    ]
    rows = [line.split() for line in scorch("system", base, "--vs", new).lines]
    assert ["sysctl", "z", "unset", "0"] in rows
    assert scorch("system", "--csv", base, "--vs", new).lines[::4] == [
        "side,time_ns,collector,name,instance,unit,value",
        "new,1000000000,a,b,,count,4",
    ]


def test_the_machines_memory_is_shown_as_a_size(scorch, write):
    base, new = (
        write(size, make_file({"a b count": 1}, {"machine": {"memory": size}}))
        for size in (str(16 << 30), str(3 << 29))
    )
    assert "memory   16.0 GiB" in scorch("system", base).lines
    both = scorch("system", base, "--vs", new).text
    assert "from '16.0 GiB' to '1.50 GiB'" in both and "16.0 GiB  1.50 GiB" in both
    assert scorch.json("system", base)["settings"][0]["value"] == str(16 << 30)


def test_one_long_name_widens_no_other_row(scorch, write):
    path = write("x", make_file({"a b c": 1}, {"machine": {"x" * 5000: "1", "cpus": "2"}}))
    assert "cpus     2" in scorch("system", path).lines


def test_what_a_file_shares_is_not_written_out_without_end(scorch, write):
    long_name = write("x", make_file({f"a {'b' * 3000} c {i}": 1 for i in range(100)}))
    assert "--max-unpacked" in scorch.error("system", "--max-unpacked", "200K", long_name)
    steady = write("y", make_file({f"a b c {i}": 1 for i in range(100)}, seconds=300))
    for style in ("--json", "--csv"):
        assert "--points" in scorch.error("system", style, "--max-unpacked", "200K", steady)
        assert scorch("system", style, "--max-unpacked", "200K", "--points", 20, steady).text


def test_names_stay_text(scorch, write):
    name = '=a) "b",\n\x1b[31m/7'
    path = write("x", make_file({f"processes rss bytes {name}": [1.5, None, 2], "a b c": 1}))
    assert ("processes", "rss", name) in by_key(scorch.json("system", path))
    assert "\x1b" not in scorch("system", path).text
    rows = list(csv.reader(io.StringIO(scorch("system", "--csv", "--series", "rss", path).text)))
    assert rows[1:] == [
        [str(second * SECOND), "processes", "rss", "'" + name, "bytes", value]
        for second, value in ((1, "1.5"), (3, "2"))
    ]
    cut = write("x", make_file({"processes rss bytes é\udcc3/7": 1}))
    assert ",é\ufffd/7," in scorch("system", "--csv", cut).stdout.decode()


def test_a_killed_or_damaged_recording_keeps_the_rest(scorch, simulated, write):
    data = simulated.read_bytes()
    whole = values(scorch.json("system", simulated))["cpu", "busy", ""]
    ticks = [chunk for chunk in chunks(data) if chunk.type == TICKS]
    cut = scorch("system", "--json", write("cut", data[: ticks[7].end - 1]))
    assert "cut short" in cut.stderr and values(cut.json)["cpu", "busy", ""] == whole[:7]

    lost = [chunk for chunk in chunks(data) if chunk.type == SERIES][1]
    damaged = scorch("system", "--json", write("bad", data[: lost.end - 9] + data[lost.end :]))
    found = values(damaged.json)
    assert "damaged" in damaged.stderr and found["cpu", "busy", ""] == whole
    assert ("processes", "cpu", "job/14") not in found and ("processes", "cpu", "job/24") in found


@pytest.mark.parametrize(
    "kind, payload, message",
    [
        (SERIES, make_series(["a b c", "a b c"]), "defined twice"),
        (SERIES, make_series(["a b c"])[:-1], "cut short"),
        (TICKS, make_payload([0], [0], [0], [1], [5 << 3]), "series 5 is not defined"),
        (TICKS, make_payload([0], [0], [0], [2**60]), "cut short"),
        (TICKS, make_payload([0], [0], [1], [0]), "runs backwards"),
    ],
)
def test_bad_chunks_are_named(scorch, write, kind, payload, message):
    path = write("x", b"\x89scorch\n\1\0\0\0" + make_chunk(kind, 0, payload, 1, 0, 0))
    error = scorch.error("system", path)
    assert "chunk at byte 12" in error and message in error


def test_a_recording_without_samples(scorch, simulated):
    info = scorch.json("info", simulated)
    assert (info["metrics"], info["duration_ns"]) == ([], 30 * SECOND)
    assert [info["system"][key] for key in ("series", "ticks", "settings")] == [74, 31, 3]
    assert "swappiness" not in scorch("info", simulated).text
    for words in (["flame"], ["top"], ["fold"], ["convert", "-o", "x.pprof"]):
        assert "'scorch system'" in scorch.error(*words, simulated)


def test_convert_keeps_them_or_says_that_it_does_not(scorch, simulated, fixtures, write):
    whole = scorch.json("system", simulated)
    scorch("convert", simulated, "-o", "copy.scorch")
    assert scorch.json("system", "copy.scorch") == whole
    scorch("convert", simulated, "--time", "12s:20s", "-o", "part.scorch")
    part = scorch.json("system", "part.scorch")
    assert part == scorch.json("system", "--time", "12s:20s", simulated)
    assert part["times_ns"] == whole["times_ns"][13:21]

    scorch("convert", write("x.folded", "a;b 1\nc 2\n"), "-o", "stacks.scorch")
    front = (scorch.cwd / "stacks.scorch").read_bytes()
    both = write("both.scorch", make_file({"a b count": [1, 2]}, front=front))
    scorch("convert", both, "--focus", "c", "-o", "c.scorch")
    assert scorch("fold", "c.scorch").stacks == {"c": 2}
    assert values(scorch.json("system", "c.scorch")) == {("a", "b", ""): [1, 2]}
    for words in (["-o", "x.pprof"], ["-o", "y.folded"], [both, "-o", "two.scorch"]):
        assert "system metrics" in scorch("convert", both, *words).stderr
    assert "no system metrics" in scorch.error("system", "two.scorch")


def test_mistakes_are_explained(scorch, simulated):
    assert "--vs" in scorch.error("system", simulated, simulated)
    assert "each side" in scorch.error("system", simulated, "--vs")
    assert "no tick" in scorch.error("system", "--time", "1h:", simulated)
    assert "no series matches" in scorch.error("system", "--series", "zzz", simulated)
    assert "one of" in scorch.error("system", "--json", "--csv", simulated)


def test_a_process_without_namesakes_is_paired_by_name_alone(scorch, write):
    base, new = (write(f"{pid}", make_file({f"processes cpu cores db/{pid}": 1})) for pid in (5, 6))
    assert scorch("system", base, "--vs", new).lines[-1].split()[:3] == ["cpu", "db", "1"]
