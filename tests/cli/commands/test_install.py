"""`make install`, and its manual pages and completions in the real programs."""

import os
import pty
import re
import select
import subprocess

import pytest

import native
from conftest import ROOT, Scorch
from tables import command_names, long_options

pytestmark = pytest.mark.slow


def make(target, stage):
    native.run("make", "-C", ROOT, "--old-file=all", target, f"DESTDIR={stage}", "PREFIX=/opt/a b")
    return stage / "opt/a b"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return make("install", tmp_path_factory.mktemp("stage"))


@pytest.fixture(scope="module")
def options(prefix):
    scorch = Scorch(prefix / "bin/scorch", prefix)
    return {name: long_options(scorch, name) for name in command_names(scorch)}


def test_uninstall_removes_all_that_was_installed_and_no_more(tmp_path):
    prefix = make("install", tmp_path)
    assert Scorch(prefix / "bin/scorch", tmp_path)("fold", stdin="a 1\na 2\n").stacks == {"a": 3}
    assert (prefix / "share/doc/scorch/docs/guide/flame-graphs.md").exists()
    others = {prefix / "bin/other", prefix / "share/man/man1/scorched.1"}
    for path in others:
        path.touch()
    make("uninstall", tmp_path)
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == others


def test_a_prefix_may_start_with_a_tilde(tmp_path):
    env = {**os.environ, "HOME": str(tmp_path)}
    native.run("make", "-C", ROOT, "--old-file=all", "install", "PREFIX=~/.local", env=env)
    assert (tmp_path / ".local/bin/scorch").exists()


def manual(prefix, name):
    page = prefix / f"share/man/man1/{name}.1"
    return re.sub(".\b", "", native.run("mandoc", "-Tascii", "-Wwarning", page).stdout.decode())


def test_each_command_has_a_page_with_all_its_options(prefix, options):
    overview = manual(prefix, "scorch")
    assert "perf-script" in overview
    for name, spellings in options.items():
        assert f"scorch-{name}(1)" in overview
        assert set(spellings) <= set(re.findall(r"--[\w-]+", manual(prefix, f"scorch-{name}")))
    assert "scorch top --callers '^malloc$' perf.txt" in manual(prefix, "scorch-top")
    assert "add FILE... | list [QUERY] | remove QUERY | init" in manual(prefix, "scorch-store")


# Each starts a shell in which Tab lists every completion, or takes the only one.
SHELLS = {
    "bash": (
        ["bash", "--norc", "-i"],
        'source "$P/share/bash-completion/completions/scorch";'
        "bind 'set show-all-if-ambiguous on' 'set page-completions off';"
        "bind 'set completion-query-items 0'",
    ),
    "zsh": (
        ["zsh", "-f", "-i"],
        'fpath=("$P/share/zsh/site-functions" $fpath); autoload compinit; compinit -u -D;'
        "LISTMAX=999; setopt no_list_ambiguous",
    ),
}


def typed(shell, prefix, folder, lines):
    """What the terminal shows after each line and a Tab."""
    words, setup = SHELLS[shell]
    ours, theirs = pty.openpty()
    env = {"PATH": os.environ["PATH"], "P": str(prefix), "TERM": "xterm", "HOME": str(folder)}
    env |= {"LINES": "999", "COLUMNS": "200"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)

    def show(keys):
        os.write(ours, f"{keys}\x15echo do''ne\n".encode())
        shown = b""
        while b"ready>" not in shown.partition(b"done\r\n")[2]:  # only then is Tab a key
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 1 << 16)
        return shown.decode()

    with subprocess.Popen(words, **streams, cwd=folder, env=env, start_new_session=True) as process:
        os.close(theirs)
        try:
            show(f"PS1='ready>'; {setup}\n")
            screens = [show(f"{line}\t") for line in lines]
        finally:
            process.kill()
            os.close(ours)
    return [re.sub(r"\x1b\[[\d;?]*\w|[\a\b]", "", screen) for screen in screens]


def asked_of_fish(prefix, folder, lines):
    script = "source $argv[1]; for line in $argv[2..]; complete -C $line; echo ====; end"
    path = prefix / "share/fish/vendor_completions.d/scorch.fish"
    done = native.run("fish", "-N", "-c", script, path, *lines, cwd=folder, env={"HOME": folder})
    assert not done.stderr
    return done.stdout.decode().split("====\n")


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion(shell, prefix, options, tmp_path):
    native.need(shell)
    (tmp_path / "sample.folded").touch()
    (tmp_path / "sample-folder").mkdir()
    # A line, what must be offered, and what must not.
    cases = [
        ("scorch ", list(options), ["sample.folded"]),
        ("scorch help ann", ["annotate"], []),
        ("scorch fold --by ", ["function", "line", "module"], ["sample.folded"]),
        ("scorch fold --by=mod", ["module"], []),
        ("scorch fold --format p", ["perf-script", "pprof"], []),
        ("scorch convert --to ", ["pprof", "csv"], ["perf-script"]),
        ("scorch record --skip s", ["stacks", "slab"], ["speedscope"]),
        ("scorch fold sample.f", ["sample.folded"], []),
        ("scorch fold -o sample.f", ["sample.folded"], []),
        ("scorch fold --symfs sam", ["sample-folder"], ["sample.folded"]),
        ("scorch fold --focus sam", [], ["sample.folded", "sample-folder"]),
        ("scorch store ", ["add", "list", "remove", "init"], ["sample.folded"]),
        ("scorch store add sample.f", ["sample.folded"], []),
        ("scorch history --store sample.f", ["sample.folded"], []),
        ("scorch bisect --copy sample.f", ["sample.folded"], []),
        ("scorch compare a --v", ["--vs"], []),
        ("scorch record -- true --fre", [], ["--freq"]),
        *([("scorch record -g -- sha256s", ["sha256sum"], [])] if shell != "bash" else []),
        *((f"scorch {name} --", spellings, []) for name, spellings in options.items()),
    ]
    lines = [line for line, _, _ in cases]
    screens = (
        asked_of_fish(prefix, tmp_path, lines)
        if shell == "fish"
        else typed(shell, prefix, tmp_path, lines)
    )
    for (line, wanted, unwanted), screen in zip(cases, screens):
        offered = set(re.findall(r"[\w.-]+", screen))
        assert set(wanted) <= offered and not offered & set(unwanted), (line, screen)
