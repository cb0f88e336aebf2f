"""Writes JsonSlabs (.jslb) files."""

import json
import struct

MAGIC = b"\xdc\xdfJSLB\1\0"
TYPES = "bBhHiIfdqQ"  # struct's letter for each type of slab
JSON = len(TYPES)


class Slab:
    """A value that gets a slab of its own: an array with a letter of TYPES, or else JSON."""

    def __init__(self, value, letter=None):
        self.value, self.letter = value, letter


def container(slabs, root, version=1):
    """Each slab is its type and its bytes."""
    table, data = b"", b""
    start = 20 + 12 * len(slabs)
    for kind, content in slabs:
        data += bytes(-(start + len(data)) % 8)
        table += struct.pack("<3I", kind, start + len(data), len(content))
        data += content
    return MAGIC + struct.pack("<3I", version, len(slabs), root) + table + data


def pack(value):
    slabs = []

    def add(slab):
        if slab.letter:
            content = struct.pack(f"<{len(slab.value)}{slab.letter}", *slab.value)
            slabs.append((TYPES.index(slab.letter), content))
        else:
            slabs.append((JSON, json.dumps(slab.value, default=add).encode()))
        return {"$s": len(slabs) - 1}

    return container(slabs, add(Slab(value))["$s"])
