"""Writes JFR chunks, for the events and faults that the JDK at hand doesn't produce."""

import struct

START_NS = 1_700_000_000 * 10**9
TICKS_PER_SECOND = 2 * 10**9

# A field is "type name", where * marks a key of the type's pool, and [] an array.
EVENT = ["long startTime", "*Thread sampledThread", "*StackTrace stackTrace"]
TYPES = {
    "long": [],
    "boolean": [],
    "java.lang.String": [],
    "Symbol": ["java.lang.String string"],
    "FrameType": ["java.lang.String description"],
    "Thread": ["java.lang.String javaName", "long osThreadId"],
    "Class": ["*Symbol name"],
    "Method": ["*Symbol descriptor", "*Class type", "*Symbol name"],
    "StackFrame": ["*FrameType type", "long lineNumber", "*Method method"],
    "StackTrace": ["boolean truncated", "[]StackFrame frames"],
    "jdk.ActiveSetting": ["long id", "java.lang.String name", "java.lang.String value"],
    "jdk.ExecutionSample": EVENT,
    "jdk.CPUTimeSample": [*EVENT, "long samplingPeriod"],
    "jdk.ObjectAllocationInNewTLAB": [
        *EVENT,
        "*Class objectClass",
        "long allocationSize",
        "long tlabSize",
    ],
    "jdk.ObjectAllocationOutsideTLAB": [*EVENT, "*Class objectClass", "long allocationSize"],
    "profiler.WallClockSample": [*EVENT, "long samples"],
}


def encode(value):
    """Lists are arrays, tuples are fields in a row, and text is written as Java's characters."""
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        units = value.encode("utf-16-be")
        return b"\4" + encode(list(struct.unpack(f">{len(units) // 2}H", units)))
    if isinstance(value, list):
        return encode((len(value), *value))
    if isinstance(value, tuple):
        return b"".join(map(encode, value))
    value, out = value % 2**64, b""
    while value >= 0x80 and len(out) < 8:
        value, out = value >> 7, out + bytes([value & 0x7F | 0x80])
    return out + bytes([value])


def event(*fields):
    body = encode(fields)
    size = len(body) + 3
    return bytes([size & 0x7F | 0x80, size >> 7 & 0x7F | 0x80, size >> 14]) + body


def metadata(types, ids):
    strings = {}

    def element(tag, attributes, children=()):
        def number(text):
            return strings.setdefault(str(text), len(strings))

        return number(tag), [(number(k), number(v)) for k, v in attributes.items()], list(children)

    def field(text):
        kind, name = text.split()
        attributes = {"name": name, "class": ids[kind.lstrip("*[]")]}
        marks = {"*": {"constantPool": "true"}, "[": {"dimension": 1}}
        return element("field", attributes | marks.get(kind[0], {}))

    classes = [element("class", {"name": t, "id": ids[t]}, map(field, types[t])) for t in types]
    root = element("root", {}, [element("metadata", {}, classes)])
    return event(0, 0, 0, 1, list(strings), root)


def chunk(pools, events, first_id=10, version=(2, 1), start_s=0, types=TYPES):
    """`pools` is {type: {key: value}}. An event is a type and its fields; types become ids."""
    ids = {name: first_id + place for place, name in enumerate(types)}
    body = metadata(types, ids)
    constants_at = 68 + len(body)
    body += event(1, 0, 0, 0, 0, [(ids[name], list(pool.items())) for name, pool in pools.items()])
    body += b"".join(event(*(ids.get(field, field) for field in fields)) for fields in events)
    times = [START_NS + start_s * 10**9, 10**9, 0, TICKS_PER_SECOND]
    return (
        b"FLR\0"
        + struct.pack(">2H7QI", *version, 68 + len(body), constants_at, 68, *times, 1)
        + body
    )
