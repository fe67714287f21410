"""A web server on loopback that behaves like a distant object store, or like a failing one."""

import contextlib
import os
import re
import socket
import socketserver
import ssl
import struct
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

FAULTS = ("500", "503", "429", "reset", "short", "stall", "whole")


@dataclass
class Request:
    target: str
    headers: dict[str, str]  # By their names in lower case.
    offset: int = 0
    sent: int = 0  # Bytes of the file.


class WebServer(socketserver.ThreadingTCPServer):
    """Serves the files of a folder by ranges, and keeps a record of the requests.

    `fault` may answer a request with one of FAULTS, with any other status, with a URL to redirect
    to, or with the bytes of a whole response.
    """

    daemon_threads = True
    request_queue_size = 512

    def __init__(
        self,
        folder: Path,
        delay_seconds: float = 0,
        bytes_per_second: float = float("inf"),
        tls: ssl.SSLContext | None = None,
        port: int = 0,
    ) -> None:
        super().__init__(("127.0.0.1", port), _Connection)
        self.folder, self.tls = folder.resolve(), tls
        self.delay_seconds, self.bytes_per_second = delay_seconds, bytes_per_second
        self.fault: Callable[[Request], str | bytes | None] = lambda request: None
        self.requests: list[Request] = []
        self.connections = 0
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *failure: object) -> None:
        self.shutdown()
        self.server_close()


class _Connection(socketserver.BaseRequestHandler):
    server: WebServer

    def handle(self) -> None:
        self.server.connections += 1
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            if self.server.tls:
                secured = self.server.tls.wrap_socket(self.request, server_side=True)
                self.request = stack.enter_context(secured)
            lines = stack.enter_context(self.request.makefile("rb"))
            while first := lines.readline().decode().split():
                headers = {}
                while line := lines.readline().decode().strip():
                    name, _, value = line.partition(":")
                    headers[name.lower()] = value.strip()
                request = Request(first[1], headers)
                self.server.requests.append(request)
                if not self._answer(request, first[0] == "HEAD"):
                    return

    def _head(self, status: object, length: int = 0, more: str = "") -> bool:
        head = f"HTTP/1.1 {status} -\r\nContent-Length: {length}\r\n{more}\r\n"
        self.request.sendall(head.encode())
        return True

    def _answer(self, request: Request, head_only: bool) -> bool:
        """Returns whether the connection stays open."""
        time.sleep(self.server.delay_seconds)
        fault = self.server.fault(request) or ""
        if isinstance(fault, bytes):
            self.request.sendall(fault)
            return False
        if fault.isdigit():
            return self._head(fault)
        if "://" in fault:
            return self._head(302, more=f"Location: {fault}\r\n")
        name = unquote(request.target.partition("?")[0])
        path = Path(os.path.normpath(self.server.folder / name.lstrip("/")))
        if not path.is_relative_to(self.server.folder) or not path.is_file():
            return self._head(404)
        with path.open("rb") as file:
            return self._send_file(request, file, fault, head_only)

    def _send_file(self, request: Request, file: BinaryIO, fault: str, head_only: bool) -> bool:
        status = os.fstat(file.fileno())
        size = end = status.st_size
        more = f'Accept-Ranges: bytes\r\nETag: "{status.st_ino}-{status.st_mtime_ns}"\r\n'
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("range", ""))
        ranged = asked and fault != "whole"
        if asked and ranged:
            request.offset, end = int(asked[1]), min(int(asked[2] or size) + 1, size)
            if request.offset >= size:
                return self._head(416)
            more += f"Content-Range: bytes {request.offset}-{end - 1}/{size}\r\n"
        self._head(206 if ranged else 200, end - request.offset, more)
        breaks = fault in ("reset", "short", "stall")
        length = 0 if head_only else (end - request.offset) // (2 if breaks else 1)
        began = time.monotonic()
        while request.sent < length:
            part = os.pread(
                file.fileno(), min(length - request.sent, 256 << 10), request.offset + request.sent
            )
            request.sent += len(part)
            due = began + request.sent / self.server.bytes_per_second
            time.sleep(max(due - time.monotonic(), 0))
            self.request.sendall(part)
        if fault == "reset":
            self.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.request.close()
        if fault == "stall":
            self.request.recv(1)  # Until the client hangs up.
        return not breaks and request.headers.get("connection") != "close"
