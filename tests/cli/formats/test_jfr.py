"""JDK Flight Recorder files: from the JDK, from async-profiler, and written to order."""

import json
import subprocess
import time
from collections import Counter

import pytest

import jfr_file
import native

POOLS = {
    "Symbol": {
        1: "shop/Cart$Item",
        2: "prix€😀",
        3: "([[ILjava/lang/String;)V",
        4: "[B",
        5: "libc.so",
        6: "read",
    },
    "FrameType": {0: "Interpreted", 1: "Inlined", 2: "Native", 3: "Kernel"},
    "Thread": {1: ("main", 4711)},
    "Class": {1: 1, 2: 4, 3: 5},
    "Method": {2**63 + 1: (3, 1, 2), 2: (0, 3, 6)},
    "StackTrace": {
        1: (0, [(0, 12, 2**63 + 1)]),
        2: (1, [(3, 0, 2), (2, 0, 2), (1, 13, 2**63 + 1)]),
    },
}
JAVA = "shop.Cart$Item.prix€😀"
SAMPLE = ("jdk.ExecutionSample", 0, 1, 1)


def test_frames(scorch):
    content = jfr_file.chunk(POOLS, [SAMPLE, ("jdk.ExecutionSample", 0, 1, 2)])
    result = scorch("fold", "--kernel", "--jit", "--root", "comm,tid", stdin=content)
    assert result.stacks == {
        f"main;4711;{JAVA}": 1,
        f"main;4711;[truncated];{JAVA}_[j];read;read_[k]": 1,
    }
    assert "stackdepth" in result.stderr
    full = scorch("fold", "--names", "full", "--by", "line", stdin=content).text
    assert f"{JAVA}(int[][], java.lang.String) (shop/Cart.java:13);read [libc.so];" in full


def test_events_and_their_amounts(scorch):
    events = [
        ("profiler.WallClockSample", 0, 1, 1, 3),
        ("jdk.ActiveSetting", "jdk.ExecutionSample", "wall", "20000000"),
        ("jdk.ActiveSetting", "jdk.ExecutionSample", "enabled", "true"),
        ("jdk.ObjectAllocationInNewTLAB", 0, 1, 1, 2, 24, 4096),
        ("jdk.ObjectAllocationOutsideTLAB", 0, 1, 1, 1, 100_000),
    ]
    content = jfr_file.chunk(POOLS, events)
    assert scorch.totals(stdin=content) == {
        "wall": 60_000_000,
        "wall:samples": 3,
        "allocated": 104_096,
        "allocated:samples": 2,
        "samples": 0,
    }
    assert scorch.json("info", stdin=content)["default_metric"] == "wall"
    assert scorch("fold", "--metric", "allocated", "--root", "class", stdin=content).stacks == {
        f"byte[];{JAVA}": 4096,
        f"shop.Cart$Item;{JAVA}": 100_000,
    }
    timed = jfr_file.chunk(POOLS, [("jdk.CPUTimeSample", 0, 1, 1, 5000)])
    assert scorch.totals(stdin=timed) == {"cpu": 2500, "cpu:samples": 1}


def test_each_chunk_has_its_own_types_constants_and_clock(scorch):
    renamed = POOLS | {"Symbol": POOLS["Symbol"] | {2: "later"}}
    half_a_second_in = ("jdk.ExecutionSample", jfr_file.TICKS_PER_SECOND // 2, 1, 1)
    later = jfr_file.chunk(renamed, [half_a_second_in], first_id=200, start_s=2)
    content = later + jfr_file.chunk(POOLS, [SAMPLE])
    assert scorch("fold", stdin=content).stacks == {JAVA: 1, "shop.Cart$Item.later": 1}
    assert scorch("fold", "--time", "2.5s:2.6s", stdin=content).stacks == {
        "shop.Cart$Item.later": 1
    }


def test_a_cut_chunk_gives_the_samples_whose_stacks_it_has(scorch):
    content = jfr_file.chunk(POOLS, [SAMPLE, ("jdk.ExecutionSample", 0, 1, 99), SAMPLE])
    result = scorch("fold", stdin=content[:-2])
    assert result.stacks == {JAVA: 1} and "cut short" in result.stderr
    assert not scorch.json("info", stdin=content + content[:30])["complete"]


def test_what_is_refused(scorch):
    for version in ((0, 9), (3, 0)):
        error = scorch.error("fold", stdin=jfr_file.chunk(POOLS, [SAMPLE], version=version))
        assert "JFR version %d.%d " % version in error
    circular = jfr_file.TYPES | {"Class": ["Class name"]}
    in_event = jfr_file.TYPES | {SAMPLE[0]: [f"{SAMPLE[0]} inner"]}
    for types in circular, in_event:
        error = scorch.error("fold", stdin=jfr_file.chunk(POOLS, [SAMPLE], types=types))
        assert "damaged: values are nested deeper than the limit of 16 levels" in error
    methods = {key: (3, 1, 2) for key in range(1, 2000)}
    stacks = {1: (0, [(0, 1, key) for key in methods])}
    swollen = POOLS | {"Symbol": {1: "x" * 20_000}, "Method": methods, "StackTrace": stacks}
    assert "64 times as long" in scorch.error("fold", stdin=jfr_file.chunk(swollen, [SAMPLE]))


def test_async_profiler(scorch, fixtures):
    path = fixtures / "jfr/async-profiler.jfr.gz"
    top = scorch.json("top", path)
    assert (top["total"], top["rows"][0]["name"], top["rows"][0]["self"]) == (
        314,
        "Shop.checksum",
        193,
    )
    assert "Shop.receipts;InterpreterRuntime::newarray;" in scorch("fold", path).text


@pytest.mark.recording
def test_the_jdk(scorch, tmp_path):
    native.need("javac", "java", "jfr", "jstack", group="profilers")
    quick = "-XX:TieredStopAtLevel=1"
    native.run("javac", f"-J{quick}", "-d", tmp_path, native.PROGRAMS / "Shop.java")
    record = "-XX:StartFlightRecording=settings=profile,filename=shop.jfr"
    words = ["java", quick, record, "Shop", "working"]
    with subprocess.Popen(words, cwd=tmp_path, stdin=subprocess.PIPE) as java:
        while not (tmp_path / "working").exists() and java.poll() is None:
            time.sleep(0.02)
        dump = native.run("jstack", f"-J{quick}", java.pid).stdout
    assert java.returncode == 0
    blocked = ["--label", "state=BLOCKED", "--label", "comm=customer", "--show-from", "queue"]
    assert scorch("fold", *blocked, stdin=dump).stacks == {"Shop.queue": 1}

    path = tmp_path / "shop.jfr"
    kinds = "jdk.ExecutionSample,jdk.ObjectAllocationSample"
    printing = ["print", "--json", "--stack-depth", 1, "--events", kinds, path]
    events = json.loads(native.run("jfr", f"-J{quick}", *printing).stdout)["recording"]["events"]
    leaves, allocated = Counter(), 0
    for event in events:
        allocated += event["values"].get("weight", 0)
        if event["type"] == "jdk.ExecutionSample":
            method = event["values"]["stackTrace"]["frames"][0]["method"]
            leaves[f"{method['type']['name'].replace('/', '.')}.{method['name']}"] += 1
    rows = scorch.json("top", "--strict", "--limit", 0, path)["rows"]
    assert {row["name"]: row["self"] for row in rows if row["self"]} == leaves
    assert rows[0]["name"] == "Shop.checksum"
    if allocated:  # JDK 16 and later
        assert scorch.totals(path)["allocated"] == allocated
    waits = scorch.json("top", "--metric", "lock", "--label", "comm=customer", path)
    assert waits["rows"][0]["name"] == "Shop.queue" and waits["total"] > 400_000_000


def test_jdk_9_and_10_have_longer_names_for_events(scorch):
    def lengthen(name):
        return "com.oracle." + name if name.startswith("jdk.") else name

    types = {lengthen(name): fields for name, fields in jfr_file.TYPES.items()}
    events = [(lengthen(SAMPLE[0]), *SAMPLE[1:])] * 3
    content = jfr_file.chunk(POOLS, events, version=(1, 0), types=types)
    assert scorch("fold", stdin=content).stacks == {JAVA: 3}
