"""Text that was pasted, logged or mailed gives the clean result, or a refusal with its cause."""

import gzip
import re
import textwrap

import pytest

EXAMPLES = {
    "perf-script": "perf-script/default.txt.gz",
    "perf-script without times": "perf-script/no-time.txt.gz",
    "perf-script without call graphs": "perf-script/no-call-graph.txt.gz",
    "folded": "perf-script/default.folded",
    "austin": "austin/cpu.austin.gz",
    "callgrind": "callgrind/written.txt",
    "heaptrack": "heaptrack/written.txt",
    **{
        name: f"stack-text/{name}.txt" for name in ("bpftrace", "dtrace", "gdb", "jstack", "sample")
    },
}
each_example = pytest.mark.parametrize("name", EXAMPLES)


@pytest.fixture
def text(fixtures, name):
    content = (fixtures / EXAMPLES[name]).read_bytes()
    return (gzip.decompress(content) if EXAMPLES[name].endswith(".gz") else content).decode()


@pytest.fixture
def assert_clean(scorch, text):
    expected = scorch("fold", "--by", "line", stdin=text).stacks
    assert len(expected) > 1

    def check(changed):
        assert changed != text
        assert scorch("fold", "--strict", "--by", "line", stdin=changed).stacks == expected

    return check


@pytest.fixture
def assert_refused(scorch, write):
    def check(changed, cause):
        message = scorch.error("fold", write("pasted.txt", changed))
        assert re.search(rf"pasted\.txt: line \d+: .*({cause})", message)

    return check


def each_line(text, change):
    return "".join(f"{new}\n" for line in text.splitlines() for new in change(line) or [""])


@each_example
def test_colour_codes(text, assert_clean):
    assert_clean(re.sub("[a-z]+", "\033[01;31m\033[K\\g<0>\033[m\033[K", text))


@each_example
def test_no_break_spaces(name, text, assert_clean, assert_refused):
    pasted = text.replace(" ", "\N{NO-BREAK SPACE}")
    if name == "folded":  # where one may also part the digits of a value
        assert_refused(pasted, "no-break spaces")
    else:
        assert_clean(pasted)


@each_example
def test_double_spacing(name, text, assert_clean, assert_refused):
    pasted = text.replace("\n", "\n\n")
    if name == "perf-script":
        assert_refused(pasted, "double-spaced")
    elif name == "perf-script without times":
        assert_refused(pasted, "first line")
    else:
        assert_clean(pasted)


@each_example
@pytest.mark.parametrize(
    "prefix", ["2024-05-01T12:00:00.1234567Z ", "May  1 12:00:00 box app[7]: ", "web-1  | ", "> "]
)
def test_a_prefix_on_each_line(text, assert_refused, prefix):
    assert_refused(each_line(text, lambda line: [prefix + line]), "prefix")


@pytest.mark.parametrize("name", [name for name in EXAMPLES if name.startswith("perf")])
def test_a_prefix_of_no_usual_shape(text, assert_refused):
    assert_refused(each_line(text, lambda line: [f"remote: {line}"]), "prefix|first line")


@pytest.mark.parametrize("name", [n for n in EXAMPLES if n not in ("callgrind", "heaptrack")])
def test_wrapped_lines(text, assert_refused):
    def at_a_column(line):
        return re.findall(".{1,44}", line)

    assert_refused(each_line(text, at_a_column), "wrapped")


@pytest.mark.parametrize("name", ["jstack"])
@pytest.mark.parametrize("width", [40, 60, 80, 100])
def test_a_thread_dump_wrapped_between_words(text, assert_refused, width):
    assert_refused(each_line(text, lambda line: textwrap.wrap(line, width)), "wrapped")


@pytest.mark.parametrize(
    "name, value, typed",
    [
        ("perf-script", " 2004008 ", " 2,004,008 "),
        ("austin", r"(;T.* \d+)(\d{3})\n", r"\1,\2\n"),
        ("callgrind", r"\n40 \d+", r"\n40 1,000"),
        ("bpftrace", "4096", "4,096"),
        ("dtrace", " 11\n", " 1,100\n"),
        ("sample", " 70 ", " 7,000 "),
    ],
)
def test_a_comma_in_a_value(text, assert_refused, value, typed):
    assert_refused(re.sub(value, typed, text, count=1), "comma")


@each_example
@pytest.mark.parametrize("order", ["LE", "BE"])
def test_utf16_without_a_byte_order_mark(scorch, name, text, order):
    for options in ([], ["--format", name.split()[0]]):
        message = scorch.error("fold", *options, stdin=text.encode(f"utf-16-{order}"))
        assert "UTF-16 without a byte order mark" in message and f"UTF-16{order}" in message


def test_double_spaced_frames_without_first_lines(scorch, assert_refused):
    text = "\n\t 401000 f\n\t 401100 main\n\n\n\t 401200 g\n\t 401100 main\n\n"
    assert_refused(text.replace("\n", "\n\n"), "double-spaced")
    squeezed = text.replace("\n\n\n", "\n\n")
    assert scorch("fold", stdin=squeezed).stacks == {"main;f": 1, "main;g": 1}
    shallow = text.replace("\t 401100 main\n", "")
    assert scorch("fold", stdin=shallow).stacks == {"f": 1, "g": 1}


def test_a_caption_among_folded_stacks_is_no_stack(scorch):
    result = scorch("fold", stdin="a;b 3\nidle 2\na;-[View draw:] 1\nTotal samples: 6\n")
    assert result.stacks == {"a;b": 3, "idle": 2, "a;-[View draw:]": 1}
    assert "line 4" in result.stderr


def test_folded_text_that_reads_as_prose_needs_its_format(scorch, assert_refused):
    text = "Garbage collection 3\n"
    assert_refused(text, "--format folded")
    assert scorch("fold", "--format", "folded", stdin=text).stacks == {"Garbage collection": 3}


def test_a_last_count_that_may_be_cut_is_mentioned(scorch):
    text = "".join(f"main;f{i} 1200\n" for i in range(30))
    result = scorch("fold", "--strict", stdin=text[:-3])
    assert result.stacks["main;f29"] == 12 and "line 30: the text ends without" in result.stderr
    assert not scorch("fold", stdin=text).stderr
    assert not scorch("fold", stdin="a;b 1\na;c 2").stderr
