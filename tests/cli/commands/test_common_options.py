"""What all commands share: inputs, output, options, messages and help."""

import gzip
import re

import pytest

from native import zstd
from tables import command_names
from terminal import on_terminal

PERF = "app 1 1.0: 5 {}: \n\t10 f (/a)\n"


def test_every_command_has_help_with_examples_and_a_version(scorch):
    version = scorch("--version").text
    assert re.fullmatch(r"scorch \d+\.\d+\.\d+\n", version)
    names = command_names(scorch)
    assert {"flame", "fold", "top", "info"} <= set(names)
    for name in names:
        text = scorch(name, "--help").text
        assert f"scorch {name}" in text.split("Examples:")[1]
        assert scorch("help", name).text == text
        assert scorch(name, "--version").text == version


def test_short_help_describes_the_common_options_and_names_the_rest(scorch):
    names = command_names(scorch)
    assert "ab" in names
    for name in names:
        short, full = scorch(name, "--help"), scorch(name, "--help-all")
        assert len(short.lines) < 90
        options = re.findall(r"^  (?:-\w, )?(--[\w-]+)", full.text, re.MULTILINE)
        assert set(options) <= set(re.findall(r"--[\w-]+", short.text))
    short, full = (scorch("ab", option).text for option in ("--help", "--help-all"))
    assert "--runs N" in short and "--fonttype FONT" not in short and "--fonttype FONT" in full


@pytest.mark.parametrize(
    "words, message",
    [
        ([], "no command given"),
        (["flam"], "did you mean 'flame'?"),
        (["fold", "--foc", "a"], "unknown option '--foc'; did you mean '--focus'?"),
        (["fold", "--zzzzzz=1"], "unknown option '--zzzzzz'"),
        (["fold", "-x"], "unknown option '-x'"),
        (["fold", "--focus"], "--focus needs a value"),
        (["fold", "--pid=1"], "--pid takes no value"),
        (["fold", "--by", "colour"], "'colour' is not one of function, line"),
        (["fold", "-j0"], "'0' is not a whole number"),
        (["fold", "--format", "x"], "'x' is not one of"),
        (["fold"], "no input"),
        (["fold", "absent"], "absent: can't open: no such file"),
        (["fold", "-", "-"], "only once"),
    ],
)
def test_a_mistake_is_one_line(scorch, words, message):
    error = scorch.error(*words)
    assert message in error and error.count("\n") == 1


def test_spellings_of_options(scorch, write):
    write("-odd", "a 1\nb 2\n")
    for words in (["--focus", "a"], ["--focus=a"], ["-focus", "a"], ["-focus=a"]):
        assert scorch("fold", *words, "-qj1", "--", "-odd").stacks == {"a": 1}
    assert scorch("fold", "./-odd", "--ignore", "-|a").stacks == {"b": 2}


@pytest.mark.parametrize("compress", [gzip.compress, zstd])
@pytest.mark.slow
def test_compressed_input(scorch, write, compress):
    text = "".join(f"main;f{i * 7919 % 100_003} 1\n" for i in range(60_000)).encode()
    packed = compress(text)
    expected = scorch("fold", stdin=text).stacks
    assert scorch("fold", write("nameless", packed)).stacks == expected
    assert scorch("fold", stdin=packed + packed).stacks == dict.fromkeys(expected, 2)
    assert scorch("fold", stdin=compress(text.decode().encode("utf-16"))).stacks == expected

    cut = write("cut", packed[: len(packed) // 2])
    result = scorch("fold", cut)
    assert result.stacks.items() < expected.items() and "cut short" in result.stderr
    assert not scorch.json("info", cut)["complete"]
    assert "cut short" in scorch.error("fold", "--strict", cut)
    assert "damaged" in scorch.error("fold", stdin=packed[:-4] + b"\1\2\3\4")


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "the input is empty"),
        (b"\n# nothing\n", "the input is empty"),
        pytest.param(b"# x\n" * 20_000 + b"a 1\n", "are blank or comments", id="comments"),
        (b"\nDear reader,\nhello\n", 'line 2: not a profile that scorch knows: "Dear reader,"'),
        (b'{\n  "a;b": 1\n}\n', "not a profile that scorch knows: it is JSON"),
        (b"\x7fELF\2\1\1\0", "a program or library"),
        (bytes(range(256)) * 9, "not a profile that scorch knows"),
    ],
)
def test_what_is_no_profile(scorch, write, content, message):
    write("input", content)
    error = scorch.error("flame", "input")
    assert "input: " in error and message in error


@pytest.mark.threaded
def test_several_inputs_and_folders_are_summed(scorch, write):
    write("runs/1", "a 1\n")
    write("runs/2.gz", gzip.compress(b"a 0.5\nb 2\n"))
    write("runs/.hidden", "a 100\n")
    write("runs/README", "These are runs.\n")
    result = scorch("fold", "runs", "-", stdin="b 1\n")
    assert result.stacks == {"a": 1.5, "b": 3}
    assert "skipped 1 file in no known format, such as README" in result.stderr
    write("other/notes", "Nothing here.\n")
    assert "holds no profiles" in scorch.error("fold", "other")


@pytest.mark.threaded
def test_the_first_bad_input_is_named_on_any_number_of_threads(scorch, write):
    files = [write(f"{i}.folded", "" if i in (7, 8) else "a 1\n") for i in range(20)]
    for threads in (1, 6):
        assert "/7.folded: " in scorch.error("fold", "-j", threads, *files)


def test_only_like_metrics_are_added(scorch, write):
    events = ["cpu-clock", "task-clock:u", "cycles", "cache-misses"]
    clock, task, cycles, misses = (write(event, PERF.format(event)) for event in events)
    folded = write("folded", "app;f 2\n")
    assert scorch("fold", clock, task).stacks == {"app;f": 10}
    for pair in ([clock, folded], [folded, clock], [cycles, misses], [folded, cycles]):
        assert f"{pair[1]}: its metric" in scorch.error("fold", *pair)
    assert scorch("fold", "--metric", "samples", clock, folded).stacks == {"app;f": 3}


def test_an_event_filter_that_cannot_apply_is_noted(scorch):
    result = scorch("fold", "--event-filter", "cycles", stdin="a 1\n")
    assert result.stacks == {"a": 1} and "does nothing to folded" in result.stderr
    assert scorch("fold", "--event-filter", "cycles", stdin=PERF.format("cycles")).stderr == ""


def test_default_inputs(scorch, write):
    write("perf.data", "second 1\n")
    assert scorch("fold").stacks == {"second": 1}
    write("profile.scorch", "first 1\n")
    assert scorch("fold").stacks == {"first": 1}
    with write("redirected", "file 1\n").open() as file:
        assert scorch("fold", stdin=file).stacks == {"file": 1}


def test_output_is_replaced_only_on_success(scorch, write, tmp_path):
    out = write("out", "precious 1\n")
    out.chmod(0o640)
    (tmp_path / "link").symlink_to("out")
    scorch.error("fold", "-o", "link", stdin="")
    scorch.error("fold", "--strict", "-o", "link", stdin="a 1\na 1\nbad\n")
    assert out.read_text() == "precious 1\n"
    scorch("fold", "-o", "link", stdin="a 1\n")
    assert out.read_text() == "a 1\n" and out.stat().st_mode & 0o777 == 0o640
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "out"]


@pytest.mark.parametrize("path, cause", [("/dev/full", "no space"), ("absent/out", "no such file")])
def test_a_failed_write_is_an_error(scorch, path, cause):
    assert f"{path}: can't write: {cause}" in scorch.error("fold", "-o", path, stdin="a 1\n")


def test_colour_follows_the_terminal_and_no_color(scorch):
    assert "\x1b[1m" in on_terminal(scorch, "top")
    assert "\x1b[1m" not in on_terminal(scorch, "top", env={"NO_COLOR": "1"})
    assert "\x1b" not in scorch("top", stdin="a 1\n").text


@pytest.mark.threaded
def test_slow_input_shows_progress_and_then_erases_it(scorch):
    assert re.search(r"scorch: read 0 B\r\x1b\[Ka 1", on_terminal(scorch, "fold", waits=True))
