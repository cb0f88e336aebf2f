"""`ab --rev`: what a checkout holds, and that the user's repository stays as it was."""

import hashlib
import os
import shutil
import signal
import subprocess

import pytest

import report_data
from repositories import BUILD, Repository, app
from users import end_session, wait_until

pytestmark = pytest.mark.recording

# The commands here print a number that shows which files they met.
COUNT = ("--runs", 1, "--warmup", 0, "--measure", r"n=(\d+)")


def counts(scorch, *args, **options):
    measure = scorch.json("ab", *COUNT, *args, **options)["measures"][0]
    return measure["base"], measure["new"]


def test_a_revision_is_compared_with_the_working_tree(scorch, repo, tmp_path):
    repo.commit("Start", {"app.c": app(), ".gitignore": "app\n"})
    repo.write({"app.c": app(40)})
    before = repo.state()
    build = f"echo >> {tmp_path}/builds; {BUILD}"
    options = ("--runs", 5, "--keep", "../runs", "-o", "../report.html", "--names", "full")
    verdict = scorch.json("ab", "--rev", "main", "--build", build, *options, "./app")
    assert verdict["verdict"] == "slower" and verdict["changes"][0]["name"].startswith("parse")
    assert verdict["moved"] == []
    assert verdict["commands"]["new"] == "./app # the working tree"
    assert (tmp_path / "builds").read_text() == "\n\n"
    after = repo.state()
    assert after.pop(repo.folder / "app") and after == before
    assert not list((tmp_path / "tmp").iterdir())
    report = str(report_data.read((tmp_path / "report.html").read_bytes()))
    assert "spin(2)" in report and "spin(40)" in report
    assert str(tmp_path / "tmp") not in report


@pytest.mark.slow
def test_where_a_script_lies_is_no_change(scorch, repo, tmp_path):
    script = "def work():\n    return sum(n * n for n in range(400000))\n\nwork()\n"
    repo.commit("Start", {"app.py": script})
    scorch("ab", "--rev", "main", "--runs", 1, "--keep", "../runs", "/usr/bin/python3 -S app.py")
    rows = scorch("diff", "--folded", "--by", "file", "../runs/base", "../runs/new").lines
    rows = [row for row in rows if "app.py" in row]
    assert rows and not any(str(tmp_path / "tmp") in row for row in rows)
    assert any("0" not in row.split()[-2:] for row in rows)


@pytest.mark.slow
def test_the_working_trees_program_cannot_pass_for_a_revision(scorch, repo):
    repo.commit("Start", {"app.c": app(20)})
    repo.write({"app.c": app(40)})
    error = scorch.error("ab", "--rev", "main", "--build", BUILD, repo.folder / "app")
    assert f"main: '{repo.folder}/app' ran the working tree's {repo.folder}/app" in error
    error = scorch.error("ab", "--rev", "main", "./app")
    assert "main: can't run './app'" in error and "--build builds it" in error


@pytest.mark.slow
def test_builds_that_share_their_product_are_refused(scorch, repo, tmp_path):
    repo.commit("Start", {"app.c": app(20)})
    shared = tmp_path / "shared"
    error = scorch.error("ab", "--rev", "main", "--build", f"{BUILD} && mv app {shared}", shared)
    assert f"ran {shared}, which another revision's build has overwritten" in error


@pytest.mark.slow
def test_a_sweep_runs_in_each_revision(scorch, repo):
    repo.commit("Start", {"n": "1"})
    repo.write({"n": "2", "a": "3", "b": "4"})
    sweep = ("--rev", "main", "-L", "file", "a,b")
    verdicts = scorch.json("ab", *COUNT, *sweep, "cat n {file}")["comparisons"]
    assert [verdict["measures"][0]["new"] for verdict in verdicts] == [23, 14, 24]
    assert verdicts[1]["commands"]["new"].startswith("cat n b # main (")
    assert "built once" in scorch.error("ab", *sweep, "--build", "make {file}", "cat {file}")


def test_a_subfolder_and_the_inputs_that_the_command_names(scorch, repo, write):
    repo.commit("Start", {"sub/a": "1\n", "data/x": "1\n", ".gitignore": "*.big\n"})
    repo.write({"sub/a": "1\n2\n", "sub/in.big": "1\n" * 10, "data/y": "1\n" * 100})
    write("beside/z", "1\n" * 1000)
    scorch.cwd /= "sub"
    command = "cat a in.big ../data/* ../../beside/z | wc -l"
    assert counts(scorch, "--rev", "HEAD", command) == (1112, 1113)


@pytest.mark.slow
def test_each_revision_gets_its_own_build_folder_beside_the_repository(scorch, repo, tmp_path):
    repo.commit("Start", {"n": "1"})
    repo.write({"n": "2"})
    build = "mkdir -p ../out && cp n ../out"
    assert counts(scorch, "--rev", "HEAD", "--build", build, "cat ../out/n") == (1, 2)
    assert (tmp_path / "out/n").read_text() == "2"


@pytest.mark.slow
def test_a_command_writes_to_its_own_copy(scorch, repo):
    repo.commit("Start", {"a": ""})
    repo.commit("Go on")
    repo.write({"log": "1\n"})
    before = repo.state()
    assert counts(scorch, "--rev", "HEAD~", "--rev", "HEAD", "echo >> log; wc -l < log") == (2, 2)
    assert repo.state() == before


@pytest.mark.slow
def test_generated_code_is_copied_only_on_request(scorch, repo):
    repo.commit("Start", {"n": "1", ".gitignore": "out\n"})
    repo.write({"out/run": "#!/bin/sh\ncat n\n", "n": "2"})
    assert "--copy brings one" in scorch.error("ab", "--rev", "HEAD", "out/run")
    assert counts(scorch, "--rev", "HEAD", "--copy", "out", "out/run") == (1, 2)
    assert counts(scorch, "--rev", "HEAD", "--copy", "n", "cat n") == (2, 2)
    assert "within the working tree" in scorch.error("ab", "--rev", "HEAD", "--copy", "..", "true")


@pytest.mark.slow
def test_no_hook_or_filter_runs_and_large_files_are_local(scorch, repo, write, tmp_path):
    digest = hashlib.sha256(b"77").hexdigest()
    pointer = f"version 1\noid sha256:{digest}\nsize 2\n"
    repo.commit("Start", {"big": pointer, ".gitattributes": "big filter=lfs\n"})
    repo.write({"big": "78", f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}": "77"})
    trap = tmp_path / "hooks/post-index-change"
    write(trap, f"#!/bin/sh\ntouch {tmp_path}/ran\n").chmod(0o755)
    settings = f"[core]\nhooksPath={trap.parent}\nfsmonitor={trap}\n"
    settings += f'[filter "lfs"]\nsmudge={trap}\nclean={trap}\n'
    env = {"GIT_CONFIG_GLOBAL": str(write("settings", settings))}
    assert counts(scorch, "--rev", "HEAD", "cat big", env=env) == (77, 78)
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_called_from_a_hook_in_a_linked_worktree(scorch, repo, tmp_path):
    repo.commit("Start", {"sub/n": "1"})
    repo.git("tag", "-a", "-m", "A release", "v30")
    repo.commit("Go on", {"sub/n": "2"})
    repo.git("worktree", "add", "--detach", tmp_path / "linked")
    scorch.cwd, git_dir = tmp_path / "linked/sub", repo.folder / ".git/worktrees/linked"
    env = {"GIT_DIR": str(git_dir), "GIT_INDEX_FILE": str(git_dir / "index")}
    before = repo.state()
    build = "git describe --abbrev=0 | cat - n | tr -d '\\n' > out && git add out"
    revisions = ("--rev", "v30", "--rev", ":/Go on")
    assert counts(scorch, *revisions, "--build", build, "cat out", env=env) == (301, 302)
    assert repo.state() == before


@pytest.mark.slow
def test_submodules_come_from_local_objects(scorch, repo, tmp_path):
    inner, library = Repository(tmp_path / "inner"), Repository(tmp_path / "library")
    inner.commit("Start", {"n": "5"})
    library.git("submodule", "add", inner.folder, "inner")
    first = library.commit("Start", {"n": "1"})
    library.commit("Go on", {"n": "2"})
    repo.git("submodule", "add", "--name", "a name", library.folder, "lib")
    repo.git("submodule", "update", "--init", "--recursive")
    repo.git("-C", "lib", "checkout", first)
    repo.commit("Start")
    repo.git("-C", "lib", "checkout", "main")
    repo.commit("Go on")
    shutil.rmtree(library.folder)
    shutil.rmtree(inner.folder)
    before = repo.state()
    assert counts(scorch, "--rev", "HEAD~", "cat lib/n lib/inner/n") == (15, 25)
    assert repo.state() == before
    repo.git("rm", "lib")
    repo.commit("Do without")
    assert counts(scorch, "--rev", "HEAD~2", "--rev", "HEAD~", "cat lib/n") == (1, 2)


@pytest.mark.slow
def test_a_partial_clone_fetches_nothing(scorch, repo, tmp_path):
    repo.commit("Start", {"n": "1"})
    repo.commit("Go on", {"n": "2"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", f"file://{repo.folder}", tmp_path / "partial")
    scorch.cwd = repo.folder = tmp_path / "partial"
    before = repo.state()
    assert "the objects on this machine" in scorch.error("ab", "--rev", "HEAD~", "true")
    assert "unknown revision" in scorch.error("ab", "--rev", "1" * 40, "true")
    assert repo.state() == before


def test_looking_up_a_tagged_commit_fetches_nothing(scorch, repo, write, tmp_path):
    repo.commit("Start")
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", f"file://{repo.folder}", tmp_path / "partial")
    later = repo.commit("Not in the clone")
    scorch.cwd = repo.folder = tmp_path / "partial"
    before = repo.state()
    store = ("--store", tmp_path / "runs.db")
    result = scorch("store", "add", *store, "--tag", f"commit={later}", write("run", "a 1\n"))
    assert "added 1 run" in result.stderr
    assert repo.state() == before


@pytest.mark.slow
def test_stored_runs_have_their_own_commits(scorch, repo):
    commits = [repo.commit("Step", {"app.c": app(20 + step)}) for step in range(3)]
    revisions = ("--rev", commits[0], "--rev", commits[1], "--build", BUILD)
    scorch("ab", *revisions, "--runs", 1, "--store", "../runs.db", "./app")
    runs = scorch("store", "list", "--json", "--store", "../runs.db").json["runs"]
    assert sorted(run["tags"]["commit"] for run in runs) == sorted(commits[:2])


def test_names_stay_text(scorch, repo):
    repo.commit("Start", {"n": "1"})
    name = "a'\"$(touch${IFS}x)`b`;"
    repo.git("branch", name)
    repo.git("update-ref", "refs/heads/-n", "HEAD")
    verdict = scorch.json("ab", *COUNT, "--rev", name, "--rev=-n", "cat n")
    assert verdict["commands"]["new"].startswith("cat n # -n (")
    for unknown in ("--output=x", "main..main", "^main", "main:n", ""):
        assert f"unknown revision '{unknown}'" in scorch.error("ab", f"--rev={unknown}", "true")
    assert "\x1b" not in scorch.error("ab", "--rev", "\x1b[2J", "true")
    assert not (repo.folder / "x").exists()


def test_mistakes_are_named(scorch, repo, tmp_path):
    repo.commit("Start", {"n": "1"})
    error = scorch.error("ab", "--rev", "main", "--build", "echo Oh; test -d .git/hooks", "true")
    assert "main: the build" in error and "Oh" in error
    assert "--rev needs one command" in scorch.error("ab", "--rev", "main", "cat", "n")
    assert "--build is for the checkouts" in scorch.error("ab", "--build", "make", "true", "true")
    scorch.cwd = tmp_path / "tmp"
    env = {"GIT_CEILING_DIRECTORIES": str(tmp_path)}
    assert "need a git repository" in scorch.error("ab", "--rev", "main", "true", env=env)


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_build_leaves_nothing(scorch, repo, tmp_path, how):
    repo.commit("Start", {"n": "1"})
    before, pid = repo.state(), tmp_path / "pid"
    build = f"echo $$ > {pid}.new; mv {pid}.new {pid}; exec sleep 100"
    words = [scorch.binary, "ab", "--rev", "main", "--rev", "main", "--build", build, "true"]
    with subprocess.Popen(words, cwd=repo.folder, start_new_session=True) as process:
        try:
            wait_until(lambda: pid.exists() or process.poll() is not None)
            process.send_signal(how)
            assert process.wait() == (2 if how == signal.SIGINT else -how)
            wait_until(lambda: not os.path.exists(f"/proc/{pid.read_text().strip()}"))
        finally:
            end_session(process)
    assert repo.state() == before
    assert any((tmp_path / "tmp").iterdir()) == (how == signal.SIGKILL)
    assert counts(scorch, "--rev", "main", "cat n") == (1, 1)
    assert not any((tmp_path / "tmp").iterdir())


@pytest.mark.slow
def test_a_signal_between_two_children_is_held_back(scorch, repo, write, tmp_path):
    """A commit's date is read with no build or run under way, and this git signals just then."""
    repo.commit("Start", {"n": "1"})
    stop = 'case "$*" in *%ct*) kill -INT $PPID;; esac'
    write("bin/git", f'#!/bin/sh\n{stop}\nexec {shutil.which("git")} "$@"\n').chmod(0o755)
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    assert "interrupted" in scorch.error("ab", "--rev", "main", "cat n", env=env)
    assert not any((tmp_path / "tmp").iterdir())
