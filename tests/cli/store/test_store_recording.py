"""Recording into a store: single runs, experiments, and stretches without end."""

import os
import re
import shlex
import signal
import subprocess

import pytest

from relays import http_relay
from stores import Store
from users import wait_until

BUSY = ["sh", "-c", "while :; do :; done"]
BRIEF = ["sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done"]
LIGHT = ["--call-graph", "fp", "--no-runtimes"]


@pytest.fixture
def user(become):
    return become("ordinary")


def git(user, *words):
    env = {"PATH": os.environ["PATH"], "GIT_COMMITTER_DATE": "2020-02-03T04:05:06Z"}
    words = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *words]
    options = {"cwd": user.folder / "project", "env": env, **user.scorch.identity}
    return subprocess.check_output(words, text=True, **options).strip()


def test_the_commit_is_the_head_at_the_time_of_recording(user):
    subprocess.run(["mkdir", user.folder / "project"], **user.scorch.identity)
    git(user, "init", "-q")
    git(user, "commit", "--allow-empty", "-m", "First")
    first = git(user, "rev-parse", "HEAD")
    user.record("-o", "outside.scorch", *LIGHT, "true")
    user.scorch.cwd = user.folder / "project"
    user.record(*LIGHT, "--tag", "n=1", *BRIEF)
    git(user, "commit", "--allow-empty", "-m", "Second")
    facts = user.info("profile.scorch")["facts"]
    assert (facts["commit"], facts["commit-date"]) == (first, "2020-02-03T04:05:06Z")

    store = Store(user.scorch, "scorch.db")
    os.utime(user.scorch.cwd / "profile.scorch", (0, 0))
    assert "was there already" in store.add("profile.scorch", n=1).stderr
    store.add("profile.scorch", n=2)
    store.add("profile.scorch", commit="mine")
    store.add("../outside.scorch")
    assert store.tags("commit") == [first, first, "mine", None]
    assert store.runs("n=2")[0]["date"] == facts["date"]
    for options in [], ["--by", "line"]:
        assert user.stacks("store:n=1", *options) == user.stacks("profile.scorch", *options)


def test_commits_of_one_second_keep_their_order(user):
    subprocess.run(["mkdir", user.folder / "project"], **user.scorch.identity)
    git(user, "init", "-q")
    for subject in "abc":
        git(user, "commit", "--allow-empty", "-m", subject)
    newest_first = git(user, "rev-list", "HEAD").split()
    (user.folder / "run").write_text("main;f 1\n")
    user.scorch.cwd = user.folder / "project"
    for commit in newest_first:
        user.scorch("store", "add", "--tag", f"commit={commit}", "../run")
    (series,) = user.scorch.json("history")["series"]
    assert [point["commit"] for point in series["points"]] == newest_first[::-1]


def test_the_example_units_command_records(user, fixtures):
    """With a program of its own in place of the whole machine."""
    unit = (fixtures.parents[1] / "docs/guide/scorch-record.service").read_text()
    line = re.search(r"^ExecStart=scorch (.*)", unit, re.M)[1]
    words = shlex.split(line.replace("--all-cpus ", "").replace("%H", "web1").replace("%S", "."))
    user.scorch(*words, *LIGHT, "--", *BRIEF)
    assert (user.folder / "scorch.db").exists()
    assert "--all-cpus" in user.scorch("record", "--help").text


def test_a_private_run_is_kept_out_of_a_store_of_anothers(user):
    (user.folder / "run").write_text("main;f 1\n")
    (user.folder / "scorch.db").touch()
    (user.folder / "scorch.db").chmod(0o666)
    user.scorch("convert", "run", "-o", "secret.folded")
    (user.folder / "secret.folded").chmod(0o600)
    if user.scorch.identity:  # or else the store is this user's own
        assert "others can read" in user.scorch.error("store", "add", "secret.folded")
    user.scorch("store", "add", "run")
    assert len(Store(user.scorch, "scorch.db").runs()) == 1


@pytest.mark.slow
def test_experiments_are_stored_only_when_asked(user):
    store = Store(user.scorch, "runs.db")
    store("record", *LIGHT, "true")
    assert not (user.folder / "runs.db").exists()
    store("record", *LIGHT, "--runs", 2, "-o", "runs", "--tag", "by=record", "true")
    assert [run["tags"] for run in store.runs()] == [{"by": "record"}] * 2

    words = ["ab", "--json", "--runs", 3, *LIGHT, "--measure", "n=(\\d+)", "echo 1", "echo 2"]
    verdict = store(*words, "--tag", "by=ab").json
    assert store.tags("variant", "by=ab") == ["base"] * 3 + ["new"] * 3
    again = store("compare", "--json", "store:variant=base", "store:variant=new").json
    for key in "paired", "measures", "resources":
        assert again[key] == verdict[key]

    failure = store(*words, "--prepare", "touch ran", "--store", "profile.scorch", status=2)
    assert "not a store" in failure.stderr and not (user.folder / "ran").exists()


def count_runs(store):
    listing = store("store", "list", "--json", status=None)
    return 0 if listing.status else len(listing.json["runs"])


def test_every_stretch_of_a_command_is_a_run(user):
    """The command's child, which was started in the first stretch, does the work."""
    store = Store(user.scorch, "runs.db")
    command = ["sh", "-c", "(until [ -e stop ]; do :; done); exit 3"]
    words = ["--every", "200ms", "--store", store.where, "--tag", "host=a", *LIGHT, *command]
    with user.start_recorder(*words) as recorder:
        wait_until(lambda: count_runs(store) >= 3)
        (user.folder / "stop").touch()
        said = recorder.communicate()[1]
    runs = store.runs("host=a")
    assert recorder.returncode == 3 and f"recorded {len(runs)} runs" in said
    assert store("fold", "--label", "comm=^sh$", f"store:id={runs[2]['id']}").stacks
    assert store("info", "--json", f"store:id={runs[2]['id']}").json["duration_ns"] > 0
    assert sorted(path.name for path in user.folder.iterdir()) == ["runs.db", "stop"]


@pytest.mark.slow
def test_runs_wait_while_the_server_is_away(user, new_database):
    def handle(request, forward):
        return forward() if is_back else None

    def waiting():
        return sorted(user.folder.glob("spool/*/*.parcel"))

    is_back = False
    with user.start(*BUSY) as program, http_relay(new_database.port, handle) as port:
        words = ["--every", "200ms", "--store", new_database.at(port).where, "--spool", "spool"]
        words += [*LIGHT, "-p", program.pid]
        with user.start_recorder(*words) as recorder:
            wait_until(lambda: len(waiting()) >= 3)
            recorder.kill()
            assert "to be sent later" in recorder.communicate()[1]
        damaged, *whole = waiting()
        damaged.write_bytes(damaged.read_bytes()[:-1])
        is_back = True
        with user.start_recorder(*words) as recorder:
            wait_until(lambda: count_runs(new_database) > len(whole))
            recorder.send_signal(signal.SIGTERM)
            assert "dropped, because it is damaged" in recorder.communicate()[1]
    assert recorder.returncode == 0 and not waiting()
    stored = [run["id"] for run in new_database.runs()]
    assert stored[: len(whole)] == [path.stem.split("-")[1] for path in whole]


@pytest.mark.slow
def test_a_full_spool_drops_its_oldest_runs(user):
    with http_relay(0, lambda *_: None) as port:
        words = ["--every", "100ms", "--store", f"http://127.0.0.1:{port}/away", *LIGHT]
        words += ["--spool-size", "4K", *BUSY]
        env = {**os.environ, "XDG_STATE_HOME": str(user.folder)}
        with user.start_recorder(*words, env=env) as recorder:
            assert any("dropped the oldest" in line for line in recorder.stderr)
            recorder.terminate()
            recorder.communicate()
    sizes = [path.stat().st_size for path in user.folder.glob("scorch/*/*")]
    assert sum(sizes) <= 4096 + 3 * max(sizes)  # which others may have put at the same moment


@pytest.mark.parametrize(
    "words, status, message",
    [
        (["--every", "1s", "-o", "x", "true"], 125, "not to -o"),
        (["--every", "1s", "--runs", "2", "true"], 125, "either --every or --runs"),
        (["--every", "1s", "--store", "no/such.db", "true"], 125, "no/such.db"),
        (["--every", "1s", "./missing"], 127, "./missing"),
        (["--spool", "x", "true"], 125, "for --every"),
        (["--tag", "a=1", "-o", "-", "true"], 125, "-o must name one"),
    ],
)
def test_mistakes_are_named(scorch, words, status, message):
    assert message in scorch("record", *words, status=status).stderr
