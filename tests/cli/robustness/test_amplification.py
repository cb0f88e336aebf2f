"""Small files in which two counts multiply: each is read in proportion, or refused by name."""

import pytest

from pprof_peers import CODE, CPU, encode

LONG = "x" * 100_000
SAMPLE = "sample { location_id: 1 value: 1 }"


def repeated(text, count):
    return "".join(text.replace("#", str(number)) for number in range(10, 10 + count))


def labels(count):
    return "label { key: 'k' num: 1 }" * count


def events(count, more=""):
    return f"breakdown {{ ticks: {[1] * count} {more} }}"


# The first text to be named is string 1.
READ = {
    "comments": f"comment: '{LONG}'" + " comment: 1 " * 1000 + CPU + SAMPLE,
    "functions": f"function {{ id: 9 name: '{LONG}' }}"
    + repeated("function { id: # name: 1 }", 1000)
    + CPU
    + SAMPLE,
    "types": f"sample_type {{ type: '{LONG}' }}" + "sample_type { type: 1 }" * 1000,
    "events by metrics": CPU * 2000 + f"sample {{ value: {[1] * 2000} {events(10_000)} }}",
    "label sets by labels": CPU
    + repeated("label_set { id: # label { key: 'set' num: # } }", 3000)
    + f"sample {{ value: 1 {labels(3000)} {events(3000, f'label_set_id: {[*range(10, 3010)]}')} }}",
}


@pytest.mark.parametrize("name", READ)
def test_pprof_that_unpacks_to_too_much(scorch, name):
    assert "--max-unpacked SIZE raises it" in scorch.error("top", stdin=encode(READ[name] + CODE))


def test_pprof_events_that_share_their_labels(scorch):
    text = CPU + "label_set { id: 1 label { key: 'comm' str: 'app' } }"
    text += f"sample {{ value: 7 {labels(3000)} {events(3000, f'label_set_id: {[1] * 3000}')} }}"
    assert scorch.json("top", "--label", "comm=app", stdin=encode(text))["total"] == 7


def test_pprof_functions_share_an_allowance_for_backtracking(scorch):
    text = f"drop_frames: '(a|aa)+(b|c)' function {{ id: 9 name: '{'a' * 26}' }}"
    text += repeated("function { id: # name: 2 }", 20_000) + CPU + CODE + SAMPLE
    assert "drop-frames: pattern" in scorch.error("top", stdin=encode(text))


@pytest.mark.parametrize("to", ["csv", "jsonl", "speedscope", "pprof --variant label"])
def test_many_events_on_one_deep_stack(scorch, write, tmp_path, to):
    text = CPU + CODE + f"sample {{ location_id: {[1] * 1000} value: 200 {events(200)} }}"
    words = ["convert", write("deep.pprof", encode(text)), "-o", "out", "--to", *to.split()]
    message = scorch.error(*words, "--max-unpacked", "1M")
    assert "the samples, written out one by one" in message and "--max-unpacked" in message
    assert not (tmp_path / "out").exists()
    scorch(*words)


def test_a_column_for_each_row(scorch):
    text = CPU + repeated("sample { value: 1 label { key: 'k#' num: 1 } }", 6000)
    assert "--max-unpacked" in scorch.error("convert", "--to", "csv", stdin=encode(text))
    assert "and 5968 more" in scorch("convert", "--to", "speedscope", stdin=encode(text)).stderr


def test_columns_of_one_name_are_numbered(scorch):
    names = ["m", "m_3", "M", "m", "m", ""]
    text = "".join(f"sample_type {{ type: '{name}' }}" for name in names)
    text += f"sample {{ value: {[1] * len(names)} }}"
    header = scorch("convert", "--to", "csv", stdin=encode(text)).lines[0]
    assert header.split(",")[1:7] == ["m", "m_3", "M_2", "m_4", "m_5", "_2"]
