"""Downloading symbols, from a server on loopback."""

import http.server
import socket
import threading

import pytest

import native
from native import build, run
from perf_file import sample_everywhere
from terminal import on_terminal

INLINED = "holds_inlined;outer;inner;spin"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path.rsplit("/", 1)[1])
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body or "")))
        self.end_headers()
        if self.server.stalls:
            self.server.test_is_over.wait()
        elif body:
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, write):
    """Has the debug file of `known`, which is stripped, and whose samples are in perf.data."""
    binary = build(tmp_path / "known", "known.c")
    recording = sample_everywhere(binary)[0]
    recording.build_ids[str(binary)] = native.build_id_of(binary)
    write("perf.data", recording.file_form())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {"debuginfo": binary.read_bytes()}
        run("strip", binary)
        server.requests, server.stalls = [], False
        server.test_is_over = threading.Event()
        server.env = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
            "no_proxy": "*",
        }
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.test_is_over.set()
        server.shutdown()


def fold(scorch, server, *options, **env):
    return scorch("fold", "--root=none", *options, "perf.data", env={**server.env, **env})


def test_nothing_is_asked_or_loaded_without_the_option(scorch, server):
    result = fold(scorch, server, LD_DEBUG="files")
    assert list(result.stacks) == ["[known]"] and not server.requests
    assert "libdw" in result.stderr and "libdebuginfod" not in result.stderr


def test_a_debug_file_is_downloaded_once(scorch, server, tmp_path):
    for _ in range(2):
        result = fold(scorch, server, "--debuginfod")
        assert INLINED in result.stacks and "warning" not in result.stderr
    assert server.requests == [f"/buildid/{native.build_id_of(tmp_path / 'known')}/debuginfo"]


def test_a_missing_binary_is_downloaded(scorch, server, tmp_path):
    server.files = {"executable": server.files["debuginfo"]}
    (tmp_path / "known").unlink()
    assert INLINED in fold(scorch, server, "--debuginfod").stacks


def test_another_build_is_not_used(scorch, server, tmp_path):
    server.files["debuginfo"] = build(tmp_path / "other", "known.c", "-O1").read_bytes()
    assert list(fold(scorch, server, "--debuginfod").stacks) == ["[known]"] and server.requests


def test_a_failing_server_is_reported(scorch, server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        result = fold(scorch, server, "--debuginfod", DEBUGINFOD_URLS=address)
    assert list(result.stacks) == ["[known]"]
    assert "can't download the symbols of known" in result.stderr


def test_a_slow_download_shows_progress_and_is_given_up(scorch, server):
    server.stalls = True
    # libdebuginfod leaks a buffer when it gives up, and ASan would ask this server for its name.
    env = {**server.env, "DEBUGINFOD_MAXTIME": "1", "ASAN_OPTIONS": "detect_leaks=0"}
    shown = on_terminal(scorch, "fold", "--debuginfod", "perf.data", env=env)
    assert "downloading the symbols of known" in shown
    assert "took too long" in shown and "[known]" in shown
    server.stalls = False
    assert INLINED in fold(scorch, server, "--debuginfod").stacks


def test_the_option_needs_a_server(scorch):
    result = scorch("fold", "--debuginfod", stdin="a 1\n", env={"DEBUGINFOD_URLS": ""}, status=2)
    assert "set DEBUGINFOD_URLS" in result.stderr
