"""What convert and calc write for other tools: speedscope, firefox, csv and jsonl."""

import csv
import io
import json
import sqlite3
from collections import Counter

import pytest

from pprof_peers import CODE, CPU, encode

TARGETS = ["speedscope", "firefox", "csv", "jsonl"]


def perf_text(*samples):
    """Each sample is a thread's name, its ids, a time in seconds, and its one function."""
    return "".join(
        f"{comm} {ids} {time:.6f}: 1000000 cpu-clock: \n\t10 {name} (/bin/app)\n\n"
        for comm, ids, time, name in samples
    )


@pytest.fixture
def recording(fixtures):
    return fixtures / "perf-script/dwarf-srcline.txt.gz"


def csv_rows(result):
    return list(csv.DictReader(io.StringIO(result.text, newline="")))


def json_rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_ending_chooses_the_format(scorch, tmp_path):
    for target, name in zip(TARGETS, ["a.speedscope.json", "a.firefox.json", "a.csv", "a.jsonl"]):
        scorch("convert", "-o", name, stdin="a;b 3\n")
        wanted = scorch("convert", "--to", target, stdin="a;b 3\n").stdout
        assert (tmp_path / name).read_bytes() == wanted
    assert "'csv' is not one of" in scorch.error("fold", "--format", "csv", "a.csv")


@pytest.mark.parametrize(
    "view", [[], ["--by", "line"], ["--names", "full"], ["--hide", "work", "--time", "20ms:90ms"]]
)
def test_rows_add_up_to_what_fold_prints(scorch, recording, view):
    wanted = scorch("fold", "--root", "tid", *view, recording).stacks
    rows = csv_rows(scorch("convert", recording, *view, "--to", "csv"))
    database = sqlite3.connect(":memory:")
    database.execute("create table samples (tid, stack, cpu integer)")
    cells = [(row["tid"], row["stack"], row["cpu-clock:u_ns"]) for row in rows]
    database.executemany("insert into samples values (?, ?, ?)", cells)
    query = "select tid || ';' || stack, sum(cpu) from samples group by 1"
    assert dict(database.execute(query)) == wanted

    lines = json_rows(scorch("convert", recording, *view, "--to", "jsonl"))
    assert len(lines) == scorch.json("info", *view, recording)["events"]
    assert [line["time_ns"] for line in lines] == sorted(int(row["time_ns"]) for row in rows)
    sums = Counter()
    for line in lines:
        sums[";".join([str(line["tid"]), *line["stack"]])] += line["cpu-clock:u_ns"]
    assert sums == wanted


def test_a_row_has_its_time_labels_values_and_place(scorch):
    text = perf_text(("app", "7/8", 5.0, "f(int)"), ("app", "7/9", 5.25, "[unknown]"))
    result = scorch("convert", "--to", "csv", stdin=text)
    assert result.lines == [
        "time_ns,comm,pid,tid,samples,cpu-clock_ns,function,file,line,module,stack",
        "0,app,7,8,1,1000000,f,,,/bin/app,f",
        "250000000,app,7,9,1,1000000,[app],,,/bin/app,[app]",
    ]
    assert "csv leaves out: addresses" in result.stderr


def test_columns_have_names_of_their_own(scorch):
    labels = "".join(
        f"label {{ key: '{key}' str: '{text}' }}"
        for key, text in [("Stack", "a"), ("cpu_ns", "b"), ("tag", "c"), ("tag", "d")]
    )
    profile = encode(f"{CPU} {CODE} sample {{ location_id: 1 value: 5 {labels} }}")
    [row] = json_rows(scorch("convert", "--to", "jsonl", stdin=profile))
    wanted = {"time_ns": None, "cpu_ns": 5, "Stack_2": "a", "cpu_ns_2": "b", "tag": "c,d"}
    assert row.items() >= wanted.items()


def test_names_stay_text_in_a_spreadsheet(scorch):
    formulas = ["=1+1", "+1", "-[View draw]", "@SUM(A1)", "＝1", '=A1&"a,b"']
    text = "".join(f"{name} -2\n" for name in formulas)
    rows = csv_rows(scorch("convert", "--to", "csv", stdin=text))
    for column in ("function", "stack"):
        assert [row[column] for row in rows] == ["'" + name for name in formulas]
    assert {row["samples"] for row in rows} == {"-2"}
    [row] = csv_rows(scorch("convert", "--to", "csv", stdin=perf_text(("=cmd", 1, 1.0, "a;b"))))
    assert (row["comm"], row["function"], row["stack"]) == ("'=cmd", "a;b", "a:b")


@pytest.mark.parametrize("target", TARGETS)
def test_any_bytes_in_a_name_give_valid_output(scorch, target):
    result = scorch("convert", "--to", target, stdin=b'a\xff\xed\xa0\x80"\\\x1b</b 1\n')
    wanted = 'a\ufffd\ufffd\ufffd\ufffd"\\\x1b</b'
    if target == "csv":
        assert csv_rows(result)[0]["function"] == wanted
    else:
        assert json.dumps(wanted) in json.dumps(json.loads(result.text))


def test_speedscope_keeps_pauses_but_not_jitter(scorch):
    times = [1.0, 1.0011, 1.0019, 1.5]
    text = perf_text(*(("app", "7/8", time, "f") for time in times), ("io", "7/9", 1.25, "g"))
    profiles = scorch("convert", "--to", "speedscope", stdin=text).json["profiles"]
    assert {p["name"]: [(e["type"], e["at"] / 1e6) for e in p["events"]] for p in profiles} == {
        'Process 7 Thread 8 "app"': [("O", 0), ("C", 3), ("O", 500), ("C", 501)],
        'Process 7 Thread 9 "io"': [("O", 250), ("C", 251)],
    }


def test_firefox_has_one_main_thread_and_distinct_ids(scorch):
    threads = [("sh", "7/7"), ("app", "7/7"), ("app", "7/7"), ("io", "7/9")]
    text = perf_text(*((comm, ids, 1 + i / 8, "f") for i, (comm, ids) in enumerate(threads)))
    found = scorch("convert", "--to", "firefox", stdin=text).json["threads"]
    assert [(t["name"], t["tid"], t["isMainThread"], t["samples"]["time"]) for t in found] == [
        ("app", "7", True, [125, 250]),
        ("sh", "7.1", False, [0]),
        ("io", "9", False, [375]),
    ]


def test_what_is_left_out_is_named(scorch, fixtures, recording):
    def note(target, path, *words):
        return scorch("convert", path, *words, "--to", target).stderr

    assert "metric samples, lines (--by line keeps them), modules" in note("speedscope", recording)
    assert "lines" not in note("speedscope", recording, "--by", "line")
    assert "times" in note("speedscope", recording, "--metric", "samples")
    assert "label cpu" in note("firefox", fixtures / "perf-script/pid-tid-cpu.txt.gz")
    allocations = note("firefox", fixtures / "pprof/allocs.pb.gz")
    assert "metric alloc_objects" in allocations and "made-up" in allocations
    assert scorch("convert", "--to", "csv", stdin="a;b 1\n").stderr == ""
    assert "--reverse is for folded text" in scorch.error("convert", "--reverse", "--to", "csv")


def test_calc_writes_each_format(scorch, write, tmp_path):
    words = ["calc", "(B - A) / 2", f"A={write('a', 'f 1')}", f"B={write('b', 'g 3')}"]
    rows = csv_rows(scorch(*words, "--to", "csv"))
    assert {row["stack"]: row["samples"] for row in rows} == {"f": "-0.5", "g": "1.5"}
    weights = scorch(*words, "--to", "firefox").json["threads"][0]["samples"]["weight"]
    assert sorted(weights) == [-0.5, 1.5]

    assert "no negative values" in scorch.error(*words, "-o", "x.speedscope.json")
    assert not (tmp_path / "x.speedscope.json").exists()

    words[1] = "A - A"
    assert "would have no samples" in scorch.error(*words, "--to", "speedscope")
