"""The pages and JSON of Julia's ProfileCanvas."""

import gzip
import json
import re

import pytest

DISPATCH, GC = 1, 2


def box(func, count, *children, line=0, flags=0):
    place = {"file": "shop.jl" if line else "", "path": "/src/shop.jl" if line else ""}
    rest = {"line": line, "count": count, "countLabel": None, "flags": flags}
    return {"func": func, **place, **rest, "children": children}


@pytest.fixture
def fold(scorch):
    return lambda trees, *words: scorch("fold", *words, stdin=json.dumps(trees))


@pytest.fixture
def page(fixtures):
    return gzip.decompress((fixtures / "profilecanvas/cpu.html.gz").read_bytes()).decode()


def test_the_merge_switch(fold):
    first = box("checkout", 3, box("total", 3, line=2), line=6)
    second = box("checkout", 5, box("total", 4, line=2), line=7)
    trees = {"all": box("root", 8, first, second)}
    assert fold(trees).stacks == {"checkout": 1, "checkout;total": 7}
    assert fold(trees, "--by=line").stacks == {
        "checkout (/src/shop.jl:6);total (/src/shop.jl:2)": 3,
        "checkout (/src/shop.jl:7)": 1,
        "checkout (/src/shop.jl:7);total (/src/shop.jl:2)": 4,
    }


def test_by_line_gives_the_boxes_that_profilecanvas_draws(scorch, page):
    def stacks_of(node, stack):
        own = node["count"] - sum(child["count"] for child in node["children"])
        yield ";".join(stack) or "[no frames]", own
        for child in node["children"]:
            line = f":{child['line']}" if child["line"] > 0 else ""
            yield from stacks_of(child, [*stack, f"{child['func']} ({child['path']}{line})"])

    root = json.loads(re.search(r'", (\{.*\}), "Thread"', page)[1])["all"]
    expected = {stack: own for stack, own in stacks_of(root, []) if own}
    assert scorch("fold", "--by=line", stdin=page).stacks == expected
    assert len(scorch("fold", stdin=page).stacks) < len(expected)


def test_threads_are_not_counted_twice(fold):
    threads = {"1": box("root", 2, box("f", 2)), "2 (interactive)": box("root", 3, box("f", 3))}
    for total, expected in ((5, {"1;f": 2, "2;f": 3}), (9, {"f": 9})):
        trees = {"all": box("root", total, box("f", total)), **threads}
        assert fold(trees, "--root=tid").stacks == expected
    assert fold({"data": threads, "typ": "Thread"}).stacks == {"f": 5}


def test_marks_choose_the_colours(scorch):
    marked = [box("slow", 1, flags=GC), box("slow", 1, flags=DISPATCH), box("new", 1, flags=GC)]
    trees = json.dumps({"all": box("root", 4, *marked, box("plain", 1, flags=16))})
    svg = scorch("flame", "--colors=julia", stdin=trees).text

    def strong_channels(name):
        colour = re.search(rf"<title>{name} .*?rgb\((\d+),(\d+),(\d+)\)", svg, re.S).groups()
        return "".join(letter for letter, value in zip("rgb", colour) if int(value) > 150)

    assert [strong_channels(name) for name in ("slow", "new", "plain")] == ["r", "rg", "b"]


def test_inflated_sizes_are_repaired(fold, scorch, fixtures):
    types = [box("Int64", 16, flags=GC), box("g", 4, line=3), box("String", 100, flags=GC)]
    result = fold({"size": box("root", 100, box("f", 100, *types, line=1))})
    assert result.stacks == {"f;Int64": 16, "f;g": 4, "f;String": 80}
    assert "overstates the size of types at 1 place;" in result.stderr

    metrics = scorch.json("info", fixtures / "profilecanvas/allocs.json.gz")["metrics"]
    assert [tuple(metric.values()) for metric in metrics] == [
        ("size", "bytes", 24034),
        ("count", "count", 1123),
    ]
    assert "callees count more" in fold({"all": box("root", 1, box("f", 2))}).stderr


def test_pages(scorch, page):
    with_viewer = page.replace("base64,", "base64," + "A" * 200_000)
    assert scorch.json("top", stdin=with_viewer)["total"] == 738
    assert "several profiles" in scorch.error("top", stdin=page + page)
    unknown = page.replace('"Thread")', '"Locks")')
    assert "kind 'Locks' is not Thread or Allocation" in scorch.error("top", stdin=unknown)
    line = page.count("\n", 0, 9000) + 1
    assert f"line {line}, byte 9000: the JSON is cut" in scorch.error("top", stdin=page[:9000])
