"""Reads a report's data as web/data/load.ts does, and sums it as web/data/report.ts says."""

import base64
import gzip
import itertools
import json
import re
import struct
from collections import Counter


def column_of(note, data):
    count, coding, start = note["count"] - note["missing"], note["coding"], note["offset"]
    stored = 1 if coding == "constant" else count
    planes = data[start : start + note["width"] * stored]
    numbers = [int.from_bytes(planes[row::stored], "little") for row in range(stored)]
    if coding == "doubles":
        return [struct.unpack("<d", struct.pack("<Q", number))[0] for number in numbers]
    if coding == "back":
        return [row - number for row, number in enumerate(numbers)]
    if coding != "plain":
        numbers = [~(number >> 1) if number & 1 else number >> 1 for number in numbers]
    if coding == "constant":
        return numbers * count
    if coding == "deltas":
        numbers = itertools.accumulate(numbers)
    return [None] * note["missing"] + [number * note["factor"] for number in numbers]


def read(page):
    text = b"".join(
        re.findall(rb"<p>(.*)</p>", re.search(rb'(?s)id="data">(.*?)</template>', page)[1])
    )
    head, data = gzip.decompress(base64.b64decode(text, validate=True)).split(b"\n", 1)
    return json.loads(head, object_hook=lambda o: column_of(o, data) if "column" in o else o)


def folded(profile, metric=None, by="function", names="short", keeps=lambda row: True):
    """The stacks of the samples that `keeps` accepts, as `scorch fold` gives them."""
    samples, stacks, traces = profile["samples"], profile["stacks"], profile["traces"]
    metrics = {each["name"]: each["values"] for each in profile["metrics"]}
    values = metrics[metric or profile["metrics"][profile["defaultMetric"]]["name"]]
    spelling = profile["frames"]["name"][by][names]
    sums = Counter()
    for row in filter(keeps, range(samples["count"])):
        trace = samples["trace"][row]
        path, stack = [], traces["stack"][trace]
        while stack:
            path.insert(0, spelling[stacks["frame"][stack]])
            stack = stacks["parent"][stack]
        path = profile["roots"][traces["root"][trace]] + list(filter(None, path))
        words = (profile["names"][name] for name in path or [profile["emptyStackName"]])
        sums[";".join(word.replace(";", ":") for word in words)] += values[row]
    return {stack: value for stack, value in sums.items() if value}


def label(profile, key, row):
    (column,) = (each for each in profile["labelSets"]["labels"] if each["key"] == key)
    return column["values"][column["value"][profile["samples"]["labelSet"][row]]]
