"""Reading and writing folded text."""

import random
from collections import Counter

import pytest


@pytest.mark.parametrize(
    "text, folded",
    [
        ("b 1\na;c 2\na.x 3\na 4\nb 5", "a 4\na.x 3\na;c 2\nb 6\n"),
        ("a    60\na\t15  \r\n\n  a;b 1\n", "a 75\na;b 1\n"),
        ("a 90071992547409931\na 2\n", "a 90071992547409933\n"),
        ("a 0.1\na 0.2\nb 2.50\nc 1e3\nd 1e-7\n", "a 0.3\nb 2.5\nc 1000\nd 0.0000001\n"),
        ("shard 7 300\nshard 9 100\nmerge 20\n", "merge 20\nshard 7 300\nshard 9 100\n"),
        ('f(int) "x";a->b;;<T>_[k] 1\n', 'f(int) "x";a->b;;<T>_[k] 1\n'),
        ("# duration: 3400\n#0;a 1\n", "#0;a 1\n"),
        ("#\n#remark\n#7_io 2\n", "#7_io 2\n"),
        ("\ufeffa;b 1\n\ufeffa;b 2\n\ufeff# total: 3\n", "a;b 3\n"),
        ("m;a 9007199254740993\n", "m;a 9007199254740993\n"),
        (f"main{5:30}\n", "main 5\n"),
        ("thread 1 main: a;b 5\n", "thread 1 main: a;b 5\n"),
        ("a;  1\n", "a;  1\n"),
        ("main; a 3\n", "main; a 3\n"),
        ("a 0\nb 1\n", "b 1\n"),
        (" 3\na 1\n", "[no frames] 3\na 1\n"),
    ],
)
def test_stacks_are_merged_and_sorted_with_names_untouched(scorch, text, folded):
    result = scorch("fold", stdin=text)
    assert (result.text, result.stderr) == (folded, "")


def test_invalid_utf8_passes_through_and_stays_apart(scorch):
    text = b"caf\xe8 2\ncaf\xe9 1\n"
    assert scorch("fold", stdin=text).stdout == text
    assert scorch.json("top", stdin=text)["rows"][0]["name"] == "caf\ufffd"


def test_utf16_beyond_one_buffer_with_surrogate_pairs(scorch):
    text = "a;größe😀 1\n" * 30_000
    assert scorch("fold", stdin=text.encode("utf-16")).text == "a;größe😀 30000\n"


def test_two_values_are_before_and_after(scorch):
    text = "a;shard 7 3 5\na;b 1.5 0\n"
    info = scorch.json("info", stdin=text)
    assert info["default_metric"] == "after"
    assert {m["name"]: m["total"] for m in info["metrics"]} == {"before": 4.5, "after": 5}
    assert scorch("fold", stdin=text).stacks == {"a;shard 7": 5}
    assert scorch("fold", "--metric", "before", stdin=text).stacks == {"a;shard 7": 3, "a;b": 1.5}


@pytest.mark.parametrize("copy", ["in.txt", "copy.scorch", "copy.pprof"])
@pytest.mark.parametrize(
    "text, is_differential",
    [
        ("main;work 3 5\n", True),
        ("@before[\n    work+1\n    main+2\n]: 3\n", False),
        ("@before[\n    work+1\n    main+2\n]: 3\n@after[\n    work+1\n    main+2\n]: 5\n", False),
    ],
)
def test_only_two_values_make_a_differential_graph(scorch, write, text, is_differential, copy):
    source = write("in.txt", text)
    path = source.with_name(copy)
    if path != source:
        scorch("convert", source, "-o", path)
    graph = scorch("flame", path).text
    assert "work" in graph and ("before: 3" in graph) == is_differential


def test_a_late_single_value_settles_the_whole_file(scorch):
    result = scorch("fold", stdin="a;shard 7 2\n" * 50_000 + "a;b 1\n" * 10_000)
    assert result.stacks == {"a;b": 10_000, "a;shard 7": 100_000}
    assert "line 50001 has one" in result.stderr


def test_one_damaged_line_does_not_turn_values_into_names(scorch):
    lines = "a;parse 700 900\n" * 20
    assert "line 21: it has one value" in scorch.error("fold", stdin=f"{lines}a;b 1\n{lines}")
    assert "line 2: it has one value" in scorch.error("fold", stdin="a;parse 700 900\na;b 1")
    assert scorch("fold", stdin=f"{lines}a;b").stacks == {"a;parse": 18_000}
    assert scorch("fold", stdin=f"a;b 1\n{lines}").stacks == {"a;b": 1, "a;parse 700": 18_000}


def test_sentences_are_counted(scorch, write):
    write("in.folded", "m;a 1\nno count here\nb 12V.43\nb 2\nc nan\nm;a 1\n")
    result = scorch("fold", "in.folded")
    assert result.stacks == {"m;a": 2, "b": 2}
    assert "in.folded: skipped 3 lines, first at line 2: no count" in result.stderr
    assert "in.folded" in scorch.error("fold", "--strict", "in.folded")


@pytest.mark.parametrize("value", ["12,000", "0,5", "1.200.000", "1'200", "12\u202f000", "12 000"])
@pytest.mark.parametrize("end", ["\n", ""])
def test_a_value_with_a_separator_is_refused(scorch, value, end):
    message = scorch.error("fold", stdin=f"main;log 30\nmain;parse {value}{end}")
    assert "line 2: the value has a comma or another separator" in message


@pytest.mark.parametrize(
    "text",
    [
        "the request took 12\nthe reply took 30\n",
        "pid: 7310\npart: 3\n",
        "1 20 300\n2 21 310\n",
        "Port 22\nUsePAM yes\n",
        "It ran; the count was 4\nThat is all.\n",
    ],
)
def test_other_text_with_numbers_is_not_taken_for_stacks(scorch, text):
    assert "not a profile" in scorch.error("fold", stdin=text)


@pytest.mark.parametrize("stack", ["2024-05-01 12:00:00;main", "a\xa0b;main", "[INFO2] x;main"])
def test_names_that_look_like_damage_stay(scorch, stack):
    assert scorch("fold", "--strict", stdin=f"{stack} 3\n").stacks == {stack: 3}


def test_negative_counts_are_reported(scorch):
    result = scorch("fold", stdin="a 5\nb -2\n")
    assert result.stacks == {"a": 5, "b": -2}
    assert "1 negative count, first at line 2" in result.stderr


@pytest.mark.parametrize(
    "text, cause",
    [
        ("a 1\nb 99999999999999999999\n", "line 2: the count doesn't fit"),
        ("a 9223372036854775807\nb 1\n", "add up to more than 64 bits"),
        ("a 0\n", "every value of samples is zero"),
        ("a;b\n", "line 1: no count at the end of the line"),
    ],
)
def test_bad_input_is_an_error(scorch, text, cause):
    assert cause in scorch.error("fold", "--format", "folded", stdin=text)


def test_order_is_bytewise_for_any_names(scorch, write):
    rng = random.Random(3)
    names = ["a", "a b", "a.x", "a:", "a<", "ab", "é", "B"]
    stacks = Counter(";".join(rng.choices(names, k=rng.randint(1, 5))) for _ in range(5000))
    lines = [f"{stack} {count}\n" for stack, count in stacks.items()]
    in_order = sorted(lines, key=lambda line: line.rsplit(" ", 1)[0].encode())
    assert scorch("fold", stdin="".join(lines)).text == "".join(in_order)
    assert scorch("fold", stdin="".join(in_order)).text == "".join(in_order)
    halves = [write("first", "".join(lines[::2])), write("all", "".join(lines))]
    stacks.update(dict(list(stacks.items())[::2]))
    assert scorch("fold", *halves).stacks == stacks


def test_stacks_that_share_long_prefixes_with_their_neighbours(scorch):
    rng = random.Random(4)
    path, lines, stacks = [], [], Counter()
    for number in range(20_000):
        path = path[: rng.randint(0, 30)] + rng.choices(["a", "ab", "b"], k=rng.randint(1, 9))
        stack = ";".join(path) + (" 7" if number < 50 else "")
        stacks[stack] += 1
        lines.append(f"{stack} 1\n" + rng.choice(["", "", "", "\n", "# note\n"]))
    assert scorch("fold", stdin="".join(lines)).stacks == stacks


@pytest.mark.slow
def test_a_million_distinct_stacks(scorch, write):
    text = "".join(f"m;a{i // 1000:03};b{i % 1000:03} 1\n" for i in range(1_000_000))
    file = write("million.folded", text)
    assert scorch("fold", file).text == text
    assert scorch.json("top", file)["total"] == 1_000_000


def test_a_stack_100000_deep(scorch):
    text = ";".join(f"f{depth}" for depth in range(100_000)) + " 3\n"
    assert scorch("fold", stdin=text).text == text
    assert scorch.json("top", stdin=text)["rows"][0] == {"name": "f99999", "self": 3, "total": 3}


@pytest.mark.parametrize(
    "start, line_end",
    [pytest.param("", "\n", marks=pytest.mark.threaded), ("\ufeff", "\r\n"), ("", "\r")],
)
@pytest.mark.slow
def test_a_file_large_enough_to_be_mapped_reads_as_a_pipe_does(scorch, write, start, line_end):
    stacks = {f"main;{'long' * 40}{i}": i + 1 for i in range(30_000)}
    stacks["x" * 300_000] = 7
    text = (start + line_end.join(f"{stack} {n}" for stack, n in stacks.items())).encode()
    assert scorch("fold", write("large", text)).stacks == stacks
    assert scorch("fold", stdin=text).stacks == stacks


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.threaded
def test_many_lines_come_out_in_order(scorch, threads):
    rng = random.Random(5)
    stacks = Counter(
        "main;" * 20 + ";".join(rng.choices("abc", k=rng.randint(1, 30))) for _ in range(9000)
    )
    lines = [f"{stack} {count}" for stack, count in stacks.items()]
    assert scorch("fold", "-j", threads, stdin="\n".join(lines)).lines == sorted(lines)


def test_frames_without_names_count_against_health(scorch):
    text = "app;[unknown] 80\napp;[libc.so.6] 5\napp;0x7f12 5\n[unknown];work 5\napp;[gc] 5\n"
    assert scorch.json("info", stdin=text)["health"]["unnamed"] == pytest.approx(0.9)
