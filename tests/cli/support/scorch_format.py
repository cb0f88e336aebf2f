"""A second reader of .scorch. It follows docs/reference/scorch-format.md, to keep that true."""

import struct
import subprocess
import zlib
from collections import defaultdict, namedtuple
from itertools import chain, repeat

HEADER = struct.Struct("<4sHHIIIqqI")
MARKER = b"\xc5CHK"
TABLES, SAMPLES, INDEX, END = 1, 2, 3, 4
REQUIRED, ZSTD = 1, 2
NO_TIME = -(2**63)

Chunk = namedtuple("Chunk", "offset end type flags rows first last payload")
Sample = namedtuple("Sample", "time functions labels values")


def chunks(data):
    assert data[:12] == b"\x89scorch\n\1\0\0\0"
    offset = 12
    while offset < len(data):
        marker, kind, flags, stored, plain, *extent, checksum = HEADER.unpack_from(data, offset)
        payload = data[offset + 44 : offset + 44 + stored]
        assert (marker, checksum) == (MARKER, zlib.crc32(payload))
        assert data[offset + 40 : offset + 44] == checksum_of(data[offset : offset + 40])
        if flags & ZSTD:
            payload = subprocess.check_output(["zstd", "-d"], input=payload)
        assert len(payload) == plain
        yield Chunk(offset, offset + 44 + stored, kind, flags, *extent, payload)
        offset += 44 + stored


def checksum_of(data):
    return struct.pack("<I", zlib.crc32(data))


def make_chunk(kind, flags, payload, rows=0, first=NO_TIME, last=NO_TIME, sizes=None):
    sizes, checksum = sizes or [len(payload)] * 2, zlib.crc32(payload)
    header = HEADER.pack(MARKER, kind, flags, *sizes, rows, first, last, checksum)
    return header + checksum_of(header) + payload


def make_varint(number):
    return (
        bytes([number & 127 | 128]) + make_varint(number >> 7) if number >> 7 else bytes([number])
    )


def make_column(tag, number, count=1):
    """Holds one number, `count` times."""
    body = b"\0\1" + make_varint(2 * number) + b"\0" + bytes(count)
    return make_varint(tag) + make_varint(len(body)) + body


def with_facts(data, facts):
    """A whole file again, with these numbers in its metadata."""

    def column(tag, body):
        return make_varint(tag) + make_varint(len(body)) + body

    def numbers_column(tag, values):
        planes = bytes(value >> shift & 255 for shift in range(0, 64, 8) for value in values)
        return column(tag, b"\0\x08\0\1" + planes)

    read = Profile(data)
    tables = read.strings, read.modules, read.functions, read.locations, read.nodes, read.stacks
    firsts = [*map(len, tables), len(read.label_sets)]
    payload = (
        numbers_column(1, firsts)
        + numbers_column(2, [2 * len(key) for key in facts])
        + column(3, "".join(facts).encode())
        + numbers_column(36, range(firsts[0], firsts[0] + len(facts)))
        + make_column(37, 1, len(facts))
        + numbers_column(39, facts.values())
    )
    data = data[: [chunk.offset for chunk in chunks(data)][-2]]
    data += make_chunk(TABLES, REQUIRED, payload)
    return data + make_chunk(END, REQUIRED, struct.pack("<QQ", 0, len(data)))


def varint(data, at):
    number = shift = 0
    while data[at] >= 128:
        number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
    return number | data[at] << shift, at + 1


def unzigzag(code):
    return code >> 1 ^ -(code & 1)


def columns(payload):
    found, at = defaultdict(list), 0
    while at < len(payload):
        tag, at = varint(payload, at)
        size, at = varint(payload, at)
        found[tag].append(payload[at : at + size])
        at += size
    return found


def numbers(column):
    """As signed numbers."""
    coding, width = column[:2]
    base, at = varint(column, 2)
    scale, at = varint(column, at)
    base, count = unzigzag(base), (len(column) - at) // width
    for i in range(count):
        code = int.from_bytes(column[at + i :: count], "little")
        if coding == 0:
            number = base + scale * code
        elif coding == 1:
            number = base = base + scale * unzigzag(code)
        elif code == 0:
            number, base = base, base + 1
        else:
            number = code - 1 if coding == 2 or code == 1 else base - (code - 1)
        yield (number + 2**63) % 2**64 - 2**63


class Profile:
    def __init__(self, data):
        self.strings, self.functions, self.locations = [""], [""], [[]]
        self.nodes, self.stacks, self.label_sets = [()], [()], [[]]
        self.modules, self.facts, self.rows = [""], {}, []
        for chunk in chunks(data):
            if chunk.type == TABLES:
                self.read_tables(columns(chunk.payload))
            elif chunk.type == SAMPLES:
                self.read_samples(chunk, columns(chunk.payload))

    @property
    def samples(self):
        return [
            Sample(time, [name for at in stack for name in self.locations[at]], labels, values)
            for time, stack, labels, values in self.rows
        ]

    def read_tables(self, found):
        self.read_strings(found)
        read = defaultdict(lambda: repeat(0))
        read.update({tag: numbers(found[tag][0]) for tag in found if tag not in (3, 4)})

        def each(tag):
            return read[tag] if tag in found else []

        def text(tag):
            return self.strings[next(read[tag])]

        def frames(count):
            return [self.functions[next(read[22])] for _ in range(count)]

        def value(tag):
            is_number, word, number = next(read[tag + 1]), text(tag + 2), next(read[tag + 3])
            return number if is_number else word

        self.modules += [self.strings[path] for path in each(5)]
        self.functions += [self.strings[name] for name in each(13)]
        self.locations += [frames(next(read[19])) for _ in each(17)]
        for location in each(20):
            self.locations[location] = frames(next(read[21]))
        self.read_stacks(each(26), read)
        self.label_sets += [[(text(31), value(31)) for _ in range(n)] for n in each(30)]
        self.facts.update({self.strings[key]: value(36) for key in each(36)})
        for self.start in each(45):
            self.metrics = [(self.strings[name], next(read[44])) for name in each(41)]
            self.default_metric, self.default_root = self.metrics[next(read[46])][0], text(47)

    def read_strings(self, found):
        sources, places = [b"".join(found.get(tag, [])) for tag in (3, 4)], [0, 0]
        assert next(numbers(found[1][0])) == len(self.strings)
        for size in chain(*map(numbers, found.get(2, []))):
            is_hex, start = size & 1, places[size & 1]
            places[is_hex] += size >> 1
            raw = sources[is_hex][start : places[is_hex]]
            self.strings.append(raw.hex() if is_hex else raw.decode(errors="replace"))

    def read_stacks(self, parents, read):
        callees = defaultdict(list)
        for parent in parents:
            stack, known = self.nodes[parent], callees["start"]
            for _ in range(next(read[27])):
                choice = next(read[28])
                location = known[choice - 1] if choice else next(read[29])
                if not choice and len(known) < 30:
                    known.append(location)
                stack, known = (*stack, location), callees[location]
                self.nodes.append(stack)
            self.stacks.append(stack)

    def read_samples(self, chunk, found):
        times = list(numbers(found[3][0])) if 3 in found else [NO_TIME] * chunk.rows
        assert (chunk.first, chunk.last) == (min(times), max(times))
        rows = zip(times, numbers(found[1][0]), numbers(found[2][0]), *map(numbers, found[4]))
        for time, stack, labels, *raw in rows:
            values = {
                name: struct.unpack("<d", struct.pack("<q", bits))[0] if is_real else bits
                for (name, is_real), bits in zip(self.metrics, raw)
            }
            self.rows.append((time, self.stacks[stack], dict(self.label_sets[labels]), values))
