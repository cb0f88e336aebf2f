"""Choosing what to see: filters, merging, roots and order."""

import pytest

STACKS = "main;load;read 1\nmain;walk;walk;walk;read 2\nmain;walk;hash 4\nidle 8\n"


def timed(*samples):
    """perf text of (thread, tid, seconds, "root;...;leaf"), where a frame may end in @line."""
    text = ""
    for thread, tid, seconds, stack in samples:
        text += f"{thread} 7/{tid} [001] {seconds:.6f}: cycles: \n"
        for frame in reversed(stack.split(";")):
            name, _, line = frame.partition("@")
            text += f"\t10 {name} (/bin/app)\n" + (f"  app.c:{line}\n" if line else "")
        text += "\n"
    return text


THREADS = timed(
    ("worker 1", 11, 100.0, "run;zip"),
    ("worker 12", 112, 100.5, "run;add"),
    ("log", 13, 101.0, "run;add"),
    ("worker 1", 11, 102.0, "run;zip"),
)
LINES = timed(*(("app", 1, 1, f"main@{line};f(int)@{40 - line}") for line in (10, 9, 10, 11)))


@pytest.mark.parametrize(
    "options, stacks",
    [
        (["--focus", "^rea"], {"main;load;read": 1, "main;walk;walk;walk;read": 2}),
        (["--focus", "read", "--focus", "walk"], {"main;walk;walk;walk;read": 2}),
        (["--ignore", "read", "--ignore", "idle"], {"main;walk;hash": 4}),
        (["--hide", "walk|load|idle"], {"main;read": 3, "main;hash": 4, "[no frames]": 8}),
        (["--show-from", "walk"], {"walk;walk;walk;read": 2, "walk;hash": 4}),
        (["--fold-recursion", "--focus", "walk"], {"main;walk;read": 2, "main;walk;hash": 4}),
        (["--focus", "load", "--hide", "load"], {"main;read": 1}),
        (["--reverse", "--focus", "(?i)HASH"], {"hash;walk;main": 4}),
    ],
)
def test_stack_filters(scorch, options, stacks):
    assert scorch("fold", *options, stdin=STACKS).stacks == stacks


@pytest.mark.parametrize(
    "options, stacks",
    [
        (["--merge-threads"], {"worker_N;run;zip": 2, "worker_N;run;add": 1, "log;run;add": 1}),
        (["--root", "none"], {"run;zip": 2, "run;add": 2}),
        (["--root", "pid,tid", "--focus", "zip"], {"7;11;run;zip": 2}),
        (["--label", "tid=11"], {"worker_1;run;zip": 2}),
        (["--label", "tid=^11."], {"worker_12;run;add": 1}),
        (["--label", "comm=worker 1$"], {"worker_1;run;zip": 2}),
        (["--label", "comm=worker_12", "--label", "cpu=1"], {"worker_12;run;add": 1}),
        (["--time", "500ms:2s"], {"worker_12;run;add": 1, "log;run;add": 1}),
        (["--time", ":0.5"], {"worker_1;run;zip": 1}),
        (["--time", "1.5s:"], {"worker_1;run;zip": 1}),
        (["--by", "module", "--focus", "zip"], {"worker_1;app;app": 2}),
    ],
)
def test_labels_and_times(scorch, options, stacks):
    assert scorch("fold", *options, stdin=THREADS).stacks == stacks


def test_merging_by_function_or_by_line(scorch):
    assert scorch("fold", stdin=LINES).stacks == {"app;main;f": 4}
    assert scorch("fold", "--by", "line", "--sort", "line", stdin=LINES).lines == [
        "app;main (app.c:9);f (app.c:31) 1",
        "app;main (app.c:10);f (app.c:30) 2",
        "app;main (app.c:11);f (app.c:29) 1",
    ]


def test_full_names_say_more_but_merge_alike(scorch):
    stacks = scorch("fold", "--names", "full", stdin=LINES).stacks
    assert stacks == {"app;main (app.c:9) [app];f(int) (app.c:29) [app]": 4}


def test_orders(scorch):
    def leaves(*options):
        return [
            line.split(";")[1] for line in scorch("fold", "--root=none", *options, stdin=text).lines
        ]

    text = timed(
        *(
            ("a", 1, t, f"m;{f}")
            for t, f in [(3, "x"), (1, "z"), (2, "x"), (4, "y"), (5, "z"), (6, "x")]
        )
    )
    assert leaves() == ["x 3", "y 1", "z 2"]
    assert leaves("--sort", "value") == ["x 3", "z 2", "y 1"]
    assert leaves("--sort", "time") == ["z 2", "x 3", "y 1"]
    assert leaves("--flamechart") == ["z 1", "x 2", "y 1", "z 1", "x 1"]


def test_a_semicolon_changes_only_where_frames_are_joined(scorch):
    text = "a 1 1.0: cycles: \n\t10 [u8; 4]::f (/a)\n"
    assert scorch("fold", stdin=text).stacks == {"a;[u8: 4]::f": 1}
    assert scorch.json("top", stdin=text)["rows"][0]["name"] == "[u8; 4]::f"


@pytest.mark.parametrize(
    "options, note",
    [(["--by", "line"], "no line numbers"), (["--root", "comm"], "no label 'comm'")],
)
def test_a_choice_that_cannot_apply_is_noted(scorch, options, note):
    result = scorch("fold", *options, stdin="a;b 1")
    assert result.stacks == {"a;b": 1} and note in result.stderr


@pytest.mark.parametrize(
    "text, options, cause",
    [
        (STACKS, ["--focus", "nothing"], "none passes the filters"),
        (STACKS, ["--time", "1s:"], "no sample has a time"),
        (STACKS, ["--metric", "cpu"], "no metric is called 'cpu'; the input has samples"),
        (STACKS, ["--focus", "("], "--focus: bad pattern '('"),
        (THREADS, ["--time", "10s:"], "none is in the range"),
        (THREADS, ["--time", "2s:1s"], "doesn't end after it starts"),
        (THREADS, ["--time", "1s"], "is not FROM:TO"),
        (THREADS, ["--label", "thread=a"], "no label 'thread'"),
        (THREADS, ["--label", "comm"], "is not KEY=PATTERN"),
    ],
)
def test_nothing_left_is_an_error_that_says_why(scorch, text, options, cause):
    assert cause in scorch.error("fold", *options, stdin=text)


def test_info_counts_what_the_filters_leave(scorch):
    whole = scorch.json("info", stdin=THREADS)
    assert (whole["stacks"], whole["events"], whole["duration_ns"]) == (3, 4, 2_000_000_000)
    assert whole["labels"] == ["comm", "pid", "tid", "cpu"]
    part = scorch.json("info", "--focus", "add", stdin=THREADS)
    assert (part["stacks"], part["events"], part["duration_ns"]) == (2, 2, 500_000_000)
    assert [metric["total"] for metric in part["metrics"]] == [2, 2]


def test_a_time_range_says_that_it_drops_untimed_samples(scorch, write):
    inputs = [write("timed", THREADS), write("untimed", STACKS)]
    scorch("convert", "--metric", "samples", *inputs, "-o", "mixed.scorch")
    result = scorch("fold", "--time", ":0.5", "mixed.scorch")
    assert sum(result.stacks.values()) == 1 and "samples that have no time" in result.stderr


def test_more_threads_than_16_bits_count(scorch):
    frames = ["\t1 early (/app)\n", *["\t2 work (/app)\n"] * 65_534, "\t1 early (/app)\n"]
    text = "".join(f"t{i} 1 1.000000: 1 cpu-clock:\n{f}\n" for i, f in enumerate(frames))
    expected = {f"t{i};{frame.split()[1]}": 1 for i, frame in enumerate(frames)}
    assert scorch("fold", stdin=text).stacks == expected


def test_functions_that_had_one_address_stay_apart(scorch):
    names = ["old", "new", "old", "newest", "new", "old"]
    text = "".join(f"app 1 1.000000: 1 cpu-clock:\n\t10 {name} (/jit)\n\n" for name in names)
    assert scorch("fold", "--by", "address", stdin=text).stacks == {
        f"app;{name} [jit] 0x10": names.count(name) for name in names
    }


@pytest.mark.parametrize(
    "time, expected",
    [
        ("200ms:300ms", {"nap": 100e6}),
        ("50ms:370ms", {"work": 50e6, "nap": 270e6}),
        ("450ms:", {"nap": 50e6, "work": 100e6}),
    ],
)
def test_a_range_of_time_cuts_what_lasts_beyond_its_ends(scorch, write, time, expected):
    rounds = [("work", 100_000), ("nap", 400_000), ("work", 100_000)]
    text = "# austin: 3.6.0\n# interval: 100\n# mode: wall\n\n"
    text += "".join(f"P1;T0:1;a.py:{name}:1 {length}\n" for name, length in rounds)
    scorch("convert", write("run.austin", text), "-o", "run.scorch")
    for path in ("run.austin", "run.scorch"):
        assert scorch("fold", "--time", time, path).stacks == expected
