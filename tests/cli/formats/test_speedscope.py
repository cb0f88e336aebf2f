"""Reading speedscope's files. test_export.py has the writing."""

import json

import pytest

FRAMES = [{"name": "a"}, {"name": "b", "file": "b.rb", "line": 3, "col": None}]


def file_of(*profiles, **keys):
    return json.dumps({"shared": {"frames": FRAMES}, "profiles": profiles, **keys})


def sampled(unit="none", samples=([0, 1], [0]), weights=(1, 2), **keys):
    return {"type": "sampled", "unit": unit, "samples": samples, "weights": weights, **keys}


def evented(text, unit="milliseconds", **keys):
    """Each word of the text is a type, a frame, "@" and a position."""
    events = [{"type": w[0], "frame": int(w[1]), "at": float(w[3:])} for w in text.split()]
    return {"type": "evented", "unit": unit, "events": events, **keys}


def test_py_spy(scorch, fixtures):
    path = fixtures / "viewers/py-spy.speedscope.json.gz"
    info = scorch.json("info", path)
    assert scorch.totals(path) == {
        "duration": info["events"] * 10_000_000,
        "samples": info["events"],
    }
    assert info["default_metric"] == "duration" and info["labels"] == ["tid", "comm"]
    stacks = scorch("fold", "--by", "line", "--root", "tid", path).stacks
    [waiting] = [
        stack for stack in stacks if stack.endswith(";wait_for_card (/tmp/shop/shop.py:14)")
    ]
    assert not any(
        "receipts" in stack for stack in stacks if stack.startswith(waiting.split(";")[0])
    )


@pytest.mark.parametrize(
    "unit, wanted, scale",
    [
        ("none", "count", 1),
        ("bytes", "bytes", 1),
        ("nanoseconds", "nanoseconds", 1),
        ("microseconds", "nanoseconds", 10**3),
        ("milliseconds", "nanoseconds", 10**6),
        ("seconds", "nanoseconds", 10**9),
    ],
)
def test_units(scorch, unit, wanted, scale):
    for profile in (sampled(unit), evented("O0@5 O1@5 C1@6 C0@8", unit)):
        assert scorch.json("top", stdin=file_of(profile))["unit"] == wanted
        assert scorch("fold", stdin=file_of(profile)).stacks == {"a;b": scale, "a": 2 * scale}


def test_fractions(scorch):
    thirds = sampled("seconds", [[0]] * 3000, [1 / 3] * 3000)
    assert scorch("fold", stdin=file_of(thirds)).stacks == {"a": 1000 * 10**9}
    assert scorch("fold", stdin=file_of(sampled(weights=[0.5, 2]))).stacks == {"a;b": 0.5, "a": 2}
    events = evented("O0@0 O1@0.25 C1@0.5 C0@1.5", "none")
    assert scorch("fold", "--strict", stdin=file_of(events)).stacks == {"a": 1.25, "a;b": 0.25}


def test_numbers_in_quotes(scorch):
    quoted = sampled("seconds", [["0", "1"], ["0"]], ["1.5", "2e0"], startValue="0", endValue="3.5")
    frames = {"frames": [{"name": "a"}, {"name": "b", "file": "b.rb", "line": "3"}]}
    stacks = scorch("fold", "--by", "line", stdin=file_of(quoted, shared=frames)).stacks
    assert stacks == {"a;b (b.rb:3)": 1_500_000_000, "a": 2_000_000_000}
    with_comma = file_of(sampled(weights=["1,5", 2]))
    assert "the quote that ends a number, but found ','" in scorch.error("fold", stdin=with_comma)


def test_a_frame_without_a_name(scorch):
    content = file_of(sampled(), shared={"frames": [{"name": "a"}, {"name": None}]})
    assert scorch("fold", stdin=content).stacks == {"a;[unknown]": 1, "a": 2}


def test_each_kind_of_unit_is_a_metric_and_keys_come_in_any_order(scorch):
    text = json.dumps(json.loads(file_of(sampled("seconds"), sampled("bytes"))), sort_keys=True)
    totals = [(m["name"], m["total"]) for m in scorch.json("info", stdin=text)["metrics"]]
    assert totals == [("duration", 3 * 10**9), ("size", 3)]


@pytest.mark.parametrize(
    "name, root",
    [
        ('Process 7 Thread 0x1F "a "b""', '7;31;a_"b"'),
        ('Thread 8 ""', "8"),
        ("rbspy profile - pid 9", "9"),
        ("Thread pool", "Thread_pool"),
    ],
)
def test_names_of_profiles_become_labels(scorch, name, root):
    text = file_of(sampled(samples=[[1]], weights=[1], name=name))
    stacks = scorch("fold", "--root", "pid,tid,comm", "--by", "line", stdin=text).stacks
    assert stacks == {f"{root};b (b.rb:3)": 1}


def test_events_keep_their_times(scorch):
    late, early = evented("O1@130 C1@140", startValue=120), evented("O0@110 C0@150", startValue=100)
    stacks = scorch("fold", "--time", "20ms:35ms", stdin=file_of(late, early)).stacks
    assert stacks == {"a": 15_000_000, "b": 5_000_000}


def test_open_frames_last_until_the_end(scorch):
    result = scorch("fold", stdin=file_of(evented("O0@0 O1@1", "none", endValue=5)))
    assert result.stacks == {"a": 1, "a;b": 4} and "left open" in result.stderr


def test_a_cut_weight_is_not_taken(scorch):
    text = file_of(sampled(weights=[10, 20]))
    result = scorch("fold", stdin=text[: text.index("20") + 1])
    assert result.stacks == {"a;b": 10} and "before the cut" in result.stderr


@pytest.mark.parametrize(
    "text, cause",
    [
        (file_of(sampled(), version="2.0.0"), 'version "2.0.0" is not'),
        (file_of(sampled(), **{"$schema": "v2.json"}), 'schema "v2.json" is not'),
        (file_of(sampled(type="tree")), 'profile type "tree" is not'),
        (file_of(sampled("joules")), 'unit "joules" is not'),
        (file_of(sampled(weights=[1])), "2 samples, but 1 weights"),
        (file_of(sampled(samples=[[0], [2]])), "no frame 2"),
        (file_of(sampled("seconds", weights=[1, 1e300])), "too large"),
        (file_of(evented("O0@2 C0@1", name="p")), 'profile "p": event 2 is earlier'),
        (file_of(evented("O0@0 O1@1 C0@2")), "event 3 closes frame 0"),
        (file_of(), "no samples"),
    ],
    ids=range(10),
)
def test_faults_are_named(scorch, text, cause):
    assert cause in scorch.error("fold", stdin=text)


@pytest.mark.parametrize("metric, total", [("cpu", 662 * 2_004_008), ("samples", 662)])
def test_round_trip(scorch, fixtures, metric, total):
    path = fixtures / "perf-script/pid-tid-cpu.txt.gz"
    scorch("convert", path, "--metric", metric, "-o", "a.speedscope.json")
    wanted = scorch("fold", "--root", "pid,tid,comm", "--metric", metric, path).stacks
    assert sum(wanted.values()) == total
    assert scorch("fold", "--root", "pid,tid,comm", "a.speedscope.json").stacks == wanted
