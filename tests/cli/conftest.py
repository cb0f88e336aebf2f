"""Fixtures for testing the real binary: build/scorch, or the one that SCORCH names."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import native
import users
from repositories import Repository
from stores import cluster, file_store, new_database, sharded, store  # noqa: F401

ROOT = Path(__file__).resolve().parents[2]

# These are about build/ itself, and another binary would tell nothing new.
collect_ignore = ["test_docs.py", "commands/test_install.py"] if "SCORCH" in os.environ else []

# No test may reach the user's own store.
for variable in [name for name in os.environ if name.startswith("SCORCH_STORE")]:
    del os.environ[variable]

os.environ.update(
    SCORCH_CACHE_DIR=str(ROOT / "build/test-cache"),  # and not the user's own
    ASAN_OPTIONS=f"exitcode={users.SANITIZER_STATUS}",
    TSAN_OPTIONS=f"exitcode={users.SANITIZER_STATUS}:halt_on_error=1",
    UBSAN_OPTIONS=f"exitcode={users.SANITIZER_STATUS}:print_stacktrace=1",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "become" in item.fixturenames:
            item.add_marker("recording")
        # CI's machine is shared, and can stand still in the middle of any one recording.
        if os.environ.get("CI") and item.get_closest_marker("recording"):
            item.add_marker(pytest.mark.flaky(reruns=1))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    # A crash is scorch's fault however rare it is, so it gets no second try.
    if call.excinfo and call.excinfo.errisinstance(users.Crash):
        item.add_marker(pytest.mark.flaky(condition=False), append=False)
    # CI has every tool and permission, so there a skip means that something went untested.
    if report.skipped and os.environ.get("CI"):
        reason = report.longrepr[2]
        if native.OTHER_ARCHITECTURE not in reason:
            report.outcome, report.longrepr = "failed", f"CI allows no skips. {reason}"


@dataclass
class Result:
    status: int
    stdout: bytes
    stderr: str

    @property
    def text(self):
        return self.stdout.decode()

    @property
    def lines(self):
        return self.text.splitlines()

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def stacks(self):
        """Folded output as {"a;b": value}."""
        pairs = (line.rsplit(" ", 1) for line in self.lines)
        return {stack: json.loads(value) for stack, value in pairs}


@dataclass
class Scorch:
    binary: Path
    cwd: Path
    identity: dict = field(default_factory=dict)  # as users.identity_of gives it

    def __call__(self, *args, stdin=None, status=0, env=None, timeout=120):
        """Runs scorch and checks its exit status, unless `status` is None.

        `stdin` is text or bytes, which arrive through a pipe, or an open file.
        """
        if isinstance(stdin, str):
            stdin = stdin.encode()
        source = {"input": stdin} if isinstance(stdin, bytes) else {"stdin": stdin}
        done = subprocess.run(
            [self.binary, *map(str, args)],
            **(source if stdin is not None else {"stdin": subprocess.DEVNULL}),
            capture_output=True,
            cwd=self.cwd,
            env={**os.environ, **(env or {})},
            timeout=timeout,
            **self.identity,
        )
        result = Result(done.returncode, done.stdout, done.stderr.decode(errors="replace"))
        if result.status < 0 or result.status == users.SANITIZER_STATUS:
            raise users.Crash(result.stderr)
        assert status in (None, result.status), f"exit status {result.status}:\n{result.stderr}"
        return result

    def json(self, command, *args, **options):
        """What the command prints with --json."""
        return self(command, "--json", *args, **options).json

    def totals(self, *args, **options):
        """{metric: total}, as `info` gives them."""
        metrics = self.json("info", *args, **options)["metrics"]
        return {metric["name"]: metric["total"] for metric in metrics}

    def error(self, *args, **options):
        """The standard error of a run that must fail with status 2 and no output."""
        result = self(*args, status=2, **options)
        assert result.stdout == b""
        return result.stderr


@pytest.fixture(scope="session")
def scorch_binary():
    return Path(os.environ.get("SCORCH", ROOT / "build/scorch")).resolve()


@pytest.fixture
def scorch(scorch_binary, tmp_path):
    """Runs scorch in the test's `tmp_path`: `scorch("fold", stdin="a;b 1").stacks`."""
    return Scorch(scorch_binary, tmp_path)


@pytest.fixture(scope="session")
def fixtures():
    """The folder of the project's own recordings."""
    return ROOT / "tests/fixtures"


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file under `tmp_path`, and returns its path."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture(scope="session")
def workshop(scorch_binary):
    """The folder of the programs to record. pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory() as folder:
        yield users.fill_workshop(Path(folder), scorch_binary)


@pytest.fixture
def become(workshop):
    """Returns "root" or an "ordinary" user, who may record, in a folder of the test's own."""

    def user_called(name):
        folder = Path(tempfile.mkdtemp(dir=workshop))
        folder.chmod(0o777)
        user = users.User(Scorch(workshop / "scorch", folder, users.identity_of(name)))
        user.need("programs")
        return user

    return user_called


@pytest.fixture
def repo(scorch, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    scorch.cwd = tmp_path / "project"
    return Repository(scorch.cwd)


@pytest.fixture
def ordinary(become):
    return become("ordinary")


@pytest.fixture(params=["root", "ordinary"])
def user(request, become):
    return become(request.param)
