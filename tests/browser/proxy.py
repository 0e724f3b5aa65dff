"""A loopback TCP proxy between the browser and a test server, which can add latency or disconnect."""

import contextlib
import socket
import threading
import time
from socketserver import BaseRequestHandler, ThreadingTCPServer

# What Chromium and Bokeh themselves print while the proxy is disconnected.
CONNECTION_ERRORS = ("net::ERR_", "WebSocket", "websocket", "Failed to connect to Bokeh server")


class Proxy(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _ProxyHandler)
        self.target_port = target_port
        self.port = self.server_address[1]
        self.origin = f"http://127.0.0.1:{self.port}"
        self.is_disconnected = False
        self.delay = 0.0  # seconds, in each direction
        self.connections: list[socket.socket] = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_args: object) -> None:
        self.disconnect()
        self.shutdown()
        self.server_close()

    def disconnect(self) -> None:
        self.is_disconnected = True
        for connection in self.connections:
            _shut_down_socket(connection)

    def reconnect(self) -> None:
        self.is_disconnected = False


class _ProxyHandler(BaseRequestHandler):
    def handle(self) -> None:
        self.server.connections.append(self.request)
        if self.server.is_disconnected:
            return
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as target:
            response_thread = threading.Thread(
                target=self._forward_bytes, args=(target, self.request), daemon=True
            )
            response_thread.start()
            self._forward_bytes(self.request, target)
            response_thread.join()

    def _forward_bytes(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while chunk := source.recv(65536):
                time.sleep(self.server.delay)
                sink.sendall(chunk)
        _shut_down_socket(sink)


def _shut_down_socket(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
