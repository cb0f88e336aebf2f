"""Small files of extreme shapes: very deep, or with very many metrics or labels."""

import json

from pprof_peers import encode


def test_a_long_chain_with_a_sample_at_each_frame(scorch, write):
    depth = 20_000
    ids = range(2, depth + 2)
    nodes = [{"id": 1, "callFrame": {"functionName": "(root)"}, "children": [2]}]
    nodes += [{"id": id, "callFrame": {"functionName": "f"}, "children": [id + 1]} for id in ids]
    nodes[-1]["children"] = []
    profile = {"nodes": nodes, "startTime": 0, "samples": [*ids], "timeDeltas": [1] * depth}
    path = write("chain.cpuprofile", json.dumps(profile))

    assert scorch.json("info", path)["stacks"] == depth
    scorch("convert", path, "-o", "chain.scorch")
    scorch("flame", "chain.scorch", "--minwidth", "99%")
    scorch("report", path)
    scorch("diff", path, path, "--minwidth", "99%")
    for command in ["top"], ["fold"], ["compare", path], ["flame", "--reverse"]:
        message = scorch.error(*command, path)
        assert "chain.cpuprofile: its stacks" in message and "--max-unpacked" in message


def test_the_limit_on_shared_stacks_can_be_raised(scorch, write):
    text = "".join("f;" * depth + "leaf 1\n" for depth in range(300))
    scorch("convert", write("steps.folded", text), "-o", "steps.scorch")
    assert "its stacks" in scorch.error("top", "steps.scorch", "--max-unpacked", "80K")
    assert scorch.json("top", "steps.scorch", "--max-unpacked", "100K")["total"] == 300


def test_many_metrics_pair_up_by_name_and_unit(scorch, write):
    def profile(name, numbers):
        text = "".join(f"sample_type {{ type: 'm{n // 2}' unit: 'u{n % 2}' }}" for n in numbers)
        text += f"default_sample_type: 'm0' sample {{ value: {[n + 1 for n in numbers]} }}"
        return write(name, encode(text))

    numbers = [*range(3_000)]
    inputs = profile("a.pprof", numbers), profile("b.pprof", numbers[:2] + numbers[:1:-1])
    expected = [{"name": f"m{n // 2}", "unit": f"u{n % 2}", "total": 2 * n + 2} for n in numbers]
    scorch("convert", *inputs, "-o", "both.scorch")
    assert scorch.json("info", *inputs)["metrics"] == expected
    assert scorch.json("info", "both.scorch")["metrics"] == expected


def test_many_labels_in_any_order_are_one_set(scorch, write, tmp_path):
    labels = [f"label {{ key: 'k{n}' num: 1 }} label {{ key: 'k{n}' num: 2 }}" for n in range(500)]
    text = "sample_type { type: 'samples' unit: 'count' }"
    text += "".join(f"sample {{ value: 1 {' '.join(labels[::step])} }}" for step in (1, -1))
    path = write("labels.pprof", encode(text))
    scorch("convert", path, path, "-o", "both.jsonl")
    [row] = map(json.loads, (tmp_path / "both.jsonl").read_text().splitlines())
    assert row["samples"] == 4
    assert {row[f"k{n}"] for n in range(500)} == {"1,2"}
    assert len(scorch.json("info", path, path)["labels"]) == 500


def test_a_name_of_nothing_but_clone_suffixes(scorch, write):
    name = "f" + ".cold" * 12_000 + "x"
    path = write("cold.folded", f"{name} 1\ng.cold.cold 2\n")
    assert scorch("diff", "--folded", "--line-up", path, path).text == f"{name} 1 1\ng 2 2\n"
