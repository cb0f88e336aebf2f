"""Writes jitdumps, as perf's jitdump-specification.txt describes them."""

import struct

EXAMPLE_MAP = """\
1000 100 JS:*'get size file:///my%20app/main.mjs:12:15
0x2000 0x40 long app.Busy.spin(int, long)
3000 b py::<module>:/app.py
4000 20 instance class [System.Runtime]System.String [App] App.Parser::Next(int32)[QuickJitted]
"""


def header(flags: int = 0) -> bytes:
    return struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, flags)


def _record(kind: int, time: int, body: bytes) -> bytes:
    return struct.pack("<IIQ", kind, 16 + len(body), time) + body


def load(time: int, start: int, size: int, name: str, index: int = 0) -> bytes:
    fields = struct.pack("<II4Q", 1, 1, start, start, size, index)
    return _record(0, time, fields + name.encode() + bytes(1 + size))


def move(time: int, old: int, new: int, size: int, index: int) -> bytes:
    return _record(1, time, struct.pack("<II5Q", 1, 1, new, old, new, size, index))


def lines(time: int, start: int, file: str, by_offset: dict[int, int]) -> bytes:
    names = [file.encode(), *[b"\xff"] * len(by_offset)]
    entries = (
        struct.pack("<QII", start + offset, line, 0) + name + b"\0"
        for (offset, line), name in zip(by_offset.items(), names)
    )
    return _record(2, time, struct.pack("<QQ", start, len(by_offset)) + b"".join(entries))


def example_dump() -> bytes:
    """`first` is replaced by `second` at 2 ms, and `second` moves away at 3 ms."""
    return b"".join(
        [
            header(),
            lines(1_000_000, 0x1000, "/app.lua", {0: 7, 0x20: 9}),
            load(1_000_000, 0x1000, 0x40, "first", index=1),
            load(2_000_000, 0x1000, 0x40, "second", index=2),
            move(3_000_000, 0x1000, 0x2000, 0x40, index=2),
        ]
    )
