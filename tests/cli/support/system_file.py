"""Reads and writes the system metrics of .scorch, by docs/reference/scorch-format.md alone."""

import struct
from collections import defaultdict

from scorch_format import (
    END,
    REQUIRED,
    TABLES,
    chunks,
    columns,
    make_chunk,
    make_column,
    make_varint,
    unzigzag,
    varint,
)

SERIES, TICKS, SETTINGS = 5, 6, 7
GAUGE, COUNTER = 0, 1
SECOND = 10**9


def varints(data):
    at = 0
    while at < len(data):
        number, at = varint(data, at)
        yield number


def texts(data):
    at = 0
    while at < len(data):
        size, at = varint(data, at)
        yield data[at : at + size].decode()
        at += size


def value_of(measure, reading, span):
    if reading is None:
        return None
    kind, scale = measure
    divisor = [1, span / SECOND, reading[1]][kind]
    return scale * reading[0] / divisor if divisor else None


def read_values(data):
    """{(collector, name, instance): [a value or None for each tick]}"""
    measures, series, held, ticks = [], [], {}, []
    for chunk in chunks(data):
        if chunk.type not in (SERIES, TICKS):
            continue
        found = defaultdict(bytes, {tag: parts[0] for tag, parts in columns(chunk.payload).items()})
        if chunk.type == SERIES:
            scales = [struct.unpack("<d", struct.pack("<Q", n))[0] for n in varints(found[8])]
            measures += zip(texts(found[2]), texts(found[3]), varints(found[6]), scales)
            at = 0
            for step, instance in zip(varints(found[9]), texts(found[10])):
                at += unzigzag(step)
                series.append(((*measures[at][:2], instance), measures[at][2:]))
            continue
        entries, numbers = varints(found[5]), varints(found[6])
        for step, more, count in zip(*(varints(found[tag]) for tag in (2, 3, 4))):
            at = 0
            for _ in range(count):
                move, form = divmod(next(entries), 4)
                at += unzigzag(move)
                held[at] = [next(numbers) if form >= n else 0 for n in (2, 3)] if form else None
            span = step + unzigzag(more)
            ticks.append({series[i][0]: value_of(series[i][1], held[i], span) for i in held})
            held = {i: r if series[i][1][0] == GAUGE else r and [0, 0] for i, r in held.items()}
    return {key: [tick.get(key) for tick in ticks] for key, _ in series}


def zigzag(number):
    return number << 1 ^ number >> 63


def pack(item):
    if isinstance(item, str):
        data = item.encode(errors="surrogateescape")
        return make_varint(len(data)) + data
    return make_varint(item)


def make_payload(*by_tag):
    bodies = [b"".join(map(pack, items)) for items in by_tag]
    return b"".join(pack(tag) + pack(len(body)) + body for tag, body in enumerate(bodies, 1))


def make_series(keys):
    """Of keys such as "disk latency nanoseconds sda". Rates and pressure are counters."""
    words = [(key + " ").split(" ", 3) for key in keys]
    measures = list(dict.fromkeys(tuple(row[:3]) for row in words))
    places = [measures.index(tuple(row[:3])) for row in words]
    return make_payload(
        [0, 0, SECOND],
        *zip(*measures),
        ["help"] * len(measures),
        [COUNTER if unit.endswith("/s") or of == "pressure" else GAUGE for of, _, unit in measures],
        [0] * len(measures),
        struct.unpack("<Q", struct.pack("<d", 2**-10)) * len(measures),
        [zigzag(place - before) for before, place in zip([0, *places], places)],
        [row[3][:-1] for row in words],
    )


def make_ticks(rows):
    entries = [
        zigzag(min(i, 1)) << 2 | (0 if value is None else 2)
        for row in rows
        for i, value in enumerate(row)
    ]
    steps = [0] + [SECOND] * (len(rows) - 1)
    return make_payload(
        [0],
        steps,
        [zigzag(SECOND - step) for step in steps],
        [len(row) for row in rows],
        entries,
        [round(value * 2**10) for row in rows for value in row if value is not None],
    )


def make_file(series=None, settings=None, seconds=10, front=None):
    """`series` gives each key a list with a value a second, or one value for all the time.

    `settings` is {collector: {name: value}}. `front` is a whole file to which these are added.
    """
    data = b"\x89scorch\n\1\0\0\0" + make_chunk(
        TABLES, REQUIRED, make_column(1, 1, 7) + make_column(45, 0)
    )
    if front:
        data = front[: [chunk.offset for chunk in chunks(front)][-2]]
    for collector, values in (settings or {}).items():
        data += make_chunk(SETTINGS, 0, make_payload([collector], values, values.values()))
    if series:
        rows = list(zip(*(v if isinstance(v, list) else [v] * seconds for v in series.values())))
        data += make_chunk(SERIES, 0, make_series(series))
        data += make_chunk(TICKS, 0, make_ticks(rows), len(rows), SECOND, len(rows) * SECOND)
    return data + make_chunk(END, REQUIRED, struct.pack("<QQ", 0, len(data)))
