"""The Trace Event Format: duration events, and the samples that a trace can hold."""

import gzip
import json
import random
from collections import Counter

import pytest


def event(phase, name, ts, dur=None, **more):
    length = {} if dur is None else {"dur": dur}
    return {"ph": phase, "name": name, "ts": ts, "pid": 1, "tid": 2, **length, **more}


def events(short):
    """From "B a 0, X b 1 2": the phase, name, time and any length of each; "-" is no name."""
    rows = (row.replace("-", "_", 1).split() for row in short.split(","))
    return [event(phase, name.strip("_"), *map(int, times)) for phase, name, *times in rows]


@pytest.fixture
def fold(scorch):
    return lambda trace, *words: scorch("fold", *words, stdin=json.dumps(trace))


def microseconds(result):
    return {stack: value / 1000 for stack, value in result.stacks.items()}


@pytest.mark.parametrize(
    "short, expected, message",
    [
        ("B a 0, B b 1, E - 3, E - 9", {"a": 7, "a;b": 2}, ""),
        ("B a 0, B b 1, E end 3, E end 9", {"a": 7, "a;b": 2}, ""),
        ("B a 0, B b 0, E b 4, E a 4, B c 4, E c 5", {"a;b": 4, "c": 1}, ""),
        ("B a 0, B b 1, E a 4, E b 4", {"a": 1, "a;b": 3}, ""),
        ("B a 0, E b 2, B b 2, E a 4", {"a": 4}, ""),
        ("X b 0 2, B a 0, E a 5", {"a": 3, "a;b": 2}, ""),
        ("X a 0 5, X b 0 5", {"a;b": 5}, ""),
        ("X c 1 1, X b 0 5, X a 0 5", {"a;b": 4, "a;b;c": 1}, ""),  # written as they end
        ("X a 0 10, X b 9 10, X c 12 8", {"a": 9, "b": 3, "b;c": 8}, ""),  # rounded times
        ("X a 0 10, X b 7 10", {"a": 7, "b": 10}, "1 event overlapped"),
        ("B a 0, X b 2 3", {"a": 2, "a;b": 3}, "1 event never ended"),
        ("E z 0, B a 1, E z 2, E a 3", {"a": 2}, "the end of 2 events that never began"),
        ("X a 0, X b 0 1, i c 0, b d 0, e d 9", {"b": 1}, "1 event without a time or a length"),
    ],
)
def test_events_pair_and_nest(fold, short, expected, message):
    result = fold(events(short))
    assert microseconds(result) == expected
    assert message in result.stderr if message else not result.stderr


def test_a_random_tree_in_random_order(fold):
    rng, trace, expected = random.Random(1), [], Counter()

    def call(stack, start, tid):
        now = start + 2
        for _ in range(rng.randrange(5) if len(stack) < 6 else 0):
            end = call([*stack, rng.choice("abc")], now, tid)
            expected[";".join(stack)] -= end - now
            now = end + 2
        expected[";".join(stack)] += now - start
        if rng.randrange(2):
            trace.append(event("X", stack[-1], start, now - start, tid=tid))
        else:
            trace.extend(event(ph, stack[-1], ts, tid=tid) for ph, ts in zip("BE", (start, now)))
        return now

    for tid in range(20):
        call(["main"], 1_700_000_000_000_000, tid)
    rng.shuffle(trace)
    assert microseconds(fold({"traceEvents": trace}, "--strict")) == expected


def test_threads_files_categories_and_both_clocks(fold, scorch):
    trace = [
        event("X", "a", 100, 10, tdur=7, cat="db", args={"filename": "a.py", "line": 3}),
        event("B", "b", 102.5, tts=50, args={"line": "?", "data": {"lines": [{}]}}),
        event("E", "b", "106.5", tts=52, args=None),
        event("X", "c", 100, 1, pid="Spans", tid="stream 7"),
        event("M", "thread_name", 0, args={"name": "Main"}),
        event("M", "process_name", 0, args={"name": "App"}),
    ]
    by_thread = {"App;Main;a": 6, "App;Main;a;b": 4, "Spans;stream_7;c": 1}
    assert microseconds(fold(trace, "--root=process,comm")) == by_thread
    assert microseconds(fold(trace, "--metric=cpu-duration")) == {"a": 5, "a;b": 2}
    assert microseconds(fold(trace, "--time=2us:3us")) == {"a": 0.5, "a;b": 0.5}
    assert "a (a.py:3) [db]" in fold(trace, "--names=full").stacks
    assert scorch.json("info", stdin=json.dumps(trace))["duration_ns"] == 10_000


def test_only_a_bare_array_may_be_left_open(scorch):
    text = json.dumps(events("X a 0 1, X b 1 1"))
    for ending in ("", ",", ",\n "):
        assert scorch("fold", "--strict", stdin=text[:-1] + ending).stacks.keys() == {"a", "b"}
    for cut, kept in ((text[:-2], {"a"}), ('{"traceEvents":' + text[:-1], {"a", "b"})):
        result = scorch("fold", stdin=cut)
        assert result.stacks.keys() == kept and "cut short" in result.stderr


def test_clangs_totals_are_left_out(scorch, fixtures):
    path = fixtures / "v8/clang.trace.gz"
    trace = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    whole = next(each["dur"] for each in trace if each["name"] == "ExecuteCompiler")
    stacks = scorch("fold", "--strict", path).stacks
    assert all(stack.startswith("ExecuteCompiler") for stack in stacks)
    assert sum(stacks.values()) == pytest.approx(whole * 1000, abs=3000)


def node(id, name, **more):
    return {"id": id, "callFrame": {"functionName": name, "url": "a.js", "lineNumber": 0}, **more}


def chunk(ts, nodes, samples, deltas, pid=1, **more):
    data = {"cpuProfile": {"nodes": nodes, "samples": samples}, "timeDeltas": deltas, **more}
    return event("P", "ProfileChunk", ts, pid=pid, tid=99, id="0x1", args={"data": data})


def test_chunks_are_joined_by_process_and_id_in_order_of_time(fold):
    trace = [
        chunk(300, [node(3, "g", parent=2)], [3, 2], [20, 40], lines=[8, 0]),
        chunk(200, [node(1, "(root)"), node(2, "f", parent=1)], [2], [10]),
        chunk(200, [node(1, "other")], [1, 1], [1, 1], pid=5),
        event("P", "Profile", 100, id="0x1"),
        event("X", "task", 100, 500),
    ]
    assert microseconds(fold(trace, "--root=tid")) == {"2;f": 50, "2;f;g": 40, "99;other": 2}
    assert fold(trace, "--by=line", "--time=30us:31us").stacks == {"f (a.js:1);g (a.js:8)": 1000}
    assert microseconds(fold(trace, "--metric=duration")) == {"task": 500}


def test_whole_profiles_and_lists_of_samples(fold):
    profile = {"nodes": [node(1, "f")], "startTime": 5, "samples": [1, 1], "timeDeltas": [1, 3]}
    whole = event("I", "CpuProfile", 50, args={"data": {"cpuProfile": profile}})
    assert microseconds(fold([whole, whole])) == {"f": 12}

    samples = [{"ts": str(ts), "tid": "1", "sf": sf} for ts, sf in ((0, 1), (2, "x"), (8, 1))]
    frames = {"x": {"name": "g", "parent": 1}, "1": {"name": "f"}}
    assert microseconds(fold({"samples": samples, "stackFrames": frames})) == {"f": 6, "f;g": 6}


def listed(*rows):
    samples = [dict(zip(["ts", "sf", "weight", "name"], row), tid=1) for row in rows]
    return {"stackFrames": {"1": {"name": "f"}, "2": {"name": "g"}}, "samples": samples}


def test_listed_samples_come_in_any_order(fold):
    backwards = [(ts, 1 + (ts >= 30)) for ts in range(99, -1, -1)]
    assert microseconds(fold(listed(*backwards))) == {"f": 30, "g": 70}


def test_listed_samples_have_weights_and_events(scorch, fold):
    assert microseconds(fold(listed((0, 1, "1"), (2, 2, 1), (4, 2, None)))) == {"f": 2, "g": 4}
    weighed = listed((0, 1, 500), (2, 2, "30"), (4, 2))
    assert fold(weighed, "--strict").stacks == {"f": 500, "g": 31}
    assert fold(weighed, "--metric=samples").stacks == {"f": 1, "g": 2}
    mixed = listed((0, 1, 500, "cycles"), (2, 2, 3, "faults"), (4, 2, 40, "cycles"))
    assert fold(mixed).stacks == {"f": 500, "g": 40} and "faults" in fold(mixed).stderr
    assert fold(mixed, "--metric=faults").stacks == {"g": 3}
    assert fold(mixed, "--label=event=cycles").stacks == {"f": 500, "g": 40}
    assert "weight is not a number" in scorch.error("fold", stdin=json.dumps(listed((0, 1, "x"))))


@pytest.mark.parametrize("layout", ["[%s,]", "[%s,\n]\n", '{"traceEvents": [%s, ], "x": 1}'])
def test_a_comma_may_follow_the_last_event(scorch, layout):
    text = layout % json.dumps(events("X a 0 5, X b 1 2"))[1:-1]
    assert microseconds(scorch("fold", "--strict", stdin=text)) == {"a": 3, "a;b": 2}
    assert "expected" in scorch.error("fold", stdin=text.replace("},", "},,"))
