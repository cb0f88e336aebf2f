"""Reading and writing pprof, beside protoc and `go tool pprof`."""

import gzip

import pytest

from native import zstd
from pprof_peers import CODE, CPU, EVENTS, decode, encode, go_top, protoc, scorch_top, without_ids

EVERY_FIELD = """
    sample_type { type: 'space' unit: 'bytes' } sample_type { type: 'objects' unit: 'count' }
    default_sample_type: 'space' time_nanos: 1700000000000000000 duration_nanos: 5000
    period_type { type: 'space' unit: 'bytes' } period: 512 comment: ['first', 'second']
    drop_frames: 'nothing' keep_frames: 'at all' doc_url_or_tick_unit: 'https://example.org/heap'
    mapping { id: 90 memory_start: 4096 memory_limit: 8192 file_offset: 512 filename: '/bin/app'
        build_id: '0123abcd' has_functions: true has_filenames: true has_line_numbers: true
        has_inline_frames: true }
    mapping { id: 2 memory_start: 18446744073699065856 memory_limit: 18446744073699069952
        filename: '/lib/other.so' }
    function { id: 18446744073709551615 name: 'outer(int)' system_name: '_Z5outeri'
        filename: 'a.cc' start_line: 10 }
    function { id: 1 name: 'inner' filename: 'a.h' start_line: 3 }
    location { id: 5 mapping_id: 90 address: 4200 is_folded: true
        line { function_id: 1 line: 4 column: 9 }
        line { function_id: 18446744073709551615 line: 12 } }
    location { id: 1 mapping_id: 2 address: 18446744073699065900 }
    sample { location_id: [1, 5] value: [4096, 2] label { key: 'bytes' num: 2048 num_unit: 'bytes' }
        label { key: 'tag' str: 'x' } label { key: 'tag' str: 'y' } }
    sample { location_id: 5 value: [-64, 1] label { key: 'depth' num: -3 } }
    sample { value: [8, 1] }
"""


def chart(scorch, *words):
    return scorch("fold", "--flamechart", *words).lines


def test_a_go_profile_has_its_labels_and_inlined_frames(scorch, fixtures):
    path = fixtures / "pprof/cpu.pb.gz"
    order, browse = (
        scorch.json("top", "--label", f"route={route}", path)["total"]
        for route in ("order", "browse")
    )
    assert 2.4 < order / browse < 3.6
    stacks = scorch("fold", "--root", "route", path).stacks
    assert any(s.startswith("order;") and s.endswith("main.checksum;main.mix") for s in stacks)


def test_the_default_metric_is_the_stated_one_or_the_last(scorch, fixtures):
    assert scorch.json("info", fixtures / "pprof/cpu.pb.gz")["default_metric"] == "cpu"
    top = scorch.json("top", "--focus", "receipt", fixtures / "pprof/allocs.pb.gz")
    assert (top["metric"], top["unit"]) == ("alloc_space", "bytes")
    assert 100 * 4096 <= top["total"] < 105 * 4096


def test_any_compression_is_found_from_the_content(scorch, fixtures):
    path = fixtures / "pprof/cpu.pb.gz"
    raw = gzip.decompress(path.read_bytes())
    expected = scorch("fold", path).stacks
    assert sum(expected.values()) == 2_090_000_000  # as `go tool pprof` has it
    for data in (raw, zstd(raw)):
        assert scorch("fold", stdin=data).stacks == expected


def test_fields_may_come_in_any_order(scorch):
    whole = encode(CPU + CODE)
    sample = protoc("encode", b"sample { location_id: [2, 1] value: 3 }")
    unknown_field = b"\xa2\x06\x03new"
    for data in (sample + whole, whole + unknown_field + sample):
        assert scorch("fold", stdin=data).stacks == {"main;parse": 3}


def test_frames_of_every_kind(scorch):
    assert scorch("fold", stdin=encode(EVERY_FIELD)).stacks == {
        "outer;inner;[other.so]": 4096,
        "outer;inner": -64,
        "[no frames]": 8,
    }


@pytest.mark.parametrize("steps", [["b.pprof"], ["b.scorch", "c.pprof"]])
def test_every_field_survives(scorch, write, steps):
    first = path = write("a.pb", encode(EVERY_FIELD))
    for name in steps:
        scorch("convert", path, "-o", path := path.with_name(name))
    assert without_ids(decode(path)) == without_ids(decode(first))
    assert decode(path)["mapping"][0]["filename"] == ["/bin/app"]


def test_a_name_that_is_only_the_linkers_is_demangled(scorch):
    text = f"""{CPU} function {{ id: 1 name: '_ZN2ns3runEi' system_name: '_ZN2ns3runEi' }}
        function {{ id: 2 system_name: '_Z4leafv' }} function {{ id: 3 name: 'f (a.py)' }}
        location {{ id: 1 line {{ function_id: 3 }} line {{ function_id: 2 }}
            line {{ function_id: 1 }} }}
        sample {{ location_id: 1 value: 1 }}"""
    assert scorch("fold", stdin=encode(text)).stacks == {"ns::run;leaf;f (a.py)": 1}


def test_times_and_sizes_are_converted(scorch):
    types = "sample_type { type: 'wall' unit: 'ms' } sample_type { type: 'm' unit: 'kilobytes' }"
    info = scorch.json("info", stdin=encode(f"{types} sample {{ value: [3, 2] }}"))
    assert [(m["unit"], m["total"]) for m in info["metrics"]] == [
        ("nanoseconds", 3_000_000),
        ("bytes", 2048),
    ]


@pytest.mark.parametrize("unit", ["\u03bcs", "\u00b5s"])
def test_microseconds_may_be_spelled_with_a_mu(scorch, unit):
    data = encode("sample_type { type: 'wall' unit: 'XXX' } sample { value: 3 }")
    top = scorch.json("top", stdin=data.replace(b"XXX", unit.encode()))
    assert (top["unit"], top["total"]) == ("nanoseconds", 3000)


@pytest.mark.parametrize(
    "data",
    [
        b"heap profile: 1: 16 [2: 32] @ heap/1048576\n1: 16 [2: 32] @ 0x4a1 0x4b2\n",
        b"goroutine profile: total 4\n4 @ 0x4a1 0x4b2\n",
        bytes(8) + b"\3" + bytes(31) + b"\n00400000-00401000 r-xp 00000000 00:00 0\n",
    ],
)
def test_legacy_formats_are_refused_by_name(scorch, data):
    assert "go tool pprof -proto" in scorch.error("top", stdin=data)


def test_drop_and_keep_frames_prune_as_pprof_does(scorch, write):
    text = f"""{CPU} {CODE} drop_frames: 'parse|alloc.*' keep_frames: 'allocate'
        function {{ id: 4 name: 'alloc_small(int)' }} function {{ id: 5 name: 'allocate' }}
        location {{ id: 4 line {{ function_id: 1 }} line {{ function_id: 4 }}
            line {{ function_id: 3 }} }}
        location {{ id: 5 line {{ function_id: 5 }} }}
        sample {{ location_id: [3, 2, 1] value: 1 }} sample {{ location_id: [5, 4, 1] value: 2 }}
        sample {{ location_id: [5, 1] value: 4 }} sample {{ location_id: [3, 2] value: 8 }}"""
    path = write("a.pb", encode(text))
    wanted = {"main": 1, "main;write": 2, "main;allocate": 4, "parse;write": 8}
    assert scorch("fold", path).stacks == wanted
    assert scorch_top(scorch, path) == go_top(path)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("sample { location_id: 41 value: 1 }", "location 41 is not defined"),
        ("location { id: 9 line { function_id: 42 } }", "function 42 is not defined"),
        ("location { id: 9 mapping_id: 43 }", "mapping 43 is not defined"),
        ("function { id: 9 name: 44 }", "string 44 is not defined"),
        ("comment: -1", "string -1 is not defined"),
        ("sample { value: 1 breakdown { ticks: 1 label_set_id: 45 } }", "label set 45 is not"),
        ("function { id: 2 }", "function 2 is defined twice"),
        ("location { address: 1 }", "a location has the reserved id 0"),
        ("sample { value: [1, 2] }", "2 values for 1 sample type"),
        ("sample { value: 1 breakdown { ticks: [1, 2] value: 1 } }", "2 ticks, but 1 value"),
        ("sample { value: 1 breakdown { ticks: 1 } breakdown { ticks: 1 } }", "more breakdowns"),
        ("doc_url_or_tick_unit: 'jiffies' sample { value: 1 breakdown { ticks: 1 } }", "'jiffies'"),
        ("time_nanos: 2 sample { value: 1 breakdown { ticks: 9223372036854775807 } }", "range"),
        ("drop_frames: '(' sample { value: 1 }", "drop-frames"),
    ],
)
def test_a_fault_is_one_error_that_names_it(scorch, write, text, cause):
    (message,) = scorch.error("top", write("bad.pb", encode(CPU + CODE + text))).splitlines()
    assert "bad.pb: " in message and cause in message


def test_a_cut_file_is_an_error(scorch, fixtures, write):
    packed = (fixtures / "pprof/allocs.pb.gz").read_bytes()
    for data in (packed, gzip.decompress(packed)):
        for size in (len(data) // 2, len(data) * 3 // 4):
            assert "cut.pb: " in scorch.error("top", write("cut.pb", data[:size]))


def test_events_have_their_times_values_and_overriding_labels(scorch, write):
    path = write("a.pb", encode(EVENTS))
    info = scorch.json("info", path)
    assert (info["format"], info["events"]) == ("pprof-breakdown", 5)
    assert chart(scorch, "--root", "comm,trace", path) == [
        "app;main;write 4",
        "app;00c0ffee00c0ffee;main;parse 10",
        "app;main;write 3",
        "app;main;parse 20",
        "io;b;main;parse 30",
    ]
    window = ("--time", "1ms:5ms", path)
    assert scorch("fold", *window).stacks == {"main;parse": 30, "main;write": 3}
    assert scorch("fold", "--metric", "samples", *window).stacks == {
        "main;parse": 2,
        "main;write": 1,
    }


def test_each_metric_may_have_events_of_its_own(scorch):
    text = f"""{CPU} sample_type {{ type: 'gc' unit: 'count' }} {CODE}
        sample {{ location_id: 1 value: [-7, 5] breakdown {{ ticks: [1, 2] }}
            breakdown {{ ticks: 9 }} }}"""
    info = scorch.json("info", "--time", "2ns:", stdin=encode(text))
    assert info["events"] == 2
    assert [metric["total"] for metric in info["metrics"]] == [-3, 5]


def test_events_that_miss_their_sum_keep_the_total_and_warn(scorch):
    text = "sample { location_id: 1 value: 9 breakdown { ticks: [1, 2] value: [1, 2] } }"
    result = scorch("fold", stdin=encode(CPU + CODE + text))
    assert result.stacks == {"main": 9} and "don't add up" in result.stderr


def test_a_time_label_is_an_event_only_if_it_is_a_time(scorch):
    text = f"""{CPU} {CODE} doc_url_or_tick_unit: 'milliseconds'
        sample {{ location_id: 1 value: 1 label {{ key: 'time' num: 3 }} }}
        sample {{ location_id: 2 value: 2 label {{ key: 'time' num: 2 num_unit: 'seconds' }} }}
        sample {{ location_id: 3 value: 4 label {{ key: 'time' }} }}
        sample {{ location_id: 3 value: 8 label {{ key: 'time' num: 3 num_unit: 'bytes' }} }}
        sample {{ location_id: 3 value: 16 label {{ key: 'time' str: 'noon' }} }}"""
    data = encode(text)
    assert scorch.json("info", stdin=data)["events"] == 3
    assert scorch("fold", "--time", "3ms:3s", stdin=data).stacks == {"main": 1, "parse": 2}


def test_protoc_finds_the_events_in_each_variant(scorch, write, tmp_path):
    source, path = write("a.pb", encode(EVENTS)), tmp_path / "b.pprof"

    def samples(variant):
        scorch("convert", source, "--variant", variant, "-o", path)
        return without_ids(decode(path))["sample"]

    assert sorted(sample["value"] for sample in samples("plain")) == [[7, 2], [30, 1], [30, 2]]
    assert sorted(
        (label.get("num", [0])[0], sample["value"][0])
        for sample in samples("label")
        for label in sample["label"]
        if label["key"] == ["time"]
    ) == [(0, 4), (1_000_000, 10), (3_000_000, 3), (4_000_000, 20), (5_000_000, 30)]

    breakdowns = {s["breakdown"][0]["ticks"][0]: s["breakdown"] for s in samples("breakdown")}
    assert decode(path)["doc_url_or_tick_unit"] == ["nanoseconds"]
    assert breakdowns[0] == [{"ticks": [0, 3_000_000]}]
    trace = {"label": [{"key": ["trace"], "str": ["00c0ffee00c0ffee"]}]}
    assert breakdowns[1_000_000] == [
        {"ticks": [1_000_000, 4_000_000], "value": [10, 20], "label_set_id": [trace, {}]}
    ]


def test_go_agrees_on_its_own_profile(scorch, fixtures):
    path = fixtures / "pprof/cpu.pb.gz"
    assert scorch_top(scorch, path) == go_top(path)


@pytest.mark.parametrize("variant", ["plain", "label", "breakdown"])
def test_go_agrees_on_what_scorch_writes(scorch, fixtures, tmp_path, variant):
    source, path = fixtures / "perf-script/dwarf.txt.gz", tmp_path / "out.pb.gz"
    scorch("convert", source, "--variant", variant, "-o", path)
    assert go_top(path) == scorch_top(scorch, "--root", "none", source)
    comm = next(iter(scorch("fold", source).stacks)).split(";")[0].replace("_", ".")
    assert go_top(f"-tagfocus=comm={comm}", path) == scorch_top(
        scorch, "--label", f"comm={comm}", path
    )


ZERO_DEFAULT = """
    sample_type { type: 'cpu' unit: 'count' } sample_type { type: 'lock' unit: 'count' }
    function { id: 1 name: 'main' } function { id: 2 }
    location { id: 1 line { function_id: 1 } } location { id: 2 line { function_id: 2 } }
    location { id: 3 line { line: 4 } } sample { location_id: [3, 2, 1] value: [5, 0] }
"""


def test_functions_without_names_are_unknown(scorch):
    stacks = scorch("fold", "--metric", "cpu", stdin=encode(ZERO_DEFAULT)).stacks
    assert stacks == {"main;[unknown];[unknown]": 5}


def test_a_default_metric_of_zeros_gives_way_unless_inputs_must_agree(scorch, write):
    path = write("zero.pprof", encode(ZERO_DEFAULT))
    result = scorch("top", "--json", path)
    assert result.json["total"] == 5 and "lock is zero, so using cpu" in result.stderr
    assert scorch("convert", path, "--to", "speedscope").json["profiles"][0]["weights"] == [5]
    assert "</html>" in scorch("report", path).text
    assert "such as cpu" in scorch.error("top", path, path)
    assert "every value of lock is zero" in scorch.error("top", "--metric", "lock", path)


def test_fractions_are_written_in_a_finer_unit(scorch, tmp_path):
    scorch("convert", "--strict", "-o", "x.pprof", stdin="a 0.4\nb 1.25\n")
    written = decode(tmp_path / "x.pprof")
    assert written["sample_type"][0]["unit"] == ["count/1000"]
    assert scorch("fold", "x.pprof").stacks == {"a": 0.4, "b": 1.25}


def test_otlp_is_refused_by_name(scorch):
    def nest(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    resource, dictionary = nest(1, nest(1, nest(1, b"key"))), nest(2, nest(5, b"main"))
    profiles = nest(1, resource + nest(2, nest(2, nest(1, b"\x08\x01"))))
    for content in (profiles + dictionary, dictionary + profiles, '{"resourceProfiles": []}'):
        assert "OpenTelemetry (OTLP)" in scorch.error("top", stdin=content)
