"""Unwinds real stacks that a program copies from itself, on x86-64 and on AArch64."""

import os
import re
import struct

import pytest

import native
from native import share
from perf_file import REGS, STACK, USUAL, PerfFile

ARM_ROOT = "/usr/aarch64-linux-gnu"
WHOLE = r"^;snap;_start;([^;]+;){1,3}main;(interrupted;([^;]+;)+on_signal;)?work;"


def take_snapshots(tmp_path, arch, *flags):
    """Returns a recording with the program's mappings, and its (registers, stack) pairs."""
    is_emulated = arch != os.uname().machine
    if arch != "aarch64":  # which qemu stands in for
        native.need_architecture(arch)
    compiler = "aarch64-linux-gnu-gcc" if is_emulated else "cc"
    binary = native.build(tmp_path / "snap", "snapshots.c", *flags, compiler=compiler)
    done = native.run(*(["qemu-aarch64", "-L", ARM_ROOT] if is_emulated else []), binary)

    recording = PerfFile(USUAL | REGS | STACK, arch)
    recording.comm("snap")
    pattern = r"(\w+)-(\w+) ..x. (\w+) \S+ \d+ +(\S+)"
    for start, end, offset, path in re.findall(pattern, done.stderr.decode()):
        recording.mmap(path, int(start, 16), int(end, 16) - int(start, 16), int(offset, 16))
    snapshots, data, at = [], done.stdout, 0
    while at < len(data):
        *registers, size = struct.unpack_from("<34Q", data, at)
        at += 34 * 8 + size
        snapshots.append((registers[: recording.registers.bit_count()], data[at - size : at]))
    return recording, snapshots


def unwind(scorch, recording, snapshots, limit=None):
    for registers, stack in snapshots:
        recording.sample(registers=registers, stack=stack[:limit], is_full=bool(limit))
    return scorch("fold", "--no-inline", stdin=recording.file_form()).stacks


@pytest.mark.parametrize(
    "flags",
    [
        "-Wl,-z,lazy",
        "-fno-omit-frame-pointer -fcf-protection -Wl,-z,now,-z,ibtplt",
        "-no-pie -Wl,--no-ld-generated-unwind-info",
        "-fno-asynchronous-unwind-tables",  # leaves the rules in .debug_frame
        "-fno-asynchronous-unwind-tables -g0",  # leaves only the machine code
        "-fno-asynchronous-unwind-tables -g0 -fno-omit-frame-pointer",
    ],
)
def test_every_instruction_on_x86(scorch, tmp_path, flags):
    stacks = unwind(scorch, *take_snapshots(tmp_path, "x86_64", *flags.split()))
    assert [stack for stack in stacks if not re.search(WHOLE, f";{stack};")] == []
    for place in ("compare;strtol@plt;$", "work;.*qsort.*;compare;$", r"work;(__vdso_)?time;$"):
        assert share(stacks, f";main;(work;.*)?{place}") > 0
        assert share(stacks, f";on_signal;(work;.*)?{place}") > 0


@pytest.mark.parametrize("flags", ["", "-fomit-frame-pointer", "-mbranch-protection=standard"])
def test_aarch64(scorch, tmp_path, flags):
    stacks = unwind(scorch, *take_snapshots(tmp_path, "aarch64", "-Wl,-z,now", *flags.split()))
    assert [stack for stack in stacks if not re.search(WHOLE, f";{stack};")] == []
    assert share(stacks, ";main;work;.*qsort.*;compare;") > 0.1
    assert share(stacks, ";interrupted;.*raise;.*;on_signal;work;.*qsort.*;compare;") > 0.1


def test_aarch64_from_machine_code_alone(scorch, tmp_path):
    flags = "-Wl,-z,now -fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables -g0"
    stacks = unwind(scorch, *take_snapshots(tmp_path, "aarch64", *flags.split()))
    assert share(stacks, r";main;(interrupted;([^;]+;)+on_signal;)?work;") == 1
    assert share(stacks, r"\[(broken|truncated)\]") == 0
    assert share(stacks, ";main;work;.*qsort.*;compare;") > 0.1


def test_aarch64_lazy_binding(scorch, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_BIND_NOT", "1")  # every call goes through the loader
    stacks = unwind(scorch, *take_snapshots(tmp_path, "aarch64", "-Wl,-z,lazy"))
    assert share(stacks, WHOLE + r".*;compare;(\[ld-|_dl_)") > 0.1
    # At a few instructions of the loader's own stub, its rules are beyond mending.
    assert share(stacks, WHOLE + r"|^;snap;\[broken\];") == 1
    assert share(stacks, WHOLE) > 0.85


def test_aarch64_stubs_and_leaves(scorch, tmp_path):
    """A timer seldom hits a stub, so one is put on top of a stack that is about to enter it."""
    recording, snapshots = take_snapshots(tmp_path, "aarch64", "-no-pie")
    tool = "objdump" if os.uname().machine == "aarch64" else "aarch64-linux-gnu-objdump"
    listing = native.run(tool, "-d", tmp_path / "snap").stdout.decode()
    stub = int(re.search(r"(\w+) <strtol@plt>:", listing)[1], 16)
    returns = [int(at, 16) + 4 for at in re.findall(r"(\w+):.*\tbl\t\w+ <strtol@plt>", listing)]
    registers, stack = next(
        (registers, stack)
        for registers, stack in snapshots
        if registers[30] in returns and registers[32] in returns
    )
    moved = [([*registers[:32], stub + step], stack) for step in (0, 4, 8, 12)]
    stacks = unwind(scorch, recording, moved)
    assert share(stacks, WHOLE + ".*;compare;strtol@plt;$") == 1

    # With frame pointers, only the link register names a leaf's caller.
    chained = PerfFile(USUAL | REGS, "aarch64", registers=1 << 30)
    chained.records = [record for record in recording.records if record[0] != 9]
    main = native.symbols_of(tmp_path / "snap")["main"][0]
    chained.sample(stub, main + 8, registers=[returns[0]], time=10**9)
    assert scorch("fold", stdin=chained.file_form()).stacks == {"snap;main;compare;strtol@plt": 1}


def test_aarch64_signatures_of_any_width(scorch, tmp_path):
    compiler = "cc" if os.uname().machine == "aarch64" else "aarch64-linux-gnu-gcc"
    binary = native.build(tmp_path / "snap", "snapshots.c", compiler=compiler)
    address, offset, size = native.load_segment(binary)
    symbols = native.symbols_of(binary)
    for width in (36, 39, 42, 47, 48, 52):
        base, signature = 2**width - 2**24, 2**55 - 2**width
        recording = PerfFile(USUAL | REGS | STACK, "aarch64")
        recording.comm("snap")
        recording.mmap(binary, base + address, size, offset)
        caller, leaf = base + symbols["main"][0] + 8, base + symbols["work"][0]
        # A coroutine's stack may lie far below the code.
        snapshots = [([0] * 30 + [caller | signature, top, leaf], b"") for top in (base, 2**32)]
        assert native.without_marks(unwind(scorch, recording, snapshots)) == {"snap;main;work": 2}


def test_a_copy_that_runs_out_is_marked(scorch, tmp_path):
    stacks = unwind(scorch, *take_snapshots(tmp_path, os.uname().machine), limit=64)
    assert share(stacks, r"^;snap;\[truncated\];") == 1


def test_a_scrambled_stack_is_marked(scorch, tmp_path):
    recording, snapshots = take_snapshots(tmp_path, os.uname().machine)
    scrambled = [(registers, b"\x11" * 65000) for registers, _ in snapshots[::50]]
    assert share(unwind(scorch, recording, scrambled), r"^;snap;\[(broken|truncated)\];") == 1
