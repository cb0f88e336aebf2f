"""What a store does, on both engines."""

import sqlite3
import subprocess

import pytest

import clickhouse

HASH = "3f2a9c1d" * 5
FIXTURES = """perf-script/two-events.txt.gz perf-script/dwarf-srcline.txt.gz pprof/cpu.pb.gz
perf-script/no-sym.txt.gz jfr/async-profiler.jfr.gz v8/shop.cpuprofile.gz callgrind/written.txt
scorch/v1-source.scorch""".split()


def test_each_format_folds_as_its_files_do(store, fixtures):
    files = [fixtures / name for name in FIXTURES]
    for number, file in enumerate(files):
        store.add(file, file=number)
        store.add(file, file=number, copy="yes")
    for number, file in enumerate(files):
        for options in [], ["--by", "line", "--names", "full"]:
            expected = store("fold", *options, file, file).stacks
            assert expected
            assert store("fold", *options, f"store:file={number}").stacks == expected, file
        assert store("fold", "--tid", f"store:file={number}").stacks == (
            store("fold", "--tid", file, file).stacks
        )


def test_runs_are_summed_exactly(store, write):
    write("a", "main;f 9007199254740993\nmain;g 1\n")
    write("b", "main;f 2\nmain;h -3\n")
    write("half", "main;f 0.5\n")
    write("huge", "main;f 9000000000000000000\n")
    store.add("a", "b", kind="whole")
    assert store("fold", "store:kind=whole").stacks == store("fold", "a", "b").stacks
    assert store("fold", "store:kind=whole").stacks["main;f"] == 9007199254740995
    store.add("b", "half", kind="mixed")
    assert store("fold", "store:kind=mixed").stacks["main;f"] == 2.5
    store.add("huge", kind="huge")
    store.add("huge", kind="huge", copy=2)
    assert store.error("fold", "store:kind=huge").split(": ")[-1] == (
        store.error("fold", "huge", "huge").split(": ")[-1]
    )


def test_the_same_file_and_tags_are_one_run(store, write):
    write("a", "main;f 1\n")
    write("copy", "main;f 1\n")
    first = store("store", "add", "--json", "--tag", "x=1", "--tag", "y=2", "a").json
    again = store("store", "add", "--json", "--tag", "y=2", "--tag", "x=1", "--date=1d", "copy")
    assert again.json == {"added": [], "already_stored": first["added"]}
    assert "added 0 runs" in again.stderr and "1 was there already" in again.stderr
    store.add("a", x=1)
    assert [run["tags"] for run in store.runs()] == [{"x": "1", "y": "2"}, {"x": "1"}]
    assert store.runs()[0]["id"] == first["added"][0]


def test_queries_choose_by_tags_dates_and_ids(store, write):
    write("a", "main;f 1\n")
    store.add("a", n=1, host="a", commit=HASH, date="2026-03-01T23:59:59Z")
    store.add("a", n=2, host="b", commit="12345678", date="2026-03-02T02:00+02:00")
    store.add("a", n=3, host="c", date="1h")
    assert store.runs()[1]["date"] == "2026-03-02T00:00:00Z"
    expected = {
        "host=a": "1",
        "store:host=c, host=a": "13",
        "host=a,n=2": "",
        "host=a,n=2,host=b": "2",
        "until=2026-03-01": "1",
        "since=2026-03-02,until=2026-03-02": "2",
        "since=2h,until=30m": "3",
        f"commit={HASH[:7]}": "1",
        f"commit={HASH[:6]}": "",
        "commit=1234567": "",
        f"id={store.runs()[1]['id']}": "2",
    }
    assert {query: "".join(store.tags("n", query)) for query in expected} == expected
    assert "no run in" in store.error("fold", "store:host=z")


def test_text_stays_text(store, write):
    texts = ["'); DROP TABLE runs; --", "a\\'\"`?%_\t{x}", "é,=\nFORMAT CSV", "%"]
    for text in texts:
        write("a", f"main;{' '.join(text.replace(';', '').split())} 1\n")
        store("store", "add", "--tag", f"k'\"={text}", "a")
        query = "k'\"=" + text.replace("\\", "\\\\").replace(",", "\\,")
        assert store.tags("k'\"", query) == [text]
        assert store("fold", f"store:{query}").stacks == store("fold", "a").stacks
    assert len(store.runs()) == len(texts)


def test_a_comparison_is_that_of_the_files(store, fixtures):
    runs = fixtures.parents[1] / "examples/words-runs"
    store.add(runs / "base", side="base")
    store.add(runs / "new", side="new")
    expected = store("compare", "--json", runs / "base", "--vs", runs / "new").json
    assert expected["changes"]
    for sides in ("store:side=base", "store:side=new"), (runs / "base", "store:side=new"):
        verdict = store("compare", "--json", sides[0], "--vs", sides[1]).json
        for key in "paired", "total", "resources":
            assert verdict[key] == expected[key]
        assert [one["name"] for one in verdict["changes"]] == [
            one["name"] for one in expected["changes"]
        ]


def test_every_command_reads_a_query(store, write, tmp_path):
    write("a", "main;f 3\nmain;g 1\n")
    store.add("a", n="1*")
    store.add("a", n=2)
    assert store("top", "--json", "store:").json == store("top", "--json", "a", "a").json
    assert store("calc", "sum(a) - mean(b)", "a=store:", "b=store:n=1*,n=2").stacks["main;f"] == 3
    difference = store("diff", "--folded", "store:n=1*", "store:n=2")
    assert difference.lines == ["main;f 3 3", "main;g 1 1"]
    assert store("info", "--json", "store:").json["metrics"][0]["total"] == 8
    assert "gzip" in store("sizes", "store:n=2").text
    assert "<svg" in store("flame", "store:").text
    assert "<html" in store("report", "store:n=2", "-o", "-").text
    store("convert", "store:", "-o", "sum.pb.gz")
    assert store("fold", "sum.pb.gz").stacks == {"main;f": 6, "main;g": 2}


def test_measures_are_kept(store, write):
    for name, time in ("old", 100), ("new", 200):
        write(name, "".join(f"BenchmarkParse-2 10 {time + i} ns/op\n" for i in range(5)))
        store.add(name, side=name)
    assert [list(run["measures"].values()) for run in store.runs()] == [[102], [202]]
    verdict = store("compare", "--json", "store:side=old", "store:side=new").json
    assert verdict["measures"] == store("compare", "--json", "old", "new").json["measures"]


def test_remove_says_what_went_and_needs_a_query(store, write):
    write("a", "main;f 1\n")
    write("b", "main;g 1\n")
    store.add("a", n=1)
    store.add("b", n=2)
    for query in [], [""], ["store:"], [" "]:
        assert "empty query" in store.error("store", "remove", *query)
    assert "has no value" in store.error("store", "remove", "n=")
    first = store.runs()[0]
    removal = store("store", "remove", "n=1")
    assert first["id"] in removal.text and "removed 1 run from" in removal.stderr
    assert store("fold", "store:").stacks == {"main;g": 1}
    assert store("store", "remove", "--json", "n=1").json == {"runs": []}
    store.add("a", n=1)
    assert store("fold", "store:").stacks == {"main;f": 1, "main;g": 1}
    assert store.tags("n") == ["2", "1"]


def test_a_newer_store_is_refused_untouched(store, write, tmp_path):
    write("a", "main;f 1\n")
    store.add("a", n=1)
    if store.port:
        clickhouse.sql(store.port, f"CREATE VIEW {store.database}.scorch_version_2 AS SELECT 1")
    else:
        subprocess.run(["sqlite3", tmp_path / store.where, "PRAGMA user_version = 2"], check=True)

    def state():
        if store.port:
            return clickhouse.sql(store.port, f"SELECT id FROM {store.database}.scorch_runs_all")
        return (tmp_path / store.where).read_bytes()

    before = state()
    for words in ["add", "a"], ["list"], ["remove", "n=1"], ["init"]:
        assert "version 2" in store.error("store", *words)
    assert state() == before


def test_a_file_that_is_no_store_is_refused_untouched(scorch, write, tmp_path):
    write("a", "main;f 1\n")
    other = sqlite3.connect(tmp_path / "other.db")
    other.executescript("PRAGMA journal_mode = WAL; CREATE TABLE runs (x);")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name in "a", "other.db", ".":
        assert "not a store" in scorch.error("store", "add", "--store", name, "a")
    assert "no such store" in scorch.error("store", "list")
    assert "missing" in scorch.error("store", "add", "missing")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_store_is_not_written_over(scorch, write):
    write("a", "main;f 1\n")
    scorch("store", "add", "a")
    for words in ["fold", "store:"], ["store", "list"], ["flame", "a"]:
        assert "won't write over a store" in scorch.error(*words, "-o", "scorch.db")
    assert "it is a store" in scorch.error("fold", "scorch.db")
    assert scorch("store", "init", "--json").json == {"store": "scorch.db"}
    assert scorch("fold", "store:").stacks == {"main;f": 1}


def test_a_private_run_stays_private(scorch, write, tmp_path):
    write("a", "main;f 1\n").chmod(0o600)
    scorch("store", "add", "a")
    scorch("fold", "store:", "-o", "out")
    assert [(tmp_path / name).stat().st_mode & 0o077 for name in ("scorch.db", "out")] == [0, 0]


def test_a_private_run_makes_a_store_private(scorch, write, tmp_path):
    write("open", "main;f 1\n")
    write("secret", "main;g 1\n").chmod(0o600)
    scorch("store", "add", "open")
    (tmp_path / "scorch.db").chmod(0o644)
    assert "made scorch.db private" in scorch("store", "add", "open", "secret").stderr
    assert (tmp_path / "scorch.db").stat().st_mode & 0o777 == 0o600
    assert scorch("fold", "store:").stacks == {"main;f": 1, "main;g": 1}


def test_dates_in_their_usual_spellings(file_store, write):
    write("a", "main;f 1\n")
    spellings = """2026-03-01T13:00+01 | 2026-03-01 06:30:00 -0530 | 2026/03/01 12:00:00
    | 2026-3-1 12:00 UTC | 2026-03-01T12:00:00,123456789+00:00 | Sun Mar 1 13:00:00 2026 +0100
    | Sun, 01 Mar 2026 12:00:00 GMT | Sun Mar  1 12:00:00 UTC 2026 | @1772366400""".split(
        "|"
    )
    for number, date in enumerate([*spellings, "1700000000"]):
        file_store.add("a", n=number, date=date)
    expected = ["2026-03-01T12:00:00Z"] * len(spellings) + ["2023-11-14T22:13:20Z"]
    assert [run["date"] for run in file_store.runs()] == expected


def test_a_store_of_version_1_opens_whole(scorch, fixtures, write):
    write("scorch.db", (fixtures / "store/version-1.db").read_bytes())
    runs = scorch("store", "list", "--json").json["runs"]
    assert [(run["date"], run["tags"], run["total"]) for run in runs] == [
        ("2026-01-05T10:00:00Z", {"benchmark": "parse", "commit": "one"}, 7),
        ("2026-01-06T10:00:00Z", {"benchmark": "parse", "commit": "two"}, 9.5),
    ]
    assert scorch("fold", "store:commit=one").stacks == {"main;parse": 5, "main;read": 2}
    write("a", "main;parse 5\nmain;read 2\n")
    tags = ["--tag", "benchmark=parse", "--tag", "commit=one"]
    assert scorch("store", "add", "--json", *tags, "a").json["already_stored"] == [runs[0]["id"]]


@pytest.mark.parametrize(
    "words, message",
    [
        (["add", "--tag", "a", "x"], "not KEY=VALUE"),
        (["add", "--tag", "a=1", "--tag", "a=2", "x"], "given twice"),
        (["add", "--tag", "since=1", "x"], "meaning of its own"),
        (["add", "--date", "2026-02-30", "x"], "not a date"),
        (["remove", "until=2026"], "not a date"),
        (["remove", "until=2126030112"], "not a date"),
        (["list", "host=a,b"], "repeat the key"),
        (["list", "--store", "me:secret@host:8123/db"], "error: a store's address must start"),
        (["remove", "a=1", "b=2"], "as in a=1,b=2"),
        (["remove", "a=1", "--tag", "b=2"], "are for 'add'"),
        (["init", "--cluster", "fleet"], "for ClickHouse"),
        (["list", "--store", "postgres://127.0.0.1:1/x"], "a file, or ClickHouse"),
        (["list", "--store", "http://127.0.0.1:1"], "/DATABASE"),
        (["ad", "x"], "say what to do"),
    ],
)
def test_mistakes_are_named(scorch, words, message):
    assert message in scorch.error("store", *words)


def test_history_reads_the_sums_for_each_function(store, write):
    for commit in range(12):
        cost = 10_000 if commit < 6 else 100_000
        write("a", f"main;steady {500_000 + commit % 3 * 50}\nmain;f {cost + commit % 4 * 50}\n")
        store.add("a", benchmark="b", commit=commit, date=f"2026-01-{commit + 1:02}")
    (series,) = store("history", "--json").json["series"]
    assert [(step["commit"], step["changes"][0]["name"]) for step in series["steps"]] == [
        ("6", "f")
    ]
