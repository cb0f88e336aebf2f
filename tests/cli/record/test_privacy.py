"""What recordings, and the files made from them, give away. Every secret here is made up."""

import json
import os
import re

import pytest

import native
import report_data
from perf_file import PerfFile
from source_lines import SOURCE, perf_text


def mode_of(path):
    return path.stat().st_mode & 0o777


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def test_a_recording_masks_secrets_and_published_files_show_less(scorch, tmp_path):
    program = native.build(tmp_path / "known", "known.c")
    words = ["env", "DB_PASSWORD=two FAKE words", "WORD=plainFAKE", program]
    scorch("record", "--collect", "stacks", "-o", "r.scorch", "--", *words)
    command = scorch.json("info", "r.scorch")["facts"]["command"]
    assert command == f"env DB_PASSWORD=*** WORD=plainFAKE {program}"
    published = f"env DB_PASSWORD=*** WORD=*** {program}"
    page = report_data.read(scorch("report", "r.scorch").stdout)
    assert page["title"] == published and "FAKE" not in json.dumps(page)
    for name in ("r.speedscope.json", "r.firefox.json"):
        scorch("convert", "r.scorch", "-o", name)
        assert published in (tmp_path / name).read_text()


def test_a_report_shows_less_of_each_process_s_command_line(scorch):
    loop = "i=0; while [ $i -lt 60000 ]; do i=$((i + 1)); done"
    words = ["sh", "-c", loop, "sh", "plainFAKE", "in.txt"]
    scorch("record", "--collect", "stacks", "-o", "r.scorch", "--", *words)
    assert "plainFAKE" in scorch("fold", "--root", "cmdline", "r.scorch").text
    page = report_data.read(scorch("report", "r.scorch").stdout)
    del page["title"]
    assert "*** in.txt" in json.dumps(page) and "FAKE" not in json.dumps(page)


def test_another_profilers_command_is_masked(scorch):
    text = "cmd: app --token FAKE in.txt\nevents: Ir\nfn=main\n1 5\n"
    assert scorch.json("info", stdin=text)["facts"]["command"] == "app --token *** in.txt"


def test_a_command_in_a_frame_of_py_spy_is_masked(scorch):
    text = 'process 7:"python app.py --token FAKE";main (app.py:3) 2\n'
    (stack,) = scorch("fold", stdin=text).stacks
    assert stack.startswith('process 7:"python app.py --token ***";main')


def test_ab_keeps_secrets_out_of_verdicts_runs_and_errors(scorch):
    commands = [f"true -x sharedFAKE --token {side}FAKE --sort={side}" for side in ("one", "two")]
    text = scorch("ab", "--runs", 3, "--markdown", "--keep", "runs", *commands).text
    assert "--sort=one" in text and "--sort=two" in text and "FAKE" not in text
    facts = json.dumps(scorch.json("info", "runs/base/run-01.scorch", status=None)["facts"])
    assert "one/two" in facts and "oneFAKE" not in facts
    said = scorch("ab", "false --token FAKE", "true", status=None).stderr
    assert "false --token ***" in said and "FAKE" not in said


def test_a_recording_has_kernel_names_but_no_kernel_addresses(become):
    root = become("root")
    root.need("kernel_names")
    root.record("--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=3000")
    assert any("read_zero" in stack or "vfs_read" in stack for stack in root.stacks())
    assert not re.search("0xffff[0-9a-f]{12}", root.scorch("fold", "--by", "address").text)


def test_a_conversion_with_kernel_addresses_is_private(scorch, tmp_path):
    recording = PerfFile()
    recording.map_kernel(0xFFFFFFFF81000000, 0x1000)
    recording.sample(kernel=[0xFFFFFFFF81000010])
    scorch("convert", "-o", "k.scorch", stdin=recording.file_form())
    assert mode_of(tmp_path / "k.scorch") == 0o600


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_outputs_are_as_private_as_their_inputs(scorch, write, tmp_path, mode):
    write("open.folded", "a;b 1\n")
    write("in.folded", "a;c 1\n").chmod(mode)
    for command, name in [("flame", "a.svg"), ("report", "a.html"), ("convert", "a.scorch")]:
        scorch(command, "open.folded", "in.folded", "-o", name)
        assert mode_of(tmp_path / name) == mode
    scorch("diff", "open.folded", "--vs", "in.folded", "-o", "d.svg")
    assert mode_of(tmp_path / "d.svg") == mode


def test_a_recording_that_replaces_a_private_one_is_private(scorch, tmp_path):
    scorch("record", "-o", "r.scorch", "--", "true")
    assert mode_of(tmp_path / "r.scorch") == 0o644
    (tmp_path / "r.scorch").chmod(0o600)
    scorch("record", "-o", "r.scorch", "--", "true")
    assert mode_of(tmp_path / "r.scorch") == 0o600


def test_so_is_a_series(scorch, tmp_path):
    scorch("record", "--runs", 1, "-o", "runs", "--", "true")
    (tmp_path / "runs/run-01.scorch").chmod(0o600)
    scorch("record", "--runs", 2, "-o", "runs", "--", "true")
    assert [mode_of(path) for path in (tmp_path / "runs").glob("*.scorch")] == [0o600] * 2


def test_a_report_embeds_only_what_is_plainly_the_programs(scorch, write, tmp_path_factory):
    def embeds(path, *options, function="walk"):
        text = perf_text((1, (function, 9)), path=path)
        result = scorch("report", *options, stdin=text)
        has_source = bool(report_data.read(result.stdout)["profiles"][0]["sources"])
        assert has_source == (f"holds source code from {path};" in result.stderr)
        return has_source

    inside = write("app.c", SOURCE)
    assert embeds(inside) and not embeds(inside, function="unrelated")
    outside = tmp_path_factory.mktemp("elsewhere") / "app.c"
    outside.write_text(SOURCE)
    assert not embeds(outside)
    assert embeds(outside, "--source-map", f"{outside.parent}={outside.parent}")
    for name, target in [("out.c", outside), ("key.c", write("id_key", SOURCE))]:
        (inside.parent / name).symlink_to(target)
        assert not embeds(inside.parent / name)
    inside.chmod(0o600)
    assert not embeds(inside)


def test_annotate_shows_no_file_that_a_profile_merely_names(scorch, write):
    text = perf_text((1, ("<module>", 1)), path=write("id_key", "FAKE\n"))
    result = scorch("annotate", "module", stdin=text)
    assert "FAKE" not in result.text and "none of the profile's functions" in result.stderr
