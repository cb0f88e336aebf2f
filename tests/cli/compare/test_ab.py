"""What `ab` concludes about programs whose difference is known.

A planted change is large, and "no change" is asked with a small alpha, so that neither depends on
the machine's load.
"""

import json
import os
import re
import shutil

import pytest

import native
from conftest import ROOT

pytestmark = pytest.mark.recording

SURE = ("--alpha", "0.0001")
QUICK = ("--warmup", "0", "--runs")


@pytest.fixture(scope="session")
def builds(workshop):
    """Built with plain -O2: no frame pointers, and no debug information."""
    for name, flags in {"old": [], "busy": ["-DPARSE_MS=50"], "idle": ["-DWAIT_MS=400"]}.items():
        native.build(workshop / name, "planted.c", "-g0", *flags)
    native.build(workshop / "forbid", "forbid.c")
    return workshop


def test_a_planted_regression_is_named_first(user, builds):
    args = (*QUICK, 8, "--keep", "runs", "--fail-above", 20, "../old", "../busy")
    verdict = user.scorch.json("ab", *args, status=1)
    assert verdict["verdict"] == "slower" and verdict["interleaved"]
    assert verdict["runs"] == {"base": 8, "new": 8}
    assert verdict["commands"] == {"base": "../old", "new": "../busy"}
    first = verdict["changes"][0]
    assert first["name"] == "parse" and first["delta"] == pytest.approx(40e6, rel=0.5)
    assert re.fullmatch("old→busy;.*;main;parse", first["via"])
    assert verdict["resources"]["cpu"]["delta"] == pytest.approx(40e6, rel=0.25)
    assert verdict["resources"]["wall"]["base"] > 30e6
    assert verdict["resources"]["peak_memory"]["base"] > 500e3

    assert verdict["paired"] and verdict["gate"]["result"] == "fail"
    del verdict["commands"], verdict["gate"]
    assert user.scorch.json("compare", "runs/base", "--vs", "runs/new") == verdict


def test_a_planted_wait_is_named_first(user, builds):
    text = user.scorch("ab", "--wall", *QUICK, 6, "../old", "../idle").text
    assert re.match(r"new is .*slower", text)
    assert re.search(r"1\. await_reply: .*\n.* ms, sleeping: .*\n +via … > main > await_r", text)


def test_a_program_is_no_different_from_itself_under_another_name(user, builds):
    shutil.copy(builds / "old", user.folder / "copy")
    result = user.scorch("ab", "--json", *SURE, *QUICK, 10, "../old", "./copy")
    assert result.json["verdict"] == "unchanged" and result.json["changes"] == []
    assert result.json["details"]["features_tested"] > 0
    assert len(set(result.stderr.splitlines())) == len(result.stderr.splitlines())


def test_the_same_alpha_would_have_found_a_change(become, builds):
    verdict = become("ordinary").scorch.json("ab", *SURE, *QUICK, 10, "../old", "../busy")
    assert verdict["verdict"] == "slower" and verdict["changes"][0]["name"] == "parse"


@pytest.mark.parametrize("by", ["function", "module"])
def test_names_of_stripped_programs_and_of_links_line_up(become, builds, by):
    user = become("ordinary")
    long_name = "a program with a long name"
    native.run("strip", builds / "old", "-o", user.folder / long_name)
    shutil.copy(user.folder / long_name, user.folder / "release-2.0")
    os.symlink("release-2.0", user.folder / "latest")
    user.scorch("ab", *QUICK, 1, "--keep", "runs", f"'./{long_name}'", "nice ./latest")

    def stacks_of_both(*options):
        args = ("--folded", "--line-up", "--by", by, *options, "runs/base", "runs/new")
        lines = user.scorch("diff", *args).lines
        return [line for line in lines if "0" not in line.split()[-2:]]

    assert any(f"{long_name}→latest" in line for line in stacks_of_both())
    assert not stacks_of_both("--exact-names")


def test_runs_that_were_cut_short_are_owned_up_to(become):
    scorch = become("ordinary").scorch
    args = ("ab", *QUICK, 1, "--duration")
    warning = "totals can't say which command is slower"
    assert warning in scorch(*args, "500ms", *["../recorded work 100000"] * 2).stderr
    assert warning not in scorch(*args, "60s", *["../recorded work 20"] * 2).stderr


def test_runs_without_samples_are_judged_by_wall_time(become):
    scorch = become("ordinary").scorch
    text = scorch("ab", "-F", 1, *QUICK, 5, "sleep 0.6", "sleep 0.01").text
    assert re.match(r"new is [\d.]+% faster", text)
    text = " ".join(text.split())
    assert "only wall time was compared" in text
    assert "so the change is in waiting. Recording with --wall shows where." in text


def test_where_recording_is_forbidden_runs_are_still_timed(builds, scorch_binary):
    words = (builds / "forbid", scorch_binary, "ab", "--json", *QUICK, 3, "true", "sleep 0.05")
    done = native.run(*words)
    assert b"runs are only timed" in done.stderr and done.stderr.count(b"\n") == 1
    assert json.loads(done.stdout)["resources"]["wall"]["new"] > 50e6


@pytest.mark.parametrize("may_record", [True, False])
def test_the_demo_finds_its_regression(become, builds, scorch_binary, tmp_path, may_record):
    if may_record:
        become("ordinary")
    words = [ROOT / "examples/demo"] if may_record else [builds / "forbid", ROOT / "examples/demo"]
    settings = {"SCORCH": str(scorch_binary), "FOLDER": str(tmp_path), "RUNS": "6"}
    text = native.run(*words, env={**os.environ, **settings}).stdout.decode()
    assert ("stored recordings" in text) != may_record
    assert "1. lower_case: +" in text
    for picture in ("changes.svg", "flame.svg"):
        assert "lower_case" in (tmp_path / picture).read_text()
