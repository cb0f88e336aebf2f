"""Reading the Firefox Profiler's files. test_export.py has the writing."""

import json
import re
import uuid

import pytest

import native
import slabs_file
from slabs_file import Slab

CATEGORIES = [
    {"name": "Other"},
    {"name": "Kernel"},
    {"name": "JavaScript", "subcategories": ["Other", "JIT (ion)"]},
]
LIB = {"name": "app", "path": "/nowhere/app", "codeId": "AB12"}


def with_flags(table, flags):
    """Only the flags tell these zeros from real ones."""
    table = {key: [max(cell or 0, 0) for cell in cells] for key, cells in table.items()}
    return table | {"flags": flags, "originalLocation": [0] * len(flags)}


def processed(version, lib=LIB, address=0x10, **columns):
    """main calls f, into which g is inlined; or an unnamed address. Laid out as in `version`."""
    frames = {"func": [0, 1, 2, 3], "line": [None, 7, 9, None], "inlineDepth": [0, 0, 1, 0]}
    frames |= {
        "address": [-1, 4, 4, address],
        "category": [2, 1, 0, 0],
        "subcategory": [1, 0, 0, 0],
    }
    funcs = {"name": [0, 1, 2, 3], "resource": [-1, 0, 0, 0]}
    samples = {"stack": [2, 3, None], "duration" if version < 29 else "weight": [1, 2, 4]}
    samples |= {"time": [10, 11, 12.5]} if version < 50 else {"timeDeltas": [10, 1, 1.5]}
    thread = {"name": "GeckoMain", "processName": "shop", "pid": "7.1", "tid": 8}
    thread["samples"] = samples | columns
    meta = {"preprocessedProfileVersion": version, "categories": CATEGORIES, "interval": 1}
    meta["sampleUnits"] = {"threadCPUDelta": "µs"}
    shared = {}
    profile = {"meta": meta, "threads": [thread], "shared": shared}

    (thread if version < 41 else profile)["libs"] = [lib]
    (thread if version < 56 else shared)["stringArray"] = ["main", "f(int)", "g", "0x10", "a.c"]
    if version < 58:
        funcs["fileName"] = [None, 4, 4, None]
    else:
        funcs["source"], shared["sources"] = [None, 0, 0, None], {"filename": [4]}
    stacks = {"prefix": [None, 0, 1, 0]} if version < 66 else {"prefixOffset": [0, 1, 1, 3]}
    resources = {"type": [1]}
    if version < 70:
        resources["lib"] = [0]
    else:
        frames["lib"] = [-1, 0, 0, 0]
    if version >= 71:
        del frames["inlineDepth"]
        frames = with_flags(frames, [4, 2 | 4 | 16, 1 | 2 | 4 | 16, 2 | 4])
    if version >= 75:
        funcs = with_flags(funcs, [0, 4 | 8, 4 | 8, 4])
    tables = {"frameTable": frames, "funcTable": funcs, "resourceTable": resources}
    (thread if version < 60 else shared).update(tables, stackTable=stacks | {"frame": [0, 1, 2, 3]})
    return profile


def table(columns, rows):
    return {"data": rows, "schema": {name: i for i, name in enumerate(columns.split())}}


def gecko(*locations, version=36, start=1000, libs=(), **keys):
    """One sample, 5 ms after the start, whose stack is the locations. Each is at its line 12."""
    places = range(len(locations))
    thread = {
        "name": "t",
        "stringTable": locations,
        "frameTable": table("location line", [[i, 12] for i in places]),
        "stackTable": table("prefix frame", [[i - 1 if i else None, i] for i in places]),
        "samples": table("stack time eventDelay", [[len(locations) - 1, 5]]),
    }
    return {
        "meta": {"version": version, "startTime": start},
        "libs": libs,
        "threads": [thread],
    } | keys


def fold(scorch, profile, *words):
    return scorch("fold", *words, stdin=json.dumps(profile, sort_keys=True)).stacks


def totals(scorch, profile):
    return scorch.totals(stdin=json.dumps(profile))


def test_samply(scorch, fixtures):
    path = fixtures / "viewers/samply.json.gz"
    result = scorch("fold", "--root", "comm", "--by", "module", path)
    assert {"known", "child"} <= {stack.split(";")[0] for stack in result.stacks}
    assert native.share(result.stacks, r";libc\.so\.6;.*known;") > 0.5
    assert "/tmp/shop/known" in result.stderr and "--symfs" in result.stderr
    assert [metric["name"] for metric in scorch.json("info", path)["metrics"]] == ["samples", "cpu"]


@pytest.mark.parametrize("version", [20, 40, 49, 55, 57, 59, 60, 66, 70, 71, 77])
def test_processed_versions(scorch, version):
    profile = processed(version)
    assert fold(scorch, profile, "--root", "comm,pid,tid", "--by", "line", "--all") == {
        "shop;7;8;main_[j];f (a.c:7)_[k];g (a.c:9)": 1,
        "shop;7;8;main_[j];[app]": 2,
        "shop;7;8": 4,
    }
    assert fold(scorch, profile, "--time", "1ms:2.5ms") == {"main;[app]": 2}


def test_weights_and_cpu_time(scorch):
    for first, cpu in ((900, 1_200_000), (5_000_000, 300_000)):
        profile = processed(70, threadCPUDelta=[first, None, 300])
        assert totals(scorch, profile) == {"samples": 7, "cpu": cpu}
    assert totals(scorch, processed(70, weight=None)) == {"samples": 3}
    assert totals(scorch, processed(70, weightType="tracing-ms")) == {"duration": 7_000_000}
    assert totals(scorch, processed(70, weightType="bytes")) == {"size": 7}


def test_allocations(scorch):
    wanted = {"samples": 7, "allocated": 64, "released": 16, "js-allocated": 8}
    profile = processed(70)
    thread = profile["threads"][0]
    thread["nativeAllocations"] = {"stack": [1, 0], "time": [1, 2], "weight": [64, -16]}
    thread["jsAllocations"] = {"stack": [0], "time": [3], "weight": [8]}
    assert totals(scorch, profile) == wanted
    assert fold(scorch, profile, "--metric", "allocated") == {"main;f": 64}

    profile = gecko("a", "b")
    stack = {"samples": table("stack time", [[0, 6]])}
    sizes = [("Native allocation", 64), ("Native allocation", -16), ("JS allocation", 8), ("IO", 1)]
    rows = [[0, {"type": kind, "size": size, "stack": stack}] for kind, size in sizes]
    profile["threads"][0]["markers"] = table("name data", rows + [[0, {"stack": "text"}], [0]])
    assert totals(scorch, profile) == wanted | {"samples": 1}
    assert fold(scorch, profile, "--metric", "released") == {"a": 16}


@pytest.mark.parametrize(
    "location, name",
    [
        ("f (http://a:80/b.js:3:9)[2]", "f (http://a:80/b.js:12)"),
        ("f/< (loader.js -> b.js:3)", "f/< (b.js:12)"),
        ("http://a/b.js:3:9", "(anonymous) (http://a/b.js:12)"),
        ("f(int) (in libxul.so) + 20", "f(int) [libxul.so]"),
        ("f (in libxul.so) (a.cpp:5)", "f (a.cpp:5) [libxul.so]"),
        ("Task::Run (idle)", "Task::Run (idle)"),
    ],
)
def test_gecko_locations(scorch, location, name):
    assert fold(scorch, gecko(location), "--names", "full", "--by", "line") == {name: 1}


def test_gecko_processes_share_a_clock(scorch):
    child = gecko("child", start=1020)
    old = gecko("parent", version=3, libs="[]")
    old["threads"].append(json.dumps(child))
    new = gecko("parent", processes=[child, None])
    for profile in (old, new, {"profile": new, "version": 2}):
        assert fold(scorch, profile) == {"parent": 1, "child": 1}
        assert fold(scorch, profile, "--time", "20ms:21ms") == {"child": 1}


def test_addresses_are_resolved_only_from_the_same_build(scorch, tmp_path):
    # Its code is far from where its offset in the file would put it.
    flags = ["-no-pie", "-Wl,--section-start=.text=0x480000"]
    binary = native.build(tmp_path / "known", "known.c", *flags)
    base = int(
        re.search(r"LOAD +\S+ (\S+)", native.run("readelf", "-lW", binary).stdout.decode())[1], 16
    )
    start, size = native.symbols_of(binary)["gives_up"]
    build_id = native.build_id_of(binary)

    lib = {"name": "known", "path": str(binary), "codeId": build_id}
    assert fold(scorch, processed(49, lib, start - base))["main;gives_up"] == 2
    other = json.dumps(processed(49, lib | {"codeId": "ab" * 20}, start - base))
    result = scorch("fold", stdin=other)
    assert result.stacks["main;[known]"] == 2 and "not the build that" in result.stderr

    # Gecko has return addresses, in memory, and may have only Breakpad's id.
    at = 0x7F0000000000
    guid = uuid.UUID(bytes_le=bytes.fromhex(build_id)[:16]).hex.upper()
    stack = hex(at + start - base + size), hex(at + start - base)
    for breakpad_id, wanted in ((guid, "gives_up;gives_up"), ("1" * 32, "[known];[known]")):
        lib = {
            "path": str(binary),
            "start": at,
            "end": at + 2**24,
            "breakpadId": breakpad_id + "0",
        }
        assert fold(scorch, gecko(*stack, libs=[lib])) == {wanted: 1}


def test_many_frames_share_long_texts(scorch):
    """Read once for each frame, these would take many minutes."""
    long, places = "x" * 2**23, list(range(100_000))
    zeros = [0] * len(places)
    native = processed(49, LIB | {"path": long}, stack=places, weight=None, time=None)
    native["meta"]["categories"] = [{"name": long}]
    thread = native["threads"][0]
    thread["stringArray"][1] = thread["stringArray"][4] = long
    thread["frameTable"] = {"func": [1] * len(places), "category": zeros}
    thread["stackTable"] = {"prefix": [None] * len(places), "frame": places}
    script = gecko(long)
    script["threads"][0] |= {
        "frameTable": {"location": zeros},
        "stackTable": thread["stackTable"],
        "samples": {"stack": places},
    }
    for profile in native, script:
        assert totals(scorch, profile) == {"samples": len(places)}


def with_stacks(**columns):
    profile = processed(60)
    profile["shared"]["stackTable"] |= columns
    return profile


@pytest.mark.parametrize(
    "profile, cause",
    [
        (processed(78), "version 78 of Firefox's processed format"),
        (gecko("a", version=38), "version 38 of Firefox's Gecko format"),
        (gecko("a", version=2), "version 2 of Firefox's Gecko format"),
        (processed(60, stack=[9]), 'thread "shop": there is no stack 9'),
        (processed(60, stack=["x"]), "the stack of sample 1 is not a number"),
        (processed(60, weight=[1]), "weight is missing"),
        (processed(60, weightType="joules"), 'weight type "joules"'),
        (processed(60, timeDeltas=[1e300]), "time of sample 1 is too large"),
        (with_stacks(prefix=[2, 0, 1, 0]), "parent of stack 0"),
        (with_stacks(frame=[0, 1, 4, 3]), "no frame 4"),
    ],
)
def test_faults_are_named(scorch, profile, cause):
    assert cause in scorch.error("fold", stdin=json.dumps(profile))


def test_a_cut_file_gives_its_whole_threads(scorch):
    text = json.dumps(gecko("parent", processes=[gecko("child")]))
    result = scorch("fold", stdin=text[:-20])
    assert result.stacks == {"parent": 1} and "before the cut" in result.stderr


@pytest.mark.parametrize(
    "name, total",
    [("perf-script/dwarf-srcline.txt.gz", 200 * 2_004_008), ("pprof/allocs.pb.gz", 419_368)],
)
def test_round_trip(scorch, fixtures, name, total):
    scorch("convert", fixtures / name, "-o", "a.firefox.json")
    assert sum(scorch("fold", "a.firefox.json").stacks.values()) == total
    views = [["--root", "pid,tid,comm"]]
    if "perf" in name:
        views += [["--root", "none", "--by", "module"]]
        views += [["--root", "tid", "--by", "line", "--time", "20ms:90ms", "--metric", "cpu"]]
    for view in views:
        wanted = scorch("fold", *view, fixtures / name).stacks
        assert scorch("fold", *view, "a.firefox.json").stacks == wanted


def test_numbers_in_quotes(scorch):
    quoted = processed(77, stack=["2", "3", None], weight=["1", "2", "4"])
    assert fold(scorch, quoted) == {"main;f;g": 1, "main;[app]": 2, "[no frames]": 4}


def in_slabs(letter):
    """As samply and the viewer write it: with typed arrays, and with JSON in slabs of its own."""
    profile = processed(77)
    shared, samples = profile["shared"], profile["threads"][0]["samples"]
    for name in ("stackTable", "frameTable", "funcTable"):
        shared[name] = Slab({key: Slab(cells, letter) for key, cells in shared[name].items()})
    shared["stringArray"] = Slab([*shared["stringArray"], '{"$s": 0}'])
    samples |= {"stack": Slab([2, 3, -1], "i"), "timeDeltas": Slab(samples["timeDeltas"], "d")}
    return slabs_file.pack(profile | {"threads": Slab(profile["threads"])})


@pytest.mark.parametrize("letter", slabs_file.TYPES)
def test_jslb_gives_what_its_json_does(scorch, letter):
    for words in (["--root", "comm", "--by", "line", "--all"], ["--time", "1ms:2.5ms"]):
        expected = fold(scorch, processed(77), *words)
        assert expected and scorch("fold", *words, stdin=in_slabs(letter)).stacks == expected


def test_jslb_with_long_and_negative_arrays(scorch):
    count = 50_000
    columns = {"stack": Slab([0] * count, "B"), "weight": Slab([-3] * count, "h")}
    content = slabs_file.pack(processed(77, **columns, timeDeltas=Slab([0.25] * count, "f")))
    assert scorch("fold", "--time", "1s:2s", stdin=content).stacks == {"main": -3 * 4000}


@pytest.mark.parametrize(
    "slabs, version, cause",
    [
        ([(10, b"{}")], 2, "version 2 of JsonSlabs"),
        ([(10, b'{"x": {"$s": 4}}')], 1, "there is no slab 4"),
        ([(10, b'{"$s": 0}')], 1, "nested more than"),
        ([(10, b'{"x": {"$s": 1}}'), (4, b"abc")], 1, "size that doesn't fit"),
        ([(11, b"")], 1, "unknown type"),
    ],
)
def test_faults_of_jslb_are_named(scorch, slabs, version, cause):
    assert cause in scorch.error("fold", stdin=slabs_file.container(slabs, 0, version))


def test_a_round_trip_keeps_the_cpu_time_of_the_first_sample(scorch, fixtures):
    path = fixtures / "pprof/cpu.pb.gz"
    written = scorch("convert", path, "--to", "firefox").stdout
    assert scorch.totals(stdin=written)["cpu"] == scorch.totals(path)["cpu"]
