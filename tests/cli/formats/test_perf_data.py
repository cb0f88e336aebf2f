"""The perf.data container and the order of its records, in files written by the tests."""

import os
import random
import struct

import pytest

import native
import perf_file
from perf_file import USUAL, PerfFile, padded, record, words

KERNEL_TEXT = 0xFFFFFFFF81000000


@pytest.fixture
def fold(scorch, write):
    """Folds a recording, whose JIT code is named a, b, c... at 0x1000, 0x2000, 0x3000..."""
    names = "".join(f"{i + 1:x}000 1000 {name}\n" for i, name in enumerate("abcdefgh"))
    root = write("root/tmp/perf-1.map", names).parents[1]

    def run(data, *options, **keywords):
        data = data.file_form() if isinstance(data, PerfFile) else data
        hide = ["--hide", r"^\[broken\]$"]
        return scorch("fold", "--symfs", root, *hide, *options, stdin=data, **keywords)

    return run


def start(*arguments, **keywords):
    recording = PerfFile(*arguments, **keywords)
    recording.comm("app")
    recording.mmap("//anon", 0x1000, 0x8000)
    return recording


@pytest.mark.parametrize("seed", range(8))
def test_any_sample_layout_in_both_forms(fold, seed):
    optional = "ADDR ID CPU STREAM_ID RAW BRANCHES REGS STACK IDENTIFIER".split()
    chosen = random.Random(seed).sample(optional, seed + 2)
    fields = (USUAL & ~(perf_file.TIME * (seed % 2))) | sum(getattr(perf_file, f) for f in chosen)
    recording = start(fields)
    recording.sample(0x2010, 0x1010, period=5)
    recording.sample(0x3010, 0x1010, period=7)
    for data in (recording.file_form(), recording.pipe_form()):
        assert fold(data, "--strict").stacks == {"app;a;b": 5, "app;a;c": 7}


def test_records_are_ordered_across_cpus_and_rounds(fold):
    recording = start()
    recording.sample(0x1000, time=20_000)
    recording.sample(0x1000, time=40_000)
    recording.end_round()
    recording.mmap("/lib/late.so", 0x1000, 0x1000, time=30_000)
    recording.comm("renamed", time=35_000)
    recording.sample(0x2000, time=10_000)
    recording.end_round()
    for data in (recording.file_form(), recording.pipe_form()):
        assert fold(data, "--flamechart").lines == ["app;b 1", "app;a 1", "renamed;[late.so] 1"]


def test_a_mapping_replaces_only_what_it_covers(fold):
    recording = PerfFile()
    recording.mmap("/old.so", 0x10000, 0x4000, offset=0x500000)
    recording.mmap("/new.so", 0x11000, 0x1000)
    recording.mmap("/data", 0x12000, 0x1000, protection=3)
    for address in range(0x10008, 0x15000, 0x1000):
        recording.sample(address)
    assert set(fold(recording, "--addrs", "--root", "none").stacks) == {
        "[old.so <500008>]",
        "[new.so <8>]",
        "[unknown <12008>]",
        "[old.so <503008>]",
        "[unknown <14008>]",
    }


def test_parent_and_child_map_apart_after_a_fork(fold):
    recording = start()
    recording.fork(2, 1)
    recording.fork(3, 1)
    recording.mmap("/bin/child", 0x1000, 0x1000, pid=2)
    recording.mmap("/bin/parent", 0x2000, 0x1000)
    for pid in 1, 2, 3:
        recording.sample(0x2000, 0x1001, pid=pid)
    assert fold(recording, "--pid").stacks == {
        "app-1;a;[parent]": 1,
        "app-2;[child];b": 1,
        "app-3;a;b": 1,
    }


def test_fork_exec_and_a_reused_pid(fold):
    recording = start()
    recording.fork(1, 1, tid=5)
    recording.sample(0x1000, tid=5)
    recording.fork(2, 1)
    recording.sample(0x2000, pid=2)
    recording.comm("other", pid=2, is_exec=True)
    recording.mmap("/bin/other", 0x20000, 0x1000, pid=2)
    recording.sample(0x20000, 0x3000, pid=2)
    recording.sample(0x4000)
    recording.fork(2, 1)
    recording.sample(0x5000, 0x20001, pid=2)
    recording.sample(0x1000, pid=9)
    assert fold(recording, "--tid").stacks == {
        "app-1/5;a": 1,
        "app-2/2;b": 1,
        "other-2/2;[unknown];[other]": 1,
        "app-1/1;d": 1,
        "app-2/2;[unknown];e": 1,
        ":9-9/9;[unknown]": 1,
    }


def test_calls_that_the_cpu_kept(fold):
    recording = start(USUAL | perf_file.BRANCHES, branches=1 << 11)
    recording.sample(0x3000, 0x7000, calls=[0x2000, 0x1000])
    assert fold(recording).stacks == {"app;a;b;c": 1}


def test_a_chain_at_the_kernels_limit_is_marked(fold):
    recording = start()
    recording.sample(*[0x1000] * 127)
    result = fold(recording, "--fold-recursion")
    assert result.stacks == {"app;[truncated];a": 1}
    assert "perf_event_max_stack" in result.stderr


def test_a_chain_that_circles_in_data_is_broken(fold):
    recording = start()
    recording.sample(0x1000, *[0x50000] * 126)
    stderr = fold(recording).stderr
    assert "--call-graph dwarf" in stderr and "perf_event_max_stack" not in stderr


def test_kernel_names_from_a_list_of_another_boot(fold, write):
    moved = KERNEL_TEXT + 0x200000
    rows = [(0, "T _text"), (0x100, "t old_alias"), (0x100, "T read"), (0x200, "T write")]
    write("root/proc/kallsyms", "".join(f"{moved + at:x} {rest}\n" for at, rest in rows))
    recording = start()
    recording.map_kernel(KERNEL_TEXT, 0x1000)
    recording.build_ids["[kernel.kallsyms]"] = "ab" * 20
    program = struct.pack("<QIHH", KERNEL_TEXT + 0x9000, 0x100, 1, 0) + padded("bpf_prog_filter")
    recording.add(17, program, perf_file.KERNEL)
    recording.sample(0x1000, kernel=[KERNEL_TEXT + 0x9010, KERNEL_TEXT + 0x1FF])
    assert fold(recording, "--kernel").stacks == {"app;a;read_[k];bpf_prog_filter_[k]": 1}


def test_the_running_kernel_does_not_name_another(scorch):
    recording = PerfFile()
    recording.map_kernel(KERNEL_TEXT, 0x1000000)
    recording.build_ids["[kernel.kallsyms]"] = "ab" * 20
    recording.sample(kernel=[KERNEL_TEXT + 0x12345])
    result = scorch("fold", "--root", "none", stdin=recording.file_form())
    assert result.stacks == {"[[kernel.kallsyms]]": 1}
    assert "another kernel" in result.stderr


def test_losses_count_once_and_are_always_told(scorch, fold):
    recording = start()
    for _ in range(30):
        recording.sample(0x1000)
    recording.add(2, words(7, 4))
    recording.add(2, words(7, 6))
    recording.add(13, words(10))
    recording.add(5, words(0, 7, 7))
    assert "25% of samples were lost" in fold(recording).stderr
    assert "were lost" in fold(recording, "--strict", status=2).stderr
    info = scorch.json("info", stdin=recording.file_form())
    assert info["health"]["lost"] == 0.25
    assert (info["facts"]["samples-lost"], info["facts"]["times-throttled"]) == (10, 1)


def test_health_names_each_module_and_its_remedy(scorch):
    recording = start()
    recording.mmap("/nowhere/lib.so", 0x10000, 0x1000)
    for address in (0x1000, 0x10000, 0x10000, 0x10000):
        recording.sample(address)
    data = recording.file_form()
    health = scorch.json("info", stdin=data)["health"]
    faults = [fault for fault in health["faults"] if fault["kind"] == "unnamed"]
    assert [(f["module"], f["share"]) for f in faults] == [
        ("/nowhere/lib.so", 0.75),
        ("/tmp/perf-1.map", 0.25),
    ]
    assert "--symfs" in faults[0]["remedy"] and "--perf-basic-prof" in faults[1]["remedy"]
    info = scorch("info", stdin=data)
    assert "75% in /nowhere/lib.so" in info.text and info.stderr == ""
    (warning,) = scorch("top", stdin=data).stderr.splitlines()
    assert "100% of samples have no names, in /nowhere/lib.so" in warning


@pytest.mark.parametrize("form", ["file_form", "pipe_form"])
def test_a_cut_file_gives_its_whole_samples(fold, form):
    recording = start()
    for _ in range(5):
        recording.sample(0x2000, 0x1000)
    data, size = getattr(recording, form)(), len(recording.records[-1])
    first = data.index(recording.records[2])
    for count in range(1, 5):
        result = fold(data[: first + count * size + 11 * count])
        assert result.stacks == {"app;a;b": count}
        assert "cut short" in result.stderr
    for length in range(8, first, 29):
        assert fold(data[:length], status=2).stderr.count("error:") == 1


def test_damaged_records_are_told_of(fold):
    recording = start()
    recording.sample(0x1000)
    recording.records.append(record(9, words(0x1000, 1, 9000, 1, 2**61), perf_file.USER))
    recording.sample(0x2000)
    recording.records.append(struct.pack("<IHH", 9, 0, 0))
    recording.sample(0x3000)
    result = fold(recording)
    assert result.stacks == {"app;a": 1, "app;b": 1}
    assert "skipped 1 damaged record" in result.stderr and "size is damaged" in result.stderr


@pytest.mark.parametrize("is_sized", [False, True])
def test_compressed_records_may_split_anywhere(fold, is_sized):
    recording = start()
    for i in range(100):
        recording.sample(0x1000 * (i % 2 + 1))
    packed = native.zstd(b"".join(recording.records))
    pieces = [packed[at : at + 50] for at in range(0, len(packed), 50)]
    recording.records = [
        record(83, words(len(piece)) + piece.ljust(56, b"\0")) if is_sized else record(81, piece)
        for piece in pieces
    ]
    assert fold(recording, "--strict").stacks == {"app;a": 50, "app;b": 50}


def test_what_is_not_supported_is_named(scorch):
    recording = start()
    recording.records.append(record(70, words(1)))
    assert "Intel PT" in scorch.error("fold", stdin=recording.file_form())
    assert "big-endian" in scorch.error("fold", stdin=b"2ELIFREP" + bytes(200))


def test_a_mapped_pipe_is_not_opened(fold, tmp_path):
    os.mkfifo(tmp_path / "root/pipe")
    recording = start()
    recording.mmap("/pipe", 0x10000, 0x1000)
    recording.sample(0x10000)
    assert fold(recording, timeout=20).stacks == {"app;[pipe]": 1}


MS = 10**6
THROTTLE, UNTHROTTLE, SWITCH = 5, 6, 14


def throttled_ticks(recording, period):
    """Ten ticks of 4 ms. Each has a sample of `a` and one of `b`, and then a pause of 2 ms."""
    for now in range(4 * MS, 44 * MS, 4 * MS):
        recording.sample(0x1000, time=now + MS, period=period)
        recording.add(THROTTLE, words(0, 7, 9), time=now + 2 * MS)
        recording.sample(0x2000, time=now + 2 * MS, period=period)
        recording.add(UNTHROTTLE, words(0, 7, 9), time=now + 4 * MS)
    return recording


def test_the_last_sample_stands_for_the_time_that_throttling_hid(fold):
    recording = throttled_ticks(start(), MS)
    result = fold(recording)
    assert result.stacks == {"app;a": 10 * MS, "app;b": 30 * MS}
    assert "throttled sampling for 50% of the time" in result.stderr
    assert fold(recording, "--metric", "samples").stacks == {"app;a": 10, "app;b": 10}


def test_a_throttled_counter_goes_on_at_its_last_rate(fold):
    recording = start()
    recording.kind = (0, 0)  # cycles; the first pause comes before their rate is known
    assert fold(throttled_ticks(recording, 3000)).stacks == {
        "app;a": 10 * 3000,
        "app;b": (10 + 9 * 2) * 3000,
    }


@pytest.mark.parametrize("shows_switch, hidden", [(False, 0), (True, MS)])
def test_a_throttled_thread_is_not_charged_for_its_sleep(fold, shows_switch, hidden):
    recording = start()
    recording.add(THROTTLE, words(0, 7, 9), time=MS)
    recording.sample(0x1000, time=MS, period=MS)
    if shows_switch:
        recording.add(SWITCH, b"", misc=1 << 13, time=2 * MS)
    recording.add(UNTHROTTLE, words(0, 7, 9), time=900 * MS)
    assert fold(recording).stacks == {"app;a": MS + hidden}


def test_waits_in_raw_data_as_newer_perf_records_them(fold, scorch):
    recording = start(perf_file.IP | perf_file.TID | perf_file.TIME | perf_file.RAW)
    recording.kind = (1, 10)  # bpf-output
    recording.name_event("offcpu-time")
    recording.comm("worker", tid=2)
    # The ids come in either order, and the waits that perf sums until the end have no real time.
    for ids, time, length in [
        ((2, 1), MS, 600),
        ((1, 2), 2 * MS, 700),
        ((1, 2), 2**64 - 2**32, 5),
    ]:
        raw = struct.pack("<II", *ids) + words(length, 3, perf_file.USER_MARK, 0x2000, 0x1001, 0)
        body = words(KERNEL_TEXT, 0, time) + struct.pack("<I", len(raw) + 4) + raw + bytes(4)
        recording.records.append(record(9, body, perf_file.KERNEL))
    result = fold(recording, "--tid")
    assert result.stacks == {"worker-1/2;a;b": 1305}
    assert "call graph" not in result.stderr
    assert scorch.json("top", stdin=recording.file_form())["unit"] == "nanoseconds"


@pytest.mark.parametrize("names", [("cpu_atom/cycles/P", "cpu_core/cycles/P"), ()])
def test_a_hybrid_cpu_has_one_metric_for_both_kinds_of_core(fold, names):
    recording = start(USUAL | perf_file.IDENTIFIER)
    recording.kind = (0, 4 << 32)  # the upper half says which cores
    recording.records.insert(0, record(64, recording._attr() + words(8)))
    recording.kind = (0, 10 << 32)
    for event_id, name in enumerate(names, 7):
        recording.name_event(name, event_id)
    recording.sample(0x1000, period=3)
    for _ in range(9):
        recording.sample(0x2000, period=5, event_id=8)
    for options in ([], ["--metric", "cycles"]):
        assert fold(recording.pipe_form(), *options).stacks == {"app;a": 3, "app;b": 45}
    assert fold(recording.pipe_form(), "--metric", "samples").stacks == {"app;a": 1, "app;b": 9}
