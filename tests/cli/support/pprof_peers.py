"""Makes and reads pprof files with protoc and `go tool pprof`, so that scorch has no part in it."""

import gzip
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import native

STRING_FIELDS = set(
    "type unit key str num_unit filename build_id name system_name comment drop_frames "
    "keep_frames default_sample_type doc_url_or_tick_unit".split()
)

# Three functions, each with a location of the same id.
CODE = "".join(
    f"function {{ id: {n} name: '{name}' }} location {{ id: {n} line {{ function_id: {n} }} }} "
    for n, name in enumerate(["main", "parse", "write"], 1)
)
CPU = "sample_type { type: 'cpu' unit: 'nanoseconds' } "

# Two metrics, labels on samples and on events, and ticks of a microsecond.
EVENTS = f"""{CPU} sample_type {{ type: 'samples' unit: 'count' }} {CODE}
    default_sample_type: 'cpu' time_nanos: 1700000000000000000 doc_url_or_tick_unit: 'microseconds'
    label_set {{ id: 7 label {{ key: 'trace' str: '00c0ffee00c0ffee' }} }}
    label_set {{ id: 3 label {{ key: 'trace' str: 'b' }} label {{ key: 'comm' str: 'io' }} }}
    sample {{ location_id: [2, 1] value: [60, 3] label {{ key: 'comm' str: 'app' }}
        breakdown {{ ticks: [1000, 4000, 5000] value: [10, 20, 30] label_set_id: [7, 0, 3] }} }}
    sample {{ location_id: [3, 1] value: [7, 2] label {{ key: 'comm' str: 'app' }}
        breakdown {{ ticks: [0, 3000] }} }}
"""


def protoc(mode, data):
    words = ["protoc", f"--{mode}=Profile", "-I", Path(__file__).parent, "profile.proto"]
    return subprocess.run(words, input=data, stdout=subprocess.PIPE, check=True).stdout


def encode(text):
    """From protoc's text form, in which 'text' stands for its index in the string table."""
    strings = {"": 0}
    text = re.sub(r"'([^']*)'", lambda m: str(strings.setdefault(m[1], len(strings))), text)
    table = "".join(f" string_table: {json.dumps(string)}" for string in strings)
    return protoc("encode", (text + table).encode())


def decode(path):
    """Messages as dicts of lists, with text in place of string indexes."""
    data = path.read_bytes()
    lines = protoc("decode", gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
    pairs = [line.strip().partition(": ")[::2] for line in lines.decode().splitlines()]
    strings = [value[1:-1] for name, value in pairs if name == "string_table"]
    nested = [defaultdict(list)]
    for name, value in pairs:
        if name == "}":
            nested.pop()
        elif name.endswith(" {"):
            nested.append(defaultdict(list))
            nested[-2][name[:-2]].append(nested[-1])
        elif name != "string_table":
            number = json.loads(value)
            nested[-1][name].append(strings[number] if name in STRING_FIELDS else number)
    return nested[0]


def without_ids(profile):
    """A decoded profile with each id replaced by what it stands for."""
    targets = {f"{kind}_id": kind for kind in ("location", "function", "mapping", "label_set")}
    by_id = {(kind, m["id"][0]): m for kind in targets.values() for m in profile[kind]}

    def resolve(name, value):
        if name in targets:
            value = by_id[targets[name], value] if value else {}
        if not isinstance(value, dict):
            return value
        fields = {n: [resolve(n, item) for item in v] for n, v in value.items() if v and n != "id"}
        for unordered in {"label", "sample", *targets.values()} & set(fields):
            fields[unordered].sort(key=lambda item: json.dumps(item, sort_keys=True))
        return fields

    return resolve("", profile)


def go_pprof(*words):
    native.need("go", group="go")
    command = ["go", "tool", "pprof", "-symbolize=none", *words]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout


def go_top(*words):
    """{name: (self, total)} of a metric in nanoseconds."""
    text = go_pprof("-top", "-nodefraction=0", "-nodecount=0", "-unit=ns", *words)
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*)$", text, re.M)
    assert rows
    return {re.sub(r" \(.*inline\)$", "", name): (int(own), int(all)) for own, all, name in rows}


def scorch_top(scorch, *words):
    rows = scorch.json("top", "--limit", "0", *words)["rows"]
    return {row["name"]: (row["self"], row["total"]) for row in rows}
