"""The servers that the tests of URLs read from. All are on loopback."""

import contextlib
import http.client
import json
import os
import shutil
import socket
import subprocess
import time
from urllib.parse import quote

import pytest
from s3_keys import KEY_ID, SECRET
from support import ROOT, reserved_port

from bench.harness.web_server import WebServer


@pytest.fixture(autouse=True)
def _no_other_address(monkeypatch, tmp_path):
    """Leaves no proxy, credentials or AWS endpoint for any library to find."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "REELFEED_CACHE")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    # On a loaded machine, a slow answer must not count as a stall and be asked for twice.
    monkeypatch.setenv("REELFEED_STALL_SECONDS", "1000")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws-config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "aws-credentials"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


@pytest.fixture
def web(tmp_path):
    """Serves the folder "www"."""
    (tmp_path / "www").mkdir()
    with WebServer(tmp_path / "www") as server:
        yield server


class S3:
    """SeaweedFS, which checks signatures. Objects go in by its own protocol, not through S3."""

    def __init__(self, port, filer_port):
        self.endpoint = f"http://127.0.0.1:{port}"
        self.filer = http.client.HTTPConnection("127.0.0.1", filer_port)

    def put(self, path, content):
        self.filer.request("PUT", quote(f"/buckets/{path}"), content)
        response = self.filer.getresponse()
        assert response.status == 201, response.read()
        response.read()


@pytest.fixture(scope="session")
def session_stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory, session_stack):
    weed = shutil.which("weed", path=f"{ROOT}/.deps/seaweedfs/bin:{os.environ['PATH']}")
    if not weed:
        pytest.skip("SeaweedFS is missing: run scripts/setup --ci")
    folder = tmp_path_factory.mktemp("s3")
    keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    identity = {"name": "tests", "credentials": keys, "actions": ["Read", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": session_stack.enter_context(reserved_port())
        for part in ("master", "filer", "s3")
        for kind in ("", ".grpc")
    }
    flags = {
        **ports,
        "dir": folder,
        "ip": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "volume": "false",  # The objects are small, and the filer keeps them itself.
        "filer.saveToFilerLimit": 1 << 20,
        "filer.localSocket": folder / "filer.sock",
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
        "s3.localSocket": folder / "s3.sock",
    }
    command = [weed, f"-logdir={folder}", "server", *(f"-{k}={v}" for k, v in flags.items())]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env={}, stdout=log, stderr=log) as process,
    ):
        try:
            for port in (ports["filer.port"], ports["s3.port"]):
                deadline = time.monotonic() + 120
                while not _listens(port):
                    assert process.poll() is None, (folder / "log").read_text()
                    assert time.monotonic() < deadline, (folder / "log").read_text()
                    time.sleep(0.1)
            yield S3(ports["s3.port"], ports["filer.port"])
        finally:
            process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def s3(s3_server, _no_other_address, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server.endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    with contextlib.closing(s3_server.filer):  # The server would close it between two tests.
        yield s3_server
