"""Inputs past a limit are refused by name, and read once it is raised."""

import gzip

import pytest

from native import zstd
from pprof_peers import encode


def test_a_long_line(scorch, write):
    path = write("long.folded", "a 1\n" + "b" * 300_000 + " 2\n")
    message = scorch.error("top", path, "--max-line", "200K")
    assert "long.folded: byte 4: " in message
    assert "limit of 204800 bytes; --max-line raises it" in message
    assert scorch.json("top", path, "--max-line", "1M")["total"] == 3


def test_a_deep_stack(scorch, write):
    path = write("deep.folded", "a 1\n" + "a;" * 2**20 + "b 2\n")
    assert "deeper than the limit of 1048576 frames; --max-depth" in scorch.error("top", path)
    assert scorch.json("top", path, "--max-depth", str(2**20 + 1))["total"] == 3


def test_a_limit_on_depth_beyond_16_bits(scorch, write):
    path = write("deep.folded", "a;" * 69_999 + "b 2\n" + "a;" * 9 + "c;" * 9 + "d 1\n")
    assert scorch.json("top", path, "--max-depth", "70000")["total"] == 3
    assert "--max-depth" in scorch.error("top", path, "--max-depth", "69999")


def test_many_events_with_a_sample_each(scorch, write):
    text = "".join(f"app 1 1.{i:06}: 1 event{i}:\n\t1 f{i} (/app)\n\n" for i in range(300))
    path = write("events.txt", text)
    message = scorch.error("top", path, "--max-unpacked", "1M")
    assert "600 metrics, each with a value for every sample" in message
    assert "--max-unpacked raises it" in message
    assert scorch("fold", path, "--metric", "event299").stacks == {"app;f299": 1}


def test_depth_counts_frames_and_not_stacks(scorch, write):
    path = write("wide.folded", "".join(f"a;b;f{i} 1\n" for i in range(10)))
    assert scorch.json("top", path, "--max-depth", "3")["total"] == 10
    assert "--max-depth" in scorch.error("top", path, "--max-depth", "2")


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_what_a_file_unpacks_to(scorch, write, pack):
    path = write("packed", pack(b"main;work 1\n" * 200_000))
    message = scorch.error("top", path, "--max-unpacked", "1M")
    assert "more than the limit of 1 MiB; --max-unpacked raises it" in message
    assert scorch.json("top", path, "--max-unpacked", "3MiB")["total"] == 200_000


@pytest.mark.slow
def test_a_bomb_in_layers_is_measured_against_the_file(scorch, write):
    comments = zstd((b"#" * 1023 + b"\n") * 2**14)
    path = write("bomb", zstd(zstd(b"main 1\n" * 10_000) + comments * 10_000))
    assert "the limit of 256 times its size; --max-unpacked" in scorch.error("top", path)


@pytest.mark.parametrize(
    "name, lines, locations, depth",
    [("n" * 100_000, 1, 5_000, 1), ("n" * 100_000, 1, 1, 5_000), ("f", 10_000, 1, 5_000)],
    ids=["a long name", "that name in recursion", "many inlined frames"],
)
def test_what_a_small_file_uses_over_and_over(scorch, write, name, lines, locations, depth):
    text = "sample_type { type: 'samples' unit: 'count' }"
    text += f"function {{ id: 1 name: '{name}' }}"
    for id in range(1, locations + 1):
        text += f"location {{ id: {id} {f'line {{ function_id: 1 line: {id} }}' * lines} }}"
        text += f"sample {{ location_id: {[id] * depth} value: 1 }}"
    message = scorch.error("top", "--by", "line", write("small.pprof", encode(text)))
    assert "names and inlined frames" in message and "--max-unpacked" in message


def test_a_long_label_in_many_sets(scorch, write):
    text = "sample_type { type: 'samples' unit: 'count' }"
    for number in range(200):
        labels = (
            f"label {{ key: 'query' str: '{'q' * 10_000}' }} label {{ key: 'n' num: {number} }}"
        )
        text += f"sample {{ value: 1 {labels} }}"
    path = write("labels.pprof", encode(text))
    assert "its labels" in scorch.error("report", path, "--max-unpacked", "1M")
    assert scorch.json("top", path, "--max-unpacked", "1M")["total"] == 200


def test_a_limit_must_be_an_amount(scorch):
    for amount in "0", "-1", "K", "1X", "99999999999T":
        assert "not an amount" in scorch.error("top", "--max-line", amount, stdin="a 1\n")


def test_how_far_the_format_of_json_is_looked_for(scorch):
    events = b'"traceEvents": [{"ph": "X", "ts": 0, "dur": 1}]}'
    trace = b'{"note": "' + b"x" * 2**26 + b'", ' + events
    assert "the first 64 MiB of this JSON" in scorch.error("top", stdin=trace)
    assert scorch.json("top", "--format", "chrome-trace", stdin=trace)["total"] == 1000
    below_long_key = (
        b'{"' + b"x" * 2**22 + b'": {' + b'"k": 1, ' * 100_000 + b'"k": 1}, ' + events
    )
    assert scorch.json("top", stdin=below_long_key)["total"] == 1000


def test_depth_is_counted_across_branches(scorch):
    text = "a;b;c 1\nx;y 1\na;b;d;e 1\nx;z 1\na;b;d;f;g;h 1\na;i 1\n"
    assert scorch.json("top", "--max-depth", "6", stdin=text)["total"] == 6
    assert "--max-depth" in scorch.error("top", "--max-depth", "5", stdin=text)
