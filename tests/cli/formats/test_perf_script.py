"""Reading `perf script` text: real recordings in every form, and text that trips other tools."""

import gzip
import random
from collections import Counter

import pytest


@pytest.fixture(scope="module")
def forms(fixtures):
    return fixtures / "perf-script"


@pytest.fixture(scope="module")
def perf_report(forms):
    """The main recording's samples by stack, as perf itself counts them."""
    lines = (forms / "default.folded").read_text().splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines)
    return {stack.replace(" ", "_"): int(count) for stack, count in pairs}


@pytest.fixture(scope="module")
def recording(forms):
    return gzip.decompress((forms / "default.txt.gz").read_bytes()).decode()


def regrouped(stacks, keep):
    sums = Counter()
    for stack, count in stacks.items():
        sums[";".join(keep(stack.split(";")))] += count
    return sums


def sample(*frames, header="app    10     1.000000:          1 cycles: "):
    return header + "\n" + "".join(f"\t            1a2b {frame}\n" for frame in frames) + "\n"


@pytest.mark.parametrize(
    "form",
    "addr default header iregs many-fields misc mmap-events no-cpu no-dso no-event no-period "
    "no-symoff no-tid no-time ns only-comm pid-tid-cpu srcline task-events tod".split(),
)
def test_every_field_set_agrees_with_perf_report(scorch, forms, perf_report, form):
    result = scorch("fold", "--metric", "samples", forms / f"{form}.txt.gz")
    assert (result.stacks, result.stderr) == (perf_report, "")


@pytest.mark.parametrize("form", ["no-comm", "only-stacks"])
def test_without_thread_names_there_is_no_root(scorch, forms, perf_report, form):
    stacks = scorch("fold", "--strict", "--metric", "samples", forms / f"{form}.txt.gz").stacks
    assert stacks == regrouped(perf_report, lambda frames: frames[1:])


def test_without_call_graphs_each_sample_is_its_leaf(scorch, forms, perf_report):
    result = scorch("fold", "--metric", "samples", forms / "hidden-call-graph.txt.gz")
    assert result.stacks == regrouped(perf_report, lambda frames: [frames[0], frames[-1]])
    assert "perf record -g" in result.stderr


def test_source_lines_follow_one_line_samples(scorch, forms):
    with_lines = scorch("fold", "--strict", "--by", "line", forms / "no-call-graph-srcline.txt.gz")
    assert all("(server.c:" in stack for stack in with_lines.stacks)
    plain = scorch("fold", forms / "no-call-graph.txt.gz").stacks
    assert (len(plain), plain["worker-2;parse_request"]) == (9, 12 * 2_004_008)
    assert regrouped(with_lines.stacks, lambda f: [f[0], f[1].split(" (")[0]]) == plain


def test_inlined_frames_are_kept_with_and_without_source_lines(scorch, forms):
    stacks = scorch("fold", forms / "dwarf.txt.gz").stacks
    assert stacks["log_writer;clone3;start_thread;run_job;write_log;work"] == 19 * 2_004_008
    assert all(stack.endswith(";work") for stack in stacks)
    assert scorch("fold", forms / "dwarf-srcline.txt.gz").stacks == stacks
    outer = scorch("fold", "--hide", "^work$", "--show-from", "run_job", forms / "dwarf.txt.gz")
    assert (
        outer.text
        == scorch("fold", "--show-from", "run_job", forms / "dwarf-no-inline.txt.gz").text
    )


def test_each_event_is_a_metric_and_fold_keeps_the_first(scorch, forms):
    file = forms / "two-events.txt.gz"
    periods, counts = Counter(), Counter()
    for line in gzip.decompress(file.read_bytes()).decode().splitlines():
        if line.endswith(":u: "):
            *_, period, event = line.split()
            periods[event[:-1]] += int(period)
            counts[event[:-1]] += 1
    first, second = periods

    metrics = {metric["name"]: metric for metric in scorch.json("info", file)["metrics"]}
    assert {name: metric["total"] for name, metric in metrics.items()} == {
        **periods,
        "samples": counts[first],
        f"{second}:samples": counts[second],
    }
    assert metrics["cpu-clock:u"]["unit"] == "nanoseconds"
    assert metrics["page-faults:u"]["unit"] == "count"

    result = scorch("fold", "--strict", file)
    assert sum(result.stacks.values()) == periods[first]
    assert f"using the event {first} and leaving out {second}" in result.stderr
    filtered = scorch("fold", f"--event-filter={second}", file)
    assert (sum(filtered.stacks.values()), filtered.stderr) == (periods[second], "")
    for name in ("cpu", "cpu-clock", "cpu-clock:u"):
        assert scorch.json("top", "--metric", name, file)["total"] == periods["cpu-clock:u"]
    assert f"{first}, {second}" in scorch.error("fold", "--event-filter=cycles", file)


THREADS = ["q", "worker 0", "till 2", "dd", "[IO 3]", "pump [001]", "a:b: c", "(sd-pam)", "#7 io"]


def perf_text(rng, fields, with_call_graphs):
    """Text as perf's format strings print it, and the stacks that it holds."""
    lines, stacks = [], Counter()
    for number in range(60):
        comm = THREADS[number % len(THREADS)]
        period = rng.choice([1, 250000, 12345678901])
        names = rng.choices(["add", "feed", "main", "f<1>::g"], k=rng.randint(1, 4))
        frames = [f"{rng.choice([0x401234, 0xFFFFFFFF81000ABC]):16x} {name}" for name in names]
        frames = [
            f"{frame} (/opt/My App (x86)/app)" if "dso" in fields else frame for frame in frames
        ]
        parts = {
            "comm": f"{comm} " if with_call_graphs else f"{comm:>16} ",
            "tid": f"{77:5}/{rng.choice([-1, 77, 123456]):<5} " if "pid" in fields else f"{77:5} ",
            "cpu": f"[{number % 4:03}] ",
            "time": f"{number * 5000:5}.{number:06}: ",
            "period": f"{period:10} ",
            "event": "cycles:u: ",
        }
        header = "".join(text for field, text in parts.items() if field in fields)
        if with_call_graphs:
            lines += [header, *(f"\t{frame}" for frame in frames), ""]
        else:
            lines.append(f"{header} {frames[0]}")
        root = [comm.replace(" ", "_")] if "comm" in fields else []
        path = names[::-1] if with_call_graphs else names[:1]
        stacks[";".join(root + path)] += period if "period" in fields else 1
    return "\n".join(lines) + "\n", stacks


@pytest.mark.parametrize("with_call_graphs", [True, False])
def test_any_choice_of_fields_with_awkward_thread_names(scorch, with_call_graphs):
    rng = random.Random(1)
    names = ["comm", "tid", "cpu", "time", "period", "event"]
    for mask in range(2 ** len(names)):
        fields = {name for bit, name in enumerate(names) if mask >> bit & 1}
        fields |= {extra for extra in ("pid", "dso") if rng.random() < 0.5}
        text, stacks = perf_text(rng, fields, with_call_graphs)
        assert scorch("fold", "--strict", stdin=text).stacks == stacks, sorted(fields)


@pytest.mark.parametrize(
    "frame, options, name",
    [
        ("f(int) const+0x1f (/bin/app)", [], "f"),
        ("f(int) const+0x1f (/bin/app)", ["--names", "full"], "f(int) const [app]"),
        ("f+0x1f (/bin/app+0x1a2b)", ["--by", "module"], "app"),
        ("f (/bin/app (deleted))", ["--by", "module"], "app"),
        ("f (/odd) place/app)", ["--by", "module"], "app"),
        ("f (/bin/app)", ["--by", "address"], "f [app] 0x1a2b"),
        ("<[u8; 4]>::f (/bin/app)", [], "<[u8: 4]>::f"),
        ("RegExp:[\"'] (/tmp/perf-1.map)", ["--jit"], "RegExp:[]_[j]"),
        ("a->b (/tmp/perf-1.map)", ["--all"], "a_[j];b_[i]"),
        ("[unknown] (/lib/libz.so.1)", [], "[libz.so.1]"),
        (" (/lib/libz.so.1)", ["--addrs"], "[libz.so.1 <1a2b>]"),
        ("[unknown] ([unknown])", ["--addrs", "--kernel"], "[unknown <1a2b>]"),
        ("f ([kernel.kallsyms])", ["--kernel"], "f_[k]"),
        ("f (/boot/vmlinux)", ["--all"], "f_[k]"),
        ("f ([vdso])", ["--kernel"], "f"),
        ("f (/bin/app)\n  a.c:7 (discriminator 2)", ["--by", "line"], "f (a.c:7)"),
        ("f (/bin/app)\n  a.c:7", ["--srcline"], "f:a.c:7"),
        ("f (/lib/libc.so.6)\n  libc.so.6[1a2b]", ["--srcline"], "f:libc.so.6"),
        ("f (/bin/app)\n  ??:0", ["--by", "line"], "f"),
        ("f+0x1\n  a.h:3 (inlined)", ["--by", "file"], "a.h"),
    ],
)
def test_frame_spelling(scorch, frame, options, name):
    assert scorch("fold", "--strict", *options, stdin=sample(frame)).stacks == {f"app;{name}": 1}


@pytest.mark.parametrize("copy", ["in.txt", "copy.scorch"])
def test_java_classes_lose_their_mark_only_in_java_threads(scorch, write, copy):
    frame = "Lshop/Cart;.add(I)V (/tmp/perf-1.map)"
    text = sample(frame) + sample(frame, header="java 11 1.000001: 1 cycles: ")
    source = write("in.txt", text)
    path = source.with_name(copy)
    if path != source:
        scorch("convert", source, "-o", path)
    assert scorch("fold", path).stacks == {"app;Lshop/Cart:.add": 1, "java;shop/Cart:.add": 1}


@pytest.mark.parametrize(
    "ids, option, root",
    [("3/4", "--pid", "app-3"), ("3/4", "--tid", "app-3/4"), ("4", "--tid", "app-?/4")],
)
def test_ids_in_the_root(scorch, ids, option, root):
    text = sample("f (/a)", header=f"app {ids} 1.000000: cycles: ")
    assert scorch("fold", option, stdin=text).stacks == {f"{root};f": 1}


def test_a_payload_is_no_frame_and_tracepoints_stay_apart(scorch):
    switch = "app 10 [000] 1.000000: sched:sched_switch: prev_comm=a 1.5: b ==> next_pid=0"
    wakeup = "app 10 [000] 1.000001: sched:sched_wakeup: (41d2a0)"
    text = sample("f (/a)", header=switch) + sample("g (/a)", header=wakeup) + sample(header=switch)
    assert scorch("fold", stdin=text).stacks == {"app": 1, "app;f": 1}


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "  \n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: ("\ufeff" + text).encode("utf-16-be"),
        lambda text: text.replace("\n\n", "\n\n\ufeff", 3).encode("utf-8-sig"),
        lambda text: text.expandtabs().encode(),
        lambda text: "\n".join(" ".join(line.split()) for line in text.split("\n")).encode(),
        lambda text: text.replace("\n\n", "\n").encode(),
        lambda text: ("\n\n" + text.replace("\n\n", "\n\n\n")).encode(),
        lambda text: text.rstrip().encode(),
    ],
)
def test_text_as_people_save_it(scorch, recording, perf_report, resave):
    result = scorch("fold", "--strict", "--metric", "samples", stdin=resave(recording))
    assert result.stacks == perf_report


def test_simpleperf_puts_tabs_between_fields(scorch):
    header = "Jit pool\t251 [007] 1155.936601:\t\t1000 task-clock:u:\n"
    frames = f"{0xB3CEA6C4:16x}\tLock::unlock() (/lib/libc.so)\n{2**64 - 9:16x}\tmain (/bin/app)\n"
    result = scorch("fold", "--strict", "--tid", stdin=f"{header}{frames}\n" * 2)
    assert result.stacks == {"Jit_pool-?/251;main;Lock::unlock": 2000}


def test_a_version_in_a_thread_name_is_no_time(scorch):
    text = sample("f (/a)") + sample("f (/a)", header="db 1.5: io    11     2.000000: 7 cycles: ")
    assert scorch("fold", stdin=text).stacks == {"app;f": 1, "db_1.5:_io;f": 7}


def test_a_decimal_comma_in_times(scorch):
    text = "".join(sample("f (/a)", header=f"app 1 {time}: cycles: ") for time in ("1,5", "2,25"))
    assert scorch.json("info", stdin=text)["duration_ns"] == 750_000_000


def test_stray_lines_are_counted_even_inside_stacks_seen_before(scorch):
    good = sample("f (/a)", "g (/a)", "main (/a)")
    damaged = good.replace("\t            1a2b main", "Failed to open /b\n\t            1a2b main")
    result = scorch("fold", stdin=good * 3000 + damaged * 3000)
    assert result.stacks == {"app;main;g;f": 6000}
    assert "skipped 3000 lines, first at line 15004" in result.stderr
    assert '"Failed to open /b"' in result.stderr


def test_frames_cut_off_from_their_header_are_skipped(scorch):
    text = sample("f (/a)", "g (/a)", "main (/a)")
    result = scorch("fold", stdin=text.split("\n", 1)[1] + text)
    assert result.stacks == {"app;main;g;f": 1}
    assert "skipped 3 lines, first at line 1" in result.stderr


def test_a_stack_cut_in_a_frame_is_left_out(scorch):
    text = sample("f (/a)", "main (/a)")
    result = scorch("info", "--json", stdin=text + text[:-8])
    assert (result.json["complete"], result.json["events"]) == (False, 1)
    assert "line 7: the text is cut short" in result.stderr


def test_lost_samples_are_reported(scorch):
    text = sample("f (/a)") + "app    10     1.000001: PERF_RECORD_LOST lost 42\n"
    assert "perf lost 42 samples" in scorch("fold", stdin=text).stderr
    scorch.error("fold", "--strict", stdin=text)


def test_a_header_without_samples_says_what_to_try(scorch):
    error = scorch.error("fold", stdin="# ========\n# hostname : box\n# ========\n#\n")
    assert "no samples" in error and "perf record" in error


def test_any_cut_gives_a_result_or_one_error(scorch, recording):
    for length in range(0, 700, 13):
        result = scorch("fold", stdin=recording[:length], status=None)
        assert result.stdout or (result.status, result.stderr.count("\n")) == (2, 1)


@pytest.mark.slow
@pytest.mark.threaded
def test_many_distinct_stacks_on_any_number_of_threads(scorch, write):
    """More distinct lines and stacks than the caches hold."""
    rng = random.Random(2)
    stacks, samples = Counter(), []
    for _ in range(90_000):
        names = [f"f{rng.randrange(limit)}" for limit in (100_000, 100_000, 30, 2)]
        thread = f"t{rng.randrange(300)}"
        header = f"{thread} 1 1.000000: cycles: "
        samples.append(sample(*(f"{name} (/a)" for name in names), header=header))
        stacks[";".join([thread, *names[::-1]])] += 2
    file = write("big.txt", "".join(samples) * 2)
    expected = "".join(f"{stack} {count}\n" for stack, count in sorted(stacks.items()))
    assert scorch("fold", "-j1", file).text == expected
    assert scorch("fold", "-j5", stdin=file.read_bytes()).text == expected


def test_a_stack_100000_deep(scorch):
    names = [f"f{depth % 7}" for depth in range(100_000)]
    text = sample(*(f"{name} (/a)" for name in names)) * 2
    assert scorch("fold", stdin=text).stacks == {";".join(["app", *names[::-1]]): 2}


def test_no_cut_within_a_line_makes_up_a_stack(scorch):
    whole = sample("f (/a)", "main (/a)")
    for length in range(1, len(whole) - 2, 3):
        if "\n" not in whole[length - 1 : length + 1]:  # nothing shows a cut between lines
            assert scorch("fold", stdin=whole + whole[:length]).stacks == {"app;main;f": 1}


@pytest.mark.parametrize(
    "atom, core, name",
    [
        ("cpu_atom/cycles/P", "cpu_core/cycles/P", "cycles:P"),
        ("cpu_atom/cycles:u/", "cpu_core/cycles:u/", "cycles:u"),
        ("armv8_cortex_a53/cycles/", "armv8_cortex_a72/cycles/", "cycles"),
    ],
)
def test_the_kinds_of_core_add_up_to_one_event(scorch, atom, core, name):
    text = sample("start (/a)", header=f"app 1 1.000000: 5 {atom}: ")
    text += sample("work (/a)", header=f"app 1 1.000001: 7 {core}: ") * 3
    for options in ([], ["--metric", "cycles"], [f"--event-filter={name}"]):
        result = scorch("fold", *options, stdin=text)
        assert (result.stacks, result.stderr) == ({"app;start": 5, "app;work": 21}, "")
    assert scorch.totals(stdin=text) == {"samples": 4, name: 26, atom: 5, core: 21}
    for option in ("--metric", "--event-filter"):
        assert scorch("fold", f"{option}={core}", stdin=text).stacks == {"app;work": 21}


def test_raw_codes_of_two_kinds_of_core_stay_apart(scorch):
    text = sample("f (/a)", header="app 1 1.000000: 5 cpu_atom/event=0x3c/: ")
    text += sample("g (/a)", header="app 1 1.000001: 7 cpu_core/event=0x3c/: ")
    assert scorch("fold", stdin=text).stacks == {"app;f": 5}


def test_off_cpu_samples_after_others_without_call_graphs(scorch):
    text = f"{'app':>16} 10 [000] 5.000000: 9 cycles:P: {0x1A2B:17x} work (/a)\n" * 400
    for time in ("6.000000", "18446744069.414584"):
        header = f"app 10 [000] {time}: 600000000 offcpu-time: "
        text += sample("wait (/a)", "main (/a)", header=header)
    options = ["--strict", "--metric", "offcpu-time"]
    assert scorch("fold", *options, stdin=text).stacks == {"app;main;wait": 1_200_000_000}
    assert scorch.json("top", *options, stdin=text)["unit"] == "nanoseconds"
    assert scorch.json("info", stdin=text)["duration_ns"] == 1_000_000_000


@pytest.mark.threaded
@pytest.mark.parametrize("threads", [1, 3])
def test_stacks_that_seldom_repeat_and_then_often_do(scorch, threads):
    """The reader gives up its cache of whole stacks, and later takes it up again."""
    rng = random.Random(1)
    names = [letter * length for letter, length in zip("abcdefg", (1, 2, 9, 62, 63, 64, 65))]
    stacks = [rng.choices(names, k=rng.randint(6, 10)) for _ in range(20_000)]
    stacks += rng.choices(stacks[:50], k=15_000)
    text = "".join(sample(*(f"{name} (/bin/app)" for name in reversed(s))) for s in stacks)
    expected = Counter(";".join(["app", *stack]) for stack in stacks)
    assert scorch("fold", "--strict", "-j", threads, stdin=text).stacks == expected

    refusal = scorch("fold", "-j", threads, stdin=text + "\tno address\n", status=2).stderr
    last_line = text.count("\n") + 1
    assert f"line {last_line}: " in refusal
