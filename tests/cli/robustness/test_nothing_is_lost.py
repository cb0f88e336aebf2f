"""No output takes the place of something that can't be made again, and failures leave no trace."""

import os
import shutil
import subprocess

import pytest

from users import wait_until

PRINTED = ("--profiler", "{cmd} > {out}")
MACHINE = ("record", "--collect", "cpu")  # a recording that needs no privilege
STACKS = "main;work 5\nmain;rest 3\n"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def refuses(scorch, *args, status=2, **options):
    before = contents(scorch.cwd)
    said = scorch(*args, status=status, **options).stderr
    assert contents(scorch.cwd) == before
    return said


def series(scorch, value, *args, **options):
    words = ("--", "echo", "main;work", value)
    return scorch("record", "--runs", 2, *PRINTED, "-o", "runs", *args, *words, **options)


@pytest.mark.parametrize("name", ["in.folded", "./in.folded", "soft", "hard"])
def test_no_output_replaces_an_input_by_any_name(scorch, write, tmp_path, name):
    write("in.folded", STACKS)
    os.symlink("in.folded", tmp_path / "soft")
    os.link(tmp_path / "in.folded", tmp_path / "hard")
    lines = [[command, "in.folded"] for command in ("flame", "fold", "sizes", "report", "system")]
    lines += [["diff", "in.folded", "in.folded"], ["calc", "A", "A=in.f*"]]
    for words in lines:
        assert "won't write over an input" in refuses(scorch, *words, "-o", name)
    with open(tmp_path / "in.folded") as stream:
        assert "over an input" in refuses(scorch, "fold", "-o", name, stdin=stream)


@pytest.mark.parametrize("name", ["a.scorch", "a.pprof", "a.folded", "a.speedscope.json"])
def test_a_profile_gives_way_only_to_its_own_format(scorch, name):
    scorch("convert", "-o", name, stdin=STACKS)
    for words in (["flame"], ["top"], ["convert", "--to", "csv"]):
        assert "over a profile in the" in refuses(scorch, *words, "-o", name, stdin=STACKS)
    scorch("convert", "-o", name, stdin="main;other 1\n")
    assert scorch("fold", name).stacks == {"main;other": 1}


def test_a_conversion_replaces_no_recording(scorch):
    scorch(*MACHINE, "-o", "a.scorch", "true")
    series(scorch, 1)
    for name in ("a.scorch", "runs/run-01.scorch"):
        assert "over a recording" in refuses(scorch, "convert", "-o", name, stdin=STACKS)


def test_programs_and_their_files_stay(scorch, write, tmp_path):
    shutil.copy(shutil.which("true"), tmp_path / "prog")
    write("app.py", "pass\n")
    assert "over a program" in refuses(scorch, "flame", "-o", "prog", "--", "./prog")
    assert "over a program" in refuses(scorch, "top", "-o", "prog", stdin=STACKS)
    write("in.txt", "words\n")
    assert "source code" in refuses(scorch, "top", "-o", "app.py", stdin=STACKS)
    assert "source code" in refuses(scorch, *MACHINE, "-o", "app.py", "true", status=125)
    assert "command uses" in refuses(scorch, "report", "-o", "in.txt", "--", "cat", "./in.txt")
    assert "command uses" in refuses(scorch, "ab", "-o", "in.txt", "true", "cat <in.txt | cat")
    prepared = ("--prepare", "cat in.txt", "true", "true")
    assert "command uses" in refuses(scorch, "ab", "-o", "in.txt", *prepared)
    for words in (["cat", "in.txt"], ["sh", "-c", "cat in.txt; true"]):
        assert "command uses" in refuses(scorch, *MACHINE, "-o", "in.txt", *words, status=125)
    austin = f"# austin: 3.7.0\n# mode: wall\n\nP1;T0:1;{tmp_path}/app.py:main:1 900\n"
    assert "profiled code" in refuses(scorch, "annotate", "main", "-o", "app.py", stdin=austin)


def test_every_other_output_can_be_made_again(scorch, write, tmp_path):
    write("in/a.folded", STACKS)
    lines = [[command, "in"] for command in ("flame", "report", "top", "info", "sizes")]
    lines += [["top", "--json", "in"], ["info", "--json", "in"], ["calc", "norm(A)", "A=in"]]
    lines += [["compare", "in", "in", *style] for style in ([], ["--json"], ["--markdown"])]
    lines += [["convert", "--to", to, "in"] for to in ("csv", "jsonl")]
    for words in lines:
        for _ in range(2):
            scorch(*words, "-o", "out")
            assert (tmp_path / "out").read_bytes() == scorch(*words).stdout
    for command in ("flame", "flame", "report", "report"):
        assert "skipped" not in scorch(command, "in", "-o", "in/out").stderr


@pytest.mark.parametrize("name", ["all.scorch", "all.folded"])
def test_a_merged_folder_is_not_merged_with_itself(scorch, write, name):
    write("in/a.folded", STACKS)
    scorch("convert", "in", "-o", f"in/{name}")
    assert "outside the folder" in refuses(scorch, "convert", "in", "-o", f"in/{name}")


def test_a_recording_that_fails_leaves_the_backup_too(scorch, write, tmp_path):
    write("orphan", "#!/no/such/interpreter\n")
    (tmp_path / "orphan").chmod(0o755)
    for _ in range(3):
        assert "can't run" in refuses(scorch, *MACHINE, "./orphan", status=127)
        scorch(*MACHINE, "true")
    assert sorted(contents(tmp_path)) == ["orphan", "profile.scorch", "profile.scorch.old"]


def test_a_recording_that_fails_midway_gets_another_name(become):
    user = become("ordinary")
    for _ in range(2):
        user.scorch(*MACHINE, "true")
    before = contents(user.folder)
    words = ("--collect", "cpu", "--interval", "100ms", "sh", "-c", "echo; read word")
    with user.start_recorder(*words) as recorder:
        recorder.stdout.readline()
        file = user.folder / "profile.scorch"
        first_size = file.stat().st_size
        wait_until(lambda: file.stat().st_size > first_size)
        size = file.stat().st_size
        limit = ("prlimit", "--pid", str(recorder.pid), f"--fsize={size}")
        subprocess.run(limit, check=True, **user.scorch.identity)
        said = recorder.communicate("go\n", timeout=60)[1]
    assert recorder.returncode == 125 and "profile.scorch.failed" in said
    after = contents(user.folder)
    assert len(after.pop("profile.scorch.failed")) >= size and after == before


def test_a_second_recorder_with_the_same_name_refuses(become):
    user = become("ordinary")
    with user.start_recorder("--collect", "cpu", "sh", "-c", "echo; read word") as first:
        first.stdout.readline()
        said = user.scorch(*MACHINE, "touch", "ran", status=125).stderr
        first.communicate("go\n", timeout=60)
    assert "another recording is being written" in said and first.returncode == 0
    assert os.listdir(user.folder) == ["profile.scorch"] and user.info()["complete"]


def test_every_series_is_kept(scorch):
    for value in (1, 2, 3, 4):
        series(scorch, value)
    folders = ("runs/old/1", "runs/old/2", "runs/old", "runs")
    assert [scorch("fold", folder).stacks["main;work"] for folder in folders] == [2, 4, 6, 8]


def test_a_series_that_fails_moves_nothing(scorch, tmp_path):
    series(scorch, 1), series(scorch, 2)
    refuses(scorch, *MACHINE, "--runs", 2, "-o", "runs", "./absent", status=127)
    before = contents(tmp_path)
    said = series(scorch, 3, "--prepare", "mkdir once", status=1).stderr
    assert "the new ones so far are in runs/unfinished" in said
    assert before.items() < contents(tmp_path).items()
    assert scorch("fold", "runs").stacks == {"main;work": 4}
    assert scorch("fold", "runs/unfinished").stacks == {"main;work": 3}


def test_the_next_ab_clears_up_after_a_killed_one_but_not_a_living_one(become):
    user = become("ordinary")
    tmp = user.folder / "tmp"
    for folder in (tmp, tmp / "scorch-master"):
        folder.mkdir(mode=0o700)
        os.chown(folder, user.scorch.identity.get("user", -1), -1)
    env = {**os.environ, "TMPDIR": "tmp"}
    quick = ("ab", "--runs", 1, *PRINTED, "echo a 1", "echo a 2")
    slow = ("ab", "--keep", "runs", "--collect", "cpu", "touch started; sleep 600", "true")
    with user.start(user.scorch.binary, *slow, env=env):
        wait_until((user.folder / "started").exists)
        user.scorch(*quick, env=env)
        assert len(os.listdir(tmp)) == 2
        assert "other runs are being recorded" in user.scorch.error(*quick, "--keep", "runs")
    user.scorch(*quick, env=env)
    assert os.listdir(tmp) == ["scorch-master"]
