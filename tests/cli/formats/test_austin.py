"""Austin's text and MOJO."""

import gzip

import pytest

HEADER = "# austin: 3.7.0\n# interval: 1000\n# mode: {}\n\n"
KINDS = ["austin", "mojo"]


def totals(info):
    return {metric["name"]: metric["total"] for metric in info["metrics"]}


def mojo(*items):
    """Bytes stay, text gets its NUL, and a number is MOJO's integer."""

    def integer(number):
        rest, parts = abs(number) >> 6, [abs(number) & 63 | 64 * (number < 0)]
        while rest:
            parts[-1] |= 128
            parts.append(rest & 127)
            rest >>= 7
        return bytes(parts)

    encoders = {bytes: bytes, str: lambda text: text.encode() + b"\0", int: integer}
    return b"".join(encoders[type(item)](item) for item in items)


METADATA, STACK, FRAME, INVALID, REF, KERNEL, GC, IDLE, TIME, MEMORY, STRING = range(1, 12)
REPEAT, TASK, WAITER = range(13, 16)


@pytest.mark.parametrize("mode", ["wall", "cpu", "memory", "full"])
def test_totals_are_the_sums_of_the_lines(scorch, fixtures, mode):
    path = fixtures / f"austin/{mode}.austin.gz"
    lines = [line for line in gzip.open(path, "rt") if line.startswith("P")]
    rows = [[int(n) for n in line.split()[-1].split(",")] for line in lines]
    wanted = {"samples": len(rows)}
    if mode != "memory":
        wanted["cpu" if mode == "cpu" else "wall"] = 1000 * sum(row[0] for row in rows)
    if mode == "full":
        wanted["cpu"] = 1000 * sum(row[0] for row in rows if not row[1])
    if mode in ("memory", "full"):
        wanted["allocated"] = sum(max(row[-1], 0) for row in rows)
        wanted["released"] = sum(max(-row[-1], 0) for row in rows)
    info = scorch.json("info", path)
    assert (info["format"], totals(info)) == ("austin", wanted)
    assert info["default_metric"] == {"memory": "allocated", "full": "wall"}.get(mode, mode)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mode", ["wall", "full"])
def test_the_wait_has_its_length_and_comes_last(scorch, fixtures, kind, mode):
    path = fixtures / f"austin/{mode}.{kind}.gz"
    wait = ("--focus", "wait_for_card", path)
    assert scorch.json("top", *wait)["total"] == pytest.approx(300e6, rel=0.15)
    assert scorch.json("info", *wait)["duration_ns"] == pytest.approx(300e6, rel=0.15)
    leaves = [s.split(";")[-1] for s in scorch("fold", "--sort", "time", path).stacks]
    assert leaves.index("checksum") < leaves.index("wait_for_card")
    by_line = scorch("fold", "--by", "line", *wait).stacks
    assert all(stack.endswith("wait_for_card (/tmp/shop/shop.py:14)") for stack in by_line)


def test_mojo_has_the_metrics_of_its_mode(scorch, fixtures):
    for mode in ("wall", "cpu", "memory", "full"):
        text, binary = (scorch.json("info", fixtures / f"austin/{mode}.{k}.gz") for k in KINDS)
        assert (binary["format"], binary["complete"]) == ("austin-mojo", True)
        assert list(totals(binary)) == list(totals(text)) and all(totals(binary).values())


def test_threads_of_a_round_share_its_time(scorch):
    text = "P1;T0:1;a.py:x:1 100\nP1;T0:2;a.py:y:1 50\nP1;T0:1;a.py:x:1 50\nP1;T0:1;a.py:z:1 50\n"
    text = HEADER.format("wall") + text + "P2;T0:9 70\n"
    assert scorch("fold", "--root", "pid,tid", "--time", "100us:150us", stdin=text).stacks == {
        "1;1;x": 50_000,
        "1;2;y": 50_000,
    }
    assert scorch("fold", "--time", "150us:", stdin=text).stacks == {
        "z": 50_000,
        "[no frames]": 70_000,
    }


@pytest.mark.parametrize(
    "frames, name",
    [
        (r"C:\My Programs\a.py:f:7", r"f (C:\My Programs\a.py:7)"),
        ("native@7f00:ns::run:12", "ns::run (native@7f00:12)"),
        ("a.py::3", "(anonymous) (a.py:3)"),
        ("a.py:f;L8", "f (a.py:8)"),
        (":INVALID:;:GC:", ":INVALID:;:GC:"),
        ("kernel:schedule:0", "schedule_[k]"),
    ],
)
def test_frames(scorch, frames, name):
    text = f"{HEADER.format('cpu')}P1;T7f3a;{frames} 2\n"
    assert scorch("fold", "--by", "line", "--kernel", stdin=text).stacks == {name: 2000}


def test_other_lines_are_counted(scorch):
    text = "program output\n" + HEADER.format("wall") + "P1;T0:1 5\nP1;T0:1 -5\nP1;T0:1;a.py:f"
    result = scorch("fold", stdin=text)
    assert result.stacks == {"[no frames]": 5000} and "2 lines" in result.stderr
    assert "line 8: the text is cut short" in result.stderr
    assert "line 3: Austin's mode 'odd'" in scorch.error("fold", stdin=HEADER.format("odd"))


def test_without_a_header_only_full_mode_is_austin(scorch):
    assert scorch.json("info", stdin="P1;T0:1;a.py:f:1 5\n")["format"] == "folded"
    assert totals(scorch.json("info", stdin="P1;T0:1;a.py:f:1 5,1,-8\n"))["released"] == 8


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_mojo_keys_belong_to_a_process_and_can_be_redefined(scorch, version):
    def sample(pid, name):
        head = [STACK, pid, *[0] * (version >= 3), "ff"]
        frame = [FRAME, 9, 5, 6, 70, *[0, 0, 0] * (version >= 2)]
        definitions = [STRING, 5, "a.py", STRING, 6, name, *frame] if name else []
        return mojo(*head, *definitions, REF, 9, TIME, 100)

    data = mojo(b"MOJ", version, METADATA, "mode", "wall")
    data += sample(1, "f") + sample(2, "g") + sample(1, None) + sample(1, "h")
    assert scorch("fold", "--root", "pid,tid", "--by", "line", stdin=data).stacks == {
        "1;255;f (a.py:70)": 200_000,
        "2;255;g (a.py:70)": 100_000,
        "1;255;h (a.py:70)": 100_000,
    }


def define(key, file, name):
    """A frame of version 2 or later."""
    return mojo(
        STRING,
        100 + key,
        file,
        STRING,
        200 + key,
        name,
        FRAME,
        key,
        100 + key,
        200 + key,
        1,
        0,
        0,
        0,
    )


def test_mojo_definitions_before_a_sample_belong_to_its_process(scorch):
    data = mojo(b"MOJ", 3, METADATA, "mode", "wall")
    data += define(1, "native@1", "f") + mojo(STACK, 7, 0, "1", REF, 1, TIME, 1)
    data += define(1, "native@1", "g") + mojo(STACK, 8, 0, "1", REF, 1, TIME, 2)
    data += mojo(STACK, 7, 0, "1", REF, 1, TIME, 4)
    assert scorch("fold", "--strict", stdin=data).stacks == {"f": 5000, "g": 2000}


def test_a_mojo_repeat_is_the_last_stack_of_its_thread(scorch):
    first, second = mojo(STACK, 7, 0, "1"), mojo(STACK, 7, 0, "2")
    data = mojo(b"MOJ", 4, METADATA, "mode", "wall")
    data += first + define(1, "a.py", "f") + define(2, "/bin/tool", "g")
    data += mojo(REF, 1, REF, 2, GC, TIME, 1, second, REF, 1, TIME, 2)
    data += mojo(first, REPEAT, TIME, 4, second, REPEAT, TIME, 8, first, REPEAT, TIME, 16)
    wanted = {"f;g;:GC:": 1000, "f;g": 20_000, "f": 10_000}
    assert scorch("fold", "--strict", stdin=data).stacks == wanted
    assert (
        "doesn't define"
        in scorch("fold", stdin=data + mojo(STACK, 7, 0, "3", REPEAT, TIME, 1)).stderr
    )


def test_a_mojo_repeat_replaces_the_native_frames_on_top(scorch):
    thread = mojo(STACK, 7, 0, "1")
    data = mojo(b"MOJ", 4, METADATA, "mode", "wall") + thread + define(1, "python", "main")
    data += define(2, "a.py", "f") + define(3, "libc.so", "read") + define(4, "libc.so", "write")
    data += mojo(REF, 1, REF, 2, REF, 3, KERNEL, "vfs_read", TIME, 1)
    data += mojo(thread, REPEAT, REF, 4, TIME, 2, thread, REPEAT, TIME, 4)
    wanted = {"main;f;read;vfs_read": 1000, "main;f;write": 2000, "main;f": 4000}
    assert scorch("fold", "--strict", stdin=data).stacks == wanted


def test_mojo_tasks_leave_their_thread_alone(scorch):
    thread = mojo(STACK, 7, 0, "1")
    data = mojo(b"MOJ", 4, METADATA, "mode", "wall") + thread + define(1, "a.py", "loop")
    data += mojo(REF, 1, TIME, 1, WAITER, 5, 6, TASK, 5, 0) + define(2, "a.py", "fetch")
    data += mojo(REF, 2, TIME, 900, thread, REPEAT, TIME, 2)
    result = scorch("fold", stdin=data)
    assert result.stacks == {"loop": 3000} and "skipped 1 stack of asyncio" in result.stderr


def test_mojo_marks_and_faults(scorch):
    start = mojo(b"MOJ", 3, METADATA, "mode", "full", STACK, 1, 0, "1")
    data = start + mojo(INVALID, KERNEL, "futex", GC, TIME, 3, IDLE, MEMORY, -4096)
    assert scorch("fold", stdin=data).stacks == {":INVALID:;futex;:GC:": 3000}
    assert totals(scorch.json("info", stdin=data)) == dict(
        samples=1, wall=3000, cpu=0, allocated=0, released=4096
    )
    assert "doesn't define" in scorch("fold", stdin=start + mojo(REF, 8, TIME, 1, MEMORY, 0)).stderr
    assert f"byte {len(data)}: MOJO event 99" in scorch.error("fold", stdin=data + b"\x63")
    assert "version 5 of MOJO" in scorch.error("fold", stdin=mojo(b"MOJ", 5))


def test_cut_mojo_gives_the_samples_before_the_cut(scorch):
    sample = mojo(STACK, 1, 0, "1", TIME, 5000, MEMORY, 5000)
    data = mojo(b"MOJ", 3, METADATA, "mode", "full") + sample
    for size in range(1, len(sample)):
        result = scorch("info", "--json", stdin=data + sample[:size])
        assert "cut short" in result.stderr
        assert (result.json["complete"], result.json["events"]) == (False, 1)
