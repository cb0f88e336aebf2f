"""Stacks that were printed for people: DTrace, bpftrace, jstack, gdb and macOS's sample."""

import re
import subprocess

import pytest

import native

# The sum of the counts in each fixture, or else its number of stacks.
TOTALS = {"dtrace": 56, "bpftrace": 26, "jstack": 4, "gdb": 4, "sample": 200}


@pytest.fixture
def text(fixtures):
    return lambda name: (fixtures / f"stack-text/{name}.txt").read_text()


def test_dtrace(scorch, text):
    assert scorch("fold", "--strict", "--kernel", stdin=text("dtrace")).stacks == {
        "main;shop::load;__read;read_[k];mutex_enter_[k]": 3,
        "[unknown];[shop];Basket::operator+": 5,
        "[no frames]": 7,
        "till;main": 11,
        "9;main": 13,
        "porter;main": 17,
    }
    assert scorch("fold", "--by", "module", "--focus", "read", stdin=text("dtrace")).stacks == {
        "shop;shop;libc.so.1;genunix;unix": 3
    }


def test_bpftrace(scorch, text):
    read = "main;read;entry_SYSCALL_64_after_hwframe_[k];copy_user_[k]"
    assert scorch("fold", "--strict", "--kernel", stdin=text("bpftrace")).stacks == {
        f"till_worker;{read}": 3,
        f"shop;{read}": 5,
        "shop;[unknown];std::map<int, int>::operator[]": 7,
        "idle": 11,
    }
    assert scorch.totals(stdin=text("bpftrace")) == {"samples": 26, "bytes": 4608}
    result = scorch("fold", "--metric", "bytes", "--names", "full", stdin=text("bpftrace"))
    assert result.stacks == {
        "main [shop];make_label [shop]": 4096,
        "main (shop.c:31);grow (shop.c:7)": 512,
    }


def test_jstack(scorch, text):
    dump = text("jstack")
    assert scorch("fold", "--strict", stdin=dump).stacks == {
        "main;java.lang.Thread.run;Shop$$Lambda$82/0x00007f78e4007a08.run;Shop.checksum": 1,
        'till_"A";Shop.queue': 1,
        "carrier;jdk.internal.vm.Continuation.run;Shop.serve;Shop.checksum": 1,
        "main;Shop.main;java.lang.Object.wait0": 1,
    }
    blocked = ["--label", "state=BLOCKED", "--root", "tid", "--by", "line"]
    assert scorch("fold", *blocked, stdin=dump).stacks == {"21408;Shop.queue (Shop.java:24)": 1}
    later = scorch("fold", "--time", "2s:", "--by", "module", "--root", "tid", stdin=dump)
    assert later.stacks == {"1332;java.base;Shop.serve;Shop.checksum": 1, "Shop.main;java.base": 1}
    assert scorch.json("info", stdin=dump)["duration_ns"] == 3_500_000_000


def test_gdb(scorch, text):
    assert scorch(
        "fold", "--strict", "--root", "comm,tid", "--by", "line", stdin=text("gdb")
    ).stacks == {
        "till_worker;9014;[libstdc++.so.6];"
        "std::function<void (int)>::operator() (std_function.h:591);"
        "(anonymous namespace)::weigh (shop.cc:4);<signal handler called>;raise": 1,
        "9012;main (shop.cc:31);Basket::fill": 1,
        "main (shop.cc:30)": 2,
    }


def test_gdb_on_a_program(scorch, tmp_path):
    native.need("gdb", group="profilers")
    program = native.build(tmp_path / "heap", "heap.c", "-O0")
    commands = ["-ex", "break keep_receipt", "-ex", "run", "-ex", "thread apply all bt"]
    output = subprocess.run(
        ["gdb", "-nx", "-batch", *commands, program], env=native.OFFLINE, capture_output=True
    ).stdout
    if b"Breakpoint 1," not in output:
        pytest.skip("NOT TESTED: gdb may not trace here")
    assert scorch("fold", stdin=output).stacks == {"main;checkout;keep_receipt": 1}


def test_sample(scorch, text):
    main = "com.apple.main-thread;main"
    assert scorch("fold", "--strict", "--root", "comm", stdin=text("sample")).stacks == {
        main: 10,
        f"{main};-[Basket fill:]": 25,
        f"{main};-[Basket fill:];shop::weigh": 40,
        f"{main};-[Basket fill:];[unknown]": 5,
        f"{main};[libz.dylib]": 20,
        "till_worker;__psynch_cvwait": 100,
    }
    weigh = ["--names", "full", "--root", "pid,tid", "--focus", "weigh"]
    assert scorch("fold", *weigh, stdin=text("sample")).stacks == {
        "4711;501;main (shop.c:31) [shop];-[Basket fill:] [shop];shop::weigh(int) [Shop (Beta)]": 40
    }
    newer = text("sample").replace("Version:  7", "Version:  9")
    assert "line 3: sample's report version 9 " in scorch.error("fold", stdin=newer)


@pytest.mark.parametrize("name", TOTALS)
def test_pasted_from_a_terminal_or_a_web_page(scorch, text, name):
    expected = scorch("fold", stdin=text(name)).stacks
    assert sum(expected.values()) == TOTALS[name]
    assert scorch("fold", stdin=f"$ sudo {name} 4711\n{text(name).expandtabs()}").stacks == expected
    coloured = re.sub(r"\w+", "\033[1;33m\\g<0>\033[m", text(name))
    for pasted in (coloured, text(name).replace(" ", "\N{NO-BREAK SPACE}")):
        assert scorch("fold", "--strict", stdin=pasted).stacks == expected
    assert scorch("fold", stdin=text(name).replace("\n", "\n\n")).stacks == expected


@pytest.mark.parametrize("name", TOTALS)
def test_what_is_folded_from_them_is_folded_text(scorch, text, name):
    folded = scorch("fold", "--names", "full", stdin=text(name)).text
    assert scorch.json("info", stdin=folded)["format"] == "folded"


@pytest.mark.parametrize(
    "folded",
    [
        "unix`thread_start;unix`idle 3\nunix`idle 2\n 7\n",
        "@[;main 1\n@map[1]: 4\n",
        "#0 main ();work 3\n",
        "v 10400 3\nmain 1 2\n",
        "events: 3\nmain;work 2\n",
    ],
)
def test_folded_text_that_looks_like_them(scorch, folded):
    assert scorch.json("info", stdin=folded)["format"] == "folded"


@pytest.mark.parametrize(
    "name, cut_after, total",
    [
        ("dtrace", "shop`0x401200\n", 3),
        ("bpftrace", "@[shop, \n    read+13\n", 3),
        ("jstack", "at Shop.queue(Sh", 1),
        ("jstack", "- waiting to lock <0x0", 1),
        ("gdb", "const ()\n#1", 1),
        ("gdb", "in main (\n    argc=1, ar", 1),
        ("sample", "shop.c:31\n", 100),
    ],
)
def test_a_cut_is_reported(scorch, text, name, cut_after, total):
    content = text(name).split(cut_after)[0] + cut_after
    result = scorch("top", "--json", stdin=content)
    assert result.json["total"] == total and "cut short" in result.stderr


def test_histograms_are_no_samples(scorch):
    bpftrace = "@[\n    main+1\n]: 2\n@us[\n    main+1\n]:\n[2, 4)     7 |@@@@|\n"
    dtrace = "  a`main\n  2\n\n  a`main\n\n  value  --- Distribution --- count\n  4 |@@   7\n"
    for content in (bpftrace, dtrace):
        result = scorch("fold", stdin=content)
        assert result.stacks == {"main": 2} and "use count() or sum()" in result.stderr


@pytest.mark.parametrize("name", TOTALS)
def test_markdown_fences_are_no_frames(scorch, fixtures, name):
    text = (fixtures / "stack-text" / f"{name}.txt").read_text()
    fenced = scorch("fold", "--strict", stdin=f"```text\n{text}```\n")
    assert sum(fenced.stacks.values()) == TOTALS[name]
    assert fenced.stacks == scorch("fold", stdin=text).stacks


def test_other_text_in_fences_is_not_taken_for_dtrace(scorch):
    assert "not a profile" in scorch.error("fold", stdin='```json\n{\n"a": [\n  5\n]\n}\n```\n')


@pytest.mark.parametrize("name", ["jstack", "gdb"])
@pytest.mark.parametrize("indent", ["", r"    \1"])
def test_pasted_with_more_indentation_or_none(scorch, text, name, indent):
    pasted = re.sub(r"(?m)^([ \t]*)", indent, text(name))
    expected = scorch("fold", "--by", "line", stdin=text(name)).stacks
    assert sum(expected.values()) == TOTALS[name]
    assert scorch("fold", "--strict", "--by", "line", stdin=pasted).stacks == expected


@pytest.mark.parametrize("name", ["sample", "dtrace"])
def test_indentation_that_has_a_meaning_must_be_there(scorch, text, name):
    assert "lost its indentation" in scorch.error("fold", stdin=re.sub(r"(?m)^ +", "", text(name)))


def test_the_callees_that_a_cut_took_are_not_their_callers_own_time(scorch, text):
    cut = text("sample").split("    +   20 ???")[0]
    stacks = scorch("fold", stdin=cut).stacks
    assert stacks["main;[unknown]"] == 30 and "main" not in stacks


def test_gdb_frames_that_are_selected_or_missing(scorch):
    frames = [f"#{n}  0x0000000000401{n}00 in f{n} () at a.c:{n + 1}\n" for n in range(3)]
    session = "".join(frames) + f"(gdb) up\n{frames[1]}(gdb) frame 2\n{frames[2]}"
    assert scorch("fold", stdin=session).stacks == {"f2;f1;f0": 1}
    message = scorch.error("fold", stdin=frames[0] + frames[2])
    assert "line 2: the frame before this one is missing" in message
