"""What every reader shares: a file is known by its content, however it arrives or is cut."""

import gzip
import re

import pytest

from conftest import ROOT
from native import zstd
from tables import written_formats

# The format, a fixture in it, and the total of that file's default metric.
EXAMPLES = [
    ("folded", "perf-script/default.folded", 662),
    ("perf-script", "perf-script/dwarf.txt.gz", 400_801_600),
    ("scorch", "scorch/v1-perf.scorch", 400_801_600),
    ("pprof", "pprof/cpu.pb.gz", 2_090_000_000),
    ("pprof-breakdown", "pprof/breakdown.pb.gz", 400_801_600),
    ("perf-data", "perf-data/pipe.data", 2),
    ("austin", "austin/cpu.austin.gz", 1_624_694_000),
    ("austin-mojo", "austin/cpu.mojo.gz", 2_373_915_000),
    ("cpuprofile", "v8/shop.cpuprofile.gz", 398_515_580),
    ("heapprofile", "v8/shop.heapprofile.gz", 3_721_536),
    ("chrome-trace", "v8/node.trace.gz", 1_533_316_299),
    ("chrome-trace", "v8/clang.trace.gz", 30_284_000),
    ("profilecanvas", "profilecanvas/cpu.html.gz", 738),
    ("profilecanvas", "profilecanvas/allocs.json.gz", 24034),
    ("speedscope", "viewers/py-spy.speedscope.json.gz", 2_080_000_000),
    ("speedscope", "viewers/evented.speedscope.json.gz", 46_092_184),
    ("firefox", "viewers/samply.json.gz", 97),
    ("firefox", "viewers/gecko.json", 4),
    ("jslb", "viewers/written.jslb", 7),
    ("jfr", "jfr/async-profiler.jfr.gz", 314),
    ("heaptrack", "heaptrack/written.txt", 5),
    ("callgrind", "callgrind/written.txt", 500),
    ("dtrace", "stack-text/dtrace.txt", 56),
    ("bpftrace", "stack-text/bpftrace.txt", 26),
    ("jstack", "stack-text/jstack.txt", 4),
    ("gdb", "stack-text/gdb.txt", 4),
    ("sample", "stack-text/sample.txt", 200),
]


def load(name, path, total):
    content = (ROOT / "tests/fixtures" / path).read_bytes()
    content = gzip.decompress(content) if path.endswith(".gz") else content
    return pytest.param(name, content, total, id=path)


LOADED = [load(*example) for example in EXAMPLES]
each_example = pytest.mark.parametrize("name, content, total", LOADED)
each_text_example = pytest.mark.parametrize(
    "name, content, total", [example for example in LOADED if b"\0" not in example.values[1]]
)


def test_every_format_of_the_table_has_an_example_and_is_documented(scorch, fixtures):
    def words(text):
        return set(re.findall(r"[\w-]+", text))

    docs = fixtures.parents[1] / "docs"
    read = words(scorch.error("top", "--format", "?").split("one of")[1].splitlines()[0])
    written = set(written_formats(scorch))
    # Benchmarks' results have no samples; compare/test_measures.py has their examples.
    assert read == {name for name, _, _ in EXAMPLES} | {"benchmarks"}
    assert read <= words((docs / "reference/formats.md").read_text())
    assert {"folded", "csv"} <= written <= words((docs / "reference/output-formats.md").read_text())
    assert written <= words(scorch("convert", "--help").text)


@each_example
def test_nameless_piped_and_compressed(scorch, write, name, content, total):
    path = write("nameless", content)
    info = scorch.json("info", "--strict", path)
    assert (info["format"], info["complete"]) == (name, True)
    expected = scorch("fold", "--format", name, path).stacks
    assert sum(expected.values()) == total
    for piped in (content, gzip.compress(content), zstd(content)):
        assert scorch("fold", stdin=piped).stacks == expected


@pytest.mark.slow
@each_text_example
def test_text_as_editors_save_it(scorch, name, content, total):
    text = content.decode()
    expected = scorch("fold", "--by", "line", stdin=text).stacks
    assert sum(expected.values()) == total
    crlf = text.replace("\n", "\r\n")
    for saved in (crlf.encode("utf-8-sig"), crlf.encode("utf-16"), text.replace("\n", "\r")):
        assert scorch("fold", "--strict", "--by", "line", stdin=saved).stacks == expected
    assert scorch("fold", "--strict", "--by", "line", stdin=text.rstrip()).stacks == expected


@each_example
def test_cut_at_many_lengths(scorch, name, content, total):
    assert scorch.json("top", stdin=content)["total"] == total
    for length in range(1, len(content), len(content) // 24):
        result = scorch("top", "--json", "--format", name, stdin=content[:length], status=None)
        if result.status:
            assert result.status == 2 and result.stderr.count("scorch: error: ") == 1
        else:
            assert 0 < result.json["total"] <= total


@pytest.mark.slow
@each_example
def test_every_command_takes_it(scorch, write, name, content, total):
    path = write("profile", content)
    expected = scorch("fold", "--by", "line", path).stacks
    scorch("convert", path, "-o", "copy.scorch")
    assert scorch("fold", "--by", "line", "copy.scorch").stacks == expected
    scorch("convert", path, "-o", "copy.pb.gz")
    assert scorch.json("top", "copy.pb.gz")["total"] == total
    assert "</svg>" in scorch("flame", path).text
    assert "</html>" in scorch("report", path).text
    assert "</svg>" in scorch("diff", path, "copy.scorch").text
    verdict = scorch.json("compare", *[path] * 4, "--vs", *["copy.scorch"] * 4)
    assert abs(verdict["total"]["delta"]) < 1e-3 and not verdict["changes"]


def test_a_fault_in_json_that_hides_the_format_is_named(scorch):
    message = scorch.error("top", stdin='{\n"x": NaN,\n"traceEvents": []}')
    assert "nor sound JSON: line 2, byte 7: expected a value, but found 'N'" in message


@pytest.mark.parametrize(
    "text, cause",
    [
        ('```json\n{"traceEvents": []}\n```\n', "Markdown code block"),
        ("a;b\xa01\n", "no-break spaces"),
    ],
)
def test_what_pasting_did_is_named(scorch, text, cause):
    assert cause in scorch.error("top", stdin=text)


def test_files_joined_with_their_byte_order_marks(scorch, fixtures):
    content = gzip.decompress((fixtures / "austin/cpu.austin.gz").read_bytes())
    joined = content.decode().encode("utf-8-sig") * 2
    total = scorch.json("top", stdin=content)["total"]
    assert scorch.json("top", "--strict", stdin=joined)["total"] == 2 * total
