"""V8's CPU and heap profiles, and the JSON reader under them."""

import gzip
import json
import random
import shutil
import subprocess

import pytest

import native

WINDOW = 64 << 10  # of the JSON reader, and of the first look at a file


def frame(name, url="", line=-1):
    return {"functionName": name, "url": url, "lineNumber": line, "columnNumber": line}


def cpuprofile(**changes):
    """main calls f; the samples are at 10, 30, 60 and 100 microseconds."""
    nodes = [
        {"id": 1, "callFrame": frame("(root)"), "children": [2, 4]},
        {"id": 2, "callFrame": frame("main", "file:///my%20app/a.js", 0), "children": [3]},
        {"id": 3, "callFrame": frame("f", "b.js", 9), "hitCount": 6},
        {"id": 4, "callFrame": frame("", "c.js", 0), "hitCount": 2},
    ]
    times = {"startTime": 5000, "endTime": 5200, "timeDeltas": [10, 20, 30, 40]}
    return {"nodes": nodes, "samples": [3, 2, 3, 4], **times, **changes}


WALL = {"main;f": 60_000, "main": 30_000, "(anonymous) (c.js)": 30_000}


@pytest.fixture
def fold(scorch):
    return lambda profile, *words: scorch("fold", *words, stdin=json.dumps(profile))


@pytest.fixture
def node():
    native.need("node", group="node")


@pytest.mark.recording
def test_node_records_a_known_hot_function_and_line(node, scorch, fixtures, tmp_path):
    program = shutil.copy(fixtures / "v8/shop.js", tmp_path)
    options = ["--cpu-prof", "--cpu-prof-name=cpu", "--heap-prof", "--heap-prof-name=heap"]
    options += ["--heap-prof-interval=65536", "--trace-event-file-pattern=trace"]
    options += ["--trace-event-categories=disabled-by-default-v8.cpu_profiler"]
    subprocess.run(["node", *options, program, "4e7"], cwd=tmp_path, check=True)

    for name in ("cpu", "trace"):
        rows = scorch.json("top", "--metric=samples", "--by=line", "--focus=checkout", name)["rows"]
        assert rows[0]["name"] == f"checksum ({program}:7)"
    samples = json.loads((tmp_path / "cpu").read_text())["samples"]
    assert scorch.json("info", "--strict", "cpu")["events"] == len(samples)
    assert "sum * 31" in scorch("annotate", "checksum", "cpu").text
    hottest = scorch.json("top", "--strict", "heap")["rows"][0]
    assert hottest["name"] == "receipts" and 2e6 < hottest["self"] < 8e6


@pytest.mark.recording
def test_ab_with_nodes_profiler(node, scorch, fixtures):
    template = "node --cpu-prof --cpu-prof-dir / --cpu-prof-name {out} {cmd}"
    commands = [f"{fixtures}/v8/shop.js {rounds}" for rounds in ("1e3", "2e7")]
    options = ["--runs=2", "--warmup=0", "--keep=runs", "--profiler", template]
    assert scorch.json("ab", *options, *commands)["metric"] == "wall"
    assert scorch.json("top", "--focus=checksum", "runs/new")["total"] > 0


def test_a_sample_lasts_until_the_next(fold, scorch):
    assert fold(cpuprofile()).stacks == WALL
    assert fold({"profile": cpuprofile()}).stacks == WALL
    assert fold(cpuprofile(), "--metric=samples").stacks["main;f"] == 2
    assert fold(cpuprofile(), "--time=30us:61us").stacks == {"main": 30_000, "main;f": 1_000}
    assert fold(cpuprofile(samples=[3, 3, 2, 4], timeDeltas=[10, 50, -30, 70.0])).stacks == WALL
    info = scorch.json("info", stdin=json.dumps(cpuprofile()))
    assert (info["events"], info["duration_ns"]) == (4, 200_000)


def test_many_samples_that_come_late(scorch):
    rng = random.Random(1)
    times = [100 * i - rng.choice([0, 0, 0, 250]) + 1000 for i in range(20_000)]
    ids = rng.choices([2, 3], k=len(times))
    deltas = [time - before for before, time in zip([0, *times], times)]
    pairs = sorted(zip(times, ids))
    of_main = sum(after - time for (time, id), (after, _) in zip(pairs, pairs[1:]) if id == 2)
    of_main += (pairs[-1][1] == 2) * (pairs[-1][0] - pairs[0][0]) / (len(pairs) - 1)
    nodes = cpuprofile()["nodes"]
    as_v8_writes = {"nodes": nodes, "startTime": 0, "samples": ids, "timeDeltas": deltas}
    for keys in (as_v8_writes, reversed(as_v8_writes)):
        text = json.dumps({key: as_v8_writes[key] for key in keys}, separators=(",", ":"))
        for words in ([], ["--time=0:10s"]):
            assert scorch("fold", *words, stdin=text).stacks["main"] == int(of_main * 1000)
        info = scorch.json("info", stdin=text)
        assert info["events"] == len(ids)
        assert info["duration_ns"] == (pairs[-1][0] - pairs[0][0]) * 1000


def test_samples_are_dealt_to_lines_by_their_hits(fold):
    profile = cpuprofile(samples=[3] * 8, timeDeltas=[1] * 8)
    profile["nodes"][2]["positionTicks"] = [{"line": 12, "ticks": 1}, {"line": 14, "ticks": 3}]
    assert fold(profile, "--by=line", "--metric=samples").stacks == {
        "main (/my app/a.js:1);f (b.js:12)": 2,
        "main (/my app/a.js:1);f (b.js:14)": 6,
    }


def test_hit_counts_stand_in_for_samples(fold):
    profile = cpuprofile(samples=[], timeDeltas=[])
    assert fold(profile).stacks == {"main;f": 150_000, "(anonymous) (c.js)": 50_000}


def test_the_old_layout(fold):
    leaf = {"functionName": "f", "url": "a.js", "lineNumber": 3, "id": 7, "hitCount": 4}
    head = {"children": [leaf], "functionName": "(root)", "id": 1}
    profile = {"head": head, "startTime": 2, "endTime": 3}
    assert fold(profile, "--by=line").stacks == {"f (a.js:3)": 10**9}
    timed = {**profile, "samples": [7, 7], "timestamps": [2_000_100, 2_000_300]}
    assert fold(timed).stacks == {"f": 400_000}


def test_ids_may_be_large_and_in_any_order(fold):
    nodes = [
        {"id": 4_000_000_000, "callFrame": frame("f"), "parent": 0},
        {"id": 0, "callFrame": frame("main")},
    ]
    result = fold({"nodes": nodes, "samples": [4_000_000_000, 9, -1]})
    assert result.stacks == {"main;f": 1} and "skipped 2 samples" in result.stderr


@pytest.mark.parametrize(
    "node_changes, changes, message",
    [
        ({"id": 2}, {}, "node 2: it is defined twice"),
        ({"id": 2**40}, {}, "the node id 1099511627776 is out of range"),
        ({"children": [1]}, {}, "it is its own ancestor"),
        ({"children": [3]}, {}, "node 3: it has two parents"),
        ({"callFrame": []}, {}, "expected an object, but found '['"),
        ({}, {"samples": [8] * 4}, "none names a node"),
        ({}, {"timeDeltas": [1]}, "timeDeltas: there are 1 for 4 samples"),
        ({}, {"timeDeltas": [2**53] * 4}, "the times are too large"),
    ],
)
def test_a_damaged_profile_is_refused(scorch, node_changes, changes, message):
    profile = cpuprofile(**changes)
    profile["nodes"][3].update(node_changes)
    assert message in scorch.error("fold", stdin=json.dumps(profile))


def test_a_cut_file_gives_the_samples_before_the_cut(scorch):
    profile = cpuprofile()
    profile["timeDeltas"] = profile.pop("timeDeltas")
    text = json.dumps(profile)
    result = scorch("fold", stdin=text[: text.rindex("40") + 1])
    assert result.stacks == {"main;f": 45_000, "main": 30_000} and "cut short" in result.stderr
    assert not scorch.json("info", stdin=text[:-1])["complete"]
    assert "byte 100: the JSON is cut short" in scorch.error("fold", stdin=text[:100])


def test_heap_sizes_come_from_the_tree(fold, scorch):
    leaf = {"callFrame": frame("f"), "selfSize": 70, "id": 3, "children": []}
    main = {"children": [leaf], "callFrame": frame("main"), "selfSize": 5, "id": 2}
    head = {"children": [main], "callFrame": frame("(root)"), "selfSize": 0, "id": 1}
    profile = {"samples": [{"size": 9, "nodeId": id} for id in (3, 3, 2, 44)], "head": head}
    assert fold(profile, "--strict").stacks == {"main": 5, "main;f": 70}
    assert fold(profile, "--metric=samples").stacks == {"main": 1, "main;f": 2}
    assert "heap snapshot" in scorch.error("top", stdin='{"snapshot":{"meta":{}},"nodes":[1]}')


def test_a_deep_tree_needs_no_recursion(scorch):
    opening = '{"selfSize":0,"callFrame":{"functionName":"f"},"children":['
    text = '{"head":' + opening * 30_000 + '{"selfSize":7}' + "]}" * 30_000 + "}"
    assert scorch("fold", stdin=text).stacks == {"f;" * 30_000 + "(anonymous)": 7}
    assert "--max-nesting raises it" in scorch.error("top", "--max-nesting=100", stdin=text)


@pytest.mark.parametrize("name", ["shop.cpuprofile", "shop.heapprofile", "node.trace"])
def test_any_order_and_spacing_of_keys(scorch, fixtures, name):
    def reverse_keys(pairs):
        return dict(reversed(pairs))

    text = gzip.decompress((fixtures / f"v8/{name}.gz").read_bytes())
    turned = {"notes": [0] * WINDOW, **json.loads(text, object_pairs_hook=reverse_keys)}
    spaced = json.dumps(turned, indent="\t", separators=(" ,", " : "))
    expected = scorch("fold", "--by=line", stdin=text).stacks
    hottest = "receipts" if "heap" in name else "checksum (/tmp/shop/shop.js:7)"
    assert max(expected, key=expected.get).endswith(f";{hottest}")
    assert scorch("fold", "--by=line", stdin=spaced).stacks == expected


def random_text(rng):
    return "".join(rng.choices('ab"\\/\t\x01é\u2028\U0001f525 !#', k=rng.randrange(40)))


def random_value(rng, depth=0):
    scalars = [None, True, False, rng.randint(-(10**20), 10**20), rng.gauss(0, 1e-9), 0, -1.5]
    kind = rng.randrange(4 if depth < 3 else 2)
    if kind < 2:
        return random_text(rng) if kind else rng.choice(scalars)
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return items if kind == 2 else {random_text(rng): item for item in items}


@pytest.mark.parametrize("is_ascii", [True, False])
def test_strings_are_read_as_python_reads_them(scorch, is_ascii):
    rng = random.Random(is_ascii)
    names = [f"{random_text(rng)}{i}" for i in range(6000)] + ["\U0001f525" * WINDOW]
    nodes = [
        {"other": random_value(rng), "id": i, "callFrame": frame(name)}
        for i, name in enumerate(names)
    ]
    text = json.dumps({"nodes": nodes, "samples": list(range(len(names)))}, ensure_ascii=is_ascii)
    rows = scorch.json("top", "--limit=0", stdin=text)["rows"]
    assert {row["name"] for row in rows} == set(names)


def test_damage_is_refused_exactly_where_python_refuses_it(scorch):
    rng = random.Random(2)
    verdicts = set()
    for _ in range(80):
        value = json.dumps([random_value(rng), random_value(rng)], indent=rng.choice([None, 1]))
        at = rng.randrange(len(value))
        value = value[:at] + rng.choice(["", *'"\\,:[]{}0-.eu\0']) + value[at + rng.randrange(2) :]
        start = json.dumps(cpuprofile())[:-1] + ', "other":'
        text = start.ljust(WINDOW - at - rng.randrange(3)) + value + "}"
        try:
            is_valid = bool(json.loads(text))
        except ValueError:
            is_valid = False
        verdicts.add(is_valid)
        scorch("fold", "--strict", stdin=text, status=0 if is_valid else 2)
    assert verdicts == {True, False}


def test_functions_of_one_name_keep_their_places(fold):
    places = [("a.js", 0), ("a.js", 0), ("a.js", 5), ("b.js", 5), ("", 5), ("a.js", 0)]
    nodes = [
        {"id": id, "parent": id - 1 or None, "callFrame": frame("f", *place)}
        for id, place in enumerate(places, 1)
    ]
    nodes[-1]["hitCount"] = 1
    assert fold({"nodes": nodes}, "--by=line").stacks == {
        "f (a.js:1);f (a.js:1);f (a.js:6);f (b.js:6);f;f (a.js:1)": 1
    }
