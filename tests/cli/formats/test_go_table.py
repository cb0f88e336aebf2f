"""Names from each version of the table that Go's runtime keeps in a stripped program."""

import re

import pytest

import native
from perf_file import LOAD_ADDRESS, PerfFile


def fold_inlined_call(scorch, binary):
    entry = re.search(r"Entry point.*(0x\w+)", native.run("readelf", "-h", binary).stdout.decode())
    address, offset, size = native.load_segment(binary)
    recording = PerfFile()
    recording.comm("tiny")
    recording.mmap(binary, LOAD_ADDRESS + address, size, offset)
    recording.sample(LOAD_ADDRESS + int(entry[1], 16) + 20)
    return native.without_marks(scorch("fold", "--by", "line", stdin=recording.file_form()).stacks)


# lld gives a position-independent program's pointers only in its relocations.
@pytest.mark.parametrize("linking", ["-no-pie", "-pie", "-pie -fuse-ld=lld"])
@pytest.mark.parametrize("version", [18, 20, 26, 27])
def test_names_lines_and_inlining(scorch, tmp_path, version, linking):
    native.need("ld.lld")
    flags = [f"-DGO={version}", "-nostdlib", "-s", *linking.split()]
    binary = native.build(tmp_path / "tiny", "go_table.S", *flags)
    expected = "tiny;main.outer (/src/tiny.go:7);main.inner (/src/tiny.go:3)"
    assert fold_inlined_call(scorch, binary) == {expected: 1}
