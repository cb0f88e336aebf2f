"""tools/setup, with a package table of its own and stand-ins for apt, sudo and id."""

import shutil
import subprocess
from pathlib import Path

import pytest

TOOLS = Path(__file__).resolve().parents[1] / "tools"
TABLE = """\
# group probe Debian Fedora
one  run:bash         bash             bash
one  run:other|thing  gone|thing-deb   thing-rpm

two  run:unwanted     unwanted         unwanted
"""
APT = {
    "apt-cache": '[[ $2 == gone ]] && echo "Candidate: (none)" || echo "Candidate: 1.0"',
    "apt-get": 'echo "apt-get $*" >&2; [[ $* != *install* ]] || ln -s bash "$PATH/thing"',
}
ROOT_USER = {"id": "echo 0"}
PLAIN_USER = {"id": "echo 1000"}


@pytest.fixture
def run_setup(tmp_path):
    """Runs it with nothing on PATH but a few basics and the given scripts."""
    shutil.copy(TOOLS / "setup", tmp_path)
    (tmp_path / "packages.txt").write_text(TABLE)
    path = tmp_path / "bin"
    path.mkdir()
    for name in ("bash", "dirname", "env", "ln", "true", "uname"):
        (path / name).symlink_to(shutil.which(name))

    def run(scripts):
        for name, body in scripts.items():
            (path / name).write_text(f"#!{path}/bash\n{body}\n")
            (path / name).chmod(0o755)
        command = [tmp_path / "setup", "one"]
        done = subprocess.run(command, env={"PATH": path}, capture_output=True, text=True)
        return done.returncode, done.stderr.splitlines()

    return run


def test_says_what_is_missing_then_installs_only_that(run_setup):
    status, lines = run_setup(APT | ROOT_USER)
    assert status == 0
    assert lines[0] == "setup: installing with apt-get: gone or thing-deb"
    assert lines[-1].endswith(" install --yes --no-install-recommends thing-deb")
    assert run_setup({}) == (0, [])


def test_a_plain_user_goes_through_sudo(run_setup):
    status, lines = run_setup(APT | PLAIN_USER | {"sudo": 'echo "sudo $*" >&2; exec "$@"'})
    assert status == 0
    assert any(line.startswith("sudo ") and line.endswith("thing-deb") for line in lines)


@pytest.mark.parametrize(
    "scripts, reason",
    [
        (ROOT_USER, "packages are missing"),
        (APT | PLAIN_USER, "needs root or sudo"),
        (APT | PLAIN_USER | {"sudo": "exit 1"}, "needs root or sudo"),
        (APT | ROOT_USER | {"apt-cache": ""}, "apt has no gone or thing-deb"),
        (APT | ROOT_USER | {"apt-get": "exit 100"}, "apt-get failed"),
        (APT | ROOT_USER | {"apt-get": ""}, "cannot be used"),
    ],
)
def test_names_the_packages_when_it_cannot_install(run_setup, scripts, reason):
    status, lines = run_setup(scripts)
    assert status == 1
    assert reason in lines[-3]
    assert lines[-2].endswith("apt-get install gone or thing-deb")
    assert lines[-1].endswith("dnf install thing-rpm")
