"""Servers on loopback that stand before ClickHouse, and lose or spoil what passes."""

import contextlib
import http.server
import select
import socket
import socketserver
import threading
import urllib.error

import clickhouse


@contextlib.contextmanager
def serving(server):
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    with server:
        thread.start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
            thread.join()


def http_relay(port, handle=lambda request, forward: forward(), tls=None):
    """Gives its own port. `handle` returns a status and a body, or None to hang up."""

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"]))
            reply = handle(self, self.forward)
            self.close_connection = not reply
            if reply:
                self.send_response(reply[0])
                self.send_header("Content-Length", str(len(reply[1])))
                self.end_headers()
                self.wfile.write(reply[1])

        def forward(self):
            try:
                return 200, clickhouse.post(port, self.body, self.path)
            except urllib.error.HTTPError as refusal:
                return refusal.code, refusal.read()

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    return serving(server)


@contextlib.contextmanager
def tcp_relay(own_port, port):
    """When it ends, so do its connections, as if the server behind it had died."""
    connections = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            connections.append(self.request)
            with socket.create_connection(("127.0.0.1", port)) as far, contextlib.suppress(OSError):
                other = {self.request: far, far: self.request}
                while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(data)

    class Server(socketserver.ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True

    try:
        with serving(Server(("127.0.0.1", own_port), Handler)):
            yield
    finally:
        for connection in connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
