"""Runs the commands that the README and the docs show, a page at a time and in order."""

import os
import re
import shutil
import subprocess

import pytest

import native
from conftest import ROOT, Scorch
from doc_commands import calls_in, commands_in, programs_of, quoted_in
from perf_file import PerfFile
from tables import command_names

pytestmark = pytest.mark.slow

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]

# Every program that a page names must be one of the stage's, or in one of these two.
RUN = {"scorch", "perf", "cc", "make", "git", "mkdir", "node", "heaptrack", "sqlite3", "test"}
NOT_RUN = {
    *("austin", "deno", "dtrace", "julia", "py-spy", "rbspy", "samply"),  # not in Debian 12
    *("go", "{cmd}", "java", "valgrind"),  # take seconds to start
    "redis-server",  # a test starts no server on a fixed port
    "bpftrace",  # needs root, and a kernel that allows it
}

# Fewer runs, and a perf that starts sooner. Of two --runs, the later counts.
SHORTENINGS = {r"--runs \d+": "--runs 3", r"in 1 2 3 [\d ]+;": "in 1;"}
PRELUDE = """
set -e -o pipefail
sudo() { "$@"; }
scorch() {
    [[ $1 == ab && $* == *--fail-above* ]] && set -- ab --runs 3 "${@:2}"
    [[ $1 == ab ]] && set -- ab --runs 1 --warmup 0 "${@:2}"
    [[ $1 == bisect ]] && set -- bisect --runs 3 --warmup 0 "${@:2}"
    "$SCORCH" "$@"
}
perf() {
    [[ $1 == record ]] && set -- record --no-buildid-cache --no-bpf-event "${@:2}"
    command perf "$@"
}
"""

MAKEFILE = "program:\n\tcc -O2 examples/words.c -o program\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A user's repository, with short-lived programs under the names that the pages use."""
    folder = tmp_path_factory.mktemp("project")
    source = folder / "examples/words.c"
    source.parent.mkdir()
    text = (ROOT / "examples/words.c").read_text()
    source.write_text(re.sub(r"\bLINES = \d+", "LINES = 12000", text))
    for name, flags in (("old", []), ("new", ["-DCARELESS"])):
        native.run("cc", "-O2", "-g", "-Dfind_word=parse", *flags, source, "-o", folder / name)
    shutil.copy(folder / "old", folder / "app")
    native.build(folder / "recorded", "recorded.c")
    (folder / "server").write_text("#!/bin/sh\nexec ./recorded work 40 lock 40\n")
    (folder / "server").chmod(0o755)
    for name in ("app.js", "old.js", "new.js"):
        (folder / name).write_text("for (const end = Date.now() + 30; Date.now() < end; );\n")
    for name in ("app.py", "old.py", "new.py"):
        (folder / name).write_text("sum(n * n for n in range(300000))\n")
    (folder / "Makefile").write_text(MAKEFILE)
    git = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    commit = "-c commit.gpgsign=false commit --allow-empty -m"
    release = "update-ref refs/tags/v1.2 HEAD"
    for words in ("init -b main", "add .", f"{commit} Start", release, f"{commit} Next"):
        native.run(*git, *words.split())
    return folder


@pytest.fixture(scope="module")
def samples(tmp_path_factory, project, scorch_binary, fixtures):
    """What stands in for an input that a page takes for granted, by the ending of its name."""
    folder = tmp_path_factory.mktemp("samples")
    file = PerfFile()
    functions = file.map_program(project / "app")
    file.sample(functions["parse"][0] + 8, functions["main"][0] + 64)
    (folder / "perf.data").write_bytes(file.file_form())
    (folder / "new.folded").write_text("main;parse 200\n")
    runs = ROOT / "examples/words-runs"
    scorch = Scorch(scorch_binary, folder)
    if scorch.json("doctor")["programs"]["allowed"]:
        scorch("record", "--interval", "20ms", project / "app")
    else:
        shutil.copy(runs / "new/run-01.scorch", folder / "profile.scorch")
    return {
        "perf.data": folder / "perf.data",
        ".scorch": folder / "profile.scorch",
        ".perf": fixtures / "perf-script/default.txt.gz",
        "new.folded": folder / "new.folded",
        ".folded": fixtures / "perf-script/default.folded",
        ".pprof": fixtures / "pprof/cpu.pb.gz",
        **dict.fromkeys(["before/", "main/"], runs / "base"),
        **dict.fromkeys(["after/", "branch/", "profiles/"], runs / "new"),
    }


def own_make_targets():
    return set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M))


def check_without_running(scorch, call):
    if call[0] == "scorch":
        scorch(*call[1:2], "--help", *call[2:])  # which first parses all the options
    elif call[0] == "make" and "program" not in call:
        assert {word for word in call[1:] if "=" not in word} <= own_make_targets(), call


def is_only_checked(call):
    if call[0] == "make":
        return "program" not in call  # the rest are scorch's own, which .ci/run is made of
    if call[:2] in (["scorch", "record"], ["perf", "record"]):
        # A test records only what it has started.
        has_command = "--" in call or any(word.startswith("./") for word in call)
        if not has_command or {"-a", "-p"} & set(call):
            return True
    recorded = [word.partition(" ")[0] for word in call[1:]] if call[0] == "scorch" else []
    return "java" in recorded or any(program in NOT_RUN for program in programs_of(call))


def lacks(scorch, command):
    """What this machine lacks for the command, or None."""
    calls = calls_in(command)
    programs = {program for call in calls for program in programs_of(call)} & RUN - {"scorch"}
    if missing := [program for program in programs if not shutil.which(program)]:
        return missing[0]
    if "perf" in programs and native.why_perf_fails():
        return "a perf that can record"
    if re.match(r"sudo\b", command) and os.geteuid():
        return "root"
    records = any(call[:2] == ["scorch", "record"] or "--" in call for call in calls)
    if records and not scorch.json("doctor")["programs"]["allowed"]:
        return "permission to record"
    return None


def supply_inputs(call, folder, samples):
    """Links a sample to each input that isn't there, and returns the links."""
    words = ["perf.data"] if call[:2] == ["perf", "script"] else []
    if call[0] == "scorch":
        words = [word for before, word in zip(call, call[1:]) if before not in ("-o", "--keep")]
    links = []
    for name in (word.rpartition("=")[2] for word in words):
        sample = next((path for ending, path in samples.items() if name.endswith(ending)), None)
        if sample and not (folder / name).exists():
            links.append(folder / name)
            links[-1].symlink_to(sample)
    return links


def run(scorch, command, samples):
    links = [
        link for call in calls_in(command) for link in supply_inputs(call, scorch.cwd, samples)
    ]
    for long, short in SHORTENINGS.items():
        command = re.sub(long, short, command)
    done = subprocess.run(
        ["bash", "-c", PRELUDE + command],
        cwd=scorch.cwd,
        env={**os.environ, "SCORCH": str(scorch.binary), "MAKEFLAGS": ""},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=120,
    )
    statuses = (0, 1) if "--fail-above" in command else (0,)
    assert done.returncode in statuses, f"{command}\n{done.stderr.decode(errors='replace')}"
    for link in links:
        link.unlink()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_commands_of(page, scorch_binary, project, samples, tmp_path):
    native.run("git", "clone", project, tmp_path / "project")
    scorch = Scorch(scorch_binary, tmp_path / "project")
    if "make program" not in page.read_text():
        shutil.copy(project / "old", scorch.cwd / "program")
    for command in quoted_in(page.read_text()):
        check_without_running(scorch, calls_in(command)[0])

    wanted, is_stopped = set(), False
    for command in commands_in(page.read_text()):
        calls = calls_in(command)
        for call in calls:
            check_without_running(scorch, call)
            for program in programs_of(call):
                is_known = program in RUN or program in NOT_RUN or (scorch.cwd / program).is_file()
                assert is_known, f"add {program} to RUN, or with a reason to NOT_RUN"
        if not any(map(is_only_checked, calls)):
            if lacking := lacks(scorch, command):
                wanted.add(lacking)
                is_stopped |= "record" in command  # what follows may read the recording
            elif not is_stopped:
                run(scorch, command, samples)
    if wanted:
        pytest.skip(f"NOT TESTED: part of {page.name} was only parsed, for want of {wanted}")


def test_the_examples_in_help_parse(scorch):
    for words in [[], *([name] for name in command_names(scorch))]:
        examples = scorch(*words, "--help").text.split("Examples:\n")[1].split("\n\n")[0]
        for call in calls_in(examples):
            if call[0] == "scorch":
                check_without_running(scorch, call)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """The path and anchor of each link and picture within the project."""
    return re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]*)#?([^)"]*)', page.read_text())


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert set(others) <= {ROOT / path for path, _ in links_of(readme)}


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in links_of(page):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors_of(target), (page.name, path, anchor)


def test_the_files_that_pages_name_exist():
    for page in PAGES:
        paths = re.findall(
            r"`((?:src|web|tests|tools|bench|examples)/[a-z_/.-]*)`", page.read_text()
        )
        assert [path for path in paths if not (ROOT / path).exists()] == [], page.name
