"""A run is stored whole or not at all, and once, whatever goes wrong. Passwords stay secret."""

import base64
import itertools
import os
import shutil
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import clickhouse
import native
from relays import http_relay, tcp_relay
from users import wait_until

pytestmark = pytest.mark.slow

STACKS = {f"main;step{number % 7};f{number}": number + 1 for number in range(400)}


@pytest.fixture(autouse=True)
def run_file(write):
    write("run", "".join(f"{stack} {value}\n" for stack, value in STACKS.items()))


def start_adding(store, *words, **env):
    return subprocess.Popen(
        [store.scorch.binary, "store", "add", *words, "run"],
        cwd=store.scorch.cwd,
        env={**os.environ, **store.env, **env},
        stderr=subprocess.PIPE,
        text=True,
    )


def check_whole_or_absent_and_then_once(store, **tags):
    """Returns whether the run was there before it was added again."""
    query = ",".join(f"{key}={value}" for key, value in tags.items())
    before = store("fold", f"store:{query}", status=None)
    assert before.stacks == STACKS or "no run in" in before.stderr
    store.add("run", **tags)
    assert len(store.runs(query)) == 1
    assert store("fold", f"store:{query}").stacks == STACKS
    return not before.status


@pytest.fixture(scope="module")
def database_faults(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    native.build(library, "database_faults.c", "-shared", "-fPIC")
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


@pytest.mark.parametrize("fault", ["KILL_AT", "FULL_FROM"])
def test_sqlite_fails_at_each_write(file_store, database_faults, tmp_path, fault):
    """The first writes make the tables, and the others add the run."""
    for call in itertools.count(1):
        file_store.where = f"{call}.db"
        adder = start_adding(file_store, "--tag=n=1", **database_faults, **{fault: str(call)})
        said = adder.communicate()[1]
        was_stored = check_whole_or_absent_and_then_once(file_store, n=1)
        if not adder.returncode:
            break
        assert adder.returncode == -signal.SIGKILL if fault == "KILL_AT" else "is full" in said
        assert fault == "KILL_AT" or not was_stored
    assert was_stored and call > 20


@pytest.mark.parametrize("fault", ["lost reply", "kill -9", "full disk"])
def test_clickhouse_fails_at_each_request(sharded, fault):
    def handle(request, forward):
        if next(requests) != failing:
            return forward()
        if fault == "full disk":
            return 500, b"Code: 243. DB::Exception: Not enough free disk space"
        forward()
        if fault == "kill -9":
            wait_until(lambda: adders)
            adders[0].kill()

    outcomes = []
    with http_relay(sharded.port, handle) as port:
        for failing in itertools.count():
            requests, adders = itertools.count(), []
            adders.append(start_adding(sharded.at(port), f"--tag=n={failing}"))
            said = adders[0].communicate()[1]
            if not adders[0].returncode:
                break
            assert fault != "full disk" or "free disk space" in said
            outcomes.append(check_whole_or_absent_and_then_once(sharded, n=failing))
    assert outcomes == [False] * 5 + [fault != "full disk"]


def test_a_request_that_arrives_after_its_retry(sharded):
    delayed = []

    def hold_the_last(request, forward):
        if not request.body.startswith(f"INSERT INTO `{sharded.database}`.scorch_runs".encode()):
            return forward()
        delayed.append(forward)

    with http_relay(sharded.port, hold_the_last) as port:
        sharded.at(port).error("store", "add", "--tag=n=1", "run")
    sharded.add("run", n=1)
    assert [forward()[0] for forward in delayed] == [200]
    assert check_whole_or_absent_and_then_once(sharded, n=1)
    sharded("store", "remove", "n=1")
    assert sharded.runs() == []


def test_eight_writers_at_once(store):
    def add_own_and_shared(writer):
        for n in "shared", writer:
            store.add("run", n=n)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_own_and_shared, range(8)))
    assert sorted(store.tags("n")) == [*"01234567", "shared"]
    assert store("fold", "store:").stacks == {stack: 9 * value for stack, value in STACKS.items()}


def test_a_dead_shard_is_an_error(new_database, cluster):
    store = new_database
    with tcp_relay(cluster["relay"], cluster["tcp"][1]):
        assert "no cluster 'flet'" in store.error("store", "init", "--cluster", "flet")
        assert "has replicas" in store.error("store", "init", "--cluster", "mirrored")
        for port in cluster["http"]:
            store.at(port)("store", "init", "--cluster", "relayed")
        for n in range(8):
            store.add("run", n=n)
    for port in cluster["http"]:
        assert int(clickhouse.sql(port, f"SELECT count() FROM {store.database}.scorch_samples"))
    for words in ["fold", "store:"], ["store", "list"], ["store", "remove", "n=1"]:
        assert f":{cluster['relay']}" in store.error(*words)
    store.error("store", "add", "run")
    with tcp_relay(cluster["relay"], cluster["tcp"][1]):
        assert store.tags("n") == [*"01234567"]


def test_one_server_needs_no_init_and_frees_what_is_removed(new_database):
    store = new_database
    assert "no store in this database" in store.error("store", "list")
    store.add("run", n=1)
    store.add("run", n=2)
    store("store", "remove", "n=1")
    rows = f"SELECT count() FROM {store.database}.scorch_samples"
    wait_until(lambda: int(clickhouse.sql(store.port, rows)) == len(STACKS))
    assert store("fold", "store:").stacks == STACKS


def test_a_shard_that_never_joined_gives_no_half_answer(new_database, cluster):
    first, second = (new_database.at(port) for port in cluster["http"])
    first("store", "init", "--cluster", "fleet")
    second("store", "init")
    for n in range(8):
        first.add("run", n=n)
    for words in ["store", "list"], ["fold", "store:"], ["store", "remove", "n=1"]:
        assert "only one shard" in second.error(*words)
    second.add("run", n=8)
    second("store", "init", "--cluster", "fleet")
    assert second.tags("n") == [*"012345678"]


def test_a_removal_holds_on_every_server(new_database, cluster):
    """The first runs are older than the cluster, and so not on the shards that their ids name."""
    first, second = (new_database.at(port) for port in cluster["http"])
    for n in range(4):
        second.add("run", n=n)
    for store in first, second:
        store("store", "init", "--cluster", "fleet")
    assert "the space of 4 removed runs" in first("store", "remove", "since=1970-01-01").stderr
    assert second.runs() == []
    second.add("run", n=0)
    assert "space" not in second("store", "remove", "n=1").stderr
    rows = f"SELECT count() FROM {first.database}.scorch_samples_all"
    wait_until(lambda: int(clickhouse.sql(first.port, rows)) == len(STACKS))
    for store in first, second:
        assert store("fold", "store:").stacks == store("fold", "--tid", "store:").stacks == STACKS


def test_a_proxy_sees_no_plain_request_and_silence_ends(new_database):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        env = {"http_proxy": f"http://127.0.0.1:{port}", "no_proxy": ""}
        new_database("store", "add", "run", env=env)
        said = new_database.at(port).error("store", "list", env={"SCORCH_STORE_TIMEOUT": "1s"})
    assert "silent for 1 s" in said


def test_the_server_does_the_summing(sharded):
    def note(request, forward):
        queries.append(request.body)
        return forward()

    queries = []
    for n in range(3):
        sharded.add("run", n=n)
    with http_relay(sharded.port, note) as port:
        assert sharded.at(port)("top", "--json", "store:").json["total"] == 3 * sum(STACKS.values())
    assert not any(b"scorch_contents" in query for query in queries)


def test_a_password_works_and_is_never_shown(sharded, write):
    user = {"SCORCH_STORE_USER": clickhouse.USER}
    write("secret", clickhouse.PASSWORD + "\r\n")
    sharded("store", "add", "run", env={**user, "SCORCH_STORE_PASSWORD": clickhouse.PASSWORD})
    from_file = {**user, "SCORCH_STORE_PASSWORD_FILE": "secret"}
    assert sharded("fold", "store:", env=from_file).stacks == STACKS

    wrong = {**user, "SCORCH_STORE_PASSWORD": "hunter2"}
    said = [sharded.error("store", "list", env=wrong)]
    assert "password" in said[0]
    said += [sharded.error("store", "list", env={"SCORCH_STORE_PASSWORD_FILE": "hunter2"})]
    for where in sharded.where.replace("//", "//me:hunter2@"), sharded.where + "?password=hunter2":
        for words in ["store", "add", "run"], ["top", "store:"], ["record", "--every=1s", "true"]:
            said += [sharded(*words[:2], "--store", where, *words[2:], status=None).stderr]
            assert "SCORCH_STORE_PASSWORD" in said[-1]

    def repeat_it(request, forward):
        return 401, f"hunter2 is wrong, in {request.headers['Authorization']}".encode()

    with http_relay(sharded.port, repeat_it) as port:
        said += [sharded.at(port).error("store", "list", env=wrong)]
    assert "is wrong" in said[-1]
    for secret in "hunter2", base64.b64encode(b"keeper:hunter2").decode():
        assert secret not in "".join(said)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_tls_is_verified(new_database, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    native.run(*request.split(), *names, "-keyout", key, "-out", certificate)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    trusting = {"SCORCH_STORE_CA_FILE": str(certificate)}
    with http_relay(new_database.port, tls=tls) as port:
        store = new_database.at(port, "https")
        assert "certificate" in store.error("store", "add", "run")
        misnamed = new_database.at(port, "https", "localhost")
        assert "name" in misnamed.error("store", "add", "run", env=trusting)
        assert "no store" in new_database.error("store", "list")
        store("store", "add", "run", env=trusting)
        assert store("fold", "store:", env=trusting).stacks == STACKS


def test_another_kind_of_server_is_named(new_database):
    with http_relay(0, lambda *_: (200, b"<html>Welcome</html>")) as port:
        assert "not that of ClickHouse" in new_database.at(port).error("store", "add", "run")
