"""Writes perf.data files record by record, for what perf can't be made to write on demand."""

import struct

import native

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES, REGS, STACK = (
    1 << bit for bit in range(14)
)
IDENTIFIER = 1 << 16
USUAL = IP | TID | TIME | CALLCHAIN | PERIOD

KERNEL, USER = 1, 2
KERNEL_MARK, USER_MARK = 2**64 - 128, 2**64 - 512
REGISTER_MASKS = {"x86_64": 0xFF0FFF, "aarch64": 2**33 - 1}
LOAD_ADDRESS = 0x555500000000


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    text = str(text).encode()
    return text + bytes(8 - len(text) % 8)


def string(text):
    return struct.pack("<I", len(padded(text))) + padded(text)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class PerfFile:
    """One cpu-clock event. Each record is a microsecond after the last, unless given a time."""

    def __init__(self, fields=USUAL, arch="x86_64", registers=None, branches=0):
        self.fields, self.arch, self.branches = fields, arch, branches
        self.registers = REGISTER_MASKS.get(arch, 0) if registers is None else registers
        self.records, self.build_ids, self.now = [], {}, 0
        self.kind = (1, 0)  # the event's type and config
        self.is_monotonic = False  # as with `perf record -k mono`

    def _pick(self, *pairs):
        return b"".join(data for field, data in pairs if self.fields & field)

    def _origin(self, pid, tid, time, address=b""):
        self.now += 1000
        return self._pick(
            (TID, struct.pack("<II", pid, tid or pid)),
            (TIME, words(time or self.now)),
            (ADDR, address),
            (ID, words(7)),
            (STREAM_ID, words(7)),
            (CPU, words(3)),
        )

    def add(self, kind, body, misc=USER, pid=1, time=None):
        trailer = self._origin(pid, pid, time) + self._pick((IDENTIFIER, words(7)))
        self.records.append(record(kind, body + trailer, misc))

    def end_round(self):
        self.records.append(record(68))

    def name_event(self, name, event_id=7):
        self.records.append(record(78, words(2, event_id) + padded(name)))

    def comm(self, name, pid=1, tid=None, is_exec=False, time=None):
        body = struct.pack("<II", pid, tid or pid) + padded(name)
        self.add(3, body, USER | is_exec << 13, pid, time)

    def fork(self, pid, parent, tid=None):
        self.add(7, struct.pack("<IIIIQ", pid, parent, tid or pid, parent, 0))

    def mmap(self, path, start, size, offset=0, pid=1, protection=5, time=None):
        body = struct.pack("<IIQQQ24xII", pid, pid, start, size, offset, protection, 2)
        self.add(10, body + padded(path), USER, pid, time)

    def map_kernel(self, start, size):
        body = struct.pack("<iIQQQ", -1, 0, start, size, start)
        self.add(1, body + padded("[kernel.kallsyms]_text"), KERNEL)

    def map_program(self, binary, path=None):
        """Maps a binary's code, and returns {function: (address in memory, size)}."""
        address, offset, size = native.load_segment(binary)
        self.mmap(path or binary, LOAD_ADDRESS + address, size, offset)
        self.build_ids[path or binary] = native.build_id_of(binary)
        symbols = native.symbols_of(binary)
        return {name: (LOAD_ADDRESS + start, size) for name, (start, size) in symbols.items()}

    def sample(self, *user, kernel=(), pid=1, tid=None, time=None, period=1, **more):
        """Innermost address first. `more` may give `registers`, `stack`, `calls`, `event_id`."""
        chain = [*([KERNEL_MARK, *kernel] if kernel else []), *([USER_MARK, *user] if user else [])]
        calls, stack = more.get("calls", ()), more.get("stack", b"")
        room = stack + bytes(0 if more.get("is_full") else 8)
        body = (
            self._pick(
                (IDENTIFIER, words(more.get("event_id", 7))), (IP, words([*kernel, *user, 0][0]))
            )
            + self._origin(pid, tid, time, words(0xDA7A))
            + self._pick(
                (PERIOD, words(period)),
                (CALLCHAIN, words(len(chain), *chain)),
                (RAW, struct.pack("<I12x", 12)),
                (BRANCHES, words(len(calls), *(word for call in calls for word in (call, 0, 0)))),
                (REGS, words(2, *more["registers"]) if "registers" in more else words(0)),
                (STACK, words(len(room)) + room + words(len(stack))),
            )
        )
        self.records.append(record(9, body, KERNEL if kernel else USER))

    def _attr(self):
        sample_id_all, use_clockid = 1 << 18, self.is_monotonic << 25
        head = struct.pack(
            "<IIQQQQQ",
            self.kind[0],
            128,
            self.kind[1],
            1,
            self.fields,
            0,
            sample_id_all | use_clockid,
        )
        tail = words(self.branches, self.registers) + struct.pack("<Ii", 0, self.is_monotonic)
        return (head + bytes(24) + tail).ljust(128, b"\0")

    def _build_id_records(self):
        for path, build_id in self.build_ids.items():
            body = struct.pack("<i20sB3x", -1, bytes.fromhex(build_id), len(build_id) // 2)
            yield record(67, body + padded(path), USER | 1 << 15)

    def file_form(self):
        data = b"".join(self.records)
        features = [b"".join(self._build_id_records()), string(self.arch)]
        start = 104 + 144 + 8
        at, table = start + len(data) + 16 * len(features), b""
        for feature in features:
            table += words(at, len(feature))
            at += len(feature)
        flags = words(1 << 2 | 1 << 6, 0, 0, 0)
        header = b"PERFILE2" + words(104, 144, 104, 144, start, len(data), 0, 0) + flags
        return header + self._attr() + words(104 + 144, 8, 7) + data + table + b"".join(features)

    def pipe_form(self):
        head = [record(64, self._attr() + words(7)), record(80, words(6) + string(self.arch))]
        return b"".join([b"PERFILE2", words(16), *head, *self._build_id_records(), *self.records])


def sample_everywhere(binary, path=None):
    """A recording with a sample at every byte of every function."""
    recording = PerfFile(USUAL & ~CALLCHAIN)
    functions = recording.map_program(binary, path).values()
    addresses = sorted({start + at for start, size in functions for at in range(size)})
    for address in addresses:
        recording.sample(address)
    return recording, [address - LOAD_ADDRESS for address in addresses]
