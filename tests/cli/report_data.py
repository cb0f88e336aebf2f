"""Reads a report's data as web/data/load.ts does, and sums it as web/data/report.ts says."""

import base64
import gzip
import itertools
import json
import re
import struct
from collections import Counter


def varints(data, at):
    while True:
        number = shift = 0
        while data[at] >= 0x80:
            number, shift, at = number | (data[at] & 0x7F) << shift, shift + 7, at + 1
        yield number | data[at] << shift
        at += 1


def column_of(note, data):
    count, coding, start = note["count"] - note["missing"], note["coding"], note["offset"]
    if coding == "doubles":
        planes = data[start : start + 8 * count]
        return [struct.unpack("<d", planes[row::count])[0] for row in range(count)]
    numbers = list(itertools.islice(varints(data, start), 1 if coding == "constant" else count))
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
    text = re.search(rb'id="data">([^<]*)</script>', page)[1]
    head, data = gzip.decompress(base64.b64decode(text, validate=True)).split(b"\n", 1)
    return json.loads(head, object_hook=lambda o: column_of(o, data) if "column" in o else o)


def folded(profile, metric=None, by="function", names="short", keeps=lambda row: True):
    """The stacks of the samples that `keeps` accepts, as `scorch fold` gives them."""
    samples, stacks, sets = profile["samples"], profile["stacks"], profile["labelSets"]
    metrics = {each["name"]: each["values"] for each in profile["metrics"]}
    values = metrics[metric or profile["metrics"][profile["defaultMetric"]]["name"]]
    spelling = profile["frames"]["name"][by][names]
    sums = Counter()
    for row in filter(keeps, range(samples["count"])):
        path, stack = [], samples["stack"][row]
        while stack:
            path.insert(0, spelling[stacks["frame"][stack]])
            stack = stacks["parent"][stack]
        path = sets["roots"][sets["root"][samples["labelSet"][row]]] + list(filter(None, path))
        words = (profile["names"][name] for name in path or [profile["emptyStackName"]])
        sums[";".join(word.replace(";", ":") for word in words)] += values[row]
    return {stack: value for stack, value in sums.items() if value}


def label(profile, key, row):
    (column,) = (each for each in profile["labelSets"]["labels"] if each["key"] == key)
    return column["values"][column["value"][profile["samples"]["labelSet"][row]]]
