"""The .scorch format: its specification, its released version, and files that aren't whole."""

import gzip
import struct
from collections import Counter

import pytest

import scorch_format as spec
from native import zstd
from pprof_peers import CPU, EVENTS, encode

EVENT_COUNT = 6000


@pytest.fixture
def long_file(scorch):
    """Has several chunks, an event each millisecond, and stacks that are new until the end."""
    lines = (
        f"P1;T0:1;a:main:1;a:f{i // 50}:1;a:g{i * i % 41}:1 1000\n" for i in range(EVENT_COUNT)
    )
    text = "# austin: 3.7.0\n# mode: cpu\n" + "".join(lines)
    return scorch("convert", "--to", "scorch", stdin=text).stdout


def stacks_by_the_page(data):
    profile, stacks = spec.Profile(data), Counter()
    for sample in profile.samples:
        stacks[";".join(sample.functions)] += sample.values[profile.default_metric]
    return stacks


def test_a_reader_that_follows_the_page_agrees(scorch, long_file):
    assert stacks_by_the_page(long_file) == scorch("fold", stdin=long_file).stacks
    profile = spec.Profile(scorch("convert", "--to", "scorch", stdin=encode(EVENTS)).stdout)
    assert profile.samples[1] == (
        1700000000001000000,
        ["main", "parse"],
        {"comm": "app", "trace": "00c0ffee00c0ffee"},
        {"cpu": 10, "samples": 1},
    )


def test_the_end_leads_to_an_index_of_the_chunks(long_file):
    *body, index, end = spec.chunks(long_file)
    assert (index.type, end.type, end.offset) == (spec.INDEX, spec.END, len(long_file) - 60)
    assert struct.unpack("<QQ", long_file[-16:]) == (index.offset, end.offset)
    found = spec.columns(index.payload)
    listed = zip(*(spec.numbers(found[tag][0]) for tag in (1, 2, 3, 4)))
    assert list(listed) == [(c.offset, c.type, c.first, c.last) for c in body]


def test_version_1_of_a_recording_opens_whole(scorch, fixtures):
    path, source = fixtures / "scorch/v1-perf.scorch", fixtures / "scorch/v1-perf.folded.gz"
    result = scorch("fold", "--strict", "--flamechart", "--root", "comm,tid", "--by", "line", path)
    assert (result.text, result.stderr) == (gzip.decompress(source.read_bytes()).decode(), "")
    assert scorch.json("info", path)["complete"]


def test_version_1_that_was_appended_to_opens_whole(scorch, fixtures):
    path = fixtures / "scorch/v1-appended.scorch"
    info = scorch.json("info", "--strict", path)
    assert (info["complete"], info["events"], info["default_metric"]) == (True, 3, "wall")
    assert [(m["name"], m["total"]) for m in info["metrics"]] == [("cpu", 7.5), ("wall", -9)]
    words = ("--flamechart", "--metric", "cpu", "--root", "comm,trace,tid", "--names", "full")
    assert scorch("fold", *words, "--kernel", path).lines == [
        "app;7;main(int) (app.c:12) [app];work (app.h:3) [app] 3",
        "app;00c0ffee00c0ffee;main(int) (app.c:12) [app];work (app.h:3) [app];read_[k] 4.5",
    ]
    profile = spec.Profile(path.read_bytes())
    assert profile.facts == {"samples-lost": 5, "command": "app --fast"}
    assert (profile.modules, profile.default_root) == (["", "/bin/app"], "comm")
    assert profile.samples[0].functions == ["main(int)", "work"]


def test_a_cut_file_gives_its_whole_chunks(scorch, long_file):
    first = next(c for c in spec.chunks(long_file) if c.type == spec.SAMPLES)
    for size, events in ((first.end + 50, first.rows), (len(long_file) - 1, EVENT_COUNT)):
        result = scorch("info", "--json", stdin=long_file[:size])
        assert (result.json["complete"], result.json["events"]) == (False, events)
        assert "cut short" in result.stderr
    assert "--strict" in scorch.error("top", "--strict", stdin=long_file[:-1])
    assert "cut short" in scorch.error("top", stdin=long_file[:40])


def test_a_copy_of_a_cut_file_is_still_incomplete(scorch, long_file):
    copy = scorch("convert", "--to", "scorch", stdin=long_file[:-1]).stdout
    assert not scorch.json("info", stdin=copy)["complete"]


def test_damage_costs_only_its_chunk(scorch, long_file):
    _, samples, tables, *_ = spec.chunks(long_file)

    def fold_with_damage(at):
        result = scorch("fold", "--metric", "samples", stdin=long_file[:at] + long_file[at + 1 :])
        assert "damaged" in result.stderr
        return result.stacks

    assert sum(fold_with_damage(samples.end - 1).values()) == EVENT_COUNT - samples.rows
    stacks = fold_with_damage(tables.offset + 5)
    assert sum(stacks.values()) == EVENT_COUNT and stacks["[lost]"] > 0


def test_damage_to_the_first_tables_keeps_the_totals(scorch, long_file):
    info = scorch.json("info", stdin=long_file[:60] + long_file[61:])
    totals = {metric["name"]: metric["total"] for metric in info["metrics"]}
    assert totals == {"lost-0": EVENT_COUNT, "lost-1": EVENT_COUNT * 1_000_000}
    assert not info["complete"]


def packed_chunk(kind, payload, rows=0):
    packed = zstd(payload)
    return spec.make_chunk(kind, spec.ZSTD, packed, rows, sizes=(len(packed), len(payload)))


def test_a_small_file_cannot_ask_for_much_memory(scorch, long_file):
    def error_of(*chunks):
        return scorch.error("convert", "--to", "scorch", stdin=long_file[:12] + b"".join(chunks))

    def tables(*columns):
        return packed_chunk(spec.TABLES, spec.make_column(1, 1, 7) + b"".join(columns))

    column, many = spec.make_column, 65_536
    assert "can't hold" in error_of(
        spec.make_chunk(spec.TABLES, spec.ZSTD, b"?", sizes=(1, 2**30))
    )
    assert "column 19" in error_of(tables(column(17, 0), column(19, many), column(22, 0, many)))
    assert "column 30" in error_of(tables(column(30, many), column(31, 0, many)))
    assert "65536 metrics" in error_of(tables(column(41, 0, many), column(45, 0)))
    assert "too many" in error_of(
        tables(column(41, 0, 1000), column(45, 0)),
        packed_chunk(spec.SAMPLES, column(1, 0, many) + column(4, 1, many), many),
        packed_chunk(spec.SAMPLES, column(1, 0) + column(4, 1) * 1000, 1),
    )


def test_what_could_not_be_read_back_is_not_written(scorch):
    data = encode(CPU + "sample { value: 1 " + "label { key: 'n' num: 1 } " * 65_536 + "}")
    assert "at most 65535" in scorch.error("convert", "--to", "scorch", stdin=data)


def test_names_are_any_bytes_and_values_any_numbers(scorch):
    text = b"a\0b;\xff\xfe -1.5\nq;r 3\n"
    assert (
        scorch("fold", stdin=scorch("convert", "--to", "scorch", stdin=text).stdout).stdout == text
    )


def test_a_missing_chunk_and_joined_files_are_noticed(scorch, long_file):
    _, samples, *_ = spec.chunks(long_file)
    for data in (long_file[: samples.offset] + long_file[samples.end :], long_file * 2):
        assert not scorch.json("info", stdin=data)["complete"]


def test_a_time_range_skips_chunks_unread(scorch, long_file):
    _, first, *_ = spec.chunks(long_file)
    unreadable = spec.make_chunk(spec.SAMPLES, spec.REQUIRED, b"?", 1, first.first, first.last)
    data = long_file[: first.offset] + unreadable + long_file[first.end :]
    assert f"chunk at byte {first.offset}" in scorch.error("info", stdin=data)
    assert scorch.json("info", "--time", "5s:5.25s", stdin=data)["events"] == 250
    edge = f"{first.last}ns:{first.last + 1_000_001}ns"
    assert scorch.json("info", "--time", edge, stdin=long_file)["events"] == 2


def rebuilt(data, extra_chunk=b"", extra_column=b""):
    out = data[:12] + extra_chunk
    for c in spec.chunks(data):
        payload = (
            struct.pack("<QQ", 0, len(out)) if c.type == spec.END else extra_column + c.payload
        )
        out += spec.make_chunk(c.type, c.flags & spec.REQUIRED, payload, c.rows, c.first, c.last)
    return out


def test_later_additions_are_skipped_unless_required(scorch, long_file):
    data = rebuilt(long_file, spec.make_chunk(900, 0, b"series"), extra_column=b"\x7f\3new")
    result = scorch("fold", "--strict", stdin=data)
    assert result.stacks == scorch("fold", stdin=long_file).stacks
    assert "skipped 1 chunk" in result.stderr
    for kind, flags in ((900, spec.REQUIRED), (spec.TABLES, spec.REQUIRED | 4)):
        data = rebuilt(long_file, spec.make_chunk(kind, flags, b""))
        assert "needs a newer scorch" in scorch.error("fold", stdin=data)


def test_a_newer_version_is_refused(scorch, long_file):
    message = scorch.error("info", stdin=long_file[:8] + b"\2" + long_file[9:])
    assert "version 2" in message and "newer scorch" in message
