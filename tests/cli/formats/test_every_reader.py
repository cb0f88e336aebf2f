"""What every reader shares: a file is known by its content, however it arrives or is cut."""

import gzip
import re

import pytest

from native import zstd
from tables import written_formats

# The format, and a fixture in it.
EXAMPLES = [
    ("folded", "perf-script/default.folded"),
    ("perf-script", "perf-script/dwarf.txt.gz"),
    ("scorch", "scorch/v1-perf.scorch"),
    ("pprof", "pprof/cpu.pb.gz"),
    ("pprof-breakdown", "pprof/breakdown.pb.gz"),
    ("perf-data", "perf-data/pipe.data"),
    ("austin", "austin/cpu.austin.gz"),
    ("austin-mojo", "austin/cpu.mojo.gz"),
    ("cpuprofile", "v8/shop.cpuprofile.gz"),
    ("heapprofile", "v8/shop.heapprofile.gz"),
    ("chrome-trace", "v8/node.trace.gz"),
    ("chrome-trace", "v8/clang.trace.gz"),
    ("profilecanvas", "profilecanvas/cpu.html.gz"),
    ("profilecanvas", "profilecanvas/allocs.json.gz"),
    ("speedscope", "viewers/py-spy.speedscope.json.gz"),
    ("speedscope", "viewers/evented.speedscope.json.gz"),
    ("firefox", "viewers/samply.json.gz"),
    ("firefox", "viewers/gecko.json"),
    ("jfr", "jfr/async-profiler.jfr.gz"),
    ("heaptrack", "heaptrack/written.txt"),
    ("callgrind", "callgrind/written.txt"),
    ("dtrace", "stack-text/dtrace.txt"),
    ("bpftrace", "stack-text/bpftrace.txt"),
    ("jstack", "stack-text/jstack.txt"),
    ("gdb", "stack-text/gdb.txt"),
    ("sample", "stack-text/sample.txt"),
]


@pytest.fixture(params=EXAMPLES, ids=lambda example: example[1])
def example(request, fixtures):
    name, path = request.param
    content = (fixtures / path).read_bytes()
    return name, gzip.decompress(content) if path.endswith(".gz") else content


def test_every_format_of_the_table_has_an_example_and_is_documented(scorch, fixtures):
    def words(text):
        return set(re.findall(r"[\w-]+", text))

    docs = fixtures.parents[1] / "docs"
    read = words(scorch.error("top", "--format", "?").split("one of")[1].splitlines()[0])
    written = set(written_formats(scorch))
    assert read == {name for name, _ in EXAMPLES}
    assert read <= words((docs / "reference/formats.md").read_text())
    assert {"folded", "csv"} <= written <= words((docs / "reference/output-formats.md").read_text())
    assert written <= words(scorch("convert", "--help").text)


def test_nameless_piped_and_compressed(scorch, write, example):
    name, content = example
    path = write("nameless", content)
    info = scorch.json("info", "--strict", path)
    assert (info["format"], info["complete"]) == (name, True)
    expected = scorch("fold", "--format", name, path).stacks
    assert expected
    for piped in (content, gzip.compress(content), zstd(content)):
        assert scorch("fold", stdin=piped).stacks == expected


@pytest.mark.slow
def test_text_as_editors_save_it(scorch, example):
    _, content = example
    if b"\0" in content:
        return
    text = content.decode()
    expected = scorch("fold", "--by", "line", stdin=text).stacks
    crlf = text.replace("\n", "\r\n")
    for saved in (crlf.encode("utf-8-sig"), crlf.encode("utf-16"), text.replace("\n", "\r")):
        assert scorch("fold", "--strict", "--by", "line", stdin=saved).stacks == expected
    assert scorch("fold", "--strict", "--by", "line", stdin=text.rstrip()).stacks == expected


def test_cut_at_many_lengths(scorch, example):
    name, content = example
    whole = scorch.json("top", stdin=content)["total"]
    for length in range(1, len(content), len(content) // 24):
        result = scorch("top", "--json", "--format", name, stdin=content[:length], status=None)
        if result.status:
            assert result.status == 2 and result.stderr.count("scorch: error: ") == 1
        else:
            assert 0 < result.json["total"] <= whole


@pytest.mark.slow
def test_every_command_takes_it(scorch, write, example):
    path = write("profile", example[1])
    expected = scorch("fold", "--by", "line", path).stacks
    scorch("convert", path, "-o", "copy.scorch")
    assert scorch("fold", "--by", "line", "copy.scorch").stacks == expected
    scorch("convert", path, "-o", "copy.pb.gz")
    assert scorch.json("top", "copy.pb.gz")["total"] == sum(expected.values())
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
