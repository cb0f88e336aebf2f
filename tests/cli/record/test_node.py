"""Node's programs, recorded as they are typed."""

import json
import os
import shutil
from pathlib import Path

import pytest

import native
from native import frames_of, share
from users import SMALL_SAMPLES

pytestmark = pytest.mark.recording

SHOW = "console.log(JSON.stringify([process.pid, process.env.NODE_OPTIONS ?? null]))"

SEARCH = """
const numbers = Array.from({length: 20000}, (_, i) => i), set = new Set(numbers);
function countKnown() {
  let count = 0;
  for (let i = 0; i < 16000; i++) count += %s(-i);
  return count;
}
countKnown();
"""


@pytest.fixture
def user(become):
    if not shutil.which("node"):
        pytest.skip("NOT TESTED: Node is not installed")
    user = become("ordinary")
    shutil.copy(native.PROGRAMS / "shop.cjs", user.folder / "shop.js")
    return user


def show(user, *words, **env):
    """The map of a Node that was started so, and the NODE_OPTIONS that it saw."""
    result = user.record("--", *words, "-e", SHOW, env=env)
    pid, options = json.loads(result.stdout)
    return Path(f"/tmp/perf-{pid}.map"), options


def stand_in(user, major, minor, folder="bin"):
    """It has V8's version where Node does, and exits with 3 if it is given options."""
    source = user.folder / "node.c"
    source.write_text(
        "#include <stdlib.h>\n"
        f"int _ZN2v88internal7Version6major_E = {major};\n"
        f"int _ZN2v88internal7Version6minor_E = {minor};\n"
        'int main(void) { return getenv("NODE_OPTIONS") ? 3 : 0; }\n'
    )
    (user.folder / folder).mkdir(parents=True)
    return native.build(user.folder / folder / "node", str(source))


def launcher(user, path, target):
    """A compiled program that goes to a folder which it can't write to, and starts another."""
    source = user.folder / "launcher.c"
    source.write_text(
        "#include <unistd.h>\n"
        f'int main(int n, char **words) {{ return chdir("/") || execv("{target}", words); }}\n'
    )
    (user.folder / path).parent.mkdir(parents=True, exist_ok=True)
    return native.build(user.folder / path, str(source))


@pytest.mark.slow
def test_a_wait_is_under_its_function(user):
    nap = "function nap() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300) }"
    user.record("--wall", "node", "-e", nap + "function shift() { nap() } shift()")
    assert sum(user.stacks("--metric", "off-cpu", "--focus", "^shift$").values()) > 0.29e9


def test_functions_have_their_true_shares_and_places(user):
    truth = json.loads(user.record_without_loss(*SMALL_SAMPLES, "node", "shop.js", 300).stdout)
    stacks = user.stacks("--focus", "^checkOut$")
    assert share(stacks, ";checkOut;price;") == pytest.approx(
        truth["price"] / sum(truth.values()), abs=0.1
    )
    assert (
        share(
            stacks, r";__libc_start_main;.*;Module\._compile;\(anonymous\) \(shop\.js\);checkOut;"
        )
        > 0.97
    )
    machinery = ";node::Start;|;Builtins_JSEntryTrampoline;"
    assert share(stacks, machinery) < 0.03
    assert share(user.stacks("--focus", "^checkOut$", "--show-machinery"), machinery) > 0.9
    assert f"price ({user.folder}/shop.js:11)" in frames_of(user.stacks("--by", "line"))
    assert b"function price(until)" in user.scorch("annotate", "price").stdout


@pytest.mark.slow
def test_a_worker_that_npm_started_in_another_folder(user):
    folder = user.folder / "app"
    folder.mkdir()
    folder.chmod(0o777)
    shutil.move(user.folder / "shop.js", folder)
    (folder / "package.json").write_text('{"scripts": {"start": "node shop.js 150 worker"}}')
    env = {"HOME": str(user.folder), "npm_config_update_notifier": "false"}
    result = user.record("--", "npm", "--silent", "--prefix", "app", "start", env=env)
    assert list(json.loads(result.stdout)) == ["price", "tax"]
    assert user.stacks("--focus", "^tax$")
    assert sorted(os.listdir(folder)) == ["package.json", "shop.js"]


@pytest.mark.slow
def test_a_cause_in_a_builtin_is_given_with_the_users_function(user):
    (user.folder / "old.js").write_text(SEARCH % "set.has")
    (user.folder / "new.js").write_text(SEARCH % "numbers.includes")
    verdict = user.scorch.json("ab", "--runs", 6, "--warmup", 0, "node old.js", "node new.js")
    cause = verdict["changes"][0]
    assert "countKnown" in (cause["name"], cause.get("caller"))


def test_own_options_are_kept_and_no_map_is_left(user):
    path, options = show(user, "node", NODE_OPTIONS="--no-warnings")
    assert options.endswith("--interpreted-frames-native-stack --no-warnings")
    assert not path.exists()
    assert sorted(os.listdir(user.folder)) == ["profile.scorch", "shop.js"]


@pytest.mark.parametrize(
    "line",
    [
        'exec node --perf-basic-prof "$@"',
        'NODE_OPTIONS=--perf-basic-prof-only-functions exec node "$@"',
    ],
)
def test_a_map_that_a_script_asked_for_is_kept(user, line):
    (user.folder / "start.sh").write_text(line)
    path, _ = show(user, "sh", "start.sh")
    assert "JS:" in path.read_text()
    path.unlink()


def test_no_runtimes_sets_nothing(user):
    result = user.record("--no-runtimes", "--", "node", "-e", SHOW)
    assert json.loads(result.stdout)[1] is None


@pytest.mark.parametrize(
    "major, minor, is_writable, is_asked",
    [(6, 8, True, False), (11, 3, False, True), (14, 6, True, True), (14, 6, False, False)],
)
def test_flags_go_only_to_a_node_that_can_take_them(user, major, minor, is_writable, is_asked):
    program = stand_in(user, major, minor)
    script = f"cd {user.folder if is_writable else '/'} && {program}"
    result = user.record("sh", "-c", script, status=3 if is_asked else 0)
    assert ("JavaScript functions have no names" in result.stderr) != is_asked


@pytest.mark.parametrize(
    "major, line, status",
    [
        (14, "bin/node", 3),
        (14, "cd / && $BIN/node", 0),
        (14, "sh inner.sh", 0),
        (14, 'DATA="/usr"\ncd "$DATA" && $BIN/node', 0),
        (6, '"$(dirname "$0")"/bin/node', 0),
        (6, "PATH=$PWD/bin:$PATH; node", 0),
        (6, "make", 0),
    ],
)
def test_scripts_are_read_for_the_node_that_they_start(user, major, line, status):
    program = stand_in(user, major, 8)
    (user.folder / "start.sh").write_text(f"command -v node\n{line}")
    (user.folder / "inner.sh").write_text(f"cd /usr\n{program}\n")
    (user.folder / "Makefile").write_text("all:\n\tbin/node\n")
    user.record("sh", "start.sh", status=status, env={"BIN": str(user.folder / "bin")})


@pytest.mark.parametrize("major", [6, 14])
def test_a_launcher_that_hides_its_node_gets_no_flags(user, major):
    result = user.record(launcher(user, "start", stand_in(user, major, 8)))
    assert "JavaScript functions have no names" in result.stderr


@pytest.mark.parametrize("major, status", [(6, 0), (11, 3)])
def test_a_version_managers_launcher_is_judged_by_its_nodes(user, major, status):
    program = stand_in(user, major, 3, "volta/tools/image/node/1.0.0/bin")
    user.record(launcher(user, "volta/bin/node", program), status=status)


REUSE = """
for (let i = 0; i < 3000; i++) new Function(`return function dead() { return ${i}; }`)()();
gc(), gc(), gc();
const text = "abcdefghij".repeat(3000);
function search() {
  for (let i = 0; i < 100; i++) {
    const pattern = new RegExp(`[a-j]{3,9}x${i}`);
    pattern.test("a"), pattern.test(text), pattern.test(text);
  }
}
search();
"""


@pytest.mark.slow
def test_a_regular_expression_does_not_get_the_name_of_a_dead_function(user):
    user.record(*SMALL_SAMPLES, "--", "node", "--expose-gc", "-e", REUSE)
    stacks = user.stacks("--focus", "^search$")
    assert share(stacks, r";\[RegExp or stub\];") > 0.5
    assert share(stacks, ";dead;") < 0.05


def test_a_command_without_node_gets_no_options(user):
    assert b"NODE_OPTIONS" not in user.record("env").stdout


def test_a_jitdump_gives_lines_within_a_function(user):
    user.record_without_loss(*SMALL_SAMPLES, "--", "node", "--perf-prof", "shop.js", 300)
    stacks = user.stacks("--by", "line", "--focus", "^price")
    assert share(stacks, r";price \([^;]*shop.js:13\);") > 0.5
    assert list(user.folder.glob("jit-*.dump"))


SERVER = """
const fs = require("fs");
function handle() {
  for (const start = process.cpuUsage(); process.cpuUsage(start).user < 1e5; )
    for (let i = 0; i < 1e6; i++) Math.sqrt(i);
  fs.writeFileSync("done", "");
}
process.on("SIGUSR2", handle);
setInterval(() => {}, 1e6);
fs.writeFileSync("pid", `${process.pid}`);
"""


@pytest.mark.slow
def test_a_server_that_ab_starts_has_names_and_leaves_no_files(user):
    (user.folder / "server.js").write_text(SERVER)
    load = "kill -USR2 $(cat pid); until test -e done; do sleep 0.02; done"
    steps = ("--prepare", "rm -f pid done", "--ready", "test -s pid", "--load", load)
    once = ("--warmup", 0, "--runs", 1, "--keep", "runs")
    user.scorch("ab", *once, *steps, *["node server.js"] * 2)
    assert share(user.stacks("runs/base", "runs/new"), "handle") > 0.5
    assert not Path(f"/tmp/perf-{(user.folder / 'pid').read_text()}.map").exists()
    assert not list(user.folder.glob("*.log"))
