"""The `store` fixture runs a test once for each engine."""

import dataclasses
import fcntl
import json
import os
import subprocess
import sys
import uuid

import pytest

import clickhouse


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """The ports of two shards, which all of pytest's workers share. They end with pytest."""
    if not clickhouse.find_program():
        pytest.skip("needs clickhouse-server")
    is_worker = "PYTEST_XDIST_WORKER" in os.environ
    folder = tmp_path_factory.getbasetemp()
    with open((folder.parent if is_worker else folder) / "cluster.json", "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not os.fstat(file.fileno()).st_size:
            owner = os.getppid() if is_worker else os.getpid()
            keeper = subprocess.Popen(
                [sys.executable, clickhouse.__file__, str(owner)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                start_new_session=True,
            )
            file.write(keeper.stdout.readline())
        file.seek(0)
        return json.load(file)


@dataclasses.dataclass
class Store:
    """Runs scorch with SCORCH_STORE set to one store."""

    scorch: object
    where: str
    port: int = 0  # of ClickHouse

    def __call__(self, *args, env=None, **options):
        return self.scorch(*args, env={**self.env, **(env or {})}, **options)

    @property
    def env(self):
        return {"SCORCH_STORE": self.where}

    def error(self, *args, **options):
        result = self(*args, status=2, **options)
        assert result.stdout == b""
        return result.stderr

    def add(self, *files, date=None, **tags):
        words = [f"--tag={key}={value}" for key, value in tags.items()]
        return self("store", "add", *words, *(["--date", date] if date else []), *files)

    def runs(self, *query):
        return self("store", "list", "--json", *query).json["runs"]

    def tags(self, key, *query):
        return [run["tags"].get(key) for run in self.runs(*query)]

    @property
    def database(self):
        return self.where.rsplit("/", 1)[1]

    def at(self, port, scheme="http", host="127.0.0.1"):
        """The same database, through another port."""
        return Store(self.scorch, f"{scheme}://{host}:{port}/{self.database}", port)


@pytest.fixture
def file_store(scorch):
    return Store(scorch, "runs.db")


@pytest.fixture
def new_database(scorch, cluster):
    """A database that doesn't exist yet."""
    port = cluster["http"][0]
    return Store(scorch, f"http://127.0.0.1:{port}/test_{uuid.uuid4().hex}", port)


@pytest.fixture
def sharded(new_database, cluster):
    for port in cluster["http"]:
        new_database.at(port)("store", "init", "--cluster", "fleet")
    return new_database


@pytest.fixture(params=["sqlite", pytest.param("clickhouse", marks=pytest.mark.slow)])
def store(request):
    return request.getfixturevalue("file_store" if request.param == "sqlite" else "sharded")
