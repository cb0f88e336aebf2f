"""Runs Debian's clickhouse-server as two shards on loopback, for tests and benchmarks.

As a program it prints their ports as JSON, and stops them when the process that it names ends.
"""

import contextlib
import json
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

USER, PASSWORD = "keeper", "open sesame'7"

# A dead shard must be an error even where the server's own default is to pass over it.
USERS = f"""<yandex>
  <profiles><default><max_threads>2</max_threads>
    <skip_unavailable_shards>1</skip_unavailable_shards>
    <connect_timeout_with_failover_ms>20000</connect_timeout_with_failover_ms></default></profiles>
  <users>
    <default><password></password><networks><ip>127.0.0.1</ip></networks>
      <profile>default</profile><quota>default</quota></default>
    <{USER}><password>{PASSWORD}</password><networks><ip>127.0.0.1</ip></networks>
      <profile>default</profile><quota>default</quota></{USER}>
  </users>
  <quotas><default/></quotas>
</yandex>"""

# The cluster `relayed` reaches the second shard only while a test relays to it.
CONFIG = """<yandex>
  <logger><level>warning</level><log>{home}/log</log></logger>
  <listen_host>127.0.0.1</listen_host><http_port>{http}</http_port><tcp_port>{tcp}</tcp_port>
  <path>{home}/data/</path><tmp_path>{home}/data/tmp/</tmp_path><timezone>UTC</timezone>
  <users_config>users.xml</users_config><default_profile>default</default_profile>
  <mark_cache_size>67108864</mark_cache_size>
  <remote_servers><fleet>{fleet}</fleet><relayed>{relayed}</relayed>
    <mirrored>{mirrored}</mirrored></remote_servers>
</yandex>"""


def find_program():
    return shutil.which("clickhouse-server", path=f"{os.environ['PATH']}:/usr/sbin")


def reserve_port():
    """A socket that keeps a port from others and refuses connections, until a server shares it."""
    held = socket.socket()
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    held.bind(("127.0.0.1", 0))
    return held


def post(port, body, path="/"):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}{path}", body) as reply:
        return reply.read()


def sql(port, query):
    return post(port, query.encode()).decode().strip()


def shards(*ports):
    replica = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
    return "".join(map(replica.format, ports))


def start(stack, http, tcp, clusters):
    home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="clickhouse-")))
    (home / "users.xml").write_text(USERS)
    (home / "config.xml").write_text(CONFIG.format(home=home, http=http, tcp=tcp, **clusters))
    user = "nobody" if os.geteuid() == 0 else None
    if user:
        shutil.chown(home, user)
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    words = [find_program(), f"--config-file={home}/config.xml"]
    server = stack.enter_context(subprocess.Popen(words, cwd=home, user=user, **quiet))
    stack.callback(server.kill)
    return server, home


def await_port(server, home, port):
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise RuntimeError((home / "log").read_text())


@contextlib.contextmanager
def two_shards():
    """Gives the ports: `http` and `tcp` for each shard, and `relay`."""
    with contextlib.ExitStack() as stack:
        *ports, relay = (stack.enter_context(reserve_port()).getsockname()[1] for _ in range(5))
        http, tcp = ports[:2], ports[2:]
        clusters = {"fleet": shards(*tcp), "relayed": shards(tcp[0], relay)}
        clusters["mirrored"] = clusters["fleet"].replace("</shard><shard>", "")
        servers = [start(stack, *pair, clusters) for pair in zip(http, tcp)]
        for server, port in zip(servers * 2, ports):
            await_port(*server, port)
        yield {"http": http, "tcp": tcp, "relay": relay}


if __name__ == "__main__":
    owner = os.pidfd_open(int(sys.argv[1]))
    with two_shards() as all_ports:
        print(json.dumps(all_ports), flush=True)
        select.select([owner], [], [])
